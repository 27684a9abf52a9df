#include "render/html/html.h"

#include <stdlib.h>

#include "render/html/data.h"
#include "render/html/form.h"
#include "render/picture/sections/sections.h"
#include "render/text/report.h"
#include "render/words/phrases.h"
#include "trace/util/error.h"
#include "trace/util/output.h"
#include "trace/util/text.h"

#define DOCUMENT_COLUMNS 120
#define SHA256_BYTES 32

extern const char weft_data_script[];
extern const char weft_data_skeleton[];
extern const char weft_data_style[];

typedef struct
{
  const WeftDiagnosis *diagnosis;
  const WeftVerdict *verdict;
  const WeftCanvas *canvas;
  gboolean keeps_theme;
  const char *picture; /* an SVG in Base64 */
  const char *data;
} Parts;

/* As a content security policy names a script or a style. */
static char *
hash_source (const char *text)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  guint8 digest[SHA256_BYTES];
  gsize size = sizeof digest;

  g_checksum_update (checksum, (const guchar *) text, -1);
  g_checksum_get_digest (checksum, digest, &size);
  return g_base64_encode (digest, size);
}

static void
append_theme (GString *style, const char *selector, const char *name, const WeftVerdict *verdict)
{
  WeftTheme theme;

  weft_theme_load (&theme, name, NULL);
  g_string_append_printf (style,
                          "%s { color-scheme: %s; --background: #%06x; --text: #%06x; --muted: #%06x; "
                          "--rule: #%06x; --verdict: #%06x;",
                          selector, name, theme.background, theme.text, theme.muted, theme.rule,
                          weft_banner_color (verdict, &theme));
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    {
      g_string_append_printf (style, " --%s: #%06x;", weft_state_color_words[color].name, theme.state[color]);
      if (weft_state_color_is_hatched (color))
        g_string_append_printf (style, " --%s-hatching: #%06x;", weft_state_color_words[color].name,
                                theme.hatching[color]);
    }
  g_string_append (style, " }\n");
}

/* The policy makes a browser refuse any other script or style and any request, whatever the file holds. */
static void
print_head (FILE *out, const Parts *parts)
{
  const WeftTheme *theme = &parts->canvas->theme;
  g_autoptr (GString) style = g_string_new (NULL);
  g_autofree char *script_hash = hash_source (weft_data_script);
  g_autofree char *style_hash = NULL;

  append_theme (style, ":root", "light", parts->verdict);
  append_theme (style, ":root[data-theme=dark]", "dark", parts->verdict);
  style_hash = hash_source (g_string_append (style, weft_data_style)->str);
  fputs ("<!DOCTYPE html>\n<html lang=\"en\"", out);
  if (parts->keeps_theme)
    fprintf (out, " data-theme=\"%s\"", theme->background < theme->text ? "dark" : "light");
  fprintf (out,
           ">\n<head>\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n"
           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
           "script-src 'sha256-%s'; style-src 'sha256-%s'; base-uri 'none'; form-action 'none'; "
           "require-trusted-types-for 'script'\">\n<link rel=\"icon\" href=\"data:,\">\n",
           script_hash, style_hash);
  weft_html_print_element (out, "title", parts->verdict->title);
  fprintf (out, "\n<style>%s</style>\n</head>\n", style->str);
}

/* Takes @text, which may be NULL. */
static void
take_element (FILE *out, const char *tag, char *text)
{
  if (text != NULL && *text != '\0')
    weft_html_print_element (out, tag, text);
  g_free (text);
}

static void
print_finding_link (FILE *out, const GPtrArray *findings, guint index)
{
  g_autofree char *tag = g_strdup_printf ("a href=\"#topic=finding-%u\"", index);

  take_element (out, tag, weft_finding_title (findings->pdata[index]));
}

static void
print_header (FILE *out, const Parts *parts)
{
  const WeftDiagnosis *diagnosis = parts->diagnosis;
  const WeftRecording *recording = weft_timeline_recording (diagnosis->timeline);

  fputs ("<header>\n<p id=\"origin\">", out);
  take_element (out, "code", weft_text_printable (weft_recording_text (recording, WEFT_PROPERTY_COMMAND)));
  take_element (out, "span", weft_phrase_overview (diagnosis->summary));
  fputs ("</p>\n<div id=\"verdict\">\n<h1>", out);
  if (parts->verdict->finding != NULL)
    print_finding_link (out, diagnosis->findings, 0);
  else
    weft_html_print_element (out, "span", parts->verdict->title);
  fputs ("</h1>\n", out);
  take_element (out, "p", g_strdup (parts->verdict->details));
  take_element (out, "p class=\"muted\"", g_strdup (parts->verdict->advice));
  take_element (out, "p class=\"muted\"", weft_phrase_loss (diagnosis->summary));
  take_element (out, "p class=\"muted\"", weft_phrase_coverage (diagnosis->summary));
  fputs ("</div>\n<ul>", out);
  for (guint i = 1; i < diagnosis->findings->len; i++)
    {
      fputs ("<li>", out);
      print_finding_link (out, diagnosis->findings, i);
      fputs ("</li>\n", out);
    }
  fputs ("</ul>\n</header>\n", out);
}

static void
print_all (FILE *out, const Parts *parts)
{
  print_head (out, parts);
  fputs ("<body>\n", out);
  print_header (out, parts);
  fputs (weft_data_skeleton, out);
  fprintf (out,
           "<section id=\"picture\" class=\"panel\"><img alt=\"The threads over time\" loading=\"lazy\" "
           "src=\"data:image/svg+xml;base64,%s\"></section>\n<section id=\"report\" class=\"panel\">\n",
           parts->picture);
  weft_report_whole (parts->diagnosis, "NAME.weft",
                     &(WeftDocument){ &weft_html_form, out, DOCUMENT_COLUMNS });
  fprintf (out,
           "</section>\n<script id=\"data\" type=\"application/zlib\">%s</script>\n"
           "<script type=\"module\">%s</script>\n</body>\n</html>\n",
           parts->data, weft_data_script);
}

static char *
encode_picture (const WeftDiagnosis *diagnosis, const WeftView *view, const WeftCanvas *canvas,
                GError **error)
{
  g_autoptr (WeftPage) page = view->lay_out (diagnosis, canvas, error);
  g_autoptr (GString) svg = page != NULL ? weft_page_encode (page, WEFT_FORMAT_SVG, error) : NULL;

  return svg != NULL ? g_base64_encode ((const guchar *) svg->str, svg->len) : NULL;
}

gboolean
weft_html_save (const WeftDiagnosis *diagnosis, const WeftView *view, const WeftCanvas *canvas,
                gboolean keeps_theme, const char *path, GError **error)
{
  g_autoptr (WeftVerdict) verdict = weft_verdict_new (diagnosis);
  g_autofree char *picture = encode_picture (diagnosis, view, canvas, error);
  g_autofree char *data = picture != NULL ? weft_html_data_encode (diagnosis, error) : NULL;
  char *text = NULL;
  size_t size = 0;
  FILE *out;
  gboolean ok;

  if (data == NULL)
    return FALSE;
  out = open_memstream (&text, &size);
  if (out == NULL)
    return weft_fail_errno (error, "cannot make %s", path);
  print_all (out, &(Parts){ diagnosis, verdict, canvas, keeps_theme, picture, data });
  ok = fclose (out) == 0 ? weft_output_save (path, text, size, error)
                         : weft_fail_errno (error, "cannot make %s", path);
  free (text);
  return ok;
}

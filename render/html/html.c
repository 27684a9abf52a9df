#include "render/html/html.h"

#include <stdlib.h>

#include "render/html/form.h"
#include "render/html/tables.h"
#include "render/text/report.h"
#include "render/words/verdict.h"
#include "trace/util/error.h"
#include "trace/util/output.h"

#define DOCUMENT_COLUMNS 120

/* The policy makes a browser refuse any script or request, whatever the rest of the file holds. */
#define HEAD                                                                                                 \
  "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\"/>\n"                                 \
  "<meta name=\"viewport\" content=\"width=device-width\"/>\n"                                               \
  "<meta http-equiv=\"Content-Security-Policy\" "                                                            \
  "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\"/>\n"

extern const char weft_data_page[];

static void
print_head (FILE *out, const WeftDiagnosis *diagnosis, const WeftCanvas *canvas)
{
  const WeftTheme *theme = &canvas->theme;
  g_autoptr (WeftVerdict) verdict = weft_verdict_new (diagnosis);

  fputs (HEAD, out);
  weft_html_print_element (out, "title", verdict->title);
  fprintf (out,
           "\n<style>\n:root { color-scheme: %s; --background: #%06x; --text: #%06x; --muted: #%06x; "
           "--rule: #%06x; --width: %dpx; }\n%s</style>\n</head>\n<body>\n",
           theme->background < theme->text ? "dark" : "light", theme->background, theme->text, theme->muted,
           theme->rule, canvas->width, weft_data_page);
}

/* As an image of its own, an SVG shares no ids with the others. */
static gboolean
print_view (FILE *out, const WeftView *view, gboolean is_open, const WeftDiagnosis *diagnosis,
            const WeftCanvas *canvas, GError **error)
{
  g_autoptr (WeftPage) page = view->lay_out (diagnosis, canvas, error);
  g_autoptr (GString) svg = page != NULL ? weft_page_encode (page, WEFT_FORMAT_SVG, error) : NULL;
  g_autofree char *base64 = NULL;

  if (svg == NULL)
    return FALSE;
  base64 = g_base64_encode ((const guchar *) svg->str, svg->len);
  fprintf (out,
           "<details class=\"view\"%s><summary>The %s view</summary>"
           "<img alt=\"The %s view\" src=\"data:image/svg+xml;base64,%s\"/></details>\n",
           is_open ? " open=\"\"" : "", view->name, view->name, base64);
  return TRUE;
}

static gboolean
print_all (FILE *out, const WeftDiagnosis *diagnosis, const WeftView *first, const WeftCanvas *canvas,
           GError **error)
{
  const WeftDocument document = { &weft_html_form, out, DOCUMENT_COLUMNS };

  print_head (out, diagnosis, canvas);
  weft_report_brief (diagnosis, &document);
  if (!print_view (out, first, TRUE, diagnosis, canvas, error))
    return FALSE;
  for (const WeftView *const *view = weft_views; *view != NULL; view++)
    if (*view != first && !print_view (out, *view, FALSE, diagnosis, canvas, error))
      return FALSE;
  weft_html_add_tables (diagnosis, &document);
  fputs ("</body>\n</html>\n", out);
  return TRUE;
}

gboolean
weft_html_save (const WeftDiagnosis *diagnosis, const WeftView *first, const WeftCanvas *canvas,
                const char *path, GError **error)
{
  char *text = NULL;
  size_t size = 0;
  FILE *out = open_memstream (&text, &size);
  gboolean ok;

  if (out == NULL)
    return weft_fail_errno (error, "cannot make %s", path);
  ok = print_all (out, diagnosis, first, canvas, error);
  if (fclose (out) != 0 && ok)
    ok = weft_fail_errno (error, "cannot make %s", path);
  ok = ok && weft_output_save (path, text, size, error);
  free (text);
  return ok;
}

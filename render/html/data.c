#include "render/html/data.h"

#include <inttypes.h>
#include <stdlib.h>
#include <zlib.h>

#include "render/html/conclusions.h"
#include "render/html/goroutines.h"
#include "render/html/history.h"
#include "render/json/writer.h"
#include "render/words/phrases.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

/* Times are mostly noise, in which a higher level searches long for little. */
#define COMPRESSION_LEVEL 4

static void
write_vocabulary (FILE *out)
{
  fputs ("\"colors\":[", out);
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    fprintf (out, "%s{\"name\":\"%s\",\"label\":\"%s\",\"thin\":%s,\"hatched\":%s}", color > 0 ? "," : "",
             weft_state_color_words[color].name, weft_state_color_words[color].label,
             weft_json_boolean (weft_state_color_is_thin (color)),
             weft_json_boolean (weft_state_color_is_hatched (color)));
  fputs ("],\"states\":[", out);
  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    fprintf (out, "%s{\"name\":\"%s\",\"label\":\"%s\"}", state > 0 ? "," : "", weft_state_name (state),
             weft_state_label (state));
  fputs ("],", out);
}

static void
write_limits (const GPtrArray *limits, FILE *out)
{
  fputs ("\"limits\":[", out);
  for (guint i = 0; i < limits->len; i++)
    {
      g_autofree char *printable = weft_text_printable (limits->pdata[i]);
      g_autofree char *quoted = weft_json_quote (printable);

      fprintf (out, "%s%s", i > 0 ? "," : "", quoted);
    }
  fputs ("],", out);
}

static void
write_all (const WeftDiagnosis *diagnosis, WeftCatalog *catalog, const WeftHistory *history, FILE *out)
{
  g_autofree char *samples = weft_phrase_samples (diagnosis->summary);
  g_autoptr (GPtrArray) limits = weft_phrase_limits (diagnosis->summary);
  const guint n_locks = weft_locks_list (diagnosis->locks)->len;

  if (weft_catalog_locks (catalog)->len < n_locks)
    {
      g_autofree char *shown = weft_text_count (weft_catalog_locks (catalog)->len);
      g_autofree char *all = weft_text_count (n_locks);

      g_ptr_array_add (limits, g_strdup_printf ("The page tells the costliest %s of %s locks apart, and "
                                                "shows the waits for the rest by their code.",
                                                shown, all));
    }
  fputc ('{', out);
  write_vocabulary (out);
  write_limits (limits, out);
  weft_conclusions_write (diagnosis, catalog, out);
  weft_html_goroutines_write (diagnosis, catalog, out);
  weft_catalog_write (catalog, out);
  weft_history_write_index (history, out);
  weft_json_write_member (out, "sampling", samples);
  fprintf (out, "\"from\":%" PRId64 ",\"to\":%" PRId64 "}\n", weft_timeline_from_ns (diagnosis->timeline),
           weft_timeline_to_ns (diagnosis->timeline));
  weft_history_write_columns (history, out);
}

static char *
pack (const char *bytes, size_t size, GError **error)
{
  uLongf packed_size = compressBound (size);
  g_autofree Bytef *packed = g_malloc (packed_size);
  const int status = compress2 (packed, &packed_size, (const Bytef *) bytes, size, COMPRESSION_LEVEL);

  if (status == Z_OK)
    return g_base64_encode (packed, packed_size);
  weft_fail (error, WEFT_ERROR_FAILED, "cannot compress the page's data: %s", zError (status));
  return NULL;
}

char *
weft_html_data_encode (const WeftDiagnosis *diagnosis, GError **error)
{
  g_autoptr (WeftCatalog) catalog = weft_catalog_new (diagnosis);
  g_autoptr (WeftHistory) history = weft_history_new (diagnosis, catalog, error);
  char *bytes = NULL;
  char *encoded = NULL;
  size_t size = 0;
  FILE *out;

  if (history == NULL)
    return NULL;
  out = open_memstream (&bytes, &size);
  if (out != NULL)
    write_all (diagnosis, catalog, history, out);
  if (out != NULL && fclose (out) == 0)
    encoded = pack (bytes, size, error);
  else
    weft_fail_errno (error, "cannot make the page's data");
  free (bytes);
  return encoded;
}

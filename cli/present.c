#include "cli/present.h"

#include "cli/options.h"
#include "cli/reading.h"
#include "render/picture/views/views.h"
#include "render/text/report.h"
#include "trace/names.h"
#include "trace/util/text.h"

const gboolean weft_can_draw = TRUE;
const char weft_no_report_help[] = "Write no pictures and no summary";

static char *
name_pictures (const char *name)
{
  g_autofree char *png = weft_name_picture (name, ".png");
  g_autofree char *svg = weft_name_picture (name, ".svg");
  g_autofree char *both = g_strdup_printf ("%s (and %s)", png, strlen (png) == strlen (svg) ? ".svg" : svg);

  return weft_text_printable (both);
}

gboolean
weft_present (const char *name, gboolean redact, GError **error)
{
  const WeftFilter filter = { .to_ns = G_MAXINT64, .redact = redact };
  g_autofree char *path = weft_name_part_path (name, WEFT_PART_MAIN);
  g_autoptr (WeftReading) reading = weft_reading_new (path, &filter, error);
  const WeftDiagnosis *diagnosis = reading != NULL ? reading->diagnosis : NULL;
  g_autofree char *shown_path = weft_word_as_typed (path);
  g_autofree char *shown_pictures = name_pictures (name);

  if (diagnosis == NULL)
    return FALSE;
  weft_report_brief (diagnosis, &(WeftDocument){ &weft_text_form, stderr, weft_report_width (stderr) });
  if (!weft_view_save_defaults (diagnosis, name, error))
    return FALSE;
  fprintf (stderr, "\nPicture: %s   Details: weft report %s\n", shown_pictures, shown_path);
  if (redact)
    fputs ("The pictures and this summary are redacted; the recording keeps its names.\n", stderr);
  return TRUE;
}

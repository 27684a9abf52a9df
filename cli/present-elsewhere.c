/* weft-collect's stand-in for present.c. */
#include <stdio.h>

#include "cli/options.h"
#include "cli/present.h"
#include "trace/names.h"

const gboolean weft_can_draw = FALSE;
const char weft_no_report_help[] = "Do not list the files to copy";

static char *
shown_part (const char *name, WeftPart part)
{
  g_autofree char *path = weft_name_part_path (name, part);

  return weft_word_as_typed (path);
}

gboolean
weft_present (const char *name, gboolean redact, GError **error)
{
  g_autofree char *base = g_path_get_basename (name);
  g_autofree char *copy = shown_part (base, WEFT_PART_MAIN);
  g_autofree char *events = weft_name_part_path (name, WEFT_PART_EVENTS);

  fputs ("weft-collect draws nothing. Copy these files to a machine that has weft:\n", stderr);
  for (WeftPart part = 0; part < (g_file_test (events, G_FILE_TEST_EXISTS) ? WEFT_MAX_PARTS : WEFT_N_PARTS);
       part++)
    {
      g_autofree char *path = shown_part (name, part);

      fprintf (stderr, "  %s\n", path);
    }
  fprintf (stderr, "There, run:\n  weft report %s\n  weft render %s -o picture.png\n", copy, copy);
  return TRUE;
}

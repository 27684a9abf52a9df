#include "analyze/timeline/filter.h"

#include <fnmatch.h>
#include <string.h>

#define KERNEL_NAME_BYTES 15

void
weft_filter_clear (WeftFilter *self)
{
  g_clear_pointer (&self->rules, g_strfreev);
  g_clear_pointer (&self->threads, g_strfreev);
}

static gboolean
pattern_fits (const char *pattern, int tid, const char *name)
{
  guint64 number;

  if (g_ascii_string_to_unsigned (pattern, 10, 1, G_MAXINT, &number, NULL) && (int) number == tid)
    return TRUE;
  /* People type the name that the program set, of which the kernel keeps only the start. */
  if (strlen (name) == KERNEL_NAME_BYTES && g_ascii_strncasecmp (pattern, name, KERNEL_NAME_BYTES) == 0)
    return TRUE;
  return g_ascii_strcasecmp (pattern, name) == 0 || fnmatch (pattern, name, FNM_CASEFOLD) == 0;
}

gboolean
weft_filter_accepts (const WeftFilter *self, int pid, int tid, const char *name)
{
  if (self->process != 0 && self->process != pid)
    return FALSE;
  if (self->threads == NULL)
    return TRUE;
  for (char **pattern = self->threads; *pattern != NULL; pattern++)
    if (pattern_fits (*pattern, tid, name))
      return TRUE;
  return FALSE;
}

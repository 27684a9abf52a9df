#include "trace/util/spelling.h"

#include <string.h>

#define MAX_COMPARED_BYTES 128

guint
weft_spelling_distance (const char *a, const char *b)
{
  const guint n = strnlen (b, MAX_COMPARED_BYTES);
  guint row[MAX_COMPARED_BYTES + 1];

  for (guint j = 0; j <= n; j++)
    row[j] = j;
  for (guint i = 0; i < MAX_COMPARED_BYTES && a[i] != '\0'; i++)
    {
      guint diagonal = row[0]++;

      for (guint j = 1; j <= n; j++)
        {
          const guint replaced = diagonal + (g_ascii_tolower (a[i]) != g_ascii_tolower (b[j - 1]));

          diagonal = row[j];
          row[j] = MIN (replaced, MIN (row[j], row[j - 1]) + 1);
        }
    }
  return row[n];
}

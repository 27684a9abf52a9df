#include "trace/mode.h"

#include "trace/util/error.h"

static const char *const names[WEFT_N_MODES] = {
  [WEFT_MODE_CONCURRENCY] = "concurrency",
  [WEFT_MODE_SAMPLE] = "sample",
  [WEFT_MODE_TRACE] = "trace",
};

const char *
weft_mode_name (WeftMode mode)
{
  return names[mode];
}

gboolean
weft_mode_parse (const char *text, WeftMode *mode, GError **error)
{
  g_autofree char *word = g_strstrip (g_strdup (text));

  for (WeftMode i = 0; i < WEFT_N_MODES; i++)
    if (g_ascii_strcasecmp (word, names[i]) == 0)
      {
        *mode = i;
        return TRUE;
      }
  return weft_fail (error, WEFT_ERROR_USAGE, "there is no mode \"%s\"; use concurrency, sample or trace",
                    word);
}

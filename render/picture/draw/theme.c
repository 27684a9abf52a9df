#include "render/picture/draw/theme.h"

#include <string.h>

#include "trace/util/error.h"

extern const char weft_data_light[];
extern const char weft_data_dark[];

static gboolean
read_color (GKeyFile *file, const char *group, const char *key, WeftColor *color, GError **error)
{
  g_autofree char *text = g_key_file_get_value (file, group, key, error);
  guint64 value;

  if (text == NULL)
    return FALSE;
  if (text[0] != '#' || strlen (text) != 7
      || !g_ascii_string_to_unsigned (text + 1, 16, 0, 0xffffff, &value, NULL))
    return weft_fail (error, WEFT_ERROR_CORRUPT, "the theme's %s is \"%s\"; write it as #rrggbb", key, text);
  *color = (WeftColor) value;
  return TRUE;
}

static gboolean
read_cpu_colors (WeftTheme *self, GKeyFile *file, GError **error)
{
  for (int i = 0; i < WEFT_N_THREAD_COLORS; i++)
    {
      g_autofree char *key = g_strdup_printf ("thread-%d", i + 1);

      if (!read_color (file, "cpus", key, &self->thread[i], error))
        return FALSE;
    }
  return read_color (file, "cpus", "other-threads", &self->other_threads, error)
         && read_color (file, "cpus", "unselected-threads", &self->unselected_threads, error)
         && read_color (file, "cpus", "other-processes", &self->other_processes, error)
         && read_color (file, "cpus", "stolen", &self->stolen_cpu, error)
         && read_color (file, "cpus", "idle", &self->idle_cpu, error);
}

static gboolean
parse (WeftTheme *self, const char *text, GError **error)
{
  g_autoptr (GKeyFile) file = g_key_file_new ();

  if (!g_key_file_load_from_data (file, text, strlen (text), G_KEY_FILE_NONE, error)
      || !read_cpu_colors (self, file, error))
    return FALSE;
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    if (!read_color (file, "states", weft_state_color_words[color].name, &self->state[color], error)
        || (weft_state_color_is_hatched (color)
            && !read_color (file, "hatching", weft_state_color_words[color].name, &self->hatching[color],
                            error)))
      return FALSE;
  return read_color (file, "page", "background", &self->background, error)
         && read_color (file, "page", "text", &self->text, error)
         && read_color (file, "page", "muted", &self->muted, error)
         && read_color (file, "page", "rule", &self->rule, error)
         && read_color (file, "page", "warning", &self->warning, error)
         && read_color (file, "page", "alarm", &self->alarm, error);
}

gboolean
weft_theme_load (WeftTheme *self, const char *name, GError **error)
{
  g_autofree char *word = g_strstrip (g_ascii_strdown (name, -1));

  if (strcmp (word, "light") == 0)
    return parse (self, weft_data_light, error);
  if (strcmp (word, "dark") == 0)
    return parse (self, weft_data_dark, error);
  return weft_fail (error, WEFT_ERROR_USAGE, "there is no theme \"%s\"; choose light or dark", name);
}

#include "collect/kernel/cgroups.h"

#include <string.h>

#include "trace/util/text.h"

#define MOUNT_FIELD_ROOT 3
#define MOUNT_FIELD_POINT 4
#define SOURCE_FIELD_OPTIONS 2

struct WeftCgroups
{
  gboolean is_v1;
  char *root; /* the cgroup that is mounted; "" for the top one */
  char *mount_point;
};

static gboolean
lists_cpu (const char *list)
{
  g_auto (GStrv) names = g_strsplit (list, ",", -1);

  return g_strv_contains ((const char *const *) names, "cpu");
}

/* A controller belongs to one hierarchy, so a version 1 mount of it wins. Then the widest view does. */
static void
consider_mount (WeftCgroups *self, const char *line)
{
  const char *separator = strstr (line, " - cgroup");
  g_auto (GStrv) fields = separator != NULL ? g_strsplit (line, " ", -1) : NULL;
  g_auto (GStrv) source = separator != NULL ? g_strsplit (separator + strlen (" - "), " ", -1) : NULL;
  g_autofree char *root = NULL;
  gboolean is_v1;

  if (separator == NULL || g_strv_length (fields) <= MOUNT_FIELD_POINT
      || g_strv_length (source) <= SOURCE_FIELD_OPTIONS)
    return;
  is_v1 = g_str_equal (source[0], "cgroup");
  if (is_v1 ? !lists_cpu (source[SOURCE_FIELD_OPTIONS]) : self->is_v1)
    return;
  root = g_strcompress (g_str_equal (fields[MOUNT_FIELD_ROOT], "/") ? "" : fields[MOUNT_FIELD_ROOT]);
  if (self->root != NULL && is_v1 == self->is_v1 && strlen (root) >= strlen (self->root))
    return;
  g_free (self->root);
  g_free (self->mount_point);
  *self = (WeftCgroups){ is_v1, g_steal_pointer (&root), g_strcompress (fields[MOUNT_FIELD_POINT]) };
}

WeftCgroups *
weft_cgroups_new (const char *mountinfo)
{
  g_autoptr (WeftCgroups) self = g_new0 (WeftCgroups, 1);
  g_auto (GStrv) lines = g_strsplit (mountinfo, "\n", -1);

  for (char **line = lines; *line != NULL; line++)
    consider_mount (self, *line);
  return self->root != NULL ? g_steal_pointer (&self) : NULL;
}

void
weft_cgroups_free (WeftCgroups *self)
{
  if (self == NULL)
    return;
  g_free (self->root);
  g_free (self->mount_point);
  g_free (self);
}

char *
weft_cgroups_find (const WeftCgroups *self, const char *membership)
{
  g_auto (GStrv) lines = g_strsplit (membership, "\n", -1);

  for (char **line = lines; *line != NULL; line++)
    {
      g_auto (GStrv) fields = g_strsplit (*line, ":", 3);

      /* A cgroup outside our namespace shows as "/../NAME". */
      if (g_strv_length (fields) == 3 && (self->is_v1 ? lists_cpu (fields[1]) : *fields[1] == '\0'))
        return *fields[2] == '/' && !g_str_has_prefix (fields[2], "/..") ? g_strdup (fields[2]) : NULL;
    }
  return NULL;
}

static char *
locate (const WeftCgroups *self, const char *path, const char *name)
{
  const gsize n_root = strlen (self->root);

  if (!g_str_has_prefix (path, self->root) || (path[n_root] != '/' && path[n_root] != '\0'))
    return NULL;
  return g_build_filename (self->mount_point, path + n_root, name, NULL);
}

gboolean
weft_cgroups_exists (const WeftCgroups *self, const char *path)
{
  g_autofree char *folder = locate (self, path, NULL);

  return folder != NULL && g_file_test (folder, G_FILE_TEST_IS_DIR);
}

/* Never NULL. */
static char *
read_file (const WeftCgroups *self, const char *path, const char *name)
{
  g_autofree char *file = locate (self, path, name);
  char *text = NULL;

  return file != NULL && g_file_get_contents (file, &text, NULL, NULL) ? text : g_strdup ("");
}

static guint64
counter (const char *stat, const char *name)
{
  const char *line = strstr (stat, name);

  return line != NULL ? g_ascii_strtoull (line + strlen (name), NULL, 10) : 0;
}

gboolean
weft_cgroups_read_limit (const WeftCgroups *self, const char *path, WeftCpuLimit *limit)
{
  g_autofree char *quota = read_file (self, path, self->is_v1 ? "cpu.cfs_quota_us" : "cpu.max");
  g_autofree char *period = NULL;
  g_autofree char *stat = NULL;
  char *rest;

  /* No quota is "-1" or "max". */
  if (!g_ascii_isdigit (*quota))
    return FALSE;
  limit->quota_us = g_ascii_strtoull (quota, &rest, 10);
  period = self->is_v1 ? read_file (self, path, "cpu.cfs_period_us") : g_strdup (rest);
  limit->period_us = g_ascii_strtoull (period, NULL, 10);
  stat = read_file (self, path, "cpu.stat");
  limit->n_periods = counter (stat, "nr_periods ");
  limit->n_throttled = counter (stat, "nr_throttled ");
  limit->throttled_ns =
      self->is_v1 ? counter (stat, "throttled_time ") : counter (stat, "throttled_usec ") * WEFT_NS_PER_US;
  return limit->period_us > 0 && *stat != '\0';
}

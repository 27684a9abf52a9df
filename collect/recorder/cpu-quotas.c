#include "collect/recorder/cpu-quotas.h"

#include <string.h>

#include "collect/kernel/cgroups.h"
#include "collect/kernel/clock.h"
#include "collect/kernel/procfs.h"

#define MAX_CGROUPS 64
#define MAX_MEMBERSHIP_BYTES 8192

/* A target's cgroup, or one of its ancestors. */
typedef struct
{
  char *path;
  gint64 read_ns; /* 0 while it has no quota */
  WeftCpuLimit limit;
} Level;

struct WeftQuotas
{
  const WeftSourceContext *context;
  WeftCgroups *cgroups; /* or NULL */
  GHashTable *watched;  /* a string's id -> GArray of Level, from that cgroup up */
};

WeftQuotas *
weft_quotas_new (const WeftSourceContext *context)
{
  WeftQuotas *self = g_new0 (WeftQuotas, 1);
  g_autofree char *mountinfo = NULL;

  self->context = context;
  self->watched = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_array_unref);
  if (g_file_get_contents ("/proc/self/mountinfo", &mountinfo, NULL, NULL))
    self->cgroups = weft_cgroups_new (mountinfo);
  return self;
}

void
weft_quotas_free (WeftQuotas *self)
{
  if (self == NULL)
    return;
  weft_cgroups_free (self->cgroups);
  g_hash_table_unref (self->watched);
  g_free (self);
}

static void
level_clear (gpointer level)
{
  g_free (((Level *) level)->path);
}

static void
read_level (const WeftQuotas *self, Level *level)
{
  level->read_ns = weft_cgroups_read_limit (self->cgroups, level->path, &level->limit) ? weft_now_ns () : 0;
}

static GArray *
read_levels (const WeftQuotas *self, const char *path)
{
  GArray *levels = g_array_new (FALSE, FALSE, sizeof (Level));
  Level level = { g_strdup (path) };

  g_array_set_clear_func (levels, level_clear);
  for (;; level.path = g_path_get_dirname (level.path))
    {
      read_level (self, &level);
      g_array_append_val (levels, level);
      if (strlen (level.path) <= 1)
        return levels;
    }
}

guint32
weft_quotas_watch (WeftQuotas *self, pid_t pid, pid_t tid)
{
  char membership[MAX_MEMBERSHIP_BYTES];
  g_autofree char *path = NULL;
  guint32 id;

  if (self->cgroups != NULL
      && weft_proc_read (membership, sizeof membership, "/proc/%d/task/%d/cgroup", pid, tid))
    path = weft_cgroups_find (self->cgroups, membership);
  if (path == NULL)
    return 0;
  id = weft_definitions_string (self->context->definitions, path);
  if (!g_hash_table_contains (self->watched, GUINT_TO_POINTER (id))
      && g_hash_table_size (self->watched) < MAX_CGROUPS)
    g_hash_table_insert (self->watched, GUINT_TO_POINTER (id), read_levels (self, path));
  return id;
}

static void
poll_level (const WeftQuotas *self, gint64 time_ns, guint32 cgroup, Level *level)
{
  const Level before = *level;
  const WeftCpuLimit *old = &before.limit;
  const WeftCpuLimit *now = &level->limit;

  read_level (self, level);
  /* Counters go back when a cgroup has been made anew under the same name. */
  if (before.read_ns == 0 || level->read_ns == 0 || memcmp (old, now, sizeof *now) == 0
      || now->n_periods < old->n_periods || now->n_throttled < old->n_throttled
      || now->throttled_ns < old->throttled_ns)
    return;
  weft_tasks_put (
      self->context->tasks,
      &(WeftRecord){ WEFT_RECORD_QUOTA, time_ns,
                     .quota = { cgroup, weft_definitions_string (self->context->definitions, level->path),
                                now->quota_us, now->period_us, level->read_ns - before.read_ns,
                                now->n_periods - old->n_periods, now->n_throttled - old->n_throttled,
                                now->throttled_ns - old->throttled_ns } });
}

void
weft_quotas_poll (WeftQuotas *self, gint64 time_ns)
{
  GHashTableIter iter;
  gpointer id;
  gpointer value;

  g_hash_table_iter_init (&iter, self->watched);
  while (g_hash_table_iter_next (&iter, &id, &value))
    {
      GArray *levels = value;

      for (guint i = 0; i < levels->len; i++)
        poll_level (self, time_ns, GPOINTER_TO_UINT (id), &g_array_index (levels, Level, i));
      if (!weft_cgroups_exists (self->cgroups, g_array_index (levels, Level, 0).path))
        g_hash_table_iter_remove (&iter);
    }
}

void
weft_quotas_after_sweep (WeftQuotas *self)
{
  GHashTableIter iter;
  gpointer id;

  g_hash_table_iter_init (&iter, self->watched);
  while (g_hash_table_iter_next (&iter, &id, NULL))
    weft_definitions_keep (self->context->definitions, WEFT_RECORD_STRING, GPOINTER_TO_UINT (id));
}

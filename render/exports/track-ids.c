#include "render/exports/track-ids.h"

static void
clear_id (gpointer data)
{
  WeftTrackId *id = data;

  g_free (id->name);
  g_free (id->process_name);
}

static char *
name_track (const char *name, int real_id, int id)
{
  return id == real_id ? g_strdup (name) : g_strdup_printf ("%s (%d, reused)", name, real_id);
}

GArray *
weft_track_ids_new (const WeftTimeline *timeline, int *next_id)
{
  const GPtrArray *threads = weft_timeline_threads (timeline);
  g_autoptr (GHashTable) used = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) pids = g_hash_table_new (NULL, NULL);
  GArray *ids = g_array_new (FALSE, TRUE, sizeof (WeftTrackId));

  g_array_set_clear_func (ids, clear_id);
  g_array_set_size (ids, threads->len);
  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThread *thread = threads->pdata[i];
      WeftTrackId *id = &g_array_index (ids, WeftTrackId, i);
      gboolean is_reused;

      if (!thread->selected)
        continue;
      is_reused = !g_hash_table_add (used, GINT_TO_POINTER (thread->tid));
      id->tid = is_reused ? (*next_id)++ : thread->tid;
      id->name = name_track (thread->label, thread->tid, id->tid);
      id->pid = GPOINTER_TO_INT (g_hash_table_lookup (pids, GINT_TO_POINTER (thread->pid)));
      if (id->pid == 0 || (is_reused && thread->tid == thread->pid))
        {
          id->pid = thread->tid == thread->pid ? id->tid : thread->pid;
          id->process_name = name_track (thread->process_label, thread->pid, id->pid);
          g_hash_table_insert (pids, GINT_TO_POINTER (thread->pid), GINT_TO_POINTER (id->pid));
        }
    }
  return ids;
}

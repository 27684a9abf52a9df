#include "analyze/waits/roles.h"

#include "analyze/stacks/call-site.h"
#include "analyze/stacks/role.h"

static void
role_free (gpointer data)
{
  g_ptr_array_unref (((WeftRole *) data)->threads);
  g_free (data);
}

/* @known keeps the answers. */
static const WeftFrame *
find_start (const WeftStack *stack, GHashTable *known)
{
  gpointer start = NULL;

  if (g_hash_table_lookup_extended (known, stack, NULL, &start))
    return start;
  for (guint i = stack->n_frames; i > 0 && !stack->cut && start == NULL; i--)
    if (!weft_frame_is_runtime (stack->frames[i - 1]))
      start = (gpointer) stack->frames[i - 1];
  g_hash_table_insert (known, (gpointer) stack, start);
  return start;
}

/* Returns: (transfer full): each thread's start frame by its index. */
static const WeftFrame **
find_starts (const WeftSummary *summary, const WeftTurns *turns)
{
  const GPtrArray *threads = weft_timeline_threads (weft_summary_timeline (summary));
  const GPtrArray *waits = weft_summary_waits (summary);
  g_autoptr (GHashTable) known = g_hash_table_new (NULL, NULL);
  const WeftFrame **starts = g_new0 (const WeftFrame *, threads->len);

  /* The first samples may be of the program that ran before an exec, and the last ones of its exit. */
  for (guint i = 0; i < threads->len; i++)
    {
      const GArray *samples = weft_turns_samples (turns, threads->pdata[i]);

      for (guint k = 0; starts[i] == NULL && samples != NULL && k < samples->len; k++)
        starts[i] = find_start (
            g_array_index (samples, WeftTimedSample, (samples->len / 2 + k) % samples->len).stack, known);
    }
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (starts[wait->thread->index] == NULL)
        starts[wait->thread->index] = find_start (wait->cause->stack, known);
    }
  return starts;
}

GPtrArray *
weft_roles_find (const WeftSummary *summary, const WeftTurns *turns, const WeftRole **by_thread)
{
  const GPtrArray *totals = weft_summary_threads (summary);
  g_autofree const WeftFrame **starts = find_starts (summary, turns);
  g_autoptr (GHashTable) by_key = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  const WeftDictionary *dictionary =
      weft_recording_dictionary (weft_timeline_recording (weft_summary_timeline (summary)));
  GPtrArray *roles = g_ptr_array_new_with_free_func (role_free);

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) totals->pdata[i])->thread;
      const WeftFrame *start = starts[thread->index];
      g_autofree char *names = g_strconcat (weft_dictionary_original (dictionary, thread->process), "\n",
                                            weft_dictionary_original (dictionary, thread->role), NULL);
      g_autofree char *pattern = weft_role_of_name (names);
      g_autofree char *key = g_strconcat (pattern, thread->tid == thread->pid ? "\nmain\n" : "\n",
                                          start != NULL ? weft_frame_original (start)->function : NULL, NULL);
      WeftRole *role = g_hash_table_lookup (by_key, key);

      if (role == NULL)
        {
          role = g_new (WeftRole, 1);
          *role = (WeftRole){ start, g_ptr_array_new () };
          g_hash_table_insert (by_key, g_steal_pointer (&key), role);
          g_ptr_array_add (roles, role);
        }
      g_ptr_array_add (role->threads, (gpointer) thread);
      by_thread[thread->index] = role;
    }
  return roles;
}

/* Where in the stack. A wait for the next job parts from the work right in the thread's loop. A wait in
 * mid-job lies beneath calls that also do the work. */
#include "analyze/waits/evidence.h"

/* Whether the two waits alternate, so that neither is only a part of starting or stopping, or a rare hitch.
 */
static gboolean
take_turns (const WeftWaitTotal *wait, const WeftWaitTotal *rest)
{
  return wait->first_ns < rest->last_ns && rest->first_ns < wait->last_ns
         && (WEFT_IS (WEFT_LITTLE, rest->count, wait->count)
             || WEFT_IS (WEFT_NEGLIGIBLE, rest->total_ns, wait->total_ns));
}

static gboolean
may_rest_in (const WeftWaits *self, const WeftWaitTotal *wait)
{
  const WeftKindClass class = weft_kind_class (wait->cause->kind);
  gint64 by_fellows_ns = 0;

  if (class == WEFT_CLASS_LOCK || class == WEFT_CLASS_DISK || class == WEFT_CLASS_KERNEL
      || class == WEFT_CLASS_UNKNOWN || weft_cause_sends (wait->cause))
    return FALSE;
  for (guint i = 0; wait->wakers != NULL && i < wait->wakers->len; i++)
    {
      const WeftWakerTotal *by = wait->wakers->pdata[i];

      if (by->waker.thread != NULL
          && weft_waits_role (self, by->waker.thread) == weft_waits_role (self, wait->thread))
        by_fellows_ns += by->total_ns;
    }
  return !WEFT_IS (WEFT_MOST, by_fellows_ns, wait->total_ns);
}

/* Waiting itself takes kernel time, so only the samples in user code count as work. */
static gboolean
lies_beneath_work (const WeftWaits *self, const WeftWaitTotal *wait, const WeftWaitTotal *rest,
                   guint64 n_samples)
{
  const WeftStackNode *own = weft_stack_tree_find (self->tree, wait->cause->stack);
  const WeftStackNode *other = weft_stack_tree_find (self->tree, rest->cause->stack);
  const WeftStackNode *loop = weft_stack_node_common (own, other);

  own = weft_stack_node_branch (loop, own);
  other = weft_stack_node_branch (loop, other);
  return loop->depth > 0 && own != NULL && other != NULL && own->n_user_samples >= WEFT_SEVERAL
         && own->n_user_samples > other->n_user_samples
         && WEFT_IS (WEFT_MUCH, own->n_user_samples, n_samples);
}

static guint64
count_samples (const WeftWaits *self, const WeftSite *site)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
  guint64 n_samples = 0;

  for (guint i = 0; i < site->waits->len; i++)
    {
      const WeftThread *thread = ((const WeftWaitTotal *) site->waits->pdata[i])->thread;

      if (g_hash_table_add (seen, (gpointer) thread))
        n_samples += self->threads[thread->index].n_user_samples;
    }
  return n_samples;
}

gboolean
weft_evidence_is_mid_job (const WeftWaits *self, const WeftSite *site)
{
  const guint64 n_samples = count_samples (self, site);

  for (guint i = 0; i < MIN (site->waits->len, WEFT_SEVERAL); i++)
    {
      const WeftWaitTotal *wait = site->waits->pdata[i];
      const GPtrArray *others = weft_waits_of_thread (self, wait->thread);

      for (guint k = 0; k < MIN (others->len, WEFT_MANY); k++)
        {
          const WeftWaitTotal *rest = others->pdata[k];

          if (weft_waits_site (self, rest->cause) == site || !take_turns (wait, rest)
              || !may_rest_in (self, rest))
            continue;
          /* An event loop has timers, and needs no sleep to wait for its next job. */
          if (lies_beneath_work (self, wait, rest, n_samples)
              || (wait->cause->kind == WEFT_KIND_SLEEP && rest->cause->kind == WEFT_KIND_POLL
                  && weft_waits_site (self, rest->cause)->is_loop))
            return TRUE;
        }
    }
  return FALSE;
}

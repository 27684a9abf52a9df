#include "analyze/waits/evidence.h"
#include "analyze/waits/spins.h"

/* A thread that is killed in its sleep still has to run to exit. */
#define DYING_NS (200 * WEFT_NS_PER_MS)

WeftWaits *
weft_waits_begin (WeftTimeline *timeline, WeftConsumer *consumer)
{
  WeftWaits *self = g_new0 (WeftWaits, 1);

  self->timeline = timeline;
  self->waiters = weft_waiters_new (timeline);
  self->by_cause = g_ptr_array_new ();
  self->thread_roles = g_new0 (const WeftRole *, weft_timeline_threads (timeline)->len);
  self->threads = g_new0 (WeftThreadFacts, weft_timeline_threads (timeline)->len);
  *consumer = weft_waiters_follow (self->waiters);
  return self;
}

void
weft_waits_free (WeftWaits *self)
{
  if (self == NULL)
    return;
  for (guint i = 0; i < weft_timeline_threads (self->timeline)->len; i++)
    g_clear_pointer (&self->threads[i].waits, g_ptr_array_unref);
  weft_spins_free (self->spins);
  weft_locks_free (self->locks);
  weft_waiters_free (self->waiters);
  g_clear_pointer (&self->sites, g_ptr_array_unref);
  g_clear_pointer (&self->roles, g_ptr_array_unref);
  g_ptr_array_unref (self->by_cause);
  g_free (self->purposes);
  g_free (self->thread_roles);
  g_free (self->threads);
  g_free (self);
}

static void
add_thread (WeftWaits *self, const WeftThreadTotal *total, gboolean is_imported)
{
  const WeftThread *thread = total->thread;
  const WeftRecording *recording = weft_timeline_recording (self->timeline);
  const GArray *samples = weft_turns_samples (self->turns, thread);
  const gint64 running_ns = total->state_ns[WEFT_STATE_RUNNING];
  WeftThreadFacts *facts = &self->threads[thread->index];
  WeftLastWait last;

  facts->waits = g_ptr_array_new ();
  facts->dozes = is_imported && !WEFT_IS (WEFT_NEGLIGIBLE, running_ns, weft_thread_total_watched_ns (total));
  if (weft_waiters_last_wait (self->waiters, thread, &last) && thread->end_ns - last.until_ns <= DYING_NS)
    facts->last = last;
  /* An attached thread that is woken just before the end lives on. */
  if (thread->end_ns == weft_recording_duration_ns (recording)
      && weft_recording_number (recording, WEFT_PROPERTY_ATTACHED) != 0)
    facts->last.was_killed = FALSE;
  for (guint i = 0; samples != NULL && i < samples->len; i++)
    {
      const WeftTimedSample *sample = &g_array_index (samples, WeftTimedSample, i);
      WeftStackNode *node = weft_stack_tree_find (self->tree, sample->stack);

      if (sample->stack->n_frames > 0 && sample->stack->frames[0]->loop == WEFT_LOOP_WAITS)
        continue;
      node->spent_ns += (double) running_ns / samples->len;
      node->n_user_samples += sample->kernel == NULL;
      facts->n_user_samples += sample->kernel == NULL;
    }
}

/* Time that a thread spends where it is, as a holder of a lock does, and not on waiting for another. */
static gboolean
is_spent (const WeftCause *cause)
{
  return cause->kind == WEFT_KIND_PREEMPTED || weft_cause_is_own_delay (cause);
}

static void
add_wait (WeftWaits *self, const WeftWaitTotal *wait)
{
  const WeftKindClass class = weft_kind_class (wait->cause->kind);

  if (is_spent (wait->cause))
    weft_stack_tree_find (self->tree, wait->cause->stack)->spent_ns += (double) wait->total_ns;
  if (class != WEFT_CLASS_READY)
    g_ptr_array_add (self->threads[wait->thread->index].waits, (gpointer) wait);
  for (guint i = 0; wait->wakers != NULL && class != WEFT_CLASS_LOCK && i < wait->wakers->len; i++)
    {
      const WeftWakerTotal *by = wait->wakers->pdata[i];

      if (by->waker.thread != NULL)
        self->threads[by->waker.thread->index].n_handovers += by->count;
    }
}

static int
compare_sites (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftSite *const *) left)->total_ns, (*(WeftSite *const *) right)->total_ns);
}

static void
index_sites (WeftWaits *self)
{
  g_ptr_array_sort (self->sites, compare_sites);
  for (guint i = 0; i < self->sites->len; i++)
    {
      const GPtrArray *waits = ((const WeftSite *) self->sites->pdata[i])->waits;

      ((WeftSite *) self->sites->pdata[i])->index = i;
      for (guint k = 0; k < waits->len; k++)
        {
          const guint index = ((const WeftWaitTotal *) waits->pdata[k])->cause->index;

          g_ptr_array_set_size (self->by_cause, (int) MAX (index + 1, self->by_cause->len));
          self->by_cause->pdata[index] = self->sites->pdata[i];
        }
    }
}

static gboolean
find_locks (WeftWaits *self, GError **error)
{
  self->locks = weft_locks_new (self->timeline, self->waiters, self->sites, error);
  if (self->locks == NULL)
    return FALSE;
  for (guint i = 0; i < self->sites->len; i++)
    {
      WeftSite *site = self->sites->pdata[i];

      if (site->lock != NULL && weft_purposes_lock_is_idle (self, site, site->lock))
        {
          site->purpose = WEFT_PURPOSE_IDLE;
          site->lock = NULL;
        }
    }
  weft_locks_finish (self->locks, self->sites);
  for (guint i = 0; i < weft_locks_list (self->locks)->len; i++)
    weft_purposes_blame_holders (self, weft_locks_list (self->locks)->pdata[i]);
  return TRUE;
}

static void
settle_purposes (WeftWaits *self)
{
  self->purposes = g_new (guint8, self->by_cause->len);
  for (guint i = 0; i < self->by_cause->len; i++)
    {
      const WeftSite *site = self->by_cause->pdata[i];

      self->purposes[i] = site != NULL ? site->purpose : WEFT_PURPOSE_NONE;
    }
}

static void
add_up_work (WeftWaits *self, const WeftThread *thread)
{
  const gint64 *state_ns = weft_summary_thread (self->summary, thread)->state_ns;
  WeftThreadFacts *facts = &self->threads[thread->index];

  facts->working_ns = state_ns[WEFT_STATE_RUNNING] + state_ns[WEFT_STATE_READY];
  for (guint i = 0; i < facts->waits->len; i++)
    {
      const WeftWaitTotal *wait = facts->waits->pdata[i];

      facts->working_ns += weft_waits_is_harmless (self, thread, wait->cause) ? 0 : wait->total_ns;
    }
  self->busiest_ns = MAX (self->busiest_ns, facts->working_ns);
}

gboolean
weft_waits_conclude (WeftWaits *self, const WeftSummary *summary, const WeftTurns *turns, GError **error)
{
  const GPtrArray *totals = weft_summary_threads (summary);
  const GPtrArray *waits = weft_summary_waits (summary);
  const char *engine = weft_recording_text (weft_timeline_recording (self->timeline), WEFT_PROPERTY_ENGINE);
  g_autoptr (WeftStackTree) tree = weft_stack_tree_new ();

  self->summary = summary;
  self->turns = turns;
  self->tree = tree;
  for (guint i = 0; i < totals->len; i++)
    add_thread (self, totals->pdata[i], g_str_equal (engine, WEFT_ENGINE_IMPORT));
  for (guint i = 0; i < waits->len; i++)
    add_wait (self, waits->pdata[i]);
  weft_stack_tree_finish (tree);
  self->roles = weft_roles_find (summary, turns, self->thread_roles);
  self->sites = weft_sites_find (summary);
  index_sites (self);
  weft_purposes_decide (self);
  weft_sites_merge_locks (self->sites, weft_timeline_threads (self->timeline)->len);
  index_sites (self);
  self->tree = NULL;
  if (!find_locks (self, error))
    return FALSE;
  settle_purposes (self);
  for (guint i = 0; i < totals->len; i++)
    add_up_work (self, ((const WeftThreadTotal *) totals->pdata[i])->thread);
  self->spins = weft_spins_new (summary, turns, self->locks);
  return TRUE;
}

const WeftLocks *
weft_waits_locks (const WeftWaits *self)
{
  return self->locks;
}

const WeftSpins *
weft_waits_spins (const WeftWaits *self)
{
  return self->spins;
}

const GPtrArray *
weft_waits_sites (const WeftWaits *self)
{
  return self->sites;
}

const GPtrArray *
weft_waits_roles (const WeftWaits *self)
{
  return self->roles;
}

const WeftSite *
weft_waits_site (const WeftWaits *self, const WeftCause *cause)
{
  return cause != NULL && cause->index < self->by_cause->len ? self->by_cause->pdata[cause->index] : NULL;
}

WeftPurpose
weft_waits_purpose (const WeftWaits *self, const WeftCause *cause)
{
  const WeftSite *site = weft_waits_site (self, cause);

  if (site == NULL)
    return WEFT_PURPOSE_NONE;
  return self->purposes != NULL ? self->purposes[cause->index] : site->purpose;
}

gboolean
weft_waits_is_harmless (const WeftWaits *self, const WeftThread *thread, const WeftCause *cause)
{
  const WeftSite *site = weft_waits_site (self, cause);
  const WeftPurpose purpose = weft_waits_purpose (self, cause);
  const WeftThreadFacts *facts = &self->threads[thread->index];

  if (site == NULL || facts->stuck_in == cause)
    return FALSE;
  if (purpose == WEFT_PURPOSE_DEPENDENCY)
    return !site->is_barrier && !weft_cause_sends (cause) && cause->kind != WEFT_KIND_SAFEPOINT;
  return purpose == WEFT_PURPOSE_IDLE || (cause->kind == WEFT_KIND_OTHER && facts->dozes);
}

gboolean
weft_waits_is_between_jobs (const WeftWaits *self, const WeftThread *thread, const WeftCause *cause)
{
  return weft_waits_is_harmless (self, thread, cause) && weft_kind_class (cause->kind) != WEFT_CLASS_RESULT
         && !weft_waits_site (self, cause)->is_mid_job;
}

const WeftRole *
weft_waits_role (const WeftWaits *self, const WeftThread *thread)
{
  return self->thread_roles[thread->index];
}

const GPtrArray *
weft_waits_of_thread (const WeftWaits *self, const WeftThread *thread)
{
  return self->threads[thread->index].waits;
}

gint64
weft_waits_working_ns (const WeftWaits *self, const WeftThread *thread)
{
  return self->threads[thread->index].working_ns;
}

gboolean
weft_waits_thread_is_idle (const WeftWaits *self, const WeftThread *thread)
{
  const WeftThreadTotal *total = weft_summary_thread (self->summary, thread);
  const gint64 life_ns = weft_thread_total_watched_ns (total);
  const gint64 working_ns = weft_waits_working_ns (self, thread);

  return life_ns > 0 && !weft_waits_is_stuck (self, thread) && !WEFT_IS (WEFT_LITTLE, working_ns, life_ns)
         && !WEFT_IS (WEFT_NOTABLE, working_ns, MAX (self->busiest_ns, WEFT_FLOOR_NS))
         && !WEFT_IS (WEFT_NOTABLE, total->state_ns[WEFT_STATE_UNKNOWN], life_ns);
}

gboolean
weft_waits_mostly_rests (const WeftWaits *self, const WeftThread *thread)
{
  const GPtrArray *waits = weft_waits_of_thread (self, thread);
  gint64 idle_ns = 0;

  for (guint i = 0; i < MIN (waits->len, WEFT_SEVERAL); i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      idle_ns += weft_waits_purpose (self, wait->cause) == WEFT_PURPOSE_IDLE ? wait->total_ns : 0;
    }
  return WEFT_IS (WEFT_MOST, idle_ns,
                  weft_thread_total_watched_ns (weft_summary_thread (self->summary, thread)));
}

const WeftLastWait *
weft_waits_last (const WeftWaits *self, const WeftThread *thread)
{
  const WeftLastWait *wait = &self->threads[thread->index].last;

  return wait->cause != NULL ? wait : NULL;
}

void
weft_waits_mark_stuck (WeftWaits *self, const WeftThread *thread, const WeftCause *cause)
{
  self->threads[thread->index].stuck_in = cause;
  add_up_work (self, thread);
}

gboolean
weft_waits_is_stuck (const WeftWaits *self, const WeftThread *thread)
{
  return self->threads[thread->index].stuck_in != NULL;
}

/* The one place that says what a wait is for. The evidence comes strongest first: a rule, what the kernel
 * knows, who wakes whom, where in the stack, and what the thread's fellows do. */
#include "analyze/waits/evidence.h"

/* No clock needs to tick faster than the kernel's own. */
#define FASTEST_TICK_NS WEFT_NS_PER_MS
/* A loop that looks this often and finds nothing would rather be woken. */
#define MAX_POLLING_NS (6 * WEFT_NS_PER_MS)

static gint64
mean_ns (const WeftSite *site)
{
  return site->total_ns / (gint64) MAX (site->count, 1);
}

/* Housekeeping backs off too when it has nothing to do, and nothing waits for it. */
static gboolean
does_the_work (const WeftWaits *self, const WeftSite *site)
{
  const WeftThread *thread = ((const WeftWaitTotal *) site->waits->pdata[0])->thread;

  return thread->tid == thread->pid
         || WEFT_IS (WEFT_MOST, site->retries.working_ns,
                     weft_summary_total (self->summary)->state_ns[WEFT_STATE_RUNNING]);
}

static gboolean
is_retrying (const WeftWaits *self, const WeftSite *site)
{
  const WeftRetries *retries = &site->retries;

  if (retries->n_futile < WEFT_MANY
      || !WEFT_IS (site->n_threads > 1 ? WEFT_NOTABLE : WEFT_MUCH, retries->n_futile, site->count)
      || site->is_paced)
    return FALSE;
  if (mean_ns (site) < FASTEST_TICK_NS)
    return TRUE;
  if (!does_the_work (self, site))
    return FALSE;
  /* A clock neither slows down, nor do several threads take turns at succeeding by it. */
  return mean_ns (site) <= MAX_POLLING_NS
         || (retries->n_longer >= WEFT_SEVERAL && (site->n_threads > 1 || retries->n_runs >= WEFT_SEVERAL))
         || (site->n_threads > 1 && retries->n_runs >= WEFT_SEVERAL);
}

static WeftPurpose
decide_sleep (const WeftWaits *self, WeftSite *site)
{
  const WeftWaitTotal *top = site->waits->pdata[0];

  site->is_paced = WEFT_IS (WEFT_MOST, self->threads[top->thread->index].n_handovers, top->count);
  /* A timerfd, which has an object, is a clock. */
  if (site->cause->object != NULL)
    return WEFT_PURPOSE_IDLE;
  return site->is_mid_job || is_retrying (self, site) ? WEFT_PURPOSE_BACKOFF : WEFT_PURPOSE_IDLE;
}

/* For a wait that nothing shows to be a lock. One whose waker had nothing in hand for most of it is idle. */
static WeftPurpose
decide_handover (const WeftWaits *self, const WeftSite *site)
{
  const gboolean is_by_threads = WEFT_IS (WEFT_MOST, site->by_threads_ns, site->total_ns);

  if (weft_cause_sends (site->cause) || weft_evidence_awaits_reply (self, site))
    return is_by_threads ? WEFT_PURPOSE_DEPENDENCY : WEFT_PURPOSE_PEER;
  if (!is_by_threads && weft_evidence_misses_turns (self, site))
    return WEFT_PURPOSE_UNEXPLAINED;
  return site->is_barrier || (is_by_threads && site->is_mid_job)
                 || WEFT_IS (WEFT_MOST, site->behind_work_ns, site->total_ns)
             ? WEFT_PURPOSE_DEPENDENCY
             : WEFT_PURPOSE_IDLE;
}

/* One call both submits to a disk and rests in an event loop. Only a disk answers soon, by an interrupt. */
static gboolean
awaits_completions (const WeftSite *site)
{
  gint64 by_interrupts_ns = 0;

  for (guint i = 0; i < site->waits->len; i++)
    {
      const GPtrArray *wakers = ((const WeftWaitTotal *) site->waits->pdata[i])->wakers;

      for (guint k = 0; wakers != NULL && k < wakers->len; k++)
        if (((const WeftWakerTotal *) wakers->pdata[k])->waker.source == WEFT_WAKER_INTERRUPT)
          by_interrupts_ns =
              weft_add_ns (by_interrupts_ns, ((const WeftWakerTotal *) wakers->pdata[k])->total_ns);
    }
  return mean_ns (site) < WEFT_FLOOR_NS && WEFT_IS (WEFT_MOST, by_interrupts_ns, site->total_ns);
}

static WeftPurpose
decide (const WeftWaits *self, WeftSite *site)
{
  const WeftCause *cause = site->cause;
  const WeftKindClass class = weft_kind_class (cause->kind);
  WeftRivalry rivalry;

  site->is_barrier = cause->kind == WEFT_KIND_BARRIER || cause->meets;
  if (class == WEFT_CLASS_TIME && site->count >= WEFT_MANY)
    site->retries = weft_evidence_retries (self, site);
  if (cause->purpose != WEFT_PURPOSE_NONE)
    return cause->purpose;
  if (class == WEFT_CLASS_DISK || class == WEFT_CLASS_KERNEL)
    return WEFT_PURPOSE_DEVICE;
  if (class == WEFT_CLASS_UNKNOWN)
    return WEFT_PURPOSE_UNEXPLAINED;
  if (class == WEFT_CLASS_RESULT || site->is_barrier)
    return WEFT_PURPOSE_DEPENDENCY;
  if (cause->kind == WEFT_KIND_ASYNC && awaits_completions (site))
    return WEFT_PURPOSE_DEVICE;
  /* Whoever waits for a client waits for work, however deep in the stack. */
  if (weft_cause_listens (cause))
    return decide_handover (self, site);

  site->is_mid_job =
      cause->in_task || (site->total_ns >= WEFT_NS_PER_MS && weft_evidence_is_mid_job (self, site));
  if (class == WEFT_CLASS_LOCK)
    return WEFT_PURPOSE_LOCK;
  if (class == WEFT_CLASS_TIME)
    return decide_sleep (self, site);
  rivalry = weft_evidence_rivalry (self, site);
  site->is_barrier = rivalry == WEFT_RIVALRY_BARRIER;
  return rivalry == WEFT_RIVALRY_LOCK ? WEFT_PURPOSE_LOCK : decide_handover (self, site);
}

void
weft_purposes_decide (WeftWaits *self)
{
  for (guint i = 0; i < self->sites->len; i++)
    ((WeftSite *) self->sites->pdata[i])->purpose = decide (self, self->sites->pdata[i]);
}

/* A holder that sleeps, or waits for one client, keeps the others from theirs. */
static gboolean
awaits_next_job (const WeftWaits *self, const WeftCause *cause)
{
  const WeftSite *site = weft_waits_site (self, cause);
  const WeftKindClass class = weft_kind_class (cause->kind);

  return site != NULL && !site->is_mid_job && !site->is_barrier && !weft_cause_sends (cause)
         && (site->purpose == WEFT_PURPOSE_IDLE || site->purpose == WEFT_PURPOSE_DEPENDENCY)
         && (class == WEFT_CLASS_SIGNAL || class == WEFT_CLASS_CHANNEL)
         && (cause->file == NULL || cause->file->role == WEFT_SOCKET_UNKNOWN
             || cause->file->role == WEFT_SOCKET_LISTENING);
}

/* With no release to tell who holds it: all the fellows queue there but one, which waits for a job. */
static gboolean
has_resting_leader (const WeftWaits *self, const WeftSite *site)
{
  const WeftThread *first = ((const WeftWaitTotal *) site->waits->pdata[0])->thread;
  const WeftLastWait *last = weft_waits_last (self, first);
  const GPtrArray *fellows = weft_waits_role (self, first)->threads;
  guint n_resting = 0;

  if (last != NULL && last->owner != NULL && last->owner->selected)
    {
      const GPtrArray *waits = weft_waits_of_thread (self, last->owner);

      return weft_waits_role (self, last->owner) == weft_waits_role (self, first) && waits->len > 0
             && awaits_next_job (self, ((const WeftWaitTotal *) waits->pdata[0])->cause);
    }
  /* A parent process has the role of the workers that it has forked. */
  if (fellows->len > site->n_threads + 2)
    return FALSE;
  for (guint i = 0; i < fellows->len; i++)
    {
      const WeftThread *fellow = fellows->pdata[i];
      const GPtrArray *waits = weft_waits_of_thread (self, fellow);
      const WeftWaitTotal *main_wait = waits->len > 0 ? waits->pdata[0] : NULL;

      if ((main_wait != NULL && weft_waits_site (self, main_wait->cause) == site)
          || (i == 0 && fellow->tid == fellow->pid && fellows->len > site->n_threads + 1))
        continue;
      if (main_wait == NULL || !awaits_next_job (self, main_wait->cause)
          || !WEFT_IS (WEFT_NEARLY_ALL, main_wait->total_ns, site->longest_ns))
        return FALSE;
      n_resting++;
    }
  return n_resting == 1;
}

gboolean
weft_purposes_lock_is_idle (const WeftWaits *self, const WeftSite *site, const WeftLock *lock)
{
  gint64 resting_ns = 0;
  gint64 blamed_ns = 0;

  if (site->is_mid_job || site->cause->purpose == WEFT_PURPOSE_LOCK)
    return FALSE;
  for (guint i = 0; i < lock->holders->len; i++)
    blamed_ns = weft_add_ns (blamed_ns, g_array_index (lock->holders, WeftLockHolder, i).blamed_ns);
  for (guint i = 0; i < lock->delays->len; i++)
    if (awaits_next_job (self, g_array_index (lock->delays, WeftLockDelay, i).cause))
      resting_ns = weft_add_ns (resting_ns, g_array_index (lock->delays, WeftLockDelay, i).blamed_ns);
  if (WEFT_IS (WEFT_MOST, blamed_ns + lock->handoff_ns, lock->wait_ns))
    return WEFT_IS (WEFT_MOST, resting_ns, blamed_ns + lock->handoff_ns);
  return has_resting_leader (self, site);
}

void
weft_purposes_blame_holders (WeftWaits *self, const WeftLock *lock)
{
  for (guint i = 0; i < lock->delays->len; i++)
    {
      const WeftLockDelay *delay = &g_array_index (lock->delays, WeftLockDelay, i);
      WeftSite *site = (WeftSite *) weft_waits_site (self, delay->cause);
      const double held_ns =
          (double) lock->contended_ns * (double) delay->blamed_ns / (double) MAX (lock->wait_ns, 1);

      if (site == NULL || !WEFT_IS (WEFT_MOST, held_ns, site->total_ns)
          || site->cause->purpose != WEFT_PURPOSE_NONE)
        continue;
      site->holds_lock = TRUE;
      if (site->purpose == WEFT_PURPOSE_IDLE)
        site->purpose = site->cause->kind == WEFT_KIND_SLEEP                       ? WEFT_PURPOSE_BACKOFF
                        : WEFT_IS (WEFT_MOST, site->by_threads_ns, site->total_ns) ? WEFT_PURPOSE_DEPENDENCY
                                                                                   : WEFT_PURPOSE_PEER;
    }
}

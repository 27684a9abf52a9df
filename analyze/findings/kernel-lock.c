/* A lock inside the kernel that threads spin on. One that they mostly sleep on is like any other lock. */
#include "analyze/findings/detectors.h"
#include "analyze/stacks/call-site.h"

/* Counts things, and keeps the commonest. */
typedef struct
{
  GHashTable *counts;
  gconstpointer winner;
  gsize most;
} Poll;

static void
vote (Poll *self, gconstpointer key, gconstpointer item)
{
  const gsize count = GPOINTER_TO_SIZE (g_hash_table_lookup (self->counts, key)) + 1;

  g_hash_table_insert (self->counts, (gpointer) key, GSIZE_TO_POINTER (count));
  self->winner = count > self->most ? item : self->winner;
  self->most = MAX (self->most, count);
}

static gint64
measure_sleep (const WeftDiagnosis *diagnosis, const WeftThread *thread, const WeftKernelLock *lock)
{
  const GPtrArray *waits = weft_waits_of_thread (diagnosis->waits, thread);
  gint64 asleep_ns = 0;

  for (guint i = 0; i < waits->len; i++)
    if (((const WeftWaitTotal *) waits->pdata[i])->cause->kernel_lock == lock)
      asleep_ns += ((const WeftWaitTotal *) waits->pdata[i])->total_ns;
  return asleep_ns;
}

/* Returns the working time of the threads that lose more than a little to the lock, both of their own time
 * and beside the one that loses most. */
static gint64
add_threads (WeftFinding *finding)
{
  const WeftDiagnosis *diagnosis = finding->diagnosis;
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  g_autofree WeftKernelContention *losses = g_new0 (WeftKernelContention, totals->len);
  WeftKernelContention *self = &finding->kernel;
  gint64 all_working_ns = 0;
  gint64 worst_ns = 0;

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) totals->pdata[i])->thread;

      losses[i].spun_ns =
          weft_spins_in_kernel_ns (weft_waits_spins (diagnosis->waits), thread, finding->kernel_lock);
      losses[i].asleep_ns = measure_sleep (diagnosis, thread, finding->kernel_lock);
      worst_ns = MAX (worst_ns, losses[i].spun_ns + losses[i].asleep_ns);
    }
  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) totals->pdata[i])->thread;
      const gint64 working_ns = weft_waits_working_ns (diagnosis->waits, thread);
      const gint64 lost_ns = losses[i].spun_ns + losses[i].asleep_ns;

      if (!WEFT_IS (WEFT_NEGLIGIBLE, lost_ns, MAX (working_ns, worst_ns)))
        continue;
      g_ptr_array_insert (finding->threads, lost_ns == worst_ns ? 0 : -1, (gpointer) thread);
      self->spun_ns += losses[i].spun_ns;
      self->asleep_ns += losses[i].asleep_ns;
      self->alive_ns += weft_thread_total_watched_ns (totals->pdata[i]);
      all_working_ns += working_ns;
    }
  return all_working_ns;
}

/* Also collects the functions that take the lock, in @takers. */
static void
find_waiter (WeftFinding *finding, GHashTable *takers)
{
  g_autoptr (GHashTable) calls = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) works = g_hash_table_new (NULL, NULL);
  Poll by_call = { calls };

  for (guint i = 0; i < finding->threads->len; i++)
    {
      const GArray *samples = weft_turns_samples (finding->diagnosis->turns, finding->threads->pdata[i]);

      for (guint k = 0; samples != NULL && k < samples->len; k++)
        {
          const WeftTimedSample *sample = &g_array_index (samples, WeftTimedSample, k);

          if (weft_sample_kernel_lock (sample) != finding->kernel_lock)
            continue;
          if (g_hash_table_add (works, (gpointer) sample->kernel))
            g_hash_table_add (takers, (gpointer) weft_kernel_lock_taker (sample->kernel->stack));
          vote (&by_call, weft_stack_own_frame (sample->stack), sample);
        }
    }
  g_assert (by_call.winner != NULL);
  finding->kernel.waiter = ((const WeftTimedSample *) by_call.winner)->stack;
  finding->kernel.inside = ((const WeftTimedSample *) by_call.winner)->kernel->stack;
}

/* A function that takes a lock holds it for most of the time that it does not wait for it. */
static gboolean
holds (const WeftKernelWork *work, const WeftKernelLock *lock, GHashTable *takers)
{
  const gboolean is_of_file = lock->kind == WEFT_KERNEL_LOCK_FILE && lock->object != NULL;

  if (work == NULL || work->lock == lock
      || (is_of_file && (work->file == NULL || g_strcmp0 (work->file->name, lock->object) != 0)))
    return FALSE;
  for (guint i = 0; i < work->stack->n_frames; i++)
    if (g_hash_table_contains (takers, work->stack->frames[i]))
      return TRUE;
  return FALSE;
}

/* Any thread can hold a file's lock, but only one of the same process an address space's. */
static const WeftStack *
find_holder (const WeftFinding *finding, GHashTable *takers)
{
  const GPtrArray *totals = weft_summary_threads (finding->diagnosis->summary);
  const int pid = ((const WeftThread *) finding->threads->pdata[0])->pid;
  g_autoptr (GHashTable) calls = g_hash_table_new (NULL, NULL);
  Poll poll = { calls };

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) totals->pdata[i])->thread;
      const GArray *samples = finding->kernel_lock->program == 0 || thread->pid == pid
                                  ? weft_turns_samples (finding->diagnosis->turns, thread)
                                  : NULL;

      for (guint k = 0; samples != NULL && k < samples->len; k++)
        {
          const WeftTimedSample *sample = &g_array_index (samples, WeftTimedSample, k);

          if (holds (sample->kernel, finding->kernel_lock, takers))
            vote (&poll, weft_stack_own_frame (sample->stack), sample->stack);
        }
    }
  return poll.most >= WEFT_MANY ? poll.winner : NULL;
}

static void
add_sleeps (WeftFinding *finding)
{
  const GPtrArray *locks = weft_locks_list (finding->diagnosis->locks);

  for (guint i = 0; i < locks->len; i++)
    if (((const WeftLock *) locks->pdata[i])->site->cause->kernel_lock == finding->kernel_lock)
      {
        finding->lock = locks->pdata[i];
        g_ptr_array_add (finding->sites, (gpointer) finding->lock->site);
      }
}

static void
examine (WeftDiagnosis *diagnosis, const WeftKernelLock *lock)
{
  g_autoptr (WeftFinding) finding = weft_finding_new (diagnosis, WEFT_FINDING_LOCK_CONTENTION, 0, G_MAXINT64);
  g_autoptr (GHashTable) takers = g_hash_table_new (NULL, NULL);
  gint64 working_ns;

  finding->kernel_lock = lock;
  working_ns = add_threads (finding);
  finding->cost_ns = finding->kernel.spun_ns + finding->kernel.asleep_ns;
  if (!WEFT_IS (WEFT_MUCH, finding->kernel.spun_ns, finding->cost_ns)
      || !weft_diagnosis_minds (diagnosis, finding->cost_ns, WEFT_NOTABLE)
      || !WEFT_IS (WEFT_LITTLE, finding->cost_ns, working_ns))
    return;
  finding->weight = WEFT_IS (WEFT_MUCH, finding->cost_ns, working_ns)      ? WEFT_WEIGHT_PLAIN
                    : WEFT_IS (WEFT_NOTABLE, finding->cost_ns, working_ns) ? WEFT_WEIGHT_MARKED
                                                                           : WEFT_WEIGHT_SLIGHT;
  add_sleeps (finding);
  find_waiter (finding, takers);
  finding->kernel.holder = find_holder (finding, takers);
  if (finding->kernel.holder == NULL && finding->lock != NULL && finding->lock->holders->len > 0)
    finding->kernel.holder = g_array_index (finding->lock->holders, WeftLockHolder, 0).stack;
  g_ptr_array_add (diagnosis->findings, g_steal_pointer (&finding));
}

void
weft_detect_kernel_locks (WeftDiagnosis *diagnosis)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const guint64 n_samples = weft_summary_total (diagnosis->summary)->n_samples;
  /* Each lock costs a pass over the samples, so this also bounds their number. */
  const gsize min_samples = MAX (WEFT_MANY, (gsize) (WEFT_NEGLIGIBLE * (double) n_samples));
  g_autoptr (GHashTable) counts = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < totals->len; i++)
    {
      const GArray *samples =
          weft_turns_samples (diagnosis->turns, ((const WeftThreadTotal *) totals->pdata[i])->thread);

      for (guint k = 0; samples != NULL && k < samples->len; k++)
        {
          const WeftKernelLock *lock = weft_sample_kernel_lock (&g_array_index (samples, WeftTimedSample, k));
          const gsize count = lock != NULL ? GPOINTER_TO_SIZE (g_hash_table_lookup (counts, lock)) + 1 : 0;

          if (lock != NULL)
            g_hash_table_insert (counts, (gpointer) lock, GSIZE_TO_POINTER (count));
          if (count == min_samples)
            examine (diagnosis, lock);
        }
    }
}

#include "analyze/waits/locks.h"

#include "analyze/stacks/call-site.h"
#include "analyze/waits/monitors.h"
#include "analyze/waits/tail-calls.h"
#include "analyze/waits/waiters.h"
#include "trace/text.h"

/* A thread that is killed in its sleep still has to run to exit. */
#define DYING_NS (200 * WEFT_NS_PER_MS)
/* A peer that answers within this on average is being waited for; a slower one has nothing to say. */
#define QUIET_PEER_NS (100 * WEFT_NS_PER_MS)
/* What shows that a condition variable, a semaphore or a bare futex is used as a lock. */
#define MIN_PASSES 20
#define MIN_PASSED_SHARE 0.7
#define MIN_SITE_SHARE 0.9
#define MAX_DOZING_SHARE 0.01

typedef struct
{
  const WeftLock *lock;
  gint64 total_ns;
  guint64 count;
} CauseFacts;

typedef struct
{
  gint64 working_ns;
  WeftLastWait last; /* its cause is NULL if there is none */
  gboolean stuck;
  gboolean dozes; /* it hardly ran, in an imported trace, which has every sleeper of a machine */
} ThreadFacts;

struct WeftLocks
{
  const WeftQueues *queues;
  GPtrArray *waited;    /* the WeftQueues that had a wait in the range */
  GPtrArray *list;      /* those of them that are locks */
  GArray *causes;       /* CauseFacts by index */
  ThreadFacts *threads; /* by index */
};

static void
clear_lock (gpointer data)
{
  WeftLock *lock = data;

  g_free (lock->name);
  g_array_unref (lock->waiters);
  g_array_unref (lock->sites);
  g_array_unref (lock->holders);
}

/* Holders, sites and waiters are all a pointer, a time and a count. */
typedef struct
{
  gconstpointer key;
  gint64 ns;
  guint64 count;
} Entry;

G_STATIC_ASSERT (sizeof (Entry) == sizeof (WeftLockHolder) && sizeof (Entry) == sizeof (WeftLockSite)
                 && sizeof (Entry) == sizeof (WeftLockWaiter));

static Entry
get_entry (const GArray *entries, guint i)
{
  Entry entry;

  memcpy (&entry, entries->data + i * sizeof entry, sizeof entry);
  return entry;
}

static int
compare_entries (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const Entry *) left)->ns, ((const Entry *) right)->ns);
}

/* Adds up the entries whose keys are equal, and puts the costliest first. */
static void
merge_entries (GArray *entries, GHashFunc hash, GEqualFunc equal)
{
  g_autoptr (GHashTable) sums = g_hash_table_new (hash, equal);
  g_autofree Entry *merged = g_new (Entry, entries->len);
  guint n_merged = 0;

  for (guint i = 0; i < entries->len; i++)
    {
      const Entry entry = get_entry (entries, i);
      Entry *sum = g_hash_table_lookup (sums, entry.key);

      if (sum == NULL)
        {
          sum = &merged[n_merged++];
          *sum = (Entry){ entry.key };
          g_hash_table_insert (sums, (gpointer) entry.key, sum);
        }
      sum->ns = weft_add_ns (sum->ns, entry.ns);
      sum->count += entry.count;
    }
  g_array_set_size (entries, 0);
  g_array_append_vals (entries, merged, n_merged);
  g_array_sort (entries, compare_entries);
}

static void
gather_wait (WeftLocks *self, const WeftWaitTotal *wait)
{
  WeftQueue *queue = weft_queues_find (self->queues, wait->cause);
  const WeftLockWaiter waiter = { wait->thread, wait->total_ns, wait->count };
  const WeftLockSite site = { wait->cause->stack, wait->total_ns, wait->count };
  CauseFacts *facts;

  if (wait->cause->index >= self->causes->len)
    g_array_set_size (self->causes, wait->cause->index + 1);
  facts = &g_array_index (self->causes, CauseFacts, wait->cause->index);
  facts->total_ns = weft_add_ns (facts->total_ns, wait->total_ns);
  facts->count += wait->count;
  if (queue == NULL)
    return;
  if (queue->lock.waiters == NULL)
    {
      queue->lock.pid = wait->thread->pid;
      queue->lock.waiters = g_array_new (FALSE, FALSE, sizeof waiter);
      queue->lock.sites = g_array_new (FALSE, FALSE, sizeof site);
      queue->lock.holders = g_array_new (FALSE, FALSE, sizeof (WeftLockHolder));
      g_ptr_array_add (self->waited, queue);
    }
  g_array_append_val (queue->lock.waiters, waiter);
  g_array_append_val (queue->lock.sites, site);
}

/* Those who wait are those who release, each in its turn, and all wait in the same code. A queue of work has
 * other threads on each side; at a barrier, one of many that were woken releases. */
static gboolean
acts_as_lock (const WeftQueue *queue)
{
  const WeftLock *lock = &queue->lock;
  g_autofree char *main_site = NULL;
  double same_ns = 0;

  if (queue->n_passed_on < MIN_PASSES
      || (double) queue->n_passed_on < MIN_PASSED_SHARE * (double) lock->count)
    return FALSE;
  main_site = weft_call_site (g_array_index (lock->sites, WeftLockSite, 0).stack, 1);
  for (guint i = 0; i < lock->sites->len; i++)
    {
      const WeftLockSite *site = &g_array_index (lock->sites, WeftLockSite, i);
      g_autofree char *text = weft_call_site (site->stack, 1);

      same_ns += strcmp (text, main_site) == 0 ? (double) site->wait_ns : 0;
    }
  return same_ns >= MIN_SITE_SHARE * (double) lock->wait_ns;
}

static char *
name_lock (const WeftLock *lock, const WeftCause *cause)
{
  const char *kind = lock->kind == WEFT_KIND_FILE_LOCK ? "file lock" : weft_kind_name (lock->kind);
  g_autofree char *site = NULL;
  g_autofree char *user = NULL;

  if (lock->has_symbol)
    return weft_text_printable (cause->object);
  site = weft_call_site (g_array_index (lock->sites, WeftLockSite, 0).stack, 1);
  if (*site != '\0' && !weft_site_is_nameless (site))
    return g_strdup_printf ("%s in %s", kind, site);
  if (lock->address != 0)
    return g_strdup_printf ("%s at 0x%" G_GINT64_MODIFIER "x", kind, lock->address);
  /* An address in generated code tells a reader less than a thread's name does. */
  user = weft_text_printable (g_array_index (lock->waiters, WeftLockWaiter, 0).thread->label);
  return g_strdup_printf ("%s used by %s", kind, user);
}

/* Of few waits it is the longest, which is known exactly. */
static gint64
find_percentile (const WeftQueue *queue, guint percent)
{
  if (queue->lock.count * (100 - percent) < 100)
    return queue->lock.max_ns;
  return MIN (weft_histogram_percentile (&queue->durations, percent), queue->lock.max_ns);
}

/* Returns whether @queue is a lock. */
static gboolean
finish_lock (WeftQueue *queue)
{
  WeftLock *lock = &queue->lock;
  const WeftKind kind = queue->cause->kind;
  const gboolean is_signal =
      kind == WEFT_KIND_CONDVAR || kind == WEFT_KIND_SEMAPHORE || kind == WEFT_KIND_FUTEX;

  if (is_signal && queue->n_passed_on < MIN_PASSES)
    return FALSE;
  merge_entries (lock->sites, weft_stack_hash, weft_stack_equal);
  if (is_signal && !acts_as_lock (queue))
    return FALSE;
  merge_entries (lock->waiters, NULL, NULL);
  for (guint i = 0; queue->holders != NULL && i < queue->holders->len; i++)
    if (((const WeftLockHolder *) queue->holders->pdata[i])->blamed_ns > 0)
      g_array_append_vals (lock->holders, queue->holders->pdata[i], 1);
  weft_tail_calls_restore (lock);
  merge_entries (lock->holders, weft_stack_hash, weft_stack_equal);

  lock->kind = kind;
  lock->inferred = is_signal || kind == WEFT_KIND_MONITOR;
  lock->address = kind != WEFT_KIND_MONITOR ? queue->cause->address : 0;
  lock->has_symbol = queue->cause->has_symbol && kind != WEFT_KIND_MONITOR;
  lock->name = name_lock (lock, queue->cause);
  lock->max_waiters = MAX (lock->max_waiters, 1);
  lock->p50_ns = find_percentile (queue, 50);
  lock->p90_ns = find_percentile (queue, 90);
  lock->p99_ns = find_percentile (queue, 99);
  return TRUE;
}

static int
compare_locks (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftLock *const *) left)->wait_ns, (*(WeftLock *const *) right)->wait_ns);
}

/* Two objects that are taken in the same code are told apart by number, the costliest having none. */
static void
number_namesakes (GPtrArray *list)
{
  g_autoptr (GHashTable) counts = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < list->len; i++)
    {
      WeftLock *lock = list->pdata[i];
      const guint number = GPOINTER_TO_UINT (g_hash_table_lookup (counts, lock->name)) + 1;
      g_autofree char *shared = NULL;

      if (lock->has_symbol)
        continue;
      g_hash_table_insert (counts, lock->name, GUINT_TO_POINTER (number));
      if (number == 1)
        continue;
      shared = lock->name;
      lock->name = g_strdup_printf ("%s #%u", shared, number);
    }
}

static void
list_locks (WeftLocks *self, const GPtrArray *waits)
{
  for (guint i = 0; i < waits->len; i++)
    gather_wait (self, waits->pdata[i]);
  for (guint i = 0; i < self->waited->len; i++)
    if (finish_lock (self->waited->pdata[i]))
      g_ptr_array_add (self->list, self->waited->pdata[i]);
  g_ptr_array_sort (self->list, compare_locks);
  number_namesakes (self->list);
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftCause *cause = ((const WeftWaitTotal *) waits->pdata[i])->cause;
      const WeftQueue *queue = weft_queues_find (self->queues, cause);

      if (queue != NULL && queue->lock.name != NULL)
        g_array_index (self->causes, CauseFacts, cause->index).lock = &queue->lock;
    }
}

static void
keep_last_waits (WeftLocks *self, const WeftWaiters *waiters, const GPtrArray *totals)
{
  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) totals->pdata[i])->thread;
      WeftLastWait wait;

      if (weft_waiters_last_wait (waiters, thread, &wait) && thread->end_ns - wait.until_ns <= DYING_NS)
        self->threads[thread->index].last = wait;
    }
}

static void
add_up_work (WeftLocks *self, const WeftSummary *summary)
{
  const GPtrArray *totals = weft_summary_threads (summary);
  const GPtrArray *waits = weft_summary_waits (summary);
  const WeftRecording *recording = weft_timeline_recording (weft_summary_timeline (summary));
  const gboolean is_imported =
      g_str_equal (weft_recording_text (recording, WEFT_PROPERTY_ENGINE), WEFT_ENGINE_IMPORT);

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];
      ThreadFacts *own = &self->threads[total->thread->index];

      own->working_ns = total->state_ns[WEFT_STATE_RUNNING];
      own->dozes =
          is_imported
          && (double) own->working_ns < (double) weft_thread_total_watched_ns (total) * MAX_DOZING_SHARE;
    }
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (!weft_locks_is_idle (self, wait->thread, wait->cause))
        self->threads[wait->thread->index].working_ns += wait->total_ns;
    }
}

static void
begin (WeftDiagnosis *diagnosis, WeftConsumer *consumer)
{
  *consumer = weft_waiters_follow (weft_waiters_new (diagnosis->timeline));
}

static gboolean
conclude (gpointer waiters, WeftDiagnosis *diagnosis, GError **error)
{
  WeftLocks *self = diagnosis->locks = g_new0 (WeftLocks, 1);

  self->queues = weft_waiters_queues (waiters);
  self->waited = g_ptr_array_new_with_free_func (clear_lock);
  self->list = g_ptr_array_new ();
  self->causes = g_array_new (FALSE, TRUE, sizeof (CauseFacts));
  self->threads = g_new0 (ThreadFacts, weft_timeline_threads (diagnosis->timeline)->len);
  keep_last_waits (self, waiters, weft_summary_threads (diagnosis->summary));
  if (weft_monitors_infer (diagnosis->summary, weft_waiters_queues (waiters)))
    {
      const WeftConsumer follower = weft_waiters_follow (waiters);

      if (!weft_timeline_run (diagnosis->timeline, &follower, 1, error))
        return FALSE;
    }
  list_locks (self, weft_summary_waits (diagnosis->summary));
  add_up_work (self, diagnosis->summary);
  return TRUE;
}

const WeftAnalysis weft_locks_analysis = { begin, conclude, (GDestroyNotify) weft_waiters_free };

void
weft_locks_free (WeftLocks *self)
{
  if (self == NULL)
    return;
  g_ptr_array_unref (self->list);
  g_ptr_array_unref (self->waited);
  g_array_unref (self->causes);
  g_free (self->threads);
  g_free (self);
}

const GPtrArray *
weft_locks_list (const WeftLocks *self)
{
  return self->list;
}

static const CauseFacts *
find_facts (const WeftLocks *self, const WeftCause *cause)
{
  static const CauseFacts none;

  return cause != NULL && cause->index < self->causes->len
             ? &g_array_index (self->causes, CauseFacts, cause->index)
             : &none;
}

const WeftLock *
weft_locks_find (const WeftLocks *self, const WeftCause *cause)
{
  return find_facts (self, cause)->lock;
}

gboolean
weft_locks_is_idle (const WeftLocks *self, const WeftThread *thread, const WeftCause *cause)
{
  const CauseFacts *facts = find_facts (self, cause);
  const ThreadFacts *own = &self->threads[thread->index];

  if (cause == NULL || facts->lock != NULL || (own->stuck && own->last.cause == cause))
    return FALSE;
  switch (cause->kind)
    {
    case WEFT_KIND_CONDVAR:
    case WEFT_KIND_SEMAPHORE:
    case WEFT_KIND_FUTEX:
    case WEFT_KIND_JOIN:
    case WEFT_KIND_CHILD:
    case WEFT_KIND_TERMINAL:
    case WEFT_KIND_SLEEP:
    case WEFT_KIND_SIGNAL:
    case WEFT_KIND_POLL:
      return TRUE;
    case WEFT_KIND_SOCKET:
    case WEFT_KIND_PIPE:
      return cause->receives
             && (facts->count <= 1 || facts->total_ns / (gint64) facts->count >= QUIET_PEER_NS);
    case WEFT_KIND_OTHER:
      return own->dozes;
    default:
      return FALSE;
    }
}

gint64
weft_locks_working_ns (const WeftLocks *self, const WeftThread *thread)
{
  return self->threads[thread->index].working_ns;
}

const WeftLastWait *
weft_locks_last_wait (const WeftLocks *self, const WeftThread *thread)
{
  const WeftLastWait *wait = &self->threads[thread->index].last;

  return wait->cause != NULL ? wait : NULL;
}

void
weft_locks_mark_stuck (WeftLocks *self, const WeftThread *thread)
{
  self->threads[thread->index].stuck = TRUE;
}

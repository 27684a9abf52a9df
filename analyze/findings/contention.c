/* Locks that cost enough to be a finding, and whether the holder or the passing on is the trouble. */
#include <string.h>

#include "analyze/findings/detectors.h"
#include "analyze/stacks/call-site.h"
#include "trace/util/hot-set.h"

#define MIN_TURNS_SHOWN 5
#define MAX_TURNS_SHOWN 40

typedef struct
{
  gconstpointer item;
  gint64 ns;
} Tally;

/* How the finding's threads spent the rest of their time. */
typedef struct
{
  gint64 working_ns; /* without yields, like the next */
  gint64 ready_ns;
} Rest;

/* What the locks of one family have in common. */
typedef struct
{
  guint64 kind, pid, symbol, site;
} Family;

/* The first @item stands for all with that @key. */
static const Tally *
add_to_tally (GHashTable *tallies, gconstpointer key, gconstpointer item, gint64 ns)
{
  Tally *tally = g_hash_table_lookup (tallies, key);

  if (tally == NULL)
    {
      tally = g_memdup2 (&(Tally){ item }, sizeof *tally);
      g_hash_table_insert (tallies, (gpointer) key, tally);
    }
  tally->ns = weft_add_ns (tally->ns, ns);
  return tally;
}

static int
compare_waiters (gconstpointer left, gconstpointer right)
{
  const Tally *a = left;
  const Tally *b = right;

  if (a->ns != b->ns)
    return WEFT_DESCENDING (a->ns, b->ns);
  return WEFT_DESCENDING (((const WeftThread *) b->item)->index, ((const WeftThread *) a->item)->index);
}

/* A thread is named when it waits more than a little of what the worst off does. */
static Rest
add_threads (WeftFinding *finding, const GPtrArray *locks)
{
  const WeftDiagnosis *diagnosis = finding->diagnosis;
  WeftContention *self = &finding->contention;
  g_autoptr (GHashTable) tallies = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  g_autoptr (GList) sorted = NULL;
  Rest rest = { 0 };

  for (guint i = 0; i < locks->len; i++)
    {
      const GArray *waiters = ((const WeftLock *) locks->pdata[i])->waiters;

      for (guint j = 0; j < waiters->len; j++)
        {
          const WeftLockWaiter *waiter = &g_array_index (waiters, WeftLockWaiter, j);

          add_to_tally (tallies, waiter->thread, waiter->thread, waiter->wait_ns);
        }
    }
  sorted = g_list_sort (g_hash_table_get_values (tallies), compare_waiters);
  for (const GList *link = sorted; link != NULL; link = link->next)
    {
      const Tally *tally = link->data;
      const WeftThread *thread = tally->item;
      const WeftThreadTotal *total = weft_summary_thread (diagnosis->summary, thread);
      const gint64 yielded_ns = diagnosis->run_queue->threads[thread->index].yielded_ns;

      if (link != sorted && !WEFT_IS (WEFT_LITTLE, tally->ns, ((const Tally *) sorted->data)->ns))
        break;
      g_ptr_array_add (finding->threads, (gpointer) thread);
      self->threads_wait_ns = weft_add_ns (self->threads_wait_ns, tally->ns);
      self->threads_alive_ns = weft_add_ns (self->threads_alive_ns, weft_thread_total_watched_ns (total));
      rest.working_ns =
          weft_add_ns (rest.working_ns, weft_waits_working_ns (diagnosis->waits, thread) - yielded_ns);
      rest.ready_ns = weft_add_ns (rest.ready_ns, total->state_ns[WEFT_STATE_READY] - yielded_ns);
    }
  return rest;
}

/* Threads that end much of the waiting and hardly share in it; or the owner of a lock that is never released.
 */
static void
add_culprits (WeftFinding *finding)
{
  const WeftSite *site = finding->lock->site;
  const WeftLastWait *last = weft_waits_last (finding->diagnosis->waits, finding->threads->pdata[0]);
  g_autoptr (GHashTable) tallies = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  g_autoptr (GList) sorted = NULL;

  for (guint i = 0; i < site->waits->len; i++)
    {
      const GPtrArray *wakers = ((const WeftWaitTotal *) site->waits->pdata[i])->wakers;

      for (guint k = 0; wakers != NULL && k < wakers->len; k++)
        {
          const WeftWakerTotal *by = wakers->pdata[k];

          if (by->waker.thread != NULL && by->waker.thread->selected
              && !weft_waker_interrupts (&by->waker, site->cause))
            add_to_tally (tallies, by->waker.thread, by->waker.thread, by->total_ns);
        }
    }
  sorted = g_list_sort (g_hash_table_get_values (tallies), compare_waiters);
  if (sorted != NULL && WEFT_IS (WEFT_MOST, ((const Tally *) sorted->data)->ns, site->total_ns))
    g_ptr_array_add (finding->culprits, (gpointer) ((const Tally *) sorted->data)->item);
  else if (sorted == NULL && last != NULL && last->owner != NULL && last->owner->selected)
    g_ptr_array_add (finding->culprits, (gpointer) last->owner);
}

/* A function is one holder, whatever lies beyond @depth on its stack. Returns the number of holders. */
static guint
find_holder (WeftContention *self, const GPtrArray *locks, guint depth)
{
  g_autoptr (GHashTable) tallies = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  g_autoptr (WeftCallSites) sites = weft_call_sites_new (depth);

  self->holder_depth = depth;
  self->blamed_ns = 0;
  for (guint i = 0; i < locks->len; i++)
    {
      const GArray *holders = ((const WeftLock *) locks->pdata[i])->holders;

      for (guint j = 0; j < holders->len; j++)
        {
          const WeftLockHolder *holder = &g_array_index (holders, WeftLockHolder, j);
          const char *site = weft_call_sites_get (sites, holder->stack);
          const Tally *tally = add_to_tally (tallies, site, holder->stack, holder->blamed_ns);

          if (*site != '\0' && tally->ns > self->blamed_ns)
            {
              self->holder = tally->item;
              self->blamed_ns = tally->ns;
            }
        }
    }
  return g_hash_table_size (tallies);
}

/* Writers wait, and it is not writers that they wait for: those would have waited too, or be named as owners.
 */
static gboolean
starves_writer (const WeftFinding *finding)
{
  const WeftSite *site = finding->lock->site;
  const WeftThread *releaser = finding->culprits->len > 0 ? finding->culprits->pdata[0] : NULL;

  for (guint i = 0; i < site->waits->len; i++)
    {
      const WeftWaitTotal *wait = site->waits->pdata[i];

      if (WEFT_IS (WEFT_LITTLE, wait->total_ns, site->total_ns)
          && (!wait->cause->writes || wait->cause->has_owner || wait->thread == releaser))
        return FALSE;
    }
  return site->cause->writes && finding->lock->max_ns >= WEFT_FLOOR_NS;
}

/* The fellows of the reader that let the writer in at last hold the lock just as much. */
static void
add_readers (WeftFinding *finding)
{
  const GPtrArray *fellows =
      weft_waits_role (finding->diagnosis->waits, finding->culprits->pdata[0])->threads;

  for (guint i = 0; i < fellows->len; i++)
    if (fellows->pdata[i] != finding->culprits->pdata[0]
        && !g_ptr_array_find (finding->threads, fellows->pdata[i], NULL))
      g_ptr_array_add (finding->culprits, fellows->pdata[i]);
}

static void
find_holders (WeftFinding *finding, const GPtrArray *locks)
{
  WeftContention *self = &finding->contention;
  const GArray *delays = finding->lock->delays;

  if (find_holder (self, locks, 1) == 1 && find_holder (self, locks, 2) == 1)
    self->holder_depth = 1;
  /* As when processes release a lock by exiting, and only a few from code. */
  if (!WEFT_IS (WEFT_LITTLE, self->blamed_ns, self->wait_ns))
    self->holder = NULL;
  if (delays->len > 0
      && WEFT_IS (WEFT_MUCH, g_array_index (delays, WeftLockDelay, 0).blamed_ns, finding->lock->wait_ns))
    self->delay = &g_array_index (delays, WeftLockDelay, 0);
  add_culprits (finding);
  self->starves_writer = starves_writer (finding);
  if (self->starves_writer && finding->culprits->len > 0)
    add_readers (finding);
}

static WeftContention
add_up (const GPtrArray *locks)
{
  WeftContention self = { locks->len };

  for (guint i = 0; i < locks->len; i++)
    {
      const WeftLock *lock = locks->pdata[i];

      self.count += lock->count;
      self.n_releases += lock->n_releases;
      self.wait_ns = weft_add_ns (self.wait_ns, lock->wait_ns);
      self.handoff_ns = weft_add_ns (self.handoff_ns, lock->handoff_ns);
      self.ready_ns = weft_add_ns (self.ready_ns, lock->ready_ns);
      self.max_ns = MAX (self.max_ns, lock->max_ns);
    }
  return self;
}

/* Returns: (transfer container): the set of the WeftLocks that threads are stuck at, or that have a finding.
 */
static GHashTable *
list_taken (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *threads = weft_timeline_threads (diagnosis->timeline);
  GHashTable *locks = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < threads->len; i++)
    if (weft_waits_is_stuck (diagnosis->waits, threads->pdata[i]))
      g_hash_table_add (locks, (gpointer) weft_wait_graph_link (diagnosis->graph, threads->pdata[i])->lock);
  for (guint i = 0; i < diagnosis->findings->len; i++)
    g_hash_table_add (locks, (gpointer) ((const WeftFinding *) diagnosis->findings->pdata[i])->lock);
  return locks;
}

static guint
family_hash (gconstpointer family)
{
  return weft_hash_words (family, sizeof (Family));
}

static gboolean
family_equal (gconstpointer left, gconstpointer right)
{
  return memcmp (left, right, sizeof (Family)) == 0;
}

static Family
find_family (const WeftLock *lock, WeftCallSites *sites, GStringChunk *symbols)
{
  const char *site = weft_call_sites_get (sites, g_array_index (lock->sites, WeftLockSite, 0).stack);
  g_autofree char *symbol = lock->has_symbol ? g_strndup (lock->name, strcspn (lock->name, "+")) : NULL;

  if (lock->address == 0 || *site == '\0')
    return (Family){ .site = GPOINTER_TO_SIZE (lock) };
  return (Family){ lock->kind, lock->pid,
                   symbol != NULL ? GPOINTER_TO_SIZE (g_string_chunk_insert_const (symbols, symbol)) : 0,
                   GPOINTER_TO_SIZE (site) };
}

/* Returns: (transfer full): arrays of WeftLocks, each with its costliest first. */
static GPtrArray *
list_families (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *locks = weft_locks_list (diagnosis->locks);
  g_autoptr (GHashTable) by_key = g_hash_table_new_full (family_hash, family_equal, g_free, NULL);
  g_autoptr (WeftCallSites) sites = weft_call_sites_new (1);
  g_autoptr (GStringChunk) symbols = g_string_chunk_new (1024);
  g_autoptr (GHashTable) taken = list_taken (diagnosis);
  GPtrArray *families = g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref);

  for (guint i = 0; i < locks->len; i++)
    {
      const Family key = find_family (locks->pdata[i], sites, symbols);
      GPtrArray *family = g_hash_table_lookup (by_key, &key);

      if (g_hash_table_contains (taken, locks->pdata[i]))
        continue;
      if (family == NULL)
        {
          family = g_ptr_array_new ();
          g_ptr_array_add (families, family);
          g_hash_table_insert (by_key, g_memdup2 (&key, sizeof key), family);
        }
      g_ptr_array_add (family, locks->pdata[i]);
    }
  return families;
}

/* Striped locks of which one takes nearly all the waiting have one hot lock, and the rest are no part of it.
 */
static void
keep_dominant_lock (GPtrArray *family)
{
  double others_ns = 0;

  for (guint i = 1; i < family->len; i++)
    others_ns += (double) ((const WeftLock *) family->pdata[i])->wait_ns;
  if (others_ns < WEFT_LITTLE * (double) ((const WeftLock *) family->pdata[0])->wait_ns)
    g_ptr_array_set_size (family, 1);
}

/* Threads that mostly lack a CPU also lose it with a lock in hand, and the lock is then not the trouble. */
static WeftWeight
weigh (const WeftFinding *finding, Rest rest)
{
  const WeftContention *self = &finding->contention;

  if (self->max_ns >= WEFT_STALL_NS)
    return WEFT_WEIGHT_PLAIN;
  if (!WEFT_IS (WEFT_NOTABLE, self->threads_wait_ns, rest.working_ns)
      || !WEFT_IS (WEFT_MOST, self->threads_wait_ns, rest.ready_ns - self->ready_ns))
    return WEFT_WEIGHT_SLIGHT;
  return WEFT_IS (WEFT_MUCH, self->threads_wait_ns, rest.working_ns) ? WEFT_WEIGHT_PLAIN : WEFT_WEIGHT_MARKED;
}

/* In turns as short as a wake-up, waking and going to sleep take much of the rest too. The remedy for the GIL
 * or a lock of the kernel's is the same however it is passed on. */
static gboolean
is_convoy (const WeftLock *lock, const WeftContention *self)
{
  const gint64 turn_ns = weft_lock_turn_ns (lock);

  return lock->kind != WEFT_KIND_GIL && lock->site->cause->kernel_lock == NULL
         && lock->n_releases >= WEFT_MANY
         && (turn_ns <= WEFT_NO_WORK_NS
             || WEFT_IS (turn_ns <= 2 * WEFT_NO_WORK_NS ? WEFT_MUCH : WEFT_MOST, self->handoff_ns,
                         self->wait_ns));
}

/* The longest wait with a few turns around it, unless it is a rare one or too many turns go by in it to tell
 * them apart. */
static WeftFinding *
new_finding (const WeftDiagnosis *diagnosis, WeftFindingKind kind, const WeftLock *lock)
{
  const gint64 turn_ns = weft_lock_turn_ns (lock);
  const gint64 shown_ns = MIN (turn_ns, G_MAXINT64 / MIN_TURNS_SHOWN) * MIN_TURNS_SHOWN;
  const gint64 margin_ns =
      MAX (lock->max_ns / 10, lock->n_releases >= MIN_TURNS_SHOWN ? (shown_ns - lock->max_ns) / 2 : 0);

  if (lock->run_to_ns > lock->run_from_ns
      && (lock->max_ns / MAX_TURNS_SHOWN > turn_ns || lock->max_ns / 2 > lock->p99_ns))
    return weft_finding_new (diagnosis, kind, lock->run_from_ns, lock->run_to_ns);
  return weft_finding_new (diagnosis, kind, lock->max_start_ns - margin_ns,
                           weft_add_ns (lock->max_start_ns + lock->max_ns, margin_ns));
}

static void
examine (WeftDiagnosis *diagnosis, const GPtrArray *locks)
{
  const WeftLock *lock = locks->pdata[0];
  const WeftContention sums = add_up (locks);
  g_autoptr (WeftFinding) finding = NULL;

  if (sums.max_ns < WEFT_STALL_NS && !weft_diagnosis_minds (diagnosis, sums.wait_ns, WEFT_NOTABLE))
    return;
  finding = new_finding (
      diagnosis, is_convoy (lock, &sums) ? WEFT_FINDING_LOCK_CONVOY : WEFT_FINDING_LOCK_CONTENTION, lock);
  finding->lock = lock;
  finding->contention = sums;
  /* A waiter would not have had to get a CPU back if the lock had not put it to sleep. */
  finding->cost_ns = weft_add_ns (sums.wait_ns, sums.ready_ns);
  finding->weight = weigh (finding, add_threads (finding, locks));
  find_holders (finding, locks);
  for (guint i = 0; i < locks->len; i++)
    g_ptr_array_add (finding->sites, (gpointer) ((const WeftLock *) locks->pdata[i])->site);
  g_ptr_array_add (diagnosis->findings, g_steal_pointer (&finding));
}

void
weft_detect_contention (WeftDiagnosis *diagnosis)
{
  g_autoptr (GPtrArray) families = list_families (diagnosis);

  for (guint i = 0; i < families->len; i++)
    {
      keep_dominant_lock (families->pdata[i]);
      examine (diagnosis, families->pdata[i]);
    }
}

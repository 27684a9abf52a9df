#include "analyze/waits/locks.h"

#include "analyze/stacks/call-site.h"
#include "analyze/waits/tail-calls.h"
#include "analyze/waits/waiters.h"
#include "trace/util/arena.h"
#include "trace/util/text.h"

#define FETCH_TURNS ((gsize) 2)
#define CACHE_LINE_BYTES 64

struct WeftLocks
{
  WeftArena arena;
  GPtrArray *made;     /* all WeftLocks */
  GPtrArray *list;     /* those of them that someone is late for */
  GPtrArray *by_cause; /* the same */
};

static void
clear_lock (gpointer data)
{
  WeftLock *lock = data;

  g_free (lock->name);
  g_array_unref (lock->waiters);
  g_array_unref (lock->sites);
  g_array_unref (lock->holders);
  g_array_unref (lock->delays);
}

/* Holders, delays, sites and waiters all begin so. */
typedef struct
{
  gconstpointer key;
  gint64 ns;
  guint64 count;
} Entry;

static Entry *
get_entry (GArray *entries, guint i)
{
  return (Entry *) (gpointer) (entries->data + (gsize) i * g_array_get_element_size (entries));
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
  g_autoptr (GHashTable) sums = NULL;
  guint n_merged = 0;

  if (entries->len < 2)
    return;
  sums = g_hash_table_new (hash, equal);
  for (guint i = 0; i < entries->len; i++)
    {
      Entry entry;
      Entry *sum;

      memcpy (&entry, get_entry (entries, i), sizeof entry);
      sum = g_hash_table_lookup (sums, entry.key);
      if (sum == NULL)
        {
          sum = memmove (get_entry (entries, n_merged++), get_entry (entries, i),
                         g_array_get_element_size (entries));
          g_hash_table_insert (sums, (gpointer) entry.key, sum);
          continue;
        }
      memcpy (sum, &(Entry){ entry.key, weft_add_ns (sum->ns, entry.ns), sum->count + entry.count },
              sizeof entry);
    }
  g_array_set_size (entries, n_merged);
  g_array_sort (entries, compare_entries);
}

static char *
name_lock (const WeftLock *lock, const WeftCause *cause, WeftCallSites *call_sites)
{
  const char *kind = weft_kind_class (lock->kind) != WEFT_CLASS_LOCK ? "lock"
                     : lock->kind == WEFT_KIND_FILE_LOCK             ? "file lock"
                                                                     : weft_kind_name (lock->kind);
  const WeftStack *stack = g_array_index (lock->sites, WeftLockSite, 0).stack;
  g_autofree char *functions = NULL;
  const char *site;
  g_autofree char *user = NULL;
  g_autofree char *object =
      lock->has_symbol && cause->object != NULL ? weft_text_printable (cause->object) : NULL;

  if (cause->kernel_lock != NULL)
    return weft_kernel_lock_name (cause->kernel_lock);
  if (object != NULL && !cause->by_class)
    return g_steal_pointer (&object);
  kind = object != NULL ? object : kind;
  functions = object != NULL ? weft_call_functions (stack, 1) : NULL;
  site = functions != NULL ? functions : weft_call_sites_get (call_sites, stack);
  if (*site != '\0' && !weft_site_is_nameless (site))
    return g_strconcat (kind, " in ", site, NULL);
  if (lock->address != 0)
    return g_strdup_printf ("%s at 0x%" G_GINT64_MODIFIER "x", kind, lock->address);
  /* An address in generated code tells a reader less than a thread's name does. */
  user = weft_text_printable (g_array_index (lock->waiters, WeftLockWaiter, 0).thread->label);
  return g_strdup_printf ("%s used by %s", kind, user);
}

/* Returns: (transfer full): the site's events, costliest first; NULL if most of its waiting has none. */
static char *
name_events (const WeftSite *site)
{
  g_autoptr (GArray) events = NULL;
  g_autoptr (GString) name = NULL;
  gint64 named_ns = 0;
  guint n_told = 1;

  for (guint i = 0; i < site->waits->len; i++)
    {
      const WeftWaitTotal *wait = site->waits->pdata[i];

      if (wait->cause->event == NULL)
        continue;
      named_ns = weft_add_ns (named_ns, wait->total_ns);
      events = events != NULL ? events : g_array_new (FALSE, FALSE, sizeof (Entry));
      g_array_append_vals (events, &(Entry){ wait->cause->event, wait->total_ns }, 1);
    }
  if (events == NULL || !WEFT_IS (WEFT_MOST, named_ns, site->total_ns))
    return NULL;
  merge_entries (events, NULL, NULL);
  name = g_string_new (NULL);
  while (n_told < events->len && WEFT_IS (WEFT_LITTLE, get_entry (events, n_told)->ns, named_ns))
    n_told++;
  for (guint i = 0; i < n_told; i++)
    g_string_append_printf (name, "%s%s",
                            i == 0           ? ""
                            : i + 1 < n_told ? ", "
                                             : " and ",
                            (const char *) get_entry (events, i)->key);
  return weft_text_printable (name->str);
}

/* The last frame of the C library on the way to the program, unless that is a call to take a lock. */
static const WeftFrame *
find_library_call (const WeftStack *stack)
{
  static const char *const modules[] = { "libc.so", "libc-2.", "ld-linux", "ld-musl", NULL };
  static const char *const locks[] = { "pthread_", "__",    "mtx_",  "sem_",  "syscall",
                                       "flock",    "fcntl", "lockf", "futex", NULL };
  const WeftFrame *entry = NULL;

  for (guint i = 0; i < stack->n_frames; i++)
    {
      const WeftFrame *frame = weft_frame_original (stack->frames[i]);

      if (!weft_has_any_prefix (weft_base_name (frame->module), modules))
        return entry;
      entry =
          frame->function != NULL && !weft_has_any_prefix (frame->function, locks) ? stack->frames[i] : NULL;
    }
  return NULL;
}

/* Of few waits it is the longest, which is known exactly. */
static gint64
find_percentile (const WeftQueue *queue, guint percent)
{
  if (queue->lock.count * (100 - percent) < 100)
    return queue->lock.max_ns;
  return MIN (weft_histogram_percentile (&queue->durations, percent), queue->lock.max_ns);
}

static void
gather (WeftLock *lock, const WeftQueue *queue, const WeftSite *site)
{
  lock->waiters = g_array_new (FALSE, FALSE, sizeof (WeftLockWaiter));
  lock->sites = g_array_new (FALSE, FALSE, sizeof (WeftLockSite));
  lock->holders = g_array_new (FALSE, FALSE, sizeof (WeftLockHolder));
  lock->delays = g_array_new (FALSE, FALSE, sizeof (WeftLockDelay));
  for (guint i = 0; i < site->waits->len; i++)
    {
      const WeftWaitTotal *wait = site->waits->pdata[i];

      g_array_append_vals (lock->waiters, &(WeftLockWaiter){ wait->thread, wait->total_ns, wait->count }, 1);
      g_array_append_vals (lock->sites, &(WeftLockSite){ wait->cause->stack, wait->total_ns, wait->count },
                           1);
    }
  for (guint i = 0; queue->holders != NULL && i < queue->holders->len; i++)
    if (((const WeftLockHolder *) queue->holders->pdata[i])->blamed_ns > 0)
      g_array_append_vals (lock->holders, queue->holders->pdata[i], 1);
  for (guint i = 0; queue->delays != NULL && i < queue->delays->len; i++)
    g_array_append_vals (lock->delays, queue->delays->pdata[i], 1);
  merge_entries (lock->waiters, NULL, NULL);
  merge_entries (lock->sites, weft_stack_hash, weft_stack_equal);
  weft_tail_calls_restore (lock);
  merge_entries (lock->holders, weft_stack_hash, weft_stack_equal);
  if (lock->delays->len > 1)
    g_array_sort (lock->delays, compare_entries);
}

static WeftLock *
make_lock (WeftLocks *self, const WeftQueue *queue, const WeftSite *site, WeftCallSites *call_sites)
{
  const WeftCause *cause = site->cause;
  WeftLock *lock = weft_arena_copy (&self->arena, &queue->lock, sizeof *lock);

  gather (lock, queue, site);
  lock->site = site;
  lock->kind = cause->kind;
  lock->pid = g_array_index (lock->waiters, WeftLockWaiter, 0).thread->pid;
  lock->is_futex = cause->address != 0;
  lock->inferred =
      cause->kernel_lock == NULL && (weft_kind_class (cause->kind) != WEFT_CLASS_LOCK || !site->has_one_word);
  lock->address = site->has_one_word ? cause->address : 0;
  lock->has_symbol =
      cause->kernel_lock != NULL
      || (cause->has_symbol && site->has_one_word && (lock->is_futex || cause->kind == WEFT_KIND_FILE_LOCK));
  lock->inside =
      cause->kind == WEFT_KIND_MUTEX || cause->kind == WEFT_KIND_RWLOCK || cause->kind == WEFT_KIND_FUTEX
          ? find_library_call (cause->stack)
          : NULL;
  lock->name = name_events (site);
  lock->has_event = lock->name != NULL;
  lock->has_symbol |= lock->has_event;
  if (!lock->has_event)
    lock->name = name_lock (lock, cause, call_sites);
  lock->max_waiters = MAX (lock->max_waiters, 1);
  lock->p50_ns = find_percentile (queue, 50);
  lock->p90_ns = find_percentile (queue, 90);
  lock->p99_ns = find_percentile (queue, 99);
  return lock;
}

/* Only a word that several threads share has all its waits in one site. */
static gboolean
was_followed (const WeftQueues *queues, const WeftSite *site)
{
  const WeftQueue *queue = weft_queues_find (queues, site->cause);

  for (guint i = 0; i < site->waits->len; i++)
    if (weft_queues_find (queues, ((const WeftWaitTotal *) site->waits->pdata[i])->cause) != queue)
      return FALSE;
  return queue != NULL && site->n_threads > 1;
}

/* The first run followed the locks that a wait record names. Returns whether there are others. */
static gboolean
assign_queues (WeftQueues *queues, const GPtrArray *sites)
{
  gboolean any = FALSE;

  for (guint i = 0; i < sites->len; i++)
    {
      const WeftSite *site = sites->pdata[i];

      if (site->purpose != WEFT_PURPOSE_LOCK || weft_cause_names_lock (site->cause)
          || was_followed (queues, site))
        continue;
      for (guint k = 0; k < site->waits->len; k++)
        weft_queues_assign (queues, ((const WeftWaitTotal *) site->waits->pdata[k])->cause, site->cause);
      any = TRUE;
    }
  return any;
}

/* Queues lie in memory in the order in which they were met, and sites by cost. With many locks, making one is
 * mostly a chain of cache misses, so each link of it is fetched some turns ahead. */
static void
fetch_ahead (WeftQueue *const *queues)
{
  const WeftQueue *far = queues[4 * FETCH_TURNS];
  const WeftQueue *middle = queues[3 * FETCH_TURNS];
  const WeftQueue *near = queues[2 * FETCH_TURNS];
  const WeftQueue *next = queues[FETCH_TURNS];

  for (gsize at = 0; far != NULL && at < sizeof *far; at += CACHE_LINE_BYTES)
    __builtin_prefetch ((const char *) far + at);
  if (middle != NULL)
    {
      __builtin_prefetch (middle->cause);
      __builtin_prefetch (&middle->cause->flags);
      __builtin_prefetch (middle->holders);
    }
  if (near != NULL && near->holders != NULL)
    __builtin_prefetch (near->holders->pdata);
  if (next != NULL && next->holders != NULL)
    __builtin_prefetch (next->holders->pdata[0]);
}

WeftLocks *
weft_locks_new (WeftTimeline *timeline, WeftWaiters *waiters, const GPtrArray *sites, GError **error)
{
  WeftQueues *queues = weft_waiters_queues (waiters);
  g_autoptr (WeftCallSites) call_sites = weft_call_sites_new (1);
  g_autofree WeftQueue **found = g_new0 (WeftQueue *, sites->len + 4 * FETCH_TURNS);
  WeftLocks *self;

  if (assign_queues (queues, sites))
    {
      const WeftConsumer follower = weft_waiters_follow (waiters);

      if (!weft_timeline_run (timeline, &follower, 1, error))
        return NULL;
    }
  self = g_new (WeftLocks, 1);
  *self = (WeftLocks){
    { 0 }, g_ptr_array_new_with_free_func (clear_lock), g_ptr_array_new (), g_ptr_array_new ()
  };
  for (guint i = 0; i < sites->len; i++)
    {
      const WeftSite *site = sites->pdata[i];

      found[i] = site->purpose == WEFT_PURPOSE_LOCK ? weft_queues_find (queues, site->cause) : NULL;
    }
  for (guint i = 0; i < sites->len; i++)
    {
      WeftSite *site = sites->pdata[i];

      fetch_ahead (&found[i]);
      if (found[i] == NULL)
        continue;
      site->lock = make_lock (self, found[i], site, call_sites);
      g_ptr_array_add (self->made, (gpointer) site->lock);
    }
  return self;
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
      char suffix[16];

      if (lock->has_symbol)
        continue;
      g_hash_table_insert (counts, lock->name, GUINT_TO_POINTER (number));
      if (number == 1)
        continue;
      shared = lock->name;
      g_snprintf (suffix, sizeof suffix, " #%u", number);
      lock->name = g_strconcat (shared, suffix, NULL);
    }
}

void
weft_locks_finish (WeftLocks *self, const GPtrArray *sites)
{
  for (guint i = 0; i < sites->len; i++)
    {
      const WeftSite *site = sites->pdata[i];

      if (site->lock == NULL)
        continue;
      g_ptr_array_add (self->list, (gpointer) site->lock);
      for (guint k = 0; k < site->waits->len; k++)
        {
          const guint index = ((const WeftWaitTotal *) site->waits->pdata[k])->cause->index;

          g_ptr_array_set_size (self->by_cause, (int) MAX (index + 1, self->by_cause->len));
          self->by_cause->pdata[index] = (gpointer) site->lock;
        }
    }
  g_ptr_array_sort (self->list, compare_locks);
  number_namesakes (self->list);
}

void
weft_locks_free (WeftLocks *self)
{
  if (self == NULL)
    return;
  g_ptr_array_unref (self->list);
  g_ptr_array_unref (self->by_cause);
  g_ptr_array_unref (self->made);
  weft_arena_clear (&self->arena);
  g_free (self);
}

const GPtrArray *
weft_locks_list (const WeftLocks *self)
{
  return self->list;
}

const WeftLock *
weft_locks_find (const WeftLocks *self, const WeftCause *cause)
{
  return cause != NULL && cause->index < self->by_cause->len ? self->by_cause->pdata[cause->index] : NULL;
}

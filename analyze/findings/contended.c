#include "analyze/findings/contended.h"

#include <string.h>

#include "analyze/findings/common.h"
#include "analyze/findings/deadlock.h"
#include "analyze/stacks/call-site.h"

/* A thread is named when it waits this share of what the worst off does. */
#define MIN_SHARE_OF_WORST 0.05

typedef struct
{
  gconstpointer item;
  gint64 ns;
} Tally;

static void
contended_free (gpointer data)
{
  g_ptr_array_unref (((WeftContended *) data)->threads);
  g_free (data);
}

/* Takes @key. The first @item stands for all with that key. */
static void
add_to_tally (GHashTable *tallies, gpointer key, gconstpointer item, gint64 ns)
{
  Tally *tally = g_hash_table_lookup (tallies, key);
  const Tally sum = tally != NULL ? (Tally){ tally->item, weft_add_ns (tally->ns, ns) } : (Tally){ item, ns };

  g_hash_table_insert (tallies, key, g_memdup2 (&sum, sizeof sum));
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

static void
add_threads (WeftContended *self, const GPtrArray *locks, const WeftDiagnosis *diagnosis,
             const WeftThreadTotal *const *totals, const gint64 *yield_ns)
{
  g_autoptr (GHashTable) tallies = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  g_autoptr (GList) sorted = NULL;

  for (guint i = 0; i < locks->len; i++)
    {
      const GArray *waiters = ((const WeftLock *) locks->pdata[i])->waiters;

      for (guint j = 0; j < waiters->len; j++)
        {
          const WeftLockWaiter *waiter = &g_array_index (waiters, WeftLockWaiter, j);

          add_to_tally (tallies, (gpointer) waiter->thread, waiter->thread, waiter->wait_ns);
        }
    }
  sorted = g_list_sort (g_hash_table_get_values (tallies), compare_waiters);
  for (const GList *link = sorted; link != NULL; link = link->next)
    {
      const Tally *tally = link->data;
      const WeftThread *thread = tally->item;
      const WeftThreadTotal *total = totals[thread->index];

      if ((double) tally->ns < MIN_SHARE_OF_WORST * (double) ((const Tally *) sorted->data)->ns)
        break;
      g_ptr_array_add (self->threads, (gpointer) thread);
      self->threads_wait_ns = weft_add_ns (self->threads_wait_ns, tally->ns);
      self->threads_work_ns =
          weft_add_ns (self->threads_work_ns, weft_locks_working_ns (diagnosis->locks, thread));
      self->threads_ready_ns = weft_add_ns (self->threads_ready_ns, total->state_ns[WEFT_STATE_READY]);
      self->threads_yield_ns = weft_add_ns (self->threads_yield_ns, yield_ns[thread->index]);
      self->threads_alive_ns = weft_add_ns (self->threads_alive_ns, weft_thread_total_watched_ns (total));
    }
}

/* A function is one holder, whatever lies beyond @depth on its stack. Returns the number of holders. */
static guint
find_holder (WeftContended *self, const GPtrArray *locks, guint depth)
{
  g_autoptr (GHashTable) tallies = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);

  self->holder_depth = depth;
  self->blamed_ns = 0;
  for (guint i = 0; i < locks->len; i++)
    {
      const GArray *holders = ((const WeftLock *) locks->pdata[i])->holders;

      for (guint j = 0; j < holders->len; j++)
        {
          const WeftLockHolder *holder = &g_array_index (holders, WeftLockHolder, j);
          g_autofree char *site = weft_call_site (holder->stack, depth);
          const Tally *tally;

          add_to_tally (tallies, g_strdup (site), holder->stack, holder->blamed_ns);
          tally = g_hash_table_lookup (tallies, site);
          if (*site != '\0' && tally->ns > self->blamed_ns)
            {
              self->holder = tally->item;
              self->blamed_ns = tally->ns;
            }
        }
    }
  return g_hash_table_size (tallies);
}

static WeftContended *
add_up (const GPtrArray *locks)
{
  WeftContended *self = g_new (WeftContended, 1);

  *self = (WeftContended){ .lock = locks->pdata[0], .n_locks = locks->len, .threads = g_ptr_array_new () };
  for (guint i = 0; i < locks->len; i++)
    {
      const WeftLock *lock = locks->pdata[i];

      self->count += lock->count;
      self->n_releases += lock->n_releases;
      self->wait_ns = weft_add_ns (self->wait_ns, lock->wait_ns);
      self->handoff_ns = weft_add_ns (self->handoff_ns, lock->handoff_ns);
      self->ready_ns = weft_add_ns (self->ready_ns, lock->ready_ns);
      self->max_ns = MAX (self->max_ns, lock->max_ns);
    }
  return self;
}

/* Returns: (transfer full): text that is equal for the locks of one family. */
static char *
name_family (const WeftLock *lock)
{
  g_autofree char *site = weft_call_site (g_array_index (lock->sites, WeftLockSite, 0).stack, 1);
  const int symbol_length = lock->has_symbol ? (int) strcspn (lock->name, "+") : 0;

  if (lock->address == 0 || *site == '\0')
    return g_strdup_printf ("%p", (const void *) lock);
  return g_strdup_printf ("%d %d %.*s %s", lock->kind, lock->pid, symbol_length, lock->name, site);
}

/* Returns: (transfer full): arrays of WeftLocks, each with its costliest first. */
static GPtrArray *
list_families (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *locks = weft_locks_list (diagnosis->locks);
  g_autoptr (GHashTable) by_name = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) deadlocked = weft_deadlock_list_locks (diagnosis);
  GPtrArray *families = g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref);

  for (guint i = 0; i < locks->len; i++)
    {
      g_autofree char *name = name_family (locks->pdata[i]);
      GPtrArray *family = g_hash_table_lookup (by_name, name);

      if (g_hash_table_contains (deadlocked, locks->pdata[i]))
        continue;
      if (family == NULL)
        {
          family = g_ptr_array_new ();
          g_ptr_array_add (families, family);
          g_hash_table_insert (by_name, g_steal_pointer (&name), family);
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
  if (others_ns < MIN_SHARE_OF_WORST * (double) ((const WeftLock *) family->pdata[0])->wait_ns)
    g_ptr_array_set_size (family, 1);
}

/* Returns: (transfer full): times by thread index. */
static gint64 *
add_up_yields (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);
  gint64 *yield_ns = g_new0 (gint64, weft_timeline_threads (diagnosis->timeline)->len);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (wait->cause->kind == WEFT_KIND_YIELDED)
        yield_ns[wait->thread->index] += wait->total_ns;
    }
  return yield_ns;
}

GPtrArray *
weft_contended_list (const WeftDiagnosis *diagnosis)
{
  g_autoptr (GPtrArray) families = list_families (diagnosis);
  g_autofree const WeftThreadTotal **totals = weft_findings_index_totals (diagnosis);
  g_autofree gint64 *yield_ns = add_up_yields (diagnosis);
  GPtrArray *list = g_ptr_array_new_with_free_func (contended_free);

  for (guint i = 0; i < families->len; i++)
    {
      WeftContended *contended;

      keep_dominant_lock (families->pdata[i]);
      contended = add_up (families->pdata[i]);
      add_threads (contended, families->pdata[i], diagnosis, totals, yield_ns);
      if (find_holder (contended, families->pdata[i], 1) == 1
          && find_holder (contended, families->pdata[i], 2) == 1)
        contended->holder_depth = 1;
      g_ptr_array_add (list, contended);
    }
  return list;
}

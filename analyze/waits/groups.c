#include "analyze/waits/groups.h"

#include "analyze/stacks/call-site.h"
#include "trace/util/hot-set.h"

#define SITE_FUNCTIONS 1
#define UNBLOCKER_FUNCTIONS 2

typedef struct
{
  WeftWaitGroup public;
  int pid; /* set only for a wait on an address or symbol, which means nothing in another process */
  const WeftThread *last_thread;
  gint64 last_thread_ns;
  gint64 thread_ns;
} Group;

static guint
group_hash (gconstpointer key)
{
  const Group *group = key;
  const guint64 words[] = { group->public.kind, GPOINTER_TO_SIZE (group->public.object),
                            g_str_hash (group->public.site), (guint64) group->pid };

  return weft_hash_words (words, sizeof words);
}

static gboolean
group_equal (gconstpointer left, gconstpointer right)
{
  const Group *a = left;
  const Group *b = right;

  return a->public.kind == b->public.kind && a->public.object == b->public.object && a->pid == b->pid
         && a->public.event == b->public.event && strcmp (a->public.site, b->public.site) == 0;
}

static void
group_free (gpointer data)
{
  g_free (((WeftWaitGroup *) data)->site);
  g_ptr_array_unref (((WeftWaitGroup *) data)->waits);
  g_free (data);
}

static int
compare_groups (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftWaitGroup *const *) left)->total_ns,
                          (*(WeftWaitGroup *const *) right)->total_ns);
}

static int
compare_by_thread (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftWaitTotal *const *) right)->thread->index,
                          (*(WeftWaitTotal *const *) left)->thread->index);
}

/* A thread's waits come one after another. */
static void
add_wait (Group *group, const WeftWaitTotal *wait)
{
  if (wait->thread != group->last_thread)
    {
      group->public.n_threads++;
      group->last_thread = wait->thread;
      group->last_thread_ns = 0;
    }
  group->last_thread_ns += wait->total_ns;
  if (group->public.thread == NULL || group->last_thread_ns > group->thread_ns)
    {
      group->public.thread = wait->thread;
      group->thread_ns = group->last_thread_ns;
    }
  group->public.count += wait->count;
  group->public.total_ns = weft_add_ns (group->public.total_ns, wait->total_ns);
  group->public.max_ns = MAX (group->public.max_ns, wait->max_ns);
  g_ptr_array_add (group->public.waits, (gpointer) wait);
}

GPtrArray *
weft_wait_groups_new (const GPtrArray *totals)
{
  g_autoptr (GPtrArray) waits = g_ptr_array_new ();
  g_autoptr (WeftCallSites) sites = weft_call_sites_new (SITE_FUNCTIONS);
  g_autoptr (GHashTable) index = g_hash_table_new (group_hash, group_equal);
  GPtrArray *groups = g_ptr_array_new_with_free_func (group_free);

  g_ptr_array_extend (waits, (GPtrArray *) totals, NULL, NULL);
  g_ptr_array_sort (waits, compare_by_thread);
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      const WeftCause *cause = wait->cause;
      const char *object =
          cause->address != 0 && !cause->has_symbol && cause->kind != WEFT_KIND_JOIN ? NULL : cause->object;
      const char *event = weft_kind_state (cause->kind) != WEFT_STATE_READY ? cause->event : NULL;
      const gboolean is_local = object != NULL && event == NULL
                                && weft_kind_state (cause->kind) == WEFT_STATE_SYNC
                                && cause->kind != WEFT_KIND_FILE_LOCK;
      const char *site =
          weft_kind_state (cause->kind) != WEFT_STATE_READY ? weft_call_sites_get (sites, cause->stack) : "";
      const Group wanted = { { cause->kind, object, (char *) site, .event = event },
                             is_local ? wait->thread->pid : 0 };
      Group *group = g_hash_table_lookup (index, &wanted);

      if (group == NULL)
        {
          group = g_memdup2 (&wanted, sizeof wanted);
          group->public.site = g_strdup (wanted.public.site);
          group->public.waits = g_ptr_array_new ();
          g_hash_table_add (index, group);
          g_ptr_array_add (groups, group);
        }
      add_wait (group, wait);
    }
  g_ptr_array_sort (groups, compare_groups);
  return groups;
}

static void
unblocker_free (gpointer data)
{
  g_free (((WeftUnblocker *) data)->site);
  g_free (data);
}

static int
compare_unblockers (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftUnblocker *const *) left)->total_ns,
                          (*(WeftUnblocker *const *) right)->total_ns);
}

static void
add_unblocker (GPtrArray *unblockers, GHashTable *index, const char *site, const WeftCause *cause,
               const WeftWakerTotal *total)
{
  g_autofree char *key = g_strconcat ((char[]){ (char) ('0' + total->waker.source), '\0' }, site, NULL);
  WeftUnblocker *unblocker = g_hash_table_lookup (index, key);

  if (unblocker == NULL)
    {
      unblocker = g_new (WeftUnblocker, 1);
      *unblocker = (WeftUnblocker){ .waker = &total->waker, .site = g_strdup (site) };
      g_hash_table_insert (index, g_steal_pointer (&key), unblocker);
      g_ptr_array_add (unblockers, unblocker);
    }
  unblocker->timeout = total->waker.source == WEFT_WAKER_INTERRUPT && cause->address != 0;
  unblocker->several |= unblocker->waker->tid != total->waker.tid;
  unblocker->total_ns = weft_add_ns (unblocker->total_ns, total->total_ns);
}

GPtrArray *
weft_unblockers_new (const WeftWaitGroup *group)
{
  g_autoptr (GHashTable) index = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (WeftCallSites) sites = weft_call_sites_new (UNBLOCKER_FUNCTIONS);
  GPtrArray *unblockers = g_ptr_array_new_with_free_func (unblocker_free);

  for (guint i = 0; i < group->waits->len; i++)
    {
      const WeftWaitTotal *wait = group->waits->pdata[i];
      const GPtrArray *wakers = wait->wakers;

      for (guint j = 0; wakers != NULL && j < wakers->len; j++)
        {
          const WeftWakerTotal *by = wakers->pdata[j];

          if (by->waker.source != WEFT_WAKER_UNKNOWN)
            add_unblocker (unblockers, index, weft_call_sites_get (sites, by->waker.stack), wait->cause, by);
        }
    }
  g_ptr_array_sort (unblockers, compare_unblockers);
  return unblockers;
}

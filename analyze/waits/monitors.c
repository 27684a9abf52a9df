/* One monitor is a set of call sites that wake each other, as used by a set of threads that wake each other
 * there. Sites alone would merge two objects that run the same code; threads alone, two that the same threads
 * take. */
#include "analyze/waits/monitors.h"

#include "analyze/stacks/call-site.h"
#include "trace/util/hot-set.h"

/* Of a thread's waiting at a site. A smaller wait can be for another monitor, such as a class loader's. */
#define MIN_SHARE_TO_JOIN 0.001

/* An element of a set, named by two numbers. */
typedef struct Node Node;
struct Node
{
  guint64 key[2];
  Node *parent;
  const WeftCause *leader;
  double waited_ns;
};

static guint
node_hash (gconstpointer node)
{
  return weft_hash_words (node, sizeof ((Node *) NULL)->key);
}

static gboolean
node_equal (gconstpointer left, gconstpointer right)
{
  return memcmp (left, right, sizeof ((Node *) NULL)->key) == 0;
}

static Node *
find_set (GHashTable *nodes, guint64 first, guint64 second)
{
  const Node wanted = { { first, second } };
  Node *node = g_hash_table_lookup (nodes, &wanted);

  if (node == NULL)
    {
      node = g_memdup2 (&wanted, sizeof wanted);
      node->parent = node;
      g_hash_table_add (nodes, node);
    }
  for (; node->parent != node; node = node->parent)
    node->parent = node->parent->parent;
  return node;
}

/* The virtual machine's own frames and the stub that calls them are the same for every monitor, so the site
 * is the first two frames of generated code. */
static Node *
find_site (GHashTable *sites, guint program, const WeftStack *stack)
{
  guint64 offsets[2] = { 0 };
  guint n_found = 0;

  for (guint i = 0; i < stack->n_frames && n_found < G_N_ELEMENTS (offsets); i++)
    if (!weft_frame_is_runtime (stack->frames[i]))
      offsets[n_found++] = stack->frames[i]->offset;
  return find_set (sites, program, weft_hash_words (offsets, sizeof offsets));
}

static Node *
find_user (GHashTable *users, const Node *site, const WeftThread *thread)
{
  return find_set (users, GPOINTER_TO_SIZE (site), thread->index);
}

/* Joins @wait to each thread that woke it: their sites, or with @users the threads at those sites. */
static void
join_wakers (GHashTable *sites, GHashTable *users, const WeftWaitTotal *wait)
{
  for (guint i = 0; wait->wakers != NULL && i < wait->wakers->len; i++)
    {
      const WeftWaker *waker = &((const WeftWakerTotal *) wait->wakers->pdata[i])->waker;
      Node *site = find_site (sites, wait->cause->program, wait->cause->stack);
      Node *user;

      if (waker->thread == NULL || waker->thread->pid != wait->thread->pid || weft_waker_sends_signal (waker))
        continue;
      if (users != NULL)
        {
          user = find_user (users, site, wait->thread);
          find_user (users, site, waker->thread)->parent = user;
        }
      else if (waker->stack->n_frames > 0)
        find_site (sites, wait->cause->program, waker->stack)->parent = site;
    }
}

static Node *
find_waiter (GHashTable *sites, GHashTable *waiters, const WeftWaitTotal *wait)
{
  return find_user (waiters, find_site (sites, wait->cause->program, wait->cause->stack), wait->thread);
}

static void
join_users (GHashTable *sites, GHashTable *users, const GPtrArray *waits)
{
  g_autoptr (GHashTable) waiters = g_hash_table_new_full (node_hash, node_equal, g_free, NULL);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      find_waiter (sites, waiters, wait)->waited_ns += (double) wait->total_ns;
    }
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if ((double) wait->total_ns >= find_waiter (sites, waiters, wait)->waited_ns * MIN_SHARE_TO_JOIN)
        join_wakers (sites, users, wait);
    }
}

gboolean
weft_monitors_infer (const WeftSummary *summary, WeftQueues *queues)
{
  const WeftRecording *recording = weft_timeline_recording (weft_summary_timeline (summary));
  const gboolean sees_wakes = weft_recording_number (recording, WEFT_PROPERTY_WAKEUPS) != 0;
  const GPtrArray *all = weft_summary_waits (summary);
  g_autoptr (GPtrArray) waits = g_ptr_array_new ();
  g_autoptr (GHashTable) sites = g_hash_table_new_full (node_hash, node_equal, g_free, NULL);
  g_autoptr (GHashTable) users = g_hash_table_new_full (node_hash, node_equal, g_free, NULL);

  for (guint i = 0; i < all->len; i++)
    if (((const WeftWaitTotal *) all->pdata[i])->cause->kind == WEFT_KIND_MONITOR)
      g_ptr_array_add (waits, all->pdata[i]);
  for (guint i = 0; i < waits->len; i++)
    join_wakers (sites, NULL, waits->pdata[i]);
  join_users (sites, users, waits);
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      Node *site = find_site (sites, wait->cause->program, wait->cause->stack);
      Node *monitor = sees_wakes ? find_user (users, site, wait->thread) : site;

      if (monitor->leader == NULL)
        monitor->leader = wait->cause;
      weft_queues_assign (queues, wait->cause, monitor->leader);
    }
  return waits->len > 0;
}

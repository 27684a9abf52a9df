#include "analyze/waits/sites.h"

#include "analyze/stacks/call-site.h"
#include "trace/util/arena.h"
#include "trace/util/hot-set.h"

/* Of a thread's waiting in some code. A smaller wait can be for another object, such as a class loader's
 * monitor, and must not make two locks one. */
#define MIN_SHARE_TO_LINK 0.001

typedef enum
{
  NODE_WORD,  /* address space, address */
  NODE_EVENT, /* a runtime's name for a lock */
  NODE_CODE,  /* sort of wait, place */
  NODE_USER,  /* set of codes, thread */
  NODE_CAUSE, /* index */
} NodeType;

/* A member of a disjoint set. */
typedef struct Node
{
  guint64 key[3];
  struct Node *parent;
  const WeftThread *thread; /* of a word: its first waiter */
  gboolean has_threads;     /* several wait there */
  gboolean has_processes;
  double waited_ns; /* of a user */
  WeftSite *site;
} Node;

typedef struct
{
  GHashTable *set;
  WeftArena *arena;
} Nodes;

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
find_node (Nodes *nodes, NodeType type, guint64 first, guint64 second)
{
  const Node wanted = { { type, first, second } };
  Node *node = g_hash_table_lookup (nodes->set, &wanted);

  if (node == NULL)
    {
      node = weft_arena_copy (nodes->arena, &wanted, sizeof wanted);
      node->parent = node;
      g_hash_table_add (nodes->set, node);
    }
  return node;
}

static Node *
find_set (Node *node)
{
  for (; node->parent != node; node = node->parent)
    node->parent = node->parent->parent;
  return node;
}

static void
unite (Node *a, Node *b)
{
  a = find_set (a);
  find_set (b)->parent = a;
}

/* NULL for a wait that is on no word, or on one that stands for its thread. */
static Node *
find_word (Nodes *nodes, const WeftCause *cause)
{
  const WeftKindClass class = weft_kind_class (cause->kind);

  if (cause->kernel_lock != NULL)
    return find_node (nodes, NODE_WORD, G_MAXUINT64, GPOINTER_TO_SIZE (cause->kernel_lock));
  if (cause->kind == WEFT_KIND_FILE_LOCK)
    return cause->file != NULL && cause->file->inode != 0
               ? find_node (nodes, NODE_WORD, ~cause->file->device, cause->file->inode)
               : find_node (nodes, NODE_WORD, G_MAXUINT64, GPOINTER_TO_SIZE (cause->object));
  if (cause->address == 0 || cause->own_word || (class != WEFT_CLASS_LOCK && class != WEFT_CLASS_SIGNAL))
    return NULL;
  return find_node (nodes, NODE_WORD, (guint64) cause->kind << 32 | cause->program, cause->address);
}

/* The word if it is the object: a known lock's, or one that rivals share. Processes can map one at different
 * addresses. */
static Node *
find_object (Nodes *nodes, const WeftCause *cause, Node *word)
{
  if (weft_cause_lock_event (cause) != NULL)
    return find_node (nodes, NODE_EVENT, GPOINTER_TO_SIZE (weft_cause_lock_event (cause)), 0);
  if (word == NULL || weft_cause_names_lock (cause))
    return word;
  return (cause->program == 0 ? word->has_processes : word->has_threads) ? word : NULL;
}

/* What is known to be a lock is the same from whichever caller. Other waits need their whole stack to tell
 * them apart. */
static Node *
find_code (Nodes *nodes, const WeftCause *cause, const WeftStack *stack)
{
  const guint64 sort[] = { cause->kind,           cause->purpose,
                           cause->receives,       cause->file != NULL ? cause->file->role : 0,
                           cause->loops,          cause->awaits_reply,
                           cause->may_await_reply };
  guint64 offsets[2] = { 0 };
  guint n_found = 0;

  if (weft_kind_class (cause->kind) != WEFT_CLASS_LOCK)
    return find_node (nodes, NODE_CODE, weft_hash_words (sort, sizeof sort), GPOINTER_TO_SIZE (stack));
  /* A virtual machine's stub is the first frame for all its locks. */
  for (guint i = 0; i < stack->n_frames && n_found < G_N_ELEMENTS (offsets); i++)
    if (!weft_frame_is_runtime (stack->frames[i]))
      offsets[n_found++] = stack->frames[i]->offset;
  return find_node (nodes, NODE_CODE, weft_hash_words (sort, sizeof sort),
                    weft_hash_words (offsets, sizeof offsets));
}

static gboolean
is_release (const WeftWaitTotal *wait, const WeftWakerTotal *by)
{
  return by->waker.thread != NULL && !weft_waker_interrupts (&by->waker, wait->cause);
}

static void
link_codes (Nodes *nodes, const WeftWaitTotal *wait)
{
  Node *code = find_code (nodes, wait->cause, wait->cause->stack);

  for (guint i = 0; wait->wakers != NULL && i < wait->wakers->len; i++)
    {
      const WeftWakerTotal *by = wait->wakers->pdata[i];

      if (is_release (wait, by) && by->waker.stack->n_frames > 0 && !by->waker.stack->cut)
        unite (code, find_code (nodes, wait->cause, by->waker.stack));
    }
}

static Node *
find_user (Nodes *nodes, const WeftCause *cause, const WeftThread *thread)
{
  return find_node (nodes, NODE_USER, GPOINTER_TO_SIZE (find_set (find_code (nodes, cause, cause->stack))),
                    thread->index);
}

/* Code alone would merge two objects that run the same code; threads alone, two that the same threads use. */
static void
link_users (Nodes *nodes, const WeftWaitTotal *wait, gboolean sees_wakes)
{
  const WeftCause *cause = wait->cause;
  Node *user = find_user (nodes, cause, wait->thread);
  Node *own = find_node (nodes, NODE_CAUSE, cause->index, 0);

  if (cause->address == 0 || !sees_wakes || weft_kind_class (cause->kind) == WEFT_CLASS_RESULT)
    {
      unite (find_node (nodes, NODE_USER, user->key[1], G_MAXUINT64), own);
      return;
    }
  unite (user, own);
  if ((double) wait->total_ns < user->waited_ns * MIN_SHARE_TO_LINK)
    return;
  for (guint i = 0; wait->wakers != NULL && i < wait->wakers->len; i++)
    if (is_release (wait, wait->wakers->pdata[i]))
      unite (user, find_user (nodes, cause, ((const WeftWakerTotal *) wait->wakers->pdata[i])->waker.thread));
}

static void
site_free (gpointer data)
{
  g_ptr_array_unref (((WeftSite *) data)->waits);
  g_free (data);
}

static void
add_wait (GPtrArray *sites, Node *set, const WeftWaitTotal *wait)
{
  WeftSite *site = set->site;

  if (site == NULL)
    {
      site = set->site = g_new (WeftSite, 1);
      *site = (WeftSite){ g_ptr_array_new (), wait->cause, .has_one_word = !wait->cause->own_word };
      g_ptr_array_add (sites, site);
    }
  g_ptr_array_add (site->waits, (gpointer) wait);
  site->has_one_word &= wait->cause->address == site->cause->address;
  site->is_loop |= wait->cause->loops;
  site->count += wait->count;
  site->total_ns = weft_add_ns (site->total_ns, wait->total_ns);
  for (guint i = 0; wait->wakers != NULL && i < wait->wakers->len; i++)
    {
      const WeftWakerTotal *by = wait->wakers->pdata[i];

      if (!is_release (wait, by))
        continue;
      site->by_threads_ns = weft_add_ns (site->by_threads_ns, by->total_ns);
      site->behind_work_ns = weft_add_ns (site->behind_work_ns, by->behind_work_ns);
    }
}

/* @waited_ns is by thread index, and all zero before and after. */
static void
count_threads (WeftSite *site, gint64 *waited_ns)
{
  site->n_threads = 0;
  for (guint i = 0; i < site->waits->len; i++)
    {
      const WeftWaitTotal *wait = site->waits->pdata[i];

      site->n_threads += waited_ns[wait->thread->index] == 0;
      waited_ns[wait->thread->index] += MAX (wait->total_ns, 1);
      site->longest_ns = MAX (site->longest_ns, waited_ns[wait->thread->index]);
    }
  for (guint i = 0; i < site->waits->len; i++)
    waited_ns[((const WeftWaitTotal *) site->waits->pdata[i])->thread->index] = 0;
  site->is_loop |= site->cause->kind == WEFT_KIND_POLL && site->n_threads == 1
                   && weft_cause_socket_role (site->cause) == WEFT_SOCKET_LISTENING;
}

/* Fills in the @objects of the @waits. Returns: (transfer container): the waits that have none. */
static GPtrArray *
sort_out_objects (Nodes *nodes, const GPtrArray *waits, Node **objects)
{
  GPtrArray *rest = g_ptr_array_new ();

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      Node *word = objects[i] = find_word (nodes, wait->cause);

      if (word == NULL)
        continue;
      word->thread = word->thread != NULL ? word->thread : wait->thread;
      word->has_threads |= wait->thread != word->thread;
      word->has_processes |= wait->thread->pid != word->thread->pid;
    }
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftCause *cause = ((const WeftWaitTotal *) waits->pdata[i])->cause;

      objects[i] = find_object (nodes, cause, objects[i]);
      if (weft_kind_class (cause->kind) != WEFT_CLASS_READY && objects[i] == NULL)
        g_ptr_array_add (rest, waits->pdata[i]);
    }
  return rest;
}

GPtrArray *
weft_sites_find (const WeftSummary *summary)
{
  const WeftTimeline *timeline = weft_summary_timeline (summary);
  const gboolean sees_wakes =
      weft_recording_number (weft_timeline_recording (timeline), WEFT_PROPERTY_WAKEUPS) != 0;
  const GPtrArray *waits = weft_summary_waits (summary);
  g_autoptr (GHashTable) set = g_hash_table_new (node_hash, node_equal);
  g_auto (WeftArena) arena = { 0 };
  Nodes *nodes = &(Nodes){ set, &arena };
  g_autofree Node **objects = g_new (Node *, waits->len);
  g_autoptr (GPtrArray) rest = sort_out_objects (nodes, waits, objects);
  g_autofree gint64 *waited_ns = g_new0 (gint64, weft_timeline_threads (timeline)->len);
  GPtrArray *sites = g_ptr_array_new_with_free_func (site_free);

  for (guint i = 0; i < rest->len; i++)
    link_codes (nodes, rest->pdata[i]);
  for (guint i = 0; i < rest->len; i++)
    {
      const WeftWaitTotal *wait = rest->pdata[i];

      find_user (nodes, wait->cause, wait->thread)->waited_ns += (double) wait->total_ns;
    }
  for (guint i = 0; i < rest->len; i++)
    link_users (nodes, rest->pdata[i], sees_wakes);
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      Node *object = objects[i];

      if (weft_kind_class (wait->cause->kind) != WEFT_CLASS_READY)
        add_wait (sites,
                  object != NULL ? object : find_set (find_node (nodes, NODE_CAUSE, wait->cause->index, 0)),
                  wait);
    }
  for (guint i = 0; i < sites->len; i++)
    count_threads (sites->pdata[i], waited_ns);
  return sites;
}

static int
compare_waits (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftWaitTotal *const *) left)->total_ns,
                          (*(WeftWaitTotal *const *) right)->total_ns);
}

static void
absorb (WeftSite *self, const WeftSite *other)
{
  g_ptr_array_extend (self->waits, other->waits, NULL, NULL);
  self->count += other->count;
  self->total_ns = weft_add_ns (self->total_ns, other->total_ns);
  self->by_threads_ns = weft_add_ns (self->by_threads_ns, other->by_threads_ns);
  self->behind_work_ns = weft_add_ns (self->behind_work_ns, other->behind_work_ns);
  self->is_mid_job |= other->is_mid_job;
}

/* The function that waits for a lock which is no one word or file; else NULL. */
static const char *
find_taker (const WeftSite *site)
{
  const WeftStack *stack = site->cause->stack;
  guint own;

  if (site->purpose != WEFT_PURPOSE_LOCK || site->cause->kind == WEFT_KIND_FILE_LOCK
      || (site->cause->address != 0 && site->has_one_word) || weft_cause_names_lock (site->cause))
    return NULL;
  own = weft_stack_first_own (stack);
  return own < stack->n_frames ? stack->frames[own]->function : NULL;
}

/* A lock that is built on a poll has a plain one around its queue, which its waiters take as they wake. */
static gboolean
guards (const WeftSite *inner, const WeftSite *outer)
{
  return inner->cause->kind != WEFT_KIND_POLL && outer->cause->kind == WEFT_KIND_POLL;
}

void
weft_sites_merge_locks (GPtrArray *sites, guint n_threads)
{
  g_autoptr (GHashTable) by_call = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) named = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) grown = g_hash_table_new (NULL, NULL);
  g_autofree gint64 *waited_ns = g_new0 (gint64, n_threads);
  GHashTableIter iter;
  gpointer value;
  guint n_kept = 0;

  for (guint i = 0; i < sites->len; i++)
    {
      WeftSite *site = sites->pdata[i];
      const char *taker = find_taker (site);
      WeftSite *first = taker != NULL ? g_hash_table_lookup (by_call, taker) : NULL;
      const gboolean is_named = weft_cause_lock_event (site->cause) != NULL;

      if (first != NULL && (!is_named || !g_hash_table_contains (named, first) || guards (site, first)))
        {
          if (is_named)
            g_hash_table_add (named, first);
          absorb (first, site);
          g_hash_table_add (grown, first);
          continue;
        }
      if (first == NULL && taker != NULL && (site->cause->address == 0 || is_named))
        g_hash_table_insert (by_call, (gpointer) taker, site);
      if (is_named)
        g_hash_table_add (named, site);
      sites->pdata[i] = sites->pdata[n_kept];
      sites->pdata[n_kept++] = site;
    }
  g_ptr_array_set_size (sites, (int) n_kept);
  g_hash_table_iter_init (&iter, grown);
  while (g_hash_table_iter_next (&iter, &value, NULL))
    {
      g_ptr_array_sort (((WeftSite *) value)->waits, compare_waits);
      count_threads (value, waited_ns);
    }
}

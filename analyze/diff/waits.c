/* Matches the locks and other waits of two runs by names and functions, which outlast a rebuild. */
#include <string.h>

#include "analyze/diff/steps.h"
#include "analyze/stacks/call-site.h"
#include "analyze/stacks/role.h"
#include "analyze/timeline/run-queue.h"
#include "analyze/waits/locks.h"

#define MINOR_SITE_DIVISOR 20 /* a site with less than this part of a lock's waiting does not identify it */

typedef struct
{
  WeftDiff *diff;
  GHashTable *by_key;
  GHashTable *by_lock;
  GHashTable *symbols[WEFT_N_SIDES]; /* the keys of its named locks */
} Matcher;

static WeftWaitChange *
add_change (WeftDiff *diff, WeftWaitChangeClass class, WeftState state)
{
  WeftWaitChange *change = g_new0 (WeftWaitChange, 1);

  change->class = class;
  change->state = state;
  g_ptr_array_add (diff->waits, change);
  return change;
}

/* One of @lock and @group is NULL. */
static void
add_time (WeftWaitChange *change, WeftSide side, const WeftLock *lock, const WeftWaitGroup *group)
{
  const gint64 wait_ns = lock != NULL ? lock->wait_ns : group->total_ns;

  change->side[side].count += lock != NULL ? lock->count : group->count;
  change->side[side].wait_ns = weft_add_ns (change->side[side].wait_ns, wait_ns);
  if (wait_ns >= change->name_ns)
    {
      change->lock = lock;
      change->group = group;
      change->name_ns = wait_ns;
    }
}

/* Lines and offsets move with any fix, so all unnamed code is one site. */
static char *
key_of_site (const char *what, const WeftStack *stack)
{
  g_autofree char *function = NULL;

  for (guint i = 0; i < stack->n_frames; i++)
    if (!weft_frame_is_runtime (stack->frames[i]))
      {
        function = weft_role_of_frame (weft_frame_original (stack->frames[i]));
        break;
      }
  return g_strconcat (what, " in ", function, NULL);
}

/* A member's offset moves when its struct changes, and a path often holds a pid. */
static char *
key_of_symbol (const WeftRun *run, const WeftLock *lock)
{
  const WeftDictionary *dictionary = weft_recording_dictionary (weft_run_recording (run));
  const char *offset = g_strrstr (lock->name, "+0x");
  g_autofree char *name =
      lock->kind == WEFT_KIND_FILE_LOCK
          ? weft_role_of_name (weft_dictionary_original (dictionary, lock->name))
          : g_strndup (lock->name, offset != NULL ? (gsize) (offset - lock->name) : strlen (lock->name));

  return g_strconcat ("lock named ", name, NULL);
}

/* Returns: (transfer full): the keys of the sites where most of the waiting is, the costliest first. */
static GPtrArray *
keys_of_sites (const WeftLock *lock)
{
  GPtrArray *keys = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 0; i < lock->sites->len; i++)
    {
      const WeftLockSite *site = &g_array_index (lock->sites, WeftLockSite, i);

      if (i == 0 || site->wait_ns >= lock->wait_ns / MINOR_SITE_DIVISOR)
        g_ptr_array_add (keys, key_of_site ("lock", site->stack));
    }
  return keys;
}

static WeftWaitChange *
find_any (const Matcher *self, const GPtrArray *keys)
{
  WeftWaitChange *change = NULL;

  for (guint i = 0; change == NULL && i < keys->len; i++)
    change = g_hash_table_lookup (self->by_key, keys->pdata[i]);
  return change;
}

static WeftWaitChange *
match_unnamed_lock (Matcher *self, const WeftLock *lock)
{
  g_autoptr (GPtrArray) keys = keys_of_sites (lock);
  WeftWaitChange *change = find_any (self, keys);

  if (change == NULL)
    change = add_change (self->diff, WEFT_WAIT_LOCK, WEFT_STATE_SYNC);
  for (guint i = 0; i < keys->len; i++)
    if (!g_hash_table_contains (self->by_key, keys->pdata[i]))
      g_hash_table_insert (self->by_key, g_strdup (keys->pdata[i]), change);
  return change;
}

/* A name that only one run has may belong to a lock that the other has on the heap. */
static WeftWaitChange *
match_named_lock (Matcher *self, const WeftLock *lock, WeftSide side)
{
  const WeftSide other = side == WEFT_BEFORE ? WEFT_AFTER : WEFT_BEFORE;
  g_autofree char *key = key_of_symbol (&self->diff->run[side], lock);
  g_autoptr (GPtrArray) sites = keys_of_sites (lock);
  WeftWaitChange *change = g_hash_table_lookup (self->by_key, key);

  if (change != NULL)
    return change;
  change = g_hash_table_contains (self->symbols[other], key) ? NULL : find_any (self, sites);
  if (change == NULL || change->side[other].count == 0)
    change = add_change (self->diff, WEFT_WAIT_LOCK, WEFT_STATE_SYNC);
  g_hash_table_insert (self->by_key, g_steal_pointer (&key), change);
  return change;
}

static void
add_locks (Matcher *self, WeftSide side, gboolean named)
{
  const GPtrArray *locks = weft_locks_list (self->diff->run[side].diagnosis->locks);

  for (guint i = 0; i < locks->len; i++)
    {
      const WeftLock *lock = locks->pdata[i];
      WeftWaitChange *change;

      if (lock->has_symbol ? !named : named)
        continue;
      change = named ? match_named_lock (self, lock, side) : match_unnamed_lock (self, lock);
      add_time (change, side, lock, NULL);
      g_hash_table_insert (self->by_lock, (gpointer) lock, change);
    }
}

static GHashTable *
list_symbols (const WeftRun *run)
{
  const GPtrArray *locks = weft_locks_list (run->diagnosis->locks);
  GHashTable *keys = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; i < locks->len; i++)
    if (((const WeftLock *) locks->pdata[i])->has_symbol)
      g_hash_table_add (keys, key_of_symbol (run, locks->pdata[i]));
  return keys;
}

/* Their objects are no part of the key: ports, inodes and temporary files differ in every run. */
static void
add_other_waits (Matcher *self, WeftSide side)
{
  WeftRun *run = &self->diff->run[side];
  g_autoptr (GPtrArray) waits = g_ptr_array_new ();
  const GPtrArray *groups;

  for (guint i = 0; i < run->workload->harmful_waits->len; i++)
    {
      WeftWaitTotal *wait = run->workload->harmful_waits->pdata[i];

      if (weft_locks_find (run->diagnosis->locks, wait->cause) == NULL)
        g_ptr_array_add (waits, wait);
    }
  groups = run->groups = weft_wait_groups_new (waits);
  for (guint i = 0; i < groups->len; i++)
    {
      const WeftWaitGroup *group = groups->pdata[i];
      const WeftStack *stack = ((const WeftWaitTotal *) group->waits->pdata[0])->cause->stack;
      const gboolean is_unexplained = group->kind == WEFT_KIND_OTHER && stack->n_frames == 0;
      g_autofree char *key =
          key_of_site (is_unexplained ? "unexplained" : weft_kind_name (group->kind), stack);
      WeftWaitChange *change = g_hash_table_lookup (self->by_key, key);

      if (change == NULL)
        {
          change = add_change (self->diff, is_unexplained ? WEFT_WAIT_INCIDENTAL : WEFT_WAIT_HARMFUL,
                               weft_kind_state (group->kind));
          g_hash_table_insert (self->by_key, g_steal_pointer (&key), change);
        }
      add_time (change, side, NULL, group);
    }
}

static void
add_ready_time (WeftDiff *diff, WeftReadyReason reason)
{
  const gint64 before_ns = diff->run[WEFT_BEFORE].diagnosis->run_queue->total.ready_ns[reason];
  const gint64 after_ns = diff->run[WEFT_AFTER].diagnosis->run_queue->total.ready_ns[reason];
  const gboolean is_own = reason != WEFT_READY_OTHERS && reason != WEFT_READY_WAKEUP;
  WeftWaitChange *change;

  if (before_ns == 0 && after_ns == 0)
    return;
  change = add_change (diff, is_own ? WEFT_WAIT_OWN_CPU : WEFT_WAIT_INCIDENTAL, WEFT_STATE_READY);
  change->reason = reason;
  change->side[WEFT_BEFORE].wait_ns = before_ns;
  change->side[WEFT_AFTER].wait_ns = after_ns;
  change->name_ns = MAX (before_ns, after_ns);
}

GHashTable *
weft_diff_match_waits (WeftDiff *self)
{
  g_autoptr (GHashTable) by_key = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) before = list_symbols (&self->run[WEFT_BEFORE]);
  g_autoptr (GHashTable) after = list_symbols (&self->run[WEFT_AFTER]);
  Matcher matcher = { self, by_key, g_hash_table_new (NULL, NULL), { before, after } };

  self->waits = g_ptr_array_new_with_free_func (g_free);
  for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
    add_locks (&matcher, side, FALSE);
  for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
    {
      add_locks (&matcher, side, TRUE);
      add_other_waits (&matcher, side);
    }
  for (WeftReadyReason reason = 0; reason < WEFT_N_READY_REASONS; reason++)
    add_ready_time (self, reason);
  return matcher.by_lock;
}

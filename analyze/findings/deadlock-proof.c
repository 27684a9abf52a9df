/* A sleeper reads a lock's owner once, and the lock may change hands while it sleeps. Each such change wakes
 * one of the lock's sleepers, so following those shows whether the reading still stands. */
#include "analyze/findings/deadlock.h"
#include "analyze/stacks/call-site.h"

typedef struct
{
  const WeftWaitLink *link;
  const WeftThread *owner; /* as of owner_ns */
  gint64 owner_ns;
} Claim;

typedef struct
{
  const WeftDiagnosis *diagnosis;
  GHashTable *claims;  /* WeftLock -> Claim */
  WeftOpenWait *waits; /* the latest of each thread */
  gint64 settled_ns;   /* any wake-up that the owners gave before they blocked has shown by now */
  gboolean released;
} Proof;

static Claim *
find_claim (const Proof *self, const WeftCause *cause)
{
  return g_hash_table_lookup (self->claims, weft_locks_find (self->diagnosis->locks, cause));
}

static void
set_owner (Claim *claim, const WeftThread *owner, gint64 time_ns)
{
  if (time_ns >= claim->owner_ns)
    *claim = (Claim){ claim->link, owner, time_ns };
}

static void
on_blocked (gpointer data, const WeftOpenWait *wait)
{
  Proof *self = data;
  WeftOpenWait *latest = &self->waits[wait->thread->index];
  Claim *claim = find_claim (self, wait->cause);

  /* A keyframe repeats an owner without having read it again. */
  if (claim != NULL && wait->owner != NULL
      && (wait->owner != latest->owner || wait->since_ns != latest->since_ns))
    set_owner (claim, wait->owner, wait->time_ns);
  *latest = *wait;
}

/* A thread that dies in its sleep wakes the others from where it slept. */
static gboolean
is_from_last_wait (const Proof *self, const WeftWaker *waker)
{
  const WeftLastWait *wait = weft_waits_last (self->diagnosis->waits, waker->thread);

  return wait != NULL
         && (wait->cause->stack->n_frames == 0 || wait->cause->stack->frames[0] == waker->stack->frames[0]);
}

/* The end of a process wakes its sleepers too: from outside, from the thread that exits, or from the sleeper
 * that a fatal signal reached first. */
static gboolean
is_release (const Proof *self, const WeftThread *thread, const WeftCause *cause, const WeftWaker *waker)
{
  return waker->thread != NULL && waker->thread->pid == thread->pid && waker->stack->n_frames > 0
         && weft_frame_is_runtime (waker->stack->frames[0]) && !is_from_last_wait (self, waker)
         && !weft_waker_interrupts (waker, cause);
}

static void
end_wait (Proof *self, const WeftThread *thread, const WeftCause *cause, gint64 time_ns,
          const WeftWaker *waker)
{
  Claim *claim = find_claim (self, cause);

  if (claim == NULL)
    return;
  /* A woken sleeper takes a mutex or reads its owner anew. Readers come and go unseen. */
  if (time_ns <= self->settled_ns)
    set_owner (claim, cause->kind == WEFT_KIND_MUTEX && !cause->timed ? thread : NULL, time_ns);
  else if (!self->released)
    self->released = is_release (self, thread, cause, waker);
}

static void
on_woken (gpointer data, const WeftThread *thread, gint64 time_ns, const WeftWaker *waker)
{
  Proof *self = data;

  end_wait (self, thread, self->waits[thread->index].cause, time_ns, waker);
}

/* Without privilege there are no wake-ups, and only the end of a span tells. */
static void
on_span (gpointer data, const WeftSpan *span)
{
  if (span->waker != NULL)
    end_wait (data, span->thread, span->cause, span->end_ns, span->waker);
}

static gboolean
is_read_by_sleeper (const WeftWaitLink *link)
{
  return link->lock != NULL && !link->cause->reported
         && (link->tie == WEFT_TIE_OWNER || link->tie == WEFT_TIE_ABANDONED);
}

gboolean
weft_deadlock_confirm (const WeftDiagnosis *diagnosis, const GArray *links, gint64 from_ns, gint64 until_ns,
                       gboolean *confirmed, GError **error)
{
  g_autoptr (GHashTable) by_lock = g_hash_table_new (NULL, NULL);
  g_autofree Claim *claims = g_new0 (Claim, links->len);
  g_autofree WeftOpenWait *waits = g_new0 (WeftOpenWait, weft_timeline_threads (diagnosis->timeline)->len);
  Proof proof = { diagnosis, by_lock, waits, from_ns + (until_ns - from_ns) / 2 };
  const WeftConsumer consumer = { .span = on_span, .blocked = on_blocked, .woken = on_woken, .data = &proof };

  for (guint i = 0; i < links->len; i++)
    {
      claims[i].link = &g_array_index (links, WeftWaitLink, i);
      if (is_read_by_sleeper (claims[i].link))
        g_hash_table_insert (by_lock, (gpointer) claims[i].link->lock, &claims[i]);
    }
  if (g_hash_table_size (by_lock) > 0 && !weft_timeline_run (diagnosis->timeline, &consumer, 1, error))
    return FALSE;
  *confirmed = !proof.released;
  for (guint i = 0; i < links->len; i++)
    *confirmed &= !is_read_by_sleeper (claims[i].link) || claims[i].owner == claims[i].link->owner;
  return TRUE;
}

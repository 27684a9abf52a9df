/* What to do about a wait that PostgreSQL has named. */
#include "analyze/graph/wait-for.h"
#include "render/words/writers.h"

/* The last of the waits that lead from @thread to a backend which waits for no lock itself; or NULL. */
static const WeftLastWait *
find_blocker (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  g_autoptr (GArray) chain = weft_wait_graph_chain (diagnosis->graph, thread);
  const WeftLastWait *found = NULL;

  for (guint i = 0; i < chain->len; i++)
    {
      const WeftWaitLink *link = &g_array_index (chain, WeftWaitLink, i);
      const WeftLastWait *wait = weft_waits_last (diagnosis->waits, link->thread);

      if (link->cause->event == NULL || !g_str_has_prefix (link->cause->event, "Lock: "))
        return found;
      if (link->tie != WEFT_TIE_OWNER || wait->own_owner == 0)
        return NULL;
      found = wait;
    }
  /* The server ends a cycle by itself. */
  for (guint i = 0; found != NULL && i < chain->len; i++)
    if (g_array_index (chain, WeftWaitLink, i).thread == found->owner)
      return NULL;
  return found;
}

const char *
weft_advise_event (const char *event)
{
  static const struct
  {
    const char *events[4];
    const char *advice;
  } table[] = {
    { { "Lock: transactionid", "Lock: tuple" },
      "The sessions want the same rows: end their transactions sooner, change such rows last in each, or "
      "spread the changes over more rows." },
    { { "Lock: relation" },
      "Take strong table locks, as ALTER TABLE does, in short transactions with a lock_timeout." },
    { { "LWLock: WALWrite", "IO: WALSync", "IO: WalSync" },
      "Commit more rows at once, put pg_wal on a faster disk, or turn off synchronous_commit where losing "
      "the "
      "last commits is acceptable." },
    { { "IO: DataFileRead" },
      "Have the queries read fewer pages, as with an index, or give the server more memory." },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (table); i++)
    if (g_strv_contains (table[i].events, event))
      return table[i].advice;
  return "PostgreSQL's manual explains that wait event, under “Monitoring Database Activity”.";
}

const char *
weft_advise_postgresql (WeftWords *self, const WeftFinding *finding)
{
  const WeftLock *lock = finding->lock;
  const WeftThread *first = finding->threads->pdata[0];
  const WeftLastWait *own = weft_waits_last (finding->diagnosis->waits, first);
  const WeftLastWait *last = NULL;

  if (lock == NULL || lock->site->cause->event == NULL)
    return NULL;
  /* Where the lock passes from one to the next, its latest holder is no more to blame than the others. */
  if (own != NULL && own->until_ns - own->first_ns >= WEFT_HANG_NS
      && WEFT_IS (WEFT_MOST, own->until_ns - own->first_ns, lock->max_ns)
      && weft_locks_find (finding->diagnosis->locks, own->cause) == lock)
    last = find_blocker (finding->diagnosis, first);
  if (last == NULL)
    return weft_advise_event (lock->site->cause->event);
  return weft_say (self, "Backend %d%s has the lock: have it finish, or run SELECT pg_terminate_backend(%d).",
                   last->own_owner,
                   last->own_owner != last->owner->tid ? ", as its container numbers it," : "",
                   last->own_owner);
}

/* The links of the wait-for graph, for deadlocks, hangs and standstills. */
#include "analyze/stacks/call-site.h"
#include "render/words/writers.h"

#define MAX_LINKS_TOLD 4

/* A lock's name that tells where it is taken would only repeat the site beside it. */
char *
weft_link_name_object (const WeftWaitLink *link)
{
  const WeftLock *lock = link->lock;
  const gboolean is_pipe = link->cause->kind == WEFT_KIND_PIPE;

  if (link->tie == WEFT_TIE_REFUSED)
    return g_strdup ("a priority-inheriting mutex");
  if (lock != NULL && lock->has_symbol)
    return g_strdup (lock->name);
  if (lock != NULL && lock->address != 0)
    return g_strdup_printf ("%s 0x%" G_GINT64_MODIFIER "x", weft_kind_name (lock->kind), lock->address);
  if (weft_cause_sends (link->cause))
    return g_strdup (is_pipe ? "a full pipe" : "a full socket");
  if (link->cause->receives)
    return g_strdup (is_pipe ? "an empty pipe" : "an empty socket");
  return g_strdup (link->cause->kind == WEFT_KIND_JOIN    ? "a join"
                   : link->cause->kind == WEFT_KIND_CHILD ? "a child"
                                                          : "a lock");
}

static const char *
say_owner (WeftWords *self, const WeftWaitLink *link)
{
  const char *name = link->owner != NULL
                         ? weft_say_thread (self, link->owner)
                         : weft_say_kept (self, weft_phrase_task (link->outsider, link->outsider_pid));
  const char *more = weft_say_kept (self, weft_phrase_count (MAX (link->n_owners, 1) - 1, "other", "others"));

  if (link->tie == WEFT_TIE_OUTSIDE)
    name = weft_say (self, "the unrecorded %s", name);
  if (link->n_owners <= 1)
    return name;
  return weft_say (self, "%s %s %s", name,
                   link->tie == WEFT_TIE_REFUSED || link->tie == WEFT_TIE_UNOWNED
                           || link->cause->kind == WEFT_KIND_CHILD
                       ? "or"
                       : "and",
                   more);
}

static const char *
say_channel (WeftWords *self, const WeftWaitLink *link)
{
  const char *channel = link->cause->kind == WEFT_KIND_PIPE ? "pipe" : "socket";

  return weft_say (self,
                   weft_cause_sends (link->cause) ? "room in a %s, to be read by %s"
                                                  : "input from a %s, to be written by %s",
                   channel,
                   link->owner == link->thread && link->n_owners <= 1 ? "none but itself"
                                                                      : say_owner (self, link));
}

static const char *
say_lock (WeftWords *self, const WeftWaitLink *link)
{
  const char *lock = weft_say_kept (self, weft_link_name_object (link));

  switch (link->tie)
    {
    case WEFT_TIE_FORKED:
      return weft_say (self, "%s, which %s held when this process was forked", lock, say_owner (self, link));
    case WEFT_TIE_ALONE:
      return weft_say (self, "%s, and its process has no other thread", lock);
    case WEFT_TIE_REENTERED:
      return lock;
    case WEFT_TIE_UNOWNED:
      return link->owner != NULL ? weft_say (self, "%s, perhaps held by %s", lock, say_owner (self, link))
                                 : weft_say (self, "%s, which names no owner", lock);
    default:
      /* The one in the way may only be ahead in the queue. */
      if (link->cause->event != NULL)
        return weft_say (self, "%s, blocked by %s", lock, say_owner (self, link));
      return link->owner == link->thread ? weft_say (self, "%s, which it holds itself", lock)
                                         : weft_say (self, "%s, held by %s", lock, say_owner (self, link));
    }
}

char *
weft_link_phrase (const WeftWaitLink *link, gboolean with_site)
{
  g_autoptr (WeftWords) words = weft_words_new ();
  const WeftCause *cause = link->cause;
  const char *who = weft_say_thread (words, link->thread);
  const char *site = with_site ? weft_say_kept (words, weft_phrase_in_site (cause->stack)) : "";

  if (link->tie == WEFT_TIE_NONE)
    return g_strdup_printf ("%s %s%s", who, weft_say_waiting (words, cause),
                            with_site ? weft_say_in (words, cause->stack) : "");
  if (cause->kind == WEFT_KIND_JOIN || cause->kind == WEFT_KIND_CHILD)
    return g_strdup_printf ("%s waits%s for %s to end", who, site, say_owner (words, link));
  return g_strdup_printf ("%s waits%s for %s", who, site,
                          link->lock == NULL && (cause->receives || weft_cause_sends (cause))
                              ? say_channel (words, link)
                              : say_lock (words, link));
}

static gboolean
is_own_doing (const WeftWaitLink *link)
{
  return link->handler != NULL && link->owner == link->thread && link->lock != NULL;
}

void
weft_words_add_chain (WeftWords *self, const GArray *links)
{
  const WeftWaitLink *last = &g_array_index (links, WeftWaitLink, links->len - 1);
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < MIN (links->len, MAX_LINKS_TOLD); i++)
    g_string_append_printf (
        text, "%s%s", i > 0 ? "; " : "",
        weft_say_kept (self, weft_link_phrase (&g_array_index (links, WeftWaitLink, i), TRUE)));
  if (links->len > MAX_LINKS_TOLD)
    g_string_append_printf (text, "; and so on through %u more", links->len - MAX_LINKS_TOLD);
  weft_words_add (self, "%s.", weft_say_kept (self, g_string_free (text, FALSE)));
  if (is_own_doing (last))
    weft_words_add (self,
                    "It is inside the signal handler %s, and the interrupted code cannot release the lock "
                    "before that returns.",
                    weft_say_kept (self, weft_frame_short_label (last->handler)));
}

void
weft_words_add_stuck_time (WeftWords *self, const WeftFinding *finding)
{
  const WeftDeadlock *found = &finding->deadlock;
  const char *length = weft_say_time (self, (double) (found->until_ns - found->since_ns));
  const char *behind =
      found->n_behind > 0
          ? weft_say (self, ", and %s %s stuck behind it",
                      weft_say_kept (self, weft_phrase_threads (found->behind, found->n_behind)),
                      found->n_behind == 1 ? "is" : "are")
          : "";

  if (found->since_ns > 0)
    weft_words_add (self, "It began at %s and lasted the remaining %s%s.",
                    weft_say_time (self, (double) found->since_ns), length, behind);
  else
    weft_words_add (self, "It began before the recording and lasted all its %s%s.", length, behind);
}

const char *
weft_advise_chain (const GArray *links)
{
  for (guint i = 0; i < links->len; i++)
    {
      const WeftWaitLink *link = &g_array_index (links, WeftWaitLink, i);

      if (is_own_doing (link))
        return "Call only async-signal-safe functions in a signal handler: set a flag there, and do the work "
               "outside it.";
      if (link->tie == WEFT_TIE_PROCESS && weft_cause_sends (link->cause))
        return "Keep reading while the other side writes: read a child's output before waiting for it, and "
               "all of its streams at once.";
    }
  for (guint i = 0; i < links->len; i++)
    if (g_array_index (links, WeftWaitLink, i).tie == WEFT_TIE_PROCESS
        && g_array_index (links, WeftWaitLink, i).cause->receives)
      return "Before waiting, flush what the other side is to read, and close every copy of a pipe's writing "
             "end that is done with.";
  return NULL;
}

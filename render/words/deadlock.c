#include "render/words/writers.h"

#define MAX_OBJECTS_TOLD 4

static const char *
say_lone_wait (const WeftWaitLink *link)
{
  if (link->tie == WEFT_TIE_FORKED)
    return ", which a fork copied while it was held";
  if (link->tie == WEFT_TIE_ALONE)
    return ", which no other thread can release";
  return link->owner == link->thread ? ", which it holds itself" : ", whose owner has exited";
}

/* A shell that waits for its `flock` is a member, but the files are the point. */
static char *
phrase_headline (const GArray *links)
{
  const WeftWaitLink *first = &g_array_index (links, WeftWaitLink, 0);
  g_autofree char *who = weft_phrase_threads (first->thread, links->len);
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  GString *text = g_string_new (who);

  g_string_append (text, links->len == 1 ? " waits" : " wait for each other");
  for (guint i = 0; links->len <= MAX_OBJECTS_TOLD && i < links->len; i++)
    if (links->len <= 2 || g_array_index (links, WeftWaitLink, i).cause->kind != WEFT_KIND_CHILD)
      g_ptr_array_add (names, weft_link_name_object (&g_array_index (links, WeftWaitLink, i)));
  for (guint i = 0; i < names->len; i++)
    g_string_append_printf (text, "%s%s",
                            i == 0               ? " on "
                            : i + 1 < names->len ? ", "
                                                 : " and ",
                            (const char *) names->pdata[i]);
  if (links->len == 1)
    g_string_append (text, say_lone_wait (first));
  return g_string_free (text, FALSE);
}

static const char *
choose_advice (const GArray *links)
{
  const WeftWaitLink *first = &g_array_index (links, WeftWaitLink, 0);
  guint n_locks = 0;

  if (weft_advise_chain (links) != NULL)
    return weft_advise_chain (links);
  if (first->tie == WEFT_TIE_FORKED)
    return "After a fork, call only async-signal-safe functions until exec; or use posix_spawn, or take the "
           "lock around the fork with pthread_atfork.";
  if (first->tie == WEFT_TIE_ALONE)
    return "Look for a caller on this stack that already holds the lock, or for a fork while another thread "
           "held it.";
  for (guint i = 0; i < links->len; i++)
    {
      const WeftLock *lock = g_array_index (links, WeftWaitLink, i).lock;

      n_locks += lock != NULL;
      if (lock != NULL && lock->inside != NULL)
        return "The C library takes one of these locks itself: do not call that function while you hold a "
               "lock "
               "that its callbacks or a signal handler need.";
    }
  for (guint i = 0; i < links->len; i++)
    if (g_array_index (links, WeftWaitLink, i).cause->kind == WEFT_KIND_JOIN)
      return first->lock != NULL ? "Release the lock before joining a thread that needs it."
                                 : "Let only one of these threads join the others.";
  if (links->len > 1)
    return n_locks > 1 ? "Take these locks in the same order everywhere."
                       : "Release the lock before waiting for a child that needs it.";
  return first->owner == first->thread
             ? "Look for a missing unlock, or for a caller on this stack that already holds the lock."
             : "Unlock on every path by which a thread ends, cancellation included, or use a robust mutex.";
}

void
weft_write_deadlock (WeftWords *self, const WeftFinding *finding)
{
  self->object = finding->lock != NULL ? finding->lock->name : NULL;
  self->headline = weft_say_kept (self, phrase_headline (finding->chain));
  self->advice = choose_advice (finding->chain);
  weft_words_add_chain (self, finding->chain);
  weft_words_add_stuck_time (self, finding);
}

#include "render/words/writers.h"

#define MAX_LINKS_TOLD 4

/* A name that tells where the lock is taken would only repeat the site beside it. */
char *
weft_deadlock_name_lock (const WeftLock *lock)
{
  return lock->has_symbol
             ? g_strdup (lock->name)
             : g_strdup_printf ("%s 0x%" G_GINT64_MODIFIER "x", weft_kind_name (lock->kind), lock->address);
}

char *
weft_deadlock_phrase_link (const WeftCycleLink *link, gboolean with_site)
{
  g_autofree char *who = weft_phrase_task (link->thread->label, link->thread->tid);
  g_autofree char *owner = weft_phrase_task (link->owner->label, link->owner->tid);
  g_autofree char *site = with_site ? weft_phrase_in_site (link->cause->stack) : g_strdup ("");
  g_autofree char *lock = link->lock != NULL ? weft_deadlock_name_lock (link->lock) : NULL;

  if (lock == NULL)
    return g_strdup_printf ("%s waits%s for %s to end", who, site, owner);
  if (link->owner == link->thread)
    return g_strdup_printf ("%s waits%s for %s, which it holds itself", who, site, lock);
  return g_strdup_printf ("%s waits%s for %s, held by %s", who, site, lock, owner);
}

static char *
phrase_headline (const GArray *links)
{
  const WeftCycleLink *first = &g_array_index (links, WeftCycleLink, 0);
  g_autofree char *who = weft_phrase_threads (first->thread, links->len);
  GString *text = g_string_new (who);

  g_string_append (text, links->len == 1 ? " waits" : " wait for each other");
  for (guint i = 0; links->len <= MAX_LINKS_TOLD && i < links->len; i++)
    {
      const WeftLock *lock = g_array_index (links, WeftCycleLink, i).lock;
      g_autofree char *name = lock != NULL ? weft_deadlock_name_lock (lock) : g_strdup ("a join");
      const char *joint = i + 1 < links->len ? ", " : " and ";

      g_string_append_printf (text, "%s%s", i > 0 ? joint : " on ", name);
    }
  if (links->len == 1)
    g_string_append (text,
                     first->owner == first->thread ? ", which it holds itself" : ", whose owner has exited");
  return g_string_free (text, FALSE);
}

static char *
phrase_links (const GArray *links)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < MIN (links->len, MAX_LINKS_TOLD); i++)
    {
      g_autofree char *link = weft_deadlock_phrase_link (&g_array_index (links, WeftCycleLink, i), TRUE);

      g_string_append_printf (text, "%s%s", i > 0 ? "; " : "", link);
    }
  if (links->len > MAX_LINKS_TOLD)
    g_string_append_printf (text, "; and so on through %u more", links->len - MAX_LINKS_TOLD);
  return g_string_free (g_string_append_c (text, '.'), FALSE);
}

static const char *
choose_advice (const GArray *links)
{
  const WeftCycleLink *first = &g_array_index (links, WeftCycleLink, 0);

  for (guint i = 0; i < links->len; i++)
    if (g_array_index (links, WeftCycleLink, i).lock != NULL
        && g_array_index (links, WeftCycleLink, i).lock->inside != NULL)
      return "The C library takes one of these locks itself: do not call that function while you hold a lock "
             "that its "
             "callbacks or a signal handler need.";
  for (guint i = 0; i < links->len; i++)
    if (g_array_index (links, WeftCycleLink, i).lock == NULL)
      return first->lock != NULL ? "Release the lock before joining a thread that needs it."
                                 : "Let only one of these threads join the others.";
  if (links->len > 1)
    return "Take these locks in the same order everywhere.";
  return first->owner == first->thread
             ? "Look for a missing unlock, or for a caller on this stack that already holds the lock."
             : "Unlock on every path by which a thread ends, cancellation included, or use a robust mutex.";
}

void
weft_write_deadlock (WeftWords *self, const WeftFinding *finding)
{
  const WeftDeadlock *found = &finding->deadlock;
  const char *length = weft_say_time (self, (double) (found->until_ns - found->since_ns));
  const char *behind =
      found->n_behind > 0
          ? weft_say (self, ", and %s %s stuck behind it",
                      weft_say_kept (self, weft_phrase_threads (found->behind, found->n_behind)),
                      found->n_behind == 1 ? "is" : "are")
          : "";

  self->object = finding->lock != NULL ? finding->lock->name : NULL;
  self->headline = weft_say_kept (self, phrase_headline (finding->cycle));
  self->advice = choose_advice (finding->cycle);
  weft_words_add (self, "%s", weft_say_kept (self, phrase_links (finding->cycle)));
  if (found->since_ns > 0)
    weft_words_add (self, "It began at %s and lasted the remaining %s%s.",
                    weft_say_time (self, (double) found->since_ns), length, behind);
  else
    weft_words_add (self, "It began before the recording and lasted all its %s%s.", length, behind);
}

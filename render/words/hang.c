#include "render/words/writers.h"

static const char *
choose_advice (const GArray *links)
{
  const WeftWaitLink *last = &g_array_index (links, WeftWaitLink, links->len - 1);

  if (weft_advise_chain (links) != NULL)
    return weft_advise_chain (links);
  if (last->cause->kind == WEFT_KIND_STOPPED)
    return "Continue the stopped process.";
  if (last->tie == WEFT_TIE_NONE && weft_cause_socket_role (last->cause) == WEFT_SOCKET_ACCEPTED)
    return "Find the client that keeps a lock between its requests, as in an open transaction, and have it "
           "finish or time out.";
  if (last->tie == WEFT_TIE_NONE)
    return "Release the lock before that last wait, or find out why nothing ends it.";
  if (links->len > 1 && last->owner != NULL)
    return "This looks like a deadlock: take these locks in the same order everywhere.";
  return "Look for a missing unlock, for a caller on this stack that already holds the lock, or for a holder "
         "that waits for these threads.";
}

static const char *
say_place (WeftWords *self, const WeftFinding *finding)
{
  const WeftWaitLink *first = &g_array_index (finding->chain, WeftWaitLink, 0);
  const char *site = weft_say_in (self, first->cause->stack);
  gboolean is_one_object = !finding->deadlock.has_clients;
  gboolean is_one_site = TRUE;

  for (guint i = 1; i < finding->threads->len; i++)
    {
      const WeftWaitLink *link = weft_wait_graph_link (finding->diagnosis->graph, finding->threads->pdata[i]);

      is_one_object &= link->lock == first->lock;
      is_one_site = is_one_site && g_str_equal (weft_say_in (self, link->cause->stack), site);
    }
  if (is_one_object)
    return weft_say (self, " on %s%s", weft_say_kept (self, weft_link_name_object (first)),
                     is_one_site && first->cause->event == NULL && !first->cause->by_class ? site : "");
  return is_one_site || *site == '\0' ? site : weft_say (self, ", the first%s", site);
}

void
weft_write_hang (WeftWords *self, const WeftFinding *finding)
{
  const guint n_threads = finding->threads->len;

  self->object = finding->lock != NULL ? finding->lock->name : NULL;
  self->headline = weft_say (self, "%s %s stuck%s", weft_say_threads (self, finding->threads),
                             n_threads == 1 ? "is" : "are", say_place (self, finding));
  self->advice = weft_advise_postgresql (self, finding);
  if (self->advice == NULL && finding->deadlock.has_clients)
    self->advice = "Find out what should end that wait, such as giving something back to a pool.";
  if (self->advice == NULL)
    self->advice = choose_advice (finding->chain);
  weft_words_add_chain (self, finding->chain);
  weft_words_add (self, "No thread that could free %s is at work.", n_threads == 1 ? "it" : "them");
  if (finding->deadlock.has_clients)
    weft_words_add (self, "The program owes an answer to %s, from which no thread reads.",
                    weft_say_count (self, n_threads, "client"));
  weft_words_add_stuck_time (self, finding);
}

#include "render/words/writers.h"
#include "trace/util/text.h"

/* Round trips this brief cost mostly their number. */
#define SMALL_TRIP_NS (5 * WEFT_NS_PER_MS)

static const char *
say_peer (WeftWords *self, const WeftSlowPeer *found)
{
  const char *process = found->use != NULL ? found->use->server_name : NULL;

  if (process != NULL)
    return weft_say (self, "%s at %s",
                     weft_say_kept (self, weft_phrase_task (process, found->use->server_pid)), self->object);
  if (found->waker != NULL && found->waker->name != NULL && found->cause != NULL && !found->cause->is_tcp)
    return weft_say (self, "%s at %s",
                     weft_say_kept (self, weft_phrase_task (found->waker->name, found->waker->tid)),
                     self->object);
  return self->object;
}

static const char *
say_number (WeftWords *self, double mean)
{
  return weft_say_kept (self, weft_text_count ((guint64) CLAMP (mean + 0.5, 1, G_MAXINT)));
}

/* The first process stands for its children. */
static const char *
say_next_step (WeftWords *self, const WeftFinding *finding)
{
  const WeftTimeline *timeline = finding->diagnosis->timeline;
  const WeftSlowPeer *found = &finding->peer;
  const WeftThread *first = weft_timeline_threads (timeline)->pdata[0];
  const int pid = found->use != NULL                              ? found->use->server_pid
                  : found->waker != NULL && !found->cause->is_tcp ? found->waker->tid
                                                                  : 0;

  if (pid == 0)
    return "To see why it is slow, record the peer where it runs.";
  if (weft_recording_number (weft_timeline_recording (timeline), WEFT_PROPERTY_ATTACHED) == 0)
    return weft_say (self, "To see why it is slow, run `weft record -p %d` meanwhile.", pid);
  return weft_say (self, "To see why it is slow, record both: `weft record -p %d,%d`.", first->pid, pid);
}

static const char *
advise (WeftWords *self, const WeftFinding *finding)
{
  const WeftSlowPeer *found = &finding->peer;
  const char *next = say_next_step (self, finding);

  if (found->nagle != WEFT_NAGLE_NONE)
    return found->nagle == WEFT_NAGLE_OWN
               ? "Send each request in one write, or set TCP_NODELAY on the socket."
               : "Have the peer send each reply in one write, or set TCP_NODELAY on its socket.";
  if (found->backlog != NULL)
    return weft_say (self, "Add workers, if the peer can take more requests at once. %s", next);
  if (found->cause == NULL || weft_cause_sends (found->cause) || found->count < WEFT_SEVERAL)
    return next;
  if (found->counted_ns / (gint64) found->count < SMALL_TRIP_NS)
    return "Make fewer round trips: ask for more in each request, or send several before reading the "
           "replies.";
  return found->n_at_once == 1 ? weft_say (self, "Keep several requests in flight. %s", next) : next;
}

static void
write_blocking (WeftWords *self, const WeftFinding *finding)
{
  const WeftSlowPeer *found = &finding->peer;
  const guint n = finding->threads->len;
  const char *peer = say_peer (self, found);
  const char *mean = weft_say_time (self, (double) found->counted_ns / (double) found->count);

  if (!WEFT_IS (WEFT_NEARLY_ALL, found->total_ns, finding->cost_ns))
    peer = weft_say (self, "%s, most of all %s", weft_say_count (self, found->n_peers, "peer"), peer);
  self->headline = weft_say (
      self, "%s wait%s %s of %s time for %s", weft_say_threads (self, finding->threads), weft_verb_ending (n),
      weft_say_share (self, (double) finding->cost_ns, (double) found->alive_ns), weft_possessive (n), peer);
  if (found->count == 1)
    weft_words_add (self, "That is one wait of %s%s.", mean, weft_say_in (self, found->cause->stack));
  else
    weft_words_add (self, "That is %s%s of %s on average%s, %s.",
                    weft_say_count (self, found->count, found->are_round_trips ? "round trip" : "wait"),
                    weft_cause_sends (found->cause) ? " to connect or send," : "", mean,
                    weft_say_in (self, found->cause->stack),
                    found->n_at_once == 1 ? "one after another"
                                          : weft_say (self, "at most %u at a time", found->n_at_once));
  if (found->backlog != NULL)
    weft_words_add (self, "Meanwhile clients queue for a free worker: %s on average (%s).",
                    say_number (self, found->backlog->n_queued / finding->diagnosis->sockets->n_looks),
                    weft_say_kept (self, weft_text_printable (found->backlog->name)));
}

static void
write_upstream (WeftWords *self, const WeftFinding *finding)
{
  const WeftSlowPeer *found = &finding->peer;
  const WeftPeerUse *use = found->use;
  const char *longest = weft_say_time (self, (double) use->longest_ns);

  self->headline =
      use->n_answered < WEFT_SEVERAL
          ? weft_say (self, "%s has left requests unanswered for up to %s", say_peer (self, found), longest)
          : weft_say (self, "%s takes about %s to reply", say_peer (self, found),
                      weft_say_time (self, (double) weft_peer_use_latency_ns (use)));
  weft_words_add (self,
                  "No thread blocks on it, but the sockets show requests without a reply: %s on average, the "
                  "oldest for %s.",
                  say_number (self, use->n_awaiting / finding->diagnosis->sockets->n_looks), longest);
  if (found->n_peers > 1)
    weft_words_add (self, "It is the worst of %s.", weft_say_count (self, found->n_peers, "slow peer"));
  if (found->n_clients > 0)
    weft_words_add (self, "Meanwhile the program keeps %s waiting.",
                    weft_say_count (self, (guint64) CLAMP (found->n_clients + 0.5, 1, G_MAXINT), "client"));
}

void
weft_write_slow_peer (WeftWords *self, const WeftFinding *finding)
{
  const WeftSlowPeer *found = &finding->peer;

  self->object = found->name != NULL ? weft_say_kept (self, weft_text_printable (found->name)) : "a peer";
  if (found->cause != NULL)
    write_blocking (self, finding);
  else
    write_upstream (self, finding);
  if (found->nagle == WEFT_NAGLE_OWN)
    weft_words_add (
        self, "The end of each request waits for the peer's delayed ACK of its start, by Nagle's algorithm.");
  if (found->nagle == WEFT_NAGLE_PEERS)
    weft_words_add (
        self, "A pause of 40 ms in mid-reply is the mark of Nagle's algorithm: the peer holds the rest back "
              "until a delayed ACK arrives.");
  self->advice = advise (self, finding);
}

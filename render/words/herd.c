#include "render/words/writers.h"

void
weft_write_herd (WeftWords *self, const WeftFinding *finding)
{
  const WeftHerd *found = &finding->herd;

  self->object = weft_say_kept (self, weft_phrase_object (found->cause));
  self->headline = weft_say (self, "%.0f threads are woken at a time, and %s go straight back to wait",
                             (double) found->n_woken / (double) found->n_calls,
                             weft_say_share (self, (double) found->n_futile, (double) found->n_woken));
  weft_words_add (self, "They wait%s, and %s wakes them %s%s.", weft_say_in (self, found->cause->stack),
                  weft_say_thread (self, found->waker->thread), weft_say_count (self, found->n_calls, "time"),
                  weft_say_in (self, found->waker->stack));
  weft_words_add (self, "%s lead to no work, and take %s of thread time.",
                  weft_say_count (self, found->n_futile, "wake-up"),
                  weft_say_time (self, (double) finding->cost_ns));
  self->advice = found->cause->kind == WEFT_KIND_POLL
                     ? "Give each thread a descriptor of its own, or use EPOLLEXCLUSIVE."
                     : "Wake one thread for each piece of work: signal instead of broadcast.";
}

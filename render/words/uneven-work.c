#include "render/words/writers.h"

void
weft_write_uneven_work (WeftWords *self, const WeftFinding *finding)
{
  const WeftImbalance *found = &finding->imbalance;
  const guint n_others = finding->threads->len - 1;
  const double n_rounds = (double) MAX (found->n_rounds, 1);
  const char *slowest = weft_say_thread (self, finding->threads->pdata[0]);
  const char *others = n_others == 1 ? "the other" : weft_say (self, "the other %u", n_others);
  const char *subject = finding->culprits->len > 0 ? slowest : "the slowest thread of each round";

  self->object = found->cause != NULL ? weft_say_kept (self, weft_phrase_object (found->cause)) : NULL;
  self->headline =
      found->others_ns > 0 && found->slowest_ns >= 1.5 * found->others_ns
          ? weft_say (self, "%s has %.1f times the work of %s", subject, found->slowest_ns / found->others_ns,
                      n_others == 1 ? "its peer" : weft_say (self, "its %u peers", n_others))
          : weft_say (self, "%s lose %s of their time to the slowest of them",
                      weft_say_threads (self, finding->threads),
                      weft_say_share (self, (double) finding->cost_ns, found->whole_ns));
  weft_words_add (self, "%s works for %s and %s for %s%s.",
                  found->n_rounds > 1 ? weft_say (self, "In each of %s the slowest",
                                                  weft_say_count (self, found->n_rounds, "round"))
                                      : "The slowest",
                  weft_say_time (self, found->slowest_ns / n_rounds), others,
                  weft_say_time (self, found->others_ns / n_rounds),
                  found->n_rounds > 1 || n_others > 1 ? ", on average" : "");
  if (found->meeting == WEFT_MEETING_BATCH)
    weft_words_add (self, "Those that finish early have nothing to do for %s.",
                    weft_say_time (self, (double) finding->cost_ns));
  else
    weft_words_add (self, "Those that finish early %s for %s at a barrier%s.",
                    found->meeting == WEFT_MEETING_BARRIER ? "wait" : "spin",
                    weft_say_time (self, (double) finding->cost_ns), weft_say_in (self, found->stack));
  weft_words_add_hot_spot (self, &finding->hot, "the slowest one's");
  self->advice =
      found->meeting == WEFT_MEETING_SPINNING_BARRIER
          ? "Hand the work out in smaller pieces, as OpenMP's schedule(dynamic) does."
          : "Split the work more evenly, or into smaller pieces that are taken from a shared queue.";
}

#include "render/words/writers.h"

void
weft_write_bottleneck (WeftWords *self, const WeftFinding *finding)
{
  const WeftBottleneck *found = &finding->bottleneck;
  const WeftThread *stage = finding->threads->pdata[0];
  const WeftThreadTotal *total = weft_summary_thread (finding->diagnosis->summary, stage);
  const guint n = found->n_dependents;
  const char *others = n == 1 ? weft_say_thread (self, found->dependent)
                              : weft_say (self, "%u other %s", n,
                                          found->dependent->pid != stage->pid ? "processes" : "threads");

  self->headline = weft_say (self, "%s is the slow stage, and %s wait%s for it",
                             weft_say_thread (self, stage), others, weft_verb_ending (n));
  weft_words_add (self, "It runs %s of its time, and %s for %s of %s.",
                  weft_say_share (self, (double) total->state_ns[WEFT_STATE_RUNNING],
                                  (double) weft_thread_total_watched_ns (total)),
                  n == 1 ? "the other waits" : "the others wait",
                  weft_say_share (self, (double) finding->cost_ns, found->dependents_alive_ns),
                  n == 1 ? "its own" : "theirs");
  weft_words_add_hot_spot (self, &finding->hot, "the stage's");
  self->advice = "Make that stage faster or run it in parallel; speeding up the others will not help.";
}

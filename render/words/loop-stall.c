#include "render/words/writers.h"

void
weft_write_loop_stall (WeftWords *self, const WeftFinding *finding)
{
  const WeftLoopStalls *found = &finding->stalls;
  const guint n = finding->threads->len;
  const char *who = weft_say_threads (self, finding->threads);
  const char *longest = weft_say_time (self, (double) found->max_ns);
  const char *code = found->blocked_in != NULL ? weft_say_code (self, found->blocked_in->stack, 1)
                                               : weft_say_hot_spot (self, &finding->hot);
  const char *name =
      code != NULL ? weft_say (
          self, "%.*s",
          (int) (strstr (code, " ← ") != NULL ? (gsize) (strstr (code, " ← ") - code) : strlen (code)), code)
                   : "one job";
  const char *share = weft_say_share (self, (double) finding->cost_ns,
                                      (double) n * (double) weft_diagnosis_elapsed_ns (finding->diagnosis));

  self->headline =
      found->count == 0
          ? weft_say (self, "%s keeps the clients of %s waiting for about %s", name, who, longest)
          : weft_say (self, "%s %s %s for up to %s", name, found->blocked_in != NULL ? "blocks" : "holds up",
                      who, longest);
  if (found->blocked_in != NULL)
    weft_words_add (self, "It %s, on the thread of an event loop.",
                    weft_say_waiting (self, found->blocked_in));
  else if (code != NULL)
    weft_words_add (self, "It computes in %s, on the thread of an event loop.", code);
  if (found->count == 0)
    weft_words_add (self, "The thread never rests, and several of its clients wait for an answer at once.");
  else
    weft_words_add (self,
                    "This happens %s and takes %s of %s time; all %s other clients and tasks wait meanwhile.",
                    found->count == 1 ? "once" : weft_say_count (self, found->count, "time"), share,
                    n == 1 ? "the thread's" : "the threads'", weft_possessive (n));
  self->advice =
      found->blocked_in != NULL
          ? "Use the asynchronous form of that call, or make it on a thread that is meant for blocking."
          : "Split that job into short steps, or hand it to a worker thread.";
}

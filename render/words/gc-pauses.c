#include "render/words/writers.h"

void
weft_write_gc_pauses (WeftWords *self, const WeftFinding *finding)
{
  const WeftGcPauses *found = &finding->gc;
  const char *share = weft_say_share (self, (double) found->total_ns,
                                      (double) weft_diagnosis_elapsed_ns (finding->diagnosis));
  const char *place = found->allocation != NULL ? weft_say_code (self, found->allocation, 1) : NULL;

  self->headline = weft_say (self, "%s stops the program for %s of the time",
                             found->allocation != NULL ? "the garbage collector" : "the JVM", share);
  weft_words_add (self, "It holds up %s in %s, of up to %s.", weft_say_threads (self, finding->threads),
                  weft_say_count (self, finding->pauses->len, "pause"),
                  weft_say_time (self, (double) found->max_ns));
  if (place != NULL)
    weft_words_add (self, "The longest waits for memory are in %s.", place);
  if (found->allocation == NULL)
    weft_words_add (self, "Few of them begin with a thread that needs memory.");
  self->advice =
      found->allocation != NULL
          ? "Give the heap more room (-Xmx), keep less data alive, or allocate less."
          : "Look for calls of System.gc() and for thread or heap dumps; -Xlog:safepoint names each pause.";
}

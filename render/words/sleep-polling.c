#include "render/words/writers.h"

void
weft_write_sleep_polling (WeftWords *self, const WeftFinding *finding)
{
  const WeftSite *site = finding->polling.site;
  const guint n = finding->threads->len;
  const gboolean backs_off = weft_site_backs_off (site);
  const gint64 elapsed_ns = weft_diagnosis_elapsed_ns (finding->diagnosis);

  self->headline =
      weft_say (self, "%s sleep%s and tr%s again %s%s", weft_say_threads (self, finding->threads),
                weft_verb_ending (n), n == 1 ? "ies" : "y", weft_say_count (self, site->count, "time"),
                weft_say_in (self, site->cause->stack));
  weft_words_add (self,
                  "The sleeps take %s in all and %s on average, and %s of them are followed by no work.",
                  weft_say_time (self, (double) site->total_ns),
                  weft_say_time (self, (double) site->total_ns / (double) site->count),
                  weft_say_share (self, (double) site->retries.n_futile, (double) site->count));
  if (WEFT_IS (WEFT_NOTABLE, finding->polling.on_path_ns, elapsed_ns))
    weft_words_add (self, "They make up %s of the critical path.",
                    weft_say_share (self, (double) finding->polling.on_path_ns, (double) elapsed_ns));
  self->advice =
      backs_off
          ? "They seem to be retrying a lock: hold it for less time, or wait for it instead of retrying."
          : "If the loop checks for something, wait for that on a condition variable, a semaphore or "
            "poll instead.";
}

/* What a fix would gain. */
#include "render/words/writers.h"

static const char *
say_fix (const WeftFinding *finding)
{
  if (finding->lock != NULL && finding->lock->inside != NULL)
    return "With a cheaper replacement for that call";
  switch (finding->kind)
    {
    case WEFT_FINDING_SPINNING:
      return "Without the spinning";
    case WEFT_FINDING_OVERSUBSCRIPTION:
      return finding->shortage.reason == WEFT_READY_OTHERS ? "With the CPUs to itself,"
                                                           : "On all the machine's CPUs";
    case WEFT_FINDING_CPU_THROTTLING:
      return "Without the quota";
    case WEFT_FINDING_UNEVEN_WORK:
      return "With an even split";
    case WEFT_FINDING_BOTTLENECK_THREAD:
      return "With a faster stage";
    case WEFT_FINDING_THUNDERING_HERD:
      return "Without the needless wake-ups";
    case WEFT_FINDING_GC_PAUSES:
      return "Without the pauses";
    case WEFT_FINDING_LOOP_STALL:
      return "Without the stalls";
    case WEFT_FINDING_SLOW_PEER:
      return "If the replies came at once,";
    default:
      return "Without this wait";
    }
}

/* NULL where the replay does not tell. */
static const char *
say_next_limit (WeftWords *self, const WeftFinding *finding)
{
  const WeftNextLimit *next = &finding->gain.next;
  const GPtrArray *fellows =
      next->thread != NULL ? weft_waits_role (finding->diagnosis->waits, next->thread)->threads : NULL;

  if (next->fills_cpus || next->thread == NULL)
    return next->fills_cpus ? "the CPUs" : NULL;
  if (next->site == NULL)
    return weft_say (self, "the CPU time of %s", weft_say_threads (self, fellows));
  if (next->site->lock != NULL)
    return weft_say_lock (self, next->site->lock);
  if (next->site->cause->kind == WEFT_KIND_SLEEP)
    return weft_say (self, "the sleep%s", weft_say_in (self, next->site->cause->stack));
  if (next->site->purpose == WEFT_PURPOSE_IDLE)
    return "how fast work arrives";
  return weft_say (self, "the wait%s", weft_say_in (self, next->site->cause->stack));
}

static void
add_no_gain (WeftWords *self, const WeftFinding *finding, const char *limit)
{
  const WeftGain *gain = &finding->gain;

  if (weft_finding_stalls_clients (finding))
    weft_words_add (self, "A fix would spare clients delays of up to %s.",
                    weft_say_time (self, (double) finding->delay_ns));
  else if (weft_gain_is (WEFT_NOTABLE, gain->high))
    weft_words_add (self,
                    weft_finding_lacks_cpu (finding)
                        ? "More CPUs could make the work go at most %s times as fast."
                        : "A fix would probably gain little, and at best make the work go %s times as fast.",
                    weft_say_factor (self, gain->high));
  else
    {
      weft_words_add (self, "But a fix would gain nothing%s%s.", limit != NULL ? ": the limit is " : "",
                      limit != NULL ? limit : "");
      self->advice = NULL;
    }
}

/* The middle of a wide range says too little to be quoted. */
static const char *
say_speed (WeftWords *self, const WeftGain *gain)
{
  const char *low = weft_say_factor (self, gain->low);
  const char *expected = weft_say_factor (self, gain->expected);
  const char *high = weft_say_factor (self, gain->high);

  if (gain->low >= WEFT_MAX_FACTOR)
    return weft_say (self, "%s times as fast", low);
  if (gain->is_bound || !weft_gain_is (WEFT_NOTABLE, gain->low))
    return gain->high < WEFT_MAX_FACTOR
               ? weft_say (self, "%s %s times as fast", gain->is_bound ? "at most" : "up to",
                           gain->is_bound ? expected : high)
               : "up to many times as fast";
  if (gain->high >= WEFT_MAX_FACTOR || !WEFT_IS (WEFT_MUCH, gain->low, gain->high))
    return weft_say (self, "%s to %s times as fast", low, high);
  if (!WEFT_IS (WEFT_MOST, gain->low, gain->high)
      || (!WEFT_IS (WEFT_NEARLY_ALL, gain->low, gain->high) && !g_str_equal (low, expected)
          && !g_str_equal (high, expected)))
    return weft_say (self, "about %s times as fast (between %s and %s)", expected, low, high);
  return weft_say (self, "about %s times as fast", expected);
}

void
weft_words_add_gain (WeftWords *self, const WeftFinding *finding)
{
  const WeftGain *gain = &finding->gain;
  const char *limit = say_next_limit (self, finding);

  if (gain->expected == 0)
    return;
  if (!weft_gain_is (WEFT_NOTABLE, weft_finding_stalls_clients (finding) ? gain->low : gain->expected))
    add_no_gain (self, finding, limit);
  else
    weft_words_add (self, "%s %s work would go %s%s%s.", say_fix (finding),
                    gain->is_partial ? weft_possessive (finding->threads->len) : "the",
                    say_speed (self, gain), limit != NULL ? "; the limit would then be " : "",
                    limit != NULL ? limit : "");
}

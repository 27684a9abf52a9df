#include "render/words/writers.h"

static const struct
{
  const char *label;
  void (*write) (WeftWords *self, const WeftFinding *finding);
} kinds[WEFT_N_FINDING_KINDS] = {
  [WEFT_FINDING_DEADLOCK] = { "Deadlock", weft_write_deadlock },
  [WEFT_FINDING_HANG] = { "Hang", weft_write_hang },
  [WEFT_FINDING_LOCK_CONTENTION] = { "Lock contention", weft_write_contention },
  [WEFT_FINDING_LOCK_CONVOY] = { "Lock convoy", weft_write_contention },
  [WEFT_FINDING_SPINNING] = { "Spinning", weft_write_spinning },
  [WEFT_FINDING_OVERSUBSCRIPTION] = { "Out of CPU", weft_write_oversubscription },
  [WEFT_FINDING_CPU_THROTTLING] = { "CPU throttling", weft_write_throttling },
  [WEFT_FINDING_UNEVEN_WORK] = { "Uneven work", weft_write_uneven_work },
  [WEFT_FINDING_BOTTLENECK_THREAD] = { "Bottleneck", weft_write_bottleneck },
  [WEFT_FINDING_SLOW_IO] = { "Slow I/O", weft_write_slow_io },
  [WEFT_FINDING_SLEEP_POLLING] = { "Sleep polling", weft_write_sleep_polling },
  [WEFT_FINDING_THUNDERING_HERD] = { "Thundering herd", weft_write_herd },
  [WEFT_FINDING_LOOP_STALL] = { "Stalled event loop", weft_write_loop_stall },
  [WEFT_FINDING_SLOW_PEER] = { "Slow peer", weft_write_slow_peer },
  [WEFT_FINDING_GC_PAUSES] = { "GC pauses", weft_write_gc_pauses },
};

const char *
weft_finding_kind_label (WeftFindingKind kind)
{
  return kinds[kind].label;
}

WeftWords *
weft_finding_words (const WeftFinding *finding)
{
  WeftWords *words = weft_words_new ();

  if (finding->go_site != NULL)
    weft_write_of_goroutines (words, finding);
  else if (finding->kernel_lock != NULL)
    weft_write_kernel_spinning (words, finding);
  else
    kinds[finding->kind].write (words, finding);
  weft_words_add_gain (words, finding);
  return words;
}

char *
weft_finding_title (const WeftFinding *finding)
{
  g_autoptr (WeftWords) words = weft_finding_words (finding);

  return g_strconcat (kinds[finding->kind].label, ": ", words->headline, NULL);
}

char *
weft_finding_message (const WeftFinding *finding)
{
  g_autoptr (WeftWords) words = weft_finding_words (finding);

  return g_strconcat (kinds[finding->kind].label, ": ", words->headline, ". ", words->details->str,
                      words->advice != NULL ? " " : NULL, words->advice, NULL);
}

void
weft_words_add_hot_spot (WeftWords *self, const WeftHotSpot *spot, const char *whose)
{
  const char *code = weft_say_hot_spot (self, spot);

  if (code != NULL)
    weft_words_add (self, "%s of %s CPU time is in %s.", weft_say_share (self, spot->share, 1), whose, code);
}

#include "collect/import/caveats.h"

#include "trace/util/text.h"

static void
add_counted (WeftWriter *writer, const char *before, guint64 count, const char *after)
{
  g_autofree char *number = weft_text_count (count);
  g_autofree char *sentence = g_strconcat (before, " (", number, ")", after, NULL);

  if (count > 0)
    weft_writer_add_limit (writer, sentence);
}

static void
add_wakeups (WeftWriter *writer, const WeftSurveyFacts *facts, const WeftTranslation *translation)
{
  if (facts->n_wakings == 0 && facts->n_wakeups == 0)
    weft_writer_add_limit (writer,
                           "The trace has no wake-ups, so a wait includes the time spent ready after it, "
                           "and has no waker. Trace sched_waking too.");
  else if (facts->n_wakings == 0)
    weft_writer_add_limit (writer, "The trace has sched_wakeup but no sched_waking, so a wake-up sent from "
                                   "another CPU can show as an interrupt.");
  add_counted (
      writer, "Some wake-ups", translation->n_uncertain_wakers,
      " may name a bystander as the waker: without flags, an interrupt cannot be told from the task that "
      "it interrupted. Import the "
      "perf.data or trace.dat itself, text with the flags column, or a Perfetto trace with compact_sched.");
}

static void
add_damage (WeftWriter *writer, const WeftSurveyFacts *facts, const WeftTranslation *translation)
{
  g_autofree char *length = weft_text_duration (facts->covered_ns - facts->first_ns);
  g_autofree char *overwritten = g_strdup_printf (
      "The first %s of the trace is left out, since some CPUs' events had been overwritten. Trace with a "
      "larger buffer.",
      length);

  if (facts->covered_ns > facts->first_ns)
    weft_writer_add_limit (writer, overwritten);
  add_counted (writer, "Some switches", translation->n_unmatched_switches,
               " do not follow from the one before on their CPU, so the time around them is unknown. Trace "
               "every task, without a filter.");
  add_counted (writer, "Some switches", translation->n_overlaps,
               " put a thread on a CPU just before it left another, and were moved to that moment. Trace "
               "with a clock that all CPUs share.");
  add_counted (writer, "Some wake-ups", translation->n_wakeups_elsewhere,
               " go to a CPU that has no events, so the time after them is unknown. Trace every CPU.");
  add_counted (writer, "Some events", facts->n_damaged, " are damaged and were left out.");
  add_counted (writer, "Some events", facts->n_late,
               " are out of order and were moved up to the one before. Import one trace at a time, made with "
               "a clock that all CPUs share.");
}

void
weft_caveats_write (WeftWriter *writer, const WeftSurveyFacts *facts, const WeftTranslation *translation)
{
  if (facts->has_counter_clock)
    weft_writer_add_limit (writer,
                           "The trace's clock has no unit, and each tick is shown as a nanosecond, so "
                           "the times are not real. Trace with the clock mono.");
  weft_writer_add_limit (
      writer, facts->has_chains ? "An imported trace names no locks or files and has no CPU samples, and "
                                  "its stacks are as perf unwound them. `weft record` gives more."
                                : "The trace has no stacks or CPU samples and does not say what a thread "
                                  "waits for. `weft record` gives these.");
  add_wakeups (writer, facts, translation);
  add_damage (writer, facts, translation);
  if (!translation->knows_processes)
    weft_writer_add_limit (writer, "The trace does not say which process a thread belongs to, so each thread "
                                   "is shown as its own.");
}

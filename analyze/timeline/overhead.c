#include "analyze/timeline/overhead.h"

#include "analyze/stacks/shares.h"

/* What a switch and its wake-up add to the program's own CPU time: half of the time that `./run bench
 * handoff` shows as added to a hand-off, rounded down. The privileged perf engine has the kernel copy a stack
 * for each. */
static const struct
{
  const char *engine;
  gboolean sees_wakes;
  double switch_ns;
} costs[] = {
  { "bpf", TRUE, 1000 },
  { "perf", TRUE, 14000 },
  { "perf", FALSE, 2000 },
};

static double
find_switch_ns (const WeftRecording *recording)
{
  const gboolean sees_wakes = weft_recording_number (recording, WEFT_PROPERTY_WAKEUPS) != 0;

  for (gsize i = 0; i < G_N_ELEMENTS (costs); i++)
    if (g_str_equal (weft_recording_text (recording, WEFT_PROPERTY_ENGINE), costs[i].engine)
        && costs[i].sees_wakes == sees_wakes)
      return costs[i].switch_ns;
  return 0;
}

/* The added time is spread over the CPUs that are busy. A program that keeps less than one busy loses at most
 * all of it, however little it does between two switches. */
gboolean
weft_overhead_is_notable (const WeftSummary *summary)
{
  const WeftThreadTotal *total = weft_summary_total (summary);
  const double added_ns =
      (double) total->n_switches * find_switch_ns (weft_timeline_recording (weft_summary_timeline (summary)));
  const gint64 taken_ns = MAX (total->state_ns[WEFT_STATE_RUNNING], weft_summary_elapsed_ns (summary));

  return taken_ns >= WEFT_FLOOR_NS && WEFT_IS (WEFT_NOTABLE, added_ns, (double) taken_ns - added_ns);
}

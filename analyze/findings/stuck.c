/* What deadlocks and hangs share. */
#include "analyze/findings/deadlock.h"

WeftFinding *
weft_stuck_finding_add (WeftDiagnosis *diagnosis, WeftFindingKind kind, GArray *links, WeftGap during)
{
  const gint64 shown_ns = MAX (during.begin_ns, weft_timeline_from_ns (diagnosis->timeline));
  WeftFinding *finding =
      weft_diagnosis_add (diagnosis, kind, shown_ns - WEFT_HALF_WINDOW_NS, shown_ns + WEFT_HALF_WINDOW_NS);

  finding->deadlock = (WeftDeadlock){ during.begin_ns, during.end_ns };
  finding->chain = g_array_ref (links);
  finding->lock = g_array_index (links, WeftWaitLink, 0).lock;
  return finding;
}

void
weft_stuck_finding_count (WeftFinding *finding, const WeftWaitLink *link, gboolean is_member)
{
  const WeftTimeline *timeline = finding->diagnosis->timeline;
  const gint64 stuck_ns =
      MIN (link->until_ns, weft_timeline_to_ns (timeline))
      - MAX (MAX (link->since_ns, finding->deadlock.since_ns), weft_timeline_from_ns (timeline));

  if (is_member)
    g_ptr_array_add (finding->threads, (gpointer) link->thread);
  if (stuck_ns <= 0)
    return;
  weft_waits_mark_stuck (finding->diagnosis->waits, link->thread, link->cause);
  finding->cost_ns = weft_add_ns (finding->cost_ns, stuck_ns);
  if (!is_member && finding->deadlock.n_behind++ == 0)
    finding->deadlock.behind = link->thread;
}

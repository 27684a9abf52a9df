/* Which findings are worth a reader's time, and in what order: by what their fixes gain, and the delay that
 * they cause to clients. */
#include "analyze/findings/detectors.h"

/* The share of the time that the fix saves. A stall of a second weighs as much as half the throughput. */
static double
measure_worth (const WeftFinding *finding)
{
  /* A bound counts as the gain of halving the stage's work. */
  const double gain = finding->gain.is_bound ? MIN (finding->gain.expected, 2) : finding->gain.expected;
  const double saved = gain > 0 ? 1 - 1 / gain : 0;
  const double stall =
      finding->serves_clients ? WEFT_MOST * MIN ((double) finding->delay_ns / WEFT_STALL_NS, 1) : 0;

  return MAX (saved, weft_finding_stalls_clients (finding) ? MAX (stall, WEFT_NOTABLE) : 0);
}

/* Threads also queue when they wake each other onto one CPU, and then more CPUs give little. */
static gboolean
needs_more_cpus (const WeftFinding *finding)
{
  return weft_finding_lacks_cpu (finding) && weft_gain_is (WEFT_MUCH, finding->gain.high);
}

static gboolean
is_kept (const WeftFinding *finding)
{
  if (finding->weight == WEFT_WEIGHT_PLAIN)
    return TRUE;
  if (finding->gain.expected == 0)
    return finding->weight == WEFT_WEIGHT_MARKED;
  /* Where nothing else shows a fault, the gain must stand clear of the replay's own error. */
  if (finding->weight == WEFT_WEIGHT_SLIGHT)
    return weft_gain_is (1 - WEFT_NEARLY_ALL, finding->gain.low);
  return weft_gain_is (WEFT_NOTABLE, finding->gain.expected) || needs_more_cpus (finding);
}

/* One with no prediction comes after those that are known to matter, and before those known not to. */
static double
rank (const WeftFinding *finding)
{
  const double worth = measure_worth (finding);

  if (weft_finding_is_stuck (finding))
    return 2 + (finding->kind == WEFT_FINDING_DEADLOCK);
  if (worth >= WEFT_NOTABLE)
    return worth;
  return finding->gain.expected == 0 ? WEFT_NOTABLE : WEFT_LITTLE * needs_more_cpus (finding);
}

static int
compare_costs (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftFinding *const *) left)->cost_ns, (*(WeftFinding *const *) right)->cost_ns);
}

static int
compare_ranks (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (rank (*(WeftFinding *const *) left), rank (*(WeftFinding *const *) right));
}

static void
add_delay (WeftFinding *finding)
{
  for (guint i = 0; finding->kind != WEFT_FINDING_THUNDERING_HERD && i < finding->sites->len; i++)
    {
      const GPtrArray *waits = ((const WeftSite *) finding->sites->pdata[i])->waits;

      for (guint k = 0; k < waits->len; k++)
        finding->delay_ns = MAX (finding->delay_ns, ((const WeftWaitTotal *) waits->pdata[k])->max_ns);
    }
}

void
weft_findings_rank (WeftDiagnosis *diagnosis)
{
  GPtrArray *findings = diagnosis->findings;

  g_ptr_array_sort (findings, compare_costs);
  weft_gains_predict (diagnosis);
  for (guint i = findings->len; i-- > 0;)
    if (is_kept (findings->pdata[i]))
      add_delay (findings->pdata[i]);
    else
      g_ptr_array_remove_index (findings, i);
  g_ptr_array_sort (findings, compare_ranks);
}

/* Peers that wait for the slowest of them. */
#include "analyze/findings/uneven.h"

/* Takes @found, which may be NULL. Returns whether it was worth keeping. */
static gboolean
keep_if_uneven (WeftDiagnosis *diagnosis, WeftFinding *found)
{
  g_autoptr (WeftFinding) finding = found;

  if (finding == NULL || !weft_diagnosis_minds (diagnosis, finding->cost_ns, WEFT_NOTABLE))
    return FALSE;
  finding->weight = WEFT_IS (WEFT_MUCH, finding->cost_ns, finding->imbalance.whole_ns)
                            && (finding->imbalance.meeting == WEFT_MEETING_SPINNING_BARRIER
                                || !weft_diagnosis_is_out_of_cpu (diagnosis))
                        ? WEFT_WEIGHT_MARKED
                        : WEFT_WEIGHT_SLIGHT;
  finding->hot = weft_diagnosis_hot_spot (diagnosis, finding->threads->pdata[0]);
  /* When they take turns at being late, it is the split and no thread that is at fault. */
  if (finding->imbalance.n_rounds == 0
      || WEFT_IS (WEFT_MOST, finding->imbalance.n_led, finding->imbalance.n_rounds))
    g_ptr_array_add (finding->culprits, finding->threads->pdata[0]);
  g_ptr_array_add (diagnosis->findings, g_steal_pointer (&finding));
  return TRUE;
}

void
weft_detect_uneven_work (WeftDiagnosis *diagnosis)
{
  if (!keep_if_uneven (diagnosis, weft_uneven_at_spinning_barrier (diagnosis))
      && !keep_if_uneven (diagnosis, weft_uneven_at_barrier (diagnosis)))
    keep_if_uneven (diagnosis, weft_uneven_in_batches (diagnosis));
}

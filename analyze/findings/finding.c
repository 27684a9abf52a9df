#include "analyze/findings/diagnosis.h"

static const char *const names[WEFT_N_FINDING_KINDS] = {
  [WEFT_FINDING_DEADLOCK] = "deadlock",
  [WEFT_FINDING_HANG] = "hang",
  [WEFT_FINDING_LOCK_CONTENTION] = "lock_contention",
  [WEFT_FINDING_LOCK_CONVOY] = "lock_convoy",
  [WEFT_FINDING_SPINNING] = "spinning",
  [WEFT_FINDING_OVERSUBSCRIPTION] = "oversubscription",
  [WEFT_FINDING_CPU_THROTTLING] = "cpu_throttling",
  [WEFT_FINDING_UNEVEN_WORK] = "uneven_work",
  [WEFT_FINDING_BOTTLENECK_THREAD] = "bottleneck_thread",
  [WEFT_FINDING_SLOW_IO] = "slow_io",
  [WEFT_FINDING_SLEEP_POLLING] = "sleep_polling",
  [WEFT_FINDING_THUNDERING_HERD] = "thundering_herd",
  [WEFT_FINDING_LOOP_STALL] = "loop_stall",
  [WEFT_FINDING_SLOW_PEER] = "slow_peer",
  [WEFT_FINDING_GC_PAUSES] = "gc_pauses",
};

WeftFinding *
weft_finding_new (const WeftDiagnosis *diagnosis, WeftFindingKind kind, gint64 from_ns, gint64 to_ns)
{
  WeftFinding *self = g_new0 (WeftFinding, 1);

  self->kind = kind;
  self->diagnosis = diagnosis;
  self->threads = g_ptr_array_new ();
  self->culprits = g_ptr_array_new ();
  self->sites = g_ptr_array_new ();
  self->from_ns = MAX (from_ns, weft_timeline_from_ns (diagnosis->timeline));
  self->to_ns = MIN (to_ns, weft_timeline_to_ns (diagnosis->timeline));
  return self;
}

void
weft_finding_free (WeftFinding *self)
{
  if (self == NULL)
    return;
  g_ptr_array_unref (self->threads);
  g_ptr_array_unref (self->culprits);
  g_ptr_array_unref (self->sites);
  g_clear_pointer (&self->chain, g_array_unref);
  g_clear_pointer (&self->pauses, g_array_unref);
  g_free (self);
}

const char *
weft_finding_kind_name (WeftFindingKind kind)
{
  return names[kind];
}

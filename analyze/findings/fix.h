/* What the fix of a finding takes away from the recording, as a change to replay. */
#pragma once

#include "analyze/findings/diagnosis.h"
#include "analyze/graph/replay.h"

/* How a doubt is settled. */
typedef enum
{
  WEFT_OUTLOOK_LOW,
  WEFT_OUTLOOK_EXPECTED,
  WEFT_OUTLOOK_HIGH,
} WeftOutlook;

/* Each returns a change whose arrays the caller clears. This one leaves all as it was. */
WeftChange weft_change_none (const WeftDiagnosis *diagnosis);
WeftChange weft_change_endless_cpus (const WeftDiagnosis *diagnosis);
WeftChange weft_change_fix (const WeftFinding *finding, WeftOutlook outlook);
void weft_change_clear (WeftChange *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeftChange, weft_change_clear)

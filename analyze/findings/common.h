/* What the rules for every kind of finding share. */
#pragma once

#include "analyze/findings/diagnosis.h"
#include "trace/text.h"

/* Less waiting than this is not worth a reader's time, whatever its share. */
#define WEFT_FINDINGS_FLOOR_NS (50 * WEFT_NS_PER_MS)

gint64 weft_findings_elapsed_ns (const WeftDiagnosis *diagnosis);
/* Returns: (transfer container): the summary's totals by thread index. */
const WeftThreadTotal **weft_findings_index_totals (const WeftDiagnosis *diagnosis);
/* Whether the selected threads kept nearly all the CPUs busy. */
gboolean weft_findings_is_out_of_cpu (const WeftDiagnosis *diagnosis);
/* Adds an empty finding to @diagnosis, which owns it. The window is cut to the range. */
WeftFinding *weft_findings_add (WeftDiagnosis *diagnosis, WeftFindingKind kind, gint64 from_ns, gint64 to_ns);

/* Writes a timeline in the formats of other tools. docs/export.md specifies them. Each reads the timeline
 * once, and its memory follows the threads and stacks, not the events. */
#pragma once

#include <stdio.h>

#include "analyze/timeline/timeline.h"

typedef struct
{
  const char *name;
  gboolean is_binary;
  /* The caller flushes @out and checks it for write errors. */
  gboolean (*write) (WeftTimeline *timeline, FILE *out, GError **error);
} WeftExport;

extern const WeftExport weft_perfetto_export;
extern const WeftExport weft_folded_export;
extern const WeftExport weft_pprof_export;

/* @name may be in any letter case. Sets WEFT_ERROR_USAGE for an unknown one, and for NULL. */
const WeftExport *weft_export_find (const char *name, GError **error);

/* Returns: (transfer full): printable text such as "mutex ledger_lock". */
char *weft_export_name_wait (const WeftCause *cause);

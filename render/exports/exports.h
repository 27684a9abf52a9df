/* Writes a timeline in the formats of other tools. docs/export.md specifies them.  */
#pragma once

#include <stdio.h>

#include "analyze/markers/marks.h"

typedef struct
{
  const char *name;
  gboolean is_binary;
  /* The caller flushes @out and checks it for write errors. */
  gboolean (*write) (WeftTimeline *timeline, FILE *out, GError **error);
} WeftExport;

extern const WeftExport weft_perfetto_export;
extern const WeftExport weft_pftrace_export;
extern const WeftExport weft_folded_export;
extern const WeftExport weft_pprof_export;

/* @name may be in any letter case. Sets WEFT_ERROR_USAGE for an unknown one, and for NULL. The ending of
 * @path chooses between Perfetto's two forms. */
const WeftExport *weft_export_find (const char *name, const char *path, GError **error);

/* Returns: (transfer full): printable text such as "mutex ledger_lock". */
char *weft_export_name_wait (const WeftCause *cause);
/* Returns: (transfer full): its text, or else as in "flag 3". */
char *weft_export_name_mark (const WeftMark *mark);

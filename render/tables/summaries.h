/* The tables of `weft report --summary`. docs/export.md describes them. */
#pragma once

#include <stdio.h>

#include "analyze/findings/diagnosis.h"

typedef struct
{
  guint types; /* a bit for each */
  gboolean xml;
} WeftSummaryChoice;

/* NULL after the last. */
const char *weft_summaries_type_name (guint index);
/* Adds the types in @list, which has commas between them. Sets WEFT_ERROR_USAGE for one that is none. */
gboolean weft_summaries_choose (WeftSummaryChoice *choice, const char *list, GError **error);

/* Writes the chosen tables to @out, one after the other. The caller checks it for write errors. */
gboolean weft_summaries_print (const WeftDiagnosis *diagnosis, const WeftSummaryChoice *choice, FILE *out,
                               GError **error);
/* Writes a file for each into @folder, which is made if it is missing. @recording is the path that was
 * opened. Returns: (transfer full): the files' paths, or NULL with @error set. */
GPtrArray *weft_summaries_save (const WeftDiagnosis *diagnosis, const WeftSummaryChoice *choice,
                                const char *recording, const char *folder, GError **error);

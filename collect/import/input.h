/* Tells the kinds of trace apart by their first bytes, and gets the events of each. */
#pragma once

#include "collect/import/import.h"
#include "collect/import/survey.h"

#define WEFT_INPUT_ADVICE                                                                                    \
  "give it a Perfetto trace, a trace.dat, a perf.data, or the text of ftrace, atrace, `trace-cmd report` "   \
  "or `perf script`"

/* Gives all of the trace to @survey; text goes through @splitter, which must feed it. */
gboolean weft_input_read (const WeftImportRequest *request, WeftSplitter *splitter, WeftSurvey *survey,
                          GError **error);

/* Returns: (transfer full): a file without a name, beside the recording, since /tmp is often in memory. */
FILE *weft_input_open_scratch (const WeftImportRequest *request, GError **error);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FILE, fclose)

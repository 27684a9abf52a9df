/* Perfetto's traces: cuts the stream into packets, unpacks those that are compressed, and reads them. */
#pragma once

#include "collect/import/survey.h"

typedef struct WeftPftrace WeftPftrace;

/* Whether a trace that begins with these bytes is one. */
gboolean weft_pftrace_matches (const char *bytes, gsize size);

/* Takes @scratch. @request and @survey must outlive the result. */
WeftPftrace *weft_pftrace_new (const WeftImportRequest *request, WeftSurvey *survey, FILE *scratch);
void weft_pftrace_free (WeftPftrace *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftPftrace, weft_pftrace_free)

/* Takes pieces of any size. All of them so far may unpack to @max_bytes. */
gboolean weft_pftrace_feed (WeftPftrace *self, const char *bytes, gsize size, guint64 max_bytes,
                            GError **error);
/* Gives the events to the survey, in order of time. */
gboolean weft_pftrace_finish (WeftPftrace *self, GError **error);

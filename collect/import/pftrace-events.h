/* The ftrace events in Perfetto's packets. Each CPU's come in bundles, so they are set aside and sorted. */
#pragma once

#include "collect/import/survey.h"
#include "collect/import/wire.h"

typedef struct WeftPftraceEvents WeftPftraceEvents;

/* Takes @scratch. @request and @survey must outlive the result. */
WeftPftraceEvents *weft_pftrace_events_new (const WeftImportRequest *request, WeftSurvey *survey,
                                            FILE *scratch);
void weft_pftrace_events_free (WeftPftraceEvents *self);

/* What is damaged in @packet is counted and left out. */
void weft_pftrace_events_read (WeftPftraceEvents *self, WeftBytes packet);
/* The bytes that are set aside, and the threads whose process is known. */
guint64 weft_pftrace_events_size (const WeftPftraceEvents *self);
guint weft_pftrace_events_n_threads (const WeftPftraceEvents *self);

/* Gives the events to the survey. @is_cut says that the trace ends within a packet. */
gboolean weft_pftrace_events_finish (WeftPftraceEvents *self, gboolean is_cut, GError **error);

/* perf's own records of thread lifecycle, names and executable mappings. */
#pragma once

#include "collect/engines/perf/rings.h"

#define WEFT_SIDEBAND_MAX_RECORD_BYTES (PATH_MAX + 256)

struct perf_event_attr weft_sideband_event (void);

/* Applies a birth, a rename, an exec or a mapping, if it is a target's. Exits are left to the caller, since a
 * thread still runs, and wakes others, after perf has reported its exit. */
void weft_sideband_deliver (WeftTasks *tasks, guint cpu, gint64 time_ns,
                            const struct perf_event_header *header);
/* The thread that a PERF_RECORD_FORK or a PERF_RECORD_EXIT is about. */
pid_t weft_sideband_subject (const struct perf_event_header *header);
/* The thread that gets the CPU in a PERF_RECORD_SWITCH_CPU_WIDE of a switch-out. */
pid_t weft_sideband_next (const struct perf_event_header *header);
/* For a source with events on each thread. The kernel takes those off a program that gains privilege at its
 * exec, and reports that as an exit. Then this writes a limit, that the program @consequence, and is TRUE. */
gboolean weft_sideband_is_privileged_exec (WeftSourceContext *context, const struct perf_event_header *header,
                                           const char *consequence);
/* The thread that was running when any record but a sample was written. */
pid_t weft_sideband_current (const struct perf_event_header *header);

/* Rings that deliver these records from every CPU. It takes CAP_PERFMON, and no descriptor for any thread.
 * The source may have events on each thread as well. */
WeftPerfRings *weft_sideband_rings_new (WeftSourceContext *context, gboolean has_thread_events,
                                        GError **error);

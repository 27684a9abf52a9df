/* One perf ring on each CPU, and the events that write to them. */
#pragma once

#include <linux/perf_event.h>

#include "collect/engines/source.h"

typedef struct WeftPerfRings WeftPerfRings;

#define WEFT_PERF_EVERY_TASK ((pid_t) -1)

typedef struct
{
  /* @header lasts only for the call. */
  void (*record) (gpointer data, guint cpu, gint64 time_ns, const struct perf_event_header *header);
  gboolean only_stacks; /* its loss costs stacks and samples, but makes no time unknown */
  gsize ring_bytes;     /* wanted; many CPUs or a low limit on locked memory make it less */
  gsize max_record_bytes;
  gboolean has_ids; /* its events have PERF_SAMPLE_ID, which follows the time */
  /* Takes over the counting of loss, which then makes no time unknown. May be NULL. */
  void (*lost) (gpointer data, guint64 n_lost);
  gboolean is_cpu_wide; /* all its events are for WEFT_PERF_EVERY_TASK */
} WeftPerfHandler;

/* Adds the rings to the orderer. @context and @handler must outlive the result. */
WeftPerfRings *weft_perf_rings_new (WeftSourceContext *context, const WeftPerfHandler *handler, gpointer data,
                                    GError **error);
void weft_perf_rings_free (WeftPerfRings *self);
/* The bytes that each ring got. */
gsize weft_perf_rings_size (const WeftPerfRings *self);

/* An event that every ring can hold: each of its records starts or ends with the task and the time. */
struct perf_event_attr weft_perf_event (guint32 type, guint64 config);
/* Opens @attr on each CPU, for @tid and what it creates, or for WEFT_PERF_EVERY_TASK. @family is the thread's
 * process, or 0. @filter is a constant for a tracepoint, or NULL. Returns 0, or an errno with nothing opened.
 */
int weft_perf_rings_add (WeftPerfRings *self, const struct perf_event_attr *attr, pid_t family, pid_t tid,
                         const char *filter);
/* Closes the events of @family on all rings, and with them those that its descendants inherited. */
void weft_perf_close_family (WeftSourceContext *context, pid_t family);
/* Opens the events for every task again, on all rings of a CPU that has been offline. */
gboolean weft_perf_restore_cpu (WeftSourceContext *context, int cpu);
/* These return a descriptor, or -1 with errno set. The first leaves out what an older kernel refuses. */
int weft_perf_open (struct perf_event_attr attr, pid_t tid, int cpu);
int weft_perf_open_in_group (const struct perf_event_attr *attr, pid_t tid, int cpu, int leader);
/* Whether events may cover every task. */
gboolean weft_perf_may_trace (GError **error);
/* Returns 0 or an errno: whether @attr could be opened. */
int weft_perf_try (const struct perf_event_attr *attr, pid_t tid);

/* Sets an error that explains @code, an errno of perf_event_open, and returns FALSE. */
gboolean weft_perf_fail (GError **error, int code, const char *what);

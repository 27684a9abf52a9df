/* Trace mode: records the calls that libweft's hooks count. docs/tracing.md has the rules. */
#pragma once

#include "collect/api/call-area.h"
#include "collect/engines/source.h"

typedef struct WeftCallSource WeftCallSource;
typedef struct WeftTracedProgram WeftTracedProgram;

/* @context must outlive the result. */
WeftCallSource *weft_call_source_new (WeftSourceContext *context);
/* Free its programs first. */
void weft_call_source_free (WeftCallSource *self);

/* Tells the programs that announce themselves at @listener from another pid namespace that they are traced.
 */
void weft_call_source_add_listener (WeftCallSource *self, const char *listener);
void weft_call_source_remove_listener (WeftCallSource *self, const char *listener);
/* Tells programs that are about to start whether the recording is paused. */
void weft_call_source_show_pause (WeftCallSource *self);
/* Writes what the sums have gained, up to the time that the stream has reached. */
void weft_call_source_store (WeftCallSource *self, gint64 time_ns);
/* The same for the last time, with the calls that are still open. */
void weft_call_source_finish (WeftCallSource *self, gint64 time_ns);
/* Says why a process that is being attached will have no calls. */
void weft_call_source_miss_library (WeftCallSource *self, const WeftProcess *process);
/* For a process that joins by itself, and is believed about its mappings from now on: whether it has calls
 * that are not all written. @name, which may be NULL, then gets its name. */
gboolean weft_call_source_welcome (WeftCallSource *self, pid_t pid, char **name);
void weft_call_source_write_limits (const WeftCallSource *self);
/* Keeps the ids that it holds. */
void weft_call_source_after_sweep (const WeftCallSource *self);

/* Switches tracing on in the area @header, which @fd identifies. Returns NULL if that has no room for calls.
 */
WeftTracedProgram *weft_traced_program_new (WeftCallSource *source, WeftAreaHeader *header, int fd, pid_t pid,
                                            gboolean is_attached);
void weft_traced_program_free (WeftTracedProgram *self);
/* After each drain: takes in new functions and bars, and tells the program of pauses. */
void weft_traced_program_step (WeftTracedProgram *self);

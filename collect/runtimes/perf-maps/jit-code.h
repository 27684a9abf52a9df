/* One process's generated code: which name each address has had, and the locations that stand for them.
 *
 * A map has no times, so all that is known of an entry is that it came between two reads. Where it takes
 * another's place, frames from between those reads get no name. */
#pragma once

#include "collect/runtimes/perf-maps/perf-map.h"
#include "trace/definitions.h"

typedef struct WeftJitCode WeftJitCode;

/* What has become of the stack ids that a source may have cached. */
typedef enum
{
  WEFT_JIT_IDS_GOOD,
  WEFT_JIT_IDS_NAMELESS, /* new ones would have more names */
  WEFT_JIT_IDS_WRONG,
} WeftJitIds;

typedef struct
{
  guint64 n_places;
  guint64 n_named;
} WeftJitCounts;

/* @serial tells it from every other in the recording. The pointers must outlive the result. */
WeftJitCode *weft_jit_code_new (WeftWriter *writer, WeftDefinitions *definitions, WeftRuntime runtime,
                                guint32 serial);
void weft_jit_code_free (WeftJitCode *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftJitCode, weft_jit_code_free)

/* The location of a frame that was at @address at @time_ns. Its name may follow. */
guint32 weft_jit_code_locate (WeftJitCode *self, guint64 address, gint64 time_ns);
/* Takes in an entry that was read at @now_ns. FALSE if it only repeats one. */
gboolean weft_jit_code_add (WeftJitCode *self, const WeftPerfMapEntry *entry, gint64 now_ns);
/* Ends a read, which may have left more to come. Returns what has happened since the one before. */
WeftJitIds weft_jit_code_end_read (WeftJitCode *self, gboolean is_behind);
/* For a map that can no longer be followed: no later frame gets a name. */
void weft_jit_code_abandon (WeftJitCode *self);

guint weft_jit_code_n_entries (const WeftJitCode *self);
WeftJitCounts weft_jit_code_counts (const WeftJitCode *self);
void weft_jit_code_after_sweep (WeftJitCode *self);

/* The text of a perf map: lines of "START SIZE NAME", in which a JIT says what it has put where. */
#pragma once

#include "collect/runtimes/runtime.h"

#define WEFT_PERF_MAP_MAX_LINE_BYTES 4096

typedef struct
{
  guint64 start;
  guint64 size;     /* not 0, and the end does not wrap */
  const char *name; /* not empty; lasts for the call */
} WeftPerfMapEntry;

typedef void (*WeftPerfMapFunc) (gpointer data, const WeftPerfMapEntry *entry);

/* Starts as zeros. */
typedef struct
{
  gsize length;
  char line[WEFT_PERF_MAP_MAX_LINE_BYTES + 1];
} WeftPerfMapParser;

/* Takes the next piece of a map, which may be any bytes. A line counts once its end has come. Malformed lines
 * are skipped, and long ones are shortened. */
void weft_perf_map_parse (WeftPerfMapParser *self, const char *bytes, gsize size, WeftPerfMapFunc func,
                          gpointer data);

typedef struct
{
  char *function;
  char *file; /* or NULL */
  guint line; /* where the function begins, or 0 */
} WeftJitName;

/* Rewrites an entry's name as the program's author knows it. The runtime's own code begins with
 * WEFT_JIT_STUB_PREFIX. */
WeftJitName weft_jit_name_tidy (WeftRuntime runtime, const char *name);
void weft_jit_name_clear (WeftJitName *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeftJitName, weft_jit_name_clear)

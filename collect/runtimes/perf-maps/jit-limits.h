/* Why generated code lacks names, and how to get them. */
#pragma once

#include "collect/runtimes/perf-maps/jit-code.h"
#include "collect/runtimes/perf-maps/map-file.h"

/* What is known about one process's names. */
typedef struct
{
  pid_t pid;
  WeftRuntime runtime;
  WeftMapState state;
  gboolean made_code;   /* rather than only inherited it, as a child does between fork and exec */
  gboolean is_left_out; /* another runtime was chosen */
  gboolean is_read;     /* from outside, so that it needs no map */
  gboolean keeps_code;  /* a JVM that never reuses an address */
  WeftJitCounts counts;
} WeftJitStanding;

/* Starts as zeros. Holds the first process with each kind of trouble, so that a thousand give one sentence.
 */
typedef struct
{
  pid_t nameless[WEFT_N_RUNTIMES];
  pid_t left_out;
  pid_t foreign;
  pid_t too_large;
  pid_t reusing;
} WeftJitLimits;

/* Fills in how a live JVM was started. */
void weft_jit_standing_read_flags (WeftJitStanding *self);

void weft_jit_limits_add (WeftJitLimits *self, const WeftJitStanding *standing);
void weft_jit_limits_write (const WeftJitLimits *self, WeftWriter *writer);

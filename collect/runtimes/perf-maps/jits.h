/* Names the generated code of all targets from their perf maps. */
#pragma once

#include "collect/runtimes/perf-maps/jit-code.h"
#include "collect/unwind/address-space.h"

typedef struct WeftJits WeftJits;

typedef struct
{
  /* The time of the event that is being recorded. */
  gint64 (*time_ns) (gpointer data);
  /* The stack ids that were given out for @pid must not be used for new events. */
  void (*ids_changed) (gpointer data, pid_t pid, WeftJitIds ids);
  gpointer data;
} WeftJitsHost;

/* Only the maps of @runtime are read, and those of programs that are not recognized. The pointers must
 * outlive the result. */
WeftJits *weft_jits_new (WeftWriter *writer, WeftDefinitions *definitions, WeftRuntime runtime,
                         const WeftJitsHost *host);
void weft_jits_free (WeftJits *self);

/* Hears of each new entry as the map has it, when it is read: for the JVM, long after the method was made. */
typedef void (*WeftJitEntryFunc) (gpointer data, pid_t pid, const WeftPerfMapEntry *entry);
void weft_jits_on_entry (WeftJits *self, WeftJitEntryFunc func, gpointer data);

/* Starts to follow the map of a process that has anonymous code. */
void weft_jits_notice (WeftJits *self, const WeftAddressSpace *space);
/* Call it before @space is freed, or emptied by an exec. */
/* Its runtime is read from outside, so a map that is missing is no limit. */
void weft_jits_excuse (WeftJits *self, const WeftAddressSpace *space);
void weft_jits_leave (WeftJits *self, const WeftAddressSpace *space);
guint32 weft_jits_locate (WeftJits *self, const WeftAddressSpace *space, guint64 address);

/* Reads what is new in the maps. It must come after the events that are recorded next have happened. */
void weft_jits_read (WeftJits *self);
/* The same, however much there is. */
void weft_jits_finish (WeftJits *self);
/* Says how to get the names that are missing. */
void weft_jits_write_limits (const WeftJits *self, WeftWriter *writer);
void weft_jits_after_sweep (WeftJits *self);

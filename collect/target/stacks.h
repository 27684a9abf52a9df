/* Turns addresses in a target into the recording's modules, locations and stacks, and has them named. */
#pragma once

#include "collect/runtimes/ops.h"
#include "collect/runtimes/perf-maps/jits.h"
#include "collect/unwind/unwind.h"
#include "trace/definitions.h"

typedef struct WeftStacks WeftStacks;

/* Both arguments must outlive the result. */
WeftStacks *weft_stacks_new (WeftWriter *writer, WeftDefinitions *definitions);
/* Free every address space first. */
void weft_stacks_free (WeftStacks *self);

/* Keeps at most about @max_nodes frames, of which stacks share those that they begin with. A new stack that
 * does not fit is cut to its innermost few, or in the end to none. */
void weft_stacks_set_max_nodes (WeftStacks *self, guint max_nodes);
guint64 weft_stacks_n_shortened (const WeftStacks *self);

/* Has generated code named by @jits, which must outlive every address space. Without, it has only addresses.
 */
void weft_stacks_set_jits (WeftStacks *self, WeftJits *jits);
/* Hears of each region that a process has, and of the end of all its regions. */
void weft_stacks_notice (WeftStacks *self, const WeftAddressSpace *space, const WeftRegion *region);
void weft_stacks_leave (WeftStacks *self, const WeftAddressSpace *space);

WeftModuleCache *weft_stacks_modules (const WeftStacks *self);
guint32 weft_stacks_module (WeftStacks *self, WeftModule *module);
/* The location of a variable, or 0 when no module holds @address. */
guint32 weft_stacks_data (WeftStacks *self, const WeftAddressSpace *space, guint64 address);

typedef struct
{
  guint32 id;
  gboolean whole;
  gboolean is_shortened; /* for want of room, so its id is not to be cached */
} WeftStackRef;

WeftStackRef weft_stacks_intern (WeftStacks *self, const WeftAddressSpace *space,
                                 const WeftBacktrace *backtrace);
/* @module is that of the runtime's frames. */
WeftStackRef weft_stacks_intern_mixed (WeftStacks *self, const WeftAddressSpace *space, const char *module,
                                       const WeftMixedStack *mixed);
WeftStackRef weft_stacks_unwind (WeftStacks *self, const WeftAddressSpace *space,
                                 const WeftRegisters *registers, const WeftStackCopy *copy);

/* The stack @caller with one more frame, at @address in @region, which may be NULL. */
guint32 weft_stacks_extend (WeftStacks *self, guint32 caller, const WeftRegion *region, guint64 address);

/* Returns: (transfer container): what weft_module_cache_collect() does. */
GPtrArray *weft_stacks_collect_modules (WeftStacks *self);
/* Writes the names found so far. */
void weft_stacks_flush (WeftStacks *self);
/* Has the missing names looked up at once, for the next flush. */
void weft_stacks_hurry (WeftStacks *self);
/* The same, and returns TRUE if none is missing any more, nor with @lines any line number that a running
 * collector can afford to read. */
gboolean weft_stacks_settle (WeftStacks *self, gboolean lines);
/* Says whose lines it could not afford. */
void weft_stacks_write_put_off (const WeftStacks *self, WeftWriter *writer);
/* Waits for the remaining names. */
void weft_stacks_finish (WeftStacks *self);
/* Says which files could not be read. */
void weft_stacks_write_limits (const WeftStacks *self, WeftWriter *writer);
/* Forgets the ids that it has cached. */
void weft_stacks_after_sweep (WeftStacks *self);

/* Names locations on a thread of its own: reading debug information can take seconds, and the rings cannot
 * wait. */
#pragma once

#include "collect/symbols/symbol-file.h"
#include "trace/definitions.h"

/* How much compressed debug information is unpacked, in all, before weft_symbolizer_finish(). A library's
 * has some megabytes, and a JVM's 300 MB. */
#define WEFT_MAX_UNPACKED_BYTES (32u << 20)

typedef struct WeftSymbolizer WeftSymbolizer;

/* Separate debug files are looked for in the folders of $WEFT_DEBUG_DIRS, by default /usr/lib/debug.
 * Free it before the cache that owns the modules. */
WeftSymbolizer *weft_symbolizer_new (void);
void weft_symbolizer_free (WeftSymbolizer *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftSymbolizer, weft_symbolizer_free)

/* Never blocks. @offset is a file offset for code and an ELF virtual address for data. */
void weft_symbolizer_request (WeftSymbolizer *self, guint32 location, WeftSymbolFile *module, guint64 offset,
                              gboolean is_data);
/* Starts on the requests now, where it would first let more gather. Never blocks. */
void weft_symbolizer_hurry (WeftSymbolizer *self);
/* Writes the answers so far as SYMBOL records. Never blocks. */
void weft_symbolizer_collect (WeftSymbolizer *self, WeftDefinitions *definitions, WeftWriter *writer);
/* The same, once every request has its full answer. */
void weft_symbolizer_finish (WeftSymbolizer *self, WeftDefinitions *definitions, WeftWriter *writer);
/* The same without blocking: works towards that, and returns TRUE once it is reached. Without @lines, names
 * are enough, and with them those lines that WEFT_MAX_UNPACKED_BYTES allows. */
gboolean weft_symbolizer_settle (WeftSymbolizer *self, gboolean lines, WeftDefinitions *definitions,
                                 WeftWriter *writer);
/* Returns: (transfer none): a module whose lines are missing because of that bound, or NULL. */
const WeftSymbolFile *weft_symbolizer_first_put_off (const WeftSymbolizer *self);
/* Drops the waiting requests for locations that have been swept away. */
void weft_symbolizer_prune (WeftSymbolizer *self, const WeftDefinitions *definitions);

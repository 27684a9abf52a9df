/* Definitions in memory, by id, each with the round in which it was last used. One thread changes the store;
 * others may call weft_store_export() meanwhile. */
#pragma once

#include "trace/record.h"
#include "trace/stack-table.h"

/* A stack's node, with room for its table to grow and for those that await a sweep. */
#define WEFT_STACK_COST 64

typedef struct WeftStore WeftStore;

WeftStore *weft_store_new (void);
void weft_store_free (WeftStore *self);

/* Copies a string, module, symbol, location, stack or file, which counts as used. */
void weft_store_add (WeftStore *self, const WeftRecord *record);
gboolean weft_store_has (const WeftStore *self, WeftRecordType type, guint64 id);
/* Returns: (transfer none): its stacks, which only the store changes. */
const WeftStackTable *weft_store_stacks (const WeftStore *self);
/* These two also reach whatever those definitions are built from. */
void weft_store_use (WeftStore *self, WeftRecordType type, guint64 id);
void weft_store_use_fields (WeftStore *self, const WeftRecord *record);
void weft_store_use_ids (WeftStore *self, WeftRecordType type, const guint64 *fields);

/* What keeping a definition costs the collector. */
gsize weft_definition_cost (const WeftRecord *record);
/* That of all which were ever added. */
guint64 weft_store_total_cost (const WeftStore *self);

/* Returns the number of the round that begins. */
guint64 weft_store_begin_round (WeftStore *self);
void weft_store_drop_unused (WeftStore *self, guint64 since_round);
/* Drops a string or a file that this round has not used. Returns whether it did. */
gboolean weft_store_drop_if_unused (WeftStore *self, WeftRecordType type, guint64 id);

/* Passes on the definitions that @record needs. @done is a table of plain keys, at first empty, that keeps
 * them from being passed twice. */
void weft_store_export (WeftStore *self, const WeftRecord *record, GHashTable *done, WeftRecordFunc func,
                        gpointer data);

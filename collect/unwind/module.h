/* The ELF files that targets map, each opened once. */
#pragma once

#include "collect/symbols/symbol-file.h"

typedef struct WeftModule WeftModule;
typedef struct WeftModuleCache WeftModuleCache;

/* The cache owns its modules and keeps them to its end. */
WeftModuleCache *weft_module_cache_new (void);
void weft_module_cache_free (WeftModuleCache *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftModuleCache, weft_module_cache_free)

/* Takes in the files that have answered late. Returns: (transfer container): the WeftModules that have become
 * readable. */
GPtrArray *weft_module_cache_collect (WeftModuleCache *self);
/* Returns: (transfer none): the WeftModules whose files have yet to answer. */
const GPtrArray *weft_module_cache_awaited (const WeftModuleCache *self);

/* The path as the process saw it. */
const char *weft_module_path (const WeftModule *self);
/* In hexadecimal, or NULL. */
const char *weft_module_build_id (const WeftModule *self);
/* Returns: (transfer full): what weft_image_segments() does, or NULL for a file that could not be read. */
char *weft_module_segments (const WeftModule *self);
/* Whether the Go toolchain linked it. */
gboolean weft_module_is_go (const WeftModule *self);
/* Whether a signal handler returns to @offset. */
gboolean weft_module_is_signal_return (const WeftModule *self, guint64 offset);
/* FALSE when the mapped file could not be opened, so its code has neither names nor unwind rules. */
gboolean weft_module_is_readable (const WeftModule *self);
/* Returns: (transfer none): NULL unless it is readable. It is for the thread that records. */
const WeftImage *weft_module_image (const WeftModule *self);
/* Returns: (transfer none): NULL for a NULL @self. */
WeftSymbolFile *weft_module_symbol_file (WeftModule *self);

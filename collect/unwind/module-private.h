#pragma once

#include "collect/symbols/origin.h"
#include "collect/symbols/symbol-file.h"
#include "collect/unwind/cfi.h"
#include "collect/unwind/module.h"

/* The images and the rules are NULL while the file is unreadable, and never change once set. */
struct WeftModule
{
  char *path;
  char *build_id;
  pid_t pid; /* the process through which it was found, or 0 */
  WeftImage *image;
  WeftCfi *cfi;
  WeftSymbolFile symbol_file;
  guint64 generation;
  WeftFileStamp stamp;
  WeftJob *search; /* while its file has not answered */
};

/* The module for @mapping, opened now unless it is known; NULL for anonymous memory. */
WeftModule *weft_module_cache_get (WeftModuleCache *self, WeftOrigin *origin, const WeftMapping *mapping);
/* For weft_origin_init(). */
GPtrArray *weft_module_cache_roots (WeftModuleCache *self);

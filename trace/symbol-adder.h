/* Adds symbols to a finished recording, by writing its main part anew. */
#pragma once

#include "trace/dictionary.h"

typedef struct WeftSymbolAdder WeftSymbolAdder;

typedef struct
{
  guint64 id;
  gboolean is_data;
  const WeftFrame *frames; /* as they were: each is followed by the one that it is inlined into */
} WeftRecordedLocation;

typedef struct
{
  const char *path;
  const char *build_id; /* or NULL */
  const char *segments; /* see docs/format.md; NULL if the file could not be read */
  GArray *locations;    /* WeftRecordedLocations; never empty */
} WeftRecordedModule;

/* @path is NAME or any of its parts. Returns: (transfer full): NULL with @error set for a recording that
 * cannot be read or is still being written. */
WeftSymbolAdder *weft_symbol_adder_open (const char *path, GError **error);
void weft_symbol_adder_free (WeftSymbolAdder *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftSymbolAdder, weft_symbol_adder_free)

/* Returns: (transfer none): the WeftRecordedModules that have locations. */
const GPtrArray *weft_symbol_adder_modules (const WeftSymbolAdder *self);

/* Takes the function, file, line, displacement and loop of @frame. Depth 0 replaces what was known. */
void weft_symbol_adder_add (WeftSymbolAdder *self, guint64 location, guint depth, const WeftFrame *frame);
/* Limits that begin with @prefix become @sentence, or go if that is NULL. */
void weft_symbol_adder_replace_limit (WeftSymbolAdder *self, const char *prefix, const char *sentence);
/* Replaces the main part at once, with its owner and mode. Does nothing if no symbol was added. */
gboolean weft_symbol_adder_commit (WeftSymbolAdder *self, GError **error);

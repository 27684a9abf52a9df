/* The tables in which HotSpot describes its own structures, for debuggers. */
#pragma once

#include "collect/runtimes/peek.h"
#include "collect/symbols/image.h"

/* What libjvm.so's file tells of them. */
typedef struct WeftJvmFile WeftJvmFile;
typedef struct WeftJvmStructs WeftJvmStructs;

/* Returns: (transfer full): NULL unless @image exports the tables. */
WeftJvmFile *weft_jvm_file_new (const WeftImage *image);
void weft_jvm_file_free (WeftJvmFile *self);

/* Reads the tables of a process that maps @file at @bias. They are empty until it has filled them in. The
 * arguments must outlive the result. */
WeftJvmStructs *weft_jvm_structs_new (const WeftJvmFile *file, WeftPeek *peek, guint64 bias);
void weft_jvm_structs_free (WeftJvmStructs *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftJvmStructs, weft_jvm_structs_free)

/* A name is "Type::field" for an offset or a static field's address, "Type" for a size, or a constant's. Of
 * several with "|" between them, the first that is there counts. */
gboolean weft_jvm_structs_find (const WeftJvmStructs *self, const char *names, guint64 *value);
/* Whether the boolean -XX option is there, and on. */
gboolean weft_jvm_structs_is_on (const WeftJvmStructs *self, const char *option);
/* The address of a number that rises as each safepoint begins and ends, or 0. */
guint64 weft_jvm_structs_safepoints (const WeftJvmStructs *self);

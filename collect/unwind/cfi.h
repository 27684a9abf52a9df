/* One module's call frame information, read and compiled to rules as it is asked for. Places are offsets in
 * the file. */
#pragma once

#include "collect/unwind/machine-code.h"
#include "collect/unwind/unwind-rule.h"

typedef struct WeftCfi WeftCfi;

/* @image and @path must outlive the result. @path and @pid lead to its debug file, as in WeftDebugSearch. */
WeftCfi *weft_cfi_new (WeftImage *image, const char *path, pid_t pid);
void weft_cfi_free (WeftCfi *self);

/* @offset begins the next instruction to run if @is_interrupted, and else is the last byte of a call. */
WeftUnwindRule weft_cfi_rule (WeftCfi *self, guint64 offset, gboolean is_interrupted);
/* Returns: (transfer none): all that the file says about @offset, or NULL. */
Dwarf_Frame *weft_cfi_frame (WeftCfi *self, guint64 offset);
/* The bounds of the function, or the part of one, around @offset. FALSE where there is no information. */
gboolean weft_cfi_function (WeftCfi *self, guint64 offset, WeftCodeRange *function);

/* The table that Go's runtime unwinds by, known as pclntab, which stripping leaves: functions, lines, inlined
 * calls and frame sizes. All addresses are ELF addresses. */
#pragma once

#include "collect/symbols/debug-info.h"

typedef struct WeftGoTable WeftGoTable;

/* It points into the image. */
typedef struct
{
  guint64 entry;
  const char *name;
  gboolean is_outermost; /* nothing calls it */
  gboolean moves_sp;     /* to another stack, so its frame size does not lead to its caller */
  gboolean is_wrapper;   /* the compiler made it, and Go's own dumps leave it out */
  gboolean is_stand_in;  /* on a goroutine's stack, for the function that has left it for the system stack */
  const guint8 *record;
} WeftGoFunction;

typedef struct
{
  guint64 start;
  guint64 end;
} WeftGoRange;

gboolean weft_image_is_go (const WeftImage *image);
/* Reads @n pointers as they are once the file is loaded with no bias. */
gboolean weft_go_read_pointers (const WeftImage *image, guint64 address, guint64 *words, guint n);

/* NULL unless @image, which must outlive the result, was linked by Go 1.18 or later for a 64-bit machine. */
WeftGoTable *weft_go_table_new (const WeftImage *image);
void weft_go_table_free (WeftGoTable *self);

/* Where the code and the descriptors of types lie, and the variables that start as zeros and hold pointers.
 */
WeftGoRange weft_go_table_text (const WeftGoTable *self);
WeftGoRange weft_go_table_types (const WeftGoTable *self);
WeftGoRange weft_go_table_bss (const WeftGoTable *self);

gboolean weft_go_table_find (const WeftGoTable *self, guint64 address, WeftGoFunction *function);
/* Of the function with that @name, or 0. It goes through them all. */
guint64 weft_go_table_entry (const WeftGoTable *self, const char *name);
/* How far the stack pointer lies below where it was at the entry; negative if that is not known. */
gint32 weft_go_table_frame_size (const WeftGoTable *self, const WeftGoFunction *function, guint64 address);
/* The entry of the function that a `go` statement's wrapper calls, or else its own. */
guint64 weft_go_table_unwrap (const WeftGoTable *self, const WeftGoFunction *function);
/* Whether all the frames at @address are wrappers. */
gboolean weft_go_table_only_wraps (const WeftGoTable *self, const WeftGoFunction *function, guint64 address);
/* Appends the WeftSourceFrames at @address, innermost first. FALSE if it is not Go's code. */
gboolean weft_go_table_name (const WeftGoTable *self, guint64 address, GArray *frames);
/* Nothing calls it, or a goroutine gives its thread up in it, and the thread's own stack begins there. */
gboolean weft_go_function_begins_stack (const WeftGoFunction *function);
/* Whether a signal's handler makes it look as if the interrupted instruction had called @function. */
gboolean weft_go_function_is_injected (const WeftGoFunction *function);

/* The few instruction sequences that the unwinder must recognize. Places are offsets in the file. */
#pragma once

#include "collect/symbols/image.h"

typedef enum
{
  WEFT_CALL_NONE,
  WEFT_CALL_DIRECT,
  WEFT_CALL_INDIRECT, /* through a register, memory or the PLT */
} WeftCallKind;

typedef struct
{
  guint64 start;
  guint64 end;
} WeftCodeRange;

/* The call, if any, that ends just before @return_offset. Only a direct one sets @target. */
WeftCallKind weft_code_call_before (const WeftImage *image, guint64 return_offset, guint64 *target);
/* Whether @from seems to hold a jump into @to, as a tail call or a function's cold part needs. */
gboolean weft_code_jumps_into (const WeftImage *image, WeftCodeRange from, WeftCodeRange to);
/* How far the prologue of @function leaves the stack pointer below the frame pointer, at the least. */
guint64 weft_code_frame_size (const WeftImage *image, WeftCodeRange function);

/* The rest concern code that linkers, C libraries and the kernel leave without call frame information. */

/* How far the CFA is above the stack pointer at @offset, in a PLT that begins at @start. */
guint weft_code_plt_depth (const WeftImage *image, guint64 start, guint64 offset);
/* Whether a signal handler returns to @offset. */
gboolean weft_code_is_signal_return (const WeftImage *image, guint64 offset);
/* Whether @offset lies between clone's system call and the place where parent and child part. */
gboolean weft_code_is_after_clone (const WeftImage *image, guint64 offset);
/* Whether @offset begins the first instructions of a process. */
gboolean weft_code_is_process_entry (const WeftImage *image, guint64 offset);
/* Whether @offset lies in the part of musl's clone that calls a new thread's function. */
gboolean weft_code_is_thread_entry (const WeftImage *image, guint64 offset);

#if defined(__aarch64__)
/* Whether @offset is the first or the last instruction of glibc's routine for lazy binding. */
gboolean weft_code_begins_resolver (const WeftImage *image, guint64 offset);
gboolean weft_code_ends_resolver (const WeftImage *image, guint64 offset);
#endif

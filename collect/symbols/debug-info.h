/* Files, lines and inlined calls from DWARF. */
#pragma once

#include "collect/symbols/image.h"

typedef struct WeftDebugInfo WeftDebugInfo;

/* It owns its strings, either of which may be NULL. */
typedef struct
{
  char *function;
  char *file;
  guint line;
} WeftSourceFrame;

/* Returns: (transfer full): an empty array of WeftSourceFrames. */
GArray *weft_source_frames_new (void);

/* How many bytes weft_debug_info_new() would unpack into memory. */
guint64 weft_debug_info_unpacked_size (const WeftImage *image, const char *const *folders);
/* NULL when @image, which must outlive the result, has no debug information. @folders are for
 * weft_debug_file_find_shared(). */
WeftDebugInfo *weft_debug_info_new (WeftImage *image, const char *const *folders);
/* The same with that file at hand. @shared may be NULL, and must outlive the result too. */
WeftDebugInfo *weft_debug_info_new_shared (WeftImage *image, WeftImage *shared);
void weft_debug_info_free (WeftDebugInfo *self);

/* Appends the frames at @elf_address, innermost first; none when nothing is known about it. */
void weft_debug_info_find (WeftDebugInfo *self, guint64 elf_address, GArray *frames);

/* Finds separate debug files in local folders. A file is used only if its build id or checksum is right. */
#pragma once

#include "collect/symbols/image.h"

/* Returns: (transfer full): $WEFT_DEBUG_DIRS, or else the system's folder. */
GStrv weft_debug_file_folders (void);
/* Returns: (transfer full): the build id of the file that weft_debug_file_find_shared() seeks, or NULL. */
char *weft_debug_file_shared_id (const WeftImage *image);

typedef struct
{
  const char *const *folders; /* ends with NULL */
  const char *path;           /* as a process knew the binary */
  pid_t pid;                  /* of that process, in whose root the places are tried too; or 0 */
  gboolean is_for_unwinding;  /* the file must have .debug_frame, and be quick to check */
} WeftDebugSearch;

/* Both return (transfer full) an image, or NULL. */

/* The debug file of @image, by its build id or its .gnu_debuglink. Sets @source, if given, to the file's
 * path. */
WeftImage *weft_debug_file_find (const WeftDebugSearch *search, const WeftImage *image, char **source);
/* The file into which dwz moved what @image has in common with others. Call it before weft_image_dwarf().
 * @folders ends with NULL. */
WeftImage *weft_debug_file_find_shared (const char *const *folders, const WeftImage *image);

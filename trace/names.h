/* How the files of a recording are named. A NAME that ends in .vsp is itself the main part, and the others
 * take what comes before. Every function returns (transfer full) its text. */
#pragma once

#include "trace/record.h"

/* NAME, given NAME itself or any part's path. */
char *weft_name_from_path (const char *path);
/* The same for a recording that exists, whose main part may be a .vsp file although @path does not say so. */
char *weft_name_find (const char *path);
char *weft_name_part_path (const char *name, WeftPart part);
/* A file that goes with the recording, such as its ".old". */
char *weft_name_with_suffix (const char *name, const char *suffix);
/* Its ".png" or ".svg"; or while that is a file that Weft did not write, NAME.weft.svg, NAME.weft.weft.svg...
 */
char *weft_name_picture (const char *name, const char *suffix);
/* Whether all the files of @name, NAME.old.* too, can take their names, at no cost to a file that Weft
 * did not write. */
gboolean weft_name_check (const char *name, GError **error);
/* Renames the parts and pictures of @name to NAME.old.*, if there are any. */
gboolean weft_name_retire (const char *name, GError **error);

/* Names the code and locks of a finished recording. docs/symbols.md has the rules. */
#pragma once

#include <glib.h>

/* What became of one module that lacked something. It owns its text, which is not printable. */
typedef struct
{
  char *path;
  char *build_id;        /* or NULL */
  char *source;          /* the best file of that build, or NULL */
  char *mismatch;        /* a file of that name from another build, or NULL */
  char *mismatch_id;     /* or NULL */
  gboolean needs_binary; /* the recording does not say where its code lies, and nor does a debug file */
  guint n_named;         /* these two count what is new */
  guint n_lines;
  guint n_unnamed; /* and these what is still missing */
  guint n_without_line;
} WeftNaming;

/* Updates the recording at @path from the files in @symbol_paths, which end with NULL. Returns: (transfer
 * full): WeftNamings, or NULL with @error set and the recording as it was. */
GArray *weft_late_names_add (const char *path, const char *const *symbol_paths, GError **error);
/* Adds the lines that the collector put off for a snapshot, from this machine's files. Where that fails, the
 * snapshot goes on saying that it lacks them. */
void weft_late_names_add_put_off (const char *path);

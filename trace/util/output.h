/* Creating files safely: without a name until they are published, never through another user's symbolic link,
 * never in the place of a device, and owned by the caller. A link that has the file's name is replaced. */
#pragma once

#include <stdio.h>

#include "trace/util/paths.h"

typedef struct WeftOutput WeftOutput;

/* Whether a file may take the name @path, which is in @folder. */
gboolean weft_output_check_place (int folder, const char *path, GError **error);
/* TRUE if @path is a pipe or a character device. @stream then writes into it, or is NULL with errno set. */
gboolean weft_output_open_stream (const char *path, FILE **stream);

/* Returns: (transfer full): a new empty file beside @path, or NULL with @error set. */
WeftOutput *weft_output_new (const char *path, GError **error);
/* The same for its owner alone, as every part of a recording is. */
WeftOutput *weft_output_new_private (const char *path, GError **error);
/* Returns: (transfer full): an output into a copy of @fd, which errors call @label. It counts as published.
 */
WeftOutput *weft_output_new_for_fd (int fd, const char *label, GError **error);
/* Removes the file unless it was published. */
void weft_output_free (WeftOutput *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftOutput, weft_output_free)

/* Returns: (transfer none): the descriptor, which can also be read. */
int weft_output_fd (const WeftOutput *self);
gboolean weft_output_write (WeftOutput *self, const void *data, gsize size, GError **error);
/* Gives the file its real name, replacing what was there. Writing may go on. */
gboolean weft_output_publish (WeftOutput *self, GError **error);
/* The same, unless the file is empty, as that of a part which a snapshot does not have. */
gboolean weft_output_publish_if_used (WeftOutput *self, GError **error);

/* All three steps at once. */
gboolean weft_output_save (const char *path, const void *data, gsize size, GError **error);

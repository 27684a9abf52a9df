/* What a target's descriptors refer to. Descriptors are reused, so each answer is tied to a time. Results are
 * ids of file definitions, or 0. */
#pragma once

#include "collect/kernel/watch-rule.h"
#include "collect/target/tasks.h"

typedef struct WeftFiles WeftFiles;

/* @definitions must outlive the result. */
WeftFiles *weft_files_new (WeftDefinitions *definitions);
void weft_files_free (WeftFiles *self);

guint32 weft_files_now (WeftFiles *self, const WeftTask *task, int fd);
/* For a moment ago: known only if the descriptor was seen to be the same file before and after @time_ns. */
guint32 weft_files_then (WeftFiles *self, const WeftTask *task, int fd, gint64 time_ns);
/* These three are about the file that one of the two above has just given. An @inode other than 0 is what it
 * must be. */
WeftWatchedKind weft_files_kind (const WeftTask *task, int fd, guint64 inode);
gboolean weft_files_is_client (const WeftTask *task, int fd);
/* Returns WeftWatchFacts: whose turn it is now, if it is a socket that the program connected. */
guint weft_files_turn (WeftFiles *self, const WeftTask *task, int fd, gboolean wants_input);
/* As weft_sockets_take_retry_ns(). */
gint64 weft_files_take_retry_ns (WeftFiles *self);
/* A file of which only the type is known. */
guint32 weft_files_of_type (WeftFiles *self, WeftFileType type);
/* Keeps the files that it last saw behind the descriptors of @process. */
void weft_files_after_sweep (WeftFiles *self, const WeftProcess *process);

/* @major is that of the device which a special file stands for. */
WeftFileType weft_file_type (mode_t mode, guint major);

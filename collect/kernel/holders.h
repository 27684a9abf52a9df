/* Which processes have a pipe, a socket or a locked file open, and whose children they are. The kernel keeps
 * no such list, so this walks all of /proc, a little at a time. It opens nothing that a process has open. */
#pragma once

#include "collect/kernel/procfs.h"

#define WEFT_MAX_HOLDERS 32

typedef struct WeftHolderSearch WeftHolderSearch;

typedef enum
{
  WEFT_HOLD_READS,
  WEFT_HOLD_WRITES,
  WEFT_HOLD_FLOCK,
  WEFT_HOLD_RECORD_LOCK, /* fcntl's, on any part of the file */
  WEFT_N_HOLDS
} WeftHold;

typedef struct
{
  guint count; /* it may be more than are listed */
  pid_t pids[WEFT_MAX_HOLDERS];
} WeftHolders;

WeftHolderSearch *weft_holder_search_new (void);
void weft_holder_search_free (WeftHolderSearch *self);

/* Both come before the first step, and return an answer that @self owns and fills in. @link is what a
 * descriptor's link in /proc says. */
const WeftHolders *weft_holder_search_add (WeftHolderSearch *self, const char *link, WeftHold hold);
const WeftHolders *weft_holder_search_add_children (WeftHolderSearch *self, pid_t parent);

/* Goes on until @until_ns. TRUE once all answers are whole. */
gboolean weft_holder_search_step (WeftHolderSearch *self, gint64 until_ns);
/* Returns: (transfer none): the pid_t of the processes whose descriptors it was not allowed to see. */
const GArray *weft_holder_search_denied (const WeftHolderSearch *self);

/* Reads a target's memory, and the files of /proc that lock it, without hanging on what it maps. Both set
 * errno when they fail: ETIMEDOUT if there was no answer. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct
{
  guint64 address;
  guint64 size;
} WeftMemoryRange;

/* Like process_vm_readv(), through the thread @tid of @pid. */
gssize weft_memory_read (pid_t pid, pid_t tid, guint64 address, void *buffer, gsize size);
/* Returns: (transfer full): the @ranges one after another, read in that order, with zeros for what is not
 * mapped; or NULL. */
guint8 *weft_memory_gather (pid_t pid, pid_t tid, const WeftMemoryRange *ranges, guint n_ranges);
/* Returns: (transfer full): the whole of /proc/@pid/@name, such as "maps", "cmdline" or "environ",
 * terminated; or NULL. @size may be NULL. */
char *weft_memory_read_file (pid_t pid, const char *name, gsize *size);

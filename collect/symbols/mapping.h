/* One executable mapping, as the kernel reported it. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct
{
  guint64 start;
  guint64 size;
  guint64 offset;
  const char *path; /* in the process's mount namespace; also "[vdso]", "//anon" and the like */
  dev_t device;
  guint64 inode;
  guint64 generation; /* tells the users of one inode number apart; 0 where unknown, like the next */
  gint64 time_ns;
} WeftMapping;

#include "collect/kernel/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/kernel/memory.h"
#include "trace/util/text.h"

#define INITIAL_PID_NAMESPACE_INODE 0xEFFFFFFCU
#define STAT_FIELD_PARENT 4
#define STAT_FIELD_FLAGS 9
#define STAT_FIELD_START 22
#define PF_EXITING 0x4

static gboolean
read_from_memory (char *buffer, gsize size, const char *path)
{
  char *name;
  const pid_t pid = (pid_t) g_ascii_strtoll (path + strlen ("/proc/"), &name, 10);
  gsize length;
  g_autofree char *text = weft_memory_read_file (pid, name + 1, &length);

  if (text == NULL)
    return FALSE;
  memcpy (buffer, text, MIN (length, size - 1));
  buffer[MIN (length, size - 1)] = '\0';
  return TRUE;
}

gboolean
weft_proc_read (char *buffer, gsize size, const char *path_format, ...)
{
  char path[128];
  va_list arguments;
  gssize n_read;
  int fd;

  va_start (arguments, path_format);
  g_vsnprintf (path, sizeof path, path_format, arguments);
  va_end (arguments);
  if (g_str_has_suffix (path, "/cmdline") || g_str_has_suffix (path, "/environ"))
    return read_from_memory (buffer, size, path);
  fd = open (path, O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return FALSE;
  n_read = read (fd, buffer, size - 1);
  close (fd);
  buffer[MAX (n_read, 0)] = '\0';
  return n_read >= 0;
}

pid_t
weft_proc_own_tid (pid_t pid, pid_t tid)
{
  g_autofree char *path = g_strdup_printf ("/proc/%d/task/%d/status", pid, tid);
  g_autofree char *text = NULL;
  char *line;

  /* The list of groups before it can be of any length. */
  if (!g_file_get_contents (path, &text, NULL, NULL))
    return tid;
  line = strstr (text, "\nNSpid:\t");
  if (line == NULL)
    return tid;
  *strchrnul (line + 1, '\n') = '\0';
  return (pid_t) g_ascii_strtoll (strrchr (line, '\t'), NULL, 10);
}

gint64
weft_proc_number (const char *path, gint64 fallback)
{
  char text[32];

  return weft_proc_read (text, sizeof text, "%s", path) ? g_ascii_strtoll (text, NULL, 10) : fallback;
}

gboolean
weft_proc_stat (pid_t pid, pid_t tid, WeftProcStat *stat)
{
  char text[1024];
  char *name;
  char *cursor;

  if (!weft_proc_read (text, sizeof text, "/proc/%d/task/%d/stat", pid, tid))
    return FALSE;
  /* The name can hold anything, brackets too. */
  name = strchr (text, '(');
  cursor = strrchr (text, ')');
  if (name == NULL || cursor == NULL || strlen (cursor) < strlen (") S "))
    {
      errno = EIO;
      return FALSE;
    }
  *cursor = '\0';
  *stat = (WeftProcStat){ .state = cursor[2] };
  g_strlcpy (stat->name, name + 1, sizeof stat->name);

  cursor += strlen (") S");
  stat->parent = (pid_t) g_ascii_strtoll (cursor, &cursor, 10);
  for (int field = STAT_FIELD_PARENT + 1; field < STAT_FIELD_START; field++)
    {
      const gint64 value = g_ascii_strtoll (cursor, &cursor, 10);

      stat->is_exiting |= field == STAT_FIELD_FLAGS && (value & PF_EXITING) != 0;
    }
  stat->boot_to_start_ns = g_ascii_strtoll (cursor, NULL, 10) * (WEFT_NS_PER_S / sysconf (_SC_CLK_TCK));
  errno = ESRCH;
  return stat->state != 'Z' && stat->state != 'X';
}

gboolean
weft_proc_has_exited (pid_t pid, pid_t tid)
{
  WeftProcStat stat;

  return !weft_proc_stat (pid, tid, &stat) && (errno == ENOENT || errno == ESRCH);
}

gboolean
weft_proc_is_running (pid_t pid)
{
  WeftProcStat stat;

  return weft_proc_stat (pid, pid, &stat) && !stat.is_exiting;
}

WeftSchedState
weft_proc_sched_state (char letter)
{
  switch (letter)
    {
    case 'R':
      return WEFT_SCHED_PREEMPTED;
    case 'D':
      return WEFT_SCHED_UNINTERRUPTIBLE;
    case 'T':
    case 't':
      return WEFT_SCHED_STOPPED;
    default:
      return WEFT_SCHED_SLEEPING;
    }
}

static GArray *
list_numbers (const char *folder)
{
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);
  GArray *ids = g_array_new (FALSE, FALSE, sizeof (int));
  const char *name;

  while (dir != NULL && (name = g_dir_read_name (dir)) != NULL)
    {
      const int id = (int) g_ascii_strtoll (name, NULL, 10);

      if (id > 0)
        g_array_append_val (ids, id);
    }
  return ids;
}

GArray *
weft_proc_processes (void)
{
  return list_numbers ("/proc");
}

GArray *
weft_proc_threads (pid_t pid)
{
  g_autofree char *folder = g_strdup_printf ("/proc/%d/task", pid);

  return list_numbers (folder);
}

gboolean
weft_proc_is_ours (void)
{
  g_autofree char *self = g_file_read_link ("/proc/self", NULL);

  return self != NULL && g_ascii_strtoll (self, NULL, 10) == getpid ();
}

gboolean
weft_proc_has_global_ids (void)
{
  struct stat info;

  return stat ("/proc/self/ns/pid", &info) != 0 || info.st_ino == INITIAL_PID_NAMESPACE_INODE;
}

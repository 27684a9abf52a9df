#include "collect/kernel/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "collect/kernel/job.h"

#define PIECE_BYTES 4096

typedef struct
{
  char *path; /* or else the next three */
  pid_t tid;
  guint64 address;
  gsize wanted;
  GString *bytes;
  int code;
  struct iovec *ranges; /* `wanted` of them, in place of the address */
} Reading;

static void
reading_free (gpointer data)
{
  Reading *self = data;

  if (self->bytes != NULL)
    g_string_free (self->bytes, TRUE);
  g_free (self->path);
  g_free (self->ranges);
  g_free (self);
}

/* Nothing can kill process_vm_readv() while it waits for the lock of the address space, so Weft could not
 * exit. A read of this file waits for the same lock, and can be killed. /proc/PID/mem would keep the lock
 * through a fault, and so hang the target. */
static void
await_lock (pid_t tid)
{
  char path[32];
  char byte;
  int fd;

  g_snprintf (path, sizeof path, "/proc/%d/cmdline", tid);
  fd = open (path, O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return;
  TEMP_FAILURE_RETRY (read (fd, &byte, 1));
  close (fd);
}

static int
read_range (gpointer data, const int fds[WEFT_JOB_N_FDS])
{
  Reading *self = data;
  const struct iovec local = { g_string_set_size (self->bytes, self->wanted)->str, self->wanted };
  const struct iovec remote = { GSIZE_TO_POINTER (self->address), self->wanted };
  gssize n_read;

  await_lock (self->tid);
  n_read = process_vm_readv (self->tid, &local, 1, &remote, 1, 0);
  self->code = n_read < 0 ? errno : 0;
  g_string_truncate (self->bytes, MAX (n_read, 0));
  return -1;
}

/* The call stops at the first range that it cannot read. */
static int
read_ranges (gpointer data, const int fds[WEFT_JOB_N_FDS])
{
  Reading *self = data;
  gsize size = 0;

  for (gsize i = 0; i < self->wanted; i++)
    size += self->ranges[i].iov_len;
  g_string_set_size (self->bytes, size);
  await_lock (self->tid);
  for (gsize i = 0, done = 0; i < self->wanted && self->code == 0;)
    {
      const gsize end = MIN (self->wanted, i + IOV_MAX);
      const struct iovec local = { self->bytes->str + done, size - done };
      const gssize n_read = process_vm_readv (self->tid, &local, 1, self->ranges + i, end - i, 0);
      const gsize reached = done + (gsize) MAX (n_read, 0);

      self->code = n_read < 0 && errno != EFAULT ? errno : 0;
      while (i < end && done + self->ranges[i].iov_len <= reached)
        done += self->ranges[i++].iov_len;
      if (i == end)
        continue;
      memset (self->bytes->str + done, 0, self->ranges[i].iov_len);
      done += self->ranges[i++].iov_len;
    }
  return -1;
}

static int
read_file (gpointer data, const int fds[WEFT_JOB_N_FDS])
{
  Reading *self = data;
  const int fd = open (self->path, O_RDONLY | O_CLOEXEC);
  char piece[PIECE_BYTES];
  gssize n_read = -1;

  while (fd >= 0 && (n_read = read (fd, piece, sizeof piece)) > 0)
    g_string_append_len (self->bytes, piece, n_read);
  self->code = n_read < 0 && self->bytes->len == 0 ? errno : 0;
  if (fd >= 0)
    close (fd);
  return -1;
}

/* Returns: (transfer full): the bytes, or NULL. */
static GString *
perform (const WeftJobOps *ops, pid_t pid, const Reading *request)
{
  g_autofree char *subject = g_strdup_printf ("the memory of process %d", pid);
  Reading *reading = g_memdup2 (request, sizeof *request);
  WeftJob *job = weft_job_new (ops, reading, pid, NULL, subject);
  GString *bytes;
  int code;

  reading->bytes = g_string_new (NULL);
  code = weft_job_wait (job) ? reading->code : ETIMEDOUT;
  bytes = code == 0 ? g_steal_pointer (&reading->bytes) : NULL;
  weft_job_free (job);
  errno = code;
  return bytes;
}

gssize
weft_memory_read (pid_t pid, pid_t tid, guint64 address, void *buffer, gsize size)
{
  static const WeftJobOps ops = { read_range, reading_free };
  g_autoptr (GString) bytes = perform (&ops, pid, &(Reading){ NULL, tid, address, size });

  if (bytes == NULL)
    return -1;
  memcpy (buffer, bytes->str, bytes->len);
  return (gssize) bytes->len;
}

guint8 *
weft_memory_gather (pid_t pid, pid_t tid, const WeftMemoryRange *ranges, guint n_ranges)
{
  static const WeftJobOps ops = { read_ranges, reading_free };
  struct iovec *remote = g_new (struct iovec, n_ranges);
  GString *bytes;

  for (guint i = 0; i < n_ranges; i++)
    remote[i] = (struct iovec){ GSIZE_TO_POINTER (ranges[i].address), ranges[i].size };
  bytes = perform (&ops, pid, &(Reading){ NULL, tid, .wanted = n_ranges, .ranges = remote });
  return bytes != NULL ? (guint8 *) g_string_free (bytes, FALSE) : NULL;
}

char *
weft_memory_read_file (pid_t pid, const char *name, gsize *size)
{
  static const WeftJobOps ops = { read_file, reading_free };
  GString *bytes = perform (&ops, pid, &(Reading){ g_strdup_printf ("/proc/%d/%s", pid, name) });

  if (size != NULL)
    *size = bytes != NULL ? bytes->len : 0;
  return bytes != NULL ? g_string_free (bytes, FALSE) : NULL;
}

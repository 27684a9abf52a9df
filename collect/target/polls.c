#include "collect/target/polls.h"

#include <poll.h>
#include <string.h>
#include <sys/select.h>

#include "collect/kernel/procfs.h"

#define INPUT_EVENTS (POLLIN | POLLRDNORM)
#define WORD_BITS 64
#define N_SELECT_SETS 3
/* The kernel locks an epoll set while it prints all of it, so only one that must be small is asked for. */
#define MAX_TABLE_SIZE 256
#define TEXT_BYTES 4096

typedef struct
{
  WeftFiles *files;
  const WeftTask *task;
  WeftMemoryFunc read;
  gpointer data;
  gint64 time_ns; /* 0 for now */
  guint n_seen;
  WeftTally tally;
} Survey;

/* FALSE once that is enough. An @inode other than 0 is what the descriptor must refer to. */
static gboolean
count_descriptor (Survey *self, int fd, gboolean wants_input, guint64 inode)
{
  guint32 file;

  if (self->n_seen++ == WEFT_MAX_WATCHED)
    {
      self->tally.is_partial = TRUE;
      return FALSE;
    }
  file = self->time_ns != 0 ? weft_files_then (self->files, self->task, fd, self->time_ns)
                            : weft_files_now (self->files, self->task, fd);
  weft_tally_add (&self->tally, file != 0 ? weft_files_kind (self->task, fd, inode) : WEFT_WATCHED_UNKNOWN,
                  file, fd, wants_input);
  return !weft_tally_serves_many (&self->tally);
}

static void
survey_poll (Survey *self, guint64 address, guint32 n_entries)
{
  struct pollfd entries[WEFT_MAX_WATCHED];
  gsize n_read = MIN (n_entries, WEFT_MAX_WATCHED);

  if (n_read > 0 && !self->read (self->data, address, entries, n_read * sizeof entries[0]))
    n_read = 0;
  self->tally.is_partial = n_read < n_entries;
  for (gsize i = 0; i < n_read; i++)
    if (entries[i].fd >= 0
        && !count_descriptor (self, entries[i].fd, (entries[i].events & INPUT_EVENTS) != 0, 0))
      break;
}

static void
survey_select (Survey *self, guint32 n_bits, const guint64 addresses[N_SELECT_SETS])
{
  guint64 sets[N_SELECT_SETS][FD_SETSIZE / WORD_BITS] = { 0 };
  const guint n_read = MIN (n_bits, FD_SETSIZE);
  const gsize n_words = (n_read + WORD_BITS - 1) / WORD_BITS;

  self->tally.is_partial = n_read < n_bits;
  for (guint i = 0; i < N_SELECT_SETS; i++)
    if (addresses[i] != 0 && n_words > 0
        && !self->read (self->data, addresses[i], sets[i], n_words * sizeof sets[i][0]))
      {
        self->tally.is_partial = TRUE;
        return;
      }
  for (guint fd = 0; fd < n_read; fd++)
    {
      const guint word = fd / WORD_BITS;
      const guint64 bit = G_GUINT64_CONSTANT (1) << fd % WORD_BITS;

      if (((sets[0][word] | sets[1][word] | sets[2][word]) & bit) != 0
          && !count_descriptor (self, (int) fd, (sets[0][word] & bit) != 0, 0))
        break;
    }
}

/* 0 if @text lacks @label. */
static guint64
number_after (const char *text, const char *label, guint base)
{
  const char *found = strstr (text, label);

  return found != NULL ? g_ascii_strtoull (found + strlen (label), NULL, base) : 0;
}

static void
survey_epoll (Survey *self, int fd)
{
  const pid_t pid = self->task->process->pid;
  const pid_t tid = self->task->tid;
  char text[TEXT_BYTES];

  /* Another thread may add to an empty set, so waiting on one is no sleep. */
  self->tally.has_descriptor = TRUE;
  if (!weft_proc_read (text, sizeof text, "/proc/%d/task/%d/status", pid, tid)
      || number_after (text, "\nFDSize:", 10) - 1 >= MAX_TABLE_SIZE
      || !weft_proc_read (text, sizeof text, "/proc/%d/task/%d/fdinfo/%d", pid, tid, fd))
    return;
  /* The text has room for more lines than are looked at. */
  for (const char *line = strstr (text, "\ntfd:"); line != NULL; line = strstr (line + 1, "\ntfd:"))
    if (!count_descriptor (self, (int) number_after (line, "tfd:", 10),
                           (number_after (line, "events:", 16) & INPUT_EVENTS) != 0,
                           number_after (line, "ino:", 16)))
      break;
}

static void
describe (Survey *self, WeftCall *call)
{
  const WeftPollStyle style = weft_syscall_poll_style (call->number);

  if (style == WEFT_POLL_ARRAY)
    survey_poll (self, call->arguments[0], (guint32) call->arguments[1]);
  else if (style == WEFT_POLL_BITMAPS)
    survey_select (self, (guint32) call->arguments[0], &call->arguments[1]);
  else if (self->time_ns == 0)
    survey_epoll (self, (int) call->arguments[0]);
  else
    return;
  call->watch = weft_tally_facts (&self->tally);
  call->file = weft_tally_has_file (&self->tally) ? (guint32) self->tally.socket : 0;
}

void
weft_polls_describe_now (WeftFiles *files, const WeftTask *task, WeftCall *call, WeftMemoryFunc read,
                         gpointer data)
{
  Survey survey = { files, task, read, data };

  describe (&survey, call);
  if (call->file != 0)
    call->watch |= weft_files_turn (files, task, survey.tally.fd, survey.tally.wants_input);
}

static gboolean
read_copy (gpointer data, guint64 address, void *buffer, gsize size)
{
  const WeftStackCopy *stack = data;
  const guint64 offset = address - stack->address;

  if (offset > stack->size || size > stack->size - offset)
    return FALSE;
  memcpy (buffer, stack->bytes + offset, size);
  return TRUE;
}

void
weft_polls_describe_then (WeftFiles *files, const WeftTask *task, WeftCall *call, const WeftStackCopy *stack,
                          gint64 time_ns)
{
  WeftStackCopy copy = *stack;

  describe (&(Survey){ files, task, read_copy, &copy, time_ns }, call);
}

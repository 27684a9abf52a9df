#include "collect/import/perf-data.h"

#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "collect/kernel/sched-format.h"
#include "trace/util/error.h"

#define MAGIC G_GUINT64_CONSTANT (0x32454c4946524550)
#define PIPE_HEADER_BYTES 16
#define RECORD_ATTR 64
#define RECORD_TRACING_DATA 66
#define RECORD_AUXTRACE 71
#define RECORD_COMPRESSED 81
#define RECORD_COMPRESSED2 83

#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define BEFORE_CHAIN                                                                                         \
  (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID                \
   | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)
#define UP_TO_RAW (BEFORE_CHAIN | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW)

typedef struct
{
  guint64 magic, size, attr_size, attrs_offset, attrs_size, data_offset, data_size;
} FileHeader;

/* How raw data begins, with the fields that every tracepoint has. */
typedef struct
{
  guint32 size;
  guint16 type;
  guint8 flags;
  guint8 preempt_count;
  gint32 tid;
} Raw;

typedef struct
{
  FILE *file;
  guint64 layout; /* the sample type that all tracepoints share */
  GArray *instants;
  guint64 words[G_MAXUINT16 / sizeof (guint64) + 1];
} Reader;

/* A damaged file can keep perf in a loop that prints nothing. */
static void
die_with_parent (gpointer unused)
{
  prctl (PR_SET_PDEATHSIG, SIGKILL);
}

gboolean
weft_perf_data_start (int fd, int messages_fd, GPid *child, int *output, GError **error)
{
  static const char *const argv[] = {
    "perf",
    "script",
    "--input=/dev/fd/3",
    "--force",
    "--header",
    "--ns",
    "--show-lost-events",
    "--no-inline",
    "--fields=+pid,+ip,+sym,+dso",
    NULL,
  };
  g_autoptr (GError) failure = NULL;

  if (g_spawn_async_with_pipes_and_fds (NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                        die_with_parent, NULL, -1, -1, messages_fd, &fd, (const int[]){ 3 },
                                        1, child, NULL, output, NULL, &failure))
    return TRUE;
  return weft_fail (error, WEFT_ERROR_FAILED,
                    "reading perf.data takes perf (%s); install it, or import the output of `perf script`",
                    failure->message);
}

static gboolean
take_attr (Reader *self)
{
  struct perf_event_attr attr;
  guint64 layout;

  memcpy (&attr, self->words, sizeof attr);
  layout = attr.sample_type & UP_TO_RAW;
  if (attr.type != PERF_TYPE_TRACEPOINT)
    return TRUE;
  if (self->layout == 0)
    self->layout = layout;
  return layout == self->layout
         && (layout & (PERF_SAMPLE_TIME | PERF_SAMPLE_READ | PERF_SAMPLE_RAW))
                == (PERF_SAMPLE_TIME | PERF_SAMPLE_RAW);
}

/* A sample of another kind of event may be misread, but no tracepoint shares its time. */
static void
take_sample (Reader *self, gsize size)
{
  const gsize n_words = size / sizeof (guint64);
  gsize at = (gsize) __builtin_popcountll (self->layout & BEFORE_CHAIN);
  Raw raw;

  if ((self->layout & PERF_SAMPLE_CALLCHAIN) != 0)
    at += 1 + MIN (self->words[at], n_words);
  if (at * sizeof (guint64) + sizeof raw > size)
    return;
  memcpy (&raw, &self->words[at], sizeof raw);
  if (raw.tid != 0 && (raw.flags & (WEFT_TRACE_FLAG_HARDIRQ | WEFT_TRACE_FLAG_SOFTIRQ)) != 0)
    g_array_append_val (self->instants, self->words[__builtin_popcountll (self->layout & BEFORE_TIME)]);
}

static gboolean
read_records (Reader *self, guint64 n_bytes)
{
  struct perf_event_header header;

  for (guint64 done = 0; done < n_bytes && fread (&header, sizeof header, 1, self->file) == 1;
       done += header.size)
    {
      const gsize size = header.size - sizeof header;
      guint32 n_following;

      if (header.size < sizeof header || header.type == RECORD_COMPRESSED || header.type == RECORD_COMPRESSED2
          || header.type == RECORD_AUXTRACE)
        return FALSE;
      if (fread (self->words, 1, size, self->file) != size)
        break;
      memcpy (&n_following, self->words, sizeof n_following);
      if (header.type == PERF_RECORD_SAMPLE)
        take_sample (self, size);
      else if ((header.type == RECORD_ATTR && !take_attr (self))
               || (header.type == RECORD_TRACING_DATA && fseek (self->file, n_following, SEEK_CUR) != 0))
        return FALSE;
    }
  return self->layout != 0;
}

static gboolean
read_file (Reader *self)
{
  FileHeader header;

  if (fseek (self->file, 0, SEEK_SET) != 0 || fread (&header, sizeof header, 1, self->file) != 1
      || header.magic != MAGIC)
    return FALSE;
  if (header.size == PIPE_HEADER_BYTES)
    return fseek (self->file, PIPE_HEADER_BYTES, SEEK_SET) == 0 && read_records (self, G_MAXUINT64);
  if (header.attr_size == 0 || header.attr_size > sizeof self->words
      || fseek (self->file, (long) header.attrs_offset, SEEK_SET) != 0)
    return FALSE;
  for (guint64 i = 0; i < header.attrs_size / header.attr_size; i++)
    if (fread (self->words, header.attr_size, 1, self->file) != 1 || !take_attr (self))
      return FALSE;
  return header.data_size > 0 && fseek (self->file, (long) header.data_offset, SEEK_SET) == 0
         && read_records (self, header.data_size);
}

static int
compare_instants (gconstpointer left, gconstpointer right)
{
  const gint64 a = *(const gint64 *) left;
  const gint64 b = *(const gint64 *) right;

  return (a > b) - (a < b);
}

GArray *
weft_perf_data_find_interrupts (int fd)
{
  g_autofree Reader *self = g_new0 (Reader, 1);
  g_autoptr (GArray) instants = g_array_new (FALSE, FALSE, sizeof (gint64));
  g_autofree char *path = g_strdup_printf ("/dev/fd/%d", fd);
  gboolean is_read;

  self->instants = instants;
  self->file = fopen (path, "re");
  if (self->file == NULL)
    return NULL;
  is_read = read_file (self);
  (void) fclose (self->file);
  g_array_sort (instants, compare_instants);
  return is_read ? g_steal_pointer (&instants) : NULL;
}

gboolean
weft_perf_data_was_interrupt (const GArray *instants, gint64 time_ns)
{
  return instants->len > 0
         && bsearch (&time_ns, instants->data, instants->len, sizeof time_ns, compare_instants) != NULL;
}

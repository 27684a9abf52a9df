#include "collect/import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/import/perf-data.h"
#include "collect/import/trace-dat.h"
#include "trace/names.h"
#include "trace/util/error.h"
#include "trace/util/output.h"

#define BUFFER_BYTES 65536
#define SNIFF_BYTES 64
#define MIB (G_GUINT64_CONSTANT (1) << 20)
/* What the reader of a binary trace may take: a fixed part, and one for each MiB of the trace. */
#define READER_MEMORY_BYTES(n_mib) ((1536 + 32 * (n_mib)) * MIB)
#define READER_UNPACKED_BYTES(n_mib) ((256 + 2048 * (n_mib)) * MIB)
#define READER_CPU_S_PER_MIB 10
#define UNPACK "; unpack it first, or pipe it in, as in `zcat FILE | weft import - -o NAME`"

typedef struct
{
  const char *magic;
  const char *refusal; /* what follows the file's name */
  gboolean (*start) (int fd, int messages_fd, GPid *child, int *output, GError **error);
  const char *reader;
  guint cpu_s; /* perf also reads the symbols of this machine's programs */
} Kind;

static const Kind kinds[] = {
  { "\x17\x08\x44tracing", NULL, weft_trace_dat_start, "libtracecmd", 5 },
  { "PERFILE2", NULL, weft_perf_data_start, "perf script", 8 },
  { "2ELIFREP", NULL, weft_perf_data_start, "perf script", 8 },
  { "WEFT\r\n\x1a\n", "is a Weft recording already; read it with `weft report` or `weft render`" },
  { "\x1f\x8b", "is compressed with gzip" UNPACK },
  { "\x28\xb5\x2f\xfd", "is compressed with zstd" UNPACK },
  { "\3757zXZ", "is compressed with xz" UNPACK },
  { "\x04\x22\x4d\x18", "is compressed with lz4" UNPACK },
  { "BZh", "is compressed with bzip2" UNPACK },
  { "PK\x03\x04", "is a compressed zip archive; unpack it first" },
  { "TRACE:\n\x78\x9c", "is compressed; run atrace without -z" },
  { "capturing trace... done\nTRACE:\n\x78\x9c", "is compressed; run atrace without -z" },
};

typedef struct
{
  const WeftImportRequest *request;
  WeftSplitter *splitter;
  WeftSurvey *survey;
  gint64 total_bytes; /* 0 for a stream */
  guint64 max_text_bytes;
  gboolean is_stopped;
  gsize size; /* of what the buffer holds */
  char buffer[BUFFER_BYTES];
} Input;

FILE *
weft_input_open_scratch (const WeftImportRequest *request, GError **error)
{
  g_autofree char *path = weft_name_part_path (request->name, WEFT_PART_MAIN);
  /* It is never published, so only the copy of its descriptor keeps it. */
  g_autoptr (WeftOutput) output = weft_output_new_private (path, error);
  const int fd = output != NULL ? fcntl (weft_output_fd (output), F_DUPFD_CLOEXEC, 0) : -1;
  FILE *file = fd >= 0 ? fdopen (fd, "w+") : NULL;

  if (file != NULL || output == NULL)
    return file;
  weft_fail_errno (error, "cannot make a temporary file beside %s", path);
  if (fd >= 0)
    close (fd);
  return NULL;
}

/* Adds to the buffer. Returns how much: 0 at the end or on a stop, and -1 with @error set. */
static gssize
fill (Input *self, int fd, GError **error)
{
  struct pollfd entries[] = { { fd, POLLIN, 0 }, { self->request->stop_fd, POLLIN, 0 } };
  gssize n;

  do
    {
      n = poll (entries, G_N_ELEMENTS (entries), -1);
      self->is_stopped |= entries[1].revents != 0;
      if (n >= 0)
        n = self->is_stopped ? 0 : read (fd, self->buffer + self->size, BUFFER_BYTES - self->size);
    }
  while (n < 0 && (errno == EINTR || errno == EAGAIN));
  if (n < 0)
    weft_fail_errno (error, "cannot read %s", self->request->label);
  self->size += (gsize) MAX (n, 0);
  return n;
}

static gboolean
check_not_stopped (const Input *self, GError **error)
{
  return !self->is_stopped || weft_fail (error, WEFT_ERROR_FAILED, "interrupted; nothing was written");
}

static gboolean
read_text (Input *self, int fd, GError **error)
{
  const WeftImportRequest *request = self->request;
  const WeftSurveyFacts *facts = weft_survey_facts (self->survey);
  guint64 n_bytes = 0, n_still_bytes = 0;
  gssize n;

  do
    {
      const gint64 last_ns = facts->last_ns;

      if (self->size > 0)
        weft_splitter_feed (self->splitter, self->buffer, self->size);
      n_bytes += self->size;
      n_still_bytes = facts->last_ns == last_ns ? n_still_bytes + self->size : 0;
      self->size = 0;
      if (!weft_survey_check (self->survey, request, error)
          || !weft_import_allows (request, WEFT_BOUND_STILL_BYTES, n_still_bytes, error))
        return FALSE;
      if (n_bytes > self->max_text_bytes)
        return weft_fail (
            error, WEFT_ERROR_CORRUPT,
            "%s unpacks to over %" G_GUINT64_FORMAT
            " MiB of text, too much for its size; it is damaged or forged, so copy or record it again",
            request->label, self->max_text_bytes / MIB);
      if (request->progress != NULL)
        request->progress (request->data, facts->n_events,
                           self->total_bytes > 0 ? (double) n_bytes / (double) self->total_bytes : -1);
    }
  while ((n = fill (self, fd, error)) > 0);
  return n == 0;
}

/* The readers of binary traces seek. */
static FILE *
copy_stream (Input *self, GError **error)
{
  g_autoptr (FILE) copy = weft_input_open_scratch (self->request, error);
  gssize n = 1;

  if (copy == NULL)
    return NULL;
  for (; n > 0; n = fill (self, self->request->fd, error))
    {
      if (fwrite (self->buffer, 1, self->size, copy) != self->size || fflush (copy) != 0)
        {
          weft_fail_errno (error, "cannot keep a copy of %s", self->request->label);
          return NULL;
        }
      self->size = 0;
    }
  return n == 0 ? g_steal_pointer (&copy) : NULL;
}

static gboolean
blame_reader (const Input *self, const Kind *kind, int status, FILE *messages, GError **error)
{
  char text[200] = "";

  if (WIFSIGNALED (status) && WTERMSIG (status) == SIGXCPU)
    return weft_fail (
        error, WEFT_ERROR_CORRUPT,
        "%s takes too long over %s for its size; if it is not damaged, print it as text and pipe "
        "that in, as in `perf script | weft import - -o NAME`",
        kind->reader, self->request->label);
  rewind (messages);
  while (*text == '\0' && fgets (text, sizeof text, messages) != NULL)
    g_strstrip (text);
  return weft_fail (error, WEFT_ERROR_CORRUPT,
                    "%s cannot read %s%s%s%s; it may be cut short or damaged, so copy or record it again",
                    kind->reader, self->request->label, *text != '\0' ? " (" : "", text,
                    *text != '\0' ? ")" : "");
}

static void
lower_limit (GPid child, int resource, guint64 most)
{
  struct rlimit limit;

  if (prlimit (child, resource, NULL, &limit) != 0)
    return;
  limit.rlim_cur = MIN (limit.rlim_cur, most);
  prlimit (child, resource, &limit, NULL);
}

/* Both readers unpack compressed traces, libtracecmd into a temporary file, and neither has limits. */
static void
confine_reader (Input *self, const Kind *kind, int fd, GPid child)
{
  struct stat status;
  const guint64 n_mib = fstat (fd, &status) == 0 ? (guint64) status.st_size / MIB : 0;

  self->max_text_bytes = READER_UNPACKED_BYTES (n_mib);
  lower_limit (child, RLIMIT_CORE, 0);
  lower_limit (child, RLIMIT_FSIZE, READER_UNPACKED_BYTES (n_mib));
  lower_limit (child, RLIMIT_DATA, READER_MEMORY_BYTES (n_mib));
  lower_limit (child, RLIMIT_CPU, kind->cpu_s + READER_CPU_S_PER_MIB * n_mib);
}

static gboolean
read_through_child (Input *self, const Kind *kind, int fd, GError **error)
{
  g_autoptr (FILE) messages = weft_input_open_scratch (self->request, error);
  int output, status = 0;
  gboolean ok;
  GPid child;

  if (messages == NULL || !kind->start (fd, fileno (messages), &child, &output, error))
    return FALSE;
  confine_reader (self, kind, fd, child);
  if (kind->start == weft_perf_data_start)
    weft_survey_set_interrupts (self->survey, weft_perf_data_find_interrupts (fd));
  self->size = self->total_bytes = 0;
  ok = read_text (self, output, error) && check_not_stopped (self, error);
  if (!ok)
    kill (child, SIGKILL);
  close (output);
  while (waitpid (child, &status, 0) < 0 && errno == EINTR)
    continue;
  return ok && (status == 0 || blame_reader (self, kind, status, messages, error));
}

static gboolean
read_binary (Input *self, const Kind *kind, GError **error)
{
  g_autoptr (FILE) copy = NULL;

  if (self->total_bytes > 0)
    return read_through_child (self, kind, self->request->fd, error);
  copy = copy_stream (self, error);
  return copy != NULL && check_not_stopped (self, error)
         && read_through_child (self, kind, fileno (copy), error);
}

static const Kind *
find_kind (const Input *self)
{
  for (gsize i = 0; i < G_N_ELEMENTS (kinds); i++)
    if (self->size >= strlen (kinds[i].magic)
        && memcmp (self->buffer, kinds[i].magic, strlen (kinds[i].magic)) == 0)
      return &kinds[i];
  return NULL;
}

gboolean
weft_input_read (const WeftImportRequest *request, WeftSplitter *splitter, WeftSurvey *survey, GError **error)
{
  g_autofree Input *self = g_new0 (Input, 1);
  const Kind *kind;
  struct stat status;
  gssize n = 1;

  self->request = request;
  self->splitter = splitter;
  self->survey = survey;
  self->max_text_bytes = G_MAXUINT64;
  if (fstat (request->fd, &status) == 0 && S_ISREG (status.st_mode))
    self->total_bytes = status.st_size;
  while (self->size < SNIFF_BYTES && n > 0)
    n = fill (self, request->fd, error);
  if (n < 0 || !check_not_stopped (self, error))
    return FALSE;
  if (self->size == 0)
    return weft_fail (error, WEFT_ERROR_CORRUPT, "%s is empty; check the command that wrote it",
                      request->label);
  kind = find_kind (self);
  if (kind != NULL && kind->refusal != NULL)
    return weft_fail (error, WEFT_ERROR_CORRUPT, "%s %s", request->label, kind->refusal);
  if (kind != NULL)
    return read_binary (self, kind, error);
  /* A stop is the only end that a stream such as trace_pipe has. */
  return read_text (self, request->fd, error) && (self->total_bytes == 0 || check_not_stopped (self, error));
}

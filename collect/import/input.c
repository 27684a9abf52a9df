#include "collect/import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/import/perf-data.h"
#include "collect/import/pftrace.h"
#include "collect/import/source.h"
#include "collect/import/trace-dat.h"
#include "trace/names.h"
#include "trace/util/error.h"
#include "trace/util/output.h"

#define MIB (G_GUINT64_CONSTANT (1) << 20)
/* What the reader of a binary trace may take: a fixed part, and one for each MiB of the trace. */
#define READER_MEMORY_BYTES(n_mib) ((1536 + 32 * (n_mib)) * MIB)
#define READER_CPU_S_PER_MIB 10
#define FOREIGN(what) "is " what ", which Weft cannot read; " WEFT_INPUT_ADVICE
#define JSON FOREIGN ("JSON, such as Chrome's trace events")
#define ARCHIVE(what) "is a " what " archive; unpack it, and import the trace in it"

typedef struct
{
  const char *magic;
  const char *refusal; /* what follows the file's name */
  gboolean (*start) (int fd, int messages_fd, GPid *child, int *output, GError **error);
  const char *reader;
  guint cpu_s;  /* perf also reads the symbols of this machine's programs */
  gsize offset; /* of the magic */
} Kind;

static const Kind kinds[] = {
  { "\x17\x08\x44tracing", NULL, weft_trace_dat_start, "libtracecmd", 5 },
  { "PERFILE2", NULL, weft_perf_data_start, "perf script", 8 },
  { "2ELIFREP", NULL, weft_perf_data_start, "perf script", 8 },
  { "WEFT\r\n\x1a\n", "is a Weft recording already; read it with `weft report` or `weft render`" },
  { "PK\x03\x04", ARCHIVE ("zip") },
  { "7z\xbc\xaf", ARCHIVE ("7z") },
  { "ustar", ARCHIVE ("tar"), .offset = 257 },
  { "{\"", JSON },
  { "{\n", JSON },
  { "[{", JSON },
  { "[\n", JSON },
  { "\177ELF", FOREIGN ("a program or a core dump") },
  { "\xc1\x1f\xfc\xc1", FOREIGN ("a CTF trace, such as LTTng's") },
  { "SIMPLEPERF", FOREIGN ("a profile of simpleperf") },
  { "TRACE:\n\x78\x9c", "is compressed; run atrace without -z" },
  { "capturing trace... done\nTRACE:\n\x78\x9c", "is compressed; run atrace without -z" },
};

typedef struct
{
  const WeftImportRequest *request;
  WeftSplitter *splitter;
  WeftSurvey *survey;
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

static gboolean
read_text (const Input *self, WeftSource *source, GError **error)
{
  const WeftImportRequest *request = self->request;
  const WeftSurveyFacts *facts = weft_survey_facts (self->survey);
  guint64 n_still_bytes = 0;
  gssize n;

  do
    {
      const gint64 last_ns = facts->last_ns;

      if (source->size > 0)
        weft_splitter_feed (self->splitter, source->buffer, source->size);
      n_still_bytes = facts->last_ns == last_ns ? n_still_bytes + source->size : 0;
      if (!weft_survey_check (self->survey, request, error)
          || !weft_import_allows (request, WEFT_BOUND_STILL_BYTES, n_still_bytes, error))
        return FALSE;
      if (request->progress != NULL)
        request->progress (request->data, facts->n_events, weft_source_share (source));
    }
  while ((n = weft_source_next (source, error)) > 0);
  return n == 0;
}

static gboolean
read_pftrace (const Input *self, WeftSource *source, GError **error)
{
  FILE *scratch = weft_input_open_scratch (self->request, error);
  g_autoptr (WeftPftrace) trace =
      scratch != NULL ? weft_pftrace_new (self->request, self->survey, scratch) : NULL;
  gssize n = 1;

  if (trace == NULL)
    return FALSE;
  for (; n > 0; n = weft_source_next (source, error))
    if (!weft_pftrace_feed (trace, source->buffer, source->size, weft_source_allowance (source), error))
      return FALSE;
  return n == 0 && weft_source_check_not_stopped (source, error) && weft_pftrace_finish (trace, error);
}

/* The readers of binary traces seek. */
static FILE *
copy_stream (const Input *self, WeftSource *source, GError **error)
{
  g_autoptr (FILE) copy = weft_input_open_scratch (self->request, error);
  gssize n = 1;

  if (copy == NULL)
    return NULL;
  for (; n > 0; n = weft_source_next (source, error))
    if (fwrite (source->buffer, 1, source->size, copy) != source->size || fflush (copy) != 0)
      {
        weft_fail_errno (error, "cannot keep a copy of %s", self->request->label);
        return NULL;
      }
  return n == 0 && weft_source_check_not_stopped (source, error) ? g_steal_pointer (&copy) : NULL;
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
confine_reader (WeftSource *text, const Kind *kind, int fd, GPid child)
{
  struct stat status;
  const guint64 n_mib = fstat (fd, &status) == 0 ? (guint64) status.st_size / MIB : 0;

  text->max_bytes = WEFT_UNPACKED_BYTES (n_mib);
  lower_limit (child, RLIMIT_CORE, 0);
  lower_limit (child, RLIMIT_FSIZE, WEFT_UNPACKED_BYTES (n_mib));
  lower_limit (child, RLIMIT_DATA, READER_MEMORY_BYTES (n_mib));
  lower_limit (child, RLIMIT_CPU, kind->cpu_s + READER_CPU_S_PER_MIB * n_mib);
}

static gboolean
read_through_child (const Input *self, const Kind *kind, int fd, GError **error)
{
  g_autoptr (FILE) messages = weft_input_open_scratch (self->request, error);
  g_autoptr (WeftSource) text = NULL;
  int output, status = 0;
  gboolean ok;
  GPid child;

  if (messages == NULL || !kind->start (fd, fileno (messages), &child, &output, error))
    return FALSE;
  text = weft_source_new (self->request, output);
  confine_reader (text, kind, fd, child);
  if (kind->start == weft_perf_data_start)
    weft_survey_set_interrupts (self->survey, weft_perf_data_find_interrupts (fd));
  ok = read_text (self, text, error) && weft_source_check_not_stopped (text, error);
  if (!ok)
    kill (child, SIGKILL);
  close (output);
  while (waitpid (child, &status, 0) < 0 && errno == EINTR)
    continue;
  return ok && (status == 0 || blame_reader (self, kind, status, messages, error));
}

static gboolean
read_binary (const Input *self, WeftSource *source, const Kind *kind, GError **error)
{
  g_autoptr (FILE) copy = NULL;

  if (source->file_bytes > 0 && source->archive == NULL)
    return read_through_child (self, kind, source->fd, error);
  copy = copy_stream (self, source, error);
  return copy != NULL && read_through_child (self, kind, fileno (copy), error);
}

static const Kind *
find_kind (const WeftSource *source)
{
  for (const Kind *kind = kinds; kind < kinds + G_N_ELEMENTS (kinds); kind++)
    if (source->size >= kind->offset + strlen (kind->magic)
        && memcmp (source->buffer + kind->offset, kind->magic, strlen (kind->magic)) == 0)
      return kind;
  return NULL;
}

/* Text may follow any bytes, so this only words the refusal of what had no event. UTF-16 has zeros too. */
static gboolean
looks_binary (const WeftSource *source)
{
  return memchr (source->buffer, 0, source->size) != NULL && (guint8) source->buffer[0] < 0xfe;
}

gboolean
weft_input_read (const WeftImportRequest *request, WeftSplitter *splitter, WeftSurvey *survey, GError **error)
{
  const Input self = { request, splitter, survey };
  g_autoptr (WeftSource) source = weft_source_new (request, request->fd);
  const Kind *kind;
  gboolean is_binary;

  if (!weft_source_begin (source, error))
    return FALSE;
  kind = find_kind (source);
  if (kind != NULL && kind->refusal != NULL)
    return weft_fail (error, WEFT_ERROR_CORRUPT, "%s %s", request->label, kind->refusal);
  if (kind != NULL)
    return read_binary (&self, source, kind, error);
  if (weft_pftrace_matches (source->buffer, source->size))
    return read_pftrace (&self, source, error);
  is_binary = looks_binary (source);
  /* A stop is the only end that a stream such as trace_pipe has. */
  if (!read_text (&self, source, error)
      || (source->file_bytes > 0 && !weft_source_check_not_stopped (source, error)))
    return FALSE;
  return !is_binary || weft_survey_facts (survey)->n_events > 0
         || weft_fail (error, WEFT_ERROR_CORRUPT,
                       "%s is binary, in no format that Weft knows; " WEFT_INPUT_ADVICE, request->label);
}

#include "tests/unit/builder.h"

#include <stdlib.h>
#include <string.h>

#include "tests/unit/support.h"

Builder *
builder_new (const char *name)
{
  Builder *self = g_new0 (Builder, 1);
  g_autoptr (GError) error = NULL;

  self->name = scratch_path (name);
  self->writer = weft_writer_new (self->name, &error);
  assert_no_error (error);
  weft_writer_publish (self->writer, &error);
  assert_no_error (error);
  self->definitions = weft_definitions_new (self->writer);
  self->frames = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  self->pid = BUILDER_PID;

  weft_writer_begin (self->writer, BUILDER_ORIGIN_NS);
  weft_writer_set_text (self->writer, WEFT_PROPERTY_COMMAND, "app");
  weft_writer_set_number (self->writer, WEFT_PROPERTY_FULL_COMMAND, 1);
  weft_writer_set_text (self->writer, WEFT_PROPERTY_HOST, "testhost");
  weft_writer_set_text (self->writer, WEFT_PROPERTY_MODE, "concurrency");
  weft_writer_set_text (self->writer, WEFT_PROPERTY_ENGINE, "perf");
  weft_writer_set_number (self->writer, WEFT_PROPERTY_CPUS, 4);
  weft_writer_set_number (self->writer, WEFT_PROPERTY_WAKEUPS, 1);
  weft_writer_set_number (self->writer, WEFT_PROPERTY_FREQUENCY, 1000);
  return self;
}

void
builder_free (Builder *self)
{
  g_hash_table_unref (self->frames);
  weft_definitions_free (self->definitions);
  weft_writer_free (self->writer);
  g_free (self->name);
  g_free (self);
}

WeftRecording *
builder_finish (Builder *self, gint64 end_ns)
{
  g_autoptr (GError) error = NULL;
  WeftRecording *recording;

  weft_writer_close (self->writer, BUILDER_ORIGIN_NS + end_ns, &error);
  assert_no_error (error);
  recording = weft_recording_open (self->name, &error);
  assert_no_error (error);
  return recording;
}

static guint32
string (Builder *self, const char *text)
{
  return weft_definitions_string (self->definitions, text != NULL && *text != '\0' ? text : NULL);
}

static guint32
module (Builder *self, const char *name)
{
  g_autofree char *path = g_strconcat ("/opt/", name, NULL);

  return weft_definitions_module (self->definitions, path, NULL);
}

/* Ends @text at the first @separator, and returns what followed it or NULL. */
static char *
split (char *text, char separator)
{
  char *at = text != NULL ? strchr (text, separator) : NULL;

  if (at == NULL)
    return NULL;
  *at = '\0';
  return at + 1;
}

static guint32
define_frame (Builder *self, const char *frame)
{
  g_autofree char *copy = g_strdup (frame);
  const char *loop = split (copy, '#');
  char *after_module = split (copy, '!');
  char *function = after_module != NULL ? after_module : copy;
  char *file = split (function, '@');
  const char *line = split (file, ':');
  const guint64 offset = 0x1000 + 0x10 * (guint64) g_hash_table_size (self->frames);
  const guint32 location = weft_definitions_location (
      self->definitions,
      after_module == NULL && self->module != 0 ? self->module
                                                : module (self, after_module != NULL ? copy : "app"),
      offset, FALSE, NULL);
  WeftRecord symbol = { WEFT_RECORD_SYMBOL, .symbol.location = location };

  symbol.symbol.name = string (self, function);
  symbol.symbol.file = string (self, file);
  symbol.symbol.line = line != NULL ? strtoul (line, NULL, 10) : 0;
  symbol.symbol.loop = loop != NULL ? strtoul (loop, NULL, 10) : WEFT_LOOP_NONE;
  if (*function != '\0')
    weft_writer_put (self->writer, &symbol);
  g_hash_table_insert (self->frames, g_strdup (frame), GUINT_TO_POINTER (location));
  return location;
}

guint32
builder_stack (Builder *self, const char *stack)
{
  g_auto (GStrv) frames = g_strsplit (stack != NULL ? stack : "", " < ", -1);
  guint32 id = WEFT_STACK_NONE;

  for (guint i = g_strv_length (frames); i-- > 0;)
    {
      const guint32 known = GPOINTER_TO_UINT (g_hash_table_lookup (self->frames, frames[i]));

      if (strcmp (frames[i], "...") == 0)
        id = WEFT_STACK_CUT;
      else
        id = weft_definitions_stack (self->definitions, id,
                                     known != 0 ? known : define_frame (self, frames[i]));
    }
  return id;
}

void
builder_put (Builder *self, gint64 time_ns, WeftRecord record)
{
  record.time_ns = BUILDER_ORIGIN_NS + time_ns;
  weft_writer_put (self->writer, &record);
}

static void
start (Builder *self, gint64 time_ns, int tid, const char *name, WeftStartReason reason)
{
  builder_put (self, time_ns,
               (WeftRecord){ WEFT_RECORD_THREAD_START,
                             .thread_start = { tid, self->pid, string (self, name), reason } });
}

void
builder_born (Builder *self, gint64 time_ns, int tid, const char *name)
{
  start (self, time_ns, tid, name, WEFT_START_BORN);
}

void
builder_found (Builder *self, gint64 time_ns, int tid, const char *name)
{
  start (self, time_ns, tid, name, WEFT_START_FOUND);
}

void
builder_rename (Builder *self, gint64 time_ns, int tid, const char *name)
{
  builder_put (self, time_ns,
               (WeftRecord){ WEFT_RECORD_THREAD_NAME, .thread_name = { tid, string (self, name) } });
}

void
builder_label (Builder *self, gint64 time_ns, int pid, const char *text, const char *role)
{
  builder_put (self, time_ns,
               (WeftRecord){ WEFT_RECORD_LABEL, .label = { pid, string (self, text), string (self, role) } });
}

void
builder_exit (Builder *self, gint64 time_ns, int tid)
{
  builder_put (self, time_ns, (WeftRecord){ WEFT_RECORD_THREAD_END, .thread_end = { tid, WEFT_END_EXITED } });
}

void
builder_sample (Builder *self, gint64 time_ns, int tid, const char *stack)
{
  builder_put (self, time_ns,
               (WeftRecord){ WEFT_RECORD_SAMPLE, .sample = { tid, self->cpu, builder_stack (self, stack) } });
}

void
builder_mark (Builder *self, gint64 time_ns, int tid, WeftMarkKind kind, const char *text)
{
  builder_put (
      self, time_ns,
      (WeftRecord){ WEFT_RECORD_MARK, .bytes = text, strlen (text), .mark = { (guint64) tid, 0, kind } });
}

void
builder_in (Builder *self, gint64 time_ns, int tid)
{
  builder_put (self, time_ns, (WeftRecord){ WEFT_RECORD_SWITCH_IN, .switch_in = { tid, self->cpu } });
}

void
builder_out (Builder *self, gint64 time_ns, int tid, WeftSchedState state)
{
  builder_put (self, time_ns,
               (WeftRecord){ WEFT_RECORD_SWITCH_OUT, .switch_out = { tid, self->cpu, state } });
}

void
builder_state (Builder *self, gint64 time_ns, int tid, WeftSchedState state)
{
  builder_put (self, time_ns, (WeftRecord){ WEFT_RECORD_STATE, .state = { tid, state, self->cpu } });
}

static guint32
define_data (Builder *self, const BuilderWait *wait)
{
  gboolean is_new;
  const guint32 location =
      weft_definitions_location (self->definitions, module (self, "app"), wait->address, TRUE, &is_new);

  if (is_new)
    weft_writer_put (self->writer,
                     &(WeftRecord){ WEFT_RECORD_SYMBOL, .symbol = { .location = location,
                                                                    .name = string (self, wait->symbol),
                                                                    .displacement = wait->displacement } });
  return location;
}

void
builder_wait (Builder *self, gint64 time_ns, int tid, const BuilderWait *wait)
{
  WeftWaitFields fields = {
    .tid = tid, .operation = wait->operation, .address = wait->address, .owner = wait->owner
  };

  fields.stack = builder_stack (self, wait->stack);
  fields.syscall = string (self, wait->syscall);
  fields.reason = string (self, wait->reason);
  if (wait->symbol != NULL)
    fields.data = define_data (self, wait);
  fields.kernel_stack = builder_stack (self, wait->kernel_stack);
  if (wait->role != WEFT_SOCKET_UNKNOWN)
    fields.file = weft_definitions_socket (self->definitions, wait->role, wait->file, 0, 0);
  else if (wait->file_type != WEFT_FILE_UNKNOWN)
    fields.file = weft_definitions_file (self->definitions, wait->file_type, wait->file, 0, 0);
  builder_put (self, time_ns, (WeftRecord){ WEFT_RECORD_WAIT, .wait = fields });
}

void
builder_block (Builder *self, gint64 time_ns, int tid, const BuilderWait *wait)
{
  builder_out (self, time_ns, tid, WEFT_SCHED_SLEEPING);
  builder_wait (self, time_ns, tid, wait);
}

void
builder_wake (Builder *self, gint64 time_ns, int tid, int waker_tid, const char *stack)
{
  const WeftWakerSource source = waker_tid != 0 ? WEFT_WAKER_THREAD : WEFT_WAKER_INTERRUPT;

  builder_put (
      self, time_ns,
      (WeftRecord){ WEFT_RECORD_WAKE, .wake = { tid, source, waker_tid, builder_stack (self, stack) } });
}

void
builder_resume (Builder *self, gint64 time_ns, int tid, int waker_tid, const char *stack)
{
  builder_wake (self, time_ns, tid, waker_tid, stack);
  builder_in (self, time_ns, tid);
}

void
builder_crew (Builder *self, int n_threads, const char *name)
{
  for (int i = 0; i < n_threads; i++)
    builder_found (self, 0, BUILDER_PID + i, name);
  for (int i = 0; i < n_threads; i++)
    builder_state (self, 0, BUILDER_PID + i, WEFT_SCHED_RUNNING);
}

void
builder_gap (Builder *self, gint64 begin_ns, gint64 end_ns, guint64 n_lost)
{
  weft_writer_put (self->writer,
                   &(WeftRecord){ WEFT_RECORD_GAP, .gap = { BUILDER_ORIGIN_NS + begin_ns,
                                                            BUILDER_ORIGIN_NS + end_ns, n_lost } });
}

void
builder_flush (Builder *self, gint64 time_ns)
{
  g_autoptr (GError) error = NULL;

  weft_writer_flush (self->writer, BUILDER_ORIGIN_NS + time_ns, &error);
  assert_no_error (error);
}

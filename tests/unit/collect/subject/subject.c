#include "tests/unit/collect/subject/subject.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/symbols/symbolizer.h"

#define STACK_BYTES (128 * 1024UL)

typedef struct
{
  WeftWriter *writer;
  WeftDefinitions *definitions;
  WeftSymbolizer *symbolizer;
} Recorder;

char *
subject_path (const char *variant)
{
  return g_strconcat (SUBJECT_FOLDER "/subject-", variant, NULL);
}

static Subject *
subject_spawn (const char *path, const char *scenario)
{
  const char *argv[] = { path, scenario, NULL };
  Subject *self = g_new0 (Subject, 1);
  g_autoptr (GError) error = NULL;

  g_setenv ("WEFT_DEBUG_DIRS", "", TRUE);
  g_spawn_async_with_pipes (NULL, (char **) argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &self->pid,
                            &self->input, &self->output, NULL, &error);
  assert_no_error (error);
  self->tid = self->pid;
  self->cache = weft_module_cache_new ();
  self->space = weft_address_space_new (self->cache, self->pid);
  self->stack.bytes = g_malloc (STACK_BYTES);
  return self;
}

static void
copy_stack (Subject *self)
{
  const guint64 sp = self->registers.values[WEFT_REGISTER_SP];
  const struct iovec local = { (void *) self->stack.bytes, STACK_BYTES };
  const struct iovec remote = { GSIZE_TO_POINTER (sp), STACK_BYTES };
  const ssize_t size = process_vm_readv (self->tid, &local, 1, &remote, 1, 0);

  ck_assert_int_gt (size, 0);
  self->stack.address = sp;
  self->stack.size = size;
}

static gboolean
find_blocked_thread (Subject *self)
{
  g_autofree char *folder = g_strdup_printf ("/proc/%d/task", self->pid);
  g_autofree char *prefix = g_strdup_printf ("%d 0x0 ", SYS_read);
  g_autoptr (GDir) tasks = g_dir_open (folder, 0, NULL);
  const char *tid;

  while ((tid = g_dir_read_name (tasks)) != NULL)
    {
      g_autofree char *path = g_build_filename (folder, tid, "syscall", NULL);
      g_autofree char *text = NULL;
      g_auto (GStrv) words = NULL;

      if (!g_file_get_contents (path, &text, NULL, NULL) || !g_str_has_prefix (text, prefix))
        continue;
      words = g_strsplit (text, " ", -1);
      self->tid = (pid_t) g_ascii_strtoll (tid, NULL, 10);
      self->registers.known = G_GUINT64_CONSTANT (1) << WEFT_REGISTER_SP;
      self->registers.values[WEFT_REGISTER_SP] = g_ascii_strtoull (words[7], NULL, 16);
      self->registers.pc = g_ascii_strtoull (words[8], NULL, 16);
      return TRUE;
    }
  return FALSE;
}

Subject *
subject_start_path (const char *path, const char *scenario)
{
  Subject *self = subject_spawn (path, scenario);

  while (!find_blocked_thread (self))
    g_usleep (1000);
  ck_assert (weft_address_space_load (self->space, NULL));
  copy_stack (self);
  return self;
}

Subject *
subject_start (const char *variant, const char *scenario)
{
  g_autofree char *path = subject_path (variant);

  return subject_start_path (path, scenario);
}

void
subject_kill (Subject *self)
{
  if (self->pid == 0)
    return;
  kill (self->pid, SIGKILL);
  if (self->tid != self->pid)
    waitpid (self->tid, NULL, __WALL);
  waitpid (self->pid, NULL, 0);
  self->pid = 0;
}

void
subject_free (Subject *self)
{
  subject_kill (self);
  close (self->input);
  close (self->output);
  g_clear_pointer (&self->recording, weft_recording_free);
  weft_address_space_free (self->space);
  weft_module_cache_free (self->cache);
  g_free ((void *) self->stack.bytes);
  g_free (self);
}

void
subject_capture (Subject *self)
{
  struct user_regs_struct r;

  ck_assert_int_eq (ptrace (PTRACE_GETREGSET, self->tid, NT_PRSTATUS, &(struct iovec){ &r, sizeof r }), 0);
#if defined(__x86_64__)
  self->registers = (WeftRegisters){ r.rip,
                                     0xffff,
                                     { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
                                       r.r10, r.r11, r.r12, r.r13, r.r14, r.r15 } };
#else
  self->registers = (WeftRegisters){ r.pc, 0xffffffff, { [WEFT_REGISTER_SP] = r.sp } };
  memcpy (self->registers.values, r.regs, sizeof r.regs);
#endif
  copy_stack (self);
}

void
subject_seize (Subject *self)
{
  ck_assert_int_eq (ptrace (PTRACE_SEIZE, self->tid, NULL, NULL), 0);
  ck_assert_int_eq (ptrace (PTRACE_INTERRUPT, self->tid, NULL, NULL), 0);
  ck_assert_int_eq (waitpid (self->tid, NULL, __WALL), self->tid);
  subject_capture (self);
}

static Recorder
recorder_start (void)
{
  g_autofree char *name = scratch_path ("names");
  WeftWriter *writer = weft_writer_new (name, NULL);

  ck_assert (weft_writer_publish (writer, NULL));
  weft_writer_begin (writer, 1);
  return (Recorder){ writer, weft_definitions_new (writer), weft_symbolizer_new () };
}

static guint32
recorder_add (const Recorder *self, WeftModule *module, guint64 offset, gboolean is_data)
{
  const guint32 id =
      module != NULL ? weft_definitions_module (self->definitions, weft_module_path (module), NULL) : 0;
  const guint32 location = weft_definitions_location (self->definitions, id, offset, is_data, NULL);

  weft_symbolizer_request (self->symbolizer, location, weft_module_symbol_file (module), offset, is_data);
  return location;
}

static WeftDictionary *
recorder_finish (const Recorder *self, Subject *subject)
{
  g_autofree char *name = scratch_path ("names");

  weft_symbolizer_finish (self->symbolizer, self->definitions, self->writer);
  ck_assert (weft_writer_close (self->writer, 2, NULL));
  weft_symbolizer_free (self->symbolizer);
  weft_definitions_free (self->definitions);
  weft_writer_free (self->writer);
  g_clear_pointer (&subject->recording, weft_recording_free);
  subject->recording = weft_recording_open (name, NULL);
  return weft_recording_dictionary (subject->recording);
}

const WeftStack *
subject_stack (Subject *self)
{
  const Recorder recorder = recorder_start ();
  WeftBacktrace backtrace;
  guint32 stack;

  weft_unwind (self->space, &self->registers, &self->stack, &backtrace);
  stack = backtrace.cut ? WEFT_STACK_CUT : WEFT_STACK_NONE;
  for (guint i = backtrace.depth; i > 0; i--)
    {
      const guint64 address = backtrace.addresses[i - 1];
      const WeftRegion *region = weft_address_space_find (self->space, address);
      const guint32 location =
          recorder_add (&recorder, region->module, address - region->start + region->offset, FALSE);

      stack = weft_definitions_stack (recorder.definitions, stack, location);
    }
  return weft_dictionary_stack (recorder_finish (&recorder, self), stack);
}

const WeftFrame *
subject_name (Subject *self, WeftModule *module, guint64 offset, gboolean is_data)
{
  const Recorder recorder = recorder_start ();
  const guint32 location = recorder_add (&recorder, module, offset, is_data);

  return weft_dictionary_location (recorder_finish (&recorder, self), location);
}

/* A static program holds the C library too, but has no debug information for it. */
static gboolean
is_library_frame (const WeftFrame *frame)
{
  if (frame->module == NULL)
    return FALSE;
  return strstr (frame->module, "subject") == NULL || g_strcmp0 (frame->function, "_start") == 0
         || (g_str_has_suffix (frame->module, "-static") && frame->file == NULL);
}

char *
subject_describe (Subject *self)
{
  const WeftStack *stack = subject_stack (self);
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < stack->n_frames; i++)
    /* musl gives _start no size, and so no name. */
    if (!is_library_frame (stack->frames[i]) && (stack->cut || i + 1 < stack->n_frames))
      g_string_append_printf (text, "%s ",
                              stack->frames[i]->function != NULL ? stack->frames[i]->function : "?");
  if (stack->cut)
    g_string_append (text, "...");
  return g_strchomp (g_string_free (text, FALSE));
}

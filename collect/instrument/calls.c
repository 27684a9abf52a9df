/* Follows the traced programs through their turns, and says what is missing. */
#include "collect/instrument/calls-private.h"
#include "collect/kernel/clock.h"
#include "collect/kernel/procfs.h"

#define MAX_COMPLAINTS 3
#define STATIC_REMEDY "Build it with -finstrument-functions and without -static."

typedef enum
{
  TURN_PAUSE, /* or its end */
  TURN_THREAD_END,
  TURN_PROGRAM_END, /* the last thread ends, or the process execs or is detached */
} Turn;

static gboolean
is_static (const WeftProcess *process)
{
  const GArray *regions = weft_address_space_regions (process->space);

  for (guint i = 0; i < regions->len; i++)
    {
      const WeftModule *module = g_array_index (regions, WeftRegion, i).module;

      if (module != NULL && strstr (weft_module_path (module), "/ld-") != NULL)
        return FALSE;
    }
  return regions->len > 0;
}

/* Before its exec, a launched process has no mappings that we know of. */
static void
note_end (WeftCallSource *self, const WeftProcess *process)
{
  if (process->pid != process->family || process->libweft.is_mapped
      || weft_address_space_regions (process->space)->len == 0)
    return;
  self->n_without_library++;
  self->n_static += is_static (process);
}

/* The area of the program that an exec starts may have come already. It has counted nothing before then. */
static gboolean
is_running_at (const WeftTracedProgram *program, gint64 time_ns)
{
  const WeftCallTable *first = &weft_call_area (program->area)->tables[0];
  const gint64 began_ns = __atomic_load_n (&first->began_ns, __ATOMIC_RELAXED);

  return program->taken_ns <= time_ns || (began_ns != 0 && began_ns <= time_ns);
}

static void
take_turn (WeftCallSource *self, gint64 time_ns, const WeftTask *task, Turn turn)
{
  if (turn == TURN_PROGRAM_END)
    note_end (self, task->process);
  for (guint i = 0; i < self->programs->len; i++)
    {
      WeftTracedProgram *program = self->programs->pdata[i];

      if (program->pid != task->process->pid || !is_running_at (program, time_ns))
        continue;
      weft_traced_program_visit (program, time_ns, turn != TURN_PROGRAM_END ? task : NULL,
                                 turn != TURN_PAUSE ? WEFT_VISIT_LAST : WEFT_VISIT_PAUSE);
      if (turn == TURN_THREAD_END)
        weft_traced_program_free_switch (program, task);
      program->is_over |= turn == TURN_PROGRAM_END;
    }
}

static void
on_change (gpointer data, const WeftChange *change)
{
  const WeftTask *task = change->task;

  if (!task->introduced)
    return;
  if (change->kind == WEFT_CHANGE_PAUSING)
    take_turn (data, change->time_ns, task, TURN_PAUSE);
  else if (change->kind == WEFT_CHANGE_EXITING || change->kind == WEFT_CHANGE_LEAVING)
    take_turn (data, change->time_ns, task,
               task->process->n_threads > 1 ? TURN_THREAD_END : TURN_PROGRAM_END);
  else if (change->kind == WEFT_CHANGE_BEGINNING_EXEC || change->kind == WEFT_CHANGE_DETACHING)
    take_turn (data, change->time_ns, task, TURN_PROGRAM_END);
}

WeftCallSource *
weft_call_source_new (WeftSourceContext *context)
{
  WeftCallSource *self = g_new (WeftCallSource, 1);

  *self = (WeftCallSource){ context, weft_now_ns (), .programs = g_ptr_array_new () };
  weft_call_source_raise_signs (self);
  weft_tasks_listen (context->tasks, on_change, self);
  return self;
}

void
weft_call_source_free (WeftCallSource *self)
{
  if (self == NULL)
    return;
  weft_tasks_stop_listening (self->context->tasks, self);
  g_ptr_array_unref (self->signs);
  g_ptr_array_unref (self->programs);
  g_free (self);
}

void
weft_call_source_store (WeftCallSource *self, gint64 time_ns)
{
  for (guint i = 0; i < self->programs->len; i++)
    weft_traced_program_visit (self->programs->pdata[i], time_ns, NULL, WEFT_VISIT_STORE);
}

void
weft_call_source_finish (WeftCallSource *self, gint64 time_ns)
{
  g_autoptr (GPtrArray) tasks = weft_tasks_list (self->context->tasks);

  for (guint i = 0; i < tasks->len; i++)
    take_turn (self, time_ns, tasks->pdata[i], TURN_PROGRAM_END);
}

static WeftTracedProgram *
find_program (const WeftCallSource *self, pid_t pid)
{
  for (guint i = self->programs->len; i-- > 0;)
    if (((const WeftTracedProgram *) self->programs->pdata[i])->pid == pid)
      return self->programs->pdata[i];
  return NULL;
}

gboolean
weft_call_source_welcome (WeftCallSource *self, pid_t pid, char **name)
{
  WeftTracedProgram *program = find_program (self, pid);

  if (program == NULL || program->is_over)
    return FALSE;
  program->may_name_files = TRUE;
  if (name != NULL)
    *name = g_strndup (weft_call_area (program->area)->tables[0].name, WEFT_TASK_NAME_BYTES - 1);
  return TRUE;
}

/* Takes @sentence. */
static void
take_limit (const WeftCallSource *self, char *sentence)
{
  weft_writer_add_limit (self->context->writer, sentence);
  g_free (sentence);
}

void
weft_call_source_miss_library (WeftCallSource *self, const WeftProcess *process)
{
  if (find_program (self, process->pid) == NULL && self->n_complaints++ < MAX_COMPLAINTS)
    take_limit (self, g_strdup_printf (
                          "The calls of process %d are missing, because it %s", process->pid,
                          is_static (process)
                              ? "is linked statically. " STATIC_REMEDY
                              : "has no libweft, which an attach cannot add. Build it with "
                                "-finstrument-functions, and launch it with Weft or link it with -lweft."));
}

static const char *
explain_silence (const WeftCallSource *self)
{
  if (self->n_static > 0)
    return "the program is linked statically, so libweft's hooks cannot be preloaded. " STATIC_REMEDY;
  if (self->n_without_library > 0)
    return "the program did not load libweft. Build it with -finstrument-functions; if it is set-uid, clears "
           "LD_PRELOAD or may not read Weft's folder, link it with -lweft.";
  return "no instrumented function ran. Build the program with -finstrument-functions.";
}

void
weft_call_source_write_limits (const WeftCallSource *self)
{
  g_autofree char *n_uncounted = weft_text_count (self->losses.n_uncounted);
  g_autofree char *n_without_callers = weft_text_count (self->losses.n_without_callers);

  if (self->n_without_room > 0)
    take_limit (self, g_strdup ("Some calls are missing, because libweft had no room for its tables. Lift "
                                "`ulimit -f` and `ulimit -v`."));
  else if (self->n_threads == 0 && self->n_complaints == 0 && self->losses.n_uncounted == 0)
    take_limit (self, g_strconcat ("No calls were traced, because ", explain_silence (self), NULL));
  if (self->n_merged > 0)
    take_limit (self,
                g_strdup_printf (
                    "The calls of some threads (%u) count as their main thread's, because they ended before "
                    "Weft could learn their ids. Run Weft in the program's pid namespace.",
                    self->n_merged));
  if (self->losses.saw_damage)
    take_limit (self,
                g_strdup ("Some calls are missing, because their sums could not be true: the program wrote "
                          "over libweft's memory."));
  if (self->losses.saw_replacement)
    take_limit (self, g_strdup ("Some calls have no name, because one library took the place of another "
                                "there at about that time."));
  if (self->losses.n_without_callers > 0)
    take_limit (self,
                g_strdup_printf ("A thread's table of call paths was full, so %s calls are counted without "
                                 "their callers, whose total times are too low. Instrument less, with "
                                 "-finstrument-functions-exclude-file-list.",
                                 n_without_callers));
  if (self->losses.n_uncounted > 0)
    take_limit (self,
                g_strdup_printf ("Weft could not count %s calls, because libweft's tables were full or could "
                                 "not be mapped. Instrument fewer functions, or run fewer threads at once.",
                                 n_uncounted));
}

void
weft_call_source_after_sweep (const WeftCallSource *self)
{
  for (guint i = 0; i < self->programs->len; i++)
    for (guint j = 0; j < WEFT_N_TABLES; j++)
      {
        const WeftTableReader *reader = ((const WeftTracedProgram *) self->programs->pdata[i])->readers[j];

        if (reader != NULL)
          weft_table_reader_keep_stacks (reader, self->context->definitions);
      }
}

/* Reads the tables of one program, each as its thread's. */
#include <sys/mman.h>

#include "collect/instrument/calls-private.h"
#include "collect/kernel/clock.h"
#include "collect/kernel/procfs.h"
#include "collect/target/own-ids.h"

#define LOAD(place) __atomic_load_n (&(place), __ATOMIC_ACQUIRE)

static void
begin_session (WeftTracedProgram *self, guint32 session)
{
  WeftAreaTracing *tracing = &self->area->tracing;

  self->session = session;
  self->n_uncounted = LOAD (tracing->n_uncounted);
  weft_traced_program_set_switches (self, self->taken_ns);
  __atomic_store_n (&tracing->session, self->session, __ATOMIC_RELEASE);
  weft_area_tell_change (tracing, self->taken_ns);
}

WeftTracedProgram *
weft_traced_program_new (WeftCallSource *source, WeftAreaHeader *header, int fd, pid_t pid,
                         gboolean is_attached)
{
  struct stat info;
  /* The area is sealed against shrinking. */
  WeftAreaHeader *area = fstat (fd, &info) == 0 && info.st_size >= (off_t) WEFT_TRACED_AREA_BYTES
                             ? mremap (header, 0, WEFT_TRACED_AREA_BYTES, MREMAP_MAYMOVE)
                             : MAP_FAILED;
  WeftTracedProgram *self;

  source->n_without_room += area == MAP_FAILED;
  if (area == MAP_FAILED)
    return NULL;
  self = g_new (WeftTracedProgram, 1);
  *self = (WeftTracedProgram){
    source, area, pid, area->pid != pid, .session = WEFT_TRACE_OWN_SESSION, .taken_ns = weft_now_ns ()
  };
  g_ptr_array_add (source->programs, self);
  /* What an attached program counted for an earlier collector is no part of this recording. Any other may be
   * switching itself on at this moment, so we choose the session that it would. */
  if (is_attached)
    begin_session (self, (guint32) g_random_int_range (WEFT_TRACE_OWN_SESSION + 1, G_MAXINT32));
  else if (LOAD (area->tracing.session) != WEFT_TRACE_OWN_SESSION)
    begin_session (self, WEFT_TRACE_OWN_SESSION);
  __atomic_store_n (&area->locked_session, self->session, __ATOMIC_RELEASE);
  return self;
}

void
weft_traced_program_free (WeftTracedProgram *self)
{
  if (self == NULL)
    return;
  g_ptr_array_remove (self->source->programs, self);
  for (guint i = 0; i < WEFT_N_TABLES; i++)
    weft_table_reader_free (self->readers[i]);
  g_clear_pointer (&self->joined, weft_address_space_free);
  munmap (self->area, WEFT_TRACED_AREA_BYTES);
  g_free (self);
}

const WeftTask *
weft_traced_program_find (const WeftTracedProgram *self, pid_t own_tid)
{
  const WeftTasks *tasks = self->source->context->tasks;
  WeftProcess *process = weft_tasks_find_process (tasks, self->pid);
  const WeftTask *task = self->has_own_ids && process != NULL ? weft_tasks_find_own (tasks, process, own_tid)
                                                              : weft_tasks_find (tasks, own_tid);

  return task != NULL && task->process == process ? task : NULL;
}

static const WeftAddressSpace *
own_account (WeftTracedProgram *self)
{
  if (self->joined == NULL)
    {
      g_autofree char *maps = g_strndup (weft_call_area (self->area)->maps, WEFT_MAPS_BYTES);

      self->joined = weft_address_space_new (weft_stacks_modules (self->source->context->stacks), self->pid);
      if (self->may_name_files)
        weft_address_space_parse (self->joined, maps);
    }
  return self->joined;
}

static guint32
extend (gpointer data, guint32 caller, guint64 function, gint64 since_ns, gboolean may_wait)
{
  WeftTracedProgram *self = data;
  const WeftSourceContext *context = self->source->context;
  const WeftRegion *region =
      weft_address_space_find (weft_tasks_find_process (context->tasks, self->pid)->space, function);

  if (region == NULL && may_wait)
    return 0;
  if (region == NULL)
    region = weft_address_space_find (own_account (self), function);
  if (region != NULL && region->replaced_ns > since_ns)
    {
      self->source->losses.saw_replacement = TRUE;
      region = NULL;
    }
  return weft_stacks_extend (context->stacks, caller, region, function);
}

static void
put (gpointer data, const WeftRecord *record)
{
  weft_tasks_put (((const WeftTracedProgram *) data)->source->context->tasks, record);
}

static void
read_table (WeftTracedProgram *self, guint32 index, const WeftTableVisit *visit, WeftVisit kind)
{
  WeftCallArea *calls = weft_call_area (self->area);
  const gint64 began_ns = LOAD (calls->tables[index].began_ns);

  if (self->readers[index] == NULL)
    {
      self->readers[index] =
          weft_table_reader_new (&calls->tables[index], weft_call_nodes (calls, index),
                                 weft_call_table_capacity (index), MAX (began_ns, self->source->created_ns));
      self->source->n_threads++;
    }
  weft_table_reader_look (self->readers[index], visit);
  if (kind == WEFT_VISIT_PAUSE)
    weft_table_reader_claim (self->readers[index], visit);
  else if (kind != WEFT_VISIT_LOOK)
    weft_table_reader_store (self->readers[index], visit);
}

static void
release_table (WeftTracedProgram *self, guint32 index)
{
  g_clear_pointer (&self->readers[index], weft_table_reader_free);
  __atomic_store_n (&weft_call_area (self->area)->tables[index].state, WEFT_TABLE_FREE, __ATOMIC_RELEASE);
}

/* A thread that ended before its process joined is shown for an instant, to have its calls. Where its id is
 * not ours to give, they go to another thread of its process. */
static void
read_unknown_thread (WeftTracedProgram *self, guint32 index, WeftTableVisit visit)
{
  const WeftSourceContext *context = self->source->context;
  const gboolean is_shown =
      !self->has_own_ids && visit.tid > 0 && weft_tasks_find (context->tasks, visit.tid) == NULL;
  g_autofree char *name =
      g_strndup (weft_call_area (self->area)->tables[index].name, WEFT_TASK_NAME_BYTES - 1);

  self->source->n_merged += !is_shown && visit.tid != self->area->pid;
  visit.is_last = TRUE;
  visit.tid = is_shown ? visit.tid : self->pid;
  if (is_shown)
    put (self, &(WeftRecord){ WEFT_RECORD_THREAD_START, visit.time_ns,
                              .thread_start = { visit.tid, self->pid,
                                                weft_definitions_string (context->definitions, name) } });
  read_table (self, index, &visit, WEFT_VISIT_LAST);
  if (is_shown)
    put (self, &(WeftRecord){ WEFT_RECORD_THREAD_END, visit.time_ns,
                              .thread_end = { visit.tid, WEFT_END_MISSED } });
}

static void
visit_table (WeftTracedProgram *self, guint32 index, WeftTableVisit visit, const WeftTask *only,
             WeftVisit kind)
{
  const WeftCallTable *table = &weft_call_area (self->area)->tables[index];
  gboolean is_ours;

  if (LOAD (table->state) != WEFT_TABLE_LIVE || LOAD (table->began_ns) > visit.time_ns)
    return;
  is_ours = LOAD (table->session) == self->session;
  visit.tid = LOAD (table->tid);
  visit.task = weft_traced_program_find (self, visit.tid);
  if (only != NULL && visit.task != only)
    return;
  if (visit.task == NULL && !visit.is_last
      && (LOAD (table->last_ns) > visit.time_ns
          || (!self->has_own_ids && !weft_proc_has_exited (self->pid, visit.tid))))
    return;
  if (visit.task != NULL)
    visit.tid = visit.task->tid;
  if (is_ours && visit.task != NULL)
    read_table (self, index, &visit, kind);
  else if (is_ours)
    read_unknown_thread (self, index, visit);
  if (visit.task == NULL || (visit.is_last && only != NULL))
    release_table (self, index);
}

static gint64
find_last_replacement (const WeftProcess *process)
{
  const GArray *regions = weft_address_space_regions (process->space);
  gint64 last_ns = 0;

  for (guint i = 0; i < regions->len; i++)
    if (g_array_index (regions, WeftRegion, i).module != NULL)
      last_ns = MAX (last_ns, g_array_index (regions, WeftRegion, i).replaced_ns);
  return last_ns;
}

void
weft_traced_program_visit (WeftTracedProgram *self, gint64 time_ns, const WeftTask *only, WeftVisit visit)
{
  const WeftProcess *process = weft_tasks_find_process (self->source->context->tasks, self->pid);
  WeftTableVisit common = {
    time_ns, weft_now_ns (), .is_last = visit == WEFT_VISIT_LAST, &self->source->losses, extend, put, self
  };
  const guint32 n_tables = LOAD (self->area->tracing.n_tables);
  const guint64 n_uncounted = LOAD (self->area->tracing.n_uncounted);

  if (self->is_over || process == NULL || process->presence != WEFT_PRESENCE_SHOWN)
    return;
  common.replaced_ns = find_last_replacement (process);
  for (guint32 i = 0; i < MIN (n_tables, WEFT_N_TABLES); i++)
    visit_table (self, i, common, only, visit);
  self->source->losses.n_uncounted += MIN (n_uncounted - self->n_uncounted, G_MAXUINT32);
  self->n_uncounted = n_uncounted;
}

void
weft_traced_program_step (WeftTracedProgram *self)
{
  const gint64 time_ns = weft_orderer_time_ns (self->source->context->orderer);

  weft_traced_program_set_switches (self, time_ns);
  weft_traced_program_visit (self, time_ns, NULL, WEFT_VISIT_LOOK);
}

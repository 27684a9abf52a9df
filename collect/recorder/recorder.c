/* The recorder's life: puts its parts together, passes requests on to them, and closes the recording. */
#include <sys/resource.h>

#include "collect/engines/perf/cpus.h"
#include "collect/kernel/job.h"
#include "collect/kernel/procfs.h"
#include "collect/providers/provider.h"
#include "collect/recorder/cgroup-watch.h"
#include "collect/recorder/engines.h"
#include "collect/recorder/intake.h"
#include "collect/recorder/properties.h"
#include "collect/recorder/recorder-private.h"
#include "trace/util/error.h"

#define STARTING_NICE (-20)
#define DRAINING_NICE (-10)
/* They take 80 and 20 MB at most. A few more would double the indexes of their table. */
#define MAX_STACK_NODES 3000000
#define MIN_STACK_NODES (MAX_STACK_NODES / 4)

static void
advance (gpointer tasks, gint64 time_ns)
{
  weft_tasks_advance (tasks, time_ns);
}

static gboolean
rings_are_filling (gpointer orderer)
{
  return weft_orderer_is_filling (orderer);
}

static gint64
event_time_ns (gpointer data)
{
  return weft_orderer_time_ns (((const WeftRecorder *) data)->context.orderer);
}

static void
on_jit_ids_changed (gpointer data, pid_t pid, WeftJitIds ids)
{
  const WeftRecorder *self = data;
  WeftProcess *process = weft_tasks_find_process (self->context.tasks, pid);

  if (process == NULL || self->source == NULL)
    return;
  if (ids == WEFT_JIT_IDS_WRONG)
    weft_tasks_replace_code (self->context.tasks, process);
  else if (self->ops->forget_ids != NULL)
    self->ops->forget_ids (self->source);
}

static void
raise_descriptor_limit (void)
{
  struct rlimit limit;

  if (getrlimit (RLIMIT_NOFILE, &limit) != 0)
    return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit (RLIMIT_NOFILE, &limit);
}

/* The work is the same whenever it is done, but done late it misses the trouble or overflows the rings. This
 * affects only the calling thread, and leaves a priority that the user chose. A launched command has been
 * forked before. */
static void
set_priority (const WeftRecorder *self, int nice)
{
  if (self->owns_priority)
    setpriority (PRIO_PROCESS, 0, nice);
}

/* A window makes room by sliding, so it gets all that it can hold, and a third more for what awaits a sweep.
 */
static guint
max_stack_nodes (const WeftSettings *settings)
{
  const guint64 n_in_window = settings->window_bytes / WEFT_STACK_COST;

  return settings->window_ns != 0 ? CLAMP (n_in_window + n_in_window / 3, MIN_STACK_NODES, G_MAXINT)
                                  : MAX_STACK_NODES;
}

WeftRecorder *
weft_recorder_new (const WeftSettings *settings, GError **error)
{
  g_autoptr (WeftRecorder) self = g_new0 (WeftRecorder, 1);
  WeftSourceContext *context = &self->context;

  self->commands = g_ptr_array_new_with_free_func (g_free);
  self->full_command = settings->full_command;
  self->cgroup_watches = g_ptr_array_new_with_free_func (weft_cgroup_watch_free);
  context->perf_rings = g_ptr_array_new ();
  context->cpus = weft_cpus_online ();
  if (context->cpus->len == 0 || !weft_proc_is_ours ())
    {
      weft_fail (
          error, WEFT_ERROR_FAILED,
          "/proc is missing or belongs to another pid namespace; mount it with `mount -t proc proc /proc`");
      return NULL;
    }
  context->writer = weft_writer_new (settings->name, error);
  if (context->writer == NULL)
    return NULL;
  if (settings->window_ns != 0)
    weft_writer_keep_window (context->writer, settings->window_ns, settings->window_bytes);
  weft_disk_budget_init (&self->disk_budget, context->writer, settings->max_bytes);
  if (settings->stalls.length_ns != 0)
    weft_writer_keep_definitions (context->writer);
  raise_descriptor_limit ();
  context->definitions = weft_definitions_new (context->writer);
  context->stacks = weft_stacks_new (context->writer, context->definitions);
  weft_stacks_set_max_nodes (context->stacks, max_stack_nodes (settings));
  context->jits = weft_jits_new (context->writer, context->definitions, settings->runtime,
                                 &(WeftJitsHost){ event_time_ns, on_jit_ids_changed, self });
  weft_stacks_set_jits (context->stacks, context->jits);
  /* The thread that looks up names has been started by now, and keeps the usual priority. */
  self->owns_priority = getpriority (PRIO_PROCESS, 0) == 0;
  set_priority (self, STARTING_NICE);
  context->tasks = weft_tasks_new (context->writer, context->definitions, context->stacks);
  context->runtimes = weft_runtimes_new (context->definitions, context->stacks, context->tasks);
  context->waits = weft_waits_new (context->definitions, context->stacks, context->tasks);
  context->files = weft_files_new (context->definitions);
  context->orderer = weft_orderer_new (advance, context->tasks);
  weft_jobs_set_urgency (rings_are_filling, context->orderer);
  context->mode = settings->mode;
  context->sampler = weft_sampler_new (context, &settings->sampling, error);
  if (context->sampler == NULL)
    return NULL;
  context->frequency_hz = weft_sampler_engine_hz (context->sampler);
  context->ring_bytes = settings->ring_bytes;
  self->duration_ns = settings->duration_ns;
  self->source = weft_engine_start (settings->engine, context, &self->ops, error);
  if (self->source == NULL || !weft_sampler_start (context->sampler, error))
    return NULL;
  self->hotplug = weft_hotplug_new (context, self->ops, self->source);
  self->inspector = weft_inspector_new (context);
  self->long_waits = weft_long_waits_new (context, self->inspector, settings->stalls.length_ns);
  self->labeler = weft_labeler_new (context, self->ops, self->source);
  self->calls = settings->mode == WEFT_MODE_TRACE ? weft_call_source_new (context) : NULL;
  self->markers = weft_markers_new (context, self->calls);
  context->providers = weft_providers_new (context);
  self->poller = weft_cpu_poller_new (context);
  self->flight = weft_flight_new (self, settings);
  self->trigger = settings->stalls.length_ns != 0 ? weft_trigger_new (self, settings) : NULL;
  weft_properties_write_opening (context, self->ops);
  for (char *const *name = settings->providers; name != NULL && *name != NULL; name++)
    if (!weft_providers_start (context->providers, *name, WEFT_PROVIDER_KEEP_ALL, error))
      return NULL;
  set_priority (self, DRAINING_NICE);
  self->socket_poller = weft_socket_poller_new (context); /* whose thread inherits that */
  return g_steal_pointer (&self);
}

static void
stop_source (WeftRecorder *self)
{
  g_clear_pointer (&self->labeler, weft_labeler_free);
  g_clear_pointer (&self->hotplug, weft_hotplug_free);
  g_clear_pointer (&self->context.sampler, weft_sampler_free);
  if (self->source != NULL)
    self->ops->stop (g_steal_pointer (&self->source));
}

void
weft_recorder_free (WeftRecorder *self)
{
  if (self == NULL)
    return;
  weft_jobs_set_urgency (NULL, NULL);
  stop_source (self);
  set_priority (self, 0);
  weft_providers_free (g_steal_pointer (&self->context.providers));
  weft_trigger_free (self->trigger);
  weft_flight_free (self->flight);
  weft_markers_free (self->markers);
  weft_call_source_free (self->calls);
  weft_cpu_poller_free (self->poller);
  weft_long_waits_free (self->long_waits);
  weft_socket_poller_free (self->socket_poller);
  weft_inspector_free (self->inspector);
  weft_orderer_free (self->context.orderer);
  weft_files_free (self->context.files);
  g_free (self->context.waits);
  weft_runtimes_free (self->context.runtimes);
  weft_tasks_free (self->context.tasks);
  weft_jits_free (self->context.jits);
  weft_stacks_free (self->context.stacks);
  weft_definitions_free (self->context.definitions);
  weft_writer_free (self->context.writer);
  g_array_unref (self->context.cpus);
  g_ptr_array_unref (self->context.perf_rings);
  g_ptr_array_unref (self->commands);
  g_ptr_array_unref (self->cgroup_watches);
  g_free (self->attach_notice);
  weft_disk_budget_clear (&self->disk_budget);
  g_free (self);
}

gboolean
weft_recorder_has_targets (const WeftRecorder *self)
{
  return weft_tasks_count (self->context.tasks) > 0;
}

const char *
weft_recorder_size_notice (const WeftRecorder *self)
{
  return self->disk_budget.state == WEFT_DISK_BUDGET_AT_MAX_SIZE ? self->disk_budget.notice : NULL;
}

gboolean
weft_recorder_publish (WeftRecorder *self, GError **error)
{
  return weft_recorder_sync (self, error) && weft_writer_publish (self->context.writer, error);
}

gboolean
weft_recorder_control (WeftRecorder *self, const WeftControl *control, GError **error)
{
  return weft_tasks_control (self->context.tasks, weft_recorder_catch_up (self), control, error);
}

gboolean
weft_recorder_mark (WeftRecorder *self, int id, const char *text, GError **error)
{
  return weft_tasks_mark (self->context.tasks, weft_recorder_catch_up (self), id, text, error)
         && (weft_recorder_has_targets (self) || weft_recorder_flush (self, error));
}

gboolean
weft_recorder_start_provider (WeftRecorder *self, const char *name, WeftProviderFilter filter, GError **error)
{
  weft_recorder_catch_up (self);
  if (!weft_providers_start (self->context.providers, name, filter, error))
    return FALSE;
  /* A thread that was born meanwhile may have inherited nothing. */
  weft_recorder_catch_up (self);
  weft_providers_settle (self->context.providers);
  return TRUE;
}

gboolean
weft_recorder_stop_provider (WeftRecorder *self, const char *name, GError **error)
{
  weft_recorder_catch_up (self);
  return weft_providers_stop (self->context.providers, name, error);
}

const WeftProviders *
weft_recorder_providers (const WeftRecorder *self)
{
  return self->context.providers;
}

const WeftTasks *
weft_recorder_tasks (const WeftRecorder *self)
{
  return self->context.tasks;
}

const char *
weft_recorder_engine (const WeftRecorder *self)
{
  return self->ops->engine;
}

static void
write_source_limits (WeftRecorder *self, WeftWriter *writer)
{
  g_autofree char *refusals = weft_intake_describe_refusals (self->n_refused);
  WeftWriter *own = self->context.writer;

  if (refusals != NULL)
    weft_writer_add_limit (writer, refusals);
  self->context.writer = writer;
  if (self->ops->finish != NULL)
    self->ops->finish (self->source);
  weft_hotplug_write_limits (self->hotplug);
  weft_sampler_write_limits (self->context.sampler);
  weft_markers_write_limits (self->markers, weft_flight_earlier_costs (self->flight).n_markers);
  weft_providers_write_limits (self->context.providers);
  if (self->calls != NULL)
    weft_call_source_write_limits (self->calls);
  weft_socket_poller_write_limits (self->socket_poller);
  weft_inspector_finish (self->inspector);
  weft_long_waits_write_limits (self->long_waits, writer);
  self->context.writer = own;
  weft_runtimes_write_limits (self->context.runtimes, writer);
  weft_jits_write_limits (self->context.jits, writer);
}

void
weft_recorder_write_limits (WeftRecorder *self, WeftWriter *writer)
{
  write_source_limits (self, writer);
  weft_stacks_write_limits (self->context.stacks, writer);
}

WeftProgress
weft_recorder_progress (const WeftRecorder *self)
{
  const WeftSourceContext *context = &self->context;
  const gint64 start_ns = weft_tasks_start_ns (context->tasks);

  return (WeftProgress){
    .elapsed_ns = start_ns != 0 ? weft_orderer_time_ns (context->orderer) - start_ns : 0,
    .n_threads = weft_tasks_count (context->tasks),
    .n_events = weft_writer_n_events (context->writer),
    .n_bytes = weft_writer_size (context->writer),
    .n_buffer_bytes = context->n_buffer_bytes,
    .n_lost = weft_tasks_n_lost (context->tasks),
  };
}

gboolean
weft_recorder_finish (WeftRecorder *self, GError **error)
{
  WeftSourceContext *context = &self->context;
  gint64 end_ns;

  if (weft_recorder_has_targets (self))
    weft_recorder_catch_up (self);
  else
    weft_hotplug_check (self->hotplug);
  weft_labeler_catch_up (self->labeler);
  end_ns = weft_recorder_reached_ns (self);
  weft_jobs_set_urgency (NULL, NULL);
  /* There was no target, or a command was killed inside its exec. */
  if (weft_tasks_start_ns (context->tasks) == 0)
    weft_writer_begin (context->writer, end_ns);
  if (self->is_polling)
    weft_cpu_poller_finish (self->poller, end_ns);
  if (self->calls != NULL)
    weft_call_source_finish (self->calls, end_ns);
  weft_jits_finish (context->jits);
  weft_tasks_flush (context->tasks);
  if (self->trigger != NULL)
    weft_trigger_finish (self->trigger);
  weft_markers_finish (self->markers);
  write_source_limits (self, context->writer);
  stop_source (self);
  weft_providers_stop_all (context->providers);
  set_priority (self, 0);
  weft_stacks_finish (context->stacks);
  weft_stacks_write_limits (context->stacks, context->writer);
  /* This slides a window for the last time, which settles what the closing properties count. */
  if (!weft_writer_flush (context->writer, end_ns, error))
    return FALSE;
  weft_flight_write_closing (self->flight, context->writer);
  if (self->disk_budget.state == WEFT_DISK_BUDGET_DISK_FULL)
    return weft_writer_flush (context->writer, end_ns, error)
           && weft_fail (error, WEFT_ERROR_FAILED,
                         "recording stopped early, because no space is left on its disk but a reserve; make "
                         "room, or choose another place with -o");
  return weft_writer_close (context->writer, end_ns, error);
}

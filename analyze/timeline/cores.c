#include "analyze/timeline/cores.h"

#define N_RUNS 256

typedef struct
{
  gint64 start_ns;
  gint64 before_ns; /* the length of all earlier runs */
} Run;

typedef struct
{
  guint64 tid;     /* the recorded thread on it, or 0 */
  gint64 since_ns; /* when that last changed */
  gint64 own_ns;   /* the length of all finished runs */
  guint64 n_runs;
  WeftDisplacer displacer;
  gint64 displaced_ns;
  gint64 read_ns; /* the last reading of its times, and the length of its runs until then */
  gint64 read_own_ns;
  Run runs[N_RUNS]; /* a ring */
} Core;

struct WeftCores
{
  WeftDictionary *dictionary;
  WeftCpuLimits *limits;
  GPtrArray *seen; /* the Cores that are not NULL */
  GArray *use;
  gint64 gap_end_ns;
  guint64 n_visits; /* in this run */
  guint64 max_visits;
  Core *cores[WEFT_MAX_CPUS];
};

WeftCores *
weft_cores_new (WeftRecording *recording, const GPtrArray *threads, GError **error)
{
  WeftCpuLimits *limits = weft_cpu_limits_new (recording, threads, error);
  WeftCores *self;

  if (limits == NULL)
    return NULL;
  self = g_new0 (WeftCores, 1);
  self->dictionary = weft_recording_dictionary (recording);
  self->limits = limits;
  self->max_visits = weft_recording_reader_limit (recording, WEFT_DEMAND_CPU_VISITS);
  self->seen = g_ptr_array_new_with_free_func (g_free);
  self->use = g_array_new (FALSE, FALSE, sizeof (WeftCpuUse));
  return self;
}

void
weft_cores_free (WeftCores *self)
{
  if (self == NULL)
    return;
  weft_cpu_limits_free (self->limits);
  g_ptr_array_unref (self->seen);
  g_array_unref (self->use);
  g_free (self);
}

WeftCpuLimits *
weft_cores_limits (const WeftCores *self)
{
  return self->limits;
}

void
weft_cores_rewind (WeftCores *self)
{
  for (guint i = 0; i < self->seen->len; i++)
    *(Core *) self->seen->pdata[i] = (Core){ 0 };
  g_array_set_size (self->use, 0);
  self->gap_end_ns = 0;
  self->n_visits = 0;
}

static inline Core *
get_core (WeftCores *self, guint cpu)
{
  if (G_UNLIKELY (self->cores[cpu] == NULL))
    {
      self->cores[cpu] = g_new0 (Core, 1);
      g_ptr_array_add (self->seen, self->cores[cpu]);
    }
  return self->cores[cpu];
}

static inline void
vacate (Core *core, gint64 time_ns)
{
  time_ns = MAX (time_ns, core->since_ns);
  if (core->tid != 0)
    core->own_ns += time_ns - core->since_ns;
  core->tid = 0;
  core->since_ns = time_ns;
}

static inline void
occupy (Core *core, gint64 time_ns, guint64 tid)
{
  vacate (core, time_ns);
  core->tid = tid;
  core->runs[core->n_runs++ % N_RUNS] = (Run){ core->since_ns, core->own_ns };
}

G_GNUC_NO_INLINE static void
enter_first (WeftCores *self, guint cpu, gint64 time_ns, guint64 tid)
{
  Core *core = get_core (self, cpu);

  if (tid != 0)
    occupy (core, time_ns, tid);
}

void
weft_cores_enter (WeftCores *self, guint cpu, gint64 time_ns, guint64 tid)
{
  Core *core = self->cores[cpu];

  if (core == NULL)
    enter_first (self, cpu, time_ns, tid);
  else if (core->tid != tid)
    occupy (core, time_ns, tid);
}

G_GNUC_NO_INLINE static void
take_unusual_switch (WeftCores *self, guint cpu, const WeftRecord *record)
{
  Core *core = get_core (self, cpu);

  /* It was on the CPU when the recording began, or a gap ended. */
  if (G_UNLIKELY (core->tid == 0 && core->since_ns <= self->gap_end_ns))
    occupy (core, MIN (self->gap_end_ns, record->time_ns), record->switch_out.tid);
  vacate (core, record->time_ns);
  if (record->switch_out.next_name == 0 || record->switch_out.next_tid > G_MAXINT)
    return;
  core->displacer = (WeftDisplacer){ (int) record->switch_out.next_tid,
                                     weft_dictionary_name (self->dictionary, WEFT_NAME_TASK,
                                                           record->switch_out.next_name) };
  core->displaced_ns = record->time_ns;
}

void
weft_cores_switch_out (WeftCores *self, guint cpu, const WeftRecord *record)
{
  Core *core = self->cores[cpu];

  if (core != NULL && core->tid != 0 && record->switch_out.next_name == 0)
    vacate (core, record->time_ns);
  else
    take_unusual_switch (self, cpu, record);
}

static gboolean
may_visit_all (WeftCores *self)
{
  self->n_visits += self->seen->len;
  return self->n_visits <= self->max_visits;
}

guint64
weft_cores_n_visits (const WeftCores *self)
{
  return self->n_visits;
}

void
weft_cores_end_thread (WeftCores *self, gint64 time_ns, guint64 tid)
{
  if (!may_visit_all (self))
    return;
  for (guint i = 0; i < self->seen->len; i++)
    if (((Core *) self->seen->pdata[i])->tid == tid)
      vacate (self->seen->pdata[i], time_ns);
}

void
weft_cores_lose (WeftCores *self, const WeftGap *gap)
{
  if (!may_visit_all (self))
    return;
  for (guint i = 0; i < self->seen->len; i++)
    vacate (self->seen->pdata[i], gap->begin_ns);
  self->gap_end_ns = gap->end_ns;
}

static inline gint64
own_until_now (const Core *core, gint64 now_ns)
{
  return core->own_ns + (core->tid != 0 ? now_ns - core->since_ns : 0);
}

/* The length of the runs before @time_ns. Beyond the ring's reach, the CPU counts as having been as busy with
 * them as within it. */
static inline gint64
own_until (const Core *core, gint64 time_ns)
{
  const guint64 oldest = core->n_runs - MIN (core->n_runs, N_RUNS);
  gint64 after_ns = core->own_ns;
  const Run *run = NULL;

  if (time_ns >= core->since_ns)
    return own_until_now (core, time_ns);
  for (guint64 i = core->n_runs; i > oldest; i--)
    {
      run = &core->runs[(i - 1) % N_RUNS];
      if (run->start_ns <= time_ns)
        return run->before_ns + MIN (time_ns - run->start_ns, after_ns - run->before_ns);
      after_ns = run->before_ns;
    }
  if (oldest == 0 || run == NULL)
    return 0;
  return after_ns
         - (gint64) MIN ((double) (run->start_ns - time_ns) * (double) (core->own_ns - after_ns)
                             / (double) MAX (core->since_ns - run->start_ns, 1),
                         (double) (G_MAXINT64 / 2));
}

gint64
weft_cores_own_ns (const WeftCores *self, guint cpu, gint64 start_ns, gint64 end_ns)
{
  const Core *core = self->cores[cpu];
  gint64 from_ns;
  gint64 own_ns;

  if (core == NULL)
    return 0;
  from_ns = own_until (core, start_ns);
  own_ns = own_until (core, end_ns);
  own_ns = MAX (own_ns, 0) - MAX (from_ns, 0);
  return CLAMP (own_ns, 0, end_ns - start_ns);
}

const WeftDisplacer *
weft_cores_displacer (const WeftCores *self, guint cpu, gint64 since_ns)
{
  const Core *core = self->cores[cpu];

  return core != NULL && core->displacer.name != NULL && core->displaced_ns >= since_ns ? &core->displacer
                                                                                        : NULL;
}

const WeftQuota *
weft_cores_find_quota (const WeftCores *self, const WeftThread *thread, guint cpu, gint64 start_ns,
                       gint64 end_ns)
{
  gint64 rest_ns = end_ns - start_ns;

  if (rest_ns < WEFT_MIN_THROTTLED_NS)
    return NULL;
  rest_ns -= weft_cores_own_ns (self, cpu, start_ns, end_ns);
  if (rest_ns < MAX (WEFT_MIN_THROTTLED_NS, (end_ns - start_ns) / 4))
    return NULL;
  return weft_cpu_limits_throttler (self->limits, thread, start_ns, end_ns, rest_ns / 2);
}

void
weft_cores_take_times (WeftCores *self, const WeftRecord *record)
{
  Core *core = get_core (self, (guint) MIN (record->cpu_times.cpu, WEFT_MAX_CPUS - 1));
  const double length_ns = (double) record->cpu_times.length_ns;
  const gint64 from_ns = core->read_ns;
  const gint64 own_ns = own_until (core, record->time_ns) - core->read_own_ns;
  WeftCpuUse *use;
  double target, idle, stolen;

  core->read_ns = record->time_ns;
  core->read_own_ns += own_ns;
  if (record->cpu_times.length_ns == 0 || from_ns >= record->time_ns || from_ns < self->gap_end_ns)
    return;
  if (self->use->len == 0
      || g_array_index (self->use, WeftCpuUse, self->use->len - 1).to_ns < record->time_ns)
    g_array_append_vals (self->use, &(WeftCpuUse){ from_ns, record->time_ns }, 1);
  use = &g_array_index (self->use, WeftCpuUse, self->use->len - 1);

  /* The kernel's figures come in steps of 10 ms, so they give way to the exact one. */
  target = CLAMP ((double) own_ns / (double) (record->time_ns - from_ns), 0, 1);
  idle = MIN ((double) record->cpu_times.idle_ns / length_ns, 1 - target);
  stolen = MIN ((double) record->cpu_times.stolen_ns / length_ns, 1 - target - idle);
  use->target += target;
  use->idle += idle;
  use->stolen += stolen;
  use->others += 1 - target - idle - stolen;
}

const GArray *
weft_cores_use (const WeftCores *self)
{
  return self->use;
}

#include "analyze/findings/work-done.h"

#include "analyze/findings/detectors.h"
#include "analyze/timeline/cores.h"

typedef enum
{
  PART_NONE,
  PART_DOUBTFUL, /* it ends with the judged threads, as it would if a clock stopped them all */
  PART_BINDING,  /* the work is not done before it is */
  PART_JUDGED,
} Part;

struct WeftJudge
{
  const WeftDiagnosis *diagnosis;
  guint8 *parts;           /* by thread index */
  const WeftThread *first; /* if the run goes on without the judged threads: the one whose exit ends it */
  gboolean is_partial;
  double working_ns; /* of the judged threads, like the next two */
  double spare_ns;
  double clients_ns;
  double others_ns;
};

/* Threads of one role that work to the end would share out what is left, so their mean counts. */
typedef struct
{
  double sum_ns;
  guint n_threads;
  const WeftThread *first;
} Pool;

static double
add_up_work_ns (const WeftWaits *waits, const WeftRole *role)
{
  double working_ns = 0;

  for (guint i = 0; i < role->threads->len; i++)
    working_ns += (double) weft_waits_working_ns (waits, role->threads->pdata[i]);
  return working_ns;
}

/* Takes the roles of @threads, but for those that do little beside the busiest. */
static void
judge_roles (WeftJudge *self, const GPtrArray *threads)
{
  const WeftWaits *waits = self->diagnosis->waits;
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) roles = g_ptr_array_new ();
  double most_ns = 0;

  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThread *thread = threads->pdata[i];
      gpointer role = thread->selected ? (gpointer) weft_waits_role (waits, thread) : NULL;

      if (role == NULL || !g_hash_table_add (seen, role))
        continue;
      g_ptr_array_add (roles, role);
      most_ns = MAX (most_ns, add_up_work_ns (waits, role));
    }
  for (guint i = 0; i < roles->len; i++)
    {
      const WeftRole *role = roles->pdata[i];
      const gboolean matters = WEFT_IS (WEFT_MUCH, add_up_work_ns (waits, role), most_ns);

      for (guint k = 0; matters && k < role->threads->len; k++)
        if (!weft_waits_thread_is_idle (waits, role->threads->pdata[k]))
          self->parts[((const WeftThread *) role->threads->pdata[k])->index] = PART_JUDGED;
    }
}

/* Notes who feeds @thread or is fed by it, and what it rests for. */
static void
add_waits (WeftJudge *self, const WeftThread *thread)
{
  const WeftWaits *model = self->diagnosis->waits;
  const GPtrArray *waits = weft_waits_of_thread (model, thread);
  const gboolean is_judged = self->parts[thread->index] == PART_JUDGED;

  self->working_ns += is_judged ? (double) weft_waits_working_ns (model, thread) : 0;
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      const gboolean rests = weft_waits_purpose (model, wait->cause) == WEFT_PURPOSE_IDLE;

      for (guint k = 0; wait->wakers != NULL && k < wait->wakers->len; k++)
        {
          const WeftWakerTotal *by = wait->wakers->pdata[k];
          const WeftThread *waker =
              by->waker.thread != NULL && by->waker.thread->selected ? by->waker.thread : NULL;
          const WeftThread *other = is_judged ? waker : thread;

          if (is_judged && by->count > 1 && (waker == NULL || weft_waits_mostly_rests (model, waker)))
            {
              self->spare_ns += rests ? (double) by->total_ns : 0;
              self->clients_ns +=
                  weft_cause_listens (wait->cause) || (rests && by->waker.source == WEFT_WAKER_PROCESS)
                      ? (double) by->total_ns
                      : 0;
            }
          if (waker != NULL && is_judged != (self->parts[waker->index] == PART_JUDGED)
              && by->count >= WEFT_SEVERAL && weft_waits_purpose (model, wait->cause) != WEFT_PURPOSE_LOCK
              && !weft_waits_thread_is_idle (model, other) && !weft_waits_mostly_rests (model, other))
            self->parts[other->index] = PART_BINDING;
        }
    }
}

/* When @thread last did anything but rest. */
static gint64
find_end_ns (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  const gint64 slack_ns =
      (gint64) (WEFT_NEGLIGIBLE * (double) weft_waits_working_ns (diagnosis->waits, thread));
  gint64 work_ns = 0;
  WeftTurnCursor cursor;
  const WeftTurn *turn = &cursor.turn;

  weft_turn_cursor_init (&cursor, diagnosis->turns, thread);
  while (weft_turn_cursor_previous (&cursor))
    {
      const gint64 end_ns = weft_waits_is_between_jobs (diagnosis->waits, thread, turn->shape->wait)
                                ? turn->wait_ns
                                : turn->end_ns;

      work_ns += end_ns - turn->start_ns;
      if (work_ns > slack_ns)
        return end_ns;
    }
  return 0;
}

static void
add_others (WeftJudge *self)
{
  const WeftDiagnosis *diagnosis = self->diagnosis;
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const gboolean is_attached =
      weft_recording_number (weft_timeline_recording (diagnosis->timeline), WEFT_PROPERTY_ATTACHED) != 0;
  gint64 judged_end_ns = 0;

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) totals->pdata[i])->thread;

      if (self->parts[thread->index] == PART_JUDGED)
        judged_end_ns = MAX (judged_end_ns, find_end_ns (diagnosis, thread));
    }
  if (!is_attached
      && weft_diagnosis_minds (diagnosis, weft_timeline_to_ns (diagnosis->timeline) - judged_end_ns,
                               WEFT_NOTABLE))
    self->first = ((const WeftThreadTotal *) totals->pdata[0])->thread;
  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) totals->pdata[i])->thread;
      const gint64 working_ns = weft_waits_working_ns (diagnosis->waits, thread);

      /* One that mostly rests keeps pace with the others. */
      if (self->parts[thread->index] != PART_NONE || weft_waits_thread_is_idle (diagnosis->waits, thread)
          || !WEFT_IS (WEFT_MOST, working_ns, weft_thread_total_watched_ns (totals->pdata[i])))
        continue;
      if (!is_attached)
        self->parts[thread->index] =
            WEFT_IS (WEFT_NEGLIGIBLE, ABS (find_end_ns (diagnosis, thread) - judged_end_ns),
                     weft_diagnosis_elapsed_ns (diagnosis))
                ? PART_BINDING
                : PART_DOUBTFUL;
      if (self->parts[thread->index] == PART_BINDING)
        self->others_ns = MAX (self->others_ns, (double) working_ns);
      else
        self->is_partial |= weft_diagnosis_minds (diagnosis, working_ns, WEFT_MUCH);
    }
}

WeftJudge *
weft_judge_new (const WeftDiagnosis *diagnosis, const WeftFinding *finding)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  WeftJudge *self = g_new (WeftJudge, 1);

  *self = (WeftJudge){ diagnosis, g_new0 (guint8, weft_timeline_threads (diagnosis->timeline)->len) };
  judge_roles (self, finding != NULL ? finding->threads : weft_timeline_threads (diagnosis->timeline));
  for (guint i = 0; i < totals->len; i++)
    add_waits (self, ((const WeftThreadTotal *) totals->pdata[i])->thread);
  if (finding != NULL)
    add_others (self);
  return self;
}

void
weft_judge_free (WeftJudge *self)
{
  if (self == NULL)
    return;
  g_free (self->parts);
  g_free (self);
}

/* Clients on the same machine need more CPU time for more work too. */
static double
measure_clients_cpu_ns (const WeftJudge *self, const WeftScript *script)
{
  const GArray *uses = self->diagnosis->run_queue->cpu_use;
  double cpu_ns = 0;

  for (guint i = 0; weft_judge_serves_clients (self) && i < uses->len; i++)
    {
      const WeftCpuUse *use = &g_array_index (uses, WeftCpuUse, i);

      cpu_ns += use->others
                * (double) MAX (MIN (use->to_ns, script->to_ns) - MAX (use->from_ns, script->from_ns), 0);
    }
  return cpu_ns;
}

static gboolean
works_throughout (const WeftScript *script, const WeftActor *actor)
{
  return WEFT_IS (1 - WEFT_LITTLE, actor->done_ns - MAX (actor->thread->start_ns, script->from_ns),
                  script->to_ns - script->from_ns);
}

/* Such a thread may be watching for the others to finish. */
static gboolean
ticks (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  const GPtrArray *waits = weft_waits_of_thread (diagnosis->waits, thread);
  const WeftWaitTotal *wait = waits->len > 0 ? waits->pdata[0] : NULL;

  return wait != NULL && wait->count >= WEFT_SEVERAL
         && weft_waits_purpose (diagnosis->waits, wait->cause) == WEFT_PURPOSE_IDLE;
}

static void
keep_later (WeftOutturn *self, double time_ns, const WeftThread *thread)
{
  /* A thread that only waits for the last one ends just after it. */
  if (time_ns > self->time_ns * (thread != NULL ? 1 : 1 + WEFT_NOTABLE)
      || (thread != NULL && self->last == NULL && WEFT_IS (1 - WEFT_NOTABLE, time_ns, self->time_ns)))
    self->last = thread;
  self->time_ns = MAX (self->time_ns, time_ns);
}

static WeftOutturn
time_script (const WeftJudge *self, const WeftScript *script, const WeftChange *change, WeftOutlook outlook)
{
  g_autofree WeftFinish *finishes = change != NULL ? weft_replay (script, change) : NULL;
  g_autoptr (GHashTable) pools = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  g_autoptr (GList) list = NULL;
  WeftOutturn result = { 0 };
  double recorded_cpu_ns = 0;
  double cpu_ns = 0;

  for (guint i = 0; i < script->actors->len; i++)
    {
      const WeftActor *actor = &g_array_index (script->actors, WeftActor, i);
      const Part part = self->parts[actor->thread->index];
      const double time_ns =
          finishes != NULL ? finishes[i].done_ns : (double) (actor->done_ns - script->from_ns);
      const WeftRole *role = weft_waits_role (self->diagnosis->waits, actor->thread);
      Pool *pool = g_hash_table_lookup (pools, role);

      if (actor->thread == self->first
          && (outlook == WEFT_OUTLOOK_LOW || !ticks (self->diagnosis, self->first)))
        keep_later (&result,
                    finishes != NULL
                        ? finishes[i].end_ns
                        : (double) (MIN (actor->thread->end_ns, script->to_ns) - script->from_ns),
                    NULL);
      if (part < (outlook == WEFT_OUTLOOK_LOW ? PART_DOUBTFUL : PART_BINDING))
        continue;
      recorded_cpu_ns += (double) actor->run_ns;
      cpu_ns +=
          (double) actor->run_ns
          * (change != NULL && change->cpu_scales != NULL ? change->cpu_scales[actor->thread->index] : 1);
      if (!works_throughout (script, actor))
        {
          keep_later (&result, time_ns, actor->thread);
          continue;
        }
      if (pool == NULL)
        g_hash_table_insert (pools, (gpointer) role,
                             pool = g_memdup2 (&(Pool){ .first = actor->thread }, sizeof *pool));
      pool->sum_ns += time_ns;
      pool->n_threads++;
    }
  list = g_hash_table_get_values (pools);
  for (const GList *link = list; link != NULL; link = link->next)
    keep_later (&result, ((Pool *) link->data)->sum_ns / ((Pool *) link->data)->n_threads,
                ((Pool *) link->data)->first);
  if (change != NULL)
    {
      /* Not all of the other processes are clients, and a client seldom costs more than its server. */
      const double clients_ns =
          MIN (measure_clients_cpu_ns (self, script), outlook == WEFT_OUTLOOK_LOW        ? recorded_cpu_ns
                                                      : outlook == WEFT_OUTLOOK_EXPECTED ? WEFT_MOST * cpu_ns
                                                                                         : 0);

      cpu_ns = MAX (cpu_ns / change->n_cpus,
                    (cpu_ns + clients_ns)
                        / MAX (change->n_cpus, (double) weft_diagnosis_n_cpus (self->diagnosis)));
      result.fills_cpus = WEFT_IS (WEFT_NEARLY_ALL, cpu_ns, result.time_ns);
      result.time_ns = MAX (result.time_ns, cpu_ns);
    }
  return result;
}

WeftOutturn
weft_judge_time (const WeftJudge *self, const GPtrArray *scripts, const WeftChange *change,
                 WeftOutlook outlook)
{
  WeftOutturn sum = { 0 };
  double longest_ns = 0;

  for (guint i = 0; i < scripts->len; i++)
    {
      const WeftOutturn part = time_script (self, scripts->pdata[i], change, outlook);

      sum.time_ns += part.time_ns;
      if (part.time_ns <= longest_ns)
        continue;
      longest_ns = part.time_ns;
      sum.fills_cpus = part.fills_cpus;
      sum.last = part.last;
    }
  return sum;
}

gboolean
weft_judge_is_partial (const WeftJudge *self)
{
  return self->is_partial;
}

double
weft_judge_spare_share (const WeftJudge *self)
{
  return self->spare_ns / MAX (self->spare_ns + self->working_ns, 1);
}

gboolean
weft_judge_serves_clients (const WeftJudge *self)
{
  return WEFT_IS (WEFT_MOST, self->clients_ns, self->spare_ns);
}

double
weft_judge_others_ns (const WeftJudge *self)
{
  return self->others_ns;
}

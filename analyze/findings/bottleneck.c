/* One stage that is never idle, while the others wait for it to take or give work. */
#include "analyze/findings/detectors.h"

/* A thread's waits that the stage ended. */
typedef struct
{
  const WeftThread *thread;
  const WeftCause *cause; /* the costliest */
  guint64 n_wakes;
  gint64 wait_ns;
  gint64 max_ns;
} Dependent;

static gint64
running_ns (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  return weft_summary_thread (diagnosis->summary, thread)->state_ns[WEFT_STATE_RUNNING];
}

/* Returns the thread that is busy all the time, if there is just one. */
static const WeftThread *
find_stage (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *threads = weft_summary_threads (diagnosis->summary);
  const WeftThreadTotal *stage = NULL;
  gint64 most_ns = 0;
  gint64 rival_ns = 0;

  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThreadTotal *total = threads->pdata[i];
      const gint64 own_ns = total->state_ns[WEFT_STATE_RUNNING];

      rival_ns = MAX (rival_ns, MIN (most_ns, own_ns));
      stage = own_ns > most_ns ? total : stage;
      most_ns = MAX (most_ns, own_ns);
    }
  return stage != NULL && weft_diagnosis_minds (diagnosis, most_ns, WEFT_MUCH)
                 && WEFT_IS (WEFT_NEARLY_ALL, most_ns + stage->state_ns[WEFT_STATE_READY],
                             weft_thread_total_watched_ns (stage))
                 && WEFT_IS (WEFT_MOST, most_ns, weft_thread_total_watched_ns (stage))
                 && !WEFT_IS (WEFT_NEARLY_ALL, rival_ns, most_ns)
             ? stage->thread
             : NULL;
}

static gboolean
is_queue (const WeftDiagnosis *diagnosis, const WeftCause *cause)
{
  const WeftSite *site = weft_waits_site (diagnosis->waits, cause);

  return (site->purpose == WEFT_PURPOSE_DEPENDENCY || site->purpose == WEFT_PURPOSE_IDLE) && !site->is_barrier
         && !(cause->hides_tasks && cause->purpose == WEFT_PURPOSE_IDLE)
         && weft_kind_class (cause->kind) != WEFT_CLASS_RESULT;
}

static int
compare_dependents (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const Dependent *) left)->wait_ns, ((const Dependent *) right)->wait_ns);
}

static Dependent
measure_dependent (const WeftDiagnosis *diagnosis, const WeftThread *thread, const WeftThread *stage)
{
  const GPtrArray *waits = weft_waits_of_thread (diagnosis->waits, thread);
  Dependent self = { thread };

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      for (guint k = 0; wait->wakers != NULL && k < wait->wakers->len; k++)
        {
          const WeftWakerTotal *by = wait->wakers->pdata[k];

          if (by->waker.thread != stage || !is_queue (diagnosis, wait->cause))
            continue;
          self.cause = self.cause != NULL ? self.cause : wait->cause;
          self.max_ns = MAX (self.max_ns, wait->max_ns);
          self.n_wakes += by->count;
          self.wait_ns += by->total_ns;
        }
    }
  return self;
}

/* Returns: (transfer full): Dependents, the longest waiting first. */
static GArray *
find_dependents (const WeftDiagnosis *diagnosis, const WeftThread *stage)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  GArray *dependents = g_array_new (FALSE, FALSE, sizeof (Dependent));

  for (guint i = 0; i < totals->len; i++)
    {
      const Dependent dependent =
          measure_dependent (diagnosis, ((const WeftThreadTotal *) totals->pdata[i])->thread, stage);

      if (dependent.n_wakes >= WEFT_SEVERAL
          && WEFT_IS (WEFT_MUCH, dependent.wait_ns, running_ns (diagnosis, stage)))
        g_array_append_val (dependents, dependent);
    }
  g_array_sort (dependents, compare_dependents);
  return dependents;
}

/* A busy thread whose helpers have next to nothing to do is a single-threaded program, unless it stands
 * between two of them or another program waits for it to take its output. */
static gboolean
is_pipeline (const WeftDiagnosis *diagnosis, const WeftThread *stage, const GArray *dependents)
{
  double work_ns = 0;

  for (guint i = 0; i < dependents->len; i++)
    {
      const Dependent *dependent = &g_array_index (dependents, Dependent, i);

      /* Waking up is no work. */
      work_ns += MAX ((double) running_ns (diagnosis, dependent->thread)
                          - WEFT_MUCH * WEFT_NO_WORK_NS * (double) dependent->n_wakes,
                      0);
      if (dependent->thread->pid != stage->pid
              ? weft_cause_sends (dependent->cause)
              : stage->tid != stage->pid
                    && dependent->cause->stack != g_array_index (dependents, Dependent, 0).cause->stack)
        return TRUE;
    }
  return WEFT_IS (WEFT_LITTLE, work_ns, running_ns (diagnosis, stage));
}

/* A few waits from the middle of those of @dependent. */
static WeftFinding *
add_finding (WeftDiagnosis *diagnosis, const WeftThread *stage, const Dependent *dependent)
{
  const guint64 n_skipped = (dependent->n_wakes - WEFT_SEVERAL) / 2;
  WeftTurnCursor cursor;
  guint64 n_seen = 0;
  gint64 to_ns = G_MAXINT64;

  weft_turn_cursor_init (&cursor, diagnosis->turns, dependent->thread);
  while (n_seen < n_skipped + WEFT_SEVERAL && weft_turn_cursor_previous (&cursor))
    if (cursor.turn.shape->waker == stage && n_seen++ == n_skipped)
      to_ns = cursor.turn.end_ns;
  return weft_diagnosis_add (diagnosis, WEFT_FINDING_BOTTLENECK_THREAD, cursor.turn.start_ns, to_ns);
}

static void
report (WeftDiagnosis *diagnosis, const WeftThread *stage, const GArray *dependents)
{
  const Dependent *top = &g_array_index (dependents, Dependent, 0);
  WeftFinding *finding = add_finding (diagnosis, stage, top);
  WeftBottleneck *found = &finding->bottleneck;

  *found = (WeftBottleneck){ top->thread, dependents->len };
  finding->hot = weft_diagnosis_hot_spot (diagnosis, stage);
  g_ptr_array_add (finding->threads, (gpointer) stage);
  g_ptr_array_add (finding->culprits, (gpointer) stage);
  for (const Dependent *dependent = top; dependent < top + dependents->len; dependent++)
    {
      finding->cost_ns = weft_add_ns (finding->cost_ns, dependent->wait_ns);
      found->dependents_alive_ns +=
          (double) weft_thread_total_watched_ns (weft_summary_thread (diagnosis->summary, dependent->thread));
    }
  found->cause = top->cause;
  finding->weight = weft_diagnosis_is_out_of_cpu (diagnosis) ? WEFT_WEIGHT_SLIGHT : WEFT_WEIGHT_MARKED;
  finding->delay_ns = top->max_ns;
}

void
weft_detect_bottleneck (WeftDiagnosis *diagnosis)
{
  const WeftThread *stage = find_stage (diagnosis);
  g_autoptr (GArray) dependents = NULL;

  if (stage == NULL)
    return;
  dependents = find_dependents (diagnosis, stage);
  if (dependents->len > 0 && is_pipeline (diagnosis, stage, dependents))
    report (diagnosis, stage, dependents);
}

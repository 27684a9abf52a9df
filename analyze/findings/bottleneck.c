/* One stage that is never idle, while the others wait for it to take or give work. */
#include "analyze/findings/flow.h"

#include "render/words/phrases.h"

#define MIN_BUSY_SHARE 0.85
#define MIN_RUNNING_SHARE 0.6
#define MAX_RIVAL_SHARE 0.7
#define MIN_WAIT_SHARE 0.3
#define MIN_WAKES 8
/* What the others must do themselves, as a share of the stage's work. Commands in a shell pipeline are seldom
 * meant to be balanced, so it is more for them. */
#define MIN_WORK_SHARE 0.05
#define MIN_PROCESS_WORK_SHARE 0.3
#define WAKES_SHOWN 4

/* A thread's waits that the stage ended. */
typedef struct
{
  const WeftThreadTotal *total;
  const WeftCause *cause; /* the costliest */
  guint64 n_wakes;
  gint64 wait_ns;
} Dependent;

static gint64
running_ns (const WeftThreadTotal *total)
{
  return total->state_ns[WEFT_STATE_RUNNING];
}

/* Returns the thread that is busy all the time, if there is just one. */
static const WeftThreadTotal *
find_stage (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *threads = weft_summary_threads (diagnosis->summary);
  const WeftThreadTotal *stage = NULL;
  gint64 rival_ns = 0;
  double life_ns;

  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThreadTotal *total = threads->pdata[i];

      if (stage != NULL)
        rival_ns = MAX (rival_ns, MIN (running_ns (stage), running_ns (total)));
      if (stage == NULL || running_ns (total) > running_ns (stage))
        stage = total;
    }
  if (stage == NULL
      || running_ns (stage) < MAX (WEFT_FINDINGS_FLOOR_NS, weft_findings_elapsed_ns (diagnosis) / 3))
    return NULL;
  life_ns = (double) weft_thread_total_watched_ns (stage);
  return (double) (running_ns (stage) + stage->state_ns[WEFT_STATE_READY]) >= MIN_BUSY_SHARE * life_ns
                 && (double) running_ns (stage) >= MIN_RUNNING_SHARE * life_ns
                 && (double) rival_ns <= MAX_RIVAL_SHARE * (double) running_ns (stage)
             ? stage
             : NULL;
}

static gboolean
is_queue (const WeftCause *cause)
{
  const WeftKind kind = cause->kind;

  return (kind == WEFT_KIND_CONDVAR || kind == WEFT_KIND_SEMAPHORE || kind == WEFT_KIND_FUTEX
          || kind == WEFT_KIND_PIPE || kind == WEFT_KIND_SOCKET || kind == WEFT_KIND_POLL)
         && !weft_flow_is_barrier (cause);
}

/* A futex, a semaphore or a condition variable can serve as a lock, which has a finding of its own. */
static gboolean
waits_for_a_lock (const WeftDiagnosis *diagnosis, const Dependent *dependent)
{
  for (guint i = 0; i < diagnosis->findings->len; i++)
    {
      const WeftFinding *finding = diagnosis->findings->pdata[i];

      if (finding->lock != NULL && g_ptr_array_find (finding->threads, dependent->total->thread, NULL))
        return TRUE;
    }
  return FALSE;
}

static int
compare_dependents (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const Dependent *) left)->wait_ns, ((const Dependent *) right)->wait_ns);
}

/* Returns: (transfer full): Dependents, the longest waiting first. */
static GArray *
find_dependents (const WeftDiagnosis *diagnosis, const WeftThreadTotal *stage)
{
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);
  const GPtrArray *threads = weft_summary_threads (diagnosis->summary);
  g_autofree Dependent *all = g_new0 (Dependent, weft_timeline_threads (diagnosis->timeline)->len);
  GArray *dependents = g_array_new (FALSE, FALSE, sizeof (Dependent));

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      Dependent *dependent = &all[wait->thread->index];

      for (guint k = 0; wait->wakers != NULL && k < wait->wakers->len; k++)
        {
          const WeftWakerTotal *waker = wait->wakers->pdata[k];

          if (waker->waker.thread != stage->thread || !is_queue (wait->cause))
            continue;
          dependent->cause = dependent->cause != NULL ? dependent->cause : wait->cause;
          dependent->n_wakes += waker->count;
          dependent->wait_ns += waker->total_ns;
        }
    }
  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThreadTotal *total = threads->pdata[i];
      Dependent *dependent = &all[total->thread->index];

      dependent->total = total;
      if (dependent->n_wakes >= MIN_WAKES
          && (double) dependent->wait_ns >= MIN_WAIT_SHARE * (double) running_ns (stage))
        g_array_append_val (dependents, *dependent);
    }
  g_array_sort (dependents, compare_dependents);
  return dependents;
}

/* A busy thread with helpers that have next to nothing to do is a single-threaded program, unless it stands
 * between two of them. */
static gboolean
is_pipeline (const WeftThreadTotal *stage, const GArray *dependents)
{
  gboolean has_two_sides = FALSE;
  gboolean one_process = TRUE;
  double work_ns = 0;

  for (guint i = 0; i < dependents->len; i++)
    {
      const Dependent *dependent = &g_array_index (dependents, Dependent, i);

      work_ns += (double) running_ns (dependent->total);
      one_process &= dependent->total->thread->pid == stage->thread->pid;
      has_two_sides |= dependent->cause->stack != g_array_index (dependents, Dependent, 0).cause->stack;
    }
  if (one_process && has_two_sides && stage->thread->tid != stage->thread->pid)
    return TRUE;
  return work_ns >= (one_process ? MIN_WORK_SHARE : MIN_PROCESS_WORK_SHARE) * (double) running_ns (stage);
}

/* A few waits from the middle of those of @dependent. */
static WeftFinding *
add_finding (WeftDiagnosis *diagnosis, const WeftThread *stage, const Dependent *dependent)
{
  const guint64 n_skipped = (dependent->n_wakes - WAKES_SHOWN) / 2;
  WeftTurnCursor cursor;
  guint64 n_seen = 0;
  gint64 to_ns = G_MAXINT64;

  weft_turn_cursor_init (&cursor, diagnosis->path->index, dependent->total->thread);
  while (n_seen < n_skipped + WAKES_SHOWN && weft_turn_cursor_previous (&cursor))
    if (cursor.turn.shape->waker == stage && n_seen++ == n_skipped)
      to_ns = cursor.turn.end_ns;
  return weft_findings_add (diagnosis, WEFT_FINDING_BOTTLENECK_THREAD, cursor.turn.start_ns, to_ns);
}

static void
report (WeftDiagnosis *diagnosis, const WeftThreadTotal *stage, const GArray *dependents)
{
  const Dependent *top = &g_array_index (dependents, Dependent, 0);
  WeftFinding *finding = add_finding (diagnosis, stage->thread, top);
  g_autofree char *name = weft_phrase_threads (stage->thread, 1);
  g_autofree char *others = weft_phrase_threads (top->total->thread, dependents->len);
  g_autofree char *top_name = weft_phrase_threads (top->total->thread, 1);
  g_autofree char *busy =
      weft_phrase_percent ((double) running_ns (stage), (double) weft_thread_total_watched_ns (stage));
  g_autofree char *work = weft_flow_name_work (diagnosis, stage->thread);
  g_autofree char *site = weft_phrase_in_site (top->cause->stack);
  g_autofree char *top_wait = weft_text_duration (top->wait_ns);
  g_autofree char *share = NULL;
  double life_ns = 0;

  g_ptr_array_add (finding->threads, (gpointer) stage->thread);
  for (guint i = 0; i < dependents->len; i++)
    {
      const Dependent *dependent = &g_array_index (dependents, Dependent, i);

      finding->cost_ns = weft_add_ns (finding->cost_ns, dependent->wait_ns);
      life_ns += (double) weft_thread_total_watched_ns (dependent->total);
    }
  share = weft_phrase_percent ((double) finding->cost_ns, life_ns);
  finding->headline =
      g_strdup_printf ("%s %s %s of %s time for %s", others, dependents->len == 1 ? "waits" : "wait", share,
                       dependents->len == 1 ? "its" : "their", name);
  g_ptr_array_add (finding->details, g_strdup_printf ("That thread runs %s of its time%s.", busy, work));
  g_ptr_array_add (finding->details, g_strdup_printf ("%s waits %s for it%s.", top_name, top_wait, site));
  finding->advice = g_strdup ("Make that stage faster or share its work among more threads; speeding up the "
                              "others will not help.");
}

static gboolean
conclude (G_GNUC_UNUSED gpointer state, WeftDiagnosis *diagnosis, G_GNUC_UNUSED GError **error)
{
  const WeftThreadTotal *stage = find_stage (diagnosis);
  g_autoptr (GArray) dependents = NULL;

  if (stage == NULL || weft_findings_is_out_of_cpu (diagnosis))
    return TRUE;
  dependents = find_dependents (diagnosis, stage);
  if (dependents->len > 0 && !waits_for_a_lock (diagnosis, &g_array_index (dependents, Dependent, 0))
      && is_pipeline (stage, dependents))
    report (diagnosis, stage, dependents);
  return TRUE;
}

const WeftAnalysis weft_bottleneck_analysis = { .conclude = conclude };

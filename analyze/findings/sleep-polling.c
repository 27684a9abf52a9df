/* Threads that wake from one short sleep only to begin the next. */
#include "analyze/findings/flow.h"

#include "analyze/waits/locks.h"
#include "render/words/phrases.h"

#define MIN_SLEEPS 100
#define MAX_SLEEP_NS (2500 * WEFT_NS_PER_US)
/* On the critical path each sleep delays the end, so longer ones count too. */
#define MAX_CRITICAL_SLEEP_NS (6 * WEFT_NS_PER_MS)
#define MAX_WORK_NS (50 * WEFT_NS_PER_US)
/* A thread that hands work to another after this share of its sleeps is a paced producer. */
#define MAX_HANDOVER_SHARE (2.0 / 3)
#define SLEEPS_SHOWN 20

typedef struct
{
  const WeftWaitTotal *top;
  GPtrArray *threads;
  guint64 n_sleeps;
  gint64 asleep_ns;
  gint64 running_ns;
  gint64 ready_ns;
} Pollers;

/* Housekeeping runs by the clock on purpose. A timerfd, which has an object, is a timer too. */
static gboolean
is_timer (const WeftDiagnosis *diagnosis, const WeftWaitTotal *wait)
{
  static const char *const words[] = { "timer",    "ticker",    "_tick",    "maint",       "sysmon",
                                       "watchdog", "heartbeat", "periodic", "sleep_until", NULL };
  const WeftThread *thread = wait->thread;
  const char *name = weft_dictionary_original (
      weft_recording_dictionary (weft_timeline_recording (diagnosis->timeline)), thread->name);

  /* In a stripped program only the thread's name tells, unless it is just that of the program. */
  for (guint i = 0; words[i] != NULL && strcmp (thread->name, thread->process) != 0; i++)
    if (strcasestr (name, words[i]) != NULL)
      return TRUE;
  return wait->cause->object != NULL || weft_flow_stack_mentions (wait->cause->stack, words);
}

/* The path's time in @cause if that is at least @min_ns, else 0. */
static gint64
find_critical_ns (const WeftCriticalPath *path, const WeftCause *cause, gint64 min_ns)
{
  for (guint i = 0; i < path->waits->len; i++)
    {
      const WeftPathWait *wait = path->waits->pdata[i];

      if (wait->total_ns < min_ns)
        break;
      if (wait->cause == cause)
        return wait->total_ns;
    }
  return 0;
}

/* Returns: (transfer full): by thread, how often it ended another's wait for anything but a lock. */
static guint64 *
count_handovers (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);
  guint64 *counts = g_new0 (guint64, weft_timeline_threads (diagnosis->timeline)->len);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (wait->wakers == NULL || weft_locks_find (diagnosis->locks, wait->cause) != NULL)
        continue;
      for (guint k = 0; k < wait->wakers->len; k++)
        {
          const WeftWakerTotal *by = wait->wakers->pdata[k];

          if (by->waker.thread != NULL)
            counts[by->waker.thread->index] += by->count;
        }
    }
  return counts;
}

static gboolean
is_polling (const WeftDiagnosis *diagnosis, const WeftWaitTotal *wait, const WeftThreadTotal *total)
{
  const gint64 sleep_ns = wait->total_ns / (gint64) wait->count;
  const gint64 work_ns = total->state_ns[WEFT_STATE_RUNNING] / (gint64) wait->count;
  const gint64 free_ns = weft_thread_total_watched_ns (total) - total->state_ns[WEFT_STATE_READY];

  if (wait->total_ns < free_ns / 2 || work_ns > MAX (MAX_WORK_NS, sleep_ns / 20)
      || is_timer (diagnosis, wait))
    return FALSE;
  if (sleep_ns <= MAX_SLEEP_NS)
    return TRUE;
  return sleep_ns <= MAX_CRITICAL_SLEEP_NS
         && find_critical_ns (diagnosis->path, wait->cause, weft_findings_elapsed_ns (diagnosis) / 2) > 0;
}

/* Returns the time of the middle one of the sleeps. */
static gint64
find_middle_ns (const WeftDiagnosis *diagnosis, const WeftWaitTotal *wait)
{
  WeftTurnCursor cursor;
  guint64 n_seen = 0;

  weft_turn_cursor_init (&cursor, diagnosis->path->index, wait->thread);
  while (n_seen < wait->count / 2 && weft_turn_cursor_previous (&cursor))
    n_seen += cursor.turn.shape->wait == wait->cause;
  return cursor.turn.start_ns;
}

static void
report (WeftDiagnosis *diagnosis, const Pollers *pollers)
{
  const WeftWaitTotal *top = pollers->top;
  const gint64 mean_ns = pollers->asleep_ns / (gint64) pollers->n_sleeps;
  const gint64 from_ns = find_middle_ns (diagnosis, top);
  const gint64 critical_ns = MIN (find_critical_ns (diagnosis->path, top->cause, 0), pollers->asleep_ns);
  WeftFinding *finding = weft_findings_add (diagnosis, WEFT_FINDING_SLEEP_POLLING, from_ns,
                                            weft_add_ns (from_ns, SLEEPS_SHOWN * mean_ns));
  g_autofree char *who = weft_phrase_threads (top->thread, pollers->threads->len);
  g_autofree char *count = weft_text_count (pollers->n_sleeps);
  g_autofree char *site = weft_phrase_in_site (top->cause->stack);
  g_autofree char *mean = weft_text_duration (mean_ns);
  g_autofree char *work = weft_text_duration (pollers->running_ns / (gint64) pollers->n_sleeps);
  g_autofree char *share =
      weft_phrase_percent ((double) critical_ns, (double) weft_findings_elapsed_ns (diagnosis));

  g_ptr_array_extend (finding->threads, pollers->threads, NULL, NULL);
  finding->cost_ns = weft_add_ns (weft_add_ns (pollers->running_ns, pollers->ready_ns), critical_ns);
  finding->headline = g_strdup_printf ("%s %s %s times with next to no work in between", who,
                                       pollers->threads->len == 1 ? "sleeps" : "sleep", count);
  g_ptr_array_add (
      finding->details,
      g_strdup_printf ("On average a sleep%s lasts %s, and %s of work follows.", site, mean, work));
  if (critical_ns >= weft_findings_elapsed_ns (diagnosis) / 10)
    g_ptr_array_add (finding->details, g_strdup_printf ("These sleeps are %s of the critical path.", share));
  finding->advice = g_strdup ("If the loop checks for something, wait for that on a condition variable, a "
                              "semaphore or poll instead.");
}

static gboolean
conclude (G_GNUC_UNUSED gpointer state, WeftDiagnosis *diagnosis, G_GNUC_UNUSED GError **error)
{
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);
  g_autofree const WeftThreadTotal **totals = weft_findings_index_totals (diagnosis);
  g_autofree guint64 *n_handovers = count_handovers (diagnosis);
  g_autoptr (GPtrArray) threads = g_ptr_array_new ();
  Pollers pollers = { .threads = threads };

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      const WeftThreadTotal *total = totals[wait->thread->index];

      if (wait->cause->kind != WEFT_KIND_SLEEP || wait->count < MIN_SLEEPS
          || (pollers.top != NULL && wait->cause != pollers.top->cause)
          || (double) n_handovers[wait->thread->index] >= MAX_HANDOVER_SHARE * (double) wait->count
          || !is_polling (diagnosis, wait, total))
        continue;
      pollers.top = pollers.top != NULL ? pollers.top : wait;
      pollers.n_sleeps += wait->count;
      pollers.asleep_ns = weft_add_ns (pollers.asleep_ns, wait->total_ns);
      pollers.running_ns = weft_add_ns (pollers.running_ns, total->state_ns[WEFT_STATE_RUNNING]);
      pollers.ready_ns = weft_add_ns (pollers.ready_ns, total->state_ns[WEFT_STATE_READY]);
      g_ptr_array_add (threads, (gpointer) wait->thread);
    }
  if (pollers.top != NULL
      && pollers.asleep_ns >= MAX (WEFT_FINDINGS_FLOOR_NS, weft_findings_elapsed_ns (diagnosis) / 4))
    report (diagnosis, &pollers);
  return TRUE;
}

const WeftAnalysis weft_sleep_polling_analysis = { .conclude = conclude };

#include "analyze/findings/verdict.h"

#include "analyze/waits/workload.h"
#include "render/words/phrases.h"
#include "trace/sampling.h"
#include "trace/text.h"

#define MAX_UNKNOWN_SHARE 0.2     /* of all thread time */
#define MAX_UNEXPLAINED_SHARE 0.1 /* of the working time, and of the elapsed time */
#define MIN_WAIT_SHARE 0.05       /* of the working time, for a healthy program's wait to be named */
#define MAX_IDLE_LOAD 0.1         /* threads at work, on average, in a program that is called idle */
#define MIN_WATCHED_NS (5 * WEFT_NS_PER_MS) /* beside a pause a hundred times as long */
#define MIN_SAMPLES 10
#define MAX_FUNCTIONS 2

typedef struct
{
  const WeftSummary *summary;
  const WeftRecording *recording;
  const WeftThreadTotal *total;
  const WeftWorkload *workload;
  gint64 elapsed_ns;
} Evidence;

G_GNUC_PRINTF (2, 3)
static void
add_sentence (WeftVerdict *self, const char *format, ...)
{
  g_autofree char *earlier = self->details;
  g_autofree char *sentence = NULL;
  va_list args;

  va_start (args, format);
  sentence = g_strdup_vprintf (format, args);
  va_end (args);
  self->details = g_strconcat (earlier, *earlier != '\0' ? " " : "", sentence, NULL);
}

static void
follow_finding (WeftVerdict *self, const WeftFinding *finding)
{
  self->kind = WEFT_VERDICT_FINDING;
  self->finding = finding;
  self->title = weft_finding_title (finding);
  for (guint i = 0; i < finding->details->len; i++)
    add_sentence (self, "%s", (const char *) finding->details->pdata[i]);
  self->advice = g_strdup (finding->advice);
}

/* Names the costliest of @waits, if it took at least @min_ns. */
static void
describe_wait (WeftVerdict *self, const char *which, const GPtrArray *waits, double min_ns)
{
  g_autoptr (GPtrArray) groups = weft_wait_groups_new (waits);
  const WeftWaitGroup *group = groups->len > 0 ? groups->pdata[0] : NULL;

  if (group != NULL && (double) group->total_ns >= min_ns)
    {
      g_autofree char *wait = weft_phrase_wait_at (group);
      g_autofree char *waiters = weft_phrase_waiters (group);
      g_autofree char *total = weft_text_duration (group->total_ns);

      add_sentence (self, "%s is %s: %s for %s.", which, wait, total, waiters);
    }
}

static gboolean
is_imported (const Evidence *evidence)
{
  return g_str_equal (weft_recording_text (evidence->recording, WEFT_PROPERTY_ENGINE), WEFT_ENGINE_IMPORT);
}

static gboolean
doubt_unbegun (WeftVerdict *self, const Evidence *evidence)
{
  if (!weft_recording_is_unbegun (evidence->recording))
    return FALSE;
  self->title = g_strdup ("No verdict: nothing has been recorded");
  add_sentence (self, "The collector has no target yet, or was killed before it wrote any events.");
  self->advice = g_strdup ("If its session is running, launch or attach a process; otherwise record again.");
  return TRUE;
}

static gboolean
doubt_paused_time (WeftVerdict *self, const Evidence *evidence)
{
  const WeftCoverage *coverage = weft_summary_coverage (evidence->summary);
  g_autofree char *watched = weft_text_duration (coverage->watched_ns);

  if (coverage->watched_ns >= MIN (MIN_WATCHED_NS, coverage->paused_ns / 100))
    return FALSE;
  self->title = g_strdup_printf ("No verdict: recording was paused %s",
                                 coverage->watched_ns > 0 ? "nearly all the time" : "all the time");
  if (coverage->watched_ns > 0)
    add_sentence (self, "Only %s was recorded.", watched);
  self->advice = g_strdup ("Switch recording on with `weft on`, or from the program through libweft.");
  return TRUE;
}

static gboolean
doubt_unknown_time (WeftVerdict *self, const Evidence *evidence)
{
  const gint64 *state_ns = evidence->total->state_ns;
  const double unknown_ns = (double) state_ns[WEFT_STATE_UNKNOWN];
  const gboolean was_lost = weft_recording_n_lost (evidence->recording) > 0;
  g_autofree char *percent = NULL;
  double whole_ns = 0;

  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    whole_ns += state != WEFT_STATE_PAUSED ? (double) state_ns[state] : 0;
  if (unknown_ns <= whole_ns * MAX_UNKNOWN_SHARE)
    return FALSE;
  percent = weft_phrase_percent (unknown_ns, whole_ns);
  self->title = g_strdup_printf ("No verdict: %s of the threads' time is unknown", percent);
  add_sentence (self, "%s%s.", was_lost ? "Events were lost" : "The recording holds no events for that time",
                unknown_ns < whole_ns ? ", and the rest shows no contention" : "");
  self->advice = g_strdup (is_imported (evidence) ? "Trace every task on every CPU, with a larger buffer."
                           : was_lost             ? "Record again with a larger --buffer-size."
                                      : "Record again, as root and while the program is at work.");
  return TRUE;
}

/* Most tasks of a whole machine are asleep for want of work, so the share of such waits means nothing. */
static void
describe_imported_work (WeftVerdict *self, const Evidence *evidence)
{
  g_autofree char *threads =
      weft_phrase_count (weft_summary_threads (evidence->summary)->len, "thread", "threads");
  g_autofree char *cpus = weft_phrase_busy_cpus (evidence->summary);
  g_autofree char *running = weft_text_duration (evidence->total->state_ns[WEFT_STATE_RUNNING]);
  g_autofree char *ready = weft_text_duration (evidence->total->state_ns[WEFT_STATE_READY]);

  self->title = g_strdup ("No verdict: the trace shows when threads wait, but not always why");
  add_sentence (self, "%s kept %s. They ran for %s and were seen waiting for a CPU for %s.", threads, cpus,
                running, ready);
  add_sentence (self, "A wait with no reason may be mere idleness.");
  self->advice =
      g_strdup ("Pick a program with --threads or --process; `weft record` says what its waits are for.");
}

static gboolean
doubt_unexplained_waits (WeftVerdict *self, const Evidence *evidence)
{
  const GPtrArray *waits = weft_summary_waits (evidence->summary);
  g_autofree char *percent = NULL;
  g_autofree char *count = NULL;
  g_autofree char *total = NULL;
  guint64 n_waits = 0;
  gint64 total_ns = 0;
  gint64 working_ns;

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (wait->cause->kind == WEFT_KIND_OTHER && wait->cause->stack->n_frames == 0)
        {
          n_waits += wait->count;
          total_ns = weft_add_ns (total_ns, wait->total_ns);
        }
    }
  working_ns = MAX (evidence->workload->working_ns, total_ns);
  if ((double) total_ns <= (double) MAX (working_ns, evidence->elapsed_ns) * MAX_UNEXPLAINED_SHARE)
    return FALSE;
  if (is_imported (evidence))
    {
      describe_imported_work (self, evidence);
      return TRUE;
    }
  percent = weft_phrase_percent ((double) total_ns, (double) working_ns);
  count = weft_phrase_count (n_waits, "wait", "waits");
  total = weft_text_duration (total_ns);
  self->title =
      g_strdup_printf ("No verdict: threads wait %s of their time for reasons not recorded", percent);
  add_sentence (self,
                "The recording has no reason or stack for %s, %s in all, so it cannot tell a lock from a "
                "wait for work.",
                count, total);
  self->advice = g_strdup (weft_recording_number (evidence->recording, WEFT_PROPERTY_WAKEUPS) == 0
                               ? "Record with sudo to see what each wait is for and who ends it."
                               : "The recording's limits say why; `weft doctor` says how to see more.");
  return TRUE;
}

/* The stretch around the middle of the watched time in which every living thread was in its longest wait. Any
 * standstill of over half that time is that stretch. A sleep that ends is a pause by design, and no
 * standstill. */
static WeftGap
find_standstill (const Evidence *evidence)
{
  const GPtrArray *threads = weft_summary_threads (evidence->summary);
  const gint64 middle_ns = weft_summary_coverage (evidence->summary)->middle_ns;
  WeftGap still = { evidence->total->start_ns, evidence->total->end_ns };
  gboolean any = FALSE;

  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThreadTotal *total = threads->pdata[i];

      if (total->end_ns <= middle_ns)
        still.begin_ns = MAX (still.begin_ns, total->end_ns);
      else if (total->start_ns > middle_ns)
        still.end_ns = MIN (still.end_ns, total->start_ns);
      else if (total->longest.cause == NULL
               || (total->longest.cause->kind == WEFT_KIND_SLEEP
                   && total->longest.end_ns < evidence->total->end_ns))
        return (WeftGap){ 0 };
      else
        {
          still = (WeftGap){ MAX (still.begin_ns, total->longest.start_ns),
                             MIN (still.end_ns, total->longest.end_ns) };
          any = TRUE;
        }
    }
  return any ? still : (WeftGap){ 0 };
}

/* The costliest wait in which a thread was stopped for @min_ns, or NULL. */
static const WeftCause *
find_stop (const Evidence *evidence, gint64 min_ns)
{
  const GPtrArray *waits = weft_summary_waits (evidence->summary);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (wait->cause->kind == WEFT_KIND_STOPPED && wait->max_ns >= min_ns)
        return wait->cause;
    }
  return NULL;
}

static void
describe_stop (WeftVerdict *self, const WeftCause *stop)
{
  add_sentence (self, "%s",
                stop->frozen ? "The program's cgroup is frozen, as by `docker pause` or `systemctl freeze`."
                             : "The program is stopped by a signal or a debugger.");
  self->advice =
      g_strdup (stop->frozen ? "Thaw the cgroup, and record again."
                             : "Continue it with `kill -CONT` or from its debugger, and record again.");
}

static gboolean
doubt_standstill (WeftVerdict *self, const Evidence *evidence)
{
  const WeftGap still = find_standstill (evidence);
  const gint64 still_ns = still.end_ns - still.begin_ns;
  const WeftWorkload *workload = evidence->workload;
  g_autofree char *length = weft_text_duration (still_ns);
  g_autofree char *elapsed = weft_text_duration (evidence->elapsed_ns);
  const gboolean is_stuck = workload->harmful_waits->len > 0
                            && ((WeftWaitTotal *) workload->harmful_waits->pdata[0])->max_ns >= still_ns;
  const WeftCause *stop = find_stop (evidence, still_ns);

  if (still_ns <= evidence->elapsed_ns / 2)
    return FALSE;
  self->title = g_str_equal (length, elapsed)
                    ? g_strdup_printf ("Standstill: no thread ran for the whole %s", elapsed)
                    : g_strdup_printf ("Standstill: no thread ran for %s of the %s", length, elapsed);
  if (stop != NULL)
    {
      describe_stop (self, stop);
      return TRUE;
    }
  describe_wait (self, "The main wait", is_stuck ? workload->harmful_waits : workload->idle_waits, 0);
  add_sentence (self, "No cycle of locks shows, so the program is %s.",
                is_stuck ? "held up by something that was not recorded"
                         : "idle or waits for something that does not come");
  self->advice =
      g_strdup ("If it should be at work, see what each thread waits for in the report, and record "
                "the process that should answer as well.");
  return TRUE;
}

static void
describe_work (WeftVerdict *self, const Evidence *evidence)
{
  const WeftWorkload *workload = evidence->workload;
  const guint n_threads = weft_summary_threads (evidence->summary)->len;
  g_autofree char *threads = weft_phrase_count (n_threads, "thread", "threads");
  g_autofree char *n_busy = weft_text_count (workload->busy_threads->len);
  g_autofree char *cpus = weft_phrase_busy_cpus (evidence->summary);
  g_autofree char *states = weft_phrase_states (workload->state_ns);

  if ((double) workload->working_ns < (double) evidence->elapsed_ns * MAX_IDLE_LOAD)
    {
      add_sentence (self, "The program is mostly idle: its %s kept %s.", threads, cpus);
      describe_wait (self, "The main idle wait", workload->idle_waits, 0);
      return;
    }
  if (workload->idle_threads->len > 0)
    add_sentence (self, "%s of %s did the work and kept %s; idle waits aside, the time was %s.", n_busy,
                  threads, cpus, states);
  else
    add_sentence (self, "%s kept %s; idle waits aside, the time was %s.", threads, cpus, states);
  describe_wait (self, "The largest wait", workload->harmful_waits,
                 (double) workload->working_ns * MIN_WAIT_SHARE);
}

static void
declare_healthy (WeftVerdict *self, const Evidence *evidence)
{
  g_autofree char *functions =
      weft_phrase_functions (weft_summary_functions (evidence->summary),
                             weft_summary_samples_due (evidence->summary), MAX_FUNCTIONS);
  g_autofree char *unsampled = weft_phrase_unsampled (evidence->summary);
  const gboolean is_partial = unsampled != NULL
                              || (weft_samples_miss_kernel (evidence->recording)
                                  && weft_sampling_read (evidence->recording).unit != WEFT_UNIT_NS);

  self->kind = WEFT_VERDICT_HEALTHY;
  self->title = g_strdup ("No contention found");
  describe_work (self, evidence);
  if (evidence->total->n_samples >= MIN_SAMPLES && weft_samples_are_time (evidence->recording))
    add_sentence (self, "%s CPU time went to %s.", is_partial ? "Outside the kernel," : "The", functions);
  if (unsampled != NULL && weft_summary_samples_due (evidence->summary) >= MIN_SAMPLES)
    add_sentence (self, "%s", unsampled);
}

WeftVerdict *
weft_verdict_new (const WeftDiagnosis *diagnosis)
{
  WeftVerdict *self = g_new0 (WeftVerdict, 1);
  g_autoptr (WeftWorkload) workload = weft_workload_new (diagnosis);
  const WeftThreadTotal *total = weft_summary_total (diagnosis->summary);
  const Evidence evidence = {
    diagnosis->summary, weft_timeline_recording (diagnosis->timeline), total,
    workload,           weft_summary_elapsed_ns (diagnosis->summary),
  };

  self->details = g_strdup ("");
  if (diagnosis->findings->len > 0)
    follow_finding (self, diagnosis->findings->pdata[0]);
  else if (doubt_unbegun (self, &evidence) || doubt_paused_time (self, &evidence)
           || doubt_unknown_time (self, &evidence) || doubt_unexplained_waits (self, &evidence)
           || doubt_standstill (self, &evidence))
    self->kind = WEFT_VERDICT_INCONCLUSIVE;
  else
    declare_healthy (self, &evidence);
  return self;
}

void
weft_verdict_free (WeftVerdict *self)
{
  if (self == NULL)
    return;
  g_free (self->title);
  g_free (self->details);
  g_free (self->advice);
  g_free (self);
}

const char *
weft_verdict_kind_name (WeftVerdictKind kind)
{
  static const char *const names[] = {
    [WEFT_VERDICT_FINDING] = "finding",
    [WEFT_VERDICT_HEALTHY] = "healthy",
    [WEFT_VERDICT_INCONCLUSIVE] = "inconclusive",
  };

  return names[kind];
}

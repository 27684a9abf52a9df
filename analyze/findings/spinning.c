#include "analyze/findings/spinning.h"

#include "analyze/findings/common.h"
#include "analyze/findings/spin-rules.h"
#include "analyze/graph/critical-path.h"
#include "analyze/stacks/call-site.h"
#include "analyze/waits/locks.h"
#include "render/words/phrases.h"
#include "trace/sampling.h"

#define MIN_SAMPLES 20
#define MIN_SHARE_OF_CPU 0.2
#define MIN_SHARE_OF_THREAD 0.1
/* Of a lock's samples, in the futex calls or pauses that only contention leads to. */
#define MIN_DEEP_SHARE 0.05
/* On most processors, taking a free spin lock costs less than this many times what releasing it does. */
#define MAX_FREE_LOCK_RATIO 20
/* Threads that sleep on locks for this share of the time that they yield do so with a lock held. */
#define MAX_SLEEP_PER_YIELD 0.1
/* Going to sleep and being woken takes less CPU time than this. */
#define MIN_BURNT_PER_SLEEP_NS (25 * WEFT_NS_PER_US)
/* Unnamed code this near is taken to be one function. */
#define NEAR_BYTES 64
#define HALF_WINDOW_NS (10 * WEFT_NS_PER_MS)

typedef struct
{
  const WeftThreadTotal *total;
  const GArray *samples;
  guint by_role[WEFT_SPIN_NONE + 1];
  gint64 burnt_ns;
} Spinner;

typedef struct
{
  WeftDiagnosis *diagnosis;
  WeftSpinRules *rules;
  GArray *spinners;
  guint64 by_role[WEFT_SPIN_NONE + 1];
  guint n_threads[WEFT_SPIN_NONE + 1];
  guint64 n_deep;
  guint64 n_before_pause;
  guint64 n_paused;
  gboolean counts[WEFT_SPIN_NONE + 1]; /* the recording shows contention behind the role's samples */
} Survey;

static void
show_samples (const Survey *self, const WeftThreadTotal *total)
{
  const GArray *samples = weft_turns_samples (self->diagnosis->path->index, total->thread);

  for (guint i = 0; samples != NULL && i < samples->len; i++)
    weft_spin_rules_classify (self->rules, g_array_index (samples, WeftTimedSample, i).stack);
}

static void
add_thread (Survey *self, const WeftThreadTotal *total)
{
  Spinner spinner = { total, weft_turns_samples (self->diagnosis->path->index, total->thread) };

  if (spinner.samples == NULL || spinner.samples->len == 0)
    return;
  for (guint i = 0; i < spinner.samples->len; i++)
    {
      const WeftStack *stack = g_array_index (spinner.samples, WeftTimedSample, i).stack;
      const WeftSpinClass class = weft_spin_rules_classify (self->rules, stack);
      const WeftSpinLoop loop = class.role != WEFT_SPIN_NONE ? stack->frames[0]->loop : WEFT_LOOP_NONE;

      self->n_threads[class.role] += spinner.by_role[class.role]++ == 0;
      self->by_role[class.role]++;
      self->n_deep += class.role == WEFT_SPIN_MUTEX && class.deep;
      self->n_before_pause += class.role == WEFT_SPIN_LOCK && loop == WEFT_LOOP_TRIES_THEN_PAUSES;
      self->n_paused += loop == WEFT_LOOP_WAITS;
    }
  g_array_append_val (self->spinners, spinner);
}

/* The program's own frame that a sample of @role spins in or is called from, and in @owner its thread. */
static const WeftFrame *
find_spinning_frame (const Survey *self, WeftSpinRole role, const Spinner **owner)
{
  for (guint i = 0; i < self->spinners->len; i++)
    {
      *owner = &g_array_index (self->spinners, Spinner, i);
      for (guint k = 0; (*owner)->by_role[role] > 0 && k < (*owner)->samples->len; k++)
        {
          const WeftStack *stack = g_array_index ((*owner)->samples, WeftTimedSample, k).stack;
          const WeftSpinClass class = weft_spin_rules_classify (self->rules, stack);
          const guint frame = class.frame + !class.is_loop;

          if (class.role == role && frame < stack->n_frames)
            return stack->frames[frame];
        }
    }
  return NULL;
}

static gboolean
is_in_same_function (const WeftFrame *a, const WeftFrame *b)
{
  return g_strcmp0 (a->module, b->module) == 0 && g_strcmp0 (a->function, b->function) == 0
         && (a->function != NULL || MAX (a->offset, b->offset) - MIN (a->offset, b->offset) <= NEAR_BYTES);
}

/* @lacking is a set of stacks without the function, and grows. */
static gboolean
runs_function (const Spinner *spinner, const WeftFrame *frame, GHashTable *lacking)
{
  for (guint i = 0; i < spinner->samples->len; i++)
    {
      const WeftStack *stack = g_array_index (spinner->samples, WeftTimedSample, i).stack;

      if (!g_hash_table_add (lacking, (gpointer) stack))
        continue;
      for (guint k = 0; k < stack->n_frames; k++)
        if (is_in_same_function (stack->frames[k], frame))
          return TRUE;
    }
  return FALSE;
}

/* Spin locks are unfair: one thread can keep one for good, and is then seen only at work in the same
 * function.
 */
static gboolean
has_rivals (const Survey *self, WeftSpinRole role)
{
  g_autoptr (GHashTable) lacking = g_hash_table_new (NULL, NULL);
  const Spinner *loser = NULL;
  const WeftFrame *frame = self->n_threads[role] == 1 ? find_spinning_frame (self, role, &loser) : NULL;

  for (guint i = 0; frame != NULL && i < self->spinners->len; i++)
    {
      const Spinner *other = &g_array_index (self->spinners, Spinner, i);

      if (other != loser && other->samples->len >= MIN_SAMPLES && runs_function (other, frame, lacking))
        return TRUE;
    }
  return self->n_threads[role] > 1;
}

/* Tries that would pause if they failed, and do not, are of a free lock however much they cost. */
static guint64
count_tries_that_may_fail (const Survey *self)
{
  const gboolean pauses = (double) self->n_paused >= MIN_DEEP_SHARE * (double) self->n_before_pause;

  return self->by_role[WEFT_SPIN_LOCK] - (pauses ? 0 : self->n_before_pause);
}

static void
judge_roles (Survey *self)
{
  self->counts[WEFT_SPIN_WAIT] = TRUE;
  self->counts[WEFT_SPIN_YIELD] = TRUE;
  self->counts[WEFT_SPIN_LOCK] =
      has_rivals (self, WEFT_SPIN_LOCK)
      && count_tries_that_may_fail (self) > MAX_FREE_LOCK_RATIO * self->by_role[WEFT_SPIN_UNLOCK];
  self->counts[WEFT_SPIN_TRY] =
      has_rivals (self, WEFT_SPIN_TRY)
      && self->by_role[WEFT_SPIN_TRY] > MAX_FREE_LOCK_RATIO * self->by_role[WEFT_SPIN_MUTEX];
  self->counts[WEFT_SPIN_MUTEX] =
      self->n_threads[WEFT_SPIN_MUTEX] > 1
      && (double) self->n_deep >= MIN_DEEP_SHARE * (double) self->by_role[WEFT_SPIN_MUTEX];
}

static int
compare_spinners (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const Spinner *) left)->burnt_ns, ((const Spinner *) right)->burnt_ns);
}

static guint
count_spinning (const Survey *self, const Spinner *spinner)
{
  guint n_samples = 0;

  for (WeftSpinRole role = 0; role < WEFT_SPIN_NONE; role++)
    n_samples += self->counts[role] ? spinner->by_role[role] : 0;
  return n_samples;
}

/* Beside a thread with many samples of spinning, a single one is chance. Among brief threads it is not. */
static guint
find_fewest_samples (const Survey *self)
{
  for (guint i = 0; i < self->spinners->len; i++)
    if (count_spinning (self, &g_array_index (self->spinners, Spinner, i)) >= MIN_SAMPLES)
      return 2;
  return 1;
}

/* Keeps only the threads that spin, the worst first. Returns their samples of spinning. */
static guint64
select_spinners (Survey *self)
{
  const guint fewest = find_fewest_samples (self);
  guint64 n_samples = 0;
  guint n_kept = 0;

  for (guint i = 0; i < self->spinners->len; i++)
    {
      Spinner spinner = g_array_index (self->spinners, Spinner, i);
      const guint n_spinning = count_spinning (self, &spinner);
      const double share =
          (double) n_spinning
          / (double) weft_samples_due (weft_timeline_recording (self->diagnosis->timeline),
                                       spinner.samples->len, spinner.total->state_ns[WEFT_STATE_RUNNING]);

      if (n_spinning < fewest || share < MIN_SHARE_OF_THREAD)
        continue;
      spinner.burnt_ns = (gint64) (share * (double) spinner.total->state_ns[WEFT_STATE_RUNNING]);
      n_samples += n_spinning;
      g_array_index (self->spinners, Spinner, n_kept++) = spinner;
    }
  g_array_set_size (self->spinners, n_kept);
  g_array_sort (self->spinners, compare_spinners);
  return n_samples;
}

/* The line that takes a lock says more than the one that releases it. */
static gboolean
is_named_lock (const WeftFrame *frame)
{
  return frame->function != NULL && strstr (weft_frame_original (frame)->function, "unlock") == NULL;
}

/* The commonest of the worst thread's samples of spinning, in a named lock if any is, and its middle time. */
static WeftTimedSample
find_typical_sample (const Survey *self)
{
  const GArray *samples = g_array_index (self->spinners, Spinner, 0).samples;
  g_autoptr (GHashTable) counts = g_hash_table_new (NULL, NULL);
  WeftTimedSample typical = g_array_index (samples, WeftTimedSample, 0);
  gboolean has_name = FALSE;
  gsize most = 0;
  gsize n_seen = 0;

  for (guint i = 0; i < samples->len; i++)
    {
      const WeftStack *stack = g_array_index (samples, WeftTimedSample, i).stack;
      const gsize count = GPOINTER_TO_SIZE (g_hash_table_lookup (counts, stack)) + 1;
      const WeftSpinClass class = weft_spin_rules_classify (self->rules, stack);
      gboolean named;

      if (!self->counts[class.role])
        continue;
      named = is_named_lock (stack->frames[class.frame]);
      g_hash_table_insert (counts, (gpointer) stack, GSIZE_TO_POINTER (count));
      if (named > has_name || (named == has_name && count > most))
        {
          has_name = named;
          most = count;
          typical.stack = stack;
        }
    }
  for (guint i = 0; n_seen <= most / 2 && i < samples->len; i++)
    {
      n_seen += g_array_index (samples, WeftTimedSample, i).stack == typical.stack;
      typical.time_ns = g_array_index (samples, WeftTimedSample, i).time_ns;
    }
  return typical;
}

/* Returns: (transfer full): the call site of the frames of @stack from @frame outwards. */
static char *
name_site (const WeftStack *stack, guint frame)
{
  const guint n_frames = stack->n_frames - frame;
  g_autofree WeftStack *outer = g_malloc0 (sizeof *outer + n_frames * sizeof (WeftFrame *));

  for (; outer->n_frames < n_frames; outer->n_frames++)
    outer->frames[outer->n_frames] = stack->frames[frame + outer->n_frames];
  return weft_call_site (outer, 1);
}

/* The lock that is slept on at @site, if only one is. */
static const WeftLock *
find_lock (const WeftLocks *locks, const char *site)
{
  const GPtrArray *list = weft_locks_list (locks);
  const WeftLock *found = NULL;

  for (guint i = 0; i < list->len; i++)
    {
      const WeftLock *lock = list->pdata[i];
      g_autofree char *own = weft_call_site (g_array_index (lock->sites, WeftLockSite, 0).stack, 1);

      if (!g_str_equal (own, site))
        continue;
      if (found != NULL)
        return NULL;
      found = lock;
    }
  return found;
}

static const char *
choose_advice (WeftSpinRole role)
{
  if (role == WEFT_SPIN_MUTEX)
    return "Take the lock less often: batch the work under it, give each thread its own data, or use an "
           "atomic.";
  if (role == WEFT_SPIN_TRY)
    return "Wait for the mutex instead of trying it in a loop, and hold it for less time.";
  if (role == WEFT_SPIN_YIELD)
    return "Wait on a mutex, a condition variable or a semaphore instead of yielding in a loop.";
  return "Hold the lock for less time or split it, or use one that sleeps, such as a mutex.";
}

static void
report (const Survey *self, gint64 burnt_ns, gint64 asleep_ns)
{
  const WeftTimedSample typical = find_typical_sample (self);
  const WeftSpinClass class = weft_spin_rules_classify (self->rules, typical.stack);
  const WeftThreadTotal *all = weft_summary_total (self->diagnosis->summary);
  WeftFinding *finding =
      weft_findings_add (self->diagnosis, WEFT_FINDING_SPINNING, typical.time_ns - HALF_WINDOW_NS,
                         typical.time_ns + HALF_WINDOW_NS);
  g_autofree char *function = weft_frame_label (typical.stack->frames[class.frame]);
  g_autofree char *site = name_site (typical.stack, class.frame + !class.is_loop);
  g_autofree char *share =
      weft_phrase_percent ((double) burnt_ns, (double) all->state_ns[WEFT_STATE_RUNNING]);
  g_autofree char *burnt = weft_text_duration (burnt_ns);
  g_autofree char *asleep = weft_text_duration (asleep_ns);
  g_autofree char *who = NULL;

  for (guint i = 0; i < self->spinners->len; i++)
    g_ptr_array_add (finding->threads, (gpointer) g_array_index (self->spinners, Spinner, i).total->thread);
  who = weft_phrase_threads (finding->threads->pdata[0], finding->threads->len);
  finding->cost_ns = burnt_ns;
  finding->lock = class.role == WEFT_SPIN_MUTEX ? find_lock (self->diagnosis->locks, site) : NULL;
  finding->object = finding->lock != NULL ? g_strdup (finding->lock->name) : NULL;
  finding->headline = g_strdup_printf (
      "%s %s %s of the CPU time %s %s", who, finding->threads->len == 1 ? "burns" : "burn", share,
      finding->lock != NULL ? "competing for" : "in", finding->lock != NULL ? finding->object : function);
  g_ptr_array_add (finding->details, g_strdup_printf ("Spinning took %s of CPU, as in %s%s%s.", burnt,
                                                      class.is_loop ? "a loop" : function,
                                                      *site == '\0'   ? ""
                                                      : class.is_loop ? " in "
                                                                      : ", called from ",
                                                      site));
  if (asleep_ns > 0)
    g_ptr_array_add (finding->details, g_strdup_printf ("Sleeping on locks took %s.", asleep));
  finding->advice = g_strdup (choose_advice (class.role));
}

static gint64
add_up_sleep (const Survey *self, guint64 *n_sleeps)
{
  const GPtrArray *waits = weft_summary_waits (self->diagnosis->summary);
  g_autoptr (GHashTable) threads = g_hash_table_new (NULL, NULL);
  gint64 asleep_ns = 0;

  for (guint i = 0; i < self->spinners->len; i++)
    g_hash_table_add (threads, (gpointer) g_array_index (self->spinners, Spinner, i).total->thread);
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (weft_locks_find (self->diagnosis->locks, wait->cause) != NULL
          && g_hash_table_contains (threads, wait->thread))
        {
          asleep_ns = weft_add_ns (asleep_ns, wait->total_ns);
          *n_sleeps += wait->count;
        }
    }
  return asleep_ns;
}

static gboolean
conclude (G_GNUC_UNUSED gpointer state, WeftDiagnosis *diagnosis, GError **error)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const gint64 running_ns = weft_summary_total (diagnosis->summary)->state_ns[WEFT_STATE_RUNNING];
  g_autoptr (WeftSpinRules) rules = weft_spin_rules_new (error);
  g_autoptr (GArray) spinners = g_array_new (FALSE, FALSE, sizeof (Spinner));
  Survey survey = { diagnosis, rules, spinners };
  guint64 n_sleeps = 0;
  gint64 burnt_ns = 0;
  gint64 asleep_ns;

  if (rules == NULL)
    return FALSE;
  for (guint i = 0; i < totals->len; i++)
    show_samples (&survey, totals->pdata[i]);
  for (guint i = 0; i < totals->len; i++)
    add_thread (&survey, totals->pdata[i]);
  judge_roles (&survey);
  if (select_spinners (&survey) < MIN_SAMPLES)
    return TRUE;
  for (guint i = 0; i < spinners->len; i++)
    burnt_ns = weft_add_ns (burnt_ns, g_array_index (spinners, Spinner, i).burnt_ns);
  if (burnt_ns < WEFT_FINDINGS_FLOOR_NS || (double) burnt_ns < MIN_SHARE_OF_CPU * (double) running_ns)
    return TRUE;
  asleep_ns = add_up_sleep (&survey, &n_sleeps);
  if (n_sleeps > (guint64) (burnt_ns / MIN_BURNT_PER_SLEEP_NS))
    return TRUE;
  if (weft_spin_rules_classify (rules, find_typical_sample (&survey).stack).role != WEFT_SPIN_YIELD
      || (double) asleep_ns < MAX_SLEEP_PER_YIELD * (double) burnt_ns)
    report (&survey, burnt_ns, asleep_ns);
  return TRUE;
}

const WeftAnalysis weft_spinning_analysis = { .conclude = conclude };

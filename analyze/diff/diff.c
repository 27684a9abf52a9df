#include "analyze/diff/steps.h"
#include "analyze/timeline/run-queue.h"

#define MIN_CLEAR_GROWTH 0.1
#define PEERS_START_DIVISOR 10 /* peers start in this first part of a run */

/* How long the busy threads that started together were gone before the last of them. */
static double
measure_early_exits (const WeftWorkload *workload, const WeftThreadTotal *whole)
{
  const gint64 latest_start_ns = whole->start_ns + (whole->end_ns - whole->start_ns) / PEERS_START_DIVISOR;
  gint64 last_end_ns = 0;
  double ends_ns = 0;
  guint n_peers = 0;

  for (guint i = 0; i < workload->busy_threads->len; i++)
    {
      const WeftThreadTotal *total = workload->busy_threads->pdata[i];

      if (total->start_ns > latest_start_ns || total->thread->tid == total->thread->pid)
        continue;
      last_end_ns = MAX (last_end_ns, total->end_ns);
      ends_ns += (double) total->end_ns;
      n_peers++;
    }
  return n_peers * (double) last_end_ns - ends_ns;
}

static WeftRun
describe_run (const WeftDiagnosis *diagnosis)
{
  const WeftWorkload *workload = diagnosis->workload;
  const gint64 elapsed_ns = weft_summary_elapsed_ns (diagnosis->summary);
  const gint64 whole_ns = MAX (workload->working_ns, elapsed_ns);
  const double early_ns = measure_early_exits (workload, weft_summary_total (diagnosis->summary));

  return (WeftRun){
    diagnosis,
    workload,
    elapsed_ns,
    whole_ns,
    .other_processes_share =
        (double) diagnosis->run_queue->total.ready_ns[WEFT_READY_OTHERS] / (double) whole_ns,
    .early_share = early_ns / (early_ns + (double) whole_ns),
  };
}

static double
share_of (const WeftRun *run, WeftState state)
{
  return (double) run->workload->state_ns[state] / (double) run->whole_ns;
}

static double
waiting_share (const WeftRun *run)
{
  return (double) run->workload->working_ns / (double) run->whole_ns - share_of (run, WEFT_STATE_RUNNING);
}

static gboolean
is_short_of_cpu (const WeftRun *run)
{
  for (guint i = 0; i < run->diagnosis->findings->len; i++)
    if (weft_finding_lacks_cpu (run->diagnosis->findings->pdata[i]))
      return TRUE;
  return FALSE;
}

/* A share also grows when everything else shrinks, so the time must have moved the same way. Windows on a
 * running program have any length, and are scaled to the shorter. */
static gboolean
passes_floor (const WeftDiff *self, const WeftWaitChange *change)
{
  const gint64 shorter_ns = MIN (self->run[WEFT_BEFORE].elapsed_ns, self->run[WEFT_AFTER].elapsed_ns);
  double ns[WEFT_N_SIDES];

  for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
    ns[side] = (double) change->side[side].wait_ns
               * (self->is_timed ? 1 : (double) shorter_ns / (double) self->run[side].elapsed_ns);
  return (ns[WEFT_AFTER] - ns[WEFT_BEFORE]) * (change->growth > 0 ? 1 : -1) >= WEFT_DIFF_FLOOR_NS;
}

/* The size of the change, less what the scheduler alone could have made of an unchanged program. */
static double
discount_growth (const WeftDiff *self, const WeftWaitChange *change)
{
  const WeftSide high = change->growth > 0 ? WEFT_AFTER : WEFT_BEFORE;
  const WeftSide low = change->growth > 0 ? WEFT_BEFORE : WEFT_AFTER;
  const double ready_fall =
      share_of (&self->run[low], WEFT_STATE_READY) - share_of (&self->run[high], WEFT_STATE_READY);
  const double rise = waiting_share (&self->run[high]) - waiting_share (&self->run[low]);
  /* A lock that favours some threads lets them finish early, and then they are no longer there to wait. */
  const double unfairness =
      (1 - change->side[low].share) * MAX (self->run[low].early_share - self->run[high].early_share, 0);

  /* Threads that already queue for something do so more or less as they get a CPU sooner or later. A lock's
   * waiters also sit out the time for which other processes keep its holder off the CPU. */
  if (change->class == WEFT_WAIT_LOCK)
    return ABS (change->growth) - CLAMP (ready_fall + unfairness, 0, change->side[low].share)
           - self->run[high].other_processes_share;
  if (change->class != WEFT_WAIT_OWN_CPU)
    return ABS (change->growth) - CLAMP (ready_fall, 0, change->side[low].share);
  /* Threads that are freed from a lock queue for the CPUs instead, which is no regression. */
  return is_short_of_cpu (&self->run[high]) ? MIN (ABS (change->growth), rise) - self->noise : 0;
}

static gboolean
exceeds (const WeftDiff *self, const WeftWaitChange *change, double limit)
{
  return change->class != WEFT_WAIT_INCIDENTAL && discount_growth (self, change) > limit
         && passes_floor (self, change);
}

static int
compare_changes (gconstpointer left, gconstpointer right)
{
  const WeftWaitChange *a = *(WeftWaitChange *const *) left;
  const WeftWaitChange *b = *(WeftWaitChange *const *) right;
  const int by_growth = WEFT_DESCENDING (ABS (a->growth), ABS (b->growth));

  return by_growth != 0 ? by_growth : WEFT_DESCENDING (a->name_ns, b->name_ns);
}

static void
weigh_waits (WeftDiff *self)
{
  for (guint i = 0; i < self->waits->len; i++)
    {
      WeftWaitChange *change = self->waits->pdata[i];

      for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
        change->side[side].share = (double) change->side[side].wait_ns / (double) self->run[side].whole_ns;
      change->growth = change->side[WEFT_AFTER].share - change->side[WEFT_BEFORE].share;
      change->trips = self->limit >= 0 && change->growth > 0 && exceeds (self, change, self->limit);
      change->is_clear = change->trips || exceeds (self, change, MIN_CLEAR_GROWTH);
      self->trips |= change->trips;
    }
  g_ptr_array_sort (self->waits, compare_changes);
}

/* Returns: (transfer full): text that is equal for the same finding in both runs. Objects other than locks,
 * such as a temporary file or another process's pid, differ in every run. */
static char *
key_of_finding (const WeftFinding *finding, GHashTable *by_lock)
{
  return g_strdup_printf ("%d %p", finding->kind,
                          !weft_finding_is_stuck (finding) ? g_hash_table_lookup (by_lock, finding->lock)
                                                           : NULL);
}

/* Returns: (transfer full): for each key, a GQueue of the @findings that have it, in their order. */
static GHashTable *
index_findings (const GPtrArray *findings, GHashTable *by_lock)
{
  GHashTable *index = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_queue_free);

  for (guint i = 0; i < findings->len; i++)
    {
      g_autofree char *key = key_of_finding (findings->pdata[i], by_lock);
      GQueue *alike = g_hash_table_lookup (index, key);

      if (alike == NULL)
        {
          alike = g_queue_new ();
          g_hash_table_insert (index, g_steal_pointer (&key), alike);
        }
      g_queue_push_tail (alike, findings->pdata[i]);
    }
  return index;
}

static void
match_findings (WeftDiff *self, GHashTable *by_lock)
{
  const GPtrArray *before = self->run[WEFT_BEFORE].diagnosis->findings;
  const GPtrArray *after = self->run[WEFT_AFTER].diagnosis->findings;
  g_autoptr (GHashTable) unmatched = index_findings (before, by_lock);
  g_autoptr (GHashTable) matched = g_hash_table_new (NULL, NULL);

  self->findings = g_array_new (FALSE, FALSE, sizeof (WeftFindingChange));
  for (guint i = 0; i < after->len; i++)
    {
      g_autofree char *key = key_of_finding (after->pdata[i], by_lock);
      GQueue *alike = g_hash_table_lookup (unmatched, key);
      const WeftFindingChange change = { { alike != NULL ? g_queue_pop_head (alike) : NULL,
                                           after->pdata[i] } };

      g_hash_table_add (matched, (gpointer) change.side[WEFT_BEFORE]);
      g_array_append_val (self->findings, change);
    }
  for (guint i = 0; i < before->len; i++)
    if (!g_hash_table_contains (matched, before->pdata[i]))
      g_array_append_vals (self->findings, &(WeftFindingChange){ { before->pdata[i] } }, 1);
}

WeftDiff *
weft_diff_new (const WeftDiagnosis *before, const WeftDiagnosis *after, double limit)
{
  WeftDiff *self = g_new (WeftDiff, 1);
  g_autoptr (GHashTable) by_lock = NULL;

  *self = (WeftDiff){ { describe_run (before), describe_run (after) }, limit };
  weft_diff_find_caveats (self);
  weft_diff_match_roles (self);
  by_lock = weft_diff_match_waits (self);
  weigh_waits (self);
  match_findings (self, by_lock);
  weft_diff_measure_pace (self);
  weft_diff_conclude (self);
  return self;
}

void
weft_diff_free (WeftDiff *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->caveats);
  g_ptr_array_unref (self->roles);
  g_ptr_array_unref (self->waits);
  g_array_unref (self->findings);
  for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
    g_ptr_array_unref (self->run[side].groups);
  g_free (self);
}

const char *
weft_finding_change_name (const WeftFindingChange *change)
{
  if (change->side[WEFT_BEFORE] == NULL)
    return "came";
  return change->side[WEFT_AFTER] == NULL ? "went" : "stayed";
}

/* The sentences that lead a comparison. */
#include "analyze/diff/steps.h"
#include "render/words/phrases.h"
#include "trace/text.h"

#define MIN_ELAPSED_CHANGE 0.1
#define MIN_STATED_CHANGE 0.01
#define MIN_LASTING_SHARE 0.1 /* for a wait that did not change to be named */

/* "from 68% to 3%". */
static char *
phrase_shares (const WeftWaitChange *change)
{
  g_autofree char *before = weft_phrase_percent (change->side[WEFT_BEFORE].share, 1);
  g_autofree char *after = weft_phrase_percent (change->side[WEFT_AFTER].share, 1);

  return g_strdup_printf ("from %s to %s", before, after);
}

/* "went from 4.24 s to none". */
static char *
phrase_times (gint64 before_ns, gint64 after_ns)
{
  g_autofree char *before = before_ns > 0 ? weft_text_duration (before_ns) : g_strdup ("none");
  g_autofree char *after = after_ns > 0 ? weft_text_duration (after_ns) : g_strdup ("none");

  return g_str_equal (before, after) ? g_strdup_printf ("stayed at %s", after)
                                     : g_strdup_printf ("went from %s to %s", before, after);
}

/* The greatest clear change other than @skipped, or NULL. One that trips the limit goes first. */
static const WeftWaitChange *
find_clear_change (const WeftDiff *self, const WeftWaitChange *skipped)
{
  const WeftWaitChange *found = NULL;

  for (guint i = 0; i < self->waits->len; i++)
    {
      const WeftWaitChange *change = self->waits->pdata[i];

      if (change != skipped && change->is_clear && (found == NULL || change->trips > found->trips))
        found = change;
    }
  return found;
}

/* The lock or other harmful wait with the greatest share of either run, if that is worth a word. */
static const WeftWaitChange *
find_main_wait (const WeftDiff *self)
{
  const WeftWaitChange *found = NULL;
  double most = MIN_LASTING_SHARE;

  for (guint i = 0; i < self->waits->len; i++)
    {
      const WeftWaitChange *change = self->waits->pdata[i];
      const double share = MAX (change->side[WEFT_BEFORE].share, change->side[WEFT_AFTER].share);

      if (change->class <= WEFT_WAIT_HARMFUL && share >= most)
        {
          found = change;
          most = share;
        }
    }
  return found;
}

static double
elapsed_change (const WeftDiff *self)
{
  return (double) self->run[WEFT_AFTER].elapsed_ns / (double) self->run[WEFT_BEFORE].elapsed_ns - 1;
}

static gboolean
has_new_length (const WeftDiff *self)
{
  return self->is_timed && ABS (elapsed_change (self)) > MIN_ELAPSED_CHANGE + self->noise
         && ABS (self->run[WEFT_AFTER].elapsed_ns - self->run[WEFT_BEFORE].elapsed_ns) >= WEFT_DIFF_FLOOR_NS;
}

/* Whether the coming or going of the finding says that the program changed. */
static gboolean
is_telling (const WeftDiff *self, const WeftFindingChange *change)
{
  const WeftFindingKind kind = weft_finding_change_latest (change)->kind;

  /* The scheduler alone makes one peer the slowest now and then, so the run's length must bear it out. */
  if (kind == WEFT_FINDING_UNEVEN_WORK && self->is_timed)
    return has_new_length (self) && (elapsed_change (self) > 0) == (change->side[WEFT_BEFORE] == NULL);
  /* These two come and go with the machine's load; the waits tell when the program changed. */
  return kind != WEFT_FINDING_OVERSUBSCRIPTION && kind != WEFT_FINDING_LOCK_CONTENTION;
}

/* The first finding that came or went, or NULL. */
static const WeftFindingChange *
find_finding (const WeftDiff *self, gboolean only_deadlocks)
{
  for (guint i = 0; i < self->findings->len; i++)
    {
      const WeftFindingChange *change = &g_array_index (self->findings, WeftFindingChange, i);

      if ((change->side[WEFT_BEFORE] == NULL || change->side[WEFT_AFTER] == NULL)
          && (only_deadlocks ? weft_finding_change_latest (change)->kind == WEFT_FINDING_DEADLOCK
                             : is_telling (self, change)))
        return change;
    }
  return NULL;
}

static char *
lead_with_finding (WeftDiff *self, const WeftFindingChange *change)
{
  const WeftFinding *finding = weft_finding_change_latest (change);
  const gboolean came = change->side[WEFT_BEFORE] == NULL;

  self->outcome = came ? WEFT_OUTCOME_WORSE : WEFT_OUTCOME_BETTER;
  return g_strdup_printf ("%s %s: %s%s", weft_finding_kind_label (finding->kind), came ? "is new" : "is gone",
                          came ? "" : "before, ", finding->headline);
}

static char *
lead_with_wait (WeftDiff *self, const WeftWaitChange *change)
{
  const gboolean grew = change->growth > 0;
  g_autofree char *shares = phrase_shares (change);

  self->outcome = grew ? WEFT_OUTCOME_WORSE : WEFT_OUTCOME_BETTER;
  return g_strdup_printf ("%s: waiting for %s %s %s of the working time", grew ? "Worse" : "Better",
                          change->name, grew ? "rose" : "fell", shares);
}

static char *
lead_with_length (WeftDiff *self)
{
  const gboolean grew = elapsed_change (self) > 0;
  g_autofree char *times = phrase_times (self->run[WEFT_BEFORE].elapsed_ns, self->run[WEFT_AFTER].elapsed_ns);

  self->outcome = grew ? WEFT_OUTCOME_WORSE : WEFT_OUTCOME_BETTER;
  return g_strdup_printf ("%s: the elapsed time %s, with no clear change in any wait's share",
                          grew ? "Slower" : "Faster", times);
}

static char *
write_title (WeftDiff *self, const WeftWaitChange *clear)
{
  const WeftFindingChange *finding = find_finding (self, clear != NULL);

  if (self->is_blind)
    {
      self->outcome = WEFT_OUTCOME_INCONCLUSIVE;
      return g_strdup ("No verdict: these recordings cannot be compared well");
    }
  if (finding != NULL)
    return lead_with_finding (self, finding);
  if (clear != NULL)
    return lead_with_wait (self, clear);
  return has_new_length (self) ? lead_with_length (self) : g_strdup ("No clear change between the two runs");
}

static void
describe_wait (GString *details, const WeftWaitChange *change)
{
  g_autofree char *times = phrase_times (change->side[WEFT_BEFORE].wait_ns, change->side[WEFT_AFTER].wait_ns);
  g_autofree char *shares = phrase_shares (change);

  g_string_append_printf (details, "Waiting for %s %s, and its share %s. ", change->name, times, shares);
}

static char *
phrase_cpus (const WeftRun *run)
{
  return weft_phrase_mean_cpus ((double) run->workload->state_ns[WEFT_STATE_RUNNING]
                                / (double) run->elapsed_ns);
}

static void
describe_length (GString *details, const WeftDiff *self)
{
  g_autofree char *times = phrase_times (self->run[WEFT_BEFORE].elapsed_ns, self->run[WEFT_AFTER].elapsed_ns);
  g_autofree char *before = phrase_cpus (&self->run[WEFT_BEFORE]);
  g_autofree char *after = phrase_cpus (&self->run[WEFT_AFTER]);

  g_string_append_printf (details, "%s time %s", self->is_timed ? "Elapsed" : "Recorded", times);
  if (self->is_timed && ABS (elapsed_change (self)) >= MIN_STATED_CHANGE)
    g_string_append_printf (details, " (%+.0f%%)", 100 * elapsed_change (self));
  g_string_append_printf (details, "; %s CPUs were busy before, and %s after.", before, after);
}

void
weft_diff_conclude (WeftDiff *self)
{
  const WeftWaitChange *clear = find_clear_change (self, NULL);
  const WeftWaitChange *named[] = { clear != NULL ? clear : find_main_wait (self),
                                    find_clear_change (self, clear) };
  GString *details = g_string_new (NULL);

  self->title = write_title (self, clear);
  if (self->is_blind)
    g_string_append (details, self->caveats->pdata[0]);
  else
    {
      for (gsize i = 0; i < G_N_ELEMENTS (named) && named[i] != NULL; i++)
        describe_wait (details, named[i]);
      describe_length (details, self);
    }
  self->details = g_string_free (details, FALSE);
}

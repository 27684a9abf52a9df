/* Whether the later run is better or worse, and what says so. */
#include "analyze/diff/steps.h"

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

static gboolean
has_new_length (const WeftDiff *self)
{
  return self->is_timed && ABS (weft_diff_elapsed_change (self)) > WEFT_NOTABLE + self->noise
         && ABS (self->run[WEFT_AFTER].elapsed_ns - self->run[WEFT_BEFORE].elapsed_ns) >= WEFT_DIFF_FLOOR_NS;
}

/* Whether the coming or going of the finding says that the program changed. */
static gboolean
is_telling (const WeftDiff *self, const WeftFindingChange *change)
{
  const WeftFindingKind kind = weft_finding_change_latest (change)->kind;

  /* The scheduler alone makes one peer the slowest now and then, so the run's length must bear it out. */
  if (kind == WEFT_FINDING_UNEVEN_WORK && self->is_timed)
    return has_new_length (self)
           && (weft_diff_elapsed_change (self) > 0) == (change->side[WEFT_BEFORE] == NULL);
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
          && (only_deadlocks ? weft_finding_is_stuck (weft_finding_change_latest (change))
                             : is_telling (self, change)))
        return change;
    }
  return NULL;
}

static const WeftFinding *
find_fixed (const WeftDiff *self)
{
  for (guint i = 0; i < self->findings->len; i++)
    {
      const WeftFindingChange *change = &g_array_index (self->findings, WeftFindingChange, i);

      if (change->side[WEFT_AFTER] == NULL && change->side[WEFT_BEFORE]->gain.expected > 0)
        return change->side[WEFT_BEFORE];
    }
  return NULL;
}

void
weft_diff_conclude (WeftDiff *self)
{
  const WeftWaitChange *clear = find_clear_change (self, NULL);

  self->clear_waits[0] = clear;
  self->clear_waits[1] = find_clear_change (self, clear);
  self->telling_finding = find_finding (self, clear != NULL);
  self->fixed = find_fixed (self);
  self->has_new_length = has_new_length (self);
  if (self->is_blind)
    self->outcome = WEFT_OUTCOME_INCONCLUSIVE;
  else if (self->telling_finding != NULL)
    self->outcome =
        self->telling_finding->side[WEFT_BEFORE] == NULL ? WEFT_OUTCOME_WORSE : WEFT_OUTCOME_BETTER;
  else if (clear != NULL || self->has_new_length)
    self->outcome = (clear != NULL ? clear->growth : weft_diff_elapsed_change (self)) > 0
                        ? WEFT_OUTCOME_WORSE
                        : WEFT_OUTCOME_BETTER;
}

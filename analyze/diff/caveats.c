/* Why two recordings may differ although the program does not. */
#include "analyze/diff/steps.h"

static void
add_caveat (WeftDiff *self, gboolean blinds, WeftCaveat caveat)
{
  g_array_insert_val (self->caveats, blinds && !self->is_blind ? 0 : self->caveats->len, caveat);
  self->is_blind |= blinds;
}

static gboolean
has_property (const WeftDiff *self, WeftSide side, const char *key)
{
  return weft_recording_number (weft_run_recording (&self->run[side]), key) != 0;
}

static void
compare_property (WeftDiff *self, WeftCaveatKind kind, const char *key)
{
  const char *before = weft_recording_text (weft_run_recording (&self->run[WEFT_BEFORE]), key);
  const char *after = weft_recording_text (weft_run_recording (&self->run[WEFT_AFTER]), key);

  if (*before != '\0' && *after != '\0' && !g_str_equal (before, after))
    add_caveat (self, FALSE, (WeftCaveat){ kind, .property = key });
}

static void
check_run (WeftDiff *self, WeftSide side)
{
  const WeftRun *run = &self->run[side];
  const gint64 *state_ns = weft_summary_total (run->diagnosis->summary)->state_ns;
  const double unknown_ns = (double) state_ns[WEFT_STATE_UNKNOWN];
  double whole_ns = 0;

  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    whole_ns += state != WEFT_STATE_PAUSED ? (double) state_ns[state] : 0;
  if (whole_ns == 0)
    add_caveat (self, TRUE, (WeftCaveat){ WEFT_CAVEAT_PAUSED, side });
  if (WEFT_IS (WEFT_LITTLE, unknown_ns, whole_ns))
    add_caveat (self, !WEFT_IS (WEFT_NEARLY_ALL, whole_ns - unknown_ns, whole_ns),
                (WeftCaveat){ WEFT_CAVEAT_UNKNOWN_TIME, side, unknown_ns / whole_ns });
  if (!weft_recording_is_complete (weft_run_recording (run)))
    {
      add_caveat (self, FALSE, (WeftCaveat){ WEFT_CAVEAT_INCOMPLETE, side });
      self->is_timed = FALSE;
    }
  if (run->other_processes_share > WEFT_NOTABLE)
    add_caveat (self, FALSE, (WeftCaveat){ WEFT_CAVEAT_BUSY_MACHINE, side, run->other_processes_share });
  self->noise = MAX (self->noise, run->other_processes_share);
}

void
weft_diff_find_caveats (WeftDiff *self)
{
  const gboolean was_attached = has_property (self, WEFT_BEFORE, WEFT_PROPERTY_ATTACHED);
  const gboolean is_attached = has_property (self, WEFT_AFTER, WEFT_PROPERTY_ATTACHED);
  const gboolean saw_wakes = has_property (self, WEFT_BEFORE, WEFT_PROPERTY_WAKEUPS);

  self->caveats = g_array_new (FALSE, FALSE, sizeof (WeftCaveat));
  self->is_timed = !was_attached && !is_attached;
  if (saw_wakes != has_property (self, WEFT_AFTER, WEFT_PROPERTY_WAKEUPS))
    add_caveat (self, TRUE, (WeftCaveat){ WEFT_CAVEAT_PRIVILEGE, saw_wakes ? WEFT_AFTER : WEFT_BEFORE });
  else if (!saw_wakes)
    add_caveat (self, FALSE, (WeftCaveat){ WEFT_CAVEAT_NO_PRIVILEGE });
  for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
    check_run (self, side);
  compare_property (self, WEFT_CAVEAT_CPUS, WEFT_PROPERTY_CPUS);
  compare_property (self, WEFT_CAVEAT_ENGINE, WEFT_PROPERTY_ENGINE);
  compare_property (self, WEFT_CAVEAT_MODE, WEFT_PROPERTY_MODE);
  if (was_attached != is_attached)
    add_caveat (self, FALSE, (WeftCaveat){ WEFT_CAVEAT_START_UP });
}

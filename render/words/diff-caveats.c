/* Why two recordings may differ although the program does not. */
#include "analyze/diff/steps.h"
#include "render/words/phrases.h"
#include "trace/text.h"

#define MIN_UNKNOWN_SHARE 0.05
#define BLIND_UNKNOWN_SHARE 0.2
#define MIN_OTHER_PROCESSES_SHARE 0.1

static const char *const runs[WEFT_N_SIDES] = { "earlier", "later" };

/* Takes @sentence. */
static void
add_caveat (WeftDiff *self, gboolean blinds, char *sentence)
{
  g_ptr_array_insert (self->caveats, blinds && !self->is_blind ? 0 : -1, sentence);
  self->is_blind |= blinds;
}

static gint64
number (const WeftDiff *self, WeftSide side, const char *key)
{
  return weft_recording_number (weft_run_recording (&self->run[side]), key);
}

static void
compare_property (WeftDiff *self, const char *key, const char *what, const char *effect)
{
  g_autofree char *before =
      weft_text_printable (weft_recording_text (weft_run_recording (&self->run[WEFT_BEFORE]), key));
  g_autofree char *after =
      weft_text_printable (weft_recording_text (weft_run_recording (&self->run[WEFT_AFTER]), key));

  if (*before != '\0' && *after != '\0' && !g_str_equal (before, after))
    add_caveat (self, FALSE,
                g_strdup_printf ("The %s differ (%s, then %s), %s.", what, before, after, effect));
}

static void
check_sight (WeftDiff *self, WeftSide side)
{
  const WeftRun *run = &self->run[side];
  const gint64 *state_ns = weft_summary_total (run->diagnosis->summary)->state_ns;
  const double unknown_ns = (double) state_ns[WEFT_STATE_UNKNOWN];
  g_autofree char *percent = NULL;
  double whole_ns = 0;

  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    whole_ns += state != WEFT_STATE_PAUSED ? (double) state_ns[state] : 0;
  percent = weft_phrase_percent (unknown_ns, whole_ns);
  if (whole_ns == 0)
    add_caveat (self, TRUE, g_strdup_printf ("Recording was paused throughout the %s run.", runs[side]));
  if (unknown_ns > whole_ns * MIN_UNKNOWN_SHARE)
    add_caveat (self, unknown_ns > whole_ns * BLIND_UNKNOWN_SHARE,
                g_strdup_printf ("In the %s run, %s of the threads' time is unknown, and may hide any wait.",
                                 runs[side], percent));
  if (!weft_recording_is_complete (weft_run_recording (run)))
    add_caveat (self, FALSE,
                g_strdup_printf ("The %s recording is still open, was cut short or is damaged.", runs[side]));
}

static void
check_privilege (WeftDiff *self)
{
  const gboolean before_sees = number (self, WEFT_BEFORE, WEFT_PROPERTY_WAKEUPS) != 0;
  const gboolean after_sees = number (self, WEFT_AFTER, WEFT_PROPERTY_WAKEUPS) != 0;

  if (before_sees != after_sees)
    add_caveat (
        self, TRUE,
        g_strdup_printf ("The %s run was recorded without privilege, so it lacks the reasons for short "
                         "waits that the other has. Record both with sudo.",
                         runs[before_sees ? WEFT_AFTER : WEFT_BEFORE]));
  else if (!before_sees)
    add_caveat (self, FALSE,
                g_strdup ("Both runs were recorded without privilege, so short waits have no reason and a "
                          "contended lock can go unseen. Record both with sudo."));
}

static void
check_other_processes (WeftDiff *self, WeftSide side)
{
  const WeftRun *run = &self->run[side];
  g_autofree char *percent = weft_phrase_percent (run->other_processes_share, 1);

  self->noise = MAX (self->noise, run->other_processes_share);
  if (run->other_processes_share > MIN_OTHER_PROCESSES_SHARE)
    add_caveat (
        self, FALSE,
        g_strdup_printf ("The machine was busy: in the %s run, %s of the working time went to waiting "
                         "behind other processes.",
                         runs[side], percent));
}

void
weft_diff_find_caveats (WeftDiff *self)
{
  const gboolean was_attached = number (self, WEFT_BEFORE, WEFT_PROPERTY_ATTACHED) != 0;
  const gboolean is_attached = number (self, WEFT_AFTER, WEFT_PROPERTY_ATTACHED) != 0;

  self->caveats = g_ptr_array_new_with_free_func (g_free);
  self->is_timed = !was_attached && !is_attached;
  check_privilege (self);
  for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
    {
      check_sight (self, side);
      check_other_processes (self, side);
      self->is_timed &= weft_recording_is_complete (weft_run_recording (&self->run[side]));
    }
  compare_property (self, WEFT_PROPERTY_CPUS, "CPU counts", "which changes contention by itself");
  compare_property (self, WEFT_PROPERTY_ENGINE, "engines", "and each costs the program a different time");
  compare_property (self, WEFT_PROPERTY_MODE, "modes", "and each costs the program a different time");
  if (was_attached != is_attached)
    add_caveat (self, FALSE,
                g_strdup ("One run was launched and the other attached to, so only one has the start-up."));
}

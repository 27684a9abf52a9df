#include "render/words/diff.h"

#include "render/words/findings.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

char *
weft_diff_phrase_wait (const WeftWaitChange *change)
{
  if (change->lock != NULL)
    return g_strdup (change->lock->name);
  return change->group != NULL ? weft_phrase_wait_at (change->group)
                               : g_strdup_printf ("a CPU (%s)", weft_ready_reason_label (change->reason));
}

static char *
phrase_difference (const WeftDiff *diff, const char *key, const char *what, const char *effect)
{
  g_autofree char *before =
      weft_text_printable (weft_recording_text (weft_run_recording (&diff->run[WEFT_BEFORE]), key));
  g_autofree char *after =
      weft_text_printable (weft_recording_text (weft_run_recording (&diff->run[WEFT_AFTER]), key));

  return g_strdup_printf ("The %s differ (%s, then %s), %s.", what, before, after, effect);
}

char *
weft_diff_phrase_caveat (const WeftDiff *diff, guint index)
{
  const WeftCaveat *caveat = &g_array_index (diff->caveats, WeftCaveat, index);
  const char *run = caveat->side == WEFT_BEFORE ? "earlier" : "later";
  g_autofree char *share = weft_phrase_percent (caveat->share, 1);

  switch (caveat->kind)
    {
    case WEFT_CAVEAT_PRIVILEGE:
      return g_strdup_printf ("The %s run was recorded without privilege, so it lacks the reasons for short "
                              "waits that the other has. Record both with sudo.",
                              run);
    case WEFT_CAVEAT_NO_PRIVILEGE:
      return g_strdup ("Both runs were recorded without privilege, so short waits have no reason and a "
                       "contended lock can go unseen. Record both with sudo.");
    case WEFT_CAVEAT_PAUSED:
      return g_strdup_printf ("Recording was paused throughout the %s run.", run);
    case WEFT_CAVEAT_UNKNOWN_TIME:
      return g_strdup_printf ("In the %s run, %s of the threads' time is unknown, and may hide any wait.",
                              run, share);
    case WEFT_CAVEAT_INCOMPLETE:
      return g_strdup_printf ("The %s recording is still open, was cut short or is damaged.", run);
    case WEFT_CAVEAT_BUSY_MACHINE:
      return g_strdup_printf ("The machine was busy: in the %s run, %s of the working time went to waiting "
                              "behind other processes.",
                              run, share);
    case WEFT_CAVEAT_CPUS:
      return phrase_difference (diff, caveat->property, "CPU counts", "which changes contention by itself");
    case WEFT_CAVEAT_ENGINE:
    case WEFT_CAVEAT_MODE:
      return phrase_difference (diff, caveat->property,
                                caveat->kind == WEFT_CAVEAT_MODE ? "modes" : "engines",
                                "and each costs the program a different time");
    default:
      return g_strdup ("One run was launched and the other attached to, so only one has the start-up.");
    }
}

/* "from 68% to 3%". */
static const char *
say_shares (WeftWords *self, const WeftWaitChange *change)
{
  return weft_say (self, "from %s to %s", weft_say_share (self, change->side[WEFT_BEFORE].share, 1),
                   weft_say_share (self, change->side[WEFT_AFTER].share, 1));
}

/* "went from 4.24 s to none". */
static const char *
say_times (WeftWords *self, gint64 before_ns, gint64 after_ns)
{
  const char *before = before_ns > 0 ? weft_say_time (self, (double) before_ns) : "none";
  const char *after = after_ns > 0 ? weft_say_time (self, (double) after_ns) : "none";

  return g_str_equal (before, after) ? weft_say (self, "stayed at %s", after)
                                     : weft_say (self, "went from %s to %s", before, after);
}

static const char *
say_lengths (WeftWords *self, const WeftDiff *diff)
{
  return say_times (self, diff->run[WEFT_BEFORE].elapsed_ns, diff->run[WEFT_AFTER].elapsed_ns);
}

static const char *
say_headline (WeftWords *self, const WeftDiff *diff)
{
  const gboolean is_worse = diff->outcome == WEFT_OUTCOME_WORSE;
  const WeftWaitChange *clear = diff->clear_waits[0];

  if (diff->is_blind)
    return "No verdict: these recordings cannot be compared well";
  if (diff->telling_finding != NULL)
    {
      const WeftFinding *finding = weft_finding_change_latest (diff->telling_finding);
      g_autoptr (WeftWords) words = weft_finding_words (finding);

      return weft_say (self, "%s %s%s", weft_finding_kind_label (finding->kind),
                       is_worse ? "is new: " : "is gone: before, ", words->headline);
    }
  if (clear != NULL)
    return weft_say (self, "%s: waiting for %s %s %s of the working time", is_worse ? "Worse" : "Better",
                     weft_say_kept (self, weft_diff_phrase_wait (clear)), is_worse ? "rose" : "fell",
                     say_shares (self, clear));
  return diff->has_new_length
             ? weft_say (self, "%s: the elapsed time %s, with no clear change in any wait's share",
                         is_worse ? "Slower" : "Faster", say_lengths (self, diff))
             : "No clear change between the two runs";
}

/* The lock or other harmful wait with the greatest share of either run, if that is worth a word. */
static const WeftWaitChange *
find_main_wait (const WeftDiff *diff)
{
  const WeftWaitChange *found = NULL;
  double most = WEFT_NOTABLE;

  for (guint i = 0; i < diff->waits->len; i++)
    {
      const WeftWaitChange *change = diff->waits->pdata[i];
      const double share = MAX (change->side[WEFT_BEFORE].share, change->side[WEFT_AFTER].share);

      if (change->class <= WEFT_WAIT_HARMFUL && share >= most)
        {
          found = change;
          most = share;
        }
    }
  return found;
}

static void
describe_wait (WeftWords *self, const WeftWaitChange *change)
{
  if (change != NULL)
    weft_words_add (self, "Waiting for %s %s, and its share %s.",
                    weft_say_kept (self, weft_diff_phrase_wait (change)),
                    say_times (self, change->side[WEFT_BEFORE].wait_ns, change->side[WEFT_AFTER].wait_ns),
                    say_shares (self, change));
}

static const char *
say_cpus (WeftWords *self, const WeftRun *run)
{
  return weft_say_kept (self, weft_phrase_mean_cpus ((double) run->workload->state_ns[WEFT_STATE_RUNNING]
                                                     / (double) run->elapsed_ns));
}

static void
describe_pace (WeftWords *self, const WeftDiff *diff)
{
  const WeftPace *pace = &diff->pace;
  const WeftGain *gain = diff->fixed != NULL ? &diff->fixed->gain : NULL;
  const char *factor = weft_say_factor (self, pace->speedup);
  const char *prediction =
      gain != NULL ? weft_say (self, "earlier run predicted %s %s times the speed",
                               gain->is_bound ? "at most" : "about", weft_say_factor (self, gain->expected))
                   : NULL;
  const char *fact = NULL;

  if (pace->measure == WEFT_PACE_JOBS && (gain != NULL || ABS (pace->speedup - 1) >= WEFT_MUCH))
    fact = weft_say (self, "It did %s times as many jobs a second", factor);
  else if (pace->measure == WEFT_PACE_ELAPSED && gain != NULL)
    fact = weft_say (self, "It went %s times as fast", factor);
  else if (pace->measure == WEFT_PACE_COMPUTING && gain != NULL)
    fact = weft_say (self, "It got %s times as much computing done a second", factor);
  if (fact != NULL)
    weft_words_add (self, "%s%s%s.", fact, gain != NULL ? "; the " : "", gain != NULL ? prediction : "");
  else if (gain != NULL)
    weft_words_add (self, "The %s.", prediction);
}

WeftWords *
weft_diff_words (const WeftDiff *diff)
{
  const double change = weft_diff_elapsed_change (diff);
  WeftWords *self = weft_words_new ();

  self->headline = say_headline (self, diff);
  if (diff->is_blind)
    {
      weft_words_add (self, "%s", weft_say_kept (self, weft_diff_phrase_caveat (diff, 0)));
      return self;
    }
  describe_pace (self, diff);
  describe_wait (self, diff->clear_waits[0] != NULL ? diff->clear_waits[0] : find_main_wait (diff));
  describe_wait (self, diff->clear_waits[1]);
  weft_words_add (
      self, "%s time %s%s; %s CPUs were busy before, and %s after.", diff->is_timed ? "Elapsed" : "Recorded",
      say_lengths (self, diff),
      diff->is_timed && ABS (change) >= WEFT_NEGLIGIBLE ? weft_say (self, " (%+.0f%%)", 100 * change) : "",
      say_cpus (self, &diff->run[WEFT_BEFORE]), say_cpus (self, &diff->run[WEFT_AFTER]));
  return self;
}

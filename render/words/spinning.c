#include "analyze/stacks/call-site.h"
#include "render/words/writers.h"

static const char *
advise (const WeftFinding *finding)
{
  switch (finding->spinning.class.role)
    {
    case WEFT_SPIN_POLL:
      return "Look for a descriptor that stays ready because nothing handles its event, such as a hang-up, "
             "or for a "
             "timeout of 0.";
    case WEFT_SPIN_MUTEX:
      return weft_advise_library_lock (finding->lock) != NULL
                 ? weft_advise_library_lock (finding->lock)
                 : "Take the lock less often: batch the work under it, give each thread its own data, or use "
                   "an atomic.";
    case WEFT_SPIN_TRY:
      return "Wait for the mutex instead of trying it in a loop, and hold it for less time.";
    case WEFT_SPIN_YIELD:
      return "Wait on a mutex, a condition variable or a semaphore instead of yielding in a loop.";
    default:
      return "Hold the lock for less time or split it, or use one that sleeps, such as a mutex.";
    }
}

void
weft_write_spinning (WeftWords *self, const WeftFinding *finding)
{
  const WeftSpinning *found = &finding->spinning;
  const guint n = finding->threads->len;
  const char *function =
      weft_say_kept (self, weft_frame_short_label (found->stack->frames[found->class.frame]));
  g_autofree WeftStack *outer = weft_stack_outer (found->stack, found->class.frame + !found->class.is_loop);
  const char *site = weft_say_kept (self, weft_call_site (outer, 1));
  const char *who = weft_say_threads (self, finding->threads);
  const char *share = weft_say_share (
      self, (double) finding->cost_ns,
      (double) weft_summary_total (finding->diagnosis->summary)->state_ns[WEFT_STATE_RUNNING]);
  const char *link = *site == '\0' ? "" : found->class.is_loop ? " in " : ", called from ";

  self->object = finding->lock != NULL ? finding->lock->name : NULL;
  self->advice = advise (finding);
  if (found->class.role == WEFT_SPIN_POLL)
    {
      self->headline = weft_say (self, "%s call%s %s over and over and never sleep%s", who,
                                 weft_verb_ending (n), function, weft_verb_ending (n));
      weft_words_add (self, "It returns at once every time. %s of the CPU time is in %s%s%s.", share,
                      function, link, site);
      return;
    }
  self->headline = weft_say (self, "%s burn%s %s of the CPU time %s %s", who, weft_verb_ending (n), share,
                             finding->lock != NULL ? "competing for" : "in",
                             finding->lock != NULL ? weft_say_lock (self, finding->lock) : function);
  weft_words_add (self, "That is %s, spent in %s%s%s.", weft_say_time (self, (double) finding->cost_ns),
                  found->class.is_loop ? "a loop" : function, link, site);
  if (WEFT_IS (WEFT_LITTLE, found->asleep_ns, finding->cost_ns))
    weft_words_add (self, "Sleeping on locks takes another %s.",
                    weft_say_time (self, (double) found->asleep_ns));
}

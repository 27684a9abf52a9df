/* The findings whose subjects are goroutines. */
#include "analyze/stacks/call-site.h"
#include "render/words/writers.h"

char *
weft_phrase_go_group (const WeftGoGroup *group)
{
  if (group->is_main)
    return g_strdup ("main");
  return group->start->n_frames > 0 ? weft_frame_label (group->start->frames[group->start->n_frames - 1])
                                    : g_strdup ("called from C");
}

static guint
count_goroutines (const WeftFinding *finding, gint64 time_ns)
{
  return (guint) CLAMP (weft_go_mean_count (finding->go_site->group->process, time_ns) + 0.5, 1, G_MAXINT);
}

static const char *
say_object (WeftWords *self, const WeftFinding *finding)
{
  const WeftCause *cause = &finding->go_site->cause;
  const char *noun = !finding->go.queue->is_lock                        ? "channel"
                     : cause->kind == WEFT_KIND_MUTEX                   ? "mutex"
                     : weft_kind_class (cause->kind) == WEFT_CLASS_LOCK ? "read-write lock"
                                                                        : "pool";

  self->object = weft_say (self, "%s in %s", noun, weft_say_kept (self, weft_call_site (cause->stack, 1)));
  if (finding->go.n_objects == 1)
    return weft_say (self, "a %s", noun);
  return weft_say (self, "%u %s%s", finding->go.n_objects, noun, g_str_has_suffix (noun, "x") ? "es" : "s");
}

static void
describe_holder (WeftWords *self, const WeftFinding *finding)
{
  const WeftGoHolder *holder = &finding->go.holder;
  g_autofree WeftStack *taker =
      holder->stack != NULL ? weft_stack_outer (holder->stack, holder->frame) : NULL;

  if (taker == NULL)
    weft_words_add (self, "Go records no owner, and no goroutine's stack shows who holds it.");
  else
    weft_words_add (self,
                    "The holder, judging by the stacks, is the goroutine%s. For %s of that time it %s%s.",
                    weft_say_in (self, taker),
                    weft_say_share (self, (double) MIN (holder->held_ns, finding->go.queue->contended_ns),
                                    (double) finding->go.queue->contended_ns),
                    holder->site != NULL ? weft_say_waiting (self, &holder->site->cause) : "computes",
                    holder->site != NULL && weft_stack_first_own (holder->stack) < holder->frame
                        ? weft_say_in (self, holder->stack)
                        : "");
}

static void
write_waiting (WeftWords *self, const WeftFinding *finding, const char *object)
{
  const gint64 working_ns = MAX (finding->go.working_ns, finding->cost_ns);
  const guint n = count_goroutines (finding, working_ns);

  self->headline =
      weft_say (self, "%s wait%s %s of %s working time for %s%s", weft_say_count (self, n, "goroutine"),
                weft_verb_ending (n), weft_say_share (self, (double) finding->cost_ns, (double) working_ns),
                weft_possessive (n), object, weft_say_in (self, finding->go_site->stack));
  weft_words_add (self, "The waiting comes to about %s.", weft_say_time (self, (double) finding->cost_ns));
}

static void
write_contention (WeftWords *self, const WeftFinding *finding)
{
  write_waiting (self, finding, say_object (self, finding));
  if (weft_kind_class (finding->go_site->cause.kind) != WEFT_CLASS_LOCK)
    {
      self->advice = "Enlarge the pool, or give its members back sooner.";
      return;
    }
  describe_holder (self, finding);
  weft_words_add_busy_cpus (self, finding->diagnosis);
  self->advice = finding->go.holder.site != NULL
                     ? "Release the lock before that wait."
                     : "Move slow work out from under the lock, or split the data so that goroutines take "
                       "different locks.";
}

static void
write_hang (WeftWords *self, const WeftFinding *finding)
{
  const WeftGoFinding *found = &finding->go;

  self->headline =
      weft_say (self, "%s %s stuck on %s%s", weft_say_count (self, (guint64) found->n_stuck, "goroutine"),
                found->n_stuck == 1 ? "is" : "are", say_object (self, finding),
                weft_say_in (self, finding->go_site->stack));
  weft_words_add (self, "No waiter got %s in the last %s of the recording.",
                  found->queue->is_lock ? "the lock" : "to send",
                  weft_say_time (self, (double) found->queue->stuck_ns));
  if (found->queue->is_lock)
    describe_holder (self, finding);
  self->advice =
      !found->queue->is_lock ? "Find out why the goroutine that should receive has ended or is stuck."
      : found->holder.site != NULL && found->holder.site->purpose != WEFT_PURPOSE_LOCK
          ? "Release the lock before that wait, or find out why nothing ends it."
      : found->n_objects > 1 || found->holder.site != NULL
          ? "This looks like a deadlock: take these locks in the same order everywhere."
          : "Look for a missing unlock, or for a caller on this stack that already holds the lock.";
}

static void
write_bottleneck (WeftWords *self, const WeftFinding *finding)
{
  const WeftGoGroup *consumer = finding->go.consumer;
  const guint n = count_goroutines (finding, finding->cost_ns);
  const char *channel = say_object (self, finding);
  const WeftGoSite *main_site = consumer != NULL ? consumer->sites->pdata[0] : NULL;

  self->headline = weft_say (self, "%s is the slow stage, and %s wait%s for it",
                             consumer != NULL ? weft_say_kept (self, weft_phrase_go_group (consumer))
                                              : "a channel's receiver",
                             weft_say_count (self, n, "goroutine"), weft_verb_ending (n));
  weft_words_add (self, "%s to send on %s%s for %s of %s working time.",
                  n == 1 ? "That one waits" : "They wait", channel,
                  weft_say_in (self, finding->go_site->stack),
                  weft_say_share (self, (double) finding->cost_ns,
                                  (double) MAX (finding->go.working_ns, finding->cost_ns)),
                  weft_possessive (n));
  self->advice = "Make that stage faster or run it in parallel; speeding up the others will not help.";
  if (consumer == NULL)
    return;
  if (finding->go.queue->receivers->len == 0)
    weft_words_add (self, "It is taken for the receiver because it alone never rests.");
  if (main_site->purpose != WEFT_PURPOSE_NONE)
    weft_words_add (self, "For %s of its time it %s%s.",
                    weft_say_share (self, (double) main_site->total_ns, (double) consumer->alive_ns),
                    weft_say_waiting (self, &main_site->cause), weft_say_in (self, main_site->stack));
  else
    weft_words_add_hot_spot (self, &finding->hot, "its");
}

void
weft_write_of_goroutines (WeftWords *self, const WeftFinding *finding)
{
  if (finding->kind == WEFT_FINDING_HANG)
    write_hang (self, finding);
  else if (finding->kind == WEFT_FINDING_LOCK_CONTENTION)
    write_contention (self, finding);
  else if (finding->kind == WEFT_FINDING_BOTTLENECK_THREAD)
    write_bottleneck (self, finding);
  else if (finding->kind == WEFT_FINDING_GC_PAUSES)
    {
      write_waiting (self, finding, "the garbage collector");
      self->advice = "Allocate less there, or give the heap more room with GOGC.";
    }
  else
    {
      write_waiting (self, finding, "a peer");
      self->advice = "To see why it is slow, record the peer where it runs.";
    }
}

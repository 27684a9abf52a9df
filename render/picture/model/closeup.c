#include "render/picture/model/closeup.h"

#include "render/picture/model/binner.h"
#include "render/picture/model/wording.h"
#include "trace/util/text.h"

#define MIN_BAR_COLUMNS 36
#define HOLDS_PER_BAR 9 /* so many of the narrowest holds fit into the narrowest bar */
#define COLUMNS_PER_ARROW 10
/* These keep an SVG small, where each letter takes some 50 bytes. */
#define MAX_BARS 120
#define MAX_ARROWS 200

/* The first wake-up in a run names it when no sample does. */
typedef struct
{
  guint lane;
  gint64 time_ns;
  const WeftStack *stack;
  gboolean unlocks;
} Wake;

typedef struct
{
  WeftCloseup *closeup;
  const WeftDiagnosis *diagnosis;
  guint *lanes;  /* by thread index: its lane plus 1, or 0 */
  WeftBar *runs; /* by lane: the run that its last spans belong to, or an empty one */
  GArray *wakes;
  gint64 min_bar_ns;
  WeftBinner *binner;
  const WeftFinding *finding;
  WeftHold last; /* the first release after the window, or the stall; it never ends if there is none */
} Pass;

static gint64
shown_ns (const WeftCloseup *self, gint64 start_ns, gint64 end_ns)
{
  return MIN (end_ns, self->to_ns) - MAX (start_ns, self->from_ns);
}

static void
take_wake (Pass *pass, const WeftSpan *span)
{
  WeftCloseup *self = pass->closeup;
  const guint from = pass->lanes[span->waker->thread->index];
  const guint to = pass->lanes[span->thread->index];
  const gint64 time_ns = MAX (span->end_ns - span->waker->lead_ns, MAX (span->start_ns, self->from_ns));
  const WeftArrow arrow = { from - 1, to - 1, time_ns, span->end_ns,
                            shown_ns (self, span->start_ns, span->end_ns) };
  const Wake wake = { from - 1, time_ns, span->waker->stack,
                      weft_locks_find (pass->diagnosis->locks, span->cause) != NULL };

  if (from == 0)
    return;
  g_array_append_val (pass->wakes, wake);
  if (to == 0 || to == from)
    return;
  if (self->n_wakes++ < MAX_ARROWS || arrow.wait_ns >= pass->min_bar_ns)
    g_array_append_val (self->arrows, arrow);
}

/* As in the lock's own figures, a waiter waits for whoever releases the lock next. But the reader that lets
 * a writer in was only the last of many. */
static void
take_release (Pass *pass, const WeftSpan *span)
{
  const WeftHold hold = { pass->lanes[span->waker->thread->index] - 1, span->start_ns,
                          MAX (span->end_ns - span->waker->lead_ns, span->start_ns) };

  if (!weft_finding_is_contention (pass->finding) || pass->finding->contention.starves_writer
      || weft_locks_find (pass->diagnosis->locks, span->cause) != pass->finding->lock
      || weft_waker_interrupts (span->waker, span->cause))
    return;
  if (hold.end_ns <= pass->closeup->to_ns)
    g_array_append_val (pass->closeup->holds, hold);
  else if (hold.end_ns < pass->last.end_ns)
    pass->last = hold;
}

/* The window of a stalled loop has the longest stall at its middle: a blocking call, or else a job from one
 * rest to the next. */
static void
take_stall (Pass *pass, const WeftSpan *span, WeftStateColor color)
{
  const gint64 middle_ns = pass->finding->from_ns + (pass->finding->to_ns - pass->finding->from_ns) / 2;

  if (pass->finding->stalls.blocked_in != NULL ? span->cause == pass->finding->stalls.blocked_in
                                               : color != WEFT_STATE_COLOR_IDLE)
    return;
  pass->last.lane = pass->lanes[span->index] - 1;
  if (span->end_ns <= middle_ns)
    pass->last.start_ns = span->end_ns;
  else
    pass->last.end_ns = MIN (pass->last.end_ns, span->start_ns > middle_ns ? span->start_ns : 0);
}

static int
compare_holds (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const WeftHold *) right)->end_ns, ((const WeftHold *) left)->end_ns);
}

/* Each begins no earlier than the release before. Those that one thread has in a row are one. */
static void
finish_holds (const Pass *pass, guint n_lanes)
{
  GArray *holds = pass->closeup->holds;
  gint64 released_ns = pass->closeup->from_ns;
  guint n_kept = 0;

  g_array_append_val (holds, pass->last);
  g_array_sort (holds, compare_holds);
  for (guint i = 0; i < holds->len; i++)
    {
      WeftHold hold = g_array_index (holds, WeftHold, i);

      hold.start_ns = MAX (hold.start_ns, released_ns);
      released_ns = MAX (hold.end_ns, released_ns);
      if (n_kept > 0 && g_array_index (holds, WeftHold, n_kept - 1).lane == hold.lane
          && g_array_index (holds, WeftHold, n_kept - 1).end_ns == hold.start_ns)
        g_array_index (holds, WeftHold, n_kept - 1).end_ns = released_ns;
      else if (hold.lane < n_lanes
               && shown_ns (pass->closeup, hold.start_ns, hold.end_ns) > pass->min_bar_ns / HOLDS_PER_BAR)
        g_array_index (holds, WeftHold, n_kept++) = hold;
    }
  g_array_set_size (holds, n_kept);
}

/* Whether @bar is the wait that the finding blames holders for, and lies in a hold. No thread takes a lock in
 * its sleep, so that hold then begins with the wait. */
static gboolean
claim_for_holder (const Pass *pass, const WeftBar *bar)
{
  const WeftLockDelay *delay = pass->closeup->holds_lock ? pass->finding->contention.delay : NULL;
  GArray *holds = pass->closeup->holds;

  for (guint i = 0; delay != NULL
                    && weft_waits_site (pass->diagnosis->waits, bar->cause)
                           == weft_waits_site (pass->diagnosis->waits, delay->cause)
                    && i < holds->len;
       i++)
    {
      WeftHold *hold = &g_array_index (holds, WeftHold, i);

      if (hold->lane == bar->lane && hold->start_ns < bar->end_ns && bar->end_ns <= hold->end_ns)
        {
          hold->start_ns = MIN (hold->start_ns, bar->start_ns);
          return TRUE;
        }
    }
  return FALSE;
}

static void
keep_if_wide (const Pass *pass, const WeftBar *bar)
{
  if (shown_ns (pass->closeup, bar->start_ns, bar->end_ns) >= pass->min_bar_ns)
    g_array_append_vals (pass->closeup->bars, bar, 1);
}

/* A thread that is preempted goes on where it was, so a run reaches across such gaps if they are narrow. */
static void
take_bar (Pass *pass, guint lane, const WeftSpan *span, WeftStateColor color)
{
  const WeftBar bar = { lane, color, span->start_ns, span->end_ns, span->cause };
  WeftBar *run = &pass->runs[lane];
  const gboolean is_open = run->end_ns > run->start_ns;

  if (span->state == WEFT_STATE_RUNNING)
    {
      if (!is_open)
        *run = bar;
      run->end_ns = span->end_ns;
      return;
    }
  if (span->state == WEFT_STATE_READY && is_open && span->end_ns - span->start_ns < pass->min_bar_ns)
    return;
  run->cause = span->state != WEFT_STATE_READY ? span->cause : NULL;
  keep_if_wide (pass, run);
  *run = (WeftBar){ 0 };
  keep_if_wide (pass, &bar);
}

static void
take_span (gpointer data, const WeftSpan *span)
{
  Pass *pass = data;
  const WeftCloseup *self = pass->closeup;
  const guint lane = pass->lanes[span->index];
  const gboolean was_woken = span->waker != NULL && span->waker->thread != NULL;
  double color_ns[WEFT_N_STATE_COLORS] = { 0 };
  WeftStateColor color;

  /* Past the window, only the end of the last hold or stall is still looked for. */
  if (span->start_ns >= self->to_ns && span->start_ns >= pass->last.end_ns)
    return;
  color = lane > 0 ? weft_binner_add (pass->binner, span, self->bins->pdata[lane - 1], color_ns) : 0;
  if (pass->finding != NULL && was_woken && span->end_ns > self->from_ns)
    take_release (pass, span);
  if (pass->finding != NULL && pass->finding->kind == WEFT_FINDING_LOOP_STALL
      && span->thread == pass->finding->threads->pdata[0] && lane > 0)
    take_stall (pass, span, color);
  if (span->end_ns <= self->from_ns || span->start_ns >= self->to_ns)
    return;
  if (was_woken && span->end_ns <= self->to_ns)
    take_wake (pass, span);
  if (lane > 0)
    take_bar (pass, lane - 1, span, color);
}

static int
compare_bars (gconstpointer left, gconstpointer right, gpointer self)
{
  const WeftBar *a = left;
  const WeftBar *b = right;

  return WEFT_DESCENDING (shown_ns (self, a->start_ns, a->end_ns), shown_ns (self, b->start_ns, b->end_ns));
}

static void
thin_out_arrows (WeftCloseup *self, gint64 min_wait_ns, guint max_arrows)
{
  WeftArrow *arrows = (WeftArrow *) self->arrows->data;

  for (; self->n_wakes > max_arrows; min_wait_ns = weft_add_ns (min_wait_ns, min_wait_ns))
    {
      guint n_kept = 0;

      for (guint i = 0; i < self->arrows->len; i++)
        if (arrows[i].wait_ns >= min_wait_ns)
          arrows[n_kept++] = arrows[i];
      g_array_set_size (self->arrows, n_kept);
      if (n_kept <= max_arrows / 2 || min_wait_ns == G_MAXINT64)
        return;
    }
}

/* What a thread does after it has woken another is often something else, and gets a name of its own. */
static void
split_runs (const Pass *pass)
{
  GArray *bars = pass->closeup->bars;
  const GArray *arrows = pass->closeup->arrows;

  for (guint i = 0; i < arrows->len; i++)
    for (guint k = 0; k < bars->len; k++)
      {
        const WeftArrow *arrow = &g_array_index (arrows, WeftArrow, i);
        WeftBar *bar = &g_array_index (bars, WeftBar, k);
        WeftBar rest = *bar;

        if (bar->color != WEFT_STATE_COLOR_RUNNING || bar->lane != arrow->from_lane
            || arrow->from_ns <= bar->start_ns || arrow->from_ns >= bar->end_ns)
          continue;
        bar->end_ns = rest.start_ns = arrow->from_ns;
        bar->cause = NULL;
        if (shown_ns (pass->closeup, bar->start_ns, bar->end_ns) < pass->min_bar_ns)
          g_array_remove_index (bars, k);
        keep_if_wide (pass, &rest);
        break;
      }
}

static void
name_run (const Pass *pass, WeftBar *bar, const WeftThread *thread, GHashTable *names)
{
  const WeftCloseup *self = pass->closeup;
  const Wake *first = NULL;

  bar->is_sampled = weft_bar_word_samples (bar, pass->diagnosis, thread, MAX (bar->start_ns, self->from_ns),
                                           MIN (bar->end_ns, self->to_ns), names);
  if (bar->is_sampled)
    return;
  for (guint i = 0; i < pass->wakes->len; i++)
    {
      const Wake *wake = &g_array_index (pass->wakes, Wake, i);

      if (wake->lane == bar->lane && wake->time_ns > bar->start_ns && wake->time_ns <= bar->end_ns
          && wake->stack->n_frames > 0 && (first == NULL || wake->time_ns < first->time_ns))
        first = wake;
    }
  if (first != NULL)
    weft_bar_word_event (bar, first->unlocks ? "unlocks" : "signals", first->stack);
  else if (bar->cause != NULL)
    weft_bar_word_event (bar, "then waits", bar->cause->stack);
}

static void
clear_bar (gpointer data)
{
  WeftBar *bar = data;

  for (guint i = 0; i < WEFT_N_WORDINGS; i++)
    g_free (bar->wordings[i]);
}

static void
name_bars (const Pass *pass, const WeftThread *const *threads)
{
  g_autoptr (GHashTable) names = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_strfreev);
  GArray *bars = pass->closeup->bars;

  g_array_sort_with_data (bars, compare_bars, pass->closeup);
  g_array_set_size (bars, MIN (bars->len, MAX_BARS));
  for (guint i = 0; i < bars->len; i++)
    {
      WeftBar *bar = &g_array_index (bars, WeftBar, i);

      bar->is_recolored = bar->color != WEFT_STATE_COLOR_RUNNING && claim_for_holder (pass, bar)
                          && bar->color == WEFT_STATE_COLOR_IDLE;
      if (bar->is_recolored)
        bar->color = weft_state_color_of_holder (bar->cause);
      if (bar->color == WEFT_STATE_COLOR_RUNNING)
        name_run (pass, bar, threads[bar->lane], names);
      else
        weft_bar_word_wait (bar, pass->diagnosis, pass->closeup->from_ns, pass->closeup->to_ns);
    }
}

WeftCloseup *
weft_closeup_new (const WeftDiagnosis *diagnosis, const WeftFinding *finding,
                  const WeftThread *const *threads, guint n_threads, gint64 from_ns, gint64 to_ns,
                  int n_columns, GError **error)
{
  g_autoptr (WeftCloseup) self = g_new0 (WeftCloseup, 1);
  g_autofree guint *lanes = g_new0 (guint, weft_timeline_threads (diagnosis->timeline)->len);
  g_autofree WeftBar *runs = g_new0 (WeftBar, n_threads);
  g_autoptr (GArray) wakes = g_array_new (FALSE, FALSE, sizeof (Wake));
  const gint64 min_bar_ns = MAX ((gint64) ((double) (to_ns - from_ns) / n_columns * MIN_BAR_COLUMNS), 1);
  g_autoptr (WeftBinner) binner = weft_binner_new (diagnosis, to_ns - from_ns);
  Pass pass = {
    self, diagnosis, lanes, runs, wakes, min_bar_ns, binner, finding, { n_threads, 0, G_MAXINT64 }
  };

  self->from_ns = from_ns;
  self->to_ns = to_ns;
  self->holds_lock = pass.finding != NULL && weft_finding_is_contention (pass.finding);
  self->bins = g_ptr_array_new_with_free_func ((GDestroyNotify) weft_bins_free);
  self->bars = g_array_new (FALSE, FALSE, sizeof (WeftBar));
  self->arrows = g_array_new (FALSE, FALSE, sizeof (WeftArrow));
  self->holds = g_array_new (FALSE, FALSE, sizeof (WeftHold));
  g_array_set_clear_func (self->bars, clear_bar);
  for (guint i = 0; i < n_threads; i++)
    {
      lanes[threads[i]->index] = i + 1;
      g_ptr_array_add (self->bins, weft_bins_new (from_ns, to_ns, n_columns));
    }
  if (!weft_timeline_run (diagnosis->timeline, &(WeftConsumer){ .span = take_span, .data = &pass }, 1, error))
    return NULL;
  for (guint i = 0; i < n_threads; i++)
    {
      weft_bins_finish (self->bins->pdata[i]);
      keep_if_wide (&pass, &runs[i]);
    }
  thin_out_arrows (self, min_bar_ns, MIN ((guint) n_columns / COLUMNS_PER_ARROW, MAX_ARROWS));
  split_runs (&pass);
  finish_holds (&pass, n_threads);
  name_bars (&pass, threads);
  return g_steal_pointer (&self);
}

void
weft_closeup_free (WeftCloseup *self)
{
  if (self == NULL)
    return;
  g_ptr_array_unref (self->bins);
  g_array_unref (self->bars);
  g_array_unref (self->arrows);
  g_array_unref (self->holds);
  g_free (self);
}

void
weft_closeup_explain (const WeftCloseup *self, GString *caption)
{
  g_autofree char *n_wakes = weft_text_count (self->n_wakes);

  if (self->holds->len > 0)
    g_string_append (caption, self->holds_lock ? " A frame marks who holds the lock."
                                               : " A frame marks the longest stall.");
  if (self->arrows->len > 0)
    g_string_append (caption, " Arrows are wake-ups.");
  if (self->arrows->len == 0 && self->n_wakes > 0)
    g_string_append_printf (caption, " The %s wake-ups here are too dense for arrows.", n_wakes);
  else if (self->arrows->len < self->n_wakes)
    g_string_append_printf (caption, " Only %u of %s wake-ups %s one.", self->arrows->len, n_wakes,
                            self->arrows->len == 1 ? "has" : "have");
}

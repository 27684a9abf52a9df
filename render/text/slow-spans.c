/* The sections that say why the slowest span of a kind was slow. */
#include "analyze/markers/slow-spans.h"

#include "analyze/findings/diagnosis.h"
#include "analyze/stacks/call-site.h"
#include "render/text/sections.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_STORIES 3
#define MAX_PARTS 3
#define MIN_SHARE 0.05 /* of the span */
#define MAX_PATH_THREADS 3
#define MAX_FUNCTIONS 3
#define SITE_FUNCTIONS 2
#define MARGIN_DIVISOR 10

static gboolean
matters (const WeftSpanGroup *group, gint64 ns)
{
  return ns > 0 && (double) ns >= MIN_SHARE * (double) weft_mark_length_ns (group->slowest.mark);
}

static char *
phrase_time (gint64 ns)
{
  return ns > 0 ? weft_text_duration (ns) : g_strdup ("-");
}

static void
add_comparison (const WeftDocument *document, const WeftSpanGroup *group)
{
  const WeftMark *mark = group->slowest.mark;
  g_autofree char *name = weft_phrase_mark (mark->text, mark->family->series);
  g_autofree char *kind = weft_phrase_mark (group->name, NULL);
  g_autofree char *thread = weft_phrase_task (mark->thread->label, mark->thread->tid);
  g_autofree char *start = weft_text_duration (mark->start_ns);
  g_autofree char *length = weft_text_duration (weft_mark_length_ns (mark));
  g_autofree char *median = weft_text_duration (weft_mark_length_ns (group->median.mark));
  g_autofree char *count = weft_text_count (group->count);

  weft_document_add (
      document, WEFT_PROSE_HEADING,
      weft_span_group_has_outlier (group) ? "Why was “%s” slow?" : "Where did the time of “%s” go?", name);
  weft_document_add (document, WEFT_PROSE_PARAGRAPH,
                     "It took %s, in %s at %s: the slowest of %s “%s” spans, whose median is %s.", length,
                     thread, start, count, kind, median);
}

static void
add_states (const WeftDocument *document, const WeftSpanGroup *group)
{
  g_autoptr (WeftTable) table = weft_table_new ("lrrr");
  WeftState order[WEFT_N_STATES];
  gint64 extra_ns[WEFT_N_STATES];

  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    extra_ns[state] = group->slowest.state_ns[state] - group->median.state_ns[state];
  weft_states_sort (extra_ns, order);
  weft_table_add_headings (table, (const char *const[]){ "state", "slowest", "median", "difference", NULL });
  for (guint i = 0; i < WEFT_N_STATES; i++)
    {
      const WeftState state = order[i];
      g_autofree char *extra = weft_text_duration (ABS (extra_ns[state]));

      if (group->slowest.state_ns[state] == 0 && group->median.state_ns[state] == 0)
        continue;
      weft_table_take (table, g_strdup (weft_state_label (state)));
      weft_table_take (table, phrase_time (group->slowest.state_ns[state]));
      weft_table_take (table, phrase_time (group->median.state_ns[state]));
      weft_table_take (table, extra_ns[state] != 0
                                  ? g_strconcat (extra_ns[state] > 0 ? "+" : "-", extra, NULL)
                                  : g_strdup ("-"));
    }
  document->form->table (document, table);
}

/* "mutex ledger_lock in post ledger.c:41". */
static char *
phrase_cause (const WeftCause *cause)
{
  const gboolean is_ready = weft_kind_state (cause->kind) == WEFT_STATE_READY;
  g_autofree char *site = weft_call_site (cause->stack, SITE_FUNCTIONS);

  if (is_ready)
    return g_strdup_printf ("a CPU (%s)", weft_kind_name (cause->kind));
  return weft_phrase_wait_at (
      &(WeftWaitGroup){ .kind = cause->kind,
                        .object = cause->address == 0 || cause->has_symbol ? cause->object : NULL,
                        .site = site,
                        .event = cause->event });
}

static void
add_wait (const WeftReport *report, const WeftSpanWait *wait)
{
  g_autofree char *total = weft_text_duration (wait->total_ns);
  g_autofree char *cause = phrase_cause (wait->cause);
  g_autofree char *count = weft_text_count (wait->count);
  g_autofree char *usual = weft_text_duration (wait->median_ns);
  g_autoptr (GString) text = g_string_new (NULL);

  g_string_printf (text, "It waited %s for %s", total, cause);
  if (wait->count > 1)
    g_string_append_printf (text, ", in %s waits", count);
  if (wait->median_ns > 0)
    g_string_append_printf (text, "; the median span waited %s", usual);
  g_string_append_c (text, '.');
  if (wait->waker.source == WEFT_WAKER_THREAD || wait->waker.source == WEFT_WAKER_PROCESS)
    {
      g_autofree char *waker = weft_phrase_waker (&wait->waker);

      g_string_append_printf (text, " %s by %s.",
                              weft_locks_find (report->diagnosis->locks, wait->cause) != NULL
                                  ? "The lock was last held"
                              : wait->count > 1 ? "The longest was ended"
                                                : "The wait was ended",
                              waker);
    }
  weft_document_add (report->document, WEFT_PROSE_ITEM, "%s", text->str);
}

static void
add_path_threads (const WeftDocument *document, const WeftSpanGroup *group)
{
  const GPtrArray *threads = group->path->threads;
  g_autoptr (GString) text = g_string_new (NULL);
  guint n_shown = 0;

  for (; n_shown < MIN (threads->len, MAX_PATH_THREADS); n_shown++)
    {
      const WeftPathThread *share = threads->pdata[n_shown];
      g_autofree char *name = weft_phrase_task (share->thread->label, share->thread->tid);
      g_autofree char *total = weft_text_duration (share->total_ns);
      g_autofree char *states = weft_phrase_states (share->state_ns);

      g_string_append_printf (text, "%s%s for %s (%s)", n_shown > 0 ? ", " : "", name, total, states);
    }
  if (n_shown < threads->len)
    g_string_append_printf (text, " and %u more", threads->len - n_shown);
  weft_document_add (document, WEFT_PROSE_ITEM, "Its critical path runs through %s.", text->str);
}

static void
add_path (const WeftDocument *document, const WeftSpanGroup *group)
{
  const WeftCriticalPath *path = group->path;
  const WeftPathWait *wait = path->waits->len > 0 ? path->waits->pdata[0] : NULL;

  if (path->lacks_wakes)
    weft_document_add (document, WEFT_PROSE_ITEM, "%s", WEFT_PHRASE_NO_PATH);
  if (path->threads->len == 0)
    return;
  add_path_threads (document, group);
  if (path->n_samples > 0 && matters (group, path->state_ns[WEFT_STATE_RUNNING]))
    {
      g_autofree char *functions = weft_phrase_functions (path->functions, path->n_samples, MAX_FUNCTIONS);
      g_autofree char *samples = weft_phrase_count (path->n_samples, "sample", "samples");

      weft_document_add (document, WEFT_PROSE_ITEM, "On that path, the CPU time went to %s, by %s.",
                         functions, samples);
    }
  if (wait != NULL && wait->cause != group->wait.cause && matters (group, wait->total_ns))
    {
      g_autofree char *cause = phrase_cause (wait->cause);
      g_autofree char *total = weft_text_duration (wait->total_ns);
      g_autofree char *thread = weft_phrase_task (wait->thread->label, wait->thread->tid);

      weft_document_add (document, WEFT_PROSE_ITEM, "On that path, %s went on waiting for %s%s %s.", total,
                         cause, wait->count > 1 ? ", longest in" : ", in", thread);
    }
}

static void
add_command (const WeftReport *report, const WeftMark *mark, const char *path)
{
  const gint64 margin_ns = weft_mark_length_ns (mark) / MARGIN_DIVISOR + 1;
  g_autofree char *window =
      weft_phrase_window (MAX (mark->start_ns - margin_ns, 0), weft_add_ns (mark->end_ns, margin_ns));

  weft_document_add (report->document, WEFT_PROSE_COMMAND, "weft render %s -o span.png --view threads %s",
                     path, window);
}

static gboolean
contains (const WeftSpanGroup *outer, const WeftSpanGroup *inner)
{
  const WeftMark *a = outer->slowest.mark;
  const WeftMark *b = inner->slowest.mark;

  return a->thread == b->thread && a->start_ns <= b->start_ns && a->end_ns >= b->end_ns;
}

static void
add_part (const WeftDocument *document, const WeftSpanGroup *part)
{
  g_autofree char *name = weft_phrase_mark (part->slowest.mark->text, part->slowest.mark->family->series);
  g_autofree char *length = weft_text_duration (weft_mark_length_ns (part->slowest.mark));
  g_autofree char *median = weft_text_duration (weft_mark_length_ns (part->median.mark));

  weft_document_add (document, WEFT_PROSE_ITEM, "Within it, “%s” took %s, against a median of %s.", name,
                     length, median);
}

/* A slow span makes those around it slow, and they are one story. Takes its groups out of @slow, and returns
 * (transfer container): them, the outermost first. */
static GPtrArray *
take_story (GPtrArray *slow)
{
  GPtrArray *story = g_ptr_array_new ();
  WeftSpanGroup *outermost = slow->pdata[0];

  for (guint i = 1; i < slow->len; i++)
    if (contains (slow->pdata[i], outermost))
      outermost = slow->pdata[i];
  g_ptr_array_remove (slow, outermost);
  g_ptr_array_add (story, outermost);
  for (guint i = 0; i < slow->len;)
    if (contains (outermost, slow->pdata[i]))
      g_ptr_array_add (story, g_ptr_array_remove_index (slow, i));
    else
      i++;
  return story;
}

void
weft_report_add_slow_spans (const WeftReport *report, const char *path)
{
  const GPtrArray *groups = report->diagnosis->span_groups;
  g_autoptr (GPtrArray) slow = g_ptr_array_new ();

  for (guint i = 0; i < groups->len; i++)
    if (weft_span_group_has_outlier (groups->pdata[i]))
      g_ptr_array_add (slow, groups->pdata[i]);
  if (slow->len == 0 && groups->len > 0 && ((const WeftSpanGroup *) groups->pdata[0])->path != NULL)
    g_ptr_array_add (slow, groups->pdata[0]);
  for (guint n_told = 0; n_told < MAX_STORIES && slow->len > 0; n_told++)
    {
      g_autoptr (GPtrArray) story = take_story (slow);
      const WeftSpanGroup *group = story->pdata[0];

      add_comparison (report->document, group);
      add_states (report->document, group);
      for (guint i = 1; i < MIN (story->len, MAX_PARTS + 1); i++)
        add_part (report->document, story->pdata[i]);
      if (matters (group, group->wait.total_ns))
        add_wait (report, &group->wait);
      add_path (report->document, group);
      add_command (report, group->slowest.mark, path);
    }
  weft_document_add_remainder (report->document, slow->len, "more slow span", "more slow spans");
}

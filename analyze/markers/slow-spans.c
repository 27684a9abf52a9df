#include "analyze/markers/slow-spans.h"

#include <stdlib.h>

/* Each costs a walk of the critical path. */
#define MAX_EXPLAINED 50

typedef struct
{
  gint64 length_ns;
  const WeftMark *mark;
} Member;

/* A span whose thread is followed through a run of the timeline. */
typedef struct Watch
{
  WeftSpanStates *states;
  GHashTable *waits;  /* WeftCause -> WeftSpanWait */
  struct Watch *next; /* of the same thread */
} Watch;

static gboolean
is_whole_span (const WeftMark *mark)
{
  return mark->kind == WEFT_MARK_SPAN_BEGIN && !mark->cut;
}

static int
compare_members (const void *left, const void *right)
{
  const Member *a = left;
  const Member *b = right;

  return a->length_ns != b->length_ns ? WEFT_DESCENDING (a->length_ns, b->length_ns)
                                      : WEFT_DESCENDING (b->mark, a->mark);
}

static WeftSpanGroup *
group_new (Member *members, guint count)
{
  WeftSpanGroup *self = g_new (WeftSpanGroup, 1);
  const WeftMark *first = members[0].mark;

  *self = (WeftSpanGroup){ .name = first->text, .count = count };
  for (guint i = 0; i < count; i++)
    {
      self->total_ns = weft_add_ns (self->total_ns, members[i].length_ns);
      if (self->name == first->text && !g_str_equal (members[i].mark->text, first->text))
        self->name = first->family->pattern;
    }
  qsort (members, count, sizeof members[0], compare_members);
  self->slowest.mark = members[0].mark;
  self->median.mark = members[count / 2].mark;
  return self;
}

static void
group_free (gpointer group)
{
  weft_critical_path_free (((WeftSpanGroup *) group)->path);
  g_free (group);
}

gboolean
weft_span_group_has_outlier (const WeftSpanGroup *group)
{
  return group->path != NULL
         && weft_span_group_excess_ns (group) > weft_mark_length_ns (group->median.mark) / 2;
}

static int
compare_groups (gconstpointer left, gconstpointer right)
{
  const WeftSpanGroup *a = *(WeftSpanGroup *const *) left;
  const WeftSpanGroup *b = *(WeftSpanGroup *const *) right;
  const int by_count =
      WEFT_DESCENDING (a->count >= WEFT_SLOW_SPANS_MIN_COUNT, b->count >= WEFT_SLOW_SPANS_MIN_COUNT);

  return by_count != 0 ? by_count
                       : WEFT_DESCENDING (weft_span_group_excess_ns (a), weft_span_group_excess_ns (b));
}

/* Deals the spans out by family with a counting sort. */
static void
find_groups (const WeftMarks *marks, GPtrArray *groups)
{
  const GArray *list = weft_marks_list (marks);
  const guint n_families = weft_marks_n_families (marks);
  g_autofree guint *places = g_new0 (guint, n_families + 1);
  g_autofree Member *members = g_new0 (Member, list->len + 1);

  for (guint i = 0; i < list->len; i++)
    if (is_whole_span (&g_array_index (list, WeftMark, i)))
      places[g_array_index (list, WeftMark, i).family->index + 1]++;
  for (guint i = 0; i < n_families; i++)
    places[i + 1] += places[i];
  for (guint i = 0; i < list->len; i++)
    {
      const WeftMark *mark = &g_array_index (list, WeftMark, i);

      if (is_whole_span (mark))
        members[places[mark->family->index]++] = (Member){ weft_mark_length_ns (mark), mark };
    }
  for (guint i = 0, first = 0; i < n_families; first = places[i++])
    if (places[i] > first && members[first].mark != NULL)
      g_ptr_array_add (groups, group_new (&members[first], places[i] - first));
  g_ptr_array_sort (groups, compare_groups);
}

static void
count_wait (const Watch *watch, const WeftSpan *span, gint64 length_ns)
{
  WeftSpanWait *wait = g_hash_table_lookup (watch->waits, span->cause);
  const gboolean continues = span->continues && wait != NULL;

  if (wait == NULL)
    {
      wait = g_new0 (WeftSpanWait, 1);
      wait->cause = span->cause;
      g_hash_table_insert (watch->waits, (gpointer) span->cause, wait);
    }
  wait->count += !continues;
  wait->last_ns = continues ? wait->last_ns + length_ns : length_ns;
  wait->total_ns += length_ns;
  if (wait->last_ns > wait->max_ns)
    {
      wait->max_ns = wait->last_ns;
      wait->waker = span->waker != NULL ? *span->waker : (WeftWaker){ 0 };
    }
}

static void
count_span (gpointer by_thread, const WeftSpan *span)
{
  for (const Watch *watch = ((Watch **) by_thread)[span->thread->index]; watch != NULL; watch = watch->next)
    {
      const WeftMark *mark = watch->states->mark;
      const gint64 length_ns = MIN (span->end_ns, mark->end_ns) - MAX (span->start_ns, mark->start_ns);

      if (length_ns <= 0)
        continue;
      watch->states->state_ns[span->state] += length_ns;
      if (span->cause != NULL)
        count_wait (watch, span, length_ns);
    }
}

static void
choose_wait (WeftSpanGroup *group, GHashTable *slowest, GHashTable *median)
{
  const WeftSpanWait *best = &group->wait;
  GHashTableIter iter;
  gpointer value;

  g_hash_table_iter_init (&iter, slowest);
  while (g_hash_table_iter_next (&iter, NULL, &value))
    {
      WeftSpanWait *wait = value;
      const WeftSpanWait *usual = g_hash_table_lookup (median, wait->cause);
      int order;

      wait->median_ns = usual != NULL ? usual->total_ns : 0;
      order = WEFT_DESCENDING (wait->total_ns - wait->median_ns, best->total_ns - best->median_ns);
      if (best->cause == NULL || order < 0 || (order == 0 && wait->cause->index < best->cause->index))
        group->wait = *wait;
    }
}

static void
watch_begin (Watch *self, WeftSpanStates *states, Watch **by_thread)
{
  Watch **first = &by_thread[states->mark->thread->index];

  *self = (Watch){ states, g_hash_table_new_full (NULL, NULL, NULL, g_free), *first };
  *first = self;
}

/* Which spans matter is known only after the first run, and only a run tells who ended a wait, and where. */
static gboolean
explain (WeftTimeline *timeline, const WeftCriticalPath *path, const GPtrArray *groups, guint n_groups,
         GError **error)
{
  g_autofree Watch **by_thread = g_new0 (Watch *, weft_timeline_threads (timeline)->len);
  Watch slowest[MAX_EXPLAINED];
  Watch median[MAX_EXPLAINED];
  gboolean ok;

  for (guint i = 0; i < n_groups; i++)
    {
      WeftSpanGroup *group = groups->pdata[i];

      watch_begin (&slowest[i], &group->slowest, by_thread);
      watch_begin (&median[i], &group->median, by_thread);
    }
  ok = weft_timeline_run (timeline, &(WeftConsumer){ .span = count_span, .data = by_thread }, 1, error);
  for (guint i = 0; i < n_groups; i++)
    {
      WeftSpanGroup *group = groups->pdata[i];
      const WeftMark *mark = group->slowest.mark;

      choose_wait (group, slowest[i].waits, median[i].waits);
      group->path = weft_critical_path_new_within (path, mark->thread, mark->start_ns, mark->end_ns);
      g_hash_table_unref (slowest[i].waits);
      g_hash_table_unref (median[i].waits);
    }
  return ok;
}

GPtrArray *
weft_span_groups_new (WeftTimeline *timeline, const WeftMarks *marks, const WeftCriticalPath *path,
                      GError **error)
{
  g_autoptr (GPtrArray) groups = g_ptr_array_new_with_free_func (group_free);
  guint n_explained = 0;

  find_groups (marks, groups);
  while (n_explained < MIN (groups->len, MAX_EXPLAINED)
         && ((const WeftSpanGroup *) groups->pdata[n_explained])->count >= WEFT_SLOW_SPANS_MIN_COUNT)
    n_explained++;
  return n_explained == 0 || explain (timeline, path, groups, n_explained, error) ? g_steal_pointer (&groups)
                                                                                  : NULL;
}

/* The sections that list spans and marks. */
#include "analyze/markers/slow-spans.h"
#include "render/text/sections.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_GROUPS 10
#define MAX_MARKS 12

static int
compare_totals (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftSpanGroup *const *) left)->total_ns,
                          (*(WeftSpanGroup *const *) right)->total_ns);
}

static void
add_groups (const WeftDocument *document, GPtrArray *all)
{
  g_autoptr (GPtrArray) groups = g_ptr_array_new ();
  g_autoptr (WeftTable) table = weft_table_new ("rlrrr");
  const guint n_shown = MIN (all->len, MAX_GROUPS);

  g_ptr_array_extend (groups, all, NULL, NULL);
  g_ptr_array_sort (groups, compare_totals);
  weft_table_add_headings (table,
                           (const char *const[]){ "total", "span", "count", "median", "slowest", NULL });
  for (guint i = 0; i < n_shown; i++)
    {
      const WeftSpanGroup *group = groups->pdata[i];

      weft_table_take (table, weft_text_duration (group->total_ns));
      weft_table_take (table, weft_phrase_mark (group->name, group->slowest.mark->family->series));
      weft_table_take (table, weft_text_count (group->count));
      weft_table_take (table, weft_text_duration (weft_mark_length_ns (group->median.mark)));
      weft_table_take (table, weft_text_duration (weft_mark_length_ns (group->slowest.mark)));
    }
  if (n_shown > 0)
    document->form->table (document, table);
  weft_document_add_remainder (document, all->len - n_shown, "more kind of span", "more kinds of span");
}

/* The longest is often the request that never finished. */
static void
add_cut_spans (const WeftDocument *document, const WeftMark *longest, guint n_cut)
{
  g_autofree char *count = weft_phrase_count (n_cut, "span is", "spans are");
  g_autofree char *name = weft_phrase_mark (longest->text, longest->family->series);
  g_autofree char *thread = weft_phrase_task (longest->thread->label, longest->thread->tid);
  g_autofree char *length = weft_text_duration (weft_mark_length_ns (longest));

  weft_document_add (document, WEFT_PROSE_PARAGRAPH,
                     "%s cut short and not counted%s “%s” in %s, seen for %s.", count,
                     n_cut > 1 ? "; the longest is" : ":", name, thread, length);
}

static void
add_spans (const WeftDocument *document, const WeftDiagnosis *diagnosis)
{
  const GArray *list = weft_marks_list (diagnosis->marks);
  const WeftMark *longest = NULL;
  guint n_cut = 0;

  for (guint i = 0; i < list->len; i++)
    {
      const WeftMark *mark = &g_array_index (list, WeftMark, i);

      n_cut += mark->cut;
      if (mark->cut && (longest == NULL || weft_mark_length_ns (mark) > weft_mark_length_ns (longest)))
        longest = mark;
    }
  if (longest == NULL && diagnosis->span_groups->len == 0)
    return;
  weft_document_add (document, WEFT_PROSE_HEADING, "Spans");
  add_groups (document, diagnosis->span_groups);
  if (longest != NULL)
    add_cut_spans (document, longest, n_cut);
}

/* Those of `weft mark` rank first, and then the important. */
static guint
rank (const WeftMark *mark)
{
  return mark->thread != NULL ? mark->importance : 0;
}

static void
add_instant (WeftTable *table, const WeftMark *mark)
{
  weft_table_take (table, weft_text_duration (mark->start_ns));
  weft_table_take (table, mark->thread != NULL ? weft_phrase_task (mark->thread->label, mark->thread->tid)
                                               : g_strdup ("weft mark"));
  weft_table_take (table, mark->kind == WEFT_MARK_INSTANT ? g_strdup_printf ("%d", mark->id)
                                                          : g_strdup (weft_mark_kind_name (mark->kind)));
  weft_table_take (table, weft_phrase_mark (mark->text, mark->family->series));
}

static void
add_instants (const WeftDocument *document, const GArray *list)
{
  g_autoptr (WeftTable) table = weft_table_new ("rlrl");
  guint places[WEFT_LEAST_IMPORTANCE + 1] = { 0 };
  guint n_instants = 0;
  guint n_shown = 0;

  for (guint i = 0; i < list->len; i++)
    if (g_array_index (list, WeftMark, i).kind != WEFT_MARK_SPAN_BEGIN)
      places[rank (&g_array_index (list, WeftMark, i))]++;
  for (guint i = 0; i < G_N_ELEMENTS (places); i++)
    {
      n_instants += places[i];
      places[i] = MIN (places[i], MAX_MARKS - n_shown);
      n_shown += places[i];
    }
  if (n_instants == 0)
    return;
  weft_table_add_headings (table, (const char *const[]){ "at", "from", "id", "text", NULL });
  for (guint i = 0; i < list->len; i++)
    {
      const WeftMark *mark = &g_array_index (list, WeftMark, i);

      if (mark->kind != WEFT_MARK_SPAN_BEGIN && places[rank (mark)] > 0)
        {
          places[rank (mark)]--;
          add_instant (table, mark);
        }
    }
  weft_document_add (document, WEFT_PROSE_HEADING, "Marks");
  document->form->table (document, table);
  weft_document_add_remainder (document, n_instants - n_shown, "more mark", "more marks");
}

void
weft_report_add_marks (const WeftReport *report)
{
  add_spans (report->document, report->diagnosis);
  add_instants (report->document, weft_marks_list (report->diagnosis->marks));
}

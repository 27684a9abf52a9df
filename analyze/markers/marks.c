#include "analyze/markers/marks.h"

#include <string.h>

#include "analyze/markers/marks-pattern.h"

#define N_RECENT_TEXTS 256
#define TEXT_BLOCK_BYTES 65536
#define NORMAL_IMPORTANCE 3

typedef struct
{
  WeftMarkFamily shown;
  const char *pattern; /* never a placeholder */
  guint64 series_id;
} Family;

/* Programs repeat a few texts or none, so a table of all texts would only cost memory. */
typedef struct
{
  const char *text;
  const Family *family;
} RecentText;

struct WeftMarks
{
  const WeftTimeline *timeline;
  WeftDictionary *dictionary;
  GArray *list;
  GStringChunk *texts;
  GHashTable *families;
  GHashTable *open; /* WeftThread -> (series id -> the places in `list` of its open spans, outermost first) */
  RecentText recent[N_RECENT_TEXTS];
  GString *text;
  GString *pattern;
  guint64 n_lost;
  /* Only when it streams. `list` then holds the open spans, which own their text. */
  WeftMarkFunc func;
  gpointer data;
  GArray *vacant; /* places in `list` */
};

static guint
family_hash (gconstpointer key)
{
  const Family *family = key;

  return g_str_hash (family->pattern) + (guint) family->series_id;
}

static gboolean
family_equal (gconstpointer left, gconstpointer right)
{
  const Family *a = left;
  const Family *b = right;

  return a->series_id == b->series_id && strcmp (a->pattern, b->pattern) == 0;
}

static const Family *
find_family (WeftMarks *self, const char *text, guint64 series_id)
{
  Family *family;

  weft_mark_pattern_set (self->pattern, text);
  family = g_hash_table_lookup (self->families, &(Family){ .pattern = self->pattern->str, series_id });
  if (family != NULL)
    return family;
  family = g_new (Family, 1);
  family->series_id = series_id;
  family->pattern = g_string_chunk_insert (self->texts, self->pattern->str);
  family->shown = (WeftMarkFamily){
    .pattern = family->pattern,
    .series = weft_dictionary_name (self->dictionary, WEFT_NAME_SERIES, series_id),
    .index = g_hash_table_size (self->families),
  };
  if (weft_dictionary_is_redacted (self->dictionary) && *text != '\0')
    {
      g_string_printf (self->pattern, "text_%u", family->shown.index + 1);
      family->shown.pattern = g_string_chunk_insert (self->texts, self->pattern->str);
    }
  g_hash_table_add (self->families, family);
  return family;
}

static const RecentText *
find_text (WeftMarks *self, const WeftRecord *record)
{
  RecentText *recent;

  g_string_truncate (self->text, 0);
  g_string_append_len (self->text, record->bytes, (gssize) record->n_bytes);
  if (self->func != NULL)
    {
      self->recent[0] =
          (RecentText){ self->text->str, find_family (self, self->text->str, record->mark.series) };
      return &self->recent[0];
    }
  recent = &self->recent[(g_str_hash (self->text->str) + record->mark.series) % N_RECENT_TEXTS];
  if (recent->text == NULL || recent->family->series_id != record->mark.series
      || strcmp (recent->text, self->text->str) != 0)
    {
      recent->text = g_string_chunk_insert (self->texts, self->text->str);
      recent->family = find_family (self, recent->text, record->mark.series);
    }
  return recent;
}

/* Returns NULL if there has been no such span and @create is not set. */
static GArray *
find_open (WeftMarks *self, const WeftThread *thread, guint64 series_id, gboolean create)
{
  GHashTable *by_series = g_hash_table_lookup (self->open, thread);
  GArray *open = by_series != NULL ? g_hash_table_lookup (by_series, GSIZE_TO_POINTER (series_id)) : NULL;

  if (open != NULL || !create)
    return open;
  if (by_series == NULL)
    {
      by_series = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_array_unref);
      g_hash_table_insert (self->open, (gpointer) thread, by_series);
    }
  open = g_array_new (FALSE, FALSE, sizeof (guint));
  g_hash_table_insert (by_series, GSIZE_TO_POINTER (series_id), open);
  return open;
}

static gboolean
is_in_range (const WeftMarks *self, gint64 time_ns)
{
  return weft_range_holds (weft_timeline_from_ns (self->timeline), weft_timeline_to_ns (self->timeline),
                           time_ns);
}

/* Cuts @mark to the filter's range. Returns whether anything is left. */
static gboolean
clip (const WeftMarks *self, WeftMark *mark)
{
  const gint64 from_ns = weft_timeline_from_ns (self->timeline);
  const gint64 to_ns = weft_timeline_to_ns (self->timeline);

  if (mark->end_ns == mark->start_ns ? !is_in_range (self, mark->start_ns)
                                     : mark->end_ns <= from_ns || mark->start_ns >= to_ns)
    return FALSE;
  mark->cut |= mark->start_ns < from_ns || mark->end_ns > to_ns;
  mark->start_ns = MAX (mark->start_ns, from_ns);
  mark->end_ns = MIN (mark->end_ns, to_ns);
  return TRUE;
}

/* Returns its place in `list`. */
static guint
keep (WeftMarks *self, WeftMark mark)
{
  guint place = self->list->len;

  if (self->func != NULL)
    mark.text = g_strdup (mark.text);
  if (self->vacant->len > 0)
    {
      place = g_array_index (self->vacant, guint, self->vacant->len - 1);
      g_array_set_size (self->vacant, self->vacant->len - 1);
    }
  else
    g_array_set_size (self->list, place + 1);
  g_array_index (self->list, WeftMark, place) = mark;
  return place;
}

static void
hand_over (WeftMarks *self, guint place)
{
  WeftMark *mark = &g_array_index (self->list, WeftMark, place);

  if (self->func == NULL || mark->text == NULL)
    return;
  if (clip (self, mark))
    self->func (self->data, mark);
  g_free ((char *) g_steal_pointer (&mark->text));
  g_array_append_val (self->vacant, place);
}

/* A span counts as cut at its thread's end until something else ends it. */
static void
add_mark (WeftMarks *self, const WeftThread *thread, const WeftRecord *record)
{
  /* Even a mark that the filter drops takes its number, so that placeholders do not depend on the filter. */
  const RecentText *text = find_text (self, record);
  const gboolean is_span = record->mark.kind == WEFT_MARK_SPAN_BEGIN;
  const guint64 importance = record->mark.importance;
  GArray *open;
  WeftMark mark;
  guint place;

  if ((thread != NULL ? !thread->selected : is_span)
      || record->time_ns > weft_timeline_to_ns (self->timeline))
    return;
  open = find_open (self, thread, record->mark.series, is_span);
  mark = (WeftMark){
    .start_ns = record->time_ns,
    .end_ns = is_span ? MAX (thread->end_ns, record->time_ns) : record->time_ns,
    .thread = thread,
    .text = weft_dictionary_is_redacted (self->dictionary) ? text->family->shown.pattern : text->text,
    .family = &text->family->shown,
    .id = (int) (guint32) record->mark.id,
    .category = (guint) record->mark.category,
    .depth = open != NULL ? open->len : 0,
    .kind = (guint8) record->mark.kind,
    .importance = importance == 0 ? NORMAL_IMPORTANCE : (guint8) MIN (importance, WEFT_LEAST_IMPORTANCE),
    .cut = (guint8) is_span,
  };
  place = keep (self, mark);
  if (is_span)
    g_array_append_val (open, place);
  else
    hand_over (self, place);
}

static void
end_innermost (WeftMarks *self, GArray *open, gint64 time_ns, gboolean cut)
{
  const guint place = g_array_index (open, guint, open->len - 1);
  WeftMark *span = &g_array_index (self->list, WeftMark, place);

  if (time_ns <= span->end_ns)
    {
      span->end_ns = time_ns;
      span->cut = (guint8) cut;
    }
  g_array_set_size (open, open->len - 1);
  hand_over (self, place);
}

static void
cut_spans (WeftMarks *self, const WeftThread *thread, gint64 time_ns)
{
  GHashTable *by_series = g_hash_table_lookup (self->open, thread);
  GHashTableIter iter;
  gpointer open;

  if (by_series == NULL)
    return;
  g_hash_table_iter_init (&iter, by_series);
  while (g_hash_table_iter_next (&iter, NULL, &open))
    while (((GArray *) open)->len > 0)
      end_innermost (self, open, time_ns, TRUE);
  g_hash_table_remove (self->open, thread);
}

static void
take_record (gpointer data, const WeftThread *thread, const WeftRecord *record)
{
  WeftMarks *self = data;
  GArray *open;

  if (record->type != WEFT_RECORD_MARK)
    cut_spans (self, thread, record->time_ns);
  else if (record->mark.kind == WEFT_MARK_LOST)
    {
      cut_spans (self, thread, record->time_ns);
      if ((thread == NULL || thread->selected) && is_in_range (self, record->time_ns))
        self->n_lost += (guint32) record->mark.id;
    }
  else if (record->mark.kind == WEFT_MARK_SPAN_END)
    {
      open = find_open (self, thread, record->mark.series, FALSE);
      /* Past the range, spans begin unseen, and those still open are cut at its end anyway. */
      if (open != NULL && open->len > 0 && record->time_ns <= weft_timeline_to_ns (self->timeline))
        end_innermost (self, open, record->time_ns, FALSE);
    }
  else if (record->mark.kind < WEFT_MARK_LOST)
    add_mark (self, thread, record);
}

WeftMarks *
weft_marks_new (WeftTimeline *timeline, WeftConsumer *consumer)
{
  WeftMarks *self = g_new0 (WeftMarks, 1);

  self->timeline = timeline;
  self->dictionary = weft_recording_dictionary (weft_timeline_recording (self->timeline));
  self->list = g_array_new (FALSE, FALSE, sizeof (WeftMark));
  self->vacant = g_array_new (FALSE, FALSE, sizeof (guint));
  self->texts = g_string_chunk_new (TEXT_BLOCK_BYTES);
  self->families = g_hash_table_new_full (family_hash, family_equal, g_free, NULL);
  self->open = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_hash_table_unref);
  self->text = g_string_new (NULL);
  self->pattern = g_string_new (NULL);
  *consumer = (WeftConsumer){ .data = self, .marked = take_record };
  return self;
}

void
weft_marks_finish (WeftMarks *self)
{
  guint n_kept = 0;

  for (guint i = 0; i < self->list->len; i++)
    {
      WeftMark mark = g_array_index (self->list, WeftMark, i);

      if (clip (self, &mark))
        g_array_index (self->list, WeftMark, n_kept++) = mark;
    }
  g_array_set_size (self->list, n_kept);
  g_hash_table_remove_all (self->open);
}

void
weft_marks_free (WeftMarks *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->list);
  g_array_unref (self->vacant);
  g_string_chunk_free (self->texts);
  g_hash_table_unref (self->families);
  g_hash_table_unref (self->open);
  g_string_free (self->text, TRUE);
  g_string_free (self->pattern, TRUE);
  g_free (self);
}

gboolean
weft_marks_stream (WeftTimeline *timeline, const WeftConsumer *other, WeftMarkFunc func, GError **error)
{
  WeftConsumer consumers[] = { { 0 }, *other };
  WeftMarks *self;
  gboolean ran;

  self = weft_marks_new (timeline, &consumers[0]);
  self->func = func;
  self->data = other->data;
  ran = weft_timeline_run (timeline, consumers, G_N_ELEMENTS (consumers), error);
  for (guint place = 0; place < self->list->len; place++)
    hand_over (self, place);
  weft_marks_free (self);
  return ran;
}

const GArray *
weft_marks_list (const WeftMarks *self)
{
  return self->list;
}

guint
weft_marks_n_families (const WeftMarks *self)
{
  return g_hash_table_size (self->families);
}

guint64
weft_marks_n_lost (const WeftMarks *self)
{
  return self->n_lost;
}

const char *
weft_mark_kind_name (WeftMarkKind kind)
{
  static const char *const names[] = {
    [WEFT_MARK_INSTANT] = "mark",
    [WEFT_MARK_SPAN_BEGIN] = "span",
    [WEFT_MARK_FLAG] = "flag",
    [WEFT_MARK_MESSAGE] = "message",
  };

  return names[kind];
}

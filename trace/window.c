#include "trace/window.h"

#include <string.h>

#include "trace/store.h"
#include "trace/util/text.h"

/* A window is cut at keyframes, so this is how closely it keeps to its bounds. */
#define SEGMENTS_PER_WINDOW 10
#define MAX_SEGMENT_NS (5 * WEFT_NS_PER_S)
#define MAX_LIMITS 64

typedef struct
{
  gint64 begin_ns;
  guint64 round;
  guint64 size;
  GPtrArray *chunks;
} Segment;

struct WeftWindow
{
  gint64 length_ns;
  guint64 max_bytes;
  GQueue segments;
  guint64 size;
  gboolean is_shortened;  /* the last segment to go went for its size */
  GHashTable *properties; /* key -> "key=value" */
  GPtrArray *limits;
  GArray *gaps; /* WeftRecords */
};

static void
segment_free (gpointer data)
{
  Segment *segment = data;

  g_ptr_array_unref (segment->chunks);
  g_free (segment);
}

WeftWindow *
weft_window_new (gint64 length_ns, guint64 max_bytes)
{
  WeftWindow *self = g_new0 (WeftWindow, 1);

  self->length_ns = length_ns;
  self->max_bytes = max_bytes;
  self->properties = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  self->limits = g_ptr_array_new_with_free_func (g_free);
  self->gaps = g_array_new (FALSE, FALSE, sizeof (WeftRecord));
  return self;
}

void
weft_window_free (WeftWindow *self)
{
  if (self == NULL)
    return;
  g_queue_clear_full (&self->segments, segment_free);
  g_hash_table_unref (self->properties);
  g_ptr_array_unref (self->limits);
  g_array_unref (self->gaps);
  g_free (self);
}

void
weft_window_begin_segment (WeftWindow *self, gint64 begin_ns, guint64 round)
{
  Segment *segment = g_new (Segment, 1);

  /* The first also answers for what was defined before time 0. */
  *segment = (Segment){ begin_ns, round, self->segments.length == 0 ? self->size : 0,
                        g_ptr_array_new_with_free_func (g_atomic_rc_box_release) };
  g_queue_push_tail (&self->segments, segment);
}

static void
count (WeftWindow *self, gsize size)
{
  Segment *segment = g_queue_peek_tail (&self->segments);

  if (segment != NULL)
    segment->size += size;
  self->size += size;
}

void
weft_window_add_chunk (WeftWindow *self, WeftPart part, const WeftChunkHeader *header, const guint8 *payload)
{
  const Segment *segment = g_queue_peek_tail (&self->segments);
  WeftHeldChunk *chunk = g_atomic_rc_box_alloc (sizeof *chunk + header->stored_bytes);

  chunk->part = part;
  chunk->header = *header;
  memcpy (chunk->payload, payload, header->stored_bytes);
  g_ptr_array_add (segment->chunks, chunk);
  count (self, sizeof *chunk + header->stored_bytes);
}

static void
add_text (WeftWindow *self, const WeftRecord *record)
{
  g_autofree char *text = g_strndup (record->bytes, record->n_bytes);

  if (record->type == WEFT_RECORD_PROPERTY)
    g_hash_table_insert (self->properties, g_strndup (text, strcspn (text, "=")), g_strdup (text));
  else if (!g_ptr_array_find_with_equal_func (self->limits, text, g_str_equal, NULL))
    g_ptr_array_add (self->limits, g_steal_pointer (&text));
  if (self->limits->len > MAX_LIMITS)
    g_ptr_array_remove_index (self->limits, MAX_LIMITS / 2);
}

gboolean
weft_window_add_definition (WeftWindow *self, const WeftRecord *record)
{
  count (self, weft_definition_cost (record));
  if (record->type == WEFT_RECORD_GAP)
    g_array_append_vals (self->gaps, record, 1);
  else if (record->type == WEFT_RECORD_PROPERTY || record->type == WEFT_RECORD_LIMIT)
    add_text (self, record);
  else
    return FALSE;
  return TRUE;
}

static void
drop_old_gaps (WeftWindow *self)
{
  WeftRecord *gaps = (WeftRecord *) (gpointer) self->gaps->data;
  guint n_kept = 0;

  for (guint i = 0; i < self->gaps->len; i++)
    if ((gint64) gaps[i].gap.end_ns >= weft_window_begin_ns (self))
      gaps[n_kept++] = gaps[i];
  g_array_set_size (self->gaps, n_kept);
}

void
weft_window_slide (WeftWindow *self, gint64 now_ns)
{
  const gint64 wanted_ns = now_ns - self->length_ns;

  while (self->segments.length > 1)
    {
      const Segment *first = self->segments.head->data;
      const Segment *second = self->segments.head->next->data;
      /* A segment can be very long, since no keyframes are made while there is no target. */
      const gboolean is_old =
          second->begin_ns <= wanted_ns || first->begin_ns < wanted_ns - self->length_ns - WEFT_NS_PER_S;

      if (!is_old && self->size <= self->max_bytes)
        return;
      self->is_shortened = !is_old;
      self->size -= first->size;
      segment_free (g_queue_pop_head (&self->segments));
      drop_old_gaps (self);
    }
}

gboolean
weft_window_wants_keyframe (const WeftWindow *self, gint64 now_ns)
{
  const Segment *last = self->segments.tail->data;

  return now_ns - last->begin_ns >= MIN (self->length_ns / SEGMENTS_PER_WINDOW, MAX_SEGMENT_NS)
         || last->size >= self->max_bytes / SEGMENTS_PER_WINDOW;
}

gint64
weft_window_begin_ns (const WeftWindow *self)
{
  return ((const Segment *) self->segments.head->data)->begin_ns;
}

guint64
weft_window_first_round (const WeftWindow *self)
{
  return ((const Segment *) self->segments.head->data)->round;
}

guint64
weft_window_size (const WeftWindow *self)
{
  return self->size;
}

GPtrArray *
weft_window_chunks (const WeftWindow *self)
{
  GPtrArray *chunks = g_ptr_array_new_with_free_func (g_atomic_rc_box_release);

  for (const GList *link = self->segments.head; link != NULL; link = link->next)
    {
      const Segment *segment = link->data;

      for (guint i = 0; i < segment->chunks->len; i++)
        g_ptr_array_add (chunks, g_atomic_rc_box_acquire (segment->chunks->pdata[i]));
    }
  return chunks;
}

static void
export_text (WeftRecordType type, const char *text, WeftRecordFunc func, gpointer data)
{
  func (data, &(WeftRecord){ type, .bytes = text, .n_bytes = strlen (text) });
}

static char *
describe_shortening (const WeftWindow *self, gint64 end_ns)
{
  g_autofree char *kept = weft_text_duration (end_ns - weft_window_begin_ns (self));
  g_autofree char *wanted = weft_text_duration (self->length_ns);
  g_autofree char *size = g_format_size_full (self->max_bytes, G_FORMAT_SIZE_IEC_UNITS);

  return g_strdup_printf ("This is the last %s instead of %s, because no more fitted into the window's %s. A "
                          "larger --last-size keeps more.",
                          kept, wanted, size);
}

void
weft_window_export_notes (const WeftWindow *self, gint64 end_ns, WeftRecordFunc func, gpointer data)
{
  GHashTableIter iter;
  gpointer text;

  g_hash_table_iter_init (&iter, self->properties);
  while (g_hash_table_iter_next (&iter, NULL, &text))
    export_text (WEFT_RECORD_PROPERTY, text, func, data);
  for (guint i = 0; i < self->limits->len; i++)
    export_text (WEFT_RECORD_LIMIT, self->limits->pdata[i], func, data);
  for (guint i = 0; i < self->gaps->len; i++)
    func (data, &g_array_index (self->gaps, WeftRecord, i));
  if (self->is_shortened && end_ns - weft_window_begin_ns (self) < self->length_ns)
    {
      g_autofree char *limit = describe_shortening (self, end_ns);

      export_text (WEFT_RECORD_LIMIT, limit, func, data);
    }
}

#include "analyze/timeline/turns.h"

#include "analyze/stacks/shares.h"
#include "trace/sampling.h"
#include "trace/util/hot-set.h"

/* A turn is stored as four times, whose sizes are part of its shape, and then the shape's id. They are
 * most of what a long recording takes in memory, so they are packed by the bit. */
enum
{
  FIELD_RUN,
  FIELD_WAIT,
  FIELD_READY,
  FIELD_LEAD,
  N_FIELDS
};

#define MAX_ID_BYTES 5
/* With room to spare, since bits are written and read by the word. */
#define MAX_TURN_BYTES ((N_FIELDS + 2) * sizeof (guint64) + MAX_ID_BYTES)
#define SIZE_BITS 4
/* A size counts these. Two hold 16 µs, and so most times where there are very many. */
#define UNIT_BITS 7
#define MAX_BITS_AT_ONCE 56
#define ID_BITS 7 /* in each of its bytes; the eighth says that an earlier byte has more */
#define ID_MASK ((1u << ID_BITS) - 1)
/* Blocks grow, so that a short-lived thread costs little. */
#define FIRST_BLOCK_BYTES 96
#define MAX_BLOCK_BYTES 16384

struct WeftTurnBlock
{
  WeftTurnBlock *earlier;
  gint64 start_ns;
  guint32 n_bits;
  guint32 capacity;
  guint8 bytes[];
};

typedef struct Shape
{
  WeftTurnShape shape;
  guint id;
  struct Shape *next; /* what followed it last time: threads go round in loops */
} Shape;

typedef struct
{
  WeftTurnBlock *block;
  gint64 end_ns; /* of the stored turns */
  gint64 worked_ns;
  guint next_field; /* of the open turn; 0 when there is none */
  guint64 fields[N_FIELDS];
  WeftTurnShape open;
  Shape *last;
  GArray *samples;
} History;

struct WeftTurns
{
  const WeftTimeline *timeline;
  History *histories; /* by thread index */
  guint n_histories;
  GPtrArray *shapes;
  WeftHotSet known; /* of Shape */
};

static guint
shape_hash (gconstpointer shape)
{
  return weft_hash_words (shape, sizeof (WeftTurnShape));
}

/* Both are of one thread. */
static inline gboolean
same_but_for_sizes (const WeftTurnShape *a, const WeftTurnShape *b)
{
  return a->wait == b->wait && a->ready == b->ready && a->waker == b->waker && a->wait_state == b->wait_state
         && a->passing == b->passing && a->continues == b->continues;
}

static gboolean
shape_equal (gconstpointer left, gconstpointer right)
{
  const WeftTurnShape *a = left;
  const WeftTurnShape *b = right;

  return a->thread == b->thread && a->sizes == b->sizes && same_but_for_sizes (a, b);
}

static Shape *
intern_shape (WeftTurns *self, const WeftTurnShape *wanted)
{
  Shape *shape = weft_hot_set_lookup (&self->known, wanted, shape_hash (wanted), shape_equal);

  if (shape == NULL)
    {
      shape = g_new (Shape, 1);
      *shape = (Shape){ *wanted, self->shapes->len };
      g_ptr_array_add (self->shapes, shape);
      g_hash_table_add (self->known.set, shape);
    }
  return shape;
}

/* Returns the id of the open turn's shape. */
static inline guint
follow_shape (WeftTurns *self, History *history, guint16 sizes)
{
  Shape *shape = history->last != NULL ? history->last->next : NULL;

  if (shape == NULL || shape->shape.sizes != sizes || !same_but_for_sizes (&shape->shape, &history->open))
    {
      history->open.sizes = sizes;
      shape = intern_shape (self, &history->open);
      if (history->last != NULL)
        history->last->next = shape;
    }
  history->last = shape;
  return shape->id;
}

static void
add_block (History *history)
{
  const guint32 capacity =
      history->block != NULL ? MIN (2 * history->block->capacity, MAX_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
  WeftTurnBlock *block = g_malloc (sizeof *block + capacity);

  *block = (WeftTurnBlock){ .earlier = history->block, .start_ns = history->end_ns, .capacity = capacity };
  block->bytes[0] = 0;
  history->block = block;
}

typedef struct
{
  guint8 *at;
  guint64 pending; /* the bits of the byte at `at` */
  guint n_pending;
} BitWriter;

static inline void
put_bits (BitWriter *writer, guint64 value, guint n_bits)
{
  const guint64 bits = writer->pending | value << writer->n_pending;
  const guint64 word = GUINT64_TO_LE (bits);
  const guint n_total = writer->n_pending + n_bits;

  memcpy (writer->at, &word, sizeof word);
  *writer = (BitWriter){ writer->at + n_total / 8, bits >> (n_total & ~7u), n_total % 8 };
}

/* Takes the @n_bits that end at @offset, which moves back. */
static inline guint64
take_bits (const guint8 *bytes, gsize *offset, guint n_bits)
{
  guint64 word;

  *offset -= n_bits;
  memcpy (&word, bytes + *offset / 8, sizeof word);
  return GUINT64_FROM_LE (word) >> *offset % 8 & ((G_GUINT64_CONSTANT (1) << n_bits) - 1);
}

static inline __attribute__ ((always_inline)) void
close_turn (WeftTurns *self, History *history)
{
  guint64 *fields = history->fields;
  guint sizes = 0;
  guint shift = 0;
  WeftTurnBlock *block;
  BitWriter writer;
  guint id;

  if (history->block == NULL || history->block->n_bits / 8 + MAX_TURN_BYTES > history->block->capacity)
    add_block (history);
  history->end_ns += (gint64) (fields[FIELD_RUN] + fields[FIELD_WAIT] + fields[FIELD_READY]);
  block = history->block;
  writer = (BitWriter){ block->bytes + block->n_bits / 8, .n_pending = block->n_bits % 8 };
  writer.pending = *writer.at;
#pragma GCC unroll 4
  for (guint i = 0; i < N_FIELDS; i++)
    {
      /* One unit would save little and make more shapes. */
      const guint size =
          fields[i] != 0 ? (guint) (63 ^ __builtin_clzll (fields[i] | 1u << UNIT_BITS)) / UNIT_BITS + 1 : 0;
      guint n_bits = size * UNIT_BITS;

      if (G_UNLIKELY (n_bits > MAX_BITS_AT_ONCE))
        {
          put_bits (&writer, fields[i] & ((G_GUINT64_CONSTANT (1) << MAX_BITS_AT_ONCE) - 1),
                    MAX_BITS_AT_ONCE);
          fields[i] >>= MAX_BITS_AT_ONCE;
          n_bits -= MAX_BITS_AT_ONCE;
        }
      put_bits (&writer, fields[i], n_bits);
      sizes = sizes << SIZE_BITS | size;
      fields[i] = 0;
    }
  id = follow_shape (self, history, (guint16) sizes);
  while (id >> shift > ID_MASK)
    shift += ID_BITS;
  for (put_bits (&writer, id >> shift, 8); shift > 0; shift -= ID_BITS)
    put_bits (&writer, (guint8) (id >> (shift - ID_BITS) | ~ID_MASK), 8);
  block->n_bits = (guint32) (writer.at - block->bytes) * 8 + writer.n_pending;
  history->open = (WeftTurnShape){ .thread = history->open.thread };
  history->next_field = 0;
}

/* A wait is passing when the thread has worked this many times as long since its last real wait. Returns 0
 * for one that is for another thread's result, however short it is. A join is not: its thread may only just
 * have been told to stop. */
static gint64
passing_ratio (WeftKind kind)
{
  const WeftKindClass class = weft_kind_class (kind);

  if (class == WEFT_CLASS_RESULT && kind != WEFT_KIND_JOIN)
    return 0;
  return (
      gint64) (1 / (class == WEFT_CLASS_LOCK || class == WEFT_CLASS_KERNEL ? WEFT_NOTABLE : WEFT_NEGLIGIBLE));
}

/* A short join of a thread that has been resting, such as a flusher that was just told to stop. */
static gboolean
is_shutdown (const WeftTurns *self, const WeftSpan *join)
{
  const WeftThread *joined = join->waker->thread;
  const gint64 age_ns = join->start_ns - joined->start_ns;

  return !WEFT_IS (WEFT_MUCH, join->end_ns - join->start_ns, age_ns)
         && self->histories[joined->index].worked_ns < age_ns / 2;
}

G_GNUC_NO_INLINE static void
take_wait (const WeftTurns *self, History *history, const WeftSpan *span)
{
  const gint64 length_ns = span->end_ns - span->start_ns;
  gint64 ratio;
  gint64 price_ns;

  history->open.wait = span->cause;
  history->open.wait_state = span->state;
  history->open.continues = (guint8) span->continues;
  if (span->cause == NULL || span->waker == NULL || span->waker->thread == NULL)
    {
      const gboolean is_work = span->state == WEFT_STATE_IO || span->state == WEFT_STATE_MEMORY;

      history->worked_ns = is_work ? history->worked_ns : MAX (history->worked_ns - length_ns, 0);
      return;
    }
  history->open.waker = span->waker->thread;
  history->fields[FIELD_LEAD] = (guint64) MIN (span->waker->lead_ns, length_ns);
  ratio = passing_ratio (span->cause->kind);
  history->open.passing =
      ratio > 0 && !__builtin_mul_overflow (length_ns, ratio, &price_ns) && price_ns < history->worked_ns;
  history->worked_ns = history->open.passing ? history->worked_ns - price_ns : 0;
  if (span->cause->kind == WEFT_KIND_JOIN)
    history->open.passing |= (guint8) is_shutdown (self, span);
}

static inline void
fill_field (const WeftTurns *self, History *history, const WeftSpan *span, guint field)
{
  const gint64 length_ns = span->end_ns - span->start_ns;

  history->fields[field] = (guint64) length_ns;
  history->next_field = field + 1;
  if (field == FIELD_READY)
    history->open.ready = span->cause;
  if (field == FIELD_WAIT)
    take_wait (self, history, span);
  else
    history->worked_ns += length_ns;
}

G_GNUC_NO_INLINE static void
begin_turn (WeftTurns *self, History *history, const WeftSpan *span, guint field)
{
  if (history->next_field > 0)
    close_turn (self, history);
  else
    {
      history->open.thread = span->thread;
      history->end_ns = span->start_ns;
    }
  fill_field (self, history, span, field);
}

static void
take_span (gpointer data, const WeftSpan *span)
{
  WeftTurns *self = data;
  History *history = &self->histories[span->index];
  const guint field = span->state == WEFT_STATE_RUNNING ? FIELD_RUN
                      : span->state == WEFT_STATE_READY ? FIELD_READY
                                                        : FIELD_WAIT;

  if (span->end_ns <= span->start_ns)
    return;
  if (field < history->next_field || history->next_field == 0)
    begin_turn (self, history, span, field);
  else
    fill_field (self, history, span, field);
}

static void
take_sample (gpointer data, const WeftThread *thread, gint64 time_ns, const WeftStack *stack,
             const WeftKernelWork *kernel)
{
  History *history = &((WeftTurns *) data)->histories[thread->index];
  const WeftTimedSample sample = { time_ns, stack, kernel };

  if (history->samples == NULL)
    history->samples = g_array_new (FALSE, FALSE, sizeof sample);
  g_array_append_val (history->samples, sample);
}

WeftTurns *
weft_turns_new (const WeftTimeline *timeline, WeftConsumer *consumer)
{
  WeftTurns *self = g_new0 (WeftTurns, 1);

  self->timeline = timeline;
  self->n_histories = weft_timeline_threads (timeline)->len;
  self->histories = g_new0 (History, self->n_histories);
  self->shapes = g_ptr_array_new_with_free_func (g_free);
  self->known.set = g_hash_table_new (shape_hash, shape_equal);
  *consumer = (WeftConsumer){ .span = take_span, .data = self };
  if (weft_samples_are_time (weft_timeline_recording (timeline)))
    consumer->sample = take_sample;
  return self;
}

void
weft_turns_finish (WeftTurns *self)
{
  for (guint i = 0; i < self->n_histories; i++)
    if (self->histories[i].next_field > 0)
      close_turn (self, &self->histories[i]);
}

void
weft_turns_free (WeftTurns *self)
{
  if (self == NULL)
    return;
  for (guint i = 0; i < self->n_histories; i++)
    {
      History *history = &self->histories[i];

      while (history->block != NULL)
        {
          WeftTurnBlock *block = history->block;

          history->block = block->earlier;
          g_free (block);
        }
      g_clear_pointer (&history->samples, g_array_unref);
    }
  g_hash_table_unref (self->known.set);
  g_ptr_array_unref (self->shapes);
  g_free (self->histories);
  g_free (self);
}

const WeftTimeline *
weft_turns_timeline (const WeftTurns *self)
{
  return self->timeline;
}

guint
weft_turns_n_shapes (const WeftTurns *self)
{
  return self->shapes->len;
}

const WeftTurnShape *
weft_turns_shape (const WeftTurns *self, guint id)
{
  return self->shapes->pdata[id];
}

const GArray *
weft_turns_samples (const WeftTurns *self, const WeftThread *thread)
{
  return self->histories[thread->index].samples;
}

void
weft_turn_cursor_init (WeftTurnCursor *cursor, const WeftTurns *index, const WeftThread *thread)
{
  const History *history = &index->histories[thread->index];

  *cursor = (WeftTurnCursor){
    .turn.start_ns = history->end_ns,
    .index = index,
    .block = history->block,
    .offset = history->block != NULL ? history->block->n_bits : 0,
  };
}

static void
leave_block (WeftTurnCursor *cursor)
{
  cursor->turn = (WeftTurn){ .start_ns = cursor->block->start_ns };
  cursor->block = cursor->block->earlier;
  cursor->offset = cursor->block != NULL ? cursor->block->n_bits : 0;
}

gboolean
weft_turn_cursor_previous (WeftTurnCursor *cursor)
{
  WeftTurn *turn = &cursor->turn;
  gint64 fields[N_FIELDS];
  const guint8 *bytes;
  gsize offset;
  guint byte;

  if (cursor->block != NULL && cursor->offset == 0)
    leave_block (cursor);
  if (cursor->block == NULL)
    return FALSE;
  bytes = cursor->block->bytes;
  offset = cursor->offset;
  byte = take_bits (bytes, &offset, 8);
  turn->shape_id = byte & ID_MASK;
  for (guint shift = ID_BITS; byte > ID_MASK; shift += ID_BITS)
    {
      byte = take_bits (bytes, &offset, 8);
      turn->shape_id |= (byte & ID_MASK) << shift;
    }
  turn->shape = cursor->index->shapes->pdata[turn->shape_id];
#pragma GCC unroll 4
  for (guint i = 0; i < N_FIELDS; i++)
    {
      guint n_bits = (turn->shape->sizes >> SIZE_BITS * i & ((1u << SIZE_BITS) - 1)) * UNIT_BITS;
      guint64 value = 0;

      if (G_UNLIKELY (n_bits > MAX_BITS_AT_ONCE))
        {
          value = take_bits (bytes, &offset, n_bits - MAX_BITS_AT_ONCE) << MAX_BITS_AT_ONCE;
          n_bits = MAX_BITS_AT_ONCE;
        }
      fields[N_FIELDS - 1 - i] = (gint64) (value | take_bits (bytes, &offset, n_bits));
    }
  cursor->offset = offset;
  turn->end_ns = turn->start_ns;
  turn->ready_ns = turn->end_ns - fields[FIELD_READY];
  turn->woken_ns = turn->ready_ns - fields[FIELD_LEAD];
  turn->wait_ns = turn->ready_ns - fields[FIELD_WAIT];
  turn->start_ns = turn->wait_ns - fields[FIELD_RUN];
  return TRUE;
}

gboolean
weft_turn_cursor_seek (WeftTurnCursor *cursor, gint64 time_ns)
{
  while (cursor->block != NULL && cursor->block->start_ns >= time_ns)
    leave_block (cursor);
  while (cursor->turn.shape == NULL || cursor->turn.start_ns >= time_ns)
    if (!weft_turn_cursor_previous (cursor))
      return FALSE;
  return TRUE;
}

#include "render/html/series.h"

#include "render/exports/protobuf.h"

#define TAG_BITS 2

typedef enum
{
  TAG_SINGLE,
  TAG_FIRST_SUM, /* of a block. A sum's last two numbers are its count and its longest. */
  TAG_NEXT_SUM,
} Tag;

typedef struct
{
  int key;
  guint64 count;
  gint64 total_ns;
  gint64 max_ns;
} Sum;

void
weft_series_init (WeftSeries *self, gint64 start_ns)
{
  *self = (WeftSeries){ start_ns, start_ns, .sums = g_array_new (FALSE, FALSE, sizeof (Sum)),
                        .sum_of_key = g_hash_table_new (NULL, NULL) };
  for (guint i = 0; i < WEFT_N_SERIES_COLUMNS; i++)
    self->columns[i] = g_byte_array_new ();
}

void
weft_series_clear (WeftSeries *self)
{
  for (guint i = 0; i < WEFT_N_SERIES_COLUMNS; i++)
    g_byte_array_unref (self->columns[i]);
  g_array_unref (self->sums);
  g_hash_table_unref (self->sum_of_key);
}

static void
write_entry (WeftSeries *self, int key, Tag tag, gint64 length_ns, guint64 third, guint64 fourth)
{
  const guint64 numbers[] = { (guint64) key << TAG_BITS | tag, (guint64) length_ns, third, fourth };

  for (guint i = 0; i < WEFT_N_SERIES_COLUMNS; i++)
    weft_protobuf_put_varint (self->columns[i], numbers[i]);
  self->n_written++;
}

void
weft_series_flush (WeftSeries *self)
{
  if (self->sums->len == 0)
    return;
  for (guint i = 0; i < self->sums->len; i++)
    {
      const Sum *sum = &g_array_index (self->sums, Sum, i);

      write_entry (self, sum->key, i == 0 ? TAG_FIRST_SUM : TAG_NEXT_SUM, sum->total_ns, sum->count,
                   (guint64) sum->max_ns);
    }
  g_array_set_size (self->sums, 0);
  g_hash_table_remove_all (self->sum_of_key);
}

static void
add_to_sum (WeftSeries *self, int key, gint64 length_ns)
{
  guint number = GPOINTER_TO_UINT (g_hash_table_lookup (self->sum_of_key, GINT_TO_POINTER (key)));
  Sum *sum;

  if (number == 0)
    {
      number = g_array_append_vals (self->sums, &(Sum){ key }, 1)->len;
      g_hash_table_insert (self->sum_of_key, GINT_TO_POINTER (key), GUINT_TO_POINTER (number));
    }
  sum = &g_array_index (self->sums, Sum, number - 1);
  sum->count++;
  sum->total_ns += length_ns;
  sum->max_ns = MAX (sum->max_ns, length_ns);
}

void
weft_series_add (WeftSeries *self, const WeftEntry *entry, const WeftDetail *detail)
{
  const gint64 length_ns = MAX (entry->end_ns - self->end_ns, 0);
  const gint64 step_ns = detail != NULL ? weft_detail_find_step (detail, entry->end_ns) : WEFT_NOT_SUMMED;

  if (step_ns != self->step_ns)
    weft_series_flush (self);
  if (step_ns != WEFT_NOT_SUMMED && self->end_ns >= step_ns)
    add_to_sum (self, entry->key, length_ns);
  else
    write_entry (self, entry->key, TAG_SINGLE, length_ns, entry->who, entry->lead_ns);
  self->step_ns = step_ns;
  self->end_ns += length_ns;
}

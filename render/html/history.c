#include "render/html/history.h"

#include <inttypes.h>

#include "render/html/series.h"
#include "render/picture/model/binner.h"

/* An entry takes some 3 to 5 bytes of the file, which is to stay under 8 MB with its picture and names. */
#define MAX_ENTRIES 1000000
#define MAX_SUMS 300000
#define MAX_STEPS 2048 /* about one to a pixel of the whole run */

typedef enum
{
  BARS,
  SAMPLES,
  SERIES_PER_THREAD
} SeriesKind;

typedef struct
{
  WeftSeries series;
  double life_share; /* of the range */
  guint64 n_entries;
  GHashTable *keys;
  gboolean is_summed;
} Track;

struct WeftHistory
{
  const WeftDiagnosis *diagnosis;
  WeftCatalog *catalog;
  WeftDetail *detail;
  Track *tracks;
  guint n_tracks;
  gboolean is_counting; /* the first run only counts */
  WeftBinner *binner;
  const WeftSpan *span; /* that the binner is splitting */
};

static void
take_entry (WeftHistory *self, const WeftThread *thread, SeriesKind kind, const WeftEntry *entry)
{
  Track *track = &self->tracks[weft_catalog_thread (self->catalog, thread) * SERIES_PER_THREAD + (int) kind];

  if (!self->is_counting)
    {
      weft_series_add (&track->series, entry, track->is_summed ? self->detail : NULL);
      return;
    }
  track->n_entries++;
  g_hash_table_add (track->keys, GINT_TO_POINTER (entry->key));
  weft_detail_count (self->detail, entry->end_ns);
}

static void
take_piece (gpointer data, WeftStateColor color, gint64 start_ns, gint64 end_ns)
{
  WeftHistory *self = data;
  WeftSpan span = *self->span;
  WeftEntry entry = { .end_ns = end_ns, .who = span.state == WEFT_STATE_RUNNING ? span.cpu : 0 };

  span.switched_out = span.switched_out && end_ns == span.end_ns;
  entry.key = weft_catalog_shape (self->catalog, &span, color);
  if (span.waker != NULL && span.waker->thread != NULL)
    {
      entry.who = (guint64) weft_catalog_thread (self->catalog, span.waker->thread) + 1;
      entry.lead_ns = (guint64) MAX (span.waker->lead_ns, 0);
    }
  take_entry (self, span.thread, BARS, &entry);
}

static void
take_span (gpointer data, const WeftSpan *span)
{
  WeftHistory *self = data;

  self->span = span;
  weft_binner_split (self->binner, span, take_piece, self);
}

static void
take_sample (gpointer data, const WeftThread *thread, gint64 time_ns, const WeftStack *stack,
             const WeftKernelWork *kernel)
{
  WeftHistory *self = data;

  take_entry (self, thread, SAMPLES, &(WeftEntry){ weft_catalog_stack (self->catalog, stack), time_ns });
}

static gboolean
run (WeftHistory *self, gboolean is_counting, GError **error)
{
  WeftTimeline *timeline = self->diagnosis->timeline;
  g_autoptr (WeftBinner) binner =
      weft_binner_new (self->diagnosis, weft_timeline_to_ns (timeline) - weft_timeline_from_ns (timeline));

  self->is_counting = is_counting;
  self->binner = binner;
  return weft_timeline_run (timeline, &(WeftConsumer){ take_span, take_sample, self }, 1, error);
}

/* Marks the tracks that @n_steps make smaller, and returns the most entries that all would have then. */
static double
try_steps (WeftHistory *self, guint n_steps)
{
  double total = 0;

  for (Track *track = self->tracks; track < self->tracks + self->n_tracks; track++)
    {
      const double n_sums = (g_hash_table_size (track->keys) + 1) * (track->life_share * n_steps + 1);

      track->is_summed = n_sums < (double) track->n_entries;
      total += MIN (n_sums, (double) track->n_entries);
    }
  return total;
}

static void
fit (WeftHistory *self)
{
  guint64 n_entries = 0;
  guint n_steps = MAX_STEPS;

  for (guint i = 0; i < self->n_tracks; i++)
    n_entries += self->tracks[i].n_entries;
  if (n_entries <= MAX_ENTRIES)
    return;
  while (try_steps (self, n_steps) > MAX_SUMS && n_steps > 1)
    n_steps /= 2;
  weft_detail_choose (self->detail, self->diagnosis->findings, MAX_ENTRIES - MAX_SUMS, n_steps);
}

WeftHistory *
weft_history_new (const WeftDiagnosis *diagnosis, WeftCatalog *catalog, GError **error)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const WeftThreadTotal *all = weft_summary_total (diagnosis->summary);
  const guint n_tracks = totals->len * SERIES_PER_THREAD;
  g_autoptr (WeftHistory) self = g_new (WeftHistory, 1);

  *self = (WeftHistory){ diagnosis, catalog, weft_detail_new (diagnosis->timeline), g_new0 (Track, n_tracks),
                         n_tracks };
  for (guint i = 0; i < n_tracks; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i / SERIES_PER_THREAD];
      Track *track = &self->tracks[i];

      weft_series_init (&track->series, total->start_ns);
      track->life_share = (double) (total->end_ns - total->start_ns) / (double) (all->end_ns - all->start_ns);
      track->keys = g_hash_table_new (NULL, NULL);
    }
  if (!run (self, TRUE, error))
    return NULL;
  fit (self);
  if (!run (self, FALSE, error))
    return NULL;
  for (guint i = 0; i < n_tracks; i++)
    weft_series_flush (&self->tracks[i].series);
  return g_steal_pointer (&self);
}

void
weft_history_free (WeftHistory *self)
{
  for (guint i = 0; i < self->n_tracks; i++)
    {
      weft_series_clear (&self->tracks[i].series);
      g_hash_table_unref (self->tracks[i].keys);
    }
  g_free (self->tracks);
  weft_detail_free (self->detail);
  g_free (self);
}

void
weft_history_write_index (const WeftHistory *self, FILE *out)
{
  weft_detail_write (self->detail, out);
  fputs ("\"series\":[", out);
  for (guint i = 0; i < self->n_tracks; i++)
    fprintf (out, "%s[%" PRId64 ",%u]", i > 0 ? "," : "", self->tracks[i].series.start_ns,
             self->tracks[i].series.n_written);
  fputs ("],", out);
}

void
weft_history_write_columns (const WeftHistory *self, FILE *out)
{
  for (guint column = 0; column < WEFT_N_SERIES_COLUMNS; column++)
    for (guint i = 0; i < self->n_tracks; i++)
      {
        const GByteArray *bytes = self->tracks[i].series.columns[column];

        if (bytes->len > 0)
          fwrite (bytes->data, 1, bytes->len, out);
      }
}

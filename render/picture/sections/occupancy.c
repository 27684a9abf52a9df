#include "render/picture/sections/occupancy.h"

#include "render/picture/model/bins.h"

#define MIN_BAR_COLUMNS 44
#define MIN_BAR_SHARE 0.9

/* Bands take the place of state colours in the bins. */
G_STATIC_ASSERT (WEFT_BAND_LOST < WEFT_N_STATE_COLORS && WEFT_BAND_LOST < WEFT_MAX_BANDS);

typedef struct
{
  WeftOccupancy *occupancy;
  WeftOccupant **by_thread;
  WeftBins *bins[WEFT_MAX_CPU_LANES];
  WeftBins *unseen;     /* threads that may have been running anywhere */
  WeftStint *open_bars; /* by WeftThread.index */
  double column_ns;
  guint n_cpus_seen;
} Pass;

static int
compare_occupants (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const WeftOccupant *) left)->total->state_ns[WEFT_STATE_RUNNING],
                          ((const WeftOccupant *) right)->total->state_ns[WEFT_STATE_RUNNING]);
}

static void
rank_threads (Pass *pass, const GPtrArray *totals)
{
  GArray *occupants = pass->occupancy->occupants;

  for (guint i = 0; i < totals->len; i++)
    g_array_append_vals (occupants, &(WeftOccupant){ totals->pdata[i], .left_cpu = -1 }, 1);
  g_array_sort (occupants, compare_occupants);
  for (guint i = 0; i < occupants->len; i++)
    {
      WeftOccupant *occupant = &g_array_index (occupants, WeftOccupant, i);

      occupant->band = MIN (i, WEFT_BAND_OTHER_THREADS);
      pass->by_thread[occupant->total->thread->index] = occupant;
    }
}

static void
close_bar (const Pass *pass, const WeftStint *bar)
{
  const double length_ns = (double) (bar->end_ns - bar->start_ns);

  if (length_ns >= MIN_BAR_COLUMNS * pass->column_ns && (double) bar->running_ns >= MIN_BAR_SHARE * length_ns)
    g_array_append_val (pass->occupancy->bars, *bar);
}

/* A break too brief to part a bar for the eye does not part it here. */
static void
extend_bar (const Pass *pass, const WeftSpan *span)
{
  WeftStint *bar = &pass->open_bars[span->thread->index];

  if (bar->occupant == NULL || bar->lane != span->cpu
      || (double) (span->start_ns - bar->end_ns) > pass->column_ns)
    {
      close_bar (pass, bar);
      *bar = (WeftStint){ pass->by_thread[span->thread->index], span->cpu, span->start_ns };
    }
  bar->end_ns = span->end_ns;
  bar->running_ns += span->end_ns - span->start_ns;
}

static void
take_span (gpointer data, const WeftSpan *span)
{
  Pass *pass = data;
  WeftOccupancy *self = pass->occupancy;
  WeftOccupant *occupant = pass->by_thread[span->thread->index];
  const double length_ns = (double) (span->end_ns - span->start_ns);
  guint lane;

  if (span->state == WEFT_STATE_PAUSED || span->state == WEFT_STATE_UNKNOWN)
    {
      occupant->left_cpu = -1;
      weft_bins_add (pass->unseen, WEFT_BAND_LOST, span->start_ns, span->end_ns);
    }
  if (span->state != WEFT_STATE_RUNNING)
    return;
  pass->n_cpus_seen = MAX (pass->n_cpus_seen, span->cpu + 1);
  if (span->cpu >= self->n_cpus)
    return;

  occupant->n_crossings += occupant->left_cpu >= 0 && occupant->left_cpu != (int) span->cpu;
  occupant->left_cpu = span->switched_out ? (int) span->cpu : -1;
  lane = span->cpu / self->cpus_per_lane;
  self->lanes[lane].running_ns += length_ns;
  weft_bins_add (pass->bins[lane], occupant->band, span->start_ns, span->end_ns);
  if (self->cpus_per_lane == 1)
    extend_bar (pass, span);
}

static void
fill_lane (WeftOccupancy *self, WeftCpuLane *lane, WeftBins *bins, const WeftBins *unseen)
{
  weft_bins_finish (bins);
  lane->columns = g_new0 (WeftColumn, weft_bins_n_columns (bins));
  for (int x = 0; x < weft_bins_n_columns (bins); x++)
    {
      double *column = lane->columns[x];
      double busy = 0;

      for (guint band = 0; band < WEFT_BAND_LOST; band++)
        busy += weft_bins_get (bins, x, band);
      for (guint band = 0; band < WEFT_BAND_LOST; band++)
        column[band] = weft_bins_get (bins, x, band) / MAX (busy, lane->n_cpus);
      column[WEFT_BAND_LOST] =
          MIN (weft_bins_get (unseen, x, WEFT_BAND_LOST), 1 - MIN (busy / lane->n_cpus, 1));
      self->has_lost |= column[WEFT_BAND_LOST] > 0;
    }
}

/* Raises @n_cpus if a thread ran on a CPU beyond it, which the result then lacks. */
static WeftOccupancy *
measure (const WeftDiagnosis *diagnosis, int n_columns, guint *n_cpus, GError **error)
{
  WeftTimeline *timeline = diagnosis->timeline;
  const gint64 from_ns = weft_timeline_from_ns (timeline);
  const gint64 to_ns = weft_timeline_to_ns (timeline);
  const guint n_threads = weft_timeline_threads (timeline)->len;
  g_autoptr (WeftOccupancy) self = g_new0 (WeftOccupancy, 1);
  g_autofree WeftOccupant **by_thread = g_new0 (WeftOccupant *, n_threads);
  g_autoptr (WeftBins) unseen = weft_bins_new (from_ns, to_ns, n_columns);
  g_autofree WeftStint *open_bars = g_new0 (WeftStint, n_threads);
  Pass pass = { self, by_thread, .unseen = unseen, .open_bars = open_bars,
                .column_ns = (double) (to_ns - from_ns) / n_columns };
  gboolean ok;

  self->n_cpus = *n_cpus;
  self->cpus_per_lane = (*n_cpus + WEFT_MAX_CPU_LANES - 1) / WEFT_MAX_CPU_LANES;
  self->occupants = g_array_new (FALSE, FALSE, sizeof (WeftOccupant));
  self->bars = g_array_new (FALSE, FALSE, sizeof (WeftStint));
  for (guint cpu = 0; cpu < *n_cpus; cpu += self->cpus_per_lane)
    {
      pass.bins[self->n_lanes] = weft_bins_new (from_ns, to_ns, n_columns);
      self->lanes[self->n_lanes++] = (WeftCpuLane){ cpu, MIN (self->cpus_per_lane, *n_cpus - cpu) };
    }
  rank_threads (&pass, weft_summary_threads (diagnosis->summary));

  ok = weft_timeline_run (timeline, &(WeftConsumer){ .span = take_span, .data = &pass }, 1, error);
  weft_bins_finish (unseen);
  for (guint i = 0; i < n_threads; i++)
    close_bar (&pass, &open_bars[i]);
  for (guint i = 0; i < self->n_lanes; i++)
    {
      fill_lane (self, &self->lanes[i], pass.bins[i], unseen);
      weft_bins_free (pass.bins[i]);
    }
  *n_cpus = MAX (*n_cpus, pass.n_cpus_seen);
  return ok ? g_steal_pointer (&self) : NULL;
}

WeftOccupancy *
weft_occupancy_new (const WeftDiagnosis *diagnosis, int n_columns, GError **error)
{
  const gint64 n_online =
      weft_recording_number (weft_timeline_recording (diagnosis->timeline), WEFT_PROPERTY_CPUS);
  guint n_cpus = (guint) CLAMP (n_online, 1, WEFT_MAX_CPUS);
  WeftOccupancy *self = measure (diagnosis, n_columns, &n_cpus, error);

  /* With some CPUs offline, the numbers of the others reach beyond their count. */
  if (self == NULL || self->n_cpus == n_cpus)
    return self;
  weft_occupancy_free (self);
  return measure (diagnosis, n_columns, &n_cpus, error);
}

void
weft_occupancy_free (WeftOccupancy *self)
{
  if (self == NULL)
    return;
  for (guint i = 0; i < self->n_lanes; i++)
    g_free (self->lanes[i].columns);
  g_array_unref (self->occupants);
  g_array_unref (self->bars);
  g_free (self);
}

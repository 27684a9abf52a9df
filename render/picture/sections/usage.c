#include "render/picture/sections/usage.h"

#include <math.h>

#include "analyze/timeline/run-queue.h"
#include "render/picture/model/bins.h"

/* Less than this is the noise of floating point. */
#define EPSILON 1e-9

/* These take the place of state colours in the bins. */
#define SELECTED ((WeftStateColor) 0)
#define UNSELECTED ((WeftStateColor) 1)
#define UNKNOWN ((WeftStateColor) 2) /* these two may have been running */
#define PAUSED ((WeftStateColor) 3)
#define GAP ((WeftStateColor) 4)

typedef struct
{
  const GPtrArray *threads; /* of the diagnosis, which say what is selected */
  WeftBins *bins;
} Pass;

static void
take_span (gpointer data, const WeftSpan *span)
{
  const Pass *pass = data;
  const WeftThread *thread = pass->threads->pdata[span->thread->index];

  if (span->state == WEFT_STATE_RUNNING)
    weft_bins_add (pass->bins, thread->selected ? SELECTED : UNSELECTED, span->start_ns, span->end_ns);
  else if (span->state == WEFT_STATE_PAUSED || span->state == WEFT_STATE_UNKNOWN)
    weft_bins_add (pass->bins, span->state == WEFT_STATE_PAUSED ? PAUSED : UNKNOWN, span->start_ns,
                   span->end_ns);
}

static gboolean
leaves_threads_out (const WeftTimeline *timeline)
{
  const GPtrArray *threads = weft_timeline_threads (timeline);

  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThread *thread = threads->pdata[i];

      if (!thread->selected && thread->start_ns < weft_timeline_to_ns (timeline)
          && thread->end_ns > weft_timeline_from_ns (timeline))
        return TRUE;
    }
  return FALSE;
}

/* A timeline hands out only the spans of selected threads, so the others need one without that filter. */
static gboolean
bin_threads (WeftTimeline *timeline, gboolean is_filtered, WeftBins *bins, GError **error)
{
  WeftRecording *recording = weft_timeline_recording (timeline);
  const GArray *gaps = weft_recording_gaps (recording);
  const WeftFilter range = { weft_timeline_from_ns (timeline), weft_timeline_to_ns (timeline) };
  g_autoptr (WeftTimeline) whole = is_filtered ? weft_timeline_new (recording, &range, error) : NULL;
  Pass pass = { weft_timeline_threads (timeline), bins };

  if ((is_filtered && whole == NULL)
      || !weft_timeline_run (is_filtered ? whole : timeline,
                             &(WeftConsumer){ .span = take_span, .data = &pass }, 1, error))
    return FALSE;
  for (guint i = 0; i < gaps->len; i++)
    weft_bins_add (bins, GAP, g_array_index (gaps, WeftGap, i).begin_ns,
                   g_array_index (gaps, WeftGap, i).end_ns);
  weft_bins_finish (bins);
  return TRUE;
}

static gboolean
has_pause (const WeftBins *bins, double left, double right)
{
  for (int x = (int) left; x < right; x++)
    if (weft_bins_get (bins, x, PAUSED) > 0)
      return TRUE;
  return FALSE;
}

/* Notes in each column how the readings that overlap it divide what the program left. */
static void
spread_readings (WeftUsage *self, const GArray *readings, const WeftTimeline *timeline, const WeftBins *bins)
{
  const int n_columns = weft_bins_n_columns (bins);
  const gint64 from_ns = weft_timeline_from_ns (timeline);
  const double per_ns = n_columns / (double) (weft_timeline_to_ns (timeline) - from_ns);

  for (guint i = 0; i < readings->len; i++)
    {
      const WeftCpuUse *use = &g_array_index (readings, WeftCpuUse, i);
      const double rest = use->others + use->stolen + use->idle;
      const double left = CLAMP ((double) (use->from_ns - from_ns) * per_ns, 0, n_columns);
      const double right = CLAMP ((double) (use->to_ns - from_ns) * per_ns, 0, n_columns);

      self->reading_ns += (use->to_ns - use->from_ns) / readings->len;
      /* The counters take a paused thread for another process. */
      if (rest <= 0 || has_pause (bins, left, right))
        continue;
      for (int x = (int) left; x < right; x++)
        {
          const double overlap = MIN (right, x + 1) - MAX (left, x);

          self->columns[x][WEFT_USAGE_OTHERS] += overlap * use->others / rest;
          self->columns[x][WEFT_USAGE_STOLEN] += overlap * use->stolen / rest;
          self->columns[x][WEFT_USAGE_IDLE] += overlap * use->idle / rest;
        }
    }
}

static void
finish_column (WeftUsage *self, const WeftBins *bins, int x)
{
  double *column = self->columns[x];
  const double unseen = MAX (weft_bins_get (bins, x, UNKNOWN) / self->n_cpus, weft_bins_get (bins, x, GAP));
  double free_share;

  column[WEFT_USAGE_SELECTED] = weft_bins_get (bins, x, SELECTED) / self->n_cpus;
  column[WEFT_USAGE_UNSELECTED] = weft_bins_get (bins, x, UNSELECTED) / self->n_cpus;
  free_share = MAX (1 - column[WEFT_USAGE_SELECTED] - column[WEFT_USAGE_UNSELECTED], 0);
  column[WEFT_USAGE_UNKNOWN] = free_share;
  for (WeftUsageBand band = WEFT_USAGE_OTHERS; band <= WEFT_USAGE_IDLE; band++)
    {
      column[band] *= MAX (free_share - unseen, 0);
      column[WEFT_USAGE_UNKNOWN] -= column[band];
    }
  for (WeftUsageBand band = 0; band < WEFT_N_USAGES; band++)
    {
      column[band] = column[band] < EPSILON ? 0 : column[band];
      self->share[band] += column[band] / weft_bins_n_columns (bins);
    }
  self->has_lost |= unseen > 0 || weft_bins_get (bins, x, PAUSED) > 0;
}

/* More than were online at the start, if more threads ran at once. */
static guint
count_cpus (const WeftRecording *recording, const WeftBins *bins)
{
  const gint64 n_online = weft_recording_number (recording, WEFT_PROPERTY_CPUS);
  double most = (double) CLAMP (n_online, 1, WEFT_MAX_CPUS);

  for (int x = 0; x < weft_bins_n_columns (bins); x++)
    most = fmax (most, weft_bins_get (bins, x, SELECTED) + weft_bins_get (bins, x, UNSELECTED));
  return (guint) lround (most);
}

WeftUsage *
weft_usage_new (const WeftDiagnosis *diagnosis, int n_columns, GError **error)
{
  WeftTimeline *timeline = diagnosis->timeline;
  g_autoptr (WeftBins) bins =
      weft_bins_new (weft_timeline_from_ns (timeline), weft_timeline_to_ns (timeline), n_columns);
  g_autoptr (WeftUsage) self = g_new0 (WeftUsage, 1);

  self->is_filtered = leaves_threads_out (timeline);
  if (!bin_threads (timeline, self->is_filtered, bins, error))
    return NULL;
  self->n_cpus = count_cpus (weft_timeline_recording (timeline), bins);
  self->columns = g_new0 (WeftColumn, n_columns);
  spread_readings (self, diagnosis->run_queue->cpu_use, timeline, bins);
  for (int x = 0; x < n_columns; x++)
    finish_column (self, bins, x);
  return g_steal_pointer (&self);
}

void
weft_usage_free (WeftUsage *self)
{
  if (self == NULL)
    return;
  g_free (self->columns);
  g_free (self);
}

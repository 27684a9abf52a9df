#include "render/picture/model/binner.h"

#include "analyze/stacks/shares.h"
#include "trace/sampling.h"

#define MIN_SAMPLES 10 /* to a plot: with fewer, the colour would seem to say when the thread spun */

/* A sample of spinning colours the running time that follows it, as much as one sample stands for. So the
 * spinning of a lane adds up to what the findings count. */
typedef struct
{
  const GArray *samples; /* NULL if the thread never spins */
  guint next;
  gint64 sample_ns;
  gint64 owed_ns;
} Spinner;

struct WeftBinner
{
  const WeftDiagnosis *diagnosis;
  Spinner *spinners; /* by thread index */
};

gint64
weft_spinning_ns (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  const WeftSpins *spins = weft_waits_spins (diagnosis->waits);
  const gint64 burnt_ns = weft_spins_burnt_ns (spins, thread, FALSE)
                          + weft_spins_burnt_ns (spins, thread, TRUE)
                          + weft_spins_in_kernel_ns (spins, thread, NULL);

  return WEFT_IS (WEFT_NOTABLE, burnt_ns,
                  weft_summary_thread (diagnosis->summary, thread)->state_ns[WEFT_STATE_RUNNING])
             ? burnt_ns
             : 0;
}

WeftBinner *
weft_binner_new (const WeftDiagnosis *diagnosis, gint64 length_ns)
{
  const WeftRecording *recording = weft_timeline_recording (diagnosis->timeline);
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  WeftBinner *self = g_new (WeftBinner, 1);

  *self = (WeftBinner){ diagnosis, g_new0 (Spinner, weft_timeline_threads (diagnosis->timeline)->len) };
  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];
      const gint64 running_ns = total->state_ns[WEFT_STATE_RUNNING];
      const GArray *samples = weft_turns_samples (diagnosis->turns, total->thread);
      const gint64 sample_ns =
          weft_spinning_ns (diagnosis, total->thread) > 0
              ? running_ns / (gint64) weft_samples_due (recording, samples->len, running_ns)
              : 0;

      if (sample_ns > 0 && sample_ns <= length_ns / MIN_SAMPLES)
        self->spinners[total->thread->index] = (Spinner){ samples, 0, sample_ns };
    }
  return self;
}

void
weft_binner_free (WeftBinner *self)
{
  g_free (self->spinners);
  g_free (self);
}

WeftStateColor
weft_binner_split (WeftBinner *self, const WeftSpan *span, WeftPieceFunc take, gpointer data)
{
  const WeftStateColor color = weft_state_color_of_span (self->diagnosis, span);
  Spinner *spinner = &self->spinners[span->index];

  if (color != WEFT_STATE_COLOR_RUNNING || spinner->samples == NULL || span->start_ns == span->end_ns)
    {
      take (data, color, span->start_ns, span->end_ns);
      return color;
    }
  for (gint64 at_ns = span->start_ns; at_ns < span->end_ns;)
    {
      const WeftTimedSample *sample = (const WeftTimedSample *) spinner->samples->data + spinner->next;
      const gboolean is_sampled = spinner->next < spinner->samples->len && sample->time_ns < span->end_ns;
      const gint64 until_ns = is_sampled ? MAX (sample->time_ns, at_ns) : span->end_ns;
      const gint64 spun_ns = MIN (spinner->owed_ns, until_ns - at_ns);

      if (spun_ns > 0)
        take (data, WEFT_STATE_COLOR_SPINNING, at_ns, at_ns + spun_ns);
      if (at_ns + spun_ns < until_ns)
        take (data, WEFT_STATE_COLOR_RUNNING, at_ns + spun_ns, until_ns);
      spinner->owed_ns -= spun_ns;
      spinner->next += is_sampled;
      at_ns = until_ns;
      if (is_sampled && weft_spins_burns (weft_waits_spins (self->diagnosis->waits), span->thread, sample))
        spinner->owed_ns += spinner->sample_ns;
    }
  return color;
}

typedef struct
{
  WeftBins *bins;
  double *color_ns;
} Totals;

static void
add (gpointer data, WeftStateColor color, gint64 start_ns, gint64 end_ns)
{
  const Totals *totals = data;

  weft_bins_add (totals->bins, color, start_ns, end_ns);
  totals->color_ns[color] += (double) (end_ns - start_ns);
}

WeftStateColor
weft_binner_add (WeftBinner *self, const WeftSpan *span, WeftBins *bins, double color_ns[WEFT_N_STATE_COLORS])
{
  return weft_binner_split (self, span, add, &(Totals){ bins, color_ns });
}

/* Puts the rings of the recorded processes in the stream, and says what is missing. */
#include "collect/instrument/markers-private.h"
#include "collect/kernel/clock.h"

/* What one drain takes on. A program that floods its rings must not cost the scheduler's events. */
#define MAX_ACTIVE_RINGS 4096
#define MAX_MARKS 250000
#define MAX_VISITS 4000000
#define MAX_SEARCHES 1024

#define MIN_PERIOD_NS (500 * WEFT_NS_PER_US)
#define MAX_PERIOD_NS WEFT_NS_PER_S

WeftMarkers *
weft_markers_new (WeftSourceContext *context, WeftCallSource *calls)
{
  WeftMarkers *self = g_new0 (WeftMarkers, 1);

  self->context = context;
  self->calls = calls;
  self->created_ns = weft_now_ns ();
  self->period_ns = MAX_PERIOD_NS;
  weft_markers_open_areas (self);
  self->active = g_ptr_array_new ();
  self->series = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  return self;
}

void
weft_markers_free (WeftMarkers *self)
{
  if (self == NULL)
    return;
  weft_markers_close_areas (self);
  g_ptr_array_unref (self->active);
  g_hash_table_unref (self->series);
  g_free (self);
}

/* Returns how full its fullest ring is. */
static double
activate_rings (WeftMarkers *self, WeftMarkerArea *area)
{
  double fullest = 0;

  if (area->is_held)
    return 0;
  weft_markers_add_new_rings (self, area);
  for (guint i = 0; i < area->rings->len && self->active->len < MAX_ACTIVE_RINGS; i++)
    {
      WeftMarkerRing *ring = area->rings->pdata[i];

      if (!weft_ring_reader_refresh (&ring->reader))
        continue;
      fullest = MAX (fullest, (double) (ring->reader.head - ring->reader.tail) / ring->reader.capacity);
      g_ptr_array_add (self->active, ring);
      weft_orderer_add (self->context->orderer, &weft_marker_ring_ops, ring, -1);
    }
  return fullest;
}

/* A program cannot wake the collector, which therefore aims to be back when an eighth of a ring is used. It
 * slows down by small steps, since marks come in bursts. */
static void
set_pace (WeftMarkers *self, double fullest)
{
  const double elapsed_ns = (double) (self->latest_ns - self->drained_ns);
  double period_ns = (double) self->period_ns * 1.125;

  if (8 * fullest * period_ns > elapsed_ns)
    period_ns = elapsed_ns / (8 * fullest);
  self->period_ns = fullest > 0.5 ? MIN_PERIOD_NS : (gint64) CLAMP (period_ns, MIN_PERIOD_NS, MAX_PERIOD_NS);
  self->drained_ns = self->latest_ns;
}

/* A program announces its area before it writes there, so none that has entries before the watermark is
 * missed. Only rings with something in them join the merge. */
void
weft_markers_drain (WeftMarkers *self, gint64 watermark_ns)
{
  double fullest = 0;

  weft_markers_take_announcements (self);
  for (guint i = 0; i < self->areas->len; i++)
    {
      const double fill = activate_rings (self, self->areas->pdata[i]);

      fullest = MAX (fullest, fill);
    }
  self->latest_ns = weft_now_ns ();
  set_pace (self, fullest);
  self->n_marks_left = MAX_MARKS;
  self->n_visits_left = MAX_VISITS;
  self->n_searches_left = MAX_SEARCHES;
  weft_orderer_drain (self->context->orderer, watermark_ns);
  for (guint i = self->active->len; i-- > 0;)
    weft_orderer_remove (self->context->orderer, self->active->pdata[i]);
  g_ptr_array_set_size (self->active, 0);
  for (guint i = 0; i < self->areas->len; i++)
    {
      const WeftMarkerArea *area = self->areas->pdata[i];

      if (area->traced != NULL && !area->is_held)
        weft_traced_program_step (area->traced);
    }
}

gint64
weft_markers_period_ns (const WeftMarkers *self)
{
  return MAX (self->period_ns, MIN_PERIOD_NS);
}

static void
count_unplaced (WeftMarkers *self, WeftMarkerArea *area)
{
  const guint32 n_unplaced = __atomic_load_n (&area->header->n_unplaced, __ATOMIC_RELAXED);

  self->n_lost += (guint32) (n_unplaced - area->n_unplaced);
  area->n_unplaced = n_unplaced;
}

/* Losses that belong to no thread, or to one that has ended. */
static void
tell_other_losses (WeftMarkers *self, gint64 time_ns)
{
  WeftTasks *tasks = self->context->tasks;
  const WeftRecord record = {
    WEFT_RECORD_MARK, weft_tasks_count (tasks) > 0 ? time_ns : weft_tasks_last_end_ns (tasks),
    .mark = { 0, MIN (self->n_lost - self->n_lost_told, G_MAXINT32), WEFT_MARK_LOST }
  };

  if (self->n_lost > self->n_lost_told)
    weft_tasks_put (tasks, &record);
  self->n_lost_told = self->n_lost;
}

/* Once the stream has reached the time at which an area came, the birth of its process is in the table. */
void
weft_markers_tidy (WeftMarkers *self)
{
  const gint64 time_ns = weft_orderer_time_ns (self->context->orderer);

  for (guint i = self->areas->len; i-- > 0;)
    {
      WeftMarkerArea *area = self->areas->pdata[i];
      const gboolean is_recorded = weft_tasks_find_process (self->context->tasks, area->pid) != NULL;

      area->is_recorded |= is_recorded;
      if (area->is_recorded)
        count_unplaced (self, area);
      if (area->is_held || time_ns < (is_recorded ? area->replaced_ns : area->taken_ns))
        continue;
      self->n_found_late += area->was_found_late;
      g_ptr_array_remove_index (self->areas, i);
    }
  tell_other_losses (self, time_ns);
}

G_GNUC_PRINTF (2, 3)
static void
add_limit (WeftMarkers *self, const char *format, ...)
{
  g_autofree char *sentence = NULL;
  va_list arguments;

  va_start (arguments, format);
  sentence = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  weft_writer_add_limit (self->context->writer, sentence);
}

void
weft_markers_finish (WeftMarkers *self)
{
  for (guint i = 0; i < self->areas->len; i++)
    self->n_found_late += ((const WeftMarkerArea *) self->areas->pdata[i])->was_found_late;
  g_ptr_array_set_size (self->areas, 0);
}

static void
keep_series (gpointer name, gpointer id, gpointer definitions)
{
  weft_definitions_keep (definitions, WEFT_RECORD_STRING, GPOINTER_TO_UINT (id));
}

void
weft_markers_after_sweep (WeftMarkers *self)
{
  g_hash_table_foreach (self->series, keep_series, self->context->definitions);
}

guint64
weft_markers_n_lost (const WeftMarkers *self)
{
  return self->n_lost;
}

void
weft_markers_write_limits (WeftMarkers *self, guint64 n_lost_earlier)
{
  if (self->saw_damage)
    add_limit (self, "Some markers are missing, because they could not be true: the program wrote over "
                     "libweft's memory.");
  else if (self->n_lost > n_lost_earlier)
    add_limit (self,
               "Weft dropped %" G_GUINT64_FORMAT
               " of the program's markers, so some spans are missing or have no end. Mark less often, from "
               "fewer threads, and not in signal handlers.",
               self->n_lost - n_lost_earlier);
  if (self->n_refused_controls > 0)
    add_limit (self,
               "Weft ignored %" G_GUINT64_FORMAT
               " of the program's start, stop, suspend and resume calls, which "
               "came too fast or named no recorded process or thread of its own family.",
               self->n_refused_controls);
  if (self->n_found_late > 0)
    add_limit (self,
               "The first markers of %u of the processes may be missing, because they could not announce "
               "themselves. Launch them with Weft, and keep " WEFT_LISTENER_VARIABLE " in their environment.",
               self->n_found_late);
}

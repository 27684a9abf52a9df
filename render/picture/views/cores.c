/* A lane for each CPU, coloured by thread, and how often each thread moved. */
#include "render/picture/draw/axis.h"
#include "render/picture/draw/label.h"
#include "render/picture/sections/listing.h"
#include "render/picture/sections/occupancy.h"
#include "render/picture/sections/sections.h"
#include "render/picture/views/views.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define HEADING_HEIGHT 30
#define LANES_TOP (HEADING_HEIGHT + WEFT_AXIS_HEIGHT)
#define MAX_ROOMY_LANES 16
#define MAX_BOXES 4000     /* for all lanes together */
#define MAX_NAMED_BARS 300 /* more names are no longer read, and swell an SVG */
#define MAX_TABLE_THREADS 24
#define PADDING 4

typedef struct
{
  WeftSection section;
  WeftOccupancy *occupancy;
  WeftBand bands[WEFT_MAX_BANDS];
  WeftAxis axis;
  gint64 watched_ns;
  int lane_height;
  int pitch;
} Cores;

static int
lane_top (const Cores *self, guint lane)
{
  return LANES_TOP + PADDING + (int) lane * self->pitch;
}

static int
measure (const WeftSection *section, const WeftCanvas *canvas G_GNUC_UNUSED)
{
  const Cores *self = (const Cores *) section;

  return lane_top (self, self->occupancy->n_lanes) + 3 * PADDING;
}

static void
draw_lane (const Cores *self, guint index, const WeftCanvas *canvas, cairo_t *cr)
{
  const WeftCpuLane *lane = &self->occupancy->lanes[index];
  const WeftStackedArea area = { self->bands,
                                 lane->columns,
                                 { canvas->plot_left, lane_top (self, index), canvas->plot_width,
                                   self->lane_height },
                                 MAX_BOXES / self->occupancy->n_lanes };
  const WeftFont font = self->occupancy->n_lanes <= MAX_ROOMY_LANES ? WEFT_FONT_BODY : WEFT_FONT_SMALL;
  const int middle = area.box.y + area.box.height / 2;
  g_autofree char *name =
      lane->n_cpus == 1 ? g_strdup_printf ("CPU %u", lane->first_cpu)
                        : g_strdup_printf ("CPUs %u–%u", lane->first_cpu, lane->first_cpu + lane->n_cpus - 1);
  g_autofree char *used = weft_phrase_percent (lane->running_ns, (double) self->watched_ns * lane->n_cpus);

  weft_color_fill_box (canvas->theme.idle_cpu, cr, area.box.x, area.box.y, area.box.width, area.box.height);
  weft_stacked_area_draw (&area, &canvas->theme, cr);
  weft_label_draw (&(WeftLabel){ name, font, canvas->theme.text }, canvas, cr, canvas->left, middle);
  weft_label_draw (&(WeftLabel){ used, WEFT_FONT_SMALL, canvas->theme.text, .align_right = TRUE }, canvas, cr,
                   canvas->plot_left + canvas->plot_width + WEFT_FIGURE_WIDTH, middle);
}

static void
draw_bar_name (const Cores *self, const WeftStint *bar, const WeftCanvas *canvas, cairo_t *cr)
{
  const WeftThread *thread = bar->occupant->total->thread;
  const int left = weft_axis_x (&self->axis, canvas, bar->start_ns);
  const int room = weft_axis_x (&self->axis, canvas, bar->end_ns) - left - 2 * PADDING;
  g_autofree char *task = weft_phrase_task (thread->label, thread->tid);
  WeftLabel label = { task, WEFT_FONT_SMALL, weft_color_on (self->bands[bar->occupant->band].color),
                      .keep_end = TRUE };

  if (weft_label_width (&label, canvas) > room)
    label.text = thread->label;
  /* A colour of its own says more than a few letters. */
  if (bar->occupant->band != WEFT_BAND_OTHER_THREADS && weft_label_width (&label, canvas) > room)
    return;
  label.max_width = room;
  /* The other threads share a colour, so only a seam shows where one follows another. */
  if (bar->occupant->band == WEFT_BAND_OTHER_THREADS)
    weft_color_fill_box (canvas->theme.background, cr, left, lane_top (self, bar->lane), 1,
                         self->lane_height);
  weft_label_draw (&label, canvas, cr, left + PADDING, lane_top (self, bar->lane) + self->lane_height / 2);
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  const Cores *self = (const Cores *) section;
  const GArray *bars = self->occupancy->bars;

  weft_label_draw (&(WeftLabel){ "Which thread ran on each CPU", WEFT_FONT_HEADING, canvas->theme.text },
                   canvas, cr, canvas->left, HEADING_HEIGHT / 2);
  weft_label_draw (&(WeftLabel){ "used", WEFT_FONT_SMALL, canvas->theme.muted, .align_right = TRUE }, canvas,
                   cr, canvas->plot_left + canvas->plot_width + WEFT_FIGURE_WIDTH,
                   HEADING_HEIGHT + WEFT_AXIS_HEIGHT / 2 - 2);
  weft_axis_draw (&self->axis, canvas, cr, HEADING_HEIGHT, WEFT_AXIS_ABOVE);
  weft_axis_draw_grid (&self->axis, canvas, cr, LANES_TOP,
                       lane_top (self, self->occupancy->n_lanes) - LANES_TOP);
  for (guint i = 0; i < self->occupancy->n_lanes; i++)
    draw_lane (self, i, canvas, cr);
  for (guint i = 0; bars->len <= MAX_NAMED_BARS && i < bars->len; i++)
    draw_bar_name (self, &g_array_index (bars, WeftStint, i), canvas, cr);
}

static void
free_cores (WeftSection *section)
{
  weft_occupancy_free (((Cores *) section)->occupancy);
  g_free (section);
}

/* Takes @occupancy. */
static Cores *
cores_new (WeftOccupancy *occupancy, const WeftTimeline *timeline, const WeftCanvas *canvas)
{
  static const WeftSectionOps ops = { measure, draw, NULL, free_cores };
  Cores *self = g_new0 (Cores, 1);

  self->section.ops = &ops;
  self->occupancy = occupancy;
  self->axis = weft_axis_fit (canvas, weft_timeline_from_ns (timeline), weft_timeline_to_ns (timeline));
  self->lane_height = occupancy->n_lanes <= MAX_ROOMY_LANES ? 32 : 16;
  self->pitch = self->lane_height + self->lane_height / 5;
  for (guint band = 0; band < WEFT_N_THREAD_COLORS; band++)
    self->bands[band].color = canvas->theme.thread[band];
  self->bands[WEFT_BAND_OTHER_THREADS].color = canvas->theme.other_threads;
  self->bands[WEFT_BAND_LOST].state = WEFT_STATE_COLOR_UNKNOWN;
  return self;
}

/* One row for the sum of @n_occupants. */
static void
add_row (WeftSection *table, WeftBand band, const WeftOccupant *occupants, guint n_occupants)
{
  const WeftThread *thread = occupants->total->thread;
  gint64 running_ns = 0;
  guint64 n_switches = 0;
  guint64 n_crossings = 0;

  for (guint i = 0; i < n_occupants; i++)
    {
      running_ns = weft_add_ns (running_ns, occupants[i].total->state_ns[WEFT_STATE_RUNNING]);
      n_switches += occupants[i].total->n_switches;
      n_crossings += occupants[i].n_crossings;
    }
  weft_listing_take_band_row (
      table, band,
      (char *[]){ n_occupants == 1 ? weft_phrase_task (thread->label, thread->tid)
                                   : weft_phrase_count (n_occupants, "other thread", "other threads"),
                  weft_text_duration (running_ns), weft_text_count (n_switches),
                  weft_text_count (n_crossings),
                  n_switches > 0 ? weft_phrase_percent ((double) n_crossings, (double) n_switches)
                                 : g_strdup ("–") });
}

/* Threads that did not run, and those beyond the table's length, share its last row. */
static guint
count_own_rows (const GArray *occupants)
{
  guint n = 0;

  while (n < MIN (occupants->len, MAX_TABLE_THREADS)
         && g_array_index (occupants, WeftOccupant, n).total->state_ns[WEFT_STATE_RUNNING] > 0)
    n++;
  return n;
}

static GString *
write_caption (const Cores *cores, const WeftTimeline *timeline, const WeftCanvas *canvas)
{
  const WeftOccupancy *occupancy = cores->occupancy;
  const gint64 column_ns = (cores->axis.to_ns - cores->axis.from_ns) / canvas->plot_width;
  g_autofree char *column = weft_text_duration (column_ns);
  GString *caption = g_string_new (NULL);

  if (column_ns > 0)
    g_string_append_printf (caption, "A pixel column is %s, with its threads stacked in proportion. ",
                            column);
  if (occupancy->cpus_per_lane > 1)
    g_string_append_printf (caption, "The %u CPUs are folded into %u lanes, each the mean of up to %u. ",
                            occupancy->n_cpus, occupancy->n_lanes, occupancy->cpus_per_lane);
  g_string_append_printf (caption, "Where a lane is empty, the CPU was idle or ran %s. ",
                          occupancy->occupants->len < weft_timeline_threads (timeline)->len
                              ? "another process or a thread that the filter leaves out"
                              : "another process");
  if (occupancy->has_lost)
    g_string_append (caption, "In hatched time, events were lost or recording was paused. ");
  if (count_own_rows (occupancy->occupants) > WEFT_N_THREAD_COLORS)
    g_string_append_printf (caption, "The %d busiest threads have a colour and the others are grey. ",
                            WEFT_N_THREAD_COLORS);
  g_string_append (caption, "A switch crossed cores when the thread next ran on another CPU.");
  return caption;
}

static WeftSection *
key_new (const Cores *cores, const WeftTimeline *timeline, const WeftCanvas *canvas)
{
  const GArray *occupants = cores->occupancy->occupants;
  const guint n_own_rows = count_own_rows (occupants);
  static const WeftListingColumn columns[] = {
    { "Threads", WEFT_LISTING_CODE },      { "Running", WEFT_LISTING_COST },
    { "Switches", WEFT_LISTING_COUNT },    { "Crossed cores", WEFT_LISTING_COUNT },
    { "Of switches", WEFT_LISTING_COUNT },
  };
  WeftSection *table = weft_listing_new (columns, G_N_ELEMENTS (columns));

  for (guint i = 0; i < MIN (occupants->len, n_own_rows + 1); i++)
    {
      const WeftOccupant *occupant = &g_array_index (occupants, WeftOccupant, i);

      add_row (table, cores->bands[i < n_own_rows ? occupant->band : WEFT_BAND_OTHER_THREADS], occupant,
               i < n_own_rows ? 1 : occupants->len - i);
    }
  weft_listing_take_rest (table, g_string_free (write_caption (cores, timeline, canvas), FALSE));
  return table;
}

static WeftPage *
lay_out (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas, GError **error)
{
  WeftOccupancy *occupancy = weft_occupancy_new (diagnosis, canvas->plot_width, error);
  WeftPage *page;
  Cores *cores;

  if (occupancy == NULL)
    return NULL;
  cores = cores_new (occupancy, diagnosis->timeline, canvas);
  cores->watched_ns = weft_summary_elapsed_ns (diagnosis->summary);
  page = weft_view_begin_page (diagnosis, canvas);
  weft_page_add (page, &cores->section);
  weft_page_add (page, key_new (cores, diagnosis->timeline, canvas));
  weft_page_add (page, weft_footer_new (diagnosis, canvas));
  return page;
}

const WeftView weft_cores_view = { "cores", lay_out };

/* How many CPUs the program, other processes and nobody used, over time. */
#include "render/picture/draw/axis.h"
#include "render/picture/draw/label.h"
#include "render/picture/sections/listing.h"
#include "render/picture/sections/sections.h"
#include "render/picture/sections/usage.h"
#include "render/picture/views/views.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define PLOT_TOP 40
#define PLOT_HEIGHT 280
#define HEADING_MIDDLE 15
#define MAX_BOXES 4000
#define MAX_LEVELS 8
#define GAP 10

typedef struct
{
  WeftSection section;
  WeftUsage *usage;
  WeftBand bands[WEFT_MAX_BANDS];
  WeftAxis axis;
} Plot;

static int
measure (const WeftSection *section G_GNUC_UNUSED, const WeftCanvas *canvas G_GNUC_UNUSED)
{
  return PLOT_TOP + PLOT_HEIGHT + WEFT_AXIS_HEIGHT + GAP;
}

static void
draw_level (const Plot *self, guint n_cpus, const WeftCanvas *canvas, cairo_t *cr)
{
  const int y = PLOT_TOP + PLOT_HEIGHT - (int) (PLOT_HEIGHT * n_cpus / self->usage->n_cpus);
  g_autofree char *text = n_cpus > 0 ? weft_phrase_count (n_cpus, "CPU", "CPUs") : g_strdup ("0");

  weft_label_draw (&(WeftLabel){ text, WEFT_FONT_SMALL, canvas->theme.muted, .align_right = TRUE }, canvas,
                   cr, canvas->plot_left - GAP - 2, y);
  weft_color_fill_box (canvas->theme.muted, cr, canvas->plot_left - GAP / 2, y, GAP / 2, 1);
  if (n_cpus == 0 || n_cpus == self->usage->n_cpus)
    return;
  for (int x = 0; x < canvas->plot_width; x += GAP)
    cairo_rectangle (cr, canvas->plot_left + x, y, 1, 1);
  cairo_fill (cr);
}

static void
draw (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  const Plot *self = (const Plot *) section;
  const WeftStackedArea area = { self->bands,
                                 self->usage->columns,
                                 { canvas->plot_left, PLOT_TOP, canvas->plot_width, PLOT_HEIGHT },
                                 MAX_BOXES };
  guint step = 1;

  weft_label_draw (&(WeftLabel){ "Who used the machine's CPUs", WEFT_FONT_HEADING, canvas->theme.text },
                   canvas, cr, canvas->left, HEADING_MIDDLE);
  weft_stacked_area_draw (&area, &canvas->theme, cr);
  weft_axis_draw (&self->axis, canvas, cr, PLOT_TOP + PLOT_HEIGHT, WEFT_AXIS_BELOW);
  while (step * MAX_LEVELS < self->usage->n_cpus)
    step *= 2;
  /* The top is always labelled, so a level just below it is left out. */
  for (guint level = 0; 2 * level + step < 2 * self->usage->n_cpus; level += step)
    draw_level (self, level, canvas, cr);
  draw_level (self, self->usage->n_cpus, canvas, cr);
}

static void
free_plot (WeftSection *section)
{
  weft_usage_free (((Plot *) section)->usage);
  g_free (section);
}

/* Takes @usage. */
static Plot *
plot_new (WeftUsage *usage, const WeftTimeline *timeline, const WeftCanvas *canvas)
{
  static const WeftSectionOps ops = { measure, draw, NULL, free_plot };
  Plot *self = g_new0 (Plot, 1);

  self->section.ops = &ops;
  self->usage = usage;
  self->axis = weft_axis_fit (canvas, weft_timeline_from_ns (timeline), weft_timeline_to_ns (timeline));
  self->bands[WEFT_USAGE_SELECTED].color = canvas->theme.state[WEFT_STATE_COLOR_RUNNING];
  self->bands[WEFT_USAGE_UNSELECTED].color = canvas->theme.unselected_threads;
  self->bands[WEFT_USAGE_OTHERS].color = canvas->theme.other_processes;
  self->bands[WEFT_USAGE_STOLEN].color = canvas->theme.stolen_cpu;
  self->bands[WEFT_USAGE_IDLE].color = canvas->theme.idle_cpu;
  self->bands[WEFT_USAGE_UNKNOWN].state = WEFT_STATE_COLOR_UNKNOWN;
  return self;
}

static GString *
write_caption (const WeftUsage *usage, const WeftCoverage *coverage)
{
  g_autofree char *reading = weft_text_duration (usage->reading_ns);
  GString *caption = g_string_new ("The program's part is exact, from its switches.");

  if (usage->reading_ns > 0)
    g_string_append_printf (
        caption,
        " The rest is coarse: it is divided as the kernel's counters say, which were read "
        "every %s and move in steps of 10 ms.",
        reading);
  else
    g_string_append (caption,
                     " The kernel's counters were not read in this time, so the rest may have been idle "
                     "or used by other processes.");
  if (usage->has_lost)
    g_string_append (caption, " Hatched time is not known; where events were lost or recording was paused, "
                              "the program may have run in it.");
  else if (usage->reading_ns > 0 && usage->share[WEFT_USAGE_UNKNOWN] > 0)
    g_string_append (caption,
                     " No reading covers the hatched time, which was idle or used by other processes.");
  if (coverage->paused_ns + coverage->absent_ns > coverage->watched_ns / 100)
    g_string_append (caption,
                     " The means cover all the time shown, but the program's part only what was recorded.");
  return caption;
}

static WeftSection *
key_new (const Plot *plot, const WeftSummary *summary)
{
  const WeftUsage *usage = plot->usage;
  const char *const names[WEFT_N_USAGES] = {
    [WEFT_USAGE_SELECTED] = usage->is_filtered ? "The selected threads" : "This program",
    [WEFT_USAGE_UNSELECTED] = "The program's other threads",
    [WEFT_USAGE_OTHERS] = "Other processes and interrupts",
    [WEFT_USAGE_STOLEN] = "Stolen by the hypervisor",
    [WEFT_USAGE_IDLE] = "Idle",
    [WEFT_USAGE_UNKNOWN] = "Not known",
  };
  static const WeftListingColumn columns[] = {
    { "Used by", WEFT_LISTING_CODE },
    { "Mean CPUs", WEFT_LISTING_COST },
    { "Share", WEFT_LISTING_COUNT },
  };
  WeftSection *table = weft_listing_new (columns, G_N_ELEMENTS (columns));

  for (WeftUsageBand band = 0; band < WEFT_N_USAGES; band++)
    if (usage->share[band] > 0 || band == WEFT_USAGE_SELECTED)
      {
        const double n_cpus = usage->share[band] * usage->n_cpus;

        weft_listing_take_band_row (
            table, plot->bands[band],
            (char *[]){ g_strdup (names[band]),
                        n_cpus > 0 && n_cpus < 0.005 ? g_strdup ("<0.01") : g_strdup_printf ("%.2f", n_cpus),
                        weft_phrase_percent (usage->share[band], 1) });
      }
  weft_listing_take_rest (table,
                          g_string_free (write_caption (usage, weft_summary_coverage (summary)), FALSE));
  return table;
}

static WeftPage *
lay_out (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas, GError **error)
{
  WeftUsage *usage = weft_usage_new (diagnosis, canvas->plot_width, error);
  WeftPage *page;
  Plot *plot;

  if (usage == NULL)
    return NULL;
  plot = plot_new (usage, diagnosis->timeline, canvas);
  page = weft_view_begin_page (diagnosis, canvas);
  weft_page_add (page, &plot->section);
  weft_page_add (page, key_new (plot, diagnosis->summary));
  weft_page_add (page, weft_footer_new (diagnosis, canvas));
  return page;
}

const WeftView weft_utilization_view = { "utilization", lay_out };

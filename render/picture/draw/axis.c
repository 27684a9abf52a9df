#include "render/picture/draw/axis.h"

#include "render/picture/draw/label.h"
#include "trace/util/text.h"

#define MINUTE (60 * WEFT_NS_PER_S)
#define HOUR (60 * MINUTE)
#define FIRST_CLOCK_STEP (15 * WEFT_NS_PER_S)

#define MIN_TICK_DISTANCE 64
#define LABEL_GAP 14
#define LABEL_OVERHANG 6
#define TICK_LENGTH 4

/* 1, 2, 5, 10 and so on, but between seconds and hours what divides a clock's face. */
static gint64
next_step (gint64 step_ns)
{
  static const gint64 clock_steps[] = {
    FIRST_CLOCK_STEP, MINUTE / 2, MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, HOUR / 2, HOUR,
  };
  gint64 digit = step_ns >= HOUR ? step_ns / HOUR : step_ns;

  if (step_ns >= 10 * WEFT_NS_PER_S)
    for (gsize i = 0; i < G_N_ELEMENTS (clock_steps); i++)
      if (clock_steps[i] > step_ns)
        return clock_steps[i];
  while (digit >= 10)
    digit /= 10;
  return digit == 2 ? step_ns / 2 * 5 : step_ns * 2;
}

static char *
clock_label (const char *sign, gint64 time_ns)
{
  GString *text = g_string_new (sign);

  if (time_ns >= HOUR)
    g_string_append_printf (text, "%" G_GINT64_FORMAT " h ", time_ns / HOUR);
  if (time_ns % HOUR >= MINUTE)
    g_string_append_printf (text, "%d min ", (int) (time_ns % HOUR / MINUTE));
  if (time_ns % MINUTE > 0)
    g_string_append_printf (text, "%d s ", (int) (time_ns % MINUTE / WEFT_NS_PER_S));
  return g_strchomp (g_string_free (text, FALSE));
}

char *
weft_axis_label (const WeftAxis *self, gint64 time_ns)
{
  static const char *const units[] = { "ns", "µs", "ms", "s" };
  const char *sign = self->is_relative ? "+" : "";
  gint64 unit_ns = 1;
  gsize unit = 0;
  GString *text;

  if (time_ns == 0)
    return g_strdup ("0");
  if (self->step_ns >= FIRST_CLOCK_STEP)
    return clock_label (sign, time_ns);

  for (; unit + 1 < G_N_ELEMENTS (units) && self->to_ns >= unit_ns * 1000; unit++)
    unit_ns *= 1000;
  text = g_string_new (NULL);
  g_string_printf (text, "%s%" G_GINT64_FORMAT "%s", sign, time_ns / unit_ns,
                   self->step_ns % unit_ns != 0 ? "." : "");
  for (gint64 place_ns = unit_ns; self->step_ns % place_ns != 0; place_ns /= 10)
    g_string_append_c (text, (char) ('0' + time_ns % place_ns / (place_ns / 10)));
  g_string_append_printf (text, " %s", units[unit]);
  return g_string_free (text, FALSE);
}

int
weft_axis_column (const WeftAxis *self, const WeftCanvas *canvas, gint64 time_ns)
{
  const double fraction = (double) (time_ns - self->from_ns) / (double) (self->to_ns - self->from_ns);

  return (int) CLAMP (fraction * canvas->plot_width, 0, canvas->plot_width - 1);
}

int
weft_axis_x (const WeftAxis *self, const WeftCanvas *canvas, gint64 time_ns)
{
  return canvas->plot_left + weft_axis_column (self, canvas, time_ns);
}

/* Ticks are numbered in steps from time 0. */
static gint64
first_tick (const WeftAxis *self)
{
  return self->from_ns / self->step_ns + (self->from_ns % self->step_ns != 0);
}

static gint64
last_tick (const WeftAxis *self)
{
  return self->to_ns / self->step_ns;
}

/* Returns the left edge: centred on its tick, but kept out of the columns beside the plot. */
static int
place_label (const WeftCanvas *canvas, int tick_x, int width)
{
  return CLAMP (tick_x - width / 2, canvas->plot_left - LABEL_OVERHANG,
                canvas->plot_left + canvas->plot_width + LABEL_OVERHANG - width);
}

static gboolean
labels_fit (const WeftAxis *self, const WeftCanvas *canvas)
{
  int free_x = 0;

  if ((double) self->step_ns / (double) (self->to_ns - self->from_ns) * canvas->plot_width
      < MIN_TICK_DISTANCE)
    return FALSE;
  for (gint64 i = 0; i <= last_tick (self) - first_tick (self); i++)
    {
      const gint64 time_ns = (first_tick (self) + i) * self->step_ns;
      g_autofree char *text = weft_axis_label (self, time_ns);
      const int width = weft_label_width (&(WeftLabel){ text, WEFT_FONT_SMALL }, canvas);
      const int x = place_label (canvas, weft_axis_x (self, canvas, time_ns), width);

      if (x < free_x)
        return FALSE;
      free_x = x + width + LABEL_GAP;
    }
  return TRUE;
}

static WeftAxis
widen_step (WeftAxis self, const WeftCanvas *canvas)
{
  while (self.step_ns < G_MAXINT64 / 3 && !labels_fit (&self, canvas))
    self.step_ns = next_step (self.step_ns);
  return self;
}

WeftAxis
weft_axis_fit (const WeftCanvas *canvas, gint64 from_ns, gint64 to_ns)
{
  return widen_step ((WeftAxis){ from_ns, to_ns, 1 }, canvas);
}

WeftAxis
weft_axis_fit_relative (const WeftCanvas *canvas, gint64 length_ns)
{
  return widen_step ((WeftAxis){ 0, length_ns, 1, TRUE }, canvas);
}

void
weft_axis_draw (const WeftAxis *self, const WeftCanvas *canvas, cairo_t *cr, int y, WeftAxisSide side)
{
  const int tick_y = side == WEFT_AXIS_ABOVE ? y + WEFT_AXIS_HEIGHT - TICK_LENGTH : y;
  const int text_y = y + (WEFT_AXIS_HEIGHT + (side == WEFT_AXIS_ABOVE ? -TICK_LENGTH : TICK_LENGTH)) / 2;

  for (gint64 i = 0; i <= last_tick (self) - first_tick (self); i++)
    {
      const gint64 time_ns = (first_tick (self) + i) * self->step_ns;
      g_autofree char *text = weft_axis_label (self, time_ns);
      const WeftLabel label = { text, WEFT_FONT_SMALL, canvas->theme.muted };
      const int x = weft_axis_x (self, canvas, time_ns);

      weft_color_fill_box (canvas->theme.muted, cr, x, tick_y, 1, TICK_LENGTH);
      weft_label_draw (&label, canvas, cr, place_label (canvas, x, weft_label_width (&label, canvas)),
                       text_y);
    }
}

void
weft_axis_draw_grid (const WeftAxis *self, const WeftCanvas *canvas, cairo_t *cr, int y, int height)
{
  for (gint64 i = 0; i <= last_tick (self) - first_tick (self); i++)
    weft_color_fill_box (canvas->theme.rule, cr,
                         weft_axis_x (self, canvas, (first_tick (self) + i) * self->step_ns), y, 1, height);
}

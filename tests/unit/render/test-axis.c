#include "render/picture/draw/axis.h"
#include "render/picture/model/bins.h"
#include "tests/unit/render/picture.h"

#define S WEFT_NS_PER_S

static const struct
{
  int width;
  gint64 from_ns;
  gint64 to_ns;
  const char *labels;
} ranges[] = {
  { 1200, 0, 2 * S, "0|0.2 s|0.4 s|0.6 s|0.8 s|1.0 s|1.2 s|1.4 s|1.6 s|1.8 s|2.0 s|" },
  { 800, 0, MS, "0|0.2 ms|0.4 ms|0.6 ms|0.8 ms|1.0 ms|" },
  { 800, 0, 3600 * S, "0|10 min|20 min|30 min|40 min|50 min|1 h|" },
  { 860, 50 * S, 130 * S, "1 min|1 min 15 s|1 min 30 s|1 min 45 s|2 min|" },
  { 800, 1234 * MS, 1290 * MS, "1.24 s|1.25 s|1.26 s|1.27 s|1.28 s|1.29 s|" },
  { 800, 3599 * S, 3599 * S + MS, "3599.0000 s|3599.0005 s|3599.0010 s|" },
  { 800, 7, 9, "7 ns|8 ns|9 ns|" },
  { 640, 0, G_MAXINT64, "0|1000000 h|2000000 h|" },
};

START_TEST (ticks_are_round_and_carry_their_unit)
{
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (ranges[_i].width, "light", NULL);
  const WeftAxis axis = weft_axis_fit (canvas, ranges[_i].from_ns, ranges[_i].to_ns);
  g_autoptr (GString) labels = g_string_new (NULL);

  for (gint64 tick = axis.from_ns / axis.step_ns; tick <= axis.to_ns / axis.step_ns; tick++)
    if (tick * axis.step_ns >= axis.from_ns)
      {
        g_autofree char *label = weft_axis_label (&axis, tick * axis.step_ns);

        g_string_append_printf (labels, "%s|", label);
      }
  ck_assert_str_eq (labels->str, ranges[_i].labels);
}
END_TEST

START_TEST (a_time_lies_on_the_column_that_bins_it)
{
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (1200, "light", NULL);
  g_autoptr (WeftBins) bins = weft_bins_new (S, 3 * S, canvas->plot_width);
  const WeftAxis axis = weft_axis_fit (canvas, S, 3 * S);

  weft_bins_add (bins, WEFT_STATE_COLOR_DEVICE, 1700 * MS, 1700 * MS + US);
  weft_bins_finish (bins);
  ck_assert_double_gt (weft_bins_get (bins, weft_axis_x (&axis, canvas, 1700 * MS) - canvas->plot_left,
                                      WEFT_STATE_COLOR_DEVICE),
                       0);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, ticks_are_round_and_carry_their_unit, 0, G_N_ELEMENTS (ranges));
  tcase_add_test (tests, a_time_lies_on_the_column_that_bins_it);
}

#include "render/picture/views/diff.h"
#include "tests/unit/render/picture.h"

#define N_NOISY_THREADS 32

/* Its threads change state at random about once a pixel, or run throughout if there is only one. */
static WeftRecording *
record (const char *name, int n_threads, gint64 length_ns)
{
  static const WeftState waits[] = { WEFT_STATE_READY, WEFT_STATE_SYNC, WEFT_STATE_IO, WEFT_STATE_SLEEP };
  g_autoptr (Builder) builder = builder_new (name);
  g_autoptr (GRand) dice = g_rand_new_with_seed (1);
  gboolean is_waiting[N_NOISY_THREADS] = { FALSE };

  for (int i = 0; i < n_threads; i++)
    builder_found (builder, 0, BUILDER_PID + i, "worker");
  for (int i = 0; i < n_threads; i++)
    builder_state (builder, 0, BUILDER_PID + i, WEFT_SCHED_RUNNING);
  for (gint64 time_ns = 1; n_threads > 1 && time_ns < length_ns; time_ns += length_ns / 1500 / n_threads)
    {
      const int i = g_rand_int_range (dice, 0, n_threads);

      if (is_waiting[i])
        builder_in (builder, time_ns, BUILDER_PID + i);
      else
        builder_enter (builder, time_ns, BUILDER_PID + i, waits[g_rand_int (dice) % G_N_ELEMENTS (waits)]);
      is_waiting[i] = !is_waiting[i];
    }
  return builder_finish (builder, length_ns);
}

/* Draws a run of 400 ms beside one of 100 ms. Returns: (transfer full): the PNG, loaded. */
static cairo_surface_t *
draw (int n_threads, const WeftCanvas *canvas)
{
  g_autoptr (WeftRecording) slow = record ("slow", n_threads, 400 * MS);
  g_autoptr (WeftRecording) fast = record ("fast", n_threads, 100 * MS);
  g_autoptr (WeftTimeline) slow_timeline = weft_timeline_new (slow, &WEFT_FILTER_ALL, NULL);
  g_autoptr (WeftTimeline) fast_timeline = weft_timeline_new (fast, &WEFT_FILTER_ALL, NULL);
  g_autoptr (WeftDiagnosis) before = weft_diagnosis_new (slow_timeline, NULL);
  g_autoptr (WeftDiagnosis) after = weft_diagnosis_new (fast_timeline, NULL);
  g_autoptr (WeftDiff) diff = weft_diff_new (before, after, WEFT_DIFF_NO_LIMIT);
  g_autoptr (WeftPage) page = weft_diff_page_new (diff, (const char *const[]){ "<a>", "b" }, canvas, NULL);
  g_autoptr (GString) svg = weft_page_encode (page, WEFT_FORMAT_SVG, NULL);
  g_autoptr (GString) png = weft_page_encode (page, WEFT_FORMAT_PNG, NULL);
  g_autofree char *path = scratch_path ("diff.png");

  assert_contains (svg->str, "Before: &lt;a&gt;: 400 ms");
  ck_assert_uint_le (svg->len, 1000000);
  ck_assert_uint_le (png->len, 1000000);
  ck_assert (g_file_set_contents (path, png->str, (gssize) png->len, NULL));
  return cairo_image_surface_create_from_png (path);
}

START_TEST (runs_share_one_time_scale)
{
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (WEFT_DEFAULT_WIDTH, WEFT_DEFAULT_THEME, NULL);
  cairo_surface_t *image = draw (1, canvas);
  int widths[WEFT_N_SIDES] = { 0 };

  for (int y = 0; y < cairo_image_surface_get_height (image); y++)
    {
      int width = 0;

      while (image_pixel (image, canvas->plot_left + width, y)
             == canvas->theme.state[WEFT_STATE_COLOR_RUNNING])
        width++;
      if (width > canvas->plot_width / 10)
        widths[widths[WEFT_BEFORE] == 0 ? WEFT_BEFORE : WEFT_AFTER] = width;
    }
  cairo_surface_destroy (image);
  ck_assert_int_eq (widths[WEFT_BEFORE], canvas->plot_width);
  ck_assert_int_le (ABS (widths[WEFT_AFTER] - canvas->plot_width / 4), 1);
}
END_TEST

START_TEST (noise_stays_small)
{
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (WEFT_DEFAULT_WIDTH, WEFT_DEFAULT_THEME, NULL);
  cairo_surface_t *image = draw (N_NOISY_THREADS, canvas);

  ck_assert_int_le (cairo_image_surface_get_height (image), 4000);
  cairo_surface_destroy (image);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, runs_share_one_time_scale);
  tcase_add_test (tests, noise_stays_small);
}

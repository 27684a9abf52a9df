#include "render/picture/draw/strip.h"
#include "tests/unit/render/picture.h"

#define WIDTH 400
#define HEIGHT 15
#define RANGE_NS (4000 * MS)

static void
read_back (WeftBins *bins, guint max_boxes, double shares[WEFT_N_STATE_COLORS])
{
  cairo_surface_t *image = cairo_image_surface_create (CAIRO_FORMAT_RGB24, WIDTH, HEIGHT);
  cairo_t *cr = cairo_create (image);
  WeftTheme theme;

  ck_assert (weft_theme_load (&theme, "light", NULL));
  weft_bins_finish (bins);
  weft_strip_draw (&(WeftStrip){ 0, 0, HEIGHT, max_boxes }, bins, &theme, cr);
  image_shares (image, &theme, (cairo_rectangle_int_t){ 0, 0, WIDTH, HEIGHT }, shares);
  cairo_destroy (cr);
  cairo_surface_destroy (image);
}

START_TEST (a_span_is_split_over_the_columns_that_it_touches)
{
  g_autoptr (WeftBins) bins = weft_bins_new (100, 500, 4);
  const double expected[] = { 0.75, 1, 1.5, 1 };

  weft_bins_add (bins, WEFT_STATE_COLOR_LOCK, 125, 350);
  weft_bins_add (bins, WEFT_STATE_COLOR_LOCK, 300, 9000);
  weft_bins_finish (bins);
  for (int column = 0; column < 4; column++)
    ck_assert_double_eq (weft_bins_get (bins, column, WEFT_STATE_COLOR_LOCK), expected[column]);
}
END_TEST

/* They are 2% of every column, which is less than half a pixel. */
START_TEST (a_million_tiny_waits_keep_their_share)
{
  g_autoptr (WeftBins) bins = weft_bins_new (0, 1000000 * (100 * US), WIDTH);
  double shares[WEFT_N_STATE_COLORS];

  for (gint64 at = 0; at < 1000000 * (100 * US); at += 100 * US)
    {
      weft_bins_add (bins, WEFT_STATE_COLOR_LOCK, at, at + 2 * US);
      weft_bins_add (bins, WEFT_STATE_COLOR_RUNNING, at + 2 * US, at + 100 * US);
    }
  read_back (bins, G_MAXUINT, shares);
  ck_assert_double_eq_tol (shares[WEFT_STATE_COLOR_LOCK], 0.02, 0.0005);
  ck_assert_double_eq_tol (shares[WEFT_STATE_COLOR_LOCK] + shares[WEFT_STATE_COLOR_RUNNING], 1, 1e-9);
}
END_TEST

START_TEST (random_states_keep_their_shares)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (_i);
  g_autoptr (WeftBins) bins = weft_bins_new (0, RANGE_NS, WIDTH);
  const int longest_ns = 50 * US << _i;
  double expected[WEFT_N_STATE_COLORS] = { 0 };
  double shares[WEFT_N_STATE_COLORS];

  for (gint64 at = 0, length; at < RANGE_NS; at += length)
    {
      const WeftStateColor state = g_rand_int_range (random, 0, WEFT_N_STATE_COLORS);

      length = g_rand_int_range (random, 1, longest_ns);
      length = MIN (length, RANGE_NS - at);
      weft_bins_add (bins, state, at, at + length);
      expected[state] += (double) length / RANGE_NS;
    }
  read_back (bins, _i % 2 == 0 ? 0 : G_MAXUINT, shares);
  for (WeftStateColor state = 0; state < WEFT_N_STATE_COLORS; state++)
    ck_assert_double_eq_tol (shares[state], expected[state], 0.005);
}
END_TEST

START_TEST (overlapping_threads_share_the_height)
{
  g_autoptr (WeftBins) bins = weft_bins_new (0, RANGE_NS, WIDTH);
  double shares[WEFT_N_STATE_COLORS];

  for (int thread = 0; thread < 5; thread++)
    weft_bins_add (bins, thread == 0 ? WEFT_STATE_COLOR_RUNNING : WEFT_STATE_COLOR_DEVICE, 0, RANGE_NS);
  read_back (bins, G_MAXUINT, shares);
  ck_assert_double_eq_tol (shares[WEFT_STATE_COLOR_RUNNING], 0.2, 1e-9);
  ck_assert_double_eq_tol (shares[WEFT_STATE_COLOR_DEVICE], 0.8, 1e-9);
}
END_TEST

START_TEST (the_briefest_thread_leaves_a_pixel)
{
  g_autoptr (WeftBins) bins = weft_bins_new (0, RANGE_NS, WIDTH);
  double shares[WEFT_N_STATE_COLORS];

  weft_bins_add (bins, WEFT_STATE_COLOR_RUNNING, MS, MS + US);
  read_back (bins, G_MAXUINT, shares);
  ck_assert_double_eq_tol (shares[WEFT_STATE_COLOR_RUNNING] * WIDTH * HEIGHT, 1, 1e-9);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, a_span_is_split_over_the_columns_that_it_touches);
  tcase_add_test (tests, a_million_tiny_waits_keep_their_share);
  tcase_add_loop_test (tests, random_states_keep_their_shares, 0, 14);
  tcase_add_test (tests, overlapping_threads_share_the_height);
  tcase_add_test (tests, the_briefest_thread_leaves_a_pixel);
}

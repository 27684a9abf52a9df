#include "tests/unit/render/relay.h"

START_TEST (arrows_come_with_zooming_in)
{
  g_autoptr (WeftRecording) recording = relay_record (3, 2000, MS, "bank_lock", NULL);
  const WeftFilter filter = { .from_ns = 100 * MS, .to_ns = 110 * MS };
  g_autoptr (Picture) whole = picture_of_view (&weft_threads_view, recording, NULL, 1200, "light");
  g_autoptr (Picture) part = picture_of_view (&weft_threads_view, recording, &filter, 1200, "light");

  assert_contains (whole->svg, "zoom in, as with --from ");
  ck_assert_ptr_null (strstr (whole->svg, "Arrows are wake-ups"));
  assert_contains (part->svg, "Arrows are wake-ups");
  ck_assert_ptr_null (strstr (part->svg, "zoom in"));
}
END_TEST

/* The y of the last line that has the colour of text for 100 px from that part of the plot; or 0. */
static int
find_mark (const Picture *picture, double fraction)
{
  const WeftCanvas *canvas = picture->canvas;
  const int x = canvas->plot_left + (int) (fraction * canvas->plot_width);
  int y = cairo_image_surface_get_height (picture->image) - 1;

  while (y > 0
         && image_count (picture->image, (cairo_rectangle_int_t){ x, y, 100, 1 }, canvas->theme.text) < 100)
    y--;
  return y;
}

START_TEST (the_path_underlines_whoever_holds_the_lock)
{
  g_autoptr (WeftRecording) recording = relay_record (2, 3, 100 * MS, "bank_lock", NULL);
  g_autoptr (Picture) picture =
      picture_of_view (&weft_threads_view, recording, NULL, 1200, _i ? "dark" : "light");
  const int first_y = find_mark (picture, 0.1);

  ck_assert_int_gt (first_y, 0);
  ck_assert_int_gt (find_mark (picture, 0.4), first_y);
  ck_assert_int_eq (find_mark (picture, 0.7), first_y);
  assert_contains (picture->svg, "Critical path: ");
}
END_TEST

START_TEST (many_lanes_with_names_and_arrows_stay_in_bounds)
{
  g_autofree char *name = g_strnfill (300, 'i');
  g_autoptr (WeftRecording) recording = relay_record (_i ? 5000 : 78, 70, MS, name, name);
  g_autoptr (Picture) picture = picture_of_view (&weft_threads_view, recording, NULL, 1200, "light");

  ck_assert_int_le (cairo_image_surface_get_height (picture->image), 4000);
  ck_assert_uint_le (g_bytes_get_size (picture->png), 1000000);
  ck_assert_uint_le (strlen (picture->svg), 1000000);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, arrows_come_with_zooming_in);
  tcase_add_loop_test (tests, the_path_underlines_whoever_holds_the_lock, 0, 2);
  tcase_add_loop_test (tests, many_lanes_with_names_and_arrows_stay_in_bounds, 0, 2);
}

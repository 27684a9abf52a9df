#include "render/picture/sections/milestones.h"
#include "tests/unit/render/relay.h"

#define END_NS (1000 * MS)

static void
add_span (Builder *b, gint64 start_ns, gint64 end_ns, int tid)
{
  builder_mark (b, start_ns, tid, WEFT_MARK_SPAN_BEGIN, "<request>");
  builder_mark (b, end_ns, tid, WEFT_MARK_SPAN_END, "");
}

static int
x_at (const Picture *picture, gint64 time_ns)
{
  return weft_axis_x (&(WeftAxis){ 0, END_NS }, picture->canvas, time_ns);
}

START_TEST (the_slow_span_lies_under_its_thread_at_its_time)
{
  g_autoptr (Builder) b = relay_begin (2);
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) picture = NULL;
  cairo_rectangle_int_t above, below, box;

  for (int i = 1; i <= 5; i++)
    add_span (b, 10 * MS * i, (10 * i + 5) * MS, 100);
  add_span (b, 400 * MS, 700 * MS, 100);
  recording = builder_finish (b, END_NS);
  picture = picture_of_view (&weft_threads_view, recording, NULL, WEFT_DEFAULT_WIDTH, "light");
  /* The first band is the legend. */
  above = picture_find_band (picture, 1);
  below = picture_find_band (picture, 2);
  box = (cairo_rectangle_int_t){ picture->canvas->plot_left, above.y + above.height,
                                 picture->canvas->plot_width };
  box.height = below.y - box.y;
  for (int x = box.x; x < box.x + box.width; x++)
    ck_assert_int_eq (image_count (picture->image, (cairo_rectangle_int_t){ x, box.y, 1, box.height },
                                   picture->canvas->theme.warning)
                          > 0,
                      x >= x_at (picture, 400 * MS) && x < x_at (picture, 700 * MS));
  assert_contains (picture->svg, "“&lt;request&gt;” (300 ms)");
}
END_TEST

START_TEST (a_flood_of_spans_makes_a_small_picture)
{
  g_autoptr (Builder) b = relay_begin (1);
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) picture = NULL;

  for (gint64 time_ns = MS; time_ns < END_NS - MS; time_ns += 20 * US)
    {
      add_span (b, time_ns, time_ns + 10 * US, 100);
      builder_mark (b, time_ns + 15 * US, 100, WEFT_MARK_FLAG, "flag");
    }
  for (int depth = 0; depth < 100; depth++)
    builder_mark (b, END_NS - MS, 100, WEFT_MARK_SPAN_BEGIN, "deep");
  recording = builder_finish (b, END_NS);
  picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");
  ck_assert_uint_lt (strlen (picture->svg), 300000);
  ck_assert_int_lt (cairo_image_surface_get_height (picture->image), 800);
  assert_contains (picture->svg, "96 spans have no row");
}
END_TEST

START_TEST (labels_of_marks_meet_no_other_label_or_line)
{
  g_autoptr (Builder) b = relay_begin (1);
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (WEFT_DEFAULT_WIDTH, "light", NULL);
  g_autoptr (GRand) random = g_rand_new_with_seed ((guint32) _i);
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (WeftTimeline) timeline = NULL;
  g_autoptr (WeftDiagnosis) diagnosis = NULL;
  g_autoptr (GArray) milestones = NULL;
  guint n_labels = 0;

  for (gint64 time_ns = MS; time_ns < END_NS; time_ns += US * g_rand_int_range (random, 1, 200000 >> 2 * _i))
    builder_mark (b, time_ns, 0, WEFT_MARK_INSTANT, "the cache is warm");
  recording = builder_finish (b, END_NS);
  timeline = weft_timeline_new (recording, &WEFT_FILTER_ALL, NULL);
  diagnosis = weft_diagnosis_new (timeline, NULL);
  milestones = weft_milestones_new (diagnosis->marks, &(WeftAxis){ 0, END_NS }, canvas);
  for (guint i = 0; i < milestones->len; i++)
    {
      const WeftMilestone *a = &g_array_index (milestones, WeftMilestone, i);

      if (a->level == 0)
        continue;
      n_labels++;
      ck_assert_int_le (a->x + a->width, canvas->right);
      for (const WeftMilestone *later = a + 1; later < a + (milestones->len - i); later++)
        ck_assert (later->x > a->x + a->width || later->level < a->level);
    }
  ck_assert_uint_ge (n_labels, 5);
}
END_TEST

START_TEST (a_lanes_percentages_leave_paused_time_out)
{
  g_autoptr (Builder) b = relay_begin (2);
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) picture = NULL;

  builder_put (b, 0, (WeftRecord){ WEFT_RECORD_PAUSE, .pause = { 101, 1 } });
  builder_put (b, 250 * MS, (WeftRecord){ WEFT_RECORD_PAUSE, .pause = { 100, 1 } });
  recording = builder_finish (b, END_NS);
  picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");
  assert_contains (picture->svg, "1.00 s (250 ms recorded)");
  assert_contains (picture->svg, "worker-0 (100): run 100%. worker-1 (101): run –.");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, the_slow_span_lies_under_its_thread_at_its_time);
  tcase_add_test (tests, a_flood_of_spans_makes_a_small_picture);
  tcase_add_test (tests, a_lanes_percentages_leave_paused_time_out);
  tcase_add_loop_test (tests, labels_of_marks_meet_no_other_label_or_line, 0, 5);
}

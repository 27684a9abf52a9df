#include <json-glib/json-glib.h>

#include "render/picture/sections/figures.h"
#include "render/text/report.h"
#include "tests/unit/render/picture.h"

#define ROOMY_LANE_HEIGHT 21
#define MAX_BYTES 1000000
#define MAX_HEIGHT 4000

/* Each thread takes turns of running and waiting, in random states and for random parts of a turn. */
static WeftRecording *
record_noise (int n_threads, int n_turns, gint64 turn_ns)
{
  g_autoptr (Builder) builder = builder_new ("noise");
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  const gint64 slot_ns = turn_ns / 4;

  for (int i = 0; i < n_threads; i++)
    builder_born (builder, 0, 100 + i, "background-pool");
  for (gint64 at = slot_ns; at < n_turns * turn_ns; at += slot_ns)
    for (int i = 0; i < n_threads; i++)
      if (at % turn_ns == slot_ns)
        builder_in (builder, at + i, 100 + i);
      else if (at % turn_ns == (2 + (at / turn_ns * 7 / 3 + i) % 2) * slot_ns)
        builder_enter (builder, at + i, 100 + i,
                       g_rand_int_range (random, WEFT_STATE_READY, WEFT_STATE_PAUSED));
  return builder_finish (builder, n_turns * turn_ns);
}

/* Each state's share of the first thread's time, as the JSON report has it. */
static void
read_json_shares (WeftRecording *recording, const WeftFilter *filter, double shares[WEFT_N_STATES])
{
  g_autoptr (WeftTimeline) timeline = weft_timeline_new (recording, filter, NULL);
  g_autoptr (WeftDiagnosis) diagnosis = weft_diagnosis_new (timeline, NULL);
  g_autoptr (JsonNode) report = NULL;
  JsonObject *thread;
  char *text;
  size_t size;
  FILE *out = open_memstream (&text, &size);

  weft_report_json (diagnosis, out);
  ck_assert_int_eq (fclose (out), 0);
  report = json_from_string (text, NULL);
  free (text);
  thread = json_array_get_object_element (
      json_object_get_array_member (json_node_get_object (report), "threads"), 0);
  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    shares[state] = (double) json_object_get_int_member (json_object_get_object_member (thread, "state_ns"),
                                                         weft_state_name (state))
                    / (double) (json_object_get_int_member (thread, "end_ns")
                                - json_object_get_int_member (thread, "start_ns"));
}

static cairo_rectangle_int_t
find_lane (const Picture *picture)
{
  const cairo_rectangle_int_t lane = picture_find_band (picture, 0);

  ck_assert_int_eq (lane.height, ROOMY_LANE_HEIGHT);
  return lane;
}

START_TEST (a_lane_shows_the_shares_of_the_json_report)
{
  g_autoptr (WeftRecording) recording = record_noise (2, 3000, MS);
  g_auto (WeftFilter) filter = { _i * 700 * MS, _i == 0 ? G_MAXINT64 : 720 * MS,
                                 g_strsplit ("101", ",", -1) };
  g_autoptr (Picture) picture = picture_new (recording, &filter, 640, _i == 0 ? "light" : "dark");
  double expected[WEFT_N_STATES];
  double shares[WEFT_N_STATE_COLORS];
  double waiting = 0;

  read_json_shares (recording, &filter, expected);
  image_shares (picture->image, &picture->canvas->theme, find_lane (picture), shares);
  for (WeftStateColor color = WEFT_STATE_COLOR_LOCK; color <= WEFT_STATE_COLOR_IDLE; color++)
    waiting += shares[color];
  ck_assert_double_eq_tol (shares[WEFT_STATE_COLOR_RUNNING], expected[WEFT_STATE_RUNNING], 0.005);
  ck_assert_double_eq_tol (shares[WEFT_STATE_COLOR_READY], expected[WEFT_STATE_READY], 0.005);
  ck_assert_double_eq_tol (waiting, 1 - expected[WEFT_STATE_RUNNING] - expected[WEFT_STATE_READY], 0.01);
  assert_contains (picture->svg, _i == 0 ? "3.00 s · 1 of 2 threads · 4 CPUs" : "20.0 ms of 3.00 s");
}
END_TEST

START_TEST (the_same_recording_gives_the_same_bytes)
{
  g_autoptr (WeftRecording) recording = record_noise (8, 1000, MS);
  g_autoptr (Picture) first = picture_new (recording, NULL, 1200, "light");
  g_autoptr (Picture) second = picture_new (recording, NULL, 1200, "light");

  assert_contains (first->svg, "<image");
  ck_assert (g_bytes_equal (first->png, second->png));
  ck_assert (strcmp (first->svg, second->svg) == 0);
}
END_TEST

static void
assert_in_bounds (const Picture *picture)
{
  ck_assert_uint_le (g_bytes_get_size (picture->png), MAX_BYTES);
  ck_assert_uint_le (strlen (picture->svg), MAX_BYTES);
  ck_assert_int_le (cairo_image_surface_get_height (picture->image), MAX_HEIGHT);
}

START_TEST (the_most_lanes_full_of_noise_stay_in_bounds)
{
  g_autoptr (WeftRecording) recording = record_noise (WEFT_MAX_ROWS, 2000, MS);
  g_autoptr (Picture) picture =
      picture_of_view (&weft_threads_view, recording, NULL, WEFT_DEFAULT_WIDTH, "light");

  assert_in_bounds (picture);
  assert_contains (picture->svg, "160,000 switches");
}
END_TEST

/* 200 threads live throughout, of which only the last ever runs; 5,000 more come and go, two at a time. */
static WeftRecording *
record_crowd (void)
{
  g_autoptr (Builder) builder = builder_new ("crowd");

  for (int i = 0; i < 200; i++)
    builder_found (builder, 0, 100 + i, i < 199 ? "idle" : "busy");
  for (int i = 0; i < 199; i++)
    builder_state (builder, 1, 100 + i, WEFT_SCHED_SLEEPING);
  builder_state (builder, 1, 299, WEFT_SCHED_RUNNING);
  for (int i = 0; i < 5002; i++)
    {
      if (i >= 2)
        builder_exit (builder, (i + 1) * MS, 1000 + i - 2);
      if (i >= 5000)
        continue;
      builder_born (builder, (i + 1) * MS, 1000 + i, "job");
      builder_in (builder, (i + 1) * MS + US, 1000 + i);
    }
  return builder_finish (builder, 5010 * MS);
}

START_TEST (a_crowd_keeps_the_busiest_and_counts_the_rest)
{
  g_autoptr (WeftRecording) recording = record_crowd ();
  g_autoptr (Picture) picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");

  assert_in_bounds (picture);
  assert_contains (picture->svg, "5,200 threads");
  assert_contains (picture->svg, "busy (299): run 100%");
  assert_contains (picture->svg, "5,000 short-lived threads, sharing lanes. 2,500 × job");
  assert_contains (picture->svg, "idle ×198");
}
END_TEST

START_TEST (longer_lives_do_not_take_the_rows_of_brief_ones)
{
  g_autoptr (Builder) builder = builder_new ("mixed");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) picture = NULL;

  for (int i = 0; i < 100; i++)
    builder_born (builder, 600 * MS, 100 + i, "late");
  for (int i = 0; i < 300; i++)
    {
      builder_born (builder, (601 + i) * MS, 1000 + i, "job");
      builder_exit (builder, (601 + i) * MS + US, 1000 + i);
    }
  recording = builder_finish (builder, 1000 * MS);
  picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");
  assert_contains (picture->svg, "307 short-lived threads, sharing lanes. 300 × job");
}
END_TEST

START_TEST (brief_threads_share_lanes_even_when_all_would_fit)
{
  g_autoptr (Builder) builder = builder_new ("script");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) picture = NULL;

  for (int i = 0; i < 10; i++)
    builder_born (builder, 0, 100 + i, "worker");
  for (int i = 0; i < 20; i++)
    {
      builder_born (builder, (1 + i) * MS, 1000 + i, "job");
      builder_exit (builder, (1 + i) * MS + US, 1000 + i);
    }
  recording = builder_finish (builder, 1000 * MS);
  picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");
  assert_contains (picture->svg,
                   "worker ×9: run 0%, ready 100%. 20 short-lived threads, sharing lanes. 20 × job");
}
END_TEST

START_TEST (threads_are_grouped_by_process)
{
  g_autoptr (Builder) builder = builder_new ("groups");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) picture = NULL;

  for (int i = 0; i < WEFT_MAX_ROWS; i++)
    {
      builder->pid = 100 + i % (WEFT_MAX_ROWS / 2);
      builder_born (builder, i, 100 + i, i < WEFT_MAX_ROWS / 2 ? "server" : "helper");
    }
  recording = builder_finish (builder, MS);
  picture = picture_of_view (&weft_threads_view, recording, NULL, WEFT_MIN_WIDTH, "light");
  assert_in_bounds (picture);
  assert_contains (picture->svg, "80 threads in 40 processes");
  assert_contains (picture->svg, "server, pid 100. server (100): run 0%, ready 100%. helper (140)");
}
END_TEST

START_TEST (sleepers_of_an_imported_trace_are_drawn_quietly)
{
  g_autoptr (Builder) builder = builder_new ("imported");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) picture = NULL;

  weft_writer_set_text (builder->writer, WEFT_PROPERTY_ENGINE, WEFT_ENGINE_IMPORT);
  for (builder->pid = 100; builder->pid < 110; builder->pid++)
    builder_found (builder, 0, builder->pid, "daemon");
  for (int i = 0; i < 10; i++)
    builder_state (builder, 1, 100 + i, i == 0 ? WEFT_SCHED_RUNNING : WEFT_SCHED_SLEEPING);
  recording = builder_finish (builder, 1000 * MS);
  picture = picture_new (recording, NULL, 800, "light");
  assert_contains (picture->svg, "idle 100%");
  ck_assert_ptr_null (strstr (picture->svg, "wait 100%"));
  assert_contains (picture->svg, "10 threads · 4 CPUs");
}
END_TEST

START_TEST (the_footer_tells_origin_cost_loss_and_limits)
{
  g_autoptr (Builder) builder = builder_new ("footer");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) picture = NULL;

  weft_writer_set_text (builder->writer, WEFT_PROPERTY_KERNEL, "6.1.0");
  weft_writer_set_text (builder->writer, WEFT_PROPERTY_ARCH, "aarch64");
  weft_writer_set_number (builder->writer, WEFT_PROPERTY_ATTACHED, 1);
  weft_writer_set_number (builder->writer, WEFT_PROPERTY_COLLECTOR_CPU, 40 * MS);
  weft_writer_add_limit (builder->writer, "Wake-ups are invisible.");
  builder_born (builder, 0, 100, "main");
  builder_in (builder, MS, 100);
  builder_enter (builder, 2 * MS, 100, WEFT_STATE_IO);
  builder_gap (builder, 500 * MS, 600 * MS, 1234);
  recording = builder_finish (builder, (_i == 0 ? 1000 : 10000) * MS);
  picture = picture_new (recording, NULL, 800, "light");
  assert_contains (
      picture->svg,
      "1,234 events lost. host testhost · Linux 6.1.0 · aarch64 · attached · perf engine · 1 switch · ");
  assert_contains (picture->svg,
                   _i == 0 ? "collector used 40.0 ms of CPU (with start-up). Wake-ups are invisible."
                           : "collector used 0.4% of one CPU. Wake-ups are invisible.");
}
END_TEST

START_TEST (figures_keep_their_order_whichever_is_greater)
{
  g_autoptr (Builder) builder = builder_new ("figures");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) picture = NULL;

  builder_crew (builder, 1, "main");
  builder_enter (builder, 10 * MS, 100, WEFT_STATE_IO);
  builder_wake (builder, (_i == 0 ? 30 : 80) * MS, 100, 0, NULL);
  recording = builder_finish (builder, 100 * MS);
  picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");
  assert_contains (picture->svg, _i == 0 ? "run 10%, ready 70%, disk 20%" : "run 10%, ready 20%, disk 70%");
}
END_TEST

/* A narrow page has room for one kind of wait, and the thread spends more on waking up than on the disk. */
START_TEST (what_the_headline_is_about_has_a_figure)
{
  g_autoptr (Builder) builder = builder_new ("subject");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (WeftTimeline) timeline = NULL;
  g_autoptr (WeftDiagnosis) diagnosis = NULL;
  g_autoptr (WeftRows) rows = NULL;
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (WEFT_MIN_WIDTH, "light", NULL);
  g_autoptr (GString) text = g_string_new (NULL);
  WeftFigures figures;

  builder_crew (builder, 1, "main");
  builder_enter (builder, 10 * MS, 100, WEFT_STATE_IO);
  builder_wake (builder, 30 * MS, 100, 0, NULL);
  recording = builder_finish (builder, 100 * MS);
  timeline = weft_timeline_new (recording, &WEFT_FILTER_ALL, NULL);
  diagnosis = weft_diagnosis_new (timeline, NULL);
  rows = weft_rows_new (diagnosis, WEFT_ROWS_BRIEF, canvas->plot_width, NULL);
  figures = weft_figures_choose (rows, _i ? &(WeftFinding){ WEFT_FINDING_SLOW_IO } : NULL, canvas);
  weft_figures_describe (&figures, &rows->row[0], text);
  ck_assert_str_eq (text->str, _i ? "run 10%, disk 20%" : "run 10%, ready 70%");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, what_the_headline_is_about_has_a_figure, 0, 2);
  tcase_add_loop_test (tests, figures_keep_their_order_whichever_is_greater, 0, 2);
  tcase_add_loop_test (tests, a_lane_shows_the_shares_of_the_json_report, 0, 2);
  tcase_add_test (tests, the_same_recording_gives_the_same_bytes);
  tcase_add_test (tests, the_most_lanes_full_of_noise_stay_in_bounds);
  tcase_add_test (tests, a_crowd_keeps_the_busiest_and_counts_the_rest);
  tcase_add_test (tests, longer_lives_do_not_take_the_rows_of_brief_ones);
  tcase_add_test (tests, brief_threads_share_lanes_even_when_all_would_fit);
  tcase_add_test (tests, threads_are_grouped_by_process);
  tcase_add_test (tests, sleepers_of_an_imported_trace_are_drawn_quietly);
  tcase_add_loop_test (tests, the_footer_tells_origin_cost_loss_and_limits, 0, 2);
}

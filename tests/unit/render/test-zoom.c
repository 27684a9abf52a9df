#include "render/picture/draw/axis.h"
#include "render/picture/model/zoomed-threads.h"
#include "render/picture/sections/evidence.h"
#include "render/picture/sections/zoom-notes.h"
#include "tests/unit/render/relay.h"

#define N_COLUMNS 800

typedef struct
{
  WeftRecording *recording;
  WeftTimeline *timeline;
  WeftDiagnosis *diagnosis;
} Scene;

static Scene
scene_of (WeftRecording *recording)
{
  WeftTimeline *timeline = weft_timeline_new (recording, &WEFT_FILTER_ALL, NULL);

  return (Scene){ recording, timeline, weft_diagnosis_new (timeline, NULL) };
}

static void
scene_clear (Scene *self)
{
  weft_diagnosis_free (self->diagnosis);
  weft_timeline_free (self->timeline);
  weft_recording_free (self->recording);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Scene, scene_clear)

static WeftCloseup *
look_at (const Scene *scene, gint64 from_ns, gint64 to_ns)
{
  const GPtrArray *threads = weft_timeline_threads (scene->timeline);

  return weft_closeup_new (scene->diagnosis, weft_top_finding (scene->diagnosis),
                           (const WeftThread *const *) threads->pdata, threads->len, from_ns, to_ns,
                           N_COLUMNS, NULL);
}

/* The fullest wording of the bar at that place. */
static const char *
read_bar (const WeftCloseup *closeup, guint lane, gint64 time_ns)
{
  for (guint i = 0; i < closeup->bars->len; i++)
    {
      const WeftBar *bar = &g_array_index (closeup->bars, WeftBar, i);

      for (guint k = 0; k < WEFT_N_WORDINGS; k++)
        if (bar->lane == lane && bar->start_ns <= time_ns && time_ns < bar->end_ns
            && bar->wordings[k] != NULL)
          return bar->wordings[k];
    }
  return "";
}

START_TEST (bars_tell_what_is_known_and_how)
{
  g_auto (Scene) scene = scene_of (relay_record (3, 30, 10 * MS, "bank_lock", _i ? "hash < rebuild" : NULL));
  g_autoptr (WeftCloseup) closeup = look_at (&scene, 25 * MS, 65 * MS);
  const WeftArrow *arrow = &g_array_index (closeup->arrows, WeftArrow, 0);

  ck_assert_str_eq (read_bar (closeup, 0, 35 * MS), _i ? "seen in hash ← rebuild" : "unlocks in rebuild");
  ck_assert_str_eq (read_bar (closeup, 0, 50 * MS), "bank_lock · 19.9 ms");
  ck_assert_str_eq (read_bar (closeup, 0, 26 * MS), "bank_lock · 19.9 ms in all");
  ck_assert_uint_eq (closeup->arrows->len, 4);
  ck_assert_uint_eq (arrow->from_lane, 2);
  ck_assert_uint_eq (arrow->to_lane, 0);
  ck_assert_int_eq (arrow->to_ns, 30 * MS);
}
END_TEST

static void
assert_hold (const WeftCloseup *closeup, guint index, WeftHold expected)
{
  const WeftHold *hold = &g_array_index (closeup->holds, WeftHold, index);

  ck_assert_uint_eq (hold->lane, expected.lane);
  ck_assert_int_eq (hold->start_ns, expected.start_ns);
  ck_assert_int_eq (hold->end_ns, expected.end_ns);
}

START_TEST (each_turn_at_a_lock_is_framed)
{
  g_auto (Scene) scene = scene_of (relay_record (3, 30, 10 * MS, "bank_lock", NULL));
  g_autoptr (WeftCloseup) closeup = look_at (&scene, 25 * MS, 45 * MS);

  ck_assert_uint_eq (closeup->holds->len, 3);
  assert_hold (closeup, 0, (WeftHold){ 2, 25 * MS, 30 * MS });
  assert_hold (closeup, 1, (WeftHold){ 0, 30 * MS, 40 * MS });
  assert_hold (closeup, 2, (WeftHold){ 1, 40 * MS, 50 * MS });
}
END_TEST

/* Each holder waits for its client, as a database session does in mid-transaction. */
START_TEST (a_holder_that_waits_for_input_is_not_idle)
{
  const BuilderWait row = { "epoll_wait", "lock_row < update < query < serve" };
  g_autoptr (Builder) builder = relay_begin (3);
  g_auto (Scene) scene = { 0 };
  g_autoptr (WeftCloseup) closeup = NULL;

  builder_block (builder, US, 101, &row);
  builder_block (builder, US, 102, &row);
  for (int turn = 0; turn < 30; turn++)
    {
      const gint64 start_ns = turn * (10 * MS);
      const int holder = 100 + turn % 3;

      builder_sample (builder, start_ns + MS / 2, holder, "write_row < update < query < serve");
      builder_block (builder, start_ns + MS, holder, &(BuilderWait){ "epoll_wait", "read_client < serve" });
      builder_resume (builder, start_ns + 9 * MS, holder, 0, NULL);
      builder_resume (builder, start_ns + 10 * MS, 100 + (turn + 1) % 3, holder,
                      "unlock_row < commit < query < serve");
      builder_block (builder, start_ns + 10 * MS + US, holder, &row);
    }
  scene = scene_of (builder_finish (builder, 301 * MS));
  closeup = look_at (&scene, 25 * MS, 65 * MS);
  ck_assert_str_eq (read_bar (closeup, 0, 35 * MS), "waits in read_client · 8.00 ms");
  for (guint i = 0; i < closeup->bars->len; i++)
    ck_assert_int_ne (g_array_index (closeup->bars, WeftBar, i).color, WEFT_STATE_COLOR_IDLE);
}
END_TEST

/* The second job is the longest, and loses its CPU for a while. */
START_TEST (the_longest_stall_of_a_loop_is_framed_and_named)
{
  static const int rests_ms[] = { 1, 700, 1800, 2700 };
  g_autoptr (Builder) builder = relay_begin (1);
  g_auto (Scene) scene = { 0 };
  g_autoptr (WeftCloseup) closeup = NULL;
  const WeftFinding *finding;

  for (int job = 0; job < 4; job++)
    {
      const gint64 start_ns = job * (1000 * MS) + 500 * MS;

      builder_block (builder, rests_ms[job] * MS, 100,
                     &(BuilderWait){ "epoll_wait", "serve < main", WEFT_OPERATION_SERVES_MANY });
      builder_resume (builder, start_ns, 100, 0, NULL);
      for (int i = 1; job < 3 && i < 100; i++)
        builder_sample (builder, start_ns + i * MS, 100,
                        i % 2 ? "match < list_keys < serve < main" : "next < list_keys < serve < main");
      if (job != 1)
        continue;
      builder_out (builder, start_ns + 120 * MS, 100, WEFT_SCHED_PREEMPTED);
      builder_in (builder, start_ns + 125 * MS, 100);
    }
  scene = scene_of (builder_finish (builder, 3501 * MS));
  finding = weft_top_finding (scene.diagnosis);
  ck_assert (finding != NULL && finding->kind == WEFT_FINDING_LOOP_STALL);
  closeup = look_at (&scene, finding->from_ns, finding->to_ns);
  ck_assert_uint_eq (closeup->holds->len, 1);
  assert_hold (closeup, 0, (WeftHold){ 0, 1500 * MS, 1800 * MS });
  ck_assert_str_eq (read_bar (closeup, 0, 1550 * MS), "list_keys ← serve");
}
END_TEST

START_TEST (spinning_is_not_drawn_finer_than_its_samples)
{
  g_autoptr (Builder) builder = relay_begin (2);
  g_auto (Scene) scene = { 0 };
  g_autoptr (WeftCloseup) closeup = NULL;

  for (int i = 0; i < 2000; i++)
    builder_sample (builder, i / 2 * MS, 100 + i % 2, "libc.so.6!pthread_spin_lock < post");
  scene = scene_of (builder_finish (builder, 1000 * MS));
  closeup = look_at (&scene, 500 * MS, (_i == 0 ? 502 : 600) * MS);
  ck_assert_double_eq_tol (weft_bins_get (closeup->bins->pdata[0], N_COLUMNS / 2, WEFT_STATE_COLOR_SPINNING),
                           _i, 1e-6);
}
END_TEST

START_TEST (a_zoom_on_nearly_everything_is_left_out)
{
  g_autoptr (WeftRecording) recording = relay_record (3, _i == 0 ? 2 : 30, 1000 * MS, "bank_lock", NULL);
  g_autoptr (Picture) picture = picture_new (recording, NULL, 800, "light");

  assert_contains (picture->svg, "<title>Lock contention");
  ck_assert_int_eq (strstr (picture->svg, "boxed above") != NULL, _i);
}
END_TEST

START_TEST (a_wait_that_outlasts_the_recording_is_a_lower_bound)
{
  g_auto (Scene) scene = scene_of (relay_record (3, 30, 10 * MS, "bank_lock", NULL));
  g_autoptr (WeftCloseup) closeup = look_at (&scene, 270 * MS, 300 * MS);

  ck_assert_str_eq (read_bar (closeup, 0, 290 * MS), "bank_lock · ≥ 19.9 ms");
  ck_assert_str_eq (read_bar (closeup, 2, 295 * MS), "");
}
END_TEST

START_TEST (a_mixed_run_is_not_given_to_one_function)
{
  static const char *const expected[] = { "partly a", "mostly pthread_spin_lock ← b",
                                          "pthread_spin_lock ← b" };
  static const int n_spinning[] = { 2, 6, 9 };
  g_autoptr (Builder) builder = relay_begin (1);
  g_auto (Scene) scene = { 0 };
  g_autoptr (WeftCloseup) closeup = NULL;

  for (int i = 0; i < 10; i++)
    builder_sample (builder, (i + 1) * MS, 100,
                    i < n_spinning[_i] ? "libc.so.6!pthread_spin_lock < b"
                    : i < 7            ? "a"
                                       : "c");
  scene = scene_of (builder_finish (builder, 11 * MS));
  closeup = look_at (&scene, 0, 11 * MS);
  ck_assert_str_eq (read_bar (closeup, 0, MS), expected[_i]);
}
END_TEST

START_TEST (dense_wakes_are_counted_instead_of_drawn)
{
  g_auto (Scene) scene = scene_of (relay_record (3, 1001, MS, "bank_lock", NULL));
  g_autoptr (WeftCloseup) closeup = look_at (&scene, 0, 1001 * MS);
  g_autoptr (GString) caption = g_string_new (NULL);

  weft_closeup_explain (closeup, caption);
  ck_assert_uint_eq (closeup->arrows->len, 0);
  ck_assert_str_eq (caption->str, " The 1,000 wake-ups here are too dense for arrows.");
}
END_TEST

START_TEST (a_busy_window_is_narrowed_about_its_middle)
{
  g_auto (Scene) scene = scene_of (relay_record (2, 800, MS, "bank_lock", NULL));
  WeftFinding finding = *(WeftFinding *) scene.diagnosis->findings->pdata[0];
  WeftZoomedThreads zoomed;

  finding.from_ns = 0;
  finding.to_ns = 800 * MS;
  zoomed = weft_zoomed_threads_choose (scene.diagnosis, &finding, 30);
  ck_assert_int_eq (zoomed.from_ns, 375 * MS);
  ck_assert_int_eq (zoomed.to_ns, 425 * MS);
}
END_TEST

START_TEST (a_crowd_is_counted_and_any_name_is_safe)
{
  g_autofree char *tail = g_strnfill (3000, 'x');
  g_autofree char *name = g_strconcat ("<b>&\x1b\n锁\xe9", tail, NULL);
  g_autoptr (WeftRecording) recording = relay_record (40, 200, 5 * MS, name, tail);
  g_autoptr (Picture) picture = picture_new (recording, NULL, 800, _i ? "dark" : "light");
  g_autoptr (Picture) again = picture_new (recording, NULL, 800, _i ? "dark" : "light");
  const WeftCanvas *canvas = picture->canvas;
  const cairo_rectangle_int_t margin = { canvas->right + 1, 0, canvas->left - 1,
                                         cairo_image_surface_get_height (picture->image) };

  assert_contains (picture->svg, "Not shown: 32 more threads");
  ck_assert (g_utf8_validate (picture->svg, -1, NULL) && strstr (picture->svg, "<b>") == NULL);
  ck_assert_int_eq (image_count (picture->image, margin, canvas->theme.background),
                    margin.width * margin.height);
  ck_assert (g_bytes_equal (picture->png, again->png) && strcmp (picture->svg, again->svg) == 0);
}
END_TEST

START_TEST (throttled_time_is_named)
{
  g_autoptr (Builder) builder = relay_begin (1);
  const guint32 group = weft_definitions_string (builder->definitions, "/pod");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) picture = NULL;

  builder_put (
      builder, 0,
      (WeftRecord){ WEFT_RECORD_PLACEMENT,
                    .placement = { 100, weft_definitions_string (builder->definitions, "0-3"), group } });
  builder_out (builder, 120 * MS, 100, WEFT_SCHED_PREEMPTED);
  builder_in (builder, 170 * MS, 100);
  builder_put (
      builder, 200 * MS,
      (WeftRecord){ WEFT_RECORD_QUOTA, .quota = { group, group, 50000, 100000, 100 * MS, 1, 1, 50 * MS } });
  recording = builder_finish (builder, 200 * MS);
  picture = picture_new (recording, NULL, 800, "dark");
  assert_contains (picture->svg, "Throttled. The 100 ms from 95 ms");
  assert_contains (picture->svg, "Zoom on worker-0: throttled · 50.0 ms");
}
END_TEST

START_TEST (without_a_finding_there_is_no_zoom)
{
  g_autoptr (Builder) builder = relay_begin (1);
  g_auto (Scene) scene = scene_of (builder_finish (builder, MS));
  g_autoptr (GError) error = NULL;
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (800, "light", NULL);

  ck_assert_ptr_null (weft_evidence_new (scene.diagnosis, canvas, &error));
  assert_no_error (error);
}
END_TEST

/* The lanes are left white, so that all ink is that of names and arrows. */
START_TEST (names_stay_in_their_bars_and_arrows_at_their_time)
{
  g_autofree char *function = g_strnfill (200, 'W');
  g_auto (Scene) scene = scene_of (relay_record (2, 30, 10 * MS, "bank_lock", function));
  g_autoptr (WeftCloseup) closeup = look_at (&scene, 20100 * US, 39900 * US);
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (1200, "light", NULL);
  cairo_surface_t *image = cairo_image_surface_create (CAIRO_FORMAT_RGB24, 1200, 100);
  cairo_t *cr = cairo_create (image);
  const int middle = canvas->plot_left + canvas->plot_width / 2;
  const int end = canvas->plot_left + canvas->plot_width;

  g_array_set_size (closeup->holds, 0);
  weft_color_fill_box (0xffffff, cr, 0, 0, 1200, 100);
  weft_notes_draw (closeup, (int[]){ 0, 60 }, 24, canvas, cr);
  ck_assert_int_lt (image_count (image, (cairo_rectangle_int_t){ middle - 60, 0, 40, 24 }, 0xffffff),
                    40 * 24);
  ck_assert_int_eq (image_count (image, (cairo_rectangle_int_t){ middle + 5, 0, 100, 24 }, 0xffffff),
                    100 * 24);
  ck_assert_int_eq (image_count (image, (cairo_rectangle_int_t){ end, 0, 100, 100 }, 0xffffff), 100 * 100);
  ck_assert_int_eq (image_count (image, (cairo_rectangle_int_t){ middle - 1, 30, 3, 20 }, canvas->theme.text),
                    20);
  cairo_destroy (cr);
  cairo_surface_destroy (image);
}
END_TEST

START_TEST (name_keeps_clear_of_the_frame_of_a_hold)
{
  g_auto (Scene) scene = scene_of (relay_record (2, 30, 10 * MS, "bank_lock", "rebuild_the_whole_ledger"));
  g_autoptr (WeftCloseup) closeup = look_at (&scene, 20100 * US, 39900 * US);
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (1200, "light", NULL);
  cairo_surface_t *image = cairo_image_surface_create (CAIRO_FORMAT_RGB24, 1200, 100);
  cairo_t *cr = cairo_create (image);
  const int edge = weft_axis_x (&(WeftAxis){ closeup->from_ns, closeup->to_ns }, canvas, 22 * MS);

  g_array_set_size (closeup->holds, 0);
  g_array_append_vals (closeup->holds, &(WeftHold){ 0, 22 * MS, 30 * MS }, 1);
  weft_color_fill_box (0xffffff, cr, 0, 0, 1200, 100);
  weft_notes_draw (closeup, (int[]){ 0, 60 }, 24, canvas, cr);
  ck_assert_int_eq (image_count (image, (cairo_rectangle_int_t){ edge - 43, 2, 40, 20 }, 0xffffff), 40 * 20);
  ck_assert_int_lt (image_count (image, (cairo_rectangle_int_t){ edge + 3, 2, 40, 20 }, 0xffffff), 40 * 20);
  cairo_destroy (cr);
  cairo_surface_destroy (image);
}
END_TEST

START_TEST (text_is_black_on_light_colours_and_white_on_dark_ones)
{
  ck_assert_uint_eq (weft_color_on (0xf7cf3e), 0x000000);
  ck_assert_uint_eq (weft_color_on (0x777777), 0x000000);
  ck_assert_uint_eq (weft_color_on (0x747474), 0xffffff);
  ck_assert_uint_eq (weft_color_on (0xc4440a), 0xffffff);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, bars_tell_what_is_known_and_how, 0, 2);
  tcase_add_test (tests, each_turn_at_a_lock_is_framed);
  tcase_add_test (tests, a_holder_that_waits_for_input_is_not_idle);
  tcase_add_test (tests, the_longest_stall_of_a_loop_is_framed_and_named);
  tcase_add_loop_test (tests, spinning_is_not_drawn_finer_than_its_samples, 0, 2);
  tcase_add_loop_test (tests, a_zoom_on_nearly_everything_is_left_out, 0, 2);
  tcase_add_test (tests, a_wait_that_outlasts_the_recording_is_a_lower_bound);
  tcase_add_loop_test (tests, a_mixed_run_is_not_given_to_one_function, 0, 3);
  tcase_add_test (tests, dense_wakes_are_counted_instead_of_drawn);
  tcase_add_test (tests, a_busy_window_is_narrowed_about_its_middle);
  tcase_add_loop_test (tests, a_crowd_is_counted_and_any_name_is_safe, 0, 2);
  tcase_add_test (tests, throttled_time_is_named);
  tcase_add_test (tests, without_a_finding_there_is_no_zoom);
  tcase_add_test (tests, names_stay_in_their_bars_and_arrows_at_their_time);
  tcase_add_test (tests, name_keeps_clear_of_the_frame_of_a_hold);
  tcase_add_test (tests, text_is_black_on_light_colours_and_white_on_dark_ones);
}

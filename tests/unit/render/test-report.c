#include <linux/futex.h>

#include "render/picture/draw/label.h"
#include "tests/unit/render/picture.h"

#define N_TURNS 100
#define TURN_NS (10 * MS)

static void
start_pool (Builder *builder, int n_threads)
{
  for (int i = 0; i < n_threads; i++)
    {
      g_autofree char *name = g_strdup_printf ("pool-%d", i);

      builder_born (builder, 0, 500 + i, name);
    }
}

static void
park_pool (Builder *builder, int n_threads)
{
  for (int i = 0; i < n_threads; i++)
    {
      builder_in (builder, 100 + 2 * i, 500 + i);
      builder_block (
          builder, 101 + 2 * i, 500 + i,
          &(BuilderWait){ "futex", "libc.so.6!pthread_cond_wait < take_job", FUTEX_WAIT, 0x2000, "jobs" });
    }
}

/* Two workers hand one lock back and forth, beside 16 threads that wait for work. */
static WeftRecording *
record_contention (const char *lock_name)
{
  g_autoptr (Builder) builder = builder_new ("contention");
  const BuilderWait wait = { "futex", "libc.so.6!pthread_mutex_lock < post@ledger.c:41 < serve", FUTEX_WAIT,
                             0x1000, lock_name };

  weft_writer_set_text (builder->writer, WEFT_PROPERTY_COMMAND, "ledgerd");
  builder_born (builder, 0, 100, "worker-0");
  builder_born (builder, 0, 101, "worker-1");
  start_pool (builder, 16);
  builder_in (builder, 10, 100);
  builder_in (builder, 20, 101);
  park_pool (builder, 16);
  for (int turn = 0; turn < N_TURNS; turn++)
    {
      const int waiter = 100 + turn % 2;

      builder_block (builder, turn * TURN_NS + 10 * US, waiter, &wait);
      builder_wake (builder, (turn + 1) * TURN_NS, waiter, 201 - waiter,
                    "libc.so.6!pthread_mutex_unlock < rebuild@index.c:88 < serve");
      builder_in (builder, (turn + 1) * TURN_NS + US, waiter);
    }
  return builder_finish (builder, N_TURNS * TURN_NS + 10 * US);
}

/* Of @n_threads, the first @n_running run throughout and the others are ready. */
static WeftRecording *
record_load (int n_cpus, int n_running, int n_threads, int n_idle)
{
  g_autoptr (Builder) builder = builder_new ("load");

  weft_writer_set_number (builder->writer, WEFT_PROPERTY_CPUS, n_cpus);
  for (int i = 0; i < n_threads; i++)
    builder_born (builder, 0, 100 + i, "worker");
  start_pool (builder, n_idle);
  for (int i = 0; i < n_running; i++)
    {
      builder->cpu = (guint) i;
      builder_in (builder, 10 + i, 100 + i);
    }
  builder->cpu = (guint) n_cpus - 1;
  park_pool (builder, n_idle);
  if (n_threads == 0)
    builder_wait (builder, MS, 500, &(BuilderWait){ "epoll_wait", "serve" });
  for (int i = 0; i < 200 && n_running > 0; i++)
    builder_sample (builder, (1 + i) * MS, 100, i < 150 ? "deflate < main" : "crc32 < main");
  return builder_finish (builder, 1000 * MS);
}

static int
count_pixels (const Picture *picture, int x, int from_y, int to_y, WeftColor color)
{
  int n_pixels = 0;

  for (int y = from_y; y < to_y; y++)
    n_pixels += image_pixel (picture->image, x, y) == color;
  return n_pixels;
}

START_TEST (a_contended_lock_leads_the_page)
{
  g_autoptr (WeftRecording) recording = record_contention ("ledger_lock");
  g_autoptr (Picture) picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");

  assert_contains (picture->svg,
                   "<title>Lock contention: 2 workers wait 50% of their time for ledger_lock</title>");
  assert_contains (picture->svg,
                   "worker-1 (101): run 50%, lock 50%, idle 0%. 16 idle: pool-*: run &lt;1%, lock 0%");
  assert_contains (picture->svg, "Costliest waits: mutex ledger_lock; Total: 999 ms; Count: 100; "
                                 "Waiting in: post ← serve ledger.c:41; Released by: rebuild index.c:88 (");
  ck_assert (strstr (picture->svg, "take_job") == NULL);
  ck_assert_uint_eq (image_pixel (picture->image, picture->canvas->left, 70),
                     picture->canvas->theme.state[WEFT_STATE_COLOR_LOCK]);
}
END_TEST

START_TEST (a_long_lock_name_stays_inside_the_margins)
{
  g_autoptr (GString) name = g_string_new (NULL);
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) picture = NULL;
  int height;

  while (name->len < 3000)
    g_string_append (name, _i == 0 ? "W" : "日本語<&");
  recording = record_contention (name->str);
  picture = picture_new (recording, NULL, WEFT_MIN_WIDTH, "light");
  height = cairo_image_surface_get_height (picture->image);
  for (int x = picture->canvas->right + 2; x < WEFT_MIN_WIDTH; x++)
    ck_assert_int_eq (count_pixels (picture, x, 0, height, picture->canvas->theme.background), height);
}
END_TEST

START_TEST (a_healthy_program_shows_its_hottest_functions_and_no_waits)
{
  g_autoptr (WeftRecording) recording = record_load (4, 2, 2, 0);
  g_autoptr (Picture) picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");

  assert_contains (picture->svg, "<title>Bound by");
  assert_contains (picture->svg,
                   "Hottest functions: deflate; With callees: 75%; Self: 75%; Module: app. crc32");
  assert_contains (picture->svg, "CPU time of worker (100), from 200 samples");
  ck_assert (strstr (picture->svg, "Costliest waits") == NULL);
}
END_TEST

START_TEST (only_full_cpus_and_time_to_spare_are_green)
{
  static const int n_running[] = { 4, 0, 1 };
  g_autoptr (WeftRecording) recording = record_load (4, n_running[_i], n_running[_i], _i == 1 ? 3 : 0);
  g_autoptr (Picture) picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");
  const WeftTheme *theme = &picture->canvas->theme;

  ck_assert_uint_eq (image_pixel (picture->image, picture->canvas->left, 70),
                     _i < 2 ? theme->state[WEFT_STATE_COLOR_RUNNING] : theme->muted);
}
END_TEST

START_TEST (one_busy_thread_has_no_load_chart)
{
  g_autoptr (WeftRecording) recording = record_load (4, 1, 1, 5);
  g_autoptr (Picture) picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");

  assert_contains (picture->svg, "5 idle: pool-*");
  ck_assert (strstr (picture->svg, "Threads on CPU") == NULL);
}
END_TEST

START_TEST (a_few_samples_are_not_ranked)
{
  g_autoptr (WeftRecording) recording = record_load (4, 2, 2, 0);
  g_auto (WeftFilter) filter = { 0, 50 * MS };
  g_autoptr (Picture) picture = picture_new (recording, &filter, WEFT_DEFAULT_WIDTH, "light");

  ck_assert (strstr (picture->svg, "Hottest functions") == NULL);
}
END_TEST

START_TEST (the_load_stacks_ready_threads_on_running_ones)
{
  g_autoptr (WeftRecording) recording = record_load (2, 2, 6, 0);
  g_autoptr (Picture) picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");
  const WeftTheme *theme = &picture->canvas->theme;
  const cairo_rectangle_int_t above = picture_find_band (picture, 0);
  const cairo_rectangle_int_t below = picture_find_band (picture, 1);
  const int x = above.x + 2;

  ck_assert_int_eq (
      count_pixels (picture, x, below.y, below.y + below.height, theme->state[WEFT_STATE_COLOR_RUNNING]),
      below.height);
  ck_assert_uint_eq (image_pixel (picture->image, x, below.y - 1), theme->text);
  ck_assert_int_eq (count_pixels (picture, x, above.y, below.y, theme->state[WEFT_STATE_COLOR_READY]),
                    2 * below.height - 1);
  assert_contains (picture->svg, "peak 6, against a line at 2 CPUs");
}
END_TEST

START_TEST (a_small_program_on_a_large_machine_gets_its_own_scale)
{
  g_autoptr (WeftRecording) recording = record_load (128, 3, 3, 0);
  g_autoptr (Picture) picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");

  ck_assert_int_gt (picture_find_band (picture, 0).height, 40);
  assert_contains (picture->svg, "against a line at 3 of 128 CPUs");
}
END_TEST

START_TEST (an_idle_program_has_one_lane_and_no_load_chart)
{
  g_autoptr (WeftRecording) recording = record_load (4, 0, 0, 50);
  g_autoptr (Picture) picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");

  assert_contains (picture->svg, "50 idle: pool-*: run &lt;1%, idle &gt;99%");
  ck_assert (strstr (picture->svg, "Threads on CPU") == NULL);
}
END_TEST

START_TEST (a_rare_role_keeps_a_lane_in_a_crowd)
{
  g_autoptr (Builder) builder = builder_new ("roles");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) picture = NULL;

  start_pool (builder, 100);
  builder_born (builder, 900 * MS, 900, "flusher");
  recording = builder_finish (builder, 1000 * MS);
  picture = picture_of_view (&weft_threads_view, recording, NULL, WEFT_DEFAULT_WIDTH, "light");
  assert_contains (picture->svg, "flusher (900): run 0%, ready 100%. 45 other threads, merged. 45 × pool-*");
}
END_TEST

/* Were it broken after the space or the colon, the first line would be wider than the word before. */
START_TEST (a_line_number_and_a_unit_stay_with_their_word)
{
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (WEFT_DEFAULT_WIDTH, "light", NULL);
  WeftLabel label = { _i == 0 ? "contention 162 ms" : "contention a.c:41", WEFT_FONT_CODE, .max_lines = 2 };

  label.max_width = weft_label_width (&label, canvas) - 2;
  ck_assert_int_le (weft_label_width (&label, canvas),
                    weft_label_width (&(WeftLabel){ "contention ", label.font }, canvas));
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, a_contended_lock_leads_the_page);
  tcase_add_loop_test (tests, a_long_lock_name_stays_inside_the_margins, 0, 2);
  tcase_add_test (tests, a_healthy_program_shows_its_hottest_functions_and_no_waits);
  tcase_add_loop_test (tests, only_full_cpus_and_time_to_spare_are_green, 0, 3);
  tcase_add_test (tests, one_busy_thread_has_no_load_chart);
  tcase_add_test (tests, a_few_samples_are_not_ranked);
  tcase_add_test (tests, the_load_stacks_ready_threads_on_running_ones);
  tcase_add_test (tests, a_small_program_on_a_large_machine_gets_its_own_scale);
  tcase_add_test (tests, a_rare_role_keeps_a_lane_in_a_crowd);
  tcase_add_loop_test (tests, a_line_number_and_a_unit_stay_with_their_word, 0, 2);
  tcase_add_test (tests, an_idle_program_has_one_lane_and_no_load_chart);
}

/* The lanes agree with the verdict: in their colours, their figures, and who shares one. */
#include <linux/futex.h>

#include "tests/unit/render/relay.h"

#define TURN_NS (10 * MS)

static const BuilderWait wait_for_job = { "futex", "libc.so.6!pthread_cond_wait < take_job", FUTEX_WAIT,
                                          0x2000, "jobs" };

static Picture *
draw (Builder *builder, gint64 end_ns)
{
  g_autoptr (WeftRecording) recording = builder_finish (builder, end_ns);

  return picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");
}

static double
share_of_band (const Picture *picture, int band, WeftStateColor color)
{
  double shares[WEFT_N_STATE_COLORS];

  image_shares (picture->image, &picture->canvas->theme, picture_find_band (picture, band), shares);
  return shares[color];
}

/* Eight processes take turns, and sleep in their event loops until the one before is done. */
START_TEST (a_lock_wait_in_epoll_is_a_lock_wait_and_a_pool_has_one_lane)
{
  const BuilderWait wait = { "epoll_wait", "ProcSleep < lock_row < update < serve",
                             .reason = "postgresql:Lock: tuple" };
  g_autoptr (Builder) builder = builder_new ("rows");
  g_autoptr (Picture) picture = NULL;

  for (builder->pid = 100; builder->pid < 108; builder->pid++)
    builder_found (builder, 0, builder->pid, "session");
  for (int tid = 100; tid < 108; tid++)
    builder_state (builder, 0, tid, WEFT_SCHED_RUNNING);
  for (int tid = 101; tid < 108; tid++)
    builder_block (builder, US, tid, &wait);
  for (int turn = 1; turn < 160; turn++)
    {
      const int holder = 100 + (turn - 1) % 8;

      builder_sample (builder, turn * TURN_NS - MS, holder, "write_row < update < serve");
      builder_resume (builder, turn * TURN_NS, 100 + turn % 8, holder, "unlock_row < update < serve");
      builder_block (builder, turn * TURN_NS + US, holder, &wait);
    }
  picture = draw (builder, 160 * TURN_NS);
  assert_contains (picture->svg, "wait 87% of their time");
  assert_contains (picture->svg, "session ×8: run 13%, lock 87%");
  assert_contains (picture->svg, "Costliest waits: Lock: tuple; ");
  ck_assert_double_eq_tol (share_of_band (picture, 1, WEFT_STATE_COLOR_LOCK), 0.875, 0.01);
}
END_TEST

/* Of eight like threads, one keeps the lock nearly all the time. */
START_TEST (a_culprit_is_flagged_and_keeps_out_of_the_pool)
{
  g_autoptr (Builder) builder = relay_begin (9);
  g_autoptr (Picture) picture = NULL;

  builder_block (builder, US, 100, &wait_for_job);
  for (int turn = 0; turn < 20; turn++)
    {
      for (int tid = 102; tid < 109; tid++)
        relay_block (builder, turn * (100 * MS) + MS, tid, "cache_lock", 64, 0);
      for (int tid = 102; tid < 109; tid++)
        builder_resume (builder, (turn + 1) * (100 * MS), tid, 101,
                        "libc.so.6!pthread_mutex_unlock < rebuild");
    }
  picture = draw (builder, 2001 * MS);
  assert_contains (picture->svg, "worker-1 (101), culprit: run 100%");
  assert_contains (picture->svg, "worker-* ×7: run 1%, lock 99%");
}
END_TEST

START_TEST (the_lock_of_the_headline_has_its_own_figure)
{
  g_autoptr (Builder) builder = relay_begin (2);
  g_autoptr (Picture) picture = NULL;

  for (int turn = 0; turn < 20; turn++)
    {
      const gint64 start_ns = turn * (100 * MS);

      relay_block (builder, start_ns + 10 * MS, 101, "big_lock", 64, 0);
      builder_resume (builder, start_ns + 70 * MS, 101, 100, "libc.so.6!pthread_mutex_unlock < rebuild");
      relay_block (builder, start_ns + 80 * MS, 101, "small_lock", 128, 0);
      builder_resume (builder, start_ns + 100 * MS, 101, 100, "libc.so.6!pthread_mutex_unlock < rebuild");
    }
  picture = draw (builder, 2000 * MS + US);
  assert_contains (picture->svg, "60% of its time for big_lock</title>");
  assert_contains (picture->svg, "worker-1 (101): run 20%, lock 60%, others 20%");
}
END_TEST

START_TEST (stuck_threads_are_not_folded_as_idle)
{
  g_autoptr (Builder) builder = relay_begin (4);
  g_autoptr (Picture) picture = NULL;

  for (int tid = 100; tid < 104; tid++)
    builder_block (builder, US, tid, &wait_for_job);
  picture = draw (builder, 2000 * MS);
  assert_contains (picture->svg, "<title>Standstill");
  assert_contains (picture->svg, "worker-3 (103): run &lt;1%, wait &gt;99%");
  ck_assert_uint_eq (image_pixel (picture->image, picture->canvas->left, 70),
                     picture->canvas->theme.state[WEFT_STATE_COLOR_READY]);
}
END_TEST

START_TEST (spinning_is_apart_from_work_and_adds_up_to_the_headline)
{
  g_autoptr (Builder) builder = relay_begin (2);
  g_autoptr (Picture) picture = NULL;

  for (int i = 0; i < 1000; i++)
    for (int tid = 100; tid < 102; tid++)
      builder_sample (builder, i * MS + US, tid,
                      i % 5 < 3 ? "libc.so.6!pthread_spin_lock < post" : "hash < post");
  picture = draw (builder, 1000 * MS);
  assert_contains (picture->svg, "burn 60% of the CPU time");
  assert_contains (picture->svg, "worker-1 (101): run 40%, spin 60%");
  assert_contains (picture->svg, "spinning in pthread_spin_lock; With callees: 60%");
  ck_assert_double_eq_tol (share_of_band (picture, 1, WEFT_STATE_COLOR_SPINNING), 0.6, 0.01);
  ck_assert (strstr (picture->svg, "boxed above") == NULL);
}
END_TEST

/* The reader of a pipe would be idle, were its writer not the slow stage. */
START_TEST (both_neighbours_of_a_slow_stage_are_held_up)
{
  static const char *const names[] = { "cat", "gzip", "sum" };
  g_autoptr (Builder) builder = builder_new ("pipeline");
  g_autoptr (Picture) picture = NULL;

  for (builder->pid = 100; builder->pid < 103; builder->pid++)
    builder_found (builder, 0, builder->pid, names[builder->pid - 100]);
  for (int tid = 100; tid < 103; tid++)
    builder_state (builder, 0, tid, WEFT_SCHED_RUNNING);
  for (int turn = 0; turn < 100; turn++)
    {
      builder_block (builder, turn * TURN_NS + MS, 100,
                     &(BuilderWait){ "write", "put", .file_type = WEFT_FILE_PIPE, .file = "pipe:[1]" });
      builder_block (builder, turn * TURN_NS + MS, 102,
                     &(BuilderWait){ "read", "get", .file_type = WEFT_FILE_PIPE, .file = "pipe:[2]" });
      builder_resume (builder, (turn + 1) * TURN_NS, 100, 101, "fill");
      builder_resume (builder, (turn + 1) * TURN_NS, 102, 101, "flush");
    }
  picture = draw (builder, 100 * TURN_NS + US);
  assert_contains (
      picture->svg,
      "cat (100): run 10%, held 90%. gzip (101), culprit: run 100%, held 0%. sum (102): run 10%, held 90%");
}
END_TEST

/* The last reader out lets the writer in, but was not the only one to keep it waiting. */
START_TEST (all_readers_that_starve_a_writer_are_flagged)
{
  g_autoptr (Builder) builder = relay_begin (3);
  g_autoptr (Picture) picture = NULL;

  builder_born (builder, MS, 103, "writer");
  builder_in (builder, MS, 103);
  builder_block (
      builder, 500 * MS, 103,
      &(BuilderWait){ "futex", "libc.so.6!pthread_rwlock_wrlock < restyle", FUTEX_WAIT, 64, "map_lock" });
  builder_resume (builder, 2000 * MS, 103, 102, "libc.so.6!pthread_rwlock_unlock < draw_tile");
  picture = draw (builder, 4000 * MS);
  assert_contains (picture->svg, "readers keep writer (103) out");
  assert_contains (picture->svg, "worker-1 (101), culprit");
  assert_contains (picture->svg, "Zoom on worker-1");
  ck_assert (strstr (picture->svg, "A frame marks") == NULL);
}
END_TEST

/* The second thread gets through in time, and its many short jobs must not narrow the zoom. */
START_TEST (a_zoom_on_retries_shows_whole_sleeps)
{
  const BuilderWait sleep = { "nanosleep", "sqlite3InvokeBusyHandler < begin < serve" };
  g_autoptr (Builder) builder = relay_begin (2);
  g_autoptr (Picture) picture = NULL;

  for (gint64 at = 0; at < 4000 * MS; at += MS)
    for (int tid = 100; tid < 102; tid++)
      {
        const gboolean retries = tid == 100 || at < 1800 * MS;

        if (retries && at % (100 * MS) != 0)
          continue;
        if (at > 0)
          builder_resume (builder, at, tid, 0, NULL);
        builder_block (builder, at + 10 * US, tid, retries ? &sleep : &wait_for_job);
      }
  picture = draw (builder, 4000 * MS);
  assert_contains (picture->svg, "Trying again. The 500 ms from");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, all_readers_that_starve_a_writer_are_flagged);
  tcase_add_test (tests, a_zoom_on_retries_shows_whole_sleeps);
  tcase_add_test (tests, a_lock_wait_in_epoll_is_a_lock_wait_and_a_pool_has_one_lane);
  tcase_add_test (tests, a_culprit_is_flagged_and_keeps_out_of_the_pool);
  tcase_add_test (tests, the_lock_of_the_headline_has_its_own_figure);
  tcase_add_test (tests, stuck_threads_are_not_folded_as_idle);
  tcase_add_test (tests, spinning_is_apart_from_work_and_adds_up_to_the_headline);
  tcase_add_test (tests, both_neighbours_of_a_slow_stage_are_held_up);
}

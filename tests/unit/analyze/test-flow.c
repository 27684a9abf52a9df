#include "analyze/findings/diagnosis.h"
#include "tests/unit/analyze/analysis.h"

#define MS WEFT_NS_PER_MS
#define US WEFT_NS_PER_US

static const BuilderWait queue = { "futex", "libc.so.6!pthread_cond_wait < take", 0x189, 0x10 };
static const BuilderWait lock = { "futex", "libc.so.6!pthread_mutex_lock < post", 0x80, 0x20 };
static const BuilderWait barrier = { "futex", "libc.so.6!pthread_barrier_wait < step", 0x80, 0x30 };
static const BuilderWait nap = { "clock_nanosleep", "libc.so.6!nanosleep < check" };
static const BuilderWait flush = { "fsync", "libc.so.6!fsync < commit@log.c:7",
                                   .file_type = WEFT_FILE_REGULAR, .file = "/log" };

static Builder *
start (int n_threads)
{
  Builder *b = builder_new ("flow");

  builder_crew (b, n_threads, "worker");
  return b;
}

static void
prepend_segment (gpointer segments, const WeftPathSegment *segment)
{
  g_array_prepend_vals (segments, segment, 1);
}

/* In time order. */
static GArray *
list_segments (const WeftCriticalPath *path)
{
  GArray *segments = g_array_new (FALSE, FALSE, sizeof (WeftPathSegment));

  weft_critical_path_visit (path, 0, G_MAXINT64, prepend_segment, segments);
  return segments;
}

static void
assert_path (const WeftCriticalPath *path, const char *expected)
{
  g_autoptr (GArray) segments = list_segments (path);
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < segments->len; i++)
    {
      const WeftPathSegment *segment = &g_array_index (segments, WeftPathSegment, i);

      g_string_append_printf (text, "%s%d %d-%d", i > 0 ? ", " : "", segment->thread->tid,
                              (int) segment->from_ns, (int) segment->to_ns);
    }
  ck_assert_str_eq (text->str, expected);
}

static gint64
cost_of (const Analysis *result, WeftFindingKind kind)
{
  return find_finding (result, kind) != NULL ? find_finding (result, kind)->cost_ns : 0;
}

START_TEST (path_crosses_where_the_waker_acted_and_at_birth)
{
  g_autoptr (Builder) b = start (1);

  builder_put (
      b, 1000,
      (WeftRecord){ WEFT_RECORD_THREAD_START, .thread_start = { 101, 100, 0, WEFT_START_BORN, 100 } });
  builder_in (b, 1500, 101);
  builder_block (b, 2000, 100, &queue);
  builder_sample (b, 3000, 101, "on_path");
  builder_sample (b, 5500, 101, "too_late");
  builder_block (b, 5800, 101, &queue);
  builder_put (b, 6000,
               (WeftRecord){ WEFT_RECORD_WAKE, .wake = { 100, WEFT_WAKER_THREAD, 101, .lead_us = 1 } });
  builder_in (b, 6000, 100);
  g_auto (Analysis) result = diagnose (b, 9000, NULL);

  assert_path (result.diagnosis->path, "100 0-1000, 101 1000-5000, 100 5000-9000");
  ck_assert_int_eq (result.diagnosis->path->state_ns[WEFT_STATE_READY], 500);
  ck_assert_uint_eq (result.diagnosis->path->n_samples, 1);
}
END_TEST

START_TEST (passing_wait_keeps_the_path_in_the_busy_thread)
{
  g_autoptr (Builder) b = start (2);

  builder_block (b, 5000, 100, &lock);
  builder_resume (b, 5100, 100, 101, NULL);
  builder_block (b, 5200, 101, &queue);
  g_auto (Analysis) result = diagnose (b, 9000, NULL);

  assert_path (result.diagnosis->path, "100 0-5000, 101 5000-5100, 100 5100-9000");
}
END_TEST

START_TEST (path_is_not_guessed_without_wakeups)
{
  g_autoptr (Builder) b = start (1);

  weft_writer_set_number (b->writer, WEFT_PROPERTY_WAKEUPS, 0);
  g_auto (Analysis) result = diagnose (b, 9000, NULL);

  ck_assert (result.diagnosis->path->lacks_wakes);
  assert_path (result.diagnosis->path, "");
}
END_TEST

static void
assert_sums (const WeftCriticalPath *path)
{
  g_autoptr (GArray) segments = list_segments (path);
  gint64 threads_ns = 0;
  gint64 end_ns = path->from_ns;

  for (guint i = 0; i < path->threads->len; i++)
    threads_ns += ((const WeftPathThread *) path->threads->pdata[i])->total_ns;
  for (guint i = 0; i < segments->len; i++)
    {
      ck_assert_int_eq (g_array_index (segments, WeftPathSegment, i).from_ns, end_ns);
      end_ns = g_array_index (segments, WeftPathSegment, i).to_ns;
    }
  ck_assert_int_eq (end_ns, path->to_ns);
  ck_assert_int_eq (threads_ns, path->to_ns - path->from_ns);
  ck_assert_int_eq (path->outside_ns, 0);
}

START_TEST (parts_sum_to_any_window)
{
  static const BuilderWait *const waits[] = { &queue, &lock, &barrier, &nap, &flush };
  g_autoptr (GRand) random = g_rand_new_with_seed ((guint32) _i);
  g_autoptr (Builder) b = start (5);
  gint64 now_ns = 1;

  for (int i = 0; i < 3000; i++)
    {
      const int tid = g_rand_int_range (random, 100, 105);
      const int action = g_rand_int_range (random, 0, 8);

      now_ns += ((gint64) 1 << g_rand_int_range (random, 0, _i + 2)) - 1;
      if (action < 3)
        builder_block (b, now_ns, tid, waits[g_rand_int_range (random, 0, G_N_ELEMENTS (waits))]);
      else if (action < 6)
        builder_resume (b, now_ns, tid, g_rand_int_range (random, 99, 105), NULL);
      else if (action == 6)
        builder_wake (b, now_ns, tid, g_rand_int_range (random, 100, 105), NULL);
      else
        builder_in (b, now_ns, tid);
    }
  g_auto (Analysis) result = diagnose (b, now_ns + 1, NULL);
  g_autoptr (WeftCriticalPath) part = weft_critical_path_new_within (
      result.diagnosis->path, weft_timeline_threads (result.timeline)->pdata[_i % 5], now_ns / 3, now_ns / 2);

  assert_sums (result.diagnosis->path);
  assert_sums (part);
}
END_TEST

START_TEST (uneven_work_costs_the_difference_in_each_round)
{
  g_autoptr (Builder) b = start (2);

  for (gint64 round = 0; round < 10; round++)
    {
      const int fast = 100 + (int) round % 2;

      builder_block (b, (10 * round + 2) * MS, fast, &barrier);
      builder_resume (b, (10 * round + 10) * MS, fast, 201 - fast, NULL);
    }
  g_auto (Analysis) result = diagnose (b, 101 * MS, NULL);

  ck_assert_int_eq (cost_of (&result, WEFT_FINDING_UNEVEN_WORK), 80 * MS);
}
END_TEST

START_TEST (bottleneck_needs_others_that_work)
{
  const gint64 work_ns = _i == 0 ? 2 * MS : 10 * US;
  g_autoptr (Builder) b = start (2);

  for (gint64 i = 0; i < 10; i++)
    {
      builder_block (b, 10 * i * MS + work_ns, 101, &queue);
      builder_resume (b, 10 * (i + 1) * MS, 101, 100, NULL);
    }
  g_auto (Analysis) result = diagnose (b, 101 * MS, NULL);

  ck_assert_int_eq (cost_of (&result, WEFT_FINDING_BOTTLENECK_THREAD), _i == 0 ? 80 * MS : 0);
}
END_TEST

START_TEST (flushes_count_only_on_the_path)
{
  g_autoptr (Builder) b = start (1 + _i);

  for (gint64 i = 0; i < 100; i++)
    {
      builder_block (b, i * MS + 50 * US, 100 + _i, &flush);
      builder_resume (b, (i + 1) * MS, 100 + _i, 0, NULL);
    }
  g_auto (Analysis) result = diagnose (b, 101 * MS, NULL);

  ck_assert_int_eq (cost_of (&result, WEFT_FINDING_SLOW_IO), _i == 0 ? 95 * MS : 0);
}
END_TEST

START_TEST (short_sleeps_are_polling_and_long_ones_a_timer)
{
  const gint64 period_ns = _i == 0 ? MS : 20 * MS;
  g_autoptr (Builder) b = start (1);

  for (gint64 i = 0; i < 200; i++)
    {
      builder_block (b, i * period_ns + 5 * US, 100, &nap);
      builder_resume (b, (i + 1) * period_ns, 100, 0, NULL);
    }
  g_auto (Analysis) result = diagnose (b, 200 * period_ns + 1, NULL);

  ck_assert_int_eq (cost_of (&result, WEFT_FINDING_SLEEP_POLLING), _i == 0 ? 200 * MS - 5 * US : 0);
}
END_TEST

START_TEST (side_thread_that_ticks_is_not_polling_whatever_its_name)
{
  const int sleeper = _i == 0 ? 100 : 101;
  g_autoptr (Builder) b = start (2);

  builder_rename (b, 1, sleeper, _i == 0 ? "MainThread" : "worker");
  for (gint64 i = 0; i < 200; i++)
    {
      builder_block (b, i * 2 * MS + 5 * US, sleeper, &nap);
      builder_resume (b, (i + 1) * 2 * MS, sleeper, 0, NULL);
    }
  g_auto (Analysis) result = diagnose (b, 400 * MS + 1, NULL);

  ck_assert_int_eq (find_finding (&result, WEFT_FINDING_SLEEP_POLLING) != NULL, _i == 0);
}
END_TEST

START_TEST (sleeper_that_mostly_hands_on_work_is_not_polling)
{
  const gint64 every = _i == 0 ? 1 : 4;
  g_autoptr (Builder) b = start (2);

  for (gint64 i = 0; i < 200; i++)
    {
      if (i % every == 0)
        {
          builder_block (b, i * MS + US, 101, &queue);
          builder_resume (b, i * MS + 2 * US, 101, 100, NULL);
        }
      builder_block (b, i * MS + 5 * US, 100, &nap);
      builder_resume (b, (i + 1) * MS, 100, 0, NULL);
    }
  g_auto (Analysis) result = diagnose (b, 200 * MS + 1, NULL);

  ck_assert_int_eq (cost_of (&result, WEFT_FINDING_SLEEP_POLLING) > 0, _i == 1);
}
END_TEST

static const struct
{
  const char *name;
  const char *stack;
  gint64 cost_ms;
} quick_children[] = {
  { "worker-2", "app!pack < app!run", 300 },
  { "worker-2", "app!pack < app!watch", 0 },
  { "quick", "app!pack < app!run", 300 },
  { "quick", "app!log < app!run", 0 },
};

/* The slow worker's exit is the recording's last event in every other run. */
START_TEST (joined_peers_have_like_names_or_do_the_same)
{
  const int row = _i / 2;
  g_autoptr (Builder) b = start (1);

  weft_writer_set_number (b->writer, WEFT_PROPERTY_CPUS, 4);
  for (int i = 0; i < 2; i++)
    {
      const guint32 name =
          weft_definitions_string (b->definitions, i == 0 ? "worker-1" : quick_children[row].name);

      builder_put (b, MS,
                   (WeftRecord){ WEFT_RECORD_THREAD_START,
                                 .thread_start = { 101 + i, 100, name, WEFT_START_BORN, 100 } });
      builder_in (b, MS, 101 + i);
    }
  builder_block (b, 2 * MS, 100,
                 &(BuilderWait){ "futex", "libc.so.6!pthread_join < main", 0x109, 0x40, .owner = 101 });
  builder_sample (b, 50 * MS, 101, "app!pack < app!run");
  builder_sample (b, 50 * MS, 102, quick_children[row].stack);
  builder_exit (b, 101 * MS, 102);
  builder_resume (b, 401 * MS, 100, 101, NULL);
  builder_exit (b, 401 * MS, 101);
  g_auto (Analysis) result = diagnose (b, (401 + _i % 2) * MS, NULL);

  ck_assert_int_eq (cost_of (&result, WEFT_FINDING_UNEVEN_WORK) / MS, quick_children[row].cost_ms);
}
END_TEST

START_TEST (brief_join_of_a_busy_helper_keeps_the_path_in_the_joiner)
{
  g_autoptr (Builder) b = start (2);
  g_auto (Analysis) result = { 0 };

  builder_block (b, 9000, 100,
                 &(BuilderWait){ "futex", "libc.so.6!pthread_join < main", 0x109, 0x40, .owner = 101 });
  builder_resume (b, 9050, 100, 101, NULL);
  if (_i == 0)
    builder_exit (b, 9060, 101);
  builder_exit (b, 10000, 100);
  if (_i == 1)
    builder_exit (b, 10100, 101);
  result = diagnose (b, 10100, NULL);
  assert_path (result.diagnosis->path, _i == 0
                                           ? "100 0-9000, 101 9000-9050, 100 9050-10000"
                                           : "100 0-9000, 101 9000-9050, 100 9050-10000, 101 10000-10100");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, brief_join_of_a_busy_helper_keeps_the_path_in_the_joiner, 0, 2);
  tcase_add_loop_test (tests, sleeper_that_mostly_hands_on_work_is_not_polling, 0, 2);
  tcase_add_loop_test (tests, joined_peers_have_like_names_or_do_the_same, 0,
                       2 * G_N_ELEMENTS (quick_children));
  tcase_add_test (tests, path_crosses_where_the_waker_acted_and_at_birth);
  tcase_add_test (tests, passing_wait_keeps_the_path_in_the_busy_thread);
  tcase_add_test (tests, path_is_not_guessed_without_wakeups);
  tcase_add_loop_test (tests, parts_sum_to_any_window, 0, 36);
  tcase_add_test (tests, uneven_work_costs_the_difference_in_each_round);
  tcase_add_loop_test (tests, bottleneck_needs_others_that_work, 0, 2);
  tcase_add_loop_test (tests, flushes_count_only_on_the_path, 0, 2);
  tcase_add_loop_test (tests, side_thread_that_ticks_is_not_polling_whatever_its_name, 0, 2);
  tcase_add_loop_test (tests, short_sleeps_are_polling_and_long_ones_a_timer, 0, 2);
}

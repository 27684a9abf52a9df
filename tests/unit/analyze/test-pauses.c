/* Time in which recording was paused or nothing was attached is not time in which the program did nothing. */
#include "analyze/findings/diagnosis.h"
#include "render/words/phrases.h"
#include "render/words/verdict.h"
#include "tests/unit/analyze/analysis.h"
#include "trace/util/text.h"

#define MS WEFT_NS_PER_MS
#define END_NS (10000 * MS)
#define UNLOCK "libc.so.6!pthread_mutex_unlock < audit"

/* Returns: (transfer full): the verdict's title, the busy CPUs and the coverage, a line each. */
static char *
judge (Builder *b)
{
  g_auto (Analysis) analysis = analyze (b, END_NS, NULL);
  g_autoptr (WeftDiagnosis) diagnosis = weft_diagnosis_new (analysis.timeline, NULL);
  g_autoptr (WeftVerdict) verdict = weft_verdict_new (diagnosis);
  g_autofree char *cpus = weft_phrase_busy_cpus (diagnosis->summary);
  g_autofree char *coverage = weft_phrase_coverage (diagnosis->summary);

  return g_strjoin ("\n", verdict->title, cpus, coverage, NULL);
}

static void
attach (Builder *b, gint64 time_ns)
{
  builder_found (b, time_ns, 100, "main");
  builder_found (b, time_ns, 101, "worker");
  builder_state (b, time_ns, 100, WEFT_SCHED_RUNNING);
  builder_state (b, time_ns, 101, WEFT_SCHED_RUNNING);
}

static Builder *
running (void)
{
  Builder *b = builder_new ("pauses");

  attach (b, 0);
  return b;
}

static void
set_paused (Builder *b, gint64 time_ns, guint64 tid, gboolean paused)
{
  builder_put (b, time_ns, (WeftRecord){ WEFT_RECORD_PAUSE, .pause = { tid, (guint64) paused } });
}

static void
pause_both (Builder *b, gint64 time_ns, gboolean paused)
{
  set_paused (b, time_ns, 100, paused);
  set_paused (b, time_ns, 101, paused);
}

static void
block (Builder *b, gint64 time_ns, int tid, guint64 address, int owner)
{
  builder_block (b, time_ns, tid,
                 &(BuilderWait){ "futex", "libc.so.6!pthread_mutex_lock < post", 0x80, address, "lock",
                                 .owner = owner });
}

START_TEST (an_all_paused_recording_says_so)
{
  g_autoptr (Builder) b = running ();
  g_autofree char *verdict = NULL;

  pause_both (b, _i * MS, TRUE);
  verdict = judge (b);
  assert_contains (verdict, _i == 0
                                ? "No verdict: recording was paused all the time\nan unknown share of 4 CPUs"
                                : "No verdict: recording was paused nearly all the time\n2.00");
}
END_TEST

START_TEST (unwatched_time_does_not_dilute_busy_cpus)
{
  g_autoptr (Builder) b = builder_new ("pauses");
  g_autofree char *verdict = NULL;

  attach (b, 1000 * MS);
  for (guint64 tid = 100; tid <= 101; tid++)
    builder_put (b, 1500 * MS,
                 (WeftRecord){ WEFT_RECORD_THREAD_END, .thread_end = { tid, WEFT_END_DETACHED } });
  attach (b, 7000 * MS);
  pause_both (b, 7500 * MS, TRUE);
  verdict = judge (b);
  ck_assert_str_eq (verdict, "Bound by 2 threads that are busy all the time\n2.00 of 4 CPUs busy\nRecording "
                             "was paused for 2.50 s and no "
                             "process was attached for 6.50 s; the verdict and the busy CPUs count only the "
                             "other 1.00 s.");
}
END_TEST

START_TEST (one_paused_thread_makes_busy_cpus_a_lower_bound)
{
  g_autoptr (Builder) b = running ();
  g_autofree char *verdict = NULL;

  set_paused (b, 0, 101, TRUE);
  verdict = judge (b);
  ck_assert_str_eq (verdict,
                    "Bound by one thread: main (100) is busy 100% of the time\nat least 1.00 of 4 CPUs busy");
}
END_TEST

START_TEST (a_pause_does_not_hide_a_finding)
{
  g_autoptr (Builder) b = running ();
  g_autofree char *verdict = NULL;

  for (int i = 0; i < 50; i++)
    {
      block (b, (10 * i + 2) * MS, 101, 0x10, 100);
      builder_wake (b, (10 * i + 10) * MS, 101, 100, UNLOCK);
      builder_in (b, (10 * i + 10) * MS, 101);
    }
  pause_both (b, 500 * MS, TRUE);
  verdict = judge (b);
  assert_contains (verdict, "waits 80% of its time for lock");
}
END_TEST

START_TEST (no_wait_or_deadlock_reaches_across_a_pause)
{
  g_autoptr (Builder) b = running ();
  g_auto (Analysis) analysis = { 0 };
  g_autoptr (WeftDiagnosis) diagnosis = NULL;

  block (b, 100 * MS, 100, 0x10, 101);
  block (b, 100 * MS, 101, 0x20, 100);
  pause_both (b, 101 * MS, TRUE);
  analysis = analyze (b, END_NS, &(WeftFilter){ 0, _i == 0 ? END_NS : 100 * MS + 500 });
  diagnosis = weft_diagnosis_new (analysis.timeline, NULL);
  ck_assert_uint_eq (diagnosis->findings->len, 0);
  ck_assert_int_eq (((const WeftLock *) weft_locks_list (diagnosis->locks)->pdata[0])->max_ns,
                    _i == 0 ? MS : 500);
}
END_TEST

START_TEST (a_standstill_is_measured_against_the_watched_time)
{
  g_autoptr (Builder) b = builder_new ("pauses");
  g_autofree char *verdict = NULL;

  attach (b, 8000 * MS);
  for (int tid = 100; tid <= 101; tid++)
    builder_block (b, 8000 * MS, tid,
                   &(BuilderWait){ "futex", "libc.so.6!pthread_cond_wait < take", 0x89, 0x20 });
  verdict = judge (b);
  assert_contains (verdict, "Standstill: nothing moved for the whole 2.00 s");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, an_all_paused_recording_says_so, 0, 2);
  tcase_add_test (tests, unwatched_time_does_not_dilute_busy_cpus);
  tcase_add_test (tests, one_paused_thread_makes_busy_cpus_a_lower_bound);
  tcase_add_test (tests, a_pause_does_not_hide_a_finding);
  tcase_add_loop_test (tests, no_wait_or_deadlock_reaches_across_a_pause, 0, 2);
  tcase_add_test (tests, a_standstill_is_measured_against_the_watched_time);
}

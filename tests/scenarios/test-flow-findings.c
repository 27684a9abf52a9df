/* The critical path and the findings about the flow of work, on programs with a known fault. */
#include "tests/scenarios/harness/live.h"

#define N_IDLE 24

static const struct
{
  const char *scenario;
  const char *variant;
  const char *kind;
  const char *threads;
  const char *first_thread;
  const char *object;
} faults[] = {
  { "barrier", "fault", "uneven_work", "worker-0,worker-1,worker-2", "worker-1", "round_end" },
  { "join", "fault", "uneven_work", "worker-0,worker-1,worker-2", "worker-1", "" },
  { "pipeline", "1-bounded", "bottleneck_thread", "stage-1", "stage-1", "" },
  { "journal", "fault", "slow_io", "writer-0", "writer-0", "*/journal" },
  { "polling", "fault", "sleep_polling", "waiter-0", "waiter-0", "" },
  { "herd", "fault", "thundering_herd", "server-*", "server-0", "jobs_posted*" },
};

static const char *const queues[] = { "bounded", "unbounded", "pipe" };

#define N_FAULTS ((int) G_N_ELEMENTS (faults))
#define N_QUEUES ((int) G_N_ELEMENTS (queues))

START_TEST (fault_comes_first)
{
  const int row = _i % N_FAULTS;
  JsonObject *report;
  JsonObject *finding;

  require_tracing ();
  require_two_cpus ();
  report =
      record ("flow %s %s %d", faults[row].scenario, faults[row].variant, _i / N_FAULTS % 2 * N_IDLE).report;
  finding = expect_first_finding (report, faults[row].kind, faults[row].threads, faults[row].object);
  ck_assert_int_eq (json_array_get_int_element (json_object_get_array_member (finding, "tids"), 0),
                    number (thread_named (report, faults[row].first_thread), "tid"));
}
END_TEST

START_TEST (healthy_twin_has_no_finding)
{
  const int row = _i % N_FAULTS;
  JsonObject *report;

  require_tracing ();
  report = record ("flow %s twin %d", faults[row].scenario, _i / N_FAULTS % 2 * N_IDLE).report;
  /* Whether its threads find enough CPUs is up to the machine. */
  for (guint i = 0; i < length (report, "findings"); i++)
    ck_assert_msg (g_str_equal (text (item (report, "findings", i), "kind"), "oversubscription"), "%s",
                   show_findings (report));
}
END_TEST

START_TEST (path_lies_in_the_slow_stage)
{
  const int stage = _i / N_QUEUES % 3;
  g_autofree char *name = g_strdup_printf ("stage-%d", stage);
  JsonObject *report;
  JsonObject *top;
  gint64 total_ns = 0;

  require_tracing ();
  report = record ("flow pipeline %d-%s 0", stage, queues[_i % N_QUEUES]).report;
  for (guint i = 0; i < length (report, "critical_path"); i++)
    total_ns += number (item (report, "critical_path", i), "total_ns");
  ck_assert_int_eq (total_ns, number (report, "duration_ns"));
  top = item (report, "critical_path", 0);
  ck_assert_int_eq (number (top, "tid"), number (thread_named (report, name), "tid"));
  ck_assert_int_gt (100 * number (top, "total_ns"), 80 * total_ns);
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_repeated (tests, fault_comes_first, 2 * N_FAULTS);
  add_repeated (tests, healthy_twin_has_no_finding, 2 * N_FAULTS);
  add_repeated (tests, path_lies_in_the_slow_stage, 3 * N_QUEUES);
}

#include <json-glib/json-glib.h>

#include "analyze/timeline/run-queue.h"
#include "render/text/diff.h"
#include "render/words/diff.h"
#include "tests/unit/builder.h"
#include "tests/unit/support.h"
#include "trace/util/text.h"

#define MS WEFT_NS_PER_MS
#define LOCK "libc.so.6!pthread_mutex_lock < "
#define START " < serve@main.c:7 < libc.so.6!start_thread"

/* Two workers live for `length_ms`, and one of them begins with a wait. */
typedef struct
{
  BuilderWait wait;
  int wait_ms;
  int length_ms;
  int pid;
  const char *program;
  const char *workers[2];
  const char *key; /* of a property */
  const char *value;
  int ready_ms; /* after the wait */
  int exit_ms;  /* of the worker that waited, unless 0 */
} Plan;

typedef struct
{
  WeftRecording *recording[WEFT_N_SIDES];
  WeftTimeline *timeline[WEFT_N_SIDES];
  WeftDiagnosis *diagnosis[WEFT_N_SIDES];
  WeftDiff *diff;
  WeftWords *words;
} Result;

#define LEDGER                                                                                               \
  {                                                                                                          \
    "futex", LOCK "post@ledger.c:41" START, 0x80, 0x1000, "ledger_lock"                                      \
  }
#define HEAP                                                                                                 \
  {                                                                                                          \
    "futex", LOCK "post@ledger.c:41" START, 0x80, 0x7000                                                     \
  }
#define FSYNC(path)                                                                                          \
  {                                                                                                          \
    "fsync", "libc.so.6!fsync < flush@log.c:9" START, .file_type = WEFT_FILE_REGULAR, .file = (path)         \
  }

static const struct
{
  BuilderWait before;
  BuilderWait after;
  guint n_entries;
} pairs[] = {
  { LEDGER, { "futex", LOCK "settle@bank.c:5" START, 0x80, 0x2000, "ledger_lock", 0x40 }, 1 },
  { LEDGER, { "futex", LOCK "post@ledger.c:41" START, 0x80, 0x1000, "index_lock" }, 2 },
  { HEAP, { "futex", LOCK "post.constprop.0@ledger.c:58" START, 0x80, 0x9000 }, 1 },
  { HEAP, { "futex", LOCK "settle@ledger.c:41" START, 0x80, 0x7000 }, 2 },
  { HEAP, LEDGER, 1 },
  { LEDGER, HEAP, 1 },
  { FSYNC ("/tmp/a8Xz"), FSYNC ("/tmp/Qq31"), 1 },
};

static const struct
{
  Plan before;
  Plan after;
  double limit;
  gboolean trips;
} gates[] = {
  { { LEDGER, 100, 1000 }, { LEDGER, 310, 1000 }, 0.1, TRUE },
  { { LEDGER, 100, 1000 }, { LEDGER, 290, 1000 }, 0.1, FALSE },
  { { LEDGER, 100, 1000 }, { LEDGER, 290, 1000 }, 0.05, TRUE },
  { { LEDGER, 100, 1000 }, { LEDGER, 900, 1000 }, WEFT_DIFF_NO_LIMIT, FALSE },
  { { LEDGER, 900, 1000 }, { LEDGER, 100, 1000 }, 0.1, FALSE },
  { { FSYNC ("/a"), 1, 1000 }, { FSYNC ("/a"), 500, 1000 }, 0.1, TRUE },
  /* The scheduler moved time between the two queues; but a lock that is new takes it from anywhere. */
  { { LEDGER, 400, 1000, .ready_ms = 400 }, { LEDGER, 800, 1000 }, 0.1, FALSE },
  { { LEDGER, 1, 1000, .ready_ms = 800 }, { LEDGER, 800, 1000 }, 0.1, TRUE },
  { { LEDGER, 800, 1000 }, { LEDGER, 1, 1000, .ready_ms = 900 }, 0.1, FALSE },
  /* The lock let one worker finish early; but that does not excuse a lock that is new. */
  { { LEDGER, 450, 1000, .exit_ms = 500 }, { LEDGER, 900, 1000 }, 0.1, FALSE },
  { { LEDGER, 1, 1000, .exit_ms = 500 }, { LEDGER, 500, 1000 }, 0.1, TRUE },
  /* Under the floor. */
  { { LEDGER, 1, 20 }, { LEDGER, 19, 20 }, 0.1, FALSE },
  /* The rest of the program became faster. */
  { { LEDGER, 200, 2000 }, { LEDGER, 200, 300 }, 0.1, FALSE },
  /* The same figures from two windows on a service. */
  { { LEDGER, 200, 2000, .key = "attached", "1" }, { LEDGER, 200, 300, .key = "attached", "1" }, 0.1, TRUE },
  /* Idle, and unexplained. */
  { { LEDGER, 1, 1000 },
    { { "futex", "libc.so.6!pthread_cond_wait < take", 0x189, 0x2028 }, 900, 1000 },
    0,
    FALSE },
  { { LEDGER, 1, 1000 }, { { "clock_nanosleep", "libc.so.6!nanosleep < rest" }, 900, 1000 }, 0, FALSE },
  { { LEDGER, 1, 1000 }, { { NULL }, 900, 1000 }, 0, FALSE },
};

static const struct
{
  const char *key;
  const char *value;
  const char *caveat;
  WeftOutcome outcome;
} mismatches[] = {
  { "cpus", "8", "CPU counts differ (4, then 8)", WEFT_OUTCOME_BETTER },
  { "engine", "import", "then import)", WEFT_OUTCOME_BETTER },
  { "mode", "sample", "modes differ (concurrency, then sample)", WEFT_OUTCOME_BETTER },
  { "attached", "1", "the other attached", WEFT_OUTCOME_BETTER },
  { "wakeups", "0", "later run was recorded without privilege", WEFT_OUTCOME_INCONCLUSIVE },
  { "gap", NULL, "of the threads' time is unknown", WEFT_OUTCOME_INCONCLUSIVE },
};

static WeftRecording *
record (const char *name, const Plan *plan)
{
  g_autoptr (Builder) b = builder_new (name);
  const int pid = plan->pid != 0 ? plan->pid : BUILDER_PID;

  b->pid = pid;
  if (plan->value != NULL)
    weft_writer_set_text (b->writer, plan->key, plan->value);
  builder_found (b, 0, pid, plan->program != NULL ? plan->program : "app");
  for (int i = 0; i < 2; i++)
    builder_found (b, 0, pid + 1 + i, plan->workers[i] != NULL ? plan->workers[i] : "worker");
  for (int i = 0; i < 3; i++)
    builder_state (b, 0, pid + i, WEFT_SCHED_RUNNING);
  builder_block (b, 0, pid, &(BuilderWait){ "pause", "libc.so.6!pause < main" });
  builder_block (b, 0, pid + 1, &plan->wait);
  builder_sample (b, 1, pid + 2, "parse < collect < libc.so.6!start_thread");
  builder_wake (b, plan->wait_ms * MS, pid + 1, pid + 2, "libc.so.6!pthread_mutex_unlock < rebuild" START);
  builder_in (b, (plan->wait_ms + plan->ready_ms) * MS, pid + 1);
  if (plan->exit_ms > 0)
    builder_exit (b, plan->exit_ms * MS, pid + 1);
  if (plan->key != NULL && plan->value == NULL)
    builder_gap (b, plan->length_ms * MS / 2, plan->length_ms * MS, 7);
  return builder_finish (b, plan->length_ms * MS);
}

static Result
compare_recordings (WeftRecording *before, WeftRecording *after, double limit)
{
  Result self = { { before, after } };

  for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
    {
      self.timeline[side] = weft_timeline_new (self.recording[side], &WEFT_FILTER_ALL, NULL);
      self.diagnosis[side] = weft_diagnosis_new (self.timeline[side], NULL);
    }
  self.diff = weft_diff_new (self.diagnosis[WEFT_BEFORE], self.diagnosis[WEFT_AFTER], limit);
  return self;
}

static Result
compare (const Plan *before, const Plan *after, double limit)
{
  return compare_recordings (record ("before", before), record ("after", after), limit);
}

/* After a test has amended a diagnosis. */
static void
compare_again (Result *self)
{
  const double limit = self->diff->limit;

  g_clear_pointer (&self->words, weft_words_free);
  weft_diff_free (self->diff);
  self->diff = weft_diff_new (self->diagnosis[WEFT_BEFORE], self->diagnosis[WEFT_AFTER], limit);
}

static void
result_clear (Result *self)
{
  weft_words_free (self->words);
  weft_diff_free (self->diff);
  for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
    {
      weft_diagnosis_free (self->diagnosis[side]);
      weft_timeline_free (self->timeline[side]);
      weft_recording_free (self->recording[side]);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Result, result_clear)

static WeftWords *
words_of (Result *self)
{
  if (self->words == NULL)
    self->words = weft_diff_words (self->diff);
  return self->words;
}

START_TEST (fix_names_the_lock)
{
  g_auto (Result) r = compare (&(Plan){ LEDGER, 1800, 2000 }, &(Plan){ LEDGER, 40, 1000, 500 }, 0.1);

  ck_assert_str_eq (words_of (&r)->headline,
                    "Better: waiting for ledger_lock fell from 45% to 2% of the working time");
  assert_contains (words_of (&r)->details->str, "Elapsed time went from 2.00 s to 1.00 s (-50%)");
  ck_assert_uint_eq (r.diff->caveats->len, 0);
  ck_assert_uint_eq (r.diff->findings->len, 1);
  ck_assert_str_eq (weft_finding_change_name (&g_array_index (r.diff->findings, WeftFindingChange, 0)),
                    "went");
}
END_TEST

START_TEST (lasting_lock_is_named_too)
{
  g_auto (Result) r = compare (&(Plan){ HEAP, 900, 1000 }, &(Plan){ HEAP, 880, 1000, 500 }, 0.1);

  ck_assert_int_eq (r.diff->outcome, WEFT_OUTCOME_SAME);
  assert_contains (words_of (&r)->details->str, "mutex in post ledger.c:41 went from 900 ms to 880 ms");
  ck_assert_uint_eq (r.diff->findings->len, 1);
  ck_assert_str_eq (weft_finding_change_name (&g_array_index (r.diff->findings, WeftFindingChange, 0)),
                    "stayed");
}
END_TEST

START_TEST (waits_match_by_name_or_function)
{
  g_auto (Result) r =
      compare (&(Plan){ pairs[_i].before, 800, 1000 }, &(Plan){ pairs[_i].after, 800, 1000, 500 }, 0.1);

  ck_assert_uint_eq (r.diff->waits->len, pairs[_i].n_entries);
  ck_assert_int_eq (r.diff->trips, pairs[_i].n_entries > 1);
}
END_TEST

START_TEST (gate_trips_on_harm_only)
{
  g_auto (Result) r = compare (&gates[_i].before, &gates[_i].after, gates[_i].limit);

  ck_assert_int_eq (r.diff->trips, gates[_i].trips);
  if (gates[_i].trips)
    ck_assert_int_eq (r.diff->outcome, WEFT_OUTCOME_WORSE);
}
END_TEST

START_TEST (busy_machine_raises_the_limit_for_locks)
{
  g_auto (Result) r = compare (&(Plan){ LEDGER, 10, 1000 }, &(Plan){ LEDGER, 500, 1000 }, 0.1);

  ck_assert (r.diff->trips);
  r.diagnosis[WEFT_AFTER]->run_queue->total.ready_ns[WEFT_READY_OTHERS] = 400 * MS;
  compare_again (&r);
  ck_assert (!r.diff->trips);
}
END_TEST

START_TEST (uneven_work_leads_only_in_a_longer_run)
{
  g_auto (Result) r = compare (&(Plan){ LEDGER, 1, 1000 }, &(Plan){ LEDGER, 1, _i == 0 ? 1020 : 1500 }, 0.1);
  WeftFinding *finding = weft_finding_new (r.diagnosis[WEFT_AFTER], WEFT_FINDING_UNEVEN_WORK, 0, 1);

  g_ptr_array_extend (finding->threads,
                      (GPtrArray *) weft_timeline_threads (r.diagnosis[WEFT_AFTER]->timeline), NULL, NULL);
  finding->imbalance = (WeftImbalance){ WEFT_MEETING_BATCH, .n_rounds = 1, .slowest_ns = 2, .others_ns = 1 };
  g_ptr_array_add (r.diagnosis[WEFT_AFTER]->findings, finding);
  compare_again (&r);
  assert_contains (words_of (&r)->headline, _i == 0 ? "No clear change" : "Uneven work is new");
}
END_TEST

/* For a second, a worker gets a job every @period_ms. A dispatcher wakes every 2 ms, whatever the load. */
static WeftRecording *
record_service (const char *name, int period_ms)
{
  static const BuilderWait for_client = { "accept", "serve", .file_type = WEFT_FILE_SOCKET,
                                          .role = WEFT_SOCKET_LISTENING };
  static const BuilderWait for_events = { "epoll_wait", "dispatch", WEFT_OPERATION_SERVES_MANY };
  g_autoptr (Builder) b = builder_new (name);

  weft_writer_set_text (b->writer, "attached", "1");
  builder_found (b, 0, BUILDER_PID, "app");
  builder_found (b, 0, BUILDER_PID + 1, "worker");
  builder_block (b, 0, BUILDER_PID, &for_events);
  builder_block (b, 0, BUILDER_PID + 1, &for_client);
  for (gint64 time_ms = 2; time_ms < 1000; time_ms += 2)
    {
      builder_resume (b, time_ms * MS, BUILDER_PID, 0, NULL);
      builder_block (b, time_ms * MS + 1000, BUILDER_PID, &for_events);
      if (time_ms % period_ms != 0)
        continue;
      builder_resume (b, time_ms * MS + 2000, BUILDER_PID + 1, 0, NULL);
      builder_block (b, (time_ms + 1) * MS, BUILDER_PID + 1, &for_client);
    }
  return builder_finish (b, 1000 * MS);
}

START_TEST (dispatcher_does_not_dilute_the_count_of_jobs)
{
  g_auto (Result) result =
      compare_recordings (record_service ("before", 10), record_service ("after", 2), WEFT_DIFF_NO_LIMIT);

  ck_assert_int_eq (result.diff->pace.measure, WEFT_PACE_JOBS);
  ck_assert_double_eq_tol (result.diff->pace.speedup, 5, 0.01);
}
END_TEST

START_TEST (roles_outlast_numbers_and_a_new_program_name)
{
  g_auto (Result) r = compare (&(Plan){ LEDGER, 10, 100, 100, "slow", { "io-1", "slow" } },
                               &(Plan){ LEDGER, 10, 100, 500, "fixed", { "io-27", "fixed" } }, 0.1);
  const char *const names[] = { "io-*", "collect()", "main" };

  ck_assert_uint_eq (r.diff->roles->len, G_N_ELEMENTS (names));
  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    {
      const WeftRoleChange *role = r.diff->roles->pdata[i];

      ck_assert_str_eq (role->name, names[i]);
      ck_assert_uint_eq (role->side[WEFT_BEFORE].n_threads, 1);
      ck_assert_uint_eq (role->side[WEFT_AFTER].n_threads, 1);
    }
}
END_TEST

START_TEST (unlike_recordings_say_so)
{
  g_auto (Result) r =
      compare (&(Plan){ LEDGER, 900, 1000 },
               &(Plan){ LEDGER, 1, 1000, .key = mismatches[_i].key, mismatches[_i].value }, 0.1);

  ck_assert_uint_eq (r.diff->caveats->len, 1);
  assert_contains (weft_say_kept (words_of (&r), weft_diff_phrase_caveat (r.diff, 0)), mismatches[_i].caveat);
  ck_assert_int_eq (r.diff->outcome, mismatches[_i].outcome);
}
END_TEST

START_TEST (json_has_both_sides_and_keeps_names_text)
{
  g_auto (Result) r =
      compare (&(Plan){ LEDGER, 10, 1000, .workers = { "a\"\\\xff" } }, &(Plan){ LEDGER, 900, 1000 }, 0.1);
  g_autofree char *text = NULL;
  g_autoptr (JsonNode) root = NULL;
  gsize size;
  FILE *out = open_memstream (&text, &size);
  JsonObject *lock;

  weft_diff_print_json (r.diff, (const char *const[]){ "a\"", "b" }, out);
  fclose (out);
  root = json_from_string (text, NULL);
  ck_assert_ptr_nonnull (root);
  lock =
      json_array_get_object_element (json_object_get_array_member (json_node_get_object (root), "locks"), 0);
  ck_assert_int_eq (json_object_get_int_member (json_object_get_object_member (lock, "before"), "wait_ns"),
                    10 * MS);
  ck_assert_int_eq (json_object_get_int_member (json_object_get_object_member (lock, "after"), "wait_ns"),
                    900 * MS);
  ck_assert_double_eq_tol (json_object_get_double_member (lock, "growth"), 0.445, 1e-6);
  assert_contains (text, "\"change\":\"came\",\"kind\":\"lock_contention\",\"object\":\"ledger_lock\"");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, fix_names_the_lock);
  tcase_add_test (tests, lasting_lock_is_named_too);
  tcase_add_loop_test (tests, waits_match_by_name_or_function, 0, G_N_ELEMENTS (pairs));
  tcase_add_loop_test (tests, gate_trips_on_harm_only, 0, G_N_ELEMENTS (gates));
  tcase_add_test (tests, busy_machine_raises_the_limit_for_locks);
  tcase_add_loop_test (tests, uneven_work_leads_only_in_a_longer_run, 0, 2);
  tcase_add_test (tests, dispatcher_does_not_dilute_the_count_of_jobs);
  tcase_add_test (tests, roles_outlast_numbers_and_a_new_program_name);
  tcase_add_loop_test (tests, unlike_recordings_say_so, 0, G_N_ELEMENTS (mismatches));
  tcase_add_test (tests, json_has_both_sides_and_keeps_names_text);
}

#include "analyze/markers/slow-spans.h"
#include "render/text/layout.h"
#include "render/text/report.h"
#include "tests/unit/analyze/analysis.h"
#include "trace/util/text.h"

#define MS WEFT_NS_PER_MS

static const BuilderWait for_lock = { "futex", "libc.so.6!pthread_mutex_lock < post@ledger.c:41", 0x80, 0x10,
                                      "ledger_lock" };
static const BuilderWait for_timer = { "nanosleep", "libc.so.6!nanosleep < pace@ledger.c:9" };

/* Each request sleeps 60 ms and runs 1 ms. The third also waits 50 ms for a lock, and the last never ends. */
static Builder *
server (int n_requests)
{
  Builder *b = builder_new ("server");

  builder_found (b, 0, 100, "auditor");
  builder_found (b, 0, 101, "teller");
  builder_state (b, 0, 100, WEFT_SCHED_RUNNING);
  for (int i = 1; i <= n_requests; i++)
    {
      g_autofree char *text = g_strdup_printf ("request %d", i);
      gint64 time_ns = 200 * MS * i;

      builder_mark (b, time_ns, 101, WEFT_MARK_SPAN_BEGIN, text);
      builder_block (b, time_ns += MS, 101, &for_timer);
      builder_wake (b, time_ns += 59 * MS, 101, 0, NULL);
      builder_in (b, time_ns, 101);
      if (i == 3)
        {
          builder_block (b, time_ns, 101, &for_lock);
          builder_sample (b, time_ns + MS, 100, "checksum < audit");
          builder_wake (b, time_ns += 48 * MS, 101, 100,
                        "libc.so.6!pthread_mutex_unlock < audit@ledger.c:60");
          builder_in (b, time_ns += 2 * MS, 101);
        }
      builder_mark (b, time_ns + MS, 101, WEFT_MARK_SPAN_END, "");
    }
  builder_mark (b, 1500 * MS, 101, WEFT_MARK_SPAN_BEGIN, "request 99");
  return b;
}

/* JSON if @form is NULL. */
static char *
print (Builder *b, const WeftFilter *filter, const WeftForm *form)
{
  g_auto (Analysis) analysis = analyze (b, 2000 * MS, filter);
  g_autoptr (WeftDiagnosis) diagnosis = weft_diagnosis_new (analysis.timeline, NULL);
  char *text = NULL;
  size_t size;
  FILE *out = open_memstream (&text, &size);

  if (form == NULL)
    weft_report_json (diagnosis, out);
  else
    weft_report_whole (diagnosis, "a", &(WeftDocument){ form, out, 200 });
  ck_assert_int_eq (fclose (out), 0);
  return text;
}

START_TEST (the_slowest_is_broken_down_beside_the_median)
{
  g_autoptr (Builder) b = server (5);
  g_auto (Analysis) analysis = analyze (b, 2000 * MS, NULL);
  g_autoptr (WeftDiagnosis) diagnosis = weft_diagnosis_new (analysis.timeline, NULL);
  const WeftSpanGroup *group = diagnosis->span_groups->pdata[0];
  const gint64 median_ns[WEFT_N_STATES] = { [WEFT_STATE_RUNNING] = 2 * MS, [WEFT_STATE_SLEEP] = 59 * MS };
  const gint64 slowest_ns[WEFT_N_STATES] = { 2 * MS, 2 * MS, 48 * MS, [WEFT_STATE_SLEEP] = 59 * MS };

  ck_assert_uint_eq (diagnosis->span_groups->len, 1);
  ck_assert_str_eq (group->name, "request #");
  ck_assert_uint_eq (group->count, 5);
  ck_assert_int_eq (group->total_ns, 355 * MS);
  ck_assert_str_eq (group->slowest.mark->text, "request 3");
  ck_assert_mem_eq (group->median.state_ns, median_ns, sizeof median_ns);
  ck_assert_mem_eq (group->slowest.state_ns, slowest_ns, sizeof slowest_ns);
  /* The sleep is longer, but every request has it. */
  ck_assert_str_eq (group->wait.cause->object, "ledger_lock");
  ck_assert_int_eq (group->wait.waker.tid, 100);
  ck_assert_int_eq (group->path->outside_ns, 0);
}
END_TEST

START_TEST (the_report_says_why)
{
  g_autoptr (Builder) b = server (5);
  g_autofree char *text = print (b, NULL, &weft_text_form);

  assert_contains (text, "Why was “request 3” slow?");
  assert_contains (text,
                   "It took 111 ms, in teller (101) at 600 ms: the slowest of 5 “request #” spans, whose "
                   "median is 61.0 ms.");
  assert_contains (text,
                   "It waited 48.0 ms for mutex ledger_lock in post ledger.c:41. The lock was last held by "
                   "auditor (100) in audit");
  assert_contains (text, "the CPU time went to checksum (100%), by 1 sample.");
  assert_contains (text, "weft render a -o span.png --view threads --from 0.588s --to 0.723s");
  assert_contains (text,
                   "1 span is cut short and not counted: “request 99” in teller (101), seen for 500 ms.");
}
END_TEST

START_TEST (too_few_spans_are_listed_but_not_explained)
{
  g_autoptr (Builder) b = server (4);
  g_autofree char *text = print (b, NULL, &weft_text_form);

  assert_contains (text, "request #");
  ck_assert_ptr_null (strstr (text, "slowest of"));
}
END_TEST

START_TEST (redaction_hides_the_text_and_keeps_the_answer)
{
  g_autoptr (Builder) b = server (5);
  g_autofree char *text = NULL;

  builder_put (b, 1600 * MS,
               (WeftRecord){
                   WEFT_RECORD_MARK, .bytes = "secret", 6,
                   .mark = { 100, 0, WEFT_MARK_FLAG, weft_definitions_string (b->definitions, "secrets") } });
  text = print (b, &(WeftFilter){ 0, G_MAXINT64, .redact = TRUE }, _i == 0 ? NULL : &weft_text_form);
  assert_contains (text,
                   _i == 0 ? "{\"name\":\"text_1\",\"series\":null,\"count\":5," : "Why was “text_1” slow?");
  assert_contains (text, "series_");
  ck_assert_ptr_null (strstr (text, "request"));
  ck_assert_ptr_null (strstr (text, "secret"));
}
END_TEST

START_TEST (a_flood_of_messages_does_not_hide_the_users_mark)
{
  g_autoptr (Builder) b = server (0);
  g_autofree char *text = NULL;

  for (int i = 1; i <= 100; i++)
    builder_mark (b, (1500 + i) * MS, 100, WEFT_MARK_MESSAGE, "tick\033[2J");
  builder_mark (b, 1900 * MS, 0, WEFT_MARK_INSTANT, "deploy");
  text = print (b, NULL, &weft_text_form);
  assert_contains (text, "deploy");
  assert_contains (text, "And 89 more marks");
  ck_assert_ptr_null (strchr (text, '\033'));
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, the_slowest_is_broken_down_beside_the_median);
  tcase_add_test (tests, the_report_says_why);
  tcase_add_test (tests, too_few_spans_are_listed_but_not_explained);
  tcase_add_loop_test (tests, redaction_hides_the_text_and_keeps_the_answer, 0, 2);
  tcase_add_test (tests, a_flood_of_messages_does_not_hide_the_users_mark);
}

#include "analyze/markers/marks-pattern.h"
#include "analyze/markers/marks.h"
#include "tests/unit/analyze/analysis.h"

/* Each mark as "tid text start-end", with a '>' for each level of depth and a '!' if it is cut. */
static void
assert_marks (Builder *b, const WeftFilter *filter, const char *expected)
{
  g_auto (Analysis) analysis = analyze (b, 1000, filter);
  g_autoptr (WeftDiagnosis) diagnosis = weft_diagnosis_new (analysis.timeline, NULL);
  const GArray *list = weft_marks_list (diagnosis->marks);
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < list->len; i++)
    {
      const WeftMark *mark = &g_array_index (list, WeftMark, i);

      g_string_append_printf (text, "%s%d %.*s%s %d-%d%s", i > 0 ? ", " : "",
                              mark->thread != NULL ? mark->thread->tid : 0, (int) mark->depth, ">>>>",
                              mark->text, (int) mark->start_ns, (int) mark->end_ns, mark->cut ? "!" : "");
    }
  ck_assert_str_eq (text->str, expected);
}

static Builder *
two_threads (void)
{
  Builder *b = builder_new ("marks");

  builder_found (b, 0, 100, "main");
  builder_found (b, 0, 101, "worker");
  return b;
}

static void
mark_in_series (Builder *b, gint64 time_ns, WeftMarkKind kind, const char *series)
{
  builder_put (b, time_ns,
               (WeftRecord){ WEFT_RECORD_MARK, .bytes = series, strlen (series),
                             .mark = { 100, 0, kind, weft_definitions_string (b->definitions, series) } });
}

START_TEST (spans_nest_per_thread_and_series)
{
  g_autoptr (Builder) b = two_threads ();

  builder_mark (b, 5, 100, WEFT_MARK_SPAN_END, "");
  builder_mark (b, 10, 100, WEFT_MARK_SPAN_BEGIN, "outer");
  builder_mark (b, 20, 101, WEFT_MARK_SPAN_BEGIN, "other");
  builder_mark (b, 30, 100, WEFT_MARK_SPAN_BEGIN, "inner");
  mark_in_series (b, 35, WEFT_MARK_SPAN_BEGIN, "db");
  builder_mark (b, 40, 100, WEFT_MARK_FLAG, "flag");
  builder_mark (b, 50, 100, WEFT_MARK_SPAN_END, "");
  builder_mark (b, 60, 101, WEFT_MARK_SPAN_END, "");
  builder_mark (b, 70, 100, WEFT_MARK_SPAN_END, "");
  mark_in_series (b, 80, WEFT_MARK_SPAN_END, "db");
  builder_mark (b, 90, 0, WEFT_MARK_INSTANT, "deploy");
  builder_mark (b, 91, 0, WEFT_MARK_SPAN_BEGIN, "of no thread");
  builder_mark (b, 92, 999, WEFT_MARK_INSTANT, "of an unknown thread");
  builder_mark (b, 93, 100, 77, "of an unknown kind");
  assert_marks (b, NULL,
                "100 outer 10-70, 101 other 20-60, 100 >inner 30-50, 100 db 35-80, 100 >>flag 40-40, "
                "0 deploy 90-90");
}
END_TEST

static const WeftRecord interruptions[] = {
  { WEFT_RECORD_PAUSE, .pause = { 100, 1 } },
  { WEFT_RECORD_MARK, .mark = { 100, 3, WEFT_MARK_LOST } },
  { WEFT_RECORD_EXEC, .exec = { 100 } },
  { WEFT_RECORD_THREAD_END, .thread_end = { 100, WEFT_END_DETACHED } },
};

START_TEST (an_interrupted_span_is_cut)
{
  g_autoptr (Builder) b = two_threads ();

  builder_mark (b, 10, 100, WEFT_MARK_SPAN_BEGIN, "a");
  builder_mark (b, 20, 100, WEFT_MARK_SPAN_BEGIN, "b");
  builder_mark (b, 30, 101, WEFT_MARK_SPAN_BEGIN, "open");
  builder_put (b, 40, interruptions[_i]);
  builder_mark (b, 50, 100, WEFT_MARK_SPAN_END, "");
  assert_marks (b, NULL, "100 a 10-40!, 100 >b 20-40!, 101 open 30-1000!");
}
END_TEST

static const struct
{
  WeftFilter filter;
  const char *expected;
} filter_cases[] = {
  { { 25, 65 }, "100 secret 25-30!, 101 job 1 40-50, 0 deploy 55-55, 101 job 2 60-65!" },
  { { 30, 60 }, "101 job 1 40-50, 0 deploy 55-55" },
  { { 0, 1000, (char *[]){ (char *) "main", NULL } }, "100 secret 10-30, 0 deploy 55-55" },
  { { 0, 1000, .redact = TRUE }, "100 text_1 10-30, 101 text_2 40-50, 0 text_3 55-55, 101 text_2 60-70" },
  { { 52, 1000, (char *[]){ (char *) "101", NULL }, .redact = TRUE }, "0 text_3 55-55, 101 text_2 60-70" },
};

START_TEST (filters_hold)
{
  g_autoptr (Builder) b = two_threads ();

  builder_mark (b, 10, 100, WEFT_MARK_SPAN_BEGIN, "secret");
  builder_mark (b, 30, 100, WEFT_MARK_SPAN_END, "");
  builder_mark (b, 40, 101, WEFT_MARK_SPAN_BEGIN, "job 1");
  builder_mark (b, 50, 101, WEFT_MARK_SPAN_END, "");
  builder_mark (b, 55, 0, WEFT_MARK_INSTANT, "deploy");
  builder_mark (b, 60, 101, WEFT_MARK_SPAN_BEGIN, "job 2");
  builder_mark (b, 70, 101, WEFT_MARK_SPAN_END, "");
  assert_marks (b, &filter_cases[_i].filter, filter_cases[_i].expected);
}
END_TEST

static const char *const patterns[][2] = {
  { "GET /users/1234?page=2", "GET /users/#?page=#" },
  { "job 550e8400-e29b-41d4-abcd-446655440000 done", "job # done" },
  { "from 10.0.0.1:8080, 1.5 s", "from #, # s" },
  { "free 0xdeadbeef", "free #" },
  { "commit deadbeefcafe", "commit #" },
  { "order 01ARZ3NDEKTSV4RRFFQ69G5FAV", "order #" },
  { "worker12 add a face", "worker# add a face" },
  { "工作 7", "工作 #" },
  { "", "" },
};

START_TEST (numbers_and_ids_are_set_aside)
{
  g_autoptr (GString) pattern = g_string_new ("stale");

  weft_mark_pattern_set (pattern, patterns[_i][0]);
  ck_assert_str_eq (pattern->str, patterns[_i][1]);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, spans_nest_per_thread_and_series);
  tcase_add_loop_test (tests, an_interrupted_span_is_cut, 0, G_N_ELEMENTS (interruptions));
  tcase_add_loop_test (tests, filters_hold, 0, G_N_ELEMENTS (filter_cases));
  tcase_add_loop_test (tests, numbers_and_ids_are_set_aside, 0, G_N_ELEMENTS (patterns));
}

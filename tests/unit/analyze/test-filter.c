#include "cli/filter-options.h"
#include "tests/unit/analyze/analysis.h"
#include "trace/util/error.h"

static Builder *
two_processes (void)
{
  Builder *b = builder_new ("filter");

  builder_found (b, 0, 100, "main");
  builder_found (b, 0, 101, "Worker-1");
  builder_found (b, 0, 102, "connection-hand");
  b->pid = 200;
  builder_found (b, 0, 200, "worker-[2]");
  builder_label (b, 0, 100, "shop.py", NULL);
  builder_block (b, 10, 100, &(BuilderWait){ "nanosleep" });
  builder_exit (b, 20, 102);
  builder_wake (b, 30, 100, 101, NULL);
  builder_in (b, 40, 100);
  return b;
}

static gboolean
parse (const char *line, WeftFilter *filter, GError **error)
{
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  g_autofree char *command = g_strconcat ("weft ", line, NULL);
  g_auto (GStrv) argv = NULL;

  ck_assert (g_shell_parse_argv (command, NULL, &argv, NULL));
  g_option_context_set_main_group (context, weft_filter_options_new (filter));
  return g_option_context_parse_strv (context, &argv, error);
}

static Analysis
analyze_with (const char *line)
{
  g_autoptr (Builder) b = two_processes ();
  g_auto (WeftFilter) filter = WEFT_FILTER_ALL;

  ck_assert (parse (line, &filter, NULL));
  return analyze (b, 50, &filter);
}

static const char *const selections[][2] = {
  { "--threads 'worker*'", "101 200 " },
  { "--threads ' MAIN , 102,'", "100 102 " },
  { "--threads main --threads 200", "100 200 " },
  { "--threads 'worker-[2]'", "200 " },
  { "--threads connection-handler", "102 " },
  { "--process ' 200'", "200 " },
  { "--process 100 --threads 'w*'", "101 " },
  { "--from 20ns", "100 101 200 " },
  { "--threads '*.py'", "100 " },
};

START_TEST (options_select_threads)
{
  g_auto (Analysis) analysis = analyze_with (selections[_i][0]);
  const GPtrArray *threads = weft_summary_threads (analysis.summary);
  g_autoptr (GString) tids = g_string_new (NULL);

  for (guint i = 0; i < threads->len; i++)
    g_string_append_printf (tids, "%d ", ((const WeftThreadTotal *) threads->pdata[i])->thread->tid);
  ck_assert_str_eq (tids->str, selections[_i][1]);
}
END_TEST

static const char *const ranges[][2] = {
  { "--from 15ns --to 25ns", "sleep 15-25" },
  { "--to 10ns", "running 0-10 out" },
  { "--from 10ns --to 30ns --threads main", "sleep 10-30 by Worker-1" },
  { "--from 30ns --to 1s", "woken 30-40, running 40-50" },
};

START_TEST (spans_are_cut_to_the_range)
{
  g_auto (Analysis) analysis = analyze_with (ranges[_i][0]);

  assert_spans (analysis, 0, ranges[_i][1]);
}
END_TEST

static const char *const refusals[][2] = {
  { "--from soon", "--from: \"soon\" is not a time" },
  { "--process main", "--process takes one pid" },
  { "--threads ,", "--threads needs names or tids" },
  { "--from 50ns", "the recording lasts 50 ns" },
  { "--from 30ns --to 30ns", "--to 30 ns is not after --from 30 ns" },
  { "--threads nobody", "shop.py (tid 100, pid 100), Worker-1 (tid 101, pid 100)" },
  { "--process 7", "no thread matches" },
};

START_TEST (impossible_filter_is_a_usage_error_that_says_what_there_is)
{
  g_autoptr (Builder) b = two_processes ();
  g_autoptr (WeftRecording) recording = builder_finish (b, 50);
  g_auto (WeftFilter) filter = WEFT_FILTER_ALL;
  g_autoptr (GError) error = NULL;

  if (parse (refusals[_i][0], &filter, &error))
    ck_assert_ptr_null (weft_timeline_new (recording, &filter, &error));
  ck_assert (g_error_matches (error, WEFT_ERROR, WEFT_ERROR_USAGE));
  assert_contains (error->message, refusals[_i][1]);
}
END_TEST

START_TEST (label_stands_for_unnamed_threads_until_an_exec)
{
  static const char *const expected[] = { "cc1|cc1 m3.c|cc1|cc1 m3.c", "cc1|cc1 m3.c|cc1|cc1 m3.c",
                                          "helper|helper|helper|cc1 m3.c", "sh|sh|sh|sh" };
  g_autoptr (Builder) b = builder_new ("labels");
  g_auto (Analysis) analysis = { 0 };

  builder_found (b, 0, 100, "cc1");
  builder_found (b, 0, 101, "cc1");
  builder_found (b, 0, 102, "helper");
  b->pid = 200;
  builder_found (b, 0, 200, "sh");
  builder_label (b, 1, 100, "cc1 m3.c", "cc1");
  builder_label (b, 1, 200, "build.sh", NULL);
  builder_put (b, 2, (WeftRecord){ WEFT_RECORD_EXEC, .exec = { 200 } });
  analysis = analyze (b, 50, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (expected); i++)
    {
      const WeftThread *thread = weft_timeline_threads (analysis.timeline)->pdata[i];
      g_autofree char *names =
          g_strjoin ("|", thread->name, thread->label, thread->role, thread->process_label, NULL);

      ck_assert_str_eq (names, expected[i]);
    }
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, label_stands_for_unnamed_threads_until_an_exec);
  tcase_add_loop_test (tests, options_select_threads, 0, G_N_ELEMENTS (selections));
  tcase_add_loop_test (tests, spans_are_cut_to_the_range, 0, G_N_ELEMENTS (ranges));
  tcase_add_loop_test (tests, impossible_filter_is_a_usage_error_that_says_what_there_is, 0,
                       G_N_ELEMENTS (refusals));
}

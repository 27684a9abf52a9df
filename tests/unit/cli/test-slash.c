#include "cli/slash/plan.h"
#include "tests/unit/support.h"
#include "trace/util/error.h"

/* Steps have " ; " between them, and words "|". */
static const struct
{
  const char *line;
  const char *plan;
} lines[] = {
  { "/start:CONCURRENCY,THREADONLY /launch:/usr/bin/prog /output:profile",
    "start|--mode|CONCURRENCY|-o|profile ; launch|--|/usr/bin/prog" },
  { "-START concurrency, resourceonly -Output /data/x –attach 1, 2 3",
    "start|--mode|concurrency|-o|/data/x ; attach|--|1,2,3" },
  { "/start:Concurrency /output /mark/x /WaitStart:5 /CS /user www",
    "start|--mode|Concurrency|-o|/mark/x|--user|www|--cross-session" },
  { "/start:concurrency '/output:“my run”' /attach: 7", "start|--mode|concurrency|-o|my run ; attach|--|7" },
  { "/start:concurrency /output:/status '/status\r'", "start|--mode|concurrency|-o|/status ; status" },
  { "/start:concurrency '/output:a,b.vsp\r' '\r'", "start|--mode|concurrency|-o|a,b.vsp" },
  { "/launch p /args \"-status 'a b' c\" /globaloff", "off ; launch|--|p|-status|a b|c" },
  { "/launch p '/args:\"a\" \"b\"'", "launch|--|p|a|b" },
  { "/args: /launch p", "launch|--|p" },
  { "/launch p /args '' /status", "launch|--|p ; status" },
  { "/threadoff:8 /attach:7 /processon 7", "attach|--off-thread|8|--|7 ; off|--thread|8 ; on|--process|7" },
  { "/GlobalOff /ThreadOn:3 /GlobalOn", "off ; on ; on|--thread|3" },
  { "/mark:1,warm, at last /mark -2 /mark 3 cold", "mark|--|1|warm, at last ; mark|--|-2 ; mark|--|3|cold" },
  { "/start sample /pf /launch p /targetclr jvm",
    "start|--mode|sample|--sample|pf|--runtime|jvm ; launch|--|p" },
  { "/attach:7 '/Counter:cycles, 1000, “Hot spots”'", "attach|--sample|counter:cycles,1000,Hot spots|--|7" },
  { "/launch:p /sys 5 /querycounters", "launch|--sample|sys:5|--|p ; counters" },
  { "/events on Disk /events:OFF,File", "events|on|Disk ; events|off|File" },
  { "-events on, '.NET Common Language Runtime', 0x7fffffff, 5",
    "events|on|.NET Common Language Runtime|--flags|0x7fffffff|--level|5" },
  { "/events on .NET Common Language Runtime", "events|on|.NET Common Language Runtime" },
  { "/shutdown /detach", "detach ; shutdown" },
  { "/detach:1,2 /crosssession /shutdown 10", "detach|--cross-session|--|1,2 ; shutdown|--timeout|10" },
  { "/attach:7 /nochildren", "attach|--no-children|--|7" },
  { "/detach:7 /nochildren", "detach|--no-children|--|7" },
  { "/unit:nginx /cs", "attach|--cross-session|--unit|nginx" },
  { "/detach /cgroup:/a/b", "detach|--cgroup|/a/b" },
};

static const struct
{
  const char *line;
  const char *message;
} mistakes[] = {
  { "/strat:sample", "\"/strat:sample\" is no option" },
  { "/start", "as in /Start:Concurrency" },
  { "/start:concurrency /output /status", "/Output needs a value" },
  { "/start:concurrency /output my run", "\"run\" is no option" },
  { "/start:concurrency,fast", "ThreadOnly or ResourceOnly" },
  { "/start:coverage", "gcov" },
  { "/launch:p /gc:lifetime", "/GC exists only on Windows" },
  { "/WINCOUNTER:x", "utilization" },
  { "/admin:driver,start", "weft doctor" },
  { "/output:x", "needs /Start" },
  { "/start:sample /pf /timer", "choose /PF or /Timer" },
  { "/pf", "needs /Start, /Launch or /Attach" },
  { "/events Disk", "On or Off" },
  { "/args:x", "needs /Launch" },
  { "/launch:p '/args:\"x'", "open quote" },
  { "/launch:p /launch:q", "twice" },
  { "/status:all", "takes no value" },
  { "/shutdown /now /fast", "\"/fast\" is no option" },
};

static const struct
{
  const char *line;
  const char *plan; /* or a part of the message */
} report_lines[] = {
  { "p.vsp /NoLogo /PackSymbols", "report|--|p.vsp" },
  { "/data/P.vsp /output /data /summary:all", "report|--summary|all|--output|/data|--|/data/P.vsp" },
  { "/SUMMARY:etw, Ip p.weft -xml", "report|--summary|etw|--summary|Ip|--xml|--|p.weft" },
  { "p /StartTime:1.5 /EndTime 2s /Process:7 /Thread:8,9",
    "report|--from|1.5ms|--to|2s|--process|7|--threads|8|--threads|9|--|p" },
  { "p '/SymbolPath:a;b' /symbolpath c", "symbolize|--symbol-path|a:b|--symbol-path|c|--|p ; report|--|p" },
  { "p /PrintMarks", "report|--summary|Mark|--output|-|--|p" },
  { "p /PrintMarks /summary:line", "report|--summary|line|--|p ; report|--summary|Mark|--output|-|--|p" },
  { "/Diff a b", "diff|--|a|b" },
}, report_mistakes[] = {
  { "/summary:all", "name the recording" },
  { "a /sumary:all", "\"/sumary:all\" is no option" },
  { "/diff a", "two recordings" },
  { "/diff a b /summary:all", "/Summary does not go with /Diff" },
  { "a /output:x", "needs /Summary" },
  { "a /ClearPackedSymbols", "--redact" },
  { "a /JustMyCode", "Module Name" },
  { "a /process:1 /process:2", "twice" },
};

static char *
translate_for (const WeftTool *tool, const char *line, GError **error)
{
  g_auto (GStrv) words = NULL;
  g_autoptr (WeftPlan) plan = NULL;
  GString *text;

  ck_assert (g_shell_parse_argv (line, NULL, &words, NULL));
  plan = weft_plan_new (tool, words, error);
  if (plan == NULL)
    return NULL;
  text = g_string_new (NULL);
  for (guint i = 0; i < plan->steps->len; i++)
    {
      g_autofree char *step = g_strjoinv ("|", (char **) ((GPtrArray *) plan->steps->pdata[i])->pdata);

      g_string_append_printf (text, "%s%s", i > 0 ? " ; " : "", step);
    }
  return g_string_free (text, FALSE);
}

START_TEST (line_becomes_native_commands)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *plan = translate_for (&weft_vsperfcmd, lines[_i].line, &error);

  assert_no_error (error);
  ck_assert_str_eq (plan, lines[_i].plan);
}
END_TEST

START_TEST (mistake_is_named_before_anything_runs)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *plan = translate_for (&weft_vsperfcmd, mistakes[_i].line, &error);

  ck_assert_ptr_null (plan);
  ck_assert (g_error_matches (error, WEFT_ERROR, WEFT_ERROR_USAGE));
  assert_contains (error->message, mistakes[_i].message);
}
END_TEST

START_TEST (report_line_becomes_native_commands)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *plan = translate_for (&weft_vsperfreport, report_lines[_i].line, &error);

  assert_no_error (error);
  ck_assert_str_eq (plan, report_lines[_i].plan);
}
END_TEST

START_TEST (report_mistake_is_named)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *plan = translate_for (&weft_vsperfreport, report_mistakes[_i].line, &error);

  ck_assert_ptr_null (plan);
  assert_contains (error->message, report_mistakes[_i].plan);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, report_line_becomes_native_commands, 0, G_N_ELEMENTS (report_lines));
  tcase_add_loop_test (tests, report_mistake_is_named, 0, G_N_ELEMENTS (report_mistakes));
  tcase_add_loop_test (tests, line_becomes_native_commands, 0, G_N_ELEMENTS (lines));
  tcase_add_loop_test (tests, mistake_is_named_before_anything_runs, 0, G_N_ELEMENTS (mistakes));
}

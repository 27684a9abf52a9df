#include <json-glib/json-glib.h>

#include "render/text/layout.h"
#include "render/text/report.h"
#include "render/words/phrases.h"
#include "tests/unit/analyze/analysis.h"
#include "trace/util/text.h"

#define MS WEFT_NS_PER_MS
#define HOSTILE "<b>\"\\\033[2J\n\x1f\xc2\x9b工作%s\xe4\xbd"

typedef enum
{
  JSON,
  TEXT,
  MARKDOWN,
  BRIEF
} Format;

static char *
print (Builder *b, const WeftFilter *filter, Format format, guint width)
{
  g_auto (Analysis) analysis = analyze (b, 100 * MS, filter);
  g_autoptr (WeftDiagnosis) diagnosis = weft_diagnosis_new (analysis.timeline, NULL);
  char *text = NULL;
  size_t size;
  FILE *out = open_memstream (&text, &size);

  if (format == JSON)
    weft_report_json (diagnosis, out);
  else if (format == BRIEF)
    weft_report_brief (diagnosis, &(WeftDocument){ &weft_text_form, out, width });
  else
    weft_report_whole (diagnosis, "a",
                       &(WeftDocument){ format == TEXT ? &weft_text_form : &weft_markdown_form, out, width });
  ck_assert_int_eq (fclose (out), 0);
  return text;
}

static Builder *
ledger (void)
{
  Builder *b = builder_new ("ledger");

  weft_writer_set_number (b->writer, WEFT_PROPERTY_COLLECTOR_CPU, 7);
  builder_found (b, 0, 100, "main");
  builder_found (b, 0, 101, "teller");
  builder_block (b, 10 * MS, 101,
                 &(BuilderWait){ "futex", "libc.so.6!pthread_mutex_lock < post@ledger.c:41 < ...", 0x80, 0x10,
                                 "ledger_lock" });
  builder_sample (b, 20 * MS, 100, "audit");
  builder_wake (b, 70 * MS, 101, 100, "audit@ledger.c:60");
  builder_in (b, 80 * MS, 101);
  return b;
}

/* Every state, with a hostile name wherever a name can be. */
static Builder *
hostile (void)
{
  static const char *const calls[] = { "futex", "read", "nanosleep", "page_fault", "poll", NULL };
  Builder *b = builder_new ("hostile");
  g_autofree char *long_word = g_strnfill (500, 'w');
  gint64 time_ns = 0;

  weft_writer_set_text (b->writer, WEFT_PROPERTY_COMMAND, HOSTILE);
  weft_writer_set_text (b->writer, WEFT_PROPERTY_ENGINE, HOSTILE);
  weft_writer_add_limit (b->writer, HOSTILE);
  weft_writer_add_limit (b->writer, long_word);
  builder_gap (b, 90 * MS, 91 * MS, 3);
  builder_found (b, 0, 4000000, HOSTILE);
  for (guint i = 0; i < G_N_ELEMENTS (calls); i++)
    {
      builder_sample (b, time_ns += MS, 4000000, HOSTILE "!" HOSTILE);
      builder_block (b, time_ns += MS, 4000000,
                     &(BuilderWait){ calls[i], HOSTILE "@" HOSTILE ":1",
                                     .file_type = calls[i] != NULL ? WEFT_FILE_REGULAR : WEFT_FILE_UNKNOWN,
                                     .file = i == 0 ? HOSTILE : long_word });
      builder_put (
          b, time_ns += MS,
          (WeftRecord){ WEFT_RECORD_WAKE, .wake = { 4000000, WEFT_WAKER_PROCESS, 9, 0,
                                                    weft_definitions_string (b->definitions, HOSTILE) } });
      builder_in (b, time_ns += MS, 4000000);
    }
  return b;
}

static void
assert_safe_for_a_terminal (const char *text)
{
  ck_assert (g_utf8_validate (text, -1, NULL));
  for (const char *p = text; *p != '\0'; p = g_utf8_next_char (p))
    ck_assert_msg (*p == '\n' || !g_unichar_iscntrl (g_utf8_get_char (p)), "control character in %.40s", p);
}

/* Compares the values at a JSONPath with @expected, a JSON array in which ' stands for ". */
static void
assert_json (const char *text, const char *path, const char *expected)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (JsonNode) root = json_from_string (text, &error);
  g_autoptr (JsonNode) found = NULL;
  g_autofree char *actual = NULL;

  assert_no_error (error);
  found = json_path_query (path, root, &error);
  assert_no_error (error);
  actual = json_to_string (found, FALSE);
  ck_assert_str_eq (g_strdelimit (actual, "\"", '\''), expected);
}

START_TEST (json_has_the_documented_fields)
{
  g_autoptr (Builder) b = ledger ();
  g_autofree char *json = print (b, NULL, JSON, 0);

  assert_json (json, "$.schema", "[1]");
  assert_json (json, "$.mode", "['concurrency']");
  assert_json (json, "$.engine", "['perf']");
  assert_json (json, "$.duration_ns", "[100000000]");
  assert_json (json, "$.cpus", "[4]");
  assert_json (json, "$.lost_events", "[0]");
  assert_json (json, "$.lost_stacks", "[0]");
  assert_json (json, "$.locks[*].name", "['ledger_lock']");
  assert_json (json, "$.locks[*].address", "[16]");
  assert_json (json, "$.locks[*].wait_ns", "[60000000]");
  assert_json (json, "$.locks[0].holders[*].blamed_ns", "[60000000]");
  assert_json (json, "$.locks[0].holders[0].stack[*].function", "['audit']");
  assert_json (json, "$.complete", "[true]");
  assert_json (json, "$.limits", "[[]]");
  assert_json (json, "$.collector", "[{'cpu_ns':7,'memory_bytes':0}]");
  assert_json (json, "$.threads[1]",
               "[{'pid':100,'tid':101,'name':'teller','label':'teller','start_ns':0,'end_ns':100000000,'"
               "switches':1,'samples':0,"
               "'state_ns':{'running':30000000,'ready':10000000,'sync':60000000,'io':0,'sleep':0,'memory':0,"
               "'poll':0,'blocked':0,'paused':0,'unknown':0}}]");
  assert_json (
      json, "$.waits[0]",
      "[{'tid':101,'state':'sync','kind':'mutex','object':'ledger_lock','count':1,'total_ns':60000000,"
      "'max_ns':60000000,'event':null,'purpose':'lock','idle':false,'stack_cut':true,'stack':["
      "{'function':'pthread_mutex_lock','module':'/opt/libc.so.6','file':null,'line':null,'offset':4112},"
      "{'function':'post','module':'/opt/app','file':'ledger.c','line':41,'offset':4096}],"
      "'wakers':[{'source':'thread','tid':100,'count':1,'total_ns':60000000,'stack_cut':false,'stack':["
      "{'function':'audit','module':'/opt/app','file':'ledger.c','line':60,'offset':4144}]}]}]");
  assert_json (json, "$.functions[*]",
               "[{'function':'audit','module':'/opt/app','self_samples':1,'total_samples':1}]");
  assert_json (json, "$.marks", "[[]]");
}
END_TEST

START_TEST (json_lists_marks)
{
  g_autoptr (Builder) b = ledger ();
  g_autofree char *json = NULL;

  builder_put (b, 81 * MS,
               (WeftRecord){ WEFT_RECORD_MARK, .bytes = "post 7", 6,
                             .mark = { 101, (guint32) -5, WEFT_MARK_SPAN_BEGIN,
                                       weft_definitions_string (b->definitions, "db"), 4, 2 } });
  builder_put (b, 82 * MS, (WeftRecord){ WEFT_RECORD_MARK, .mark = { 101, 9, WEFT_MARK_LOST } });
  builder_mark (b, 83 * MS, 0, WEFT_MARK_INSTANT, "deploy");
  json = print (b, NULL, JSON, 0);
  assert_json (json, "$.marks[*]",
               "[{'start_ns':81000000,'end_ns':82000000,'tid':101,'id':-5,'text':'post 7','kind':'span',"
               "'series':'db','category':4,'importance':2,'depth':0,'cut':true},"
               "{'start_ns':83000000,'end_ns':83000000,'tid':0,'id':0,'text':'deploy','kind':'mark',"
               "'series':null,'category':0,'importance':3,'depth':0,'cut':false}]");
  assert_json (json, "$.lost_marks", "[9]");
}
END_TEST

START_TEST (json_lifetimes_are_cut_to_the_range)
{
  g_autoptr (Builder) b = ledger ();
  g_autofree char *json = print (b, &(WeftFilter){ 60 * MS, 75 * MS }, JSON, 0);

  assert_json (json, "$.threads[*].start_ns", "[60000000,60000000]");
  assert_json (json, "$.threads[*].end_ns", "[75000000,75000000]");
  assert_json (json, "$.waits[*].total_ns", "[10000000,5000000]");
}
END_TEST

START_TEST (json_keeps_hostile_names_as_valid_text)
{
  g_autoptr (Builder) b = hostile ();
  g_autofree char *json = print (b, NULL, JSON, 0);
  g_autofree char *valid = g_utf8_make_valid (HOSTILE, -1);
  g_autoptr (JsonNode) root = json_from_string (json, NULL);
  JsonArray *threads = json_object_get_array_member (json_node_get_object (root), "threads");

  assert_safe_for_a_terminal (json);
  ck_assert_str_eq (json_object_get_string_member (json_array_get_object_element (threads, 0), "name"),
                    valid);
  assert_contains (json, "\"source\":\"process\",\"tid\":9,\"name\":\"<b>");
}
END_TEST

static const guint widths[] = { 60, 65, 80, 100, 200 };

START_TEST (text_with_hostile_names_is_safe_and_fits)
{
  g_autoptr (Builder) b = hostile ();
  g_autofree char *text = print (b, NULL, TEXT, widths[_i]);
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);

  assert_safe_for_a_terminal (text);
  assert_contains (text, "lost 3 events");
  for (char **line = lines; *line != NULL; line++)
    ck_assert_msg (weft_layout_measure (*line) <= widths[_i] || g_str_has_prefix (*line, "  weft render "),
                   "too wide: %s", *line);
}
END_TEST

START_TEST (brief_with_hostile_names_is_safe)
{
  g_autoptr (Builder) b = hostile ();
  g_autofree char *text = print (b, NULL, BRIEF, 80);

  assert_safe_for_a_terminal (text);
  assert_contains (text, "\\x1b[2J\\n");
}
END_TEST

START_TEST (text_gives_threads_waits_and_functions)
{
  g_autoptr (Builder) b = ledger ();
  g_autofree char *text = print (b, NULL, TEXT, 80);

  assert_contains (text, "tid  name      life  switches  running  ready  sync\n"
                         "100  main    100 ms         0     100%      -     -\n"
                         "101  teller  100 ms         1      30%    10%   60%\n");
  assert_contains (text, "100% held by audit ledger.c:60\n");
  assert_contains (text, "60.0 ms  … → post\n"
                         "60.0 ms    mutex ledger_lock at ledger.c:41: teller (101), 1 wait\n"
                         "             100% ended by main (100) in audit ledger.c:60\n");
  assert_contains (text, "100%   100%  audit     app\n");
}
END_TEST

START_TEST (text_counts_the_threads_that_it_leaves_out)
{
  g_autoptr (Builder) b = builder_new ("many");
  g_autofree char *text = NULL;

  for (int tid = 100; tid < 1200; tid++)
    builder_found (b, 0, tid, tid == 1199 ? "busy" : "idle");
  builder_sample (b, MS, 1199, NULL);
  text = print (b, NULL, TEXT, 80);
  assert_contains (text, "unknown\n1199  busy");
  assert_contains (text, "1,084 more threads");
}
END_TEST

START_TEST (idle_threads_share_a_row)
{
  g_autoptr (Builder) b = builder_new ("pool");
  g_autofree char *text = NULL;

  for (int tid = 100; tid < 125; tid++)
    builder_found (b, 0, tid, tid == 100 ? "main" : "pool");
  for (int tid = 101; tid < 125; tid++)
    builder_block (b, 0, tid, &(BuilderWait){ "epoll_wait", "loop" });
  builder_sample (b, MS, 100, "main");
  text = print (b, NULL, TEXT, 80);
  assert_contains (text, "100  main             100 ms         0     100%     -\n"
                         "     24 idle threads                24        -  100%\n");
  assert_contains (text, "2.40 s  24 threads  poll in loop\n");
}
END_TEST

START_TEST (call_tree_forks_where_the_stacks_do_and_fits_long_chains)
{
  static const char *const stacks[] = {
    "libc.so.6!fsync < save < serve < main < libc.so.6!__libc_start_main",
    "libc.so.6!fsync < log < log < rotate_the_files < open_the_journal < check_the_quota < audit < serve < "
    "main",
  };
  g_autoptr (Builder) b = builder_new ("tree");
  g_autofree char *text = NULL;

  builder_found (b, 0, 100, "main");
  for (int i = 0; i < 2; i++)
    {
      builder_block (b, (1 + 50 * i) * MS, 100, &(BuilderWait){ "fsync", stacks[i] });
      builder_in (b, (41 + 30 * i) * MS, 100);
    }
  text = print (b, NULL, TEXT, 60);
  assert_contains (text, "60.0 ms  main → serve\n"
                         "40.0 ms    save\n"
                         "40.0 ms      fsync: main (100), 1 wait\n"
                         "20.0 ms    audit → … → rotate_the_files → log\n"
                         "20.0 ms      fsync: main (100), 1 wait\n");
}
END_TEST

START_TEST (markdown_keeps_names_as_text)
{
  g_autoptr (Builder) b = builder_new ("markup");
  g_autofree char *text = NULL;

  weft_writer_set_text (b->writer, WEFT_PROPERTY_COMMAND, "1. __a_b__ ![c](d) &lt; http://a www.b @c #1");
  builder_found (b, 0, 100, "<b>|`*\\");
  builder_block (b, MS, 100, &(BuilderWait){ "fsync", "a````b" });
  builder_in (b, 9 * MS, 100);
  text = print (b, NULL, MARKDOWN, 100);
  assert_contains (
      text, "\n1\\. \\_\\_a_b\\_\\_ !\\[c\\](d) &amp;lt; http\\://a www\\.b @<!-- -->c \\#<!-- -->1\n");
  assert_contains (text, "| 100 | &lt;b&gt;\\|\\`\\*\\\\");
  assert_contains (text, "\n`````\n8.00 ms  a````b\n");
}
END_TEST

START_TEST (window_is_rounded_outwards)
{
  g_autofree char *narrow = weft_phrase_window (1204567890, 1231000001);
  g_autofree char *wide = weft_phrase_window (0, 2990 * MS);

  ck_assert_str_eq (narrow, "--from 1.204s --to 1.232s");
  ck_assert_str_eq (wide, "--from 0.0s --to 3.0s");
}
END_TEST

START_TEST (sleeper_keeps_next_to_no_cpu_busy)
{
  g_autoptr (Builder) b = builder_new ("sleeper");
  g_autofree char *text = NULL;

  builder_crew (b, 1, "main");
  builder_block (b, MS / 10, 100, &(BuilderWait){ "nanosleep", "main" });
  text = print (b, NULL, TEXT, 100);
  assert_contains (text, "1 switch, under 0.01 of 4 CPUs busy\n");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, sleeper_keeps_next_to_no_cpu_busy);
  tcase_add_test (tests, json_has_the_documented_fields);
  tcase_add_test (tests, json_lists_marks);
  tcase_add_test (tests, json_lifetimes_are_cut_to_the_range);
  tcase_add_test (tests, json_keeps_hostile_names_as_valid_text);
  tcase_add_loop_test (tests, text_with_hostile_names_is_safe_and_fits, 0, G_N_ELEMENTS (widths));
  tcase_add_test (tests, brief_with_hostile_names_is_safe);
  tcase_add_test (tests, text_gives_threads_waits_and_functions);
  tcase_add_test (tests, text_counts_the_threads_that_it_leaves_out);
  tcase_add_test (tests, idle_threads_share_a_row);
  tcase_add_test (tests, call_tree_forks_where_the_stacks_do_and_fits_long_chains);
  tcase_add_test (tests, markdown_keeps_names_as_text);
  tcase_add_test (tests, window_is_rounded_outwards);
}

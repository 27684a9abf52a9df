/* Goroutines of a stripped program, against what the program says of itself; and threads that leave their
 * stacks. */
#include "tests/scenarios/harness/live.h"

#define BELOW " main.below main.below main.below main.repeat *runtime.goexit"
#define FROM_C " runtime.cgocallback runtime.systemstack_switch runtime.cgocall main._Cfunc_c_call_back "

static Process *
start_go (const char *program, const char *mode)
{
  require_tracing ();
  if (g_find_program_in_path (program) == NULL)
    skip ("Go is not installed");
  return start_service (g_strjoin (" ", program, mode, NULL));
}

static JsonObject *
watch (const Process *target, const char *options)
{
  expect_status (await_exit (attach (target, options)), 0);
  return load_report ("rec");
}

/* Go's dump leaves out the runtime's frames. */
static char *
fold (JsonObject *entry)
{
  GString *stack = g_string_new (NULL);

  for (guint i = 0; i < length (entry, "stack"); i++)
    {
      JsonObject *frame = item (entry, "stack", i);

      if (!g_str_has_prefix (text (frame, "function"), "runtime."))
        g_string_append_printf (stack, "%s %s:%d\n", text (frame, "function"), text (frame, "file"),
                                (int) number (frame, "line"));
    }
  return g_string_free (stack, FALSE);
}

START_TEST (counts_and_stacks_are_those_of_the_dump)
{
  JsonObject *report = watch (start_go ("goroutines", "rest"), "-d 300ms");
  g_autoptr (GRegex) head =
      g_regex_new ("^goroutine .*\\n|^created by .*\\n.*\\n| \\+0x.*", G_REGEX_MULTILINE, 0, NULL);
  g_autoptr (GRegex) call = g_regex_new ("\\([^()]*\\)\\n\\t", 0, 0, NULL);
  char **dumped =
      g_strsplit (g_regex_replace_literal (
                      call, g_regex_replace_literal (head, read_text ("dump.txt"), -1, 0, "", 0, NULL), -1, 0,
                      " ", 0, NULL),
                  "\n\n", -1);
  guint n_found = 0;

  for (guint i = 0; i < length (report, "goroutines"); i++)
    {
      JsonObject *entry = item (report, "goroutines", i);
      const char *stack = g_strchomp (fold (entry));
      guint n_alike = 0;

      if (g_str_has_prefix (text (entry, "start"), "runtime."))
        continue;
      for (char **other = dumped; *other != NULL; other++)
        n_alike += g_str_equal (g_strchomp (*other), stack);
      ck_assert_msg (json_object_get_double_member (entry, "mean_count") == n_alike, "%u of %s", n_alike,
                     show (entry));
      ck_assert (!flag (entry, "stack_cut"));
      n_found += n_alike;
    }
  /* The main goroutine has gone on since. */
  ck_assert_uint_eq (n_found, g_strv_length (dumped) - 1);
}
END_TEST

START_TEST (a_mutex_has_its_holder)
{
  JsonObject *finding =
      expect_first_finding (watch (start_go ("goroutines", "mutex"), "-d 1500ms"), "lock_contention", NULL,
                            "mutex in main.refresh goroutines.go:*");

  assert_contains (text (finding, "message"), "it sleeps in main.load");
}
END_TEST

/* The functions of each stack of a thread in @state, innermost first, and "[cut]" where it is. */
static GPtrArray *
list_stacks (const char *state)
{
  char **lines = g_strsplit (expect_status (run ("weft export rec --format folded -o -"), 0)->out, "\n", -1);
  GPtrArray *stacks = g_ptr_array_new ();

  for (char **line = lines; **line != '\0'; line++)
    {
      char **frames = g_strsplit (g_strndup (*line, (gsize) (strrchr (*line, ' ') - *line)), ";", -1);
      GString *stack = g_string_new (NULL);

      if (g_str_has_prefix (frames[1], "goroutines ") || !g_str_equal (frames[2], state))
        continue;
      for (guint i = g_strv_length (frames); i-- > 3;)
        g_string_append_printf (stack, " %s", frames[i]);
      g_ptr_array_add (stacks, g_string_free (stack, FALSE));
    }
  return stacks;
}

/* Some stacks have the @part, and each of them that is whole is as the @pattern says. */
static void
expect_callers (const GPtrArray *stacks, const char *part, const char *pattern, gboolean may_be_cut)
{
  guint n_whole = 0;

  for (guint i = 0; i < stacks->len; i++)
    if (strstr (stacks->pdata[i], part) != NULL
        && !(may_be_cut && g_str_has_suffix (stacks->pdata[i], "[cut]")))
      {
        ck_assert_msg (g_pattern_match_simple (pattern, stacks->pdata[i]), "%.1500s",
                       (char *) stacks->pdata[i]);
        n_whole++;
      }
  ck_assert_msg (n_whole > 0, "no whole stack has%s", part);
}

START_TEST (a_wait_in_c_has_the_goroutine_that_called)
{
  const gboolean is_exact =
      g_str_equal (text (watch (start_go ("foreign-calls", "waits"), "-d 1s"), "engine"), "bpf");
  const GPtrArray *stacks = list_stacks ("[sleep]");

  expect_callers (stacks, " c_nap runtime.asmcgocall ",
                  "* c_nap runtime.asmcgocall runtime.cgocall main._Cfunc_c_nap main.*" BELOW, !is_exact);
  expect_callers (stacks, " main.napInC ", "* main._Cfunc_c_nap main.napInC" BELOW, FALSE);
  expect_callers (stacks, " main.callBack ",
                  "* main._Cfunc_c_nap main.callBack *" FROM_C "main.napInCallback" BELOW, FALSE);
  expect_callers (
      stacks, " c_call_back_then_nap ",
      "* c_nap c_call_back_then_nap runtime.asmcgocall runtime.cgocall main._Cfunc_c_call_back_then_nap "
      "main.napAfterCallback" BELOW,
      !is_exact);
}
END_TEST

START_TEST (a_sample_on_the_system_stack_has_the_goroutine_that_called)
{
  JsonObject *report = watch (start_go ("foreign-calls", "works"), "-d 1500ms");
  const GPtrArray *stacks = list_stacks ("[running]");

  expect_callers (stacks, " main.callBack ", "* main.callBack *" FROM_C "main.spinInCallback main.work" BELOW,
                  TRUE);
  if (!g_str_equal (text (report, "engine"), "bpf"))
    {
      expect_limit (report, "on Go's system stack");
      return;
    }
  expect_callers (
      stacks, " c_spin ",
      "* c_spin *runtime.asmcgocall runtime.cgocall main._Cfunc_c_spin main.spinInC main.work" BELOW, FALSE);
  expect_callers (stacks, " runtime.Stack.func1 ",
                  "* runtime.systemstack runtime.Stack main.dumpStack main.work" BELOW, TRUE);
  expect_callers (stacks, " runtime.copystack runtime.newstack runtime.morestack main.descend ",
                  "* main.descend main.growStacks.func1 runtime.goexit", TRUE);
  expect_callers (stacks, " runtime.nanotime1 runtime.nanotime time.", "* main.readClock main.work" BELOW,
                  FALSE);
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_test (tests, counts_and_stacks_are_those_of_the_dump);
  add_test (tests, a_mutex_has_its_holder);
  add_test (tests, a_wait_in_c_has_the_goroutine_that_called);
  add_test (tests, a_sample_on_the_system_stack_has_the_goroutine_that_called);
}

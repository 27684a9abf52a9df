/* Goroutines of a stripped program, against what the program says of itself. */
#include "tests/scenarios/harness/live.h"

static Process *
start_goroutines (const char *mode)
{
  require_tracing ();
  if (g_find_program_in_path ("goroutines") == NULL)
    skip ("Go is not installed");
  return start_service (g_strconcat ("goroutines ", mode, NULL));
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
  JsonObject *report = watch (start_goroutines ("rest"), "-d 300ms");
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
      expect_first_finding (watch (start_goroutines ("mutex"), "-d 1500ms"), "lock_contention", NULL,
                            "mutex in main.refresh goroutines.go:*");

  assert_contains (text (finding, "message"), "it sleeps in main.load");
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_test (tests, counts_and_stacks_are_those_of_the_dump);
  add_test (tests, a_mutex_has_its_holder);
}

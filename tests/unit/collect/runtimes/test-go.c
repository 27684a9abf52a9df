#include "tests/unit/collect/runtimes/go-program.h"
#include "tests/unit/support.h"

#define WORKER                                                                                               \
  "runtime.gopark@a.go:7 < runtime.chansend@a.go:7 < main.send@a.go:7 < main.work@a.go:7 < "                 \
  "runtime.goexit@a.go:7"
#define THREAD " runtime.systemstack@a.go:7 < " WORKER
#define N_TRIALS 2000

START_TEST (goroutines_are_counted_by_stack_and_channel)
{
  g_autoptr (GByteArray) program = go_program_new ();
  g_autofree char *lines = go_program_sample (program->data, program->len, program->data);

  ck_assert_ptr_nonnull (lines);
  assert_contains (lines, "3 main.work: " WORKER ", state 4 at 0xc000, 0 still\n");
  assert_contains (lines, "3 main.work: " WORKER ", state 4 at 0xc000, 3 still\n");
  assert_contains (lines, "1 runtime.main: ..., state 1 at 0, 1 still\n");
}
END_TEST

/* Any word of a goroutine or its stack may be noise by the time that it is read. */
START_TEST (a_torn_stack_is_whole_or_missing)
{
  g_autoptr (GByteArray) program = go_program_new ();
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  guint n_missing = 0;

  for (int trial = 0; trial < N_TRIALS; trial++)
    {
      g_autofree guint8 *memory = g_memdup2 (program->data, program->len);
      const gsize word =
          (gsize) g_rand_int_range (random, (gint32) go_program_heap () / 8, (gint32) program->len / 8);
      g_autofree char *text = NULL;
      g_auto (GStrv) lines = NULL;

      ((guint64 *) memory)[word] =
          trial % 2 == 0 ? 0 : (guint64) g_rand_int (random) << g_rand_int_range (random, 0, 32);
      text = go_program_sample (program->data, program->len, memory);
      lines = g_strsplit (text, "\n", -1);
      for (char **line = lines; *line != NULL; line++)
        ck_assert_msg (strchr (*line, '@') == NULL || strstr (*line, ": " WORKER ",") != NULL, "%s", *line);
      n_missing += strstr (text, "main.work: ...") != NULL;
    }
  ck_assert_uint_gt (n_missing, 0);
}
END_TEST

START_TEST (a_thread_on_its_system_stack_has_its_goroutines_frames)
{
  g_autoptr (GByteArray) program = go_program_new ();
  g_autofree char *stack = go_program_thread (program->data, program->len, program->data);

  ck_assert_str_eq (stack, THREAD);
}
END_TEST

START_TEST (a_threads_stack_is_cut_where_a_word_does_not_fit)
{
  g_autoptr (GByteArray) program = go_program_new ();
  guint n_cut = 0;

  for (gsize word = go_program_heap () / 8; word < program->len / 8; word++)
    for (guint shift = 0; shift < 64; shift += 9)
      {
        g_autofree guint8 *memory = g_memdup2 (program->data, program->len);
        g_autofree char *stack = NULL;

        ((guint64 *) memory)[word] = (guint64) shift << shift;
        stack = go_program_thread (program->data, program->len, memory);
        n_cut += g_str_has_suffix (stack, " ...");
        ck_assert_msg (g_str_has_suffix (stack, " ...")
                           ? strncmp (stack, THREAD, strlen (stack) - strlen ("...")) == 0
                           : g_str_equal (stack, THREAD),
                       "%s", stack);
      }
  ck_assert_uint_gt (n_cut, 0);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, goroutines_are_counted_by_stack_and_channel);
  tcase_add_test (tests, a_torn_stack_is_whole_or_missing);
  tcase_add_test (tests, a_thread_on_its_system_stack_has_its_goroutines_frames);
  tcase_add_test (tests, a_threads_stack_is_cut_where_a_word_does_not_fit);
}

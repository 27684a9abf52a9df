#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/collect/subject/subject.h"

static const char *const variants[] = { SUBJECT_VARIANTS };

static const struct
{
  const char *scenario;
  const char *stack;
} cases[] = {
  { "plain", "block plain main" },
  { "threaded", "block plain thread_start" },
  { "signalled", "block handler signalled main" },
  { "grown", "block grow grown main" },
  { "realigned", "block realigned main" },
  { "large", "block large main" },
  { "stale", "block grow stale main" },
  { "recursive", "block recurse recurse recurse recursive main" },
  { "inlined", "block inner outer inlined main" },
  { "endless", "block serve endless main" },
};

static void
check_case (guint index, gboolean all_registers)
{
  for (guint i = 0; i < G_N_ELEMENTS (variants); i++)
    {
      g_autoptr (Subject) subject = subject_start (variants[i], cases[index].scenario);
      g_autofree char *stack = NULL;

      if (all_registers)
        subject_seize (subject);
      stack = subject_describe (subject);
      ck_assert_msg (strcmp (stack, cases[index].stack) == 0, "%s, %s: %s", variants[i],
                     cases[index].scenario, stack);
    }
}

START_TEST (stack_is_whole_with_all_registers) { check_case (_i, TRUE); }
END_TEST

START_TEST (stack_is_whole_with_only_pc_and_sp) { check_case (_i, FALSE); }
END_TEST

START_TEST (stack_is_whole_without_unwind_tables)
{
  g_autoptr (Subject) subject = subject_start ("no-tables", cases[_i].scenario);
  g_autofree char *stack = NULL;

  subject_seize (subject);
  stack = subject_describe (subject);
  /* GCC may keep the way out of a realigned frame in a register that is not followed. */
  if (!g_str_equal (stack, "block realigned ..."))
    ck_assert_str_eq (stack, cases[_i].stack);
}
END_TEST

START_TEST (inferred_rule_must_lead_to_a_call)
{
  g_autoptr (Subject) subject = subject_start ("no-tables", "plain");
  guint64 *words = (guint64 *) subject->stack.bytes;
  WeftBacktrace whole;
  WeftBacktrace backtrace;
  guint i = 0;

  weft_unwind (subject->space, &subject->registers, &subject->stack, &whole);
  ck_assert (weft_unwind_rule_at (subject->space, whole.addresses[1], FALSE).is_inferred);
  while ((guint32) words[i] != (guint32) (whole.addresses[2] + 1))
    i++;
  words[i] -= 4;
  weft_unwind (subject->space, &subject->registers, &subject->stack, &backtrace);
  ck_assert (backtrace.cut && backtrace.depth == 2);
  whole.addresses[2] -= 4;
  weft_unwind_trim (subject->space, &whole);
  ck_assert (whole.cut && whole.depth == 2);
}
END_TEST

#if defined(__x86_64__)
START_TEST (frame_kept_in_the_red_zone_is_found_by_its_duplicate)
{
  g_autoptr (Subject) subject = subject_start ("optimized", "sliding");

  assert_stack (subject, "slide sliding main");
  memset ((guint8 *) subject->stack.bytes + 16, 0, sizeof (guint64));
  assert_stack (subject, "slide ...");
}
END_TEST
#endif

START_TEST (generated_code_is_walked_by_frame_pointer)
{
#if defined(__x86_64__)
  g_autoptr (Subject) subject = subject_start ("optimized", "generated");
#else
  /* Here a frame record does not give the caller's stack pointer, so the callers need records too. */
  g_autoptr (Subject) subject = subject_start ("frame-pointers", "generated");
#endif

  subject_seize (subject);
  assert_stack (subject, "block ? generated main");
}
END_TEST

START_TEST (generated_code_with_a_wild_frame_pointer_cuts_the_stack)
{
  g_autoptr (Subject) subject = subject_start ("optimized", "generated");
  WeftBacktrace backtrace;

  subject_seize (subject);
  weft_unwind (subject->space, &subject->registers, &subject->stack, &backtrace);
  subject->registers.pc = backtrace.addresses[2];
  subject->registers.values[WEFT_REGISTER_FP] = 8;
  assert_stack (subject, "? ...");
}
END_TEST

START_TEST (every_shorter_copy_gives_a_prefix_marked_as_cut)
{
  g_autoptr (Subject) subject = subject_start ("unoptimized", cases[_i].scenario);
  WeftStackCopy part = subject->stack;
  WeftBacktrace whole;
  WeftBacktrace cut = { .cut = TRUE };

  weft_unwind (subject->space, &subject->registers, &subject->stack, &whole);
  ck_assert (!whole.cut);
  for (part.size = 0; cut.cut; part.size += 8)
    {
      weft_unwind (subject->space, &subject->registers, &part, &cut);
      ck_assert_int_eq (cut.cut, cut.depth < whole.depth);
      ck_assert_mem_eq (cut.addresses, whole.addresses, cut.depth * sizeof (guint64));
    }
}
END_TEST

START_TEST (stack_deeper_than_the_limit_is_cut)
{
  g_autoptr (Subject) subject = subject_start ("optimized", "deep");
  WeftBacktrace backtrace;

  weft_unwind (subject->space, &subject->registers, &subject->stack, &backtrace);
  ck_assert_uint_eq (backtrace.depth, WEFT_MAX_STACK_DEPTH);
  ck_assert (backtrace.cut);
}
END_TEST

START_TEST (only_the_start_of_a_thread_is_outermost)
{
  g_autoptr (Subject) subject = subject_start ("optimized", _i == 0 ? "plain" : "threaded");
  WeftBacktrace backtrace;

  weft_unwind (subject->space, &subject->registers, &subject->stack, &backtrace);
  for (guint i = 0; i < backtrace.depth; i++)
    ck_assert_int_eq (weft_unwind_rule_at (subject->space, backtrace.addresses[i], i == 0).kind
                          == WEFT_RULE_OUTERMOST,
                      i == backtrace.depth - 1);
  ck_assert_int_eq (weft_unwind_rule_at (subject->space, 8, TRUE).kind, WEFT_RULE_NONE);
}
END_TEST

START_TEST (rules_alone_give_the_same_stack)
{
  g_autoptr (Subject) subject = subject_start ("optimized", "grown");
  const guint8 *bytes = subject->stack.bytes;
  WeftBacktrace backtrace;
  guint64 sp;
  guint64 fp;

  subject_seize (subject);
  sp = subject->registers.values[WEFT_REGISTER_SP];
  fp = subject->registers.values[WEFT_REGISTER_FP];
  weft_unwind (subject->space, &subject->registers, &subject->stack, &backtrace);
  ck_assert_uint_ge (backtrace.depth, 7);
  for (guint i = 0; i + 1 < backtrace.depth; i++)
    {
      const WeftUnwindRule rule = weft_unwind_rule_at (subject->space, backtrace.addresses[i], i == 0);
      guint64 return_address;

      sp = (rule.kind == WEFT_RULE_FROM_FP ? fp : sp) + rule.cfa_offset;
      memcpy (&return_address, &bytes[sp + rule.ra_offset - subject->stack.address], sizeof return_address);
      if (rule.fp_offset != 0)
        memcpy (&fp, &bytes[sp + rule.fp_offset - subject->stack.address], sizeof fp);
      if (rule.ra_offset != 0)
        ck_assert_uint_eq ((guint32) return_address, (guint32) (backtrace.addresses[i + 1] + 1));
    }
}
END_TEST

/* Returns whether the stack is whole. */
static gboolean
assert_outer_frames (Subject *subject, const WeftBacktrace *first, guint n_frames, gboolean may_end_at_once)
{
  WeftBacktrace now;

  weft_unwind (subject->space, &subject->registers, &subject->stack, &now);
  if (may_end_at_once && now.cut && now.depth == 1)
    return FALSE;
  if (now.cut || now.depth <= n_frames
      || memcmp (&now.addresses[now.depth - n_frames], &first->addresses[first->depth - n_frames],
                 n_frames * sizeof (guint64))
             != 0)
    {
      const char *stack = subject_describe (subject);
      const WeftFrame *frame = subject_stack (subject)->frames[0];

      ck_abort_msg ("at %s+%#" G_GINT64_MODIFIER "x: %s", frame->module, frame->offset, stack);
    }
  return TRUE;
}

START_TEST (stack_is_whole_at_every_instruction)
{
  g_autoptr (Subject) subject = subject_start (variants[_i], "tour");
  WeftBacktrace first;
  /* Without tables, the instructions before a tail call through a register leave doubt. */
  const gboolean is_musl = g_str_has_prefix (variants[_i], "musl");
  guint n_steps = 0;
  guint n_whole = 0;
  int status = W_STOPCODE (SIGTRAP);

  subject_seize (subject);
  ck_assert_int_eq (write (subject->input, "", 1), 1);
  weft_unwind (subject->space, &subject->registers, &subject->stack, &first);
  for (; WIFSTOPPED (status); n_steps++)
    {
      subject_capture (subject);
      /* main, two frames of glibc or one of musl, and _start. */
      n_whole += assert_outer_frames (subject, &first, is_musl ? 3 : 4, is_musl);
      ptrace (PTRACE_SINGLESTEP, subject->pid, NULL, WSTOPSIG (status) == SIGUSR1 ? SIGUSR1 : 0);
      ck_assert_int_eq (waitpid (subject->pid, &status, 0), subject->pid);
    }
  subject->pid = 0;
  ck_assert_int_eq (status, 0);
  ck_assert_uint_gt (n_steps, 500);
  ck_assert_uint_ge (n_whole, n_steps * 98 / 100);
}
END_TEST

START_TEST (scrambled_stack_gives_only_mapped_addresses)
{
  g_autoptr (Subject) subject = subject_start ("unoptimized", "signalled");
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  const gint32 n_words = MIN (subject->stack.size / 8, 512);

  for (guint round = 0; round < 2000; round++)
    {
      g_autofree guint64 *words = g_memdup2 (subject->stack.bytes, n_words * 8UL);
      const WeftStackCopy copy = { subject->stack.address, (guint8 *) words, n_words * 8UL };
      WeftBacktrace backtrace;

      for (guint i = 0; i < 100; i++)
        {
          const guint64 word = words[g_rand_int_range (random, 0, n_words)];

          words[g_rand_int_range (random, 0, n_words)] = word;
        }
      weft_unwind (subject->space, &subject->registers, &copy, &backtrace);
      ck_assert_ptr_nonnull (
          weft_address_space_find (subject->space, backtrace.addresses[backtrace.depth - 1]));
    }
}
END_TEST

#if defined(__aarch64__)
START_TEST (mask_takes_off_this_cpus_signatures)
{
  for (guint64 salt = 0; salt < 64; salt++)
    {
      register guint64 address __asm__("x17") = GPOINTER_TO_SIZE (&salt);
      register guint64 modifier __asm__("x16") = salt;
      guint64 signed_address;

      __asm__("hint #8" : "+r"(address) : "r"(modifier)); /* PACIA1716 */
      signed_address = address;
      ck_assert_uint_eq (signed_address & weft_unwind_address_mask (), GPOINTER_TO_SIZE (&salt));
    }
}
END_TEST
#endif

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, stack_is_whole_with_all_registers, 0, G_N_ELEMENTS (cases));
  tcase_add_loop_test (tests, stack_is_whole_with_only_pc_and_sp, 0, G_N_ELEMENTS (cases));
  tcase_add_loop_test (tests, stack_is_whole_without_unwind_tables, 0, G_N_ELEMENTS (cases));
  tcase_add_test (tests, inferred_rule_must_lead_to_a_call);
#if defined(__x86_64__)
  tcase_add_test (tests, frame_kept_in_the_red_zone_is_found_by_its_duplicate);
#else
  tcase_add_test (tests, mask_takes_off_this_cpus_signatures);
#endif
  tcase_add_test (tests, generated_code_is_walked_by_frame_pointer);
  tcase_add_test (tests, generated_code_with_a_wild_frame_pointer_cuts_the_stack);
  tcase_add_loop_test (tests, every_shorter_copy_gives_a_prefix_marked_as_cut, 0, G_N_ELEMENTS (cases));
  tcase_add_test (tests, stack_deeper_than_the_limit_is_cut);
  tcase_add_loop_test (tests, only_the_start_of_a_thread_is_outermost, 0, 2);
  tcase_add_test (tests, rules_alone_give_the_same_stack);
  tcase_add_loop_test (tests, stack_is_whole_at_every_instruction, 0, G_N_ELEMENTS (variants));
  tcase_add_test (tests, scrambled_stack_gives_only_mapped_addresses);
}

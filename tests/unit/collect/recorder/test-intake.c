/* A child that is born a moment before its parent is watched, and so is not watched itself. */
#include <unistd.h>

#include "collect/kernel/clock.h"
#include "collect/recorder/intake.h"
#include "collect/recorder/recorder-private.h"
#include "tests/unit/support.h"

#define CHILD ((1 << 22) + 1) /* more than any pid, so /proc has it for gone */

static WeftRecorder recorder;

static void
advance (gpointer tasks, gint64 time_ns)
{
  weft_tasks_advance (tasks, time_ns);
}

static WeftTask *
bear_child (void)
{
  static const WeftSourceOps ops = { "none" };
  WeftSourceContext *context = &recorder.context;
  g_autofree char *name = scratch_path ("rec");
  WeftTask *parent;

  context->writer = weft_writer_new (name, NULL);
  context->definitions = weft_definitions_new (context->writer);
  context->stacks = weft_stacks_new (context->writer, context->definitions);
  context->tasks = weft_tasks_new (context->writer, context->definitions, context->stacks);
  context->orderer = weft_orderer_new (advance, context->tasks);
  recorder.ops = &ops;
  recorder.inspector = weft_inspector_new (context);
  parent = weft_tasks_found (context->tasks, 0, NULL, getpid (), getpid (), "parent");
  parent->process->watched_ns = 200;
  weft_tasks_born (context->tasks, 100, parent, CHILD, CHILD);
  return weft_tasks_find (context->tasks, CHILD);
}

START_TEST (one_that_is_gone_before_it_is_watched_ends_whatever_its_state)
{
  static const WeftSchedState states[] = { WEFT_SCHED_UNKNOWN, WEFT_SCHED_RUNNING };
  WeftTask *child = bear_child ();

  weft_tasks_set_state (recorder.context.tasks, 300, child, states[_i]);
  weft_intake_strays (&recorder);
  /* Events may still tell of its life. */
  ck_assert_ptr_nonnull (weft_tasks_find (recorder.context.tasks, CHILD));
  weft_orderer_drain (recorder.context.orderer, weft_now_ns ());
  ck_assert_ptr_null (weft_tasks_find (recorder.context.tasks, CHILD));
  ck_assert_uint_eq (weft_tasks_count (recorder.context.tasks), 1);
}
END_TEST

/* It may go to sleep unseen, and a look at it counts only while its state is not known. */
START_TEST (its_exec_does_not_leave_it_running)
{
  WeftTask *child = bear_child ();

  weft_tasks_exec (recorder.context.tasks, 300, child->process, 0, "next");
  ck_assert_int_eq (child->state, WEFT_SCHED_UNKNOWN);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, one_that_is_gone_before_it_is_watched_ends_whatever_its_state, 0, 2);
  tcase_add_test (tests, its_exec_does_not_leave_it_running);
}

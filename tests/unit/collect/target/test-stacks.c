/* More different stacks than the collector has room for. */
#include "collect/target/stacks.h"
#include "tests/unit/support.h"
#include "trace/recording.h"
#include "trace/util/text.h"

#define MAX_NODES 4000
#define DEPTH 20
#define N_STACKS 3000

typedef enum
{
  KEEP_NOTHING,
  KEEP_DEFINITIONS,
  KEEP_WINDOW,
  N_KEEPINGS
} Keeping;

typedef struct
{
  char *name;
  WeftWriter *writer;
  WeftDefinitions *definitions;
  WeftStacks *stacks;
} Run;

static Run
run_start (Keeping keeping)
{
  Run self = { scratch_path ("rec") };

  self.writer = weft_writer_new (self.name, NULL);
  if (keeping == KEEP_DEFINITIONS)
    weft_writer_keep_definitions (self.writer);
  if (keeping == KEEP_WINDOW)
    weft_writer_keep_window (self.writer, WEFT_NS_PER_S, 64u << 20);
  ck_assert (weft_writer_publish (self.writer, NULL));
  weft_writer_begin (self.writer, 1);
  self.definitions = weft_definitions_new (self.writer);
  self.stacks = weft_stacks_new (self.writer, self.definitions);
  weft_stacks_set_max_nodes (self.stacks, MAX_NODES);
  return self;
}

static WeftRecording *
run_finish (const Run *self, gint64 end_ns)
{
  WeftRecording *recording;

  ck_assert (weft_writer_close (self->writer, end_ns, NULL));
  weft_stacks_free (self->stacks);
  weft_definitions_free (self->definitions);
  weft_writer_free (self->writer);
  recording = weft_recording_open (self->name, NULL);
  g_free (self->name);
  return recording;
}

/* Each stack has its own outermost frame. Four in a row have the same inner ones. */
static guint
line_of (guint number, guint frame)
{
  return 1 + (frame == DEPTH - 1 ? number : number / 4 + frame);
}

static WeftStackRef
sample (const Run *self, guint number, gint64 time_ns)
{
  static WeftMixedStack mixed = { .depth = DEPTH };
  WeftStackRef stack;

  for (guint i = 0; i < DEPTH; i++)
    mixed.frames[i] = (WeftMixedFrame){ .function = "step", .line = line_of (number, i) };
  stack = weft_stacks_intern_mixed (self->stacks, NULL, "[python]", &mixed);
  weft_writer_put (self->writer,
                   &(WeftRecord){ WEFT_RECORD_SAMPLE, time_ns, .sample = { .tid = 1, .stack = stack.id } });
  return stack;
}

/* Returns how many frames it has, all of which are right. */
static guint
check_stack (WeftRecording *recording, WeftStackRef ref, guint number)
{
  const WeftStack *stack = weft_dictionary_stack (weft_recording_dictionary (recording), ref.id);

  ck_assert_int_eq (stack->cut, stack->n_frames < DEPTH);
  ck_assert (ref.is_shortened == stack->cut && ref.whole == !stack->cut);
  for (guint i = 0; i < stack->n_frames; i++)
    if (stack->frames[i]->line != line_of (number, i))
      ck_abort_msg ("frame %u of stack %u is wrong", i, number);
  return stack->n_frames;
}

START_TEST (stacks_beyond_the_bound_are_cut_and_counted)
{
  const Run run = run_start (_i);
  g_autoptr (WeftRecording) recording = NULL;
  guint by_depth[DEPTH + 1] = { 0 };
  WeftStackRef refs[N_STACKS];
  guint64 n_shortened;

  for (guint i = 0; i < N_STACKS; i++)
    refs[i] = sample (&run, i, 2);
  ck_assert_uint_le (weft_definitions_n_stacks (run.definitions), MAX_NODES + DEPTH);
  ck_assert_uint_eq (sample (&run, 0, 2).id, refs[0].id);
  n_shortened = weft_stacks_n_shortened (run.stacks);
  recording = run_finish (&run, 3);

  for (guint i = 0; i < N_STACKS; i++)
    by_depth[check_stack (recording, refs[i], i)]++;
  ck_assert_uint_eq (by_depth[DEPTH], MAX_NODES * 7 / 8 / DEPTH);
  ck_assert (by_depth[8] > 0 && by_depth[0] > 0);
  ck_assert_uint_eq (n_shortened, N_STACKS - by_depth[DEPTH]);
}
END_TEST

START_TEST (window_that_slides_has_room_again)
{
  const Run run = run_start (KEEP_WINDOW);
  g_autoptr (WeftRecording) recording = NULL;
  gint64 time_ns = 2;
  WeftStackRef kept, fresh;

  for (guint i = 0; i < N_STACKS; i++)
    sample (&run, i, time_ns);
  for (int i = 0; i < 4; i++)
    {
      ck_assert (weft_writer_flush (run.writer, time_ns += WEFT_NS_PER_S, NULL));
      weft_writer_mark_keyframe (run.writer);
      kept = sample (&run, 7, time_ns);
      ck_assert (weft_definitions_sweep (run.definitions));
      weft_stacks_after_sweep (run.stacks);
    }
  ck_assert_uint_eq (weft_definitions_n_stacks (run.definitions), DEPTH);
  fresh = sample (&run, N_STACKS - 1, time_ns);
  recording = run_finish (&run, time_ns + 1);
  ck_assert_uint_eq (check_stack (recording, kept, 7), DEPTH);
  ck_assert_uint_eq (check_stack (recording, fresh, N_STACKS - 1), DEPTH);
}
END_TEST

START_TEST (table_drops_by_rounds_that_wrap)
{
  WeftStackTable *table = weft_stack_table_new (TRUE);

  for (guint32 id = 2; id < N_STACKS; id++)
    weft_stack_table_add (table, &(WeftStackNode){ id, id - 1, 5, G_MAXUINT32 - 1 + id % 3 });
  weft_stack_table_drop_unused (table, G_MAXUINT32);
  for (guint32 id = 2; id < N_STACKS; id++)
    {
      const WeftStackNode *node = weft_stack_table_find_id (table, id);

      ck_assert (node == weft_stack_table_find (table, id - 1, 5) && (node == NULL) == (id % 3 == 0));
    }
  weft_stack_table_free (table);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, stacks_beyond_the_bound_are_cut_and_counted, 0, N_KEEPINGS);
  tcase_add_test (tests, window_that_slides_has_room_again);
  tcase_add_test (tests, table_drops_by_rounds_that_wrap);
}

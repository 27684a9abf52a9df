/* Turns come back as they went in, whatever the sizes of their times. */
#include "analyze/timeline/summary.h"
#include "analyze/timeline/turns.h"
#include "tests/unit/builder.h"
#include "tests/unit/support.h"

#define TID 100
#define MAX_BITS 57

static gint64
run_ns (int bits)
{
  return (G_GINT64_CONSTANT (1) << bits) - 1;
}

static gint64
ready_ns (int bits)
{
  return G_GINT64_CONSTANT (1) << bits * 5 % MAX_BITS;
}

START_TEST (times_of_every_size_are_kept)
{
  g_autoptr (Builder) builder = builder_new ("rec");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (WeftTimeline) timeline = NULL;
  WeftTurnCursor cursor;
  WeftConsumer consumer;
  WeftTurns *turns;
  gint64 at_ns = 1;

  builder_born (builder, 0, TID, "main");
  for (int bits = 1; bits <= MAX_BITS; at_ns += run_ns (bits) + ready_ns (bits), bits++)
    {
      builder_in (builder, at_ns, TID);
      builder_out (builder, at_ns + run_ns (bits), TID, WEFT_SCHED_PREEMPTED);
    }
  recording = builder_finish (builder, at_ns);
  timeline = weft_timeline_new (recording, &WEFT_FILTER_ALL, NULL);
  turns = weft_turns_new (timeline, &consumer);
  ck_assert (weft_timeline_run (timeline, &consumer, 1, NULL));
  weft_turns_finish (turns);

  weft_turn_cursor_init (&cursor, turns, weft_timeline_threads (timeline)->pdata[0]);
  for (int bits = MAX_BITS; bits > 0; bits--)
    {
      ck_assert (weft_turn_cursor_previous (&cursor));
      ck_assert_int_eq (cursor.turn.end_ns - cursor.turn.ready_ns, ready_ns (bits));
      ck_assert_int_eq (cursor.turn.wait_ns - cursor.turn.start_ns, run_ns (bits));
    }
  weft_turns_free (turns);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, times_of_every_size_are_kept);
}

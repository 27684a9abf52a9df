/* A window and a snapshot, against the whole recording of the same made-up run. */
#include <fcntl.h>
#include <unistd.h>

#include "analyze/timeline/timeline.h"
#include "collect/target/controls.h"
#include "tests/unit/support.h"
#include "trace/names.h"
#include "trace/snapshot.h"
#include "trace/util/text.h"

#define START_NS WEFT_NS_PER_S
#define WINDOW_NS WEFT_NS_PER_S
#define STEP_NS (WEFT_NS_PER_MS / 2)
#define N_STEPS 10000
#define END_NS (START_NS + (N_STEPS + 1) * STEP_NS)
#define STEPS_PER_SWEEP 500
#define ROOMY_BYTES (64u << 20)
#define PID 100
#define N_SLOTS 8
#define N_SEEDS 12

typedef struct
{
  char *name;
  WeftWriter *writer;
  WeftDefinitions *definitions;
  WeftStacks *stacks;
  WeftTasks *tasks;
  GRand *random;
  pid_t tids[N_SLOTS]; /* the first one never leaves its first wait */
  pid_t last_tid;
  guint step;
  guint swept_step;
} Run;

static void
run_free (Run *self)
{
  weft_tasks_free (self->tasks);
  weft_stacks_free (self->stacks);
  weft_definitions_free (self->definitions);
  weft_writer_free (self->writer);
  g_rand_free (self->random);
  g_free (self->name);
  g_free (self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Run, run_free)

static gint64
now_ns (const Run *self)
{
  return START_NS + self->step * STEP_NS;
}

/* Most names are new, and some come back after they have been dropped. */
static char *
make_name (Run *self, const char *prefix)
{
  return g_strdup_printf ("%s-%d", prefix, g_rand_int_range (self->random, 0, 5000));
}

static void
block (Run *self, WeftTask *task)
{
  g_autofree char *path = make_name (self, "/file");
  const guint offset = g_rand_int_range (self->random, 1, 3000);
  g_autofree char *function = g_strdup_printf ("function_%u", offset);
  WeftDefinitions *definitions = self->definitions;
  gboolean is_new;
  const guint32 location = weft_definitions_location (
      definitions, weft_definitions_module (definitions, "/app", NULL), offset, FALSE, &is_new);
  WeftWait wait = { .final = TRUE };

  if (is_new)
    weft_writer_put (
        self->writer,
        &(WeftRecord){ WEFT_RECORD_SYMBOL,
                       .symbol = { location, 0, weft_definitions_string (definitions, function) } });
  wait.fields.stack = weft_definitions_stack (definitions, WEFT_STACK_NONE, location);
  wait.fields.syscall = weft_definitions_string (definitions, offset % 2 == 0 ? "read" : "fsync");
  wait.fields.file = weft_definitions_file (definitions, WEFT_FILE_REGULAR, path, 1, 1);
  weft_tasks_switch_out (self->tasks, now_ns (self), task, 0, WEFT_SCHED_SLEEPING, 0, NULL, NULL);
  weft_tasks_describe (self->tasks, now_ns (self), task, &wait);
}

/* With @max_bytes 0 it keeps everything, and makes no keyframes. */
static Run *
run_new (const char *name, guint seed, guint64 max_bytes)
{
  Run *self = g_new0 (Run, 1);

  self->name = scratch_path (name);
  self->random = g_rand_new_with_seed (seed);
  self->writer = weft_writer_new (self->name, NULL);
  if (max_bytes != 0)
    weft_writer_keep_window (self->writer, WINDOW_NS, max_bytes);
  ck_assert (weft_writer_publish (self->writer, NULL));
  weft_writer_set_number (self->writer, WEFT_PROPERTY_WAKEUPS, 1);
  self->definitions = weft_definitions_new (self->writer);
  self->stacks = weft_stacks_new (self->writer, self->definitions);
  self->tasks = weft_tasks_new (self->writer, self->definitions, self->stacks);
  for (int i = 0; i < N_SLOTS; i++)
    {
      self->tids[i] = self->last_tid = PID + i;
      block (self, weft_tasks_found (self->tasks, 0, NULL, PID, PID + i, "first"));
    }
  weft_tasks_reveal (self->tasks, START_NS);
  return self;
}

static void
act (Run *self, guint slot)
{
  WeftTask *task = weft_tasks_find (self->tasks, self->tids[slot]);
  g_autofree char *name = make_name (self, "thread");
  const int chance = g_rand_int_range (self->random, 0, 100);
  const gint64 time_ns = now_ns (self);

  if (weft_task_is_blocked (task))
    weft_tasks_wake (self->tasks, time_ns, task);
  else if (task->state != WEFT_SCHED_RUNNING)
    weft_tasks_switch_in (self->tasks, time_ns, task, slot);
  else if (chance < 5)
    {
      self->tids[slot] = ++self->last_tid;
      weft_tasks_born (self->tasks, time_ns, task, PID, self->last_tid);
      weft_tasks_end (self->tasks, time_ns, task, WEFT_END_EXITED);
    }
  else if (chance < 10)
    weft_tasks_rename (self->tasks, time_ns, task, name);
  else if (chance < 20)
    ck_assert (weft_tasks_control (
        self->tasks, time_ns,
        &(WeftControl){ WEFT_SCOPE_THREAD, task->tid, chance < 12 ? WEFT_ACTION_STOP : WEFT_ACTION_START },
        NULL));
  else if (chance < 40)
    weft_tasks_switch_out (self->tasks, time_ns, task, slot, WEFT_SCHED_PREEMPTED, 1, name, NULL);
  else
    block (self, task);
}

static void
flush (Run *self, gint64 time_ns)
{
  weft_tasks_flush (self->tasks);
  ck_assert (weft_writer_flush (self->writer, time_ns, NULL));
}

static void
sweep (Run *self)
{
  if (!weft_definitions_sweep (self->definitions))
    return;
  self->swept_step = self->step;
  weft_tasks_after_sweep (self->tasks);
}

static void
run_until (Run *self, guint n_steps, gboolean with_gaps)
{
  while (self->step++ < n_steps)
    {
      const gint64 between_ns = now_ns (self) + STEP_NS / 2;

      weft_tasks_advance (self->tasks, now_ns (self));
      act (self, g_rand_int_range (self->random, 1, N_SLOTS));
      if (with_gaps && g_rand_int_range (self->random, 0, 700) == 0)
        weft_tasks_lose (self->tasks, between_ns, between_ns + 60 * STEP_NS + 100, 1);
      if (!weft_writer_wants_keyframe (self->writer, between_ns))
        continue;
      flush (self, between_ns);
      weft_tasks_keyframe (self->tasks, between_ns);
      if (self->step - self->swept_step >= STEPS_PER_SWEEP)
        sweep (self);
    }
  self->step = n_steps;
}

static WeftRecording *
open_whole (const char *name)
{
  g_autoptr (GError) error = NULL;
  WeftRecording *recording = weft_recording_open (name, &error);

  assert_no_error (error);
  ck_assert (weft_recording_is_complete (recording));
  return recording;
}

static WeftRecording *
run_finish (Run *self, gboolean with_gaps)
{
  run_until (self, N_STEPS, with_gaps);
  weft_tasks_flush (self->tasks);
  ck_assert (weft_writer_close (self->writer, END_NS, NULL));
  return open_whole (self->name);
}

typedef struct
{
  gint64 from_ns;
  GPtrArray *lines;
} Listing;

static void
list_span (gpointer data, const WeftSpan *span)
{
  const Listing *listing = data;
  /* A woken thread's stack is that of its wait, which at the very beginning lies before the window. */
  const gboolean is_cut_off = span->state == WEFT_STATE_READY && span->start_ns == listing->from_ns;
  const WeftCause *cause = span->cause;

  /* Unknown time is what the others leave, and is cut at other places. */
  if (span->end_ns > span->start_ns && span->state != WEFT_STATE_UNKNOWN)
    g_ptr_array_add (
        listing->lines,
        g_strdup_printf (
            "%d %s %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s %s %s %s", span->thread->tid,
            span->thread->name, span->start_ns - listing->from_ns, span->end_ns - listing->from_ns,
            weft_state_name (span->state), cause != NULL ? weft_kind_name (cause->kind) : "",
            cause != NULL && cause->object != NULL ? cause->object : "",
            cause != NULL && !is_cut_off && cause->stack->n_frames > 0 ? cause->stack->frames[0]->function
                                                                       : ""));
}

static int
compare_lines (gconstpointer left, gconstpointer right)
{
  return strcmp (*(char *const *) left, *(char *const *) right);
}

static GPtrArray *
list_spans (WeftRecording *recording, gint64 from_ns)
{
  WeftFilter filter = WEFT_FILTER_ALL;
  Listing listing = { from_ns, g_ptr_array_new_with_free_func (g_free) };
  g_autoptr (WeftTimeline) timeline = NULL;

  filter.from_ns = from_ns;
  timeline = weft_timeline_new (recording, &filter, NULL);
  ck_assert (weft_timeline_run (timeline, &(WeftConsumer){ list_span, .data = &listing }, 1, NULL));
  g_ptr_array_sort (listing.lines, compare_lines);
  return listing.lines;
}

/* Both end at the same moment. */
static void
expect_same_end (WeftRecording *part, WeftRecording *whole)
{
  const gint64 from_ns = weft_recording_number (part, WEFT_PROPERTY_START) - START_NS;
  g_autoptr (GPtrArray) found = list_spans (part, 0);
  g_autoptr (GPtrArray) expected = list_spans (whole, from_ns);

  ck_assert_int_eq (from_ns + weft_recording_duration_ns (part), weft_recording_duration_ns (whole));
  ck_assert_uint_gt (expected->len, N_SLOTS);
  for (guint i = 0; i < MIN (found->len, expected->len); i++)
    if (strcmp (found->pdata[i], expected->pdata[i]) != 0)
      ck_assert_str_eq (found->pdata[i], expected->pdata[i]);
  ck_assert_uint_eq (found->len, expected->len);
}

START_TEST (window_has_the_spans_of_the_whole_recording)
{
  g_autoptr (Run) plain = run_new ("whole", _i, 0);
  g_autoptr (Run) sliding = run_new ("window", _i, ROOMY_BYTES);
  g_autoptr (WeftRecording) whole = run_finish (plain, _i % 2);
  g_autoptr (WeftRecording) window = run_finish (sliding, _i % 2);

  ck_assert_int_ge (weft_recording_duration_ns (window), WINDOW_NS);
  ck_assert_int_le (weft_recording_duration_ns (window), WINDOW_NS * 11 / 10 + STEP_NS);
  ck_assert_uint_eq (weft_recording_limits (window)->len, 0);
  expect_same_end (window, whole);
}
END_TEST

/* The run goes on, past the window's length, before the snapshot is written. */
START_TEST (snapshot_is_untouched_by_what_comes_after)
{
  g_autoptr (Run) plain = run_new ("whole", 1, 0);
  g_autoptr (Run) source = run_new ("source", 1, _i == 0 ? 0 : ROOMY_BYTES);
  g_autoptr (WeftRecording) whole = run_finish (plain, FALSE);
  g_autofree char *name = scratch_path ("snapshot");
  g_autoptr (WeftSnapshot) snapshot = NULL;
  g_autoptr (WeftRecording) saved = NULL;
  int fds[WEFT_MAX_PARTS] = { 0 };

  for (WeftPart part = 0; part < WEFT_N_PARTS; part++)
    {
      g_autofree char *path = weft_name_part_path (name, part);

      fds[part] = open (path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    }
  run_until (source, N_STEPS, FALSE);
  flush (source, END_NS);
  snapshot = weft_snapshot_new (source->writer, fds, NULL);
  for (WeftPart part = 0; part < WEFT_N_PARTS; part++)
    close (fds[part]);
  weft_writer_add_limit (weft_snapshot_notes (snapshot), "Its own.");
  run_until (source, 2 * N_STEPS, TRUE);
  flush (source, now_ns (source));
  ck_assert (weft_snapshot_write (snapshot, NULL));

  saved = open_whole (name);
  ck_assert_uint_eq (weft_recording_n_lost (saved), 0);
  ck_assert_uint_eq (weft_recording_limits (saved)->len, 1);
  expect_same_end (saved, whole);
}
END_TEST

START_TEST (unused_definitions_are_dropped_and_cached_ones_not_saved)
{
  g_autoptr (Run) run = run_new ("window", 1, ROOMY_BYTES);
  const guint32 old = weft_definitions_string (run->definitions, "old");
  g_autoptr (WeftRecording) window = NULL;
  guint32 cached;

  run_until (run, N_STEPS - 10, FALSE);
  ck_assert (!weft_definitions_has (run->definitions, WEFT_RECORD_STRING, old));
  cached = weft_definitions_string (run->definitions, "old");
  ck_assert_uint_ne (cached, old);
  window = run_finish (run, FALSE);
  ck_assert (weft_definitions_has (run->definitions, WEFT_RECORD_STRING, cached));
  ck_assert_ptr_null (weft_dictionary_string (weft_recording_dictionary (window), cached));
}
END_TEST

START_TEST (losses_are_those_of_the_window)
{
  g_autoptr (Run) run = run_new ("window", 1, ROOMY_BYTES);
  g_autoptr (WeftRecording) window = NULL;

  weft_tasks_lose (run->tasks, now_ns (run), now_ns (run) + 100, 1000);
  run_until (run, N_STEPS - 100, FALSE);
  weft_tasks_lose (run->tasks, now_ns (run), now_ns (run) + 100, 7);
  window = run_finish (run, FALSE);
  ck_assert_uint_eq (weft_recording_n_lost (window), 7);
  ck_assert_uint_eq (weft_recording_gaps (window)->len, 1);
}
END_TEST

START_TEST (byte_bound_shortens_the_window_and_says_so)
{
  g_autoptr (Run) plain = run_new ("whole", 1, 0);
  g_autoptr (Run) sliding = run_new ("window", 1, 64 << 10);
  g_autoptr (WeftRecording) whole = run_finish (plain, FALSE);
  g_autoptr (WeftRecording) window = run_finish (sliding, FALSE);

  ck_assert_int_lt (weft_recording_duration_ns (window), WINDOW_NS / 2);
  ck_assert_uint_eq (weft_recording_limits (window)->len, 1);
  assert_contains ((char *) weft_recording_limits (window)->pdata[0], "--last-size");
  expect_same_end (window, whole);
}
END_TEST

START_TEST (definitions_before_the_beginning_count_too)
{
  g_autofree char *name = scratch_path ("early");
  g_autoptr (WeftWriter) writer = weft_writer_new (name, NULL);
  g_autoptr (WeftDefinitions) definitions = NULL;
  guint64 size;

  weft_writer_keep_window (writer, WINDOW_NS, ROOMY_BYTES);
  definitions = weft_definitions_new (writer);
  size = weft_writer_size (writer);
  for (guint32 location = 1; location <= 1000; location++)
    weft_definitions_stack (definitions, WEFT_STACK_NONE, location);
  weft_writer_begin (writer, START_NS);
  ck_assert_uint_ge (weft_writer_size (writer) - size, 1000UL * WEFT_STACK_COST);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, window_has_the_spans_of_the_whole_recording, 0, N_SEEDS);
  tcase_add_loop_test (tests, snapshot_is_untouched_by_what_comes_after, 0, 2);
  tcase_add_test (tests, unused_definitions_are_dropped_and_cached_ones_not_saved);
  tcase_add_test (tests, definitions_before_the_beginning_count_too);
  tcase_add_test (tests, losses_are_those_of_the_window);
  tcase_add_test (tests, byte_bound_shortens_the_window_and_says_so);
}

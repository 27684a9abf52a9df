/* From rings through the orderer, the table of tasks and the files to the analyzer's totals. */
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyze/timeline/summary.h"
#include "collect/engines/orderer.h"
#include "collect/kernel/procfs.h"
#include "collect/target/controls.h"
#include "collect/target/own-ids.h"
#include "tests/unit/support.h"

#define START_NS 1000
#define PID 100
#define N_CPUS 64
#define N_THREADS 96
#define N_ROUNDS 40

static WeftWriter *writer;
static WeftDefinitions *definitions;
static WeftStacks *stacks;
static WeftTasks *tasks;
static WeftRecording *recording;
static WeftTimeline *timeline;
static WeftSummary *summary;

static void
begin (int n_threads)
{
  g_autofree char *name = scratch_path ("rec");

  writer = weft_writer_new (name, NULL);
  ck_assert (weft_writer_publish (writer, NULL));
  weft_writer_set_number (writer, WEFT_PROPERTY_WAKEUPS, 1);
  definitions = weft_definitions_new (writer);
  stacks = weft_stacks_new (writer, definitions);
  tasks = weft_tasks_new (writer, definitions, stacks);
  for (int i = 0; i < n_threads; i++)
    weft_tasks_set_state (tasks, 0, weft_tasks_found (tasks, 0, NULL, PID, PID + i, "t"),
                          WEFT_SCHED_SLEEPING);
}

static void
advance (gpointer data, gint64 time_ns)
{
  if (time_ns >= START_NS && weft_tasks_start_ns (tasks) == 0)
    weft_tasks_reveal (tasks, START_NS);
  weft_tasks_advance (tasks, time_ns);
}

static WeftTask *
at (gint64 time_ns, pid_t tid)
{
  advance (NULL, time_ns);
  return weft_tasks_find (tasks, tid);
}

static const WeftThreadTotal *const *
analyze (gint64 end_ns, guint n_threads)
{
  g_autofree char *name = scratch_path ("rec");

  advance (NULL, end_ns);
  weft_tasks_flush (tasks);
  ck_assert (weft_writer_close (writer, end_ns, NULL));
  recording = weft_recording_open (name, NULL);
  timeline = weft_timeline_new (recording, &WEFT_FILTER_ALL, NULL);
  summary = weft_summary_new (timeline, NULL);
  ck_assert_uint_eq (weft_summary_threads (summary)->len, n_threads);
  return (const WeftThreadTotal *const *) weft_summary_threads (summary)->pdata;
}

START_TEST (events_before_time_zero_only_set_the_state)
{
  const WeftThreadTotal *thread;

  begin (1);
  weft_tasks_switch_in (tasks, 100, at (100, PID), 0);
  weft_tasks_switch_out (tasks, 200, at (200, PID), 0, WEFT_SCHED_PREEMPTED, 0, NULL, NULL);
  weft_tasks_switch_in (tasks, 1300, at (1300, PID), 0);
  thread = analyze (2000, 1)[0];
  ck_assert_uint_eq (thread->n_switches, 0);
  ck_assert_int_eq (thread->state_ns[WEFT_STATE_READY], 300);
  ck_assert_int_eq (thread->state_ns[WEFT_STATE_RUNNING], 700);
}
END_TEST

START_TEST (keyframe_after_a_gap_does_not_restate_a_stale_state)
{
  const WeftThreadTotal *thread;

  begin (1);
  weft_tasks_switch_in (tasks, 1000, at (1000, PID), 0);
  weft_tasks_lose (tasks, 1200, 1400, 7);
  ck_assert_int_eq (at (1500, PID)->state, WEFT_SCHED_UNKNOWN);
  ck_assert (weft_tasks_take_needs_resync (tasks));
  weft_tasks_flush (tasks);
  ck_assert (weft_writer_flush (writer, 1500, NULL));
  weft_tasks_keyframe (tasks, 1500);
  thread = analyze (2000, 1)[0];
  ck_assert_int_eq (thread->state_ns[WEFT_STATE_RUNNING], 200);
  ck_assert_int_eq (thread->state_ns[WEFT_STATE_UNKNOWN], 800);
  ck_assert_uint_eq (weft_recording_n_lost (recording), 7);
}
END_TEST

START_TEST (waker_that_acts_before_the_switch_out_is_kept)
{
  const WeftThreadTotal *thread;
  const WeftWaitTotal *wait;

  begin (1);
  weft_tasks_switch_in (tasks, 1000, at (1000, PID), 0);
  weft_task_begin_wake (at (1100, PID), 1100, &(WeftWake){ WEFT_WAKER_PROCESS, 7 });
  weft_tasks_switch_out (tasks, 1200, at (1200, PID), 0, WEFT_SCHED_SLEEPING, 0, NULL, NULL);
  weft_tasks_wake (tasks, 1500, at (1500, PID));
  weft_tasks_switch_in (tasks, 1600, at (1600, PID), 0);
  thread = analyze (2000, 1)[0];
  ck_assert_int_eq (thread->state_ns[WEFT_STATE_BLOCKED], 300);
  ck_assert_int_eq (thread->state_ns[WEFT_STATE_READY], 100);
  wait = weft_summary_waits (summary)->pdata[0];
  ck_assert_int_eq (((const WeftWakerTotal *) wait->wakers->pdata[0])->waker.tid, 7);
}
END_TEST

/* Sleeps from 1,000 to a switch-in at 90,000, of which the kernel counts 30,000 as ready. */
static void
expect_kernel_ready_time (gboolean with_waker, gint64 noticed_ns)
{
  const WeftThreadTotal *thread;

  begin (2);
  weft_tasks_resume (tasks, 1000, at (1000, PID), 0, G_MAXUINT32 - 9);
  weft_tasks_switch_out (tasks, 1000, at (1000, PID), 0, WEFT_SCHED_SLEEPING, 0, NULL, NULL);
  if (with_waker)
    weft_tasks_wake (tasks, 20000, at (20000, PID));
  weft_tasks_switch_in (tasks, noticed_ns - 1, at (noticed_ns - 1, PID + 1), 1);
  weft_tasks_resume (tasks, 90000, at (noticed_ns, PID), 0, 29990);
  thread = analyze (101000, 2)[0];
  ck_assert_int_eq (thread->state_ns[WEFT_STATE_BLOCKED], 59000);
  ck_assert_int_eq (thread->state_ns[WEFT_STATE_READY], 30000);
  ck_assert_int_eq (thread->state_ns[WEFT_STATE_RUNNING], 11000);
}

START_TEST (ready_time_follows_the_kernel_even_when_it_is_learned_late)
{
  expect_kernel_ready_time (_i % 2, _i < 2 ? 90000 : 99000);
}
END_TEST

START_TEST (exec_by_another_thread_leaves_only_the_leader)
{
  const WeftThreadTotal *const *threads;

  begin (2);
  weft_tasks_end (tasks, 1100, at (1100, PID), WEFT_END_EXITED);
  weft_tasks_exec (tasks, 1200, at (1200, PID + 1)->process, 0, "next");
  threads = analyze (2000, 3);
  ck_assert_int_eq (threads[1]->end_ns, 200);
  ck_assert_int_eq (threads[2]->thread->tid, PID);
  ck_assert_str_eq (threads[2]->thread->name, "next");
  ck_assert_int_eq (threads[2]->state_ns[WEFT_STATE_RUNNING], 800);
}
END_TEST

static void
reuse_id_of_running_thread (void)
{
  begin (1);
  weft_tasks_born (tasks, 1000, at (1000, PID), PID, PID + 1);
  weft_tasks_switch_in (tasks, 1000, at (1000, PID + 1), 0);
  weft_tasks_born (tasks, 1100, at (1100, PID), PID, PID + 1);
}

START_TEST (late_last_switch_does_not_end_the_next_owner_of_an_id)
{
  const WeftThreadTotal *const *threads;

  reuse_id_of_running_thread ();
  weft_tasks_switch_in (tasks, 1200, at (1200, PID + 1), 1);
  weft_tasks_switch_out_dead (tasks, 1300, at (1300, PID + 1), 0);
  ck_assert_ptr_nonnull (at (1700, PID + 1));
  weft_tasks_switch_out_dead (tasks, 1700, at (1700, PID + 1), 1);
  threads = analyze (2000, 3);
  ck_assert_int_eq (threads[1]->end_ns, 100);
  ck_assert_int_eq (threads[2]->end_ns, 700);
  ck_assert_int_eq (threads[2]->state_ns[WEFT_STATE_RUNNING], 500);
}
END_TEST

START_TEST (no_last_switch_is_awaited_across_a_gap)
{
  reuse_id_of_running_thread ();
  weft_tasks_lose (tasks, 1000, 1200, 1);
  weft_tasks_switch_out_dead (tasks, 1300, at (1300, PID + 1), 0);
  ck_assert_ptr_null (at (1300, PID + 1));
}
END_TEST

START_TEST (threads_of_a_container_are_found_by_their_own_ids)
{
  WeftTask *leader, *worker, *exited, *child;

  begin (3);
  leader = at (1000, PID);
  worker = at (1000, PID + 1);
  exited = at (1000, PID + 2);
  child = weft_tasks_found (tasks, 1000, leader->process, PID + 3, PID + 3, "t");
  leader->own_tid = 1;
  worker->own_tid = exited->own_tid = exited->tid;
  child->own_tid = 4;
  ck_assert_ptr_eq (weft_tasks_find_own (tasks, leader->process, 1), leader);
  ck_assert_ptr_eq (weft_tasks_find_own (tasks, leader->process, exited->tid), worker);
  ck_assert_ptr_null (weft_tasks_find_own (tasks, leader->process, 4));
  ck_assert_ptr_eq (weft_tasks_find_relative (tasks, leader->process, 4), child);
  ck_assert_ptr_null (weft_tasks_find_caller (tasks, leader->process, 3));
  weft_tasks_switch_in (tasks, 1000, leader, 0);
  weft_tasks_switch_in (tasks, 1000, exited, 1);
  ck_assert_ptr_eq (weft_tasks_find_caller (tasks, leader->process, 3), exited);
  ck_assert_ptr_eq (weft_tasks_find_own (tasks, leader->process, 3), exited);
}
END_TEST

START_TEST (sweep_without_a_window_spares_an_open_wait)
{
  WeftWait wait = { 0 };

  begin (1);
  wait.fields.syscall = weft_definitions_string (definitions, "read");
  wait.fields.file = weft_definitions_file (definitions, WEFT_FILE_REGULAR, "/data", 1, 2);
  weft_tasks_describe (tasks, 500, at (500, PID), &wait);
  for (guint i = 0; i < 2; i++)
    {
      ck_assert (weft_definitions_sweep (definitions));
      weft_tasks_after_sweep (tasks);
    }
  advance (NULL, START_NS);
  analyze (START_NS + 1000, 1);
  ck_assert_str_eq (((const WeftWaitTotal *) weft_summary_waits (summary)->pdata[0])->cause->object, "/data");
}
END_TEST

START_TEST (collector_knows_when_it_took_a_wanted_cpu)
{
  begin (1);
  weft_tasks_switch_out (tasks, 1100, at (1100, PID), 0, WEFT_SCHED_SLEEPING, gettid (), "weft", NULL);
  weft_tasks_switch_out (tasks, 1200, at (1200, PID), 0, WEFT_SCHED_PREEMPTED, gettid () + 1, "weft", NULL);
  ck_assert_int_eq (weft_tasks_displaced_ns (tasks), 0);
  weft_tasks_switch_out (tasks, 1300, at (1300, PID), 0, WEFT_SCHED_PREEMPTED, gettid (), "weft", NULL);
  ck_assert_int_eq (weft_tasks_displaced_ns (tasks), 1300);
  analyze (2000, 1);
}
END_TEST

START_TEST (want_of_a_descriptor_is_no_exit)
{
  const pid_t child = fork ();
  struct rlimit limit;
  gboolean seems_gone;

  if (child == 0)
    _exit (0);
  ck_assert_int_eq (waitid (P_PID, (id_t) child, &(siginfo_t){ 0 }, WEXITED | WNOWAIT), 0);
  ck_assert (weft_proc_has_exited (child, child));
  ck_assert_int_eq (waitpid (child, NULL, 0), child);
  ck_assert (weft_proc_has_exited (child, child));
  ck_assert_int_eq (getrlimit (RLIMIT_NOFILE, &limit), 0);
  ck_assert_int_eq (setrlimit (RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max }), 0);
  seems_gone = weft_proc_has_exited (getpid (), getpid ());
  setrlimit (RLIMIT_NOFILE, &limit);
  ck_assert (!seems_gone);
}
END_TEST

/* A step is a scope (G, P or T) and an action: + start, - stop, s suspend, r resume. */
static const struct
{
  const char *steps;
  gboolean first_paused; /* the thread that T means */
  gboolean second_paused;
} count_cases[] = {
  { "G-", TRUE, TRUE },
  { "P-", TRUE, TRUE },
  { "T-", TRUE, FALSE },
  { "Gs", TRUE, TRUE },
  { "Ps", TRUE, TRUE },
  { "Ts", TRUE, FALSE },
  { "T- G+", TRUE, FALSE },
  { "T- G- G+", TRUE, FALSE },
  { "P- T+ G+", TRUE, TRUE },
  { "G- G- G+", FALSE, FALSE },
  { "P- P- P+", FALSE, FALSE },
  { "T- T- T+", FALSE, FALSE },
  { "G+ G+ G-", TRUE, TRUE },
  { "Gs Gs Gr", TRUE, TRUE },
  { "Gs Gs Gr Gr", FALSE, FALSE },
  { "Ps Ps Pr", TRUE, TRUE },
  { "Ps Ps Pr Pr", FALSE, FALSE },
  { "Ts Ts Tr", TRUE, FALSE },
  { "Ts Ts Tr Tr", FALSE, FALSE },
  { "Ts T+", TRUE, FALSE },
  { "T- Tr", TRUE, FALSE },
  { "Tr Ts", FALSE, FALSE },
  { "Gs Pr Tr", TRUE, TRUE },
};

static void
control (gint64 time_ns, const char *steps)
{
  g_auto (GStrv) words = g_strsplit (steps, " ", -1);

  advance (NULL, time_ns);
  for (char **word = words; *word != NULL; word++)
    {
      const WeftControl change = { (WeftScope) strcspn ("GPT", (char[]){ (*word)[0], 0 }), PID,
                                   (WeftAction) strcspn ("+-sr", *word + 1) };

      ck_assert (weft_tasks_control (tasks, time_ns, &change, NULL));
    }
}

START_TEST (a_thread_is_recorded_only_when_all_six_counts_say_on)
{
  const WeftThreadTotal *const *threads;

  begin (2);
  control (1400, count_cases[_i].steps);
  threads = analyze (2000, 2);
  ck_assert_int_eq (threads[0]->state_ns[WEFT_STATE_PAUSED], count_cases[_i].first_paused ? 600 : 0);
  ck_assert_int_eq (threads[1]->state_ns[WEFT_STATE_PAUSED], count_cases[_i].second_paused ? 600 : 0);
  ck_assert_int_eq (threads[0]->state_ns[WEFT_STATE_UNKNOWN], 0);
}
END_TEST

START_TEST (a_pause_hides_events_and_ends_in_the_right_state)
{
  const WeftThreadTotal *const *threads;

  begin (1);
  control (1100, "G-");
  weft_tasks_switch_in (tasks, 1200, at (1200, PID), 0);
  weft_tasks_sample (tasks, 1250, at (1250, PID), 0, (WeftSample){ WEFT_STACK_CUT });
  weft_tasks_born (tasks, 1300, at (1300, PID), PID, PID + 1);
  weft_tasks_switch_out (tasks, 1350, at (1350, PID), 0, WEFT_SCHED_PREEMPTED, 0, NULL, NULL);
  weft_tasks_switch_in (tasks, 1400, at (1400, PID), 0);
  weft_tasks_end (tasks, 1500, at (1500, PID + 1), WEFT_END_EXITED);
  control (1700, "G+");
  threads = analyze (2000, 2);
  ck_assert_int_eq (threads[0]->state_ns[WEFT_STATE_BLOCKED], 100);
  ck_assert_int_eq (threads[0]->state_ns[WEFT_STATE_PAUSED], 600);
  ck_assert_int_eq (threads[0]->state_ns[WEFT_STATE_RUNNING], 300);
  ck_assert_uint_eq (threads[0]->n_switches + threads[0]->n_samples, 0);
  ck_assert_int_eq (threads[1]->state_ns[WEFT_STATE_PAUSED], 200);
}
END_TEST

START_TEST (a_pause_outlasts_a_gap_and_a_keyframe)
{
  const WeftThreadTotal *thread;

  begin (1);
  control (1100, "T-");
  weft_tasks_lose (tasks, 1200, 1400, 7);
  weft_tasks_keyframe (tasks, at (1500, PID)->since_ns + 100);
  weft_tasks_switch_in (tasks, 1600, at (1600, PID), 0);
  control (1800, "T+");
  thread = analyze (2000, 1)[0];
  ck_assert_int_eq (thread->state_ns[WEFT_STATE_PAUSED], 700);
  ck_assert_int_eq (thread->state_ns[WEFT_STATE_RUNNING], 200);
}
END_TEST

START_TEST (a_detached_thread_gets_a_new_lane_when_it_is_attached_again)
{
  const WeftThreadTotal *const *threads;

  begin (1);
  weft_tasks_detach (tasks, 1200, at (1200, PID));
  weft_tasks_switch_in (tasks, 1250, at (1250, PID), 0);
  weft_tasks_end (tasks, 1300, at (1300, PID), WEFT_END_DETACHED);
  ck_assert_int_eq (weft_tasks_take_ended_family (tasks), PID);
  weft_tasks_switch_in (tasks, 1500, weft_tasks_found (tasks, 1500, NULL, PID, PID, "t"), 0);
  weft_tasks_reveal (tasks, 1600);
  threads = analyze (2000, 2);
  ck_assert_int_eq (threads[0]->state_ns[WEFT_STATE_BLOCKED], threads[0]->end_ns);
  ck_assert_int_eq (threads[0]->end_ns, 200);
  ck_assert_int_eq (threads[1]->state_ns[WEFT_STATE_RUNNING], 400);
}
END_TEST

typedef struct
{
  gint64 time_ns;
  WeftRecordType type;
  pid_t tid;
} Event;

/* What the collector can see of one CPU's ring: a stalled one shows nothing for a while. */
typedef struct
{
  GArray *events;
  guint n_read;
  guint n_visible;
  pid_t running;
} Cpu;

static Cpu cpus[N_CPUS];
static gint64 running_ns[N_THREADS];
static guint64 n_switches[N_THREADS];

static gint64
peek (gpointer data)
{
  const Cpu *cpu = data;

  return cpu->n_read < cpu->n_visible ? g_array_index (cpu->events, Event, cpu->n_read).time_ns
                                      : WEFT_RING_EMPTY;
}

static void
consume (gpointer data, gint64 time_ns)
{
  Cpu *cpu = data;
  const Event *event = &g_array_index (cpu->events, Event, cpu->n_read++);
  WeftTask *task = weft_tasks_find (tasks, event->tid);

  if (event->type == WEFT_RECORD_SWITCH_IN)
    weft_tasks_switch_in (tasks, time_ns, task, cpu - cpus);
  else if (event->type == WEFT_RECORD_SWITCH_OUT)
    weft_tasks_switch_out (tasks, time_ns, task, cpu - cpus, WEFT_SCHED_SLEEPING, 0, NULL, NULL);
  else
    weft_tasks_wake (tasks, time_ns, task);
}

/* One CPU blocks its thread, or wakes and runs one that is on no CPU. */
static void
schedule (GRand *random, gint64 time_ns, gboolean *on_cpu)
{
  Cpu *cpu = &cpus[g_rand_int_range (random, 0, N_CPUS)];
  const int index = cpu->running != 0 ? cpu->running - PID : g_rand_int_range (random, 0, N_THREADS);
  const Event out = { time_ns, WEFT_RECORD_SWITCH_OUT, PID + index };
  const Event wake = { time_ns - 1, WEFT_RECORD_WAKE, PID + index };
  const Event in = { time_ns, WEFT_RECORD_SWITCH_IN, PID + index };

  if (cpu->running == 0 && on_cpu[index])
    return;
  if (cpu->running != 0)
    g_array_append_val (cpu->events, out);
  else
    {
      g_array_append_val (cpus[g_rand_int_range (random, 0, N_CPUS)].events, wake);
      g_array_append_val (cpu->events, in);
    }
  on_cpu[index] = cpu->running == 0;
  cpu->running = on_cpu[index] ? PID + index : 0;
  running_ns[index] += on_cpu[index] ? -time_ns : time_ns;
  n_switches[index] += !on_cpu[index];
}

/* Returns the time at the end. */
static gint64
simulate (guint32 seed, gboolean stall, guint64 *n_late)
{
  static const WeftRingOps ops = { peek, consume, NULL };
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  g_autoptr (WeftOrderer) orderer = weft_orderer_new (advance, NULL);
  gboolean on_cpu[N_THREADS] = { FALSE };
  gint64 now_ns = START_NS;

  begin (N_THREADS);
  for (int i = 0; i < N_CPUS; i++)
    {
      cpus[i].events = g_array_new (FALSE, FALSE, sizeof (Event));
      weft_orderer_add (orderer, &ops, &cpus[i], -1);
    }
  for (int round = 1; round <= N_ROUNDS; round++)
    {
      for (int i = g_rand_int_range (random, 0, 500); i > 0; i--)
        schedule (random, now_ns += g_rand_int_range (random, 2, 5000), on_cpu);
      for (int i = stall && round % 10 != 0 ? 1 : 0; i < N_CPUS; i++)
        cpus[i].n_visible = cpus[i].events->len;
      weft_orderer_drain (orderer, now_ns - (round < N_ROUNDS ? g_rand_int_range (random, 0, 20000) : 0));
    }
  for (int i = 0; i < N_THREADS; i++)
    running_ns[i] += on_cpu[i] ? now_ns : 0;
  *n_late = weft_orderer_n_late (orderer);
  return now_ns;
}

START_TEST (many_cpus_give_the_exact_schedule)
{
  guint64 n_late;
  const WeftThreadTotal *const *threads = analyze (simulate (_i, FALSE, &n_late), N_THREADS);

  ck_assert_uint_eq (n_late, 0);
  for (int i = 0; i < N_THREADS; i++)
    {
      ck_assert_int_eq (threads[i]->state_ns[WEFT_STATE_RUNNING], running_ns[i]);
      ck_assert_uint_eq (threads[i]->n_switches, n_switches[i]);
      ck_assert_int_eq (threads[i]->state_ns[WEFT_STATE_UNKNOWN], 0);
    }
}
END_TEST

START_TEST (states_sum_to_each_life_with_a_stalled_cpu)
{
  guint64 n_late;
  const gint64 end_ns = simulate (_i, TRUE, &n_late);
  const WeftThreadTotal *const *threads = analyze (end_ns, N_THREADS);

  ck_assert_uint_gt (n_late, 0);
  for (int i = 0; i < N_THREADS; i++)
    {
      gint64 sum_ns = 0;

      for (int state = 0; state < WEFT_N_STATES; state++)
        {
          ck_assert_int_ge (threads[i]->state_ns[state], 0);
          sum_ns += threads[i]->state_ns[state];
        }
      ck_assert_int_eq (sum_ns, end_ns - START_NS);
    }
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, events_before_time_zero_only_set_the_state);
  tcase_add_test (tests, keyframe_after_a_gap_does_not_restate_a_stale_state);
  tcase_add_test (tests, waker_that_acts_before_the_switch_out_is_kept);
  tcase_add_loop_test (tests, ready_time_follows_the_kernel_even_when_it_is_learned_late, 0, 4);
  tcase_add_test (tests, exec_by_another_thread_leaves_only_the_leader);
  tcase_add_test (tests, late_last_switch_does_not_end_the_next_owner_of_an_id);
  tcase_add_test (tests, no_last_switch_is_awaited_across_a_gap);
  tcase_add_test (tests, threads_of_a_container_are_found_by_their_own_ids);
  tcase_add_test (tests, sweep_without_a_window_spares_an_open_wait);
  tcase_add_test (tests, collector_knows_when_it_took_a_wanted_cpu);
  tcase_add_test (tests, want_of_a_descriptor_is_no_exit);
  tcase_add_loop_test (tests, a_thread_is_recorded_only_when_all_six_counts_say_on, 0,
                       G_N_ELEMENTS (count_cases));
  tcase_add_test (tests, a_pause_hides_events_and_ends_in_the_right_state);
  tcase_add_test (tests, a_pause_outlasts_a_gap_and_a_keyframe);
  tcase_add_test (tests, a_detached_thread_gets_a_new_lane_when_it_is_attached_again);
  tcase_add_loop_test (tests, many_cpus_give_the_exact_schedule, 0, 10);
  tcase_add_loop_test (tests, states_sum_to_each_life_with_a_stalled_cpu, 0, 10);
}

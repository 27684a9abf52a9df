/* Which of PostgreSQL's wait events are one lock, and what that is called. */
#include "render/words/verdict.h"
#include "tests/unit/analyze/analysis.h"

#define MS WEFT_NS_PER_MS
#define N_SESSIONS 4
#define N_TURNS 100
#define TURN_NS (10 * MS)

static const BuilderWait tuple = { "epoll_wait", "ProcSleep < lock_tuple < serve",
                                   .reason = "postgresql:Lock: tuple" };
static const BuilderWait transaction = { "epoll_wait", "ProcSleep < await_commit < serve",
                                         .reason = "postgresql:Lock: transactionid" };
static const BuilderWait relation = { "epoll_wait", "ProcSleep < open_table < serve",
                                      .reason = "postgresql:Lock: relation" };
static const BuilderWait manager = { "semop", "ProcSleep < lock_tuple < serve",
                                     .reason = "postgresql:LWLock: LockManager" };
static const BuilderWait release = { "semop", "LockRelease < XactLockTableWait < serve",
                                     .reason = "postgresql:LWLock: LockManager" };
static const BuilderWait nameless = { "futex", "libc.so.6!pthread_mutex_lock < ProcSleep < serve" };

static const struct
{
  const BuilderWait *often, *seldom;
  const char *locks;
} mixes[] = {
  { &tuple, &transaction, "Lock: tuple and Lock: transactionid" },
  { &tuple, &relation, "Lock: tuple; Lock: relation" },
  { &transaction, &manager, "Lock: transactionid and LWLock: LockManager" },
  { &transaction, &release, "Lock: transactionid and LWLock: LockManager" },
  { &manager, &transaction, "LWLock: LockManager; Lock: transactionid" },
  { &relation, &nameless, "Lock: relation" },
  { &nameless, &relation, "mutex in ProcSleep" },
};

/* The sessions take turns, and one of them waits in another way than the rest. */
START_TEST (events_are_one_lock_where_one_fix_ends_them)
{
  g_autoptr (Builder) builder = builder_new ("events");
  g_autoptr (GString) names = g_string_new (NULL);
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (WeftTimeline) timeline = NULL;
  g_autoptr (WeftDiagnosis) diagnosis = NULL;

  for (builder->pid = 100; builder->pid < 100 + N_SESSIONS; builder->pid++)
    builder_found (builder, 0, builder->pid, "postgres");
  for (int tid = 100; tid < 100 + N_SESSIONS; tid++)
    builder_state (builder, 0, tid, WEFT_SCHED_RUNNING);
  for (int tid = 101; tid < 100 + N_SESSIONS; tid++)
    builder_block (builder, MS, tid, mixes[_i].often);
  for (int turn = 1; turn < N_TURNS; turn++)
    {
      const int holder = 100 + (turn - 1) % N_SESSIONS;

      builder_resume (builder, turn * TURN_NS, 100 + turn % N_SESSIONS, holder, "commit < serve");
      builder_block (builder, turn * TURN_NS + MS, holder,
                     holder == 100 ? mixes[_i].seldom : mixes[_i].often);
    }
  recording = builder_finish (builder, N_TURNS * TURN_NS);
  timeline = weft_timeline_new (recording, &(WeftFilter){ 0, G_MAXINT64 }, NULL);
  diagnosis = weft_diagnosis_new (timeline, NULL);
  for (guint i = 0; i < weft_locks_list (diagnosis->locks)->len; i++)
    g_string_append_printf (names, "%s%s", i > 0 ? "; " : "",
                            ((const WeftLock *) weft_locks_list (diagnosis->locks)->pdata[i])->name);
  ck_assert_str_eq (names->str, mixes[_i].locks);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, events_are_one_lock_where_one_fix_ends_them, 0, G_N_ELEMENTS (mixes));
}

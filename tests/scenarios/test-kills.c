/* The collector is killed or stopped. WEFT_TEST_REPEAT gives more kills, and WEFT_TEST_SEED other moments. */
#include <errno.h>
#include <linux/bpf.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/scenarios/harness/session.h"

#define N_KILLS 6
#define EARLIER_TRACE                                                                                        \
  "a-1 [0] 1.000: sched_switch: a:1 [120] S ==> b:2 [120]\n"                                                 \
  "b-2 [0] 1.500: sched_switch: b:2 [120] S ==> a:1 [120]\n"

typedef enum
{
  WAY_LAUNCH,
  WAY_ATTACH,
  WAY_SESSION,
  N_WAYS,
} Way;

typedef enum
{
  MOMENT_STARTING,
  MOMENT_FILES_APPEAR,
  MOMENT_RECORDING,
  N_MOMENTS,
} Moment;

typedef struct
{
  int collector;
  Process *target; /* or the `weft record` that launches it */
  Process *client; /* what started recording */
} Run;

static ino_t
inode_of (const char *path)
{
  struct stat info;

  return stat (path, &info) == 0 ? info.st_ino : 0;
}

static Run
begin (Way way)
{
  Run self = { 0 };

  self.target =
      way == WAY_LAUNCH ? start_record ("--no-report -o rec -- steady nap") : start_service ("steady nap");
  if (way == WAY_SESSION)
    {
      self.collector = start_session ("");
      self.client = start ("weft attach %d", self.target->pid);
      return self;
    }
  self.client = way == WAY_LAUNCH ? self.target : start_record ("--no-report -o rec -p %d", self.target->pid);
  self.collector = self.client->pid;
  return self;
}

/* Returns: the lines such as "prog_id:\t7" of all that the process holds. */
static GPtrArray *
list_bpf_objects (int pid)
{
  g_autofree char *folder = g_strdup_printf ("/proc/%d/fdinfo", pid);
  g_autoptr (GDir) entries = g_dir_open (folder, 0, NULL);
  GPtrArray *objects = g_ptr_array_new ();

  for (const char *name; entries != NULL && (name = g_dir_read_name (entries)) != NULL;)
    {
      g_autofree char *path = g_build_filename (folder, name, NULL);
      g_autofree char *info = NULL;

      if (!g_file_get_contents (path, &info, NULL, NULL))
        continue;
      for (char **line = g_strsplit (info, "\n", -1); *line != NULL; line++)
        if (g_str_has_prefix (*line, "prog_id:") || g_str_has_prefix (*line, "map_id:"))
          g_ptr_array_add (objects, *line);
    }
  return objects;
}

/* The kernel frees them a little after their last descriptor. One that stays times the test out. */
static void
await_bpf_objects_gone (const GPtrArray *objects)
{
  for (guint i = 0; i < objects->len; i++)
    {
      const char *line = objects->pdata[i];
      const guint id = (guint) g_ascii_strtoull (strchr (line, ':') + 1, NULL, 10);
      union bpf_attr query;

      memset (&query, 0, sizeof query);
      query.start_id = id - 1;
      while (
          syscall (SYS_bpf, line[0] == 'p' ? BPF_PROG_GET_NEXT_ID : BPF_MAP_GET_NEXT_ID, &query, sizeof query)
              == 0
          && query.next_id == id)
        g_usleep (1000);
    }
}

/* A perf event lives as long as a descriptor of it, and only the target could have inherited one. */
static void
expect_only_streams (int pid)
{
  g_autofree char *folder = g_strdup_printf ("/proc/%d/fd", pid);
  g_autoptr (GDir) entries = g_dir_open (folder, 0, NULL);

  ck_assert_ptr_nonnull (entries);
  for (const char *name; (name = g_dir_read_name (entries)) != NULL;)
    ck_assert_int_le (g_ascii_strtoll (name, NULL, 10), STDERR_FILENO);
}

/* The test is the reaper of a launched command. Killed soon enough, the collector never let it run. */
static void
expect_unharmed (const Run *self, Way way)
{
  gboolean has_children = FALSE, any_exited = FALSE;
  int status, child;

  if (way != WAY_LAUNCH)
    {
      expect_only_streams (self->target->pid);
      ck_assert_int_eq (told (expect_status (finish (self->target), 0), "interruptions"), 0);
      return;
    }
  if (g_str_has_prefix (self->target->out, "ready "))
    expect_only_streams ((int) g_ascii_strtoll (self->target->out + strlen ("ready "), NULL, 10));
  close (self->target->input);
  /* A process that was opening a file for the collector is an orphan too. */
  while ((child = wait (&status)) > 0)
    {
      any_exited |= WIFEXITED (status);
      if (g_str_has_prefix (read_text (self->target->out_path), g_strdup_printf ("ready %d\n", child)))
        ck_assert_int_eq (status, 0);
      has_children = TRUE;
    }
  if (*read_text (self->target->out_path) == '\0')
    ck_assert ((any_exited || !has_children) && !g_file_test ("rec.old.weft", G_FILE_TEST_EXISTS));
  else
    assert_contains (read_text (self->target->out_path), "interruptions 0\n");
}

static void
expect_no_temporary_file (void)
{
  g_autoptr (GDir) entries = g_dir_open (".", 0, NULL);

  for (const char *name; (name = g_dir_read_name (entries)) != NULL;)
    ck_assert_msg (name[0] != '.', "%s was left", name);
}

static void
expect_all_but_a_second (gint64 recorded_ns)
{
  JsonObject *report = load_report ("rec");

  ck_assert (!flag (report, "complete"));
  ck_assert_str_eq (text (report, "engine"), g_getenv ("WEFT_TEST_ENGINE"));
  ck_assert_int_ge (number (report, "duration_ns"), recorded_ns - 1000 * MS);
  if (recorded_ns > 1100 * MS)
    expect_kind (wait_in (report, thread_named (report, "napper"), "nap"), "sleep", "sleep");
  printf ("killed after %d ms, kept %d ms\n", (int) (recorded_ns / MS),
          (int) (number (report, "duration_ns") / MS));
}

START_TEST (kill_at_any_moment_loses_a_second_at_most)
{
  const char *seed = g_getenv ("WEFT_TEST_SEED");
  GRand *dice =
      g_rand_new_with_seed_array ((const guint32[]){ g_str_hash (seed != NULL ? seed : ""), _i }, 2);
  const Way way = _i % N_WAYS;
  const Moment moment = (_i + _i / N_WAYS) % N_MOMENTS;
  const char *mounts;
  gint64 begun_us = 0, recorded_ns;
  JsonObject *earlier;
  GPtrArray *objects;
  ino_t earlier_inode;
  Run self;

  require_tracing ();
  keep_mounts_private ();
  mounts = read_text ("/proc/self/mountinfo");
  ck_assert (g_file_set_contents ("trace", EARLIER_TRACE, -1, NULL));
  succeed ("weft import trace -o rec");
  earlier = load_report ("rec");
  earlier_inode = inode_of ("rec.weft");
  ck_assert_int_eq (prctl (PR_SET_CHILD_SUBREAPER, way == WAY_LAUNCH), 0);

  self = begin (way);
  if (moment != MOMENT_STARTING && way == WAY_SESSION)
    expect_status (finish (self.client), 0);
  /* The earlier recording gets its second names just before the new files appear. */
  while (moment == MOMENT_FILES_APPEAR && inode_of ("rec.old.krn.trace") == 0)
    g_usleep (20);
  while (moment == MOMENT_RECORDING && (inode_of ("rec.weft") == earlier_inode || inode_of ("rec.weft") == 0))
    g_usleep (1000);
  if (moment == MOMENT_RECORDING)
    begun_us = g_get_monotonic_time ();
  if (moment != MOMENT_FILES_APPEAR || g_rand_boolean (dice))
    g_usleep (moment == MOMENT_RECORDING
                  ? g_rand_int_range (dice, 400000, 1500000)
                  : g_rand_int_range (dice, 0, moment == MOMENT_STARTING ? 150000 : 3000));
  recorded_ns = begun_us != 0 ? (g_get_monotonic_time () - begun_us) * 1000 : 0;
  ck_assert_int_eq (kill (self.collector, SIGSTOP), 0);
  objects = list_bpf_objects (self.collector);
  ck_assert_int_eq (kill (self.collector, SIGKILL), 0);
  await_collector_end (self.collector);
  if (way != WAY_SESSION)
    expect_status (await_exit (self.client), -SIGKILL);
  else if (moment == MOMENT_STARTING)
    finish (self.client);

  if (moment == MOMENT_RECORDING && g_str_equal (g_getenv ("WEFT_TEST_ENGINE"), "bpf"))
    ck_assert_uint_gt (objects->len, 0);
  expect_unharmed (&self, way);
  expect_no_temporary_file ();
  ck_assert (
      json_object_equal (load_report (inode_of ("rec.weft") == earlier_inode ? "rec" : "rec.old"), earlier));
  if (inode_of ("rec.weft") != earlier_inode && inode_of ("rec.weft") != 0)
    expect_all_but_a_second (recorded_ns);
  else
    printf ("killed before it had files, %s\n",
            inode_of ("rec.old.krn.trace") != 0 ? "while renaming" : "starting");
  await_bpf_objects_gone (objects);
  ck_assert_str_eq (read_text ("/proc/self/mountinfo"), mounts);
}
END_TEST

/* The rings overflow meanwhile. A target that had to wait for them would never end. */
START_TEST (stopped_collector_holds_nothing_up)
{
  Process *service;
  JsonObject *report, *thread;
  int collector;

  require_tracing ();
  service = start_service ("steady flood");
  collector = start_session (g_strdup_printf ("--buffer-size 16K -p %d", service->pid));
  ck_assert_int_eq (kill (collector, SIGSTOP), 0);
  g_usleep (300000);
  ck_assert_int_eq (told (expect_status (finish (service), 0), "interruptions"), 0);
  ck_assert_int_eq (kill (collector, SIGCONT), 0);
  succeed ("weft shutdown --no-report");
  report = load_report ("rec");
  thread = thread_named (report, "flood-0");
  ck_assert (flag (report, "complete"));
  ck_assert_int_gt (number (report, "lost_events"), 0);
  ck_assert_msg (state_ns (thread, "unknown") >= 150 * MS, "too little is unknown: %s", show (thread));
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_repeated (tests, kill_at_any_moment_loses_a_second_at_most, N_KILLS);
  add_test (tests, stopped_collector_holds_nothing_up);
}

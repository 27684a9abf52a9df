#include "tests/scenarios/harness/machine.h"

#include <grp.h>
#include <linux/bpf.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/scenarios/harness/process.h"
#include "tests/unit/support.h"

#define TRACEFS "/sys/kernel/tracing"
#define SCHED_SWITCH_ID TRACEFS "/events/sched/sched_switch/id"
#define STEAL_COLUMN 8

void
skip (const char *reason)
{
  dprintf (STDOUT_FILENO, "SKIP: %s\n", reason);
  _exit (EXIT_SUCCESS);
}

static gboolean
can_open_event (int pid, int cpu)
{
  struct perf_event_attr attr = {
    .type = PERF_TYPE_SOFTWARE,
    .size = sizeof attr,
    .config = PERF_COUNT_SW_DUMMY,
    .disabled = TRUE,
    .exclude_kernel = TRUE,
  };
  int fd = (int) syscall (SYS_perf_event_open, &attr, pid, cpu, -1, 0);

  return fd >= 0 && close (fd) == 0;
}

static gboolean
can_mount_tracefs (void)
{
  int status = -1;
  pid_t child = fork ();

  if (child == 0)
    _exit (!keep_mounts_private () || mount ("tracefs", TRACEFS, "tracefs", 0, NULL) != 0
           || access (SCHED_SWITCH_ID, R_OK) != 0);
  return waitpid (child, &status, 0) == child && status == 0;
}

gboolean
can_trace (void)
{
  return can_open_event (-1, sched_getcpu ())
         && (access (SCHED_SWITCH_ID, R_OK) == 0 || can_mount_tracefs ());
}

gboolean
can_load_bpf (void)
{
  union bpf_attr map = {
    .map_type = BPF_MAP_TYPE_LRU_HASH, .key_size = 4, .value_size = 4, .max_entries = 1
  };
  int fd = (int) syscall (SYS_bpf, BPF_MAP_CREATE, &map, offsetof (union bpf_attr, map_flags));

  return fd >= 0 && close (fd) == 0 && access ("/sys/kernel/btf/vmlinux", R_OK) == 0;
}

void
require_bpf (void)
{
  if (!can_load_bpf ())
    skip ("BPF programs cannot be loaded");
}

void
require_bpf_engine (void)
{
  require_tracing ();
  require_bpf ();
  if (g_strcmp0 (g_getenv ("WEFT_TEST_HAS_BPF"), "true") != 0)
    skip ("this build has no bpf engine");
}

void
give_up_bpf (void)
{
  ck_assert_int_eq (prctl (PR_CAPBSET_DROP, CAP_BPF), 0);
  ck_assert_int_eq (prctl (PR_CAPBSET_DROP, CAP_SYS_ADMIN), 0);
}

void
require_tracing (void)
{
  if (!can_trace ())
    skip ("no privilege to trace the scheduler");
  if (g_strcmp0 (g_getenv ("WEFT_TEST_ENGINE"), "bpf") == 0)
    require_bpf ();
}

void
require_recording (void)
{
  if (!can_open_event (0, -1))
    skip ("perf_event_open is not allowed");
}

void
require_root (void)
{
  if (geteuid () != 0)
    skip ("not root");
}

void
require_namespaces (void)
{
  if (run ("contain command exit 0")->status != 0)
    skip ("cannot make pid and mount namespaces");
}

const char *
with_shifted_clock (int seconds)
{
  const char *prefix = g_strdup_printf ("/usr/bin/unshare --time --fork --monotonic %d", seconds);

  if (access ("/usr/bin/unshare", X_OK) != 0 || run ("%s command exit 0", prefix)->status != 0)
    skip ("cannot make a time namespace");
  return prefix;
}

gboolean
keep_mounts_private (void)
{
  return unshare (CLONE_NEWNS) == 0 && mount (NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
}

void
enter_container (void)
{
  int status = 0;
  pid_t child;

  require_namespaces ();
  ck_assert_int_eq (unshare (CLONE_NEWPID), 0);
  child = fork ();
  if (child != 0)
    _exit (waitpid (child, &status, 0) == child && status == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
  ck_assert (keep_mounts_private ());
  ck_assert_int_eq (mount ("proc", "/proc", "proc", 0, NULL), 0);
}

void
require_two_cpus (void)
{
  cpu_set_t cpus;

  ck_assert_int_eq (sched_getaffinity (0, sizeof cpus, &cpus), 0);
  if (CPU_COUNT (&cpus) < 2)
    skip ("only one CPU");
}

void
require_disk (void)
{
  struct statfs info;

  ck_assert_int_eq (statfs (".", &info), 0);
  if (info.f_type == TMPFS_MAGIC || info.f_type == RAMFS_MAGIC)
    skip ("the scratch folder is in memory");
}

void
copy_program (const char *name, const char *destination)
{
  g_autofree char *source = g_find_program_in_path (name);
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) bytes = NULL;

  ck_assert_msg (source != NULL, "%s is not in PATH", name);
  bytes = read_bytes (source);
  g_file_set_contents_full (destination, g_bytes_get_data (bytes, NULL), (gssize) g_bytes_get_size (bytes),
                            G_FILE_SET_CONTENTS_NONE, 0755, &error);
  assert_no_error (error);
}

void
enter_ordinary_home (void)
{
  g_autoptr (GDir) programs = g_dir_open (g_getenv ("WEFT_TEST_PROGRAMS"), 0, NULL);
  g_autofree char *bin = scratch_path ("bin");
  const char *name;

  ck_assert (chmod (".", 0755) == 0 && mkdir (bin, 0755) == 0 && mkdir ("home", 0755) == 0);
  if (chown ("home", ORDINARY_ID, ORDINARY_ID) != 0)
    skip ("there is no other user to become");
  ck_assert_int_eq (chdir (bin), 0);
  copy_program ("weft", "weft");
  while ((name = g_dir_read_name (programs)) != NULL)
    if (strchr (name, '.') == NULL)
      copy_program (name, name);
  ck_assert_int_eq (chdir ("../home"), 0);
  g_setenv ("PATH", bin, TRUE);
  g_setenv ("HOME", scratch_path ("home"), TRUE);
}

void
take_ordinary_ids (void)
{
  if (setgroups (0, NULL) != 0 || setgid (ORDINARY_ID) != 0 || setuid (ORDINARY_ID) != 0)
    skip ("there is no other user to become");
}

void
become_ordinary_user (void)
{
  if (geteuid () == 0)
    {
      enter_ordinary_home ();
      take_ordinary_ids ();
    }
  if (can_trace ())
    skip ("ordinary users may trace the scheduler here");
}

gint64
stolen_ns (void)
{
  g_autofree char *stat = read_text ("/proc/stat");
  char *cursor = stat + strlen ("cpu");
  gint64 ticks = 0;

  for (int column = 1; column <= STEAL_COLUMN; column++)
    ticks = g_ascii_strtoll (cursor, &cursor, 10);
  return ticks * (G_GINT64_CONSTANT (1000000000) / sysconf (_SC_CLK_TCK));
}

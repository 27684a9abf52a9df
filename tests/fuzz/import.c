/* The importer, from text to a recording, which must then be one that the analyzer reads whole. */
#include "collect/import/import.h"

#include <sys/mman.h>
#include <unistd.h>

#include "analyze/findings/diagnosis.h"
#include "tests/fuzz/fuzz.h"

#define NAME "imported"
#define SWITCH(from, state, to)                                                                              \
  "sched_switch: prev_comm=a prev_pid=" from " prev_prio=120 prev_state=" state                              \
  " ==> next_comm=b next_pid=" to " next_prio=120\n"

static const char *const seeds[] = {
  "# tracer: nop\n# entries-in-buffer/entries-written: 9/12   #P:2\n"
  "a-7 (7) [000] d... 1.100000: sched_process_fork: comm=a pid=7 child_comm=b child_pid=8\n"
  "a-7 (7) [000] d... 1.150000: task_newtask: pid=9 comm=b clone_flags=3d0f00 oom_score_adj=0\n"
  "a-7 (7) [000] d... 1.200000: sched_wakeup_new: comm=b pid=8 prio=120 target_cpu=001\n"
  "a-7 (7) [000] d... 1.300000: " SWITCH (
      "7", "D", "8") "a-7 (7) [000] d... 1.300001: <stack trace>\n => schedule\n => io_schedule\n"
                     "b-8 (7) [000] d.h. 1.400000: sched_waking: comm=a pid=7 prio=120 target_cpu=000\n"
                     "b-8 (7) [000] .... 1.450000: tracing_mark_write: B|7|job\n"
                     "b-8 (7) [000] .... 1.460000: tracing_mark_write: E\n"
                     "CPU:0 [LOST 12 EVENTS]\n"
                     "b-8 (7) [000] .... 1.500000: task_rename: pid=8 oldcomm=b newcomm=c oom_score_adj=0\n"
                     "b-8 (7) [000] .... 1.550000: sched_process_exec: filename=/c pid=8 old_pid=8\n"
                     "b-8 (7) [000] .... 1.600000: sched_process_exit: comm=b pid=8 prio=120\n"
                     "b-8 (7) [000] d... 1.700000: " SWITCH ("8", "X", "7"),
  "a 5/7 [002] 1.500000: sched:sched_switch: a:7 [120] S ==> c:8 [120]\n"
  "\tffffffff81000000 schedule+0x1 ([kernel.kallsyms])\n\t7f0000001000 pthread_mutex_lock+0x12 "
  "(/lib/libc.so.6)\n"
  "\t401000 main (inlined)\n\t401000 [unknown] (/app)\n\n"
  "perf 5 [001] 1.6: PERF_RECORD_LOST lost 12\n"
  "c 5/8 [002] 1.700000: sched:sched_wakeup: a:7 [120] success=1 CPU:003\n"
  "c 5/8 [002] 1.750000: irq:softirq_entry: vec=1 [action=TIMER]\n"
  "c 5/8 [002] 1.800000000: sched:" SWITCH ("8", "R+", "7"),
  "cpus=4\r\na-7    2d..1 1500000us+: " SWITCH (
      "7", "0x1", "0") "CPU:1 [9 EVENTS DROPPED]\n"
                       "##### CPU 2 buffer started ####\n<idle>-0 [002] 1600000000: " SWITCH ("0", "1026",
                                                                                              "7"),
};

void
fuzz_make_seeds (void)
{
  gsize size;
  g_autofree char *wide = g_convert (seeds[2], -1, "UTF-16", "UTF-8", NULL, &size, NULL);

  fuzz_add_seed (wide, size);
  for (gsize i = 0; i < G_N_ELEMENTS (seeds); i++)
    fuzz_add_seed (seeds[i], strlen (seeds[i]));
}

static void
analyze (void)
{
  GError *error = NULL;
  g_autoptr (WeftRecording) recording = weft_recording_open (NAME, &error);
  g_autoptr (WeftTimeline) timeline = NULL;
  g_autoptr (WeftDiagnosis) diagnosis = NULL;

  if (recording != NULL)
    timeline = weft_timeline_new (recording, &WEFT_FILTER_ALL, &error);
  if (timeline != NULL)
    diagnosis = weft_diagnosis_new (timeline, &error);
  g_assert_no_error (error);
  g_assert (diagnosis != NULL && weft_recording_is_complete (recording));
}

/* Binary traces are read by other people's code, in a process of its own. */
static gboolean
is_binary (const guint8 *data, gsize size)
{
  return size >= 8
         && (memcmp (data, "PERFILE2", 8) == 0 || memcmp (data, "2ELIFREP", 8) == 0
             || memcmp (data, "\x17\x08\x44", 3) == 0);
}

void
fuzz_one (const guint8 *data, gsize size)
{
  const WeftImportRequest request = { memfd_create ("trace", MFD_CLOEXEC), "trace", NAME, -1 };
  WeftImportResult result = { 0 };
  GError *error = NULL;

  g_assert_true (pwrite (request.fd, data, size, 0) == (gssize) size);
  if (!is_binary (data, size) && fuzz_check_error (weft_import (&request, &result, &error), &error))
    analyze ();
  close (request.fd);
}

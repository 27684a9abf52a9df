/* The importer, from text or a Perfetto trace to a recording, which must then be one that the analyzer reads
 * whole. */
#include "collect/import/import.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "analyze/findings/diagnosis.h"
#include "render/exports/protobuf.h"
#include "tests/fuzz/fuzz.h"
#include "trace/util/pftrace-fields.h"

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

/* Takes @inner. */
static GByteArray *
wrap (guint field, GByteArray *inner)
{
  GByteArray *outer = g_byte_array_new ();

  weft_protobuf_take (outer, field, inner);
  return outer;
}

static void
add_bundle (GByteArray *trace, guint cpu, guint event_field)
{
  GByteArray *compact = g_byte_array_new (), *event = g_byte_array_new (), *bundle;

  for (guint i = 1; i < PF_COMPACT_N_FIELDS; i++)
    {
      const gboolean is_name = i == PF_COMPACT_SWITCH_NEXT_COMM || i == PF_COMPACT_WAKING_COMM;

      weft_protobuf_put_bytes (compact, i, is_name ? "\0\0\0" : "\1\2\7", 3);
    }
  weft_protobuf_put_number (event, PF_FTRACE_TIMESTAMP, 20 + cpu);
  weft_protobuf_put_number (event, PF_FTRACE_PID, 7);
  weft_protobuf_put_bytes (event, event_field, "\x0a\1a\x10\7\x20\1\x30\2", 9);
  bundle = wrap (PF_BUNDLE_COMPACT_SCHED, compact);
  weft_protobuf_take (bundle, PF_BUNDLE_EVENT, event);
  weft_protobuf_put_number (bundle, PF_BUNDLE_CPU, cpu);
  weft_protobuf_put_number (bundle, PF_BUNDLE_PREVIOUS_END, cpu);
  weft_protobuf_take (trace, PF_TRACE_PACKET, wrap (PF_PACKET_FTRACE_EVENTS, bundle));
}

static void
add_compressed_seed (guint field, const guint8 *bytes, gsize size)
{
  g_autoptr (GByteArray) trace =
      wrap (PF_TRACE_PACKET, wrap (field, g_byte_array_append (g_byte_array_new (), bytes, size)));

  fuzz_add_seed (trace->data, trace->len);
}

static void
make_perfetto_seeds (void)
{
  g_autoptr (GByteArray) trace = g_byte_array_new ();
  guint8 packed[1024];
  uLongf size = sizeof packed;

  add_bundle (trace, 0, PF_FTRACE_SCHED_SWITCH);
  add_bundle (trace, 1, PF_FTRACE_SCHED_WAKING);
  add_bundle (trace, 1, PF_FTRACE_SCHED_PROCESS_EXEC);
  fuzz_add_seed (trace->data, trace->len);
  g_assert_true (compress (packed, &size, trace->data, trace->len) == Z_OK);
  add_compressed_seed (PF_PACKET_DEFLATED_PACKETS, packed, size);
  size = ZSTD_compress (packed, sizeof packed, trace->data, trace->len, 1);
  add_compressed_seed (PF_PACKET_ZSTD_PACKETS, packed, size);
  fuzz_add_seed (packed, size);
}

void
fuzz_make_seeds (void)
{
  gsize size;
  g_autofree char *wide = g_convert (seeds[2], -1, "UTF-16", "UTF-8", NULL, &size, NULL);

  make_perfetto_seeds ();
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

/* These binary traces are read by other people's code, in a process of its own. */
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

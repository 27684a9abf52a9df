/* Each provider against a program that does a known number of its operations. */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "tests/scenarios/harness/session.h"
#include "trace/stream.h"
#include "trace/util/text.h"

#define BLOCK_BYTES 65536
#define N_BLOCKS 20

typedef struct
{
  int count;
  gint64 bytes;
} Sum;

static Process *
record_events (const char *providers, const char *command)
{
  return expect_status (finish (start_record ("--no-report -o rec --events %s -- %s", providers, command)),
                        0);
}

/* Adds up the rows of the ETW summary that match "PROVIDER,EVENT,OBJECT,DETAILS". */
static Sum
sum_rows (const char *name, const char *pattern)
{
  g_auto (GStrv) lines = NULL;
  g_autoptr (GString) csv = NULL;
  Sum sum = { 0 };

  succeed ("weft report %s --summary etw --output .", name);
  csv = g_string_new (read_text (g_strconcat (name, "_ETWSummary.csv", NULL)));
  g_string_replace (csv, "\"", "", 0);
  lines = g_strsplit_set (csv->str, "\r\n", -1);
  for (char **line = lines + 1; *line != NULL; line++)
    {
      g_auto (GStrv) cells = g_strsplit (*line, ",", 9);
      g_autofree char *row =
          g_strv_length (cells) == 9 ? g_strjoin (",", cells[1], cells[2], cells[5], cells[8], NULL) : NULL;

      if (row != NULL && g_pattern_match_simple (pattern, row))
        sum = (Sum){ sum.count + 1, sum.bytes + g_ascii_strtoll (cells[6], NULL, 10) };
    }
  return sum;
}

static void
expect_rows (const char *pattern, int count, gint64 bytes)
{
  const Sum sum = sum_rows ("rec", pattern);

  ck_assert_msg (sum.count == count && (bytes < 0 || sum.bytes == bytes), "%s: %d rows of %d bytes", pattern,
                 sum.count, (int) sum.bytes);
}

static void
make_blocks (void)
{
  const int fd = open ("blocks", O_CREAT | O_WRONLY, 0600);

  require_disk ();
  ck_assert (write (fd, g_strnfill (N_BLOCKS * BLOCK_BYTES, 'x'), N_BLOCKS * BLOCK_BYTES) > 0
             && fsync (fd) == 0);
  close (fd);
}

static void
require_calls (void)
{
  require_tracing ();
  require_bpf ();
}

START_TEST (file_has_paths_and_bytes)
{
  const char *first = g_canonicalize_filename ("first", NULL);
  JsonObject *report;

  require_calls ();
  record_events ("file", "operations files");
  expect_rows (g_strconcat ("File,write,", first, ",", NULL), 30, 3000);
  expect_rows ("File,*/first,", 33, 3000);
  expect_rows ("File,read,*/second,", 8, 410);
  expect_rows ("File,write,*/third,", 1, 60);
  expect_rows ("File,open,absent,error=2*", 1, 0);
  report = load_report ("rec");
  ck_assert_int_eq (number (find_item (report, "events", "name", "write"), "count"), 32);
  ck_assert_str_eq (text (find_item (report, "operations", "name", "sync"), "object"), first);
  assert_contains (succeed ("weft report rec --markdown")->out, "File operations");
  succeed ("weft render rec --redact -o page.html");
  assert_contains (read_text ("page.html"), "File operations");
  ck_assert_ptr_null (strstr (read_text ("page.html"), first));
}
END_TEST

static gint64
count_unfinished (JsonObject *report)
{
  static const char words[] = "saw no end to ";
  const char *found = strstr (json_to_string (json_object_get_member (report, "limits"), FALSE), words);

  return found != NULL ? g_ascii_strtoll (found + strlen (words), NULL, 10) : 0;
}

/* A device may split a request, and the file system may read a little for itself. */
START_TEST (disk_has_the_targets_requests)
{
  struct statfs system;
  Sum reads, writes;
  gint64 n_unfinished;

  require_tracing ();
  make_blocks ();
  if (statfs (".", &system) != 0 || system.f_type != EXT4_SUPER_MAGIC)
    skip ("only ext4 is known to write just what it is asked to");
  /* The program itself must not have to be read from the disk. */
  succeed ("operations disk");
  record_events ("Disk", "operations disk");
  writes = sum_rows ("rec", "Disk,write,/dev/*");
  reads = sum_rows ("rec", "Disk,read,/dev/*");
  /* Some kernels hide a completion now and then. Whatever is missing must be owned up to. */
  n_unfinished = count_unfinished (load_report ("rec"));
  expect_between (writes.bytes, MAX (N_BLOCKS - n_unfinished, 1) * BLOCK_BYTES, N_BLOCKS * BLOCK_BYTES);
  expect_between (writes.count, writes.bytes / BLOCK_BYTES, 2 * N_BLOCKS);
  ck_assert_int_lt (reads.bytes, (N_BLOCKS / 2 + 1) * BLOCK_BYTES);
  ck_assert_int_ge (writes.bytes + reads.bytes, (N_BLOCKS + N_BLOCKS / 2 - n_unfinished) * BLOCK_BYTES);
  succeed ("weft render rec --view threads -o lanes.svg");
  assert_contains (read_text ("lanes.svg"),
                   g_strdup_printf ("writes: %s bytes", weft_text_count (writes.bytes)));
}
END_TEST

START_TEST (network_has_peers_and_bytes)
{
  Process *program;

  require_calls ();
  program = record_events ("NETWORK", "operations network");
  expect_rows (g_strdup_printf ("Network,send,tcp 127.0.0.1:%s,", told_text (program, "tcp")), 12, 2400);
  expect_rows (g_strdup_printf ("Network,connect,tcp 127.0.0.1:%s,", told_text (program, "tcp")), 1, 0);
  expect_rows (g_strdup_printf ("Network,send,udp 127.0.0.1:%s,", told_text (program, "udp")), 3, 33);
  expect_rows ("Network,receive,tcp 127.0.0.1:*", 12, 2400);
  expect_rows ("Network,accept,tcp 127.0.0.1:*", 1, 0);
}
END_TEST

START_TEST (registry_and_image_have_paths)
{
  require_calls ();
  record_events ("Registry,Image", "operations configuration images");
  expect_rows ("Registry,open,/proc/sys/kernel/ostype,", 9, 0);
  expect_rows ("Registry,open,/dev/null,", 0, 0);
  expect_rows ("Image,load,/*/libm.so*", 5, -1);
  expect_rows ("Image,unload,/*/libm.so*", 5, sum_rows ("rec", "Image,load,/*/libm.so*").bytes);
  expect_rows ("Image,load,/*/libcode_first.so*", 5, -1);
  expect_rows ("Image,unload,/*/libcode_first.so*", 5,
               sum_rows ("rec", "Image,load,/*/libcode_first.so*").bytes);
}
END_TEST

/* Starting up takes a few faults of its own. */
START_TEST (tasks_and_faults_need_no_privilege)
{
  become_ordinary_user ();
  require_recording ();
  make_blocks ();
  succeed ("weft record --no-report -o rec --events Process,Thread -- operations tasks");
  expect_rows ("Process,fork,*", 4, 0);
  expect_rows ("Process,exec,operations,", 2, 0);
  expect_rows ("Process,exit,*", 5, 0);
  expect_rows ("Thread,start,*", 10, 0);
  expect_rows ("Thread,rename,brief-*", 6, 0);
  expect_rows ("Thread,exit,*", 11, 0);
  succeed ("weft record --no-report -o rec --events Hardfault,Pagefault -- operations minor major");
  expect_between (sum_rows ("rec", "Pagefault,minor,*").count, 3000, 3200);
  expect_between (sum_rows ("rec", "Hardfault,major,*").count, N_BLOCKS, N_BLOCKS + 2);
  if (!can_trace ())
    expect_refusal (run ("weft record -o rec --events Disk -- operations"), 125, "sudo");
}
END_TEST

START_TEST (tracepoint_is_decoded_without_buffers)
{
  require_tracing ();
  record_events ("Syscalls:SYS_enter_write,syscalls:sys_enter_pread64", "operations files");
  expect_rows ("syscalls:sys_enter_write,sys_enter_write,,*count*", 31, 0);
  expect_rows ("syscalls:sys_enter_pread64,*count: 0x00000032*", 7, 0);
  expect_rows ("*73 65 63 72*", 0, 0);
  expect_rows ("*secret*", 0, 0);
  record_events ("Process", "operations");
  ck_assert (g_file_test ("rec.old.events.trace", G_FILE_TEST_EXISTS));
  record ("operations");
  ck_assert (!g_file_test ("rec.events.trace", G_FILE_TEST_EXISTS));
}
END_TEST

/* A system call's record has four unused bytes after its number, where a switch has part of a name. */
START_TEST (tracepoint_keeps_its_fields_and_no_padding)
{
  const gsize padding = 12;
  GError *error = NULL;
  WeftRecording *recording;
  WeftStream *stream;
  WeftRecord record;
  int n_writes = 0;

  require_tracing ();
  record_events ("syscalls:sys_enter_write,sched:sched_switch,sched:sched_process_exec", "operations files");
  expect_rows ("sched:sched_process_exec,*filename=*/operations pid=*", 1, 0);
  recording = weft_recording_open ("rec", &error);
  assert_no_error (error);
  stream = weft_stream_new (recording, WEFT_PART_EVENTS);
  while (weft_stream_next (stream, &record, &error))
    if (g_str_has_prefix (weft_recording_format (recording, record.event.format)->text, "name: sys_enter"))
      {
        ck_assert_uint_ge (record.n_bytes, padding + 4);
        ck_assert_mem_eq (record.bytes + padding, "\0\0\0\0", 4);
        n_writes++;
      }
  ck_assert_int_eq (n_writes, 31);
}
END_TEST

START_TEST (markers_are_narrowed)
{
  require_tracing ();
  start_session ("");
  succeed ("weft events on Markers --flags 0x70 --level 2");
  succeed ("weft launch -- marking kinds");
  succeed ("weft shutdown");
  expect_rows ("Markers,*", 2, 0);
  expect_rows ("Markers,marker,disk,category=5 text=full", 1, 0);
  ck_assert_uint_eq (length (load_report ("rec"), "marks"), 2);
}
END_TEST

static void
play_round (Process *program, int round)
{
  send_input (program, "go\n");
  told_text (program, "round-%d", round);
}

/* In round N, each of the 10 writes has N bytes. */
START_TEST (providers_are_switched_in_a_session)
{
  Process *program;

  require_calls ();
  program = start_service ("operations serve");
  start_session (_i == 0 ? "" : "--last 30s");
  succeed ("weft attach %d", program->pid);
  play_round (program, 1);
  succeed ("weft events on file,syscalls:sys_enter_pwrite64");
  ck_assert_str_eq (text (item (session_status (), "providers", 0), "name"), "File");
  play_round (program, 2);
  succeed ("weft snapshot --no-report -o early");
  succeed ("weft off");
  play_round (program, 3);
  succeed ("weft on");
  succeed ("weft events off File");
  play_round (program, 4);
  succeed ("weft events on File");
  play_round (program, 5);
  end_session ();
  expect_rows ("File,write,*/log,", 20, 70);
  expect_rows ("syscalls:*count*", 30, 0);
  ck_assert_int_eq (sum_rows ("early", "File,write,*/log,").bytes, 20);
  ck_assert_int_eq (sum_rows ("early", "syscalls:*count*").count, 10);
}
END_TEST

START_TEST (runtime_has_methods)
{
  Process *program;

  require_tracing ();
  program = start_service ("operations methods");
  start_session ("");
  succeed ("weft -events on, \".NET Common Language Runtime\", 0x7fffffff, 5");
  succeed ("weft attach %d", program->pid);
  play_round (program, 1);
  end_session ();
  finish (program);
  expect_rows ("Runtime,method,method_?,*", 8, 8 * 0x20);
}
END_TEST

START_TEST (guest_gets_no_tracepoints)
{
  const char *guest;

  require_root ();
  require_tracing ();
  enter_ordinary_home ();
  guest = as_ordinary_user ();
  start_session ("--user " G_STRINGIFY (ORDINARY_ID));
  expect_refusal (run ("%s weft events on sched:sched_switch", guest), 1, "owner");
  succeed ("%s weft events on Thread", guest);
  succeed ("%s weft launch -- operations", guest);
  succeed ("weft events on sched:sched_switch");
  expect_refusal (run ("%s weft snapshot -o mine", guest), 1, "tracepoints");
}
END_TEST

START_TEST (bad_names_are_explained)
{
  expect_refusal (run ("weft events on Dsik"), 2, "nearest are Disk");
  expect_refusal (run ("weft events on {e13c0d23-ccbc-4e12-931b-d9cc2eee27e4}"), 2, "Windows");
  expect_refusal (run ("weft events on Markers --flags 0xZ"), 2, "--flags");
  expect_refusal (run ("weft events on ../a:b"), 2, "no provider");
  require_tracing ();
  assert_contains (run ("weft record --events sched:sched_swich -- operations")->err,
                   "nearest are sched:sched_switch");
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_test (tests, file_has_paths_and_bytes);
  add_test (tests, disk_has_the_targets_requests);
  add_test (tests, network_has_peers_and_bytes);
  add_test (tests, registry_and_image_have_paths);
  add_test (tests, tasks_and_faults_need_no_privilege);
  add_test (tests, tracepoint_is_decoded_without_buffers);
  add_test (tests, tracepoint_keeps_its_fields_and_no_padding);
  add_test (tests, markers_are_narrowed);
  add_cases (tests, providers_are_switched_in_a_session, 2);
  add_test (tests, runtime_has_methods);
  add_test (tests, guest_gets_no_tracepoints);
  add_test (tests, bad_names_are_explained);
}

/* Perfetto's format, both ways. The field numbers here are Perfetto's own, and not taken from the product. */
#include <archive.h>
#include <archive_entry.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "collect/import/import.h"
#include "collect/import/wire.h"
#include "render/exports/exports.h"
#include "render/exports/protobuf.h"
#include "tests/unit/analyze/analysis.h"

#define N_ROUNDS 6000
#define N_WORKERS 4

static GByteArray *
bytes_of (const void *data, gsize size)
{
  return g_byte_array_append (g_byte_array_new (), data, (guint) size);
}

static GByteArray *
parse (const char **at) /* NOLINT(misc-no-recursion): messages nest */
{
  GByteArray *message = g_byte_array_new ();
  char *end;

  while (*(*at += strspn (*at, " ")) != '\0' && *(*at)++ != '}')
    {
      const guint field = strtoul (*at - 1, &end, 10);
      const char form = *end++;
      GByteArray *inner;

      *at = end;
      if (form == '=')
        weft_protobuf_put_number (message, field, strtoull (*at, (char **) at, 10));
      else if (form == '{')
        weft_protobuf_take (message, field, parse (at));
      else if (form == '\'')
        {
          *at = strchr (end, '\'') + 1;
          weft_protobuf_put_bytes (message, field, end, *at - end - 1);
        }
      else
        {
          for (inner = g_byte_array_new (); **at != ']';)
            weft_protobuf_put_varint (inner, strtoull (*at, (char **) at, 10));
          weft_protobuf_take (message, field, inner);
          (*at)++;
        }
    }
  return message;
}

/* Fields are written as 1=5, 2'text', 3[4 5] and 6{...}. */
static GByteArray *
encode (const char *text)
{
  return parse (&text);
}

/* Takes @trace. */
static Analysis
import (GByteArray *trace, WeftImportResult *result, GError **error)
{
  g_autofree char *name = scratch_path ("imported");
  const WeftImportRequest request = { memfd_create ("trace", MFD_CLOEXEC), "trace", name, -1 };
  Analysis run = { 0 };

  ck_assert_int_eq (pwrite (request.fd, trace->data, trace->len, 0), trace->len);
  if (weft_import (&request, result, error))
    {
      run.recording = weft_recording_open (name, NULL);
      run.timeline = weft_timeline_new (run.recording, &WEFT_FILTER_ALL, NULL);
      run.summary = weft_summary_new (run.timeline, NULL);
    }
  close (request.fd);
  g_byte_array_unref (trace);
  return run;
}

static const WeftThreadTotal *
find_thread (const Analysis *run, int tid)
{
  const GPtrArray *totals = weft_summary_threads (run->summary);

  for (guint i = 0; i < totals->len; i++)
    if (((const WeftThreadTotal *) totals->pdata[i])->thread->tid == tid)
      return totals->pdata[i];
  ck_abort_msg ("no thread %d", tid);
}

/* Thread 7 sleeps on CPU 0 until 8 wakes it from CPU 1, whose bundle comes first. */
#define TREE "1{2{1{1=7 3'app'} 2{1=8 3=7}}}"
#define PACKED                                                                                               \
  TREE "1{1{1=1 4{5'b' 5'a' 1[1000 900] 2[0 1] 3[8 0] 4[120 120] 6[0 0] 7[1500] 8[7] 9[0] 10[120] 11[1] "    \
       "12[1]}}}"                                                                                            \
       "1{1{1=0 4{5'a' 5'idle' 1[1000 200 400 200] 2[0 1 0 16] 3[7 0 7 0] 4[1 1 1 1] 6[0 1 0 1]}}}"
#define UNPACKED                                                                                             \
  TREE "1{1{1=1 2{1=1000 2=0 4{2=0 4=0 5'b' 6=8}} 2{1=1500 2=8 5=1 20{1'a' 2=7}} 2{1=1900 2=8 4{1'b' 2=8 "   \
       "4=1}}}}"                                                                                             \
       "1{1{1=0 2{1=1000 2=0 4{5'a' 6=7}} 2{1=1200 2=7 4{1'a' 2=7 4=1}} 2{1=1600 2=0 4{5'a' 6=7}}"           \
       "2{1=1800 2=7 4{1'a' 2=7 4=16}}}}"

/* Takes @packets. */
static GByteArray *
compress_packets (GByteArray *packets, gboolean with_zstd)
{
  uLongf size = compressBound (packets->len) + 64;
  g_autofree guint8 *packed = g_malloc (size);
  GByteArray *packet = g_byte_array_new (), *trace = g_byte_array_new ();

  if (with_zstd)
    size = ZSTD_compress (packed, size, packets->data, packets->len, 1);
  else
    ck_assert_int_eq (compress (packed, &size, packets->data, packets->len), Z_OK);
  weft_protobuf_put_bytes (packet, with_zstd ? 133 : 50, packed, size);
  weft_protobuf_take (trace, 1, packet);
  g_byte_array_unref (packets);
  return trace;
}

/* Takes @trace. */
static GByteArray *
compress_file (GByteArray *trace, int filter, int format)
{
  struct archive *archive = archive_write_new ();
  struct archive_entry *entry = archive_entry_new ();
  char packed[16384];
  gsize size;

  archive_write_add_filter (archive, filter);
  archive_write_set_format (archive, format);
  archive_write_set_bytes_in_last_block (archive, 1);
  archive_write_open_memory (archive, packed, sizeof packed, &size);
  archive_entry_set_filetype (entry, AE_IFREG);
  archive_entry_set_pathname (entry, "trace");
  archive_entry_set_size (entry, trace->len);
  archive_write_header (archive, entry);
  archive_write_data (archive, trace->data, trace->len);
  ck_assert_int_eq (archive_write_free (archive), ARCHIVE_OK);
  archive_entry_free (entry);
  g_byte_array_unref (trace);
  return bytes_of (packed, size);
}

static const int filters[] = { ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_ZSTD, ARCHIVE_FILTER_XZ,
                               ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_LZ4 };

static GByteArray *
make_form (guint form)
{
  if (form < 2)
    return encode (form == 0 ? PACKED : UNPACKED);
  return form < 4 ? compress_packets (encode (PACKED), form == 3)
                  : compress_file (encode (PACKED), filters[form - 4], ARCHIVE_FORMAT_RAW);
}

START_TEST (every_form_gives_the_same_threads)
{
  g_autoptr (GError) error = NULL;
  WeftImportResult result;
  g_auto (Analysis) run = import (make_form (_i), &result, &error);
  const WeftThread *thread;

  assert_no_error (error);
  thread = find_thread (&run, 7)->thread;
  ck_assert_uint_eq (result.n_switches, 6);
  ck_assert_str_eq (thread->name, "a");
  ck_assert_int_eq (find_thread (&run, 8)->thread->pid, 7);
  assert_spans (run, thread->index,
                "running 0-200 out, other 200-500 by b, woken 500-600, running 600-800 out");
}
END_TEST

#define BEFORE "1{1{1=0 4{5'a' 1[1000 100] 2[0 1] 3[7 8] 6[0 0]}}}"
#define AFTER(head) "1{1{1=0 " head " 4{5'a' 1[2000 100] 2[1 1] 3[7 0] 6[0 0] 7[1900] 8[7] 11[0]}}}"

static const struct
{
  const char *trace;
  gint64 running_ns; /* of thread 8 */
} losses[] = {
  { BEFORE AFTER ("10=1100"), 900 },
  { BEFORE AFTER ("3=1"), 0 },
  { BEFORE AFTER ("10=1500"), 0 },
  { BEFORE "1{1{1=0 4{1[1500] 2[1] 3[9] 6[3]}}}" AFTER (""), 0 },
  { BEFORE "1{98=2 1{1=0 3=1}}" AFTER (""), 900 },
  { BEFORE AFTER ("") "1{1{1=1 10=1400 2{1=1500 2=9 3{2'x'}}}}", 500 },
};

START_TEST (missing_bundles_are_not_running_time)
{
  WeftImportResult result;
  g_auto (Analysis) run = import (encode (losses[_i].trace), &result, NULL);

  ck_assert_int_eq (find_thread (&run, 8)->state_ns[WEFT_STATE_RUNNING], losses[_i].running_ns);
}
END_TEST

/* Takes @trace. */
static void
expect_refusal (GByteArray *trace, const char *words)
{
  g_autoptr (GError) error = NULL;
  WeftImportResult result;
  g_auto (Analysis) run = import (trace, &result, &error);

  ck_assert_ptr_null (run.recording);
  ck_assert_ptr_nonnull (error);
  assert_contains (error->message, words);
}

START_TEST (what_cannot_be_read_is_named)
{
  GByteArray *cut = compress_file (encode (PACKED), ARCHIVE_FILTER_XZ, ARCHIVE_FORMAT_RAW);

  expect_refusal (g_byte_array_set_size (cut, cut->len / 2), "cannot be unpacked");
  expect_refusal (compress_file (encode (PACKED), ARCHIVE_FILTER_GZIP, ARCHIVE_FORMAT_TAR_USTAR),
                  "a tar archive");
  expect_refusal (compress_file (encode (PACKED), ARCHIVE_FILTER_NONE, ARCHIVE_FORMAT_ZIP), "a zip archive");
  expect_refusal (bytes_of ("{\"traceEvents\":[]}", 18), "is JSON");
  expect_refusal (bytes_of ("\1\0\2\3\n", 5), "is binary");
  expect_refusal (encode (TREE), "no sched_switch events");
  expect_refusal (encode (PACKED "2=1"), "damaged Perfetto trace");
  expect_refusal (encode (PACKED "1{50'not deflated'}"), "damaged Perfetto trace");
  expect_refusal (bytes_of ("\n\xff\xff\xff\xff\x07", 6), "bytes in one packet");
}
END_TEST

/* Workers on two CPUs take turns at a lock, at uneven times. */
static Analysis
record (const WeftFilter *filter)
{
  g_autoptr (Builder) b = builder_new ("run");
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  const BuilderWait wait = { "futex", "libc.so.6!pthread_mutex_lock < post@ledger.c:41", 0x80, 0x1000,
                             "ledger_lock" };
  gint64 now_ns = 0;

  for (int i = 0; i < N_WORKERS; i++)
    builder_found (b, 0, 100 + i, "worker");
  builder_state (b, 0, 100, WEFT_SCHED_RUNNING);
  for (int i = 1; i < N_WORKERS; i++)
    builder_block (b, 0, 100 + i, &wait);
  builder_mark (b, 10, 100, WEFT_MARK_INSTANT, "first request");
  builder_sample (b, 20, 100, "validate < main");
  for (int i = 0; i < N_ROUNDS; i++)
    {
      const int holder = 100 + i % N_WORKERS, next = 100 + (i + 1) % N_WORKERS;

      builder_wake (b, now_ns += g_rand_int_range (random, 100, 200000), next, holder, "post");
      builder_block (b, now_ns += g_rand_int_range (random, 1, 5000), holder, &wait);
      b->cpu = g_rand_int_range (random, 0, 2);
      builder_in (b, now_ns += g_rand_boolean (random) ? 0 : g_rand_int_range (random, 1, 5000), next);
    }
  return analyze (b, now_ns + 1000, filter);
}

static GByteArray *
write_trace (const Analysis *run)
{
  char *bytes;
  gsize size;
  FILE *out = open_memstream (&bytes, &size);

  ck_assert (weft_export_find ("perfetto", "a.pftrace", NULL)->write (run->timeline, out, NULL));
  fclose (out);
  return g_byte_array_new_take ((guint8 *) bytes, size);
}

static void
expect_round_trip (const Analysis *run, WeftState state)
{
  WeftImportResult result;
  g_auto (Analysis) back = import (write_trace (run), &result, NULL);
  const GPtrArray *totals = weft_summary_threads (run->summary);

  ck_assert_uint_eq (result.n_threads, totals->len);
  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i], *other = find_thread (&back, total->thread->tid);

      ck_assert_int_gt (total->state_ns[state], 0);
      ck_assert_int_eq (other->state_ns[state], total->state_ns[state]);
      ck_assert_int_eq (other->thread->pid, total->thread->pid);
    }
}

static const WeftFilter ranges[] = { { .to_ns = G_MAXINT64 }, { .from_ns = 1500001, .to_ns = 7000003 } };

START_TEST (import_gives_back_running_and_ready_time)
{
  g_auto (Analysis) run = record (&ranges[_i]);

  expect_round_trip (&run, WEFT_STATE_RUNNING);
  expect_round_trip (&run, WEFT_STATE_READY);
}
END_TEST

START_TEST (threads_on_one_cpu_keep_their_time)
{
  g_autoptr (Builder) b = builder_new ("run");
  g_auto (Analysis) run = { 0 };

  builder_crew (b, 3, "worker");
  builder_exit (b, 400, 101);
  builder_gap (b, 700, 800, 1);
  run = analyze (b, 1000, NULL);
  expect_round_trip (&run, WEFT_STATE_RUNNING);
}
END_TEST

/* Whether the fields that @path leads to, which ends in 0, have one that holds @text. */
static gboolean
holds (WeftBytes message, const guint *path, const char *text) /* NOLINT(misc-no-recursion) */
{
  WeftField field;

  if (*path == 0)
    return message.size > 0 && memmem (message.at, message.size, text, strlen (text)) != NULL;
  while (weft_wire_read_field (&message, &field))
    if (field.number == *path && holds (field.bytes, path + 1, text))
      return TRUE;
  return FALSE;
}

START_TEST (export_is_small_and_has_names_and_stacks)
{
  g_auto (Analysis) run = record (NULL);
  g_autoptr (GByteArray) trace = write_trace (&run);
  static guint8 buffer[1 << 20];
  WeftBytes rest = { trace->data, trace->len }, packets = { buffer, 0 };
  WeftField packet, deflated;

  ck_assert_uint_le (trace->len, 30 * N_ROUNDS);
  while (weft_wire_read_field (&rest, &packet))
    {
      uLongf size = sizeof buffer - packets.size;

      ck_assert (weft_wire_read_field (&packet.bytes, &deflated) && deflated.number == 50);
      ck_assert_int_eq (uncompress (buffer + packets.size, &size, deflated.bytes.at, deflated.bytes.size),
                        Z_OK);
      packets.size += size;
    }
  ck_assert (holds (packets, (guint[]){ 1, 1, 4, 5, 0 }, "worker"));
  ck_assert (holds (packets, (guint[]){ 1, 1, 4, 8, 0 }, "\x65"));
  ck_assert (!holds (packets, (guint[]){ 1, 1, 2, 0 }, ""));
  ck_assert (holds (packets, (guint[]){ 1, 60, 4, 5, 0 }, "worker"));
  ck_assert (holds (packets, (guint[]){ 1, 12, 2, 2, 0 }, "sync: mutex ledger_lock"));
  ck_assert (holds (packets, (guint[]){ 1, 12, 5, 2, 0 }, "validate"));
  ck_assert (holds (packets, (guint[]){ 1, 12, 18, 2, 0 }, "ledger.c"));
  ck_assert (holds (packets, (guint[]){ 1, 66, 0 }, ""));
  ck_assert (holds (packets, (guint[]){ 1, 11, 23, 0 }, "first request"));
  ck_assert (holds (packets, (guint[]){ 1, 11, 22, 0 }, "finding"));
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, every_form_gives_the_same_threads, 0, 4 + G_N_ELEMENTS (filters));
  tcase_add_loop_test (tests, missing_bundles_are_not_running_time, 0, G_N_ELEMENTS (losses));
  tcase_add_test (tests, what_cannot_be_read_is_named);
  tcase_add_loop_test (tests, import_gives_back_running_and_ready_time, 0, G_N_ELEMENTS (ranges));
  tcase_add_test (tests, threads_on_one_cpu_keep_their_time);
  tcase_add_test (tests, export_is_small_and_has_names_and_stacks);
}

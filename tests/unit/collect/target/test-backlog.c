/* Whatever goes into the backlog comes out of the file, whole and in the order of its times. */
#include <string.h>

#include "collect/target/backlog.h"
#include "tests/unit/support.h"
#include "trace/stream.h"
#include "trace/util/text.h"

#define START_NS 1000
#define N_EVENTS 20000
#define MAX_LATE_NS 3000

static char text[300];

/* Of any length as a varint. */
static guint64
any_number (GRand *rand)
{
  const guint64 bits = (guint64) g_rand_int (rand) << 32 | g_rand_int (rand);

  return g_rand_int_range (rand, 0, 4) == 0 ? 0 : bits >> g_rand_int_range (rand, 0, 64);
}

static WeftRecord
put_any (WeftBacklog *backlog, GRand *rand, gint64 time_ns, guint64 tid)
{
  static const WeftRecordType types[] = { WEFT_RECORD_SWITCH_IN, WEFT_RECORD_WAIT, WEFT_RECORD_WAKE };
  WeftRecord record = { types[g_rand_int_range (rand, 0, G_N_ELEMENTS (types))], time_ns, .fields = { tid } };
  const guint n_fields = weft_record_layout (record.type)->n_fields;

  for (guint i = 1; i < n_fields; i++)
    record.fields[i] = record.type == WEFT_RECORD_WAKE ? (guint32) any_number (rand) : any_number (rand);
  if (record.type == WEFT_RECORD_SWITCH_IN && g_rand_boolean (rand))
    {
      record.bytes = text;
      record.n_bytes = g_rand_int_range (rand, 1, sizeof text);
    }
  if (record.n_bytes > 0 || g_rand_int_range (rand, 0, 4) == 0)
    weft_backlog_put (backlog, &record);
  else
    weft_backlog_put_fields (backlog, record.type, time_ns, record.fields, n_fields);
  return record;
}

START_TEST (events_come_out_whole_and_in_order)
{
  g_autofree char *name = scratch_path ("rec");
  g_autofree WeftRecord *put = g_new0 (WeftRecord, N_EVENTS + 1);
  g_autoptr (GRand) rand = g_rand_new_with_seed (_i);
  g_autoptr (WeftWriter) writer = weft_writer_new (name, NULL);
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (WeftStream) stream = NULL;
  WeftBacklog *backlog = weft_backlog_new (writer);
  gint64 now_ns = START_NS + MAX_LATE_NS;
  WeftRecord record;
  guint n_read = 0;

  memset (text, 'x', sizeof text);
  ck_assert (weft_writer_publish (writer, NULL));
  weft_writer_begin (writer, START_NS);
  for (guint64 tid = 1; tid <= N_EVENTS; tid++)
    {
      WeftRecord *earlier = &put[tid - MIN (tid, 3)];

      now_ns += (gint64) (any_number (rand) >> 40);
      put[tid] =
          put_any (backlog, rand, now_ns - (tid % 5 == 0 ? g_rand_int_range (rand, 0, MAX_LATE_NS) : 0), tid);
      if (earlier->type != WEFT_RECORD_WAKE || g_rand_boolean (rand))
        continue;
      weft_backlog_delay_wake (backlog, earlier->wake.tid, earlier->time_ns, now_ns);
      earlier->wake.lead_us += (now_ns - earlier->time_ns) / WEFT_NS_PER_US;
      earlier->time_ns = now_ns;
    }
  weft_backlog_flush (backlog);
  weft_backlog_free (backlog);
  ck_assert (weft_writer_close (writer, now_ns + 1, NULL));

  recording = weft_recording_open (name, NULL);
  stream = weft_stream_new (recording, WEFT_PART_KERNEL);
  for (; weft_stream_next (stream, &record, NULL); n_read++)
    {
      WeftRecord *wanted = &put[record.fields[0]];

      if (record.type != wanted->type || record.time_ns != wanted->time_ns - START_NS
          || record.n_bytes != wanted->n_bytes
          || memcmp (record.fields, wanted->fields,
                     weft_record_layout (record.type)->n_fields * sizeof (guint64))
                 != 0
          || (record.n_bytes > 0 && memcmp (record.bytes, text, record.n_bytes) != 0))
        ck_abort_msg ("event %u has changed", (guint) record.fields[0]);
      wanted->type = 0;
    }
  ck_assert_uint_eq (n_read, N_EVENTS);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, events_come_out_whole_and_in_order, 0, 5);
}

/* libweft's writer and the collector's reader, over plain memory. */
#include "collect/api/ring-writer.h"
#include "collect/instrument/markers-ring.h"
#include "tests/unit/support.h"

#define CAPACITY WEFT_AREA_SMALL_RING_BYTES
#define TID 77

static WeftAreaRing ring;
static _Alignas(WeftEntry) guint8 bytes[CAPACITY + WEFT_AREA_OVERHANG_BYTES];
static const WeftRingWriter writer = { &ring, bytes, CAPACITY, TID };
static WeftRingReader reader;
static WeftEntryStrings strings;

static void
start_at (guint32 position)
{
  ring = (WeftAreaRing){ .head = position, .tail = position, .tid = TID };
  weft_ring_reader_init (&reader, &ring, bytes, CAPACITY);
}

static void
put (guint32 id, const char *series, const char *text)
{
  weft_ring_writer_mark (&writer, (WeftEntry){ .value = id }, series, text);
}

static gboolean
take (WeftEntry *entry)
{
  const WeftEntry *oldest = weft_ring_reader_peek (&reader, 1, G_MAXINT64 / 2);

  if (oldest == NULL)
    return FALSE;
  *entry = *oldest;
  weft_ring_reader_take (&reader, &strings);
  weft_ring_reader_release (&reader);
  return TRUE;
}

/* Returns the marks that were there, and adds the lost ones to @n_lost. */
static guint
drain (guint *n_lost)
{
  guint n_marks = 0;

  weft_ring_reader_refresh (&reader);
  for (WeftEntry entry; take (&entry);)
    if (entry.type == WEFT_ENTRY_LOST)
      *n_lost += entry.value;
    else
      n_marks++;
  return n_marks;
}

START_TEST (entries_survive_the_wrap_of_ring_and_position)
{
  start_at (-(guint32) CAPACITY);
  for (guint32 i = 0; i < 1100; i++)
    {
      g_autofree char *text = g_strnfill (i, (char) ('a' + i % 26));
      WeftEntry entry;

      put (i, "series", text);
      ck_assert (weft_ring_reader_refresh (&reader) && take (&entry));
      ck_assert (entry.value == i && entry.tid == TID);
      ck_assert_str_eq (strings.series, "series");
      ck_assert_uint_eq (entry.n_text_bytes, MIN (i, WEFT_ENTRY_MAX_TEXT_BYTES));
      ck_assert (memcmp (strings.text, text, entry.n_text_bytes) == 0);
    }
  ck_assert (!weft_ring_reader_refresh (&reader) && !reader.is_damaged);
}
END_TEST

START_TEST (text_is_cut_between_characters)
{
  ck_assert_uint_eq (weft_ring_writer_measure ("abcd€", 7), 7);
  ck_assert_uint_eq (weft_ring_writer_measure ("abcd€", 6), 4);
  ck_assert_uint_eq (weft_ring_writer_measure ("abc😀", 6), 3);
  ck_assert_uint_eq (weft_ring_writer_measure (NULL, 6), 0);
}
END_TEST

START_TEST (loss_is_told_once_whichever_way_it_comes)
{
  guint n_lost = 0, n_kept;

  start_at (0);
  for (guint i = 0; i < 9000; i++)
    put (i, NULL, NULL);
  n_kept = drain (&n_lost);
  ck_assert_uint_eq (n_kept, (CAPACITY - WEFT_RING_RESERVE_BYTES) / sizeof (WeftEntry));
  ck_assert_uint_eq (n_lost, 9000 - n_kept);
  put (0, NULL, NULL);
  ck_assert_uint_eq (drain (&n_lost), 1);
  ck_assert_uint_eq (n_lost, 9000 - n_kept);
}
END_TEST

START_TEST (controls_fit_when_marks_do_not_and_then_fail)
{
  guint n_controls = 0, n_lost = 0;

  start_at (0);
  while (ring.n_lost == 0)
    put (0, NULL, NULL);
  while (weft_ring_writer_control (&writer, (WeftEntry){ .type = WEFT_ENTRY_STOP }))
    n_controls++;
  ck_assert_uint_ge (n_controls, WEFT_RING_RESERVE_BYTES / sizeof (WeftEntry) - 1);
  ck_assert_uint_eq (drain (&n_lost), CAPACITY / sizeof (WeftEntry) - 1);
  ck_assert_uint_eq (n_lost, 1);
}
END_TEST

START_TEST (impossible_entry_is_a_loss_and_reading_goes_on)
{
  WeftEntry *first = (WeftEntry *) bytes;
  guint n_lost = 0;

  start_at (0);
  for (guint i = 0; i < 100; i++)
    put (i, NULL, "text");
  if (_i == 0)
    first->time_ns = G_MAXINT64;
  else if (_i == 1)
    first->time_ns = -1;
  else if (_i == 2)
    first->n_text_bytes = WEFT_ENTRY_MAX_TEXT_BYTES + 1;
  else if (_i == 3)
    first->n_series_bytes = WEFT_ENTRY_MAX_SERIES_BYTES + 1;
  else
    ring.head = _i == 4 ? CAPACITY + 8 : 8;
  ck_assert_uint_eq (drain (&n_lost), 0);
  ck_assert (n_lost == 1 && reader.is_damaged);
  put (0, NULL, NULL);
  ck_assert_uint_eq (drain (&n_lost), 1);
}
END_TEST

/* The sanitizers judge the accesses. */
START_TEST (scribbling_bounds_the_work_and_the_values)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (_i);
  guint n_read = 0;

  start_at (g_rand_int (random));
  for (guint round = 0; round < 2000; round++)
    {
      guint n_entries = 0;

      for (guint i = 0; i < 20; i++)
        put (i, "series", "some text");
      weft_ring_reader_refresh (&reader);
      for (WeftEntry entry; take (&entry); n_entries++)
        {
          if (entry.n_text_bytes > WEFT_ENTRY_MAX_TEXT_BYTES || entry.time_ns < 0
              || strlen (strings.series) > WEFT_ENTRY_MAX_SERIES_BYTES
              || n_entries > CAPACITY / sizeof (WeftEntry) + 2)
            ck_abort_msg ("entry %u of round %u", n_entries, round);
          bytes[(reader.tail + g_rand_int_range (random, 0, 200)) % CAPACITY] = g_rand_int (random);
        }
      ((guint8 *) &ring)[g_rand_int_range (random, 0, sizeof ring)] = g_rand_int (random);
      n_read += n_entries;
      weft_ring_reader_release (&reader);
    }
  ck_assert (reader.is_damaged && n_read > 2000);
}
END_TEST

static gpointer
write_many (gpointer is_done)
{
  for (guint i = 0; i < 200000; i++)
    put (i, NULL, "text");
  g_atomic_int_set ((int *) is_done, TRUE);
  return NULL;
}

START_TEST (every_mark_of_a_live_writer_is_read_or_counted_in_its_place)
{
  int is_done = FALSE;
  guint n_accounted = 0;
  GThread *thread;

  start_at (0);
  thread = g_thread_new ("writer", write_many, &is_done);
  for (gboolean is_last = FALSE; !is_last;)
    {
      is_last = g_atomic_int_get (&is_done);
      weft_ring_reader_refresh (&reader);
      for (WeftEntry entry; take (&entry); n_accounted += entry.type == WEFT_ENTRY_LOST ? entry.value : 1)
        if (entry.type != WEFT_ENTRY_LOST && entry.value != n_accounted)
          ck_abort_msg ("mark %u came after %u", entry.value, n_accounted);
    }
  g_thread_join (thread);
  ck_assert_uint_eq (n_accounted, 200000);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, entries_survive_the_wrap_of_ring_and_position);
  tcase_add_test (tests, text_is_cut_between_characters);
  tcase_add_test (tests, loss_is_told_once_whichever_way_it_comes);
  tcase_add_test (tests, controls_fit_when_marks_do_not_and_then_fail);
  tcase_add_loop_test (tests, impossible_entry_is_a_loss_and_reading_goes_on, 0, 6);
  tcase_add_loop_test (tests, scribbling_bounds_the_work_and_the_values, 0, 4);
  tcase_add_test (tests, every_mark_of_a_live_writer_is_read_or_counted_in_its_place);
}

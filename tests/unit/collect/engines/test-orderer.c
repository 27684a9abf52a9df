#include <unistd.h>

#include "collect/engines/orderer.h"
#include "tests/unit/support.h"

typedef struct
{
  GQueue times;
  int name;
  GString *log;
} Ring;

static gint64
peek (gpointer data)
{
  Ring *ring = data;

  return ring->times.length > 0 ? GPOINTER_TO_INT (g_queue_peek_head (&ring->times)) : WEFT_RING_EMPTY;
}

static void
consume (gpointer data, gint64 time_ns)
{
  Ring *ring = data;

  g_queue_pop_head (&ring->times);
  g_string_append_printf (ring->log, "%c%d ", ring->name, (int) time_ns);
}

static void
advance (gpointer data, gint64 time_ns)
{
}

static const WeftRingOps ops = { peek, consume, NULL };
static WeftOrderer *orderer;
static Ring rings[3];
static GString *delivered;

static void
set_up (void)
{
  orderer = weft_orderer_new (advance, NULL);
  delivered = g_string_new (NULL);
  for (int i = 0; i < 3; i++)
    {
      rings[i] = (Ring){ G_QUEUE_INIT, 'a' + i, delivered };
      weft_orderer_add (orderer, &ops, &rings[i], -1);
    }
}

static void
push (int ring, int time_ns)
{
  g_queue_push_tail (&rings[ring].times, GINT_TO_POINTER (time_ns));
}

START_TEST (rings_merge_by_time_and_then_by_rank)
{
  set_up ();
  push (2, 10);
  push (2, 30);
  push (1, 20);
  push (0, 30);
  weft_orderer_drain (orderer, 100);
  ck_assert_str_eq (delivered->str, "c10 b20 a30 c30 ");
}
END_TEST

START_TEST (records_past_the_watermark_wait)
{
  set_up ();
  push (0, 10);
  push (0, 51);
  weft_orderer_drain (orderer, 50);
  push (1, 50);
  weft_orderer_drain (orderer, 100);
  ck_assert_str_eq (delivered->str, "a10 b50 a51 ");
  ck_assert_uint_eq (weft_orderer_n_late (orderer), 0);
}
END_TEST

START_TEST (late_record_is_clamped_and_counted)
{
  set_up ();
  weft_orderer_drain (orderer, 50);
  push (1, 20);
  push (0, 60);
  weft_orderer_drain (orderer, 100);
  ck_assert_str_eq (delivered->str, "b50 a60 ");
  ck_assert_uint_eq (weft_orderer_n_late (orderer), 1);
}
END_TEST

START_TEST (removed_ring_is_left_alone)
{
  set_up ();
  push (1, 10);
  push (2, 20);
  weft_orderer_remove (orderer, &rings[1]);
  weft_orderer_drain (orderer, 100);
  ck_assert_str_eq (delivered->str, "c20 ");
}
END_TEST

START_TEST (descriptor_that_has_hung_up_ends_only_one_wait)
{
  gint64 began_us;
  int ends[2];

  set_up ();
  ck_assert (pipe (ends) == 0 && close (ends[1]) == 0);
  weft_orderer_remove (orderer, &rings[0]);
  weft_orderer_add (orderer, &ops, &rings[0], ends[0]);
  weft_orderer_wait (orderer, -1, G_GINT64_CONSTANT (60000000000));
  began_us = g_get_monotonic_time ();
  weft_orderer_wait (orderer, -1, 20000000);
  ck_assert_int_ge (g_get_monotonic_time () - began_us, 20000);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, rings_merge_by_time_and_then_by_rank);
  tcase_add_test (tests, records_past_the_watermark_wait);
  tcase_add_test (tests, late_record_is_clamped_and_counted);
  tcase_add_test (tests, removed_ring_is_left_alone);
  tcase_add_test (tests, descriptor_that_has_hung_up_ends_only_one_wait);
}

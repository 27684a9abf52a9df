/* The reader of a thread's table of calls, on memory that is right and on memory that is scribbled over. */
#include "collect/instrument/calls-table.h"
#include "tests/unit/support.h"

#define CAPACITY 16
#define BEGAN_NS 1000
#define NOW_NS 9000

typedef struct
{
  WeftCallTable table;
  WeftCallNode nodes[CAPACITY];
  WeftCallBar bars[CAPACITY / WEFT_NODES_PER_BAR];
} Memory;

typedef struct
{
  WeftCallLosses losses;
  guint64 n_calls;
  guint64 self_ns;
  guint64 cpu_ns;
  guint n_bars;
} Seen;

static const Memory intact = {
  { .n_nodes = 4, .last_ns = 5000, .current = 2, .bar_head = 1 },
  { [2] = { 0x100, WEFT_NODE_ROOT, 0, 1, 1000, 0, BEGAN_NS }, { 0x200, 2, 0, 7, 3000, 500, 4000 } },
  { { 4000, 5000, 3, 1 } },
};

static guint32
extend (gpointer data, guint32 caller, guint64 function, gint64 since_ns, gboolean may_wait)
{
  return caller + 2;
}

static void
put (gpointer data, const WeftRecord *record)
{
  Seen *seen = data;

  if (record->type == WEFT_RECORD_CALL)
    {
      ck_assert_uint_le (record->call.age_ns + record->call.length_ns, NOW_NS - BEGAN_NS);
      seen->n_bars++;
    }
  else if (record->type == WEFT_RECORD_CALL_SUMS)
    {
      ck_assert_uint_le (record->call_sums.self_cpu_ns, record->call_sums.self_ns);
      seen->n_calls += record->call_sums.n_calls;
      seen->self_ns += record->call_sums.self_ns;
      seen->cpu_ns += record->call_sums.self_cpu_ns;
    }
}

/* The thread ran until 6000, and has slept since. */
static Seen
read_twice (Memory *memory)
{
  const WeftTask task = { .state = WEFT_SCHED_SLEEPING, .since_ns = 6000, .left_ns = 6000, .ran_ns = 4500 };
  WeftTableReader *reader = weft_table_reader_new (&memory->table, memory->nodes, CAPACITY, BEGAN_NS);
  Seen seen = { 0 };

  for (int is_last = 0; is_last < 2; is_last++)
    {
      const WeftTableVisit visit = { NOW_NS, NOW_NS, 1, &task, is_last, &seen.losses, extend, put, &seen };

      weft_table_reader_look (reader, &visit);
      weft_table_reader_store (reader, &visit);
    }
  weft_table_reader_free (reader);
  return seen;
}

START_TEST (sums_are_written_once_with_the_open_call)
{
  Memory memory = intact;
  const Seen seen = read_twice (&memory);

  ck_assert (!seen.losses.saw_damage);
  ck_assert_uint_eq (seen.n_calls, 8);
  ck_assert_uint_eq (seen.self_ns, NOW_NS - BEGAN_NS);
  ck_assert_uint_eq (seen.cpu_ns, 4500);
  ck_assert_uint_eq (seen.n_bars, 2);
}
END_TEST

START_TEST (impossible_value_is_damage)
{
  static const size_t places[] = {
    offsetof (Memory, table.n_nodes),        offsetof (Memory, table.bar_head),
    offsetof (Memory, nodes[3].parent),      offsetof (Memory, nodes[3].n_calls) + 4,
    offsetof (Memory, nodes[3].self_ns) + 4, offsetof (Memory, nodes[3].off_ns) + 4,
    offsetof (Memory, bars[0].node),         offsetof (Memory, bars[0].start_ns),
  };
  Memory memory = intact;
  Seen seen;

  memset ((guint8 *) &memory + places[_i], 0xff, 4);
  seen = read_twice (&memory);
  ck_assert (seen.losses.saw_damage);
  ck_assert_uint_le (seen.n_calls, 1);
}
END_TEST

START_TEST (scribbles_give_no_impossible_record)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (7);

  for (int round = 0; round < 3000; round++)
    {
      g_autofree Memory *memory = g_memdup2 (&intact, sizeof intact);

      for (int i = 0; i <= round % 40; i++)
        ((guint8 *) memory)[g_rand_int_range (random, 0, sizeof *memory)] = (guint8) g_rand_int (random);
      ck_assert_uint_lt (read_twice (memory).self_ns, G_GUINT64_CONSTANT (11000000000));
    }
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, sums_are_written_once_with_the_open_call);
  tcase_add_loop_test (tests, impossible_value_is_damage, 0, 8);
  tcase_add_test (tests, scribbles_give_no_impossible_record);
}

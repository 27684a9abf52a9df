/* The memory that a program shares with the collector: a ring of marks, and a table of calls. The input is
 * laid over both, and what is left of it is laid over them again between two readings. */
#include "collect/instrument/calls-table.h"
#include "collect/instrument/markers-ring.h"
#include "tests/fuzz/fuzz.h"

#define RING_BYTES 2048
#define N_NODES 16
#define BEGAN_NS 1000
#define NOW_NS 9000

typedef struct
{
  WeftCallNode nodes[N_NODES];
  WeftCallBar bars[N_NODES / WEFT_NODES_PER_BAR];
} Nodes;

typedef struct
{
  WeftAreaRing ring;
  WeftCallTable table;
  Nodes nodes;
  WeftEntry entries[8];
} Image;

void
fuzz_make_seeds (void)
{
  static const Image image = {
    { .head = 4 * sizeof (WeftEntry), .n_lost = 3, .tid = 7 },
    { .n_nodes = 4, .last_ns = 5000, .current = 2, .bar_head = 1 },
    { { [2] = { 0x100, WEFT_NODE_ROOT, 0, 1, 1000, 0, BEGAN_NS }, { 0x200, 2, 0, 7, 3000, 500, 4000 } },
      { { 4000, 5000, 3, 1 } } },
    { { 2000, 7, 1, WEFT_ENTRY_MARK },
      { 3000, 7, 2, WEFT_ENTRY_LOST },
      { 4000, 7, 0, WEFT_ENTRY_FLAG, 1, 8, 16 } },
  };
  const Image twice[] = { image, image };

  fuzz_add_seed (twice, sizeof twice);
}

static guint32
extend (gpointer data, guint32 caller, guint64 function, gint64 since_ns, gboolean may_wait)
{
  return may_wait && function % 2 != 0 ? 0 : caller + 2;
}

static void
check_record (gpointer data, const WeftRecord *record)
{
  if (record->type == WEFT_RECORD_CALL)
    g_assert (record->call.age_ns <= NOW_NS && record->call.length_ns <= NOW_NS - record->call.age_ns);
  else if (record->type == WEFT_RECORD_CALL_SUMS)
    g_assert (record->call_sums.self_cpu_ns <= record->call_sums.self_ns);
}

static void
drain (WeftRingReader *reader)
{
  WeftEntryStrings strings;
  const WeftEntry *entry;

  weft_ring_reader_refresh (reader);
  for (guint n_taken = 0; (entry = weft_ring_reader_peek (reader, BEGAN_NS, NOW_NS)) != NULL; n_taken++)
    {
      g_assert (entry->time_ns <= NOW_NS && n_taken <= RING_BYTES / sizeof *entry + 2);
      weft_ring_reader_take (reader, &strings);
    }
  weft_ring_reader_release (reader);
}

void
fuzz_one (const guint8 *data, gsize size)
{
  const WeftTask task = { .state = size % 2 ? WEFT_SCHED_RUNNING : WEFT_SCHED_SLEEPING,
                          .since_ns = 6000,
                          .left_ns = 6000,
                          .ran_ns = 4500 };
  /* Apart, so that ASan sees a step outside any of them. */
  g_autofree guint8 *bytes = g_malloc0 (RING_BYTES + WEFT_AREA_OVERHANG_BYTES);
  g_autofree Nodes *nodes = g_new0 (Nodes, 1);
  WeftCallTable table = { 0 };
  WeftAreaRing ring = { 0 };
  WeftTableReader *calls = weft_table_reader_new (&table, nodes->nodes, N_NODES, BEGAN_NS);
  WeftCallLosses losses = { 0 };
  WeftRingReader marks;

  for (gsize at = 0; at + sizeof (Image) <= size; at += sizeof (Image))
    {
      const WeftTableVisit visit = { NOW_NS,  NOW_NS, 1,           &task, at + 2 * sizeof (Image) > size,
                                     &losses, extend, check_record };
      Image image;

      memcpy (&image, data + at, sizeof image);
      ring = image.ring;
      table = image.table;
      *nodes = image.nodes;
      if (at == 0)
        weft_ring_reader_init (&marks, &ring, bytes, RING_BYTES);
      memcpy (bytes + marks.tail % RING_BYTES, image.entries, sizeof image.entries);
      drain (&marks);
      weft_table_reader_look (calls, &visit);
      weft_table_reader_store (calls, &visit);
    }
  weft_table_reader_free (calls);
}

#include "collect/runtimes/go/sampler.h"

#include <string.h>

#include "collect/runtimes/go/walk.h"
#include "trace/util/hot-set.h"

#define WORD sizeof (guint64)
/* One sample reads this many, in a millisecond or two. Of more it takes every Nth, and others the next time.
 */
#define MAX_LOOKS 1024
#define MAX_GOROUTINES (1 << 26)
#define MAX_REMEMBERED (1 << 20)
#define MAX_BSS_BYTES (8 << 20)
#define MAX_CANDIDATES 4096
#define MAX_TRACES 16384
#define MAX_CHANNELS 4096
/* The stacks of one sample share these bytes. */
#define COPY_BYTES (8 << 20)
#define MAX_COPY_BYTES (64 << 10)
/* It may have gone this much deeper by the time that its stack is read. */
#define SLACK_BYTES 2048

/* Values of g.atomicstatus, which Go has never renumbered. */
#define STATUS_SCANNED 0x1000
enum
{
  STATUS_RUNNABLE = 1,
  STATUS_RUNNING = 2,
  STATUS_SYSCALL = 3,
  STATUS_WAITING = 4,
  STATUS_COPYING = 8,
  STATUS_PREEMPTED = 9,
  STATUS_LEAKED = 10,
};

/* What matters of a g. It is all zeros for one that is not alive. */
typedef struct
{
  guint64 id, status, n_runs, start_pc, bottom, top, sp, pc;
} G;

/* What the last look at one place in the list found. */
typedef struct
{
  guint64 id;
  guint64 object;
  GBytes *trace; /* a word that says whether it is cut, then addresses; NULL where no stack was read */
  gint64 since_ns;
  guint32 depth; /* in bytes */
  guint8 status, n_runs, state, wait;
} Slot;

typedef struct
{
  guint64 address;
  Slot *slot;
  G g;
  gboolean is_still;
  gboolean was_seen;
} Look;

typedef struct
{
  struct
  {
    guint64 start_pc;
    GBytes *trace;
    guint64 state;
    guint64 object;
  } key;
  WeftGoroutineFields fields;
} Tally;

struct WeftGoSampler
{
  WeftRuntimeHost *host;
  const WeftGoLayout *layout;
  guint64 bias;
  guint64 list; /* the address of runtime.allgs, or 0 */
  guint n_samples;
  GArray *slots;
  GHashTable *traces;   /* so that equal ones are one pointer */
  GHashTable *channels; /* on which a sender has waited */
  WeftGoStack stack;
};

static void
slot_clear (gpointer data)
{
  g_clear_pointer (&((Slot *) data)->trace, g_bytes_unref);
}

WeftGoSampler *
weft_go_sampler_new (WeftRuntimeHost *host, const WeftGoLayout *layout, guint64 bias)
{
  WeftGoSampler *self = g_new0 (WeftGoSampler, 1);

  self->host = host;
  self->layout = layout;
  self->bias = bias;
  self->slots = g_array_new (FALSE, TRUE, sizeof (Slot));
  g_array_set_clear_func (self->slots, slot_clear);
  self->traces = g_hash_table_new_full (g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);
  self->channels = g_hash_table_new (NULL, NULL);
  return self;
}

void
weft_go_sampler_free (WeftGoSampler *self)
{
  g_array_unref (self->slots);
  g_hash_table_unref (self->traces);
  g_hash_table_unref (self->channels);
  g_free (self);
}

static guint64
word_at (const guint8 *bytes, gsize offset)
{
  guint64 value;

  memcpy (&value, bytes + offset, WORD);
  return value;
}

static G
parse_g (const WeftGoLayout *layout, const guint8 *bytes)
{
  const guint32 status = (guint32) word_at (bytes, layout->status) & ~(guint32) STATUS_SCANNED;
  const G g = { word_at (bytes, layout->id),
                status,
                bytes[layout->n_runs],
                word_at (bytes, layout->start_pc),
                word_at (bytes, layout->stack),
                word_at (bytes, layout->stack + WORD),
                word_at (bytes, status == STATUS_SYSCALL ? layout->syscall_sp : layout->sp),
                word_at (bytes, status == STATUS_SYSCALL ? layout->syscall_pc : layout->pc) };
  const gboolean is_alive = (status >= STATUS_RUNNABLE && status <= STATUS_WAITING)
                            || (status >= STATUS_COPYING && status <= STATUS_LEAKED);

  return is_alive && g.id != 0 && g.bottom < g.top && g.top <= G_MAXINT64 ? g : (G){ 0 };
}

static GArray *
ranges_new (void)
{
  return g_array_new (FALSE, FALSE, sizeof (WeftMemoryRange));
}

static void
add_range (GArray *ranges, guint64 address, guint64 size)
{
  g_array_append_vals (ranges, &(WeftMemoryRange){ address, size }, 1);
}

/* Returns: (transfer full): the bytes of the @ranges, which it empties; or NULL. */
static guint8 *
gather (const WeftGoSampler *self, GArray *ranges)
{
  guint8 *bytes = ranges->len > 0
                      ? self->host->gather (self->host, (const WeftMemoryRange *) ranges->data, ranges->len)
                      : NULL;

  g_array_set_size (ranges, 0);
  return bytes;
}

/* Returns: (transfer full): the @size bytes at each of the @n addresses in @pointers, which may be NULL. */
static guint8 *
follow (const WeftGoSampler *self, const guint8 *pointers, guint n, gsize size)
{
  g_autoptr (GArray) ranges = ranges_new ();

  for (guint i = 0; pointers != NULL && i < n; i++)
    add_range (ranges, word_at (pointers, i * WORD), size);
  return gather (self, ranges);
}

static gboolean
is_slice (const guint8 *bytes)
{
  return word_at (bytes, 0) != 0 && word_at (bytes, 0) % WORD == 0 && word_at (bytes, WORD) > 0
         && word_at (bytes, WORD) <= word_at (bytes, 2 * WORD) && word_at (bytes, 2 * WORD) <= MAX_GOROUTINES;
}

/* It is the slice whose first element is the main goroutine. */
gboolean
weft_go_sampler_find_list (WeftGoSampler *self)
{
  const WeftGoRange bss = weft_go_table_bss (self->layout->table);
  const guint64 size = MIN (bss.end - bss.start, MAX_BSS_BYTES);
  g_autoptr (GArray) ranges = ranges_new ();
  g_autoptr (GArray) places = g_array_new (FALSE, FALSE, sizeof (guint64));
  g_autofree guint8 *variables = NULL;
  g_autofree guint8 *firsts = NULL;
  g_autofree guint8 *gs = NULL;

  if (self->list != 0 || size == 0)
    return self->list != 0;
  add_range (ranges, bss.start + self->bias, size);
  variables = gather (self, ranges);
  for (guint64 at = 0; variables != NULL && at + 3 * WORD <= size && places->len < MAX_CANDIDATES; at += WORD)
    if (is_slice (variables + at))
      {
        g_array_append_val (places, at);
        add_range (ranges, word_at (variables, at), WORD);
      }
  firsts = gather (self, ranges);
  gs = follow (self, firsts, places->len, self->layout->g_size);
  for (gsize i = 0; gs != NULL && i < places->len && self->list == 0; i++)
    {
      const G g = parse_g (self->layout, gs + i * self->layout->g_size);
      WeftGoFunction start;

      if (g.id == 1 && weft_go_table_find (self->layout->table, g.start_pc - self->bias, &start)
          && strcmp (start.name, "runtime.main") == 0)
        self->list = bss.start + self->bias + g_array_index (places, guint64, i);
    }
  return self->list != 0;
}

static gboolean
has_stack (const G *g)
{
  return g->status != STATUS_RUNNING && g->status != STATUS_COPYING && g->sp >= g->bottom && g->sp < g->top;
}

static gboolean
has_not_run (const Slot *slot, const G *g)
{
  return slot->id == g->id && slot->status == g->status && slot->n_runs == g->n_runs
         && (!has_stack (g) || slot->depth == (guint32) (g->top - g->sp));
}

/* Returns: (transfer full): Looks at every @stride-th goroutine. */
static GArray *
list_goroutines (WeftGoSampler *self, guint *stride)
{
  GArray *looks = g_array_new (FALSE, FALSE, sizeof (Look));
  g_autoptr (GArray) ranges = ranges_new ();
  const guint64 list = self->list;
  g_autofree guint8 *slice = follow (self, (const guint8 *) &list, 1, 3 * WORD);
  g_autofree guint8 *pointers = NULL;
  g_autofree guint8 *gs = NULL;
  guint length, first, n;

  if (slice == NULL || !is_slice (slice))
    return looks;
  length = (guint) word_at (slice, WORD);
  *stride = (length + MAX_LOOKS - 1) / MAX_LOOKS;
  first = self->n_samples++ % *stride;
  n = (length - first + *stride - 1) / *stride;
  for (gsize i = 0; i < (*stride > 1 ? n : 1); i++)
    add_range (ranges, word_at (slice, 0) + (first + i * *stride) * WORD, *stride > 1 ? WORD : n * WORD);
  pointers = gather (self, ranges);
  gs = follow (self, pointers, n, self->layout->g_size);
  g_array_set_size (self->slots, MAX (self->slots->len, MIN (length, MAX_REMEMBERED)));
  for (gsize i = 0; gs != NULL && i < n; i++)
    {
      Look look = { word_at (pointers, i * WORD),
                    &g_array_index (self->slots, Slot, (first + i * *stride) % MAX_REMEMBERED),
                    parse_g (self->layout, gs + i * self->layout->g_size) };

      look.was_seen = look.slot->id != 0;
      look.is_still = has_not_run (look.slot, &look.g);
      if (look.g.id != 0)
        g_array_append_val (looks, look);
    }
  return looks;
}

static GBytes *
intern_trace (WeftGoSampler *self, const WeftBacktrace *backtrace)
{
  guint64 words[1 + WEFT_MAX_STACK_DEPTH];
  g_autoptr (GBytes) trace = NULL;
  GBytes *known;

  words[0] = (guint64) backtrace->cut;
  memcpy (words + 1, backtrace->addresses, backtrace->depth * WORD);
  trace = g_bytes_new (words, (1 + backtrace->depth) * WORD);
  known = g_hash_table_lookup (self->traces, trace);
  if (known != NULL)
    return g_bytes_ref (known);
  if (g_hash_table_size (self->traces) >= MAX_TRACES)
    g_hash_table_remove_all (self->traces);
  g_hash_table_add (self->traces, g_bytes_ref (trace));
  return g_steal_pointer (&trace);
}

static WeftGoroutineState
state_of (const G *g, const WeftGoStack *stack)
{
  if (g->status == STATUS_RUNNABLE || g->status == STATUS_PREEMPTED)
    return WEFT_GOROUTINE_RUNNABLE;
  if (g->status == STATUS_SYSCALL)
    return WEFT_GOROUTINE_IN_SYSCALL;
  if (g->status == STATUS_RUNNING || g->status == STATUS_COPYING || (stack != NULL && !stack->is_parked))
    return WEFT_GOROUTINE_RUNNING;
  return stack != NULL && stack->wait == WEFT_GO_SEND ? WEFT_GOROUTINE_SENDING : WEFT_GOROUTINE_PARKED;
}

/* The copy counts only if the goroutine was the same just before it and just after. */
static void
take_stack (WeftGoSampler *self, Look *look, const G *after, WeftStackCopy copy, gint64 now_ns)
{
  const G *g = &look->g;
  const WeftGoContext context = { g->pc, g->sp, g->top, self->bias, copy };
  const gboolean is_read = has_stack (g) && memcmp (g, after, sizeof *g) == 0
                           && weft_go_walk (self->layout, &context, &self->stack);
  const WeftGoroutineState state = state_of (g, is_read ? &self->stack : NULL);
  const gboolean waits = is_read && (state == WEFT_GOROUTINE_PARKED || state == WEFT_GOROUTINE_SENDING);

  slot_clear (look->slot);
  *look->slot =
      (Slot){ g->id,
              waits ? self->stack.object : 0,
              is_read && state != WEFT_GOROUTINE_RUNNING ? intern_trace (self, &self->stack.backtrace) : NULL,
              look->is_still ? look->slot->since_ns : now_ns,
              (guint32) (g->top - g->sp),
              (guint8) g->status,
              (guint8) g->n_runs,
              state,
              waits ? self->stack.wait : WEFT_GO_OTHER };
  if (state != WEFT_GOROUTINE_SENDING)
    return;
  if (g_hash_table_size (self->channels) >= MAX_CHANNELS)
    g_hash_table_remove_all (self->channels);
  g_hash_table_add (self->channels, GSIZE_TO_POINTER (look->slot->object));
}

static WeftMemoryRange
choose_copy (const G *g, guint64 max_size)
{
  const guint64 start = has_stack (g) ? g->sp - MIN (g->sp - g->bottom, SLACK_BYTES)
                                      : g->top - MIN (g->top - g->bottom, max_size);

  return (WeftMemoryRange){ start, MIN (g->top - start, max_size) };
}

/* A goroutine that has not run has the stack that it had. The others are read anew, and count as they are
 * then: to keep only those that are still where they were would lose the short waits. A retry is for those
 * whose stacks had moved or grown out of the copy. */
static gboolean
read_stacks (WeftGoSampler *self, GArray *looks, gboolean is_retry, gint64 now_ns)
{
  const guint g_size = self->layout->g_size;
  const guint64 max_size = MIN (COPY_BYTES / looks->len, MAX_COPY_BYTES);
  g_autoptr (GPtrArray) moved = g_ptr_array_new ();
  g_autoptr (GArray) ranges = ranges_new ();
  g_autofree guint8 *bytes = NULL;
  gsize at = 0;

  for (Look *look = (Look *) looks->data, *end = look + looks->len; look < end; look++)
    if (look->g.id != 0
        && ((!look->is_still && !is_retry)
            || (look->slot->trace == NULL && look->slot->state != WEFT_GOROUTINE_RUNNING)))
      {
        const WeftMemoryRange copy = choose_copy (&look->g, max_size);

        g_ptr_array_add (moved, look);
        add_range (ranges, look->address, g_size);
        g_array_append_val (ranges, copy);
        add_range (ranges, look->address, g_size);
      }
  bytes = gather (self, ranges);
  for (guint i = 0; bytes != NULL && i < moved->len; i++)
    {
      Look *look = moved->pdata[i];
      const WeftMemoryRange copy = choose_copy (&look->g, max_size);
      const G after = parse_g (self->layout, bytes + at + g_size + copy.size);

      look->g = parse_g (self->layout, bytes + at);
      look->is_still = look->is_still && has_not_run (look->slot, &look->g);
      if (look->g.id != 0)
        take_stack (self, look, &after, (WeftStackCopy){ copy.address, bytes + at + g_size, copy.size },
                    now_ns);
      at += g_size + copy.size + g_size;
    }
  return bytes != NULL || moved->len == 0;
}

static guint
hash_tally (gconstpointer key)
{
  return weft_hash_words (key, sizeof ((const Tally *) key)->key);
}

static gboolean
tallies_equal (gconstpointer left, gconstpointer right)
{
  return memcmp (left, right, sizeof ((const Tally *) left)->key) == 0;
}

/* Most goroutines wait for work, each on a channel of its own, so only a channel that fills is told apart. */
static void
count (const WeftGoSampler *self, GHashTable *tallies, const Look *look, guint weight, gint64 now_ns)
{
  const Slot *slot = look->slot;
  const gboolean matters = slot->wait != WEFT_GO_RECEIVE
                           || g_hash_table_contains (self->channels, GSIZE_TO_POINTER (slot->object));
  const Tally wanted = { { look->g.start_pc, slot->trace, slot->state, matters ? slot->object : 0 } };
  Tally *tally = g_hash_table_lookup (tallies, &wanted);

  if (tally == NULL)
    g_hash_table_add (tallies, tally = g_memdup2 (&wanted, sizeof wanted));
  tally->fields.count += weight;
  tally->fields.n_still += look->is_still ? weight : 0;
  tally->fields.n_moved += look->was_seen && !look->is_still ? weight : 0;
  tally->fields.stood_ns = MAX (tally->fields.stood_ns, (guint64) (now_ns - slot->since_ns));
}

static void
put_tally (WeftGoSampler *self, Tally *tally, gint64 length_ns)
{
  WeftBacktrace *backtrace = &self->stack.backtrace;
  gsize size = 0;
  const guint64 *words = tally->key.trace != NULL ? g_bytes_get_data (tally->key.trace, &size) : NULL;
  WeftGoFunction start;
  guint64 entry = 0;

  backtrace->depth = words != NULL ? (guint) (size / WORD - 1) : 0;
  backtrace->cut = words == NULL || words[0] != 0;
  if (words != NULL)
    memcpy (backtrace->addresses, words + 1, size - WORD);
  /* One that stands for a thread of C code has no start function. */
  if (weft_go_table_find (self->layout->table, tally->key.start_pc - self->bias, &start))
    entry = weft_go_table_unwrap (self->layout->table, &start) + self->bias;
  else if (words == NULL)
    return;
  tally->fields.length_ns = (guint64) length_ns;
  tally->fields.state = tally->key.state;
  tally->fields.address = tally->key.object;
  self->host->put_goroutines (self->host, entry, backtrace, &tally->fields);
}

void
weft_go_sampler_take (WeftGoSampler *self, gint64 now_ns, gint64 length_ns)
{
  g_autoptr (GHashTable) tallies = g_hash_table_new_full (hash_tally, tallies_equal, g_free, NULL);
  guint stride = 1;
  g_autoptr (GArray) looks = list_goroutines (self, &stride);
  GHashTableIter iter;
  Tally *tally;

  if (looks->len == 0 || !read_stacks (self, looks, FALSE, now_ns)
      || !read_stacks (self, looks, TRUE, now_ns))
    return;
  for (guint i = 0; i < looks->len; i++)
    if (g_array_index (looks, Look, i).g.id != 0)
      count (self, tallies, &g_array_index (looks, Look, i), stride, now_ns);
  for (g_hash_table_iter_init (&iter, tallies); g_hash_table_iter_next (&iter, (gpointer *) &tally, NULL);)
    put_tally (self, tally, length_ns);
}

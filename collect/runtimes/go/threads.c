#include "collect/runtimes/go/threads.h"

#include <string.h>

#include "collect/runtimes/go/walk.h"

#define WORD sizeof (guint64)
#define MAX_BSS_BYTES (8 << 20)
#define MAX_CANDIDATES 32768
#define MAX_THREADS 16384
#define MAX_TRAIL_BYTES (1 << 20)

#define X86_CALL 0xe8
#define X86_CALL_BYTES 5
#define ARM_CALL 0x25 /* the top six bits */
#define ARM_CALL_BYTES 4

typedef struct
{
  WeftNote note;
  WeftPeek *peek;
} Look;

static gboolean
read_or_clear (WeftNote *note, void *buffer, gsize size, guint64 address)
{
  if (weft_peek_read (((Look *) note)->peek, address, buffer, size))
    return TRUE;
  memset (buffer, 0, size);
  return FALSE;
}

#define weft_go_read read_or_clear
#include "collect/runtimes/go/trail.h"

struct WeftGoThreads
{
  WeftRuntimeHost *host;
  const WeftGoLayout *layout;
  guint64 bias;
  WeftGoShape shape;
  gboolean is_published;
  GArray *lists;  /* guint64: the variables that point to an m, among them runtime.allm; NULL until needed */
  GHashTable *ms; /* by tid; only a hint */
  WeftGoStack callers;
};

WeftGoThreads *
weft_go_threads_new (WeftRuntimeHost *host, const WeftGoLayout *layout, guint64 bias)
{
  WeftGoThreads *self = g_new (WeftGoThreads, 1);

  *self = (WeftGoThreads){ host, layout, bias, layout->shape, .ms = g_hash_table_new (NULL, NULL) };
  self->shape.text += bias;
  return self;
}

void
weft_go_threads_free (WeftGoThreads *self)
{
  g_clear_pointer (&self->lists, g_array_unref);
  g_hash_table_unref (self->ms);
  g_free (self);
}

void
weft_go_threads_publish (WeftGoThreads *self)
{
  WeftRuntimeSetup setup = { WEFT_PART_OF_GO };

  if (self->is_published)
    return;
  if (self->layout->g_in_tls_at != 0)
    self->shape.g_in_tls = weft_peek_u64 (self->host->peek, self->layout->g_in_tls_at + self->bias);
  if (self->shape.g_in_tls == 0 || !self->layout->has_threads)
    return;
  memcpy (setup.words, &self->shape, sizeof self->shape);
  self->host->publish (self->host, &setup);
  self->is_published = TRUE;
}

/* Replaces each of the @n @pointers with the word at @offset from it. */
static gboolean
follow (const WeftGoThreads *self, guint64 *pointers, guint n, guint64 offset)
{
  g_autofree WeftMemoryRange *ranges = g_new (WeftMemoryRange, n);
  g_autofree guint8 *words = NULL;

  for (guint i = 0; i < n; i++)
    ranges[i] = (WeftMemoryRange){ pointers[i] + offset, WORD };
  words = n > 0 ? self->host->gather (self->host, ranges, n) : NULL;
  if (words != NULL)
    memcpy (pointers, words, n * WORD);
  return words != NULL;
}

/* An m is what its own g0 points back to. */
static void
find_lists (WeftGoThreads *self)
{
  const WeftGoRange bss = weft_go_table_bss (self->layout->table);
  const WeftMemoryRange range = { bss.start + self->bias, MIN (bss.end - bss.start, MAX_BSS_BYTES) };
  g_autofree guint64 *variables = (guint64 *) self->host->gather (self->host, &range, 1);
  g_autofree guint *places = g_new (guint, MAX_CANDIDATES);
  g_autofree guint64 *pointers = g_new (guint64, MAX_CANDIDATES);
  guint n = 0;

  for (guint i = 0; variables != NULL && i < range.size / WORD && n < MAX_CANDIDATES; i++)
    if (variables[i] >= WEFT_PEEK_PAGE_BYTES && variables[i] % WORD == 0)
      {
        places[n] = i;
        pointers[n++] = variables[i];
      }
  if (!follow (self, pointers, n, self->shape.m_g0) || !follow (self, pointers, n, self->shape.g_m))
    return;
  self->lists = g_array_new (FALSE, FALSE, WORD);
  for (guint i = 0; i < n; i++)
    if (pointers[i] == variables[places[i]])
      g_array_append_vals (self->lists, &(guint64){ range.address + places[i] * WORD }, 1);
}

static guint64
recall_m (const WeftGoThreads *self, pid_t tid)
{
  const guint64 m = GPOINTER_TO_SIZE (g_hash_table_lookup (self->ms, GINT_TO_POINTER (tid)));

  return weft_peek_u64 (self->host->peek, m + self->layout->m_tid) == (guint64) tid ? m : 0;
}

/* Each list is a tail of runtime.allm. */
static guint64
find_m (WeftGoThreads *self, pid_t tid)
{
  WeftPeek *peek = self->host->peek;
  guint n_left = MAX_THREADS;

  if (self->lists == NULL)
    find_lists (self);
  if (g_hash_table_size (self->ms) > MAX_THREADS)
    g_hash_table_remove_all (self->ms);
  for (guint i = 0; self->lists != NULL && i < self->lists->len && recall_m (self, tid) == 0; i++)
    for (guint64 m = weft_peek_u64 (peek, g_array_index (self->lists, guint64, i)); m != 0 && n_left > 0;
         m = weft_peek_u64 (peek, m + self->layout->m_next), n_left--)
      {
        const guint32 owner = weft_peek_u32 (peek, m + self->layout->m_tid);

        /* One that served a thread of C code keeps that thread's id. */
        if (weft_peek_u64 (peek, m + self->shape.m_current) != 0)
          g_hash_table_insert (self->ms, GUINT_TO_POINTER (owner), GSIZE_TO_POINTER (m));
      }
  return recall_m (self, tid);
}

static void
take_note (WeftGoThreads *self, pid_t tid, WeftNote *note)
{
  const guint64 m = find_m (self, tid);
  gboolean has_more;

  memcpy (note->setup.words, &self->shape, sizeof self->shape);
  has_more = m != 0 && weft_go_begin (note, weft_go_word (note, m + self->shape.m_g0));
  for (guint i = 0; i < WEFT_GO_STEPS_PER_CALL * WEFT_GO_STEPS_PER_CALL && has_more; i++)
    has_more = weft_go_step (note);
}

static gboolean
find_function (const WeftGoThreads *self, guint64 address, WeftGoFunction *function)
{
  return weft_go_table_find (self->layout->table, address - self->bias, function);
}

/* Whether the instruction that ends with the byte at @address calls @callee. */
static gboolean
is_call_of (const WeftGoThreads *self, guint64 address, const WeftGoFunction *callee)
{
  const gboolean is_arm = self->layout->has_link_register;
  const guint size = is_arm ? ARM_CALL_BYTES : X86_CALL_BYTES;
  const guint8 *code = weft_image_data (self->layout->image, address + 1 - self->bias - size, size);
  WeftGoFunction called;
  guint32 word;

  if (code == NULL)
    return FALSE;
  memcpy (&word, code + size - sizeof word, sizeof word);
  if (is_arm ? word >> 26 != ARM_CALL : code[0] != X86_CALL)
    return FALSE;
  address += is_arm ? 1 - ARM_CALL_BYTES + (gint64) (gint32) (word << 6) / 16 : 1 + (gint64) (gint32) word;
  /* A prologue may call morestack_noctxt, which jumps to morestack. */
  return find_function (self, address, &called) && g_str_has_prefix (called.name, callee->name);
}

/* The scheduler runs on the system stack of the goroutine that gave the thread up, also once it has chosen
 * the next one. */
static gboolean
has_chosen_another (const WeftGoThreads *self, const WeftBacktrace *native)
{
  WeftGoFunction function;

  for (guint i = 0; i < native->depth; i++)
    if (find_function (self, native->addresses[i], &function)
        && (strcmp (function.name, "runtime.execute") == 0
            || strcmp (function.name, "runtime.coroswitch_m") == 0))
      return TRUE;
  return FALSE;
}

/* Walks a stack that has nothing but the words of the @note. */
static void
walk_note (WeftGoThreads *self, const __u64 *note, guint n_words)
{
  const guint64 size = MIN (note[n_words - 1] >> WEFT_GO_PLACE_SHIFT, MAX_TRAIL_BYTES) + WORD;
  g_autofree guint8 *bytes = g_malloc0 (size);
  const WeftGoContext context = { note[WEFT_GO_NOTE_PC],   0,   G_MAXINT64, self->bias, { 0, bytes, size },
                                  note[WEFT_GO_NOTE_LINK], TRUE };

  for (guint i = WEFT_GO_NOTE_RETURNS; i < n_words; i++)
    if (note[i] >> WEFT_GO_PLACE_SHIFT <= size - WORD)
      memcpy (bytes + (note[i] >> WEFT_GO_PLACE_SHIFT), &(guint64){ self->shape.text + (guint32) note[i] },
              WORD);
  weft_go_walk (self->layout, &context, &self->callers);
}

/* Adds the frames beyond the function that changed stacks, if the first of them did call it. */
static gboolean
add_callers (WeftGoThreads *self, const WeftGoFunction *last, const __u64 *note, guint n_words,
             WeftMixedStack *out)
{
  const WeftBacktrace *callers = &self->callers.backtrace;
  WeftGoFunction function;
  guint first;

  if (n_words <= WEFT_GO_NOTE_RETURNS)
    return FALSE;
  walk_note (self, note, n_words);
  if (callers->depth == 0 || !find_function (self, callers->addresses[0], &function))
    return FALSE;
  first = function.is_stand_in;
  if (first == callers->depth || !is_call_of (self, callers->addresses[first], last))
    return FALSE;
  out->cut = !find_function (self, callers->addresses[callers->depth - 1], &function)
             || !weft_go_function_begins_stack (&function);
  for (guint i = first; i < callers->depth; i++)
    weft_mixed_stack_add (out, (WeftMixedFrame){ callers->addresses[i] });
  return TRUE;
}

gboolean
weft_go_threads_stack (WeftGoThreads *self, const WeftStackSight *sight, WeftMixedStack *out)
{
  const WeftBacktrace *native = sight->backtrace;
  WeftGoFunction last;
  const gboolean has_callers = self->layout->has_threads
                               && find_function (self, native->addresses[native->depth - 1], &last)
                               && last.moves_sp && !has_chosen_another (self, native);
  g_autofree Look *look = NULL;

  out->cut = native->cut;
  for (guint i = 0; i < native->depth; i++)
    weft_mixed_stack_add (out, (WeftMixedFrame){ native->addresses[i] });
  if (sight->note != NULL)
    {
      if (has_callers)
        add_callers (self, &last, sight->note, sight->n_words, out);
      return TRUE;
    }
  /* The scheduler waits only once it has let go of the goroutine. */
  if (!has_callers || !native->cut)
    return FALSE;
  look = g_new0 (Look, 1);
  look->peek = self->host->peek;
  take_note (self, sight->tid, &look->note);
  return add_callers (self, &last, look->note.words, (guint) look->note.n_words, out);
}

/* The reader of HotSpot, on any layout and any memory. An input is the layout, a note, and the memory, which
 * repeats through the address space. */
#include "collect/runtimes/hotspot/reader.h"
#include "tests/fuzz/fuzz.h"

#define MAX_PAGES 64
#define N_WORDS 8
#define SEED_WORDS 512

typedef struct
{
  WeftJvmLayout layout;
  __u64 words[N_WORDS];
} Head;

typedef struct
{
  const guint8 *bytes;
  gsize size;
} Memory;

/* Small offsets, and words that are both short lengths and addresses beyond the first page. */
void
fuzz_make_seeds (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (guint version = WEFT_JVM_FIRST_VERSION; version <= WEFT_JVM_LAST_VERSION; version++)
    {
      struct
      {
        Head head;
        guint64 memory[SEED_WORDS];
      } seed = { { { { { 0x1000, 0x2000, 0x3000 },
                       { 0x1000, 0x1000, 0x1000 },
                       0x4000,
                       0x1000,
                       0x800,
                       .threads = 0x1000,
                       .body_bytes = 64,
                       .symbol_hash = 2,
                       .segment_shift = 7,
                       .has_still_objects = TRUE },
                     version,
                     .place_bytes = 16,
                     .place_scope = 8,
                     .symbol_length = 4,
                     .symbol_text = 1 },
                   { 0x1000 + WEFT_JVM_INTERPRETED, 1, 0x2000, WEFT_JVM_BETWEEN_CALLS,
                     0x3000 + WEFT_JVM_STUB } } };

      for (guint i = 0; i < SEED_WORDS; i++)
        seed.memory[i] =
            (guint64) (version % 2) << 32 | (guint64) g_rand_int_range (random, 0x200, 0x800) * 8;
      fuzz_add_seed (&seed, sizeof seed);
    }
}

static gboolean
read_page (gpointer data, guint64 address, void *page)
{
  const Memory *memory = data;

  for (gsize done = 0, length; done < WEFT_PEEK_PAGE_BYTES; done += length)
    {
      const gsize offset = (address + done) % memory->size;

      length = MIN (memory->size - offset, WEFT_PEEK_PAGE_BYTES - done);
      memcpy ((guint8 *) page + done, memory->bytes + offset, length);
    }
  return TRUE;
}

static void
check_name (WeftRuntimeHost *host, pid_t tid, const char *name)
{
  g_assert (g_utf8_validate (name, -1, NULL));
}

static void
check_limit (WeftRuntimeHost *host, const char *text)
{
  check_name (host, 0, text);
}

static void
check_stack (WeftJvm *jvm, const WeftStackSight *sight)
{
  static WeftMixedStack stack;

  stack.depth = 0;
  weft_jvm_stack (jvm, sight, &stack);
  for (guint i = 0; i < stack.depth; i++)
    check_name (NULL, 0, stack.frames[i].function);
}

void
fuzz_one (const guint8 *data, gsize size)
{
  static const WeftBacktrace no_frames;
  g_autoptr (WeftPeek) peek = weft_peek_new ();
  WeftRuntimeHost host = { .peek = peek, .name_thread = check_name, .add_limit = check_limit };
  WeftRuntimeWait wait = { 0 };
  Memory memory;
  WeftJvm *jvm;
  Head head;
  pid_t tid;

  if (size < sizeof head + sizeof (guint64) * N_WORDS)
    return;
  memcpy (&head, data, sizeof head);
  memory = (Memory){ data + sizeof head, size - sizeof head };
  head.layout.place_bytes = MAX (head.layout.place_bytes, 1);
  tid = (pid_t) head.words[N_WORDS - 1];
  jvm = weft_jvm_new (&host, &head.layout);
  weft_peek_begin (peek, read_page, &memory, MAX_PAGES);
  check_stack (jvm, &(WeftStackSight){ &no_frames, head.words, N_WORDS });
  weft_peek_begin (peek, read_page, &memory, MAX_PAGES);
  check_stack (jvm, &(WeftStackSight){ &no_frames, .tid = tid });
  weft_peek_begin (peek, read_page, &memory, MAX_PAGES);
  weft_jvm_locks_describe (jvm->locks, &(WeftWaitSight){ 1, .words = head.words }, &wait);
  weft_jvm_locks_describe (jvm->locks, &(WeftWaitSight){ 1, TRUE, tid }, &wait);
  weft_jvm_threads_find_owner (jvm->threads, head.words[0]);
  weft_peek_begin (peek, read_page, &memory, MAX_PAGES);
  weft_jvm_threads_name (jvm->threads);
  weft_jvm_frames_learn (jvm->frames, memory.bytes, memory.size);
  weft_jvm_free (jvm);
}

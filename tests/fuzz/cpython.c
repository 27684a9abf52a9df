/* The reader of CPython. The input is a byte for the version, and then the process's memory. */
#include "collect/runtimes/cpython/code.h"
#include "collect/runtimes/cpython/layout.h"
#include "tests/fuzz/fuzz.h"

#define BASE WEFT_PEEK_PAGE_BYTES
#define FIRST_MINOR 9
#define LAST_FIXED_MINOR 12
#define N_MINORS 6
#define TID 7
#define MAX_PAGES 64

/* Where a seed has each structure. */
typedef enum
{
  AT_INTERPRETER = 64,
  AT_THREAD = 192,
  AT_CFRAME = 384,
  AT_FRAME = 448,
  AT_CODE = 896,
  AT_TEXT = 1152,
  AT_TABLE = 1280,
  AT_TYPE = 1344,
  AT_TYPE_NAME = 1400,
  SEED_BYTES = 2048,
} Place;

typedef struct
{
  const guint8 *bytes;
  gsize size;
} Memory;

static gboolean
read_page (gpointer data, guint64 address, void *page)
{
  const Memory *memory = data;

  if (address - BASE >= memory->size)
    return FALSE;
  memset (page, 0, WEFT_PEEK_PAGE_BYTES);
  memcpy (page, memory->bytes + (address - BASE),
          MIN (WEFT_PEEK_PAGE_BYTES, memory->size - (address - BASE)));
  return TRUE;
}

static void
publish (WeftRuntimeHost *host, const WeftRuntimeSetup *setup)
{
}

static void
forget (WeftRuntimeHost *host)
{
}

static void
name_thread (WeftRuntimeHost *host, pid_t tid, const char *name)
{
  g_assert (g_utf8_validate (name, -1, NULL));
}

/* The versions that describe themselves borrow the offsets of the last that does not. */
static WeftPyLayout
make_layout (guint minor)
{
  WeftPyLayout layout;

  weft_py_layout_init (&layout, 0x030000f0 | MIN (minor, LAST_FIXED_MINOR) << 16, NULL);
  layout.shape.minor = minor;
  layout.shape.interpreters = BASE;
  layout.shape.code_type = BASE + AT_TYPE;
  layout.thread_tid = layout.shape.thread_id + sizeof (guint64);
  return layout;
}

/* Returns the number of frames that it found. */
static guint
read_process (guint minor, Memory *memory)
{
  static WeftMixedStack stack;
  static const WeftBacktrace native = { FALSE, 2, { BASE, 0 } };
  const WeftRuntimeOps *ops = &weft_cpython_ops;
  const WeftPyLayout layout = make_layout (minor);
  g_autoptr (WeftModuleCache) modules = weft_module_cache_new ();
  g_autoptr (WeftAddressSpace) space = weft_address_space_new (modules, 0);
  g_autoptr (WeftPeek) peek = weft_peek_new ();
  WeftRuntimeHost host = { TID, space, peek, publish, forget, name_thread };
  gpointer reader = ops->open (&host, &layout, 0);

  weft_peek_begin (peek, read_page, memory, MAX_PAGES);
  ops->learn (reader, 0, memory->bytes, memory->size);
  stack.depth = 0;
  if (!ops->stack (reader, &(WeftStackSight){ &native, .tid = TID, .is_running = TRUE }, &stack))
    stack.depth = 0;
  for (guint i = 0; i < stack.depth; i++)
    g_assert (stack.frames[i].function == NULL
              || (g_utf8_validate (stack.frames[i].function, -1, NULL)
                  && g_utf8_validate (stack.frames[i].file, -1, NULL)));
  ops->wait (reader, &(WeftWaitSight){ BASE + 16, .is_live = TRUE, .tid = TID }, &(WeftRuntimeWait){ 0 });
  ops->poll (reader);
  ops->close (reader);
  return stack.depth;
}

static void
put (guint8 *memory, guint place, guint64 word)
{
  memcpy (memory + place, &word, sizeof word);
}

/* One thread in Thread._bootstrap, which waits on a semaphore as it enters a with block. */
static void
fill_seed (guint8 *memory, guint minor)
{
  const WeftPyLayout layout = make_layout (minor);
  const WeftPyShape *shape = &layout.shape;
  const char *name = minor < 11 ? "_bootstrap" : "Thread._bootstrap";

  put (memory, 0, BASE + AT_INTERPRETER);
  put (memory, 16, G_GUINT64_CONSTANT (1) << 32);
  put (memory, AT_INTERPRETER + shape->interpreter_threads, BASE + AT_THREAD);
  put (memory, AT_THREAD + layout.thread_tid, TID);
  put (memory, AT_THREAD + shape->thread_frame, BASE + (minor == 11 || minor == 12 ? AT_CFRAME : AT_FRAME));
  put (memory, AT_CFRAME + shape->cframe_frame, BASE + AT_FRAME);
  put (memory, AT_FRAME + shape->frame_code, BASE + AT_CODE);
  put (memory, AT_FRAME + shape->frame_instruction,
       minor < 11 ? 0 : BASE + AT_CODE + shape->code_instructions);
  put (memory, AT_CODE + shape->header - 8, BASE + AT_TYPE);
  put (memory, AT_CODE + shape->code_name, BASE + AT_TEXT);
  put (memory, AT_CODE + shape->code_file, BASE + AT_TEXT + (minor >= 13));
  put (memory, AT_CODE + shape->code_table, BASE + AT_TABLE);
  if (minor >= 11)
    put (memory, AT_CODE + shape->code_instructions, 53);
  put (memory, AT_TEXT + shape->header - 8, BASE + AT_TYPE);
  put (memory, AT_TEXT + shape->header, strlen (name));
  put (memory, AT_TEXT + shape->header + 16, 0x64);
  memcpy (memory + AT_TEXT + shape->string_ascii, name, strlen (name) + 1);
  put (memory, AT_TABLE + shape->header, 2);
  put (memory, AT_TABLE + shape->header + 16, 0x02e8);
  put (memory, AT_TYPE + shape->header + 8, BASE + AT_TYPE_NAME);
  memcpy (memory + AT_TYPE_NAME, "str", sizeof "str");
}

void
fuzz_make_seeds (void)
{
  for (guint i = 0; i < N_MINORS; i++)
    {
      guint8 seed[1 + SEED_BYTES] = { i };
      g_autofree guint8 *memory = g_malloc0 (SEED_BYTES);

      fill_seed (memory, FIRST_MINOR + i);
      g_assert (FIRST_MINOR + i > LAST_FIXED_MINOR
                || read_process (FIRST_MINOR + i, &(Memory){ memory, SEED_BYTES }) > 0);
      memcpy (seed + 1, memory, SEED_BYTES);
      fuzz_add_seed (seed, sizeof seed);
    }
}

void
fuzz_one (const guint8 *data, gsize size)
{
  g_autofree guint8 *bytes = size > 1 ? g_memdup2 (data + 1, size - 1) : NULL;
  WeftPyLayout described;

  if (bytes == NULL)
    return;
  if (size > WEFT_PY_DESCRIPTION_BYTES)
    weft_py_layout_init (&described, 0x030000f0 | (FIRST_MINOR + data[0] % N_MINORS) << 16, bytes);
  read_process (FIRST_MINOR + data[0] % N_MINORS, &(Memory){ bytes, size - 1 });
}

#include "tests/unit/collect/runtimes/go-program.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/runtimes/go/threads.h"

#define BASE 0x400000
#define TEXT AT (code)
#define FUNCTION_BYTES 64
#define FRAME_BYTES 24
#define N_FUNCTIONS 20
#define STACK_WORDS 16
#define TID 77
#define WRITES_SP 2
#define AT(member) (BASE + offsetof (Program, member))
#define IN_TABLE(member) (offsetof (Program, table.member) - offsetof (Program, table))
#define CODE(function, offset) (TEXT + (function) *FUNCTION_BYTES + (offset))

enum
{
  GOEXIT,
  GOPARK,
  CHANSEND,
  MAIN,
  SYSTEMSTACK,
  WORK,
  SEND, /* inlined into the one before */
  N_NAMES
};

typedef struct
{
  guint32 entry, name, unused[2], sp, file, line, n_tables, unit, start_line;
  guint8 id, flags, gap, n_data;
  guint32 tables[3], data[4];
} Function;

typedef struct
{
  guint64 bottom, top, sp, pc, syscall_sp, syscall_pc, status, id, start_pc, n_runs, fp, link, m;
} G;

typedef struct
{
  guint64 g0, current, tid, next, vdso_sp, vdso_pc;
} M;

typedef struct
{
  guint8 unused[23], kind;
  guint64 more[2], name, package, fields, n_fields, capacity;
} Struct;

typedef struct
{
  Elf64_Ehdr header;
  Elf64_Phdr segment;
  Elf64_Shdr sections[4];
  char section_names[40];
  struct
  {
    guint64 header[9];
    char names[N_NAMES][24];
    guint32 unit[2];
    char file[8];
    guint8 values[16];
    guint32 index[N_FUNCTIONS + 1][2];
    Function functions[N_FUNCTIONS];
  } table;
  guint8 code[N_FUNCTIONS][FUNCTION_BYTES];
  guint32 tree[4];
  guint64 module[48];
  Struct types[4]; /* g, its saved registers, m, and the pointer to that */
  guint64 fields[19][3];
  char field_names[20][16];
  guint64 allgs[3];
  guint64 allm;
  guint64 list[1 + GO_PROGRAM_N_WORKERS];
  G gs[1 + GO_PROGRAM_N_WORKERS];
  G g0;
  M m;
  guint64 stacks[1 + GO_PROGRAM_N_WORKERS][STACK_WORDS];
} Program;

static void
make_file (Program *self)
{
  static const char names[] = "\0.gopclntab\0.go.buildinfo";

  self->header = (Elf64_Ehdr){ { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
                               ET_EXEC,
                               EM_X86_64,
                               EV_CURRENT,
                               0,
                               offsetof (Program, segment),
                               offsetof (Program, sections),
                               0,
                               sizeof (Elf64_Ehdr),
                               sizeof (Elf64_Phdr),
                               1,
                               sizeof (Elf64_Shdr),
                               4,
                               1 };
  self->segment = (Elf64_Phdr){ PT_LOAD, PF_R | PF_W, 0, BASE, BASE, sizeof *self, sizeof *self };
  memcpy (self->section_names, names, sizeof names);
  self->sections[1] = (Elf64_Shdr){ 0, SHT_STRTAB, 0, 0, offsetof (Program, section_names), sizeof names };
  self->sections[2] =
      (Elf64_Shdr){ 1, SHT_PROGBITS, SHF_ALLOC, AT (table), offsetof (Program, table), sizeof self->table };
  self->sections[3] = (Elf64_Shdr){
    12, SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, AT (module), offsetof (Program, module), sizeof self->module
  };
  self->module[0] = AT (table);
  self->module[1] = AT (table.names);
  self->module[22] = TEXT;
  self->module[28] = AT (allgs);
  self->module[29] = AT (list);
  self->module[37] = AT (types);
  self->module[38] = AT (allgs);
  self->module[40] = AT (tree);
}

/* Each function has one frame size, and is all on line 7. The middle of the worker is inlined code. */
static void
make_table (Program *self)
{
  static const char *const names[] = { "runtime.goexit", "runtime.gopark",      "runtime.chansend",
                                       "runtime.main",   "runtime.systemstack", "main.work",
                                       "main.send" };
  const guint64 header[] = {
    0x08010000fffffff1, N_FUNCTIONS,     1, 0, IN_TABLE (names), IN_TABLE (unit), IN_TABLE (file),
    IN_TABLE (values),  IN_TABLE (index)
  };
  const guint8 values[] = {
    0, 2 * (FRAME_BYTES + 1), FUNCTION_BYTES, 0, 2, FUNCTION_BYTES, 0, 16, FUNCTION_BYTES, 0, 0, 16, 2, 16, 0
  };

  memcpy (self->table.header, header, sizeof header);
  memcpy (self->table.values, values, sizeof values);
  g_strlcpy (self->table.file, "a.go", sizeof self->table.file);
  for (guint i = 0; i < N_NAMES; i++)
    g_strlcpy (self->table.names[i], names[i], sizeof self->table.names[i]);
  self->tree[1] = SEND * sizeof self->table.names[0];
  for (guint32 i = 0; i <= N_FUNCTIONS; i++)
    {
      self->table.index[i][0] = i * FUNCTION_BYTES;
      self->table.index[i][1] = (guint32) (sizeof self->table.index + i * sizeof (Function));
    }
  for (guint32 i = 0; i < N_FUNCTIONS; i++)
    self->table.functions[i] = (Function){ i * FUNCTION_BYTES,
                                           MIN (i, SEND) * sizeof self->table.names[0],
                                           .sp = 1,
                                           .file = 4,
                                           .line = 7,
                                           .n_tables = 3,
                                           .flags = i == SYSTEMSTACK ? WRITES_SP : i == GOEXIT,
                                           .n_data = 4,
                                           .tables[2] = i == WORK ? 10 : 0 };
}

static void
make_types (Program *self)
{
  static const struct
  {
    const char *name;
    guint64 offset;
  } fields[] = {
    { "stack", offsetof (G, bottom) },
    { "sched", offsetof (G, sp) },
    { "syscallsp", offsetof (G, syscall_sp) },
    { "syscallpc", offsetof (G, syscall_pc) },
    { "atomicstatus", offsetof (G, status) },
    { "goid", offsetof (G, id) },
    { "startpc", offsetof (G, start_pc) },
    { "trackingSeq", offsetof (G, n_runs) },
    { "m", offsetof (G, m) },
    { "sp", 0 },
    { "pc", 8 },
    { "bp", offsetof (G, fp) - offsetof (G, sp) },
    { "lr", offsetof (G, link) - offsetof (G, sp) },
    { "g0", offsetof (M, g0) },
    { "curg", offsetof (M, current) },
    { "procid", offsetof (M, tid) },
    { "alllink", offsetof (M, next) },
    { "vdsoSP", offsetof (M, vdso_sp) },
    { "vdsoPC", offsetof (M, vdso_pc) },
    { "*runtime.g", 0 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (fields); i++)
    {
      self->field_names[i][1] =
          (char) g_strlcpy (self->field_names[i] + 2, fields[i].name, sizeof self->field_names[i] - 2);
      if (i < G_N_ELEMENTS (self->fields))
        memcpy (self->fields[i],
                (guint64[]){ AT (field_names) + i * sizeof self->field_names[i],
                             strcmp (fields[i].name, "m") == 0 ? AT (types[3]) : AT (types[1]),
                             fields[i].offset },
                sizeof self->fields[i]);
    }
  self->types[0] =
      (Struct){ .kind = 25, .name = AT (field_names[19]) - AT (types), .fields = AT (fields), .n_fields = 9 };
  self->types[1] = (Struct){ .kind = 25, .fields = AT (fields[9]), .n_fields = 4 };
  self->types[2] = (Struct){ .kind = 25, .fields = AT (fields[13]), .n_fields = 6 };
  self->types[3] = (Struct){ .package = AT (types[2]) };
}

/* It runs on its system stack for the first worker. */
static void
make_thread (Program *self)
{
  const gint32 distance = (gint32) (CODE (SYSTEMSTACK, 0) - CODE (GOPARK, 8));

  self->code[GOPARK][3] = 0xe8;
  memcpy (&self->code[GOPARK][4], &distance, sizeof distance);
  self->allm = self->g0.m = AT (m);
  self->m = (M){ AT (g0), AT (gs[1]), TID };
}

GByteArray *
go_program_new (void)
{
  Program *self = g_new0 (Program, 1);

  make_file (self);
  make_table (self);
  make_types (self);
  make_thread (self);
  self->allgs[0] = AT (list);
  self->allgs[1] = self->allgs[2] = G_N_ELEMENTS (self->list);
  for (guint64 i = 0; i < G_N_ELEMENTS (self->list); i++)
    {
      const guint64 bottom = AT (stacks) + i * sizeof self->stacks[i];

      self->list[i] = AT (gs) + i * sizeof (G);
      self->gs[i] = (G){ bottom,
                         bottom + sizeof self->stacks[i],
                         bottom,
                         CODE (GOPARK, 8),
                         .status = i == 0 ? 2 : 4,
                         .id = i + 1,
                         .start_pc = CODE (i == 0 ? MAIN : WORK, 0) };
      self->stacks[i][3] = CODE (CHANSEND, 8);
      self->stacks[i][7] = CODE (WORK, 20);
      self->stacks[i][8] = 0xc000;
      self->stacks[i][11] = CODE (GOEXIT, 1);
    }
  return g_byte_array_new_take ((guint8 *) self, sizeof *self);
}

gsize
go_program_heap (void)
{
  return offsetof (Program, gs);
}

typedef struct
{
  WeftRuntimeHost host;
  const WeftGoLayout *layout;
  const guint8 *memory;
  gsize size;
  GString *out;
} Host;

static guint8 *
gather (WeftRuntimeHost *host, const WeftMemoryRange *ranges, guint n_ranges)
{
  const Host *self = (const Host *) host;
  GArray *bytes = g_array_new (TRUE, TRUE, 1);

  for (const WeftMemoryRange *range = ranges; range < ranges + n_ranges; range++)
    if (range->size <= self->size && range->address - BASE <= self->size - range->size)
      g_array_append_vals (bytes, self->memory + (range->address - BASE), (guint) range->size);
    else
      g_array_set_size (bytes, bytes->len + (guint) range->size);
  return (guint8 *) g_array_free (bytes, FALSE);
}

static gboolean
read_page (gpointer data, guint64 address, void *page)
{
  const Host *self = data;

  if (address - BASE >= self->size)
    return FALSE;
  memset (page, 0, WEFT_PEEK_PAGE_BYTES);
  memcpy (page, self->memory + (address - BASE), MIN (self->size - (address - BASE), WEFT_PEEK_PAGE_BYTES));
  return TRUE;
}

static void
put_frames (const Host *self, const WeftBacktrace *backtrace)
{
  g_autoptr (GArray) frames = weft_source_frames_new ();

  for (guint i = 0; i < backtrace->depth; i++)
    weft_go_table_name (self->layout->table, backtrace->addresses[i], frames);
  for (guint i = 0; i < frames->len; i++)
    {
      const WeftSourceFrame *frame = &g_array_index (frames, WeftSourceFrame, i);

      g_string_append_printf (self->out, "%s %s@%s:%u", i > 0 ? " <" : "",
                              frame->function != NULL ? frame->function : "",
                              frame->file != NULL ? frame->file : "", frame->line);
    }
  g_string_append (self->out, backtrace->cut ? " ..." : "");
}

static void
put_goroutines (WeftRuntimeHost *host, guint64 start, const WeftBacktrace *backtrace,
                const WeftGoroutineFields *fields)
{
  const Host *self = (const Host *) host;
  WeftGoFunction function;

  g_string_append_printf (self->out, "%u %s:", (guint) fields->count,
                          weft_go_table_find (self->layout->table, start, &function) ? function.name : "");
  put_frames (self, backtrace);
  g_string_append_printf (self->out, ", state %u at %#x, %u still\n", (guint) fields->state,
                          (guint) fields->address, (guint) fields->n_still);
}

static void
sample (Host *host)
{
  WeftGoSampler *sampler = weft_go_sampler_new (&host->host, host->layout, 0);

  for (gint64 time_ns = 1; time_ns <= 2 && weft_go_sampler_find_list (sampler); time_ns++)
    weft_go_sampler_take (sampler, time_ns, 1);
  weft_go_sampler_free (sampler);
}

static void
look_at_thread (Host *host)
{
  g_autoptr (WeftPeek) peek = host->host.peek = weft_peek_new ();
  g_autofree WeftMixedStack *stack = g_new0 (WeftMixedStack, 1);
  WeftGoThreads *threads = weft_go_threads_new (&host->host, host->layout, 0);
  WeftBacktrace backtrace = { TRUE, 1, { CODE (SYSTEMSTACK, 8) } };

  weft_peek_begin (peek, read_page, host, G_MAXUINT8);
  if (weft_go_threads_stack (threads, &(WeftStackSight){ &backtrace, .tid = TID }, stack))
    {
      backtrace.cut = stack->cut;
      for (backtrace.depth = 0; backtrace.depth < stack->depth; backtrace.depth++)
        backtrace.addresses[backtrace.depth] = stack->frames[backtrace.depth].address;
    }
  put_frames (host, &backtrace);
  weft_go_threads_free (threads);
}

static char *
read_program (const guint8 *file, gsize size, const guint8 *memory, void (*look) (Host *host))
{
  const int fd = memfd_create ("program", MFD_CLOEXEC);
  g_autoptr (WeftImage) image = NULL;
  Host host = { { .gather = gather, .put_goroutines = put_goroutines }, NULL, memory, size };
  WeftGoLayout *layout;

  weft_image_init ();
  image = write (fd, file, size) > 0 ? weft_image_new (fd) : NULL;
  close (fd);
  host.layout = layout = image != NULL ? weft_go_layout_new (image) : NULL;
  if (layout == NULL)
    return NULL;
  host.out = g_string_new (NULL);
  look (&host);
  weft_go_layout_free (layout);
  return g_string_free (host.out, FALSE);
}

char *
go_program_sample (const guint8 *file, gsize size, const guint8 *memory)
{
  return read_program (file, size, memory, sample);
}

char *
go_program_thread (const guint8 *file, gsize size, const guint8 *memory)
{
  return read_program (file, size, memory, look_at_thread);
}

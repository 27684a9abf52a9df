#include "collect/runtimes/cpython/layout.h"

#include <string.h>

#define FIRST_MINOR 9
#define LAST_MINOR 14
#define FIRST_SELF_DESCRIBED 13
#define LEVEL_CANDIDATE 0xc /* structures still change in alphas and betas */
#define COOKIE "xdebugpy"
#define TYPE_INSTANCE_SIZE 16
#define MAX_STRUCT_BYTES 256

/* The same on x86-64 and aarch64. `interpreters` is counted from _PyRuntime. */
static const WeftPyLayout fixed[] = {
  { { 32, .minor = 9, .interpreter_threads = 8, .thread_id = 176, .thread_frame = 24, .frame_previous = 24,
      .frame_code = 32, .frame_instruction = 104, .code_name = 112, .code_file = 104, .code_table = 120,
      .code_first_line = 40, .string_ascii = 48, .string_wide = 72 },
    .frame_locals = 360 },
  { { 32, .minor = 10, .interpreter_threads = 8, .thread_id = 176, .thread_frame = 24, .frame_previous = 24,
      .frame_code = 32, .frame_instruction = 96, .code_name = 112, .code_file = 104, .code_table = 120,
      .code_first_line = 40, .string_ascii = 48, .string_wide = 72 },
    .frame_locals = 352 },
  { { 40, .minor = 11, .interpreter_threads = 16, .thread_id = 152, .thread_frame = 56, .cframe_frame = 8,
      .frame_previous = 48, .frame_code = 32, .frame_instruction = 56, .frame_is_entry = 68, .code_name = 128,
      .code_file = 112, .code_table = 136, .code_first_line = 72, .code_instructions = 184,
      .string_ascii = 48, .string_wide = 72 },
    .frame_locals = 72 },
  { { 40, .minor = 12, .interpreter_threads = 72, .thread_id = 136, .thread_frame = 56, .frame_previous = 8,
      .frame_instruction = 56, .frame_owner = 70, .code_name = 128, .code_file = 112, .code_table = 136,
      .code_first_line = 68, .code_version = 92, .code_instructions = 192, .string_ascii = 40,
      .string_wide = 56 },
    .thread_tid = 144,
    .frame_locals = 72 },
};

/* Where _Py_DebugOffsets has each offset, in 3.13 and 3.14. */
static const struct
{
  gsize field;
  guint16 places[LAST_MINOR - FIRST_SELF_DESCRIBED + 1];
} described[] = {
#define FIELD(name) G_STRUCT_OFFSET (WeftPyLayout, name)
  { FIELD (shape.header), { 352, 400 } },
  { FIELD (shape.interpreter_next), { 64, 64 } },
  { FIELD (shape.interpreter_threads), { 72, 72 } },
  { FIELD (shape.interpreter_freed), { 0, 160 } },
  { FIELD (shape.thread_next), { 168, 192 } },
  { FIELD (shape.thread_frame), { 184, 208 } },
  { FIELD (shape.thread_id), { 192, 216 } },
  { FIELD (thread_tid), { 200, 224 } },
  { FIELD (shape.frame_previous), { 232, 256 } },
  { FIELD (shape.frame_code), { 240, 264 } },
  { FIELD (shape.frame_instruction), { 248, 272 } },
  { FIELD (frame_locals), { 256, 280 } },
  { FIELD (shape.frame_owner), { 264, 288 } },
  { FIELD (shape.frame_copy), { 0, 304 } },
  { FIELD (shape.code_file), { 280, 320 } },
  { FIELD (shape.code_name), { 296, 336 } },
  { FIELD (shape.code_table), { 304, 344 } },
  { FIELD (shape.code_first_line), { 312, 352 } },
  { FIELD (shape.code_instructions), { 344, 384 } },
  { FIELD (shape.code_copies), { 0, 392 } },
  { FIELD (shape.string_ascii), { 560, 640 } },
};
#define PLACE_OF_FREE_THREADED 16
#define PLACE_OF_INTERPRETERS 40

static guint64
word_at (const guint8 *bytes, gsize place)
{
  guint64 word;

  memcpy (&word, bytes + place, sizeof word);
  return word;
}

static gboolean
read_description (WeftPyLayout *self, guint minor, const guint8 *bytes)
{
  WeftPyShape *shape = &self->shape;

  *self = (WeftPyLayout){ { word_at (bytes, PLACE_OF_INTERPRETERS), .minor = minor } };
  for (gsize i = 0; i < G_N_ELEMENTS (described); i++)
    {
      const guint place = described[i].places[minor - FIRST_SELF_DESCRIBED];
      const guint64 offset = place != 0 ? word_at (bytes, place) : 0;

      if (offset > G_MAXUINT16)
        return FALSE;
      G_STRUCT_MEMBER (guint16, self, described[i].field) = offset;
    }
  /* It leaves these out. */
  shape->code_version = shape->code_first_line + 24;
  shape->string_wide = shape->string_ascii + 16;
  shape->string_kind_bit = minor >= 14 && word_at (bytes, PLACE_OF_FREE_THREADED) != 0 ? 8 : 2;
  return memcmp (bytes, COOKIE, strlen (COOKIE)) == 0;
}

/* How much of a structure reaches past the last of its fields. */
static guint
span (guint a, guint b, guint c)
{
  return MAX (a, MAX (b, c)) / 8 * 8 + 8;
}

gboolean
weft_py_layout_init (WeftPyLayout *self, guint32 version, const guint8 *runtime)
{
  const guint minor = version >> 16 & 0xff;
  WeftPyShape *shape = &self->shape;

  if (version >> 24 != 3 || minor < FIRST_MINOR || minor > LAST_MINOR
      || (version >> 4 & 0xf) < LEVEL_CANDIDATE)
    return FALSE;
  if (minor < FIRST_SELF_DESCRIBED)
    {
      *self = fixed[minor - FIRST_MINOR];
      shape->header = 16;
      shape->thread_next = 8;
      shape->string_kind_bit = 2;
    }
  else if (runtime == NULL || !read_description (self, minor, runtime))
    return FALSE;
  shape->frame_bytes = span (shape->frame_instruction, shape->frame_owner, shape->frame_is_entry);
  shape->code_bytes = span (shape->code_table, shape->code_name, shape->code_copies);
  return MAX (shape->frame_bytes, shape->code_bytes) <= MAX_STRUCT_BYTES
         && shape->thread_id < MAX_STRUCT_BYTES && shape->thread_frame < shape->thread_id;
}

void
weft_py_layout_move (WeftPyLayout *self, guint64 bias)
{
  self->shape.interpreters += bias;
  self->shape.code_type += bias;
  self->loop_start += bias;
  self->loop_end += bias;
}

/* Py_Version came with 3.11. The versions before it are told by the functions that each has added. */
static guint32
read_version (const WeftImage *image)
{
  GElf_Sym symbol;
  const guint8 *bytes;

  if (weft_image_find_export (image, "Py_Version", &symbol))
    return (bytes = weft_image_data (image, symbol.st_value, sizeof (guint64))) != NULL ? word_at (bytes, 0)
                                                                                        : 0;
  if (weft_image_find_export (image, "Py_NewRef", &symbol))
    return 0x030a00f0;
  return weft_image_find_export (image, "PyCMethod_New", &symbol) ? 0x030900f0 : 0;
}

/* A build that traces references has two more words in every object, and so no size where a type has it. */
static gboolean
has_usual_objects (const WeftImage *image, guint64 type, guint header)
{
  const guint8 *size = weft_image_data (image, type + header + TYPE_INSTANCE_SIZE, sizeof (guint64));

  return size != NULL && word_at (size, 0) != 0;
}

static gboolean
read_layout (const WeftImage *image, WeftPyLayout *layout)
{
  GElf_Sym runtime, code_type;

  if (gelf_getclass (weft_image_elf (image)) != ELFCLASS64
      || !weft_image_find_export (image, "_PyRuntime", &runtime)
      || !weft_image_find_export (image, "PyCode_Type", &code_type)
      || !weft_py_layout_init (layout, read_version (image),
                               weft_image_data (image, runtime.st_value, WEFT_PY_DESCRIPTION_BYTES)))
    return FALSE;
  layout->shape.interpreters += runtime.st_value;
  layout->shape.code_type = code_type.st_value;
  return has_usual_objects (image, code_type.st_value, layout->shape.header);
}

gpointer
weft_py_layout_examine (const WeftImage *image, const char *path, char **limit)
{
  WeftPyLayout layout;
  GElf_Sym loop;

  if (!weft_image_find_export (image, "_PyEval_EvalFrameDefault", &loop))
    return NULL;
  if (read_layout (image, &layout))
    {
      layout.loop_start = loop.st_value;
      layout.loop_end = loop.st_value + loop.st_size;
      return g_memdup2 (&layout, sizeof layout);
    }
  *limit = g_strdup_printf (
      "Python functions have no names, because Weft reads only releases of CPython 3.%d to "
      "3.%d, and “%s” is none. A later one names them when started with PYTHONPERFSUPPORT=1.",
      FIRST_MINOR, LAST_MINOR, path);
  return NULL;
}

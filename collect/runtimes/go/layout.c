#include "collect/runtimes/go/layout.h"

#include <string.h>

#include "collect/runtimes/go/tls.h"

/* Bytes into the descriptor of a type, and of a struct. See internal/abi/type.go. */
#define TYPE_KIND 23
#define TYPE_NAME 40
#define POINTER_TARGET 48
#define STRUCT_FIELDS 56
#define STRUCT_BYTES 80
#define KIND_MASK 31
#define KIND_STRUCT 25
#define MAX_FIELDS 128

typedef struct
{
  guint64 name, type, offset;
} Field;

typedef struct
{
  const WeftImage *image;
  guint n_fields;
  Field fields[MAX_FIELDS];
} Struct;

/* A name is a byte of flags, its length, and its text. */
static gboolean
has_name (const WeftImage *image, guint64 address, const char *name)
{
  const gsize length = strlen (name);
  const guint8 *bytes = weft_image_data (image, address, 2 + length);

  return bytes != NULL && bytes[1] == length && memcmp (bytes + 2, name, length) == 0;
}

static gboolean
read_struct (const WeftImage *image, guint64 address, Struct *self)
{
  guint64 slice[2];
  guint64 words[3 * MAX_FIELDS];

  if (!weft_go_read_pointers (image, address + STRUCT_FIELDS, slice, 2) || slice[1] == 0
      || slice[1] > MAX_FIELDS || !weft_go_read_pointers (image, slice[0], words, 3 * (guint) slice[1]))
    return FALSE;
  self->image = image;
  self->n_fields = (guint) slice[1];
  memcpy (self->fields, words, self->n_fields * sizeof (Field));
  return TRUE;
}

static const Field *
find_field (const Struct *self, const char *name)
{
  for (guint i = 0; i < self->n_fields; i++)
    if (has_name (self->image, self->fields[i].name, name))
      return &self->fields[i];
  return NULL;
}

/* A type shares its name with the pointer to it. */
static gboolean
find_g (const WeftImage *image, WeftGoRange types, Struct *g)
{
  const guint8 *bytes = weft_image_data (image, types.start, types.end - types.start);
  guint32 name;

  for (guint64 at = 0; bytes != NULL && at + STRUCT_BYTES <= types.end - types.start; at += 8)
    {
      memcpy (&name, bytes + at + TYPE_NAME, sizeof name);
      if ((bytes[at + TYPE_KIND] & KIND_MASK) == KIND_STRUCT
          && has_name (image, types.start + name, "*runtime.g") && read_struct (image, types.start + at, g))
        return TRUE;
    }
  return FALSE;
}

static gboolean
find_offset (const Struct *in, const char *name, guint shift, __u64 *offset)
{
  const Field *field = find_field (in, name);

  *offset = field != NULL ? field->offset >> shift : 0;
  return field != NULL;
}

static gboolean
find_threads (WeftGoLayout *self, const Struct *g, const Struct *saved, guint shift)
{
  WeftGoShape *shape = &self->shape;
  const WeftGoRange text = weft_go_table_text (self->table);
  const Field *pointer = find_field (g, "m");
  guint64 type;
  __u64 sched;
  Struct m;

  *shape = (WeftGoShape){ .text = text.start,
                          .text_size = text.end - text.start,
                          .record_below_sp = self->has_link_register ? sizeof (guint64) : 0,
                          .g_stack = self->stack,
                          .g_sp = self->sp,
                          .g_pc = self->pc };
  if (pointer == NULL || !weft_go_read_pointers (self->image, pointer->type + POINTER_TARGET, &type, 1)
      || !read_struct (self->image, type, &m) || !find_offset (g, "m", shift, &shape->g_m)
      || !find_offset (g, "sched", shift, &sched) || !find_offset (saved, "bp", shift, &shape->g_fp)
      || !find_offset (saved, "lr", shift, &shape->g_link))
    return FALSE;
  shape->g_fp += sched;
  shape->g_link += sched;
  weft_go_find_tls (self);
  return find_offset (&m, "g0", shift, &shape->m_g0) && find_offset (&m, "curg", shift, &shape->m_current)
         && find_offset (&m, "vdsoSP", shift, &shape->m_vdso_sp)
         && find_offset (&m, "vdsoPC", shift, &shape->m_vdso_pc)
         && find_offset (&m, "procid", shift, &self->m_tid)
         && find_offset (&m, "alllink", shift, &self->m_next);
}

static gboolean
find_offsets (WeftGoLayout *self, const WeftImage *image)
{
  Struct g, saved;
  const struct
  {
    const Struct *in;
    const char *name;
    guint *offset;
  } wanted[] = {
    { &g, "stack", &self->stack },
    { &saved, "sp", &self->sp },
    { &saved, "pc", &self->pc },
    { &g, "syscallsp", &self->syscall_sp },
    { &g, "syscallpc", &self->syscall_pc },
    { &g, "atomicstatus", &self->status },
    { &g, "goid", &self->id },
    { &g, "startpc", &self->start_pc },
    { &g, "trackingSeq", &self->n_runs },
  };
  const Field *sched =
      find_g (image, weft_go_table_types (self->table), &g) ? find_field (&g, "sched") : NULL;
  guint shift;

  if (sched == NULL || !read_struct (image, sched->type, &saved) || saved.n_fields < 2)
    return FALSE;
  /* Go 1.18 keeps a flag in the lowest bit of each offset. */
  shift = saved.fields[1].offset == 2 * sizeof (guint64);
  for (gsize i = 0; i < G_N_ELEMENTS (wanted); i++)
    {
      const Field *field = find_field (wanted[i].in, wanted[i].name);
      guint64 offset;

      if (field == NULL)
        return FALSE;
      offset = (field->offset + (wanted[i].in == &saved ? sched->offset : 0)) >> shift;
      if (offset > WEFT_GO_MAX_G_BYTES - 2 * sizeof (guint64))
        return FALSE;
      *wanted[i].offset = (guint) offset;
      self->g_size = MAX (self->g_size, (guint) (offset + 2 * sizeof (guint64)));
    }
  self->has_threads = find_threads (self, &g, &saved, shift);
  return TRUE;
}

WeftGoLayout *
weft_go_layout_new (const WeftImage *image)
{
  WeftGoLayout self = { image, weft_go_table_new (image) };
  GElf_Ehdr header;

  self.has_link_register =
      gelf_getehdr (weft_image_elf (image), &header) != NULL && header.e_machine == EM_AARCH64;
  if (self.table == NULL || !find_offsets (&self, image))
    {
      weft_go_table_free (self.table);
      return NULL;
    }
  return g_memdup2 (&self, sizeof self);
}

void
weft_go_layout_free (WeftGoLayout *self)
{
  if (self == NULL)
    return;
  weft_go_table_free (self->table);
  g_free (self);
}

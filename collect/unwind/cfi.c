#include "collect/unwind/cfi.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "collect/symbols/debug-file.h"
#include "collect/symbols/go-table.h"
#include "collect/symbols/ranges.h"
#include "collect/unwind/inference.h"
#include "collect/unwind/unwind.h"

#if defined(__x86_64__)
#define NATIVE_MACHINE EM_X86_64
#define LINK_REGISTER (-1)
#define RA_OFFSET_AT_ENTRY (-8)
#else
#define NATIVE_MACHINE EM_AARCH64
#define LINK_REGISTER WEFT_REGISTER_LR
#define RA_OFFSET_AT_ENTRY 0
#define PLT_PUSH_BYTES 16
#endif

#define MAX_CFA_OFFSET ((1 << 27) - 1)
/* The dynamic loader's entry code, up to its call of the constructors, is shorter than this. */
#define MAX_ENTRY_BYTES 80

struct WeftCfi
{
  WeftImage *image;
  const char *path;
  pid_t pid;
  WeftImage *debug_file; /* if .debug_frame is there */
  GHashTable *rules;     /* offset, and whether it is interrupted -> PackedRule */
  GHashTable *frames;    /* offset -> Dwarf_Frame or NULL */
  gboolean tried_eh_frame;
  gboolean tried_debug_frame;
  gboolean tried_go_table;
  WeftGoTable *go_table;
  Dwarf_CFI *eh_frame;
  Dwarf_CFI *debug_frame;
  GArray *functions; /* WeftRanges of ELF addresses; NULL until needed */
};

typedef union
{
  WeftUnwindRule rule;
  gpointer pointer;
} PackedRule;

typedef enum
{
  SLOT_UNDEFINED,
  SLOT_UNCHANGED,
  SLOT_SAVED,  /* in memory, at an offset from the CFA */
  SLOT_IS_CFA, /* the value is the CFA itself */
  SLOT_OTHER,
} SlotKind;

WeftCfi *
weft_cfi_new (WeftImage *image, const char *path, pid_t pid)
{
  WeftCfi *self = g_new0 (WeftCfi, 1);

  self->image = image;
  self->path = path;
  self->pid = pid;
  self->rules = g_hash_table_new (NULL, NULL);
  self->frames = g_hash_table_new_full (NULL, NULL, NULL, free);
  return self;
}

void
weft_cfi_free (WeftCfi *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->rules);
  g_hash_table_unref (self->frames);
  g_clear_pointer (&self->functions, g_array_unref);
  g_clear_pointer (&self->eh_frame, dwarf_cfi_end);
  weft_image_free (self->debug_file);
  weft_go_table_free (self->go_table);
  g_free (self);
}

static WeftImage *
debug_frame_image (const WeftCfi *self)
{
  return self->debug_file != NULL ? self->debug_file : self->image;
}

static Dwarf_CFI *
open_debug_frame (WeftCfi *self)
{
  static const char *const sections[] = { "frame", NULL };

  if (self->tried_debug_frame)
    return weft_image_is_intact (debug_frame_image (self)) ? self->debug_frame : NULL;
  self->tried_debug_frame = TRUE;
  if (!weft_image_has_dwarf (self->image, "frame"))
    {
      g_auto (GStrv) folders = weft_debug_file_folders ();
      const WeftDebugSearch search = { (const char *const *) folders, self->path, self->pid,
                                       .is_for_unwinding = TRUE };

      self->debug_file = weft_debug_file_find (&search, self->image, NULL);
    }
  self->debug_frame = dwarf_getcfi (weft_image_dwarf (debug_frame_image (self), sections));
  return self->debug_frame;
}

/* Returns: (transfer full): for free(), or NULL. */
static Dwarf_Frame *
read_frame (WeftCfi *self, guint64 address)
{
  Dwarf_Frame *frame = NULL;

  if (!self->tried_eh_frame)
    self->eh_frame = dwarf_getcfi_elf (weft_image_elf (self->image));
  self->tried_eh_frame = TRUE;
  if (dwarf_cfi_addrframe (self->eh_frame, address, &frame) == 0)
    return frame;
  return dwarf_cfi_addrframe (open_debug_frame (self), address, &frame) == 0 ? frame : NULL;
}

static SlotKind
find_slot (Dwarf_Frame *frame, int number, gint16 *offset)
{
  Dwarf_Op storage[3];
  Dwarf_Op *ops;
  size_t n_ops;

  *offset = 0;
  if (dwarf_frame_register (frame, number, storage, &ops, &n_ops) != 0)
    return SLOT_OTHER;
  if (n_ops == 0)
    return ops == NULL ? SLOT_UNCHANGED : SLOT_UNDEFINED;
  if (n_ops != 2 || ops[0].atom != DW_OP_call_frame_cfa)
    return SLOT_OTHER;
  if (ops[1].atom == DW_OP_stack_value)
    return SLOT_IS_CFA;
  if (ops[1].atom != DW_OP_plus_uconst || ops[1].number == 0
      || (gint16) ops[1].number != (gint64) ops[1].number)
    return SLOT_OTHER;
  *offset = (gint16) ops[1].number;
  return SLOT_SAVED;
}

static WeftUnwindRule
compile_frame (Dwarf_Frame *frame)
{
  const WeftUnwindRule complex = { .kind = WEFT_RULE_COMPLEX };
  WeftUnwindRule rule = { 0 };
  bool is_signal = false;
  const int ra_column = dwarf_frame_info (frame, NULL, NULL, &is_signal);
  const SlotKind ra = find_slot (frame, ra_column, &rule.ra_offset);
  const SlotKind fp = find_slot (frame, WEFT_REGISTER_FP, &rule.fp_offset);
  gint16 sp_offset;
  const SlotKind sp = find_slot (frame, WEFT_REGISTER_SP, &sp_offset);
  Dwarf_Op *cfa;
  size_t n_ops;

  if (ra == SLOT_UNDEFINED)
    return (WeftUnwindRule){ .kind = WEFT_RULE_OUTERMOST };
  if (is_signal || !(ra == SLOT_SAVED || (ra == SLOT_UNCHANGED && ra_column == LINK_REGISTER))
      || !(fp == SLOT_SAVED || fp == SLOT_UNCHANGED) || sp == SLOT_SAVED || sp == SLOT_OTHER)
    return complex;
  if (dwarf_frame_cfa (frame, &cfa, &n_ops) != 0 || n_ops != 1 || cfa->atom != DW_OP_bregx
      || (cfa->number != WEFT_REGISTER_SP && cfa->number != WEFT_REGISTER_FP)
      || cfa->number2 > MAX_CFA_OFFSET)
    return complex;

  rule.kind = cfa->number == WEFT_REGISTER_SP ? WEFT_RULE_FROM_SP : WEFT_RULE_FROM_FP;
  rule.cfa_offset = (gint32) cfa->number2;
  /* Compilers do not note that an epilogue has popped a register. Its slot is then below the stack pointer.
   */
  if (rule.kind == WEFT_RULE_FROM_SP && rule.cfa_offset + rule.fp_offset < 0)
    rule.fp_offset = 0;
  return rule;
}

static gboolean
is_entry_code (WeftCfi *self, guint64 offset, guint64 address, guint64 entry)
{
  if (address - entry >= MAX_ENTRY_BYTES
      || !weft_code_is_process_entry (self->image, offset - (address - entry)))
    return FALSE;
  for (guint64 between = entry; between < address; between++)
    {
      Dwarf_Frame *frame = read_frame (self, between);

      if (frame != NULL)
        {
          free (frame);
          return FALSE;
        }
    }
  return TRUE;
}

/* lld describes no PLT, and the other linkers not that of a static program. */
static gboolean
compile_plt (const WeftCfi *self, guint64 offset, WeftUnwindRule *rule)
{
  static const char *const names[] = { ".plt", ".iplt", ".plt.got", ".plt.sec" };
  GElf_Shdr header;

  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    if (gelf_getshdr (weft_image_section (self->image, names[i]), &header) != NULL
        && offset - header.sh_offset < header.sh_size)
      {
        *rule = (WeftUnwindRule){ (gint32) weft_code_plt_depth (self->image, header.sh_offset, offset),
                                  WEFT_RULE_FROM_SP, .ra_offset = RA_OFFSET_AT_ENTRY };
        return TRUE;
      }
  return FALSE;
}

/* glibc describes its routine for lazy binding without the two words that the PLT has pushed for it. */
static WeftUnwindRule
correct_resolver (const WeftCfi *self, guint64 offset, WeftUnwindRule rule)
{
#if defined(__aarch64__)
  if (weft_code_begins_resolver (self->image, offset))
    return (WeftUnwindRule){ PLT_PUSH_BYTES, WEFT_RULE_FROM_SP };
  if (weft_code_ends_resolver (self->image, offset))
    return (WeftUnwindRule){ 0, WEFT_RULE_FROM_SP };
  if (rule.kind == WEFT_RULE_FROM_SP && rule.ra_offset == PLT_PUSH_BYTES / 2 && rule.fp_offset == 0)
    return (WeftUnwindRule){ rule.cfa_offset + PLT_PUSH_BYTES, WEFT_RULE_FROM_SP,
                             .ra_offset = -PLT_PUSH_BYTES / 2 };
#endif
  return rule;
}

/* Where a goroutine borrows its thread's stack, its callers lie on another, and Go's reader goes on from
 * there. The table does not say where crosscall2 keeps the registers of the C code that called it. */
static gboolean
compile_go (WeftCfi *self, guint64 address, WeftUnwindRule *rule)
{
  WeftGoFunction function;
  gint32 size;

  if (!self->tried_go_table)
    self->go_table = weft_go_table_new (self->image);
  self->tried_go_table = TRUE;
  if (self->go_table == NULL || !weft_go_table_find (self->go_table, address, &function))
    return FALSE;
  size = weft_go_table_frame_size (self->go_table, &function, address);
  if (weft_go_function_begins_stack (&function))
    *rule = (WeftUnwindRule){ .kind = WEFT_RULE_OUTERMOST };
  else if (function.moves_sp || strcmp (function.name, "crosscall2") == 0 || size < 0
           || size >= (LINK_REGISTER < 0 ? MAX_CFA_OFFSET / 2 : G_MAXINT16)
           || (LINK_REGISTER >= 0 && weft_go_function_is_injected (&function)))
    *rule = (WeftUnwindRule){ .kind = WEFT_RULE_NONE };
  else
    *rule = (WeftUnwindRule){ size - RA_OFFSET_AT_ENTRY, WEFT_RULE_FROM_SP,
                              .ra_offset = (gint16) (LINK_REGISTER < 0 ? RA_OFFSET_AT_ENTRY : -size) };
  return TRUE;
}

static WeftUnwindRule
compile_rule (WeftCfi *self, guint64 offset, gboolean is_interrupted)
{
  WeftUnwindRule rule;
  Dwarf_Frame *frame;
  GElf_Ehdr header;
  guint64 address;

  if (!weft_image_is_intact (self->image) || gelf_getehdr (weft_image_elf (self->image), &header) == NULL
      || header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != NATIVE_MACHINE
      || !weft_image_code_address (self->image, offset, &address))
    return (WeftUnwindRule){ .kind = WEFT_RULE_NONE };

  if (compile_go (self, address, &rule))
    return rule;
  frame = read_frame (self, address);
  if (frame != NULL)
    {
      rule = compile_frame (frame);
      free (frame);
      return correct_resolver (self, offset, rule);
    }
  if (compile_plt (self, offset, &rule))
    return rule;
  if (weft_code_is_signal_return (self->image, offset) || weft_code_is_signal_return (self->image, offset + 1)
      || weft_code_is_after_clone (self->image, offset))
    return (WeftUnwindRule){ .kind = WEFT_RULE_COMPLEX };
  if (is_entry_code (self, offset, address, header.e_entry)
      || weft_code_is_thread_entry (self->image, offset))
    return (WeftUnwindRule){ .kind = WEFT_RULE_OUTERMOST };
  return weft_infer_rule (self->image, offset + !is_interrupted, is_interrupted, &rule)
             ? rule
             : (WeftUnwindRule){ .kind = WEFT_RULE_NO_CFI };
}

WeftUnwindRule
weft_cfi_rule (WeftCfi *self, guint64 offset, gboolean is_interrupted)
{
  gpointer key = GSIZE_TO_POINTER (2 * offset + is_interrupted);
  PackedRule packed = { .pointer = g_hash_table_lookup (self->rules, key) };

  if (G_UNLIKELY (packed.pointer == NULL))
    {
      packed.rule = compile_rule (self, offset, is_interrupted);
      if (packed.pointer != NULL)
        g_hash_table_insert (self->rules, key, packed.pointer);
    }
  return packed.rule;
}

Dwarf_Frame *
weft_cfi_frame (WeftCfi *self, guint64 offset)
{
  gpointer frame = NULL;
  guint64 address;

  if (weft_image_is_intact (self->image)
      && !g_hash_table_lookup_extended (self->frames, GSIZE_TO_POINTER (offset), NULL, &frame)
      && weft_image_code_address (self->image, offset, &address))
    {
      frame = read_frame (self, address);
      g_hash_table_insert (self->frames, GSIZE_TO_POINTER (offset), frame);
    }
  return frame;
}

/* libdw tells the bounds of a row but not of its function. Compilers begin an FDE with the function's place
 * and size: in .eh_frame as a distance and in 32 bits each, in .debug_frame as an address and in 64 bits
 * each. */
static void
list_functions (WeftCfi *self, gboolean is_eh_frame)
{
  Elf_Scn *section = is_eh_frame ? weft_image_section (self->image, ".eh_frame")
                                 : weft_image_section (debug_frame_image (self), ".debug_frame");
  Elf_Data *data = elf_getdata (section, NULL);
  const guint8 *ident = weft_image_bytes (self->image, 0, EI_NIDENT);
  Dwarf_CFI_Entry entry;
  GElf_Shdr header;
  Dwarf_Off next;

  if (data == NULL || gelf_getshdr (section, &header) == NULL)
    return;
  for (Dwarf_Off at = 0; dwarf_next_cfi (ident, data, is_eh_frame, at, &next, &entry) == 0; at = next)
    {
      gint32 narrow[2];
      guint64 wide[2];
      const gssize size = is_eh_frame ? sizeof narrow : sizeof wide;

      if (dwarf_cfi_cie_p (&entry) || entry.fde.end - entry.fde.start < size)
        continue;
      if (is_eh_frame)
        {
          memcpy (narrow, entry.fde.start, sizeof narrow);
          wide[0] = header.sh_addr + (entry.fde.start - (const guint8 *) data->d_buf) + narrow[0];
          wide[1] = MAX (narrow[1], 0);
        }
      else
        memcpy (wide, entry.fde.start, sizeof wide);
      if (wide[0] != 0)
        weft_ranges_add (self->functions, wide[0], wide[0] + wide[1], 0);
    }
}

gboolean
weft_cfi_function (WeftCfi *self, guint64 offset, WeftCodeRange *function)
{
  const WeftRange *range;
  guint64 address;

  if (!weft_image_is_intact (self->image) || !weft_image_code_address (self->image, offset, &address))
    return FALSE;
  if (self->functions == NULL)
    {
      self->functions = weft_ranges_new ();
      list_functions (self, TRUE);
      if (open_debug_frame (self) != NULL)
        list_functions (self, FALSE);
      weft_ranges_sort (self->functions);
    }
  range = weft_ranges_find (self->functions, address, NULL);
  if (range != NULL)
    *function = (WeftCodeRange){ offset - (address - range->start), offset + (range->end - address) };
  return range != NULL;
}

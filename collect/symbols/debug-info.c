#include "collect/symbols/debug-info.h"

#include <dwarf.h>

#include "collect/symbols/debug-file.h"
#include "collect/symbols/demangle.h"
#include "collect/symbols/ranges.h"
#include "trace/record.h"

#define MAX_SCOPE_DEPTH 1024

static const char *const sections[] = { "info",   "abbrev",   "addr", "line",        "line_str",
                                        "ranges", "rnglists", "str",  "str_offsets", NULL };

struct WeftDebugInfo
{
  Dwarf *dwarf;
  WeftImage *shared;
  GArray *units;         /* WeftRanges whose values are offsets of DIEs, like those below */
  GHashTable *functions; /* a unit's offset -> WeftRanges */
};

static void
source_frame_clear (gpointer data)
{
  WeftSourceFrame *frame = data;

  g_free (frame->function);
  g_free (frame->file);
}

GArray *
weft_source_frames_new (void)
{
  GArray *frames = g_array_new (FALSE, TRUE, sizeof (WeftSourceFrame));

  g_array_set_clear_func (frames, source_frame_clear);
  return frames;
}

static int
add_ranges (Dwarf_Die *die, void *ranges)
{
  Dwarf_Addr base;
  Dwarf_Addr start;
  Dwarf_Addr end;

  /* Linkers move the ranges of the code that they discard to address 0 or 1. */
  for (ptrdiff_t at = 0; (at = dwarf_ranges (die, at, &base, &start, &end)) > 0;)
    if (start > 1)
      weft_ranges_add (ranges, start, end, dwarf_dieoffset (die));
  return DWARF_CB_OK;
}

/* The units are asked one by one, since clang writes no .debug_aranges. */
static GArray *
list_units (Dwarf *dwarf)
{
  GArray *units = weft_ranges_new ();
  size_t header_size;
  Dwarf_Off next;
  Dwarf_Die unit;

  for (Dwarf_Off at = 0; dwarf_nextcu (dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0; at = next)
    if (dwarf_offdie (dwarf, at + header_size, &unit) != NULL)
      add_ranges (&unit, units);
  weft_ranges_sort (units);
  return units;
}

WeftDebugInfo *
weft_debug_info_new_shared (WeftImage *image, WeftImage *shared)
{
  Dwarf *dwarf = weft_image_dwarf (image, sections);
  WeftDebugInfo *self;

  if (dwarf == NULL)
    return NULL;
  if (shared != NULL)
    dwarf_setalt (dwarf, weft_image_dwarf (shared, sections));
  self = g_new0 (WeftDebugInfo, 1);
  self->dwarf = dwarf;
  self->units = list_units (dwarf);
  self->functions = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_array_unref);
  return self;
}

guint64
weft_debug_info_unpacked_size (const WeftImage *image, const char *const *folders)
{
  g_autoptr (WeftImage) shared = weft_debug_file_find_shared (folders, image);

  return weft_image_unpacked_size (image, sections)
         + (shared != NULL ? weft_image_unpacked_size (shared, sections) : 0);
}

WeftDebugInfo *
weft_debug_info_new (WeftImage *image, const char *const *folders)
{
  g_autoptr (WeftImage) shared = weft_debug_file_find_shared (folders, image);
  WeftDebugInfo *self = weft_debug_info_new_shared (image, shared);

  if (self != NULL)
    self->shared = g_steal_pointer (&shared);
  return self;
}

void
weft_debug_info_free (WeftDebugInfo *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->functions);
  g_array_unref (self->units);
  weft_image_free (self->shared);
  g_free (self);
}

static gboolean
find_die (const WeftDebugInfo *self, const GArray *ranges, guint64 address, Dwarf_Die *die)
{
  const WeftRange *range = weft_ranges_find (ranges, address, NULL);

  return range != NULL && dwarf_offdie (self->dwarf, range->value, die) != NULL;
}

static const GArray *
functions_of (WeftDebugInfo *self, Dwarf_Die *unit)
{
  gpointer key = GSIZE_TO_POINTER (dwarf_dieoffset (unit));
  GArray *functions = g_hash_table_lookup (self->functions, key);

  if (functions == NULL)
    {
      functions = weft_ranges_new ();
      dwarf_getfuncs (unit, add_ranges, functions, 0);
      weft_ranges_sort (functions);
      g_hash_table_insert (self->functions, key, functions);
    }
  return functions;
}

static gboolean
enter_scope (Dwarf_Die *scope, guint64 address)
{
  Dwarf_Die child;

  for (int status = dwarf_child (scope, &child); status == 0; status = dwarf_siblingof (&child, &child))
    if (dwarf_tag (&child) != DW_TAG_subprogram && dwarf_haspc (&child, address) > 0)
      {
        *scope = child;
        return TRUE;
      }
  return FALSE;
}

/* GCC splits a function to inline its first part elsewhere, then inlines the rest back as a call of itself.
 */
static gboolean
is_rest_of (Dwarf_Die *call, Dwarf_Die *caller)
{
  Dwarf_Attribute attribute;
  Dwarf_Word call_line;
  Dwarf_Word own_line;

  return g_strcmp0 (dwarf_diename (call), dwarf_diename (caller)) == 0
         && dwarf_formudata (dwarf_attr_integrate (call, DW_AT_decl_line, &attribute), &own_line) == 0
         && dwarf_formudata (dwarf_attr (call, DW_AT_call_line, &attribute), &call_line) == 0
         && call_line == own_line;
}

/* Fills @calls with the function at @address and the calls inlined into it, outermost first. */
static guint
list_calls (WeftDebugInfo *self, Dwarf_Die *unit, guint64 address, Dwarf_Die calls[WEFT_MAX_INLINE_DEPTH])
{
  guint n_calls = 0;
  Dwarf_Die scope;

  /* Of a split unit only the line table is here, and for the rest libdw would open whatever path it names. */
  if (dwarf_hasattr (unit, DW_AT_GNU_dwo_name) || dwarf_hasattr (unit, DW_AT_dwo_name)
      || !find_die (self, functions_of (self, unit), address, &scope))
    return 0;
  calls[n_calls++] = scope;
  for (guint depth = 0;
       depth < MAX_SCOPE_DEPTH && n_calls < WEFT_MAX_INLINE_DEPTH && enter_scope (&scope, address); depth++)
    if (dwarf_tag (&scope) == DW_TAG_inlined_subroutine && !is_rest_of (&scope, &calls[n_calls - 1]))
      calls[n_calls++] = scope;
  return n_calls;
}

static const char *
text_attribute (Dwarf_Die *die, guint name)
{
  Dwarf_Attribute attribute;

  return dwarf_formstring (dwarf_attr_integrate (die, name, &attribute));
}

/* In C a linkage name is an internal alias such as __GI_read, while a mangled one brings the namespaces. */
static char *
function_name (Dwarf_Die *die)
{
  const char *name = text_attribute (die, DW_AT_linkage_name);

  if (name == NULL)
    name = text_attribute (die, DW_AT_MIPS_linkage_name);
  if (name != NULL && weft_is_mangled (name))
    return weft_demangle (name, FALSE);
  return g_strdup (text_attribute (die, DW_AT_name));
}

static void
set_place (WeftSourceFrame *frame, Dwarf_Die *unit, const char *file, guint line)
{
  const char *folder = text_attribute (unit, DW_AT_comp_dir);

  if (file == NULL)
    return;
  frame->line = line;
  frame->file = folder != NULL && g_path_is_absolute (folder) ? g_canonicalize_filename (file, folder)
                                                              : g_strdup (file);
}

static void
set_place_of_address (WeftSourceFrame *frame, Dwarf_Die *unit, guint64 address)
{
  Dwarf_Line *row = dwarf_getsrc_die (unit, address);
  int line;

  if (row != NULL && dwarf_lineno (row, &line) == 0)
    set_place (frame, unit, dwarf_linesrc (row, NULL, NULL), line);
}

static void
set_place_of_call (WeftSourceFrame *frame, Dwarf_Die *unit, Dwarf_Die *call)
{
  Dwarf_Attribute attribute;
  Dwarf_Files *files;
  Dwarf_Word file;
  Dwarf_Word line;

  if (dwarf_formudata (dwarf_attr (call, DW_AT_call_file, &attribute), &file) == 0
      && dwarf_formudata (dwarf_attr (call, DW_AT_call_line, &attribute), &line) == 0
      && dwarf_getsrcfiles (unit, &files, NULL) == 0)
    set_place (frame, unit, dwarf_filesrc (files, file, NULL, NULL), line);
}

void
weft_debug_info_find (WeftDebugInfo *self, guint64 elf_address, GArray *frames)
{
  Dwarf_Die calls[WEFT_MAX_INLINE_DEPTH];
  WeftSourceFrame frame = { 0 };
  Dwarf_Die unit;
  guint n_calls;

  if (!find_die (self, self->units, elf_address, &unit))
    return;
  n_calls = list_calls (self, &unit, elf_address, calls);
  set_place_of_address (&frame, &unit, elf_address);
  for (; n_calls > 1; n_calls--)
    {
      frame.function = function_name (&calls[n_calls - 1]);
      g_array_append_val (frames, frame);
      frame = (WeftSourceFrame){ 0 };
      set_place_of_call (&frame, &unit, &calls[n_calls - 1]);
    }
  frame.function = n_calls > 0 ? function_name (&calls[0]) : NULL;
  g_array_append_val (frames, frame);
}

#include "collect/target/stacks.h"

#include <string.h>

#include "collect/kernel/job.h"
#include "collect/symbols/symbolizer.h"

#define RECENT_FRAME_BITS 14
#define MAX_NAMED_MODULES 3
/* Enough to get from a system call through its library to the program, which tells what kind of wait it is.
 */
#define SHORT_STACK_DEPTH 8
/* One node in this many is held back for such stacks. */
#define SHORT_STACK_SHARE 8

/* Spares a frame that was seen before its three look-ups. */
typedef struct
{
  const WeftModule *module;
  guint64 offset;
  guint32 caller;
  guint32 stack;
} RecentFrame;

/* A stack's frames, innermost first: addresses, or else those of a runtime. */
typedef struct
{
  const WeftAddressSpace *space;
  guint depth;
  gboolean cut;
  const guint64 *addresses;
  const WeftMixedFrame *mixed;
  guint32 module; /* of the runtime's frames */
} Frames;

struct WeftStacks
{
  WeftWriter *writer;
  WeftDefinitions *definitions;
  WeftModuleCache *modules;
  WeftSymbolizer *symbolizer;
  WeftJits *jits;         /* or NULL */
  GHashTable *module_ids; /* WeftModule -> id */
  GPtrArray *unreadable;  /* the modules that were so while on a stack, in that order */
  guint max_nodes;
  guint64 n_shortened;
  RecentFrame recent[1 << RECENT_FRAME_BITS];
};

WeftStacks *
weft_stacks_new (WeftWriter *writer, WeftDefinitions *definitions)
{
  WeftStacks *self = g_new0 (WeftStacks, 1);

  self->writer = writer;
  self->definitions = definitions;
  self->modules = weft_module_cache_new ();
  self->symbolizer = weft_symbolizer_new ();
  self->module_ids = g_hash_table_new (NULL, NULL);
  self->unreadable = g_ptr_array_new ();
  self->max_nodes = G_MAXUINT;
  return self;
}

void
weft_stacks_free (WeftStacks *self)
{
  if (self == NULL)
    return;
  weft_symbolizer_free (self->symbolizer);
  weft_module_cache_free (self->modules);
  g_hash_table_unref (self->module_ids);
  g_ptr_array_unref (self->unreadable);
  g_free (self);
}

void
weft_stacks_set_max_nodes (WeftStacks *self, guint max_nodes)
{
  self->max_nodes = max_nodes;
}

guint64
weft_stacks_n_shortened (const WeftStacks *self)
{
  return self->n_shortened;
}

void
weft_stacks_set_jits (WeftStacks *self, WeftJits *jits)
{
  self->jits = jits;
}

/* The kernel's [vsyscall] page has no module either. */
void
weft_stacks_notice (WeftStacks *self, const WeftAddressSpace *space, const WeftRegion *region)
{
  if (self->jits != NULL && region->module == NULL && region->start <= G_MAXINT64)
    weft_jits_notice (self->jits, space);
}

void
weft_stacks_leave (WeftStacks *self, const WeftAddressSpace *space)
{
  if (self->jits != NULL)
    weft_jits_leave (self->jits, space);
}

WeftModuleCache *
weft_stacks_modules (const WeftStacks *self)
{
  return self->modules;
}

guint32
weft_stacks_module (WeftStacks *self, WeftModule *module)
{
  guint32 id = GPOINTER_TO_UINT (g_hash_table_lookup (self->module_ids, module));

  if (id == 0 && module != NULL)
    {
      g_autofree char *segments = weft_module_segments (module);

      id = weft_definitions_elf_module (self->definitions, weft_module_path (module),
                                        weft_module_build_id (module), segments, weft_module_is_go (module));
      g_hash_table_insert (self->module_ids, module, GUINT_TO_POINTER (id));
    }
  return id;
}

static guint32
locate (WeftStacks *self, WeftModule *module, guint64 offset, gboolean is_data)
{
  gboolean is_new;
  const guint32 id = weft_stacks_module (self, module);
  const guint32 location = !is_data && module != NULL && weft_module_is_signal_return (module, offset + 1)
                               ? weft_definitions_signal_return (self->definitions, id, offset, &is_new)
                               : weft_definitions_location (self->definitions, id, offset, is_data, &is_new);

  if (!is_new || module == NULL)
    return location;
  weft_symbolizer_request (self->symbolizer, location, weft_module_symbol_file (module), offset, is_data);
  if (!weft_module_is_readable (module) && !g_ptr_array_find (self->unreadable, module, NULL))
    g_ptr_array_add (self->unreadable, module);
  return location;
}

guint32
weft_stacks_data (WeftStacks *self, const WeftAddressSpace *space, guint64 address)
{
  guint64 elf_address;
  WeftModule *module = weft_address_space_find_data (space, address, &elf_address);

  return module != NULL ? locate (self, module, elf_address, TRUE) : 0;
}

/* Unless it @may_define, this and the next two return 0 for a stack that is new. */
static guint32
add_location (WeftStacks *self, guint32 caller, guint32 location, gboolean may_define)
{
  return may_define ? weft_definitions_stack (self->definitions, caller, location)
                    : weft_definitions_find_stack (self->definitions, caller, location);
}

static guint32
add_frame (WeftStacks *self, guint32 caller, const WeftRegion *region, guint64 address, gboolean may_define)
{
  WeftModule *module = region != NULL ? region->module : NULL;
  const guint64 offset = module != NULL ? address - region->start + region->offset : address;
  const guint64 hash = (offset ^ (guint64) caller << 32) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15);
  RecentFrame *frame = &self->recent[hash >> (64 - RECENT_FRAME_BITS)];

  if (frame->stack == 0 || frame->offset != offset || frame->caller != caller || frame->module != module)
    *frame = (RecentFrame){ module, offset, caller,
                            add_location (self, caller, locate (self, module, offset, FALSE), may_define) };
  return frame->stack;
}

static guint32
add_native_frame (WeftStacks *self, guint32 caller, const WeftAddressSpace *space, guint64 address,
                  gboolean may_define)
{
  const WeftRegion *region = weft_address_space_find (space, address);

  if (G_UNLIKELY ((region == NULL || region->module == NULL) && self->jits != NULL))
    return add_location (self, caller, weft_jits_locate (self->jits, space, address), may_define);
  return add_frame (self, caller, region, address, may_define);
}

guint32
weft_stacks_extend (WeftStacks *self, guint32 caller, const WeftRegion *region, guint64 address)
{
  return add_frame (self, caller, region, address, TRUE);
}

/* Equal frames are one location, in whichever process they are. */
static guint32
locate_by_name (WeftStacks *self, guint32 module, const WeftMixedFrame *frame)
{
  const guint32 function = weft_definitions_string (self->definitions, frame->function);
  const guint32 file = weft_definitions_string (self->definitions, frame->file);
  gboolean is_new;
  const guint32 location = weft_definitions_jit_location (self->definitions, module, frame->line,
                                                          (guint64) function << 32 | file, &is_new);

  if (is_new)
    weft_writer_put (self->writer, &(WeftRecord){ WEFT_RECORD_SYMBOL,
                                                  .symbol = { location, 0, function, file, frame->line } });
  return location;
}

/* The innermost @depth frames, or 0 if they are new and @max_nodes are kept already. */
static guint32
add_frames (WeftStacks *self, const Frames *frames, guint depth, guint max_nodes)
{
  const gboolean may_define = weft_definitions_n_stacks (self->definitions) < max_nodes;
  guint32 stack = frames->cut || depth < frames->depth ? WEFT_STACK_CUT : WEFT_STACK_NONE;

  for (guint i = depth; i-- > 0;)
    {
      const WeftMixedFrame *mixed = frames->mixed != NULL ? &frames->mixed[i] : NULL;

      if (mixed != NULL && mixed->function != NULL)
        stack = add_location (self, stack, locate_by_name (self, frames->module, mixed), may_define);
      else
        stack = add_native_frame (self, stack, frames->space,
                                  mixed != NULL ? mixed->address : frames->addresses[i], may_define);
      if (stack == 0)
        break;
    }
  return stack;
}

static WeftStackRef
intern (WeftStacks *self, const Frames *frames)
{
  guint32 stack =
      add_frames (self, frames, frames->depth, self->max_nodes - self->max_nodes / SHORT_STACK_SHARE);
  gboolean is_shortened = FALSE;

  if (stack == 0 && frames->depth > 0)
    {
      stack = add_frames (self, frames, MIN (frames->depth, SHORT_STACK_DEPTH), self->max_nodes);
      is_shortened = stack == 0 || frames->depth > SHORT_STACK_DEPTH;
      stack = MAX (stack, WEFT_STACK_CUT);
      self->n_shortened += is_shortened;
    }
  return (WeftStackRef){ stack, !frames->cut && !is_shortened, is_shortened };
}

WeftStackRef
weft_stacks_intern (WeftStacks *self, const WeftAddressSpace *space, const WeftBacktrace *backtrace)
{
  /* In the middle of an exec, the registers still belong to the program that is gone. */
  if (backtrace->depth == 0 || weft_address_space_find (space, backtrace->addresses[0]) == NULL)
    return (WeftStackRef){ WEFT_STACK_CUT, FALSE };
  return intern (self, &(Frames){ space, backtrace->depth, backtrace->cut, backtrace->addresses });
}

WeftStackRef
weft_stacks_intern_mixed (WeftStacks *self, const WeftAddressSpace *space, const char *module,
                          const WeftMixedStack *mixed)
{
  const guint32 module_id = weft_definitions_module (self->definitions, module, NULL);

  if (self->jits != NULL)
    weft_jits_excuse (self->jits, space);
  return intern (self,
                 &(Frames){ space, mixed->depth, mixed->cut, .mixed = mixed->frames, .module = module_id });
}

WeftStackRef
weft_stacks_unwind (WeftStacks *self, const WeftAddressSpace *space, const WeftRegisters *registers,
                    const WeftStackCopy *copy)
{
  WeftBacktrace backtrace;

  weft_unwind (space, registers, copy, &backtrace);
  return weft_stacks_intern (self, space, &backtrace);
}

/* Each is defined anew, now with the build id that `weft symbolize` goes by. */
GPtrArray *
weft_stacks_collect_modules (WeftStacks *self)
{
  GPtrArray *arrived = weft_module_cache_collect (self->modules);

  for (guint i = 0; i < arrived->len; i++)
    g_hash_table_remove (self->module_ids, arrived->pdata[i]);
  return arrived;
}

void
weft_stacks_flush (WeftStacks *self)
{
  weft_symbolizer_collect (self->symbolizer, self->definitions, self->writer);
}

void
weft_stacks_hurry (WeftStacks *self)
{
  weft_symbolizer_hurry (self->symbolizer);
}

void
weft_stacks_finish (WeftStacks *self)
{
  g_ptr_array_unref (weft_stacks_collect_modules (self));
  weft_symbolizer_finish (self->symbolizer, self->definitions, self->writer);
}

gboolean
weft_stacks_settle (WeftStacks *self, gboolean lines)
{
  return weft_symbolizer_settle (self->symbolizer, lines, self->definitions, self->writer);
}

void
weft_stacks_write_put_off (const WeftStacks *self, WeftWriter *writer)
{
  const WeftSymbolFile *module = weft_symbolizer_first_put_off (self->symbolizer);
  g_autofree char *limit = NULL;

  if (module == NULL)
    return;
  limit = g_strdup_printf (WEFT_LIMIT_NO_LINES "%s”), because its debug information is too large to unpack "
                                               "while recording. `weft symbolize` adds them.",
                           module->path);
  weft_writer_add_limit (writer, limit);
}

void
weft_stacks_after_sweep (WeftStacks *self)
{
  memset (self->recent, 0, sizeof self->recent);
  g_hash_table_remove_all (self->module_ids);
  weft_symbolizer_prune (self->symbolizer, self->definitions);
}

static void
write_awaited (const GPtrArray *awaited, WeftWriter *writer)
{
  g_autoptr (GString) limit =
      g_string_new (WEFT_LIMIT_UNREADABLE ", because its file system did not answer (");

  for (guint i = 0; i < MIN (awaited->len, MAX_NAMED_MODULES); i++)
    g_string_append_printf (limit, "%s“%s”", i > 0 ? ", " : "", weft_module_path (awaited->pdata[i]));
  if (awaited->len > MAX_NAMED_MODULES)
    g_string_append_printf (limit, " and %u more", awaited->len - MAX_NAMED_MODULES);
  g_string_append (limit, "). Look for a network mount or a disk that hangs.");
  weft_writer_add_limit (writer, limit->str);
}

static void
write_unreadable (const WeftModule *module, WeftWriter *writer)
{
  g_autofree char *limit =
      weft_module_is_readable (module)
          ? g_strdup_printf (
              "Some early stacks end at code whose file could only be read later (first: “%s”).",
              weft_module_path (module))
          : g_strdup_printf (WEFT_LIMIT_UNREADABLE
                             ", because its file could not be read "
                             "(first: “%s”). Run Weft as root, and keep the file in place while it records.",
                             weft_module_path (module));

  weft_writer_add_limit (writer, limit);
}

void
weft_stacks_write_limits (const WeftStacks *self, WeftWriter *writer)
{
  const GPtrArray *awaited = weft_module_cache_awaited (self->modules);
  g_autofree char *given_up = weft_jobs_limit ();
  gboolean is_told[2] = { FALSE, FALSE }; /* by whether it is readable by now */

  if (awaited->len > 0)
    write_awaited (awaited, writer);
  for (guint i = 0; i < self->unreadable->len; i++)
    {
      const WeftModule *module = self->unreadable->pdata[i];

      if (is_told[weft_module_is_readable (module)] || g_ptr_array_find ((GPtrArray *) awaited, module, NULL))
        continue;
      is_told[weft_module_is_readable (module)] = TRUE;
      write_unreadable (module, writer);
    }
  if (given_up != NULL)
    weft_writer_add_limit (writer, given_up);
}

/* Which file is mapped where in one process. */
#pragma once

#include <sys/types.h>

#include "collect/symbols/mapping.h"
#include "collect/unwind/module.h"
#include "collect/unwind/trampolines.h"

typedef struct WeftAddressSpace WeftAddressSpace;

typedef struct
{
  guint64 start;
  guint64 end;
  guint64 offset;
  WeftModule *module; /* NULL for anonymous memory, as a JIT uses */
  WeftTrampolines trampolines;
  gint64 replaced_ns; /* when it took the place of other code, or 0 */
} WeftRegion;

/* @cache must outlive the result, which starts empty. */
WeftAddressSpace *weft_address_space_new (WeftModuleCache *cache, pid_t pid);
/* A copy for a forked child, which gets no mapping records for what it inherits. */
WeftAddressSpace *weft_address_space_fork (const WeftAddressSpace *parent, pid_t child);
void weft_address_space_free (WeftAddressSpace *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftAddressSpace, weft_address_space_free)

pid_t weft_address_space_pid (const WeftAddressSpace *self);

/* Forgets all mappings. */
void weft_address_space_exec (WeftAddressSpace *self);
/* Takes in the executable mappings that /proc lists now. */
gboolean weft_address_space_load (WeftAddressSpace *self, GError **error);
/* TRUE while the last load has got no answer. */
gboolean weft_address_space_awaits_load (const WeftAddressSpace *self);
/* Takes them in from a copy of that list. */
void weft_address_space_parse (WeftAddressSpace *self, const char *maps);
/* Adds a mapping over whatever was there. TRUE when that changes which code some address stood for. */
gboolean weft_address_space_map (WeftAddressSpace *self, const WeftMapping *mapping);

/* Both results last until the next change. The array holds WeftRegions in address order. */
const WeftRegion *weft_address_space_find (const WeftAddressSpace *self, guint64 address);
const GArray *weft_address_space_regions (const WeftAddressSpace *self);
/* The module whose data, .bss included, holds @address, and the ELF virtual address there; or NULL. */
WeftModule *weft_address_space_find_data (const WeftAddressSpace *self, guint64 address,
                                          guint64 *elf_address);

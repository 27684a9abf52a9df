#include "collect/unwind/address-space.h"

#include <errno.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "collect/kernel/memory.h"
#include "collect/unwind/module-private.h"
#include "trace/util/error.h"

struct WeftAddressSpace
{
  WeftModuleCache *cache;
  WeftOrigin origin;
  GArray *regions;
  gboolean awaits_load;
};

WeftAddressSpace *
weft_address_space_new (WeftModuleCache *cache, pid_t pid)
{
  WeftAddressSpace *self = g_new0 (WeftAddressSpace, 1);

  self->cache = cache;
  self->regions = g_array_new (FALSE, FALSE, sizeof (WeftRegion));
  weft_origin_init (&self->origin, weft_module_cache_roots (cache), pid);
  return self;
}

WeftAddressSpace *
weft_address_space_fork (const WeftAddressSpace *parent, pid_t child)
{
  WeftAddressSpace *self = g_new0 (WeftAddressSpace, 1);

  self->cache = parent->cache;
  self->regions = g_array_copy (parent->regions);
  self->awaits_load = parent->awaits_load;
  weft_origin_init_child (&self->origin, &parent->origin, child);
  return self;
}

void
weft_address_space_free (WeftAddressSpace *self)
{
  if (self == NULL)
    return;
  weft_origin_clear (&self->origin);
  g_array_unref (self->regions);
  g_free (self);
}

pid_t
weft_address_space_pid (const WeftAddressSpace *self)
{
  return self->origin.lineage[0];
}

void
weft_address_space_exec (WeftAddressSpace *self)
{
  g_array_set_size (self->regions, 0);
}

/* A line is "start-end rwxp offset major:minor inode   path". */
static gboolean
parse_executable_mapping (char *line, WeftMapping *mapping)
{
  char *rest = line;
  guint64 device_major;

  mapping->start = g_ascii_strtoull (rest, &rest, 16);
  if (*rest != '-')
    return FALSE;
  mapping->size = g_ascii_strtoull (rest + 1, &rest, 16) - mapping->start;
  if (strlen (rest) < strlen (" rwxp") || rest[3] != 'x')
    return FALSE;
  mapping->offset = g_ascii_strtoull (rest + strlen (" rwxp"), &rest, 16);
  device_major = g_ascii_strtoull (rest, &rest, 16);
  if (*rest != ':')
    return FALSE;
  mapping->device = makedev (device_major, g_ascii_strtoull (rest + 1, &rest, 16));
  mapping->inode = g_ascii_strtoull (rest, &rest, 10);
  rest[strcspn (rest, "\n")] = '\0';
  mapping->path = rest + strspn (rest, " ");
  return TRUE;
}

void
weft_address_space_parse (WeftAddressSpace *self, const char *maps)
{
  g_auto (GStrv) lines = g_strsplit (maps, "\n", -1);

  for (char **line = lines; *line != NULL; line++)
    {
      WeftMapping mapping = { 0 };

      if (parse_executable_mapping (*line, &mapping))
        weft_address_space_map (self, &mapping);
    }
}

static gboolean
load_maps (WeftAddressSpace *self, pid_t pid, const char *name, gboolean *is_empty, GError **error)
{
  g_autofree char *maps = weft_memory_read_file (pid, name, NULL);

  self->awaits_load = maps == NULL && errno == ETIMEDOUT;
  if (maps == NULL && !self->awaits_load)
    return weft_fail_errno (error, "cannot read /proc/%d/%s", pid, name);
  *is_empty = maps != NULL && *maps == '\0';
  if (maps != NULL)
    weft_address_space_parse (self, maps);
  return TRUE;
}

/* Once the main thread has exited, /proc shows the memory and the root only under the other threads' ids. */
static void
load_through_thread (WeftAddressSpace *self)
{
  const pid_t pid = self->origin.lineage[0];
  g_autofree char *tasks_path = g_strdup_printf ("/proc/%d/task", pid);
  g_autoptr (GDir) tasks = g_dir_open (tasks_path, 0, NULL);
  gboolean is_empty = TRUE;
  const char *tid;

  while (is_empty && tasks != NULL && (tid = g_dir_read_name (tasks)) != NULL)
    {
      g_autofree char *name = g_build_filename ("task", tid, "maps", NULL);

      self->origin.lineage[0] = (pid_t) g_ascii_strtoll (tid, NULL, 10);
      load_maps (self, pid, name, &is_empty, NULL);
    }
  self->origin.lineage[0] = pid;
}

gboolean
weft_address_space_load (WeftAddressSpace *self, GError **error)
{
  gboolean is_empty = TRUE;

  if (!load_maps (self, self->origin.lineage[0], "maps", &is_empty, error))
    return FALSE;
  if (is_empty)
    load_through_thread (self);
  return TRUE;
}

gboolean
weft_address_space_awaits_load (const WeftAddressSpace *self)
{
  return self->awaits_load;
}

static const WeftRegion *
region_at (const WeftAddressSpace *self, guint index)
{
  return &g_array_index (self->regions, WeftRegion, index);
}

static guint
first_ending_after (const WeftAddressSpace *self, guint64 address)
{
  guint low = 0;
  guint high = self->regions->len;

  while (low < high)
    {
      const guint middle = low + (high - low) / 2;

      if (region_at (self, middle)->end <= address)
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

static gboolean
is_same_code (const WeftRegion *a, const WeftRegion *b)
{
  return a->module == b->module && (a->module == NULL || a->start - a->offset == b->start - b->offset);
}

gboolean
weft_address_space_map (WeftAddressSpace *self, const WeftMapping *mapping)
{
  WeftRegion added = { mapping->start, mapping->start + mapping->size };
  const guint first = first_ending_after (self, added.start);
  gboolean changed = FALSE;
  WeftRegion pieces[3];
  guint n_pieces = 0;
  guint end = first;

  if (added.end <= added.start)
    return FALSE;
  added.module = weft_module_cache_get (self->cache, &self->origin, mapping);
  added.offset = added.module != NULL ? mapping->offset : 0;
  if (added.module == NULL)
    added.trampolines = weft_trampolines_find (weft_address_space_pid (self), mapping->start, mapping->size);
  for (; end < self->regions->len && region_at (self, end)->start < added.end; end++)
    {
      changed |= !is_same_code (region_at (self, end), &added);
      added.replaced_ns =
          MAX (added.replaced_ns, changed ? mapping->time_ns : region_at (self, end)->replaced_ns);
    }

  if (end > first && region_at (self, first)->start < added.start)
    {
      pieces[n_pieces] = *region_at (self, first);
      pieces[n_pieces++].end = added.start;
    }
  pieces[n_pieces++] = added;
  if (end > first && region_at (self, end - 1)->end > added.end)
    {
      const WeftRegion *last = region_at (self, end - 1);
      const guint64 offset = last->module != NULL ? last->offset + (added.end - last->start) : 0;

      pieces[n_pieces++] =
          (WeftRegion){ added.end, last->end, offset, last->module, .replaced_ns = last->replaced_ns };
    }
  if (end > first)
    g_array_remove_range (self->regions, first, end - first);
  g_array_insert_vals (self->regions, first, pieces, n_pieces);
  return changed;
}

const WeftRegion *
weft_address_space_find (const WeftAddressSpace *self, guint64 address)
{
  const guint index = first_ending_after (self, address);

  return index < self->regions->len && region_at (self, index)->start <= address ? region_at (self, index)
                                                                                 : NULL;
}

const GArray *
weft_address_space_regions (const WeftAddressSpace *self)
{
  return self->regions;
}

/* Only executable mappings are reported, so the place of a module's data follows from that of its code. */
WeftModule *
weft_address_space_find_data (const WeftAddressSpace *self, guint64 address, guint64 *elf_address)
{
  for (guint i = 0; i < self->regions->len; i++)
    {
      const WeftRegion *region = region_at (self, i);
      const WeftImage *image = region->module != NULL ? region->module->image : NULL;
      guint64 bias;

      if (image != NULL
          && weft_image_load_bias (image, region->start, region->offset, region->end - region->start, &bias)
          && weft_image_has_data_at (image, address - bias))
        {
          *elf_address = address - bias;
          return region->module;
        }
    }
  return NULL;
}

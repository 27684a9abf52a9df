#include "collect/unwind/module-private.h"

#include <string.h>
#include <unistd.h>

#include "collect/symbols/go-table.h"
#include "collect/unwind/machine-code.h"

#define VDSO "[vdso]"
#define DELETED " (deleted)"

struct WeftModuleCache
{
  GPtrArray *modules;
  GHashTable *by_identity; /* "device:inode" or a name for the vDSO -> WeftModule */
  GPtrArray *roots;
  GPtrArray *awaited;
};

static void
module_free (gpointer data)
{
  WeftModule *self = data;

  weft_job_free (self->search);
  weft_cfi_free (self->cfi);
  weft_image_free (self->image);
  weft_image_free (self->symbol_file.image);
  g_free (self->path);
  g_free (self->build_id);
  g_free (self);
}

WeftModuleCache *
weft_module_cache_new (void)
{
  WeftModuleCache *self = g_new0 (WeftModuleCache, 1);

  weft_image_init ();
  self->modules = g_ptr_array_new_with_free_func (module_free);
  self->by_identity = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  self->roots = g_ptr_array_new ();
  self->awaited = g_ptr_array_new ();
  return self;
}

void
weft_module_cache_free (WeftModuleCache *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->by_identity);
  g_ptr_array_unref (self->modules);
  g_ptr_array_unref (self->roots);
  g_ptr_array_unref (self->awaited);
  g_free (self);
}

GPtrArray *
weft_module_cache_roots (WeftModuleCache *self)
{
  return self->roots;
}

/* Takes both images, either of which may be NULL. */
static void
take_images (WeftModule *module, WeftImage *image, WeftImage *symbolizer_image)
{
  if (image == NULL || symbolizer_image == NULL)
    {
      weft_image_free (image);
      weft_image_free (symbolizer_image);
      return;
    }
  module->build_id = weft_image_build_id (image);
  module->image = image;
  module->symbol_file = (WeftSymbolFile){ module->path, module->pid, symbolizer_image };
  module->cfi = weft_cfi_new (module->image, module->path, module->pid);
}

static void
take_file (WeftModule *module, const WeftFoundFile *found)
{
  if (found->fd < 0)
    return;
  take_images (module, weft_image_new (found->fd), weft_image_new (found->fd));
  module->stamp = found->stamp;
  close (found->fd);
}

/* A file that was overwritten in place keeps its inode, but is no longer the module that it was. */
static WeftModule *
look_up (const WeftModuleCache *self, const char *identity)
{
  WeftModule *module = g_hash_table_lookup (self->by_identity, identity);

  return module != NULL && (module->image == NULL || weft_image_is_intact (module->image)) ? module : NULL;
}

static WeftModule *
add_module (WeftModuleCache *self, const char *path)
{
  WeftModule *module = g_new0 (WeftModule, 1);

  module->path = g_strndup (path, strlen (path) - (g_str_has_suffix (path, DELETED) ? strlen (DELETED) : 0));
  g_ptr_array_add (self->modules, module);
  return module;
}

static void
remember (WeftModuleCache *self, const char *identity, WeftModule *module)
{
  g_hash_table_insert (self->by_identity, g_strdup (identity), module);
}

/* A 32-bit process, whose addresses are all low, has another vDSO than ours. */
static WeftModule *
get_vdso (WeftModuleCache *self, const WeftMapping *mapping)
{
  const gboolean is_ours = mapping->start > G_MAXUINT32;
  const char *identity = is_ours ? VDSO : "[vdso32]";
  WeftModule *module = look_up (self, identity);

  if (module != NULL)
    return module;
  module = add_module (self, VDSO);
  remember (self, identity, module);
  if (is_ours)
    take_images (module, weft_image_new_vdso (), weft_image_new_vdso ());
  return module;
}

static gboolean
is_anonymous (const char *path)
{
  return path == NULL || path[0] != '/' || strcmp (path, "//anon") == 0
         || g_str_has_prefix (path, "/dev/zero") || g_str_has_prefix (path, "/anon_hugepage")
         || g_str_has_prefix (path, "/SYSV") || g_str_has_prefix (path, "/memfd:doublemapper");
}

/* The module that the mapping's inode has been known as, or NULL. */
static WeftModule *
look_up_file (const WeftModuleCache *self, const char *identity, const WeftMapping *mapping)
{
  WeftModule *module = look_up (self, identity);

  if (module == NULL || mapping->generation == 0)
    return module;
  if (module->generation == 0)
    module->generation = mapping->generation;
  return module->generation == mapping->generation ? module : NULL;
}

static WeftModule *
get_file (WeftModuleCache *self, WeftOrigin *origin, const WeftMapping *mapping)
{
  g_autofree char *identity =
      g_strdup_printf ("%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT, (guint64) mapping->device, mapping->inode);
  WeftModule *module = look_up_file (self, identity, mapping);
  const gboolean is_copied = module != NULL && module->image != NULL && module->stamp.size != 0;
  g_autoptr (WeftJob) search = NULL;
  WeftFoundFile found = { -1 };
  gboolean is_done = TRUE;

  if (module != NULL && (module->image != NULL || module->search != NULL) && !is_copied)
    return module;
  if (is_copied || !weft_origin_find_at_once (origin, mapping, &found))
    {
      search = weft_origin_search (origin, mapping, is_copied ? module->stamp : (WeftFileStamp){ 0 });
      is_done = weft_job_wait (search);
      if (is_done)
        found = weft_origin_take_file (origin, search);
    }
  if (is_copied && !found.is_rewritten && !weft_origin_search_has_found (search))
    return module;
  /* A memfd holds either a whole program or, as in .NET, the output of a JIT. */
  if (found.fd < 0 && g_str_has_prefix (mapping->path, "/memfd:"))
    return NULL;
  /* What was mapped is gone, so no later mapping may supply a file for it. */
  if (found.is_rewritten)
    return add_module (self, mapping->path);

  if (module == NULL || is_copied)
    module = add_module (self, mapping->path);
  module->generation = mapping->generation;
  module->pid = origin->lineage[0];
  remember (self, identity, module);
  take_file (module, &found);
  if (!is_done)
    {
      module->search = g_steal_pointer (&search);
      g_ptr_array_add (self->awaited, module);
    }
  return module;
}

static gboolean
is_module (gpointer identity, gpointer module, gpointer wanted)
{
  return module == wanted;
}

GPtrArray *
weft_module_cache_collect (WeftModuleCache *self)
{
  GPtrArray *arrived = g_ptr_array_new ();

  for (guint i = 0; i < self->awaited->len;)
    {
      WeftModule *module = self->awaited->pdata[i];
      WeftFoundFile found;

      if (!weft_job_wait (module->search))
        {
          i++;
          continue;
        }
      found = weft_origin_take_file (NULL, module->search);
      take_file (module, &found);
      if (module->image != NULL)
        g_ptr_array_add (arrived, module);
      if (found.is_rewritten)
        g_hash_table_foreach_remove (self->by_identity, is_module, module);
      g_clear_pointer (&module->search, weft_job_free);
      g_ptr_array_remove_index (self->awaited, i);
    }
  return arrived;
}

const GPtrArray *
weft_module_cache_awaited (const WeftModuleCache *self)
{
  return self->awaited;
}

WeftModule *
weft_module_cache_get (WeftModuleCache *self, WeftOrigin *origin, const WeftMapping *mapping)
{
  if (g_strcmp0 (mapping->path, VDSO) == 0)
    return get_vdso (self, mapping);
  return is_anonymous (mapping->path) ? NULL : get_file (self, origin, mapping);
}

const char *
weft_module_path (const WeftModule *self)
{
  return self->path;
}

const char *
weft_module_build_id (const WeftModule *self)
{
  return self->build_id;
}

gboolean
weft_module_is_readable (const WeftModule *self)
{
  return self->image != NULL;
}

char *
weft_module_segments (const WeftModule *self)
{
  return self->image != NULL ? weft_image_segments (self->image) : NULL;
}

gboolean
weft_module_is_signal_return (const WeftModule *self, guint64 offset)
{
  return self->image != NULL && weft_code_is_signal_return (self->image, offset);
}

gboolean
weft_module_is_go (const WeftModule *self)
{
  return self->image != NULL && weft_image_is_go (self->image);
}

const WeftImage *
weft_module_image (const WeftModule *self)
{
  return self->image;
}

WeftSymbolFile *
weft_module_symbol_file (WeftModule *self)
{
  return self != NULL ? &self->symbol_file : NULL;
}

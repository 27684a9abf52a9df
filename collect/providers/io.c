/* File, Network, Registry and Image: the providers that watch system calls. */
#include <string.h>

#include "collect/engines/bpf/syscalls.h"
#include "collect/providers/provider.h"

static gboolean
watch_syscalls (WeftProvider *self, WeftSyscallsSubject subject, WeftSyscallsFunc func, GError **error)
{
  self->state = weft_syscalls_new (self->context, subject, func, self, error);
  return self->state != NULL;
}

static void
notice (WeftProvider *self, const WeftChange *change)
{
  if (self->state != NULL)
    weft_syscalls_notice (self->state, change);
}

static void
count_loss (WeftProvider *self)
{
  if (self->state != NULL)
    self->n_lost += weft_syscalls_take_loss (self->state);
}

static void
stop (WeftProvider *self)
{
  weft_syscalls_free (g_steal_pointer (&self->state));
}

static void
put (WeftProvider *self, const WeftFinishedSyscall *call, WeftEventKind kind, const char *object)
{
  if (kind != 0)
    weft_provider_put (self, call->task, object,
                       WEFT_EVENT (call->time_ns, kind, .size = call->size, .latency_ns = call->latency_ns,
                                   .error = call->error));
}

static void
on_file_call (gpointer self, const WeftFinishedSyscall *call)
{
  static const WeftEventKind kinds[WEFT_N_OPERATIONS] = {
    [WEFT_OPERATION_OPEN] = WEFT_EVENT_FILE_OPEN,   [WEFT_OPERATION_READ] = WEFT_EVENT_FILE_READ,
    [WEFT_OPERATION_WRITE] = WEFT_EVENT_FILE_WRITE, [WEFT_OPERATION_SYNC] = WEFT_EVENT_FILE_SYNC,
    [WEFT_OPERATION_CLOSE] = WEFT_EVENT_FILE_CLOSE,
  };

  if (call->type == WEFT_FILE_REGULAR || call->type == WEFT_FILE_DEVICE || call->type == WEFT_FILE_UNKNOWN)
    put (self, call, kinds[call->operation], call->name != NULL ? call->name : call->asked);
}

static void
on_network_call (gpointer self, const WeftFinishedSyscall *call)
{
  static const WeftEventKind kinds[WEFT_N_OPERATIONS] = {
    [WEFT_OPERATION_CONNECT] = WEFT_EVENT_NETWORK_CONNECT,
    [WEFT_OPERATION_ACCEPT] = WEFT_EVENT_NETWORK_ACCEPT,
    [WEFT_OPERATION_READ] = WEFT_EVENT_NETWORK_RECEIVE,
    [WEFT_OPERATION_WRITE] = WEFT_EVENT_NETWORK_SEND,
  };

  put (self, call, kinds[call->operation], call->name);
}

static gboolean
is_under (const char *path, const char *folder)
{
  return g_str_has_prefix (path, folder) && (path[strlen (folder)] == '/' || path[strlen (folder)] == '\0');
}

/* The target may be another user's, so any .config counts. */
static gboolean
is_configuration (const char *path)
{
  return path != NULL
         && (is_under (path, "/etc") || is_under (path, "/proc/sys") || is_under (path, "/sys")
             || is_under (path, g_get_user_config_dir ()) || strstr (path, "/.config/") != NULL);
}

/* Much of /etc is links to elsewhere. */
static void
on_registry_call (gpointer self, const WeftFinishedSyscall *call)
{
  if (is_configuration (call->name))
    put (self, call, WEFT_EVENT_REGISTRY_OPEN, call->name);
  else if (is_configuration (call->asked))
    put (self, call, WEFT_EVENT_REGISTRY_OPEN, call->asked);
}

/* The address space still has what was unloaded earlier, so the size must agree too. But where a library's
 * code comes first, the loader maps all of it as code, and what it then lays over the rest is not seen. */
static gboolean
is_unmapped (const WeftRegion *region, const WeftFinishedSyscall *call)
{
  if (region->start == call->start && region->end == call->end)
    return TRUE;
  return region->start >= call->start && region->end <= call->end
         && region->end - region->start == call->size;
}

static void
on_unmap (gpointer self, const WeftFinishedSyscall *call)
{
  const GArray *regions = weft_address_space_regions (call->task->process->space);

  for (guint i = 0; i < regions->len; i++)
    {
      const WeftRegion *region = &g_array_index (regions, WeftRegion, i);

      if (region->module != NULL && is_unmapped (region, call))
        {
          weft_provider_put (self, call->task, weft_module_path (region->module),
                             WEFT_EVENT (call->time_ns, WEFT_EVENT_IMAGE_UNLOAD,
                                         .size = region->end - region->start, .value = region->start));
          return;
        }
    }
}

static void
notice_image (WeftProvider *self, const WeftChange *change)
{
  const WeftMapping *mapping = change->mapping;

  notice (self, change);
  if (change->kind == WEFT_CHANGE_MAPPED && mapping->path[0] == '/' && mapping->path[1] != '/')
    weft_provider_put (
        self, change->task, mapping->path,
        WEFT_EVENT (change->time_ns, WEFT_EVENT_IMAGE_LOAD, .size = mapping->size, .value = mapping->start));
}

static gboolean
start_file (WeftProvider *self, GError **error)
{
  return watch_syscalls (self, WEFT_SYSCALLS_FILES, on_file_call, error);
}

static gboolean
start_network (WeftProvider *self, GError **error)
{
  return watch_syscalls (self, WEFT_SYSCALLS_SOCKETS, on_network_call, error);
}

static gboolean
start_registry (WeftProvider *self, GError **error)
{
  return watch_syscalls (self, WEFT_SYSCALLS_OPENS, on_registry_call, error);
}

static gboolean
start_image (WeftProvider *self, GError **error)
{
  if (!watch_syscalls (self, WEFT_SYSCALLS_UNMAPS, on_unmap, NULL))
    self->limit = "Without BPF, the provider Image sees no unloading. Use sudo.";
  return TRUE;
}

const WeftProviderOps weft_file_provider = { "File", "FileIO", start_file, notice, count_loss, stop };
const WeftProviderOps weft_network_provider = { "Network", NULL, start_network, notice, count_loss, stop };
const WeftProviderOps weft_registry_provider = { "Registry", NULL, start_registry, notice, count_loss, stop };
const WeftProviderOps weft_image_provider = { "Image", NULL, start_image, notice_image, count_loss, stop };

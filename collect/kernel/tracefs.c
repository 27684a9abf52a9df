#include "collect/kernel/tracefs.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "trace/util/error.h"

static const char *const usual_places[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };

/* A mount that is never attached lives in an anonymous namespace, and goes with its descriptor. */
static int
mount_detached (void)
{
  const int context = (int) syscall (SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
  int root = -1;

  if (context < 0)
    return -1;
  if (syscall (SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
    root = (int) syscall (SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
  close (context);
  return root;
}

static char *
read_format (const char *root, const char *event)
{
  g_autofree char *path = g_build_filename (root, "events", event, "format", NULL);
  char *text = NULL;

  g_file_get_contents (path, &text, NULL, NULL);
  return text;
}

char *
weft_tracefs_format (const char *event, GError **error)
{
  char *text = NULL;
  int root;

  for (gsize i = 0; i < G_N_ELEMENTS (usual_places) && text == NULL; i++)
    text = read_format (usual_places[i], event);
  root = text == NULL ? mount_detached () : -1;
  if (root >= 0)
    {
      g_autofree char *path = g_strdup_printf ("/proc/self/fd/%d", root);

      text = read_format (path, event);
      close (root);
    }
  if (text == NULL)
    weft_fail (error, WEFT_ERROR_DENIED, "cannot read the tracepoint %s from tracefs", event);
  return text;
}

static void
list_events (const char *root, GPtrArray *names)
{
  g_autofree char *path = g_build_filename (root, "events", NULL);
  g_autoptr (GDir) systems = g_dir_open (path, 0, NULL);
  const char *system, *event;

  while (systems != NULL && (system = g_dir_read_name (systems)) != NULL)
    {
      g_autofree char *folder = g_build_filename (path, system, NULL);
      g_autoptr (GDir) events = g_dir_open (folder, 0, NULL);

      while (events != NULL && (event = g_dir_read_name (events)) != NULL)
        if (!g_str_equal (event, "enable") && !g_str_equal (event, "filter"))
          g_ptr_array_add (names, g_strconcat (system, ":", event, NULL));
    }
}

GPtrArray *
weft_tracefs_list (void)
{
  GPtrArray *names = g_ptr_array_new_with_free_func (g_free);
  int root;

  for (gsize i = 0; i < G_N_ELEMENTS (usual_places) && names->len == 0; i++)
    list_events (usual_places[i], names);
  root = names->len == 0 ? mount_detached () : -1;
  if (root >= 0)
    {
      g_autofree char *path = g_strdup_printf ("/proc/self/fd/%d", root);

      list_events (path, names);
      close (root);
    }
  return names;
}

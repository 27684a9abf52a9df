/* On a hybrid x86 CPU, PERF_TYPE_RAW is the unit of the large cores, and fails with ENOENT on the others.
 * Unlike a generic event, a raw one is not passed on to the unit that could count it. */
#include "collect/kernel/pmus.h"

#include <linux/perf_event.h>

#include "collect/kernel/procfs.h"
#include "trace/record.h"

/* @list is as in "0-3,8". */
static void
set_types (GArray *types, char *list, guint32 type)
{
  while (g_ascii_isdigit (*list))
    {
      const guint64 first = g_ascii_strtoull (list, &list, 10);
      const guint64 last = *list == '-' ? g_ascii_strtoull (list + 1, &list, 10) : first;

      for (guint64 cpu = first; cpu <= last && cpu < types->len; cpu++)
        g_array_index (types, guint32, cpu) = type;
      list += *list == ',';
    }
}

GArray *
weft_pmus_read_raw_types (const char *folder)
{
  GArray *types = g_array_new (FALSE, FALSE, sizeof (guint32));
  g_autoptr (GDir) units = g_dir_open (folder, 0, NULL);
  const char *name;

  while (types->len < WEFT_MAX_CPUS)
    g_array_append_vals (types, &(guint32){ PERF_TYPE_RAW }, 1);
  while (units != NULL && (name = g_dir_read_name (units)) != NULL)
    {
      /* Only a core's unit has this file. The others have "cpumask". */
      g_autofree char *cpus_path = g_build_filename (folder, name, "cpus", NULL);
      g_autofree char *type_path = g_build_filename (folder, name, "type", NULL);
      g_autofree char *list = NULL;

      if (g_file_get_contents (cpus_path, &list, NULL, NULL))
        set_types (types, list, (guint32) weft_proc_number (type_path, PERF_TYPE_RAW));
    }
  return types;
}

#include "cli/selection-options.h"

#include "collect/kernel/members.h"
#include "collect/recorder/lookup.h"
#include "trace/util/error.h"

void
weft_selection_words_clear (WeftSelectionWords *self)
{
  g_strfreev (self->cgroups);
  g_strfreev (self->units);
}

static guint
count (char **words)
{
  return words != NULL ? g_strv_length (words) : 0;
}

gboolean
weft_selection_parse (WeftSelection *selection, const WeftSelectionWords *words, char **targets,
                      GError **error)
{
  const guint n_groups = count (words->cgroups) + count (words->units);
  g_autofree char *list = count (targets) > 0 ? g_strjoinv (",", targets) : NULL;
  g_auto (GStrv) mounts = NULL;

  if (n_groups + (list != NULL) > 1)
    return weft_fail (
        error, WEFT_ERROR_USAGE,
        "give processes, or one --cgroup, or one --unit; a session takes more with `weft attach`");
  if (words->no_children && list == NULL)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "--no-children narrows a pid or a program's name; give one, or leave it out");
  selection->reach = words->no_children ? WEFT_REACH_ALONE : WEFT_REACH_TREE;
  if (list != NULL)
    selection->pids = weft_lookup_processes (list, error);
  if (n_groups == 0)
    return list == NULL || selection->pids != NULL;
  mounts = weft_members_mounts ();
  selection->cgroup = words->units != NULL ? weft_members_find_unit (mounts, words->units[0], error)
                                           : weft_members_find_cgroup (mounts, words->cgroups[0], error);
  return selection->cgroup != NULL;
}

/* The table of providers, and what people type for them. */
#include <string.h>

#include "collect/providers/provider.h"
#include "trace/util/error.h"
#include "trace/util/spelling.h"

#define MAX_NEAREST 3
#define GUID "^\\{?[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\\}?$"

static const WeftProviderOps *const table[] = {
  &weft_process_provider,  &weft_thread_provider,    &weft_image_provider,     &weft_disk_provider,
  &weft_file_provider,     &weft_hardfault_provider, &weft_pagefault_provider, &weft_network_provider,
  &weft_registry_provider, &weft_runtime_provider,   &weft_markers_provider,
};

static int
compare_distances (gconstpointer left, gconstpointer right, gpointer name)
{
  return (int) weft_spelling_distance (name, *(char *const *) left)
         - (int) weft_spelling_distance (name, *(char *const *) right);
}

char *
weft_provider_nearest (const char *name, const GPtrArray *names)
{
  g_autofree char **sorted = g_new0 (char *, names->len + 1);

  memcpy (sorted, names->pdata, names->len * sizeof *sorted);
  g_qsort_with_data (sorted, (int) names->len, sizeof *sorted, compare_distances, (gpointer) name);
  sorted[MIN (names->len, MAX_NEAREST)] = NULL;
  return g_strjoinv (", ", sorted);
}

const char *
weft_provider_name (guint index)
{
  return index < G_N_ELEMENTS (table) ? table[index]->name : NULL;
}

gboolean
weft_provider_is_tracepoint (const char *name)
{
  return strchr (name, ':') != NULL;
}

static void
refuse (const char *name, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  g_autofree char *nearest = NULL;
  g_autofree char *all = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (table); i++)
    g_ptr_array_add (names, (gpointer) table[i]->name);
  nearest = weft_provider_nearest (name, names);
  g_ptr_array_add (names, NULL);
  all = g_strjoinv (", ", (char **) names->pdata);
  if (*name == '\0')
    weft_fail (error, WEFT_ERROR_USAGE, "no provider was named; use %s or subsystem:event", all);
  else if (g_regex_match_simple (GUID, name, 0, 0))
    weft_fail (error, WEFT_ERROR_USAGE,
               "%s is the GUID of a Windows provider; use %s, or a tracepoint as subsystem:event", name, all);
  else
    weft_fail (error, WEFT_ERROR_USAGE,
               "there is no provider \"%s\"; the nearest are %s, and a tracepoint is subsystem:event", name,
               nearest);
}

const WeftProviderOps *
weft_provider_look_up (const char *name, char **spelling, GError **error)
{
  if (g_regex_match_simple ("^[\\w-]+:[\\w-]+\\z", name, G_REGEX_RAW, 0) && g_str_is_ascii (name))
    {
      *spelling = g_strdup (name);
      return &weft_tracepoint_provider;
    }
  for (gsize i = 0; i < G_N_ELEMENTS (table); i++)
    if (g_ascii_strcasecmp (name, table[i]->name) == 0
        || (table[i]->alias != NULL && g_ascii_strcasecmp (name, table[i]->alias) == 0))
      {
        *spelling = g_strdup (table[i]->name);
        return table[i];
      }
  refuse (name, error);
  return NULL;
}

char **
weft_provider_parse_list (const char *list, GError **error)
{
  g_auto (GStrv) words = g_strsplit (list, ",", -1);
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);

  for (char **word = words; *word != NULL; word++)
    {
      char *spelling;

      if (*g_strstrip (*word) == '\0')
        continue;
      if (weft_provider_look_up (*word, &spelling, error) == NULL)
        return NULL;
      g_ptr_array_add (names, spelling);
    }
  if (names->len == 0)
    {
      refuse ("", error);
      return NULL;
    }
  g_ptr_array_add (names, NULL);
  return (char **) g_ptr_array_free (g_steal_pointer (&names), FALSE);
}

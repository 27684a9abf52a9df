#include "render/exports/exports.h"

#include "render/words/phrases.h"
#include "trace/util/error.h"

static const WeftExport *const formats[] = { &weft_perfetto_export, &weft_folded_export, &weft_pprof_export };

const WeftExport *
weft_export_find (const char *name, const char *path, GError **error)
{
  g_autofree char *word = g_strstrip (g_ascii_strdown (name != NULL ? name : "", -1));
  g_autoptr (GString) names = g_string_new (NULL);

  if (g_str_equal (word, weft_pftrace_export.name) && g_str_has_suffix (path, ".pftrace"))
    return &weft_pftrace_export;
  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++)
    {
      if (g_str_equal (word, formats[i]->name))
        return formats[i];
      g_string_append_printf (names, "%s%s", i > 0 ? "|" : "", formats[i]->name);
    }
  if (name == NULL)
    weft_fail (error, WEFT_ERROR_USAGE, "choose a format with --format %s", names->str);
  else
    weft_fail (error, WEFT_ERROR_USAGE, "there is no format \"%s\"; choose one of %s", name, names->str);
  return NULL;
}

char *
weft_export_name_wait (const WeftCause *cause)
{
  if (weft_kind_state (cause->kind) == WEFT_STATE_READY)
    return g_strdup (weft_kind_name (cause->kind));
  return weft_phrase_wait (
      &(WeftWaitGroup){ .kind = cause->kind, .object = cause->object, .event = cause->event });
}

char *
weft_export_name_mark (const WeftMark *mark)
{
  return *mark->text != '\0' ? g_strdup (mark->text)
                             : g_strdup_printf ("%s %d", weft_mark_kind_name (mark->kind), mark->id);
}

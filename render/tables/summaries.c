#include "render/tables/summaries.h"

#include <string.h>
#include <unistd.h>

#include "render/tables/types.h"
#include "trace/names.h"
#include "trace/sampling.h"
#include "trace/signature.h"
#include "trace/util/error.h"
#include "trace/util/output.h"

static const struct
{
  const char *name;
  void (*summarize) (const WeftSummarySource *source, WeftGrid *grid);
  gboolean needs_profile;
  gboolean is_labelled; /* whatever the trigger; the others say only "Samples" for the timer */
} types[] = {
  { "Header", weft_summarize_header },
  { "Function", weft_summarize_functions, TRUE },
  { "CallerCallee", weft_summarize_calls, TRUE },
  { "CallTree", weft_summarize_call_tree, TRUE },
  { "Module", weft_summarize_modules, TRUE },
  { "Line", weft_summarize_lines, TRUE },
  { "Ip", weft_summarize_addresses, TRUE },
  { "Process", weft_summarize_processes },
  { "Thread", weft_summarize_threads },
  { "Contention", weft_summarize_contention },
  { "Mark", weft_summarize_marks },
  { "Counter", weft_summarize_counter, .is_labelled = TRUE },
  { "ETW", weft_summarize_events },
  { "RuleWarnings", weft_summarize_findings },
};

#define N_TYPES G_N_ELEMENTS (types)

const char *
weft_summaries_type_name (guint index)
{
  return index < N_TYPES ? types[index].name : NULL;
}

/* "Call-Tree", "marks" and "rule warning" will do. Returns: (transfer full): what is left to compare. */
static char *
fold (const char *text)
{
  GString *folded = g_string_new (NULL);

  for (; *text != '\0'; text++)
    if (!g_ascii_isspace (*text) && strchr ("-_/", *text) == NULL)
      g_string_append_c (folded, g_ascii_tolower (*text));
  while (g_str_has_suffix (folded->str, "s") || g_str_has_suffix (folded->str, "se"))
    g_string_truncate (folded, folded->len - 1);
  return g_string_free (folded, FALSE);
}

static guint
find_types (const char *word)
{
  g_autofree char *wanted = fold (word);

  for (guint i = 0; i < N_TYPES; i++)
    {
      g_autofree char *name = fold (types[i].name);

      if (g_str_equal (wanted, name))
        return 1u << i;
    }
  return g_str_equal (wanted, "all") ? (1u << N_TYPES) - 1 : 0;
}

static gboolean
refuse_type (const char *word, GError **error)
{
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint i = 0; i < N_TYPES; i++)
    g_string_append_printf (names, "%s, ", types[i].name);
  return weft_fail (error, WEFT_ERROR_USAGE,
                    "\"%s\" is no type of summary; choose from %sor All, with commas between", word,
                    names->str);
}

gboolean
weft_summaries_choose (WeftSummaryChoice *choice, const char *list, GError **error)
{
  g_auto (GStrv) words = g_strsplit (list, ",", -1);
  guint named = 0;

  for (char **word = words; *word != NULL; word++)
    {
      const guint found = find_types (g_strstrip (*word));

      if (found == 0 && **word != '\0')
        return refuse_type (*word, error);
      named |= found;
    }
  choice->types |= named;
  return named != 0 || refuse_type (list, error);
}

/* @profile is made by the first type that needs it. */
static gboolean
write_type (const WeftDiagnosis *diagnosis, WeftLedger **profile, guint type, gboolean xml, FILE *out,
            GError **error)
{
  const WeftRecording *recording = weft_timeline_recording (diagnosis->timeline);
  const WeftSampling sampling = weft_sampling_read (recording);
  const gboolean is_labelled = xml || types[type].is_labelled || sampling.trigger != WEFT_SAMPLE_TIMER;
  WeftGrid *grid;

  if (types[type].needs_profile && *profile == NULL)
    {
      *profile = weft_ledger_new_profile (diagnosis, error);
      if (*profile == NULL)
        return FALSE;
    }
  grid = weft_grid_begin (out, xml, types[type].name, is_labelled ? sampling.label : "");
  types[type].summarize (&(WeftSummarySource){ diagnosis, recording, *profile }, grid);
  weft_grid_end (grid);
  return TRUE;
}

gboolean
weft_summaries_print (const WeftDiagnosis *diagnosis, const WeftSummaryChoice *choice, FILE *out,
                      GError **error)
{
  g_autoptr (WeftLedger) profile = NULL;

  for (guint type = 0; type < N_TYPES; type++)
    if ((choice->types >> type & 1) && !write_type (diagnosis, &profile, type, choice->xml, out, error))
      return FALSE;
  return TRUE;
}

static gboolean
save_type (const WeftDiagnosis *diagnosis, WeftLedger **profile, guint type, gboolean xml, const char *path,
           GError **error)
{
  g_autoptr (WeftOutput) output = weft_output_new (path, error);
  FILE *out = output != NULL ? fdopen (dup (weft_output_fd (output)), "w") : NULL;
  gboolean written;

  if (out == NULL)
    return output != NULL && weft_fail_errno (error, "cannot write %s", path);
  written = write_type (diagnosis, profile, type, xml, out, error)
            && ((fflush (out) == 0 && !ferror (out)) || weft_fail_errno (error, "cannot write %s", path));
  fclose (out);
  if (written && weft_summary_file_is_foreign (path, weft_output_fd (output)))
    return weft_fail (error, WEFT_ERROR_FAILED,
                      "%s is no summary of Weft's; move it, or choose another --output", path);
  return written && weft_output_publish (output, error);
}

GPtrArray *
weft_summaries_save (const WeftDiagnosis *diagnosis, const WeftSummaryChoice *choice, const char *recording,
                     const char *folder, GError **error)
{
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (WeftLedger) profile = NULL;
  g_autofree char *name = weft_name_find (recording);
  g_autofree char *stem = weft_name_with_suffix (name, "_");
  g_autofree char *base = g_path_get_basename (stem);

  if (!weft_path_make_folder (folder, error))
    return NULL;
  for (guint type = 0; type < N_TYPES; type++)
    if (choice->types >> type & 1)
      {
        g_autofree char *file =
            g_strconcat (base, types[type].name, "Summary", choice->xml ? ".xml" : ".csv", NULL);

        g_ptr_array_add (paths, g_build_filename (folder, file, NULL));
        if (!save_type (diagnosis, &profile, type, choice->xml, paths->pdata[paths->len - 1], error))
          return NULL;
      }
  return g_steal_pointer (&paths);
}

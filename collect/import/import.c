#include "collect/import/import.h"

#include "collect/import/caveats.h"
#include "collect/import/input.h"
#include "trace/mode.h"
#include "trace/util/error.h"

#define NS_PER_YEAR (365.25 * 24 * 3600 * 1e9)

static gboolean
refuse (const WeftImportRequest *request, const WeftSurveyFacts *facts, const WeftUnreadLines *unread,
        GError **error)
{
  if (unread->n_lines > 0 && (facts->n_damaged > 0 || facts->n_events == 0))
    return weft_fail (error, WEFT_ERROR_CORRUPT,
                      "%s has no sched_switch event that Weft can read (line %" G_GUINT64_FORMAT
                      " is \"%.60s\"); " WEFT_INPUT_ADVICE,
                      request->label, unread->first_number, unread->first_text);
  if (facts->n_damaged > 0)
    return weft_fail (
        error, WEFT_ERROR_CORRUPT,
        "%s is cut short or damaged before its first sched_switch event; copy or record it again",
        request->label);
  return weft_fail (error, WEFT_ERROR_CORRUPT,
                    "%s has no sched_switch events; trace with `perf sched record`, `trace-cmd record -e "
                    "sched` or Perfetto's `sched/sched_switch`",
                    request->label);
}

static void
write_properties (WeftWriter *writer, const WeftImportRequest *request, const WeftSurveyFacts *facts,
                  const WeftTranslation *translation)
{
  g_autofree char *file = g_path_get_basename (request->label);

  weft_writer_set_text (writer, WEFT_PROPERTY_VERSION, WEFT_VERSION);
  weft_writer_set_text (writer, WEFT_PROPERTY_COMMAND, file);
  weft_writer_set_text (writer, WEFT_PROPERTY_MODE, weft_mode_name (WEFT_MODE_CONCURRENCY));
  weft_writer_set_text (writer, WEFT_PROPERTY_ENGINE, WEFT_ENGINE_IMPORT);
  weft_writer_set_number (writer, WEFT_PROPERTY_CPUS, facts->n_cpus);
  weft_writer_set_number (writer, WEFT_PROPERTY_WAKEUPS, facts->n_wakings > 0 || facts->n_wakeups > 0);
  weft_writer_set_number (writer, WEFT_PROPERTY_LATE_RECORDS, (gint64) facts->n_late);
  weft_writer_set_number (writer, WEFT_PROPERTY_SWITCHES, (gint64) facts->n_switches);
  weft_writer_set_number (writer, WEFT_PROPERTY_IDLE_SWITCHES, (gint64) translation->n_idle_switches);
  weft_writer_set_number (writer, WEFT_PROPERTY_SKIPPED_SWITCHES, (gint64) translation->n_skipped_switches);
}

static gboolean
check_recording (const WeftWriter *writer, const WeftImportRequest *request, const WeftSurveyFacts *facts,
                 const WeftTranslation *translation, GError **error)
{
  const double cpus_ns = (double) (facts->last_ns - facts->covered_ns) * facts->n_cpus;
  guint64 demands[WEFT_N_DEMANDS] = {
    [WEFT_DEMAND_FRAMES] = facts->n_frames,
    [WEFT_DEMAND_THREADS] = translation->n_threads,
    [WEFT_DEMAND_MARKS] = translation->n_marks,
  };

  for (guint cpu = 0; cpu < facts->n_cpus; cpu++)
    demands[WEFT_DEMAND_CPU_VISITS] += facts->has_events[cpu] ? translation->n_partings : 0;
  return weft_import_allows (request, WEFT_BOUND_YEARS,
                             (guint64) (MAX (cpus_ns, translation->lives_ns) / NS_PER_YEAR + 1), error)
         && weft_import_allows (request, WEFT_BOUND_CPU_VISITS, demands[WEFT_DEMAND_CPU_VISITS], error)
         && weft_bounds_check_recording (writer, demands, request->label, error);
}

static gboolean
import_into (WeftWriter *writer, FILE *spool, const WeftImportRequest *request, WeftImportResult *result,
             GError **error)
{
  g_autoptr (WeftDefinitions) definitions = weft_definitions_new (writer);
  g_autoptr (WeftSurvey) survey = weft_survey_new (writer, definitions, spool);
  g_autoptr (WeftSplitter) splitter = weft_splitter_new (weft_survey_take, survey);
  const WeftSurveyFacts *facts = weft_survey_facts (survey);
  WeftTranslation translation;

  if (!weft_input_read (request, splitter, survey, error))
    return FALSE;
  result->unread = weft_splitter_finish (splitter);
  weft_survey_finish (survey);
  if (facts->n_switches == 0)
    return refuse (request, facts, &result->unread, error);
  if (!weft_translate (request, spool, facts, writer, &translation, error))
    return FALSE;
  if (translation.n_threads == 0)
    return weft_fail (error, WEFT_ERROR_CORRUPT,
                      "%s shows no task but the idle one; trace while something runs", request->label);
  write_properties (writer, request, facts, &translation);
  weft_caveats_write (writer, facts, &translation);
  result->n_switches = facts->n_switches;
  result->n_threads = translation.n_threads;
  return weft_writer_close (writer, MAX (facts->last_ns, facts->covered_ns + 1), error)
         && check_recording (writer, request, facts, &translation, error);
}

gboolean
weft_import (const WeftImportRequest *request, WeftImportResult *result, GError **error)
{
  g_autoptr (WeftWriter) writer = weft_writer_new (request->name, error);
  g_autoptr (FILE) spool = writer != NULL ? weft_input_open_scratch (request, error) : NULL;

  return spool != NULL && import_into (writer, spool, request, result, error)
         && weft_writer_publish (writer, error);
}

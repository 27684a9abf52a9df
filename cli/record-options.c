#include "cli/record-options.h"

#include <string.h>

#include "cli/options.h"
#include "cli/present.h"
#include "cli/selection-options.h"
#include "collect/engines/perf/counters.h"
#include "collect/engines/perf/sampler.h"
#include "collect/kernel/procfs.h"
#include "collect/recorder/engines.h"
#include "trace/command-line.h"
#include "trace/names.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

#define DEFAULT_FREQUENCY_HZ 1000
#define MIN_RING_BYTES (4u << 10)
#define MAX_RING_BYTES (1u << 30)
#define MAX_DURATION_NS (365 * 24 * 3600 * WEFT_NS_PER_S)
#define MIN_WINDOW_NS (500 * WEFT_NS_PER_MS)
#define DEFAULT_WINDOW_MIB 128
#define MIN_WINDOW_BYTES (64u << 10)
#define DEFAULT_MAX_GIB 1
#define MIN_MAX_BYTES (64u << 10)
#define MIN_STALL_NS (20 * WEFT_NS_PER_MS)

/* As typed. */
typedef struct
{
  char *output;
  char **targets;
  WeftSelectionWords selection;
  char *duration;
  char *mode;
  char **triggers;
  char *runtime;
  char *frequency;
  char *buffer_size;
  char *max_size;
  char *last;
  char *last_size;
  char *stall;
  char **events;
} Words;

static void
words_clear (Words *self)
{
  g_free (self->output);
  g_strfreev (self->targets);
  weft_selection_words_clear (&self->selection);
  g_free (self->duration);
  g_free (self->mode);
  g_strfreev (self->triggers);
  g_free (self->runtime);
  g_free (self->frequency);
  g_free (self->buffer_size);
  g_free (self->max_size);
  g_free (self->last);
  g_free (self->last_size);
  g_free (self->stall);
  g_strfreev (self->events);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Words, words_clear)

void
weft_record_options_clear (WeftRecordOptions *self)
{
  g_free (self->name);
  g_free (self->engine);
  g_strfreev (self->providers);
  weft_stalls_free (self->stalls);
  weft_selection_clear (&self->selection);
}

static gboolean
parse_words (WeftRecordOptions *self, Words *words, GOptionContext *context, int argc, char **argv,
             GError **error)
{
  const GOptionEntry entries[] = {
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &words->output,
      "The recording's name, which may include a folder (default: the program's)", "NAME" },
    { "pid", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &words->targets,
      "Attach to running processes and their descendants", "PID|PROGRAM[,...]" },
    WEFT_SELECTION_ENTRIES (&words->selection),
    { "duration", 'd', 0, G_OPTION_ARG_STRING, &words->duration, "Stop recording after this long, as in 5s",
      "TIME" },
    { "no-report", 0, 0, G_OPTION_ARG_NONE, &self->no_report, weft_no_report_help, NULL },
    { "redact", 0, weft_can_draw ? 0 : G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &self->redact,
      "Put placeholders for all names in the pictures and the summary", NULL },
    { "full-command", 0, 0, G_OPTION_ARG_NONE, &self->settings.full_command,
      "Keep whole command lines, with any secrets in them", NULL },
    { "engine", 0, 0, G_OPTION_ARG_STRING, &self->engine, "How to watch the scheduler (default auto)",
      "auto|bpf|perf" },
    { "mode", 0, 0, G_OPTION_ARG_STRING, &words->mode, "What to record (default concurrency)",
      "concurrency|sample|trace" },
    { "sample", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words->triggers, "Sample mode, on " WEFT_SAMPLING_SYNTAX,
      "TRIGGER" },
    { "frequency", 0, 0, G_OPTION_ARG_STRING, &words->frequency,
      "CPU samples a second (default " G_STRINGIFY (DEFAULT_FREQUENCY_HZ) " outside sample mode)", "HZ" },
    { "runtime", 0, 0, G_OPTION_ARG_STRING, &words->runtime,
      "Name this runtime's JIT code, and set its environment for a launched command", WEFT_RUNTIME_CHOICES },
    { "events", 0, 0, G_OPTION_ARG_STRING_ARRAY, &words->events,
      "Also record these events, as in File,Disk or sched:sched_migrate_task", "PROVIDER[,...]" },
    { "buffer-size", 0, 0, G_OPTION_ARG_STRING, &words->buffer_size,
      "The size of each kernel ring, as in 16M; raise it if events are lost", "SIZE" },
    { "max-size", 0, 0, G_OPTION_ARG_STRING, &words->max_size,
      "Stop when the files reach this size (default " G_STRINGIFY (DEFAULT_MAX_GIB) "G; 0 for no limit)",
      "SIZE" },
    { "last", 0, 0, G_OPTION_ARG_STRING, &words->last,
      "Keep only this much of the past, in memory, as in 30s", "TIME" },
    { "last-size", 0, 0, G_OPTION_ARG_STRING, &words->last_size,
      "The most memory that --last may fill (default " G_STRINGIFY (DEFAULT_WINDOW_MIB) "M)", "SIZE" },
    { "snapshot-on-wait", 0, 0, G_OPTION_ARG_STRING, &words->stall,
      "Save NAME-1, NAME-2... when a lock or I/O wait lasts this long, as in 500ms", "TIME" },
    { NULL },
  };

  g_option_context_set_strict_posix (context, TRUE);
  g_option_context_add_main_entries (context, entries, NULL);
  if (!weft_options_parse (context, &argc, &argv, error))
    return FALSE;
  argv += 1 + (argc > 1 && strcmp (argv[1], "--") == 0);
  self->command = *argv != NULL ? argv : NULL;

  if (self->command != NULL && words->targets != NULL)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "give either -p or a command (\"%s\"), not both; put commas between several processes",
                      *argv);
  if (self->command != NULL && (words->selection.cgroups != NULL || words->selection.units != NULL))
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "give either --cgroup or --unit, or a command (\"%s\"), not both", *argv);
  return TRUE;
}

static gboolean
parse_duration (const char *text, gint64 *ns, GError **error)
{
  if (!weft_text_parse_time (text, ns, error))
    return FALSE;
  if (*ns <= 0 || *ns > MAX_DURATION_NS)
    return weft_fail (error, WEFT_ERROR_USAGE, "-d %s is not a length to record for; try -d 5s", text);
  return TRUE;
}

static gboolean
parse_frequency (char *text, guint *hz, GError **error)
{
  guint64 value;

  if (!g_ascii_string_to_unsigned (g_strstrip (text), 10, 1, WEFT_MAX_FREQUENCY_HZ, &value, NULL))
    return weft_fail (error, WEFT_ERROR_USAGE, "--frequency takes a whole number from 1 to %d, not \"%s\"",
                      WEFT_MAX_FREQUENCY_HZ, text);
  *hz = (guint) value;
  return TRUE;
}

gboolean
weft_trigger_option_parse (char *const *values, WeftSampling *sampling, GError **error)
{
  WeftCounter counter;

  if (values[1] != NULL)
    return weft_fail (error, WEFT_ERROR_USAGE, "a recording has one trigger; give either %s or %s", values[0],
                      values[1]);
  return weft_sampling_parse (sampling, values[0], error)
         && (sampling->trigger != WEFT_SAMPLE_COUNTER
             || weft_counter_find (&counter, sampling->event, error));
}

static gboolean
parse_sampling (const Words *words, WeftSettings *settings, GError **error)
{
  WeftSampling *sampling = &settings->sampling;
  guint hz = DEFAULT_FREQUENCY_HZ;

  if (words->triggers != NULL && words->mode != NULL && settings->mode != WEFT_MODE_SAMPLE)
    return weft_fail (error, WEFT_ERROR_USAGE, "--sample is for sample mode; leave out --mode %s",
                      weft_mode_name (settings->mode));
  if (words->triggers != NULL)
    settings->mode = WEFT_MODE_SAMPLE;
  if (!weft_trigger_option_parse (words->triggers != NULL ? words->triggers
                                                          : (char *const[]){ (char[]){ "timer" }, NULL },
                                  sampling, error)
      || (words->frequency != NULL && !parse_frequency (words->frequency, &hz, error)))
    return FALSE;
  if (words->frequency != NULL && words->triggers != NULL
      && (sampling->trigger != WEFT_SAMPLE_TIMER || strchr (words->triggers[0], ':') != NULL))
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "--frequency and --sample %s both say when to sample; give one of them",
                      words->triggers[0]);
  if (words->frequency != NULL || settings->mode != WEFT_MODE_SAMPLE)
    *sampling = weft_sampling_of_frequency (hz);
  return TRUE;
}

static gboolean
parse_ring_size (const char *text, gsize *bytes, GError **error)
{
  guint64 value = 0;

  if (!weft_text_parse_size (text, &value, error))
    return FALSE;
  if (value < MIN_RING_BYTES || value > MAX_RING_BYTES)
    return weft_fail (error, WEFT_ERROR_USAGE, "--buffer-size takes a size from 4K to 1G, not \"%s\"", text);
  *bytes = value;
  return TRUE;
}

static gboolean
parse_window (const Words *words, WeftSettings *settings, GError **error)
{
  settings->window_bytes = DEFAULT_WINDOW_MIB << 20;
  if (words->last == NULL)
    return words->last_size == NULL
           || weft_fail (error, WEFT_ERROR_USAGE, "--last-size bounds a window; add one, as in --last 30s");
  if (!weft_text_parse_time (words->last, &settings->window_ns, error)
      || (words->last_size != NULL
          && !weft_text_parse_size (words->last_size, &settings->window_bytes, error)))
    return FALSE;
  if (settings->window_ns < MIN_WINDOW_NS || settings->window_ns > MAX_DURATION_NS)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "--last takes a time from 500ms to a year, not \"%s\"; try --last 30s", words->last);
  if (settings->window_bytes < MIN_WINDOW_BYTES)
    return weft_fail (error, WEFT_ERROR_USAGE, "--last-size takes 64K or more, not \"%s\"", words->last_size);
  return TRUE;
}

/* Call it after parse_window(). A window never stops, so there the size bounds the window. */
static gboolean
parse_max_size (char *text, WeftSettings *settings, GError **error)
{
  settings->max_bytes = text == NULL ? (guint64) DEFAULT_MAX_GIB << 30 : 0;
  if (text == NULL || g_ascii_strcasecmp (g_strstrip (text), "none") == 0)
    return TRUE;
  if (!weft_text_parse_size (text, &settings->max_bytes, error))
    return FALSE;
  if (settings->max_bytes == 0)
    return TRUE;
  settings->window_bytes = MIN (settings->window_bytes, settings->max_bytes);
  return settings->max_bytes >= MIN_MAX_BYTES
         || weft_fail (error, WEFT_ERROR_USAGE, "--max-size takes 64K or more, or 0 for no limit, not \"%s\"",
                       text);
}

static gboolean
parse_stall (WeftRecordOptions *self, const char *text, GError **error)
{
  WeftStallSettings *stalls = &self->settings.stalls;

  if (!weft_text_parse_time (text, &stalls->length_ns, error))
    return FALSE;
  if (stalls->length_ns < MIN_STALL_NS || stalls->length_ns > MAX_DURATION_NS)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "--snapshot-on-wait takes a time from 20ms to a year, not \"%s\"; try 500ms", text);
  self->stalls = weft_stalls_new (stalls, weft_can_draw && !self->no_report, self->redact, error);
  return self->stalls != NULL;
}

static gboolean
parse_providers (WeftRecordOptions *self, char **lists, GError **error)
{
  g_autofree char *list = g_strjoinv (",", lists);

  self->settings.providers = self->providers = weft_provider_parse_list (list, error);
  return self->providers != NULL;
}

static gboolean
parse_settings (WeftRecordOptions *self, const Words *words, GError **error)
{
  WeftSettings *settings = &self->settings;
  g_autofree char *engine = self->engine;

  self->engine = g_ascii_strdown (engine != NULL ? g_strstrip (engine) : WEFT_ENGINE_AUTO, -1);
  settings->engine = self->engine;
  if (words->mode != NULL && !weft_mode_parse (words->mode, &settings->mode, error))
    return FALSE;
  return weft_engine_check_name (self->engine, error) && parse_window (words, settings, error)
         && parse_max_size (words->max_size, settings, error)
         && (words->runtime == NULL || weft_runtime_parse (words->runtime, &settings->runtime, error))
         && (words->stall == NULL || parse_stall (self, words->stall, error))
         && (words->events == NULL || parse_providers (self, words->events, error))
         && (words->duration == NULL || parse_duration (words->duration, &settings->duration_ns, error))
         && parse_sampling (words, settings, error)
         && (words->buffer_size == NULL
             || parse_ring_size (words->buffer_size, &settings->ring_bytes, error));
}

/* A target chooses its own name, so only plain characters of it reach the file system. */
static char *
default_name (const WeftRecordOptions *self)
{
  const char *path = self->command != NULL ? self->command[0] : self->selection.cgroup;
  const GArray *pids = self->selection.pids;
  WeftProcStat stat = { 0 };
  char *name;

  if (pids != NULL)
    weft_proc_stat (g_array_index (pids, pid_t, 0), g_array_index (pids, pid_t, 0), &stat);
  name = path != NULL ? g_path_get_basename (path) : g_strndup (stat.name, weft_task_name_length (stat.name));
  if (self->selection.cgroup != NULL && strrchr (name, '.') != NULL)
    *strrchr (name, '.') = '\0';
  g_strcanon (name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-._", '_');
  if (g_ascii_isalnum (name[0]))
    return name;
  g_free (name);
  return g_strdup ("recording");
}

static gboolean
choose_name (WeftRecordOptions *self, const char *output, GError **error)
{
  self->name = output != NULL ? weft_name_from_path (output) : default_name (self);
  self->settings.name = self->name;
  return weft_options_check_name (self->name, error);
}

gboolean
weft_record_options_parse (WeftRecordOptions *self, GOptionContext *context, int argc, char **argv,
                           GError **error)
{
  g_auto (Words) words = { 0 };

  if (!parse_words (self, &words, context, argc, argv, error) || !parse_settings (self, &words, error))
    return FALSE;
  if (!weft_selection_parse (&self->selection, &words.selection, words.targets, error))
    return FALSE;
  return (words.output == NULL && self->command == NULL && weft_selection_is_empty (&self->selection))
         || choose_name (self, words.output, error);
}

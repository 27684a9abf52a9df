#include "render/text/report.h"
#include "cli/command.h"
#include "cli/filter-options.h"
#include "cli/options.h"
#include "cli/reading.h"
#include "render/tables/summaries.h"
#include "render/words/findings.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

#define MARKDOWN_WIDTH 100
#define ALL_KINDS ((1u << WEFT_N_FINDING_KINDS) - 1)

typedef struct
{
  gboolean json;
  gboolean markdown;
  guint fail_on; /* WeftFindingKinds, as bits */
  WeftSummaryChoice summaries;
  const char *output; /* their folder, "-" or NULL */
} Options;

/* Returns: (transfer full): @text in lower case, without the spaces, dashes and underscores between words. */
static char *
fold (const char *text)
{
  GString *folded = g_string_new (NULL);

  for (; *text != '\0'; text++)
    if (!g_ascii_isspace (*text) && *text != '-' && *text != '_')
      g_string_append_c (folded, g_ascii_tolower (*text));
  return g_string_free (folded, FALSE);
}

/* Returns the kinds that @word names, by the JSON's name or the report's label. */
static guint
find_kinds (const char *word)
{
  g_autofree char *wanted = fold (word);

  for (WeftFindingKind kind = 0; kind < WEFT_N_FINDING_KINDS; kind++)
    {
      g_autofree char *name = fold (weft_finding_kind_name (kind));
      g_autofree char *label = fold (weft_finding_kind_label (kind));

      if (g_str_equal (wanted, name) || g_str_equal (wanted, label))
        return 1u << kind | (kind == WEFT_FINDING_DEADLOCK ? 1u << WEFT_FINDING_HANG : 0);
    }
  return g_str_equal (wanted, "any") ? ALL_KINDS : 0;
}

static gboolean
refuse_kind (const char *word, GError **error)
{
  g_autoptr (GString) names = g_string_new (NULL);

  for (WeftFindingKind kind = 0; kind < WEFT_N_FINDING_KINDS; kind++)
    g_string_append_printf (names, "%s, ", weft_finding_kind_name (kind));
  return weft_fail (error, WEFT_ERROR_USAGE,
                    "--fail-on: \"%s\" is no kind of finding; choose from %sor any, with commas between",
                    word, names->str);
}

static gboolean
parse_kinds (char *const *lists, guint *kinds, GError **error)
{
  for (; lists != NULL && *lists != NULL; lists++)
    {
      g_auto (GStrv) words = g_strsplit (*lists, ",", -1);
      guint named = 0;

      for (char **word = words; *word != NULL; word++)
        {
          const guint found = find_kinds (g_strstrip (*word));

          if (found == 0 && **word != '\0')
            return refuse_kind (*word, error);
          named |= found;
        }
      if (named == 0)
        return refuse_kind (*lists, error);
      *kinds |= named;
    }
  return TRUE;
}

static void
print_diagnosis (const WeftDiagnosis *diagnosis, const char *name, const Options *options)
{
  g_autofree char *path = weft_word_as_typed (name);

  if (options->json)
    weft_report_json (diagnosis, stdout);
  else if (options->markdown)
    weft_report_whole (diagnosis, path, &(WeftDocument){ &weft_markdown_form, stdout, MARKDOWN_WIDTH });
  else
    weft_report_whole (diagnosis, path,
                       &(WeftDocument){ &weft_text_form, stdout, weft_report_width (stdout) });
}

static gboolean
parse_summaries (char *const *lists, Options *options, GError **error)
{
  const guint *types = &options->summaries.types;

  for (; lists != NULL && *lists != NULL; lists++)
    if (!weft_summaries_choose (&options->summaries, *lists, error))
      return FALSE;
  if (*types == 0 && (options->output != NULL || options->summaries.xml))
    return weft_fail (error, WEFT_ERROR_USAGE, "--output and --xml go with --summary, as in `--summary all`");
  if (*types != 0 && (options->json || options->markdown))
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "--summary writes CSV or XML; leave out --json and --markdown");
  if (g_strcmp0 (options->output, "-") == 0 && (*types & (*types - 1)) != 0)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "`--output -` prints one type of summary; name a folder for more");
  return TRUE;
}

static gboolean
write_summaries (const WeftReading *reading, const char *name, const Options *options, GError **error)
{
  const char *folder = options->output != NULL && *options->output != '\0' ? options->output : ".";
  g_autoptr (GPtrArray) paths = NULL;

  weft_reading_warn_if_incomplete (reading->recording);
  if (g_str_equal (folder, "-"))
    return weft_summaries_print (reading->diagnosis, &options->summaries, stdout, error);
  paths = weft_summaries_save (reading->diagnosis, &options->summaries, name, folder, error);
  for (guint i = 0; paths != NULL && i < paths->len; i++)
    {
      g_autofree char *path = weft_text_printable (paths->pdata[i]);

      puts (path);
    }
  return paths != NULL;
}

static int
report (const char *name, const WeftFilter *filter, const Options *options, GError **error)
{
  g_autoptr (WeftReading) reading = weft_reading_new (name, filter, error);
  const WeftDiagnosis *diagnosis = reading != NULL ? reading->diagnosis : NULL;

  if (diagnosis == NULL)
    return WEFT_EXIT_FAILURE;
  if (options->summaries.types == 0)
    print_diagnosis (diagnosis, filter->redact ? "NAME" : name, options);
  else if (!write_summaries (reading, name, options, error))
    return WEFT_EXIT_FAILURE;
  for (guint i = 0; i < diagnosis->findings->len; i++)
    if (options->fail_on >> ((const WeftFinding *) diagnosis->findings->pdata[i])->kind & 1)
      return WEFT_EXIT_TRIPPED;
  return WEFT_EXIT_OK;
}

static int
run (int argc, char **argv, GError **error)
{
  g_auto (WeftFilter) filter = WEFT_FILTER_ALL;
  g_auto (GStrv) names = NULL;
  g_auto (GStrv) fail_on = NULL;
  g_auto (GStrv) summaries = NULL;
  g_autofree char *output = NULL;
  Options options = { 0 };
  const GOptionEntry entries[] = {
    { "json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print everything as JSON, with whole stacks", NULL },
    { "markdown", 0, 0, G_OPTION_ARG_NONE, &options.markdown, "Print Markdown, to paste into an issue",
      NULL },
    { "fail-on", 0, 0, G_OPTION_ARG_STRING_ARRAY, &fail_on,
      "Exit with 3 on a finding of these kinds, or of any", "KIND[,...]|any" },
    { "summary", 0, 0, G_OPTION_ARG_STRING_ARRAY, &summaries,
      "Write tables as CSV files, such as Function, CallTree, Thread or Contention", "all|TYPE[,...]" },
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Their folder, or - for standard output", "DIR" },
    { "xml", 0, 0, G_OPTION_ARG_NONE, &options.summaries.xml, "Write them as XML", NULL },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &names, NULL, "NAME.weft" },
    { NULL },
  };
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);

  g_option_context_set_summary (
      context, "Say what holds the program up, and show its threads, locks, waits and functions.");
  g_option_context_set_description (context,
                                    "Examples:\n"
                                    "  weft report pigz.weft\n"
                                    "  weft report server.weft --from 1.5s --to 2s --threads 'worker*'\n"
                                    "  weft report test.weft --fail-on deadlock,lock_contention\n"
                                    "  weft report server.weft --summary all --output tables\n"
                                    "  weft report server.weft --json | jq '.locks[0]'\n");
  g_option_context_set_main_group (context, weft_filter_options_new (&filter));
  g_option_context_add_main_entries (context, entries, NULL);
  if (!weft_options_parse (context, &argc, &argv, error) || !parse_kinds (fail_on, &options.fail_on, error))
    return WEFT_EXIT_USAGE;
  options.output = output;
  /* A check must not pass because nothing was recorded. */
  filter.takes_unbegun = options.fail_on == 0;
  if (!parse_summaries (summaries, &options, error))
    return WEFT_EXIT_USAGE;
  if (names == NULL || names[1] != NULL)
    weft_fail (error, WEFT_ERROR_USAGE, "name one recording, as in `weft report NAME.weft`");
  else if (options.json && options.markdown)
    weft_fail (error, WEFT_ERROR_USAGE, "--json and --markdown are two forms of the report; choose one");
  else
    return report (names[0], &filter, &options, error);
  return WEFT_EXIT_USAGE;
}

const WeftCommand weft_report_command = { "report", "Print a recording's verdict, threads, locks and waits",
                                          run };

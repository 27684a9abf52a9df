#include <unistd.h>

#include "cli/command.h"
#include "cli/filter-options.h"
#include "cli/options.h"
#include "cli/reading.h"
#include "render/exports/exports.h"
#include "trace/names.h"
#include "trace/util/error.h"
#include "trace/util/output.h"

typedef struct
{
  char **names;
  char *output;
  char *format;
  WeftFilter filter;
} Options;

static void
options_clear (Options *self)
{
  g_strfreev (self->names);
  g_free (self->output);
  g_free (self->format);
  weft_filter_clear (&self->filter);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Options, options_clear)

static gboolean
parse_options (Options *self, int argc, char **argv, GError **error)
{
  const GOptionEntry entries[] = {
    { "format", 0, 0, G_OPTION_ARG_STRING, &self->format, "A timeline, stacks as text, or a profile",
      "perfetto|folded|pprof" },
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &self->output, "The file to write, or - for standard output",
      "FILE" },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &self->names, NULL,
      "NAME.weft --format FORMAT -o FILE" },
    { NULL },
  };
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  g_autofree char *part_of = NULL;

  g_option_context_set_summary (context,
                                "Write a recording for Perfetto, a flame graph or pprof.\nPerfetto gets its "
                                "own format in a FILE.pftrace, and JSON under any other name.");
  g_option_context_set_description (context,
                                    "Examples:\n"
                                    "  weft export db.weft --format perfetto -o db.pftrace\n"
                                    "  weft export db.weft --format folded -o - | flamegraph.pl > db.svg\n"
                                    "  weft export db.weft --format pprof -o db.pb.gz\n");
  g_option_context_set_main_group (context, weft_filter_options_new (&self->filter));
  g_option_context_add_main_entries (context, entries, NULL);
  if (!weft_options_parse (context, &argc, &argv, error))
    return FALSE;
  if (self->names == NULL || g_strv_length (self->names) != 1)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "name one recording, as in `weft export NAME.weft --format pprof -o FILE`");
  if (self->output == NULL || *self->output == '\0')
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "say where the export goes with -o FILE, or -o - for standard output");
  part_of = weft_name_from_path (self->output);
  if ((!g_str_equal (part_of, self->output) || g_str_has_suffix (part_of, ".vsp"))
      && g_file_test (self->output, G_FILE_TEST_EXISTS))
    return weft_fail (error, WEFT_ERROR_USAGE, "%s is part of a recording; choose another name with -o",
                      self->output);
  return TRUE;
}

/* Takes @out, which may be NULL with errno set. */
static gboolean
write_and_close (const WeftExport *format, WeftTimeline *timeline, FILE *out, const char *path,
                 GError **error)
{
  gboolean written;

  if (out == NULL)
    return weft_fail_errno (error, "cannot write %s", path);
  if (format->is_binary && isatty (fileno (out)))
    written = weft_fail (error, WEFT_ERROR_USAGE,
                         "%s is not text, so it cannot go to a terminal; use -o FILE", format->name);
  else
    written = format->write (timeline, out, error)
              && ((fflush (out) == 0 && !ferror (out)) || weft_fail_errno (error, "cannot write %s", path));
  fclose (out);
  return written;
}

/* A pipe or a device is written into; a file appears only when it is whole. */
static gboolean
save (const WeftExport *format, WeftTimeline *timeline, const char *path, GError **error)
{
  g_autoptr (WeftOutput) output = NULL;
  FILE *stream;

  if (g_str_equal (path, "-") || g_str_equal (path, "/dev/stdout"))
    return write_and_close (format, timeline, fdopen (dup (STDOUT_FILENO), "w"), "to standard output", error);
  if (weft_output_open_stream (path, &stream))
    return write_and_close (format, timeline, stream, path, error);
  output = weft_output_new (path, error);
  return output != NULL
         && write_and_close (format, timeline, fdopen (dup (weft_output_fd (output)), "w"), path, error)
         && weft_output_publish (output, error);
}

static int
run (int argc, char **argv, GError **error)
{
  g_auto (Options) options = { .filter = WEFT_FILTER_ALL };
  const WeftExport *format = parse_options (&options, argc, argv, error)
                                 ? weft_export_find (options.format, options.output, error)
                                 : NULL;
  g_autoptr (WeftRecording) recording =
      format != NULL ? weft_reading_open (options.names[0], &options.filter, error) : NULL;
  g_autoptr (WeftTimeline) timeline = NULL;
  WeftProgressBar bar = { 0 };

  if (recording == NULL)
    return WEFT_EXIT_FAILURE;
  timeline = weft_timeline_new (recording, &options.filter, error);
  if (timeline == NULL)
    return WEFT_EXIT_FAILURE;
  weft_timeline_watch (timeline, weft_progress_bar_start (&bar, "Exporting"));
  if (!save (format, timeline, options.output, error))
    return WEFT_EXIT_FAILURE;
  weft_reading_warn_if_incomplete (recording);
  return WEFT_EXIT_OK;
}

const WeftCommand weft_export_command = { "export", "Write a recording for Perfetto, flame graphs or pprof",
                                          run };

#include "cli/commands.h"

#include "cli/options.h"
#include "cli/present.h"
#include "trace/util/error.h"

#ifdef WEFT_COLLECT_ONLY
#define PROGRAM "weft-collect"
#define PURPOSE "weft-collect records the threads of a program, for weft to explain on another machine."
#define WHERE_COMMANDS_ARE " in weft-collect, which only records; read and draw recordings with `weft`"
#else
#define PROGRAM "weft"
#define PURPOSE "Weft shows why the threads of a program are not running."
#define WHERE_COMMANDS_ARE "; `weft --help` lists them"
#endif

#define MAX_IN_GROUP 16

const char weft_program_name[] = PROGRAM;

static const struct
{
  const char *heading;
  const WeftCommand *commands[MAX_IN_GROUP];
} groups[] = {
  { "Start here",
    {
        &weft_record_command,
#ifndef WEFT_COLLECT_ONLY
        &weft_report_command,
        &weft_render_command,
    } },
  { "Do more with recordings",
    {
        &weft_diff_command,
        &weft_export_command,
        &weft_import_command,
        &weft_symbolize_command,
#endif
    } },
  { "Record in the background",
    {
        &weft_start_command,
        &weft_session_launch_command,
        &weft_attach_command,
        &weft_detach_command,
        &weft_status_command,
        &weft_on_command,
        &weft_off_command,
        &weft_mark_command,
        &weft_events_command,
        &weft_snapshot_command,
        &weft_shutdown_command,
    } },
  { "Prepare a machine",
    {
        &weft_doctor_command,
        &weft_counters_command,
        &weft_env_command,
    } },
};

GPtrArray *
weft_commands_list (void)
{
  GPtrArray *commands = g_ptr_array_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (groups); i++)
    for (const WeftCommand *const *command = groups[i].commands; *command != NULL; command++)
      g_ptr_array_add (commands, (gpointer) *command);
  return commands;
}

const char *
weft_commands_brief (const WeftCommand *command)
{
  return weft_can_draw || command->brief_without_drawing == NULL ? command->brief
                                                                 : command->brief_without_drawing;
}

char *
weft_commands_overview (void)
{
  GString *text = g_string_new (PURPOSE "\n\nUsage: " PROGRAM " COMMAND [OPTION...]\n");

  for (gsize i = 0; i < G_N_ELEMENTS (groups); i++)
    {
      g_string_append_printf (text, "\n%s:\n", groups[i].heading);
      for (const WeftCommand *const *command = groups[i].commands; *command != NULL; command++)
        g_string_append_printf (text, "  %-10s %s\n", (*command)->name, weft_commands_brief (*command));
    }
  g_string_append (text, "\nExamples:\n"
                         "  " PROGRAM " record -- pigz -p 4 big.file\n"
                         "  " PROGRAM " record -p memcached -d 5s\n\n"
                         "`" PROGRAM " help COMMAND` describes a command, and `" PROGRAM
                         " /?` the options of VSPerfCmd.");
  return g_string_free (text, FALSE);
}

/* The help texts say "weft", which a machine with weft-collect may not have. */
static void
name_this_program (GError *help, const GPtrArray *names)
{
  GString *text = g_string_new (help->message);

  for (guint i = 0; i < names->len; i++)
    {
      g_autofree char *written = g_strconcat ("weft ", names->pdata[i], NULL);
      g_autofree char *typed = g_strconcat (PROGRAM " ", names->pdata[i], NULL);

      g_string_replace (text, written, typed, 0);
    }
  g_free (help->message);
  help->message = g_string_free (text, FALSE);
}

static gboolean
refuse_command (const char *typed, GPtrArray *names, GError **error)
{
  static const char *const elsewhere[] = {
    "report", "render", "diff", "export", "import", "symbolize", NULL
  };
  const char *nearest;

  g_ptr_array_add (names, (gpointer) (*typed == '-' ? "--help" : "help"));
  g_ptr_array_add (names, (gpointer) "--version");
  nearest = g_strv_contains (elsewhere, typed) ? NULL : weft_nearest (typed, names);
  if (nearest != NULL)
    return weft_fail (error, WEFT_ERROR_USAGE, "there is no command \"%s\"; did you mean `" PROGRAM " %s`?",
                      typed, nearest);
  return weft_fail (error, WEFT_ERROR_USAGE, "there is no command \"%s\"" WHERE_COMMANDS_ARE, typed);
}

int
weft_commands_run (int argc, char **argv, GError **error)
{
  g_autoptr (GPtrArray) commands = weft_commands_list ();
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  g_autofree char *program = g_strconcat (PROGRAM " ", argv[0], NULL);
  guint index;
  int status;

  for (guint i = 0; i < commands->len; i++)
    g_ptr_array_add (names, (gpointer) ((const WeftCommand *) commands->pdata[i])->name);
  if (!g_ptr_array_find_with_equal_func (names, argv[0], g_str_equal, &index))
    {
      refuse_command (argv[0], names, error);
      return WEFT_EXIT_USAGE;
    }
  g_set_prgname (program);
  status = ((const WeftCommand *) commands->pdata[index])->run (argc, argv, error);
  if (error != NULL && g_error_matches (*error, WEFT_QUESTION, WEFT_QUESTION_HELP))
    name_this_program (*error, names);
  return status;
}

char *
weft_commands_help (const char *name, GError **error)
{
  g_autoptr (GError) answer = NULL;
  g_autofree char *command = g_strdup (name);

  weft_commands_run (2, (char *[]){ command, (char[]){ "--help" }, NULL }, &answer);
  if (g_error_matches (answer, WEFT_QUESTION, WEFT_QUESTION_HELP))
    return g_strdup (answer->message);
  g_propagate_error (error, g_steal_pointer (&answer));
  return NULL;
}

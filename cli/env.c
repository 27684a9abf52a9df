/* `weft env`. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"
#include "collect/runtimes/runtime.h"
#include "trace/util/error.h"

static gboolean
parse (int argc, char **argv, WeftRuntime *runtime, gboolean *on, GError **error)
{
  g_autofree char *name = NULL;
  const GOptionEntry entries[] = {
    { "runtime", 0, 0, G_OPTION_ARG_STRING, &name, "Only this runtime (default: all)", WEFT_RUNTIME_CHOICES },
    { NULL },
  };
  g_autoptr (GOptionContext) context = g_option_context_new ("on|off");

  g_option_context_set_summary (context,
                                "Print the shell lines that make managed runtimes name their code, or "
                                "that undo this.\nThey affect the programs that the shell starts next.");
  g_option_context_set_description (context, "Examples:\n"
                                             "  eval \"$(weft env on --runtime jvm)\"\n"
                                             "  eval \"$(weft env off)\"\n");
  g_option_context_add_main_entries (context, entries, NULL);
  if (!weft_options_parse (context, &argc, &argv, error))
    return FALSE;
  *on = argc == 2 && g_ascii_strcasecmp (argv[1], "on") == 0;
  if (!*on && (argc != 2 || g_ascii_strcasecmp (argv[1], "off") != 0))
    return weft_fail (error, WEFT_ERROR_USAGE, "say on or off, as in: eval \"$(weft env on --runtime jvm)\"");
  return name == NULL || weft_runtime_parse (name, runtime, error);
}

/* Prints what turns the environment @before, which has the variables @names, into the present one. */
static void
print_changes (char **before, char *const *names)
{
  g_auto (GStrv) present = g_listenv ();

  for (char *const *name = names; *name != NULL; name++)
    if (g_getenv (*name) == NULL)
      printf ("unset %s;\n", *name);
  for (char *const *name = present; *name != NULL; name++)
    if (g_strcmp0 (g_getenv (*name), g_environ_getenv (before, *name)) != 0)
      {
        g_autofree char *value = g_shell_quote (g_getenv (*name));

        printf ("export %s=%s;\n", *name, value);
      }
}

static int
run (int argc, char **argv, GError **error)
{
  g_auto (GStrv) before = g_get_environ ();
  g_auto (GStrv) names = g_listenv ();
  WeftRuntime runtime = WEFT_RUNTIME_ANY;
  gboolean on;

  if (!parse (argc, argv, &runtime, &on, error))
    return WEFT_EXIT_FAILURE;
  weft_runtime_switch (runtime, on);
  print_changes (before, names);
  if (isatty (STDOUT_FILENO))
    fprintf (stderr, "A program cannot change its shell's environment. Run: eval \"$(weft env %s%s%s)\"\n",
             on ? "on" : "off", runtime != WEFT_RUNTIME_ANY ? " --runtime " : "",
             runtime != WEFT_RUNTIME_ANY ? weft_runtime_name (runtime) : "");
  return WEFT_EXIT_OK;
}

const WeftCommand weft_env_command = {
  "env", "Print the environment that makes Java, Node.js and others name their code", run
};

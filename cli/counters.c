/* `weft counters`. */
#include "collect/engines/perf/counters.h"

#include <stdio.h>

#include "cli/command.h"
#include "cli/options.h"
#include "trace/util/error.h"

static gboolean
parse (int argc, char **argv, GError **error)
{
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);

  g_option_context_set_summary (context, "List the counters that you can sample on here.");
  g_option_context_set_description (
      context, "Examples:\n  weft counters\n  weft record --sample counter:minor-faults,100 -- ./program\n");
  return weft_options_parse (context, &argc, &argv, error)
         && (argc == 1
             || weft_fail (error, WEFT_ERROR_USAGE, "`weft counters` takes no argument (\"%s\")", argv[1]));
}

static int
run (int argc, char **argv, GError **error)
{
  g_autoptr (GArray) counters = NULL;
  gboolean has_hardware = FALSE;

  if (!parse (argc, argv, error))
    return WEFT_EXIT_FAILURE;
  counters = weft_counters_list ();
  if (counters->len == 0)
    {
      weft_fail (error, WEFT_ERROR_DENIED, "no counter works here; `weft doctor` says why");
      return WEFT_EXIT_FAILURE;
    }
  for (guint i = 0; i < counters->len; i++)
    {
      const WeftCounter *counter = &g_array_index (counters, WeftCounter, i);

      printf ("%-26s %s\n", counter->name, weft_counter_kind (counter));
      has_hardware |= counter->type != PERF_TYPE_SOFTWARE;
    }
  fflush (stdout);
  fprintf (stderr, "\nUse one as --sample counter:NAME,N[,LABEL]. %s\n",
           has_hardware ? "Raw codes such as r01c2 work too." : "This machine offers no hardware counters.");
  return WEFT_EXIT_OK;
}

const WeftCommand weft_counters_command = { "counters", "List the counters that --sample can use here", run };

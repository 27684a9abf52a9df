#include "cli/stalls.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analyze/timeline/wait-rules.h"
#include "trace/names.h"
#include "trace/util/text.h"

#define DRAWING_NICE 10

struct WeftStalls
{
  WeftWaitRules *rules;
  gboolean draws;
  gboolean redacts;
};

static char *
describe (gpointer data, WeftDictionary *dictionary, WeftSchedState state, const WeftWaitFields *wait)
{
  const WeftStalls *self = data;
  const WeftFrame *variable = weft_dictionary_location (dictionary, wait->data);
  const WeftFile *file = weft_dictionary_file (dictionary, wait->file);
  const WeftWaitFacts facts = {
    .state = state,
    .syscall = weft_dictionary_string (dictionary, wait->syscall),
    .operation = wait->operation,
    .has_owner = wait->owner != 0,
    .file = file,
    .stack = weft_dictionary_stack (dictionary, wait->stack),
    .symbol = variable != NULL ? variable->function : NULL,
    .file_name = file != NULL ? file->name : NULL,
  };
  const WeftWaitClass class = weft_wait_rules_classify (self->rules, &facts);
  const char *object = facts.symbol != NULL ? facts.symbol : facts.file_name;

  if (!weft_cause_may_stall (&class.cause))
    return NULL;
  return object != NULL ? g_strdup_printf ("%s “%s”", weft_kind_name (class.cause.kind), object)
                        : g_strdup (weft_kind_name (class.cause.kind));
}

/* The collector's priority and blocked signals must not pass to the child. */
static void
prepare_child (gpointer data)
{
  sigset_t none;

  sigemptyset (&none);
  sigprocmask (SIG_SETMASK, &none, NULL);
  setpriority (PRIO_PROCESS, 0, DRAWING_NICE);
}

static gboolean
draw (const WeftStalls *self, const char *name, const char *suffix, GError **error)
{
  g_autofree char *path = weft_name_part_path (name, WEFT_PART_MAIN);
  g_autofree char *picture = weft_name_picture (name, suffix);
  g_autofree char *output = g_strconcat ("--output=", picture, NULL);
  g_autofree char *input = g_strconcat (path[0] == '-' ? "./" : "", path, NULL);
  const char *argv[] = {
    "/proc/self/exe", "weft", "render", output, input, self->redacts ? "--redact" : NULL, NULL
  };

  return g_spawn_async (NULL, (char **) argv, NULL, G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_STDOUT_TO_DEV_NULL,
                        prepare_child, NULL, NULL, error);
}

static void
saved (gpointer data, const char *name, const char *reason, const GError *error)
{
  const WeftStalls *self = data;
  g_autoptr (GError) failure = NULL;
  g_autofree char *cause =
      self->redacts && error == NULL ? weft_aliases_strip_quotes (reason) : g_strdup (reason);
  g_autofree char *line = NULL;
  g_autofree char *shown = NULL;

  if (error != NULL)
    line = g_strdup_printf ("Could not save %s: %s", name, error->message);
  else if (self->draws && (!draw (self, name, ".png", &failure) || !draw (self, name, ".svg", &failure)))
    line = g_strdup_printf ("Saved %s.weft, but could not draw it: %s", name, failure->message);
  else
    line = g_strdup_printf ("Saved %s.weft, because %s.", name, cause);
  shown = weft_text_printable (line);
  fprintf (stderr, "%s%s\n", isatty (STDERR_FILENO) ? "\r\033[K" : "", shown);
}

WeftStalls *
weft_stalls_new (WeftStallSettings *settings, gboolean draws, gboolean redacts, GError **error)
{
  WeftWaitRules *rules = weft_wait_rules_new (NULL, TRUE, error);
  WeftStalls *self;

  if (rules == NULL)
    return NULL;
  self = g_new (WeftStalls, 1);
  *self = (WeftStalls){ rules, draws, redacts };
  settings->describe = describe;
  settings->saved = saved;
  settings->data = self;
  return self;
}

void
weft_stalls_free (WeftStalls *self)
{
  if (self == NULL)
    return;
  weft_wait_rules_free (self->rules);
  g_free (self);
}

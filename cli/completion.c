#include "cli/completion.h"

#include <stdio.h>
#include <string.h>

#include "analyze/findings/finding.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "collect/kernel/members.h"
#include "collect/providers/providers.h"
#include "render/tables/summaries.h"

#define ARGUMENTS_FOLLOW "[OPTION\u2026]"

/* The word being typed: what is settled, such as "--fail-on=deadlock,", and what is to be completed. */
typedef struct
{
  const char *word;
  int n_settled;
} Typed;

static void
offer (Typed typed, const char *candidate, const char *description)
{
  const char *rest = typed.word + typed.n_settled;

  if (g_ascii_strncasecmp (rest, candidate, strlen (rest)) == 0)
    printf ("%.*s%s%s%s\n", typed.n_settled, typed.word, candidate, description != NULL ? "\t" : "",
            description != NULL ? description : "");
}

static const char *
finding_kind (guint index)
{
  return index < WEFT_N_FINDING_KINDS ? weft_finding_kind_name (index) : NULL;
}

static const char *
trigger (guint index)
{
  return (const char *const[]){ "timer", "pf", "sys", "counter:", NULL }[index];
}

/* Whoever owns a cgroup names its children, so only plain names are offered. */
static void
offer_cgroups (Typed typed, gboolean as_units)
{
  g_auto (GStrv) mounts = weft_members_mounts ();
  g_autoptr (GPtrArray) paths = weft_members_list_cgroups (mounts);

  for (guint i = 0; i < paths->len; i++)
    {
      const char *path = paths->pdata[i];
      const char *name = as_units ? strrchr (path, '/') + 1 : path;

      if (name[strspn (name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/@._-")] == '\0'
          && (!as_units || strchr (name, '.') != NULL))
        offer (typed, name, NULL);
    }
}

/* What the placeholders of the help texts stand for. */
static const struct
{
  const char *placeholder;
  const char *(*name) (guint index); /* NULL after the last */
  const char *request;               /* to the shell */
} placeholders[] = {
  { "KIND", finding_kind },
  { "TYPE", weft_summaries_type_name },
  { "PROVIDER", weft_provider_name },
  { "TRIGGER", trigger },
  { "FILE", .request = ":files" },
  { "NAME", .request = ":recordings" },
  { "DIR", .request = ":folders" },
  { "USER", .request = ":users" },
  { "PROGRAM", .request = ":processes" },
};

/* @syntax is as in "light|dark" or "all|TYPE[,...]". */
static void
offer_values (Typed typed, const char *syntax)
{
  g_auto (GStrv) choices = g_strsplit_set (syntax, "|[]", -1);
  const char *comma = strrchr (typed.word, ',');

  if (comma != NULL && strstr (syntax, "[,...]") != NULL)
    typed.n_settled = (int) (comma + 1 - typed.word);
  for (char **choice = choices; *choice != NULL; choice++)
    {
      if (g_ascii_islower (**choice))
        offer (typed, *choice, NULL);
      if (g_str_has_suffix (*choice, ".weft"))
        puts (":recordings");
      if (g_str_equal (*choice, "CGROUP") || g_str_equal (*choice, "UNIT"))
        offer_cgroups (typed, g_str_equal (*choice, "UNIT"));
      for (gsize i = 0; i < G_N_ELEMENTS (placeholders); i++)
        {
          if (strcmp (*choice, placeholders[i].placeholder) != 0)
            continue;
          if (placeholders[i].request != NULL)
            puts (placeholders[i].request);
          for (guint j = 0; placeholders[i].name != NULL && placeholders[i].name (j) != NULL; j++)
            offer (typed, placeholders[i].name (j), NULL);
        }
    }
}

/* @word may go on with "=VALUE". */
static const WeftOption *
find_option (const GArray *options, const char *word)
{
  g_autofree char *name = g_strndup (word, strcspn (word, "="));

  for (guint i = 0; *name != '\0' && i < options->len; i++)
    {
      const WeftOption *option = &g_array_index (options, WeftOption, i);

      if (strcmp (name, option->name) == 0 || strcmp (name, option->letter) == 0)
        return option;
    }
  return NULL;
}

static void
offer_options (const char *word, const GArray *options)
{
  const char *equals = strchr (word, '=');
  const WeftOption *named = equals != NULL ? find_option (options, word) : NULL;

  if (named != NULL)
    offer_values ((Typed){ word, (int) (equals + 1 - word) }, named->value);
  for (guint i = 0; i < options->len; i++)
    offer ((Typed){ word }, g_array_index (options, WeftOption, i).name,
           g_array_index (options, WeftOption, i).description);
}

/* Returns: (transfer full): what the usage line shows after the options. */
static char *
arguments_of_help (const char *help)
{
  const char *options = strstr (help, ARGUMENTS_FOLLOW);
  const char *start = options != NULL ? options + strlen (ARGUMENTS_FOLLOW) : "";

  return g_strstrip (g_strndup (start, strcspn (start, "\n")));
}

static void
complete_command (const char *help, char *const *words, guint last)
{
  g_autoptr (GArray) options = weft_options_of_help (help);
  g_autofree char *usage = arguments_of_help (help);
  g_auto (GStrv) arguments = g_strsplit (usage, " ", -1);
  const gboolean takes_command = strstr (usage, "-- COMMAND") != NULL;
  char **argument = arguments;

  for (guint i = 1; i < last; i++)
    {
      const WeftOption *option = find_option (options, words[i]);
      const gboolean value_follows =
          option != NULL && *option->value != '\0' && strchr (words[i], '=') == NULL;

      if (takes_command && (*words[i] != '-' || strcmp (words[i], "--") == 0))
        {
          printf (":command %u\n", i + (*words[i] == '-'));
          return;
        }
      if (value_follows && ++i == last)
        {
          offer_values ((Typed){ words[last] }, option->value);
          return;
        }
      if (!value_follows && *argument != NULL && (*words[i] != '-' || words[i][1] == '\0'))
        argument++;
    }
  if (*words[last] != '-' && takes_command)
    printf (":command %u\n", last);
  else if (*words[last] == '-' || *argument == NULL || **argument == '-')
    offer_options (words[last], options);
  else
    offer_values ((Typed){ words[last] }, *argument);
}

static void
offer_commands (const char *word)
{
  g_autoptr (GPtrArray) commands = weft_commands_list ();

  for (guint i = 0; i < commands->len; i++)
    {
      const WeftCommand *command = commands->pdata[i];

      offer ((Typed){ word }, command->name, weft_commands_brief (command));
    }
  offer ((Typed){ word }, *word == '-' ? "--help" : "help", "List the commands, or describe one");
  if (*word == '-')
    offer ((Typed){ word }, "--version", "Print the version");
}

void
weft_completion_print (char *const *words, guint n_words)
{
  g_autofree char *help = n_words > 1 ? weft_commands_help (words[0], NULL) : NULL;

  if (help != NULL)
    complete_command (help, words, n_words - 1);
  else if (n_words == 1 || (n_words == 2 && strcmp (words[0], "help") == 0))
    offer_commands (words[n_words - 1]);
}

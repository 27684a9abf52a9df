#include "collect/target/label-rules.h"

#include <string.h>

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-._"
#define MAX_NAME_BYTES 48
#define MAX_ROLE_WORDS 3

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static gboolean
is_plain_name (const char *name)
{
  const gsize length = strspn (name, NAME_CHARACTERS);

  return name[length] == '\0' && length > 0 && length <= MAX_NAME_BYTES && *name != '-';
}

static const char *
base_name (const char *path)
{
  const char *slash = strrchr (path, '/');

  return slash != NULL ? slash + 1 : path;
}

static gboolean
has_any_suffix (const char *word, const char *const *suffixes)
{
  for (; *suffixes != NULL; suffixes++)
    if (g_str_has_suffix (word, *suffixes))
      return TRUE;
  return FALSE;
}

/* Some of these end a host's name too, and that usually has more dots than a file's. */
static gboolean
is_source_file (const char *word)
{
  const char *name = base_name (word);

  return is_plain_name (name) && strpbrk (word, ":=@ ") == NULL && *word != '-'
         && (name != word || strchr (name, '.') == strrchr (name, '.'))
         && has_any_suffix (name,
                            WORDS (".c", ".cc", ".cpp", ".cxx", ".m", ".mm", ".cu", ".S", ".f", ".f90", ".rs",
                                   ".go", ".zig", ".swift", ".hs", ".ml", ".java", ".kt", ".scala", ".cs",
                                   ".py", ".rb", ".pl", ".php", ".lua", ".tcl", ".js", ".mjs", ".cjs", ".ts",
                                   ".sh", ".bash", ".awk", ".R", ".jl", ".exs", ".tex"));
}

/* Any program is labelled with its source file. These run theirs, so their own name adds nothing, and a
 * script of theirs needs no ending. */
static gboolean
is_interpreter (const char *program)
{
  g_autofree char *language = g_strndup (program, strcspn (program, G_CSET_DIGITS));

  return g_strv_contains (WORDS ("python", "pypy", "ruby", "perl", "php", "lua", "luajit", "tclsh", "node",
                                 "nodejs", "sh", "bash", "dash", "zsh", "ksh"),
                          language);
}

/* As in "-c CODE", "-le CODE" and "-s ARGUMENT...": no script follows. */
static gboolean
gives_code (const char *program, const char *option)
{
  if (g_str_has_prefix (option, "--"))
    return g_str_equal (option, "--eval") || g_str_equal (option, "--print");
  if (g_str_has_suffix (program, "sh"))
    return strpbrk (option, "cs") != NULL;
  return option[1] == '\0'
         || strchr (g_str_has_prefix (program, "php") ? "r" : "ceEp", option[strlen (option) - 1]) != NULL;
}

/* The first word that is no option is the script, unless it may be an option's value. */
static char *
find_script (const char *program, char *const *words)
{
  for (guint i = 1; words[i] != NULL; i++)
    {
      const char *name = base_name (words[i]);
      const gboolean may_be_value = i > 1 && *words[i - 1] == '-' && !g_str_equal (words[i - 1], "-m");

      if (*words[i] == '-' && gives_code (program, words[i]))
        return NULL;
      if (*words[i] == '-')
        continue;
      if (!may_be_value || is_source_file (words[i])
          || (*words[i] == '/' && strstr (words[i], "bin/") != NULL))
        return is_plain_name (name) && strpbrk (words[i], ":=@") == NULL ? g_strdup (name) : NULL;
    }
  return NULL;
}

static WeftLabelText
label_arguments (char *const *words)
{
  const char *program = base_name (words[0]);

  if (!is_plain_name (program))
    return (WeftLabelText){ 0 };
  if (is_interpreter (program))
    return (WeftLabelText){ find_script (program, words) };
  for (guint i = 1; words[i] != NULL; i++)
    {
      const char *before = words[i - 1];

      if (g_str_equal (before, "-jar") && is_plain_name (base_name (words[i])))
        return (WeftLabelText){ g_strdup (base_name (words[i])) };
      /* The value of a long option can be anything, such as a password. */
      if (is_source_file (words[i]) && (!g_str_has_prefix (before, "--") || strchr (before, '=') != NULL))
        return (WeftLabelText){ g_strjoin (" ", program, base_name (words[i]), NULL), g_strdup (program) };
    }
  return (WeftLabelText){ 0 };
}

/* The usual words for a job, which also end compounds such as "walwriter". */
static gboolean
is_job (const char *word)
{
  return g_strv_contains (
             WORDS ("process", "main", "parent", "child", "pool", "startup", "backend", "daemon", "agent"),
             word)
         || has_any_suffix (word, WORDS ("master", "worker", "writer", "reader", "sender", "receiver",
                                         "launcher", "manager", "loader", "collector", "logger", "archiver",
                                         "checkpointer", "summarizer", "listener", "scheduler", "supervisor",
                                         "monitor", "dispatcher", "handler", "server", "helper", "arbiter"));
}

/* Returns: (transfer full): the letters of a word such as "worker", "worker[3]" or "worker-3"; or NULL. */
static char *
plain_word (const char *word)
{
  const gsize length = strspn (word, G_CSET_a_2_z G_CSET_A_2_Z);
  const char *rest = word + length;

  if (length == 0 || length > MAX_NAME_BYTES || rest[strspn (rest, G_CSET_DIGITS "[]#-:,")] != '\0')
    return NULL;
  return g_ascii_strdown (word, (gssize) length);
}

/* "host(port)" or "[local]": the process serves that client, and the words before say who that is. */
static gboolean
names_client (char *const *words)
{
  for (; *words != NULL; words++)
    {
      const char *port = strrchr (*words, '(');

      if (g_str_equal (*words, "[local]")
          || (port != NULL && port != *words && g_ascii_isdigit (port[1])
              && g_str_equal (port + 1 + strspn (port + 1, G_CSET_DIGITS), ")")))
        return TRUE;
    }
  return FALSE;
}

static gboolean
are_numbers (char *const *words)
{
  for (; *words != NULL; words++)
    if ((*words)[strspn (*words, G_CSET_DIGITS "[]#()/")] != '\0')
      return FALSE;
  return TRUE;
}

/* A role is a few plain words that end in a job, and what follows that is about its work. Any other noun for
 * a doer, such as "compactor", could be a person: it counts only as the last word, and if it is no account.
 */
static char *
find_role (char *const *words, WeftAccountFunc is_account, gpointer data)
{
  g_autoptr (GString) role = g_string_new (NULL);

  if (names_client (words))
    return g_strdup ("connection");
  for (guint i = 0; i < MAX_ROLE_WORDS && words[i] != NULL; i++)
    {
      g_autofree char *word = plain_word (words[i]);

      if (word == NULL || (!is_job (word) && is_account (data, word)))
        return NULL;
      g_string_append_printf (role, "%s%s", i > 0 ? " " : "", word);
      if (is_job (word))
        return g_strconcat (role->str, g_strcmp0 (words[i + 1], "process") == 0 ? " process" : "", NULL);
      if (has_any_suffix (word, WORDS ("er", "or")) && are_numbers (words + i + 1)
          && !is_account (data, NULL))
        return g_strdup (role->str);
    }
  return NULL;
}

static char **
split_title (const char *title)
{
  char **words = g_strsplit (title, " ", -1);
  guint n_kept = 0;

  for (char **word = words; *word != NULL; word++)
    if (**word != '\0')
      words[n_kept++] = *word;
    else
      g_free (*word);
  words[n_kept] = NULL;
  return words;
}

/* "PROGRAM: ROLE ..." or "PROGRAM ROLE ...". A further word that ends in a colon names an instance. */
static WeftLabelText
label_title (const char *title, WeftAccountFunc is_account, gpointer data)
{
  g_auto (GStrv) words = split_title (title);
  g_autofree char *role = NULL;
  gboolean has_colon;
  char **rest;

  if (words[0] == NULL)
    return (WeftLabelText){ 0 };
  has_colon = g_str_has_suffix (words[0], ":");
  if (has_colon)
    words[0][strlen (words[0]) - 1] = '\0';
  if (!is_plain_name (words[0]))
    return (WeftLabelText){ 0 };
  rest = words + 1;
  if (has_colon && rest[0] != NULL && rest[1] != NULL && g_str_has_suffix (rest[0], ":"))
    role = find_role (rest + 1, is_account, data);
  if (role == NULL)
    role = find_role (rest, is_account, data);
  if (role != NULL)
    return (WeftLabelText){ g_strconcat (words[0], has_colon ? ": " : " ", role, NULL), .is_title = TRUE };
  return (WeftLabelText){ has_colon ? g_strdup (words[0]) : NULL, .is_title = TRUE };
}

/* A title is one string with spaces in it, and may leave the tail of the old arguments behind. */
WeftLabelText
weft_label_text_new (const char *command, gsize size, WeftAccountFunc is_account, gpointer data)
{
  g_autoptr (GPtrArray) words = g_ptr_array_new ();
  g_autofree char *first = g_strndup (command, size);
  const char *end;

  if (strchr (first, ' ') != NULL && *first != '/' && *first != '.')
    return label_title (first, is_account, data);
  /* A word with no end was cut. */
  for (const char *word = command; (end = memchr (word, '\0', size - (word - command))) != NULL;
       word = end + 1)
    if (*word != '\0')
      g_ptr_array_add (words, (gpointer) word);
  g_ptr_array_add (words, NULL);
  return words->len > 2 ? label_arguments ((char *const *) words->pdata) : (WeftLabelText){ 0 };
}

void
weft_label_text_clear (WeftLabelText *self)
{
  g_free (self->text);
  g_free (self->role);
}

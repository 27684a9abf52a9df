/* A secret can look like anything, so each rule here says what may stay, and the rest goes. */
#include "trace/command-line.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "trace/util/paths.h"

#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_"
#define ELIDED "…"

/* A PIN has four digits or more. */
#define MAX_DIGITS 3u
#define NUMBER                                                                                               \
  "(?:\\d{1,3}(?:\\.\\d{1,2})?|[1-9]\\d?000+|\\d{1,2}[-,]\\d{1,2})(?:[kKmMgG](?:i?B)?|[num]?s|[h%])?"
#define SYLLABLE "[A-Z]?[a-z]{1,16}+\\d{0,3}+"
#define NAME "(?:" SYLLABLE "[-_.]?){1,8}"

typedef enum
{
  SHAPE_NUMBER,
  SHAPE_OPTION,  /* all of it is harmless */
  SHAPE_SETTING, /* what may stand before "=" in an option */
  SHAPE_VARIABLE,
  SHAPE_PROGRAM,
  SHAPE_SECRET_NAME, /* even a number or a file's name goes, after this */
  N_SHAPES
} Shape;

static const char *const patterns[N_SHAPES] = {
  [SHAPE_NUMBER] = "^" NUMBER "$",
  [SHAPE_OPTION] = "^(?:--?|--" NAME "|-[pP]|-(?![pP])[A-Za-z]{1,3}|-(?:[A-Za-z]|Xm[nsx]|Xss)?" NUMBER
                   "|-XX:[-+][A-Z]\\w+)$",
  [SHAPE_SETTING] = "^(?:(?:--|-D)" NAME "|-XX:[A-Z]\\w+)$",
  [SHAPE_VARIABLE] = "^(?:[A-Z_]{1,40}|[a-z_.]{1,40})$",
  [SHAPE_PROGRAM] = "^[\\w+./-]+:?$",
  [SHAPE_SECRET_NAME] =
      "(?i)pass|pw|secret|token|key|auth|cred|cookie|session|salt|cvv|otp|(?<![a-z])(?:pin|code)",
};

/* No rule of spelling tells `app serve` from `app swordfish`, nor `-jar` from `-pxy`. Each word has a space
 * on either side. */
static const char subcommands[] =
    " add agent analyze api apply archive attach backup batch bench benchmark blame branch broker build "
    "bundle"
    " cache cat check checkout clean client clone cluster commit compact compile compose compress config"
    " configure connect console consume consumer container controller convert copy count coverage cp crawl"
    " create daemon db debug decode decompress decrypt delete demo deploy describe dev diff doc down download"
    " dump encode encrypt eval exec execute export extract fetch filter find fmt format fsck gateway gc "
    "generate"
    " get grep help image import index info ingest init inspect install job launch lint list listen load log"
    " login logs ls make manager master merge migrate mod monitor mount node pack package parse plan play"
    " process produce producer profile proxy prune publish pull push put query read rebase receive record"
    " release reload remove render repack repair replay replicate report restart restore rm run runserver "
    "scan"
    " scheduler search send serve server service set setup shell show sign simulate solve sort start stat "
    "stats"
    " status stop stream stress submit sync tag task test tool trace train transcode unpack up update upgrade"
    " upload vacuum validate verify version vet view wait watch web work worker write ";
static const char long_options[] =
    " addr bench classpath client config count cp cpu debug ea exec help host jar listen name password port"
    " race run server threads timeout token type verbose version workers ";
/* These run the program that a later word names. */
static const char wrappers[] = " chrt env ionice nice nohup numactl prlimit setpriv setsid stdbuf sudo "
                               "taskset time timeout unshare xargs ";

typedef struct
{
  const WeftCommandPlace *place;
  int root;
  int folder;
  GRegex *shapes[N_SHAPES];
  GString *out;
  gboolean takes_program;
  gboolean takes_subcommand;
  gboolean follows_option;
  gboolean follows_secret_name;
} Elider;

static void
append_quoted (GString *line, const char *word)
{
  const gboolean plain = *word != '\0' && word[strspn (word, PLAIN_CHARACTERS)] == '\0';
  g_autofree char *text = plain ? g_strdup (word) : g_shell_quote (word);

  g_string_append (line, text);
}

char *
weft_command_line (char *const *argv)
{
  GString *line = g_string_new (NULL);

  for (char *const *word = argv; *word != NULL; word++)
    {
      g_string_append (line, word != argv ? " " : "");
      append_quoted (line, *word);
    }
  return g_string_free (line, FALSE);
}

static gboolean
has_shape (const Elider *self, const char *word, Shape shape)
{
  return g_regex_match (self->shapes[shape], word, 0, NULL);
}

static gboolean
is_among (const char *words, const char *word)
{
  g_autofree char *spaced = g_strconcat (" ", word, " ", NULL);

  return strchr (word, ' ') == NULL && strstr (words, spaced) != NULL;
}

static gboolean
resolves (const Elider *self, const char *path, guint64 resolve)
{
  const struct open_how how = { .flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
                                .resolve = resolve | (*path == '/' ? RESOLVE_IN_ROOT : 0) };
  g_auto (WeftFd) fd =
      (int) syscall (SYS_openat2, *path == '/' ? self->root : self->folder, path, &how, sizeof how);

  return fd >= 0;
}

/* Any other mount may be a dead one, where a look-up never returns. */
static gboolean
is_file (const Elider *self, const char *path)
{
  return resolves (self, path, RESOLVE_CACHED)
         || (self->place->may_wait && resolves (self, path, RESOLVE_NO_XDEV));
}

static gboolean
is_installed (const Elider *self, const char *word)
{
  static const char *const folders[] = { "/usr/bin/", "/usr/local/bin/", "/usr/sbin/", "/bin/" };
  gboolean found = FALSE;

  for (gsize i = 0; i < G_N_ELEMENTS (folders) && !found; i++)
    {
      g_autofree char *path = g_strconcat (folders[i], word, NULL);

      found = is_file (self, path);
    }
  return found;
}

static void
append_elision (Elider *self)
{
  if (g_str_has_suffix (self->out->str, " " ELIDED " ") || strcmp (self->out->str, ELIDED " ") == 0)
    g_string_truncate (self->out, self->out->len - 1);
  else
    g_string_append (self->out, ELIDED);
}

/* Returns whether it was kept. */
static gboolean
append_value (Elider *self, const char *value, gboolean is_secret)
{
  const gboolean is_kept = !is_secret && (has_shape (self, value, SHAPE_NUMBER) || is_file (self, value));

  if (is_kept)
    append_quoted (self->out, value);
  else
    append_elision (self);
  return is_kept;
}

static void
append_setting (Elider *self, const char *name, const char *value)
{
  g_string_append_printf (self->out, "%s=", name);
  append_value (self, value, has_shape (self, name, SHAPE_SECRET_NAME));
}

static void
append_program (Elider *self, const char *word)
{
  g_autofree char *base = g_path_get_basename (word);

  append_quoted (self->out, word);
  self->takes_program = is_among (wrappers, base);
  self->takes_subcommand = TRUE;
}

/* @value is NULL unless @word is "@name=@value". */
static void
append_option (Elider *self, const char *word, const char *name, const char *value)
{
  if (has_shape (self, word, SHAPE_OPTION) || is_among (long_options, word + 1))
    g_string_append (self->out, word);
  else if (value != NULL && (has_shape (self, name, SHAPE_SETTING) || is_among (long_options, name + 1)))
    append_setting (self, name, value);
  else
    g_string_append_printf (self->out, "-%.*s" ELIDED, g_ascii_isalpha (word[1]) || word[1] == '-', word + 1);
}

/* Returns whether the word may say what the next one is, as a file's name does not. */
static gboolean
append_operand (Elider *self, const char *word, const char *name, const char *value)
{
  /* Base64 ends in "=", and an option's value can have one anywhere. */
  if (value != NULL && *value != '\0' && *value != '=' && !self->follows_option
      && has_shape (self, name, SHAPE_VARIABLE))
    append_setting (self, name, value);
  else if (self->takes_program && !self->follows_option && is_installed (self, word))
    append_program (self, word);
  else if (self->takes_subcommand && !self->follows_option && is_among (subcommands, word))
    g_string_append (self->out, word);
  else if (append_value (self, word, FALSE))
    self->takes_program &= has_shape (self, word, SHAPE_NUMBER);
  else
    {
      self->takes_subcommand &= self->follows_option;
      return TRUE;
    }
  return FALSE;
}

static void
append_argument (Elider *self, const char *word)
{
  g_auto (GStrv) halves = g_strsplit (word, "=", 2);
  const char *name = *word != '\0' ? halves[0] : "";
  const char *value = *word != '\0' ? halves[1] : NULL;
  gboolean names_next = TRUE;

  g_string_append_c (self->out, ' ');
  if (self->follows_secret_name)
    append_elision (self);
  else if (*word == '-')
    append_option (self, word, name, value);
  else
    names_next = append_operand (self, word, name, value);
  self->follows_option = *word == '-' && value == NULL && strcmp (word, "--") != 0;
  self->follows_secret_name = names_next && value == NULL && has_shape (self, word, SHAPE_SECRET_NAME);
}

/* A rewritten title begins as in "nginx: ", and the kernel's name may be the title's first 15 bytes. */
static gboolean
is_own_name (const Elider *self, const char *word)
{
  const char *name = self->place->name;
  const size_t length = strcspn (word, ":");

  return name == NULL || (strncmp (word, name, length) == 0 && strcspn (name, ": ") == length);
}

static void
append_command (Elider *self, const char *line, gboolean is_first)
{
  g_autofree char *closed = g_strconcat (line, "'", NULL);
  g_auto (GStrv) words = NULL;

  if (!g_shell_parse_argv (line, NULL, &words, NULL) && !g_shell_parse_argv (closed, NULL, &words, NULL))
    words = g_strsplit (*line != '\0' ? line : " ", " ", -1);
  self->takes_program = self->takes_subcommand = self->follows_option = self->follows_secret_name = FALSE;
  if ((is_first && has_shape (self, words[0], SHAPE_PROGRAM) && is_own_name (self, words[0]))
      || is_file (self, words[0]) || (*words[0] != '\0' && is_installed (self, words[0])))
    append_program (self, words[0]);
  else if (self->place->name != NULL && has_shape (self, self->place->name, SHAPE_PROGRAM))
    g_string_append (self->out, self->place->name);
  else
    g_string_append (self->out, ELIDED);
  for (char **word = words + 1; *word != NULL; word++)
    append_argument (self, *word);
}

static char *
elide (const char *const *lines, const WeftCommandPlace *place)
{
  g_auto (WeftFd) root = open (place->root, O_PATH | O_CLOEXEC);
  g_auto (WeftFd) folder = open (place->folder, O_PATH | O_CLOEXEC);
  Elider self = { place, root, folder, .out = g_string_new (NULL) };

  for (Shape shape = 0; shape < N_SHAPES; shape++)
    self.shapes[shape] = g_regex_new (patterns[shape], G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
  for (const char *const *line = lines; *line != NULL; line++)
    {
      g_string_append (self.out, line != lines ? "; " : "");
      append_command (&self, *line, line == lines);
    }
  for (Shape shape = 0; shape < N_SHAPES; shape++)
    g_regex_unref (self.shapes[shape]);
  return g_string_free (self.out, FALSE);
}

char *
weft_command_elide (const char *line, const WeftCommandPlace *place)
{
  return elide ((const char *const[]){ line, NULL }, place);
}

/* A title is not quoted and can hold "; " too, so only the first line is sure to begin with a program. */
char *
weft_command_elide_list (const char *lines, const WeftCommandPlace *place)
{
  g_autoptr (GRegex) separator = g_regex_new ("(?:\\\\.|'[^']*'?)(*SKIP)(*FAIL)|; ", G_REGEX_RAW, 0, NULL);
  g_auto (GStrv) list = g_regex_split (separator, lines, 0);

  return elide ((const char *const *) list, place);
}

gsize
weft_task_name_length (const char *name)
{
  const char *c = name;

  for (; *c != '\0'; c++)
    if ((c[0] == ' ' && c[1] == '-' && (c[2] == '-' || g_ascii_isalpha (c[2]))) || g_str_has_prefix (c, "://")
        || (c[0] == '=' && strnlen (c + 1, MAX_DIGITS + 1) > MIN (strspn (c + 1, G_CSET_DIGITS), MAX_DIGITS)))
      break;
  return (gsize) (c - name);
}

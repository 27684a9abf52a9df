#include "trace/aliases.h"

#include <string.h>

#define N_LETTERS 26

typedef struct
{
  guint number;
  guint n_members;
} Role;

struct WeftAliases
{
  GHashTable *aliases[WEFT_N_NAME_KINDS]; /* name -> placeholder */
  GHashTable *originals;                  /* placeholder -> name */
  GHashTable *roles;                      /* the start of a thread's name -> Role */
};

static const char *const words[WEFT_N_NAME_KINDS] = {
  [WEFT_NAME_TASK] = "process",  [WEFT_NAME_FUNCTION] = "function", [WEFT_NAME_VARIABLE] = "object",
  [WEFT_NAME_SOURCE] = "source", [WEFT_NAME_MODULE] = "module",     [WEFT_NAME_PATH] = "file",
  [WEFT_NAME_PEER] = "peer",     [WEFT_NAME_CGROUP] = "cgroup",     [WEFT_NAME_SERIES] = "series",
};

WeftAliases *
weft_aliases_new (void)
{
  WeftAliases *self = g_rc_box_new0 (WeftAliases);

  for (WeftNameKind kind = 0; kind < WEFT_N_NAME_KINDS; kind++)
    self->aliases[kind] = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  self->originals = g_hash_table_new (g_str_hash, g_str_equal);
  self->roles = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  return self;
}

WeftAliases *
weft_aliases_ref (WeftAliases *self)
{
  return g_rc_box_acquire (self);
}

static void
clear (gpointer data)
{
  WeftAliases *self = data;

  for (WeftNameKind kind = 0; kind < WEFT_N_NAME_KINDS; kind++)
    g_hash_table_unref (self->aliases[kind]);
  g_hash_table_unref (self->originals);
  g_hash_table_unref (self->roles);
}

void
weft_aliases_unref (WeftAliases *self)
{
  if (self != NULL)
    g_rc_box_release_full (self, clear);
}

/* "threadA", "threadB-0", "threadB-1", and after Z as a spreadsheet names its columns. */
static char *
name_thread (WeftAliases *self, const char *name)
{
  g_autofree char *stem = g_strndup (name, strcspn (name, G_CSET_DIGITS));
  const gboolean is_numbered = strcmp (stem, name) != 0;
  Role *role = g_hash_table_lookup (self->roles, stem);
  GString *alias = g_string_new (NULL);

  if (role == NULL)
    {
      role = g_new (Role, 1);
      *role = (Role){ g_hash_table_size (self->roles) + 1 };
      g_hash_table_insert (self->roles, g_steal_pointer (&stem), role);
    }
  for (guint rest = role->number; rest > 0; rest = (rest - 1) / N_LETTERS)
    g_string_prepend_c (alias, (char) ('A' + (rest - 1) % N_LETTERS));
  g_string_prepend (alias, "thread");
  if (is_numbered)
    g_string_append_printf (alias, "-%u", role->n_members++);
  return g_string_free (alias, FALSE);
}

const char *
weft_aliases_get (WeftAliases *self, WeftNameKind kind, guint64 id, const char *name)
{
  char *alias = g_hash_table_lookup (self->aliases[kind], name);

  if (alias != NULL)
    return alias;
  /* A device is not a file on a disk, and the findings tell them apart. */
  alias = kind == WEFT_NAME_THREAD
              ? name_thread (self, name)
              : g_strdup_printf ("%s%s_%" G_GUINT64_FORMAT,
                                 kind == WEFT_NAME_PATH && g_str_has_prefix (name, "/dev/") ? "/dev/" : "",
                                 words[kind], id);
  g_hash_table_insert (self->aliases[kind], (gpointer) name, alias);
  g_hash_table_insert (self->originals, alias, (gpointer) name);
  return alias;
}

const char *
weft_aliases_original (const WeftAliases *self, const char *text)
{
  const char *name = text != NULL ? g_hash_table_lookup (self->originals, text) : NULL;

  return name != NULL ? name : text;
}

/* A name can hold quotes of its own, so everything between the outermost goes. */
char *
weft_aliases_strip_quotes (const char *sentence)
{
  const char *open = strstr (sentence, "“");
  const char *close = open != NULL ? g_strrstr (open, "”") : NULL;

  if (open == NULL)
    return g_strdup (sentence);
  return g_strdup_printf ("%.*s“…%s", (int) (open - sentence), sentence, close != NULL ? close : "”");
}

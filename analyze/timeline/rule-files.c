/* Reads the built-in rules and the user's. docs/waits.md describes the keys. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "analyze/timeline/wait-rule.h"
#include "trace/util/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_FILE_BYTES (1 << 20)

extern const char weft_data_wait_rules[];

static const char *const state_words[] = {
  [WEFT_SCHED_PREEMPTED] = "preempted", [WEFT_SCHED_WOKEN] = "woken",
  [WEFT_SCHED_SLEEPING] = "sleeping",   [WEFT_SCHED_UNINTERRUPTIBLE] = "uninterruptible",
  [WEFT_SCHED_STOPPED] = "stopped",
};

static const char *const file_words[] = {
  [WEFT_FILE_REGULAR] = "regular",   [WEFT_FILE_PIPE] = "pipe",     [WEFT_FILE_SOCKET] = "socket",
  [WEFT_FILE_TERMINAL] = "terminal", [WEFT_FILE_DEVICE] = "device", [WEFT_FILE_ANONYMOUS] = "anonymous",
};

static void
rule_clear (gpointer data)
{
  WeftWaitRule *rule = data;

  g_clear_pointer (&rule->operations, g_array_unref);
  g_clear_pointer (&rule->syscalls, g_ptr_array_unref);
  g_clear_pointer (&rule->names, g_ptr_array_unref);
  g_clear_pointer (&rule->functions, g_ptr_array_unref);
  g_clear_pointer (&rule->unnamed, g_ptr_array_unref);
  g_clear_pointer (&rule->symbols, g_ptr_array_unref);
  g_clear_pointer (&rule->reasons, g_ptr_array_unref);
  g_clear_pointer (&rule->callers, g_ptr_array_unref);
}

/* A comma outside brackets is a list written another way, and a comment cannot follow a value. */
static gboolean
add_pattern (GPtrArray **patterns, const char *item)
{
  int depth = 0;

  for (const char *c = item; *c != '\0'; c++)
    {
      depth += (*c == '<' || *c == '(') - (*c == '>' || *c == ')');
      if ((*c == ',' && depth <= 0) || (*c == '#' && c > item && g_ascii_isspace (c[-1])))
        return FALSE;
    }
  if (*patterns == NULL)
    *patterns = g_ptr_array_new_with_free_func ((GDestroyNotify) g_pattern_spec_free);
  g_ptr_array_add (*patterns, g_pattern_spec_new (item));
  return strpbrk (item, "\"'") != item && *item != '\0';
}

static gboolean
add_word (guint *bits, const char *const *words, guint n_words, const char *item)
{
  for (guint i = 0; i < n_words; i++)
    if (words[i] != NULL && g_ascii_strcasecmp (words[i], item) == 0)
      {
        *bits |= WEFT_BIT (i);
        return TRUE;
      }
  return FALSE;
}

static gboolean
add_operation (WeftWaitRule *rule, const char *item)
{
  char *end;
  const guint64 operation = g_ascii_strtoull (item, &end, 0);

  if (rule->operations == NULL)
    rule->operations = g_array_new (FALSE, FALSE, sizeof operation);
  g_array_append_val (rule->operations, operation);
  return end != item && *end == '\0';
}

static gboolean
set_number (guint *number, const char *item)
{
  guint64 value = 0;

  g_ascii_string_to_unsigned (item, 10, 1, WEFT_MAX_STACK_DEPTH, &value, NULL);
  *number = (guint) value;
  return value > 0;
}

static gboolean
set_kind (WeftWaitRule *rule, const char *item)
{
  for (WeftKind kind = 0; kind < WEFT_N_KINDS && !rule->has_kind; kind++)
    if (g_ascii_strcasecmp (item, weft_kind_name (kind)) == 0)
      {
        rule->class.cause.kind = kind;
        rule->has_kind = TRUE;
        return TRUE;
      }
  return FALSE;
}

static gboolean
set_purpose (WeftCause *cause, const char *item)
{
  for (WeftPurpose purpose = WEFT_PURPOSE_IDLE;
       purpose < WEFT_N_PURPOSES && cause->purpose == WEFT_PURPOSE_NONE; purpose++)
    if (g_ascii_strcasecmp (item, weft_purpose_name (purpose)) == 0)
      {
        cause->purpose = purpose;
        return TRUE;
      }
  return FALSE;
}

static gboolean
set_flag (gboolean *flag, const char *item)
{
  *flag = g_ascii_strcasecmp (item, "true") == 0;
  return *flag;
}

static gboolean
set_cause_flag (WeftCause *cause, const char *key, const char *item)
{
  static const struct
  {
    const char *key;
    WeftCause cause;
  } flags[] = {
    { "timed", { .timed = TRUE } },       { "receives", { .receives = TRUE } },
    { "by_class", { .by_class = TRUE } }, { "allocates", { .needs_memory = TRUE } },
    { "own_word", { .own_word = TRUE } }, { "writer", { .writes = TRUE } },
    { "barrier", { .meets = TRUE } },     { "loop", { .loops = TRUE } },
    { "task", { .in_task = TRUE } },      { "goroutines", { .hides_tasks = TRUE } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (flags); i++)
    if (strcmp (key, flags[i].key) == 0)
      {
        cause->flags |= flags[i].cause.flags;
        return g_ascii_strcasecmp (item, "true") == 0;
      }
  return FALSE;
}

static gboolean
add_item (WeftWaitRule *rule, const char *key, const char *item)
{
  if (strcmp (key, "kind") == 0)
    return set_kind (rule, item);
  if (strcmp (key, "state") == 0)
    return add_word (&rule->states, state_words, G_N_ELEMENTS (state_words), item);
  if (strcmp (key, "file") == 0)
    return add_word (&rule->files, file_words, G_N_ELEMENTS (file_words), item);
  if (strcmp (key, "operation") == 0)
    return add_operation (rule, item);
  if (strcmp (key, "syscall") == 0)
    return add_pattern (&rule->syscalls, item);
  if (strcmp (key, "name") == 0)
    return add_pattern (&rule->names, item);
  if (strcmp (key, "function") == 0)
    return add_pattern (&rule->functions, item);
  if (strcmp (key, "unnamed") == 0)
    return add_pattern (&rule->unnamed, item);
  if (strcmp (key, "depth") == 0)
    return set_number (&rule->depth, item);
  if (strcmp (key, "beneath") == 0)
    return set_number (&rule->beneath, item);
  if (strcmp (key, "thread_state") == 0)
    return set_flag (&rule->thread_state, item);
  if (strcmp (key, "owned") == 0)
    return set_flag (&rule->class.owned, item);
  if (strcmp (key, "symbol") == 0)
    return add_pattern (&rule->symbols, item);
  if (strcmp (key, "reason") == 0)
    return add_pattern (&rule->reasons, item);
  if (strcmp (key, "python") == 0)
    return add_pattern (&rule->callers, item);
  if (strcmp (key, "event") == 0)
    return set_flag (&rule->names_event, item);
  if (strcmp (key, "lock") == 0)
    return rule->lock == NULL && *(rule->lock = g_intern_string (item)) != '\0';
  if (strcmp (key, "offset") == 0)
    return set_number (&rule->class.offset, item);
  if (strcmp (key, "paired") == 0)
    return set_flag (&rule->class.paired, item);
  if (strcmp (key, "pooled") == 0)
    return set_flag (&rule->class.pooled, item);
  if (strcmp (key, "purpose") == 0)
    return set_purpose (&rule->class.cause, item);
  if (strcmp (key, "owner") == 0)
    return set_flag (&rule->owner, item);
  return set_cause_flag (&rule->class.cause, key, item);
}

static const char *
suggest (const char *key)
{
  if (strcmp (key, "purpose") == 0)
    return "a purpose is one of idle, lock, dependency, peer, device, backoff and unexplained";
  return "write lists with ; between and without quotes, and see the keys in docs/waits.md";
}

static gboolean
parse_rule (WeftWaitRule *rule, GKeyFile *table, const char *group, GError **error)
{
  g_auto (GStrv) keys = g_key_file_get_keys (table, group, NULL, NULL);

  for (char **key = keys; *key != NULL; key++)
    {
      g_auto (GStrv) items = g_key_file_get_string_list (table, group, *key, NULL, error);
      g_autofree char *folded = g_ascii_strdown (*key, -1);

      if (items == NULL)
        return FALSE;
      if (*items == NULL)
        return weft_fail (error, WEFT_ERROR_USAGE, "rule [%s] gives %s no value", group, *key);
      for (char **item = items; *item != NULL; item++)
        if (!add_item (rule, folded, g_strstrip (*item)))
          return weft_fail (error, WEFT_ERROR_USAGE, "rule [%s] cannot have %s=%s; %s", group, *key, *item,
                            suggest (folded));
    }
  if (!rule->has_kind && rule->class.cause.purpose == WEFT_PURPOSE_NONE && rule->class.cause.flags == 0
      && !rule->names_event)
    return weft_fail (error, WEFT_ERROR_USAGE, "rule [%s] says nothing; give it a purpose or a kind", group);
  if (rule->states == 0)
    rule->states = WEFT_BLOCKED_STATES;
  /* People name a function of their own, which lies beyond the library that makes the call. */
  if (rule->is_users && rule->depth == 0)
    rule->depth = WEFT_MAX_STACK_DEPTH;
  return TRUE;
}

/* GKeyFile merges groups of one name and keeps the last of like keys, both without a word. */
static gboolean
check_repeats (const char *text, GKeyFile *table, char **groups, GError **error)
{
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  gsize n_entries = 0;

  for (char **line = lines; *line != NULL; line++)
    n_entries += *g_strstrip (*line) != '\0' && **line != '#';
  for (; *groups != NULL; groups++)
    {
      g_auto (GStrv) keys = g_key_file_get_keys (table, *groups, NULL, NULL);
      g_autoptr (GHashTable) distinct = g_hash_table_new (g_str_hash, g_str_equal);

      for (char **key = keys; *key != NULL; key++)
        g_hash_table_add (distinct, *key);
      n_entries -= 1 + g_hash_table_size (distinct);
    }
  return n_entries == 0
         || weft_fail (error, WEFT_ERROR_USAGE,
                       "two rules have one name, or a rule has a key twice; list its values with ; between");
}

static gboolean
add_rules (WeftWaitRules *self, const char *text, gboolean is_users, gboolean by_name, GError **error)
{
  g_autoptr (GKeyFile) table = g_key_file_new ();
  g_auto (GStrv) groups = NULL;

  if (!g_key_file_load_from_data (table, text, strlen (text), G_KEY_FILE_NONE, error))
    return FALSE;
  groups = g_key_file_get_groups (table, NULL);
  if (!check_repeats (text, table, groups, error))
    return FALSE;
  for (char **group = groups; *group != NULL; group++)
    {
      WeftWaitRule *rule;

      g_array_set_size (self->rules, self->rules->len + 1);
      rule = &g_array_index (self->rules, WeftWaitRule, self->rules->len - 1);
      rule->is_users = is_users;
      if (!parse_rule (rule, table, *group, error))
        return FALSE;
      if (!by_name && (rule->functions != NULL || rule->symbols != NULL || rule->callers != NULL))
        g_array_set_size (self->rules, self->rules->len - 1);
    }
  return TRUE;
}

static gboolean
add_file (WeftWaitRules *self, const char *path, GError **error)
{
  g_autofree char *text = g_malloc0 (MAX_FILE_BYTES + 2);
  FILE *file = fopen (path, "re");
  const gsize size = file != NULL ? fread (text, 1, MAX_FILE_BYTES + 1, file) : 0;
  const int cause = file == NULL || ferror (file) ? errno : 0;

  if (file != NULL)
    (void) fclose (file);
  if (cause != 0)
    return weft_fail (error, WEFT_ERROR_USAGE, "cannot be read: %s", g_strerror (cause));
  if (size > MAX_FILE_BYTES)
    return weft_fail (error, WEFT_ERROR_USAGE, "is over 1 MB, which no file of rules needs");
  if (!g_utf8_validate_len (text, size, NULL))
    return weft_fail (error, WEFT_ERROR_USAGE, "is not UTF-8 text; save it as that");
  return add_rules (self, text + (g_str_has_prefix (text, BYTE_ORDER_MARK) ? strlen (BYTE_ORDER_MARK) : 0),
                    TRUE, TRUE, error);
}

WeftWaitRules *
weft_wait_rules_new (const char *const *files, gboolean by_name, GError **error)
{
  g_autoptr (WeftWaitRules) self = g_new0 (WeftWaitRules, 1);
  g_autoptr (GError) fault = NULL;

  self->rules = g_array_new (FALSE, TRUE, sizeof (WeftWaitRule));
  g_array_set_clear_func (self->rules, rule_clear);
  for (; files != NULL && *files != NULL; files++)
    if (!add_file (self, *files, &fault))
      {
        weft_fail (error, WEFT_ERROR_USAGE, "--rules %s: %s", *files, fault->message);
        return NULL;
      }
  return add_rules (self, weft_data_wait_rules, FALSE, by_name, error) ? g_steal_pointer (&self) : NULL;
}

void
weft_wait_rules_free (WeftWaitRules *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->rules);
  g_free (self);
}

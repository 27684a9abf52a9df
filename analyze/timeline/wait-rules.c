#include "analyze/timeline/wait-rules.h"

#include <string.h>

#include "analyze/stacks/call-site.h"
#include "trace/error.h"

/* The most calls that glibc puts between an exported function and its system call, with one to spare. */
#define NEAR_DEPTH 6
#define GLIBC_JOIN_OPERATION 0x109

#define BIT(n) (1u << (n))
#define BLOCKED_STATES (BIT (WEFT_SCHED_SLEEPING) | BIT (WEFT_SCHED_UNINTERRUPTIBLE))

/* A condition that is NULL or 0 always holds. */
typedef struct
{
  WeftWaitClass class;
  guint states; /* bits of WeftSchedState */
  guint files;  /* bits of WeftFileType */
  gboolean owner;
  gboolean thread_state;
  guint depth;
  guint beneath;
  GArray *operations;  /* of guint64 */
  GPtrArray *syscalls; /* these five hold GPatternSpecs */
  GPtrArray *names;
  GPtrArray *functions;
  GPtrArray *unnamed;
  GPtrArray *symbols;
} Rule;

struct WeftWaitRules
{
  GArray *rules;
};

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
  Rule *rule = data;

  g_clear_pointer (&rule->operations, g_array_unref);
  g_clear_pointer (&rule->syscalls, g_ptr_array_unref);
  g_clear_pointer (&rule->names, g_ptr_array_unref);
  g_clear_pointer (&rule->functions, g_ptr_array_unref);
  g_clear_pointer (&rule->unnamed, g_ptr_array_unref);
  g_clear_pointer (&rule->symbols, g_ptr_array_unref);
}

static gboolean
add_pattern (GPtrArray **patterns, const char *item)
{
  if (*patterns == NULL)
    *patterns = g_ptr_array_new_with_free_func ((GDestroyNotify) g_pattern_spec_free);
  g_ptr_array_add (*patterns, g_pattern_spec_new (item));
  return TRUE;
}

static gboolean
add_word (guint *bits, const char *const *words, guint n_words, const char *item)
{
  for (guint i = 0; i < n_words; i++)
    if (g_strcmp0 (words[i], item) == 0)
      {
        *bits |= BIT (i);
        return TRUE;
      }
  return FALSE;
}

static gboolean
add_operation (Rule *rule, const char *item)
{
  char *end;
  const guint64 operation = g_ascii_strtoull (item, &end, 0);

  if (rule->operations == NULL)
    rule->operations = g_array_new (FALSE, FALSE, sizeof operation);
  g_array_append_val (rule->operations, operation);
  return end != item && *end == '\0';
}

static gboolean
set_kind (Rule *rule, const char *item)
{
  for (rule->class.kind = 0; rule->class.kind < WEFT_N_KINDS; rule->class.kind++)
    if (strcmp (item, weft_kind_name (rule->class.kind)) == 0)
      return TRUE;
  return FALSE;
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
set_flag (gboolean *flag, const char *item)
{
  *flag = strcmp (item, "true") == 0;
  return *flag;
}

static gboolean
add_item (Rule *rule, const char *key, const char *item)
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
  if (strcmp (key, "offset") == 0)
    return set_number (&rule->class.offset, item);
  if (strcmp (key, "paired") == 0)
    return set_flag (&rule->class.paired, item);
  if (strcmp (key, "pooled") == 0)
    return set_flag (&rule->class.pooled, item);
  if (strcmp (key, "timed") == 0)
    return set_flag (&rule->class.timed, item);
  if (strcmp (key, "receives") == 0)
    return set_flag (&rule->class.receives, item);
  return strcmp (key, "owner") == 0 && set_flag (&rule->owner, item);
}

static gboolean
parse_rule (Rule *rule, GKeyFile *table, const char *group, GError **error)
{
  g_auto (GStrv) keys = g_key_file_get_keys (table, group, NULL, NULL);

  rule->class.kind = WEFT_N_KINDS;
  for (char **key = keys; *key != NULL; key++)
    {
      g_auto (GStrv) items = g_key_file_get_string_list (table, group, *key, NULL, error);

      if (items == NULL)
        return FALSE;
      for (char **item = items; *item != NULL; item++)
        if (!add_item (rule, *key, g_strstrip (*item)))
          return weft_fail (error, WEFT_ERROR_FAILED, "wait rule [%s] cannot have %s=%s", group, *key, *item);
    }
  if (rule->class.kind == WEFT_N_KINDS)
    return weft_fail (error, WEFT_ERROR_FAILED, "wait rule [%s] has no kind", group);
  if (rule->states == 0)
    rule->states = BLOCKED_STATES;
  return TRUE;
}

WeftWaitRules *
weft_wait_rules_new (const char *text, GError **error)
{
  g_autoptr (WeftWaitRules) self = g_new0 (WeftWaitRules, 1);
  g_autoptr (GKeyFile) table = g_key_file_new ();
  g_auto (GStrv) groups = NULL;

  self->rules = g_array_new (FALSE, TRUE, sizeof (Rule));
  g_array_set_clear_func (self->rules, rule_clear);
  if (!g_key_file_load_from_data (table, text, strlen (text), G_KEY_FILE_NONE, error))
    return NULL;

  groups = g_key_file_get_groups (table, NULL);
  g_array_set_size (self->rules, g_strv_length (groups));
  for (guint i = 0; i < self->rules->len; i++)
    if (!parse_rule (&g_array_index (self->rules, Rule, i), table, groups[i], error))
      return NULL;
  return g_steal_pointer (&self);
}

void
weft_wait_rules_free (WeftWaitRules *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->rules);
  g_free (self);
}

static gboolean
text_fits (const GPtrArray *patterns, const char *text)
{
  if (patterns == NULL)
    return TRUE;
  if (text == NULL || !g_utf8_validate (text, -1, NULL))
    return FALSE;
  for (guint i = 0; i < patterns->len; i++)
    if (g_pattern_spec_match_string (patterns->pdata[i], text))
      return TRUE;
  return FALSE;
}

static gboolean
operation_fits (const Rule *rule, guint64 operation)
{
  if (rule->thread_state && (operation & WEFT_OPERATION_THREAD_STATE) == 0)
    return FALSE;
  if (rule->operations == NULL)
    return TRUE;
  for (guint i = 0; i < rule->operations->len; i++)
    if (g_array_index (rule->operations, guint64, i) == (guint32) operation)
      return TRUE;
  return FALSE;
}

static gboolean
in_calling_module (const WeftStack *stack, guint i)
{
  return g_strcmp0 (stack->frames[i]->module, stack->frames[0]->module) == 0;
}

/* A callback or a signal handler can wait far beneath an unrelated function, so only near frames count. */
static gboolean
function_fits (const Rule *rule, const WeftStack *stack)
{
  const guint depth = rule->depth > 0 ? rule->depth : NEAR_DEPTH;
  guint n_calls = 0;

  if (rule->functions == NULL)
    return TRUE;
  for (guint i = 0; i < stack->n_frames && n_calls < depth; i++)
    {
      if (rule->depth == 0 && !in_calling_module (stack, i))
        return FALSE;
      if (text_fits (rule->functions, weft_frame_original (stack->frames[i])->function))
        return n_calls >= rule->beneath;
      n_calls += !stack->frames[i]->inlined;
    }
  return FALSE;
}

/* A stack that ends inside the module may have lost the very frame that has the name. */
static gboolean
unnamed_fits (const Rule *rule, const WeftStack *stack)
{
  if (rule->unnamed == NULL)
    return TRUE;
  if (stack->n_frames == 0 || stack->frames[0]->function != NULL
      || !text_fits (rule->unnamed, weft_base_name (weft_frame_original (stack->frames[0])->module)))
    return FALSE;
  for (guint i = 1; i < stack->n_frames; i++)
    if (!in_calling_module (stack, i))
      return TRUE;
  return FALSE;
}

/* Whether glibc made the call on its own behalf. In a static program only its inner names tell. */
static gboolean
is_glibc_call (const WeftStack *stack)
{
  static const char *const modules[] = { "libc.so.6", "libc-2.", "libpthread.so.0", "libpthread-2.", NULL };
  static const char *const functions[] = { "__lll_",
                                           "__GI___lll_",
                                           "__futex_",
                                           "__pthread_mutex_lock_full",
                                           "__pthread_clockjoin_ex",
                                           "__syscall_cancel",
                                           "__internal_syscall_cancel",
                                           NULL };
  const WeftFrame *frame = NULL;

  for (guint i = 0; i < stack->n_frames && (frame == NULL || frame->inlined); i++)
    frame = weft_frame_original (stack->frames[i]);
  return frame != NULL && g_strcmp0 (frame->function, "syscall") != 0
         && (weft_has_any_prefix (weft_base_name (frame->module), modules)
             || weft_has_any_prefix (frame->function, functions));
}

/* No other library joins as glibc does, so that holds even in a static program without symbols. */
static gboolean
may_trust_owner (const WeftWaitFacts *facts)
{
  const WeftStack *stack = facts->stack;

  return is_glibc_call (stack)
         || ((guint32) facts->operation == GLIBC_JOIN_OPERATION
             && (stack->n_frames == 0 || stack->frames[0]->function == NULL));
}

static gboolean
rule_fits (const Rule *rule, const WeftWaitFacts *facts)
{
  const WeftFile *file = facts->file;

  return (rule->states & BIT (facts->state)) != 0 && (!rule->owner || facts->has_owner)
         && (rule->files == 0 || (file != NULL && (rule->files & BIT (file->type)) != 0))
         && operation_fits (rule, facts->operation) && text_fits (rule->syscalls, facts->syscall)
         && text_fits (rule->names, facts->file_name) && function_fits (rule, facts->stack)
         && unnamed_fits (rule, facts->stack) && text_fits (rule->symbols, facts->symbol);
}

WeftWaitClass
weft_wait_rules_classify (const WeftWaitRules *self, const WeftWaitFacts *facts)
{
  const gboolean is_trusted = may_trust_owner (facts);
  WeftWaitClass class = { .kind = WEFT_KIND_OTHER };
  WeftWaitFacts sure = *facts;

  sure.has_owner = facts->has_owner && is_trusted;
  for (guint i = 0; i < self->rules->len; i++)
    if (rule_fits (&g_array_index (self->rules, Rule, i), &sure))
      {
        class = g_array_index (self->rules, Rule, i).class;
        break;
      }
  class.owned = class.owned && is_trusted;
  return class;
}

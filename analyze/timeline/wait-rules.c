#include <string.h>

#include "analyze/stacks/call-site.h"
#include "analyze/timeline/wait-rule.h"

/* The most calls that glibc puts between an exported function and its system call, with one to spare. */
#define NEAR_DEPTH 6
#define MAX_CALLER_BYTES 256
#define GLIBC_JOIN_OPERATION 0x109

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
operation_fits (const WeftWaitRule *rule, guint64 operation)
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

/* People leave out a function's parameters. */
static gboolean
name_fits (const WeftWaitRule *rule, const WeftFrame *frame)
{
  g_autofree char *label = rule->is_users && frame->function != NULL && strchr (frame->function, '(') != NULL
                               ? weft_frame_label (frame)
                               : NULL;

  return text_fits (rule->functions, frame->function)
         || (label != NULL && text_fits (rule->functions, label));
}

/* A callback or a signal handler can wait far beneath an unrelated function, so only near frames count. */
static gboolean
function_fits (const WeftWaitRule *rule, const WeftStack *stack)
{
  const guint depth = rule->depth > 0 ? rule->depth : NEAR_DEPTH;
  guint n_calls = 0;

  if (rule->functions == NULL)
    return TRUE;
  for (guint i = 0; i < stack->n_frames && n_calls < depth; i++)
    {
      if (rule->depth == 0 && !in_calling_module (stack, i))
        return FALSE;
      if (name_fits (rule, weft_frame_original (stack->frames[i])))
        return n_calls >= rule->beneath;
      n_calls += !stack->frames[i]->inlined;
    }
  return FALSE;
}

/* A stack that ends inside the module may have lost the very frame that has the name. */
static gboolean
unnamed_fits (const WeftWaitRule *rule, const WeftStack *stack)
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

  return facts->reason != NULL || is_glibc_call (stack)
         || ((guint32) facts->operation == GLIBC_JOIN_OPERATION
             && (stack->n_frames == 0 || stack->frames[0]->function == NULL));
}

static gboolean
rule_fits (const WeftWaitRule *rule, const WeftWaitFacts *facts)
{
  const WeftFile *file = facts->file;

  return (rule->states & WEFT_BIT (facts->state)) != 0 && (!rule->owner || facts->has_owner)
         && (rule->files == 0 || (file != NULL && (rule->files & WEFT_BIT (file->type)) != 0))
         && operation_fits (rule, facts->operation) && text_fits (rule->syscalls, facts->syscall)
         && text_fits (rule->reasons, facts->reason) && text_fits (rule->names, facts->file_name)
         && function_fits (rule, facts->stack) && unnamed_fits (rule, facts->stack)
         && text_fits (rule->symbols, facts->symbol);
}

/* Returns: (transfer full): the Python frames, innermost first, each as in "queue.py:get "; or NULL. Their
 * classes are left out, since versions before 3.11 do not tell them. */
static char *
list_python_callers (const WeftStack *stack)
{
  GString *text = NULL;

  for (guint i = 0; i < stack->n_frames; i++)
    {
      const WeftFrame *frame = weft_frame_original (stack->frames[i]);
      const char *dot;

      if (frame->function == NULL || frame->file == NULL || g_strcmp0 (frame->module, "[python]") != 0)
        continue;
      dot = strrchr (frame->function, '.');
      text = text != NULL ? text : g_string_new (NULL);
      g_string_append_printf (text, "%.*s:%.*s ", MAX_CALLER_BYTES, weft_base_name (frame->file),
                              MAX_CALLER_BYTES, dot != NULL ? dot + 1 : frame->function);
    }
  return text != NULL ? g_string_free (text, FALSE) : NULL;
}

/* What the kernel saw, whatever the rules say. */
static void
add_facts (WeftCause *cause, const WeftWaitFacts *facts)
{
  const gboolean is_client = facts->file != NULL && facts->file->role == WEFT_SOCKET_CONNECTED;

  cause->stack = facts->stack;
  cause->frozen = cause->kind == WEFT_KIND_STOPPED && g_strcmp0 (facts->syscall, WEFT_SYSCALL_FROZEN) == 0;
  if (weft_kind_class (cause->kind) == WEFT_CLASS_READY || cause->kind == WEFT_KIND_STOPPED)
    return;
  cause->file = facts->file;
  cause->untimed = (facts->operation & WEFT_OPERATION_UNTIMED) != 0;
  cause->timed = !cause->untimed && (cause->timed || (facts->operation & WEFT_OPERATION_TIMED) != 0);
  if (is_client && !weft_cause_sends (cause))
    {
      cause->awaits_reply = (facts->operation & WEFT_OPERATION_AWAITS_REPLY) != 0;
      cause->may_await_reply =
          (facts->operation & (WEFT_OPERATION_AWAITS_REPLY | WEFT_OPERATION_ONLY_LISTENS)) == 0;
    }
  cause->is_tcp = is_client && facts->file_name != NULL && g_str_has_prefix (facts->file_name, "tcp ");
  if (cause->kind == WEFT_KIND_POLL && (facts->operation & WEFT_OPERATION_WATCHES_NOTHING) != 0)
    cause->kind = cause->untimed ? WEFT_KIND_SIGNAL : WEFT_KIND_SLEEP;
  cause->loops |= (facts->operation & WEFT_OPERATION_SERVES_MANY) != 0;
  cause->hides_tasks |= facts->stack->n_frames > 0 && facts->stack->frames[0]->is_go;
}

WeftWaitClass
weft_wait_rules_classify (const WeftWaitRules *self, const WeftWaitFacts *facts)
{
  const gboolean is_trusted = may_trust_owner (facts);
  WeftWaitClass class = { .cause.kind = WEFT_KIND_OTHER };
  g_autofree char *callers = list_python_callers (facts->stack);
  WeftWaitFacts sure = *facts;
  WeftCause said = { 0 };

  sure.has_owner = facts->has_owner && is_trusted;
  for (guint i = 0; i < self->rules->len; i++)
    {
      const WeftWaitRule *rule = &g_array_index (self->rules, WeftWaitRule, i);

      if (!rule_fits (rule, &sure) || !text_fits (rule->callers, callers))
        continue;
      said.purpose = said.purpose != WEFT_PURPOSE_NONE ? said.purpose : rule->class.cause.purpose;
      said.flags |= rule->class.cause.flags;
      said.lock = said.lock != NULL ? said.lock : rule->lock;
      if (rule->names_event && facts->reason != NULL && strchr (facts->reason, ':') != NULL)
        said.event = strchr (facts->reason, ':') + 1;
      if (!rule->has_kind)
        continue;
      class = rule->class;
      break;
    }
  class.cause.purpose =
      weft_kind_class (class.cause.kind) != WEFT_CLASS_READY ? said.purpose : WEFT_PURPOSE_NONE;
  class.cause.flags = said.flags;
  class.cause.event = said.event;
  class.cause.lock = said.lock;
  class.owned = class.owned && is_trusted;
  class.cause.has_owner = class.cause.writes && sure.has_owner;
  if ((facts->operation & WEFT_OPERATION_PARKED) != 0 && is_trusted && facts->state == WEFT_SCHED_SLEEPING)
    class = (WeftWaitClass){ .cause = { WEFT_KIND_MUTEX, .refused = TRUE } };
  if ((facts->operation & WEFT_OPERATION_OWNER_REPORTED) != 0 && facts->state == WEFT_SCHED_SLEEPING)
    {
      class.owned = class.cause.reported = TRUE;
      class.cause.purpose = class.cause.kind != WEFT_KIND_JOIN ? WEFT_PURPOSE_LOCK : class.cause.purpose;
    }
  add_facts (&class.cause, facts);
  return class;
}

#include "render/words/words.h"

#include "analyze/stacks/call-site.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

WeftWords *
weft_words_new (void)
{
  WeftWords *self = g_new (WeftWords, 1);

  *self = (WeftWords){ .details = g_string_new (NULL), .pieces = g_ptr_array_new_with_free_func (g_free) };
  return self;
}

void
weft_words_free (WeftWords *self)
{
  if (self == NULL)
    return;
  g_string_free (self->details, TRUE);
  g_ptr_array_unref (self->pieces);
  g_free (self);
}

void
weft_words_add (WeftWords *self, const char *format, ...)
{
  va_list args;

  if (self->details->len > 0)
    g_string_append_c (self->details, ' ');
  va_start (args, format);
  g_string_append_vprintf (self->details, format, args);
  va_end (args);
}

const char *
weft_say_kept (WeftWords *self, char *text)
{
  g_ptr_array_add (self->pieces, text);
  return text;
}

const char *
weft_say (WeftWords *self, const char *format, ...)
{
  va_list args;
  char *text;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  return weft_say_kept (self, text);
}

const char *
weft_say_time (WeftWords *self, double ns)
{
  return weft_say_kept (self, weft_text_duration (ns < (double) G_MAXINT64 ? (gint64) ns : G_MAXINT64));
}

const char *
weft_say_share (WeftWords *self, double part, double whole)
{
  return weft_say_kept (self, weft_phrase_percent (part, whole));
}

/* Two digits are more than a prediction has. */
const char *
weft_say_factor (WeftWords *self, double factor)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];

  if (factor >= WEFT_MAX_FACTOR)
    return "over 100";
  g_ascii_formatd (text, sizeof text, factor < 3.95 ? "%.1f" : "%.0f", factor);
  return weft_say (self, "%.*s", (int) strlen (text) - (g_str_has_suffix (text, ".0") ? 2 : 0), text);
}

const char *
weft_say_count (WeftWords *self, guint64 count, const char *noun)
{
  return weft_say_kept (self, weft_phrase_count (count, noun, weft_say (self, "%ss", noun)));
}

const char *
weft_say_thread (WeftWords *self, const WeftThread *thread)
{
  return weft_say_kept (self, weft_phrase_threads (thread, 1));
}

/* Only a name such as "worker" or "reader" has a sure plural. */
const char *
weft_say_threads (WeftWords *self, const GPtrArray *threads)
{
  const WeftThread *first = threads->pdata[0];
  const gsize length = strspn (first->name, G_CSET_a_2_z);
  const char *role = weft_say (self, "%.*s", (int) length, first->name);
  gboolean has_plural = g_str_has_suffix (role, "er") && strcmp (role, first->process) != 0;
  gboolean are_processes = TRUE;
  gboolean are_alike = TRUE;

  if (threads->len == 1)
    return weft_say_thread (self, first);
  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThread *thread = threads->pdata[i];

      has_plural &= g_str_has_prefix (thread->name, role)
                    && thread->name[length + strspn (thread->name + length, "-_ #0123456789")] == '\0';
      are_processes &= thread->tid == thread->pid;
      are_alike &= g_str_equal (thread->name, first->name);
    }
  if (has_plural)
    return weft_say_count (self, threads->len, role);
  if (!are_processes)
    return weft_say_count (self, threads->len, "thread");
  return weft_say (self, "%s %s%sprocesses", weft_say_kept (self, weft_text_count (threads->len)),
                   are_alike ? weft_say_kept (self, weft_text_printable (first->name)) : "",
                   are_alike ? " " : "");
}

const char *
weft_say_code (WeftWords *self, const WeftStack *stack, guint depth)
{
  const char *functions = weft_say_kept (self, weft_call_functions (stack, depth));
  const char *line = weft_say_kept (self, weft_call_line (stack));

  if (weft_stack_first_own (stack) == stack->n_frames || weft_site_is_nameless (functions))
    return NULL;
  return *line != '\0' ? weft_say (self, "%s (%s)", functions, line) : functions;
}

/* Without a line, the caller helps to find the place. */
const char *
weft_say_in (WeftWords *self, const WeftStack *stack)
{
  const char *code = weft_say_code (self, stack, 1);

  if (code != NULL && !g_str_has_suffix (code, ")") && strstr (code, "+0x") == NULL)
    code = weft_say_code (self, stack, 2);
  return code != NULL ? weft_say (self, " in %s", code) : "";
}

const char *
weft_say_hot_spot (WeftWords *self, const WeftHotSpot *spot)
{
  const WeftFrame *frame = spot->stack != NULL ? spot->stack->frames[spot->frame] : NULL;
  const char *name;

  if (frame == NULL || (frame->function == NULL && frame->module == NULL))
    return NULL;
  name = weft_say_kept (self, weft_function_label (frame->function, frame->module));
  for (guint i = spot->frame + 1; frame->function != NULL && i < spot->stack->n_frames; i++)
    {
      const WeftFrame *caller = spot->stack->frames[i];

      if (caller->function != NULL && !weft_frame_is_runtime (caller)
          && strcmp (caller->function, frame->function) != 0)
        return weft_say (self, "%s ← %s", name, weft_say_kept (self, weft_frame_short_label (caller)));
    }
  return name;
}

static const char *
say_waiting (WeftWords *self, const WeftCause *cause)
{
  const char *object = weft_say_kept (self, cause->has_symbol ? weft_phrase_object (cause) : NULL);
  const char *verb = "waits";
  const char *link = " on ";

  if (cause->kernel_lock != NULL)
    return "waits for a lock inside the kernel";
  switch (cause->kind)
    {
    case WEFT_KIND_SLEEP:
      return "sleeps";
    case WEFT_KIND_PAGE_FAULT:
      return "waits for page faults";
    case WEFT_KIND_MEMORY:
      return "waits for the address space";
    case WEFT_KIND_CHILD:
      return "waits for a child process";
    case WEFT_KIND_JOIN:
      return "waits for a thread to end";
    case WEFT_KIND_GO_CHANNEL:
      return "waits on a channel";
    case WEFT_KIND_SAFEPOINT:
      return cause->hides_tasks ? "waits for the garbage collector" : "is stopped by the JVM";
    case WEFT_KIND_STOPPED:
      return "is stopped";
    case WEFT_KIND_FSYNC:
      verb = "waits for fsync";
      link = " of ";
      break;
    case WEFT_KIND_FILE:
    case WEFT_KIND_ASYNC:
      verb = "waits for the disk";
      break;
    default:
      if (weft_cause_socket_role (cause) == WEFT_SOCKET_ACCEPTED && !weft_cause_sends (cause))
        return "waits for its client";
      if (cause->awaits_reply)
        return weft_say (self, "waits for a reply%s%s", object != NULL ? " from " : "",
                         object != NULL ? object : "");
      if (weft_cause_sends (cause))
        verb = "waits to send";
      else if (weft_kind_class (cause->kind) == WEFT_CLASS_LOCK)
        link = " for ";
      else if (weft_kind_class (cause->kind) == WEFT_CLASS_CHANNEL)
        verb = "waits for input";
    }
  return object != NULL ? weft_say (self, "%s%s%s", verb, link, object) : verb;
}

const char *
weft_say_waiting (WeftWords *self, const WeftCause *cause)
{
  const char *event;

  if (cause->event == NULL)
    return say_waiting (self, cause);
  event = weft_say_kept (self, weft_text_printable (cause->event));
  if (cause->purpose == WEFT_PURPOSE_NONE || weft_cause_is_own_delay (cause))
    return weft_say (self, "%s (%s)", say_waiting (self, cause), event);
  return weft_say (self, "waits for %s", event);
}

void
weft_words_add_busy_cpus (WeftWords *self, const WeftDiagnosis *diagnosis)
{
  weft_words_add (self, "The program keeps %s.",
                  weft_say_kept (self, weft_phrase_busy_cpus (diagnosis->summary)));
}

/* The fields of events, as "key=value" or as libtraceevent's plugins print them. A name can hold anything but
 * is short, so a field counts only when the one that must follow it does. That also refuses a cut line. */
#include <sched.h>
#include <string.h>

#include "collect/import/line.h"
#include "collect/kernel/procfs.h"

#define DIGITS "0123456789"
#define MAX_ID_DIGITS 9

/* Bits of a numeric prev_state. The lowest six mean the same in every kernel. */
#define STATE_SLEEPING 0x01
#define STATE_DISK 0x02
#define STATE_STOPPED 0x0c
#define STATE_DEAD 0x30
#define STATE_DEAD_OR_PARKED 0x40
#define STATE_IDLE 0x80
#define STATE_NO_LOAD 0x400

/* Returns the text after it, or NULL. */
static char *
read_id (char *text, int *id)
{
  const gsize n_digits = strspn (text, DIGITS);

  if (n_digits == 0 || n_digits > MAX_ID_DIGITS)
    return NULL;
  *id = 0;
  for (gsize i = 0; i < n_digits; i++)
    *id = *id * 10 + (text[i] - '0');
  return text + n_digits;
}

/* Returns the text after the first @key, or NULL, also when @text is. */
static char *
after (char *text, const char *key)
{
  char *found = text != NULL ? strstr (text, key) : NULL;

  return found != NULL ? found + strlen (key) : NULL;
}

/* Reads "NAME@key123@next", and ends the name. Returns the text after the id, or NULL. */
static char *
read_named_id (char *name, const char *key, const char *next, int *id)
{
  for (char *value = after (name, key); value != NULL; value = after (value, key))
    {
      char *rest = read_id (value, id);

      if (rest != NULL && g_str_has_prefix (rest, next))
        {
          *(value - strlen (key)) = '\0';
          return rest;
        }
    }
  return NULL;
}

/* Reads ":123 [120]" at @colon. Returns the text after it, or NULL. */
static char *
read_cooked_id (char *colon, int *id)
{
  char *rest = read_id (colon + 1, id);

  if (rest == NULL || !g_str_has_prefix (rest, " ["))
    return NULL;
  rest += 2 + strspn (rest + 2, "-" DIGITS);
  return *rest == ']' ? rest + 1 : NULL;
}

/* Reads the last "NAME:123 [120]" and ends the name. */
static char *
read_cooked_task (char *name, int *id)
{
  for (char *colon = strrchr (name, ':'); colon != NULL; colon = memrchr (name, ':', (gsize) (colon - name)))
    {
      char *rest = read_cooked_id (colon, id);

      if (rest != NULL)
        {
          *colon = '\0';
          return rest;
        }
    }
  return NULL;
}

/* One bit meant dead until Linux 4.14 and means parked since. Per-CPU kernel threads are parked; of other
 * tasks only the rest of the trace can tell. */
static gboolean
may_be_parked (const char *name)
{
  return strchr (name, '/') != NULL;
}

/* Every bit above these is some kernel's mark of preemption. */
static char
letter_of_bits (guint64 bits, const char *name)
{
  if ((bits & STATE_DEAD) != 0)
    return 'X';
  if ((bits & STATE_DEAD_OR_PARKED) != 0)
    return may_be_parked (name) ? 'P' : 'x';
  if ((bits & STATE_STOPPED) != 0)
    return 'T';
  if ((bits & STATE_DISK) != 0)
    return (bits & STATE_NO_LOAD) != 0 ? 'I' : 'D';
  return (bits & (STATE_SLEEPING | STATE_IDLE)) != 0 ? 'S' : 'R';
}

static void
set_letter (WeftLine *line, char letter, gboolean is_ambiguous)
{
  line->may_be_parked = letter == 'x' && is_ambiguous;
  line->state = weft_proc_sched_state (letter);
  line->exited = letter == 'X' || letter == 'Z' || letter == 'x';
}

void
weft_line_set_state (WeftLine *line, guint64 bits)
{
  set_letter (line, letter_of_bits (bits, line->name), TRUE);
}

static gboolean
read_state (const char *word, gboolean is_cooked, WeftLine *out)
{
  const gsize length = strcspn (word, " ");
  char letter = *word;

  if (g_ascii_isdigit (letter))
    letter = letter_of_bits (g_ascii_strtoull (word, NULL, 0), out->name);
  else if (memchr (word, '+', length) != NULL)
    letter = 'R';
  /* Linux 4.14 prints an idle worker as stopped by a debugger, which no kernel thread can be. */
  else if (memchr (word, 'N', length) != NULL || (letter == 't' && g_str_has_prefix (out->name, "kworker/")))
    letter = 'I';
  else if (letter == 'x' && is_cooked && may_be_parked (out->name))
    letter = 'P';
  set_letter (out, letter, is_cooked || g_ascii_isdigit (*word));
  return g_ascii_isalpha (letter);
}

static gboolean
read_cooked_switch (char *fields, WeftLine *out)
{
  for (char *colon = strchr (fields, ':'); colon != NULL; colon = strchr (colon + 1, ':'))
    {
      char *state = read_cooked_id (colon, &out->tid);
      char *arrow = state != NULL && *state == ' ' ? strchr (state + 1, ' ') : NULL;

      if (arrow == NULL || !g_str_has_prefix (arrow, " ==> "))
        continue;
      *colon = '\0';
      out->name = fields;
      out->other_name = after (arrow, " ==> ");
      return read_state (state + 1, TRUE, out)
             && read_cooked_task (after (arrow, " ==> "), &out->other_tid) != NULL;
    }
  return FALSE;
}

static gboolean
read_switch (char *fields, WeftLine *out)
{
  char *name = after (fields, "prev_comm=");
  char *rest = read_named_id (name, " prev_pid=", " prev_prio=", &out->tid);
  char *state = after (rest, " prev_state=");
  char *other_name = after (state, " next_comm=");

  if (rest == NULL)
    return read_cooked_switch (fields, out);
  out->name = name;
  out->other_name = other_name;
  return other_name != NULL
         && read_named_id (other_name, " next_pid=", " next_prio=", &out->other_tid) != NULL
         && read_state (state, FALSE, out);
}

static gboolean
read_wake (char *fields, WeftLine *out)
{
  char *name = after (fields, "comm=");
  char *rest = read_named_id (name, " pid=", " prio=", &out->tid);
  const char *cpu;

  if (rest == NULL)
    {
      name = fields;
      rest = read_cooked_task (name, &out->tid);
    }
  out->name = name;
  cpu = after (rest, name == fields ? " CPU:" : " target_cpu=");
  out->number = cpu != NULL && g_ascii_isdigit (*cpu) ? g_ascii_strtoull (cpu, NULL, 10) : WEFT_MAX_CPUS;
  if (after (rest, " success=0") != NULL)
    out->kind = WEFT_LINE_OTHER;
  return rest != NULL;
}

static gboolean
read_fork (char *fields, WeftLine *out)
{
  char *name = after (fields, " child_comm=");

  out->name = name;
  return read_named_id (name, " child_pid=", "", &out->tid) != NULL;
}

/* Ends @name at @key. Returns the text after that, or NULL. */
static char *
read_name (char *name, const char *key, WeftLine *out)
{
  char *end = name != NULL ? g_strrstr (name, key) : NULL;

  if (end == NULL)
    return NULL;
  *end = '\0';
  out->name = name;
  return end + strlen (key);
}

static gboolean
read_new_task (char *fields, WeftLine *out)
{
  char *flags;

  if (read_named_id (fields, "pid=", " comm=", &out->tid) == NULL)
    return FALSE;
  flags = read_name (after (fields + strlen (fields) + 1, " comm="), " clone_flags=", out);
  out->is_thread = flags != NULL && (g_ascii_strtoull (flags, NULL, 16) & CLONE_THREAD) != 0;
  return flags != NULL;
}

/* Some kernels leave the id out. */
static gboolean
read_rename (char *fields, WeftLine *out)
{
  out->tid = out->header.tid;
  if (g_str_has_prefix (fields, "pid=") && read_id (fields + strlen ("pid="), &out->tid) == NULL)
    return FALSE;
  return read_name (after (fields, " newcomm="), " oom_score_adj=", out) != NULL;
}

const char *
weft_line_name_program (char *path)
{
  char *name = strrchr (path, '/') != NULL ? strrchr (path, '/') + 1 : path;

  name[strnlen (name, WEFT_TASK_NAME_BYTES - 1)] = '\0';
  return name;
}

static gboolean
read_exec (char *fields, WeftLine *out)
{
  char *path = after (fields, "filename=");
  char *old = after (read_named_id (path, " pid=", " old_pid=", &out->tid), " old_pid=");

  if (old == NULL)
    return FALSE;
  out->name = weft_line_name_program (path);
  return read_id (old, &out->other_tid) != NULL;
}

/* atrace writes "B|PID|TEXT", "E", and other letters for counters and asynchronous spans. */
static gboolean
read_mark (char *fields, WeftLine *out)
{
  const gboolean is_atrace = g_ascii_isupper (fields[0]) && (fields[1] == '|' || strcmp (fields, "E") == 0);

  out->text = fields;
  if (!is_atrace && *fields != '\0' && !g_str_has_prefix (fields, "trace_event_clock_sync"))
    out->number = WEFT_MARK_INSTANT;
  else if (fields[0] == 'E')
    {
      out->number = WEFT_MARK_SPAN_END;
      out->text = "";
    }
  else if (fields[0] == 'B' || fields[0] == 'I')
    {
      out->number = fields[0] == 'B' ? WEFT_MARK_SPAN_BEGIN : WEFT_MARK_INSTANT;
      out->text = after (fields + 2, "|");
      if (out->header.pid == WEFT_NO_ID)
        read_id (fields + 2, &out->header.pid);
    }
  else
    out->kind = WEFT_LINE_OTHER;
  return out->text != NULL;
}

/* trace-cmd's form of a mark. */
static gboolean
read_print (char *fields, WeftLine *out)
{
  char *text = after (fields, "tracing_mark_write");

  if (text != NULL)
    {
      text += strspn (text, ": ");
      return read_mark (g_str_has_prefix (text, "buf=") ? text + strlen ("buf=") : text, out);
    }
  out->kind = WEFT_LINE_OTHER;
  return TRUE;
}

typedef struct
{
  const char *name;
  WeftLineKind kind;
  gboolean (*read) (char *fields, WeftLine *out);
  WeftIrqKind irq;
} Event;

static const Event events[] = {
  { "sched_switch", WEFT_LINE_SWITCH, read_switch },
  { "sched_waking", WEFT_LINE_WAKING, read_wake },
  { "sched_wakeup", WEFT_LINE_WAKEUP, read_wake },
  { "sched_wakeup_new", WEFT_LINE_FORK, read_wake },
  { "sched_process_fork", WEFT_LINE_FORK, read_fork },
  { "sched_process_exec", WEFT_LINE_EXEC, read_exec },
  { "task_newtask", WEFT_LINE_FORK, read_new_task },
  { "task_rename", WEFT_LINE_NAME, read_rename },
  { "tracing_mark_write", WEFT_LINE_MARK, read_mark },
  { "0", WEFT_LINE_MARK, read_mark }, /* the same, where the kernel hides its symbols */
  { "print", WEFT_LINE_MARK, read_print },
  { "irq_handler_entry", WEFT_LINE_IRQ_ENTRY, NULL, WEFT_IRQ_DEVICE },
  { "irq_handler_exit", WEFT_LINE_IRQ_EXIT, NULL, WEFT_IRQ_DEVICE },
  { "softirq_entry", WEFT_LINE_IRQ_ENTRY, NULL, WEFT_IRQ_SOFT },
  { "softirq_exit", WEFT_LINE_IRQ_EXIT, NULL, WEFT_IRQ_SOFT },
  { "hrtimer_expire_entry", WEFT_LINE_IRQ_ENTRY, NULL, WEFT_IRQ_TIMER },
  { "hrtimer_expire_exit", WEFT_LINE_IRQ_EXIT, NULL, WEFT_IRQ_TIMER },
  { "irq_work_entry", WEFT_LINE_IRQ_ENTRY, NULL, WEFT_IRQ_VECTOR },
  { "irq_work_exit", WEFT_LINE_IRQ_EXIT, NULL, WEFT_IRQ_VECTOR },
};

static const Event *
find_event (const char *name)
{
  for (gsize i = 0; i < G_N_ELEMENTS (events); i++)
    if (strcmp (name, events[i].name) == 0)
      return &events[i];
  return NULL;
}

gboolean
weft_line_needs_fields (const char *event)
{
  const Event *found = find_event (event);

  return found != NULL && found->read != NULL;
}

WeftLineKind
weft_line_parse_fields (const char *event, char *fields, WeftLine *out)
{
  const Event *found = find_event (event);

  if (found == NULL)
    return WEFT_LINE_OTHER;
  out->kind = found->kind;
  out->number = found->irq;
  return found->read == NULL || found->read (fields, out) ? out->kind : WEFT_LINE_DAMAGED;
}

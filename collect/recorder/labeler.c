#include "collect/recorder/labeler.h"

#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/memory.h"
#include "collect/target/label-rules.h"

#define RECALLED_BYTES 2048
#define MAX_PERIOD_NS WEFT_NS_PER_S
#define LOOKS_PER_AGE 4
/* Further looks at older processes wait for the next step. */
#define STEP_BUDGET_NS (100 * WEFT_NS_PER_US)

struct WeftLabeler
{
  WeftSourceContext *context;
  const WeftSourceOps *ops;
  gpointer source;
  GHashTable *account_names; /* NULL until they are needed, like the next */
  GHashTable *account_ids;
  pid_t subject;
};

/* From the file alone, since a name service can block for minutes. */
static void
load_accounts (WeftLabeler *self)
{
  FILE *file = fopen ("/etc/passwd", "re");
  const struct passwd *account;

  self->account_names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  self->account_ids = g_hash_table_new (NULL, NULL);
  if (file == NULL)
    return;
  while ((account = fgetpwent (file)) != NULL)
    {
      g_hash_table_add (self->account_names, g_ascii_strdown (account->pw_name, -1));
      g_hash_table_add (self->account_ids, GUINT_TO_POINTER (account->pw_uid));
    }
  fclose (file);
}

static gboolean
is_account (gpointer data, const char *word)
{
  WeftLabeler *self = data;
  g_autofree char *folder = g_strdup_printf ("/proc/%d", self->subject);
  struct stat info;

  if (self->account_names == NULL)
    load_accounts (self);
  if (word != NULL)
    return g_hash_table_contains (self->account_names, word);
  return stat (folder, &info) != 0
         || !g_hash_table_contains (self->account_ids, GUINT_TO_POINTER (info.st_uid));
}

static void
take_command (WeftLabeler *self, gint64 time_ns, WeftProcess *process, const char *command, gsize size)
{
  WeftDefinitions *definitions = self->context->definitions;
  g_auto (WeftLabelText) label = { 0 };

  self->subject = process->pid;
  label = weft_label_text_new (command, size, is_account, self);
  process->label.is_title = label.is_title;
  weft_tasks_label (self->context->tasks, time_ns, process, weft_definitions_string (definitions, label.text),
                    weft_definitions_string (definitions, label.role));
}

/* The command line is empty inside an exec, and during an exit. */
static void
look (WeftLabeler *self, WeftProcess *process)
{
  const gint64 now_ns = weft_now_ns ();
  gsize size;
  g_autofree char *command = weft_memory_read_file (process->pid, "cmdline", &size);

  process->label.due_ns = now_ns + MIN ((now_ns - process->label.changed_ns) / LOOKS_PER_AGE, MAX_PERIOD_NS);
  if (size == 0)
    return;
  process->label.read_ns = now_ns;
  take_command (self, weft_orderer_time_ns (self->context->orderer), process, command, size);
}

static void
on_change (gpointer data, const WeftChange *change)
{
  WeftLabeler *self = data;
  WeftProcess *process = change->task->process;
  char command[RECALLED_BYTES];
  gsize size;

  if (change->task->tid != process->pid)
    return;
  if (change->kind == WEFT_CHANGE_BORN || change->kind == WEFT_CHANGE_EXEC
      || change->kind == WEFT_CHANGE_RENAMED)
    {
      process->label.changed_ns = change->time_ns;
      process->label.due_ns = 0;
    }
  if (change->kind != WEFT_CHANGE_EXITING || self->ops->recall_command == NULL
      || process->label.read_ns >= process->libweft.began_ns)
    return;
  size = self->ops->recall_command (self->source, process->pid, process->libweft.began_ns, command,
                                    sizeof command);
  if (size > 0)
    take_command (self, change->time_ns, process, command, size);
}

WeftLabeler *
weft_labeler_new (WeftSourceContext *context, const WeftSourceOps *ops, gpointer source)
{
  WeftLabeler *self = g_new0 (WeftLabeler, 1);

  self->context = context;
  self->ops = ops;
  self->source = source;
  weft_tasks_listen (context->tasks, on_change, self);
  return self;
}

void
weft_labeler_free (WeftLabeler *self)
{
  if (self == NULL)
    return;
  weft_tasks_stop_listening (self->context->tasks, self);
  g_clear_pointer (&self->account_names, g_hash_table_unref);
  g_clear_pointer (&self->account_ids, g_hash_table_unref);
  g_free (self);
}

static gboolean
may_have_changed (const WeftLabeler *self, const WeftProcess *process)
{
  const WeftTask *leader = weft_tasks_find (self->context->tasks, process->pid);

  return leader != NULL
         && (process->presence == WEFT_PRESENCE_SHOWN || process->presence == WEFT_PRESENCE_JOINING)
         && (leader->state == WEFT_SCHED_RUNNING || leader->since_ns >= process->label.read_ns
             || process->label.due_ns == 0);
}

static void
look_at_all (WeftLabeler *self, gint64 due_ns, gint64 deadline_ns)
{
  gboolean has_time = TRUE;
  WeftProcess *process;
  GHashTableIter iter;

  for (weft_tasks_iterate_processes (self->context->tasks, &iter);
       g_hash_table_iter_next (&iter, NULL, (gpointer *) &process);)
    if (process->label.due_ns <= (has_time ? due_ns : 0) && may_have_changed (self, process))
      {
        look (self, process);
        has_time = weft_now_ns () < deadline_ns;
      }
}

void
weft_labeler_step (WeftLabeler *self)
{
  const gint64 now_ns = weft_now_ns ();

  look_at_all (self, now_ns, now_ns + STEP_BUDGET_NS);
}

void
weft_labeler_catch_up (WeftLabeler *self)
{
  look_at_all (self, G_MAXINT64, G_MAXINT64);
}

/* A round lists the waits that are due, asks what each is on, and then searches /proc once for them all. */
#include "collect/recorder/long-waits.h"

#include <asm/unistd.h>
#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/wait.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/holders.h"
#include "collect/kernel/sockets.h"
#include "trace/util/text.h"

#define LONG_WAIT_NS (100 * WEFT_NS_PER_MS)
/* A thread whose long waits have ended before is likely to go on so. */
#define REPEATED_WAIT_NS (500 * WEFT_NS_PER_MS)
/* A wait is looked at again when it is this many times as old, since holders come and go. */
#define AGEING 4
/* A lock among processes can pass to another while its waiters sleep on, and people end the one that is
 * named. */
#define OWNER_PERIOD_NS (200 * WEFT_NS_PER_MS)
#define ROUND_PERIOD_NS (50 * WEFT_NS_PER_MS)
/* A step takes a quarter of the time since the last, which is short while the rings fill fast. */
#define SLICE_PARTS 4
#define MAX_SLICE_NS (25 * WEFT_NS_PER_MS)
/* It takes one part in this many of a CPU, and may save up enough to search a few thousand processes. */
#define CPU_PARTS 100
#define MAX_CREDIT_NS (250 * WEFT_NS_PER_MS)

typedef struct
{
  pid_t pid;
  char name[WEFT_TASK_NAME_BYTES]; /* empty for a recorded process */
} Holder;

typedef struct
{
  pid_t tid;
  gint64 since_ns; /* tells the wait from the thread's others */
  gint64 due_ns;
  gint64 looked_ns;
  const WeftHolders *answer; /* during a round, or NULL */
  pid_t child;               /* the only one that it waits for, by its id in the waiter's namespace; or 0 */
  gboolean is_of_others;     /* the locks of its own process are not in its way */
  gboolean is_of_files;
  GArray *holders;
  guint count;
} Wait;

struct WeftLongWaits
{
  const WeftSourceContext *context;
  WeftInspector *inspector;
  gint64 stall_ns;
  GHashTable *waits; /* tid -> Wait */
  GPtrArray *round;  /* of those */
  guint n_asked;
  WeftHolderSearch *search;
  gint64 round_ns; /* when the latest round began */
  gint64 reached_ns;
  gint64 credit_ns;
  gint64 credited_ns;
  gboolean denied;
};

static void
wait_free (gpointer data)
{
  g_array_unref (((Wait *) data)->holders);
  g_free (data);
}

WeftLongWaits *
weft_long_waits_new (const WeftSourceContext *context, WeftInspector *inspector, gint64 stall_ns)
{
  WeftLongWaits *self = g_new0 (WeftLongWaits, 1);

  self->context = context;
  self->inspector = inspector;
  self->stall_ns = stall_ns != 0 ? stall_ns : G_MAXINT64;
  self->waits = g_hash_table_new_full (NULL, NULL, NULL, wait_free);
  self->round = g_ptr_array_new ();
  return self;
}

void
weft_long_waits_free (WeftLongWaits *self)
{
  if (self == NULL)
    return;
  weft_holder_search_free (self->search);
  g_ptr_array_unref (self->round);
  g_hash_table_unref (self->waits);
  g_free (self);
}

/* NULL unless the thread is still in @wait. */
static const WeftTask *
find_waiter (const WeftLongWaits *self, const Wait *wait)
{
  const WeftTask *task = weft_tasks_find (self->context->tasks, wait->tid);

  return task != NULL && !task->muted && task->since_ns == wait->since_ns ? task : NULL;
}

static gboolean
sends (int number)
{
  return number == __NR_write || number == __NR_writev || number == __NR_sendto || number == __NR_sendmsg
         || number == __NR_sendmmsg || number == __NR_sendfile;
}

static gboolean
is_followed (const WeftTask *task)
{
  const int number = task->restartable_call;
  const guint32 command = (guint32) task->wait.fields.operation & FUTEX_CMD_MASK;

  if (task->state != WEFT_SCHED_SLEEPING || !task->has_wait || task->muted || task->wait.fields.syscall == 0)
    return FALSE;
  return task->wait.wants_owner || number == __NR_wait4 || number == __NR_waitid || number == __NR_flock
         || number == __NR_fcntl || sends (number) || weft_syscall_receives (number)
         || (number == __NR_futex && command == FUTEX_LOCK_PI);
}

static void
add_if_due (WeftLongWaits *self, const WeftTask *task)
{
  Wait *wait = g_hash_table_lookup (self->waits, GINT_TO_POINTER (task->tid));
  const gint64 age_ns = self->round_ns - task->since_ns;

  if (wait != NULL && wait->since_ns == task->since_ns
          ? self->round_ns < wait->due_ns
          : age_ns < MIN (wait != NULL ? REPEATED_WAIT_NS : LONG_WAIT_NS, self->stall_ns))
    return;
  if (wait == NULL)
    {
      wait = g_new0 (Wait, 1);
      wait->tid = task->tid;
      wait->holders = g_array_new (FALSE, FALSE, sizeof (Holder));
      g_hash_table_insert (self->waits, GINT_TO_POINTER (task->tid), wait);
    }
  if (wait->since_ns != task->since_ns)
    g_array_set_size (wait->holders, 0);
  wait->since_ns = task->since_ns;
  wait->due_ns = task->wait.fields.own_owner != 0 ? self->round_ns + OWNER_PERIOD_NS
                                                  : task->since_ns + AGEING * MAX (age_ns, LONG_WAIT_NS);
  g_ptr_array_add (self->round, wait);
}

static gboolean
has_ended (gpointer tid, gpointer wait, gpointer tasks)
{
  return weft_tasks_find (tasks, GPOINTER_TO_INT (tid)) == NULL;
}

static void
begin_round (WeftLongWaits *self, gint64 time_ns)
{
  GHashTableIter iter;
  gpointer task;

  self->round_ns = time_ns;
  self->n_asked = 0;
  g_hash_table_foreach_remove (self->waits, has_ended, self->context->tasks);
  weft_tasks_iterate_threads (self->context->tasks, &iter);
  while (g_hash_table_iter_next (&iter, NULL, &task))
    if (is_followed (task))
      add_if_due (self, task);
}

static WeftHolderSearch *
need_search (WeftLongWaits *self)
{
  if (self->search == NULL)
    self->search = weft_holder_search_new ();
  return self->search;
}

static void
ask_descriptor (WeftLongWaits *self, Wait *wait, int number, int fd)
{
  g_autofree char *path = g_strdup_printf ("/proc/%d/fd/%d", wait->tid, fd);
  g_autofree char *link = g_file_read_link (path, NULL);
  WeftHold hold = sends (number) ? WEFT_HOLD_READS : WEFT_HOLD_WRITES;

  if (link == NULL || g_str_has_prefix (link, "/dev/pts/") || g_str_has_prefix (link, "anon_inode:"))
    return;
  if (number == __NR_flock || number == __NR_fcntl)
    hold = number == __NR_flock ? WEFT_HOLD_FLOCK : WEFT_HOLD_RECORD_LOCK;
  else if (g_str_has_prefix (link, "socket:["))
    {
      const guint64 peer = weft_sockets_unix_peer (g_ascii_strtoull (link + strlen ("socket:["), NULL, 10));

      if (peer == 0)
        return;
      g_free (link);
      link = g_strdup_printf ("socket:[%" G_GUINT64_FORMAT "]", peer);
    }
  wait->is_of_files = TRUE;
  wait->is_of_others = number == __NR_fcntl;
  wait->answer = weft_holder_search_add (need_search (self), link, hold);
}

/* The owner of such a mutex may have been refused another one, which only a close look at it tells. */
static void
ask_owner (WeftLongWaits *self, const WeftTask *task)
{
  WeftTask *owner = weft_tasks_find (self->context->tasks, (pid_t) task->wait.fields.owner);

  if (owner != NULL && weft_task_is_blocked (owner) && owner->restartable_call == __NR_futex)
    weft_inspector_look (self->inspector, owner);
}

static void
ask (WeftLongWaits *self, Wait *wait)
{
  const WeftTask *task = find_waiter (self, wait);
  char text[256];
  char *cursor = text;
  int words[3];

  wait->answer = NULL;
  wait->child = 0;
  wait->is_of_files = wait->is_of_others = FALSE;
  if (task == NULL)
    return;
  if (task->wait.wants_owner)
    {
      weft_inspector_look (self->inspector, weft_tasks_find (self->context->tasks, task->tid));
      return;
    }
  if (!weft_proc_read (text, sizeof text, "/proc/%d/task/%d/syscall", task->process->pid, task->tid))
    {
      self->denied |= errno == EACCES || errno == EPERM;
      return;
    }
  for (gsize i = 0; i < G_N_ELEMENTS (words); i++)
    words[i] = (int) g_ascii_strtoull (cursor, &cursor, 0);
  if (cursor == text || words[0] != task->restartable_call)
    return;
  if (words[0] == __NR_futex)
    ask_owner (self, task);
  else if (words[0] != __NR_wait4 && words[0] != __NR_waitid)
    ask_descriptor (self, wait, words[0], words[1]);
  else
    {
      wait->child = words[0] == __NR_wait4 ? MAX (words[1], 0) : words[1] == P_PID ? words[2] : 0;
      wait->answer = weft_holder_search_add_children (need_search (self), task->process->pid);
    }
}

static void
write_holders (const WeftLongWaits *self, const Wait *wait, gint64 time_ns)
{
  for (guint i = 0; i < wait->holders->len; i++)
    {
      const Holder *holder = &g_array_index (wait->holders, Holder, i);
      const guint32 name =
          holder->name[0] != '\0' ? weft_definitions_task_name (self->context->definitions, holder->name) : 0;

      weft_tasks_put (self->context->tasks,
                      &(WeftRecord){ WEFT_RECORD_HOLDER, time_ns,
                                     .holder = { wait->tid, holder->pid, name, i, wait->count,
                                                 time_ns - wait->looked_ns } });
    }
}

static void
add_holder (const WeftLongWaits *self, Wait *wait, pid_t pid)
{
  const WeftProcess *process = weft_tasks_find_process (self->context->tasks, pid);
  Holder holder = { pid };

  if (process == NULL || process->presence != WEFT_PRESENCE_SHOWN)
    {
      if (!weft_proc_read (holder.name, sizeof holder.name, "/proc/%d/comm", pid))
        return;
      g_strdelimit (holder.name, "\n", '\0');
    }
  g_array_append_val (wait->holders, holder);
}

/* The program's own processes are the likely holders, so one that could not be seen leaves a doubt. */
static gboolean
has_missed_some (const WeftLongWaits *self)
{
  const GArray *denied = weft_holder_search_denied (self->search);

  for (guint i = 0; i < denied->len; i++)
    if (weft_tasks_find_process (self->context->tasks, g_array_index (denied, pid_t, i)) != NULL)
      return TRUE;
  return FALSE;
}

static void
take_answer (WeftLongWaits *self, Wait *wait, gboolean has_missed, gint64 time_ns)
{
  const WeftTask *task = find_waiter (self, wait);
  const guint n_listed = MIN (wait->answer->count, WEFT_MAX_HOLDERS);

  if (task == NULL)
    return;
  g_array_set_size (wait->holders, 0);
  for (guint i = 0; i < n_listed; i++)
    {
      const pid_t pid = wait->answer->pids[i];

      if (wait->child != 0 ? weft_proc_own_tid (pid, pid) == wait->child
                           : !wait->is_of_others || pid != task->process->pid)
        add_holder (self, wait, pid);
    }
  self->denied |= wait->is_of_files
                  && (has_missed || (n_listed == 0 && weft_holder_search_denied (self->search)->len > 0));
  wait->count = wait->holders->len + (wait->child == 0 ? wait->answer->count - n_listed : 0)
                + (wait->is_of_files && has_missed);
  wait->looked_ns = self->round_ns;
  write_holders (self, wait, time_ns);
}

static void
work (WeftLongWaits *self, gint64 time_ns, gint64 until_ns)
{
  gboolean has_missed;

  if (self->round->len == 0)
    begin_round (self, time_ns);
  while (self->n_asked < self->round->len && weft_now_ns () < until_ns)
    ask (self, self->round->pdata[self->n_asked++]);
  if (self->n_asked < self->round->len
      || (self->search != NULL && !weft_holder_search_step (self->search, until_ns)))
    return;
  has_missed = self->search != NULL && has_missed_some (self);
  for (guint i = 0; i < self->round->len; i++)
    if (((const Wait *) self->round->pdata[i])->answer != NULL)
      take_answer (self, self->round->pdata[i], has_missed, time_ns);
  g_ptr_array_set_size (self->round, 0);
  g_clear_pointer (&self->search, weft_holder_search_free);
  self->reached_ns = self->round_ns;
}

void
weft_long_waits_step (WeftLongWaits *self, gint64 time_ns)
{
  const gint64 slice_ns = MIN ((time_ns - self->credited_ns) / SLICE_PARTS, MAX_SLICE_NS);
  gint64 used_ns;

  self->credit_ns = MIN (self->credit_ns + (time_ns - self->credited_ns) / CPU_PARTS, MAX_CREDIT_NS);
  self->credited_ns = time_ns;
  if (self->credit_ns <= 0 || (self->round->len == 0 && time_ns - self->round_ns < ROUND_PERIOD_NS))
    return;
  used_ns = weft_clock_read (CLOCK_THREAD_CPUTIME_ID);
  work (self, time_ns, weft_now_ns () + slice_ns);
  self->credit_ns -= weft_clock_read (CLOCK_THREAD_CPUTIME_ID) - used_ns;
}

gboolean
weft_long_waits_has_reached (const WeftLongWaits *self, gint64 time_ns)
{
  return self->reached_ns >= time_ns;
}

void
weft_long_waits_restate (WeftLongWaits *self, gint64 time_ns)
{
  GHashTableIter iter;
  gpointer wait;

  g_hash_table_iter_init (&iter, self->waits);
  while (g_hash_table_iter_next (&iter, NULL, &wait))
    if (find_waiter (self, wait) != NULL)
      write_holders (self, wait, time_ns);
}

void
weft_long_waits_write_limits (const WeftLongWaits *self, WeftWriter *writer)
{
  if (self->denied)
    weft_writer_add_limit (writer,
                           "Some long waits do not say which process could end them, so a hang across "
                           "processes may be missed: Weft may not see what those have open. Use sudo.");
  if (self->round->len > 0 && self->credited_ns - self->round_ns >= REPEATED_WAIT_NS)
    weft_writer_add_limit (writer,
                           "Weft had not yet found which processes could end some long waits, since the "
                           "machine has many open files. To see a hang across processes, record for longer.");
}

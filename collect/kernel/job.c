#include "collect/kernel/job.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MS G_TIME_SPAN_MILLISECOND
#define GLANCE_US (5 * MS)
/* Each overdue job halves these two, down to the next two, so that many dead files cost little more than one.
 */
#define DRAINER_PATIENCE_US (250 * MS)
#define PATIENCE_US (1000 * MS)
#define MIN_DRAINER_PATIENCE_US (10 * MS)
#define MIN_PATIENCE_US (50 * MS)
#define MAX_WAIT_US (10000 * MS)
#define MAX_OVERDUE 256
/* One page of a process can be dead while the others answer. */
#define MAX_OVERDUE_IN_PROCESS 4
#define MAX_SUBJECTS 3
#define CHILD_STACK_BYTES (256 << 10)

typedef enum
{
  JOB_NEW,
  JOB_RUNNING,
  JOB_OVERDUE,
  JOB_DONE,
} JobState;

struct WeftJob
{
  const WeftJobOps *ops;
  gpointer data;
  guint64 key;
  char *subject;
  int fds[WEFT_JOB_N_FDS];
  int channel[2]; /* on which a child sends its result */
  int result;
  JobState state;
  gint64 began_us;
  gint64 stirred_us; /* when it was last seen to be getting on */
  guint seen_progress;
  guint progress; /* atomic, like the next */
  pid_t runner;
};

/* Each calling thread has one, and leaves it to a job that is overdue. */
typedef struct
{
  GCond changed;
  WeftJob *job;
  gboolean is_dismissed;
} Worker;

typedef union
{
  struct cmsghdr header;
  char bytes[CMSG_SPACE (sizeof (int))];
} Rights;

static void dismiss (gpointer worker);

static GMutex mutex; /* guards the workers, the state of jobs, and the next three */
static GCond job_ended;
static GList *overdue;
static char *subjects[MAX_SUBJECTS + 1];
static GPrivate own_worker = G_PRIVATE_INIT (dismiss);
static _Thread_local WeftJob *own_job;
static _Thread_local gboolean (*urgency) (gpointer data);
static _Thread_local gpointer urgency_data;

static void
close_all (int *fds, guint n_fds)
{
  for (guint i = 0; i < n_fds; i++)
    {
      if (fds[i] >= 0)
        close (fds[i]);
      fds[i] = -1;
    }
}

static void
job_clear (gpointer data)
{
  WeftJob *self = data;

  self->ops->free (self->data);
  close_all (self->fds, WEFT_JOB_N_FDS);
  close_all (&self->result, 1);
  g_free (self->subject);
}

static int
compare_fds (const void *a, const void *b)
{
  return *(const int *) a - *(const int *) b;
}

/* A child that outlives Weft must not hold its output, or its hooks in the kernel, open. */
static void
keep_only_own_fds (const WeftJob *self)
{
  int kept[WEFT_JOB_N_FDS + 1] = { [WEFT_JOB_N_FDS] = self->channel[1] };
  int first = 0;

  memcpy (kept, self->fds, sizeof self->fds);
  qsort (kept, G_N_ELEMENTS (kept), sizeof (int), compare_fds);
  if (close_range (kept[WEFT_JOB_N_FDS] + 1, G_MAXUINT, CLOSE_RANGE_UNSHARE) != 0)
    return;
  for (guint i = 0; i < G_N_ELEMENTS (kept); first = kept[i++] + 1)
    if (kept[i] > first)
      close_range (first, kept[i] - 1, 0);
}

static int
be_child (void *data)
{
  WeftJob *self = data;
  Rights rights = { .header = { CMSG_LEN (sizeof (int)), SOL_SOCKET, SCM_RIGHTS } };
  int fd;

  prctl (PR_SET_PDEATHSIG, SIGKILL);
  keep_only_own_fds (self);
  fd = self->ops->run (self->data, self->fds);
  if (fd < 0)
    return 0;
  memcpy (CMSG_DATA (&rights.header), &fd, sizeof fd);
  sendmsg (self->channel[1], &(struct msghdr){ .msg_control = &rights, .msg_controllen = sizeof rights }, 0);
  return close (fd);
}

static int
receive_result (int channel)
{
  Rights rights = { 0 };
  struct msghdr message = { .msg_control = &rights, .msg_controllen = sizeof rights };
  int fd = -1;

  if (recvmsg (channel, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) >= 0 && CMSG_FIRSTHDR (&message) != NULL)
    memcpy (&fd, CMSG_DATA (&rights.header), sizeof fd);
  return fd;
}

/* Once a FUSE server has taken a request, not even SIGKILL ends the wait, and a thread in it would keep Weft
 * from exiting. So files are left to a process. As after vfork(), it shares the memory and stands in for this
 * thread. The memory of a target is not: Yama lets Weft read its descendants, but would not let its child. */
static int
run_in_child (WeftJob *self)
{
  char stack[CHILD_STACK_BYTES] __attribute__ ((aligned (16)));
  pid_t child = -1;
  int fd;

  if (socketpair (AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, self->channel) == 0)
    child = clone (be_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_PARENT_SETTID,
                   self, &self->runner);
  if (child > 0)
    waitpid (child, NULL, __WALL);
  fd = child > 0 ? receive_result (self->channel[0]) : -1;
  close_all (self->channel, G_N_ELEMENTS (self->channel));
  return child > 0 ? fd : self->ops->run (self->data, self->fds);
}

static gpointer
serve (gpointer data)
{
  Worker *self = data;
  const pid_t tid = gettid ();

  g_mutex_lock (&mutex);
  while (self->job != NULL || !self->is_dismissed)
    {
      WeftJob *job = own_job = self->job;

      if (job == NULL)
        {
          g_cond_wait (&self->changed, &mutex);
          continue;
        }
      g_mutex_unlock (&mutex);
      g_atomic_int_set (&job->runner, tid);
      job->result = job->ops->opens_files ? run_in_child (job) : job->ops->run (job->data, job->fds);
      close_all (job->fds, WEFT_JOB_N_FDS);
      g_mutex_lock (&mutex);
      overdue = g_list_remove (overdue, job);
      job->state = JOB_DONE;
      g_atomic_rc_box_release_full (g_steal_pointer (&self->job), job_clear);
      g_cond_broadcast (&job_ended);
    }
  g_mutex_unlock (&mutex);
  g_cond_clear (&self->changed);
  g_free (self);
  return NULL;
}

static void
dismiss_locked (Worker *worker)
{
  worker->is_dismissed = TRUE;
  g_cond_signal (&worker->changed);
}

static void
dismiss (gpointer worker)
{
  g_mutex_lock (&mutex);
  dismiss_locked (worker);
  g_mutex_unlock (&mutex);
}

static void
lock_for_fork (void)
{
  g_mutex_lock (&mutex);
}

static void
unlock_in_parent (void)
{
  g_mutex_unlock (&mutex);
}

/* No worker lives on in a forked process, such as a session's collector. */
static void
forget_workers (void)
{
  g_free (g_private_get (&own_worker));
  g_private_set (&own_worker, NULL);
  g_clear_pointer (&overdue, g_list_free);
  for (guint i = 0; i < MAX_SUBJECTS; i++)
    g_clear_pointer (&subjects[i], g_free);
  g_mutex_unlock (&mutex);
}

static void
prepare_for_forks (void)
{
  pthread_atfork (lock_for_fork, unlock_in_parent, forget_workers);
}

/* NULL if the user may have no more threads. */
static Worker *
get_worker (void)
{
  Worker *worker = g_private_get (&own_worker);
  sigset_t all, previous;
  GThread *thread;

  if (worker != NULL)
    return worker;
  worker = g_new0 (Worker, 1);
  g_cond_init (&worker->changed);
  sigfillset (&all);
  pthread_sigmask (SIG_SETMASK, &all, &previous);
  thread = g_thread_try_new ("weft-io", serve, worker, NULL);
  pthread_sigmask (SIG_SETMASK, &previous, NULL);
  if (thread != NULL)
    g_thread_unref (thread);
  else
    g_clear_pointer (&worker, g_free);
  g_private_set (&own_worker, worker);
  return worker;
}

WeftJob *
weft_job_new (const WeftJobOps *ops, gpointer data, guint64 key, const int *fds, const char *subject)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  WeftJob *self = g_atomic_rc_box_new (WeftJob);

  pthread_once (&once, prepare_for_forks);
  *self = (WeftJob){ ops, data, key, g_strdup (subject), .channel = { -1, -1 }, .result = -1 };
  for (guint i = 0; i < WEFT_JOB_N_FDS; i++)
    self->fds[i] = fds != NULL && fds[i] >= 0 ? fcntl (fds[i], F_DUPFD_CLOEXEC, 0) : -1;
  return self;
}

static void
note_subject (char **list, const char *subject)
{
  const guint length = g_strv_length (list);

  if (subject != NULL && length < MAX_SUBJECTS && !g_strv_contains ((const char *const *) list, subject))
    list[length] = g_strdup (subject);
}

void
weft_job_free (WeftJob *self)
{
  if (self == NULL)
    return;
  g_mutex_lock (&mutex);
  if (self->state != JOB_DONE)
    note_subject (subjects, self->subject);
  g_mutex_unlock (&mutex);
  g_atomic_rc_box_release_full (self, job_clear);
}

static gboolean
may_start (const WeftJob *self)
{
  guint n_alike = 0;

  for (const GList *link = overdue; link != NULL; link = link->next)
    {
      const WeftJob *other = link->data;

      n_alike += other->key == self->key && other->ops->opens_files == self->ops->opens_files;
    }
  return n_alike < (self->ops->opens_files ? 1 : MAX_OVERDUE_IN_PROCESS)
         && g_list_length (overdue) < MAX_OVERDUE;
}

static void
start (WeftJob *self)
{
  Worker *worker = get_worker ();

  if (worker == NULL)
    {
      self->result = self->ops->run (self->data, self->fds);
      self->state = JOB_DONE;
      return;
    }
  self->state = JOB_RUNNING;
  self->began_us = self->stirred_us = g_get_monotonic_time ();
  worker->job = g_atomic_rc_box_acquire (self);
  g_cond_signal (&worker->changed);
}

/* On a busy machine a job can be late merely for want of a CPU. */
static gboolean
is_blocked (const WeftJob *self)
{
  g_autofree char *path = g_strdup_printf ("/proc/%d/stat", g_atomic_int_get (&self->runner));
  g_autofree char *text = NULL;
  const char *name_end = g_file_get_contents (path, &text, NULL, NULL) ? strrchr (text, ')') : NULL;

  return name_end != NULL && (g_str_has_prefix (name_end, ") D") || g_str_has_prefix (name_end, ") S"));
}

static gboolean
is_worth_waiting_for (WeftJob *self, gint64 since_us)
{
  const guint n_halvings = MIN (g_list_length (overdue), 16);
  const guint progress = g_atomic_int_get (&self->progress);
  const gint64 now_us = g_get_monotonic_time ();

  if (progress != self->seen_progress || !is_blocked (self))
    self->stirred_us = now_us;
  self->seen_progress = progress;
  if (now_us - since_us >= MAX_WAIT_US)
    return FALSE;
  if (urgency == NULL)
    return now_us - self->stirred_us < MAX (PATIENCE_US >> n_halvings, MIN_PATIENCE_US);
  return now_us - (progress != 0 ? self->began_us : self->stirred_us)
         < MAX (urgency (urgency_data) ? 0 : DRAINER_PATIENCE_US >> n_halvings, MIN_DRAINER_PATIENCE_US);
}

gboolean
weft_job_wait (WeftJob *self)
{
  g_autoptr (GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new (&mutex);
  const gint64 since_us = g_get_monotonic_time ();

  if (self->state == JOB_NEW && may_start (self))
    start (self);
  if (self->state == JOB_NEW || (self->state == JOB_OVERDUE && urgency != NULL))
    return FALSE;
  while (self->state != JOB_DONE)
    if (!g_cond_wait_until (&job_ended, &mutex, g_get_monotonic_time () + GLANCE_US)
        && !is_worth_waiting_for (self, since_us))
      break;
  if (self->state == JOB_RUNNING)
    {
      self->state = JOB_OVERDUE;
      overdue = g_list_prepend (overdue, self);
      dismiss_locked (g_private_get (&own_worker));
      g_private_set (&own_worker, NULL);
    }
  return self->state == JOB_DONE;
}

gpointer
weft_job_data (const WeftJob *self)
{
  return self->data;
}

int
weft_job_take_fd (WeftJob *self)
{
  return g_steal_fd (&self->result);
}

void
weft_job_note_progress (void)
{
  if (own_job != NULL)
    g_atomic_int_inc (&own_job->progress);
}

void
weft_jobs_set_urgency (gboolean (*is_urgent) (gpointer data), gpointer data)
{
  urgency = is_urgent;
  urgency_data = data;
}

char *
weft_jobs_limit (void)
{
  g_autoptr (GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new (&mutex);
  g_auto (GStrv) all = g_new0 (char *, MAX_SUBJECTS + 1);
  g_autofree char *list = NULL;

  for (guint i = 0; i < MAX_SUBJECTS; i++)
    note_subject (all, subjects[i]);
  for (const GList *link = overdue; link != NULL; link = link->next)
    note_subject (all, ((const WeftJob *) link->data)->subject);
  if (all[0] == NULL)
    return NULL;
  list = g_strjoinv ("; ", all);
  return g_strdup_printf (
      "Some names or stacks may be missing, because Weft got no answer in time when it read %s. "
      "Look for a network mount or a disk that hangs.",
      list);
}

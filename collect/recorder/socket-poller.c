#include "collect/recorder/socket-poller.h"

#include <signal.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/socket-survey.h"

#define PERIOD_NS (100 * WEFT_NS_PER_MS)
/* Where a survey is dear, as with thousands of sockets, surveys are spaced out to cost this share of one CPU.
 */
#define REST_PER_COST 100
/* Requests in flight say nothing unless they are this old, or the program waits for a peer. */
#define LONG_OWED_NS (25 * WEFT_NS_PER_MS)

typedef struct
{
  GArray *pids; /* NULL tells the thread to end */
  WeftSocketSurvey *survey;
  gint64 cost_ns;
} Errand;

struct WeftSocketPoller
{
  const WeftSourceContext *context;
  GThread *thread;
  GAsyncQueue *asked; /* Errands, like the next */
  GAsyncQueue *done;
  gboolean is_busy;
  gboolean is_partial;
  gint64 due_ns;
  gint64 credit_ns; /* CPU time that may be spent ahead, so that a short recording has several surveys */
};

static void
errand_free (gpointer data)
{
  Errand *errand = data;

  g_clear_pointer (&errand->pids, g_array_unref);
  weft_socket_survey_free (errand->survey);
  g_free (errand);
}

static gpointer
serve (gpointer data)
{
  const WeftSocketPoller *self = data;
  WeftSocketSurveyor *surveyor = weft_socket_surveyor_new ();
  Errand *errand;

  while ((errand = g_async_queue_pop (self->asked))->pids != NULL)
    {
      const gint64 began_ns = weft_clock_read (CLOCK_THREAD_CPUTIME_ID);

      errand->survey = weft_socket_surveyor_look (surveyor, errand->pids);
      errand->cost_ns = weft_clock_read (CLOCK_THREAD_CPUTIME_ID) - began_ns - errand->survey->search_ns;
      g_async_queue_push (self->done, errand);
    }
  errand_free (errand);
  weft_socket_surveyor_free (surveyor);
  return NULL;
}

WeftSocketPoller *
weft_socket_poller_new (const WeftSourceContext *context)
{
  WeftSocketPoller *self = g_new (WeftSocketPoller, 1);
  sigset_t blocked;
  sigset_t previous;

  *self = (WeftSocketPoller){ context, NULL, g_async_queue_new (), g_async_queue_new_full (errand_free),
                              .credit_ns = PERIOD_NS / 4 };
  /* The thread inherits this mask. */
  sigfillset (&blocked);
  pthread_sigmask (SIG_SETMASK, &blocked, &previous);
  self->thread = g_thread_new ("weft-sockets", serve, self);
  pthread_sigmask (SIG_SETMASK, &previous, NULL);
  return self;
}

void
weft_socket_poller_free (WeftSocketPoller *self)
{
  if (self == NULL)
    return;
  g_async_queue_push (self->asked, g_new0 (Errand, 1));
  g_thread_join (self->thread);
  g_async_queue_unref (self->asked);
  g_async_queue_unref (self->done);
  g_free (self);
}

static void
put_survey (const WeftSocketPoller *self, gint64 time_ns, const WeftSocketSurvey *survey)
{
  WeftDefinitions *definitions = self->context->definitions;
  WeftTasks *tasks = self->context->tasks;

  weft_tasks_put (tasks, &(WeftRecord){ WEFT_RECORD_SURVEY, time_ns });
  for (guint i = 0; i < survey->peers->len; i++)
    {
      const WeftPeerSighting *peer = survey->peers->pdata[i];

      weft_tasks_put (tasks,
                      &(WeftRecord){ WEFT_RECORD_PEER, time_ns,
                                     .peer = { peer->pid, weft_definitions_string (definitions, peer->name),
                                               peer->n_awaiting, peer->awaited_ns, peer->longest_ns,
                                               peer->n_answered, peer->n_unheard, peer->n_held_back } });
    }
  for (guint i = 0; i < survey->listeners->len; i++)
    {
      const WeftListenerSighting *listener = survey->listeners->pdata[i];

      if (survey->peers->len + listener->n_queued > 0 || listener->owed_ns > listener->n_owed * LONG_OWED_NS)
        weft_tasks_put (
            tasks,
            &(WeftRecord){ WEFT_RECORD_LISTENER, time_ns,
                           .listener = { listener->pid, weft_definitions_string (definitions, listener->name),
                                         listener->n_queued, listener->max_queued, listener->n_owed,
                                         listener->owed_ns, listener->n_accepted } });
    }
  for (guint i = 0; i < survey->servers->len; i++)
    {
      const WeftServerSighting *server = survey->servers->pdata[i];

      weft_tasks_put (
          tasks, &(WeftRecord){ WEFT_RECORD_SERVER, time_ns,
                                .server = { server->pid, weft_definitions_string (definitions, server->name),
                                            weft_definitions_task_name (definitions, server->process) } });
    }
}

/* The period varies by chance, since requests that take as long would always be met at the same age. */
static void
take_survey (WeftSocketPoller *self, gint64 time_ns, const Errand *errand)
{
  const gint64 paid_ns = MIN (self->credit_ns, errand->cost_ns);
  const gint64 period_ns = MAX (PERIOD_NS / 2, (errand->cost_ns - paid_ns) * REST_PER_COST)
                           + g_random_int_range (0, PERIOD_NS / 2);

  self->credit_ns -= paid_ns;
  self->is_partial |= errand->survey->is_partial;
  self->due_ns = time_ns + period_ns;
  if (errand->pids->len > 0)
    put_survey (self, time_ns, errand->survey);
}

static int
compare_pids (gconstpointer left, gconstpointer right)
{
  return *(const pid_t *) left - *(const pid_t *) right;
}

/* Those that have a thread whose recording is on. */
static GArray *
list_processes (const WeftSocketPoller *self)
{
  g_autoptr (GHashTable) listed = g_hash_table_new (NULL, NULL);
  GArray *pids = g_array_new (FALSE, FALSE, sizeof (pid_t));
  GHashTableIter iter;
  gpointer value;

  weft_tasks_iterate_threads (self->context->tasks, &iter);
  while (g_hash_table_iter_next (&iter, NULL, &value))
    {
      const WeftTask *task = value;

      if (!task->muted && g_hash_table_add (listed, task->process))
        g_array_append_val (pids, task->process->pid);
    }
  g_array_sort (pids, compare_pids);
  return pids;
}

void
weft_socket_poller_step (WeftSocketPoller *self, gint64 time_ns)
{
  Errand *errand = self->is_busy ? g_async_queue_try_pop (self->done) : NULL;

  if (errand != NULL)
    {
      take_survey (self, time_ns, errand);
      errand_free (errand);
      self->is_busy = FALSE;
    }
  if (self->is_busy || time_ns < self->due_ns)
    return;
  errand = g_new0 (Errand, 1);
  errand->pids = list_processes (self);
  self->is_busy = TRUE;
  g_async_queue_push (self->asked, errand);
}

void
weft_socket_poller_write_limits (const WeftSocketPoller *self)
{
  if (self->is_partial)
    weft_writer_add_limit (
        self->context->writer,
        "The state of some sockets could not be read, so a slow peer of an event loop is not "
        "seen. That needs the kernel's tcp_diag module, and sudo for a container.");
}

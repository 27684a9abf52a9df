/* A thread that serves many clients or tasks from one loop is held by one job or by a blocking call. */
#include "analyze/findings/detectors.h"

typedef struct
{
  const WeftThread *thread;
  guint64 count;
  gint64 total_ns;
  gint64 blocked_ns; /* the part in blocking calls */
  WeftGap longest;
  guint64 n_samples;
  guint64 n_polls; /* the samples in the loop's own poll */
} Stalls;

typedef struct
{
  gint64 end_ns; /* -1 for the work that leads to the exit */
  gint64 held_ns;
} Job;

/* Locks have a finding of their own. */
static gboolean
blocks (const WeftDiagnosis *diagnosis, const WeftCause *cause)
{
  const WeftPurpose purpose = weft_waits_purpose (diagnosis->waits, cause);

  return purpose == WEFT_PURPOSE_BACKOFF || purpose == WEFT_PURPOSE_PEER || purpose == WEFT_PURPOSE_DEVICE
         || (purpose == WEFT_PURPOSE_DEPENDENCY && !cause->loops
             && (cause->in_task || cause->kind == WEFT_KIND_CHILD));
}

static gboolean
is_rest (const WeftDiagnosis *diagnosis, const WeftThread *thread, const WeftCause *cause)
{
  return weft_waits_is_harmless (diagnosis->waits, thread, cause) && !blocks (diagnosis, cause);
}

/* The wait that shows @thread to be a loop, or NULL. */
static const WeftCause *
find_loop (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  const GPtrArray *waits = weft_waits_of_thread (diagnosis->waits, thread);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftCause *cause = ((const WeftWaitTotal *) waits->pdata[i])->cause;

      if (cause->in_task
              ? blocks (diagnosis, cause)
              : weft_waits_site (diagnosis->waits, cause)->is_loop && is_rest (diagnosis, thread, cause))
        return cause;
    }
  return NULL;
}

/* @next is the number of samples that lie before the end of the stall, or after it; it only falls. */
static void
add_stall (Stalls *self, const WeftDiagnosis *diagnosis, const WeftCause *loop, WeftGap stall, guint *next,
           WeftProfile *profile)
{
  const GArray *samples = weft_turns_samples (diagnosis->turns, self->thread);

  self->count++;
  if (stall.end_ns - stall.begin_ns > self->longest.end_ns - self->longest.begin_ns)
    self->longest = stall;
  for (; *next > 0 && g_array_index (samples, WeftTimedSample, *next - 1).time_ns > stall.begin_ns; --*next)
    {
      const WeftTimedSample *sample = &g_array_index (samples, WeftTimedSample, *next - 1);

      if (sample->time_ns > stall.end_ns)
        continue;
      self->n_samples++;
      self->n_polls += sample->stack == loop->stack;
      weft_profile_add (profile, sample->stack);
    }
}

/* A job lasts from one rest to the next; what comes before the first is the start-up, and after the last the
 * exit. Time without a CPU is no fault of the job's. A blocking call is a stall however brief the job. */
static Stalls
find_stalls (const WeftDiagnosis *diagnosis, const WeftThread *thread, const WeftCause *loop,
             WeftProfile *profile)
{
  const GArray *samples = weft_turns_samples (diagnosis->turns, thread);
  const gint64 to_ns = weft_timeline_to_ns (diagnosis->timeline);
  guint next = samples != NULL ? samples->len : 0;
  Stalls self = { thread };
  Job job = { thread->end_ns >= to_ns
                      && weft_recording_number (weft_timeline_recording (diagnosis->timeline),
                                                WEFT_PROPERTY_ATTACHED)
                  ? to_ns
                  : -1 };
  WeftTurnCursor cursor;
  const WeftTurn *turn = &cursor.turn;

  weft_turn_cursor_init (&cursor, diagnosis->turns, thread);
  while (weft_turn_cursor_previous (&cursor))
    {
      const gint64 wait_ns = turn->ready_ns - turn->wait_ns;

      if (is_rest (diagnosis, thread, turn->shape->wait))
        {
          if (job.end_ns >= 0 && job.held_ns >= WEFT_FLOOR_NS)
            {
              add_stall (&self, diagnosis, loop, (WeftGap){ turn->end_ns, job.end_ns }, &next, profile);
              self.total_ns += job.held_ns;
            }
          job = (Job){ turn->wait_ns };
        }
      else if (blocks (diagnosis, turn->shape->wait))
        {
          add_stall (&self, diagnosis, loop, (WeftGap){ turn->wait_ns, turn->ready_ns }, &(guint){ 0 },
                     profile);
          self.count -= turn->shape->continues;
          self.total_ns += wait_ns;
          self.blocked_ns += wait_ns;
        }
      job.held_ns += turn->wait_ns - turn->start_ns;
    }
  return self;
}

/* A loop that is merely busy does not rest for long either, but it polls between its jobs. */
static gboolean
is_stalled (const WeftDiagnosis *diagnosis, const Stalls *stalls)
{
  const gint64 longest_ns = stalls->longest.end_ns - stalls->longest.begin_ns;
  const gint64 computing_ns =
      (double) stalls->n_polls < WEFT_NEGLIGIBLE * WEFT_MUCH * (double) stalls->n_samples + 1
          ? stalls->total_ns - stalls->blocked_ns
          : 0;

  return weft_diagnosis_minds (diagnosis, computing_ns, WEFT_NOTABLE)
         || weft_diagnosis_minds (diagnosis, stalls->blocked_ns,
                                  longest_ns >= WEFT_FLOOR_NS ? WEFT_NOTABLE : WEFT_MUCH)
         || (longest_ns >= WEFT_STALL_NS && computing_ns + stalls->blocked_ns >= WEFT_STALL_NS);
}

static const WeftCause *
find_blocking_call (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  const GPtrArray *waits = weft_waits_of_thread (diagnosis->waits, thread);

  for (guint i = 0; i < waits->len; i++)
    if (blocks (diagnosis, ((const WeftWaitTotal *) waits->pdata[i])->cause))
      return ((const WeftWaitTotal *) waits->pdata[i])->cause;
  return NULL;
}

/* A thread that takes one client at a time, and calls a peer for it, is a worker and no event loop. */
static gboolean
is_synchronous_worker (const WeftDiagnosis *diagnosis, const WeftCause *loop, const Stalls *stalls)
{
  const GPtrArray *waits = weft_waits_of_thread (diagnosis->waits, stalls->thread);

  for (guint i = 0; i < waits->len; i++)
    if (((const WeftWaitTotal *) waits->pdata[i])->cause->loops)
      return FALSE;
  return !loop->in_task && WEFT_IS (WEFT_MOST, stalls->blocked_ns, stalls->total_ns)
         && weft_cause_socket_role (find_blocking_call (diagnosis, stalls->thread)) == WEFT_SOCKET_CONNECTED;
}

static void
add_sites (WeftFinding *finding, const WeftThread *thread)
{
  const GPtrArray *waits = weft_waits_of_thread (finding->diagnosis->waits, thread);

  for (guint i = 0; i < MIN (waits->len, WEFT_MANY); i++)
    {
      const WeftCause *cause = ((const WeftWaitTotal *) waits->pdata[i])->cause;
      gpointer site = (gpointer) weft_waits_site (finding->diagnosis->waits, cause);

      if (blocks (finding->diagnosis, cause) && !g_ptr_array_find (finding->sites, site, NULL))
        g_ptr_array_add (finding->sites, site);
    }
}

/* The one thread that runs all the time, if every other is idle and none of them takes or serves clients. */
static const WeftThreadTotal *
find_lone_server (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);
  const gint64 elapsed_ns = weft_diagnosis_elapsed_ns (diagnosis);
  const WeftThreadTotal *server = NULL;

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];

      if (!WEFT_IS (WEFT_NOTABLE, weft_waits_working_ns (diagnosis->waits, total->thread), elapsed_ns))
        continue;
      if (server != NULL || !WEFT_IS (WEFT_NEARLY_ALL, total->state_ns[WEFT_STATE_RUNNING], elapsed_ns))
        return NULL;
      server = total;
    }
  for (guint i = 0; server != NULL && i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (wait->thread != server->thread
          && (wait->cause->loops || weft_cause_socket_role (wait->cause) == WEFT_SOCKET_LISTENING
              || weft_cause_socket_role (wait->cause) == WEFT_SOCKET_ACCEPTED))
        return NULL;
    }
  return server;
}

/* A loop with more work than it can do never rests, so no wait shows it or its jobs. Its sockets do: it has
 * several clients at once, and each waits for about one job of every other. */
static void
detect_restless_loop (WeftDiagnosis *diagnosis)
{
  const WeftListenerUse clients = weft_socket_uses_clients (diagnosis->sockets);
  const double n_clients = clients.n_owed / diagnosis->sockets->n_looks;
  const double wait_ns = weft_sockets_whole_wait_ns (clients.ages_ns, clients.n_owed);
  const WeftThreadTotal *server = n_clients > 1 + WEFT_MUCH && wait_ns >= n_clients * (double) WEFT_FLOOR_NS
                                      ? find_lone_server (diagnosis)
                                      : NULL;
  WeftFinding *finding;

  /* A client that has waited for longer than the thread was seen at work may be waiting on purpose. */
  if (server == NULL || wait_ns > (double) weft_diagnosis_elapsed_ns (diagnosis))
    return;
  finding = weft_diagnosis_add (diagnosis, WEFT_FINDING_LOOP_STALL, 0, G_MAXINT64);
  finding->cost_ns = server->state_ns[WEFT_STATE_RUNNING];
  finding->delay_ns = finding->stalls.max_ns = (gint64) wait_ns;
  finding->hot = weft_diagnosis_hot_spot (diagnosis, server->thread);
  g_ptr_array_add (finding->threads, (gpointer) server->thread);
  g_ptr_array_add (finding->culprits, (gpointer) server->thread);
}

void
weft_detect_loop_stalls (WeftDiagnosis *diagnosis)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  WeftFinding *finding = NULL;
  gint64 worst_ns = 0;
  double computing_ns = 0;
  double running_ns = 1;

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThread *thread = ((const WeftThreadTotal *) totals->pdata[i])->thread;
      const WeftCause *loop = find_loop (diagnosis, thread);
      g_autoptr (WeftProfile) profile = loop != NULL ? weft_profile_new () : NULL;
      const Stalls stalls = loop != NULL ? find_stalls (diagnosis, thread, loop, profile) : (Stalls){ 0 };
      const gint64 longest_ns = stalls.longest.end_ns - stalls.longest.begin_ns;

      if (loop == NULL || !is_stalled (diagnosis, &stalls)
          || is_synchronous_worker (diagnosis, loop, &stalls))
        continue;
      finding = finding != NULL ? finding : weft_diagnosis_add (diagnosis, WEFT_FINDING_LOOP_STALL, 0, 0);
      finding->cost_ns = weft_add_ns (finding->cost_ns, stalls.total_ns);
      finding->stalls.count += stalls.count;
      finding->stalls.max_ns = MAX (finding->stalls.max_ns, longest_ns);
      g_ptr_array_insert (finding->threads, stalls.total_ns > worst_ns ? 0 : -1, (gpointer) thread);
      g_ptr_array_add (finding->culprits, (gpointer) thread);
      add_sites (finding, thread);
      computing_ns += (double) (stalls.total_ns - stalls.blocked_ns);
      running_ns += (double) ((const WeftThreadTotal *) totals->pdata[i])->state_ns[WEFT_STATE_RUNNING];
      finding->stalls.cpu_share = MIN (computing_ns / running_ns, 1);
      finding->delay_ns = finding->stalls.max_ns;
      if (stalls.total_ns <= worst_ns)
        continue;
      worst_ns = stalls.total_ns;
      finding->hot = weft_hot_spot_find (profile);
      finding->stalls.blocked_in = WEFT_IS (WEFT_MOST, stalls.blocked_ns, stalls.total_ns)
                                       ? find_blocking_call (diagnosis, thread)
                                       : NULL;
      finding->from_ns =
          MAX (stalls.longest.begin_ns - longest_ns / 2, weft_timeline_from_ns (diagnosis->timeline));
      finding->to_ns = MIN (weft_add_ns (stalls.longest.end_ns, longest_ns / 2),
                            weft_timeline_to_ns (diagnosis->timeline));
    }
  if (finding == NULL)
    detect_restless_loop (diagnosis);
}

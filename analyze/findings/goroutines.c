/* Hangs, contention, slow consumers, slow peers and waits for garbage collection among goroutines. Samples do
 * not show who wakes whom, so none of these has a predicted gain. */
#include "analyze/findings/detectors.h"
#include "analyze/stacks/call-site.h"

/* Each search for a holder or a consumer goes through all sites. */
#define MAX_QUEUES 32

static WeftFinding *
add_finding (WeftDiagnosis *diagnosis, WeftFindingKind kind, WeftGoSite *site, gint64 cost_ns)
{
  WeftFinding *finding = weft_diagnosis_add (diagnosis, kind, 0, G_MAXINT64);

  finding->go_site = site;
  finding->cost_ns = cost_ns;
  finding->weight = weft_finding_is_stuck (finding)            ? WEFT_WEIGHT_PLAIN
                    : weft_diagnosis_is_out_of_cpu (diagnosis) ? WEFT_WEIGHT_SLIGHT
                                                               : WEFT_WEIGHT_MARKED;
  finding->go = (WeftGoFinding){ .n_objects = 1 };
  g_ptr_array_add (finding->threads, (gpointer) site->group->process->leader);
  return finding;
}

/* Queues that are waited for in the same code are one finding. */
static WeftFinding *
add_queue (WeftDiagnosis *diagnosis, WeftFindingKind kind, const WeftGoQueue *queue)
{
  WeftFinding *finding = NULL;

  for (guint i = 0; i < diagnosis->findings->len && finding == NULL; i++)
    {
      WeftFinding *earlier = diagnosis->findings->pdata[i];

      if (earlier->kind == kind && earlier->go_site != NULL
          && earlier->go_site->group->process == queue->process
          && weft_stack_equal (earlier->go_site->stack, queue->site->stack))
        finding = earlier;
    }
  if (finding != NULL)
    finding->go.n_objects++;
  else
    finding = add_finding (diagnosis, kind, queue->site, 0);
  finding->go.queue = finding->go.queue != NULL ? finding->go.queue : queue;
  finding->go.n_stuck += queue->n_last;
  finding->cost_ns = weft_add_ns (finding->cost_ns, queue->wait_ns);
  finding->delay_ns = MAX (finding->delay_ns, queue->longest_ns);
  return finding;
}

/* The working time of the groups that wait in @queue. */
static gint64
measure_waiters (const WeftGoQueue *queue)
{
  g_autoptr (GHashTable) groups = g_hash_table_new (NULL, NULL);
  gint64 working_ns = 0;
  GHashTableIter iter;
  WeftGoSite *site;

  for (g_hash_table_iter_init (&iter, queue->sites);
       g_hash_table_iter_next (&iter, (gpointer *) &site, NULL);)
    if (g_hash_table_add (groups, site->group))
      working_ns = weft_add_ns (working_ns, site->group->working_ns);
  return MAX (working_ns, queue->wait_ns);
}

static gboolean
is_busy (const WeftGoGroup *group)
{
  return !group->is_runtime && WEFT_IS (WEFT_NEARLY_ALL, group->working_ns, group->alive_ns)
         && WEFT_IS (WEFT_NEARLY_ALL, group->alive_ns, group->process->watched_ns);
}

/* Whether a goroutine computes all the time, and so may be on the way to free any other. */
static gboolean
has_long_runner (const WeftGoroutines *goroutines, const WeftGoProcess *process)
{
  for (guint i = 0; i < goroutines->groups->len; i++)
    {
      const WeftGoGroup *group = goroutines->groups->pdata[i];

      if (group->process == process && is_busy (group)
          && ((const WeftGoSite *) group->sites->pdata[0])->purpose == WEFT_PURPOSE_NONE)
        return TRUE;
    }
  return FALSE;
}

/* Whether the main goroutine waits for the others, and none listens for input that might move them. */
static gboolean
is_awaited (const WeftGoroutines *goroutines, const WeftGoProcess *process)
{
  gboolean main_waits = FALSE;

  for (guint i = 0; i < goroutines->sites->len; i++)
    {
      const WeftGoSite *site = goroutines->sites->pdata[i];
      const WeftKindClass class = weft_kind_class (site->cause.kind);

      if (site->group->process != process || site->group->is_runtime)
        continue;
      if (class == WEFT_CLASS_CHANNEL || class == WEFT_CLASS_INPUT)
        return FALSE;
      main_waits |= site->group->is_main && site->longest_ns >= WEFT_STALL_NS
                    && (site->cause.kind == WEFT_KIND_JOIN || site->sampled_as == WEFT_GOROUTINE_SENDING);
    }
  return main_waits;
}

static gboolean
is_hung (const WeftGoroutines *goroutines, const WeftGoQueue *queue, const WeftGoHolder *holder)
{
  if (queue->stuck_ns < WEFT_STALL_NS)
    return FALSE;
  if (holder->stack != NULL)
    return holder->site != NULL && holder->site->cause.kind != WEFT_KIND_SLEEP
           && holder->site->longest_ns >= WEFT_STALL_NS;
  return !has_long_runner (goroutines, queue->process)
         && (queue->is_lock || queue->site->cause.in_task || is_awaited (goroutines, queue->process));
}

/* A holder is not idle while others queue for what it holds. */
static void
blame (WeftFinding *finding, WeftGoHolder holder)
{
  WeftGoSite *site = holder.site;

  if (finding->go.holder.stack != NULL)
    return;
  finding->go.holder = holder;
  if (site == NULL)
    return;
  if (site->is_harmless)
    site->group->working_ns = weft_add_ns (site->group->working_ns, site->total_ns);
  site->is_harmless = FALSE;
  if (site->purpose == WEFT_PURPOSE_IDLE)
    site->purpose = site->cause.kind == WEFT_KIND_SLEEP                        ? WEFT_PURPOSE_BACKOFF
                    : weft_kind_class (site->cause.kind) == WEFT_CLASS_CHANNEL ? WEFT_PURPOSE_PEER
                                                                               : WEFT_PURPOSE_DEPENDENCY;
}

static gboolean
sends_on (const WeftGoGroup *group, const WeftGoQueue *queue)
{
  for (guint i = 0; i < group->sites->len; i++)
    if (g_hash_table_contains (queue->sites, group->sites->pdata[i]))
      return TRUE;
  return FALSE;
}

/* Whether @group sleeps about once for each value that is sent. */
static gboolean
naps_in_step (const WeftGoGroup *group, const WeftGoQueue *queue)
{
  const WeftGoSite *site = group->sites->pdata[0];

  return site->cause.kind == WEFT_KIND_SLEEP && weft_go_site_moves (site)
         && WEFT_IS (WEFT_NEARLY_ALL, MIN (site->n_moved, queue->site->n_moved),
                     MAX (site->n_moved, queue->site->n_moved));
}

/* A consumer that never catches up is never seen to receive. It is then the one group that never rests, and
 * is not itself held up by a later stage. */
static const WeftGoGroup *
find_consumer (const WeftGoroutines *goroutines, const WeftGoQueue *queue)
{
  const GPtrArray *groups = queue->receivers->len > 0 ? queue->receivers : goroutines->groups;
  const WeftGoGroup *consumer = NULL;

  for (guint i = 0; i < groups->len; i++)
    {
      const WeftGoGroup *group = groups->pdata[i];

      if (group->process != queue->process || sends_on (group, queue)
          || ((const WeftGoSite *) group->sites->pdata[0])->sampled_as == WEFT_GOROUTINE_SENDING
          || !(is_busy (group) || naps_in_step (group, queue)))
        continue;
      if (consumer != NULL)
        return NULL;
      consumer = group;
    }
  return consumer;
}

/* Whether @group computes, in as many goroutines as there are CPUs. It is then as fast as a stage can be. */
static gboolean
fills_the_cpus (const WeftDiagnosis *diagnosis, const WeftGoGroup *group)
{
  gint64 computing_ns = 0;

  for (guint i = 0; i < group->sites->len; i++)
    if (((const WeftGoSite *) group->sites->pdata[i])->purpose == WEFT_PURPOSE_NONE)
      computing_ns = weft_add_ns (computing_ns, ((const WeftGoSite *) group->sites->pdata[i])->total_ns);
  return WEFT_IS (WEFT_NEARLY_ALL, weft_go_mean_count (group->process, computing_ns),
                  weft_diagnosis_n_cpus (diagnosis));
}

/* One sender that nothing is seen to be late for only keeps the next value ready. */
static gboolean
has_slow_consumer (const WeftDiagnosis *diagnosis, const WeftGoQueue *queue)
{
  const WeftGoGroup *consumer = find_consumer (diagnosis->goroutines, queue);

  if (!WEFT_IS (WEFT_MOST, queue->contended_ns, queue->process->watched_ns)
      || !weft_go_site_moves (queue->site))
    return FALSE;
  if (consumer != NULL)
    return !fills_the_cpus (diagnosis, consumer);
  return queue->site->cause.in_task || WEFT_IS (1 + WEFT_MOST, queue->wait_ns, queue->process->watched_ns);
}

/* A pool that takes turns at waiting for its next job, in the loop of its start function, delays nothing. */
static gboolean
guards_a_rest (const WeftGoQueue *queue, const WeftGoHolder *holder)
{
  const WeftGoSite *site = holder->site;
  const WeftStack *start = queue->site->group->start;

  return site != NULL && site->group == queue->site->group && site->purpose == WEFT_PURPOSE_IDLE
         && !site->cause.in_task && site->cause.kind != WEFT_KIND_SLEEP && start->n_frames > 0
         && g_strcmp0 (holder->stack->frames[holder->frame]->function, start->frames[0]->function) == 0;
}

static void
make_idle (gpointer key, gpointer time_ns, gpointer data)
{
  WeftGoSite *site = key;

  site->group->working_ns -= site->is_harmless ? 0 : site->total_ns;
  site->purpose = WEFT_PURPOSE_IDLE;
  site->is_harmless = TRUE;
}

typedef struct
{
  const char *function;
  WeftProfile *profile;
} Selection;

static void
select_samples (gpointer data, const WeftStack *stack, guint64 n_samples)
{
  const Selection *selection = data;

  for (guint i = 0; i < stack->n_frames; i++)
    for (; n_samples > 0 && g_strcmp0 (stack->frames[i]->function, selection->function) == 0; n_samples--)
      weft_profile_add (selection->profile, stack);
}

static WeftHotSpot
find_hot_spot (const WeftGoGroup *group)
{
  g_autoptr (WeftProfile) profile = weft_profile_new ();
  WeftHotSpot spot;

  if (group->start->n_frames > 0 && group->start->frames[0]->function != NULL)
    weft_profile_foreach (group->process->profile, select_samples,
                          &(Selection){ group->start->frames[0]->function, profile });
  spot = weft_hot_spot_find (profile);
  /* That its time goes on its start function is no news. */
  return spot.stack != NULL
                 && g_strcmp0 (spot.stack->frames[spot.frame]->function, group->start->frames[0]->function)
                        != 0
             ? spot
             : (WeftHotSpot){ 0 };
}

static void
judge_queue (WeftDiagnosis *diagnosis, const WeftGoQueue *queue, gint64 period_ns)
{
  const WeftGoroutines *goroutines = diagnosis->goroutines;
  const gint64 watched_ns = queue->process->watched_ns;
  const gint64 working_ns = measure_waiters (queue);
  const WeftGoHolder holder =
      queue->is_lock ? weft_go_holder_find (goroutines, queue, period_ns) : (WeftGoHolder){ 0 };
  WeftFinding *finding;

  if (guards_a_rest (queue, &holder))
    {
      g_hash_table_foreach (queue->sites, make_idle, NULL);
      return;
    }
  if (is_hung (goroutines, queue, &holder))
    {
      queue->site->is_harmless = FALSE;
      blame (add_queue (diagnosis, WEFT_FINDING_HANG, queue), holder);
      return;
    }
  if (queue->n_samples < WEFT_SEVERAL || !WEFT_IS (WEFT_MUCH, queue->wait_ns, working_ns)
      || !WEFT_IS (WEFT_MOST, queue->wait_ns, watched_ns)
      || !(queue->is_lock ? WEFT_IS (WEFT_MUCH, queue->contended_ns, watched_ns)
                          : has_slow_consumer (diagnosis, queue)))
    return;
  finding = add_queue (diagnosis,
                       queue->is_lock ? WEFT_FINDING_LOCK_CONTENTION : WEFT_FINDING_BOTTLENECK_THREAD, queue);
  blame (finding, holder);
  finding->go.working_ns = MAX (finding->go.working_ns, measure_waiters (queue));
  if (queue->is_lock || finding->go.consumer != NULL)
    return;
  finding->go.consumer = find_consumer (goroutines, queue);
  if (finding->go.consumer != NULL)
    finding->hot = find_hot_spot (finding->go.consumer);
}

static gboolean
is_for_peer (const WeftGoSite *site)
{
  return site->purpose == WEFT_PURPOSE_PEER;
}

static gboolean
is_for_collector (const WeftGoSite *site)
{
  return site->cause.kind == WEFT_KIND_SAFEPOINT;
}

/* Adds a finding at the costliest of the sites that @fit, if they take @share of all that the goroutines do.
 */
static void
weigh_sites (WeftDiagnosis *diagnosis, const WeftGoProcess *process, WeftFindingKind kind,
             gboolean (*fit) (const WeftGoSite *site), double share)
{
  const GPtrArray *sites = diagnosis->goroutines->sites;
  WeftGoSite *worst = NULL;
  gint64 working_ns = 0;
  gint64 cost_ns = 0;
  gint64 longest_ns = 0;
  WeftFinding *finding;

  for (guint i = 0; i < sites->len; i++)
    {
      WeftGoSite *site = sites->pdata[i];

      if (site->group->process != process || site->is_harmless || site->group->is_runtime)
        continue;
      working_ns = weft_add_ns (working_ns, site->total_ns);
      if (!fit (site))
        continue;
      worst = worst != NULL ? worst : site;
      cost_ns = weft_add_ns (cost_ns, site->total_ns);
      longest_ns = MAX (longest_ns, site->longest_ns);
    }
  if (worst == NULL || process->n_samples < WEFT_MANY / 2 || !WEFT_IS (share, cost_ns, working_ns)
      || !WEFT_IS (WEFT_MOST, cost_ns, process->watched_ns))
    return;
  finding = add_finding (diagnosis, kind, worst, cost_ns);
  finding->go.working_ns = working_ns;
  finding->delay_ns = longest_ns;
}

/* The sockets may have shown it already, and they know its name. */
static gboolean
has_slow_peer (const WeftDiagnosis *diagnosis, const WeftGoProcess *process)
{
  for (guint i = 0; i < diagnosis->findings->len; i++)
    {
      const WeftFinding *finding = diagnosis->findings->pdata[i];

      if (weft_finding_is_upstream (finding)
          && ((const WeftThread *) finding->threads->pdata[0])->pid == process->leader->pid)
        return TRUE;
    }
  return FALSE;
}

/* With less than nearly all, the peer may be the program itself, as behind a gateway of its own. */
static void
judge_process (WeftDiagnosis *diagnosis, const WeftGoProcess *process)
{
  if (!has_slow_peer (diagnosis, process))
    weigh_sites (diagnosis, process, WEFT_FINDING_SLOW_PEER, is_for_peer, WEFT_NEARLY_ALL);
  weigh_sites (diagnosis, process, WEFT_FINDING_GC_PAUSES, is_for_collector, WEFT_MUCH);
}

void
weft_detect_among_goroutines (WeftDiagnosis *diagnosis)
{
  const WeftGoroutines *goroutines = diagnosis->goroutines;
  const WeftRecording *recording = weft_timeline_recording (diagnosis->timeline);
  const gint64 frequency = weft_recording_number (recording, WEFT_PROPERTY_FREQUENCY);

  for (guint i = 0; i < MIN (goroutines->queues->len, MAX_QUEUES); i++)
    if (weft_diagnosis_minds (diagnosis, ((const WeftGoQueue *) goroutines->queues->pdata[i])->wait_ns,
                              WEFT_LITTLE))
      judge_queue (diagnosis, goroutines->queues->pdata[i], frequency > 0 ? WEFT_NS_PER_S / frequency : 0);
  for (guint i = 0; i < MIN (goroutines->processes->len, MAX_QUEUES); i++)
    judge_process (diagnosis, goroutines->processes->pdata[i]);
}

/* Adds up the samples. */
#include "analyze/goroutines/goroutines.h"

#include "analyze/stacks/shares.h"
#include "analyze/timeline/wait-rules.h"
#include "trace/stream.h"
#include "trace/util/hot-set.h"

#define MAX_COUNT (1 << 30)
#define MAX_LENGTH_NS (4 * WEFT_NS_PER_S)
/* A site takes as much memory as this many waits of a thread. */
#define SITE_WEIGHT 4

/* A queue while it is being counted. */
typedef struct
{
  WeftGoQueue public;
  guint sample;    /* the last that had it, counted from 1 */
  gint64 n_before; /* its waiters in the sample before that */
  gint64 n_still;
  gint64 since_ns;
  gint64 seen_ns;
} Queue;

typedef struct
{
  WeftGoroutines *out;
  WeftTimeline *timeline;
  WeftDictionary *dictionary;
  GHashTable *threads;   /* tid -> the latest selected WeftThread that has begun */
  guint n_begun;         /* of the timeline's threads */
  GHashTable *processes; /* by their leaders */
  GHashTable *groups;    /* sets, like the next two */
  GHashTable *sites;
  GHashTable *queues;
} Counter;

/* Groups and queues are told apart by their first two words, and sites by three. */
static guint
hash_pair (gconstpointer key)
{
  return weft_hash_words (key, 2 * sizeof (guint64));
}

static gboolean
pairs_equal (gconstpointer left, gconstpointer right)
{
  return memcmp (left, right, 2 * sizeof (guint64)) == 0;
}

static gboolean
sites_equal (gconstpointer left, gconstpointer right)
{
  return memcmp (left, right, offsetof (WeftGoSite, state)) == 0;
}

static void
process_free (gpointer data)
{
  weft_profile_free (((WeftGoProcess *) data)->profile);
  g_free (data);
}

static void
group_free (gpointer data)
{
  g_ptr_array_unref (((WeftGoGroup *) data)->sites);
  g_free (data);
}

static void
queue_free (gpointer data)
{
  g_hash_table_unref (((WeftGoQueue *) data)->sites);
  g_ptr_array_unref (((WeftGoQueue *) data)->receivers);
  g_free (data);
}

static const WeftThread *
find_thread (Counter *self, guint64 tid, gint64 time_ns)
{
  const GPtrArray *threads = weft_timeline_threads (self->timeline);
  const WeftThread *thread;

  for (; self->n_begun < threads->len && (thread = threads->pdata[self->n_begun])->start_ns <= time_ns;
       self->n_begun++)
    g_hash_table_insert (self->threads, GINT_TO_POINTER (thread->tid),
                         thread->selected ? (gpointer) thread : NULL);
  return g_hash_table_lookup (self->threads, GSIZE_TO_POINTER (tid));
}

static WeftGoProcess *
find_process (Counter *self, const WeftThread *leader)
{
  WeftGoProcess *process = g_hash_table_lookup (self->processes, leader);

  if (process != NULL)
    return process;
  process = g_memdup2 (&(WeftGoProcess){ leader, .sampled_ns = -1, .profile = weft_profile_new () },
                       sizeof *process);
  g_hash_table_insert (self->processes, (gpointer) leader, process);
  g_ptr_array_add (self->out->processes, process);
  return process;
}

static WeftGoGroup *
find_group (Counter *self, WeftGoProcess *process, const WeftStack *start)
{
  WeftGoGroup *group = g_hash_table_lookup (self->groups, &(WeftGoGroup){ process, start });
  const char *name;

  if (group != NULL)
    return group;
  name = start->n_frames > 0 ? weft_frame_original (start->frames[start->n_frames - 1])->function : NULL;
  group = g_memdup2 (&(WeftGoGroup){ process, start, .sites = g_ptr_array_new () }, sizeof *group);
  group->is_main = g_strcmp0 (name, "runtime.main") == 0;
  group->is_runtime = !group->is_main && name != NULL && g_str_has_prefix (name, "runtime.");
  g_hash_table_add (self->groups, group);
  g_ptr_array_add (self->out->groups, group);
  return group;
}

static void
classify (const Counter *self, WeftGoSite *site)
{
  static const char *const reasons[] = {
    [WEFT_GOROUTINE_PARKED] = "go:parked",
    [WEFT_GOROUTINE_IN_SYSCALL] = "go:syscall",
    [WEFT_GOROUTINE_SENDING] = "go:sending",
  };
  const WeftWaitFacts facts = { WEFT_SCHED_SLEEPING, .stack = site->stack,
                                .reason = site->sampled_as < G_N_ELEMENTS (reasons)
                                              ? reasons[site->sampled_as]
                                              : NULL };
  WeftWaitClass class;

  if (site->sampled_as == WEFT_GOROUTINE_RUNNING || site->sampled_as == WEFT_GOROUTINE_RUNNABLE)
    {
      site->state = site->sampled_as == WEFT_GOROUTINE_RUNNING ? WEFT_STATE_RUNNING : WEFT_STATE_READY;
      site->cause = (WeftCause){ WEFT_KIND_WOKEN, .stack = site->stack };
      return;
    }
  class = weft_wait_rules_classify (weft_timeline_rules (self->timeline), &facts);
  site->cause = class.cause;
  site->offset = class.offset;
  site->state = weft_kind_state (class.cause.kind);
}

static WeftGoSite *
find_site (Counter *self, WeftGoGroup *group, const WeftGoroutineFields *fields)
{
  const struct
  {
    WeftGoGroup *group;
    const WeftStack *stack;
    guint64 sampled_as;
  } key = { group, weft_dictionary_stack (self->dictionary, fields->stack), fields->state };
  WeftGoSite *site = g_hash_table_lookup (self->sites, &key);

  if (site != NULL)
    return site;
  site = g_new0 (WeftGoSite, 1);
  memcpy (site, &key, sizeof key);
  classify (self, site);
  g_hash_table_add (self->sites, site);
  g_ptr_array_add (self->out->sites, site);
  g_ptr_array_add (group->sites, site);
  return site;
}

static void
add_to_bins (const Counter *self, float *bins, gint64 end_ns, gint64 length_ns, gint64 count)
{
  const gint64 from_ns = weft_timeline_from_ns (self->timeline);
  const double bin_ns = (double) MAX (weft_timeline_to_ns (self->timeline) - from_ns, 1) / WEFT_GO_N_BINS;
  const double begin = (double) (end_ns - length_ns - from_ns) / bin_ns;
  const double end = (double) (end_ns - from_ns) / bin_ns;

  for (guint i = (guint) begin; i < WEFT_GO_N_BINS && i < end; i++)
    bins[i] += (float) ((MIN (end, i + 1) - MAX (begin, i)) * bin_ns * (double) count);
}

/* Ends the queue's last sample. Fewer that are still there than there were means that one has left. */
static void
settle (Queue *queue)
{
  if (queue->n_before == 0 || queue->n_still < queue->n_before)
    queue->since_ns = queue->seen_ns;
}

static void
add_waiters (Queue *queue, WeftGoSite *site, const WeftGoroutineFields *fields, gint64 length_ns)
{
  WeftGoQueue *totals = &queue->public;
  const WeftGoProcess *process = totals->process;
  const gint64 time_ns = (gint64) fields->count * length_ns;
  gint64 *site_ns = g_hash_table_lookup (totals->sites, site);

  if (queue->sample != process->n_samples)
    {
      settle (queue);
      queue->n_before = queue->sample + 1 == process->n_samples ? totals->n_last : 0;
      queue->n_still = totals->n_last = 0;
      queue->sample = process->n_samples;
      queue->seen_ns = process->sampled_ns;
      totals->n_samples++;
      totals->contended_ns = weft_add_ns (totals->contended_ns, length_ns);
    }
  queue->n_still += (gint64) fields->n_still;
  totals->n_last += (gint64) fields->count;
  totals->wait_ns = weft_add_ns (totals->wait_ns, time_ns);
  totals->longest_ns = MAX (totals->longest_ns, (gint64) fields->stood_ns);
  if (site_ns == NULL)
    g_hash_table_insert (totals->sites, site, site_ns = g_new0 (gint64, 1));
  *site_ns = weft_add_ns (*site_ns, time_ns);
  if (totals->site == NULL || *site_ns > *(const gint64 *) g_hash_table_lookup (totals->sites, totals->site))
    totals->site = site;
}

static void
add_to_queue (Counter *self, WeftGoSite *site, const WeftGoroutineFields *fields, gint64 length_ns)
{
  const gboolean is_lock = site->cause.purpose != WEFT_PURPOSE_NONE
                               ? site->cause.purpose == WEFT_PURPOSE_LOCK
                               : weft_kind_class (site->cause.kind) == WEFT_CLASS_LOCK;
  const gboolean sends =
      site->sampled_as == WEFT_GOROUTINE_SENDING && site->cause.purpose == WEFT_PURPOSE_NONE;
  const guint64 address = fields->address != 0 ? fields->address - site->offset : 0;
  const WeftGoQueue wanted = { site->group->process, address != 0 ? address : GPOINTER_TO_SIZE (site->stack),
                               is_lock };
  Queue *queue = is_lock || address != 0 ? g_hash_table_lookup (self->queues, &wanted) : NULL;

  site->has_many_objects |= address != 0 && site->address != 0 && site->address != address;
  site->address = site->has_many_objects ? 0 : MAX (site->address, address);
  if (!is_lock && !sends)
    {
      if (queue != NULL && queue->public.receivers->len < WEFT_MANY
          && !g_ptr_array_find (queue->public.receivers, site->group, NULL))
        g_ptr_array_add (queue->public.receivers, site->group);
      return;
    }
  if (!is_lock && address == 0)
    return;
  if (queue == NULL)
    {
      queue = g_memdup2 (&(Queue){ wanted }, sizeof *queue);
      queue->public.sites = g_hash_table_new_full (NULL, NULL, NULL, g_free);
      queue->public.receivers = g_ptr_array_new ();
      g_hash_table_add (self->queues, queue);
      g_ptr_array_add (self->out->queues, queue);
    }
  add_waiters (queue, site, fields, length_ns);
}

static void
take_goroutines (Counter *self, const WeftThread *leader, const WeftRecord *record)
{
  WeftGoroutineFields fields = record->goroutines;
  WeftGoProcess *process = find_process (self, leader);
  const gint64 since_ns = record->time_ns - weft_timeline_from_ns (self->timeline);
  const gint64 length_ns = MIN ((gint64) MIN (fields.length_ns, MAX_LENGTH_NS), since_ns);
  WeftGoGroup *group = find_group (self, process, weft_dictionary_stack (self->dictionary, fields.start));
  WeftGoSite *site = find_site (self, group, &fields);

  fields.count = MIN (fields.count, MAX_COUNT);
  fields.n_still = MIN (fields.n_still, fields.count);
  fields.stood_ns = MIN (fields.stood_ns, (guint64) since_ns);
  if (process->sampled_ns != record->time_ns)
    {
      process->sampled_ns = record->time_ns;
      process->n_samples++;
      process->watched_ns = weft_add_ns (process->watched_ns, length_ns);
      add_to_bins (self, process->bins, record->time_ns, length_ns, 1);
    }
  group->alive_ns = weft_add_ns (group->alive_ns, (gint64) fields.count * length_ns);
  site->total_ns = weft_add_ns (site->total_ns, (gint64) fields.count * length_ns);
  site->n_moved += (gint64) MIN (fields.n_moved, fields.count);
  site->longest_ns = MAX (site->longest_ns, (gint64) fields.stood_ns);
  add_to_bins (self, site->bins, record->time_ns, length_ns, (gint64) fields.count);
  add_to_queue (self, site, &fields, length_ns);
}

static void
take_cpu_sample (Counter *self, const WeftRecord *record)
{
  const WeftThread *thread = find_thread (self, record->sample.tid, record->time_ns);
  const WeftGoProcess *process =
      thread != NULL
          ? g_hash_table_lookup (self->processes, find_thread (self, (guint64) thread->pid, record->time_ns))
          : NULL;

  if (process != NULL)
    weft_profile_add (process->profile, weft_dictionary_stack (self->dictionary, record->sample.stack));
}

static gboolean
read_samples (Counter *self, GError **error)
{
  WeftRecording *recording = weft_timeline_recording (self->timeline);
  g_autoptr (WeftStream) stream = weft_stream_new (recording, WEFT_PART_APP);
  GError *failure = NULL;
  guint64 n_frames = 0;
  WeftRecord record;

  while (weft_stream_next (stream, &record, &failure)
         && record.time_ns <= weft_timeline_to_ns (self->timeline))
    {
      const guint n_sites = self->out->sites->len;
      const WeftThread *leader = record.type == WEFT_RECORD_GOROUTINES
                                     ? find_thread (self, record.goroutines.pid, record.time_ns)
                                     : NULL;

      if (record.time_ns <= weft_timeline_from_ns (self->timeline))
        continue;
      if (record.type == WEFT_RECORD_SAMPLE)
        take_cpu_sample (self, &record);
      if (leader == NULL)
        continue;
      take_goroutines (self, leader, &record);
      if (self->out->sites->len > n_sites)
        n_frames += ((const WeftGoSite *) self->out->sites->pdata[n_sites])->stack->weight;
      if (!weft_recording_allows (recording, WEFT_DEMAND_WAIT_FRAMES, n_frames, error)
          || !weft_recording_allows (recording, WEFT_DEMAND_WAITS,
                                     (guint64) self->out->sites->len * SITE_WEIGHT + self->out->queues->len,
                                     error))
        return FALSE;
    }
  if (failure != NULL)
    g_propagate_error (error, failure);
  return failure == NULL;
}

static int
compare_sites (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftGoSite *const *) left)->total_ns, (*(WeftGoSite *const *) right)->total_ns);
}

static int
compare_queues (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftGoQueue *const *) left)->wait_ns, (*(WeftGoQueue *const *) right)->wait_ns);
}

static int
compare_groups (gconstpointer left, gconstpointer right)
{
  const WeftGoGroup *a = *(WeftGoGroup *const *) left;
  const WeftGoGroup *b = *(WeftGoGroup *const *) right;

  return a->working_ns != b->working_ns ? WEFT_DESCENDING (a->working_ns, b->working_ns)
                                        : WEFT_DESCENDING (a->alive_ns, b->alive_ns);
}

static void
conclude (WeftGoroutines *self)
{
  for (guint i = 0; i < self->queues->len; i++)
    {
      Queue *queue = self->queues->pdata[i];

      settle (queue);
      queue->public.stuck_ns =
          queue->sample == queue->public.process->n_samples ? queue->seen_ns - queue->since_ns : 0;
    }
  for (guint i = 0; i < self->groups->len; i++)
    g_ptr_array_sort (((WeftGoGroup *) self->groups->pdata[i])->sites, compare_sites);
  g_ptr_array_sort (self->sites, compare_sites);
  g_ptr_array_sort (self->queues, compare_queues);
  weft_go_purposes_decide (self);
  g_ptr_array_sort (self->groups, compare_groups);
}

WeftGoroutines *
weft_goroutines_new (WeftTimeline *timeline, GError **error)
{
  g_autoptr (WeftGoroutines) self = g_new (WeftGoroutines, 1);
  g_autoptr (GHashTable) threads = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) processes = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) groups = g_hash_table_new (hash_pair, pairs_equal);
  g_autoptr (GHashTable) sites = g_hash_table_new (hash_pair, sites_equal);
  g_autoptr (GHashTable) queues = g_hash_table_new (hash_pair, pairs_equal);
  WeftDictionary *dictionary = weft_recording_dictionary (weft_timeline_recording (timeline));
  Counter counter = { self, timeline, dictionary, threads, 0, processes, groups, sites, queues };

  *self =
      (WeftGoroutines){ g_ptr_array_new_with_free_func (process_free),
                        g_ptr_array_new_with_free_func (group_free), g_ptr_array_new_with_free_func (g_free),
                        g_ptr_array_new_with_free_func (queue_free) };
  if (weft_dictionary_has_go (dictionary) && !read_samples (&counter, error))
    return NULL;
  conclude (self);
  return g_steal_pointer (&self);
}

void
weft_goroutines_free (WeftGoroutines *self)
{
  if (self == NULL)
    return;
  g_ptr_array_unref (self->queues);
  g_ptr_array_unref (self->sites);
  g_ptr_array_unref (self->groups);
  g_ptr_array_unref (self->processes);
  g_free (self);
}

gboolean
weft_goroutines_cover (const WeftGoroutines *self, int pid)
{
  for (guint i = 0; i < self->processes->len; i++)
    if (((const WeftGoProcess *) self->processes->pdata[i])->leader->pid == pid)
      return TRUE;
  return FALSE;
}

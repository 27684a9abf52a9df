#include "analyze/timeline/run-queue.h"

#include "analyze/stacks/shares.h"
#include "trace/util/hot-set.h"
#include "trace/util/numbers.h"

/* A thread that hands work to another on its own CPU makes it wait for less than this. */
#define MIN_QUEUED_NS (200 * WEFT_NS_PER_US)

typedef struct
{
  WeftRunQueue shown;
  const WeftTimeline *timeline;
  WeftDictionary *dictionary;
  const WeftCores *cores;
  WeftCpuLimits *limits;
  GHashTable *obstacles; /* set of WeftObstacle */
  guint n_threads;
} State;

static const char *const labels[WEFT_N_READY_REASONS] = {
  [WEFT_READY_SIBLINGS] = "behind the program's own threads",
  [WEFT_READY_OTHERS] = "behind other processes",
  [WEFT_READY_AFFINITY] = "kept off idle CPUs by affinity",
  [WEFT_READY_QUOTA] = "stopped by a CPU quota",
  [WEFT_READY_WAKEUP] = "waking up",
};

const char *
weft_ready_reason_label (WeftReadyReason reason)
{
  return labels[reason];
}

static guint
obstacle_hash (gconstpointer key)
{
  const WeftObstacle *obstacle = key;
  const guint64 words[] = { GPOINTER_TO_SIZE (obstacle->name), (guint64) obstacle->tid };

  return weft_hash_words (words, sizeof words);
}

static gboolean
obstacle_equal (gconstpointer left, gconstpointer right)
{
  const WeftObstacle *a = left;
  const WeftObstacle *b = right;

  return a->name == b->name && a->tid == b->tid && a->quota == b->quota && a->mask == b->mask;
}

static void
blame (State *self, WeftReadyReason reason, const WeftObstacle *wanted, gint64 time_ns)
{
  WeftObstacle *obstacle = g_hash_table_lookup (self->obstacles, wanted);

  if (obstacle == NULL)
    {
      obstacle = g_memdup2 (wanted, sizeof *wanted);
      g_hash_table_add (self->obstacles, obstacle);
      g_ptr_array_add (self->shown.obstacles[reason], obstacle);
    }
  obstacle->total_ns = weft_add_ns (obstacle->total_ns, time_ns);
}

/* Puts @time_ns of a long @span down to @reason. @obstacle may be NULL. Returns the time that is queued. */
static gint64
charge (State *self, const WeftSpan *span, WeftReadyReason reason, gint64 time_ns,
        const WeftObstacle *obstacle)
{
  WeftReadyTotal *total = &self->shown.threads[span->index];
  WeftReadyWait *longest = &self->shown.longest[reason];
  const gint64 length_ns = span->end_ns - span->start_ns;

  total->ready_ns[reason] += time_ns;
  if (time_ns == 0 || span->cause->kind == WEFT_KIND_YIELDED)
    return 0;
  total->queued_ns[reason] += time_ns;
  if (obstacle != NULL && obstacle->name != NULL)
    blame (self, reason, obstacle, time_ns);
  if (time_ns >= length_ns / 2 && length_ns > longest->end_ns - longest->start_ns)
    *longest = (WeftReadyWait){ span->start_ns, span->end_ns };
  return time_ns;
}

/* Whether something else had the CPU for the part of @span in which no recorded thread did. */
static gboolean
others_had_cpu (const State *self, const WeftSpan *span, const WeftDisplacer *displacer)
{
  return displacer != NULL || span->cause->kind != WEFT_KIND_WOKEN
         || weft_cpu_limits_was_busy (self->limits, span->cpu, span->end_ns, WEFT_NOTABLE);
}

/* These kernel threads run for microseconds, and leave the CPU to whoever is next. */
static gboolean
is_brief_kernel_thread (const State *self, const WeftDisplacer *displacer)
{
  const char *name = weft_dictionary_original (self->dictionary, displacer->name);

  return g_str_has_prefix (name, "rcu_") || g_str_has_prefix (name, "migration/");
}

/* The CPU that counts is the one that the thread was taken off, or after a wake-up the one that it got. The
 * time goes to siblings while a recorded thread ran there, and the rest to a quota, to others or to waking
 * up. Affinity takes the blame from siblings and others if CPUs outside the mask stood idle. */
G_GNUC_NO_INLINE static void
explain_long_wait (State *self, const WeftSpan *span, gint64 own_ns, gint64 rest_ns)
{
  const WeftDisplacer *displacer = weft_cores_displacer (self->cores, span->cpu, span->start_ns);
  const WeftMask *mask = weft_cpu_limits_mask (self->limits, span->thread, span->end_ns);
  const WeftQuota *quota = NULL;

  if (span->cause->kind == WEFT_KIND_THROTTLED)
    quota = weft_cores_find_quota (self->cores, span->thread, span->cpu, span->start_ns, span->end_ns);
  if (span->cause->kind == WEFT_KIND_THROTTLED || !others_had_cpu (self, span, displacer))
    {
      charge (self, span, span->cause->kind == WEFT_KIND_THROTTLED ? WEFT_READY_QUOTA : WEFT_READY_WAKEUP,
              rest_ns, quota != NULL ? &(WeftObstacle){ quota->cgroup, .quota = quota } : NULL);
      rest_ns = 0;
    }
  /* Free CPUs are of no use to a thread whose quota is spent. */
  if (mask != NULL && span->cause->kind != WEFT_KIND_THROTTLED
      && weft_cpu_limits_idle_outside (self->limits, mask, span->end_ns) >= WEFT_MOST)
    {
      charge (self, span, WEFT_READY_AFFINITY, own_ns + rest_ns, &(WeftObstacle){ mask->text, .mask = mask });
      return;
    }
  charge (self, span, WEFT_READY_SIBLINGS, own_ns, NULL);
  if (displacer != NULL && is_brief_kernel_thread (self, displacer))
    self->shown.after_kernel_threads_ns = weft_add_ns (self->shown.after_kernel_threads_ns,
                                                       charge (self, span, WEFT_READY_OTHERS, rest_ns, NULL));
  else
    charge (self, span, WEFT_READY_OTHERS, rest_ns,
            displacer != NULL ? &(WeftObstacle){ displacer->name, displacer->tid } : NULL);
}

G_GNUC_NO_INLINE static void
explain_wait (State *self, const WeftSpan *span)
{
  const gint64 length_ns = span->end_ns - span->start_ns;
  const gint64 own_ns = weft_cores_own_ns (self->cores, span->cpu, span->start_ns, span->end_ns);
  gint64 *ready_ns;

  if (span->cause->kind == WEFT_KIND_YIELDED)
    self->shown.threads[span->index].yielded_ns += length_ns;
  if (length_ns >= MIN_QUEUED_NS)
    {
      explain_long_wait (self, span, own_ns, length_ns - own_ns);
      return;
    }
  ready_ns = self->shown.threads[span->index].ready_ns;
  ready_ns[WEFT_READY_SIBLINGS] += own_ns;
  if (span->cause->kind == WEFT_KIND_WOKEN)
    ready_ns[WEFT_READY_WAKEUP] += length_ns - own_ns;
  else
    ready_ns[own_ns > length_ns / 2 ? WEFT_READY_SIBLINGS : WEFT_READY_OTHERS] += length_ns - own_ns;
}

static void
take_span (gpointer self, const WeftSpan *span)
{
  if (span->state == WEFT_STATE_READY)
    explain_wait (self, span);
}

WeftRunQueue *
weft_run_queue_new (const WeftTimeline *timeline, WeftConsumer *consumer)
{
  State *self = g_new0 (State, 1);

  self->dictionary = weft_recording_dictionary (weft_timeline_recording (timeline));
  self->cores = weft_timeline_cores (timeline);
  self->limits = weft_cores_limits (self->cores);
  self->obstacles = g_hash_table_new (obstacle_hash, obstacle_equal);
  self->n_threads = weft_timeline_threads (timeline)->len;
  self->shown.threads = g_new0 (WeftReadyTotal, self->n_threads);
  self->shown.cpu_use = g_array_new (FALSE, FALSE, sizeof (WeftCpuUse));
  for (WeftReadyReason reason = 0; reason < WEFT_N_READY_REASONS; reason++)
    self->shown.obstacles[reason] = g_ptr_array_new_with_free_func (g_free);
  *consumer = (WeftConsumer){ .span = take_span, .data = self };
  self->timeline = timeline;
  return &self->shown;
}

static int
compare_obstacles (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftObstacle *const *) left)->total_ns,
                          (*(WeftObstacle *const *) right)->total_ns);
}

void
weft_run_queue_finish (WeftRunQueue *shown)
{
  const State *self = (const State *) shown;
  const GArray *uses = weft_cores_use (self->cores);

  for (WeftReadyReason reason = 0; reason < WEFT_N_READY_REASONS; reason++)
    {
      gint64 *ready_ns = &shown->total.ready_ns[reason];
      gint64 *queued_ns = &shown->total.queued_ns[reason];

      g_ptr_array_sort (shown->obstacles[reason], compare_obstacles);
      for (guint i = 0; i < self->n_threads; i++)
        {
          *ready_ns = weft_add_ns (*ready_ns, shown->threads[i].ready_ns[reason]);
          *queued_ns = weft_add_ns (*queued_ns, shown->threads[i].queued_ns[reason]);
        }
    }
  for (guint i = 0; i < uses->len; i++)
    {
      const WeftCpuUse *use = &g_array_index (uses, WeftCpuUse, i);

      if (use->to_ns > weft_timeline_from_ns (self->timeline)
          && use->from_ns < weft_timeline_to_ns (self->timeline))
        g_array_append_val (shown->cpu_use, *use);
    }
}

void
weft_run_queue_free (WeftRunQueue *shown)
{
  State *self = (State *) shown;

  for (WeftReadyReason reason = 0; reason < WEFT_N_READY_REASONS; reason++)
    g_ptr_array_unref (self->shown.obstacles[reason]);
  g_array_unref (self->shown.cpu_use);
  g_free (self->shown.threads);
  g_hash_table_unref (self->obstacles);
  g_free (self);
}

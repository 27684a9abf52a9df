#include "analyze/timeline/cpu-limits.h"

#include <stdlib.h>

#include "trace/stream.h"
#include "trace/util/numbers.h"
#include "trace/util/text.h"

#define KEY(id) GSIZE_TO_POINTER (id)
/* A change is seen at the next poll. Programs mostly pin a thread as it starts, so it counts from before. */
#define PLACEMENT_LEAD_NS (120 * WEFT_NS_PER_MS)
#define MAX_MASKS 4096
#define MAX_QUOTAS_PER_CGROUP 16

typedef struct
{
  WeftMask shown;
  guint8 has_cpu[WEFT_MAX_CPUS / 8];
  guint idle_reading; /* one more than the first entry of the reading that `idle_outside` is for */
  double idle_outside;
} Mask;

/* Each of the next three begins with the time that its array is sorted by. */
typedef struct
{
  gint64 from_ns;
  Mask *mask;
  GPtrArray *quotas; /* the Quotas over its cgroup */
} Placement;

typedef struct
{
  gint64 to_ns;
  gint64 from_ns;
  gint64 throttled_ns; /* since the recording began */
} Throttling;

typedef struct
{
  gint64 to_ns;
  guint cpu;
  float share;
} Idle;

typedef struct
{
  WeftQuota shown;
  GArray *throttlings;
} Quota;

typedef struct
{
  Placement inherited;
  GArray *placements; /* or NULL */
} History;

struct WeftCpuLimits
{
  WeftDictionary *dictionary;
  History *histories; /* by WeftThread.index */
  guint n_threads;
  GHashTable *masks;   /* string id -> Mask */
  GHashTable *cgroups; /* string id -> GPtrArray of Quota */
  GHashTable *quotas;  /* string id -> Quota */
  GArray *idles;
};

/* How many of @array's elements have a time before @time_ns. */
static guint
count_before (GArray *array, gint64 time_ns)
{
  const gsize size = g_array_get_element_size (array);
  guint low = 0;
  guint high = array->len;

  while (low < high)
    {
      const guint middle = low + (high - low) / 2;

      if (*(const gint64 *) (gconstpointer) (array->data + middle * size) < time_ns)
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

static gboolean
mask_has (const Mask *mask, guint cpu)
{
  return (mask->has_cpu[cpu / 8] >> cpu % 8 & 1) != 0;
}

static Mask *
parse_mask (const char *text)
{
  Mask *mask = g_new0 (Mask, 1);
  char *cursor = (char *) text;
  guint64 cpu = 0;

  mask->shown.text = text;
  while (g_ascii_isdigit (*cursor))
    {
      const guint64 first = g_ascii_strtoull (cursor, &cursor, 10);
      const guint64 last = *cursor == '-' ? g_ascii_strtoull (cursor + 1, &cursor, 10) : first;

      for (cpu = MAX (cpu, first); cpu <= last && cpu < WEFT_MAX_CPUS; cpu++)
        {
          mask->has_cpu[cpu / 8] |= 1U << cpu % 8;
          mask->shown.n_cpus++;
        }
      cursor += *cursor == ',';
    }
  return mask;
}

static Mask *
find_mask (WeftCpuLimits *self, guint64 id)
{
  const char *text = weft_dictionary_string (self->dictionary, id);
  Mask *mask = g_hash_table_lookup (self->masks, KEY (id));

  if (mask == NULL && text != NULL && g_hash_table_size (self->masks) < MAX_MASKS)
    {
      mask = parse_mask (text);
      g_hash_table_insert (self->masks, KEY (id), mask);
    }
  return mask != NULL && mask->shown.n_cpus > 0 ? mask : NULL;
}

static GPtrArray *
find_cgroup (WeftCpuLimits *self, guint64 id)
{
  if (!g_hash_table_contains (self->cgroups, KEY (id)))
    g_hash_table_insert (self->cgroups, KEY (id), g_ptr_array_new ());
  return g_hash_table_lookup (self->cgroups, KEY (id));
}

static const Placement *
placement_at (const History *history, gint64 time_ns)
{
  const guint n_before = history->placements != NULL ? count_before (history->placements, time_ns) : 0;

  return n_before > 0 ? &g_array_index (history->placements, Placement, n_before - 1) : &history->inherited;
}

static void
take_placement (WeftCpuLimits *self, History *history, const WeftRecord *record)
{
  const Placement placement = { record->time_ns - PLACEMENT_LEAD_NS, find_mask (self, record->placement.cpus),
                                find_cgroup (self, record->placement.cgroup) };

  if (history->placements == NULL)
    history->placements = g_array_new (FALSE, FALSE, sizeof placement);
  g_array_append_val (history->placements, placement);
}

static void
take_idle (WeftCpuLimits *self, const WeftRecord *record)
{
  const guint64 length_ns = record->cpu_times.length_ns;
  const Idle *last = self->idles->len > 0 ? &g_array_index (self->idles, Idle, self->idles->len - 1) : NULL;
  Idle idle = { record->time_ns, (guint) record->cpu_times.cpu };

  if (length_ns == 0 || record->cpu_times.cpu >= WEFT_MAX_CPUS
      || (last != NULL && last->to_ns == idle.to_ns && last->cpu >= idle.cpu))
    return;
  idle.share = (float) MIN (record->cpu_times.idle_ns, length_ns) / (float) length_ns;
  g_array_append_val (self->idles, idle);
}

static gint64
throttled_before (const Quota *quota, guint index)
{
  return index > 0 ? g_array_index (quota->throttlings, Throttling, index - 1).throttled_ns : 0;
}

static void
take_throttling (WeftCpuLimits *self, const WeftRecord *record)
{
  const char *limiter = weft_dictionary_name (self->dictionary, WEFT_NAME_CGROUP, record->quota.limiter);
  Quota *quota = g_hash_table_lookup (self->quotas, KEY (record->quota.limiter));
  Throttling throttling = { record->time_ns };
  GPtrArray *quotas;

  if (limiter == NULL || record->quota.throttled_ns == 0 || record->quota.period_us == 0)
    return;
  if (quota == NULL)
    {
      quota = g_new0 (Quota, 1);
      quota->throttlings = g_array_new (FALSE, FALSE, sizeof throttling);
      g_hash_table_insert (self->quotas, KEY (record->quota.limiter), quota);
    }
  quota->shown = (WeftQuota){ limiter, record->quota.quota_us, record->quota.period_us };
  quotas = find_cgroup (self, record->quota.cgroup);
  if (quotas->len < MAX_QUOTAS_PER_CGROUP && !g_ptr_array_find (quotas, quota, NULL))
    g_ptr_array_add (quotas, quota);
  /* Each cgroup beneath the limiter repeats its reading. */
  if (count_before (quota->throttlings, record->time_ns) < quota->throttlings->len)
    return;
  throttling.from_ns = record->time_ns - (gint64) MIN (record->quota.length_ns, (guint64) record->time_ns);
  throttling.throttled_ns = weft_add_ns (throttled_before (quota, quota->throttlings->len),
                                         (gint64) MIN (record->quota.throttled_ns, G_MAXINT64));
  g_array_append_val (quota->throttlings, throttling);
}

/* @live maps a tid to its History. */
static void
take_record (WeftCpuLimits *self, GHashTable *live, const WeftRecord *record)
{
  History *history;
  const History *parent;

  switch (record->type)
    {
    case WEFT_RECORD_THREAD_START:
      history = g_hash_table_lookup (live, KEY (record->thread_start.tid));
      parent = g_hash_table_lookup (live, KEY (record->thread_start.parent_tid));
      if (history != NULL && parent != NULL)
        history->inherited = *placement_at (parent, record->time_ns);
      break;
    case WEFT_RECORD_PLACEMENT:
      history = g_hash_table_lookup (live, KEY (record->placement.tid));
      if (history != NULL)
        take_placement (self, history, record);
      break;
    case WEFT_RECORD_CPU_TIMES:
      take_idle (self, record);
      break;
    case WEFT_RECORD_QUOTA:
      take_throttling (self, record);
      break;
    default:
      break;
    }
}

static void
quota_free (gpointer data)
{
  g_array_unref (((Quota *) data)->throttlings);
  g_free (data);
}

WeftCpuLimits *
weft_cpu_limits_new (WeftRecording *recording, const GPtrArray *threads, GError **error)
{
  g_autoptr (WeftCpuLimits) self = g_new0 (WeftCpuLimits, 1);
  g_autoptr (WeftStream) stream = weft_stream_new (recording, WEFT_PART_APP);
  g_autoptr (GHashTable) live = g_hash_table_new (NULL, NULL);
  WeftThread *const *all = (WeftThread *const *) threads->pdata;
  GError *failure = NULL;
  WeftRecord record;
  guint n_begun = 0;

  self->dictionary = weft_recording_dictionary (recording);
  self->n_threads = threads->len;
  self->histories = g_new0 (History, threads->len);
  self->masks = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  self->cgroups = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);
  self->quotas = g_hash_table_new_full (NULL, NULL, NULL, quota_free);
  self->idles = g_array_new (FALSE, FALSE, sizeof (Idle));
  while (weft_stream_next (stream, &record, &failure))
    {
      for (; n_begun < threads->len && all[n_begun]->start_ns <= record.time_ns; n_begun++)
        g_hash_table_insert (live, KEY (all[n_begun]->tid), &self->histories[n_begun]);
      take_record (self, live, &record);
    }
  if (failure == NULL)
    return g_steal_pointer (&self);
  g_propagate_error (error, failure);
  return NULL;
}

void
weft_cpu_limits_free (WeftCpuLimits *self)
{
  if (self == NULL)
    return;
  for (guint i = 0; i < self->n_threads; i++)
    g_clear_pointer (&self->histories[i].placements, g_array_unref);
  g_free (self->histories);
  g_hash_table_unref (self->masks);
  g_hash_table_unref (self->cgroups);
  g_hash_table_unref (self->quotas);
  g_array_unref (self->idles);
  g_free (self);
}

const WeftMask *
weft_cpu_limits_mask (const WeftCpuLimits *self, const WeftThread *thread, gint64 time_ns)
{
  return (const WeftMask *) placement_at (&self->histories[thread->index], time_ns)->mask;
}

double
weft_cpu_limits_idle_outside (WeftCpuLimits *self, const WeftMask *mask, gint64 time_ns)
{
  const Idle *idles = (const Idle *) (gconstpointer) self->idles->data;
  const guint first = count_before (self->idles, time_ns);
  Mask *owned = (Mask *) mask;

  if (owned->idle_reading == first + 1)
    return owned->idle_outside;
  owned->idle_reading = first + 1;
  owned->idle_outside = 0;
  for (guint i = first; i < self->idles->len && idles[i].to_ns == idles[first].to_ns; i++)
    if (!mask_has (owned, idles[i].cpu))
      owned->idle_outside += idles[i].share;
  return owned->idle_outside;
}

static int
compare_idles (const void *left, const void *right)
{
  const Idle *a = left;
  const Idle *b = right;

  return a->to_ns != b->to_ns ? WEFT_DESCENDING (b->to_ns, a->to_ns) : WEFT_DESCENDING (b->cpu, a->cpu);
}

gboolean
weft_cpu_limits_was_busy (const WeftCpuLimits *self, guint cpu, gint64 time_ns, double max_idle)
{
  const Idle *idles = (const Idle *) (gconstpointer) self->idles->data;
  const guint first = count_before (self->idles, time_ns);
  const Idle *idle;

  if (first == self->idles->len)
    return FALSE;
  idle = bsearch (&(Idle){ idles[first].to_ns, cpu }, &idles[first], MIN (self->idles->len - first, cpu + 1),
                  sizeof *idle, compare_idles);
  return idle != NULL && idle->share <= max_idle;
}

static gint64
throttled_between (const Quota *quota, gint64 start_ns, gint64 end_ns)
{
  const guint first = count_before (quota->throttlings, start_ns);
  guint end = count_before (quota->throttlings, end_ns);

  if (end < quota->throttlings->len && g_array_index (quota->throttlings, Throttling, end).from_ns < end_ns)
    end++;
  return throttled_before (quota, end) - throttled_before (quota, first);
}

const WeftQuota *
weft_cpu_limits_throttler (const WeftCpuLimits *self, const WeftThread *thread, gint64 start_ns,
                           gint64 end_ns, gint64 min_ns)
{
  const GPtrArray *quotas = placement_at (&self->histories[thread->index], end_ns)->quotas;
  const WeftQuota *worst = NULL;

  for (guint i = 0; quotas != NULL && i < quotas->len; i++)
    {
      const gint64 throttled_ns = throttled_between (quotas->pdata[i], start_ns, end_ns);

      if (throttled_ns > 0 && throttled_ns >= min_ns)
        {
          worst = quotas->pdata[i];
          min_ns = throttled_ns;
        }
    }
  return worst;
}

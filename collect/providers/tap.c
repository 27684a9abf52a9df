#include "collect/providers/tap.h"

#define RING_BYTES (2u << 20)
#define MAX_RECORD_BYTES (9u << 10)

typedef struct
{
  struct perf_event_header header;
  pid_t pid, tid;
  guint64 time_ns, address, id;
  guint32 raw_size;
  guint8 raw[];
} Sample;

/* A thread can both inherit the event and be given its own. On each CPU, the first to speak counts. */
typedef struct
{
  gboolean has_own;
  guint64 ids[];
} Thread;

typedef struct
{
  WeftProvider *provider;
  WeftThreadEvent event;
  GHashTable *threads; /* tid -> Thread */
  WeftOccurrenceFunc func;
  gpointer data;
  GDestroyNotify free_data;
} Tap;

static Thread *
find_thread (Tap *self, pid_t tid)
{
  Thread *thread = g_hash_table_lookup (self->threads, GINT_TO_POINTER (tid));

  if (thread == NULL)
    {
      thread =
          g_malloc0 (sizeof *thread + weft_source_cpu_limit (self->provider->context) * sizeof (guint64));
      g_hash_table_insert (self->threads, GINT_TO_POINTER (tid), thread);
    }
  return thread;
}

static void
on_record (gpointer data, guint cpu, gint64 time_ns, const struct perf_event_header *header)
{
  Tap *self = data;
  const Sample *sample = (const Sample *) header;
  const WeftTask *task = header->type == PERF_RECORD_SAMPLE
                             ? weft_tasks_find (self->provider->context->tasks, sample->tid)
                             : NULL;
  guint64 *id;

  if (task == NULL || task->muted)
    return;
  id = &find_thread (self, task->tid)->ids[cpu];
  if (*id == 0)
    *id = sample->id;
  if (*id == sample->id)
    self->func (self->provider, self->data,
                &(WeftOccurrence){ task, time_ns, sample->address, sample->raw, sample->raw_size });
}

static void
on_loss (gpointer data, guint64 n_lost)
{
  ((Tap *) data)->provider->n_lost += n_lost;
}

gboolean
weft_tap_start (WeftProvider *provider, struct perf_event_attr attr, WeftOccurrenceFunc func, gpointer data,
                GDestroyNotify free_data, GError **error)
{
  static const WeftPerfHandler handler = { on_record,        FALSE,           RING_BYTES,
                                           MAX_RECORD_BYTES, .lost = on_loss, .has_ids = TRUE };
  Tap *self = g_new (Tap, 1);
  int code;

  attr.sample_period = 1;
  attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_RAW;
  *self = (Tap){ provider, { NULL, attr }, g_hash_table_new_full (NULL, NULL, NULL, g_free),
                 func,     data,           free_data };
  provider->state = self;
  code = weft_perf_try (&attr, 0);
  if (code != 0)
    weft_perf_fail (error, code, "record these events");
  else
    self->event.rings = weft_perf_rings_new (provider->context, &handler, self, error);
  if (self->event.rings != NULL)
    return TRUE;
  weft_tap_stop (provider);
  return FALSE;
}

void
weft_tap_notice (WeftProvider *provider, const WeftChange *change)
{
  Tap *self = provider->state;
  const WeftTask *task = change->task;

  if (change->kind == WEFT_CHANGE_EXITING || change->kind == WEFT_CHANGE_LEAVING)
    g_hash_table_remove (self->threads, GINT_TO_POINTER (task->tid));
  if (change->kind != WEFT_CHANGE_FOUND || find_thread (self, task->tid)->has_own)
    return;
  find_thread (self, task->tid)->has_own = TRUE;
  if (weft_thread_events_open (
          &provider->budget, provider->context, &self->event, 1,
          &(WeftWatch){ task->process->pid, task->tid, task->process->family, task->process->is_alone }, NULL)
      == WEFT_WATCH_FAILED)
    provider->limit =
        "The kernel refused a provider's events for some threads, so its counts are too low. Use sudo.";
}

void
weft_tap_stop (WeftProvider *provider)
{
  Tap *self = g_steal_pointer (&provider->state);

  weft_perf_rings_free (self->event.rings);
  g_hash_table_unref (self->threads);
  if (self->free_data != NULL)
    self->free_data (self->data);
  g_free (self);
}

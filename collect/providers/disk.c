/* Disk. Only the queueing of a read or write runs in the thread that wants it. The kernel then merges and
 * splits those into requests, so a request is a target's as far as it covers sectors that one has queued. */
#include <event-parse.h>
#include <string.h>

#include "collect/engines/perf/sample.h"
#include "collect/kernel/tracefs.h"
#include "collect/providers/provider.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

#define RING_BYTES (1u << 20)
#define SECTOR_BYTES 512
#define KERNEL_MINOR_BITS 20
/* For each device. One that only passes its work on to others completes no requests. */
#define MAX_PENDING 8192
/* The block layer's own timeout. */
#define MAX_PENDING_NS (30 * WEFT_NS_PER_S)

typedef enum
{
  QUEUE,
  COMPLETE,
  N_POINTS
} Point;
typedef enum
{
  TYPE,
  DEVICE,
  SECTOR,
  N_SECTORS,
  OPERATION,
  N_FIELDS
} Field;

static const char *const point_names[N_POINTS] = { "block/block_bio_queue", "block/block_rq_complete" };
static const char *const field_names[N_FIELDS] = { "common_type", "dev", "sector", "nr_sector", "rwbs" };

typedef struct
{
  WeftEventKind kind;
  guint64 start, end; /* sectors */
  pid_t tid;
  gint64 time_ns;
} Extent;

typedef struct
{
  char *name;
  GQueue pending;     /* Extents, oldest first */
  gint64 answered_ns; /* the latest that a completed one was queued */
} Device;

typedef struct
{
  WeftProvider *provider;
  WeftPerfRings *rings;
  struct tep_handle *tep;
  int ids[N_POINTS];
  struct tep_format_field *fields[N_POINTS][N_FIELDS];
  GHashTable *devices;
  guint64 n_dropped;
} Disk;

static void
device_free (gpointer data)
{
  Device *device = data;

  g_queue_clear_full (&device->pending, g_free);
  g_free (device->name);
  g_free (device);
}

static char *
name_device (guint number)
{
  g_autofree char *pair =
      g_strdup_printf ("%u:%u", number >> KERNEL_MINOR_BITS, number & ((1u << KERNEL_MINOR_BITS) - 1));
  g_autofree char *link = g_strconcat ("/sys/dev/block/", pair, NULL);
  g_autofree char *target = g_file_read_link (link, NULL);
  g_autofree char *base = target != NULL ? g_path_get_basename (target) : NULL;

  return base != NULL ? g_strconcat ("/dev/", base, NULL) : g_strconcat ("device ", pair, NULL);
}

/* Some kernels keep tracepoints silent while certain tasks run, which hides the completions that interrupt
 * them. Such an extent must not claim the next request for its sectors, whoever makes that. */
static void
drop_stale (Disk *self, Device *device, const Extent *next)
{
  for (GList *link = device->pending.head, *after; link != NULL; link = after)
    {
      Extent *extent = link->data;

      after = link->next;
      if (extent->time_ns >= device->answered_ns)
        break;
      if (next->time_ns - extent->time_ns < MAX_PENDING_NS
          && (extent->end <= next->start || extent->start >= next->end))
        continue;
      self->n_dropped++;
      g_free (extent);
      g_queue_delete_link (&device->pending, link);
    }
}

static void
queue (Disk *self, guint number, const Extent *extent)
{
  Device *device = g_hash_table_lookup (self->devices, GUINT_TO_POINTER (number));

  if (device == NULL)
    {
      device = g_new0 (Device, 1);
      device->name = name_device (number);
      g_hash_table_insert (self->devices, GUINT_TO_POINTER (number), device);
    }
  if (device->pending.length >= MAX_PENDING)
    {
      self->n_dropped += device->answered_ns != 0;
      g_free (g_queue_pop_head (&device->pending));
    }
  g_queue_push_tail (&device->pending, g_memdup2 (extent, sizeof *extent));
}

/* Takes the sectors of @done out of the extent at @link. */
static void
carve (GQueue *pending, GList *link, const Extent *done)
{
  Extent *extent = link->data;

  if (done->end < extent->end)
    {
      Extent *rest = g_memdup2 (extent, sizeof *extent);

      rest->start = done->end;
      g_queue_insert_before (pending, link, rest);
    }
  extent->end = done->start;
  if (extent->end > extent->start)
    return;
  g_free (extent);
  g_queue_delete_link (pending, link);
}

/* The request goes to the thread that queued first, even if that has ended since. */
static void
complete (Disk *self, Device *device, const Extent *done)
{
  const WeftSourceContext *context = self->provider->context;
  WeftRecord record = { WEFT_RECORD_EVENT, done->time_ns,
                        .event = { .kind = done->kind, .value = done->start } };
  guint64 n_left = done->end - done->start;
  const WeftTask *task;

  for (GList *link = device->pending.head, *next; link != NULL && n_left > 0; link = next)
    {
      const Extent *extent = link->data;
      const guint64 start = MAX (extent->start, done->start), end = MIN (extent->end, done->end);

      next = link->next;
      if (extent->kind != done->kind || start >= end || end - start > n_left)
        continue;
      if (record.event.tid == 0)
        {
          record.event.tid = extent->tid;
          record.event.latency_ns = done->time_ns - extent->time_ns;
        }
      record.event.size += (end - start) * SECTOR_BYTES;
      n_left -= end - start;
      device->answered_ns = MAX (device->answered_ns, extent->time_ns);
      carve (&device->pending, link, done);
    }
  task = weft_tasks_find (context->tasks, (pid_t) record.event.tid);
  if (record.event.tid == 0 || (task != NULL ? task->muted : weft_tasks_count (context->tasks) == 0))
    return;
  record.event.object = weft_definitions_string (context->definitions, device->name);
  weft_tasks_put (context->tasks, &record);
}

static guint64
read_field (const Disk *self, Point point, Field field, const guint8 *raw)
{
  unsigned long long value = 0;

  tep_read_number_field (self->fields[point][field], raw, &value);
  return value;
}

static Extent
read_extent (const Disk *self, Point point, const WeftPerfSample *sample, gint64 time_ns)
{
  const struct tep_format_field *field = self->fields[point][OPERATION];
  const char *letters = (const char *) sample->raw + field->offset;
  const gsize n_letters = strnlen (letters, field->size);
  const guint64 start = read_field (self, point, SECTOR, sample->raw);
  const gboolean writes = memchr (letters, 'W', n_letters) != NULL;
  const gboolean moves_data = writes || memchr (letters, 'R', n_letters) != NULL;

  return (Extent){ writes ? WEFT_EVENT_DISK_WRITE : WEFT_EVENT_DISK_READ, start,
                   start + (moves_data ? read_field (self, point, N_SECTORS, sample->raw) : 0), sample->tid,
                   time_ns };
}

static void
on_record (gpointer data, guint cpu, gint64 time_ns, const struct perf_event_header *header)
{
  Disk *self = data;
  WeftPerfSample sample;
  const WeftTask *task;
  Device *device;
  Extent extent;
  guint number;
  Point point;

  if (header->type != PERF_RECORD_SAMPLE)
    return;
  weft_perf_sample_parse (header, FALSE, &sample);
  point = (int) read_field (self, QUEUE, TYPE, sample.raw) == self->ids[QUEUE] ? QUEUE : COMPLETE;
  extent = read_extent (self, point, &sample, time_ns);
  number = (guint) read_field (self, point, DEVICE, sample.raw);
  task = weft_tasks_find (self->provider->context->tasks, sample.tid);
  device = g_hash_table_lookup (self->devices, GUINT_TO_POINTER (number));
  if (point == QUEUE && device != NULL)
    drop_stale (self, device, &extent);
  if (point == QUEUE && extent.start < extent.end && task != NULL && !task->muted)
    queue (self, number, &extent);
  else if (point == COMPLETE && device != NULL)
    complete (self, device, &extent);
}

/* An extent whose completion was lost would claim a later request. */
static void
on_loss (gpointer data, guint64 n_lost)
{
  Disk *self = data;

  self->provider->n_lost += n_lost;
  g_hash_table_remove_all (self->devices);
}

/* An extent that later ones have overtaken, or that has outlived its thread, may yet complete, but so far the
 * counts lack it. */
static void
count_loss (WeftProvider *provider)
{
  const Disk *self = provider->state;
  GHashTableIter iter;
  gpointer value;

  provider->n_unfinished = self->n_dropped;
  for (g_hash_table_iter_init (&iter, self->devices); g_hash_table_iter_next (&iter, NULL, &value);)
    {
      const Device *device = value;

      for (const GList *link = device->pending.head; link != NULL; link = link->next)
        {
          const Extent *extent = link->data;

          provider->n_unfinished += extent->time_ns < device->answered_ns
                                    || (device->answered_ns != 0
                                        && weft_tasks_find (provider->context->tasks, extent->tid) == NULL);
        }
    }
}

static gboolean
open_point (Disk *self, Point point, GError **error)
{
  g_autofree char *format = weft_tracefs_format (point_names[point], error);
  struct tep_event *event = NULL;
  struct perf_event_attr attr;
  int code;

  if (format == NULL)
    return FALSE;
  tep_parse_format (self->tep, &event, format, strlen (format), "block");
  for (Field field = 0; field < N_FIELDS; field++)
    {
      self->fields[point][field] = event != NULL ? tep_find_any_field (event, field_names[field]) : NULL;
      if (self->fields[point][field] == NULL)
        return weft_fail (error, WEFT_ERROR_FAILED, "this kernel's %s has no field %s; use File instead",
                          point_names[point], field_names[field]);
    }
  self->ids[point] = event->id;
  attr = weft_perf_tracepoint (event->id, FALSE);
  code = weft_perf_rings_add (self->rings, &attr, 0, WEFT_PERF_EVERY_TASK, NULL);
  return code == 0 || weft_perf_fail (error, code, "trace block requests");
}

static void
stop (WeftProvider *provider)
{
  Disk *self = g_steal_pointer (&provider->state);

  weft_perf_rings_free (self->rings);
  g_hash_table_unref (self->devices);
  tep_free (self->tep);
  g_free (self);
}

static gboolean
start (WeftProvider *provider, GError **error)
{
  static const WeftPerfHandler handler = { on_record, FALSE, RING_BYTES, WEFT_PERF_SAMPLE_OVERHEAD_BYTES,
                                           .lost = on_loss };
  const struct perf_event_attr dummy = weft_perf_event (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
  const int code = weft_perf_try (&dummy, WEFT_PERF_EVERY_TASK);
  Disk *self;

  if (code != 0)
    return weft_perf_fail (error, code, "trace block requests");
  provider->state = self = g_new0 (Disk, 1);
  self->provider = provider;
  self->n_dropped = provider->n_unfinished;
  self->tep = tep_alloc ();
  self->devices = g_hash_table_new_full (NULL, NULL, NULL, device_free);
  self->rings = weft_perf_rings_new (provider->context, &handler, self, error);
  if (self->rings != NULL && open_point (self, COMPLETE, error) && open_point (self, QUEUE, error))
    return TRUE;
  stop (provider);
  return FALSE;
}

const WeftProviderOps weft_disk_provider = { "Disk", .start = start, .count_loss = count_loss, .stop = stop };

#include "collect/engines/perf/rings.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/pmus.h"
#include "collect/kernel/procfs.h"
#include "trace/util/error.h"

#define FORMAT_LOST (1U << 4) /* PERF_FORMAT_LOST, which older headers lack */

typedef struct
{
  int fd;
  pid_t family;
} Event;

typedef struct
{
  struct perf_event_attr attr;
  const char *filter;
} Recipe;

typedef struct
{
  WeftPerfRings *set;
  int cpu;
  int fd;
  GArray *events;
  struct perf_event_mmap_page *page;
  const guint8 *data;
  gsize size;
  guint64 head; /* as last read */
  guint64 tail;
  guint64 released; /* the tail that the kernel knows */
  gint64 last_ns;
  guint64 n_announced; /* lost records that the kernel has told of in the ring */
  guint64 n_reported;
  guint64 n_lost_by_closed; /* events */
} Ring;

struct WeftPerfRings
{
  WeftSourceContext *context;
  const WeftPerfHandler *handler;
  gpointer data;
  Ring *rings;
  guint n_rings;
  GArray *recipes;     /* of the events for every task */
  gboolean is_counted; /* in the context's bytes */
  guint64 unwrapped[(G_MAXUINT16 + 1) / sizeof (guint64)];
};

struct perf_event_attr
weft_perf_event (guint32 type, guint64 config)
{
  return (struct perf_event_attr){
    .type = type,
    .size = sizeof (struct perf_event_attr),
    .config = config,
    .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
    .read_format = FORMAT_LOST,
    .sample_id_all = 1,
    .use_clockid = 1,
    .clockid = CLOCK_MONOTONIC,
  };
}

int
weft_perf_open_in_group (const struct perf_event_attr *attr, pid_t tid, int cpu, int leader)
{
  return (int) syscall (SYS_perf_event_open, attr, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

static guint32
raw_type_on (int cpu)
{
  static GArray *types;

  if (types == NULL)
    types = weft_pmus_read_raw_types (WEFT_PMU_FOLDER);
  return (guint) cpu < types->len ? g_array_index (types, guint32, cpu) : PERF_TYPE_RAW;
}

int
weft_perf_open (struct perf_event_attr attr, pid_t tid, int cpu)
{
  int fd;

  if (attr.type == PERF_TYPE_RAW)
    attr.type = raw_type_on (cpu);
  fd = weft_perf_open_in_group (&attr, tid, cpu, -1);
  if (fd >= 0 || errno != EINVAL)
    return fd;
  /* Kernels before 6.0 do not count loss. */
  attr.read_format = 0;
  fd = weft_perf_open_in_group (&attr, tid, cpu, -1);
  if (fd >= 0 || errno != EINVAL)
    return fd;
  attr.inherit_thread = 0; /* from 5.13 */
  return weft_perf_open_in_group (&attr, tid, cpu, -1);
}

int
weft_perf_try (const struct perf_event_attr *attr, pid_t tid)
{
  const int fd = weft_perf_open (*attr, tid, sched_getcpu ());

  return fd >= 0 ? close (fd) : errno;
}

gboolean
weft_perf_fail (GError **error, int code, const char *what)
{
  if (code == EACCES || code == EPERM)
    return weft_fail (
        error, WEFT_ERROR_DENIED,
        "no permission to %s (kernel.perf_event_paranoid is %d); use sudo, or see `weft doctor`", what,
        (int) weft_proc_number ("/proc/sys/kernel/perf_event_paranoid", 0));
  if (code == ENOSYS)
    return weft_fail (error, WEFT_ERROR_FAILED,
                      "cannot %s: this kernel or container does not offer perf_event_open", what);
  errno = code;
  return weft_fail_errno (error, "cannot %s", what);
}

gboolean
weft_perf_may_trace (GError **error)
{
  const struct perf_event_attr attr = weft_perf_event (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
  const int code = weft_perf_try (&attr, WEFT_PERF_EVERY_TASK);

  return code == 0 || weft_perf_fail (error, code, "trace the scheduler");
}

/* Every field that is read here is aligned to 8 bytes, so none straddles the end of the ring. */
static inline const void *
at (const Ring *ring, guint64 position)
{
  return ring->data + (position & (ring->size - 1));
}

static gint64
peek (gpointer data)
{
  Ring *ring = data;
  const struct perf_event_header *header = at (ring, ring->tail);
  const gsize from_end = (ring->set->handler->has_ids ? 2 : 1) * sizeof (guint64);

  if (ring->tail == ring->head)
    ring->head = __atomic_load_n (&ring->page->data_head, __ATOMIC_ACQUIRE);
  if (ring->tail == ring->head)
    return WEFT_RING_EMPTY;
  return *(const gint64 *) at (ring,
                               ring->tail
                                   + (header->type == PERF_RECORD_SAMPLE ? sizeof *header + sizeof (guint64)
                                                                         : header->size - from_end));
}

static void
report_loss (Ring *ring, guint64 total, gint64 end_ns)
{
  WeftSourceContext *context = ring->set->context;

  if (total <= ring->n_reported)
    return;
  if (ring->set->handler->lost != NULL)
    ring->set->handler->lost (ring->set->data, total - ring->n_reported);
  else if (!ring->set->handler->only_stacks)
    weft_tasks_lose (context->tasks, MIN (ring->last_ns, end_ns), end_ns, total - ring->n_reported);
  else if (weft_tasks_start_ns (context->tasks) != 0)
    context->n_lost_stacks += total - ring->n_reported;
  ring->n_reported = total;
}

static guint64
read_lost (int fd)
{
  guint64 values[2]; /* the count, then the lost */

  return read (fd, values, sizeof values) == sizeof values ? values[1] : 0;
}

static guint64
count_lost (const Ring *ring)
{
  guint64 total = ring->n_lost_by_closed;

  for (guint i = 0; i < ring->events->len; i++)
    total += read_lost (g_array_index (ring->events, Event, i).fd);
  return total;
}

/* The kernel tells of loss only ahead of the next record that fits, which may never come. So ask whenever the
 * ring has been close to full. */
static void
release (gpointer data)
{
  Ring *ring = data;
  const guint64 was_released = ring->released;
  guint64 head;

  ring->released = ring->tail;
  __atomic_store_n (&ring->page->data_tail, ring->tail, __ATOMIC_SEQ_CST);
  head = __atomic_load_n (&ring->page->data_head, __ATOMIC_SEQ_CST);
  if (head - was_released + ring->set->handler->max_record_bytes >= ring->size)
    {
      const guint64 total = count_lost (ring);

      report_loss (ring, total, weft_now_ns ());
    }
}

static void
consume (gpointer data, gint64 time_ns)
{
  Ring *ring = data;
  WeftPerfRings *set = ring->set;
  const struct perf_event_header *header = at (ring, ring->tail);
  const gsize before_end = ring->size - (ring->tail & (ring->size - 1));

  if (header->size > before_end)
    {
      memcpy (set->unwrapped, header, before_end);
      memcpy ((guint8 *) set->unwrapped + before_end, ring->data, header->size - before_end);
      header = (const struct perf_event_header *) set->unwrapped;
    }
  if (header->type == PERF_RECORD_LOST)
    {
      ring->n_announced += ((const guint64 *) (header + 1))[1];
      report_loss (ring, ring->n_announced, time_ns);
    }
  else if (header->type == PERF_RECORD_THROTTLE)
    set->context->n_throttles++;
  else
    set->handler->record (set->data, ring->cpu, time_ns, header);
  ring->last_ns = time_ns;
  ring->tail += header->size;
  if (ring->tail - ring->released > ring->size / 4)
    release (ring);
}

static gboolean
is_filling (gpointer data)
{
  const Ring *ring = data;

  return __atomic_load_n (&ring->page->data_head, __ATOMIC_RELAXED) - ring->released > ring->size / 4;
}

static const WeftRingOps ring_ops = { peek, consume, release, is_filling };

static void
unmap_ring (Ring *ring)
{
  if (ring->page != NULL)
    munmap (ring->page, ring->size + getpagesize ());
  if (ring->fd >= 0)
    close (ring->fd);
  ring->page = NULL;
  ring->fd = -1;
}

/* The ring belongs to an event on its CPU or on the collector itself, so it outlives any target. While there
 * is an event on any task, every switch of the machine costs more. A CPU that is offline takes no other. */
static gboolean
map_ring (Ring *ring, gsize size)
{
  struct perf_event_attr attr = weft_perf_event (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
  guint8 *memory;

  attr.disabled = attr.exclude_kernel = attr.exclude_hv = attr.watermark = 1;
  attr.wakeup_watermark = (guint32) (size / 4);
  if (ring->set->handler->is_cpu_wide)
    ring->fd = weft_perf_open (attr, WEFT_PERF_EVERY_TASK, ring->cpu);
  if (ring->fd < 0)
    ring->fd = weft_perf_open (attr, 0, ring->cpu);
  if (ring->fd < 0)
    return FALSE;
  memory = mmap (NULL, size + getpagesize (), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
  if (memory == MAP_FAILED)
    return FALSE;
  ring->page = (struct perf_event_mmap_page *) memory;
  ring->data = memory + getpagesize ();
  ring->size = size;
  ring->last_ns = weft_now_ns ();
  return TRUE;
}

static gboolean
map_rings (WeftPerfRings *self, gsize size, GError **error)
{
  for (guint i = 0; i < self->n_rings;)
    {
      if (map_ring (&self->rings[i], size))
        {
          i++;
          continue;
        }
      if (self->rings[i].fd < 0)
        return weft_perf_fail (error, errno, "record any program");
      if (size <= (gsize) getpagesize ())
        return weft_fail_errno (error, "cannot lock memory for the rings; raise `ulimit -l`, or end other "
                                       "profilers of this user");
      for (guint j = 0; j <= i; j++)
        unmap_ring (&self->rings[j]);
      size /= 2;
      i = 0;
    }
  return TRUE;
}

WeftPerfRings *
weft_perf_rings_new (WeftSourceContext *context, const WeftPerfHandler *handler, gpointer data,
                     GError **error)
{
  WeftPerfRings *self = g_new0 (WeftPerfRings, 1);

  self->context = context;
  g_ptr_array_add (context->perf_rings, self);
  self->handler = handler;
  self->data = data;
  self->recipes = g_array_new (FALSE, FALSE, sizeof (Recipe));
  self->n_rings = context->cpus->len;
  self->rings = g_new0 (Ring, self->n_rings);
  for (guint i = 0; i < self->n_rings; i++)
    self->rings[i] =
        (Ring){ self, g_array_index (context->cpus, int, i), -1, g_array_new (FALSE, FALSE, sizeof (Event)) };
  if (!map_rings (self, weft_source_ring_bytes (context, handler->ring_bytes), error))
    {
      weft_perf_rings_free (self);
      return NULL;
    }
  for (guint i = 0; i < self->n_rings; i++)
    {
      weft_orderer_add (context->orderer, &ring_ops, &self->rings[i], self->rings[i].fd);
      context->n_buffer_bytes += self->rings[i].size;
    }
  self->is_counted = TRUE;
  return self;
}

void
weft_perf_rings_free (WeftPerfRings *self)
{
  if (self == NULL)
    return;
  for (guint i = 0; i < self->n_rings; i++)
    {
      Ring *ring = &self->rings[i];

      weft_orderer_remove (self->context->orderer, ring);
      self->context->n_buffer_bytes -= self->is_counted ? ring->size : 0;
      for (guint j = 0; j < ring->events->len; j++)
        {
          self->context->n_thread_descriptors -= g_array_index (ring->events, Event, j).family != 0;
          close (g_array_index (ring->events, Event, j).fd);
        }
      g_array_unref (ring->events);
      unmap_ring (ring);
    }
  g_ptr_array_remove (self->context->perf_rings, self);
  g_array_unref (self->recipes);
  g_free (self->rings);
  g_free (self);
}

gsize
weft_perf_rings_size (const WeftPerfRings *self)
{
  return self->rings[0].size;
}

/* Returns 0 or an errno. @fd is -1 if nothing was opened, which is no error on a CPU that is offline. */
static int
open_on_ring (const Ring *ring, const Recipe *recipe, pid_t tid, int *fd)
{
  *fd = weft_perf_open (recipe->attr, tid, ring->cpu);
  if (*fd < 0)
    return errno == ENODEV && tid == WEFT_PERF_EVERY_TASK ? 0 : errno;
  if ((recipe->filter != NULL && ioctl (*fd, PERF_EVENT_IOC_SET_FILTER, recipe->filter) != 0)
      || ioctl (*fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
    return errno;
  return 0;
}

int
weft_perf_rings_add (WeftPerfRings *self, const struct perf_event_attr *attr, pid_t family, pid_t tid,
                     const char *filter)
{
  Recipe recipe = { *attr, filter };
  g_autofree int *fds = g_new (int, self->n_rings);
  guint n_tried = 0;
  int code = 0;

  recipe.attr.inherit = tid != WEFT_PERF_EVERY_TASK;
  for (; n_tried < self->n_rings && code == 0; n_tried++)
    code = open_on_ring (&self->rings[n_tried], &recipe, tid, &fds[n_tried]);
  for (guint i = 0; i < n_tried; i++)
    if (fds[i] >= 0 && code == 0)
      g_array_append_vals (self->rings[i].events, &(Event){ fds[i], family }, 1);
    else if (fds[i] >= 0)
      close (fds[i]);
  if (code == 0 && family != 0)
    self->context->n_thread_descriptors += n_tried;
  if (code == 0 && tid == WEFT_PERF_EVERY_TASK)
    g_array_append_val (self->recipes, recipe);
  return code;
}

static void
close_family (Ring *ring, pid_t family)
{
  for (guint i = ring->events->len; i-- > 0;)
    {
      const Event event = g_array_index (ring->events, Event, i);

      if (event.family != family)
        continue;
      ring->n_lost_by_closed += read_lost (event.fd);
      close (event.fd);
      ring->set->context->n_thread_descriptors -= family != 0;
      g_array_remove_index_fast (ring->events, i);
    }
}

void
weft_perf_close_family (WeftSourceContext *context, pid_t family)
{
  for (guint i = 0; i < context->perf_rings->len; i++)
    {
      WeftPerfRings *set = context->perf_rings->pdata[i];

      for (guint j = 0; j < set->n_rings; j++)
        close_family (&set->rings[j], family);
    }
}

static gboolean
restore_ring (Ring *ring)
{
  const GArray *recipes = ring->set->recipes;
  int code = 0;

  close_family (ring, 0);
  for (guint i = 0; i < recipes->len && code == 0; i++)
    {
      Event event = { 0 };

      code = open_on_ring (ring, &g_array_index (recipes, Recipe, i), WEFT_PERF_EVERY_TASK, &event.fd);
      if (event.fd >= 0)
        g_array_append_val (ring->events, event);
    }
  return code == 0;
}

gboolean
weft_perf_restore_cpu (WeftSourceContext *context, int cpu)
{
  for (guint i = 0; i < context->perf_rings->len; i++)
    {
      WeftPerfRings *set = context->perf_rings->pdata[i];

      for (guint j = 0; j < set->n_rings; j++)
        if (set->rings[j].cpu == cpu && !restore_ring (&set->rings[j]))
          return FALSE;
    }
  return TRUE;
}

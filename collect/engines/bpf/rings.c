#include "collect/engines/bpf/rings.h"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/engines/bpf/maps.h"
#include "collect/kernel/clock.h"
#include "trace/util/error.h"

#define PAYLOAD_RING_BYTES (8u << 20)
/* Until the collector has seen a missing rule, every event that needs it sends its whole stack. */
#define PAYLOAD_WAKE_BYTES (256u << 10)
#define PREFETCH_SLOTS 16

struct WeftBpfRing
{
  int fd;
  gsize size;
  guint64 *consumer;       /* a page that we write */
  const guint64 *producer; /* a page that the kernel writes, and then the data, mapped twice over */
  const guint8 *data;
  guint64 head; /* as last read */
  guint64 tail;
  guint32 serial; /* of the next event */
};

typedef struct
{
  WeftBpfRings *set;
  guint number;
  const WeftBpfEvent *slots;
  guint32 n_slots;
  WeftBpfCounts *counts;
  WeftBpfRing payloads;
  gint64 last_ns;
  guint64 n_lost_events; /* reported so far, like the next */
  guint64 n_lost_stacks;
} Cpu;

struct WeftBpfRings
{
  WeftSourceContext *context;
  WeftBpfShared *shared;
  WeftBpfEventFunc deliver;
  gpointer data;
  int epoll;
  Cpu *cpus;
};

/* A record is finished before its program goes on, and each ring has one CPU, so only the last can be busy.
 */
static inline const void *
oldest (WeftBpfRing *ring, gsize *size)
{
  const guint32 *header = (const guint32 *) (ring->data + (ring->tail & (ring->size - 1)));
  guint32 length;

  if (ring->tail == ring->head)
    ring->head = __atomic_load_n (ring->producer, __ATOMIC_ACQUIRE);
  if (ring->tail == ring->head)
    return NULL;
  length = __atomic_load_n (header, __ATOMIC_ACQUIRE);
  *size = length;
  return (length & BPF_RINGBUF_BUSY_BIT) == 0 ? (const guint8 *) header + BPF_RINGBUF_HDR_SZ : NULL;
}

static inline void
drop_oldest (WeftBpfRing *ring, gsize size)
{
  ring->tail += (BPF_RINGBUF_HDR_SZ + size + 7) & ~(gsize) 7;
}

/* Payloads whose event was lost, or did not want them, are passed over. */
static const WeftBpfPayload *
take_payload (WeftBpfRing *ring, guint32 serial, gsize *size)
{
  const WeftBpfPayload *payload;

  while ((payload = oldest (ring, size)) != NULL && (gint32) (payload->serial - serial) <= 0)
    {
      drop_oldest (ring, *size);
      *size -= sizeof *payload;
      if (payload->serial == serial)
        return payload;
    }
  return NULL;
}

const WeftBpfPayload *
weft_bpf_ring_next_payload (WeftBpfRing *payloads, gsize *size)
{
  return take_payload (payloads, payloads->serial, size);
}

static inline const WeftBpfEvent *
slot_of (const Cpu *cpu, guint32 serial)
{
  return &cpu->slots[serial & (cpu->n_slots - 1)];
}

/* Once it is whole, an event stays as it is until its slot is given back. */
static inline gint64
time_if_whole (const Cpu *cpu, guint32 serial)
{
  const volatile __u64 *words = slot_of (cpu, serial)->words;
  const WeftBpfEvent event = { .words = { words[0], words[1], words[2], words[3], words[4], words[5],
                                          words[6], words[7] } };

  return event.time_ns != 0 && event.seal == weft_bpf_seal (&event, serial) ? (gint64) event.time_ns
                                                                            : WEFT_RING_EMPTY;
}

static gint64
peek (gpointer data)
{
  const Cpu *cpu = data;

  /* Another CPU wrote these. */
  __builtin_prefetch (slot_of (cpu, cpu->payloads.serial + PREFETCH_SLOTS));
  return time_if_whole (cpu, cpu->payloads.serial);
}

/* A full ring leaves only a count. Whatever it dropped came after all that it held. */
static void
give_back (Cpu *cpu)
{
  WeftSourceContext *context = cpu->set->context;
  guint64 n_events;
  guint64 n_stacks;
  gsize size;

  while (take_payload (&cpu->payloads, cpu->payloads.serial - 1, &size) != NULL)
    continue;
  __atomic_store_n (cpu->payloads.consumer, cpu->payloads.tail, __ATOMIC_RELEASE);
  __atomic_store_n (&cpu->counts->n_read, cpu->payloads.serial, __ATOMIC_SEQ_CST);
  n_events = __atomic_load_n (&cpu->counts->n_lost_events, __ATOMIC_SEQ_CST);
  n_stacks = __atomic_load_n (&cpu->counts->n_lost_stacks, __ATOMIC_RELAXED);
  if (n_events != cpu->n_lost_events)
    weft_tasks_lose (context->tasks, cpu->last_ns, weft_now_ns (), n_events - cpu->n_lost_events);
  if (weft_tasks_start_ns (context->tasks) != 0)
    context->n_lost_stacks += n_stacks - cpu->n_lost_stacks;
  cpu->n_lost_events = n_events;
  cpu->n_lost_stacks = n_stacks;
}

static void
consume (gpointer data, gint64 time_ns)
{
  Cpu *cpu = data;

  /* The writes of the payload ring came first, and must be read after. */
  __atomic_thread_fence (__ATOMIC_ACQUIRE);
  cpu->set->deliver (cpu->set->data, cpu->number, time_ns, slot_of (cpu, cpu->payloads.serial),
                     &cpu->payloads);
  cpu->last_ns = time_ns;
  if ((++cpu->payloads.serial & (cpu->n_slots / 8 - 1)) == 0
      || cpu->payloads.tail - *cpu->payloads.consumer > cpu->payloads.size / 8)
    give_back (cpu);
}

static void
release (gpointer data)
{
  Cpu *cpu = data;
  struct epoll_event woken[64];

  give_back (cpu);
  if (cpu == cpu->set->cpus)
    epoll_wait (cpu->set->epoll, woken, G_N_ELEMENTS (woken), 0);
}

static gboolean
is_filling (gpointer data)
{
  const Cpu *cpu = data;

  return time_if_whole (cpu, cpu->counts->n_read + cpu->n_slots / 4) != WEFT_RING_EMPTY
         || __atomic_load_n (cpu->payloads.producer, __ATOMIC_RELAXED) - *cpu->payloads.consumer
                > cpu->payloads.size / 4;
}

static const WeftRingOps ring_ops = { peek, consume, release, is_filling };

static gboolean
open_ring (WeftBpfRings *self, WeftBpfRing *ring, gsize size)
{
  /* A ring polls as readable whenever it holds anything. Only the edge says that the programs want us. */
  struct epoll_event interest = { .events = EPOLLIN | EPOLLET };
  const gsize page = getpagesize ();
  void *memory;

  ring->size = size;
  ring->fd = weft_bpf_ring_map_new (size);
  memory = mmap (NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
  if (memory == MAP_FAILED)
    return FALSE;
  ring->consumer = memory;
  memory = mmap (NULL, page + 2 * size, PROT_READ, MAP_SHARED, ring->fd, (off_t) page);
  if (memory == MAP_FAILED)
    return FALSE;
  ring->producer = memory;
  ring->data = (const guint8 *) memory + page;
  return epoll_ctl (self->epoll, EPOLL_CTL_ADD, ring->fd, &interest) == 0;
}

static void
close_ring (WeftBpfRing *ring)
{
  if (ring->consumer != NULL)
    munmap (ring->consumer, getpagesize ());
  if (ring->producer != NULL)
    munmap ((void *) ring->producer, getpagesize () + 2 * ring->size);
  if (ring->size != 0 && ring->fd >= 0)
    close (ring->fd);
}

static gboolean
open_rings (WeftBpfRings *self, const WeftBpfPrograms *programs)
{
  const int map = weft_bpf_programs_rings_fd (programs);
  const GArray *cpus = self->context->cpus;
  const gsize payload_bytes = weft_source_ring_bytes (self->context, PAYLOAD_RING_BYTES);
  g_autofree int *fds = g_new (int, cpus->len);

  self->shared->payloads_wake_bytes = MIN (payload_bytes / 4, PAYLOAD_WAKE_BYTES);
  for (guint i = 0; i < cpus->len; i++)
    {
      Cpu *cpu = &self->cpus[i];
      const int number = g_array_index (cpus, int, i);

      *cpu = (Cpu){ self,
                    number,
                    weft_bpf_programs_slots (programs, number),
                    self->shared->n_slots,
                    &self->shared->counts[number],
                    .last_ns = weft_now_ns () };
      if (!open_ring (self, &cpu->payloads, payload_bytes))
        return FALSE;
      self->context->n_buffer_bytes += payload_bytes + self->shared->n_slots * sizeof (WeftBpfEvent);
      fds[i] = cpu->payloads.fd;
      weft_orderer_add (self->context->orderer, &ring_ops, cpu, i == 0 ? self->epoll : -1);
    }
  return weft_bpf_maps_insert (map, (const guint32 *) cpus->data, fds, cpus->len);
}

WeftBpfRings *
weft_bpf_rings_new (WeftSourceContext *context, WeftBpfPrograms *programs, WeftBpfEventFunc deliver,
                    gpointer data, GError **error)
{
  WeftBpfRings *self = g_new0 (WeftBpfRings, 1);

  *self = (WeftBpfRings){ context, weft_bpf_programs_shared (programs), deliver,
                          data,    epoll_create1 (EPOLL_CLOEXEC),       g_new0 (Cpu, context->cpus->len) };
  if (open_rings (self, programs))
    return self;
  weft_fail_errno (error, "cannot make the BPF rings (try a smaller --buffer-size)");
  weft_bpf_rings_free (self);
  return NULL;
}

void
weft_bpf_rings_free (WeftBpfRings *self)
{
  if (self == NULL)
    return;
  for (guint i = 0; i < self->context->cpus->len; i++)
    {
      weft_orderer_remove (self->context->orderer, &self->cpus[i]);
      close_ring (&self->cpus[i].payloads);
    }
  if (self->epoll >= 0)
    close (self->epoll);
  g_free (self->cpus);
  g_free (self);
}

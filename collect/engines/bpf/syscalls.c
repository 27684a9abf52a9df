#include "collect/engines/bpf/syscalls.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/engines/bpf/maps.h"
#include "collect/engines/bpf/payloads.h"
#include "collect/kernel/syscalls.h"
#include "trace/util/error.h"

#define RING_BYTES (16u << 20)
#define FIRST_PID_NAMESPACE 0xeffffffcu
#define ANY_DESCRIPTOR (WEFT_SYSCALLS_FILES | WEFT_SYSCALLS_SOCKETS)
#define ANY_OPEN (WEFT_SYSCALLS_FILES | WEFT_SYSCALLS_OPENS)

extern const char weft_data_syscalls[];
extern const unsigned long weft_data_syscalls_size;

static const struct
{
  const char *names;
  guint subjects;
  WeftSyscallRule rule;
} rules[] = {
  { "open creat", ANY_OPEN, { WEFT_OPERATION_OPEN, 0, WEFT_FORM_PATH, 0 } },
  { "openat openat2", ANY_OPEN, { WEFT_OPERATION_OPEN, 0, WEFT_FORM_PATH, 1 } },
  { "read pread64 readv preadv preadv2", ANY_DESCRIPTOR, { WEFT_OPERATION_READ } },
  { "write pwrite64 writev pwritev pwritev2", ANY_DESCRIPTOR, { WEFT_OPERATION_WRITE } },
  { "sendfile", ANY_DESCRIPTOR, { WEFT_OPERATION_READ, 1, WEFT_FORM_COPY, 0 } },
  { "splice copy_file_range", ANY_DESCRIPTOR, { WEFT_OPERATION_READ, 0, WEFT_FORM_COPY, 2 } },
  { "fsync fdatasync sync_file_range syncfs", WEFT_SYSCALLS_FILES, { WEFT_OPERATION_SYNC } },
  { "close", WEFT_SYSCALLS_FILES, { WEFT_OPERATION_CLOSE } },
  { "connect", WEFT_SYSCALLS_SOCKETS, { WEFT_OPERATION_CONNECT, 0, WEFT_FORM_ADDRESS, 1 } },
  { "accept accept4", WEFT_SYSCALLS_SOCKETS, { WEFT_OPERATION_ACCEPT } },
  { "recvfrom", WEFT_SYSCALLS_SOCKETS, { WEFT_OPERATION_READ, 0, WEFT_FORM_ADDRESS, 4 } },
  { "sendto", WEFT_SYSCALLS_SOCKETS, { WEFT_OPERATION_WRITE, 0, WEFT_FORM_ADDRESS, 4 } },
  { "recvmsg", WEFT_SYSCALLS_SOCKETS, { WEFT_OPERATION_READ, 0, WEFT_FORM_MESSAGE, 1 } },
  { "sendmsg", WEFT_SYSCALLS_SOCKETS, { WEFT_OPERATION_WRITE, 0, WEFT_FORM_MESSAGE, 1 } },
  { "recvmmsg", WEFT_SYSCALLS_SOCKETS, { WEFT_OPERATION_READ, 0, WEFT_FORM_MESSAGES, 1 } },
  { "sendmmsg", WEFT_SYSCALLS_SOCKETS, { WEFT_OPERATION_WRITE, 0, WEFT_FORM_MESSAGES, 1 } },
  { "munmap", WEFT_SYSCALLS_UNMAPS, { WEFT_OPERATION_UNMAP, 0, WEFT_FORM_PLAIN, 1 } },
};

/* The return comes before the entry, so that no call is left open. */
static const char *const programs[] = { "on_new_task", "on_return", "on_enter" };

struct WeftSyscalls
{
  WeftSourceContext *context;
  WeftSyscallsFunc func;
  gpointer data;
  struct bpf_object *object;
  struct bpf_link *links[G_N_ELEMENTS (programs)];
  struct ring_buffer *ring;
  WeftSyscallsShared *shared;
  guint8 *marks;
  int ring_fd;
  guint64 n_lost_taken;
  gsize size; /* of the event that has been taken off the ring, or 0 */
  union
  {
    WeftSyscallEvent event;
    char bytes[sizeof (WeftSyscallEvent) + WEFT_SYSCALLS_ASKED_BYTES + 1];
  };
};

/* An error is how libbpf is told to stop after one. */
static int
take_one (void *data, void *event, size_t size)
{
  WeftSyscalls *self = data;

  self->size = MIN (size, sizeof self->bytes - 1);
  memcpy (self->bytes, event, self->size);
  self->bytes[self->size] = '\0';
  return -EAGAIN;
}

static gint64
peek (gpointer data)
{
  WeftSyscalls *self = data;

  if (self->size == 0)
    ring_buffer__consume (self->ring);
  return self->size != 0 ? (gint64) self->event.time_ns : WEFT_RING_EMPTY;
}

static void
consume (gpointer data, gint64 time_ns)
{
  WeftSyscalls *self = data;
  const WeftSyscallEvent *event = &self->event;
  const gsize asked_at =
      offsetof (WeftSyscallEvent, file.path) + (event->has_file ? event->file.path_size : 0);
  WeftFinishedSyscall call = { weft_tasks_find (self->context->tasks, (pid_t) event->tid),
                               time_ns,
                               event->latency_ns,
                               event->operation,
                               .start = event->start,
                               .end = event->start + event->size };
  g_autofree char *name = NULL;

  call.asked = asked_at < self->size ? &self->bytes[asked_at] : NULL;
  self->size = 0;
  if (call.task == NULL || call.task->muted)
    return;
  if (event->has_file)
    call.name = name = weft_bpf_file_name (&event->file, &call.type);
  if (event->result < 0)
    call.error = event->result != -EINPROGRESS ? (int) -event->result : 0;
  else if (call.operation == WEFT_OPERATION_READ || call.operation == WEFT_OPERATION_WRITE)
    call.size = event->result;
  else if (call.operation == WEFT_OPERATION_UNMAP)
    {
      call.size = event->result * getpagesize ();
      call.end += -call.end % getpagesize ();
    }
  self->func (self->data, &call);
}

static void
choose_syscalls (WeftSyscallsShared *shared, WeftSyscallsSubject subject)
{
  struct stat info;

  for (gsize i = 0; i < G_N_ELEMENTS (rules); i++)
    {
      g_auto (GStrv) names = g_strsplit (rules[i].names, " ", -1);

      for (char **name = names; *name != NULL && (rules[i].subjects & subject) != 0; name++)
        if (weft_syscall_number (*name) >= 0)
          shared->rules[weft_syscall_number (*name)] = rules[i].rule;
    }
  shared->wants_sockets = subject == WEFT_SYSCALLS_SOCKETS;
  if (stat ("/proc/self/ns/pid", &info) == 0 && info.st_ino != FIRST_PID_NAMESPACE)
    shared->pid_namespace = (guint32) info.st_ino;
}

static gboolean
load (WeftSyscalls *self, gsize ring_bytes, GError **error)
{
  if (g_strcmp0 (g_getenv ("WEFT_DEBUG"), "bpf") != 0)
    libbpf_set_print (NULL);
  self->object = bpf_object__open_mem (weft_data_syscalls, weft_data_syscalls_size, NULL);
  if (self->object != NULL && (self->ring_fd = weft_bpf_ring_map_new (ring_bytes)) >= 0
      && bpf_map__reuse_fd (bpf_object__find_map_by_name (self->object, "ring"), self->ring_fd) == 0
      && bpf_object__load (self->object) == 0)
    return TRUE;
  if (errno == EPERM)
    return weft_fail (error, WEFT_ERROR_DENIED,
                      "no permission to load BPF programs; use sudo, or see `weft doctor`");
  return weft_fail (error, WEFT_ERROR_FAILED,
                    "the kernel refused the BPF programs, which need Linux 5.15 with BTF (%s); "
                    "WEFT_DEBUG=bpf shows its reasons",
                    g_strerror (errno));
}

static gboolean
set_up (WeftSyscalls *self, WeftSyscallsSubject subject, GError **error)
{
  const gsize wanted_bytes = self->context->ring_bytes != 0 ? self->context->ring_bytes : RING_BYTES;
  const gsize ring_bytes = MAX ((gsize) 1 << g_bit_storage (wanted_bytes - 1), (gsize) getpagesize ());
  void *memory;

  if (!load (self, ring_bytes, error))
    return FALSE;
  memory = mmap (NULL, sizeof *self->shared, PROT_READ | PROT_WRITE, MAP_SHARED,
                 bpf_object__find_map_fd_by_name (self->object, ".bss"), 0);
  self->shared = memory != MAP_FAILED ? memory : NULL;
  self->marks = weft_bpf_pieces_new (self->object, WEFT_BPF_MAX_PIDS);
  self->ring = ring_buffer__new (self->ring_fd, take_one, self, NULL);
  if (self->shared == NULL || self->marks == NULL || self->ring == NULL)
    return weft_fail_errno (error, "cannot map the BPF programs' tables");
  self->shared->wake_bytes = ring_bytes / 4;
  choose_syscalls (self->shared, subject);
  for (gsize i = 0; i < G_N_ELEMENTS (programs); i++)
    {
      self->links[i] = bpf_program__attach (bpf_object__find_program_by_name (self->object, programs[i]));
      if (self->links[i] == NULL)
        return weft_fail_errno (error, "cannot attach the BPF program %s", programs[i]);
    }
  return TRUE;
}

WeftSyscalls *
weft_syscalls_new (WeftSourceContext *context, WeftSyscallsSubject subject, WeftSyscallsFunc func,
                   gpointer data, GError **error)
{
  static const WeftRingOps ops = { peek, consume };
  WeftSyscalls *self = g_new0 (WeftSyscalls, 1);

  self->context = context;
  self->ring_fd = -1;
  self->func = func;
  self->data = data;
  if (!set_up (self, subject, error))
    {
      weft_syscalls_free (self);
      return NULL;
    }
  weft_orderer_add (context->orderer, &ops, self, ring_buffer__epoll_fd (self->ring));
  return self;
}

void
weft_syscalls_free (WeftSyscalls *self)
{
  if (self == NULL)
    return;
  weft_orderer_remove (self->context->orderer, self);
  for (gsize i = G_N_ELEMENTS (programs); i-- > 0;)
    bpf_link__destroy (self->links[i]);
  ring_buffer__free (self->ring);
  if (self->shared != NULL)
    munmap (self->shared, sizeof *self->shared);
  weft_bpf_pieces_free (self->marks, WEFT_BPF_MAX_PIDS);
  if (self->ring_fd >= 0)
    close (self->ring_fd);
  bpf_object__close (self->object);
  g_free (self);
}

void
weft_syscalls_notice (WeftSyscalls *self, const WeftChange *change)
{
  if (change->kind == WEFT_CHANGE_FOUND || change->kind == WEFT_CHANGE_BORN
      || change->kind == WEFT_CHANGE_LEAVING)
    self->marks[(guint) change->task->process->pid % WEFT_BPF_MAX_PIDS] = change->kind != WEFT_CHANGE_LEAVING;
}

guint64
weft_syscalls_take_loss (WeftSyscalls *self)
{
  const guint64 n_before = self->n_lost_taken;

  self->n_lost_taken = __atomic_load_n (&self->shared->n_lost, __ATOMIC_RELAXED);
  return self->n_lost_taken - n_before;
}

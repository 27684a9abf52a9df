#include "collect/engines/bpf/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/engines/bpf/maps.h"
#include "collect/engines/perf/sample.h"
#include "trace/util/error.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
#define N_SKEWS 3
#define SKEW_DIVISOR 313

extern const char weft_data_sched[];
extern const unsigned long weft_data_sched_size;

typedef struct
{
  const char *program;
  const char *tracepoint; /* NULL for the one that the program names */
  gboolean optional;      /* not every kernel has it */
} Hook;

/* Each exit comes before its entry, so that no bracket is left open. */
static const Hook hooks[] = {
  { "on_interrupt_exit", "hrtimer_expire_exit" },
  { "on_interrupt_entry", "hrtimer_expire_entry" },
  { "on_interrupt_exit", "irq_handler_exit" },
  { "on_interrupt_entry", "irq_handler_entry" },
  { "on_interrupt_exit", "irq_work_exit", TRUE },
  { "on_interrupt_entry", "irq_work_entry", TRUE },
  { "on_softirq_exit" },
  { "on_softirq_entry" },
  { "on_loopback", "netif_rx", TRUE },
  { "on_mapping", "vm_unmapped_area", TRUE },
  { "on_new_task" },
  { "on_exec" },
  { "on_exit" },
  { "on_switch" },
  { "on_waking" },
};

struct WeftBpfPrograms
{
  struct bpf_object *object;
  WeftBpfShared *shared;
  WeftBpfTables *tables;
  gsize n_table_bytes;
  GPtrArray *links;
  guint n_timers; /* the last of the links */
  struct bpf_link *iterator;
};

static void
destroy_link (gpointer link)
{
  bpf_link__destroy (link);
}

void
weft_bpf_programs_free (WeftBpfPrograms *self)
{
  if (self == NULL)
    return;
  g_ptr_array_unref (self->links);
  if (self->shared != NULL)
    munmap (self->shared, sizeof *self->shared);
  weft_bpf_pieces_free (self->tables, self->n_table_bytes);
  bpf_object__close (self->object);
  g_free (self);
}

static struct bpf_program *
find_program (const WeftBpfPrograms *self, const char *name)
{
  return bpf_object__find_program_by_name (self->object, name);
}

static struct bpf_link *
keep (WeftBpfPrograms *self, struct bpf_link *link)
{
  if (link != NULL)
    g_ptr_array_add (self->links, link);
  return link;
}

static gboolean
attach (WeftBpfPrograms *self, GError **error)
{
  for (const Hook *hook = hooks; hook < hooks + G_N_ELEMENTS (hooks); hook++)
    {
      const struct bpf_program *program = find_program (self, hook->program);

      if (keep (self, hook->tracepoint != NULL
                          ? bpf_program__attach_raw_tracepoint (program, hook->tracepoint)
                          : bpf_program__attach (program))
              == NULL
          && !hook->optional)
        return weft_fail_errno (error, "cannot attach the BPF program %s", hook->program);
    }
  self->iterator = keep (self, bpf_program__attach (find_program (self, "list_threads")));
  return self->iterator != NULL || weft_fail_errno (error, "cannot attach the BPF task iterator");
}

static gboolean
may_load (GError **error)
{
  const int fd = bpf_map_create (BPF_MAP_TYPE_LRU_HASH, NULL, sizeof (int), sizeof (int), 1, NULL);

  if (fd < 0 && (errno == EPERM || errno == EACCES))
    return weft_fail (error, WEFT_ERROR_DENIED,
                      "no permission to load BPF programs; use sudo, or see `weft doctor`");
  if (fd < 0)
    return weft_fail_errno (error, "this kernel cannot load BPF programs");
  close (fd);
  if (access (KERNEL_TYPES, R_OK) != 0)
    return weft_fail (error, WEFT_ERROR_FAILED,
                      "this kernel has no BTF (" KERNEL_TYPES "); use --engine perf");
  return TRUE;
}

static gboolean
set_up (WeftBpfPrograms *self, guint n_slots, GError **error)
{
  void *memory;

  if (!may_load (error))
    return FALSE;
  self->object = bpf_object__open_mem (weft_data_sched, weft_data_sched_size, NULL);
  if (self->object == NULL || bpf_object__load (self->object) != 0)
    return weft_fail (
        error, errno == EPERM ? WEFT_ERROR_DENIED : WEFT_ERROR_FAILED,
        "the kernel refused the BPF programs, which need Linux 5.15, CAP_BPF and CAP_PERFMON (%s); "
        "WEFT_DEBUG=bpf shows its reasons",
        g_strerror (errno));
  memory = mmap (NULL, sizeof *self->shared, PROT_READ | PROT_WRITE, MAP_SHARED,
                 bpf_object__find_map_fd_by_name (self->object, ".bss"), 0);
  self->shared = memory != MAP_FAILED ? memory : NULL;
  self->tables = weft_bpf_pieces_new (self->object, self->n_table_bytes);
  if (self->shared == NULL || self->tables == NULL)
    return weft_fail_errno (error, "cannot map the BPF programs' tables");
  self->shared->n_slots = n_slots;
  return attach (self, error);
}

WeftBpfPrograms *
weft_bpf_programs_new (guint cpu_limit, guint n_slots, GError **error)
{
  g_autoptr (WeftBpfPrograms) self = g_new0 (WeftBpfPrograms, 1);

  if (g_strcmp0 (g_getenv ("WEFT_DEBUG"), "bpf") != 0)
    libbpf_set_print (NULL);
  self->links = g_ptr_array_new_with_free_func (destroy_link);
  self->n_table_bytes = sizeof (WeftBpfTables) + (gsize) cpu_limit * n_slots * sizeof (WeftBpfEvent);
  if (cpu_limit > WEFT_BPF_MAX_CPUS
      || self->n_table_bytes > (gsize) WEFT_BPF_MAX_PIECES * WEFT_BPF_PIECE_BYTES)
    {
      weft_fail (error, WEFT_ERROR_FAILED,
                 "the bpf engine takes at most %d CPUs and 2 GB of rings; use a smaller --buffer-size",
                 WEFT_BPF_MAX_CPUS);
      return NULL;
    }
  return set_up (self, n_slots, error) ? g_steal_pointer (&self) : NULL;
}

WeftBpfShared *
weft_bpf_programs_shared (const WeftBpfPrograms *self)
{
  return self->shared;
}

WeftBpfTables *
weft_bpf_programs_tables (const WeftBpfPrograms *self)
{
  return self->tables;
}

const WeftBpfEvent *
weft_bpf_programs_slots (const WeftBpfPrograms *self, guint cpu)
{
  return self->tables->events + (gsize) cpu * self->shared->n_slots;
}

int
weft_bpf_programs_rings_fd (const WeftBpfPrograms *self)
{
  return bpf_object__find_map_fd_by_name (self->object, "rings");
}

const char *
weft_bpf_programs_name_address (WeftBpfPrograms *self, guint64 address)
{
  struct bpf_test_run_opts run = { sizeof run, .ctx_in = &address, .ctx_size_in = sizeof address };
  char *name = self->shared->function;

  /* Where the kernel knows no name it prints the address. */
  if (bpf_prog_test_run_opts (bpf_program__fd (find_program (self, "name_address")), &run) != 0
      || name[0] == '\0' || g_ascii_isdigit (name[0]))
    return NULL;
  /* The compiler's suffix or a module's name may follow. */
  name[strcspn (name, ". ")] = '\0';
  return name;
}

gboolean
weft_bpf_programs_publish (WeftBpfPrograms *self, pid_t pid, const WeftRuntimeSetup *setup)
{
  const int fd = bpf_object__find_map_fd_by_name (self->object, "setups");
  const int result =
      setup != NULL ? bpf_map_update_elem (fd, &pid, setup, BPF_ANY) : bpf_map_delete_elem (fd, &pid);

  __atomic_add_fetch (&self->shared->has_setups, 1, __ATOMIC_SEQ_CST);
  return result == 0;
}

/* One timer for each CPU: a timer for each thread would be reprogrammed at every switch. Their periods differ
 * by under 1%, since timers in step with each other, or with the target, sample it unevenly. */
gboolean
weft_bpf_programs_start_sampling (WeftBpfPrograms *self, const GArray *cpus, guint frequency_hz,
                                  GError **error)
{
  struct perf_event_attr attr = weft_perf_cpu_sampler (frequency_hz);
  const guint64 period_ns = attr.sample_period;

  g_ptr_array_set_size (self->links, (int) (self->links->len - self->n_timers));
  self->n_timers = 0;
  attr.sample_type = 0;
  attr.disabled = attr.exclude_idle = 1;
  for (guint i = 0; i < cpus->len; i++)
    {
      const guint64 skew_ns = period_ns * (1 + i / 2 % N_SKEWS) / SKEW_DIVISOR;
      int fd;

      attr.sample_period = i % 2 == 0 ? period_ns + skew_ns : period_ns - skew_ns;
      fd = weft_perf_open (attr, WEFT_PERF_EVERY_TASK, g_array_index (cpus, int, i));
      /* It has gone offline. */
      if (fd < 0 && errno == ENODEV)
        continue;
      if (fd < 0)
        return weft_perf_fail (error, errno, "sample every CPU");
      /* The link takes over the descriptor. */
      if (keep (self, bpf_program__attach_perf_event (find_program (self, "on_sample"), fd)) == NULL)
        {
          weft_fail_errno (error, "cannot attach the BPF sampler");
          close (fd);
          return FALSE;
        }
      self->n_timers++;
    }
  return TRUE;
}

static gboolean
visit_tasks (WeftBpfPrograms *self, GArray *threads, GError **error)
{
  const int fd = bpf_iter_create (bpf_link__fd (self->iterator));
  WeftBpfThread thread;
  gssize n_read = -1;
  gsize size = 0;

  /* The kernel pauses with EAGAIN after many tasks that gave no output. */
  while (fd >= 0 && (n_read = read (fd, (char *) &thread + size, sizeof thread - size)) != 0)
    {
      if (n_read < 0 && errno != EAGAIN && errno != EINTR)
        break;
      size += MAX (n_read, 0);
      if (size == sizeof thread)
        {
          g_array_append_val (threads, thread);
          size = 0;
        }
    }
  if (n_read < 0)
    weft_fail_errno (error, "cannot list the threads of the processes");
  if (fd >= 0)
    close (fd);
  return n_read == 0;
}

/* A pid whose place in the table is taken waits for the next visit. */
GArray *
weft_bpf_programs_mark (WeftBpfPrograms *self, const GArray *pids, WeftBpfMark mark, GError **error)
{
  g_autoptr (GArray) threads = g_array_new (FALSE, FALSE, sizeof (WeftBpfThread));
  g_autoptr (GArray) waiting = g_array_copy ((GArray *) pids);

  self->shared->wanted_mark = mark;
  while (waiting->len > 0)
    {
      memset (self->shared->wanted_pids, 0, sizeof self->shared->wanted_pids);
      for (guint i = waiting->len; i-- > 0;)
        {
          const guint32 pid = g_array_index (waiting, pid_t, i);

          if (self->shared->wanted_pids[pid % WEFT_BPF_N_WANTED] != 0)
            continue;
          self->shared->wanted_pids[pid % WEFT_BPF_N_WANTED] = pid;
          g_array_remove_index_fast (waiting, i);
        }
      if (!visit_tasks (self, threads, error))
        return NULL;
    }
  return g_steal_pointer (&threads);
}

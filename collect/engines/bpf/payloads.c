#include "collect/engines/bpf/payloads.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "collect/kernel/sockets.h"
#include "trace/util/text.h"

#define KERNEL_MINOR_BITS 20
/* Most samples stop at an instruction that no other will; a hot loop is still learned quickly. */
#define SAMPLES_PER_LESSON 8
/* Most processes of a build or a script have ended before they could use a rule. One is taught once it has
 * missed this often, or for this long. */
#define MISSES_BEFORE_LESSONS 64
#define NS_BEFORE_LESSONS (100 * WEFT_NS_PER_MS)
#define N_PUPILS 256

#if defined(__x86_64__)
#define SAVED_PC 16
static const guint8 saved_by_dwarf[WEFT_N_REGISTERS] = {
  10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0
};
#define SAVED(dwarf) saved_by_dwarf[dwarf]
/* The caller's frame pointer and the return address lie at the frame pointer. */
#define FRAME_POINTER_RULE ((WeftUnwindRule){ 16, WEFT_RULE_NO_CFI, .ra_offset = -8, .fp_offset = -16 })
#else
#define SAVED_PC 32
#define SAVED(dwarf) (dwarf)
/* Here a frame record does not give the caller's stack pointer, so the full unwinder must do it. */
#define FRAME_POINTER_RULE ((WeftUnwindRule){ .kind = WEFT_RULE_COMPLEX })
#endif

G_STATIC_ASSERT (WEFT_BPF_MAX_FRAMES <= WEFT_MAX_STACK_DEPTH);

typedef struct
{
  guint64 space_key;
  guint64 first_miss_ns;
  guint n_misses;
} Pupil;

typedef struct
{
  const WeftBpfPayload *payload;
  gsize size;
} Sized;

struct WeftBpfPayloads
{
  WeftSourceContext *context;
  WeftBpfTables *tables;
  WeftKernelStacks *kernel_stacks;
  guint n_samples;
  Pupil pupils[N_PUPILS];
  WeftBacktrace backtrace;
  guint8 memory[WEFT_BPF_MAX_COPY_PAYLOADS * WEFT_BPF_PAYLOAD_BYTES];
};

WeftBpfPayloads *
weft_bpf_payloads_new (WeftSourceContext *context, WeftBpfTables *tables, WeftKernelStacks *kernel_stacks)
{
  WeftBpfPayloads *self = g_new0 (WeftBpfPayloads, 1);

  self->context = context;
  self->tables = tables;
  self->kernel_stacks = kernel_stacks;
  return self;
}

WeftRegisters
weft_bpf_registers (const __u64 words[WEFT_BPF_N_WORDS])
{
  WeftRegisters registers = { words[SAVED_PC], (G_GUINT64_CONSTANT (1) << WEFT_N_REGISTERS) - 1 };

  for (guint i = 0; i < WEFT_N_REGISTERS; i++)
    registers.values[i] = words[SAVED (i)];
  return registers;
}

static void
cache_add (WeftBpfCache *cache, guint64 key, guint64 value)
{
  volatile WeftBpfSet *set = weft_bpf_cache_set (cache, key);

  if (weft_bpf_cache_find (cache, key) == value)
    return;
  set->ways[1].check = set->ways[0].check;
  set->ways[1].value = set->ways[0].value;
  set->ways[0].check = key ^ value;
  set->ways[0].value = value;
}

/* Returns whether the programs can go on from there. */
static gboolean
teach_rule (WeftBpfPayloads *self, const WeftAddressSpace *space, guint64 space_key, guint64 address,
            gboolean is_pc)
{
  WeftBpfRule entry = { weft_unwind_rule_at (space, address, is_pc) };

  if (entry.rule.kind == WEFT_RULE_NO_CFI)
    entry.rule = FRAME_POINTER_RULE;
  /* All zeros would mean that it has not been taught. */
  if (entry.rule.kind == WEFT_RULE_NONE)
    entry.rule.cfa_offset = 1;
  cache_add (&self->tables->rules, weft_bpf_rule_key (space_key, address), entry.bits);
  return entry.rule.kind != WEFT_RULE_COMPLEX;
}

static gboolean
is_worth_teaching (WeftBpfPayloads *self, const WeftBpfEvent *event, guint64 space_key)
{
  Pupil *pupil = &self->pupils[space_key % N_PUPILS];

  /* The count stays with the slot, or two busy processes that share it would keep each other untaught. */
  if (pupil->space_key != space_key)
    {
      const gboolean is_shared = event->time_ns - pupil->first_miss_ns < NS_BEFORE_LESSONS;

      *pupil = (Pupil){ space_key, event->time_ns, is_shared ? pupil->n_misses : 0 };
    }
  if (pupil->n_misses < MISSES_BEFORE_LESSONS && event->time_ns - pupil->first_miss_ns < NS_BEFORE_LESSONS)
    {
      pupil->n_misses++;
      return FALSE;
    }
  return event->type != WEFT_BPF_SAMPLE || self->n_samples++ % SAMPLES_PER_LESSON == 0;
}

static void
unwind (WeftBpfPayloads *self, const WeftAddressSpace *space, const WeftBpfPayload *payload,
        gsize memory_size, gboolean teach)
{
  const WeftBpfRegisters *saved = (const WeftBpfRegisters *) (payload + 1);
  const WeftRegisters registers = weft_bpf_registers (saved->words);
  const WeftStackCopy copy = { registers.values[WEFT_REGISTER_SP], self->memory, memory_size };

  weft_unwind (space, &registers, &copy, &self->backtrace);
  /* The programs' walk can get further than this one, on a stack that is larger than a copy. */
  if (teach)
    teach_rule (self, space, payload->key, saved->missed, saved->missed == registers.pc);
  for (guint i = 0; teach && i < self->backtrace.depth; i++)
    teach = teach_rule (self, space, payload->key, self->backtrace.addresses[i], i == 0);
}

/* Returns whether @stack has all that the @note, which may be NULL, stands for. */
static gboolean
intern (WeftBpfPayloads *self, WeftTask *task, Sized note, WeftStackRef *stack)
{
  if (note.payload != NULL && task->process->managed != NULL
      && weft_runtimes_stack (self->context->runtimes, task, &self->backtrace,
                              (const __u64 *) (note.payload + 1), note.size / sizeof (__u64), stack))
    return TRUE;
  *stack = weft_stacks_intern (self->context->stacks, task->process->space, &self->backtrace);
  return FALSE;
}

static WeftStackRef
read_frames (WeftBpfPayloads *self, WeftTask *task, Sized frames, Sized note)
{
  WeftStackRef stack;

  self->backtrace.cut = (frames.payload->value & WEFT_BPF_WALK_IS_WHOLE) == 0;
  self->backtrace.depth = frames.size / sizeof (guint64);
  memcpy (self->backtrace.addresses, frames.payload + 1, frames.size);
  weft_unwind_trim (task->process->space, &self->backtrace);
  if ((intern (self, task, note, &stack) || (frames.payload->value & WEFT_BPF_WALK_HAS_NOTE) == 0)
      && !stack.is_shortened)
    cache_add (&self->tables->ids, frames.payload->key, stack.id | (stack.whole ? WEFT_BPF_ID_IS_WHOLE : 0));
  return stack;
}

static void
read_detail (WeftBpfPayloads *self, const WeftTask *task, const WeftBpfPayload *payload, gsize size)
{
  if (task->process->managed != NULL
      && weft_runtimes_learn (self->context->runtimes, task, payload->value, payload + 1, size))
    cache_add (&self->tables->ids, payload->key, TRUE);
}

static char *
socket_name (const WeftBpfFile *file)
{
  const char *protocol = file->protocol == IPPROTO_TCP ? "tcp" : file->protocol == IPPROTO_UDP ? "udp" : "ip";

  if (file->family == AF_INET || file->family == AF_INET6)
    return weft_sockets_format_ip (protocol, file->family, file->local, file->local_port, file->peer,
                                   ntohs (file->peer_port));
  if (file->family == AF_UNIX)
    return weft_sockets_format_unix (file->path, file->path_size, file->inode);
  return g_strdup_printf ("socket:[%llu]", file->inode);
}

/* The same text as the descriptor's link in /proc. */
char *
weft_bpf_file_name (const WeftBpfFile *file, WeftFileType *type)
{
  GString *path;

  *type = weft_file_type (file->mode, file->special_device >> KERNEL_MINOR_BITS);
  if (*type == WEFT_FILE_SOCKET)
    return socket_name (file);
  if (*type == WEFT_FILE_PIPE && !file->path_is_whole)
    return g_strdup_printf ("pipe:[%llu]", file->inode);
  if (!file->path_is_whole && file->path_size > 0 && strlen (file->path) + 1 == file->path_size)
    {
      if (file->path[0] != '[' && *type != WEFT_FILE_ANONYMOUS)
        return g_strdup (file->path);
      *type = WEFT_FILE_ANONYMOUS;
      return g_strconcat ("anon_inode:", file->path, NULL);
    }
  path = g_string_new (NULL);
  for (gsize at = 0; at < file->path_size; at += strlen (&file->path[at]) + 1)
    g_string_prepend_c (g_string_prepend (path, &file->path[at]), '/');
  g_string_prepend (path, !file->path_is_whole ? "..." : path->len == 0 ? "/" : "");
  return g_string_free (path, FALSE);
}

static WeftSocketRole
socket_role (const WeftBpfFile *file)
{
  const guint facts = file->socket_facts;

  if ((facts & WEFT_BPF_SOCKET_LISTENS) != 0)
    return WEFT_SOCKET_LISTENING;
  if ((facts & WEFT_BPF_SOCKET_HAS_PEER) != 0)
    return weft_sockets_unix_role ((facts & WEFT_BPF_SOCKET_CHOSE_ADDRESS) != 0,
                                   (facts & WEFT_BPF_SOCKET_PEER_CHOSE_ADDRESS) != 0);
  if ((facts & WEFT_BPF_SOCKET_HAS_BACKLOG) != 0)
    return WEFT_SOCKET_ACCEPTED;
  if ((facts & WEFT_BPF_SOCKET_BOUND_BY_CONNECT) != 0)
    return WEFT_SOCKET_CONNECTED;
  return file->protocol == IPPROTO_TCP
             ? weft_sockets_role_by_ports (file->local_port, ntohs (file->peer_port))
             : WEFT_SOCKET_UNKNOWN;
}

static void
read_file (WeftBpfPayloads *self, const WeftBpfPayload *payload, WeftCall *call)
{
  const WeftBpfFile *file = (const WeftBpfFile *) (payload + 1);
  WeftFileType type;
  g_autofree char *name = weft_bpf_file_name (file, &type);
  WeftDefinitions *definitions = self->context->definitions;
  const guint64 device =
      makedev (file->device >> KERNEL_MINOR_BITS, file->device & ((1u << KERNEL_MINOR_BITS) - 1));
  const gboolean is_client = socket_role (file) == WEFT_SOCKET_CONNECTED;
  const guint32 id =
      type == WEFT_FILE_SOCKET
          ? weft_definitions_socket (definitions, socket_role (file), name, device, file->inode)
          : weft_definitions_file (definitions, type, name, device, file->inode);

  cache_add (&self->tables->ids, payload->key, id | (is_client ? WEFT_BPF_ID_IS_CLIENT : 0));
  call->file = id;
  if (!is_client)
    call->watch = 0;
}

void
weft_bpf_payloads_read (WeftBpfPayloads *self, WeftBpfRing *ring, const WeftBpfEvent *event, WeftTask *task,
                        WeftCall *call)
{
  const WeftAddressSpace *space = task->process->space;
  const WeftBpfPayload *registers = NULL;
  const WeftBpfPayload *payload;
  Sized frames = { 0 }, note = { 0 };
  gsize memory_size = 0;
  gsize size;

  while ((payload = weft_bpf_ring_next_payload (ring, &size)) != NULL)
    if (payload->type == WEFT_BPF_PAYLOAD_FRAMES)
      frames = (Sized){ payload, size };
    else if (payload->type == WEFT_BPF_PAYLOAD_NOTE)
      note = (Sized){ payload, size };
    else if (payload->type == WEFT_BPF_PAYLOAD_DETAIL)
      read_detail (self, task, payload, size);
    else if (payload->type == WEFT_BPF_PAYLOAD_FILE)
      read_file (self, payload, call);
    else if (payload->type == WEFT_BPF_PAYLOAD_KERNEL_FRAMES)
      call->kernel_stack =
          weft_kernel_stacks_intern (self->kernel_stacks, (const guint64 *) (payload + 1),
                                     size / sizeof (guint64), event->type == WEFT_BPF_SWITCH);
    else if (payload->type == WEFT_BPF_PAYLOAD_REGISTERS)
      registers = payload;
    else if (payload->type == WEFT_BPF_PAYLOAD_MEMORY && payload->value >= memory_size
             && payload->value + size <= sizeof self->memory)
      {
        /* A page that could not be read becomes zeros, on which a walk ends as cut. */
        memset (self->memory + memory_size, 0, payload->value - memory_size);
        memcpy (self->memory + payload->value, payload + 1, size);
        memory_size = payload->value + size;
      }
  if (frames.payload != NULL)
    call->stack = read_frames (self, task, frames, note);
  else if (registers != NULL)
    {
      unwind (self, space, registers, memory_size, is_worth_teaching (self, event, registers->key));
      intern (self, task, note, &call->stack);
    }
}

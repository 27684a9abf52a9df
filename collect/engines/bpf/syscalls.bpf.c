/* Times the targets' system calls, and names their descriptors while those still mean the same. */
#include "collect/engines/bpf/describe.bpf.h"
#include "collect/engines/bpf/pieces.bpf.h"
#include "collect/engines/bpf/syscalls-abi.h"

#define N_ARGUMENTS 5
#define MAX_PID_LEVELS 8
#define MAX_MESSAGES 1024
#define MESSAGE_BYTES 64 /* struct mmsghdr */
#define MESSAGE_LENGTH_OFFSET 56
#define MODE_IS_NAMELESS(mode) (((mode) &0170000) == 0010000 || ((mode) &0170000) == 0)
#define ERROR_INTERRUPTED 4
#define ERROR_AGAIN 11
#define FIRST_RESTART_CODE 512

char LICENSE[] SEC ("license") = "Dual MIT/GPL";

WeftSyscallsShared shared;

/* Each thread has its own, since it may be preempted here. */
typedef struct Call
{
  WeftSyscallRule rule; /* no operation outside a call */
  __u64 began_ns;
  __u64 other;
  __u32 descriptor;
  WeftSyscallEvent event;
  char room[WEFT_SYSCALLS_ASKED_BYTES];
} Call;

struct
{
  __uint (type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint (map_flags, BPF_F_NO_PREALLOC);
  __type (key, int);
  __type (value, Call);
} calls SEC (".maps");

struct
{
  __uint (type, BPF_MAP_TYPE_RINGBUF);
} ring SEC (".maps");

__noinline int
id_in_namespace (__u64 pid_address)
{
  const __u32 deepest = BPF_CORE_READ ((struct pid *) pid_address, level);

  for (__u64 level = 0; level < MAX_PID_LEVELS && level <= deepest; level++)
    {
      struct upid *number = (struct upid *) (pid_address + bpf_core_field_offset (struct pid, numbers)
                                             + level * bpf_core_type_size (struct upid));

      if (BPF_CORE_READ (number, ns, ns.inum) == shared.pid_namespace)
        return BPF_CORE_READ (number, nr);
    }
  return 0;
}

/* The marks go by the ids that the collector sees. */
static __always_inline __u32
pid_of (struct task_struct *task)
{
  return shared.pid_namespace == 0 ? task->tgid
                                   : id_in_namespace ((__u64) BPF_CORE_READ (task, group_leader, thread_pid));
}

/* False when the descriptor is not open, or not of the wanted sort. */
__noinline int
describe (WeftBpfFile *out, __u32 fd)
{
  struct task_struct *task = (struct task_struct *) bpf_get_current_task ();
  struct fdtable *table = BPF_CORE_READ (task, files, fdt);
  struct file *file = NULL;
  struct inode *inode;

  if (out == NULL || fd >= BPF_CORE_READ (table, max_fds))
    return false;
  bpf_probe_read_kernel (&file, sizeof file, BPF_CORE_READ (table, fd) + fd);
  inode = BPF_CORE_READ (file, f_inode);
  __builtin_memset (out, 0, offsetof (WeftBpfFile, path));
  out->mode = BPF_CORE_READ (inode, i_mode);
  if (MODE_IS_NAMELESS (out->mode) || MODE_IS_SOCKET (out->mode) != shared.wants_sockets)
    return false;
  out->inode = BPF_CORE_READ (inode, i_ino);
  out->special_device = BPF_CORE_READ (inode, i_rdev);
  if (MODE_IS_SOCKET (out->mode))
    {
      struct socket *socket = BPF_CORE_READ (file, private_data);

      read_socket (out, BPF_CORE_READ (socket, sk));
    }
  else
    read_path (out, file);
  return true;
}

/* A socket with no peer of its own has that of the call. */
static __always_inline void
add_peer (WeftBpfFile *out, __u64 address)
{
  struct
  {
    __u16 family, port;
    __u8 v4[4], v6[16];
  } peer = { 0 };

  if (out->peer_port != 0 || (out->family != FAMILY_INET && out->family != FAMILY_INET6)
      || bpf_probe_read_user (&peer, out->family == FAMILY_INET ? offsetof (typeof (peer), v6) : sizeof peer,
                              (void *) address)
             != 0
      || peer.family != out->family)
    return;
  out->peer_port = peer.port;
  if (peer.family == FAMILY_INET)
    __builtin_memcpy (out->peer, peer.v4, sizeof peer.v4);
  else
    __builtin_memcpy (out->peer, peer.v6, sizeof peer.v6);
}

__noinline int
sum_messages (__u64 array, __u64 n_messages)
{
  __u32 sum = 0;

  for (__u64 i = 0; i < MAX_MESSAGES && i < n_messages; i++)
    {
      __u32 length = 0;

      bpf_probe_read_user (&length, sizeof length,
                           (void *) (array + i * MESSAGE_BYTES + MESSAGE_LENGTH_OFFSET));
      sum += length;
    }
  return sum;
}

static __always_inline void
put (Call *call)
{
  __u64 size = call->event.has_file ? call->event.file.path_size : 0;
  char *path = call->event.file.path;
  long n_asked = 0;

  if (size > sizeof call->event.file.path)
    return;
  if (call->rule.form == WEFT_FORM_PATH)
    n_asked = bpf_probe_read_user_str (path + size, WEFT_SYSCALLS_ASKED_BYTES, (void *) call->other);
  size += offsetof (WeftSyscallEvent, file.path) + (n_asked > 0 ? n_asked : 0);
  /* Or the compiler drops the bound that the verifier needs. */
  asm volatile("" : "+r"(size));
  if (size > sizeof call->event + sizeof call->room
      || bpf_ringbuf_output (&ring, &call->event, size,
                             bpf_ringbuf_query (&ring, BPF_RB_AVAIL_DATA) > shared.wake_bytes
                                 ? BPF_RB_FORCE_WAKEUP
                                 : BPF_RB_NO_WAKEUP)
             != 0)
    __sync_fetch_and_add (&shared.n_lost, 1);
}

static __always_inline __u64
argument (struct pt_regs *regs, __u32 index)
{
  const volatile __u64 all[N_ARGUMENTS] = { regs_argument_0 (regs), regs_argument_1 (regs),
                                            regs_argument_2 (regs), regs_argument_3 (regs),
                                            regs_argument_4 (regs) };

  return index == 0 ? all[0] : index == 1 ? all[1] : index == 2 ? all[2] : index == 3 ? all[3] : all[4];
}

SEC ("tp_btf/sys_enter")
int
on_enter (const __u64 *arguments)
{
  struct pt_regs *regs = (struct pt_regs *) arguments[0];
  struct task_struct *task = bpf_get_current_task_btf ();
  const __u64 number = arguments[1];
  WeftSyscallRule rule;
  Call *call;

  if (number >= WEFT_BPF_MAX_CALLS)
    return 0;
  rule = shared.rules[number];
  if (rule.operation == WEFT_OPERATION_NONE || get_mark (pid_of (task)) == 0 || !regs_are_64_bit (regs))
    return 0;
  call = bpf_task_storage_get (&calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (call == NULL)
    {
      __sync_fetch_and_add (&shared.n_lost, 1);
      return 0;
    }
  call->descriptor = call->event.start = argument (regs, rule.descriptor);
  call->other = call->event.size = argument (regs, rule.other);
  call->event.has_file = false;
  if (rule.operation == WEFT_OPERATION_UNMAP)
    call->other = task->mm->exec_vm;
  else if (rule.operation != WEFT_OPERATION_OPEN)
    {
      call->event.has_file = describe (&call->event.file, call->descriptor);
      if (!call->event.has_file && rule.form != WEFT_FORM_COPY)
        rule.operation = WEFT_OPERATION_NONE;
    }
  call->rule = rule;
  call->began_ns = bpf_ktime_get_ns ();
  return 0;
}

static __always_inline void
finish_transfer (Call *call, __s64 result)
{
  WeftSyscallEvent *event = &call->event;
  const __u8 form = call->rule.form;
  __u64 address = form == WEFT_FORM_ADDRESS ? call->other : 0;

  if (form == WEFT_FORM_MESSAGE || (form == WEFT_FORM_MESSAGES && result == 1))
    bpf_probe_read_user (&address, sizeof address, (void *) call->other);
  if (form == WEFT_FORM_MESSAGES && result > 0)
    event->result = (__u32) sum_messages (call->other, result);
  /* A receive that fails, or is from a stream, leaves the address as it was. */
  if (address != 0 && (event->operation != WEFT_OPERATION_READ || result > 0))
    add_peer (&event->file, address);
  if (event->has_file)
    put (call);
  if (form != WEFT_FORM_COPY)
    return;
  event->operation = WEFT_OPERATION_WRITE;
  event->has_file = describe (&event->file, call->other);
  if (event->has_file)
    put (call);
}

static __always_inline void
finish (Call *call, struct task_struct *task, __s64 result)
{
  WeftSyscallEvent *event = &call->event;

  event->time_ns = bpf_ktime_get_ns ();
  event->latency_ns = event->time_ns - call->began_ns;
  event->tid =
      shared.pid_namespace == 0 ? task->pid : id_in_namespace ((__u64) BPF_CORE_READ (task, thread_pid));
  event->result = result;
  if (event->operation == WEFT_OPERATION_UNMAP)
    {
      event->result = call->other - task->mm->exec_vm;
      if (event->result > 0)
        put (call);
      return;
    }
  if (result >= 0 && (event->operation == WEFT_OPERATION_OPEN || event->operation == WEFT_OPERATION_ACCEPT))
    event->has_file = describe (&event->file, result);
  else if (event->operation == WEFT_OPERATION_CONNECT)
    event->has_file = describe (&event->file, call->descriptor);
  if (event->operation == WEFT_OPERATION_OPEN && result < 0)
    put (call);
  else
    finish_transfer (call, result);
}

SEC ("tp_btf/sys_exit")
int
on_return (const __u64 *arguments)
{
  struct task_struct *task = bpf_get_current_task_btf ();
  const __s64 result = (__s64) arguments[1];
  Call *call = bpf_task_storage_get (&calls, task, NULL, 0);

  if (call == NULL || call->rule.operation == WEFT_OPERATION_NONE)
    return 0;
  call->event.operation = call->rule.operation;
  call->rule.operation = WEFT_OPERATION_NONE;
  /* These did nothing, and will be tried again. */
  if (result != -ERROR_AGAIN && result != -ERROR_INTERRUPTED && result > -FIRST_RESTART_CODE)
    finish (call, task, result);
  return 0;
}

/* Every new process passes here, so this also clears the mark of a target whose pid is being reused. */
SEC ("tp_btf/task_newtask")
int
on_new_task (const __u64 *arguments)
{
  struct task_struct *task = (struct task_struct *) arguments[0];

  if (task->pid == task->tgid)
    set_mark (pid_of (task), get_mark (pid_of (bpf_get_current_task_btf ())));
  set_mark (0, 0);
  return 0;
}

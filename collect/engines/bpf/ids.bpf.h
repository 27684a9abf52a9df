/* The ids of tasks in the collector's pid namespace. */
#pragma once

#include "collect/engines/bpf/output.bpf.h"

/* A task gives up its ids in a pid namespace before its last switch. */
struct
{
  __uint (type, BPF_MAP_TYPE_LRU_HASH);
  __uint (max_entries, 4096);
  __type (key, __u32);
  __type (value, __u32);
} exiting SEC (".maps");

__noinline int
id_in_namespace (__u64 pid_address, __u32 global_id)
{
  struct pid *pid = (struct pid *) pid_address;
  const __u32 level = shared.pid_level;
  const __u32 *remembered = pid == NULL ? bpf_map_lookup_elem (&exiting, &global_id) : NULL;
  struct upid *number = (struct upid *) (pid_address + bpf_core_field_offset (struct pid, numbers)
                                         + (__u64) level * bpf_core_type_size (struct upid));

  if (remembered != NULL)
    return *remembered;
  if (BPF_CORE_READ (pid, level) < level || (__u64) BPF_CORE_READ (number, ns) != shared.pid_namespace)
    return 0;
  return BPF_CORE_READ (number, nr);
}

/* As the collector sees it; 0 for a task outside its pid namespace. */
static __always_inline __u32
id_of (struct task_struct *task)
{
  return shared.pid_level == 0 ? task->pid
                               : id_in_namespace ((__u64) BPF_CORE_READ (task, thread_pid), task->pid);
}

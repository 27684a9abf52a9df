/* Says what a descriptor refers to at the moment of the wait; a moment later it may be another file. */
#pragma once

#include "collect/engines/bpf/turns.bpf.h"

static __always_inline struct sock *
sock_of (struct file *file)
{
  struct socket *socket = BPF_CORE_READ (file, private_data);

  return BPF_CORE_READ (socket, sk);
}

/* Gives the event the file at @file_address. The key covers whatever its name and role are made of. */
__noinline int
add_file (Cpu *cpu, __u64 file_address, __u32 wants_input)
{
  struct file *file = (struct file *) file_address;
  struct inode *inode = BPF_CORE_READ (file, f_inode);
  struct dentry *dentry = BPF_CORE_READ (file, f_path.dentry);
  const __u64 number = BPF_CORE_READ (inode, i_ino);
  const __u16 mode = BPF_CORE_READ (inode, i_mode);
  __u64 key = weft_bpf_mix (weft_bpf_mix (number, (__u64) dentry), (__u64) inode);
  struct sock *sock = NULL;
  __u64 known;

  if (cpu == NULL)
    return 0;
  if (MODE_IS_SOCKET (mode))
    {
      sock = sock_of (file);
      key = weft_bpf_mix (key, BPF_CORE_READ (sock, __sk_common.skc_dport));
      key = weft_bpf_mix (key, BPF_CORE_READ (sock, __sk_common.skc_state));
    }
  else
    {
      __u64 name_start = 0;

      /* The names of eventfds and their kin have no hash. */
      bpf_probe_read_kernel (&name_start, sizeof name_start, BPF_CORE_READ (dentry, d_name.name));
      key = weft_bpf_mix (weft_bpf_mix (key, name_start), BPF_CORE_READ (dentry, d_name.hash_len));
      key = weft_bpf_mix (key, (__u64) BPF_CORE_READ (dentry, d_parent));
    }
  known = find_cached (TABLE (ids), key);
  cpu->event.file = (__u32) known;
  if (sock != NULL && (known == 0 || (known & WEFT_BPF_ID_IS_CLIENT) != 0))
    cpu->event.watch = find_turn ((__u64) sock, wants_input);
  if (cpu->event.file != 0)
    return 0;

  __builtin_memset (&cpu->file, 0, offsetof (WeftBpfFile, path));
  cpu->file.inode = number;
  cpu->file.mode = mode;
  cpu->file.device = BPF_CORE_READ (inode, i_sb, s_dev);
  cpu->file.special_device = BPF_CORE_READ (inode, i_rdev);
  if (sock != NULL)
    read_socket (&cpu->file, sock);
  else
    read_path (&cpu->file, file);
  cpu->event.flags |= WEFT_BPF_FILE_IN_PAYLOADS;
  return put_payload (cpu, WEFT_BPF_PAYLOAD_FILE, key, 0, offsetof (WeftBpfFile, path) + cpu->file.path_size);
}

static __always_inline struct file *
file_at (struct task_struct *task, __u32 fd)
{
  struct fdtable *table = task->files->fdt;
  __u64 file = 0;

  if (fd < table->max_fds)
    bpf_probe_read_kernel (&file, sizeof file, BPF_CORE_READ (table, fd) + fd);
  return (struct file *) file;
}

static __always_inline void
add_descriptor (Cpu *cpu, struct task_struct *task, __u32 fd, bool wants_input)
{
  struct file *file = file_at (task, fd);

  if (file != NULL)
    add_file (cpu, (__u64) file, wants_input);
}

/* Reads the path of an open file, or the addresses of a socket. */
#pragma once

#include "collect/engines/bpf/abi.h"
#include "collect/engines/bpf/kernel.bpf.h"

#define MAX_PATH_STEPS 40
#define MODE_IS_SOCKET(mode) (((mode) &0170000) == 0140000)
#define MODE_IS_REGULAR(mode) (((mode) &0170000) == 0100000)
#define FAMILY_UNIX 1
#define FAMILY_INET 2
#define FAMILY_INET6 10
#define PROTOCOL_TCP 6
#define AUTOBIND_BYTES 6

/* Moves one step towards the root, adding a component. False at the end. */
__noinline int
climb (WeftBpfFile *out, __u64 *dentry_address, __u64 *mount_address)
{
  struct dentry *dentry;
  struct dentry *parent;
  struct mount *mount;
  __u64 used;
  long size;

  if (out == NULL || dentry_address == NULL || mount_address == NULL)
    return false;
  dentry = (struct dentry *) *dentry_address;
  mount = (struct mount *) *mount_address;
  if (dentry == BPF_CORE_READ (mount, mnt.mnt_root))
    {
      *dentry_address = (__u64) BPF_CORE_READ (mount, mnt_mountpoint);
      *mount_address = (__u64) BPF_CORE_READ (mount, mnt_parent);
      out->path_is_whole = *mount_address == (__u64) mount;
      return !out->path_is_whole;
    }
  used = out->path_size;
  if (used >= WEFT_BPF_PATH_BYTES)
    return false;
  size = bpf_probe_read_kernel_str (&out->path[used], WEFT_BPF_COMPONENT_BYTES,
                                    BPF_CORE_READ (dentry, d_name.name));
  parent = BPF_CORE_READ (dentry, d_parent);
  out->path_size += size > 0 ? size : 0;
  *dentry_address = (__u64) parent;
  return size > 0 && parent != dentry;
}

static __always_inline void
read_path (WeftBpfFile *out, struct file *file)
{
  __u64 dentry = (__u64) BPF_CORE_READ (file, f_path.dentry);
  __u64 mount = (__u64) BPF_CORE_READ (file, f_path.mnt) - bpf_core_field_offset (struct mount, mnt);

  for (int i = 0; i < MAX_PATH_STEPS; i++)
    if (!climb (out, &dentry, &mount))
      break;
}

/* The kernel's own choice is an abstract name of five hexadecimal digits. */
static __always_inline bool
is_chosen_address (struct unix_address *address)
{
  char start[2] = { 0 };

  if (address == NULL)
    return false;
  bpf_core_read (start, sizeof start, &address->name[0].sun_path);
  return BPF_CORE_READ (address, len) != sizeof (unsigned short) + AUTOBIND_BYTES || start[0] != '\0'
         || start[1] > 'f';
}

static __always_inline void
read_unix_address (WeftBpfFile *out, struct unix_sock *sock)
{
  struct unix_sock *peer = (struct unix_sock *) BPF_CORE_READ (sock, peer);
  struct unix_address *address = BPF_CORE_READ (sock, addr);
  struct unix_address *peer_address = BPF_CORE_READ (peer, addr);
  __u64 size;

  out->socket_facts |= (peer != NULL ? WEFT_BPF_SOCKET_HAS_PEER : 0)
                       | (is_chosen_address (address) ? WEFT_BPF_SOCKET_CHOSE_ADDRESS : 0)
                       | (is_chosen_address (peer_address) ? WEFT_BPF_SOCKET_PEER_CHOSE_ADDRESS : 0);
  if (address == NULL)
    address = peer_address;
  size = BPF_CORE_READ (address, len) - sizeof (unsigned short);
  if (size <= WEFT_BPF_COMPONENT_BYTES && bpf_core_read (out->path, size, &address->name[0].sun_path) == 0)
    out->path_size = size;
}

static __always_inline void
read_tcp_origin (WeftBpfFile *out, struct sock *sock)
{
  if (BPF_CORE_READ (sock, sk_max_ack_backlog) != 0)
    out->socket_facts |= WEFT_BPF_SOCKET_HAS_BACKLOG;
  if (BPF_CORE_READ ((struct tcp_sock *) sock, inet_conn.icsk_bind_hash, fastreuse) < 0)
    out->socket_facts |= WEFT_BPF_SOCKET_BOUND_BY_CONNECT;
}

static __always_inline void
read_socket (WeftBpfFile *out, struct sock *sock)
{
  out->family = BPF_CORE_READ (sock, __sk_common.skc_family);
  out->protocol = BPF_CORE_READ (sock, sk_protocol);
  out->local_port = BPF_CORE_READ (sock, __sk_common.skc_num);
  out->peer_port = BPF_CORE_READ (sock, __sk_common.skc_dport);
  out->socket_facts = BPF_CORE_READ (sock, __sk_common.skc_state) == TCP_LISTEN ? WEFT_BPF_SOCKET_LISTENS : 0;
  if (out->protocol == PROTOCOL_TCP && (out->family == FAMILY_INET || out->family == FAMILY_INET6))
    read_tcp_origin (out, sock);
  if (out->family == FAMILY_INET)
    {
      bpf_core_read (out->local, sizeof (__u32), &sock->__sk_common.skc_rcv_saddr);
      bpf_core_read (out->peer, sizeof (__u32), &sock->__sk_common.skc_daddr);
    }
  else if (out->family == FAMILY_INET6 && bpf_core_field_exists (sock->__sk_common.skc_v6_daddr))
    {
      bpf_core_read (out->local, sizeof out->local, &sock->__sk_common.skc_v6_rcv_saddr);
      bpf_core_read (out->peer, sizeof out->peer, &sock->__sk_common.skc_v6_daddr);
    }
  else if (out->family == FAMILY_UNIX && bpf_core_type_exists (struct unix_sock))
    read_unix_address (out, (struct unix_sock *) sock);
}

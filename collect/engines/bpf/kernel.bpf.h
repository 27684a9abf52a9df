/* The kernel's structures, as far as Weft reads them. libbpf finds each field in the running kernel's BTF. It
 * searches all of that, for over a millisecond, for each type at which an access begins. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define TASK_INTERRUPTIBLE 0x1
#define TASK_FROZEN 0x8000 /* from 6.1 */
#define PF_EXITING 0x4
#define PF_SIGNALED 0x400
#define PF_FROZEN 0x10000 /* until 6.1 */
#define JOBCTL_TRAP_FREEZE (1 << 23)
#define TCP_SYN_SENT 2
#define TCP_LISTEN 10
#define NET_RX_SOFTIRQ 3

/* The layout of these is part of the kernel's interface. */
#if defined(__TARGET_ARCH_x86_64)
struct pt_regs
{
  unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip, cs, flags, sp;
};
#endif
struct bpf_iter_meta
{
  struct seq_file *seq;
};
struct bpf_iter__task
{
  struct bpf_iter_meta *meta;
  struct task_struct *task;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#if defined(__TARGET_ARCH_x86_64)
struct thread_struct
{
  unsigned long fsbase;
};
#else
struct pt_regs
{
  __u64 regs[31], sp, pc, pstate, orig_x0;
  __s32 syscallno;
};
struct thread_struct
{
  struct
  {
    unsigned long tp_value;
  } uw;
};
#endif

struct ns_common
{
  unsigned int inum;
};
struct pid_namespace
{
  struct ns_common ns;
};
struct upid
{
  int nr;
  struct pid_namespace *ns;
};
struct pid
{
  unsigned int level;
  struct upid numbers[1];
};
struct mm_struct
{
  unsigned long start_stack, exec_vm, arg_start, arg_end;
};

struct qstr
{
  __u64 hash_len;
  const unsigned char *name;
};
struct dentry
{
  struct dentry *d_parent;
  struct qstr d_name;
};
struct vfsmount
{
  struct dentry *mnt_root;
};
struct mount
{
  struct mount *mnt_parent;
  struct dentry *mnt_mountpoint;
  struct vfsmount mnt;
};
struct path
{
  struct vfsmount *mnt;
  struct dentry *dentry;
};
struct super_block
{
  __u32 s_dev;
};
struct inode
{
  unsigned short i_mode;
  unsigned long i_ino;
  __u32 i_rdev;
  struct super_block *i_sb;
};
struct file
{
  struct path f_path;
  struct inode *f_inode;
  void *private_data;
};
struct fdtable
{
  unsigned int max_fds;
  struct file **fd;
};
struct files_struct
{
  struct fdtable *fdt;
};

struct in6_addr
{
};
struct sock_common
{
  __u32 skc_daddr, skc_rcv_saddr;
  __u16 skc_dport, skc_num;
  unsigned short skc_family;
  unsigned char skc_state;
  struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};
struct refcount_struct
{
};
struct sock
{
  struct sock_common __sk_common;
  __u16 sk_protocol;
  __u32 sk_max_ack_backlog;
  struct refcount_struct sk_wmem_alloc;
};
struct inet_bind_bucket
{
  signed char fastreuse;
};
struct inet_connection_sock
{
  struct inet_bind_bucket *icsk_bind_hash;
  struct
  {
    __u32 lrcvtime;
  } icsk_ack;
};
struct tcp_sock
{
  struct inet_connection_sock inet_conn;
  __u32 lsndtime, rcv_tstamp, srtt_us, data_segs_in, data_segs_out, snd_una, write_seq, snd_wl1, rcv_nxt;
};
struct socket
{
  struct sock *sk;
};
struct sockaddr_un
{
  char sun_path[108];
};
struct unix_address
{
  int len;
  struct sockaddr_un name[0];
};
struct unix_sock
{
  struct unix_address *addr;
  struct sock *peer;
};

struct rb_node
{
  struct rb_node *rb_right, *rb_left;
};
struct rb_root
{
  struct rb_node *rb_node;
};
struct rb_root_cached
{
  struct rb_root rb_root;
};
struct eventpoll
{
  struct rb_root_cached rbr;
};
struct epoll_filefd
{
  struct file *file;
  int fd;
};
struct epoll_event
{
  __u32 events;
};
struct epitem
{
  struct rb_node rbn;
  struct epoll_filefd ffd;
  struct eppoll_entry *pwqlist;
  struct eventpoll *ep;
  struct epoll_event event;
};

struct rq
{
  __u64 clock;
};
struct cfs_rq
{
  struct rq *rq;
};
struct sched_entity
{
  struct cfs_rq *cfs_rq;
};
struct sched_info
{
  unsigned long long run_delay, last_arrival, last_queued;
};
struct task_io_accounting
{
  __u64 syscr, syscw;
};
struct thread_info
{
  unsigned long flags;
  __u32 cpu;
};
struct task_struct
{
  struct thread_info thread_info;
  unsigned int __state, flags;
  unsigned int on_cpu;
  int pid, tgid;
  struct sched_entity se;
  struct sched_info sched_info;
  struct mm_struct *mm;
  struct task_struct *group_leader;
  struct pid *thread_pid;
  __u64 start_time, self_exec_id;
  char comm[16];
  struct files_struct *files;
  unsigned long jobctl;
  struct task_io_accounting ioac;
  struct thread_struct thread;
};
/* Until 5.16. */
struct task_struct___own_cpu
{
  unsigned int cpu;
};

#pragma clang attribute pop

/* Reading the registers that a thread left user mode with. */
#if defined(__TARGET_ARCH_x86_64)
#define USER_CODE_64 0x33
#define SAVED_WORDS 21
#define FUTEX_CALL 202
#define EXIT_GROUP_CALL 231
/* TIF_NEED_FPU_LOAD, before 6.18 and since. Each leaves the other's bit unused. */
#define FLAGS_UNTIL_USER_MODE (1 << 14 | 1 << 19)
#define regs_are_64_bit(regs) ((__u16) (regs)->cs == USER_CODE_64)
#define regs_pc(regs) ((regs)->ip)
#define regs_fp(regs) ((regs)->bp)
#define regs_lr(regs) 0
#define regs_task(regs) 0
#define regs_call(regs) ((int) (regs)->orig_ax)
#define regs_argument_0(regs) ((regs)->di)
#define regs_argument_1(regs) ((regs)->si)
#define regs_argument_2(regs) ((regs)->dx)
#define regs_argument_3(regs) ((regs)->r10)
#define regs_argument_4(regs) ((regs)->r8)
#define task_thread_pointer(task) ((task)->thread.fsbase)
#define without_authentication_code(address) (address)
#define SAMPLED_PC_WORD 16
#else
#define PSR_MODE32_BIT 0x10
#define SAVED_WORDS 34
#define FUTEX_CALL 98
#define EXIT_GROUP_CALL 94
/* TIF_FOREIGN_FPSTATE and, for rseq, TIF_NOTIFY_RESUME, wherever a version has them. A switch may set
 * neither. */
#define FLAGS_UNTIL_USER_MODE (1 << 2 | 1 << 3 | 1 << 4)
#define regs_are_64_bit(regs) (((regs)->pstate & PSR_MODE32_BIT) == 0)
#define regs_pc(regs) ((regs)->pc)
#define regs_fp(r) ((r)->regs[29])
#define regs_lr(r) ((r)->regs[30])
#define regs_task(r) ((r)->regs[28])
#define regs_call(regs) ((regs)->syscallno)
#define regs_argument_0(regs) ((regs)->orig_x0)
#define regs_argument_1(r) ((r)->regs[1])
#define regs_argument_2(r) ((r)->regs[2])
#define regs_argument_3(r) ((r)->regs[3])
#define regs_argument_4(r) ((r)->regs[4])
#define task_thread_pointer(task) ((task)->thread.uw.tp_value)
#define without_authentication_code(address) ((address) &shared.address_mask)
#define SAMPLED_PC_WORD 32
#endif

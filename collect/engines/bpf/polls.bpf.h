/* Looks at a few of the descriptors that a poll, select or epoll wait watches. It takes no lock, so a set
 * that another thread is changing may be misread; no read can fault. */
#pragma once

#include "collect/engines/bpf/files.bpf.h"

#define POLL_INPUT 0x41 /* POLLIN and POLLRDNORM */
#define WORD_BITS 64
#define MAX_SELECT_WORDS 16 /* of an fd_set */

static __always_inline WeftWatchedKind
kind_of (struct file *file)
{
  struct sock *sock;
  struct unix_sock *peer;
  __u16 family;

  if (file == NULL)
    return WEFT_WATCHED_UNKNOWN;
  if (!MODE_IS_SOCKET (BPF_CORE_READ (file, f_inode, i_mode)))
    return WEFT_WATCHED_PLUMBING;
  sock = sock_of (file);
  if (BPF_CORE_READ (sock, __sk_common.skc_state) == TCP_LISTEN)
    return WEFT_WATCHED_LISTENER;
  family = BPF_CORE_READ (sock, __sk_common.skc_family);
  if (family == FAMILY_INET || family == FAMILY_INET6)
    return BPF_CORE_READ (sock, __sk_common.skc_dport) != 0 ? WEFT_WATCHED_CONNECTION
                                                            : WEFT_WATCHED_OTHER_SOCKET;
  if (family != FAMILY_UNIX)
    return WEFT_WATCHED_OTHER_SOCKET;
  if (!bpf_core_type_exists (struct unix_sock))
    return WEFT_WATCHED_UNKNOWN;
  peer = (struct unix_sock *) BPF_CORE_READ ((struct unix_sock *) sock, peer);
  if (peer == NULL)
    return WEFT_WATCHED_OTHER_SOCKET;
  return BPF_CORE_READ ((struct unix_sock *) sock, addr) != NULL || BPF_CORE_READ (peer, addr) != NULL
             ? WEFT_WATCHED_CONNECTION
             : WEFT_WATCHED_PLUMBING;
}

static __always_inline void
count_descriptor (WeftBpfSurvey *survey, __s32 fd, bool wants_input)
{
  struct file *file = file_at (bpf_get_current_task_btf (), fd);

  weft_tally_add (&survey->tally, kind_of (file), (__u64) file, fd, wants_input);
}

/* Each of the three steps looks at one more entry, and is false once that is enough. */
__noinline int
step_poll (WeftBpfSurvey *survey, __u64 address)
{
  struct
  {
    __s32 fd;
    __u16 events, results;
  } entry;

  if (survey == NULL || bpf_probe_read_user (&entry, sizeof entry, (const void *) address) != 0)
    return false;
  if (entry.fd >= 0)
    count_descriptor (survey, entry.fd, (entry.events & POLL_INPUT) != 0);
  return !weft_tally_serves_many (&survey->tally);
}

static __always_inline void
survey_poll (WeftBpfSurvey *survey, __u64 entries, __u32 n_entries)
{
  for (__u32 i = 0; i < n_entries; i++)
    if (i == WEFT_MAX_WATCHED || !step_poll (survey, entries + i * sizeof (__u64)))
      {
        survey->tally.is_partial = true;
        return;
      }
}

static __always_inline __u64
read_set_word (WeftBpfSurvey *survey, __u64 set)
{
  const __u32 n_left = survey->select.n_bits - survey->select.n_read;
  __u64 word = 0;

  if (set != 0
      && bpf_probe_read_user (&word, sizeof word, (const void *) (set + survey->select.n_read / 8)) != 0)
    survey->tally.is_partial = true;
  return n_left < WORD_BITS ? word & ((1ULL << n_left) - 1) : word;
}

/* Or at one more word of the sets. */
__noinline int
step_select (WeftBpfSurvey *survey)
{
  __u64 bit;

  if (survey == NULL)
    return false;
  if (survey->select.wanted == 0)
    {
      if (survey->select.n_read >= survey->select.n_bits)
        return false;
      survey->select.inputs = read_set_word (survey, survey->select.sets[0]);
      survey->select.wanted = survey->select.inputs | read_set_word (survey, survey->select.sets[1])
                              | read_set_word (survey, survey->select.sets[2]);
      survey->select.n_read += WORD_BITS;
      return true;
    }
  bit = survey->select.wanted & -survey->select.wanted;
  survey->select.wanted ^= bit;
  count_descriptor (survey, survey->select.n_read - WORD_BITS + __builtin_popcountll (bit - 1),
                    (survey->select.inputs & bit) != 0);
  return !weft_tally_serves_many (&survey->tally);
}

static __always_inline void
survey_select (WeftBpfSurvey *survey, struct pt_regs *regs)
{
  survey->select.sets[0] = regs_argument_1 (regs);
  survey->select.sets[1] = regs_argument_2 (regs);
  survey->select.sets[2] = regs_argument_3 (regs);
  survey->select.n_bits = regs_argument_0 (regs);
  survey->select.n_read = survey->select.wanted = 0;
  for (int i = 0; i <= WEFT_MAX_WATCHED + MAX_SELECT_WORDS; i++)
    if (!step_select (survey))
      return;
  survey->tally.is_partial = true;
}

static __always_inline void
push_node (WeftBpfSurvey *survey, struct rb_node *node)
{
  if (node != NULL)
    survey->epoll.pending[survey->epoll.n_pending++ % WEFT_BPF_MAX_PENDING] = (__u64) node;
}

__noinline int
step_epoll (WeftBpfSurvey *survey)
{
  struct rb_node *node;
  struct epitem *item;
  struct file *file;
  WeftWatchedKind kind;

  if (survey == NULL || survey->epoll.n_pending == 0)
    return false;
  node = (struct rb_node *) survey->epoll.pending[--survey->epoll.n_pending % WEFT_BPF_MAX_PENDING];
  item = (struct epitem *) ((__u64) node - bpf_core_field_offset (struct epitem, rbn));
  file = BPF_CORE_READ (item, ffd.file);
  kind = kind_of (file);
  if (kind == WEFT_WATCHED_UNKNOWN)
    survey->tally.is_partial = true;
  else if (kind != WEFT_WATCHED_PLUMBING)
    {
      WeftBpfWitness *witness = &survey->epoll.crowd.witnesses[0];

      if (survey->tally.n_sockets != 0)
        witness++;
      *witness = (WeftBpfWitness){ (__u64) item, (__u64) file };
      weft_tally_add (&survey->tally, kind, (__u64) file, BPF_CORE_READ (item, ffd.fd),
                      (BPF_CORE_READ (item, event.events) & POLL_INPUT) != 0);
      if (weft_tally_serves_many (&survey->tally))
        return false;
    }
  push_node (survey, BPF_CORE_READ (item, rbn.rb_left));
  push_node (survey, BPF_CORE_READ (item, rbn.rb_right));
  return true;
}

/* An item that has left its set is on no wait queue, and its memory may hold another by now. */
static __always_inline bool
is_still_in_set (const WeftBpfWitness *witness, struct eventpoll *set)
{
  struct epitem *item = (struct epitem *) witness->item;

  return BPF_CORE_READ (item, pwqlist) != NULL && BPF_CORE_READ (item, ep) == set
         && (__u64) BPF_CORE_READ (item, ffd.file) == witness->file;
}

static __always_inline void
survey_epoll (WeftBpfSurvey *survey, struct file *file)
{
  struct eventpoll *set = BPF_CORE_READ (file, private_data);
  WeftBpfCrowd *known = &survey->crowds[weft_bpf_mix (0, (__u64) set) % WEFT_BPF_N_CROWDS];

  /* Another thread may add to an empty set, so waiting on one is no sleep. */
  survey->tally.has_descriptor = true;
  if (!bpf_core_field_exists (struct epitem, ffd.file) || set == NULL)
    return;
  if (known->set == (__u64) set && is_still_in_set (&known->witnesses[0], set)
      && is_still_in_set (&known->witnesses[1], set))
    {
      survey->tally.n_sockets = survey->tally.n_connections = 2;
      return;
    }
  survey->epoll.n_pending = 0;
  push_node (survey, BPF_CORE_READ (set, rbr.rb_root.rb_node));
  for (int i = 0; i < WEFT_MAX_WATCHED; i++)
    if (!step_epoll (survey))
      break;
  if (survey->epoll.n_pending != 0)
    survey->tally.is_partial = true;
  survey->epoll.crowd.set = (__u64) set;
  if (weft_tally_serves_many (&survey->tally))
    *known = survey->epoll.crowd;
}

/* Gives the event what the current task's call watches. */
__noinline int
add_watched (Cpu *cpu, __u32 need)
{
  struct task_struct *task = bpf_get_current_task_btf ();
  struct pt_regs *regs = (struct pt_regs *) bpf_task_pt_regs (task);
  WeftTally *tally;

  if (cpu == NULL)
    return 0;
  tally = &cpu->survey.tally;
  *tally = (WeftTally){ 0 };
  if (need == WEFT_BPF_NEEDS_POLL)
    survey_poll (&cpu->survey, regs_argument_0 (regs), regs_argument_1 (regs));
  else if (need == WEFT_BPF_NEEDS_SELECT)
    {
      cpu->event.timeout = regs_argument_4 (regs);
      survey_select (&cpu->survey, regs);
    }
  else
    {
      cpu->event.timeout = regs_argument_3 (regs);
      survey_epoll (&cpu->survey, file_at (task, regs_argument_0 (regs)));
    }
  cpu->event.file = 0;
  cpu->event.watch = weft_tally_facts (tally);
  if (weft_tally_has_file (tally))
    add_file (cpu, tally->socket, tally->wants_input);
  return 0;
}

/* For the task iterator, which cannot read the arguments of a poll or a select from another task's memory. */
static __always_inline void
survey_thread (WeftBpfThread *thread, struct task_struct *task)
{
  const WeftBpfNeed need = needs_of_call ((__u32) thread->call);
  WeftTally *tally = &shared.survey.tally;
  struct file *file;

  thread->watched_fd = -1;
  if (need != WEFT_BPF_NEEDS_EPOLL && need != WEFT_BPF_NEEDS_INPUT)
    return;
  file = file_at (task, thread->arguments[0]);
  if (need == WEFT_BPF_NEEDS_INPUT)
    {
      if (MODE_IS_SOCKET (BPF_CORE_READ (file, f_inode, i_mode)))
        thread->watch = find_turn ((__u64) sock_of (file), true);
      return;
    }
  *tally = (WeftTally){ 0 };
  survey_epoll (&shared.survey, file);
  thread->watch = weft_tally_facts (tally);
  /* An item outlives its descriptor if the file has another. */
  if (weft_tally_has_file (tally) && (__u64) file_at (task, tally->fd) == tally->socket)
    {
      thread->watched_fd = tally->fd;
      thread->watch = find_turn ((__u64) sock_of ((struct file *) tally->socket), tally->wants_input);
    }
}

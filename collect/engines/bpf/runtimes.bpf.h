/* Runs the BPF part of a process's runtime. collect/runtimes/ops.h says what a part does. */
#pragma once

#include "collect/engines/bpf/ids.bpf.h"
#include "collect/runtimes/cpython/part.bpf.h"
#include "collect/runtimes/go/part.bpf.h"
#include "collect/runtimes/hotspot/part.bpf.h"
#include "collect/runtimes/postgresql/part.bpf.h"

#define DETAILS_PER_CALL 16

/* By the pid as the collector sees it. */
struct
{
  __uint (type, BPF_MAP_TYPE_HASH);
  __uint (max_entries, WEFT_BPF_MAX_SETUPS);
  __type (key, __u32);
  __type (value, WeftRuntimeSetup);
} setups SEC (".maps");

struct
{
  __uint (type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint (max_entries, 1);
  __type (key, __u32);
  __type (value, WeftNote);
} notes SEC (".maps");

static __always_inline void
part_take_note (WeftNote *note)
{
  switch (note->setup.part)
    {
    case WEFT_PART_OF_CPYTHON:
      cpython_take_note (note);
      break;
    case WEFT_PART_OF_HOTSPOT:
      hotspot_take_note (note);
      break;
    case WEFT_PART_OF_GO:
      go_take_note (note);
      break;
    }
}

static __always_inline __u64
part_detail_key (WeftNote *note, __u64 index)
{
  switch (note->setup.part)
    {
    case WEFT_PART_OF_CPYTHON:
      return cpython_detail_key (note, index);
    }
  return 0;
}

/* Fills the note's `detail`. Returns its size, or 0. */
static __always_inline __u64
part_copy_detail (WeftNote *note, __u64 index)
{
  switch (note->setup.part)
    {
    case WEFT_PART_OF_CPYTHON:
      return cpython_copy_detail (note, index);
    case WEFT_PART_OF_HOTSPOT:
      return (__u32) hotspot_copy_detail (note);
    }
  return 0;
}

/* @futex is the word that the thread waits on, or 0. Returns whether it has anything to say. */
static __always_inline bool
part_read_wait (WeftNote *note, __u64 futex, __u64 words[WEFT_WAIT_WORDS])
{
  switch (note->setup.part)
    {
    case WEFT_PART_OF_CPYTHON:
      return cpython_read_wait (note, futex, words);
    case WEFT_PART_OF_POSTGRESQL:
      return postgresql_read_wait (note, words);
    case WEFT_PART_OF_HOTSPOT:
      return hotspot_read_wait (note, futex, words);
    }
  return false;
}

static __always_inline WeftRuntimeSetup *
find_setup (struct task_struct *task)
{
  if (!shared.has_setups)
    return NULL;
  return bpf_map_lookup_elem (&setups,
                              &(__u32){ shared.pid_level == 0 ? task->tgid : id_of (task->group_leader) });
}

/* The note has the setup of the last event on this CPU, which is mostly of the same process. */
static __always_inline bool
bring_setup (WeftNote *note, struct task_struct *task)
{
  const __u64 space =
      weft_note_mix (weft_note_mix (task->group_leader->start_time, task->self_exec_id), task->tgid);
  const __u32 n_published = *(volatile __u32 *) &shared.has_setups;
  const WeftRuntimeSetup *setup;

  if (note->space == space && note->setups == n_published)
    return true;
  setup = find_setup (task);
  if (setup == NULL || bpf_probe_read_kernel (&note->setup, sizeof *setup, setup) != 0)
    return false;
  note->space = space;
  note->setups = n_published;
  return true;
}

/* An empty note for the current @task, or NULL if its process has no part. */
static __always_inline WeftNote *
begin_note (struct task_struct *task, struct pt_regs *regs, __u64 time_ns)
{
  WeftNote *note = shared.has_setups ? bpf_map_lookup_elem (&notes, &(__u32){ 0 }) : NULL;

  if (note == NULL || !bring_setup (note, task))
    return NULL;
  note->thread_pointer = task_thread_pointer (task);
  note->pc = regs_pc (regs);
  note->sp = regs->sp;
  note->fp = regs_fp (regs);
  note->task_register = regs_task (regs);
  note->time_ns = time_ns;
  note->tid = task->pid;
  note->hash = note->n_words = note->n_details = 0;
  return note;
}

/* Also clears what an earlier owner of the pid has left. */
static __always_inline void
inherit_setup (struct task_struct *child, struct task_struct *parent)
{
  const WeftRuntimeSetup *setup = find_setup (parent);
  const __u32 pid = id_of (child);

  if (setup != NULL)
    bpf_map_update_elem (&setups, &pid, setup, BPF_ANY);
  else
    bpf_map_delete_elem (&setups, &pid);
}

/* Goes ahead of the switch as an event of its own, which costs less than a payload. */
static __always_inline void
put_wait_words (Cpu *cpu, struct task_struct *task, struct pt_regs *regs, __u64 time_ns)
{
  WeftNote *note = begin_note (task, regs, time_ns);
  __u64 words[WEFT_WAIT_WORDS] = { 0 };
  WeftBpfEvent *event;

  if (note == NULL
      || !part_read_wait (note, regs_call (regs) == FUTEX_CALL ? regs_argument_0 (regs) : 0, words))
    return;
  event = begin_event (cpu, WEFT_BPF_WAIT_WORDS, id_of (task), time_ns);
  if (event == NULL)
    return;
  __builtin_memcpy (&event->words[WEFT_BPF_FIRST_WAIT_WORD], words, sizeof words);
  put_event (cpu);
}

static __always_inline bool
put_copy (Cpu *cpu, __u32 type, __u64 key, __u64 value, const void *bytes, __u64 size)
{
  barrier_var (size);
  return size <= WEFT_BPF_PAYLOAD_BYTES && bpf_probe_read_kernel (cpu->bytes, size, bytes) == 0
         && put_payload (cpu, type, key, value, size);
}

/* Returns whether there are more. */
__noinline int
put_detail (Cpu *cpu, WeftNote *note)
{
  __u64 key, known_as, size;

  if (cpu == NULL || note == NULL || note->n_details == 0)
    return false;
  key = part_detail_key (note, --note->n_details);
  known_as = weft_bpf_mix (cpu->walk.space, key);
  if (find_cached (TABLE (ids), known_as) != 0)
    return true;
  size = part_copy_detail (note, note->n_details);
  return size == 0 || put_copy (cpu, WEFT_BPF_PAYLOAD_DETAIL, known_as, key, note->detail, size);
}

__noinline int
put_details (Cpu *cpu, WeftNote *note)
{
#pragma clang loop unroll(disable)
  for (int i = 0; i < DETAILS_PER_CALL; i++)
    if (!put_detail (cpu, note))
      return false;
  return true;
}

/* Overwrites the walk's frames. */
__noinline int
put_note (Cpu *cpu, WeftNote *note)
{
  if (cpu == NULL || note == NULL)
    return false;
#pragma clang loop unroll(disable)
  for (int i = 0; i < WEFT_NOTE_WORDS / DETAILS_PER_CALL; i++)
    if (!put_details (cpu, note))
      break;
  return put_copy (cpu, WEFT_BPF_PAYLOAD_NOTE, 0, 0, note->words, note->n_words * sizeof (__u64));
}

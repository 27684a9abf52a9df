/* Walks the current thread's user stack by the rules that the collector has installed so far. Where one is
 * missing, the collector gets the registers and the stack's bytes, and does the walk itself. */
#pragma once

#include "collect/engines/bpf/runtimes.bpf.h"

#define PAGE_BYTES 4096 /* at least */
#define MAX_COPY_BYTES (WEFT_BPF_MAX_COPY_PAYLOADS * WEFT_BPF_PAYLOAD_BYTES)
#define BLIND_COPY_BYTES (32 << 10)
#define STEPS_PER_CALL 32
#define MAX_STACK_BYTES (16 << 20)

typedef enum
{
  STEP_DONE,
  STEP_OUTERMOST,
  STEP_CUT,
  STEP_NO_RULE,
} Step;

struct
{
  __uint (type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint (max_entries, N_MEMOS);
  __type (key, __u32);
  __type (value, Memo);
} memos SEC (".maps");

/* Counts the times that a process was seen to have less code than before, as after dlclose. A swap that
 * escapes this is caught a moment later by the collector, which drops the stacks in between. */
static __always_inline __u32
code_generation (struct task_struct *task)
{
  WeftBpfCode *code = &shared.code[(__u32) task->tgid % WEFT_BPF_N_CODE_SLOTS];
  const __u32 n_pages = task->mm->exec_vm;

  if (n_pages != code->n_pages)
    {
      code->generation += n_pages < code->n_pages;
      code->n_pages = n_pages;
    }
  return code->generation + shared.generation;
}

/* Changes with every process, exec and generation, so that no rule outlives its code. */
static __always_inline __u64
address_space_key (struct task_struct *task)
{
  return weft_bpf_mix (weft_bpf_mix (task->group_leader->start_time, task->self_exec_id),
                       (__u64) code_generation (task) << 32 | (__u32) task->tgid);
}

/* A read that touches a missing page fails as a whole, so a window ends with its page. */
static __always_inline bool
read_word (Cpu *cpu, __u64 address, __u64 *value)
{
  Walk *walk = &cpu->walk;
  __u64 offset = address - walk->window_start;

  if (offset >= walk->window_size)
    {
      __u64 size = PAGE_BYTES - address % PAGE_BYTES;

      if (address < walk->top && size > walk->top - address)
        size = walk->top - address;
      barrier_var (size);
      if (size > WINDOW_BYTES)
        size = WINDOW_BYTES;
      if (bpf_probe_read_user (cpu->window, size, (const void *) address) != 0)
        return false;
      walk->window_start = address;
      walk->window_size = size;
      offset = 0;
    }
  if (address % sizeof *value != 0)
    return false;
  *value = cpu->window[offset / sizeof *value % WINDOW_WORDS];
  return true;
}

static __always_inline Memo *
memo_for (__u64 pc, __u64 sp)
{
  return bpf_map_lookup_elem (&memos, &(__u32){ weft_bpf_mix (pc, sp) >> 40 & (N_MEMOS - 1) });
}

static __always_inline void
note_word (Memo *memo, __u64 address, __u64 value)
{
  const __u64 offset = address - memo->sp;
  __u64 index = memo->n_words++;

  barrier_var (index);
  if (offset >= WINDOW_BYTES)
    memo->n_words = MEMO_WORDS + 1;
  if (index >= MEMO_WORDS)
    return;
    /* The copies fill up the last group. */
#pragma unroll
  for (int i = 0; i < MEMO_GROUP; i++)
    {
      memo->offsets[index + i] = offset;
      memo->values[index + i] = value;
    }
  if (offset + sizeof value > memo->size)
    memo->size = offset + sizeof value;
}

/* A thread mostly waits where it waited before. The same words in the same places would lead a walk the same
 * way, and comparing them is several times faster, since no load depends on another. */
static __always_inline bool
recall (Cpu *cpu, const Memo *memo)
{
  const char *window = (const char *) cpu->window;
  const __u64 size = memo->size;
  __u64 n_words = memo->n_words;
  __u64 difference = 0;

  if (size > WINDOW_BYTES || bpf_probe_read_user (cpu->window, size, (const void *) memo->sp) != 0)
    return false;
#pragma clang loop unroll(disable)
  for (__u64 first = 0; first < MEMO_WORDS; first += MEMO_GROUP)
    {
      /* Or clang folds this into the loop's bound, which the verifier then loses. */
      barrier_var (n_words);
      if (first >= n_words)
        break;
#pragma unroll
      for (int i = 0; i < MEMO_GROUP; i++)
        difference |= *(const __u64 *) (window + (memo->offsets[first + i] & (WINDOW_BYTES - sizeof (__u64))))
                      ^ memo->values[first + i];
    }
  return difference == 0;
}

static __always_inline Step
step (Cpu *cpu, Memo *memo)
{
  Walk *walk = &cpu->walk;
  WeftBpfRule found;
  __u64 address;
  __u64 depth;
  __u64 cfa;

  depth = walk->depth;
  if (depth >= WEFT_BPF_MAX_FRAMES)
    return STEP_CUT;
  address = walk->pc - (depth != 0);
  cpu->frames[depth] = address;
  walk->depth = depth + 1;
  walk->hash = weft_bpf_mix (walk->hash, address);
  if (address - walk->code_start < walk->code_size)
    {
      memo->caller = (WeftFrameRegisters){ walk->pc, walk->sp, walk->fp };
      memo->uses_fp = true;
      return STEP_OUTERMOST;
    }

  found.bits = find_cached (TABLE (rules), weft_bpf_rule_key (walk->space, address));
  if (found.rule.kind == WEFT_RULE_FROM_SP)
    cfa = walk->sp + found.rule.cfa_offset;
  else if (found.rule.kind == WEFT_RULE_FROM_FP || found.rule.kind == WEFT_RULE_NO_CFI)
    cfa = walk->fp + found.rule.cfa_offset;
  else if (found.rule.kind == WEFT_RULE_OUTERMOST)
    return STEP_OUTERMOST;
  else
    return found.bits == 0 || found.rule.kind == WEFT_RULE_COMPLEX ? STEP_NO_RULE : STEP_CUT;

  /* Only the innermost frame can still have its return address in a register. */
  if (found.rule.ra_offset == 0 ? depth != 0 : cfa + found.rule.ra_offset < walk->sp)
    return STEP_CUT;
  if (found.rule.fp_offset != 0 && !read_word (cpu, cfa + found.rule.fp_offset, &walk->fp))
    return STEP_CUT;
  if (found.rule.ra_offset != 0 && !read_word (cpu, cfa + found.rule.ra_offset, &walk->lr))
    return STEP_CUT;
  /* Elsewhere the register is anyone's variable, and its saved values say nothing. */
  memo->uses_fp |= found.rule.kind != WEFT_RULE_FROM_SP;
  if (found.rule.fp_offset != 0 && walk->notes_fp)
    note_word (memo, cfa + found.rule.fp_offset, walk->fp);
  if (found.rule.ra_offset != 0)
    note_word (memo, cfa + found.rule.ra_offset, walk->lr);
  walk->pc = without_authentication_code (walk->lr);
  walk->sp = cfa;
  return STEP_DONE;
}

/* Sends the page of that @index among those that hold the @size bytes at @start. One that cannot be read is
 * passed over: a large local array need never have been touched. */
__noinline int
put_page (Cpu *cpu, __u64 start, __u64 size, __u64 index)
{
  const __u64 end = (index + 1) * PAGE_BYTES - start % PAGE_BYTES;
  const __u64 offset = index == 0 ? 0 : end - PAGE_BYTES;
  __u64 payload_size = (end < size ? end : size) - offset;

  barrier_var (payload_size);
  if (cpu == NULL || payload_size > WEFT_BPF_PAYLOAD_BYTES)
    return false;
  return bpf_probe_read_user (cpu->bytes, payload_size, (const void *) (start + offset)) != 0
         || put_payload (cpu, WEFT_BPF_PAYLOAD_MEMORY, 0, offset, payload_size);
}

/* The loop carries nothing but its index, or Linux 6.1 takes 150,000 steps to verify it. */
__noinline int
put_memory (Cpu *cpu, __u64 start, __u64 size)
{
  const __u64 n_pages = (start % PAGE_BYTES + size + PAGE_BYTES - 1) / PAGE_BYTES;

#pragma clang loop unroll(disable)
  for (__u64 i = 0; i <= WEFT_BPF_MAX_COPY_PAYLOADS && i < n_pages; i++)
    if (!put_page (cpu, start, size, i))
      return false;
  return true;
}

/* The first thread's frames end at start_stack. The C library puts another thread's control block above its
 * frames. A stack of the program's own making has no end that we know. */
static __always_inline __u64
stack_top (struct task_struct *task, __u64 sp)
{
  const __u64 first = task->mm->start_stack + sizeof (__u64);
  const __u64 other = task_thread_pointer (task) & ~(sizeof (__u64) - 1);

  if (first - sp <= MAX_STACK_BYTES)
    return first;
  return other - sp <= MAX_STACK_BYTES ? other : sp + BLIND_COPY_BYTES;
}

static __always_inline bool
put_raw_stack (Cpu *cpu, struct pt_regs *regs)
{
  const __u64 size = cpu->walk.top - regs->sp;

  cpu->registers.missed = cpu->walk.pc - (cpu->walk.depth > 1);
  bpf_probe_read_kernel (cpu->registers.words, SAVED_WORDS * sizeof (__u64), regs);
  return put_payload (cpu, WEFT_BPF_PAYLOAD_REGISTERS, cpu->walk.space, 0, sizeof cpu->registers)
         && put_memory (cpu, regs->sp, size < MAX_COPY_BYTES ? size : MAX_COPY_BYTES);
}

/* A call costs as much as several steps, and a longer loop is slow to verify. */
__noinline int
take_steps (Cpu *cpu, Memo *memo)
{
  Step result = cpu != NULL && memo != NULL ? STEP_DONE : STEP_CUT;

#pragma clang loop unroll(disable)
  for (int i = 0; i < STEPS_PER_CALL && result == STEP_DONE; i++)
    result = step (cpu, memo);
  return result;
}

static __always_inline Step
walk_stack (Cpu *cpu, Memo *memo)
{
  Step result = STEP_DONE;

#pragma clang loop unroll(disable)
  for (int i = 0; i < WEFT_BPF_MAX_FRAMES / STEPS_PER_CALL && result == STEP_DONE; i++)
    result = take_steps (cpu, memo);
  return result;
}

/* Returns the stack's entry in `ids`, or 0. */
static __always_inline __u64
take_id (WeftBpfEvent *event, __u64 hash)
{
  const __u64 id = find_cached (TABLE (ids), hash);

  if (id != 0)
    event->stack = (__u32) id;
  event->flags |= (id & WEFT_BPF_ID_IS_WHOLE) != 0 ? WEFT_BPF_WHOLE_STACK : 0;
  return id;
}

static __always_inline void
take_note (WeftNote *note, const Memo *memo)
{
  note->caller = memo->caller;
  part_take_note (note);
}

/* Gives the event the stack of @task, which must be the current one. */
static __always_inline void
add_stack (Cpu *cpu, struct task_struct *task, struct pt_regs *regs)
{
  WeftBpfEvent *event = &cpu->event;
  Memo *memo = memo_for (regs_pc (regs), regs->sp);
  WeftNote *note;
  bool is_same_place;
  bool is_recalled;
  __u64 space;
  __u64 memo_key;
  __u64 hash;
  __u64 id;
  Step result;
  bool sent;

  event->stack = WEFT_BPF_STACK_CUT;
  if (memo == NULL || task->mm == NULL || !regs_are_64_bit (regs))
    return;
  space = address_space_key (task);
  note = begin_note (task, regs, event->time_ns);
  memo_key = space + shared.ids_generation + (note != NULL ? 1ULL << 32 : 0);
  is_same_place = memo->key == memo_key && memo->pc == regs_pc (regs) && memo->sp == regs->sp;
  is_recalled = is_same_place && memo->stack != 0 && memo->lr == regs_lr (regs)
                && (!memo->uses_fp || memo->fp == regs_fp (regs)) && recall (cpu, memo);
  if (is_recalled)
    {
      if (note == NULL)
        {
          event->stack = memo->stack;
          event->flags |= WEFT_BPF_WHOLE_STACK;
          return;
        }
      take_note (note, memo);
      /* Many of a runtime's stacks share these native frames. */
      if (take_id (event, weft_bpf_mix (memo->hash, note->hash)) != 0)
        return;
    }

  cpu->walk = (Walk){ space,
                      regs_pc (regs),
                      regs->sp,
                      regs_fp (regs),
                      regs_lr (regs),
                      .hash = space,
                      .top = stack_top (task, regs->sp),
                      .notes_fp = is_same_place && memo->uses_fp };
  if (note != NULL)
    {
      cpu->walk.code_start = note->setup.code_start;
      cpu->walk.code_size = note->setup.code_size;
    }
  __builtin_memset (memo, 0, offsetof (Memo, offsets));
  memo->key = memo_key;
  memo->pc = regs_pc (regs);
  memo->sp = regs->sp;
  memo->fp = regs_fp (regs);
  memo->lr = regs_lr (regs);
  result = walk_stack (cpu, memo);
  memo->hash = weft_bpf_mix (cpu->walk.hash, result);
  if (note != NULL && !is_recalled)
    take_note (note, memo);
  hash = note != NULL ? weft_bpf_mix (memo->hash, note->hash) : memo->hash;
  id = take_id (event, hash);
  if (id != 0)
    {
      if ((id & WEFT_BPF_ID_IS_WHOLE) != 0 && memo->n_words <= MEMO_WORDS
          && (!memo->uses_fp || cpu->walk.notes_fp))
        memo->stack = (__u32) id;
      return;
    }

  if (result == STEP_NO_RULE)
    sent = put_raw_stack (cpu, regs);
  else
    sent = put_payload (cpu, WEFT_BPF_PAYLOAD_FRAMES, hash,
                        (result == STEP_OUTERMOST ? WEFT_BPF_WALK_IS_WHOLE : 0)
                            | (note != NULL ? WEFT_BPF_WALK_HAS_NOTE : 0),
                        cpu->walk.depth * sizeof (__u64));
  if (sent && note != NULL)
    sent = put_note (cpu, note);
  event->flags |= result == STEP_NO_RULE ? WEFT_BPF_RAW_STACK_IN_PAYLOADS : WEFT_BPF_FRAMES_IN_PAYLOADS;
  if (!sent)
    counts_of (cpu)->n_lost_stacks++;
}

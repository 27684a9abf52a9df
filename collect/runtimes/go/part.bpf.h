/* Go's BPF part. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

/* A read that fails leaves zeros. */
#define weft_go_read(note, buffer, size, address)                                                            \
  (bpf_probe_read_user (buffer, size, (const void *) (address)) == 0)
#include "collect/runtimes/go/trail.h"

__noinline int
go_step (WeftNote *note)
{
  return note != NULL && weft_go_step (note);
}

__noinline int
go_take_steps (WeftNote *note)
{
#pragma clang loop unroll(disable)
  for (int i = 0; i < WEFT_GO_STEPS_PER_CALL; i++)
    if (!go_step (note))
      return false;
  return true;
}

/* On aarch64 the g is in a register, and only a program that has C code keeps a copy for the thread. */
__noinline int
go_begin (WeftNote *note)
{
  __u64 g;

  if (note == NULL)
    return false;
  g = weft_go_word (note, note->thread_pointer + weft_go_shape (note)->g_in_tls);
  return weft_go_begin (note, g != 0 ? g : note->task_register);
}

__noinline int
go_take_note (WeftNote *note)
{
  int has_more = go_begin (note);

#pragma clang loop unroll(disable)
  for (int i = 0; i < WEFT_GO_STEPS_PER_CALL && has_more; i++)
    has_more = go_take_steps (note);
  return 0;
}

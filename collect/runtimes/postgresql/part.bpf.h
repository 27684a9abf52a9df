/* PostgreSQL's BPF part. Its setup is the address of the pointer to the wait event. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "collect/runtimes/note.h"

static __always_inline bool
postgresql_read_wait (WeftNote *note, __u64 words[WEFT_WAIT_WORDS])
{
  const void *pointer = NULL;
  __u32 event = 0;

  bpf_probe_read_user (&pointer, sizeof pointer, (const void *) note->setup.words[0]);
  bpf_probe_read_user (&event, sizeof event, pointer);
  words[0] = event;
  return event != 0;
}

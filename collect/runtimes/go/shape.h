/* What Go's BPF part and its reader share. */
#pragma once

#include "collect/runtimes/note.h"

/* The words of a setup. A g is a goroutine, and an m a thread; its g0 stands for its system stack. */
typedef struct
{
  __u64 g_in_tls; /* from the thread pointer */
  __u64 text, text_size;
  __u64 record_below_sp; /* where every frame has its record, or 0 if that differs */
  __u64 g_m, g_stack, g_sp, g_pc, g_fp, g_link;
  __u64 m_g0, m_current, m_vdso_sp, m_vdso_pc;
} __attribute__ ((may_alias)) WeftGoShape;
_Static_assert(sizeof (WeftGoShape) <= WEFT_SETUP_WORDS * sizeof (__u64), "it is a setup");

/* The words of a note, unless it is empty. */
enum
{
  WEFT_GO_NOTE_PC,
  WEFT_GO_NOTE_LINK,
  WEFT_GO_NOTE_RETURNS, /* each has its distance from the stack pointer, and below that one from `text` */
};

#define WEFT_GO_PLACE_SHIFT 32

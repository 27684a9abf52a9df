/* Where a Go program keeps its goroutines and threads. Its own descriptors of their types say so. */
#pragma once

#include "collect/runtimes/go/shape.h"
#include "collect/symbols/go-table.h"

#define WEFT_GO_MAX_G_BYTES 1024

typedef struct
{
  const WeftImage *image;
  WeftGoTable *table;
  gboolean has_link_register;
  guint g_size; /* up to the end of the last field below */
  /* Offsets in a g. The first is followed by the stack's upper end. */
  guint stack, sp, pc, syscall_sp, syscall_pc, status, id, start_pc;
  guint n_runs; /* a byte that counts up whenever it stops running */

  gboolean has_threads; /* the rest is known */
  WeftGoShape shape;    /* with no bias */
  guint64 g_in_tls_at;  /* where the loader puts that word of the shape, or 0 */
  __u64 m_tid, m_next;
} WeftGoLayout;

/* Returns: (transfer full): NULL if @image, which must outlive the result, does not tell. */
WeftGoLayout *weft_go_layout_new (const WeftImage *image);
void weft_go_layout_free (WeftGoLayout *self);

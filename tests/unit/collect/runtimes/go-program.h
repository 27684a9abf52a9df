/* A made-up Go program of a few kilobytes. Its bytes are both its file and its memory. */
#pragma once

#include "collect/runtimes/go/sampler.h"

#define GO_PROGRAM_N_WORKERS 3

/* Returns: (transfer full): a main goroutine that runs, and workers that wait to send on one channel. */
GByteArray *go_program_new (void);
/* Where the goroutines and their stacks begin; they go on to the end. */
gsize go_program_heap (void);

/* Samples @memory twice, as a process that runs @file. Returns: (transfer full): a line for each kind of
 * goroutine in each sample, as in "3 main.work: runtime.gopark < main.work@a.go:7"; or NULL if the file is
 * not understood. */
char *go_program_sample (const guint8 *file, gsize size, const guint8 *memory);
/* The same for the stack of its one thread, which is on its system stack. */
char *go_program_thread (const guint8 *file, gsize size, const guint8 *memory);

#include "collect/engines/source.h"

#include <unistd.h>

/* The kernel cannot swap a ring out, so on a large machine each gets a share of this many rings' worth. */
#define FULL_SIZE_CPUS 8
#define MAX_SHRINK 8

gsize
weft_source_ring_bytes (const WeftSourceContext *context, gsize wanted)
{
  const gsize share = MAX (wanted * FULL_SIZE_CPUS / context->cpus->len, wanted / MAX_SHRINK);
  const gsize size = context->ring_bytes != 0 ? context->ring_bytes : MIN (wanted, share);

  return MAX ((gsize) 1 << (g_bit_storage (size) - 1), (gsize) getpagesize ());
}

guint
weft_source_cpu_limit (const WeftSourceContext *context)
{
  return g_array_index (context->cpus, int, context->cpus->len - 1) + 1;
}

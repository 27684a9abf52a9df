/* For the small caches that stand before a table. */
#pragma once

#include <glib.h>

#define WEFT_GOLDEN_RATIO G_GUINT64_CONSTANT (0x9e3779b97f4a7c15)

/* Returns a number of @n_bits that depends on all the bits of @key. */
static inline gsize
weft_hash_slot (guint64 key, guint n_bits)
{
  return key * WEFT_GOLDEN_RATIO >> (64 - n_bits);
}

/* Hashing for the look-ups that every event makes. */
#pragma once

#include <glib.h>
#include <string.h>

#include "trace/util/hash.h"

#define WEFT_HOT_SET_BITS 10

/* Hashes a key that is made of whole 64-bit words, with no padding. */
static inline guint
weft_hash_words (const void *key, gsize size)
{
  guint64 hash = 0;

  /* Only the last step waits for the word before, so the multiplications overlap. */
#pragma GCC unroll 8
  for (gsize at = 0; at < size; at += sizeof hash)
    {
      guint64 word;

      memcpy (&word, (const char *) key + at, sizeof word);
      hash = (hash << 7 | hash >> 57) + word * WEFT_GOLDEN_RATIO;
    }
  return (guint) (hash >> 32 ^ hash);
}

/* A set that remembers its recent hits. Inlined, a hit takes no division and no indirect call, which together
 * are a third of a report's time in a plain GHashTable. */
typedef struct
{
  GHashTable *set;
  gpointer recent[1 << WEFT_HOT_SET_BITS];
} WeftHotSet;

/* @hint is any number that tells most members apart. Returns the member that was last found with it, which
 * may be another one, or NULL. */
static inline gpointer
weft_hot_set_guess (const WeftHotSet *self, guint64 hint)
{
  return self->recent[weft_hash_slot (hint, WEFT_HOT_SET_BITS)];
}

/* @equal is the set's. Returns the member that equals @wanted, or NULL. */
static inline gpointer
weft_hot_set_lookup (WeftHotSet *self, gconstpointer wanted, guint64 hint, GEqualFunc equal)
{
  gpointer *recent = &self->recent[weft_hash_slot (hint, WEFT_HOT_SET_BITS)];

  if (G_UNLIKELY (*recent == NULL || !equal (*recent, wanted)))
    *recent = g_hash_table_lookup (self->set, wanted);
  return *recent;
}

/* Arithmetic that cannot overflow. */
#pragma once

#include <glib.h>

/* Adds two times of 0 or more. A forged recording can hold centuries for each of many threads. */
static inline gint64
weft_add_ns (gint64 a, gint64 b)
{
  gint64 sum;

  return __builtin_add_overflow (a, b, &sum) ? G_MAXINT64 : sum;
}

/* For a GCompareFunc that puts the greater value first. */
#define WEFT_DESCENDING(a, b) (((a) < (b)) - ((a) > (b)))

#pragma once

#include <time.h>

#include "trace/util/text.h"

static inline gint64
weft_clock_read (clockid_t clock)
{
  struct timespec now;

  clock_gettime (clock, &now);
  return now.tv_sec * WEFT_NS_PER_S + now.tv_nsec;
}

/* The clock of every source: CLOCK_MONOTONIC as the kernel reads it, in whichever time namespace. */
gint64 weft_now_ns (void);

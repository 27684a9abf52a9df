#include "collect/kernel/clock.h"

#include <pthread.h>

#include "collect/kernel/time-namespace.h"

static gint64 offset_ns;

static void
read_offset (void)
{
  offset_ns = weft_time_namespace_offset_ns ();
}

__attribute__ ((constructor)) static void
follow_offset (void)
{
  read_offset ();
  pthread_atfork (NULL, NULL, read_offset);
}

gint64
weft_now_ns (void)
{
  return weft_clock_read (CLOCK_MONOTONIC) - offset_ns;
}

/* Reports the targets' finished system calls on one subject, whichever engine runs. */
#pragma once

#include "collect/engines/bpf/calls-abi.h"
#include "collect/engines/source.h"

typedef struct WeftCalls WeftCalls;

/* It lasts only for the call of the WeftCallsFunc. */
typedef struct
{
  const WeftTask *task;
  gint64 time_ns;
  guint64 latency_ns;
  WeftOperation operation;
  int error;
  guint64 size; /* bytes moved, or of executable memory unmapped */
  WeftFileType type;
  const char *name;   /* NULL after an open that failed */
  const char *asked;  /* the path given to an open, or NULL */
  guint64 start, end; /* of an unmapping */
} WeftFinishedCall;

typedef void (*WeftCallsFunc) (gpointer data, const WeftFinishedCall *call);

/* Adds a ring to the orderer. @context must outlive the result. */
WeftCalls *weft_calls_new (WeftSourceContext *context, WeftCallsSubject subject, WeftCallsFunc func,
                           gpointer data, GError **error);
void weft_calls_free (WeftCalls *self);

/* It watches the processes that it hears of, and their descendants. */
void weft_calls_notice (WeftCalls *self, const WeftChange *change);
/* The calls that were lost since it was last asked. */
guint64 weft_calls_take_loss (WeftCalls *self);

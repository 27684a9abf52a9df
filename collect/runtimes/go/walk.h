/* Walks a copy of the stack of a goroutine that is not running. */
#pragma once

#include "collect/runtimes/go/layout.h"
#include "collect/unwind/unwind.h"

typedef struct
{
  guint64 pc;
  guint64 sp;
  guint64 top; /* of its stack, which the copy may not reach */
  guint64 bias;
  WeftStackCopy copy;
  guint64 link;            /* the register, if the innermost function has yet to save it; or 0 */
  gboolean keeps_wrappers; /* as a thread's stack does */
} WeftGoContext;

typedef enum
{
  WEFT_GO_OTHER,
  WEFT_GO_SEMAPHORE, /* of a mutex or a WaitGroup */
  WEFT_GO_SEND,
  WEFT_GO_RECEIVE,
} WeftGoWait;

typedef struct
{
  WeftBacktrace backtrace;
  gboolean is_parked; /* otherwise it may be at work on its thread's own stack */
  WeftGoWait wait;
  guint64 object; /* the semaphore or channel, or 0 */
} WeftGoStack;

/* FALSE unless the frames fit each other exactly, up to the first one, a change of stacks or the end of the
 * copy. */
gboolean weft_go_walk (const WeftGoLayout *layout, const WeftGoContext *context, WeftGoStack *out);

/* Describes waits by looking at the live thread through /proc, without stopping it: those that began before
 * the recording or inside a gap, and long ones that the scheduler source could not describe in full. */
#pragma once

#include "collect/engines/source.h"

/* A thread as it was at some moment after begin_ns. */
typedef struct
{
  gint64 begin_ns;
  WeftSchedState state;
  guint cpu;
  int call; /* this and the rest only for a blocked thread */
  guint64 arguments[WEFT_N_ARGUMENTS];
  WeftRegisters registers; /* with none known when they could not be read */
  /* Whether the source has looked into the call if it is a read or an epoll wait; and what it found. */
  gboolean is_surveyed;
  guint watch;    /* WeftWatchFacts, with the turn of any socket */
  int watched_fd; /* the socket that stands for an epoll wait, or -1 */
} WeftSighting;

/* Joins the orderer as a ring. @context must outlive the result. */
WeftInspector *weft_inspector_new (WeftSourceContext *context);
void weft_inspector_free (WeftInspector *self);

/* Adds the stack and the object of its wait to what someone else saw of a thread. */
void weft_inspector_add (WeftInspector *self, WeftTask *task, const WeftSighting *sighting);
/* Ends a thread whose exit no source will tell of, unless the events up to now have ended it. */
void weft_inspector_add_exit (WeftInspector *self, const WeftTask *task);
/* Looks at one thread now, however well its wait is described. */
void weft_inspector_look (WeftInspector *self, WeftTask *task);
/* Looks at threads in an unknown state, and at waits older than @min_wait_ns, for up to @budget_ns. TRUE when
 * none is left. */
gboolean weft_inspector_run (WeftInspector *self, gint64 min_wait_ns, gint64 budget_ns);
/* Writes a limit if looking was not allowed. */
void weft_inspector_finish (WeftInspector *self);

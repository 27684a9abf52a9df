/* Has the targets' TCP sockets surveyed now and then, away from the thread that drains the rings, and records
 * what was seen. */
#pragma once

#include "collect/engines/source.h"

typedef struct WeftSocketPoller WeftSocketPoller;

/* @context must outlive the result. */
WeftSocketPoller *weft_socket_poller_new (const WeftSourceContext *context);
void weft_socket_poller_free (WeftSocketPoller *self);

/* Records a survey that has ended, and begins one if it is time to. @time_ns is how far the events have got.
 */
void weft_socket_poller_step (WeftSocketPoller *self, gint64 time_ns);
void weft_socket_poller_write_limits (const WeftSocketPoller *self);

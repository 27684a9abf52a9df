/* What a poll, select or epoll wait watches, from the thread's memory and /proc. */
#pragma once

#include "collect/target/files.h"
#include "collect/target/waits.h"

/* FALSE unless all @size bytes of the thread's memory could be had. */
typedef gboolean (*WeftMemoryFunc) (gpointer data, guint64 address, void *buffer, gsize size);

/* Both set the file and the watch of @call. The first is for a thread that is still in the call. */
void weft_polls_describe_now (WeftFiles *files, const WeftTask *task, WeftCall *call, WeftMemoryFunc read,
                              gpointer data);
/* The second knows only what lay on the stack at @time_ns, so nothing of an epoll set or a socket's turn. */
void weft_polls_describe_then (WeftFiles *files, const WeftTask *task, WeftCall *call,
                               const WeftStackCopy *stack, gint64 time_ns);

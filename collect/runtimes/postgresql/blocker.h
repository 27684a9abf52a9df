/* Finds who is in a backend's way, in the server's table of locks. */
#pragma once

#include "collect/runtimes/peek.h"

/* @process is the PGPROC of a backend that waits for a lock, and @pid its pid as the server knows it. Returns
 * one of those that pg_blocking_pids() would, a holder before a waiter; or 0 when in doubt. */
pid_t weft_pg_find_blocker (WeftPeek *peek, guint64 process, pid_t pid);

/* Where a thread keeps its current g. Only the runtime's code says so, since the linker chooses. */
#pragma once

#include "collect/runtimes/go/layout.h"

/* Sets the shape's `g_in_tls`, or `g_in_tls_at`, or neither. */
void weft_go_find_tls (WeftGoLayout *layout);

/* The evidence for waiting that no lane shows as a wait: requests that an event loop has in flight, and
 * spinning inside the kernel. */
#pragma once

#include "analyze/findings/diagnosis.h"
#include "render/picture/draw/section.h"

/* Each returns: (transfer full): a table. */
WeftSection *weft_upstream_table_new (const WeftFinding *finding);
WeftSection *weft_kernel_lock_table_new (const WeftFinding *finding);

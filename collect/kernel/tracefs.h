#pragma once

#include <glib.h>

/* Returns: (transfer full): the format text of a tracepoint such as "sched/sched_switch", or NULL with @error
 * set. Where tracefs is not mounted, it is mounted out of everyone else's sight for the length of the call.
 */
char *weft_tracefs_format (const char *event, GError **error);
/* Returns: (transfer full): every tracepoint, as in "sched:sched_switch"; none without the privilege. */
GPtrArray *weft_tracefs_list (void);

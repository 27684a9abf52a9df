/* Brings the table of tasks in line with what /proc lists. */
#pragma once

#include "collect/engines/source.h"

/* Has the source watch every thread of a running process, and adds them; a new process takes after @model.
 * One that has ended adds none, and stays unwatched. @may_echo says that it may have inherited events
 * already. */
gboolean weft_discovery_attach (WeftSourceContext *context, const WeftSourceOps *ops, gpointer source,
                                pid_t pid, const WeftProcess *model, gboolean may_echo, GError **error);
/* After lost events: ends threads that are gone, adds threads and children that were missed, and reloads the
 * mappings. */
void weft_discovery_repair (WeftSourceContext *context);
/* Takes in the files and the lists of mappings that did not answer when they were first asked for. */
void weft_discovery_take_late_answers (WeftSourceContext *context);

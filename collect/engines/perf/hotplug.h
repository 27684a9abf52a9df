/* Follows CPUs that go offline and come online. The kernel drops a CPU's CPU-wide events when it goes, and
 * does not bring them back with it. */
#pragma once

#include "collect/engines/source.h"

typedef struct WeftHotplug WeftHotplug;

/* @source is the state of @ops. All three must outlive the result. */
WeftHotplug *weft_hotplug_new (WeftSourceContext *context, const WeftSourceOps *ops, gpointer source);
void weft_hotplug_free (WeftHotplug *self);

/* Opens the events of CPUs that are back, and makes unknown the time in which a CPU was online unwatched. */
void weft_hotplug_check (WeftHotplug *self);
/* The same, if it is time to. */
void weft_hotplug_step (WeftHotplug *self);
void weft_hotplug_write_limits (const WeftHotplug *self);

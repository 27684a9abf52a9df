/* Samples on a counter or a tracepoint, beside any engine. Samples of plain time are left to the engine. */
#pragma once

#include <linux/perf_event.h>

#include "collect/engines/source.h"
#include "trace/sampling.h"

#define WEFT_MAX_FREQUENCY_HZ 20000

/* Settles how this machine takes the samples that are @wanted. It holds nothing in the kernel yet.
 * Returns: (transfer full): NULL with @error set if there is no way. @context must outlive the result. */
WeftSampler *weft_sampler_new (WeftSourceContext *context, const WeftSampling *wanted, GError **error);
void weft_sampler_free (WeftSampler *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftSampler, weft_sampler_free)

/* The rate at which the engine is to sample time, or 0 if it is to take no samples. */
guint weft_sampler_engine_hz (const WeftSampler *self);
gboolean weft_sampler_was_asked_for (const WeftSampler *self, const WeftSampling *wanted);

/* Maps its rings, after the engine's, and writes the properties that say what a sample is. */
gboolean weft_sampler_start (WeftSampler *self, GError **error);
/* Samples a thread from now on, with what it creates. One that has ended is no failure. */
gboolean weft_sampler_watch (WeftSampler *self, const WeftWatch *thread, GError **error);
void weft_sampler_write_limits (const WeftSampler *self);

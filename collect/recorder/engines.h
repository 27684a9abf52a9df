/* The scheduler sources, best first, and the choice among them. */
#pragma once

#include "collect/engines/source.h"

#define WEFT_ENGINE_AUTO "auto"

/* NULL-terminated. */
extern const WeftSourceOps *const weft_sources[];

/* Sets WEFT_ERROR_USAGE unless this build has @engine. */
gboolean weft_engine_check_name (const char *engine, GError **error);
/* Starts the best source of @engine that this machine allows. Returns its state, or NULL with @error set. */
gpointer weft_engine_start (const char *engine, WeftSourceContext *context, const WeftSourceOps **ops,
                            GError **error);

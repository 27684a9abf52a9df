/* The signals that would end a collector before it has closed its recording. */
#pragma once

#include <glib.h>
#include <signal.h>

/* Blocks them and those in @others, which may be NULL, so call it before any thread exists. Returns a
 * signalfd for them, or -1 with @error set. @original, which may be NULL, gets the mask as it was. */
int weft_signals_catch (const sigset_t *others, sigset_t *original, GError **error);
gboolean weft_signal_is_ignored (int number);

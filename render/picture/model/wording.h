/* The words in a bar. Each function fills in the bar's `wordings`, or leaves them if nothing is known. */
#pragma once

#include "render/picture/model/closeup.h"

/* "ledger_lock · 20.6 ms", and "in all" if it reaches beyond the two times. */
void weft_bar_word_wait (WeftBar *self, const WeftDiagnosis *diagnosis, gint64 from_ns, gint64 to_ns);
/* "hash ← rebuild_index". FALSE if @thread has no sample with a stack between the two times. @names
 * keeps a GStrv for each stack from one bar to the next, and frees them. */
gboolean weft_bar_word_samples (WeftBar *self, const WeftDiagnosis *diagnosis, const WeftThread *thread,
                                gint64 from_ns, gint64 to_ns, GHashTable *names);
/* "unlocks in post". The verb keeps one known instant from reading as the work of the whole bar. */
void weft_bar_word_event (WeftBar *self, const char *verb, const WeftStack *stack);

/* Wording that findings, the verdict and the reports share. Each returns new, printable text. */
#pragma once

#include "analyze/waits/groups.h"

#define WEFT_PHRASE_NO_PATH "The critical path needs wake-ups, which an unprivileged recording lacks."

/* "1 thread", "1,200 threads". */
char *weft_phrase_count (guint64 count, const char *singular, const char *plural);
/* "37%". Only nothing is "0%" and only the whole is "100%". */
char *weft_phrase_percent (double part, double whole);
/* "4.24 s, 9 threads, 48,310 switches, 1.02 of 4 CPUs busy". */
char *weft_phrase_overview (const WeftSummary *summary);
/* "1.02", or "under 0.01". */
char *weft_phrase_mean_cpus (double n_cpus);
/* "1.02 of 4 CPUs busy". */
char *weft_phrase_busy_cpus (const WeftSummary *summary);
/* "71% sync, 25% running, 4% ready": the states with over 1%. */
char *weft_phrase_states (const gint64 *state_ns);
/* "--from 1.204s --to 1.231s", rounded outwards. */
char *weft_phrase_window (gint64 from_ns, gint64 to_ns);
/* "The recording lost 120 events; ...", or NULL when none were lost. */
char *weft_phrase_loss (const WeftSummary *summary);
/* "Recording was paused for 2.10 s; ...", or NULL when next to all of the range was watched. */
char *weft_phrase_coverage (const WeftSummary *summary);
/* "Recording probably slowed the program by over a tenth: ...", or NULL. */
char *weft_phrase_overhead (const WeftSummary *summary);
/* That, and then the recording's own limits, which are not printable. */
GPtrArray *weft_phrase_limits (const WeftSummary *summary);
/* "db: SELECT 1"; only the text when @series is NULL. Long text is cut. */
char *weft_phrase_mark (const char *text, const char *series);
/* The object of @cause, or NULL. */
char *weft_phrase_object (const WeftCause *cause);
/* "mutex ledger_lock". */
char *weft_phrase_wait (const WeftWaitGroup *group);
/* "mutex ledger_lock in post ledger.c:41". */
char *weft_phrase_wait_at (const WeftWaitGroup *group);
/* "worker (4321)"; only the name when @tid is 0. */
char *weft_phrase_task (const char *name, int tid);
/* "worker (4321)", or "8 threads". */
char *weft_phrase_threads (const WeftThread *first, guint n_threads);
char *weft_phrase_waiters (const WeftWaitGroup *group);
/* " in post ledger.c:41", or "" for an empty stack. */
char *weft_phrase_in_site (const WeftStack *stack);
/* "worker (4321) in post ledger.c:44", or "an interrupt". */
char *weft_phrase_waker (const WeftWaker *waker);
/* The same, but only the site when several threads woke from it. */
char *weft_phrase_unblocker (const WeftUnblocker *unblocker);
/* "deflate (80%), crc32 (11%)": the first of these WeftFunctionTotals, and further ones with over 5%. */
char *weft_phrase_functions (const GPtrArray *functions, guint64 n_samples, guint max_functions);
/* The function, or "unnamed code in libz.so.1". */
char *weft_phrase_function (const WeftFunctionTotal *function);
/* "2,000 samples, one every 10 page faults". */
char *weft_phrase_samples (const WeftSummary *summary);
/* What to do about few samples, or about many in unnamed code; or NULL. */
char *weft_phrase_sample_advice (const WeftSummary *summary);
/* How much CPU time the samples leave out, as a sentence; or NULL. */
char *weft_phrase_unsampled (const WeftSummary *summary);

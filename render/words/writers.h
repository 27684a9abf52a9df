/* One function for each kind of finding, in a file of its own. Each fills in @self. */
#pragma once

#include "analyze/stacks/shares.h"
#include "render/words/findings.h"
#include "render/words/phrases.h"

void weft_write_deadlock (WeftWords *self, const WeftFinding *finding);
void weft_write_hang (WeftWords *self, const WeftFinding *finding);
void weft_write_contention (WeftWords *self, const WeftFinding *finding);
void weft_write_spinning (WeftWords *self, const WeftFinding *finding);
void weft_write_oversubscription (WeftWords *self, const WeftFinding *finding);
void weft_write_throttling (WeftWords *self, const WeftFinding *finding);
void weft_write_uneven_work (WeftWords *self, const WeftFinding *finding);
void weft_write_bottleneck (WeftWords *self, const WeftFinding *finding);
void weft_write_slow_io (WeftWords *self, const WeftFinding *finding);
void weft_write_sleep_polling (WeftWords *self, const WeftFinding *finding);
void weft_write_gc_pauses (WeftWords *self, const WeftFinding *finding);
void weft_write_herd (WeftWords *self, const WeftFinding *finding);
/* In place of any of them, for a finding with a `go_site`. */
void weft_write_of_goroutines (WeftWords *self, const WeftFinding *finding);
void weft_write_loop_stall (WeftWords *self, const WeftFinding *finding);
void weft_write_slow_peer (WeftWords *self, const WeftFinding *finding);
void weft_write_kernel_spinning (WeftWords *self, const WeftFinding *finding);

/* "the kernel's inode lock of /var/log/app", and what to do about it. */
const char *weft_say_kernel_lock (WeftWords *self, const WeftKernelLock *lock);
const char *weft_advise_kernel_lock (const WeftKernelLock *lock);
/* "ledger_lock", "the lock inside malloc()" or "a mutex in post ledger.c:41". */
const char *weft_say_lock (WeftWords *self, const WeftLock *lock);
/* What to do about a lock of the C library's own; NULL for any other. */
const char *weft_advise_library_lock (const WeftLock *lock);
/* Says where the CPU time goes, if the samples tell. @whose is as in "the program's". */
void weft_words_add_hot_spot (WeftWords *self, const WeftHotSpot *spot, const char *whose);

/* Says who waits for what along these WeftWaitLinks. */
void weft_words_add_chain (WeftWords *self, const GArray *links);
/* Says when a deadlock or a hang began, and who is stuck behind it. */
void weft_words_add_stuck_time (WeftWords *self, const WeftFinding *finding);
/* What to do about a wait in a signal handler, or for a pipe or socket; NULL if none of @links is one. */
const char *weft_advise_chain (const GArray *links);
/* For a WeftCause's `event`. */
const char *weft_advise_event (const char *event);
/* NULL unless the finding is about a lock with the name of a wait event. */
const char *weft_advise_postgresql (WeftWords *self, const WeftFinding *finding);

/* Says what the fix would gain, if the recording tells. */
void weft_words_add_gain (WeftWords *self, const WeftFinding *finding);

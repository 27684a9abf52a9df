/* The text of a finding or a verdict, and the pieces that it is written from. All of it is printable. */
#pragma once

#include "analyze/findings/diagnosis.h"

/* It owns all that it points to, and the pieces too. */
typedef struct
{
  const char *headline; /* no kind and no full stop: "4 workers wait 53% of their time for ledger_lock" */
  GString *details;     /* sentences; may be empty */
  const char *advice;   /* one sentence, or NULL where none would fit the case */
  const char *object;   /* a lock's name, a path, a cgroup; or NULL */
  GPtrArray *pieces;
} WeftWords;

WeftWords *weft_words_new (void);
void weft_words_free (WeftWords *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftWords, weft_words_free)

/* Adds a sentence to the details. */
void weft_words_add (WeftWords *self, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* Each of these returns a piece that lasts as long as @self. The first takes @text, which may be NULL. */
const char *weft_say_kept (WeftWords *self, char *text);
const char *weft_say (WeftWords *self, const char *format, ...) G_GNUC_PRINTF (2, 3);
const char *weft_say_time (WeftWords *self, double ns);
const char *weft_say_share (WeftWords *self, double part, double whole);
#define WEFT_MAX_FACTOR 100
/* "1.6", "12" or "over 100". */
const char *weft_say_factor (WeftWords *self, double factor);
/* "1,200 waits"; the plural is @noun with an s. */
const char *weft_say_count (WeftWords *self, guint64 count, const char *noun);
/* "worker (4321)". */
const char *weft_say_thread (WeftWords *self, const WeftThread *thread);
/* The same for one; else "4 workers", "16 postgres processes" or "3 threads". */
const char *weft_say_threads (WeftWords *self, const GPtrArray *threads);
/* "post (ledger.c:41)", with up to @depth functions. NULL where the code has no name that would help. */
const char *weft_say_code (WeftWords *self, const WeftStack *stack, guint depth);
/* " in post (ledger.c:41)", or "". */
const char *weft_say_in (WeftWords *self, const WeftStack *stack);
/* "deflate ← zip", or NULL. */
const char *weft_say_hot_spot (WeftWords *self, const WeftHotSpot *spot);
/* What a thread does in a wait, to follow "it": "sleeps", "waits for fsync of /var/log". */
const char *weft_say_waiting (WeftWords *self, const WeftCause *cause);
/* "1.02 of 4 CPUs are busy", as a sentence. */
void weft_words_add_busy_cpus (WeftWords *self, const WeftDiagnosis *diagnosis);

/* "s" after a verb whose subject is @n things. */
static inline const char *
weft_verb_ending (guint n)
{
  return n == 1 ? "s" : "";
}

static inline const char *
weft_possessive (guint n)
{
  return n == 1 ? "its" : "their";
}

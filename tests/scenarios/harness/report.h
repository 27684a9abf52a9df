/* Looks things up in `weft report --json`. What is not there fails the test, unless the comment says
 * otherwise. */
#pragma once

#include <json-glib/json-glib.h>

/* Also checks what holds for every recording: each thread's states sum to its lifetime, and no time is
 * negative. */
JsonObject *load_report (const char *name);

gint64 number (JsonObject *object, const char *key);
gboolean flag (JsonObject *object, const char *key);
/* Null reads as "". */
const char *text (JsonObject *object, const char *key);
guint length (JsonObject *object, const char *key);
JsonObject *item (JsonObject *object, const char *key, guint index);
/* The first item of the list @key whose @field is @value, or NULL. */
JsonObject *find_item (JsonObject *object, const char *key, const char *field, const char *value);
/* As JSON, cut to fit a failure's message. */
const char *show (JsonObject *object);

/* Whether one of the report's limits contains @words. */
gboolean has_limit (JsonObject *report, const char *words);
void expect_limit (JsonObject *report, const char *words);

/* @expected has the @key of every thread, sorted, with spaces between. */
void expect_lanes (JsonObject *report, const char *key, const char *expected);
JsonObject *thread_named (JsonObject *report, const char *name);
JsonObject *thread_with_tid (JsonObject *report, gint64 tid);
gint64 state_ns (JsonObject *thread, const char *state);
gint64 lifetime_ns (JsonObject *thread);

/* The thread's costliest wait, other than for a CPU, with @function on its stack. */
JsonObject *wait_in (JsonObject *report, JsonObject *thread, const char *function);
/* Returns once a recording that is still open has a wait with @function on its stack. Without privilege, that
 * is when the collector has got round to looking. */
void await_wait_in (const char *name, const char *function);
/* The sum of @key over the thread's waits of that kind. */
gint64 sum_of_waits (JsonObject *report, JsonObject *thread, const char *kind, const char *key);
/* How many of the thread's waits of that kind @source ended; @waker is NULL unless that is "thread". */
gint64 count_wakeups (JsonObject *report, JsonObject *thread, const char *kind, const char *source,
                      JsonObject *waker);

/* The place of @function on the stack of a wait or a waker, or -1. */
int frame_index (JsonObject *owner, const char *function);
JsonObject *frame_of (JsonObject *owner, const char *function);
void expect_kind (JsonObject *wait, const char *state, const char *kind);
/* The stack is not cut, and reaches @start_function. */
void expect_whole_stack (JsonObject *wait, const char *start_function);

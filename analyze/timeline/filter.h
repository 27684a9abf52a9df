/* The part of a recording that a report or picture covers. */
#pragma once

#include <glib.h>

typedef struct
{
  gint64 from_ns;
  gint64 to_ns;              /* G_MAXINT64 for the end */
  char **threads;            /* name globs and tids, or NULL for all; owned */
  int process;               /* a pid, or 0 for all */
  gboolean redact;           /* for whoever opens the recording */
  gboolean full_command;     /* likewise */
  char **rules;              /* files of the user's own wait rules, or NULL; owned */
  gboolean no_builtin_rules; /* leaves out those that go by a function's or symbol's name */
  gboolean takes_unbegun;    /* an unbegun recording gives no threads and no time, and not an error */
} WeftFilter;

#define WEFT_FILTER_ALL ((WeftFilter){ .to_ns = G_MAXINT64 })

/* Whether something that happened at @time_ns belongs to the range. Adjacent ranges share no instant. */
static inline gboolean
weft_range_holds (gint64 from_ns, gint64 to_ns, gint64 time_ns)
{
  return (time_ns > from_ns || from_ns == 0) && time_ns <= to_ns;
}

void weft_filter_clear (WeftFilter *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeftFilter, weft_filter_clear)

/* Whether the thread passes `threads` and `process`. Letter case does not count. */
gboolean weft_filter_accepts (const WeftFilter *self, int pid, int tid, const char *name);

#include "collect/engines/perf/thread-events.h"

#include <errno.h>
#include <sys/resource.h>

#include "trace/util/error.h"

/* For rings, CPU-wide events, output files and the target's binaries. */
#define RESERVED_DESCRIPTORS 128
#define RESERVED_PER_CPU 10

WeftWatchResult
weft_thread_events_open (WeftThreadBudget *budget, const WeftSourceContext *context,
                         const WeftThreadEvent *events, gsize n_events, const WeftWatch *thread,
                         GError **error)
{
  const guint64 n_cpus = context->cpus->len;
  struct rlimit limit = { 0 };
  int code = 0;

  getrlimit (RLIMIT_NOFILE, &limit);
  if (context->n_thread_descriptors + (n_events + RESERVED_PER_CPU) * n_cpus + RESERVED_DESCRIPTORS
      > limit.rlim_cur)
    {
      if (budget->n_skipped++ == 0)
        budget->first_skipped = thread->tid;
      return WEFT_WATCH_SKIPPED;
    }
  for (gsize i = 0; i < n_events && code == 0; i++)
    {
      struct perf_event_attr attr = events[i].attr;

      attr.inherit_thread = thread->is_alone != FALSE;
      code = weft_perf_rings_add (events[i].rings, &attr, thread->family, thread->tid, events[i].filter);
    }
  if (code == 0 || code == ESRCH)
    return code == 0 ? WEFT_WATCH_OK : WEFT_WATCH_GONE;

  if (code == EACCES || code == EPERM)
    weft_fail (error, WEFT_ERROR_DENIED,
               "no permission to record process %d, which is another user's or is protected; use sudo",
               thread->pid);
  else
    weft_perf_fail (error, code, "record the program's threads");
  return WEFT_WATCH_FAILED;
}

void
weft_thread_events_finish (const WeftThreadBudget *budget, const WeftSourceContext *context,
                           const char *consequence)
{
  g_autofree char *limit = NULL;

  if (budget->n_skipped == 0)
    return;
  limit = g_strdup_printf ("Weft ran out of file descriptors, so %u threads, from %d on, %s. Raise the hard "
                           "limit (`ulimit -Hn`).",
                           budget->n_skipped, budget->first_skipped, consequence);
  weft_writer_add_limit (context->writer, limit);
}

#include "render/words/writers.h"

/* Calls this brief cost mostly their round trips. */
#define SMALL_CALL_NS (5 * WEFT_NS_PER_MS)

static const char *
advise (WeftKind kind, gboolean many_small)
{
  if (kind == WEFT_KIND_PAGE_FAULT)
    return "Read the pages ahead with madvise (MADV_WILLNEED) or MAP_POPULATE, or give the program more "
           "memory.";
  if (kind == WEFT_KIND_FSYNC)
    return many_small
               ? "Flush once for a batch of writes, or leave flushing to a thread that nothing waits for."
               : "Start writing back earlier with sync_file_range, or flush on a thread that nothing waits "
                 "for.";
  return many_small ? "Move more data in each call, or keep several requests in flight."
                    : "Overlap the transfers with other work, or move less data.";
}

static void
describe_queue (WeftWords *self, const WeftFinding *finding)
{
  const GPtrArray *findings = finding->diagnosis->findings;

  for (guint i = 0; i < findings->len; i++)
    {
      const WeftFinding *other = findings->pdata[i];

      if (weft_finding_is_contention (other) && other->contention.delay != NULL
          && g_ptr_array_find (finding->sites,
                               weft_waits_site (finding->diagnosis->waits, other->contention.delay->cause),
                               NULL))
        {
          weft_words_add (self, "Meanwhile it holds %s, for which the others queue.",
                          weft_say_lock (self, other->lock));
          return;
        }
    }
}

void
weft_write_slow_io (WeftWords *self, const WeftFinding *finding)
{
  const WeftSlowIo *found = &finding->slow_io;
  const WeftKind kind = found->cause->kind;
  const gint64 mean_ns = found->total_ns / (gint64) found->count;

  self->object = weft_say_kept (self, weft_phrase_object (found->cause));
  self->headline = weft_say (self, "%s of the elapsed time goes on waiting for %s",
                             weft_say_share (self, (double) found->total_ns,
                                             (double) weft_diagnosis_elapsed_ns (finding->diagnosis)),
                             kind == WEFT_KIND_PAGE_FAULT ? "page faults"
                             : kind == WEFT_KIND_FSYNC    ? "fsync"
                                                          : "the disk");
  weft_words_add (self, "That is %s of %s on average%s. %s the program %s%s.",
                  weft_say_count (self, found->count, "wait"), weft_say_time (self, (double) mean_ns),
                  finding->threads->len > 1 ? ", by one thread after another" : "",
                  WEFT_IS (WEFT_NEARLY_ALL, found->cause_ns, found->total_ns) ? "Mostly"
                                                                              : "In the costliest,",
                  weft_say_waiting (self, found->cause), weft_say_in (self, found->cause->stack));
  describe_queue (self, finding);
  self->advice = found->cause->event != NULL
                     ? weft_advise_event (found->cause->event)
                     : advise (kind, found->count >= WEFT_MANY && mean_ns < SMALL_CALL_NS);
}

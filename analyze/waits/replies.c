/* Whether a client that reads from its socket waits for a reply, or only listens. The kernel often knows. It
 * does not in the middle of a reply, nor once the peer of a unix socket has read the request. */
#include "analyze/waits/evidence.h"

/* Linux delays an acknowledgement by at least 40 ms, and by a tick or two more. */
#define MIN_ACK_DELAY_NS (38 * WEFT_NS_PER_MS)
#define MAX_ACK_DELAY_NS (50 * WEFT_NS_PER_MS)

/* The rest of a reply keeps coming after just that delay, and a timer has set it off and no local program. */
gboolean
weft_site_awaits_delayed_ack (const WeftSite *site)
{
  const gint64 mean_ns = site->total_ns / (gint64) MAX (site->count, 1);
  gint64 by_programs_ns = 0;

  for (guint i = 0; i < site->waits->len; i++)
    {
      const GPtrArray *wakers = ((const WeftWaitTotal *) site->waits->pdata[i])->wakers;

      for (guint k = 0; wakers != NULL && k < wakers->len; k++)
        if (((const WeftWakerTotal *) wakers->pdata[k])->waker.tid != 0)
          by_programs_ns += ((const WeftWakerTotal *) wakers->pdata[k])->total_ns;
    }
  /* A connection acknowledges at once at first, which lowers the mean. */
  return site->cause->may_await_reply && site->count >= WEFT_SEVERAL && site->cause->is_tcp
         && WEFT_IS (WEFT_NEARLY_ALL, mean_ns, MIN_ACK_DELAY_NS) && mean_ns <= MAX_ACK_DELAY_NS
         && ((const WeftWaitTotal *) site->waits->pdata[0])->max_ns >= MIN_ACK_DELAY_NS
         && ((const WeftWaitTotal *) site->waits->pdata[0])->max_ns <= 2 * MAX_ACK_DELAY_NS
         && !WEFT_IS (WEFT_MOST, by_programs_ns, site->total_ns);
}

/* A subscriber has asked once, and a client asks again and again. */
static gboolean
keeps_asking (const WeftWaits *self, const WeftSite *site)
{
  const WeftWaitTotal *top = site->waits->pdata[0];
  const GPtrArray *waits = weft_waits_of_thread (self, top->thread);
  guint64 n_requests = 0;

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      n_requests += wait->cause->awaits_reply && wait->cause->object == top->cause->object ? wait->count : 0;
    }
  /* One that has done its asking may go on to listen, at the same line. */
  return n_requests >= WEFT_SEVERAL && top->count >= WEFT_SEVERAL
         && WEFT_IS (WEFT_NOTABLE, n_requests, top->count)
         && !WEFT_IS (WEFT_MOST, top->max_ns, top->total_ns);
}

gboolean
weft_evidence_awaits_reply (const WeftWaits *self, const WeftSite *site)
{
  return site->cause->awaits_reply
         || (site->cause->may_await_reply
             && (weft_site_awaits_delayed_ack (site) || keeps_asking (self, site)));
}

/* The other engines learn whose turn it is only in a long wait, and not if a request follows the last reply
 * within a tick. */
gboolean
weft_evidence_misses_turns (const WeftWaits *self, const WeftSite *site)
{
  const char *engine = weft_recording_text (weft_timeline_recording (self->timeline), WEFT_PROPERTY_ENGINE);

  if (!site->cause->may_await_reply || g_str_equal (engine, "bpf"))
    return FALSE;
  return site->cause->is_tcp
             ? site->count >= WEFT_SEVERAL
             : site->count >= WEFT_MANY && site->total_ns / (gint64) site->count < WEFT_FLOOR_NS;
}

/* What a goroutine's wait is for. Samples show no wakers, so the rules and the length of the waits decide. */
#include "analyze/goroutines/goroutines.h"
#include "analyze/stacks/shares.h"

gboolean
weft_go_site_moves (const WeftGoSite *self)
{
  return self->n_moved > 0 && self->total_ns / self->n_moved < WEFT_STALL_NS;
}

/* A request's handler that waits for long is a subscription. */
static WeftPurpose
decide (const WeftGoSite *site)
{
  const WeftCause *cause = &site->cause;
  const gboolean is_mid_job = cause->in_task && weft_go_site_moves (site);

  if (cause->purpose != WEFT_PURPOSE_NONE)
    return cause->purpose;
  switch (weft_kind_class (cause->kind))
    {
    case WEFT_CLASS_READY:
      return WEFT_PURPOSE_NONE;
    case WEFT_CLASS_LOCK:
      return WEFT_PURPOSE_LOCK;
    case WEFT_CLASS_RESULT:
      return WEFT_PURPOSE_DEPENDENCY;
    case WEFT_CLASS_SIGNAL:
      return is_mid_job || site->sampled_as == WEFT_GOROUTINE_SENDING ? WEFT_PURPOSE_DEPENDENCY
                                                                      : WEFT_PURPOSE_IDLE;
    case WEFT_CLASS_CHANNEL:
      return is_mid_job || !cause->receives ? WEFT_PURPOSE_PEER : WEFT_PURPOSE_IDLE;
    case WEFT_CLASS_TIME:
      return is_mid_job ? WEFT_PURPOSE_BACKOFF : WEFT_PURPOSE_IDLE;
    case WEFT_CLASS_INPUT:
      return WEFT_PURPOSE_IDLE;
    case WEFT_CLASS_DISK:
    case WEFT_CLASS_KERNEL:
      return WEFT_PURPOSE_DEVICE;
    default:
      return site->group->is_runtime ? WEFT_PURPOSE_IDLE : WEFT_PURPOSE_UNEXPLAINED;
    }
}

void
weft_go_purposes_decide (WeftGoroutines *self)
{
  for (guint i = 0; i < self->sites->len; i++)
    {
      WeftGoSite *site = self->sites->pdata[i];

      /* A call that ends between two samples is work. If it blocks its thread, that thread shows it. */
      if (site->sampled_as == WEFT_GOROUTINE_IN_SYSCALL && site->cause.kind != WEFT_KIND_FSYNC
          && site->cause.purpose == WEFT_PURPOSE_NONE && site->n_moved > 0
          && site->longest_ns < WEFT_FLOOR_NS)
        {
          site->state = WEFT_STATE_RUNNING;
          site->cause.kind = WEFT_KIND_WOKEN;
        }
      site->purpose = decide (site);
      /* A sender that never gets on has been left behind, or has made all that is wanted so far. */
      site->is_harmless = site->purpose == WEFT_PURPOSE_IDLE
                          || (site->purpose == WEFT_PURPOSE_DEPENDENCY
                              && (!weft_go_site_moves (site)
                                  || (weft_kind_class (site->cause.kind) == WEFT_CLASS_RESULT
                                      && !site->cause.in_task && site->cause.kind != WEFT_KIND_SAFEPOINT)));
      site->group->working_ns = weft_add_ns (site->group->working_ns, site->is_harmless ? 0 : site->total_ns);
    }
}

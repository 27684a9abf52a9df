#include "analyze/waits/tail-calls.h"

#include "analyze/stacks/call-site.h"

/* Each holder is compared with each site, so only the costliest sites are tried. */
#define MAX_SITES 64

/* The function of the program that waits on @site, if the call instruction at @call called it; else NULL. */
static const WeftFrame *
find_callee (const WeftStack *site, const WeftFrame *call)
{
  guint i = weft_stack_first_own (site);

  while (i < site->n_frames && site->frames[i]->inlined)
    i++;
  if (i + 1 >= site->n_frames || site->frames[i + 1]->offset != call->offset
      || g_strcmp0 (site->frames[i + 1]->module, call->module) != 0)
    return NULL;
  return site->frames[i];
}

/* One instruction cannot have called both the unlock and a function that waits, so that function made the
 * release. A call through a pointer can have several callees, and then it is not known which. */
static const WeftStack *
restore (const WeftStack *release, const GArray *sites)
{
  const guint first = weft_stack_first_own (release);
  const WeftStack *found = release;
  const WeftFrame *found_callee = NULL;

  for (guint i = 0; first < release->n_frames && i < MIN (sites->len, MAX_SITES); i++)
    {
      const WeftStack *site = g_array_index (sites, WeftLockSite, i).stack;
      const WeftFrame *callee = find_callee (site, release->frames[first]);

      if (callee == NULL)
        continue;
      if (found_callee == NULL)
        {
          found = site;
          found_callee = callee;
        }
      else if (callee->offset != found_callee->offset
               && (callee->function == NULL || g_strcmp0 (callee->function, found_callee->function) != 0))
        return release;
    }
  return found;
}

void
weft_tail_calls_restore (WeftLock *lock)
{
  for (guint i = 0; i < lock->holders->len; i++)
    {
      WeftLockHolder *holder = &g_array_index (lock->holders, WeftLockHolder, i);

      holder->stack = restore (holder->stack, lock->sites);
    }
}

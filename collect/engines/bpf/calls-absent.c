/* Takes the place of calls.c in a build without BPF, where there is never a WeftCalls. */
#include "collect/engines/bpf/calls.h"
#include "trace/error.h"

WeftCalls *
weft_calls_new (WeftSourceContext *context, WeftCallsSubject subject, WeftCallsFunc func, gpointer data,
                GError **error)
{
  weft_fail (error, WEFT_ERROR_FAILED, "this Weft was built without BPF; use a build that has it");
  return NULL;
}

void
weft_calls_free (WeftCalls *self)
{
}

void
weft_calls_notice (WeftCalls *self, const WeftChange *change)
{
}

guint64
weft_calls_take_loss (WeftCalls *self)
{
  return 0;
}

/* Takes the place of syscalls.c in a build without BPF, where there is never a WeftSyscalls. */
#include "collect/engines/bpf/syscalls.h"
#include "trace/util/error.h"

WeftSyscalls *
weft_syscalls_new (WeftSourceContext *context, WeftSyscallsSubject subject, WeftSyscallsFunc func,
                   gpointer data, GError **error)
{
  weft_fail (error, WEFT_ERROR_FAILED, "this Weft was built without BPF; use a build that has it");
  return NULL;
}

void
weft_syscalls_free (WeftSyscalls *self)
{
}

void
weft_syscalls_notice (WeftSyscalls *self, const WeftChange *change)
{
}

guint64
weft_syscalls_take_loss (WeftSyscalls *self)
{
  return 0;
}

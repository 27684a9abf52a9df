#include "collect/kernel/rights.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "collect/kernel/procfs.h"

#define YAMA_FORBIDS_ALL 3

gboolean
weft_has_capability (guint capability)
{
  struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
  struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

  syscall (SYS_capget, &header, sets);
  return (sets[CAP_TO_INDEX (capability)].effective & CAP_TO_MASK (capability)) != 0;
}

gboolean
weft_yama_forbids_attach (void)
{
  const gint64 scope = weft_proc_number ("/proc/sys/kernel/yama/ptrace_scope", 0);

  return scope >= YAMA_FORBIDS_ALL || (scope > 0 && !weft_has_capability (CAP_SYS_PTRACE));
}

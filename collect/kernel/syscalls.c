#include "collect/kernel/syscalls.h"

#include <asm/unistd.h>

WeftTimeoutArgument
weft_syscall_timeout (int number)
{
  switch (number)
    {
#ifdef __NR_poll
    case __NR_poll:
      return (WeftTimeoutArgument){ 2, TRUE };
    case __NR_epoll_wait:
#endif
    case __NR_epoll_pwait:
      return (WeftTimeoutArgument){ 3, TRUE };
    case __NR_ppoll:
      return (WeftTimeoutArgument){ 2 };
    case __NR_futex:
    case __NR_semtimedop:
    case WEFT_CALL_EPOLL_PWAIT2:
    case WEFT_CALL_FUTEX_WAITV:
      return (WeftTimeoutArgument){ 3 };
#ifdef __NR_select
    case __NR_select:
#endif
    case __NR_pselect6:
    case WEFT_CALL_FUTEX_WAIT:
      return (WeftTimeoutArgument){ 4 };
    default:
      return (WeftTimeoutArgument){ 0 };
    }
}

gboolean
weft_syscall_waits_on_descriptor (int number)
{
  switch (number)
    {
    case __NR_read:
    case __NR_readv:
    case __NR_pread64:
    case __NR_preadv:
    case __NR_preadv2:
    case __NR_readahead:
    case __NR_getdents64:
    case __NR_write:
    case __NR_writev:
    case __NR_pwrite64:
    case __NR_pwritev:
    case __NR_pwritev2:
    case __NR_vmsplice:
    case __NR_fsync:
    case __NR_fdatasync:
    case __NR_sync_file_range:
    case __NR_syncfs:
    case __NR_fallocate:
    case __NR_ftruncate:
    case __NR_flock:
    case __NR_fcntl:
    case __NR_ioctl:
    case __NR_accept:
    case __NR_accept4:
    case __NR_connect:
    case __NR_recvfrom:
    case __NR_recvmsg:
    case __NR_recvmmsg:
    case __NR_sendfile:
    case __NR_sendto:
    case __NR_sendmsg:
    case __NR_sendmmsg:
      return TRUE;
    default:
      return FALSE;
    }
}

gboolean
weft_syscall_receives (int number)
{
  return number == __NR_read || number == __NR_readv || number == __NR_recvfrom || number == __NR_recvmsg
         || number == __NR_recvmmsg;
}

WeftPollStyle
weft_syscall_poll_style (int number)
{
  switch (number)
    {
#ifdef __NR_poll
    case __NR_poll:
#endif
    case __NR_ppoll:
      return WEFT_POLL_ARRAY;
#ifdef __NR_select
    case __NR_select:
#endif
    case __NR_pselect6:
      return WEFT_POLL_BITMAPS;
#ifdef __NR_epoll_wait
    case __NR_epoll_wait:
#endif
    case __NR_epoll_pwait:
    case WEFT_CALL_EPOLL_PWAIT2:
      return WEFT_POLL_SET;
    default:
      return WEFT_POLL_NONE;
    }
}

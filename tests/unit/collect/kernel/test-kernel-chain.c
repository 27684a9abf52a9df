#include <asm/unistd.h>

#include "collect/kernel/kernel-chain.h"
#include "collect/kernel/syscalls.h"
#include "tests/unit/support.h"

static const char listing[] = "0000000000001000 T ksys_read\n"
                              "0000000000001000 t alias_of_the_above\n"
                              "0000000000001100 T schedule\n"
                              "0000000000001200 t anon_pipe_read\n"
                              "0000000000001300 T exc_page_fault\n"
                              "0000000000001400 t do_epoll_wait.constprop.0\n"
                              "0000000000001500 t process_backlog\n"
                              "0000000000001600 T __local_bh_enable_ip\n"
                              "0000000000001700 T irq_exit_rcu\n";

static WeftKernelSymbols *
load (const char *text)
{
  g_autofree char *path = scratch_path ("kallsyms");

  ck_assert (g_file_set_contents (path, text, -1, NULL));
  return weft_kernel_symbols_new (path);
}

static WeftKernelChain
read_chain (guint64 inner, guint64 middle, guint64 outer)
{
  WeftKernelSymbols *symbols = load (listing);
  const WeftKernelChain chain =
      weft_kernel_chain_read (symbols, (const guint64[]){ inner, middle, outer }, 3);

  weft_kernel_symbols_free (symbols);
  return chain;
}

START_TEST (worker_function_names_the_call_and_the_file_type)
{
  ck_assert_int_eq (read_chain (0x1110, 0x1210, 0x1010).call, __NR_read);
  ck_assert_int_eq (read_chain (0x1110, 0x1210, 0x1010).file_type, WEFT_FILE_PIPE);
  ck_assert_int_eq (read_chain (0x1110, 0x1110, 0x1410).call, __NR_epoll_pwait);
  ck_assert_int_eq (read_chain (0x1110, 0x1110, 0x1110).call, WEFT_CALL_UNKNOWN);
}
END_TEST

START_TEST (fault_inside_a_call_is_that_call)
{
  ck_assert_int_eq (read_chain (0x1110, 0x1310, 0x1010).call, __NR_read);
  ck_assert_int_eq (read_chain (0x1110, 0x1110, 0x1310).call, WEFT_CALL_NONE);
}
END_TEST

START_TEST (only_a_softirq_that_the_task_ran_is_loopback)
{
  ck_assert (read_chain (0x1510, 0x1610, 0x1110).is_loopback);
  ck_assert (!read_chain (0x1510, 0x1710, 0x1110).is_loopback);
  ck_assert (!read_chain (0x1110, 0x1610, 0x1110).is_loopback);
}
END_TEST

START_TEST (hidden_addresses_give_no_symbols)
{
  ck_assert_ptr_null (load ("0000000000000000 T ksys_read\n0000000000000000 T schedule\n"));
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, worker_function_names_the_call_and_the_file_type);
  tcase_add_test (tests, fault_inside_a_call_is_that_call);
  tcase_add_test (tests, only_a_softirq_that_the_task_ran_is_loopback);
  tcase_add_test (tests, hidden_addresses_give_no_symbols);
}

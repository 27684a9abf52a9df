#include "collect/kernel/kernel-names.h"
#include "tests/unit/support.h"

static WeftKernelNames *
load (const char *text)
{
  g_autofree char *path = scratch_path ("kallsyms");

  ck_assert (g_file_set_contents (path, text, -1, NULL));
  return weft_kernel_names_new (path);
}

START_TEST (address_gives_the_function_around_it)
{
  g_autoptr (WeftKernelNames) names = load ("ffffffff81000000 T first\n"
                                            "ffffffff810000f0 t __pfx_second\n"
                                            "ffffffff81000100 t second.isra.0\n"
                                            "ffffffff81000200 D variable\n"
                                            "ffffffffc0100000 t xfs_ilock\t[xfs]\n"
                                            "ffffffffc0000000 t btrfs_inode_lock\t[btrfs]\n"
                                            "ffffffffc0200000 t bpf_prog_1234\t[bpf]\n");

  ck_assert_pstr_eq (weft_kernel_names_find (names, 0xffffffff810000ff), "first");
  ck_assert_pstr_eq (weft_kernel_names_find (names, 0xffffffff81000100), "second");
  ck_assert_pstr_eq (weft_kernel_names_find (names, 0xffffffffc0000010), "btrfs_inode_lock");
  ck_assert_pstr_eq (weft_kernel_names_find (names, 0xffffffffc0100010), "xfs_ilock");
  ck_assert_ptr_null (weft_kernel_names_find (names, 0xffffffffc0200010));
  ck_assert_ptr_null (weft_kernel_names_find (names, 0x1000));
}
END_TEST

START_TEST (hidden_addresses_give_no_names)
{
  ck_assert_ptr_null (load ("0000000000000000 T first\n0000000000000000 t second\n"));
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, address_gives_the_function_around_it);
  tcase_add_test (tests, hidden_addresses_give_no_names);
}

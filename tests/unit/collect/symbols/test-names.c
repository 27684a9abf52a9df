#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/symbols/demangle.h"
#include "tests/unit/collect/subject/subject.h"

static const char *const variants[] = { SUBJECT_VARIANTS };

static const struct
{
  const char *symbol;
  const char *name;
} symbols[] = {
  { "_ZN4bank7Account8transferERS0_l", "bank::Account::transfer" },
  { "_ZN4bank4takeIiEEvT_.isra.0.cold", "bank::take<int>" },
  { "_ZN3std6thread5sleep17h0123456789abcdefE", "std::thread::sleep" },
  { "_ZN3std6thread5sleep17h0123456789abcdefE.llvm.123456", "std::thread::sleep" },
  { "_ZN4core3ptr25drop_in_place$LT$a..B$GT$17h0123456789abcdefE", "core::ptr::drop_in_place<a::B>" },
  { "_RNvNtCs1234_7mycrate4pool4take", "mycrate::pool::take" },
  { "flush.constprop.0.isra.0", "flush" },
  { "flush.part.12", "flush" },
  { "flush.cold", "flush" },
  { "pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait" },
  { "main.worker.func1.2", "main.worker.func1.2" },
  { "_Znot mangled", "_Znot mangled" },
  { "i", "i" },
};

START_TEST (symbol_reads_as_in_the_source)
{
  g_autofree char *name = weft_demangle (symbols[_i].symbol, FALSE);

  ck_assert_str_eq (name, symbols[_i].name);
}
END_TEST

static guint
source_line (const char *comment)
{
  g_autofree char *text = NULL;
  guint line = 1;

  ck_assert (g_file_get_contents (SUBJECT_SOURCE, &text, NULL, NULL));
  for (const char *at = strstr (text, comment); at > text; at--)
    line += *at == '\n';
  return line;
}

START_TEST (inlined_frames_have_their_own_lines)
{
  g_autoptr (Subject) subject = subject_start (variants[_i], "inlined");
  const WeftFrame *const *frames = subject_stack (subject)->frames;
  const char *const names[] = { "inner", "outer", "inlined" };

  while (g_strcmp0 ((*frames++)->function, "block") != 0)
    continue;
  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    {
      g_autofree char *comment = g_strdup_printf ("/* in %s */", names[i]);

      ck_assert_str_eq (frames[i]->function, names[i]);
      ck_assert (g_str_has_suffix (frames[i]->file, "/programs/subject.c"));
      ck_assert_uint_eq (frames[i]->line, source_line (comment));
      ck_assert_int_eq (frames[i]->inlined, i < 2);
    }
}
END_TEST

/* libdw would wait for ever on the FIFO that stands where the .dwo file was. */
START_TEST (split_dwarf_gives_lines_and_its_files_stay_shut)
{
  const char *variant = _i == 0 ? "split-4" : "split-5";
  g_autoptr (Subject) subject = subject_start (variant, "inlined");
  g_autofree char *root = scratch_path ("");
  g_autofree char *fifo = g_strdup_printf ("tests/unit/collect/subject/subject-%s-subject.dwo", variant);
  const WeftFrame *const *frames;

  ck_assert (chdir (root) == 0 && g_mkdir_with_parents ("tests/unit/collect/subject", 0700) == 0
             && mkfifo (fifo, 0600) == 0);
  frames = subject_stack (subject)->frames;
  while (g_strcmp0 ((*frames++)->function, "block") != 0)
    continue;
  ck_assert_str_eq (frames[0]->function, "inlined");
  ck_assert_uint_eq (frames[0]->line, source_line ("/* in inner */"));
  ck_assert (g_str_has_suffix (frames[0]->file, "/programs/subject.c"));
}
END_TEST

START_TEST (stripped_program_has_a_whole_stack_and_no_names)
{
  g_autoptr (Subject) subject = subject_start ("stripped", "plain");

  assert_stack (subject, "? ? ?");
}
END_TEST

static void
install_debug_file (const char *source, const char *name)
{
  g_autofree char *root = scratch_path ("debug");
  g_autofree char *folders = g_strconcat ("/nonexistent:", root, NULL);
  g_autofree char *path = g_build_filename (root, name, NULL);
  g_autofree char *folder = g_path_get_dirname (path);
  g_autofree char *target = subject_path (source);

  ck_assert_int_eq (g_mkdir_with_parents (folder, 0700), 0);
  ck_assert_int_eq (symlink (target, path), 0);
  g_setenv ("WEFT_DEBUG_DIRS", folders, TRUE);
}

static void
install_by_build_id (Subject *subject, const char *source)
{
  const WeftRegion *program = &g_array_index (weft_address_space_regions (subject->space), WeftRegion, 0);
  const char *build_id = weft_module_build_id (program->module);
  g_autofree char *name = g_strdup_printf (".build-id/%.2s/%s.debug", build_id, build_id + 2);

  install_debug_file (source, name);
}

START_TEST (debug_file_is_found_by_build_id)
{
  g_autoptr (Subject) subject = subject_start ("stripped", "inlined");

  install_by_build_id (subject, "stripped.debug");
  assert_stack (subject, "block inner outer inlined main");
}
END_TEST

START_TEST (debug_file_of_another_build_is_refused)
{
  g_autoptr (Subject) subject = subject_start ("stripped", "plain");

  install_by_build_id (subject, "unoptimized");
  assert_stack (subject, "? ? ?");
}
END_TEST

START_TEST (library_functions_go_by_their_public_names)
{
  static const char *const names[] = {
    "pthread_mutex_lock", "pthread_cond_wait", "pthread_join", "sem_wait", "read", "nanosleep", "free",
    "epoll_wait"
  };
  g_autoptr (Subject) subject = subject_start ("optimized", "plain");
  g_autoptr (WeftAddressSpace) space = weft_address_space_new (subject->cache, getpid ());
  void *library = dlopen ("libc.so.6", RTLD_LAZY);

  /* The second run sees the C library's debug package, where it is installed. */
  if (_i == 1)
    g_unsetenv ("WEFT_DEBUG_DIRS");
  ck_assert (weft_address_space_load (space, NULL));
  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    {
      const guint64 address = GPOINTER_TO_SIZE (dlsym (library, names[i]));
      const WeftRegion *region = weft_address_space_find (space, address);

      ck_assert_str_eq (
          subject_name (subject, region->module, address - region->start + region->offset, FALSE)->function,
          names[i]);
    }
}
END_TEST

START_TEST (split_function_is_one_frame)
{
  g_autoptr (Subject) subject = subject_start ("optimized", "threaded");
  const WeftStack *stack;

  /* The C library's read is one, where its debug package is installed. */
  g_unsetenv ("WEFT_DEBUG_DIRS");
  stack = subject_stack (subject);
  for (guint i = 0; i < stack->n_frames; i++)
    ck_assert_pstr_ne (stack->frames[i]->function, "__libc_read");
}
END_TEST

static void
assert_variable (Subject *subject, guint64 address, const char *name, guint64 displacement)
{
  guint64 elf_address;
  WeftModule *module = weft_address_space_find_data (subject->space, address + displacement, &elf_address);
  const WeftFrame *frame;

  ck_assert_ptr_nonnull (module);
  frame = subject_name (subject, module, elf_address, TRUE);
  ck_assert_str_eq (frame->function, name);
  ck_assert_uint_eq (frame->displacement, displacement);
}

START_TEST (variables_are_named_with_their_displacement)
{
  g_autoptr (Subject) subject = subject_start (variants[_i], "addresses");
  char text[64] = "";
  guint64 elf_address;
  char *rest;

  ck_assert_int_gt (read (subject->output, text, sizeof text - 1), 0);
  assert_variable (subject, g_ascii_strtoull (text, &rest, 16), "zeroed", 32000);
  assert_variable (subject, g_ascii_strtoull (rest, NULL, 16), "initialized", 8);
  ck_assert_ptr_null (weft_address_space_find_data (subject->space, subject->stack.address, &elf_address));
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, symbol_reads_as_in_the_source, 0, G_N_ELEMENTS (symbols));
  tcase_add_loop_test (tests, inlined_frames_have_their_own_lines, 0, G_N_ELEMENTS (variants));
  tcase_add_loop_test (tests, split_dwarf_gives_lines_and_its_files_stay_shut, 0, 2);
  tcase_add_test (tests, stripped_program_has_a_whole_stack_and_no_names);
  tcase_add_test (tests, debug_file_is_found_by_build_id);
  tcase_add_test (tests, debug_file_of_another_build_is_refused);
  tcase_add_loop_test (tests, library_functions_go_by_their_public_names, 0, 2);
  tcase_add_test (tests, split_function_is_one_frame);
  tcase_add_loop_test (tests, variables_are_named_with_their_displacement, 0, G_N_ELEMENTS (variants));
}

#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/target-file.h"
#include "collect/symbols/image.h"
#include "collect/symbols/origin.h"
#include "tests/unit/collect/subject/subject.h"

/* Above the kernel's highest pid. */
#define GONE_PID 0x7fffffff

/* Writes in place, as cp does. Returns: (transfer full): the copy's path. */
static char *
copy_subject (const char *variant, const char *name)
{
  g_autofree char *source = subject_path (variant);
  g_autofree char *bytes = NULL;
  char *path = scratch_path (name);
  const int fd = open (path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
  gsize size;

  ck_assert (g_file_get_contents (source, &bytes, &size, NULL));
  ck_assert_int_eq (write (fd, bytes, size), size);
  close (fd);
  return path;
}

static WeftMapping
mapping_of (const char *path, guint64 start, guint64 size, guint64 offset)
{
  struct stat info;

  ck_assert_int_eq (stat (path, &info), 0);
  return (WeftMapping){ start, size, offset, path, .device = info.st_dev, .inode = info.st_ino };
}

static WeftModule *
map (WeftAddressSpace *space, const WeftMapping *mapping)
{
  weft_address_space_map (space, mapping);
  return weft_address_space_find (space, mapping->start)->module;
}

static const WeftRegion *
program_of (const Subject *subject)
{
  return &g_array_index (weft_address_space_regions (subject->space), WeftRegion, 0);
}

static void
assert_region (const WeftAddressSpace *space, guint index, guint64 start, guint64 end, guint64 offset)
{
  const WeftRegion *region = &g_array_index (weft_address_space_regions (space), WeftRegion, index);

  ck_assert_uint_eq (region->start, start);
  ck_assert_uint_eq (region->end, end);
  ck_assert_uint_eq (region->offset, offset);
}

START_TEST (new_mapping_replaces_what_it_overlaps)
{
  g_autofree char *path = subject_path ("optimized");
  g_autoptr (WeftModuleCache) cache = weft_module_cache_new ();
  g_autoptr (WeftAddressSpace) space = weft_address_space_new (cache, GONE_PID);
  const WeftMapping file = mapping_of (path, 0x10000, 0x8000, 0x1000);

  ck_assert (!weft_address_space_map (space, &file));
  ck_assert (!weft_address_space_map (space, &file));
  ck_assert (weft_address_space_map (space, &(WeftMapping){ 0x12000, 0x1000, 0x12000, "//anon" }));
  ck_assert_uint_eq (weft_address_space_regions (space)->len, 3);
  assert_region (space, 0, 0x10000, 0x12000, 0x1000);
  assert_region (space, 1, 0x12000, 0x13000, 0);
  assert_region (space, 2, 0x13000, 0x18000, 0x4000);
  ck_assert_ptr_null (weft_address_space_find (space, 0x12fff)->module);

  ck_assert (weft_address_space_map (space, &(WeftMapping){ 0xf000, 0x5000, 0, "//anon" }));
  ck_assert_uint_eq (weft_address_space_regions (space)->len, 2);
  assert_region (space, 1, 0x14000, 0x18000, 0x5000);
  ck_assert_ptr_null (weft_address_space_find (space, 0x18000));
}
END_TEST

START_TEST (child_keeps_its_mappings_when_the_parent_execs)
{
  g_autoptr (Subject) subject = subject_start ("optimized", "plain");
  g_autoptr (WeftAddressSpace) parent = subject->space;

  subject->space = weft_address_space_fork (parent, GONE_PID);
  weft_address_space_exec (parent);
  ck_assert_uint_eq (weft_address_space_regions (parent)->len, 0);
  assert_stack (subject, "block plain main");
}
END_TEST

START_TEST (running_program_is_read_after_its_file_is_replaced)
{
  g_autofree char *path = copy_subject ("optimized", "subject");
  g_autofree char *other = copy_subject ("unoptimized", "other");
  g_autoptr (Subject) subject = subject_start_path (path, "plain");

  ck_assert_int_eq (rename (other, path), 0);
  weft_address_space_free (subject->space);
  weft_module_cache_free (subject->cache);
  subject->cache = weft_module_cache_new ();
  subject->space = weft_address_space_new (subject->cache, subject->pid);
  ck_assert (weft_address_space_load (subject->space, NULL));
  ck_assert_str_eq (weft_module_path (program_of (subject)->module), path);
  assert_stack (subject, "block plain main");
}
END_TEST

START_TEST (file_with_another_inode_is_refused_until_the_right_one_turns_up)
{
  g_autofree char *path = copy_subject ("optimized", "subject");
  g_autofree char *other = copy_subject ("unoptimized", "other");
  g_autoptr (WeftModuleCache) cache = weft_module_cache_new ();
  g_autoptr (WeftAddressSpace) space = weft_address_space_new (cache, GONE_PID);
  WeftMapping mapping = mapping_of (path, 0x10000, 0x1000, 0);
  WeftModule *module;

  mapping.path = other;
  module = map (space, &mapping);
  ck_assert (!weft_module_is_readable (module));
  ck_assert_int_eq (weft_unwind_rule_at (space, 0x10000, TRUE).kind, WEFT_RULE_NONE);
  mapping.path = path;
  ck_assert_ptr_eq (map (space, &mapping), module);
  ck_assert (weft_module_is_readable (module));
}
END_TEST

START_TEST (file_written_after_the_mapping_is_not_taken_for_it)
{
  g_autofree char *path = copy_subject ("optimized", "subject");
  g_autoptr (WeftModuleCache) cache = weft_module_cache_new ();
  g_autoptr (WeftAddressSpace) space = weft_address_space_new (cache, GONE_PID);
  WeftMapping mapping = mapping_of (path, 0x10000, 0x1000, 0);
  WeftModule *earlier;

  mapping.time_ns = weft_now_ns () - 60 * WEFT_NS_PER_S;
  earlier = map (space, &mapping);
  mapping.time_ns = weft_now_ns ();
  ck_assert (weft_module_is_readable (map (space, &mapping)));
  ck_assert (!weft_module_is_readable (earlier));
}
END_TEST

static gboolean
is_found_at_once (WeftOrigin *origin, const WeftMapping *mapping)
{
  WeftFoundFile found;

  return weft_origin_find_at_once (origin, mapping, &found) && close (found.fd) == 0;
}

START_TEST (only_a_new_mapping_beside_a_local_file_needs_no_job)
{
  g_autofree char *first = copy_subject ("optimized", "first");
  g_autofree char *second = copy_subject ("unoptimized", "second");
  g_autoptr (GPtrArray) roots = g_ptr_array_new ();
  const WeftMapping earlier = mapping_of (first, 0x10000, 0x1000, 0);
  WeftMapping mapping = mapping_of (second, 0x20000, 0x1000, 0);
  g_autoptr (WeftJob) search = NULL;
  WeftFoundFile found;
  WeftOrigin origin;

  weft_origin_init (&origin, roots, getpid ());
  mapping.time_ns = weft_now_ns ();
  ck_assert (!is_found_at_once (&origin, &mapping));
  search = weft_origin_search (&origin, &earlier, (WeftFileStamp){ 0 });
  ck_assert (weft_job_wait (search));
  found = weft_origin_take_file (&origin, search);
  close (found.fd);
  ck_assert_int_eq (is_found_at_once (&origin, &mapping), found.stamp.size == 0);
  mapping.path = first;
  ck_assert (!is_found_at_once (&origin, &mapping));
  mapping.path = second;
  mapping.time_ns = 0;
  ck_assert (!is_found_at_once (&origin, &mapping));
  weft_origin_clear (&origin);
}
END_TEST

START_TEST (reused_inode_number_is_another_module)
{
  g_autofree char *path = subject_path ("optimized");
  g_autoptr (WeftModuleCache) cache = weft_module_cache_new ();
  g_autoptr (WeftAddressSpace) space = weft_address_space_new (cache, GONE_PID);
  WeftMapping mapping = mapping_of (path, 0x10000, 0x1000, 0);
  WeftModule *deleted;

  mapping.path = "/nonexistent";
  mapping.generation = 1;
  deleted = map (space, &mapping);
  mapping.path = path;
  mapping.generation = 2;
  ck_assert (weft_module_is_readable (map (space, &mapping)));
  ck_assert (!weft_module_is_readable (deleted));
}
END_TEST

START_TEST (copy_of_a_large_file_lacks_only_its_debug_information)
{
  g_autofree char *path = copy_subject ("optimized", "subject");
  g_autoptr (WeftImage) image = NULL;
  int copy;

  weft_image_init ();
  ck_assert (_i == 0 || truncate (path, (256 << 20) + 1) == 0);
  copy = weft_file_copy (open (path, O_RDONLY));
  image = weft_image_new (copy);
  close (copy);
  for (const char *const *name = (const char *const[]){ ".debug_info", ".eh_frame", ".text", NULL };
       *name != NULL; name++)
    {
      const guint32 *first = elf_rawdata (weft_image_section (image, *name), NULL)->d_buf;

      ck_assert_int_eq (memcmp (first, &(guint32){ 0 }, sizeof *first) == 0,
                        _i == 1 && strcmp (*name, ".debug_info") == 0);
    }
}
END_TEST

START_TEST (fifo_at_the_path_is_not_opened)
{
  g_autofree char *path = scratch_path ("fifo");
  g_autoptr (WeftModuleCache) cache = weft_module_cache_new ();
  g_autoptr (WeftAddressSpace) space = weft_address_space_new (cache, getpid ());
  WeftMapping mapping;

  ck_assert_int_eq (mkfifo (path, 0600), 0);
  mapping = mapping_of (path, 0x10000, 0x1000, 0);
  ck_assert (!weft_module_is_readable (map (space, &mapping)));
}
END_TEST

START_TEST (file_changed_in_place_gives_no_names)
{
  g_autofree char *path = copy_subject ("optimized", "subject");
  g_autoptr (Subject) subject = subject_start_path (path, "plain");

  subject_kill (subject);
  if (_i == 0)
    ck_assert_int_eq (truncate (path, 0), 0);
  else
    g_free (copy_subject ("unoptimized", "subject"));
  assert_stack (subject, "? ...");
}
END_TEST

START_TEST (file_changed_in_place_is_a_new_module)
{
  g_autofree char *path = copy_subject ("optimized", "subject");
  g_autoptr (WeftModuleCache) cache = weft_module_cache_new ();
  g_autoptr (WeftAddressSpace) space = weft_address_space_new (cache, GONE_PID);
  const WeftMapping mapping = mapping_of (path, 0x10000, 0x1000, 0);

  map (space, &mapping);
  g_free (copy_subject ("fixed-id", "subject"));
  ck_assert_str_eq (weft_module_build_id (map (space, &mapping)), "0123456789abcdef");
}
END_TEST

START_TEST (vdso_is_readable_except_for_a_32_bit_process)
{
  g_autoptr (WeftModuleCache) cache = weft_module_cache_new ();
  g_autoptr (WeftAddressSpace) space = weft_address_space_new (cache, getpid ());

  ck_assert (weft_address_space_load (space, NULL));
  ck_assert (weft_module_is_readable (weft_address_space_find (space, getauxval (AT_SYSINFO_EHDR))->module));
  ck_assert (!weft_module_is_readable (map (space, &(WeftMapping){ 0xf7f00000, 0x2000, 0, "[vdso]" })));
}
END_TEST

static guint
count_descriptors (void)
{
  g_autoptr (GDir) folder = g_dir_open ("/proc/self/fd", 0, NULL);
  guint count = 0;

  while (g_dir_read_name (folder) != NULL)
    count++;
  return count;
}

START_TEST (processes_of_one_namespace_share_one_descriptor)
{
  g_autoptr (WeftModuleCache) cache = weft_module_cache_new ();
  const guint before = count_descriptors ();
  WeftAddressSpace *spaces[8];

  for (guint i = 0; i < G_N_ELEMENTS (spaces); i++)
    {
      spaces[i] = weft_address_space_new (cache, getpid ());
      ck_assert (weft_address_space_load (spaces[i], NULL));
    }
  ck_assert_uint_eq (count_descriptors (), before + 1);
  for (guint i = 0; i < G_N_ELEMENTS (spaces); i++)
    weft_address_space_free (spaces[i]);
  ck_assert_uint_eq (count_descriptors (), before);
}
END_TEST

START_TEST (damaged_file_is_survived)
{
  g_autoptr (Subject) subject = subject_start ("optimized", "inlined");
  g_autoptr (GRand) random = g_rand_new_with_seed (_i);
  g_autofree char *path = copy_subject ("optimized", "subject");
  const WeftRegion program = *program_of (subject);
  const WeftMapping mapping = mapping_of (path, program.start, program.end - program.start, program.offset);
  const int fd = open (path, O_WRONLY);
  const gint32 size = (gint32) lseek (fd, 0, SEEK_END);

  for (guint i = 0; i < 60; i++)
    ck_assert_int_eq (pwrite (fd, &(guint32){ g_rand_int (random) }, 1, g_rand_int_range (random, 0, size)),
                      1);
  close (fd);
  weft_address_space_map (subject->space, &mapping);
  ck_assert_str_eq (
      subject_stack (subject)->frames[0]->module,
      weft_module_path (weft_address_space_find (subject->space, subject->registers.pc)->module));
}
END_TEST

START_TEST (missing_process_is_an_error)
{
  g_autoptr (WeftModuleCache) cache = weft_module_cache_new ();
  g_autoptr (WeftAddressSpace) space = weft_address_space_new (cache, GONE_PID);
  g_autoptr (GError) error = NULL;

  ck_assert (!weft_address_space_load (space, &error));
  assert_contains (error->message, "/proc/2147483647/maps");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, new_mapping_replaces_what_it_overlaps);
  tcase_add_test (tests, child_keeps_its_mappings_when_the_parent_execs);
  tcase_add_test (tests, running_program_is_read_after_its_file_is_replaced);
  tcase_add_test (tests, file_with_another_inode_is_refused_until_the_right_one_turns_up);
  tcase_add_test (tests, file_written_after_the_mapping_is_not_taken_for_it);
  tcase_add_test (tests, only_a_new_mapping_beside_a_local_file_needs_no_job);
  tcase_add_test (tests, reused_inode_number_is_another_module);
  tcase_add_loop_test (tests, copy_of_a_large_file_lacks_only_its_debug_information, 0, 2);
  tcase_add_test (tests, fifo_at_the_path_is_not_opened);
  tcase_add_loop_test (tests, file_changed_in_place_gives_no_names, 0, 2);
  tcase_add_test (tests, file_changed_in_place_is_a_new_module);
  tcase_add_test (tests, vdso_is_readable_except_for_a_32_bit_process);
  tcase_add_test (tests, processes_of_one_namespace_share_one_descriptor);
  tcase_add_loop_test (tests, damaged_file_is_survived, 0, 20);
  tcase_add_test (tests, missing_process_is_an_error);
}

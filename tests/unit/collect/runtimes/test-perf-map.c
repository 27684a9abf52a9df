#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/runtimes/perf-maps/jit-code.h"
#include "collect/runtimes/perf-maps/map-file.h"
#include "tests/unit/support.h"
#include "trace/recording.h"
#include "trace/util/text.h"

static const char *const maps[][2] = {
  { "10 2f a b\n0x0000000000000040 0X8 c\n", "10 2f a b|40 8 c|" },
  { "\xef\xbb\xbf 10\t20  a \r\n\r\n30 1 b\r\n", "10 20 a|30 1 b|" },
  { "10 20 whole\n30 40 cut", "10 20 whole|" },
  { "10 20\n10 0 empty\nx 1 a\n-1 1 a\n10 2g a\n0x 1 a\n1 1 good\n", "1 1 good|" },
  { "ffffffffffffffff 2 wraps\n10000000000000000 1 wide\n", "" },
};

static const struct
{
  WeftRuntime runtime;
  const char *name;
  const char *tidy; /* function|file|line */
} names[] = {
  { WEFT_RUNTIME_JVM, "java.lang.String[] a.Till.post(int, long)", "a.Till.post(int, long)||0" },
  { WEFT_RUNTIME_JVM, "StubRoutines (1)", "[stub] StubRoutines (1)||0" },
  { WEFT_RUNTIME_JVM, "Interpreter", "[interpreted]||0" },
  { WEFT_RUNTIME_NODE, "JS:*get total /srv/my app/a.js:41:14", "get total|/srv/my app/a.js|41" },
  { WEFT_RUNTIME_NODE, "LazyCompile:~post file:///srv/a.mjs:7", "post|/srv/a.mjs|7" },
  { WEFT_RUNTIME_NODE, "Eval:~ node:internal/url:1:1", "(anonymous)|node:internal/url|1" },
  { WEFT_RUNTIME_NODE, "BytecodeHandler:Add", "[stub] BytecodeHandler:Add||0" },
  { WEFT_RUNTIME_DOTNET, "instance int32[] [Shop] Shop.Till::Post(int32[])[OptimizedTier1]",
    "Shop.Till.Post(int32[])||0" },
  { WEFT_RUNTIME_DOTNET, "GenerateResolveStub", "[stub] GenerateResolveStub||0" },
  { WEFT_RUNTIME_PYTHON, "py::Till.post:/srv/a:b.py", "Till.post|/srv/a:b.py|0" },
  { WEFT_RUNTIME_ANY, "TRACE_1::a.lua:3", "TRACE_1::a.lua:3||0" },
};

static void
list_entry (gpointer list, const WeftPerfMapEntry *entry)
{
  g_string_append_printf (list, "%" G_GINT64_MODIFIER "x %" G_GINT64_MODIFIER "x %s|", entry->start,
                          entry->size, entry->name);
}

START_TEST (map_reads_the_same_in_pieces_of_any_size)
{
  const char *text = maps[_i][0];

  for (gsize step = 1; step <= strlen (text); step++)
    {
      g_autoptr (GString) list = g_string_new (NULL);
      WeftPerfMapParser parser = { 0 };

      for (gsize at = 0; at < strlen (text); at += step)
        weft_perf_map_parse (&parser, text + at, MIN (step, strlen (text) - at), list_entry, list);
      ck_assert_str_eq (list->str, maps[_i][1]);
    }
}
END_TEST

START_TEST (long_line_is_shortened)
{
  g_autofree char *name = g_strnfill ((gsize) 3 * WEFT_PERF_MAP_MAX_LINE_BYTES, 'n');
  g_autofree char *text = g_strdup_printf ("1 1 %s\n2 2 b\n", name);
  g_autoptr (GString) list = g_string_new (NULL);
  WeftPerfMapParser parser = { 0 };

  weft_perf_map_parse (&parser, text, strlen (text), list_entry, list);
  ck_assert_str_eq (list->str + WEFT_PERF_MAP_MAX_LINE_BYTES, "|2 2 b|");
}
END_TEST

START_TEST (name_reads_as_the_programs_function)
{
  g_auto (WeftJitName) name = weft_jit_name_tidy (names[_i].runtime, names[_i].name);
  g_autofree char *tidy =
      g_strdup_printf ("%s|%s|%u", name.function, name.file != NULL ? name.file : "", name.line);

  ck_assert_str_eq (tidy, names[_i].tidy);
}
END_TEST

static void
write_map (const char *name, const char *mode, const char *text)
{
  g_autofree char *path = scratch_path (name);
  FILE *file = fopen (path, mode);

  ck_assert (file != NULL && fputs (text, file) >= 0 && fclose (file) == 0);
}

static WeftMapFile *
follow_map (uid_t uid, gint64 born_ns)
{
  g_autofree char *root = scratch_path (".");

  return weft_map_file_new (root, &(WeftMapOwner){ 7, uid, born_ns });
}

static void
make_tmp (void)
{
  g_autofree char *folder = scratch_path ("tmp");

  ck_assert_int_eq (mkdir (folder, 0700), 0);
}

static void
expect_read (WeftMapFile *file, WeftMapState state, const char *entries)
{
  g_autoptr (GString) list = g_string_new (NULL);

  ck_assert_int_eq (weft_map_file_read (file, list_entry, list), state);
  ck_assert_str_eq (list->str, entries);
}

START_TEST (file_is_followed_as_it_appears_grows_and_is_rewritten)
{
  g_autoptr (WeftMapFile) file = NULL;

  make_tmp ();
  file = follow_map (geteuid (), 0);
  expect_read (file, WEFT_MAP_CURRENT, "");
  write_map ("tmp/perf-7.map", "w", "1 1 a\n2 1 ");
  expect_read (file, WEFT_MAP_CURRENT, "1 1 a|");
  write_map ("tmp/perf-7.map", "a", "b\n");
  expect_read (file, WEFT_MAP_CURRENT, "2 1 b|");
  write_map ("tmp/perf-7.map", "w", "1 1 c\n2 1 d\n3 1 e\n");
  expect_read (file, WEFT_MAP_CURRENT, "1 1 c|2 1 d|3 1 e|");
}
END_TEST

START_TEST (entries_of_an_earlier_process_are_ignored)
{
  g_autoptr (WeftMapFile) file = NULL;

  make_tmp ();
  write_map ("tmp/perf-7.map", "w", "1 1 old\n");
  file = follow_map (geteuid (), g_get_real_time () * WEFT_NS_PER_US + WEFT_NS_PER_S);
  expect_read (file, WEFT_MAP_CURRENT, "");
  write_map ("tmp/perf-7.map", "a", "2 1 new\n");
  expect_read (file, WEFT_MAP_CURRENT, "2 1 new|");
}
END_TEST

START_TEST (only_a_plain_file_of_the_user_is_read)
{
  g_autofree char *path = scratch_path ("tmp/perf-7.map");
  g_autofree char *other = scratch_path ("other");
  g_autoptr (WeftMapFile) file = NULL;

  make_tmp ();
  write_map ("other", "w", "1 1 a\n");
  ck_assert_int_eq (_i == 0 ? symlink (other, path) : _i == 1 ? mkfifo (path, 0600) : link (other, path), 0);
  file = follow_map (geteuid () + (_i == 2), 0);
  expect_read (file, WEFT_MAP_FOREIGN, "");
}
END_TEST

START_TEST (link_to_tmp_does_not_lead_out_of_the_root)
{
  g_autofree char *outside = scratch_path ("outside");
  g_autofree char *tmp = scratch_path ("tmp");
  g_autoptr (WeftMapFile) file = NULL;

  ck_assert (mkdir (outside, 0700) == 0 && symlink (outside, tmp) == 0);
  write_map ("outside/perf-7.map", "w", "1 1 a\n");
  file = follow_map (geteuid (), 0);
  expect_read (file, WEFT_MAP_CURRENT, "");
}
END_TEST

START_TEST (huge_file_is_not_read)
{
  g_autofree char *path = scratch_path ("tmp/perf-7.map");
  g_autoptr (WeftMapFile) file = NULL;

  make_tmp ();
  write_map ("tmp/perf-7.map", "w", "1 1 a\n");
  ck_assert_int_eq (truncate (path, 1 << 30), 0);
  file = follow_map (geteuid (), 0);
  expect_read (file, WEFT_MAP_TOO_LARGE, "");
}
END_TEST

/* Each step is a frame at one address, or a read of the map that finds the code there named by that letter,
 * or that finds nothing new ("."). "<" is a frame from just before the last read. */
static const struct
{
  WeftRuntime runtime;
  const char *steps;
  const char *frames; /* their names in the end, with "-" for none */
} histories[] = {
  { WEFT_RUNTIME_PYTHON, "a<|.b<|", "aa-b" }, { WEFT_RUNTIME_PYTHON, "|.a|", "-a" },
  { WEFT_RUNTIME_JVM, "|..a|", "aa" },        { WEFT_RUNTIME_JVM, "|a|.a|", "aaa" },
  { WEFT_RUNTIME_JVM, "a.|.b|", "-b" },
};

START_TEST (frame_gets_the_name_of_its_time_or_none)
{
  g_autofree char *path = scratch_path ("rec");
  g_autoptr (WeftWriter) writer = weft_writer_new (path, NULL);
  g_autoptr (WeftDefinitions) definitions = weft_definitions_new (writer);
  g_autoptr (WeftJitCode) code = weft_jit_code_new (writer, definitions, histories[_i].runtime, 1);
  g_autoptr (WeftRecording) recording = NULL;
  guint32 locations[8];
  guint n_frames = 0;
  gint64 time_ns = 0;

  weft_writer_begin (writer, 1);
  for (const char *step = histories[_i].steps; *step != '\0'; step++)
    {
      const char name[] = { 'p', 'y', ':', ':', *step, '\0' };

      time_ns += 10;
      if (g_ascii_isalpha (*step))
        weft_jit_code_add (code, &(WeftPerfMapEntry){ 0x100, 0x20, name }, time_ns);
      if (*step == '|' || *step == '<')
        locations[n_frames++] = weft_jit_code_locate (code, 0x110, *step == '<' ? time_ns - 11 : time_ns);
      else
        weft_jit_code_end_read (code, FALSE);
    }
  ck_assert (weft_writer_publish (writer, NULL) && weft_writer_close (writer, time_ns, NULL));
  recording = weft_recording_open (path, NULL);
  ck_assert_uint_eq (n_frames, strlen (histories[_i].frames));
  for (guint i = 0; i < n_frames; i++)
    {
      const char *name =
          weft_dictionary_location (weft_recording_dictionary (recording), locations[i])->function;

      ck_assert_int_eq (name != NULL ? name[0] : '-', histories[_i].frames[i]);
    }
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, map_reads_the_same_in_pieces_of_any_size, 0, G_N_ELEMENTS (maps));
  tcase_add_test (tests, long_line_is_shortened);
  tcase_add_loop_test (tests, name_reads_as_the_programs_function, 0, G_N_ELEMENTS (names));
  tcase_add_test (tests, file_is_followed_as_it_appears_grows_and_is_rewritten);
  tcase_add_test (tests, entries_of_an_earlier_process_are_ignored);
  tcase_add_loop_test (tests, only_a_plain_file_of_the_user_is_read, 0, 3);
  tcase_add_test (tests, link_to_tmp_does_not_lead_out_of_the_root);
  tcase_add_test (tests, huge_file_is_not_read);
  tcase_add_loop_test (tests, frame_gets_the_name_of_its_time_or_none, 0, G_N_ELEMENTS (histories));
}

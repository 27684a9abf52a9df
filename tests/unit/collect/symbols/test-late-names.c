#include <unistd.h>

#include "collect/symbols/late-names.h"
#include "collect/symbols/origin.h"
#include "collect/symbols/symbol-table.h"
#include "tests/unit/builder.h"
#include "tests/unit/support.h"

#define BINARY SUBJECT_FOLDER "/subject-stripped"
#define DEBUG_FILE SUBJECT_FOLDER "/subject-stripped.debug"

static guint64
find_main (const WeftImage *image)
{
  WeftSymbolTable *functions = weft_symbol_table_new (image, NULL, FALSE);
  guint64 displacement;
  guint64 address;
  guint64 offset = 0;

  while (!weft_image_code_address (image, offset, &address)
         || g_strcmp0 (weft_symbol_table_find (functions, address, &displacement), "main") != 0)
    ck_assert_uint_lt (++offset, weft_image_size (image));
  weft_symbol_table_free (functions);
  return offset;
}

/* A recording of a binary that could not be read, whose location 1 is in main. Returns its name. */
static char *
record_unreadable (const char *known_name)
{
  g_autoptr (Builder) builder = builder_new ("rec");
  const int fd = weft_open_regular (SUBJECT_FOLDER "/subject-optimized");
  g_autoptr (WeftImage) image = NULL;
  g_autofree char *build_id = NULL;
  guint32 name;

  g_unsetenv ("DEBUGINFOD_URLS");
  weft_image_init ();
  image = weft_image_new (fd);
  close (fd);
  build_id = weft_image_build_id (image);
  weft_definitions_location (builder->definitions,
                             weft_definitions_module (builder->definitions, "/gone/app", build_id),
                             find_main (image), FALSE, NULL);
  name = weft_definitions_string (builder->definitions, known_name);
  weft_writer_put (builder->writer, &(WeftRecord){ WEFT_RECORD_SYMBOL, .symbol = { 1, 0, name } });
  weft_writer_add_limit (builder->writer, WEFT_LIMIT_UNREADABLE ", because.");
  weft_writer_add_limit (builder->writer, "Another limit.");
  weft_recording_free (builder_finish (builder, 100));
  return g_strdup (builder->name);
}

START_TEST (debug_file_alone_is_not_guessed_from)
{
  g_autofree char *name = record_unreadable (NULL);
  g_autoptr (GArray) namings = weft_late_names_add (name, (const char *[]){ DEBUG_FILE, NULL }, NULL);

  ck_assert (g_array_index (namings, WeftNaming, 0).needs_binary);
  ck_assert_uint_eq (g_array_index (namings, WeftNaming, 0).n_unnamed, 1);
}
END_TEST

START_TEST (binary_places_the_code_and_a_known_name_stays)
{
  g_autofree char *name = record_unreadable (_i == 0 ? NULL : "alias");
  g_autoptr (GArray) namings = weft_late_names_add (name, (const char *[]){ DEBUG_FILE, BINARY, NULL }, NULL);
  g_autoptr (WeftRecording) recording = weft_recording_open (name, NULL);
  const WeftFrame *frame = weft_dictionary_location (weft_recording_dictionary (recording), 1);
  const GPtrArray *limits = weft_recording_limits (recording);

  ck_assert_uint_eq (g_array_index (namings, WeftNaming, 0).n_lines, 1);
  ck_assert_str_eq (frame->function, _i == 0 ? "main" : "alias");
  assert_contains (frame->file, "subject.c");
  ck_assert_uint_eq (limits->len, 2);
  assert_contains ((char *) limits->pdata[0], "Some stacks end early");
  ck_assert_str_eq (limits->pdata[1], "Another limit.");
}
END_TEST

START_TEST (offset_is_found_in_its_own_segment)
{
  guint64 address;

  ck_assert (weft_segments_find ("10:10:400010,100:8:800000", 0x107, &address));
  ck_assert_uint_eq (address, 0x800007);
  ck_assert (!weft_segments_find ("10:10:400010,100:8:800000", 0x20, &address));
  ck_assert (!weft_segments_find ("10:10,", 0x10, &address));
  ck_assert (!weft_segments_find ("", 0, &address));
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, debug_file_alone_is_not_guessed_from);
  tcase_add_loop_test (tests, binary_places_the_code_and_a_known_name_stays, 0, 2);
  tcase_add_test (tests, offset_is_found_in_its_own_segment);
}

#include "tests/unit/builder.h"
#include "tests/unit/support.h"

START_TEST (stack_comes_back_innermost_first)
{
  g_autoptr (Builder) b = builder_new ("r");
  const guint32 id = builder_stack (b, "libc.so.6! < post@ledger.c:41 < ...");
  g_autoptr (WeftRecording) recording = builder_finish (b, 1);
  const WeftStack *stack = weft_dictionary_stack (weft_recording_dictionary (recording), id);

  ck_assert (stack->cut);
  ck_assert_uint_eq (stack->n_frames, 2);
  ck_assert_ptr_null (stack->frames[0]->function);
  ck_assert_str_eq (stack->frames[0]->module, "/opt/libc.so.6");
  ck_assert_str_eq (stack->frames[1]->function, "post");
  ck_assert_str_eq (stack->frames[1]->file, "ledger.c");
  ck_assert_uint_eq (stack->frames[1]->line, 41);
}
END_TEST

START_TEST (inlined_frames_share_a_location)
{
  g_autoptr (Builder) b = builder_new ("r");
  const guint32 id = builder_stack (b, "inner");
  const guint32 name = weft_definitions_string (b->definitions, "outer");
  g_autoptr (WeftRecording) recording = NULL;
  const WeftStack *stack;

  weft_writer_put (b->writer, &(WeftRecord){ WEFT_RECORD_SYMBOL, .symbol = { 1, 1, name } });
  recording = builder_finish (b, 1);
  stack = weft_dictionary_stack (weft_recording_dictionary (recording), id);
  ck_assert_uint_eq (stack->n_frames, 2);
  ck_assert (stack->frames[0]->inlined && !stack->frames[1]->inlined);
  ck_assert_str_eq (stack->frames[1]->function, "outer");
}
END_TEST

START_TEST (undefined_and_circular_stacks_are_cut)
{
  g_autoptr (Builder) b = builder_new ("r");
  g_autoptr (WeftRecording) recording = NULL;
  WeftDictionary *dictionary;

  builder_stack (b, "f");
  weft_writer_put (b->writer, &(WeftRecord){ WEFT_RECORD_STACK, .stack = { 50, 50, 1 } });
  recording = builder_finish (b, 1);
  dictionary = weft_recording_dictionary (recording);
  ck_assert (weft_dictionary_stack (dictionary, 49)->cut);
  ck_assert (weft_dictionary_stack (dictionary, 50)->cut);
  ck_assert_uint_eq (weft_dictionary_stack (dictionary, 50)->n_frames, WEFT_MAX_STACK_DEPTH);
}
END_TEST

static guint32
define_file (Builder *b, const char *name)
{
  return weft_definitions_file (b->definitions, WEFT_FILE_REGULAR, name, 1, 2);
}

START_TEST (only_files_that_are_out_of_use_are_forgotten)
{
  g_autoptr (Builder) b = builder_new ("r");
  const guint32 stale = define_file (b, "/stale");
  const guint32 used = define_file (b, "/used");
  const guint32 program = define_file (b, "/program");
  const guint32 lasting = weft_definitions_string (b->definitions, "/program");
  g_autoptr (WeftRecording) recording = NULL;
  guint32 renewed, last_string;

  for (guint i = 0; i < 2; i++)
    {
      ck_assert (weft_definitions_sweep (b->definitions));
      ck_assert_uint_eq (define_file (b, "/used"), used);
    }
  ck_assert_uint_eq (weft_definitions_string (b->definitions, "/program"), lasting);
  ck_assert_uint_ne (define_file (b, "/program"), program);
  last_string = weft_definitions_string (b->definitions, "last");
  renewed = define_file (b, "/stale");
  ck_assert_uint_ne (renewed, stale);
  ck_assert_uint_gt (weft_definitions_string (b->definitions, "/stale"), last_string);
  recording = builder_finish (b, 1);
  ck_assert_str_eq (weft_dictionary_file (weft_recording_dictionary (recording), stale)->name, "/stale");
  ck_assert_str_eq (weft_dictionary_file (weft_recording_dictionary (recording), renewed)->name, "/stale");
}
END_TEST

START_TEST (definitions_that_are_kept_for_a_trigger_forget_files_too)
{
  g_autofree char *name = scratch_path ("r");
  g_autoptr (WeftWriter) writer = weft_writer_new (name, NULL);
  g_autoptr (WeftDefinitions) definitions = NULL;
  guint32 file, text, kept;

  weft_writer_keep_definitions (writer);
  definitions = weft_definitions_new (writer);
  text = weft_definitions_string (definitions, "worker");
  file = weft_definitions_socket (definitions, WEFT_SOCKET_ACCEPTED, "tcp 10.0.0.1:40000", 0, 1);
  kept = weft_definitions_socket (definitions, WEFT_SOCKET_ACCEPTED, "tcp 10.0.0.1:40001", 0, 2);
  for (guint i = 0; i < 2; i++)
    {
      ck_assert (weft_store_has (weft_writer_store (writer), WEFT_RECORD_FILE, file));
      ck_assert (weft_definitions_sweep (definitions));
      weft_definitions_keep (definitions, WEFT_RECORD_FILE, kept);
    }
  ck_assert (weft_store_has (weft_writer_store (writer), WEFT_RECORD_FILE, kept));
  ck_assert (weft_store_has (weft_writer_store (writer), WEFT_RECORD_STRING, text + 2));
  ck_assert (!weft_store_has (weft_writer_store (writer), WEFT_RECORD_FILE, file));
  ck_assert (!weft_store_has (weft_writer_store (writer), WEFT_RECORD_STRING, text + 1));
  ck_assert (weft_store_has (weft_writer_store (writer), WEFT_RECORD_STRING, text));
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, stack_comes_back_innermost_first);
  tcase_add_test (tests, inlined_frames_share_a_location);
  tcase_add_test (tests, only_files_that_are_out_of_use_are_forgotten);
  tcase_add_test (tests, definitions_that_are_kept_for_a_trigger_forget_files_too);
  tcase_add_test (tests, undefined_and_circular_stacks_are_cut);
}

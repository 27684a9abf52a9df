/* Small recordings that would demand a reader gigabytes or hours. */
#include "analyze/findings/diagnosis.h"
#include "render/exports/stack-times.h"
#include "tests/unit/forgery.h"
#include "tests/unit/support.h"
#include "trace/util/text.h"

#define TID 7
#define END_NS 1000
#define NS_PER_YEAR G_GINT64_CONSTANT (31557600000000000)

static void
start_thread (Forgery *forgery, guint tid)
{
  forgery_put (forgery,
               (WeftRecord){ WEFT_RECORD_THREAD_START, .thread_start = { tid, TID, 0, WEFT_START_BORN } });
}

static WeftRecording *
open_forgery (Forgery *forgery, gint64 end_ns, GError **error)
{
  g_autofree char *name = scratch_path ("forged");

  forgery_close (forgery, end_ns);
  forgery_save (forgery, name);
  return weft_recording_open (name, error);
}

static void
put_chunks_of_zeros (Forgery *forgery, guint n_chunks, guint32 times_bytes)
{
  g_autofree guint8 *zeros = g_malloc0 (WEFT_MAX_CHUNK_BYTES);

  for (guint i = 0; i < n_chunks; i++)
    forgery_put_chunk (forgery, WEFT_PART_KERNEL, zeros, times_bytes, WEFT_MAX_CHUNK_BYTES);
}

static void
forge_times (Forgery *forgery)
{
  put_chunks_of_zeros (forgery, 5, WEFT_MAX_CHUNK_BYTES);
}

static void
forge_bodies (Forgery *forgery)
{
  put_chunks_of_zeros (forgery, 72, 1);
}

static void
forge_strings (Forgery *forgery)
{
  g_autofree char *text = g_strnfill (1 << 20, 'a');

  for (guint id = 1; id < 70; id++)
    forgery_put_text (forgery, WEFT_RECORD_STRING, id, text);
}

static void
repeat (Forgery *forgery, WeftRecord record, guint count)
{
  for (guint i = 0; i < count; i++)
    forgery_put (forgery, record);
}

static void
forge_definitions (Forgery *forgery)
{
  repeat (forgery, (WeftRecord){ WEFT_RECORD_GAP }, 1100000);
}

static void
forge_threads (Forgery *forgery)
{
  for (guint i = 0; i < 270000; i++)
    start_thread (forgery, TID);
}

static void
forge_marks (Forgery *forgery)
{
  repeat (forgery, (WeftRecord){ WEFT_RECORD_MARK }, 2200000);
}

static void
forge_long_marks (Forgery *forgery)
{
  g_autofree char *text = g_strnfill (1 << 20, 'a');

  repeat (forgery, (WeftRecord){ WEFT_RECORD_MARK, .bytes = text, strlen (text) }, 90);
}

/* Each stack is its own caller, and so as deep as a stack can be. */
static void
forge_stacks (Forgery *forgery, guint n_stacks, guint n_inlined, gsize name_bytes)
{
  g_autofree char *name = g_strnfill (name_bytes, 'f');

  forgery_put_text (forgery, WEFT_RECORD_STRING, 1, name);
  forgery_put (forgery, (WeftRecord){ WEFT_RECORD_LOCATION, .location = { 1 } });
  for (guint depth = 0; depth < n_inlined; depth++)
    forgery_put (forgery, (WeftRecord){ WEFT_RECORD_SYMBOL, .symbol = { 1, depth, 1 } });
  for (guint id = 2; id < 2 + n_stacks; id++)
    {
      forgery_put (forgery, (WeftRecord){ WEFT_RECORD_STACK, .stack = { id, id, 1 } });
      forgery_put (forgery, (WeftRecord){ WEFT_RECORD_WAKE, .wake = { TID, WEFT_WAKER_THREAD, TID, id } });
    }
}

static void
forge_deep_stacks (Forgery *forgery)
{
  forge_stacks (forgery, 1000, WEFT_MAX_INLINE_DEPTH, 1);
}

static void
forge_long_names (Forgery *forgery)
{
  forge_stacks (forgery, 100, 1, WEFT_MAX_STRING_BYTES);
}

static void
forge_pauses (Forgery *forgery)
{
  for (gint64 time_ns = 1; time_ns < 2300000; time_ns++)
    forgery_put (forgery, (WeftRecord){ WEFT_RECORD_PAUSE, time_ns, .pause = { TID, time_ns % 2 } });
}

static void
forge_polls (Forgery *forgery)
{
  for (gint64 time_ns = 1; time_ns < 1100000; time_ns++)
    forgery_put (forgery, (WeftRecord){ WEFT_RECORD_CPU_TIMES, time_ns });
}

/* One thread after another waits for the same objects. */
static void
forge_turns (Forgery *forgery, guint n_threads, guint n_objects, guint stack)
{
  gint64 time_ns = 0;

  for (guint i = 0; i < n_threads; i++)
    {
      forgery_put (forgery, (WeftRecord){ WEFT_RECORD_THREAD_START, ++time_ns,
                                          .thread_start = { TID, TID, 0, WEFT_START_BORN } });
      for (guint address = 1; address <= n_objects; address++)
        {
          forgery_put (forgery, (WeftRecord){ WEFT_RECORD_SWITCH_IN, ++time_ns, .switch_in = { TID } });
          forgery_put (forgery, (WeftRecord){ WEFT_RECORD_SWITCH_OUT, time_ns, .switch_out = { TID } });
          forgery_put (forgery,
                       (WeftRecord){ WEFT_RECORD_WAIT, time_ns, .wait = { TID, stack, .address = address } });
        }
    }
}

static void
forge_waits (Forgery *forgery)
{
  forge_turns (forgery, 7000, 50, WEFT_STACK_NONE);
}

static void
forge_one_deep_stack_for_all (Forgery *forgery)
{
  forge_stacks (forgery, 1, WEFT_MAX_INLINE_DEPTH, 1);
  forge_turns (forgery, 300, 2, 2);
}

static void
forge_cpus (Forgery *forgery)
{
  forgery_put_text (forgery, WEFT_RECORD_PROPERTY, 0, "cpus=8193");
}

static void
forge_most_cpus (Forgery *forgery)
{
  forgery_put_text (forgery, WEFT_RECORD_PROPERTY, 0, "cpus=8192");
}

static void
forge_exits_on_many_cpus (Forgery *forgery)
{
  for (guint cpu = 0; cpu < 1024; cpu++)
    forgery_put (forgery, (WeftRecord){ WEFT_RECORD_SAMPLE, .sample = { TID, cpu } });
  repeat (forgery, (WeftRecord){ WEFT_RECORD_THREAD_END, .thread_end = { TID + 1 } }, 100000);
}

static void
forge_a_crowd (Forgery *forgery)
{
  for (guint tid = 100; tid < 300; tid++)
    start_thread (forgery, tid);
}

static const struct
{
  void (*forge) (Forgery *forgery);
  gint64 end_ns;
  const char *refusal;
} forgeries[] = {
  { forge_times, END_NS, "bytes of event times, too many" },
  { forge_bodies, END_NS, "bytes of events, too many" },
  { forge_strings, END_NS, "bytes of definitions, too many" },
  { forge_definitions, END_NS, " definitions, too many" },
  { forge_threads, END_NS, "threads, too many" },
  { forge_marks, END_NS, "marks, too many" },
  { forge_long_marks, END_NS, "marks' text, too many" },
  { forge_deep_stacks, END_NS, "stack frames, too many" },
  { forge_long_names, END_NS, "stack frames, too many" },
  { forge_exits_on_many_cpus, END_NS, "times CPUs, too many" },
  { forge_pauses, WEFT_NS_PER_S, "pauses, too many" },
  { forge_polls, WEFT_NS_PER_S, "polls of the CPUs, too many" },
  { forge_waits, WEFT_NS_PER_S, "different waits and wakers, too many" },
  { forge_one_deep_stack_for_all, WEFT_NS_PER_S, "frames of waits and wakers, too many" },
  { forge_cpus, END_NS, "8193 CPUs" },
  { forge_most_cpus, NS_PER_YEAR, "200 years" },
  { forge_a_crowd, NS_PER_YEAR, "200 years" },
};

START_TEST (too_much_is_refused)
{
  g_autoptr (Forgery) forgery = forgery_new ();
  g_autoptr (GError) error = NULL;
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (WeftTimeline) timeline = NULL;

  start_thread (forgery, TID);
  forgeries[_i].forge (forgery);
  recording = open_forgery (forgery, forgeries[_i].end_ns, &error);
  if (recording != NULL)
    timeline = weft_timeline_new (recording, &WEFT_FILTER_ALL, &error);
  ck_assert (timeline == NULL || weft_diagnosis_new (timeline, &error) == NULL);
  assert_contains (error->message, forgeries[_i].refusal);
}
END_TEST

START_TEST (profile_of_many_threads_on_one_deep_stack_is_refused)
{
  g_autoptr (Forgery) forgery = forgery_new ();
  g_autoptr (GError) error = NULL;
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (WeftTimeline) timeline = NULL;
  g_autoptr (WeftGoroutines) goroutines = NULL;

  forge_stacks (forgery, 1, WEFT_MAX_INLINE_DEPTH, 1);
  for (guint tid = 100; tid < 2100; tid++)
    {
      start_thread (forgery, tid);
      forgery_put (forgery, (WeftRecord){ WEFT_RECORD_SAMPLE, .sample = { .tid = tid, .stack = 2 } });
    }
  recording = open_forgery (forgery, END_NS, NULL);
  timeline = weft_timeline_new (recording, &WEFT_FILTER_ALL, NULL);
  goroutines = weft_goroutines_new (timeline, NULL);
  ck_assert_ptr_null (weft_stack_times_new (timeline, goroutines, &error));
  assert_contains (error->message, "stack frames of samples, too many");
}
END_TEST

START_TEST (long_text_is_shortened)
{
  g_autoptr (Forgery) forgery = forgery_new ();
  g_autofree char *text = g_strnfill (100000, 'a');
  g_autofree char *property = g_strconcat ("host=", text, NULL);
  g_autoptr (WeftRecording) recording = NULL;
  const GPtrArray *limits;
  WeftDictionary *dictionary;

  forgery_put_text (forgery, WEFT_RECORD_PROPERTY, 0, property);
  forgery_put_text (forgery, WEFT_RECORD_STRING, 1, text);
  for (guint i = 0; i < 300; i++)
    forgery_put_text (forgery, WEFT_RECORD_LIMIT, 0, i == 0 ? text : "No.");
  recording = open_forgery (forgery, END_NS, NULL);
  limits = weft_recording_limits (recording);
  ck_assert_uint_eq (strlen (weft_recording_text (recording, "host")), 65536 - strlen ("host="));
  dictionary = weft_recording_dictionary (recording);
  ck_assert_uint_eq (strlen (weft_dictionary_string (dictionary, 1)), 65536);
  ck_assert_uint_eq (strlen (weft_dictionary_name (dictionary, WEFT_NAME_THREAD, 1)), 256);
  ck_assert_uint_eq (strlen (weft_dictionary_name (dictionary, WEFT_NAME_PATH, 1)), 4096);
  ck_assert_uint_eq (strlen (limits->pdata[0]), 8192);
  ck_assert_uint_eq (limits->len, 257);
  assert_contains ((const char *) limits->pdata[256], "more limits");
}
END_TEST

START_TEST (oversized_chunk_is_damage)
{
  g_autoptr (Forgery) forgery = forgery_new ();
  g_autofree guint8 *zeros = g_malloc0 (WEFT_MAX_CHUNK_BYTES + 1);
  g_autoptr (WeftRecording) recording = NULL;

  forgery_put_chunk (forgery, WEFT_PART_KERNEL, zeros, 1, WEFT_MAX_CHUNK_BYTES + 1);
  recording = open_forgery (forgery, END_NS, NULL);
  ck_assert (!weft_recording_is_complete (recording));
}
END_TEST

/* Even in files far smaller than such recordings are. */
START_TEST (real_use_is_allowed)
{
  ck_assert_uint_ge (weft_reader_limit (WEFT_DEMAND_THREADS, 0), 200000);
  ck_assert_uint_ge (weft_reader_limit (WEFT_DEMAND_TIMES, 10000000), 10000000 * 4 * 3);
  ck_assert_uint_ge (weft_reader_limit (WEFT_DEMAND_BODIES, 10000000), 10000000 * 100);
  /* A switch takes three bytes or more, and adds at most a wait, its waker and the ready time after it. */
  ck_assert_uint_ge (weft_reader_limit (WEFT_DEMAND_WAITS, 3 * 10000000), 3 * 10000000);
  ck_assert_uint_ge (weft_reader_limit (WEFT_DEMAND_WAIT_FRAMES, 3 * 1000000), 3 * 1000000 * 250);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, too_much_is_refused, 0, G_N_ELEMENTS (forgeries));
  tcase_add_test (tests, profile_of_many_threads_on_one_deep_stack_is_refused);
  tcase_add_test (tests, long_text_is_shortened);
  tcase_add_test (tests, oversized_chunk_is_damage);
  tcase_add_test (tests, real_use_is_allowed);
}

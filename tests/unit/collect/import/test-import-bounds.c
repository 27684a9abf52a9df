/* A stranger's trace gives a recording that can be analysed, or an error and no files. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyze/findings/diagnosis.h"
#include "collect/import/import.h"
#include "tests/unit/support.h"
#include "trace/names.h"
#include "trace/util/error.h"

static void
add_switch (GString *text, guint64 time_s, guint cpu, guint from, char state, guint to)
{
  g_string_append_printf (text, "t-%u [%u] %" G_GUINT64_FORMAT ".0: sched_switch: t:%u [1] %c ==> t:%u [1]\n",
                          from, cpu, time_s, from, state, to);
}

static void
make_threads (GString *text, guint n)
{
  for (guint i = 1; i < n; i++)
    add_switch (text, i, 0, i, 'X', i + 1);
}

static void
make_losses (GString *text, guint n)
{
  for (guint i = 0; i < n; i++)
    {
      add_switch (text, i, 0, 1, 'S', 2);
      g_string_append (text, "CPU:0 [LOST 1 EVENTS]\n");
    }
}

static void
add_names (GString *text, guint n, int n_digits)
{
  for (guint i = 0; i < n; i++)
    g_string_append_printf (text, "t-1 [0] %u.0: sched_switch: %0*u:1 [1] S ==> %0*u:2 [1]\n", i, n_digits, i,
                            n_digits, i);
}

static void
make_names (GString *text, guint n)
{
  add_names (text, n, 1);
}

static void
make_long_names (GString *text, guint n)
{
  add_names (text, n, 4096);
}

static void
make_repeats (GString *text, guint n)
{
  for (guint i = 0; i < n; i++)
    add_switch (text, 1, 0, 1, 'S', 2);
}

static void
make_years_of_threads (GString *text, guint n)
{
  for (guint i = 1; i < n; i++)
    add_switch (text, 1, 0, i, 'S', i + 1);
  add_switch (text, 365 * 24 * 3600, 0, n, 'S', 1);
}

static void
make_years_of_cpus (GString *text, guint n)
{
  add_switch (text, 1, 0, 1, 'S', 2);
  add_switch (text, 365 * 24 * 3600, n - 1, 2, 'S', 1);
}

/* Each thread lives for a year of its own. */
static void
make_generations (GString *text, guint n)
{
  g_string_append (text, "t-1 [0] 0.0: sched_switch: t:0 [1] R ==> t:1 [1]\n");
  for (guint i = 1; i < n; i++)
    add_switch (text, (guint64) i * 365 * 24 * 3600, 0, i, 'X', i + 1);
}

static void
make_late_clock (GString *text, guint n)
{
  add_switch (text, (guint64) n * 365 * 24 * 3600, 0, 1, 'S', 2);
}

/* One id ends again and again, which packs into next to nothing. */
static void
make_exits (GString *text, guint n)
{
  for (guint cpu = 0; cpu < n; cpu++)
    add_switch (text, 1, cpu, 0, 'R', 0);
  for (guint i = 1; i < 2 * n; i++)
    add_switch (text, i, 0, 1, 'X', 1);
}

/* Few distinct frames, with a long name, in many deep stacks. */
static void
make_deep_stacks (GString *text, guint n)
{
  for (guint depth = 1; depth <= n; depth++)
    {
      add_switch (text, depth, 0, 1 + depth % 2, 'S', 2 - depth % 2);
      g_string_append_printf (text, "1 %0*d (/a)\n", depth == 1 ? 16000 : 1, 0);
      for (guint i = 1; i < depth; i++)
        g_string_append (text, "1 f (/a)\n");
    }
}

static void
make_idling (GString *text, guint n)
{
  add_switch (text, 1, 0, 0, 'R', n);
}

/* Each switch contradicts the one before on its CPU, which takes pauses to say. */
static void
make_contradictions (GString *text, guint n)
{
  for (guint i = 0; i < 2 * n; i++)
    add_switch (text, i, i % n, 1, 'S', 2 + i % n);
}

static const struct
{
  void (*make) (GString *text, guint n);
  guint n_taken;
  guint n_refused;
  const char *refusal;
  WeftBound bound; /* that is lowered to `most`, unless that is 0 */
  guint64 most;
} cases[] = {
  { make_threads, 100, 101, "trace has over 100 threads; trace for less time", WEFT_BOUND_THREADS, 100 },
  { make_losses, 100, 101, "over 100 places where events were lost; trace with", WEFT_BOUND_LOSSES, 100 },
  { make_names, 100, 101, "over 100 distinct names and stack frames;", WEFT_BOUND_DEFINITIONS, 100 },
  { make_long_names, 64, 160, "over 300,000 bytes of distinct names", WEFT_BOUND_DICTIONARY_BYTES, 300000 },
  { make_repeats, 2000, 4000, "over 70,000 bytes in a row without an event", WEFT_BOUND_STILL_BYTES, 70000 },
  { make_idling, 1, 0, "trace shows no task but the idle one; trace while" },
  { make_years_of_threads, 100, 101, "over 100 years" },
  { make_years_of_cpus, 100, 101, "over 100 years" },
  { make_generations, 60, 62, "over 60 years", WEFT_BOUND_YEARS, 60 },
  { make_late_clock, 71, 74, "no sched_switch event that Weft can read" },
  { make_deep_stacks, 100, 420, "more stack frames than Weft reads from files of that size; trace for" },
  { make_contradictions, 10, 100, "over 10,000 exits, losses and unmatched", WEFT_BOUND_CPU_VISITS, 10000 },
  { make_exits, 100, 8192, "more exits, pauses and gaps times CPUs than Weft reads" },
};

/* Imports @text and then NULs up to @size. Returns: (transfer full): the error, or NULL. */
static GError *
import (const GString *text, gsize size, const WeftBounds *bounds, const char *name)
{
  const WeftImportRequest request = { memfd_create ("trace", MFD_CLOEXEC), "trace", name, -1,
                                      .bounds = bounds };
  WeftImportResult result;
  GError *error = NULL;

  ck_assert_int_eq (pwrite (request.fd, text->str, text->len, 0), text->len);
  ck_assert_int_eq (ftruncate (request.fd, (off_t) size), 0);
  weft_import (&request, &result, &error);
  close (request.fd);
  return error;
}

static GError *
import_case (int index, guint n, const char *name)
{
  g_autoptr (GString) text = g_string_new ("");
  WeftBounds bounds = weft_default_bounds;

  if (cases[index].most != 0)
    bounds.most[cases[index].bound] = cases[index].most;
  cases[index].make (text, n);
  return import (text, text->len, &bounds, name);
}

START_TEST (trace_within_a_limit_can_be_analysed)
{
  g_autofree char *name = scratch_path ("rec");
  g_autoptr (GError) error = import_case (_i, cases[_i].n_taken, name);
  g_autoptr (WeftRecording) recording = error == NULL ? weft_recording_open (name, &error) : NULL;
  g_autoptr (WeftTimeline) timeline =
      error == NULL ? weft_timeline_new (recording, &WEFT_FILTER_ALL, &error) : NULL;
  g_autoptr (WeftDiagnosis) diagnosis = error == NULL ? weft_diagnosis_new (timeline, &error) : NULL;

  assert_no_error (error);
  ck_assert_ptr_nonnull (diagnosis);
  ck_assert (weft_recording_is_complete (recording));
}
END_TEST

START_TEST (trace_past_a_limit_is_refused)
{
  g_autofree char *name = scratch_path ("rec");
  g_autofree char *path = weft_name_part_path (name, WEFT_PART_MAIN);
  g_autoptr (GError) error = import_case (_i, cases[_i].n_refused, name);

  ck_assert (g_error_matches (error, WEFT_ERROR, WEFT_ERROR_CORRUPT));
  assert_contains (error->message, cases[_i].refusal);
  ck_assert (!g_file_test (path, G_FILE_TEST_EXISTS));
}
END_TEST

START_TEST (terabyte_of_zeros_is_not_read_to_its_end)
{
  g_autofree char *name = scratch_path ("rec");
  g_autoptr (GString) text = g_string_new ("");
  g_autoptr (GError) error = import (text, (gsize) 1 << 40, NULL, name);

  ck_assert_ptr_nonnull (error);
  assert_contains (error->message, "over 67,108,864 bytes in a row");
}
END_TEST

START_TEST (text_that_packs_into_nothing_is_refused)
{
  g_autofree char *name = scratch_path ("rec");
  g_autoptr (WeftWriter) writer = weft_writer_new (name, NULL);
  g_autofree char *value = g_strnfill (65000, 'x');
  g_autoptr (GError) error = NULL, refusal = NULL;
  guint64 demands[WEFT_N_DEMANDS] = { 0 };

  weft_writer_begin (writer, 0);
  for (guint i = 0; i < 1100; i++)
    weft_writer_set_text (writer, WEFT_PROPERTY_HOST, value);
  ck_assert (weft_writer_close (writer, 1, NULL) && weft_writer_publish (writer, NULL));
  ck_assert_ptr_null (weft_recording_open (name, &refusal));
  assert_contains (refusal->message, "bytes of definitions");
  ck_assert (!weft_bounds_check_recording (writer, demands, "trace", &error));
  assert_contains (error->message, "more bytes of definitions");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, trace_within_a_limit_can_be_analysed, 0, G_N_ELEMENTS (cases));
  tcase_add_loop_test (tests, trace_past_a_limit_is_refused, 0, G_N_ELEMENTS (cases));
  tcase_add_test (tests, terabyte_of_zeros_is_not_read_to_its_end);
  tcase_add_test (tests, text_that_packs_into_nothing_is_refused);
}

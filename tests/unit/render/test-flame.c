#include "analyze/graph/critical-path.h"
#include "analyze/stacks/flame.h"
#include "tests/unit/render/picture.h"
#include "trace/sampling.h"

#define TID 100

static Builder *
begin (const char *trigger)
{
  Builder *builder = builder_new ("sampled");
  WeftSampling sampling;

  ck_assert (weft_sampling_parse (&sampling, trigger, NULL));
  weft_sampling_write (&sampling, builder->writer);
  weft_writer_set_text (builder->writer, WEFT_PROPERTY_MODE, "sample");
  builder_born (builder, 0, TID, "worker");
  builder_in (builder, 10, TID);
  return builder;
}

static WeftRecording *
record_parser (const char *trigger)
{
  g_autoptr (Builder) builder = begin (trigger);

  for (int i = 1; i <= 100; i++)
    builder_sample (builder, i * MS, TID,
                    i <= 70   ? "secret_parse < secret_parse < main"
                    : i <= 99 ? "emit < main"
                              : "rare < emit < main");
  return builder_finish (builder, 101 * MS);
}

/* Stacks of 200 frames, which branch at random among @n_branches functions. */
static WeftRecording *
record_jungle (int n_branches)
{
  g_autoptr (Builder) builder = begin ("timer");
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (int i = 1; i <= 1000; i++)
    {
      g_autoptr (GString) stack = g_string_new (NULL);
      const int branch = g_rand_int_range (random, 0, n_branches);

      for (int depth = 0; depth < 200; depth++)
        g_string_append_printf (stack, "a_function_with_quite_a_long_name_%d_%d < ", branch, depth % 2);
      builder_sample (builder, i * MS, TID, g_string_append (stack, "main")->str);
    }
  return builder_finish (builder, 1001 * MS);
}

START_TEST (boxes_stand_on_their_callers)
{
  g_autoptr (WeftRecording) recording = record_parser ("pf");
  g_autoptr (WeftTimeline) timeline = weft_timeline_new (recording, &WEFT_FILTER_ALL, NULL);
  g_autoptr (WeftSummary) summary = weft_summary_new (timeline, NULL);
  g_autoptr (WeftFlame) flame = weft_flame_new (weft_summary_profile (summary), 0.02, 100);
  g_autoptr (GString) boxes = g_string_new (NULL);

  for (guint i = 0; i < flame->boxes->len; i++)
    {
      const WeftFlameBox *box = &g_array_index (flame->boxes, WeftFlameBox, i);

      g_string_append_printf (boxes, "%u %s %d+%d; ", box->row, box->label, (int) box->first,
                              (int) box->n_samples);
    }
  ck_assert_str_eq (boxes->str, "0 main 0+100; 1 emit 0+30; 1 secret_parse 30+70; ");
  ck_assert_uint_eq (flame->n_clipped, 1);
}
END_TEST

START_TEST (only_samples_of_time_are_read_as_time)
{
  const gboolean is_time = _i == 0;
  g_autoptr (WeftRecording) recording = record_parser (is_time ? "timer" : "sys");
  g_autoptr (WeftTimeline) timeline = weft_timeline_new (recording, &WEFT_FILTER_ALL, NULL);
  g_autoptr (WeftDiagnosis) diagnosis = weft_diagnosis_new (timeline, NULL);
  g_autoptr (Picture) picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");

  ck_assert_uint_eq (diagnosis->path->n_samples, is_time ? 100 : 0);
  ck_assert_int_eq (strstr (picture->svg, "CPU time") != NULL, is_time);
  assert_contains (picture->svg, is_time ? "secret_parse; CPU cycles: 700,000,000; Self: 70%"
                                         : "secret_parse; System calls: 700; Self: 70%");
}
END_TEST

START_TEST (redaction_hides_names_and_the_label)
{
  g_autoptr (WeftRecording) recording = record_parser ("counter:cs,5,secret label");
  g_autoptr (Picture) picture = NULL;

  weft_recording_redact (recording);
  picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "dark");
  assert_contains (picture->svg, "cs, by call stack");
  ck_assert_ptr_null (strstr (picture->svg, "secret"));
}
END_TEST

START_TEST (deep_and_many_stacks_stay_small)
{
  static const int n_branches[] = { 12, 48, 300 };
  g_autoptr (WeftRecording) recording = record_jungle (n_branches[_i]);
  g_autoptr (Picture) picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");
  g_autoptr (Picture) again = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");

  ck_assert_uint_le (strlen (picture->svg), 1000000);
  ck_assert_uint_le (g_bytes_get_size (picture->png), 1000000);
  ck_assert_int_le (cairo_image_surface_get_height (picture->image), 4000);
  ck_assert (strcmp (picture->svg, again->svg) == 0);
  assert_contains (picture->svg, "the middle of the stack in 1,000 samples");
}
END_TEST
void
add_tests (TCase *tests)
{
  tcase_add_test (tests, boxes_stand_on_their_callers);
  tcase_add_loop_test (tests, only_samples_of_time_are_read_as_time, 0, 2);
  tcase_add_test (tests, redaction_hides_names_and_the_label);
  tcase_add_loop_test (tests, deep_and_many_stacks_stay_small, 0, 3);
}

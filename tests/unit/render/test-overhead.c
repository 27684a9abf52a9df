/* Every output says when recording probably slowed the program. */
#include "render/text/report.h"
#include "tests/unit/render/picture.h"

#define DURATION_NS (100 * MS)
#define WARNING "slowed the program by over a tenth"

static const struct
{
  const char *engine;
  int sees_wakes;
  int n_threads;
  gint64 period_ns; /* each thread runs once in it, for this long: */
  gint64 running_ns;
  const char *rate; /* NULL if there is no warning */
} cases[] = {
  { "bpf", 1, 1, 5 * US, 4 * US, "at 200,000 switches a second" },
  { "bpf", 1, 1, 25 * US, 24 * US, NULL },
  { "perf", 1, 1, 50 * US, 49 * US, "at 20,000 switches a second" },
  { "perf", 1, 1, 250 * US, 249 * US, NULL },
  { "perf", 0, 1, 10 * US, 9 * US, "at 100,000 switches a second" },
  { "perf", 0, 1, 50 * US, 49 * US, NULL },
  /* The same rate as in the first, but shared by five CPUs. */
  { "bpf", 1, 5, 25 * US, 24 * US, NULL },
  /* Nearly all of its CPU time is the recorder's, but it has next to none. */
  { "perf", 1, 1, MS, 15 * US, NULL },
  { WEFT_ENGINE_IMPORT, 1, 1, 5 * US, 4 * US, NULL },
};

static WeftRecording *
record (int row)
{
  g_autoptr (Builder) builder = builder_new ("rec");

  weft_writer_set_text (builder->writer, WEFT_PROPERTY_ENGINE, cases[row].engine);
  weft_writer_set_number (builder->writer, WEFT_PROPERTY_WAKEUPS, cases[row].sees_wakes);
  weft_writer_set_number (builder->writer, WEFT_PROPERTY_CPUS, 8);
  for (int i = 0; i < cases[row].n_threads; i++)
    builder_born (builder, 0, 100 + i, "worker");
  for (gint64 at = 10; at < DURATION_NS; at += cases[row].period_ns)
    {
      for (builder->cpu = 0; (int) builder->cpu < cases[row].n_threads; builder->cpu++)
        builder_in (builder, at, 100 + (int) builder->cpu);
      for (builder->cpu = 0; (int) builder->cpu < cases[row].n_threads; builder->cpu++)
        builder_out (builder, at + cases[row].running_ns, 100 + (int) builder->cpu, WEFT_SCHED_PREEMPTED);
    }
  return builder_finish (builder, DURATION_NS);
}

static void
expect (const char *output, int row)
{
  ck_assert_int_eq (strstr (output, WARNING) != NULL, cases[row].rate != NULL);
  if (cases[row].rate != NULL)
    assert_contains (output, cases[row].rate);
}

START_TEST (warning_follows_the_engine_and_the_rate)
{
  g_autoptr (WeftRecording) recording = record (_i);
  g_autoptr (Picture) picture = picture_new (recording, NULL, WEFT_DEFAULT_WIDTH, "light");
  g_autoptr (WeftTimeline) timeline = weft_timeline_new (recording, &WEFT_FILTER_ALL, NULL);
  g_autoptr (WeftDiagnosis) diagnosis = weft_diagnosis_new (timeline, NULL);

  expect (picture->svg, _i);
  for (int is_json = 0; is_json <= 1; is_json++)
    {
      char *output = NULL;
      gsize size;
      FILE *out = open_memstream (&output, &size);

      if (is_json)
        weft_report_json (diagnosis, out);
      else
        weft_report_brief (diagnosis, &(WeftDocument){ &weft_text_form, out, 1000 });
      fclose (out);
      expect (output, _i);
      free (output);
    }
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, warning_follows_the_engine_and_the_rate, 0, G_N_ELEMENTS (cases));
}

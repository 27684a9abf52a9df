/* The cores and utilization views. */
#include "render/picture/sections/occupancy.h"
#include "tests/unit/render/picture.h"

static void
run_on (Builder *builder, guint cpu, int tid, gint64 start_ns, gint64 end_ns)
{
  builder->cpu = cpu;
  builder_in (builder, start_ns, tid);
  builder_enter (builder, end_ns, tid, WEFT_STATE_SLEEP);
}

/* Of the pixels in the plot's columns that have one of @colors, the share that has the first. */
static double
share_of_first (const Picture *picture, const WeftColor *colors, gsize n_colors)
{
  int n_first = 0;
  int n_all = 0;

  for (int y = 0; y < cairo_image_surface_get_height (picture->image); y++)
    {
      int n_first_here = 0;
      int n_here = 0;

      for (int x = 0; x < picture->canvas->plot_width; x++)
        for (gsize i = 0; i < n_colors; i++)
          if (image_pixel (picture->image, picture->canvas->plot_left + x, y) == colors[i])
            {
              n_first_here += i == 0;
              n_here++;
            }
      /* Swatches and text fill far less of a row. */
      if (n_here > picture->canvas->plot_width * 3 / 4)
        {
          n_first += n_first_here;
          n_all += n_here;
        }
    }
  return (double) n_first / n_all;
}

START_TEST (brief_runs_keep_their_share_of_a_cpu)
{
  g_autoptr (Builder) builder = builder_new ("brief");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) picture = NULL;
  const WeftTheme *theme;

  weft_writer_set_number (builder->writer, WEFT_PROPERTY_CPUS, 1);
  builder_born (builder, 0, 100, "long");
  builder_born (builder, 0, 101, "brief");
  for (gint64 ns = 0; ns < 200 * MS; ns += 20 * US)
    {
      run_on (builder, 0, 100, ns + US, ns + 13 * US);
      run_on (builder, 0, 101, ns + 14 * US, ns + 14 * US + 400);
    }
  recording = builder_finish (builder, 200 * MS);
  picture = picture_of_view (&weft_cores_view, recording, NULL, 1200, "light");
  theme = &picture->canvas->theme;
  ck_assert_double_eq_tol (
      share_of_first (picture, (WeftColor[]){ theme->thread[0], theme->thread[1], theme->idle_cpu }, 3), 0.6,
      0.002);
  ck_assert_double_eq_tol (
      share_of_first (picture, (WeftColor[]){ theme->thread[1], theme->thread[0], theme->idle_cpu }, 3), 0.02,
      0.002);
}
END_TEST

START_TEST (only_a_thread_that_fills_a_stretch_is_named_in_it)
{
  g_autoptr (Builder) builder = builder_new ("bars");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (WeftTimeline) timeline = NULL;
  g_autoptr (WeftDiagnosis) diagnosis = NULL;
  g_autoptr (WeftOccupancy) occupancy = NULL;

  builder_born (builder, 0, 100, "long");
  builder_born (builder, 0, 101, "brief");
  for (gint64 ns = 0; ns < 100 * MS; ns += 100 * US)
    {
      run_on (builder, 0, 100, ns + US, ns + 96 * US);
      run_on (builder, 0, 101, ns + 97 * US, ns + 99 * US);
    }
  recording = builder_finish (builder, 200 * MS);
  timeline = weft_timeline_new (recording, &WEFT_FILTER_ALL, NULL);
  diagnosis = weft_diagnosis_new (timeline, NULL);
  occupancy = weft_occupancy_new (diagnosis, 1000, NULL);
  ck_assert_uint_eq (occupancy->bars->len, 1);
  ck_assert_int_eq (g_array_index (occupancy->bars, WeftStint, 0).running_ns, 95 * MS);
}
END_TEST

START_TEST (a_switch_crosses_when_the_next_run_is_elsewhere)
{
  static const guint cpus[] = { 0, 0, 3, 3, 1 };
  g_autoptr (Builder) builder = builder_new ("moves");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) whole = NULL;
  g_autoptr (Picture) part = NULL;

  builder_born (builder, 0, 100, "mover");
  for (int i = 0; i < 5; i++)
    run_on (builder, cpus[i], 100, (2 * i + 1) * MS, (2 * i + 2) * MS);
  builder_gap (builder, 11 * MS, 12 * MS, 1);
  run_on (builder, 2, 100, 13 * MS, 14 * MS);
  recording = builder_finish (builder, 15 * MS);
  whole = picture_of_view (&weft_cores_view, recording, NULL, 800, "dark");
  part = picture_of_view (&weft_cores_view, recording, &(WeftFilter){ 4500 * US, 10500 * US }, 800, "dark");
  assert_contains (whole->svg, "Switches: 6; Crossed cores: 2; Of switches: 33%");
  assert_contains (whole->svg, "In hatched time");
  assert_contains (part->svg, "Running: 3.00 ms; Switches: 3; Crossed cores: 1; Of switches: 33%");
  ck_assert_ptr_null (strstr (part->svg, "In hatched time"));
}
END_TEST

START_TEST (many_cpus_fold_and_many_threads_are_counted)
{
  g_autoptr (Builder) builder = builder_new ("wide");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) picture = NULL;
  guint32 random = 1;

  /* Fewer are online than their numbers suggest. */
  weft_writer_set_number (builder->writer, WEFT_PROPERTY_CPUS, 200);
  for (int i = 0; i < 256; i++)
    builder_born (builder, 0, 100 + i, "worker");
  for (gint64 round = 0; round < 400; round++)
    for (int i = 0; i < 512; i++)
      {
        random = i == 0 ? random * 1664525 + 1013904223 : random;
        builder->cpu = ((guint) i + (random >> 24)) % 256;
        if (i < 256)
          builder_in (builder, round * MS + (i + 1) * US, 100 + i);
        else
          builder_enter (builder, round * MS + (i + 300) * US, 100 + i - 256, WEFT_STATE_SLEEP);
      }
  recording = builder_finish (builder, 400 * MS);
  picture = picture_of_view (&weft_cores_view, recording, NULL, 1200, "light");
  assert_contains (picture->svg, "The 256 CPUs are folded into 64 lanes");
  assert_contains (picture->svg, "232 other threads; Running");
  ck_assert_int_le (cairo_image_surface_get_height (picture->image), 4000);
  ck_assert_uint_le (strlen (picture->svg), 1000000);
}
END_TEST

static void
read_counters (Builder *builder, gint64 time_ns)
{
  static const guint64 idle_ms[] = { 0, 50, 20, 100 };

  for (guint64 cpu = 0; cpu < 4; cpu++)
    builder_put (builder, time_ns,
                 (WeftRecord){ .type = WEFT_RECORD_CPU_TIMES,
                               .cpu_times = { cpu, 100 * MS, idle_ms[cpu] * MS, cpu == 2 ? 20 * MS : 0 } });
}

/* For 100 ms, "full" has a CPU and "half" has half of one. Then come 100 ms without a reading. */
static WeftRecording *
record_usage (void)
{
  g_autoptr (Builder) builder = builder_new ("usage");

  builder_born (builder, 0, 100, "full");
  builder_born (builder, 0, 101, "half");
  builder_in (builder, 10, 100);
  run_on (builder, 1, 101, 10 * MS, 60 * MS);
  builder->cpu = 0;
  builder_enter (builder, 100 * MS - 10, 100, WEFT_STATE_SLEEP);
  read_counters (builder, 100 * MS);
  builder_gap (builder, 180 * MS, 190 * MS, 1);
  return builder_finish (builder, 200 * MS);
}

START_TEST (the_cpus_are_divided_among_their_users)
{
  g_autoptr (WeftRecording) recording = record_usage ();
  g_autoptr (Picture) picture =
      picture_of_view (&weft_utilization_view, recording, &(WeftFilter){ 0, 100 * MS }, 1200, "light");
  const WeftTheme *theme = &picture->canvas->theme;
  const WeftColor colors[] = { theme->state[WEFT_STATE_COLOR_RUNNING], theme->other_processes,
                               theme->stolen_cpu, theme->idle_cpu };

  assert_contains (picture->svg, "This program; Mean CPUs: 1.50");
  assert_contains (picture->svg, "Other processes and interrupts; Mean CPUs: 0.60");
  assert_contains (picture->svg, "Stolen by the hypervisor; Mean CPUs: 0.20");
  assert_contains (picture->svg, "Idle; Mean CPUs: 1.70");
  ck_assert_double_eq_tol (share_of_first (picture, colors, 4), 1.5 / 4, 0.005);
}
END_TEST

START_TEST (unselected_threads_are_not_other_processes)
{
  g_autoptr (WeftRecording) recording = record_usage ();
  const WeftFilter filter = { 0, 100 * MS, (char *[]){ (char[]){ "half" }, NULL } };
  g_autoptr (Picture) picture = picture_of_view (&weft_utilization_view, recording, &filter, 800, "light");

  assert_contains (picture->svg, "The selected threads; Mean CPUs: 0.50");
  assert_contains (picture->svg, "s other threads; Mean CPUs: 1.00");
  assert_contains (picture->svg, "Other processes and interrupts; Mean CPUs: 0.60");
}
END_TEST

START_TEST (time_without_a_reading_is_not_called_idle)
{
  g_autoptr (WeftRecording) recording = record_usage ();
  g_autoptr (Picture) picture =
      picture_of_view (&weft_utilization_view, recording, &(WeftFilter){ 110 * MS, 200 * MS }, 800, "light");

  assert_contains (picture->svg, "Not known; Mean CPUs: 4.00");
  assert_contains (picture->svg, "where events were lost");
  ck_assert_ptr_null (strstr (picture->svg, "Idle: mean"));
}
END_TEST

START_TEST (a_paused_thread_is_not_another_process)
{
  g_autoptr (Builder) builder = builder_new ("paused");
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (Picture) usage = NULL;
  g_autoptr (Picture) cores = NULL;

  builder_born (builder, 0, 100, "full");
  builder_in (builder, 10, 100);
  builder_put (builder, 50 * MS, (WeftRecord){ .type = WEFT_RECORD_PAUSE, .pause = { 100, 1 } });
  read_counters (builder, 100 * MS);
  recording = builder_finish (builder, 100 * MS);
  usage = picture_of_view (&weft_utilization_view, recording, NULL, 800, "light");
  cores = picture_of_view (&weft_cores_view, recording, NULL, 800, "light");
  assert_contains (usage->svg, "Not known; Mean CPUs: 3.50");
  assert_contains (cores->svg, "In hatched time");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, brief_runs_keep_their_share_of_a_cpu);
  tcase_add_test (tests, only_a_thread_that_fills_a_stretch_is_named_in_it);
  tcase_add_test (tests, a_switch_crosses_when_the_next_run_is_elsewhere);
  tcase_add_test (tests, many_cpus_fold_and_many_threads_are_counted);
  tcase_add_test (tests, the_cpus_are_divided_among_their_users);
  tcase_add_test (tests, unselected_threads_are_not_other_processes);
  tcase_add_test (tests, time_without_a_reading_is_not_called_idle);
  tcase_add_test (tests, a_paused_thread_is_not_another_process);
}

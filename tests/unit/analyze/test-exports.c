#include <json-glib/json-glib.h>
#include <zlib.h>

#include "render/exports/exports.h"
#include "tests/unit/analyze/analysis.h"

#define WAIT_STACK "libc.so.6!pthread_mutex_lock < post@ledger.c:41"

static const WeftFilter filters[] = { { .to_ns = G_MAXINT64 }, { .from_ns = 1501, .to_ns = 7003 } };

/* Thread 101 waits for 100 and exits; a second 101 is never sampled. */
static Analysis
record (const WeftFilter *filter)
{
  g_autoptr (Builder) b = builder_new ("run");

  builder_found (b, 0, 100, "app");
  builder_found (b, 0, 101, "a;b\n\"c");
  builder_state (b, 0, 100, WEFT_SCHED_RUNNING);
  builder_state (b, 0, 101, WEFT_SCHED_RUNNING);
  builder_mark (b, 500, 100, WEFT_MARK_SPAN_BEGIN, "request");
  builder_block (b, 1001, 101, &(BuilderWait){ "futex", WAIT_STACK, 0x80, 0x1000, "ledger_lock" });
  builder_sample (b, 2000, 100, "parse < main");
  builder_sample (b, 2100, 100, "parse < main");
  builder_sample (b, 2200, 100, "stub 7 < main");
  builder_wake (b, 3000, 101, 100, "rebuild");
  builder_in (b, 3500, 101);
  builder_exit (b, 4000, 101);
  builder_born (b, 5000, 101, "heir");
  builder_in (b, 6000, 101);
  builder_mark (b, 6500, 100, WEFT_MARK_SPAN_END, "");
  builder_gap (b, 9001, 10000, 1);
  return analyze (b, 10000, filter);
}

/* Returns: (transfer full): the file, unzipped if need be, and terminated. */
static GString *export(const Analysis *run, const WeftExport *format)
{
  g_autofree char *path = scratch_path ("export");
  FILE *out = fopen (path, "w");
  GString *bytes = g_string_new (NULL);
  gzFile file;

  ck_assert (format->write (run->timeline, out, NULL));
  fclose (out);
  file = gzopen (path, "rb");
  ck_assert_int_eq (!gzdirect (file), format->is_binary);
  for (int byte = gzgetc (file); byte >= 0; byte = gzgetc (file))
    g_string_append_c (bytes, (char) byte);
  gzclose (file);
  return bytes;
}

START_TEST (folded_totals_are_the_reports)
{
  g_auto (Analysis) run = record (&filters[_i]);
  g_autoptr (GString) text = export(&run, &weft_folded_export);
  g_auto (GStrv) lines = g_strsplit (text->str, "\n", -1);

  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    {
      g_autofree char *frame = g_strdup_printf (";[%s];", weft_state_name (state));
      gint64 sum_ns = 0;

      for (char **line = lines; *line != NULL; line++)
        sum_ns += strstr (*line, frame) != NULL ? g_ascii_strtoll (strrchr (*line, ' '), NULL, 10) : 0;
      ck_assert_int_eq (sum_ns, weft_summary_total (run.summary)->state_ns[state]);
    }
  assert_contains (text->str, "app;a\\x3bb\\n\"c;[sync];post;pthread_mutex_lock;[mutex ledger_lock] 1");
  assert_contains (text->str, _i == 0 ? "[running];main;parse 6000\n" : "[running];main;parse 3668\n");
  assert_contains (text->str, "main;stub_7 ");
  assert_contains (text->str, "app;heir;[running];[not sampled] ");
}
END_TEST

START_TEST (perfetto_totals_are_the_reports)
{
  g_auto (Analysis) run = record (&filters[_i]);
  g_autoptr (GString) text = export(&run, &weft_perfetto_export);
  g_autoptr (JsonNode) root = json_from_string (text->str, NULL);
  JsonArray *events = json_object_get_array_member (json_node_get_object (root), "traceEvents");

  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    {
      double sum_us = 0;

      for (guint i = 0; i < json_array_get_length (events); i++)
        {
          JsonObject *event = json_array_get_object_element (events, i);

          if (g_str_equal (json_object_get_string_member_with_default (event, "cat", ""),
                           weft_state_name (state)))
            sum_us += json_object_get_double_member (event, "dur");
        }
      ck_assert_double_eq_tol (1000 * sum_us, (double) weft_summary_total (run.summary)->state_ns[state],
                               0.01);
    }
  assert_contains (text->str,
                   "\"tid\":10000000,\"name\":\"thread_name\",\"args\":{\"name\":\"heir (101, reused)\"");
  assert_contains (text->str, "\"stack\":[\"pthread_mutex_lock\",\"post ledger.c:41\"]");
  assert_contains (text->str, "\"ph\":\"s\",\"pid\":100,\"tid\":100,\"ts\":3.000,");
  assert_contains (text->str, "\"ph\":\"f\",\"pid\":100,\"tid\":101,\"ts\":3.500,");
  assert_contains (text->str,
                   _i == 0 ? "\"dur\":6.000,\"name\":\"request\"" : "\"dur\":4.999,\"name\":\"request\"");
}
END_TEST

static guint64
read_varint (const guint8 **at)
{
  guint64 value = 0;

  for (int shift = 0;; shift += 7)
    {
      value |= (guint64) (**at & 0x7f) << shift;
      if (*(*at)++ < 0x80)
        return value;
    }
}

/* The values are field 2 of each sample, and the samples are field 2 of the profile. */
static const guint8 *
find_field_2 (const guint8 **at, const guint8 *end)
{
  while (*at < end)
    {
      const guint64 tag = read_varint (at);
      const guint64 size = read_varint (at);
      const guint8 *start = *at;

      *at += (tag & 7) == 2 ? size : 0;
      if (tag >> 3 == 2)
        return start;
    }
  return NULL;
}

START_TEST (pprof_totals_are_the_reports)
{
  g_auto (Analysis) run = record (&filters[_i]);
  g_autoptr (GString) bytes = export(&run, &weft_pprof_export);
  const gint64 *state_ns = weft_summary_total (run.summary)->state_ns;
  const guint8 *at = (const guint8 *) bytes->str;
  const guint8 *end = at + bytes->len;
  gint64 sums[3] = { 0 };

  for (const guint8 *sample = find_field_2 (&at, end); sample != NULL; sample = find_field_2 (&at, end))
    {
      const guint8 *values = find_field_2 (&sample, at);

      for (gsize i = 0; values != NULL && i < G_N_ELEMENTS (sums); i++)
        sums[i] += (gint64) read_varint (&values);
    }
  ck_assert_int_eq (sums[0], state_ns[WEFT_STATE_RUNNING]);
  ck_assert_int_eq (sums[1], state_ns[WEFT_STATE_READY] + state_ns[WEFT_STATE_SYNC]);
  ck_assert_int_eq (sums[2], sums[0] + sums[1] + state_ns[WEFT_STATE_UNKNOWN]);
}
END_TEST

/* A string comes just before its first use, so the first module in the file is that of the first mapping. */
START_TEST (pprof_begins_with_the_executable)
{
  g_autoptr (Builder) b = builder_new ("run");
  g_auto (Analysis) run = { 0 };
  g_autoptr (GString) bytes = NULL;
  const char *program, *loader;

  builder_crew (b, 1, "worker");
  builder_sample (b, 1000, 100, "ld-linux.so.2!_dl_start");
  builder_sample (b, 2000, 100, "libc.so.6!memcpy < ledgerd!main < libc.so.6!__libc_start_main");
  run = analyze (b, 3000, NULL);
  bytes = export(&run, &weft_pprof_export);
  program = memmem (bytes->str, bytes->len, "ledgerd", strlen ("ledgerd"));
  loader = memmem (bytes->str, bytes->len, ".so.", strlen (".so."));
  ck_assert (program != NULL && loader != NULL && program < loader);
}
END_TEST

START_TEST (unsampled_kernel_time_goes_to_no_function)
{
  g_autoptr (Builder) b = builder_new ("run");
  g_auto (Analysis) run = { 0 };
  g_autoptr (GString) text = NULL;

  weft_writer_set_number (b->writer, WEFT_PROPERTY_WAKEUPS, 0);
  builder_crew (b, 1, "worker");
  builder_sample (b, 1000, 100, "main");
  run = analyze (b, 50000000, NULL);
  text = export(&run, &weft_folded_export);
  assert_contains (text->str, "[running];main 1000000\n");
  assert_contains (text->str, "[running];[not sampled] 49000000\n");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, pprof_begins_with_the_executable);
  tcase_add_test (tests, unsampled_kernel_time_goes_to_no_function);
  tcase_add_loop_test (tests, folded_totals_are_the_reports, 0, G_N_ELEMENTS (filters));
  tcase_add_loop_test (tests, perfetto_totals_are_the_reports, 0, G_N_ELEMENTS (filters));
  tcase_add_loop_test (tests, pprof_totals_are_the_reports, 0, G_N_ELEMENTS (filters));
}

#include "render/tables/summaries.h"
#include "tests/unit/analyze/analysis.h"

#define MS G_GINT64_CONSTANT (1000000)
#define HOSTILE "+1+\"<&\n\xff"

/* Four samples: two in a recursive walk, one in leaf under it, one without a stack. 2 ms on a mutex. */
static char *
summarize (const char *type, gboolean xml, const char *trigger, const char *label)
{
  g_autoptr (Builder) builder = builder_new ("rec");
  g_autoptr (WeftDiagnosis) diagnosis = NULL;
  g_auto (Analysis) analysis = { 0 };
  WeftSummaryChoice choice = { .xml = xml };
  char *text = NULL;
  size_t size;
  FILE *out = open_memstream (&text, &size);

  weft_writer_set_text (builder->writer, WEFT_PROPERTY_SAMPLE_TRIGGER, trigger);
  weft_writer_set_text (builder->writer, WEFT_PROPERTY_SAMPLE_LABEL, label);
  builder_born (builder, 0, 100, HOSTILE);
  builder_in (builder, 0, 100);
  builder_sample (builder, 1 * MS, 100, "walk@a.c:1 < walk@a.c:2 < walk@a.c:2 < main@a.c:9");
  builder_sample (builder, 2 * MS, 100, "walk@a.c:1 < main@a.c:9");
  builder_sample (builder, 3 * MS, 100, "lib.so!leaf < walk@a.c:2 < main@a.c:9");
  builder_sample (builder, 4 * MS, 100, NULL);
  builder_put (builder, 4 * MS + 5,
               (WeftRecord){ WEFT_RECORD_MARK, .bytes = " @x", .n_bytes = 3, .mark = { 100, (guint32) -2 } });
  builder_block (builder, 5 * MS, 100,
                 &(BuilderWait){ "futex", "libc.so.6!pthread_mutex_lock < post < main", .address = 64 });
  builder_in (builder, 7 * MS, 100);
  analysis = analyze (builder, 10 * MS, NULL);
  diagnosis = weft_diagnosis_new (analysis.timeline, NULL);
  ck_assert (weft_summaries_choose (&choice, type, NULL));
  ck_assert (weft_summaries_print (diagnosis, &choice, out, NULL));
  fclose (out);
  g_clear_pointer (&diagnosis, weft_diagnosis_free);
  return text;
}

static const struct
{
  const char *type;
  const char *part;
} parts[] = {
  { "FUNCTION", "\"Module Path\"\r\n\"walk\",3,2,75.00,50.00,\"app\"," },
  { "functions", "\r\n\"[unknown]\",1,1,25.00,25.00,,\r\n\"main\",3,0,75.00,0.00," },
  { "module", "\r\n\"app\",3,2,75.00,50.00," },
  { "line", "\r\n\"walk\",2,0,50.00,0.00,\"a.c\",2," },
  { "ip", "\r\n\"walk\",2,2,50.00,50.00,\"a.c\",1,\"0x" },
  { "caller-callee", "\r\n\"Caller\",\"walk\",\"main\",3,1," },
  { "CallerCallee", "\r\n\"Callee\",\"walk\",\"walk\",1,1," },
  { "calltree", "\r\n1,\"walk\",3,1," },
  { "calltree", "\r\n3,\"walk\",1,1," },
  { "contention", "\r\n\"post\",2.000000,2.000000,100.00,100.00,1,1,100.00,100.00," },
  { "contention", "\r\n\"main\",2.000000,0.000000,100.00,0.00,1,0," },
  { "thread", "\r\n100,\"'+1+\"\"<&\\n\xef\xbf\xbd\",100," },
  { "processes", ",1,0.000000,10.000000,4,100.00,1,8.000000,0.000000,2.000000," },
  { "function", ",\"Inclusive Samples\"," },
  { "counter", ",\"CPU time Samples\"," },
  { "counter", ",4,100.00\r\n" },
  { "mark", "\r\n-2,\"' @x\",4.000005,0.000000," },
  { "header", "\r\n\"Samples\",4\r\n" },
};

START_TEST (table_has_its_figures)
{
  g_autofree char *csv = summarize (parts[_i].type, FALSE, "", "");

  assert_contains (csv, parts[_i].part);
}
END_TEST

static const char *const triggers[] = { "counter", "pf", "sys" };

START_TEST (label_heads_the_sample_columns_and_stays_text)
{
  g_autofree char *functions = summarize ("Function", FALSE, triggers[_i], "=L2");
  g_autofree char *counter = summarize ("Counter", FALSE, triggers[_i], "=L2");

  assert_contains (functions,
                   "\"Inclusive =L2 Samples\",\"Exclusive =L2 Samples\",\"Inclusive =L2 Samples %\"");
  assert_contains (counter, ",\"'=L2 Samples\",\"'=L2 Samples %\"");
}
END_TEST

START_TEST (empty_table_has_only_headings)
{
  g_autofree char *csv = summarize ("etw", FALSE, "", "");

  ck_assert (g_str_has_prefix (csv, "\"Time (ms)\","));
  ck_assert_str_eq (strchr (csv, '\r'), "\r\n");
}
END_TEST

START_TEST (xml_is_well_formed_whatever_the_names)
{
  g_autofree char *xml = summarize ("Thread", TRUE, "counter", HOSTILE);
  g_autoptr (GMarkupParseContext) parser = g_markup_parse_context_new (&(GMarkupParser){ 0 }, 0, NULL, NULL);

  ck_assert (g_markup_parse_context_parse (parser, xml, -1, NULL)
             && g_markup_parse_context_end_parse (parser, NULL));
  assert_contains (xml, "<Thread ThreadID=\"100\" ThreadName=\"+1+&quot;&lt;&amp;\\n\xef\xbf\xbd\"");
  assert_contains (xml, " Samples=\"4\" SamplesPercent=\"100.00\"");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, table_has_its_figures, 0, G_N_ELEMENTS (parts));
  tcase_add_loop_test (tests, label_heads_the_sample_columns_and_stays_text, 0, G_N_ELEMENTS (triggers));
  tcase_add_test (tests, empty_table_has_only_headings);
  tcase_add_test (tests, xml_is_well_formed_whatever_the_names);
}

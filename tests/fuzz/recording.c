/* The reader of recordings, and all that stands behind it. */
#include "render/exports/exports.h"
#include "render/picture/views/views.h"
#include "render/tables/summaries.h"
#include "render/text/report.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/recording-input.h"
#include "tests/unit/forgery.h"

#define NAME "input"
#define WIDTH 100
/* A page costs as much as dozens of inputs. Which ones get one is not for the fuzzer to learn. */
#define INPUTS_PER_PAGE 16

/* Both return NULL at the end of the input. */
static const guint8 *
read_number (const guint8 *in, const guint8 *end, guint64 *value)
{
  guint8 padded[WEFT_MAX_VARINT_BYTES] = { 0 };
  const guint8 *after;

  memcpy (padded, in, MIN (sizeof padded, (gsize) (end - in)));
  after = weft_varint_take (padded, value);
  return after != NULL && after - padded <= end - in ? in + (after - padded) : NULL;
}

static const guint8 *
read_record (const guint8 *in, const guint8 *end, WeftRecord *record)
{
  guint64 delta, type, length;

  if ((in = read_number (in, end, &delta)) == NULL || (in = read_number (in, end, &type)) == NULL)
    return NULL;
  *record = (WeftRecord){ type % WEFT_N_RECORD_TYPES, (record->time_ns + delta) & (G_MAXINT64 / 2) };
  for (guint i = 0; i < weft_record_layout (record->type)->n_fields; i++)
    if ((in = read_number (in, end, &record->fields[i])) == NULL)
      return NULL;
  if ((in = read_number (in, end, &length)) == NULL)
    return NULL;
  record->bytes = (const char *) in;
  record->n_bytes = MIN (length, (gsize) (end - in));
  return in + record->n_bytes;
}

static void
forge (const FuzzPlan *plan, const guint8 *in, const guint8 *end)
{
  g_autoptr (Forgery) forgery = forgery_new ();
  WeftRecord record = { 0 };
  gint64 end_ns = 0;
  GByteArray *file;

  for (; (in = read_record (in, end, &record)) != NULL; end_ns = record.time_ns)
    if (record.type == 0 && (plan->flags & FUZZ_RAW_CHUNK))
      forgery_put_chunk (forgery, plan->part % WEFT_MAX_PARTS, (const guint8 *) record.bytes,
                         plan->offset % (record.n_bytes + 1), record.n_bytes);
    else
      forgery_put (forgery, record);
  file = forgery_close (forgery, end_ns)[plan->part % WEFT_MAX_PARTS];
  if (plan->flags & FUZZ_DAMAGE)
    file->data[plan->offset % file->len] ^= plan->part;
  forgery_save (forgery, NAME);
}

static void
print_all (const WeftDiagnosis *diagnosis, gboolean xml)
{
  const WeftExport *const exports[] = { &weft_perfetto_export, &weft_pftrace_export, &weft_folded_export,
                                        &weft_pprof_export };
  WeftSummaryChoice choice = { .xml = xml };
  FILE *out = fopen ("/dev/null", "we");
  GError *error = NULL;

  weft_report_json (diagnosis, out);
  weft_report_brief (diagnosis, &(WeftDocument){ &weft_text_form, out, WIDTH });
  weft_report_whole (diagnosis, NAME,
                     &(WeftDocument){ xml ? &weft_markdown_form : &weft_text_form, out, WIDTH });
  g_assert_true (weft_summaries_choose (&choice, "all", NULL));
  fuzz_check_error (weft_summaries_print (diagnosis, &choice, out, &error), &error);
  for (gsize i = 0; i < G_N_ELEMENTS (exports); i++)
    fuzz_check_error (exports[i]->write (diagnosis->timeline, out, &error), &error);
  fclose (out);
}

static void
draw (const WeftDiagnosis *diagnosis, guint choice)
{
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (WEFT_MIN_WIDTH, WEFT_DEFAULT_THEME, NULL);
  g_autoptr (WeftPage) page = NULL;
  GError *error = NULL;
  guint n_views = 1;
  GString *svg;

  while (weft_views[n_views] != NULL)
    n_views++;
  page = weft_views[choice % n_views]->lay_out (diagnosis, canvas, &error);
  if (!fuzz_check_error (page != NULL, &error))
    return;
  svg = weft_page_encode (page, WEFT_FORMAT_SVG, &error);
  if (fuzz_check_error (svg != NULL, &error))
    g_string_free (svg, TRUE);
}

static void
analyze (const FuzzPlan *plan, guint32 hash)
{
  GError *error = NULL;
  g_autoptr (WeftRecording) recording = weft_recording_open (NAME, &error);
  g_autoptr (WeftTimeline) timeline = NULL;
  g_autoptr (WeftDiagnosis) diagnosis = NULL;
  WeftFilter filter = WEFT_FILTER_ALL;

  if (!fuzz_check_error (recording != NULL, &error))
    return;
  if (plan->flags & FUZZ_REDACT)
    weft_recording_redact (recording);
  if (plan->flags & FUZZ_NARROW)
    filter = (WeftFilter){ weft_recording_duration_ns (recording) / 4,
                           weft_recording_duration_ns (recording) / 2 };
  timeline = weft_timeline_new (recording, &filter, &error);
  if (!fuzz_check_error (timeline != NULL, &error))
    return;
  diagnosis = weft_diagnosis_new (timeline, &error);
  fuzz_check_error (diagnosis != NULL, &error);
  if (diagnosis == NULL)
    return;
  print_all (diagnosis, hash >> 31);
  if (hash % INPUTS_PER_PAGE == 0)
    draw (diagnosis, hash / INPUTS_PER_PAGE);
}

void
fuzz_one (const guint8 *data, gsize size)
{
  FuzzPlan plan;

  if (size < sizeof plan)
    return;
  memcpy (&plan, data, sizeof plan);
  forge (&plan, data + sizeof plan, data + size);
  analyze (&plan, weft_crc (data, size));
}

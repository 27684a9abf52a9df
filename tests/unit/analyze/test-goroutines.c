/* Made-up samples of goroutines, in a process whose one thread is idle. */
#include <zlib.h>

#include "analyze/stacks/call-site.h"
#include "render/exports/exports.h"
#include "render/exports/goroutine-slices.h"
#include "render/exports/stack-times.h"
#include "render/words/verdict.h"
#include "tests/unit/analyze/analysis.h"

#define PERIOD_NS (20 * WEFT_NS_PER_MS)
#define N_SAMPLES 100
#define MAX_EXPORT_BYTES 65536
#define PARK "runtime.gopark < "
#define LOCK PARK "runtime.semacquire1 < sync.(*Mutex).lockSlow < "
#define SEND PARK "runtime.chansend < "
#define RECEIVE PARK "runtime.chanrecv < "
#define SLEEP PARK "time.Sleep < "

typedef struct
{
  const char *start;
  const char *stack;
  guint64 count;
  guint64 n_moving;
  guint64 address;
  WeftGoroutineState state;
} Crowd;

/* @crowds ends with an empty one. */
static Analysis
diagnose_crowds (const Crowd *crowds)
{
  g_autoptr (Builder) b = builder_new ("goroutines");
  const guint32 module = weft_definitions_elf_module (b->definitions, "/bin/app", NULL, NULL, TRUE);

  b->module = module;
  builder_crew (b, 1, "app");
  builder_block (b, 0, BUILDER_PID,
                 &(BuilderWait){ "futex", "runtime.futex < runtime.futexsleep", 0x80, 0x20 });
  for (guint64 i = 1; i <= N_SAMPLES; i++)
    for (const Crowd *crowd = crowds; crowd->start != NULL; crowd++)
      builder_put (
          b, (gint64) i * PERIOD_NS,
          (WeftRecord){ WEFT_RECORD_GOROUTINES,
                        .goroutines = { BUILDER_PID, PERIOD_NS, builder_stack (b, crowd->start),
                                        builder_stack (b, crowd->stack), crowd->state, crowd->address,
                                        crowd->count, crowd->count - crowd->n_moving, crowd->n_moving,
                                        crowd->n_moving == 0 ? (i - 1) * PERIOD_NS : 0 } });
  return diagnose (b, N_SAMPLES * PERIOD_NS, NULL);
}

static const struct
{
  Crowd crowds[4];
  const char *title; /* NULL for no finding */
  const char *details;
} cases[] = {
  { { { "main.work", RECEIVE "main.work@a.go:5", 100 } }, NULL },
  /* A pool that takes turns at waiting for work. */
  { { { "main.work", LOCK "main.work@a.go:5", 7, 0, 0x104 }, { "main.work", RECEIVE "main.work@a.go:6", 1 } },
    NULL },
  /* Consumers that fill the CPUs. */
  { { { "main.make", SEND "main.make@a.go:5", 1, 1, 0x100, WEFT_GOROUTINE_SENDING },
      { "main.work", NULL, 4, 4, 0, WEFT_GOROUTINE_RUNNING } },
    NULL },
  { { { "main.make", SEND "main.make@a.go:5", 1, 1, 0x100, WEFT_GOROUTINE_SENDING },
      { "main.store", SLEEP "main.store@a.go:9", 1, 1 } },
    "Bottleneck: main.store is the slow stage, and 1 goroutine waits for it",
    "For 100% of its time it sleeps in main.store (a.go:9)." },
  { { { "main.work", PARK "runtime.gcAssistAlloc < runtime.mallocgc < main.work@a.go:5", 3, 3 },
      { "main.work", NULL, 1, 1, 0, WEFT_GOROUTINE_RUNNING } },
    "GC pauses: 4 goroutines wait 75% of their working time for the garbage collector in main.work (a.go:5)",
    "GOGC" },
  /* A sender that nobody needs any more. */
  { { { "main.make", SEND "main.make@a.go:5", 3, 0, 0x100, WEFT_GOROUTINE_SENDING } }, NULL },
  { { { "main.serve", LOCK "main.get@a.go:5 < main.serve", 7, 2, 0x104 },
      { "main.serve", SLEEP "main.load@a.go:2 < main.get@a.go:8 < main.serve", 1, 1 } },
    "Lock contention: 8 goroutines wait 88% of their working time for a mutex in main.get (a.go:5)",
    "is the goroutine in main.get (a.go:8). For 100% of that time it sleeps in main.load (a.go:2)." },
  /* Several at once past the Lock cannot all hold it. */
  { { { "main.serve", LOCK "main.get@a.go:5 < main.serve", 7, 2, 0x104 },
      { "main.serve", SLEEP "main.get@a.go:8 < main.serve", 5, 5 } },
    "Lock contention: 7 goroutines wait 100% of their working time for a mutex in main.get (a.go:5)",
    "no goroutine's stack shows who holds it" },
  { { { "main.move", LOCK "main.move@a.go:9", 1, 0, 0x104 },
      { "main.move", LOCK "main.move@a.go:9", 1, 0, 0x204 },
      { "runtime.main", SLEEP "main.main@a.go:20", 1, 1 } },
    "Hang: 2 goroutines are stuck on 2 mutexes in main.move (a.go:9)",
    "in the last 1.98 s" },
  { { { "main.make", SEND "main.make@a.go:5", 3, 0, 0x100, WEFT_GOROUTINE_SENDING },
      { "runtime.main", PARK "runtime.semacquire1 < sync.(*WaitGroup).Wait < main.main@a.go:20", 1 } },
    "Hang: 3 goroutines are stuck on a channel in main.make (a.go:5)",
    "No waiter got to send" },
  { { { "main.make", SEND "main.make@a.go:5", 8, 2, 0x100, WEFT_GOROUTINE_SENDING },
      { "main.index", NULL, 1, 1, 0, WEFT_GOROUTINE_RUNNING } },
    "Bottleneck: main.index is the slow stage, and 8 goroutines wait for it",
    "it alone never rests" },
  { { { "main.fetch", PARK "runtime.selectgo < net/http.(*persistConn).roundTrip < main.fetch@a.go:5", 4,
        2 } },
    "Slow peer: 4 goroutines wait 100% of their working time for a peer in main.fetch (a.go:5)",
    "about 8.00 s" },
};

START_TEST (samples_give_the_findings_of_threads)
{
  g_auto (Analysis) analysis = diagnose_crowds (cases[_i].crowds);
  const GPtrArray *findings = analysis.diagnosis->findings;
  g_autofree char *title = findings->len > 0 ? weft_finding_title (findings->pdata[0]) : NULL;
  g_autofree char *message = findings->len > 0 ? weft_finding_message (findings->pdata[0]) : NULL;

  ck_assert_pstr_eq (title, cases[_i].title);
  ck_assert_int_eq (analysis.diagnosis->limit.kind, title != NULL ? WEFT_LIMIT_NONE : WEFT_LIMIT_DEMAND);
  if (title == NULL)
    return;
  ck_assert_uint_eq (findings->len, 1);
  assert_contains (message, cases[_i].details);
  ck_assert_double_eq (((const WeftFinding *) findings->pdata[0])->gain.expected, 0);
}
END_TEST

START_TEST (without_samples_there_is_no_verdict)
{
  g_auto (Analysis) analysis = diagnose_crowds (&(Crowd){ NULL });

  ck_assert_int_eq (analysis.diagnosis->limit.doubt, WEFT_DOUBT_GOROUTINES);
}
END_TEST

START_TEST (a_lone_busy_goroutine_is_the_limit)
{
  g_auto (Analysis) analysis =
      diagnose_crowds ((Crowd[]){ { "main.work", NULL, 1, 1, 0, WEFT_GOROUTINE_RUNNING }, { NULL } });
  g_autoptr (WeftVerdict) verdict = weft_verdict_new (analysis.diagnosis);

  ck_assert_str_eq (verdict->title, "Bound by one goroutine: main.work is busy 100% of the time");
}
END_TEST

START_TEST (exports_have_their_waits)
{
  g_auto (Analysis) analysis = diagnose_crowds (cases[0].crowds);
  g_autoptr (GArray) times = weft_stack_times_new (analysis.timeline, analysis.diagnosis->goroutines, NULL);
  const WeftStackTime *last = &g_array_index (times, WeftStackTime, times->len - 1);
  g_autofree char *owner = weft_stack_time_owner (last);

  ck_assert_str_eq (owner, "goroutines main.work");
  ck_assert_int_eq (last->cause->kind, WEFT_KIND_GO_CHANNEL);
  ck_assert_int_eq (last->time_ns, PERIOD_NS * N_SAMPLES * 100);
}
END_TEST

START_TEST (a_site_that_is_always_seen_is_one_slice)
{
  g_auto (Analysis) analysis = diagnose_crowds (cases[0].crowds);
  g_autoptr (GArray) slices =
      weft_go_slices_new (analysis.timeline, analysis.diagnosis->goroutines->sites->pdata[0]);
  const WeftGoSlice *slice = &g_array_index (slices, WeftGoSlice, 0);

  ck_assert_uint_eq (slices->len, 1);
  ck_assert_int_eq (slice->start_ns, 0);
  ck_assert_int_eq (slice->end_ns, PERIOD_NS * N_SAMPLES);
  ck_assert_double_eq_tol (slice->mean_count, 100, 1e-3);
}
END_TEST

/* One format is a gzip file, and one has a single deflated packet here. */
static GString *
export_unpacked (const Analysis *analysis, const WeftExport *format)
{
  g_autofree char *path = scratch_path ("export");
  g_autofree guint8 *raw = g_malloc (MAX_EXPORT_BYTES);
  GString *bytes = g_string_sized_new (MAX_EXPORT_BYTES);
  uLongf size = MAX_EXPORT_BYTES;
  FILE *out = fopen (path, "w");
  gzFile file;
  gsize n_raw;

  ck_assert (format->write (analysis->timeline, out, NULL));
  fclose (out);
  file = gzopen (path, "rb");
  n_raw = gzfread (raw, 1, MAX_EXPORT_BYTES, file);
  gzclose (file);
  if (format != &weft_pftrace_export)
    return g_string_append_len (bytes, (const char *) raw, (gssize) n_raw);
  ck_assert_int_eq (uncompress ((Bytef *) bytes->str, &size, memmem (raw, n_raw, "\x78\x9c", 2), n_raw),
                    Z_OK);
  return g_string_set_size (bytes, size);
}

START_TEST (every_export_has_their_stacks)
{
  static const WeftExport *const formats[] = { &weft_folded_export, &weft_pprof_export, &weft_perfetto_export,
                                               &weft_pftrace_export };
  g_auto (Analysis) analysis = diagnose_crowds (cases[0].crowds);
  g_autoptr (GString) bytes = export_unpacked (&analysis, formats[_i]);

  ck_assert_ptr_nonnull (
      memmem (bytes->str, bytes->len, "goroutines main.work", strlen ("goroutines main.work")));
  ck_assert_ptr_nonnull (memmem (bytes->str, bytes->len, "runtime.chanrecv", strlen ("runtime.chanrecv")));
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, samples_give_the_findings_of_threads, 0, G_N_ELEMENTS (cases));
  tcase_add_test (tests, without_samples_there_is_no_verdict);
  tcase_add_test (tests, a_lone_busy_goroutine_is_the_limit);
  tcase_add_test (tests, exports_have_their_waits);
  tcase_add_test (tests, a_site_that_is_always_seen_is_one_slice);
  tcase_add_loop_test (tests, every_export_has_their_stacks, 0, 4);
}

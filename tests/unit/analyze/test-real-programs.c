/* Verdicts on the recordings that tests/recordings/make-real.sh made. The expectations are model-labelled. */
#include "render/words/verdict.h"
#include "tests/unit/support.h"

static const struct
{
  const char *name;
  const char *cause; /* the first finding's kind, or the limit */
  const char *words; /* a regular expression for the title and the details */
} programs[] = {
  { "postgres-hot-row", "lock_contention",
    "5 postgres processes .* lock in ProcSleep.*waits for its client" },
  { "postgres-light", "demand", "wait for work in secure_read" },
  { "mariadb-hot-row", "lock_contention", "5 threads .*ha_index_read_map.*waits for its client" },
  { "mariadb-light", "demand", "time to spare" },
  { "redis-keys", "loop_stall", "keysCommand" },
  { "redis-light", "demand", "waits for work in ae" },
  { "sqlite-busy", "sleep_polling", "BusyHandler" },
  { "pipeline", "bottleneck_thread", "gzip .* is the slow stage" },
  { "xz", "all_cpus", "liblzma" },
  { "gzip", "one_thread", "gzip" },
  { "tail-grep", "demand", "Idle" },
};

/* Each is judged with the rules that go by names, and again without them. */
START_TEST (real_program_gets_its_verdict)
{
  g_autofree char *path = g_build_filename (g_getenv ("WEFT_TEST_RECORDINGS"), programs[_i / 2].name, NULL);
  g_autoptr (WeftRecording) recording = weft_recording_open (path, NULL);
  g_autoptr (WeftTimeline) timeline =
      weft_timeline_new (recording, &(WeftFilter){ 0, G_MAXINT64, .no_builtin_rules = _i % 2 }, NULL);
  g_autoptr (WeftDiagnosis) diagnosis = weft_diagnosis_new (timeline, NULL);
  g_autoptr (WeftVerdict) verdict = weft_verdict_new (diagnosis);
  g_autofree char *text = g_strconcat (verdict->title, ". ", verdict->details, NULL);
  const char *cause = verdict->finding != NULL ? weft_finding_kind_name (verdict->finding->kind)
                                               : weft_limit_name (verdict->limit);

  ck_assert_msg (g_str_equal (cause, programs[_i / 2].cause)
                     && g_regex_match_simple (programs[_i / 2].words, text, 0, 0),
                 "%s: %s", programs[_i / 2].name, text);
  ck_assert_uint_le (diagnosis->findings->len, 1);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, real_program_gets_its_verdict, 0, 2 * G_N_ELEMENTS (programs));
}

/* Programs that use libweft. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/scenarios/harness/session.h"
#include "trace/stream.h"

#define EVERY_KIND                                                                                           \
  "first#-7 (outer disk/4/2:(read ( !flag ) ) 'message disk/5/1:!full net/6/5:'hello disk/0/0:)"

/* The events of one type in a part of the recording, each with its own copy of its text. */
static GArray *
read_records (WeftRecording *recording, WeftPart part, WeftRecordType type)
{
  g_autoptr (WeftStream) stream = weft_stream_new (recording, part);
  GArray *records = g_array_new (FALSE, FALSE, sizeof (WeftRecord));
  WeftRecord record;

  while (weft_stream_next (stream, &record, NULL))
    if (record.type == type)
      {
        record.bytes = g_strndup (record.n_bytes > 0 ? record.bytes : "", record.n_bytes);
        g_array_append_val (records, record);
      }
  return records;
}

static WeftRecording *
open_recording (const char *name)
{
  GError *error = NULL;
  WeftRecording *recording = weft_recording_open (name, &error);

  assert_no_error (error);
  return recording;
}

static GArray *
read_marks (void)
{
  return read_records (open_recording ("rec"), WEFT_PART_APP, WEFT_RECORD_MARK);
}

/* As words: [SERIES/CATEGORY/IMPORTANCE:] a sign for the kind, the text, and [#ID]. */
static const char *
marks_of (const char *name)
{
  static const char *const signs[] = { "", "(", ")", "!", "'", "lost" };
  WeftRecording *recording = open_recording (name);
  const GArray *marks = read_records (recording, WEFT_PART_APP, WEFT_RECORD_MARK);
  GString *words = g_string_new (NULL);

  for (guint i = 0; i < marks->len; i++)
    {
      const WeftRecord *record = &g_array_index (marks, WeftRecord, i);

      g_string_append (words, i > 0 ? " " : "");
      if (record->mark.series != 0)
        g_string_append_printf (
            words,
            "%s/%d/%d:", weft_dictionary_string (weft_recording_dictionary (recording), record->mark.series),
            (int) record->mark.category, (int) record->mark.importance);
      g_string_append_printf (words, "%s%s", signs[record->mark.kind], (const char *) record->bytes);
      if (record->mark.id != 0)
        g_string_append_printf (words, "#%d", (int) record->mark.id);
    }
  return words->str;
}

/* Those sentences of the recording's limits that are about libweft. */
static const char *
limits_of (const char *name)
{
  const GPtrArray *limits = weft_recording_limits (open_recording (name));
  GString *found = g_string_new (NULL);

  for (guint i = 0; i < limits->len; i++)
    if (strstr (limits->pdata[i], "markers") != NULL || strstr (limits->pdata[i], "resume calls") != NULL)
      g_string_append (found, limits->pdata[i]);
  return found->str;
}

static void
expect_marks (const char *words)
{
  ck_assert_str_eq (marks_of ("rec"), words);
  ck_assert_str_eq (limits_of ("rec"), "");
}

/* Returns once `marking serve` has taken the steps, which are its @n_th line. */
static void
order (Process *service, int n_th, const char *steps)
{
  send_input (service, g_strconcat (steps, "\n", NULL));
  told (service, "done-%d", n_th);
}

static const char *
library_path (void)
{
  return g_getenv ("WEFT_TEST_LIBWEFT");
}

static void
become_ordinary_user_with_library (void)
{
  const char *copy = scratch_path ("libweft.so.0");

  copy_program (library_path (), copy);
  g_setenv ("LD_LIBRARY_PATH", g_path_get_dirname (copy), TRUE);
  become_ordinary_user ();
  require_recording ();
}

static void
require_program (const char *name)
{
  const char *path = g_strconcat (g_getenv ("PATH"), ":/usr/bin:/bin", NULL);

  g_setenv ("PATH", path, TRUE);
  if (g_find_program_in_path (name) == NULL)
    skip (g_strconcat (name, " is not installed", NULL));
}

static const struct
{
  const char *command;
  const char *marks;
} launches[] = {
  { "marking kinds", EVERY_KIND },
  { "scoped", "(static (main ) )" },
  { "marking mark=a fork=child mark=b thread=t exec=mark=c", "a child b (t ) c" },
  { "/bin/sh -c 'marking mark=a; (marking mark=b; :); :'", "a b" },
  { "marking close mark=a fork=child thread=t", "a child (t )" },
  { "marking mark=a clone=child mark=b", "a b" },
  { "/bin/sh -c 'unset WEFT_MARKERS; marking mark=a; exec marking mark=b'", "a b" },
  { "marking end begin=a end end", "(a )" },
  /* A span is there whole or not at all. */
  { "marking begin=a stop=t begin=b mark=x start=t begin=c end end mark=y end", "(a (c ) y )" },
  { "marking begin=a begin=b stop=t end begin=c start=t end end", "(a (b ) )" },
  /* The six counts. */
  { "marking stop=g mark=x thread=x fork=x stop=g start=g mark=a", "a" },
  { "marking stop=p mark=x thread=x stop=p fork=a start=p mark=b", "a b" },
  { "marking stop=t mark=x thread=a stop=t start=t mark=b", "(a ) b" },
  { "marking suspend=g suspend=g resume=g mark=x thread=x fork=x resume=g mark=a", "a" },
  { "marking suspend=p suspend=p resume=p mark=x thread=x resume=p mark=a", "a" },
  { "marking suspend=t suspend=t resume=t mark=x thread=a resume=t mark=b", "(a ) b" },
  { "marking stop=t start=g start=p resume=t mark=x start=t suspend=t mark=a suspend=t start=t mark=x", "a" },
  { "/bin/sh -c 'exec marking stop=p:$$ mark=x start=p:$$ stop=t:$$ mark=x start=t mark=a'", "a" },
};

START_TEST (launched_program_is_heard)
{
  require_recording ();
  record ("%s", launches[_i].command);
  expect_marks (launches[_i].marks);
}
END_TEST

START_TEST (calls_do_nothing_without_a_collector)
{
  const Process *process = run ("marking kinds fork=a clone=b close thread=c flood=200000 stop=g fork=d");

  ck_assert_int_eq (process->status, 0);
  ck_assert_str_eq (process->err, "");
}
END_TEST

START_TEST (program_can_opt_out)
{
  require_recording ();
  g_setenv ("WEFT_MARKERS", "off", TRUE);
  record ("marking mark=a fork=b");
  ck_assert_str_eq (marks_of ("rec"), "");
}
END_TEST

START_TEST (file_size_limit_does_not_kill_the_program)
{
  expect_status (run ("/bin/sh -c 'ulimit -f 8; exec marking kinds fork=a'"), 0);
}
END_TEST

START_TEST (control_takes_effect_at_the_call)
{
  const GArray *marks, *pauses;

  require_recording ();
  record ("marking mark=a stop=t sleep=30 start=t mark=b");
  marks = read_marks ();
  pauses = read_records (open_recording ("rec"), WEFT_PART_KERNEL, WEFT_RECORD_PAUSE);
  ck_assert (marks->len == 2 && pauses->len == 2);
  ck_assert_int_le (g_array_index (marks, WeftRecord, 0).time_ns,
                    g_array_index (pauses, WeftRecord, 0).time_ns);
  ck_assert_int_ge (
      g_array_index (pauses, WeftRecord, 1).time_ns - g_array_index (pauses, WeftRecord, 0).time_ns, 30 * MS);
  ck_assert_int_le (g_array_index (pauses, WeftRecord, 1).time_ns,
                    g_array_index (marks, WeftRecord, 1).time_ns);
}
END_TEST

START_TEST (program_cannot_control_another_family)
{
  Process *first = start_service ("marking serve");
  Process *second = start_service ("marking serve");
  Process *recorder;

  require_recording ();
  recorder = start_record ("--no-report -o rec -p %d,%d", first->pid, second->pid);
  await_file (recorder, "rec.weft");
  order (first, 1, g_strdup_printf ("stop=p:%d stop=t:%d", second->pid, second->pid));
  order (second, 1, "mark=a");
  detach (recorder);
  ck_assert_str_eq (marks_of ("rec"), "a");
  assert_contains (limits_of ("rec"), "ignored 2 of");
}
END_TEST

/* The kernel's rings can hold all of its events, however late the collector gets to run. */
static void
record_many_threads (const char *step)
{
  expect_status (finish (start_record ("--no-report -o rec --buffer-size 8M -- marking %s", step)), 0);
  ck_assert_int_eq (number (load_report ("rec"), "lost_events"), 0);
}

START_TEST (threads_that_come_and_go_do_not_use_the_rings_up)
{
  require_recording ();
  record_many_threads ("churn=1500");
  ck_assert_uint_eq (read_marks ()->len, 2 * 1500);
  ck_assert_str_eq (limits_of ("rec"), "");
}
END_TEST

static void
expect_attaches_heard (void)
{
  Process *service = start_service ("marking begin=early mark=x serve");
  Process *recorder = attach (service, "");

  order (service, 1, "mark=a end fork=child begin=open");
  detach (recorder);
  expect_marks ("a child (open");
  order (service, 2, "mark=x flood=200000 stop=g");
  ck_assert_int_eq (unlink ("rec.weft"), 0);
  recorder = attach (service, "");
  send_input (service, "end mark=b exec=mark=c\n");
  expect_status (finish (service), 0);
  expect_status (finish (recorder), 0);
  expect_marks ("b c");
}

START_TEST (attached_program_is_heard_each_time)
{
  require_recording ();
  expect_attaches_heard ();
}
END_TEST

START_TEST (ordinary_user_is_heard_too)
{
  become_ordinary_user_with_library ();
  record ("marking close kinds fork=child sleep=30");
  expect_marks (EVERY_KIND " child");
  ck_assert_int_eq (unlink ("rec.weft"), 0);
  expect_attaches_heard ();
}
END_TEST

START_TEST (session_hears_what_it_launches)
{
  require_recording ();
  start_session ("");
  succeed ("weft launch -- /bin/sh -c 'marking kinds fork=child; :'");
  succeed ("weft shutdown --no-report");
  expect_marks (EVERY_KIND " child");
}
END_TEST

static guint
count_descriptors (int pid)
{
  GDir *folder = g_dir_open (g_strdup_printf ("/proc/%d/fd", pid), 0, NULL);
  guint count = 0;

  while (g_dir_read_name (folder) != NULL)
    count++;
  return count;
}

START_TEST (session_lets_go_at_each_detach)
{
  Process *service = start_service ("marking serve");
  guint n_descriptors = 0;
  int collector;

  require_recording ();
  collector = start_session ("");
  for (int i = 0; i < 5; i++)
    {
      succeed ("weft attach %d", service->pid);
      order (service, 2 * i + 1, g_strdup_printf ("mark=%d", i));
      succeed ("weft detach");
      order (service, 2 * i + 2, "mark=x");
      if (i == 0)
        n_descriptors = count_descriptors (collector);
    }
  /* The last client's connection may not be closed yet. */
  ck_assert_uint_le (count_descriptors (collector), n_descriptors + 1);
  ck_assert_ptr_null (strstr (read_text (g_strdup_printf ("/proc/%d/maps", collector)), "weft-markers"));
  end_session ();
  expect_marks ("0 1 2 3 4");
}
END_TEST

START_TEST (mark_from_a_signal_handler_is_kept_or_counted)
{
  Recorded recorded;

  require_recording ();
  recorded = record ("marking interrupted=5000");
  ck_assert_int_eq (length (recorded.report, "marks") + number (recorded.report, "lost_marks"),
                    told (recorded.process, "calls"));
  ck_assert_ptr_null (strstr (limits_of ("rec"), "wrote over"));
}
END_TEST

START_TEST (closed_descriptors_take_root_to_attach)
{
  Process *service, *recorder;

  require_root ();
  require_tracing ();
  if (_i == 1)
    become_ordinary_user_with_library ();
  service = start_service ("marking close serve");
  recorder = attach (service, "");
  order (service, 1, "mark=a");
  detach (recorder);
  if (_i == 0)
    expect_marks ("a");
  else
    assert_contains (limits_of ("rec"), "could not reach");
}
END_TEST

START_TEST (library_can_be_loaded_late)
{
  Process *service = start_service (g_strdup_printf ("late-loader '%s'", library_path ()));
  Process *recorder;

  require_recording ();
  recorder = attach (service, "");
  expect_status (finish (service), 0);
  expect_status (finish (recorder), 0);
  expect_marks ("loaded");
}
END_TEST

START_TEST (program_in_namespaces_is_heard)
{
  const GArray *marks;
  JsonObject *report;

  require_root ();
  require_tracing ();
  require_program ("unshare");
  if (run ("unshare -pfm --mount-proc true")->status != 0)
    skip ("namespaces cannot be made here");
  report =
      record ("unshare -pfm --mount-proc marking mark=a thread=b fork=c sleep=100 stop=p:1 mark=x start=t:1 "
              "start=p:1 mark=d")
          .report;
  expect_marks ("a (b ) c d");
  marks = read_marks ();
  ck_assert_int_eq (g_array_index (marks, WeftRecord, 1).mark.tid,
                    number (thread_named (report, "other"), "tid"));
}
END_TEST

START_TEST (program_in_a_time_namespace_is_heard)
{
  JsonObject *report =
      record ("%s marking mark=a fork=b mark=c", with_shifted_clock (_i == 0 ? 1000 : -1)).report;

  expect_marks ("a b c");
  ck_assert (!has_limit (report, "markers"));
}
END_TEST

START_TEST (program_that_cannot_announce_itself_is_found)
{
  Process *recorder;

  require_root ();
  require_tracing ();
  require_program ("unshare");
  if (run ("unshare -n true")->status != 0)
    skip ("namespaces cannot be made here");
  recorder = start_record ("--no-report -o rec -- unshare -n marking await-collector mark=a");
  expect_status (finish (recorder), 0);
  ck_assert_str_eq (marks_of ("rec"), "a");
  assert_contains (limits_of ("rec"), "first markers of 1 of");
}
END_TEST

static void
freeze (const Process *process)
{
  ck_assert (kill (process->pid, SIGSTOP) == 0 && waitpid (process->pid, NULL, WUNTRACED) == process->pid);
}

START_TEST (overflow_is_counted_and_spares_the_controls)
{
  Process *service = start_service ("marking serve");
  Process *recorder;
  const GArray *marks;
  guint64 n_kept = 0, n_lost = 0;

  require_recording ();
  recorder = attach (service, "");
  freeze (recorder);
  order (service, 1, "flood=200000 stop=t");
  ck_assert_int_eq (kill (recorder->pid, SIGCONT), 0);
  detach (recorder);
  marks = read_marks ();
  for (guint i = 0; i < marks->len; i++)
    if (g_array_index (marks, WeftRecord, i).mark.kind == WEFT_MARK_LOST)
      n_lost += g_array_index (marks, WeftRecord, i).mark.id;
    else if (g_array_index (marks, WeftRecord, i).mark.id == n_kept)
      n_kept++;
  ck_assert (n_kept > 0 && n_lost > 0);
  ck_assert_uint_eq (n_kept + n_lost, 200000);
  assert_contains (limits_of ("rec"), g_strdup_printf ("dropped %d of", (int) n_lost));
  ck_assert_uint_eq (read_records (open_recording ("rec"), WEFT_PART_KERNEL, WEFT_RECORD_PAUSE)->len, 1);
}
END_TEST

START_TEST (threads_beyond_the_last_ring_are_counted)
{
  require_recording ();
  record_many_threads ("crowd=1030");
  ck_assert_uint_eq (length (load_report ("rec"), "marks"), 1024);
  ck_assert_int_eq (number (load_report ("rec"), "lost_marks"), 6);
  assert_contains (limits_of ("rec"), "dropped 6 of");
}
END_TEST

START_TEST (killed_collector_leaves_the_program_to_the_next)
{
  Process *service = start_service ("marking serve");
  Process *recorder;

  require_recording ();
  recorder = attach (service, "");
  ck_assert_int_eq (kill (recorder->pid, SIGKILL), 0);
  finish (recorder);
  order (service, 1, "flood=200000 flood-controls fork=x thread=x");
  ck_assert_int_eq (unlink ("rec.weft"), 0);
  recorder = attach (service, "");
  order (service, 2, "mark=a");
  detach (recorder);
  expect_marks ("a");
  expect_status (finish (service), 0);
}
END_TEST

START_TEST (second_recorder_goes_without_and_says_so)
{
  Process *service = start_service ("marking serve");
  Process *first, *second;

  require_recording ();
  first = attach (service, "");
  second = start_record ("--no-report -o second -p %d", service->pid);
  await_file (second, "second.weft");
  order (service, 1, "mark=a");
  ck_assert_int_eq (kill (second->pid, SIGINT), 0);
  expect_status (finish (second), 0);
  order (service, 2, "mark=b");
  detach (first);
  expect_marks ("a b");
  ck_assert_str_eq (marks_of ("second"), "");
  assert_contains (limits_of ("second"), "another recording has them");
}
END_TEST

START_TEST (scribbled_memory_harms_neither_side)
{
  require_recording ();
  record ("marking mark=a scribble flood=1000 sleep=30 thread=b fork=c");
  assert_contains (limits_of ("rec"), "wrote over");
}
END_TEST

START_TEST (installed_library_serves_c_and_cxx)
{
  static const char script[] =
      "set -e; meson install -C \"$WEFT_TEST_BUILD\" --no-rebuild --quiet --tags runtime,devel --destdir "
      "\"$PWD/root\"\n"
      "export PKG_CONFIG_SYSROOT_DIR=\"$PWD/root\" PKG_CONFIG_LIBDIR=\"$(dirname \"$(find root -name "
      "weft.pc)\")\"\n"
      "library=$(find \"$PWD/root\" -name libweft.so)\n"
      "for compiler in 'cc -std=c89' 'c++ -x c++'; do\n"
      "  $compiler -Wall -Wextra -pedantic -Werror user.c $(pkg-config --cflags --libs weft) "
      "-Wl,-rpath,\"${library%/*}\" -o user\n"
      "done\n"
      "echo needs $(objdump -p \"$library\" | awk '/NEEDED|SONAME/ { print $2 }')\n"
      "echo exports $(nm -D --defined-only \"$library\" | awk '{ print $3 }' | LC_ALL=C sort)\n";
  Process *build;

  require_recording ();
  require_program ("meson");
  require_program ("pkg-config");
  ck_assert (g_file_set_contents ("build.sh", script, -1, NULL));
  ck_assert (g_file_set_contents (
      "user.c", "#include <weft.h>\nint main (void) { weft_mark (3, \"hi\"); return 0; }\n", -1, NULL));
  build = expect_status (run ("sh build.sh"), 0);
  ck_assert_str_eq (told_text (build, "needs"), "libc.so.6 libweft.so.0");
  ck_assert_str_eq (
      told_text (build, "exports"),
      "__cyg_profile_func_enter __cyg_profile_func_exit "
      "weft_flag weft_mark weft_message weft_resume_profile weft_series_flag weft_series_message "
      "weft_series_span_begin weft_series_span_end weft_span_begin weft_span_end "
      "weft_start_profile weft_stop_profile weft_suspend_profile");
  record ("./user");
  expect_marks ("hi#3");
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, launched_program_is_heard, G_N_ELEMENTS (launches));
  add_test (tests, calls_do_nothing_without_a_collector);
  add_test (tests, program_can_opt_out);
  add_test (tests, file_size_limit_does_not_kill_the_program);
  add_test (tests, control_takes_effect_at_the_call);
  add_test (tests, program_cannot_control_another_family);
  add_test (tests, threads_that_come_and_go_do_not_use_the_rings_up);
  add_test (tests, attached_program_is_heard_each_time);
  add_test (tests, ordinary_user_is_heard_too);
  add_test (tests, session_hears_what_it_launches);
  add_test (tests, session_lets_go_at_each_detach);
  add_test (tests, mark_from_a_signal_handler_is_kept_or_counted);
  add_cases (tests, closed_descriptors_take_root_to_attach, 2);
  add_test (tests, library_can_be_loaded_late);
  add_test (tests, program_in_namespaces_is_heard);
  add_cases (tests, program_in_a_time_namespace_is_heard, 2);
  add_test (tests, program_that_cannot_announce_itself_is_found);
  add_test (tests, overflow_is_counted_and_spares_the_controls);
  add_test (tests, threads_beyond_the_last_ring_are_counted);
  add_test (tests, killed_collector_leaves_the_program_to_the_next);
  add_test (tests, second_recorder_goes_without_and_says_so);
  add_test (tests, scribbled_memory_harms_neither_side);
  add_test (tests, installed_library_serves_c_and_cxx);
}

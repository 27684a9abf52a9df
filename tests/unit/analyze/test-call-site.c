#include "analyze/stacks/call-site.h"
#include "tests/unit/analyze/analysis.h"

static const char *const sites[][2] = {
  { "libc.so.6! < libc.so.6!pthread_mutex_lock < post@src/ledger.c:41 < serve@src/ledger.c:9 < main",
    "post ← serve ledger.c:41" },
  { "libc.so.6!read < main < libc.so.6! < _start", "main" },
  { "libz.so.1! < deflate_block", "deflate_block" },
  { "libc.so.6!futex < sccp < pthread_mutex_lock < post@ledger.c:41", "post ledger.c:41" },
  { "__gthread_mutex_lock < std::mutex::lock() < lock_guard@/usr/include/c++/12/mutex:9 < Bank::post(int, "
    "void (*)()) const",
    "Bank::post" },
  { "operator() < main", "operator() ← main" },
  { "digest (2) < main", "digest ← main" },
  { "(anonymous namespace)::run < Job::operator()(int)", "(anonymous namespace)::run ← Job::operator()" },
  { "libc.so.6! < libc.so.6!pthread_cond_wait < ...", "pthread_cond_wait" },
  { "a\033b@x\ny.c:1", "a\\x1bb x\\ny.c:1" },
  { "libjvm.so!park < [jvm]![stub] monitorenter < [jvm]!java.util.Vector.add(int) < [jvm]!Till.post() < "
    "[jvm]!Till$$Lambda$1.run() < [jvm]!Till.main()",
    "Till.post ← Till.main" },
  { "libc.so.6!read < node!uv_fs_read < [node]!load@/srv/a.js:3 < node!Start", "load a.js:3" },
  { "libc.so.6!epoll_wait < node!uv_run < node!Start", "uv_run ← Start" },
  { NULL, "" },
};

START_TEST (site_is_where_the_program_made_the_call)
{
  g_autoptr (Builder) b = builder_new ("site");
  const guint32 stack = builder_stack (b, sites[_i][0]);
  g_autoptr (WeftRecording) recording = builder_finish (b, 1);
  g_autofree char *site =
      weft_call_site (weft_dictionary_stack (weft_recording_dictionary (recording), stack), 2);

  ck_assert_str_eq (site, sites[_i][1]);
}
END_TEST

/* A damaged recording can give a function a line and an empty name. */
START_TEST (functions_come_without_the_line)
{
  const WeftFrame frame = {
    .function = _i == 0 ? "post" : "", .module = "app", .file = "ledger.c", .line = 41
  };
  g_autofree WeftStack *stack = g_malloc0 (sizeof *stack + sizeof (gpointer));
  g_autofree char *functions = NULL;

  stack->n_frames = 1;
  stack->frames[0] = &frame;
  functions = weft_call_functions (stack, 2);
  ck_assert_str_eq (functions, _i == 0 ? "post" : "app+0x0");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, functions_come_without_the_line, 0, 2);
  tcase_add_loop_test (tests, site_is_where_the_program_made_the_call, 0, G_N_ELEMENTS (sites));
}

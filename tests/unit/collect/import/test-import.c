#include <string.h>

#include "collect/import/splitter.h"
#include "tests/unit/support.h"

#define FIELDS(state)                                                                                        \
  "prev_comm=a b prev_pid=7 prev_prio=120 prev_state=" state " ==> next_comm=c next_pid=8 next_prio=120"
#define HEAD "a b-7 [002] d... 1.500000: "
#define SWITCH HEAD "sched_switch: " FIELDS ("S")
#define SEEN "1500000000 2 a b:7 4 c:8;"

static void
describe (gpointer text, const WeftLine *line)
{
  if (line->kind == WEFT_LINE_SWITCH)
    g_string_append_printf (text, "%" G_GINT64_FORMAT " %u %s:%d %d%s %s:%d;", line->header.time_ns,
                            line->header.cpu, line->name, line->tid, line->state, line->exited ? "!" : "",
                            line->other_name, line->other_tid);
  else if (line->kind == WEFT_LINE_WAKEUP)
    g_string_append_printf (text, "%d/%d wakes %s:%d in %d;", line->header.pid, line->header.tid, line->name,
                            line->tid, line->header.context);
  else if (line->kind == WEFT_LINE_LOST)
    g_string_append_printf (text, "%u lost %" G_GUINT64_FORMAT ";", line->header.cpu, line->number);
}

static WeftUnreadLines
expect_lines (const char *bytes, gsize size, const char *expected)
{
  g_autoptr (GString) seen = g_string_new ("");
  g_autoptr (WeftSplitter) splitter = weft_splitter_new (describe, seen);
  WeftUnreadLines unread;

  for (gsize i = 0; i < size; i += 3)
    weft_splitter_feed (splitter, bytes + i, MIN (3, size - i));
  unread = weft_splitter_finish (splitter);
  ck_assert_str_eq (seen->str, expected);
  return unread;
}

static const char *const layouts[][2] = {
  { SWITCH, SEEN },
  { "\xef\xbb\xbf" SWITCH "\r\n\r\n", SEEN },
  { HEAD "\033[01;31m\033[Ksched_switch\033[m:\t" FIELDS ("S"), SEEN },
  { "<...>-7 (-----) [0002] 1.500000: sched_switch: " FIELDS ("I"), SEEN },
  { "a b-7 (   5) [002] d..2. 1500000000: sched_switch: " FIELDS ("1026"), SEEN },
  { "a b-7    2d..1 1500000us+: sched_switch: " FIELDS ("0x1"), SEEN },
  { ":-1    -1 [002] 1.500000000:  1 sched:sched_switch: " FIELDS ("S") " ff f ([kernel])", SEEN },
  { "a b 5/7 [002] 1.500000: sched:sched_switch: a b:7 [120] S ==> c:8 [-1]", SEEN },
  { "[1] 2: x-7 [002] 1.5: sched_switch: x ==> y:1:7 [120] D|K ==> z:3 [4]:8 [120]",
    "1500000000 2 x ==> y:1:7 5 z:3 [4]:8;" },
  { HEAD "sched_switch: " FIELDS ("R+"), "1500000000 2 a b:7 2 c:8;" },
  { HEAD "sched_switch: " FIELDS ("256"), "1500000000 2 a b:7 2 c:8;" },
  { HEAD "sched_switch: " FIELDS ("1024"), "1500000000 2 a b:7 2 c:8;" },
  { HEAD "sched_switch: " FIELDS ("4096"), "1500000000 2 a b:7 2 c:8;" },
  { HEAD "sched_switch: " FIELDS ("130"), "1500000000 2 a b:7 5 c:8;" },
  { HEAD "sched_switch: " FIELDS ("t"), "1500000000 2 a b:7 6 c:8;" },
  { HEAD "sched_switch: kworker/2:7 [120] t ==> c:8 [120]", "1500000000 2 kworker/2:7 4 c:8;" },
  { HEAD "sched_switch: " FIELDS ("x"), "1500000000 2 a b:7 4! c:8;" },
  { "a-7 ( 5) [0] d.h. 1.5: sched_wakeup: comm=pid=1 pid=8 prio=1 success=1", "5/7 wakes pid=1:8 in 2;" },
  { "a-7 [0] 1.5: sched_wakeup: k/0:1:8 [120] success=1 CPU:003", "-1/7 wakes k/0:1:8 in 0;" },
  { "CPU:3 [LOST 123 EVENTS]\nCPU:1 [9 EVENTS DROPPED]", "3 lost 123;1 lost 9;" },
  { "perf 5 [001] 1.5: PERF_RECORD_LOST lost 12", "1 lost 12;" },
};

START_TEST (layout_is_read)
{
  ck_assert_uint_eq (expect_lines (layouts[_i][0], strlen (layouts[_i][0]), layouts[_i][1]).n_lines, 0);
}
END_TEST

START_TEST (utf16_is_read)
{
  gsize size;
  g_autofree char *bytes = g_convert (SWITCH "\r\n" SWITCH, -1, "UTF-16", "UTF-8", NULL, &size, NULL);

  expect_lines (bytes, size, SEEN SEEN);
}
END_TEST

START_TEST (cut_line_gives_no_wrong_event)
{
  for (gsize size = 0; size < strlen (SWITCH) - strlen ("=120"); size++)
    expect_lines (SWITCH, size, "");
}
END_TEST

START_TEST (unread_lines_are_counted)
{
  g_autofree char *noise = g_strnfill (40000, 'x');
  g_autofree char *text = g_strconcat ("\n$ cat trace\n", noise, "\n" SWITCH, NULL);
  const WeftUnreadLines unread = expect_lines (text, strlen (text), SEEN);

  ck_assert_uint_eq (unread.n_lines, 2);
  ck_assert_uint_eq (unread.first_number, 2);
  ck_assert_str_eq (unread.first_text, "$ cat trace");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, layout_is_read, 0, G_N_ELEMENTS (layouts));
  tcase_add_test (tests, utf16_is_read);
  tcase_add_test (tests, cut_line_gives_no_wrong_event);
  tcase_add_test (tests, unread_lines_are_counted);
}

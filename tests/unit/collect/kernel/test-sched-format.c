#include "collect/kernel/sched-format.h"
#include "tests/unit/support.h"

#define SWITCH_ID 300
#define WAKING_ID 301
#define WAKEUP_ID 302

/* Kernels differ in the length of the common header and in the bits of prev_state. */
typedef struct
{
  int header;
  int preempted, sleeping, uninterruptible, stopped, dead;
} Layout;

static const Layout layouts[] = {
  { 8, 0x100, 1, 2, 4, 0x10 },
  { 16, 0x100, 1, 2, 4, 0x10 },
  { 8, 4096, 1, 2, 8, 64 },
};

static char *
format_text (const char *name, int id, const char *fields, const char *print)
{
  return g_strdup_printf ("name: %s\nID: %d\nformat:\n"
                          "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
                          "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
                          "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n%s\nprint fmt: %s\n",
                          name, id, fields, print);
}

static WeftSchedFormat *
format_for (const Layout *layout, const char *woken_field, GError **error)
{
  const int at = layout->header;
  g_autofree char *switch_fields =
      g_strdup_printf ("\tfield:char prev_comm[16];\toffset:%d;\tsize:16;\tsigned:0;\n"
                       "\tfield:pid_t prev_pid;\toffset:%d;\tsize:4;\tsigned:1;\n"
                       "\tfield:pid_t next_pid;\toffset:%d;\tsize:4;\tsigned:1;\n"
                       "\tfield:long prev_state;\toffset:%d;\tsize:8;\tsigned:1;\n"
                       "\tfield:char next_comm[16];\toffset:%d;\tsize:16;\tsigned:0;\n",
                       at, at + 16, at + 20, at + 24, at + 32);
  g_autofree char *print = g_strdup_printf (
      "\"prev_comm=%%s prev_state=%%s\", REC->prev_comm, REC->prev_state & %d ? "
      "__print_flags(REC->prev_state, "
      "\"|\", { %d, \"S\" }, { %d, \"D\" }, { %d, \"T\" }, { %d, \"X\" }) : \"R\"",
      layout->preempted - 1, layout->sleeping, layout->uninterruptible, layout->stopped, layout->dead);
  g_autofree char *waking_fields =
      g_strdup_printf ("\tfield:pid_t %s;\toffset:%d;\tsize:4;\tsigned:1;\n", woken_field, at);
  g_autofree char *switch_text = format_text ("sched_switch", SWITCH_ID, switch_fields, print);
  g_autofree char *waking_text = format_text ("sched_waking", WAKING_ID, waking_fields, "\"woken\"");
  g_autofree char *wakeup_text = format_text ("sched_wakeup", WAKEUP_ID, waking_fields, "\"woken\"");

  return weft_sched_format_new ((const char *const[]){ switch_text, waking_text, wakeup_text }, error);
}

static WeftSchedSwitch
decode_switch (WeftSchedFormat *format, const Layout *layout, int state)
{
  static gint32 raw[16];
  gint32 *fields = raw + layout->header / 4;
  WeftSchedSwitch change;

  raw[0] = SWITCH_ID;
  g_strlcpy ((char *) fields, "prev_state=D", 16);
  fields[4] = 41;
  fields[5] = 42;
  fields[6] = state;
  g_strlcpy ((char *) (fields + 8), "other", 16);
  ck_assert (weft_sched_format_switch (format, raw, sizeof raw, &change));
  ck_assert (!weft_sched_format_switch (format, raw, 20, &change));
  ck_assert (!weft_sched_format_waking (format, raw, sizeof raw, &(WeftSchedWaking){ 0 }));
  return change;
}

START_TEST (switch_reads_the_same_under_every_layout)
{
  const Layout *layout = &layouts[_i];
  g_autoptr (WeftSchedFormat) format = format_for (layout, "pid", NULL);
  const WeftSchedSwitch change = decode_switch (format, layout, layout->sleeping);

  ck_assert_int_eq (change.prev_tid, 41);
  ck_assert_int_eq (change.next_tid, 42);
  ck_assert_str_eq (change.next_name, "other");
  ck_assert_int_eq (change.prev_state, WEFT_SCHED_SLEEPING);
  ck_assert (!change.prev_exited);
  ck_assert_int_eq (decode_switch (format, layout, 0).prev_state, WEFT_SCHED_PREEMPTED);
  ck_assert_int_eq (decode_switch (format, layout, layout->preempted).prev_state, WEFT_SCHED_PREEMPTED);
  ck_assert_int_eq (decode_switch (format, layout, layout->uninterruptible).prev_state,
                    WEFT_SCHED_UNINTERRUPTIBLE);
  ck_assert_int_eq (decode_switch (format, layout, layout->stopped).prev_state, WEFT_SCHED_STOPPED);
  ck_assert (decode_switch (format, layout, layout->dead).prev_exited);
}
END_TEST

START_TEST (waking_reads_the_same_under_every_layout)
{
  g_autoptr (WeftSchedFormat) format = format_for (&layouts[_i], "pid", NULL);
  gint32 raw[8] = { WAKING_ID | WEFT_TRACE_FLAG_HARDIRQ << 16, 7 };
  WeftSchedWaking waking;

  raw[layouts[_i].header / 4] = 41;
  ck_assert (weft_sched_format_waking (format, raw, sizeof raw, &waking));
  ck_assert_int_eq (waking.tid, 41);
  ck_assert_int_eq (waking.current_tid, 7);
  ck_assert_uint_eq (waking.flags, WEFT_TRACE_FLAG_HARDIRQ);
  ck_assert (!weft_sched_format_wakeup (format, raw, sizeof raw, &waking.tid));
  raw[0] = WAKEUP_ID;
  raw[layouts[_i].header / 4] = 42;
  ck_assert (weft_sched_format_wakeup (format, raw, sizeof raw, &waking.tid));
  ck_assert_int_eq (waking.tid, 42);
}
END_TEST

START_TEST (missing_field_is_named)
{
  g_autoptr (GError) error = NULL;

  ck_assert_ptr_null (format_for (&layouts[0], "task", &error));
  ck_assert_str_eq (error->message, "the tracepoint sched_waking has no usable field pid");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, switch_reads_the_same_under_every_layout, 0, G_N_ELEMENTS (layouts));
  tcase_add_loop_test (tests, waking_reads_the_same_under_every_layout, 0, G_N_ELEMENTS (layouts));
  tcase_add_test (tests, missing_field_is_named);
}

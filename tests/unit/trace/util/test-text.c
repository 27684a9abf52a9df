#include "tests/unit/support.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

typedef struct
{
  const char *text;
  gint64 ns;
} Time;

static const Time times[] = {
  { "250us", 250000 },    { "250µs", 250000 },     { "40ms", 40000000 },
  { "1.5s", 1500000000 }, { "2m", 120000000000 },  { "3", 3000000000 },
  { ".1", 100000000 },    { " 40 MS ", 40000000 }, { "0", 0 },
};

START_TEST (time_is_read_as_people_type_it)
{
  gint64 ns = -1;

  ck_assert (weft_text_parse_time (times[_i].text, &ns, NULL));
  ck_assert_int_eq (ns, times[_i].ns);
}
END_TEST

static const char *const bad_times[][2] = {
  { "", "not a time" },      { "-1s", "not a time" },
  { "1.2.3", "not a time" }, { "nan", "not a time" },
  { "0x10", "not a time" },  { "5 days", "not a time" },
  { "1,5s", "comma" },       { "99999999999999999999", "too long" },
};

START_TEST (bad_time_is_a_usage_error)
{
  g_autoptr (GError) error = NULL;
  gint64 ns;

  ck_assert (!weft_text_parse_time (bad_times[_i][0], &ns, &error));
  ck_assert (g_error_matches (error, WEFT_ERROR, WEFT_ERROR_USAGE));
  assert_contains (error->message, bad_times[_i][1]);
}
END_TEST

static const Time durations[] = {
  { "0 ns", 0 },         { "999 ns", 999 },       { "1.00 µs", 1000 },         { "10.0 µs", 9996 },
  { "1.00 ms", 999600 }, { "236 ms", 236000000 }, { "3600 s", 3600000000000 },
};

START_TEST (duration_has_three_digits)
{
  g_autofree char *text = weft_text_duration (durations[_i].ns);

  ck_assert_str_eq (text, durations[_i].text);
}
END_TEST

START_TEST (count_has_a_comma_every_three_digits)
{
  g_autofree char *small = weft_text_count (999);
  g_autofree char *large = weft_text_count (1048310);

  ck_assert_str_eq (small, "999");
  ck_assert_str_eq (large, "1,048,310");
}
END_TEST

static const char *const names[][2] = {
  { "工作 <b>", "工作 <b>" },    { "a\nb\033[0m", "a\\nb\\x1b[0m" }, { "\xc2\x9b", "\\x9b" },
  { "\xe2\x80\xa8", "\\u2028" }, { "cut\xe4", "cut\xef\xbf\xbd" },
};

START_TEST (printable_text_is_valid_and_has_no_controls)
{
  g_autofree char *text = weft_text_printable (names[_i][0]);

  ck_assert_str_eq (text, names[_i][1]);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, time_is_read_as_people_type_it, 0, G_N_ELEMENTS (times));
  tcase_add_loop_test (tests, bad_time_is_a_usage_error, 0, G_N_ELEMENTS (bad_times));
  tcase_add_loop_test (tests, duration_has_three_digits, 0, G_N_ELEMENTS (durations));
  tcase_add_test (tests, count_has_a_comma_every_three_digits);
  tcase_add_loop_test (tests, printable_text_is_valid_and_has_no_controls, 0, G_N_ELEMENTS (names));
}

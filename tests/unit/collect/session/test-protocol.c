#include "collect/session/access.h"
#include "collect/session/protocol.h"
#include "tests/unit/support.h"
#include "trace/util/error.h"

#define NO_LOGIN G_MAXUINT32

static GBytes *
encode (WeftRequestType type, pid_t pid, WeftControl control)
{
  g_auto (WeftRequest) request = { type, 41, 1000, TRUE, FALSE, -7, g_strdup ("not \xff UTF-8") };

  request.pids = g_array_append_vals (g_array_new (FALSE, FALSE, sizeof pid), &pid, 1);
  request.controls = g_array_append_vals (g_array_new (FALSE, FALSE, sizeof control), &control, 1);
  return weft_request_encode (&request);
}

static GBytes *
encode_example (void)
{
  return encode (WEFT_REQUEST_ATTACH, 12, (WeftControl){ WEFT_SCOPE_THREAD, 13, WEFT_ACTION_STOP });
}

static WeftParseResult
parse (const guint8 *bytes, gsize size)
{
  g_auto (WeftRequest) request = { 0 };
  g_autoptr (GError) error = NULL;
  const WeftParseResult result = weft_request_parse (&request, bytes, size, &error);

  ck_assert ((result == WEFT_PARSE_FAILED) == (error != NULL));
  ck_assert (result != WEFT_PARSE_DONE || (request.type < WEFT_N_REQUESTS && request.text != NULL));
  return result;
}

START_TEST (request_arrives_as_it_was_sent)
{
  g_autoptr (GBytes) frame = encode_example ();
  g_auto (WeftRequest) request = { 0 };

  ck_assert_int_eq (
      weft_request_parse (&request, g_bytes_get_data (frame, NULL), g_bytes_get_size (frame), NULL),
      WEFT_PARSE_DONE);
  ck_assert (request.type == WEFT_REQUEST_ATTACH && request.client == 41 && request.sudo_caller == 1000);
  ck_assert (request.cross_session && !request.now && request.number == -7);
  ck_assert_str_eq (request.text, "not \xff UTF-8");
  ck_assert_int_eq (g_array_index (request.pids, pid_t, 0), 12);
  ck_assert_int_eq (g_array_index (request.controls, WeftControl, 0).id, 13);
}
END_TEST

START_TEST (every_prefix_is_short_and_no_damage_is_fatal)
{
  g_autoptr (GByteArray) frame = g_bytes_unref_to_array (encode_example ());

  for (guint at = 0; at < frame->len; at++)
    {
      ck_assert_int_eq (parse (frame->data, at), WEFT_PARSE_SHORT);
      for (guint bit = 0; bit < 8; bit++)
        {
          frame->data[at] ^= 1u << bit;
          ck_assert (parse (frame->data, frame->len) != WEFT_PARSE_DONE || at >= WEFT_FRAME_HEADER_BYTES);
          frame->data[at] ^= 1u << bit;
        }
    }
}
END_TEST

static const struct
{
  WeftRequestType type;
  pid_t pid;
  WeftControl control;
} impossible[] = {
  { WEFT_N_REQUESTS, 1 },
  { WEFT_REQUEST_DETACH, 0 },
  { WEFT_REQUEST_ATTACH, -1 },
  { WEFT_REQUEST_CONTROL, 1, { WEFT_SCOPE_THREAD, 0 } },
  { WEFT_REQUEST_CONTROL, 1, { WEFT_SCOPE_THREAD + 1, 1 } },
  { WEFT_REQUEST_CONTROL, 1, { WEFT_SCOPE_GLOBAL, 0, WEFT_ACTION_SUSPEND } },
};

START_TEST (impossible_value_is_refused)
{
  g_autoptr (GBytes) frame = encode (impossible[_i].type, impossible[_i].pid, impossible[_i].control);

  ck_assert_int_eq (parse (g_bytes_get_data (frame, NULL), g_bytes_get_size (frame)), WEFT_PARSE_FAILED);
}
END_TEST

START_TEST (error_keeps_its_kind)
{
  g_autoptr (GError) sent = g_error_new_literal (WEFT_ERROR, WEFT_ERROR_USAGE, "too long");
  g_autoptr (GBytes) frame = weft_reply_encode_error (sent);
  g_autoptr (GError) error = NULL;
  GVariant *fields = NULL;

  weft_reply_parse (&fields, g_bytes_get_data (frame, NULL), g_bytes_get_size (frame), &error);
  ck_assert (fields == NULL && g_error_matches (error, WEFT_ERROR, WEFT_ERROR_USAGE));
  ck_assert_str_eq (error->message, "too long");
}
END_TEST

/* The caller is root, in shell 10. */
static const struct
{
  gint64 callers_login;
  uid_t sudo_caller;
  WeftIdentity target;
  gboolean is_across;
} reaches[] = {
  { 3, 0, { .uid = 1000, .login = 3, .shell = 20 }, FALSE },
  { 3, 0, { .uid = 0, .login = 4, .shell = 20 }, TRUE },
  { 3, 1000, { .uid = 33, .login = NO_LOGIN, .shell = 20 }, TRUE },
  { NO_LOGIN, 0, { .uid = 0, .login = NO_LOGIN, .shell = 20 }, FALSE },
  { NO_LOGIN, 0, { .uid = 33, .login = NO_LOGIN, .shell = 10 }, FALSE },
  { NO_LOGIN, 0, { .uid = 33, .login = NO_LOGIN, .shell = 20 }, TRUE },
  { NO_LOGIN, 33, { .uid = 33, .login = NO_LOGIN, .shell = 20 }, FALSE },
};

START_TEST (cross_session_follows_logins_and_then_users)
{
  const WeftIdentity caller = { .login = reaches[_i].callers_login, .shell = 10 };

  ck_assert_int_eq (weft_identity_is_across (&reaches[_i].target, &caller, reaches[_i].sudo_caller),
                    reaches[_i].is_across);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, request_arrives_as_it_was_sent);
  tcase_add_test (tests, every_prefix_is_short_and_no_damage_is_fatal);
  tcase_add_loop_test (tests, impossible_value_is_refused, 0, G_N_ELEMENTS (impossible));
  tcase_add_test (tests, error_keeps_its_kind);
  tcase_add_loop_test (tests, cross_session_follows_logins_and_then_users, 0, G_N_ELEMENTS (reaches));
}

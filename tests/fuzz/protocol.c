/* Both directions of the control protocol. */
#include "collect/session/protocol.h"

#include "tests/fuzz/fuzz.h"
#include "trace/util/error.h"

static void
add_frame (GBytes *frame)
{
  fuzz_add_seed (g_bytes_get_data (frame, NULL), g_bytes_get_size (frame));
  g_bytes_unref (frame);
}

void
fuzz_make_seeds (void)
{
  g_autoptr (GError) error = g_error_new_literal (WEFT_ERROR, WEFT_ERROR_DENIED, "no");
  g_autoptr (GVariantDict) fields = g_variant_dict_new (NULL);
  const WeftControl control = { WEFT_SCOPE_THREAD, 13, WEFT_ACTION_STOP };
  const pid_t pid = 12;

  for (WeftRequestType type = 0; type < WEFT_N_REQUESTS; type++)
    {
      g_auto (WeftRequest) request = { type, 41, 1000, TRUE, FALSE, 7, g_strdup ("text") };

      request.pids = g_array_append_vals (g_array_new (FALSE, FALSE, sizeof pid), &pid, 1);
      request.controls = g_array_append_vals (g_array_new (FALSE, FALSE, sizeof control), &control, 1);
      add_frame (weft_request_encode (&request));
    }
  g_variant_dict_insert_value (fields, "processes", g_variant_new_parsed ("[(1, 0, 0, [(1, 0, 0, true)])]"));
  add_frame (weft_reply_encode (fields));
  add_frame (weft_reply_encode_error (error));
}

static void
parse (const guint8 *data, gsize size)
{
  g_auto (WeftRequest) request = { 0 };
  g_autoptr (GVariant) fields = NULL;
  GError *error = NULL;
  WeftParseResult result = weft_request_parse (&request, data, size, &error);

  fuzz_check_error (result != WEFT_PARSE_FAILED, &error);
  if (result == WEFT_PARSE_DONE)
    g_assert (request.type < WEFT_N_REQUESTS && strlen (request.text) < size && request.pids->len < size
              && request.controls->len < size);
  result = weft_reply_parse (&fields, data, size, &error);
  g_assert ((result == WEFT_PARSE_FAILED) == (error != NULL));
  g_clear_error (&error);
  if (result == WEFT_PARSE_DONE)
    g_free (g_variant_print (fields, TRUE));
}

void
fuzz_one (const guint8 *data, gsize size)
{
  g_autofree guint8 *fitted = g_memdup2 (data, size);
  const guint32 body_size = size - WEFT_FRAME_HEADER_BYTES;

  parse (data, size);
  if (size <= WEFT_FRAME_HEADER_BYTES)
    return;
  /* Or nearly every change of length would end at the header. */
  memcpy (fitted + WEFT_FRAME_HEADER_BYTES - sizeof body_size, &body_size, sizeof body_size);
  parse (fitted, size);
}

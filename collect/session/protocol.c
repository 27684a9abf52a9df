#include "collect/session/protocol.h"

#include <string.h>

#include "trace/util/error.h"

#define MAGIC "WEFT"
#define VERSION 1
#define REQUEST_TYPE "(uiubbiayaia(uiu)t)"

typedef struct
{
  char magic[4];
  guint32 version;
  guint32 body_bytes;
} Header;
G_STATIC_ASSERT (sizeof (Header) == WEFT_FRAME_HEADER_BYTES);

static GBytes *
frame (GVariant *floating)
{
  g_autoptr (GVariant) body = g_variant_ref_sink (floating);
  const Header header = { MAGIC, VERSION, (guint32) g_variant_get_size (body) };
  GByteArray *bytes = g_byte_array_new ();

  g_byte_array_append (bytes, (const guint8 *) &header, sizeof header);
  g_byte_array_append (bytes, g_variant_get_data (body), header.body_bytes);
  return g_byte_array_free_to_bytes (bytes);
}

static WeftParseResult
malformed (GError **error, const char *fault)
{
  weft_fail (error, WEFT_ERROR_CORRUPT, "malformed message: %s; use the `weft` that started the session",
             fault);
  return WEFT_PARSE_FAILED;
}

static WeftParseResult
unframe (GVariant **body, const char *type, gsize max_bytes, const guint8 *bytes, gsize size, GError **error)
{
  g_autoptr (GBytes) aligned = NULL;
  Header header;

  if (size > 0 && memcmp (bytes, MAGIC, MIN (size, sizeof header.magic)) != 0)
    return malformed (error, "it is not in Weft's protocol");
  if (size < sizeof header)
    return WEFT_PARSE_SHORT;
  memcpy (&header, bytes, sizeof header);
  if (header.version != VERSION)
    return malformed (error, "it is from another version of Weft");
  if (header.body_bytes > max_bytes - sizeof header)
    return malformed (error, "it is too long");
  if (size - sizeof header < header.body_bytes)
    return WEFT_PARSE_SHORT;
  if (size - sizeof header > header.body_bytes)
    return malformed (error, "bytes follow its end");
  aligned = g_bytes_new (bytes + sizeof header, header.body_bytes);
  *body = g_variant_ref_sink (g_variant_new_from_bytes (G_VARIANT_TYPE (type), aligned, FALSE));
  return g_variant_is_normal_form (*body) ? WEFT_PARSE_DONE : malformed (error, "its body is damaged");
}

void
weft_request_clear (WeftRequest *self)
{
  g_clear_pointer (&self->text, g_free);
  g_clear_pointer (&self->pids, g_array_unref);
  g_clear_pointer (&self->controls, g_array_unref);
}

GBytes *
weft_request_encode (const WeftRequest *self)
{
  GVariantBuilder pids, controls;

  g_variant_builder_init (&pids, G_VARIANT_TYPE ("ai"));
  for (guint i = 0; self->pids != NULL && i < self->pids->len; i++)
    g_variant_builder_add (&pids, "i", g_array_index (self->pids, pid_t, i));
  g_variant_builder_init (&controls, G_VARIANT_TYPE ("a(uiu)"));
  for (guint i = 0; self->controls != NULL && i < self->controls->len; i++)
    {
      const WeftControl *control = &g_array_index (self->controls, WeftControl, i);

      g_variant_builder_add (&controls, "(uiu)", control->scope, control->id, control->action);
    }
  return frame (g_variant_new ("(uiubbi^ayaia(uiu)t)", self->type, self->client, self->sudo_caller,
                               self->cross_session, self->now, self->number,
                               self->text != NULL ? self->text : "", &pids, &controls, self->flags));
}

static gboolean
read_lists (WeftRequest *self, GVariantIter *pids, GVariantIter *controls)
{
  guint32 scope, action;
  pid_t id;

  self->pids = g_array_new (FALSE, FALSE, sizeof (pid_t));
  self->controls = g_array_new (FALSE, FALSE, sizeof (WeftControl));
  while (g_variant_iter_next (pids, "i", &id))
    {
      if (id <= 0)
        return FALSE;
      g_array_append_val (self->pids, id);
    }
  while (g_variant_iter_next (controls, "(uiu)", &scope, &id, &action))
    {
      /* Only a program itself suspends and resumes. */
      if (scope > WEFT_SCOPE_THREAD || action > WEFT_ACTION_STOP || (scope != WEFT_SCOPE_GLOBAL && id <= 0))
        return FALSE;
      g_array_append_vals (self->controls, &(WeftControl){ scope, id, action }, 1);
    }
  return TRUE;
}

WeftParseResult
weft_request_parse (WeftRequest *self, const guint8 *bytes, gsize size, GError **error)
{
  g_autoptr (GVariant) body = NULL;
  g_autoptr (GVariantIter) pids = NULL;
  g_autoptr (GVariantIter) controls = NULL;
  const WeftParseResult result = unframe (&body, REQUEST_TYPE, WEFT_MAX_REQUEST_BYTES, bytes, size, error);
  guint32 type;

  if (result != WEFT_PARSE_DONE)
    return result;
  g_variant_get (body, "(uiubbi^ayaia(uiu)t)", &type, &self->client, &self->sudo_caller, &self->cross_session,
                 &self->now, &self->number, &self->text, &pids, &controls, &self->flags);
  if (type >= WEFT_N_REQUESTS)
    return malformed (error, "there is no such request");
  self->type = type;
  return read_lists (self, pids, controls) ? WEFT_PARSE_DONE : malformed (error, "a value is impossible");
}

GBytes *
weft_reply_encode (GVariantDict *fields)
{
  return frame (g_variant_dict_end (fields));
}

GBytes *
weft_reply_encode_error (const GError *error)
{
  g_auto (GVariantDict) fields = G_VARIANT_DICT_INIT (NULL);

  g_variant_dict_insert (&fields, "error", "(i^ay)",
                         error->domain == WEFT_ERROR ? error->code : WEFT_ERROR_FAILED, error->message);
  return weft_reply_encode (&fields);
}

WeftParseResult
weft_reply_parse (GVariant **fields, const guint8 *bytes, gsize size, GError **error)
{
  g_autoptr (GVariant) body = NULL;
  const WeftParseResult result = unframe (&body, "a{sv}", WEFT_MAX_REPLY_BYTES, bytes, size, error);
  g_autofree char *message = NULL;
  int code;

  if (result != WEFT_PARSE_DONE)
    return result;
  if (g_variant_lookup (body, "error", "(i^ay)", &code, &message))
    {
      g_set_error_literal (error, WEFT_ERROR, code, message);
      return WEFT_PARSE_FAILED;
    }
  *fields = g_steal_pointer (&body);
  return WEFT_PARSE_DONE;
}

#include "render/json/writer.h"

#include <inttypes.h>
#include <json-glib/json-glib.h>

/* JSON-GLib leaves U+001F bare, which is not JSON, and U+0080 to U+009F, which terminals obey. */
static char *
escape_remaining_controls (const char *json)
{
  GString *escaped = g_string_new (NULL);

  for (const char *p = json; *p != '\0'; p = g_utf8_next_char (p))
    if (g_unichar_iscntrl (g_utf8_get_char (p)))
      g_string_append_printf (escaped, "\\u%04x", g_utf8_get_char (p));
    else
      g_string_append_unichar (escaped, g_utf8_get_char (p));
  return g_string_free (escaped, FALSE);
}

static char *
quote_any (const char *text)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);
  g_autoptr (JsonNode) node = json_node_init_string (json_node_alloc (), valid);
  g_autofree char *json = json_to_string (node, FALSE);

  return escape_remaining_controls (json);
}

/* Nearly all text needs no escape, and JSON-GLib makes an object for each. */
char *
weft_json_quote (const char *text)
{
  for (const char *p = text; *p != '\0'; p++)
    if (!g_ascii_isprint (*p) || *p == '"' || *p == '\\')
      return quote_any (text);
  return g_strconcat ("\"", text, "\"", NULL);
}

void
weft_json_write_member (FILE *out, const char *name, const char *text)
{
  g_autofree char *quoted = text != NULL ? weft_json_quote (text) : g_strdup ("null");

  fprintf (out, "\"%s\":%s,", name, quoted);
}

const char *
weft_json_text (WeftJson *self, const char *text)
{
  char *quoted = g_hash_table_lookup (self->quoted, text);

  if (text == NULL)
    return "null";
  if (quoted == NULL)
    {
      quoted = weft_json_quote (text);
      g_hash_table_insert (self->quoted, (gpointer) text, quoted);
    }
  return quoted;
}

const char *
weft_json_boolean (gboolean value)
{
  return value ? "true" : "false";
}

static const char *
frame_json (WeftJson *self, const WeftFrame *frame)
{
  char *json = g_hash_table_lookup (self->frames, frame);

  if (json == NULL)
    {
      g_autofree char *line = frame->line > 0 ? g_strdup_printf ("%u", frame->line) : g_strdup ("null");

      json =
          g_strdup_printf ("{\"function\":%s,\"module\":%s,\"file\":%s,\"line\":%s,\"offset\":%" PRIu64 "}",
                           weft_json_text (self, frame->function), weft_json_text (self, frame->module),
                           weft_json_text (self, frame->file), line, frame->offset);
      g_hash_table_insert (self->frames, (gpointer) frame, json);
    }
  return json;
}

void
weft_json_write_frames (WeftJson *self, const WeftStack *stack)
{
  fputc ('[', self->out);
  for (guint i = 0; i < stack->n_frames; i++)
    {
      if (i > 0)
        fputc (',', self->out);
      fputs (frame_json (self, stack->frames[i]), self->out);
    }
  fputc (']', self->out);
}

void
weft_json_write_stack (WeftJson *self, const WeftStack *stack)
{
  fprintf (self->out, "\"stack_cut\":%s,\"stack\":", weft_json_boolean (stack->cut));
  weft_json_write_frames (self, stack);
}

void
weft_json_write_states (FILE *out, const gint64 *state_ns)
{
  fputs ("\"state_ns\":{", out);
  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    fprintf (out, "%s\"%s\":%" PRId64, state > 0 ? "," : "", weft_state_name (state), state_ns[state]);
  fputc ('}', out);
}

void
weft_json_write_list (WeftJson *self, const char *name, const GPtrArray *items, WeftJsonItemFunc write_item)
{
  fprintf (self->out, ",\n  \"%s\": [", name);
  for (guint i = 0; i < items->len; i++)
    {
      fputs (i > 0 ? ",\n    " : "\n    ", self->out);
      write_item (self, items->pdata[i]);
    }
  fputs (items->len > 0 ? "\n  ]" : "]", self->out);
}

void
weft_json_write_inner_list (WeftJson *self, const char *name, const GPtrArray *items,
                            WeftJsonItemFunc write_item)
{
  fprintf (self->out, ",\"%s\":[", name);
  for (guint i = 0; i < items->len; i++)
    {
      fputs (i > 0 ? "," : "", self->out);
      write_item (self, items->pdata[i]);
    }
  fputc (']', self->out);
}

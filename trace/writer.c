#include <string.h>

#include "trace/names.h"
#include "trace/writer-private.h"

/* Writes the next part to its place in @fds, or if that is NULL to a new file. */
static gboolean
add_part (WeftWriter *self, const int *fds, GError **error)
{
  const WeftPart part = self->n_parts;
  g_autofree char *path = weft_name_part_path (self->name, part);
  WeftOutput *output = fds != NULL ? weft_output_new_for_fd (fds[part], self->name, error)
                                   : weft_output_new_private (path, error);

  if (output == NULL)
    return FALSE;
  self->parts[part] = weft_part_writer_new (output, part, (const guint8 *) self->id, error);
  if (self->parts[part] == NULL)
    return FALSE;
  if (self->is_published && !weft_part_writer_publish (self->parts[part], error))
    {
      g_clear_pointer (&self->parts[part], weft_part_writer_free);
      return FALSE;
    }
  self->n_parts++;
  return TRUE;
}

static WeftWriter *
create (const char *name, const int *fds, WeftPart n_parts, GError **error)
{
  g_autoptr (WeftWriter) self = g_new0 (WeftWriter, 1);

  for (gsize i = 0; i < G_N_ELEMENTS (self->id); i++)
    self->id[i] = g_random_int ();
  self->name = g_strdup (name);
  while (self->n_parts < n_parts)
    if (!add_part (self, fds, error))
      return NULL;
  return g_steal_pointer (&self);
}

WeftWriter *
weft_writer_new (const char *name, GError **error)
{
  return weft_name_check (name, error) ? create (name, NULL, WEFT_N_PARTS, error) : NULL;
}

WeftWriter *
weft_writer_new_for_fds (const int *fds, WeftPart n_parts, GError **error)
{
  return create ("the recording", fds, n_parts, error);
}

void
weft_writer_free (WeftWriter *self)
{
  if (self == NULL)
    return;
  for (WeftPart part = 0; part < self->n_parts; part++)
    weft_part_writer_free (self->parts[part]);
  weft_window_free (self->window);
  weft_store_free (self->store);
  g_clear_error (&self->error);
  g_free (self->name);
  g_free (self);
}

gboolean
weft_writer_publish (WeftWriter *self, GError **error)
{
  if (!weft_name_retire (self->name, error))
    return FALSE;
  /* NAME.weft comes last, so whoever sees it can read the rest. */
  for (guint part = self->n_parts; part-- > 0;)
    if (!weft_part_writer_publish (self->parts[part], error))
      return FALSE;
  self->is_published = TRUE;
  return TRUE;
}

gboolean
weft_writer_add_providers (WeftWriter *self, const char *names, GError **error)
{
  if (self->n_parts == WEFT_N_PARTS)
    {
      if (!add_part (self, NULL, error))
        return FALSE;
      weft_part_writer_begin (self->parts[WEFT_PART_EVENTS], self->last_ns);
      weft_part_writer_divert (self->parts[WEFT_PART_EVENTS], self->window);
    }
  weft_writer_set_text (self, WEFT_PROPERTY_PROVIDERS, names);
  return TRUE;
}

void
weft_writer_begin (WeftWriter *self, gint64 start_ns)
{
  self->begun = TRUE;
  self->start_ns = self->last_ns = start_ns;
  if (self->window != NULL)
    weft_window_begin_segment (self->window, start_ns, 0);
  for (WeftPart part = 0; part < self->n_parts; part++)
    weft_part_writer_begin (self->parts[part], start_ns);
  weft_writer_set_number (self, WEFT_PROPERTY_START, start_ns);
}

/* Definitions go first, so that no event on disk refers to one that is not. */
static void
write_chunks (WeftWriter *self)
{
  for (WeftPart part = 0; part < self->n_parts && self->error == NULL; part++)
    weft_part_writer_flush_definitions (self->parts[part], &self->error);
  for (WeftPart part = WEFT_PART_APP; part < self->n_parts && self->error == NULL && self->begun; part++)
    weft_part_writer_flush_events (self->parts[part], self->last_ns, self->chunk_flags, &self->error);
  self->chunk_flags = 0;
  if (self->window != NULL)
    weft_window_slide (self->window, self->last_ns);
}

static void
define (WeftWriter *self, WeftPartWriter *part, const WeftRecord *record)
{
  if (self->window == NULL)
    weft_part_writer_define (part, record);
  else if (weft_window_add_definition (self->window, record))
    return;
  if (self->store != NULL && weft_record_layout (record->type)->n_fields > 0
      && record->type != WEFT_RECORD_GAP)
    weft_store_add (self->store, record);
}

/* Readers take the lower part first at equal times, so going back to it costs a nanosecond. */
static void
move_on (WeftWriter *self, WeftPart part, gint64 time_ns)
{
  self->last_ns = MAX (time_ns, self->last_ns + (part < self->last_part));
  if (part != WEFT_PART_EVENTS)
    self->last_part = part;
}

void
weft_writer_put_encoded (WeftWriter *self, const WeftEncodedEvent *events, gsize n_events)
{
  for (gsize at = 0; at < n_events && self->error == NULL;)
    {
      WeftPartWriter *part = self->parts[events[at].part];
      gsize n_taken;

      move_on (self, events[at].part, events[at].time_ns);
      n_taken = weft_part_writer_append_run (part, events + at, n_events - at, &self->last_ns);
      self->n_events += n_taken;
      at += n_taken;
      if (weft_part_writer_is_full (part))
        write_chunks (self);
    }
}

void
weft_writer_put (WeftWriter *self, const WeftRecord *record)
{
  const WeftRecordLayout *layout = weft_record_layout (record->type);
  WeftPartWriter *part = self->parts[layout->part];

  if (self->error != NULL)
    return;
  if (layout->is_event)
    {
      move_on (self, layout->part, record->time_ns);
      self->n_events++;
      weft_part_writer_append (part, record, self->last_ns);
      if (self->window != NULL)
        weft_store_use_fields (self->store, record);
    }
  else
    define (self, part, record);

  if (weft_part_writer_is_full (part))
    write_chunks (self);
}

static void
put_text (WeftWriter *self, WeftRecordType type, const char *text)
{
  weft_writer_put (self,
                   &(WeftRecord){ type, .bytes = text, .n_bytes = strnlen (text, WEFT_MAX_STRING_BYTES) });
}

void
weft_writer_set_text (WeftWriter *self, const char *key, const char *value)
{
  g_autofree char *text = g_strconcat (key, "=", value, NULL);

  put_text (self, WEFT_RECORD_PROPERTY, text);
}

void
weft_writer_set_number (WeftWriter *self, const char *key, gint64 value)
{
  g_autofree char *text = g_strdup_printf ("%" G_GINT64_FORMAT, value);

  weft_writer_set_text (self, key, text);
}

void
weft_writer_add_limit (WeftWriter *self, const char *sentence)
{
  put_text (self, WEFT_RECORD_LIMIT, sentence);
}

gboolean
weft_writer_flush (WeftWriter *self, gint64 until_ns, GError **error)
{
  self->last_ns = MAX (self->last_ns, until_ns);
  write_chunks (self);
  if (self->error != NULL)
    g_propagate_error (error, g_error_copy (self->error));
  return self->error == NULL;
}

void
weft_writer_mark_keyframe (WeftWriter *self)
{
  self->chunk_flags |= WEFT_CHUNK_FLAG_KEYFRAME;
  if (self->window == NULL || self->n_events == 0)
    return;
  weft_window_begin_segment (self->window, self->last_ns, weft_store_begin_round (self->store));
  /* This may become time 0, so no nanosecond is added. Restating a thread early changes nothing. */
  self->last_part = WEFT_PART_MAIN;
}

gboolean
weft_writer_close (WeftWriter *self, gint64 end_ns, GError **error)
{
  if (!weft_writer_flush (self, end_ns, error))
    return FALSE;
  if (self->window != NULL)
    return weft_writer_save_window (self, error);
  for (WeftPart part = 0; part < self->n_parts; part++)
    if (!weft_part_writer_end (self->parts[part], self->last_ns, error))
      return FALSE;
  return TRUE;
}

guint64
weft_writer_size (const WeftWriter *self)
{
  guint64 size = self->window != NULL ? weft_window_size (self->window) : 0;

  for (WeftPart part = 0; part < self->n_parts; part++)
    size += weft_part_writer_size (self->parts[part]);
  return size;
}

guint64
weft_writer_n_pending_bytes (const WeftWriter *self)
{
  guint64 size = 0;

  for (WeftPart part = 0; part < self->n_parts; part++)
    size += weft_part_writer_n_pending_bytes (self->parts[part]);
  return size;
}

const WeftPartTally *
weft_writer_tally (const WeftWriter *self, WeftPart part)
{
  return weft_part_writer_tally (self->parts[part]);
}

int
weft_writer_fd (const WeftWriter *self)
{
  return weft_part_writer_fd (self->parts[WEFT_PART_MAIN]);
}

guint64
weft_writer_n_events (const WeftWriter *self)
{
  return self->n_events;
}

void
weft_writer_keep_definitions (WeftWriter *self)
{
  if (self->store == NULL)
    self->store = weft_store_new ();
}

void
weft_writer_keep_window (WeftWriter *self, gint64 length_ns, guint64 max_bytes)
{
  weft_writer_set_number (self, WEFT_PROPERTY_IN_MEMORY, 1);
  write_chunks (self);
  weft_writer_keep_definitions (self);
  self->window = weft_window_new (length_ns, max_bytes);
  for (WeftPart part = 0; part < self->n_parts; part++)
    weft_part_writer_divert (self->parts[part], self->window);
}

WeftStore *
weft_writer_store (const WeftWriter *self)
{
  return self->store;
}

gboolean
weft_writer_has_window (const WeftWriter *self)
{
  return self->window != NULL;
}

gint64
weft_writer_begin_ns (const WeftWriter *self)
{
  return self->window != NULL && self->begun ? weft_window_begin_ns (self->window) : self->start_ns;
}

gboolean
weft_writer_wants_keyframe (const WeftWriter *self, gint64 now_ns)
{
  return self->window != NULL && weft_window_wants_keyframe (self->window, now_ns);
}

gboolean
weft_writer_sweep (WeftWriter *self)
{
  if (self->n_snapshots > 0)
    return FALSE;
  weft_store_drop_unused (self->store, MIN (self->swept_round, weft_window_first_round (self->window)));
  self->swept_round = weft_store_begin_round (self->store);
  return TRUE;
}

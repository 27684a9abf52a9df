#include "trace/recording.h"

#include <string.h>

#include "trace/command-line.h"
#include "trace/names.h"
#include "trace/util/error.h"

/* Every report and page shows them all. */
#define MAX_LIMITS 256
#define MAX_SENTENCE_BYTES 8192

struct WeftRecording
{
  WeftPartReader *parts[WEFT_MAX_PARTS]; /* the last may be NULL */
  GHashTable *formats;                   /* id -> WeftEventFormat */
  WeftDictionary *dictionary;
  GHashTable *properties;
  char *stored_command; /* NULL unless the property was elided on reading */
  GPtrArray *limits;
  GArray *gaps;
  guint64 n_lost;
  guint64 file_bytes; /* of the intact chunks */
  guint64 demands[WEFT_N_DEMANDS];
  gint64 start_ns; /* these two are on the collector's clock */
  gint64 end_ns;
  gboolean complete;
  gboolean unbegun;
};

static void
add_gap (WeftRecording *self, guint64 begin_ns, guint64 end_ns)
{
  const WeftGap gap = { (gint64) MIN (begin_ns, G_MAXINT64), (gint64) MIN (end_ns, G_MAXINT64) };

  g_array_append_val (self->gaps, gap);
}

static void
add_property (WeftRecording *self, const WeftRecord *record)
{
  g_autofree char *text = g_strndup (record->bytes, MIN (record->n_bytes, WEFT_MAX_STRING_BYTES));
  const char *equals = strchr (text, '=');

  if (equals != NULL)
    g_hash_table_insert (self->properties, g_strndup (text, (gsize) (equals - text)), g_strdup (equals + 1));
}

static void
add_limit (WeftRecording *self, const WeftRecord *record)
{
  if (self->limits->len < MAX_LIMITS)
    g_ptr_array_add (self->limits, g_strndup (record->bytes, MIN (record->n_bytes, MAX_SENTENCE_BYTES)));
  else if (self->limits->len == MAX_LIMITS)
    g_ptr_array_add (self->limits, g_strdup ("The recording has more limits than are shown here."));
}

static void
add_format (WeftRecording *self, const WeftRecord *record)
{
  WeftEventFormat *format = g_malloc0 (sizeof *format + record->n_bytes + 1);

  format->name = record->format.name;
  memcpy (format->text, record->bytes, record->n_bytes);
  g_hash_table_insert (self->formats, GSIZE_TO_POINTER (record->format.id), format);
}

static gboolean
add_definition (gpointer data, const WeftRecord *record, const guint8 *body, gsize size, GError **error)
{
  WeftRecording *self = data;

  switch (record->type)
    {
    case WEFT_RECORD_PROPERTY:
      add_property (self, record);
      break;
    case WEFT_RECORD_LIMIT:
      add_limit (self, record);
      break;
    case WEFT_RECORD_FORMAT:
      add_format (self, record);
      break;
    case WEFT_RECORD_GAP:
      add_gap (self, record->gap.begin_ns, record->gap.end_ns);
      self->n_lost += record->gap.n_lost;
      break;
    default:
      weft_dictionary_add (self->dictionary, record);
    }
  return weft_recording_allows (self, WEFT_DEMAND_DEFINITIONS, ++self->demands[WEFT_DEMAND_DEFINITIONS],
                                error);
}

/* Chunk headers tell what a part unpacks to, so too much is refused before any of it is unpacked. */
static gboolean
admit_part (WeftRecording *self, const WeftPartReader *reader, GError **error)
{
  const GArray *chunks = weft_part_reader_chunks (reader);

  for (guint i = 0; i < chunks->len; i++)
    {
      const WeftChunkHeader *header = &g_array_index (chunks, WeftChunk, i).header;

      self->file_bytes += sizeof *header + header->stored_bytes;
      self->demands[WEFT_DEMAND_TIMES] += header->times_bytes;
      self->demands[header->kind == WEFT_CHUNK_DICTIONARY ? WEFT_DEMAND_DICTIONARY : WEFT_DEMAND_BODIES] +=
          header->bodies_bytes;
    }
  for (WeftDemand demand = 0; demand < WEFT_N_DEMANDS; demand++)
    if (!weft_recording_allows (self, demand, self->demands[demand], error))
      return FALSE;
  return TRUE;
}

static gboolean
load_definitions (WeftRecording *self, WeftPartReader *reader, GError **error)
{
  return admit_part (self, reader, error)
         && weft_part_reader_visit_definitions (reader, add_definition, self, error);
}

/* Turns what is missing from an event part into gaps, and ends the recording where the part does. */
static void
load_coverage (WeftRecording *self, const WeftPartReader *reader)
{
  const GArray *chunks = weft_part_reader_chunks (reader);
  gint64 reached_ns = self->start_ns;
  gboolean hole = FALSE;

  for (guint i = 0; i < chunks->len; i++)
    {
      const WeftChunk *chunk = &g_array_index (chunks, WeftChunk, i);

      hole |= chunk->follows_hole;
      if (chunk->header.kind != WEFT_CHUNK_EVENTS)
        continue;
      /* A hole that takes no time was a dictionary chunk, which may have told of loss in this chunk. */
      if (hole)
        add_gap (
            self, (guint64) reached_ns,
            (guint64) (chunk->header.begin_ns > reached_ns ? chunk->header.begin_ns : chunk->header.end_ns));
      reached_ns = MAX (reached_ns, chunk->header.end_ns);
      hole = FALSE;
    }
  self->end_ns = MIN (self->end_ns, reached_ns);
}

static int
compare_gaps (gconstpointer left, gconstpointer right)
{
  const WeftGap *a = left;
  const WeftGap *b = right;

  return (a->begin_ns > b->begin_ns) - (a->begin_ns < b->begin_ns);
}

static void
normalize_gaps (WeftRecording *self)
{
  guint n_kept = 0;

  g_array_sort (self->gaps, compare_gaps);
  for (guint i = 0; i < self->gaps->len; i++)
    {
      const WeftGap *stored = &g_array_index (self->gaps, WeftGap, i);
      const WeftGap gap = { MAX (stored->begin_ns, self->start_ns) - self->start_ns,
                            MIN (stored->end_ns, self->end_ns) - self->start_ns };
      WeftGap *last = n_kept > 0 ? &g_array_index (self->gaps, WeftGap, n_kept - 1) : NULL;

      if (gap.begin_ns >= gap.end_ns)
        continue;
      if (last != NULL && gap.begin_ns <= last->end_ns)
        last->end_ns = MAX (last->end_ns, gap.end_ns);
      else
        g_array_index (self->gaps, WeftGap, n_kept++) = gap;
    }
  g_array_set_size (self->gaps, n_kept);
}

static void
judge_completeness (WeftRecording *self)
{
  gboolean damaged = FALSE;
  gboolean closed = TRUE;

  for (WeftPart part = 0; part < WEFT_MAX_PARTS && self->parts[part] != NULL; part++)
    {
      damaged |= weft_part_reader_is_damaged (self->parts[part]);
      closed &= weft_part_reader_is_closed (self->parts[part]);
    }
  if (damaged)
    g_ptr_array_add (self->limits,
                     g_strdup ("The recording is damaged: what could not be read is unknown time or "
                               "has no name. Get a fresh copy of its files."));
  if (!closed)
    g_ptr_array_add (self->limits,
                     g_strdup ("The recording is still open or was cut short, so this covers only "
                               "what had been written."));
  self->complete = closed && !damaged;
}

/* A session has its files before it has a target, and only the first target sets time 0. */
static gboolean
is_unbegun (const WeftRecording *self)
{
  for (WeftPart part = 0; part < WEFT_N_PARTS; part++)
    {
      const GArray *chunks = weft_part_reader_chunks (self->parts[part]);

      if (weft_part_reader_is_damaged (self->parts[part]))
        return FALSE;
      for (guint i = 0; i < chunks->len; i++)
        if (g_array_index (chunks, WeftChunk, i).header.kind != WEFT_CHUNK_DICTIONARY)
          return FALSE;
    }
  return TRUE;
}

static gboolean
open_parts (WeftRecording *self, const char *name, GError **error)
{
  for (WeftPart part = 0; part < WEFT_N_PARTS; part++)
    {
      g_autofree char *path = weft_name_part_path (name, part);
      const WeftPartReader *first;

      self->parts[part] = weft_part_reader_open (path, part, error);
      if (self->parts[part] == NULL)
        return FALSE;
      first = self->parts[WEFT_PART_MAIN];
      if (memcmp (weft_part_reader_id (self->parts[part]), weft_part_reader_id (first), WEFT_ID_BYTES) != 0)
        return weft_fail (error, WEFT_ERROR_CORRUPT,
                          "%s belongs to another recording than %s; copy all three files of one run together",
                          path, weft_part_reader_path (first));
      if (!load_definitions (self, self->parts[part], error))
        return FALSE;
    }
  return TRUE;
}

/* The other parts make sense without this one. */
static void
open_events (WeftRecording *self, const char *name)
{
  g_autofree char *path = weft_name_part_path (name, WEFT_PART_EVENTS);
  g_autoptr (WeftPartReader) reader = weft_part_reader_open (path, WEFT_PART_EVENTS, NULL);

  if (reader != NULL
      && memcmp (weft_part_reader_id (reader), weft_part_reader_id (self->parts[WEFT_PART_MAIN]),
                 WEFT_ID_BYTES)
             == 0
      && load_definitions (self, reader, NULL))
    self->parts[WEFT_PART_EVENTS] = g_steal_pointer (&reader);
  else
    g_ptr_array_add (
        self->limits,
        g_strdup ("The providers' events are not shown, because the file that ends in .events.trace is "
                  "missing, damaged or another recording's. Copy all four files of one run together."));
}

static gboolean
check_cpus (const WeftRecording *self, GError **error)
{
  const gint64 n_cpus = weft_recording_number (self, WEFT_PROPERTY_CPUS);

  if (n_cpus < 0 || n_cpus > WEFT_MAX_CPUS)
    return weft_fail (error, WEFT_ERROR_CORRUPT,
                      "%s claims %" G_GINT64_FORMAT " CPUs, and Weft reads up to %d; get a fresh copy",
                      weft_part_reader_path (self->parts[WEFT_PART_MAIN]), n_cpus, WEFT_MAX_CPUS);
  return TRUE;
}

/* The folder that the command ran in is not recorded, and is most often that of the recording. An import has
 * its trace's name for a command. */
static void
elide_command (WeftRecording *self, const char *name)
{
  g_autofree char *folder = g_path_get_dirname (name);

  if (g_hash_table_contains (self->properties, WEFT_PROPERTY_FULL_COMMAND)
      || strcmp (weft_recording_text (self, WEFT_PROPERTY_ENGINE), WEFT_ENGINE_IMPORT) == 0)
    return;
  self->stored_command = g_strdup (weft_recording_text (self, WEFT_PROPERTY_COMMAND));
  g_hash_table_insert (
      self->properties, g_strdup (WEFT_PROPERTY_COMMAND),
      weft_command_elide_list (self->stored_command, &(WeftCommandPlace){ "/", folder, TRUE }));
}

WeftRecording *
weft_recording_open (const char *path, GError **error)
{
  g_autoptr (WeftRecording) self = g_new0 (WeftRecording, 1);
  g_autofree char *name = weft_name_find (path);

  self->dictionary = weft_dictionary_new ();
  self->properties = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  self->limits = g_ptr_array_new_with_free_func (g_free);
  self->gaps = g_array_new (FALSE, FALSE, sizeof (WeftGap));
  self->formats = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  if (!open_parts (self, name, error) || !check_cpus (self, error))
    return NULL;

  if (weft_recording_number (self, WEFT_PROPERTY_IN_MEMORY) != 0)
    {
      weft_fail (
          error, WEFT_ERROR_FAILED,
          "%s is empty, because --last keeps events in the collector's memory until it ends; run `weft "
          "snapshot` or end the collector, or if it was killed, record again",
          weft_part_reader_path (self->parts[WEFT_PART_MAIN]));
      return NULL;
    }
  self->start_ns = weft_recording_number (self, WEFT_PROPERTY_START);
  self->unbegun = is_unbegun (self);
  if (self->start_ns < 0
      || (!self->unbegun && !g_hash_table_contains (self->properties, WEFT_PROPERTY_START)))
    {
      weft_fail (error, WEFT_ERROR_CORRUPT, "%s is damaged or was cut off; get a fresh copy, or record again",
                 weft_part_reader_path (self->parts[WEFT_PART_MAIN]));
      return NULL;
    }
  if (g_hash_table_contains (self->properties, WEFT_PROPERTY_PROVIDERS))
    open_events (self, name);
  self->end_ns = G_MAXINT64;
  for (WeftPart part = WEFT_PART_APP; part < WEFT_N_PARTS; part++)
    load_coverage (self, self->parts[part]);
  normalize_gaps (self);
  judge_completeness (self);
  elide_command (self, name);
  weft_dictionary_set_max_frames (self->dictionary, weft_reader_limit (WEFT_DEMAND_FRAMES, self->file_bytes));
  return g_steal_pointer (&self);
}

void
weft_recording_free (WeftRecording *self)
{
  if (self == NULL)
    return;
  for (WeftPart part = 0; part < WEFT_MAX_PARTS; part++)
    weft_part_reader_free (self->parts[part]);
  g_hash_table_unref (self->formats);
  weft_dictionary_free (self->dictionary);
  g_hash_table_unref (self->properties);
  g_free (self->stored_command);
  g_ptr_array_unref (self->limits);
  g_array_unref (self->gaps);
  g_free (self);
}

void
weft_recording_reveal_command (WeftRecording *self)
{
  if (self->stored_command != NULL)
    g_hash_table_insert (self->properties, g_strdup (WEFT_PROPERTY_COMMAND),
                         g_steal_pointer (&self->stored_command));
}

void
weft_recording_redact (WeftRecording *self)
{
  weft_dictionary_redact (self->dictionary);
  g_hash_table_insert (self->properties, g_strdup (WEFT_PROPERTY_HOST), g_strdup ("host_1"));
  g_hash_table_insert (self->properties, g_strdup (WEFT_PROPERTY_COMMAND),
                       g_strdup ("command_1 (names are redacted)"));
  /* A counter's label is the user's own text. */
  if (strcmp (weft_recording_text (self, WEFT_PROPERTY_SAMPLE_TRIGGER), "counter") == 0)
    g_hash_table_insert (self->properties, g_strdup (WEFT_PROPERTY_SAMPLE_LABEL),
                         g_strdup (weft_recording_text (self, WEFT_PROPERTY_SAMPLE_EVENT)));
  for (guint i = 0; i < self->limits->len; i++)
    {
      g_autofree char *sentence = self->limits->pdata[i];

      self->limits->pdata[i] = weft_aliases_strip_quotes (sentence);
    }
}

const char *
weft_recording_text (const WeftRecording *self, const char *key)
{
  const char *value = g_hash_table_lookup (self->properties, key);

  return value != NULL ? value : "";
}

gint64
weft_recording_number (const WeftRecording *self, const char *key)
{
  return g_ascii_strtoll (weft_recording_text (self, key), NULL, 10);
}

WeftDictionary *
weft_recording_dictionary (const WeftRecording *self)
{
  return self->dictionary;
}

const WeftEventFormat *
weft_recording_format (const WeftRecording *self, guint64 id)
{
  return g_hash_table_lookup (self->formats, GSIZE_TO_POINTER (id));
}

const GPtrArray *
weft_recording_limits (const WeftRecording *self)
{
  return self->limits;
}

const GArray *
weft_recording_gaps (const WeftRecording *self)
{
  return self->gaps;
}

guint64
weft_recording_n_lost (const WeftRecording *self)
{
  return self->n_lost;
}

gint64
weft_recording_duration_ns (const WeftRecording *self)
{
  return self->end_ns - self->start_ns;
}

gboolean
weft_recording_is_complete (const WeftRecording *self)
{
  return self->complete;
}

gboolean
weft_recording_is_unbegun (const WeftRecording *self)
{
  return self->unbegun;
}

guint64
weft_recording_reader_limit (const WeftRecording *self, WeftDemand demand)
{
  return weft_reader_limit (demand, self->file_bytes);
}

gboolean
weft_recording_allows (const WeftRecording *self, WeftDemand demand, guint64 amount, GError **error)
{
  return weft_reader_limit_check (demand, amount, self->file_bytes, error);
}

WeftPartReader *
weft_recording_part (const WeftRecording *self, WeftPart part)
{
  return self->parts[part];
}

gint64
weft_recording_origin_ns (const WeftRecording *self)
{
  return self->start_ns;
}

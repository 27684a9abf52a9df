/* A gzipped profile.proto. Its tables are repeated fields, so each entry goes out when it is first used. */
#include <unistd.h>
#include <zlib.h>

#include "analyze/stacks/call-site.h"
#include "render/exports/exports.h"
#include "render/exports/protobuf.h"
#include "render/exports/stack-times.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

/* A recording has offsets in files, so each file counts as mapped at 0. */
#define MAPPING_LIMIT (G_GUINT64_CONSTANT (1) << 40)

/* The field numbers of profile.proto. */
enum
{
  PROFILE_SAMPLE_TYPE = 1,
  PROFILE_SAMPLE = 2,
  PROFILE_MAPPING = 3,
  PROFILE_LOCATION = 4,
  PROFILE_FUNCTION = 5,
  PROFILE_STRING = 6,
  PROFILE_TIME = 9,
  PROFILE_DURATION = 10,
  PROFILE_COMMENT = 13,
  TYPE_NAME = 1,
  TYPE_UNIT = 2,
  SAMPLE_LOCATIONS = 1,
  SAMPLE_VALUES = 2,
  SAMPLE_LABEL = 3,
  LABEL_KEY = 1,
  LABEL_TEXT = 2,
  MAPPING_ID = 1,
  MAPPING_END = 3,
  MAPPING_FILE = 5,
  MAPPING_BUILD_ID = 6,
  MAPPING_HAS_FUNCTIONS = 7,
  MAPPING_HAS_INLINES = 10,
  LOCATION_ID = 1,
  LOCATION_MAPPING = 2,
  LOCATION_ADDRESS = 3,
  LOCATION_LINE = 4,
  LINE_FUNCTION = 1,
  LINE_NUMBER = 2,
  FUNCTION_ID = 1,
  FUNCTION_NAME = 2,
  FUNCTION_FILE = 4,
};

typedef struct
{
  GByteArray *pending; /* fields of the profile that are not compressed yet */
  GHashTable *strings; /* each of these gives an id, from 1 */
  GHashTable *mappings;
  GHashTable *functions;
  GHashTable *locations; /* by the innermost WeftFrame */
  GHashTable *notes;     /* text -> the WeftFrame that stands for it */
} Profile;

/* Takes @key. Returns whether it is new. */
static gboolean
take_key (GHashTable *table, char *key, guint *id)
{
  const guint known = GPOINTER_TO_UINT (g_hash_table_lookup (table, key));

  *id = known != 0 ? known : g_hash_table_size (table) + 1;
  g_hash_table_insert (table, key, GUINT_TO_POINTER (*id));
  return known == 0;
}

/* @text may be NULL, and any bytes. */
static void
put_string (Profile *self, GByteArray *message, guint field, const char *text)
{
  g_autofree char *printable = text != NULL && *text != '\0' ? weft_text_printable (text) : NULL;
  guint id;

  if (printable == NULL)
    return;
  if (take_key (self->strings, g_strdup (printable), &id))
    weft_protobuf_put_bytes (self->pending, PROFILE_STRING, printable, strlen (printable));
  weft_protobuf_put_number (message, field, id);
}

static guint
find_mapping (Profile *self, const WeftFrame *frame)
{
  GByteArray *mapping;
  guint id = 0;

  if (frame->module == NULL
      || !take_key (self->mappings, g_strconcat (frame->module, "\n", frame->build_id, NULL), &id))
    return id;
  mapping = g_byte_array_new ();
  weft_protobuf_put_number (mapping, MAPPING_ID, id);
  weft_protobuf_put_number (mapping, MAPPING_END, MAPPING_LIMIT);
  put_string (self, mapping, MAPPING_FILE, frame->module);
  put_string (self, mapping, MAPPING_BUILD_ID, frame->build_id);
  /* These keep pprof from looking for the file on the reader's machine. */
  for (guint field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
    weft_protobuf_put_number (mapping, field, TRUE);
  weft_protobuf_take (self->pending, PROFILE_MAPPING, mapping);
  return id;
}

static guint
find_function (Profile *self, const WeftFrame *frame)
{
  g_autofree char *name = weft_frame_label (frame);
  GByteArray *function;
  guint id;

  if (!take_key (self->functions, g_strconcat (name, "\n", frame->file, NULL), &id))
    return id;
  function = g_byte_array_new ();
  weft_protobuf_put_number (function, FUNCTION_ID, id);
  put_string (self, function, FUNCTION_NAME, name);
  put_string (self, function, FUNCTION_FILE, frame->file);
  weft_protobuf_take (self->pending, PROFILE_FUNCTION, function);
  return id;
}

/* @frames are those at one address, the inlined ones first. */
static void
put_location (Profile *self, GByteArray *ids, const WeftFrame *const *frames, guint n_frames)
{
  guint id = GPOINTER_TO_UINT (g_hash_table_lookup (self->locations, frames[0]));

  if (id == 0)
    {
      GByteArray *location = g_byte_array_new ();

      id = g_hash_table_size (self->locations) + 1;
      g_hash_table_insert (self->locations, (gpointer) frames[0], GUINT_TO_POINTER (id));
      weft_protobuf_put_number (location, LOCATION_ID, id);
      weft_protobuf_put_number (location, LOCATION_MAPPING, find_mapping (self, frames[0]));
      weft_protobuf_put_number (location, LOCATION_ADDRESS, frames[0]->offset);
      for (guint i = 0; i < n_frames; i++)
        {
          GByteArray *line = g_byte_array_new ();

          weft_protobuf_put_number (line, LINE_FUNCTION, find_function (self, frames[i]));
          weft_protobuf_put_number (line, LINE_NUMBER, frames[i]->line);
          weft_protobuf_take (location, LOCATION_LINE, line);
        }
      weft_protobuf_take (self->pending, PROFILE_LOCATION, location);
    }
  weft_protobuf_put_varint (ids, id);
}

static void
put_note (Profile *self, GByteArray *ids, const char *text)
{
  const WeftFrame *frame = g_hash_table_lookup (self->notes, text);

  if (frame == NULL)
    {
      const WeftFrame note = { .function = g_strdup (text) };

      frame = g_memdup2 (&note, sizeof note);
      g_hash_table_insert (self->notes, (gpointer) note.function, (gpointer) frame);
    }
  put_location (self, ids, &frame, 1);
}

static GByteArray *
list_locations (Profile *self, const WeftStackTime *time)
{
  g_autofree char *wait = time->cause != NULL ? weft_export_name_wait (time->cause) : NULL;
  g_autofree char *note = wait != NULL ? g_strdup_printf ("[%s]", wait) : g_strdup (time->note);
  const WeftStack *stack = time->stack;
  GByteArray *ids = g_byte_array_new ();

  if (note != NULL)
    put_note (self, ids, note);
  for (guint first = 0, i = 0; stack != NULL && i < stack->n_frames; i++)
    if (!stack->frames[i]->inlined || i + 1 == stack->n_frames)
      {
        put_location (self, ids, &stack->frames[first], i + 1 - first);
        first = i + 1;
      }
  if (stack != NULL && stack->cut)
    put_note (self, ids, "[cut]");
  return ids;
}

static void
put_label (Profile *self, GByteArray *sample, const char *key, const char *text)
{
  GByteArray *label;

  if (text == NULL || *text == '\0')
    return;
  label = g_byte_array_new ();
  put_string (self, label, LABEL_KEY, key);
  put_string (self, label, LABEL_TEXT, text);
  weft_protobuf_take (sample, SAMPLE_LABEL, label);
}

/* The ids are text, since pprof shows a number as a quantity. */
static void
put_sample (Profile *self, const WeftStackTime *time)
{
  g_autofree char *pid = g_strdup_printf ("%d", time->thread->pid);
  g_autofree char *tid = g_strdup_printf ("%d", time->thread->tid);
  g_autofree char *goroutines = time->goroutines != NULL ? weft_stack_time_owner (time) : NULL;
  GByteArray *sample = g_byte_array_new ();
  GByteArray *values = g_byte_array_new ();

  weft_protobuf_put_varint (values, time->state == WEFT_STATE_RUNNING ? (guint64) time->time_ns : 0);
  weft_protobuf_put_varint (values, time->cause != NULL ? (guint64) time->time_ns : 0);
  weft_protobuf_put_varint (values, (guint64) time->time_ns);
  weft_protobuf_take (sample, SAMPLE_LOCATIONS, list_locations (self, time));
  weft_protobuf_take (sample, SAMPLE_VALUES, values);
  put_label (self, sample, "process", time->thread->process);
  put_label (self, sample, "pid", pid);
  put_label (self, sample, "thread", goroutines != NULL ? goroutines : time->thread->name);
  put_label (self, sample, "tid", goroutines == NULL ? tid : NULL);
  put_label (self, sample, "state", weft_state_name (time->state));
  put_label (self, sample, "kind", time->cause != NULL ? weft_kind_name (time->cause->kind) : NULL);
  weft_protobuf_take (self->pending, PROFILE_SAMPLE, sample);
}

static void
put_header (Profile *self, const WeftTimeline *timeline)
{
  static const char *const types[] = { "cpu", "wait", "wall" };
  const WeftRecording *recording = weft_timeline_recording (timeline);
  const gint64 from_ns = weft_timeline_from_ns (timeline);
  g_autoptr (GDateTime) date =
      g_date_time_new_from_iso8601 (weft_recording_text (recording, WEFT_PROPERTY_DATE), NULL);

  weft_protobuf_put_bytes (self->pending, PROFILE_STRING, "", 0);
  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    {
      GByteArray *type = g_byte_array_new ();

      put_string (self, type, TYPE_NAME, types[i]);
      put_string (self, type, TYPE_UNIT, "nanoseconds");
      weft_protobuf_take (self->pending, PROFILE_SAMPLE_TYPE, type);
    }
  if (date != NULL)
    weft_protobuf_put_number (self->pending, PROFILE_TIME,
                              (guint64) g_date_time_to_unix (date) * WEFT_NS_PER_S + (guint64) from_ns);
  weft_protobuf_put_number (self->pending, PROFILE_DURATION,
                            (guint64) (weft_timeline_to_ns (timeline) - from_ns));
  put_string (self, self->pending, PROFILE_COMMENT, weft_recording_text (recording, WEFT_PROPERTY_COMMAND));
}

static gboolean
is_executable (const WeftFrame *frame)
{
  const char *module = weft_frame_original (frame)->module;

  return module != NULL && *module != '[' && !g_str_has_suffix (module, ".so")
         && strstr (weft_base_name (module), ".so.") == NULL;
}

static const WeftFrame *
find_executable (const WeftStack *stack)
{
  for (guint i = stack != NULL ? stack->n_frames : 0; i > 0; i--)
    if (is_executable (stack->frames[i - 1]))
      return stack->frames[i - 1];
  return NULL;
}

/* pprof takes the first mapping for the main binary. That is the executable under the longest time, or where
 * no stack reaches one, the name of the process. */
static void
put_main_mapping (Profile *self, const GArray *times)
{
  const WeftFrame *longest = NULL;
  gint64 longest_ns = 0;

  for (guint i = 0; i < times->len; i++)
    {
      const WeftStackTime *time = &g_array_index (times, WeftStackTime, i);
      const WeftFrame *frame = time->time_ns > longest_ns ? find_executable (time->stack) : NULL;

      if (frame != NULL)
        {
          longest = frame;
          longest_ns = time->time_ns;
        }
    }
  if (longest != NULL)
    find_mapping (self, longest);
  else if (times->len > 0)
    find_mapping (self, &(WeftFrame){ .module = g_array_index (times, WeftStackTime, 0).thread->process });
}

static gboolean
compress_pending (Profile *self, gzFile file)
{
  const gboolean written = gzwrite (file, self->pending->data, self->pending->len) > 0;

  g_byte_array_set_size (self->pending, 0);
  return written;
}

static gboolean
write_profile (const WeftTimeline *timeline, const GArray *times, gzFile file)
{
  g_autoptr (GByteArray) pending = g_byte_array_new ();
  g_autoptr (GHashTable) strings = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) mappings = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) functions = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) locations = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) notes = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  Profile profile = { pending, strings, mappings, functions, locations, notes };

  put_header (&profile, timeline);
  put_main_mapping (&profile, times);
  for (guint i = 0; i < times->len; i++)
    {
      if (!compress_pending (&profile, file))
        return FALSE;
      put_sample (&profile, &g_array_index (times, WeftStackTime, i));
    }
  return compress_pending (&profile, file);
}

static gboolean
write_pprof (WeftTimeline *timeline, FILE *out, GError **error)
{
  g_autoptr (WeftGoroutines) goroutines = weft_goroutines_new (timeline, error);
  g_autoptr (GArray) times = goroutines != NULL ? weft_stack_times_new (timeline, goroutines, error) : NULL;
  gzFile file;
  gboolean written;

  if (times == NULL)
    return FALSE;
  file = gzdopen (dup (fileno (out)), "wb");
  written = file != NULL && write_profile (timeline, times, file);
  return (gzclose (file) == Z_OK && written) || weft_fail_errno (error, "cannot write the profile");
}

const WeftExport weft_pprof_export = { "pprof", TRUE, write_pprof };

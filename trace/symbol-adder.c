#include "trace/symbol-adder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/names.h"
#include "trace/part-reader.h"
#include "trace/part-writer.h"
#include "trace/recording.h"
#include "trace/util/error.h"

/* The traces may use ids whose strings were lost from the main part. A collector's ids are all below this. */
#define FIRST_UNUSED_ID (G_GUINT64_CONSTANT (1) << 32)

typedef struct
{
  const char *prefix; /* `text` owns both */
  const char *sentence;
} Replacement;

struct WeftSymbolAdder
{
  char *path; /* of the main part, past any link */
  struct stat info;
  WeftPartReader *reader;
  WeftRecording *recording;
  GHashTable *by_id; /* WeftRecordedModules */
  GPtrArray *modules;
  GHashTable *strings; /* text -> id; the dictionary or `text` owns the keys */
  GStringChunk *text;
  guint64 next_id;
  GArray *additions; /* WeftRecords */
  GArray *replacements;
  WeftPartWriter *writer;
};

static void
module_free (gpointer data)
{
  WeftRecordedModule *module = data;

  g_array_unref (module->locations);
  g_free (module);
}

static void
note_module (WeftSymbolAdder *self, const WeftRecord *record)
{
  WeftDictionary *dictionary = weft_recording_dictionary (self->recording);
  WeftRecordedModule module = { weft_dictionary_string (dictionary, record->module.path),
                                weft_dictionary_string (dictionary, record->module.build_id),
                                weft_dictionary_string (dictionary, record->module.segments) };

  if (module.path == NULL || g_hash_table_contains (self->by_id, GSIZE_TO_POINTER (record->module.id)))
    return;
  module.locations = g_array_new (FALSE, FALSE, sizeof (WeftRecordedLocation));
  g_hash_table_insert (self->by_id, GSIZE_TO_POINTER (record->module.id), g_memdup2 (&module, sizeof module));
}

static void
note_location (WeftSymbolAdder *self, const WeftRecord *record)
{
  WeftRecordedModule *module = g_hash_table_lookup (self->by_id, GSIZE_TO_POINTER (record->location.module));
  const WeftRecordedLocation location = {
    record->location.id, record->location.is_data != 0,
    weft_dictionary_location (weft_recording_dictionary (self->recording), record->location.id)
  };

  if (module != NULL && g_array_append_val (module->locations, location)->len == 1)
    g_ptr_array_add (self->modules, module);
}

static gboolean
note_definition (gpointer data, const WeftRecord *record, const guint8 *body, gsize size, GError **error)
{
  WeftSymbolAdder *self = data;

  if (record->fields[0] == 0)
    return TRUE;
  if (record->type == WEFT_RECORD_MODULE)
    note_module (self, record);
  else if (record->type == WEFT_RECORD_LOCATION)
    note_location (self, record);
  else if (record->type == WEFT_RECORD_STRING)
    {
      const char *text =
          weft_dictionary_string (weft_recording_dictionary (self->recording), record->string.id);

      if (text != NULL)
        g_hash_table_insert (self->strings, (gpointer) text, GSIZE_TO_POINTER (record->string.id));
      self->next_id = MAX (self->next_id, record->string.id + 1);
    }
  return TRUE;
}

/* A collector holds a lock on each part, which tells an open recording from one that was cut short. */
static gboolean
is_locked (const char *path)
{
  const int fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  gboolean locked;

  if (fd < 0)
    return FALSE;
  locked = flock (fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close (fd);
  return locked;
}

static gboolean
open_main_part (WeftSymbolAdder *self, const char *path, GError **error)
{
  /* In this order, a collector that ends meanwhile is either seen to write or has written everything. */
  const gboolean locked = is_locked (path);
  g_auto (WeftFd) fd = -1;

  self->path = realpath (path, NULL);
  if (self->path == NULL)
    return weft_fail_errno (error, "cannot open %s", path);
  /* Only this very file is replaced, so a planted link cannot name another. */
  fd = weft_path_open (AT_FDCWD, path, error);
  if (fd < 0)
    return FALSE;
  if (fstat (fd, &self->info) != 0)
    return weft_fail_errno (error, "cannot open %s", path);
  self->reader = weft_part_reader_open (path, WEFT_PART_MAIN, error);
  if (self->reader == NULL)
    return FALSE;
  if (locked && !weft_part_reader_is_closed (self->reader))
    return weft_fail (
        error, WEFT_ERROR_FAILED,
        "%s is still being written; end the recording first, or symbolize a `weft snapshot` of it", path);
  if (weft_part_reader_is_damaged (self->reader) || !weft_part_reader_is_closed (self->reader))
    self->next_id = FIRST_UNUSED_ID;
  return TRUE;
}

WeftSymbolAdder *
weft_symbol_adder_open (const char *path, GError **error)
{
  g_autoptr (WeftSymbolAdder) self = g_new0 (WeftSymbolAdder, 1);
  g_autofree char *name = weft_name_find (path);
  g_autofree char *main_path = weft_name_part_path (name, WEFT_PART_MAIN);
  g_autofree char *app_path = weft_name_part_path (name, WEFT_PART_APP);
  g_autoptr (WeftPartReader) app = NULL;

  self->by_id = g_hash_table_new_full (NULL, NULL, NULL, module_free);
  self->modules = g_ptr_array_new ();
  self->strings = g_hash_table_new (g_str_hash, g_str_equal);
  self->text = g_string_chunk_new (4096);
  self->additions = g_array_new (FALSE, FALSE, sizeof (WeftRecord));
  self->replacements = g_array_new (FALSE, FALSE, sizeof (Replacement));
  self->next_id = 1;
  if (!open_main_part (self, main_path, error))
    return NULL;
  self->recording = weft_recording_open (path, error);
  app = self->recording != NULL ? weft_part_reader_open (app_path, WEFT_PART_APP, error) : NULL;
  if (app == NULL || !weft_part_reader_visit_definitions (self->reader, note_definition, self, error)
      || !weft_part_reader_visit_definitions (app, note_definition, self, error))
    return NULL;
  return g_steal_pointer (&self);
}

void
weft_symbol_adder_free (WeftSymbolAdder *self)
{
  if (self == NULL)
    return;
  weft_part_writer_free (self->writer);
  weft_part_reader_free (self->reader);
  weft_recording_free (self->recording);
  g_hash_table_unref (self->by_id);
  g_ptr_array_unref (self->modules);
  g_hash_table_unref (self->strings);
  g_string_chunk_free (self->text);
  g_array_unref (self->additions);
  g_array_unref (self->replacements);
  free (self->path);
  g_free (self);
}

const GPtrArray *
weft_symbol_adder_modules (const WeftSymbolAdder *self)
{
  return self->modules;
}

static guint64
intern (WeftSymbolAdder *self, const char *text)
{
  WeftRecord record = { WEFT_RECORD_STRING, .string = { self->next_id } };

  if (text == NULL || g_hash_table_contains (self->strings, text))
    return text != NULL ? GPOINTER_TO_SIZE (g_hash_table_lookup (self->strings, text)) : 0;
  record.bytes = g_string_chunk_insert (self->text, text);
  record.n_bytes = strnlen (text, WEFT_MAX_STRING_BYTES);
  g_array_append_val (self->additions, record);
  g_hash_table_insert (self->strings, (gpointer) record.bytes, GSIZE_TO_POINTER (self->next_id));
  return self->next_id++;
}

void
weft_symbol_adder_add (WeftSymbolAdder *self, guint64 location, guint depth, const WeftFrame *frame)
{
  const guint64 name = intern (self, frame->function);
  const guint64 file = intern (self, frame->file);
  const WeftRecord record = { WEFT_RECORD_SYMBOL, .symbol = { location, depth, name, file, frame->line,
                                                              frame->displacement, frame->loop } };

  g_array_append_val (self->additions, record);
}

void
weft_symbol_adder_replace_limit (WeftSymbolAdder *self, const char *prefix, const char *sentence)
{
  const Replacement replacement = { g_string_chunk_insert (self->text, prefix),
                                    sentence != NULL ? g_string_chunk_insert (self->text, sentence) : NULL };

  g_array_append_val (self->replacements, replacement);
}

static gboolean
write_record (WeftSymbolAdder *self, const WeftRecord *record, GError **error)
{
  g_autofree guint8 *body = g_malloc (weft_record_max_size (record));

  return weft_part_writer_copy_definition (self->writer, body,
                                           (gsize) (weft_record_encode (body, record) - body), error);
}

static gboolean
copy_definition (gpointer data, const WeftRecord *record, const guint8 *body, gsize size, GError **error)
{
  WeftSymbolAdder *self = data;

  for (guint i = 0; record->type == WEFT_RECORD_LIMIT && i < self->replacements->len; i++)
    {
      const char *prefix = g_array_index (self->replacements, Replacement, i).prefix;
      const char *sentence = g_array_index (self->replacements, Replacement, i).sentence;

      if (record->n_bytes >= strlen (prefix) && memcmp (record->bytes, prefix, strlen (prefix)) == 0)
        return sentence == NULL
               || write_record (
                   self, &(WeftRecord){ WEFT_RECORD_LIMIT, .bytes = sentence, .n_bytes = strlen (sentence) },
                   error);
    }
  return weft_part_writer_copy_definition (self->writer, body, size, error);
}

/* The copy is no more complete than the original: a blank header stands for damage, and no end is made up. */
static gboolean
write_part (WeftSymbolAdder *self, WeftOutput *output, GError **error)
{
  const GArray *chunks = weft_part_reader_chunks (self->reader);
  const WeftChunkHeader blank = { 0 };

  if (weft_part_reader_is_damaged (self->reader) && !weft_output_write (output, &blank, sizeof blank, error))
    return FALSE;
  if (!weft_part_reader_visit_definitions (self->reader, copy_definition, self, error))
    return FALSE;
  for (guint i = 0; i < self->additions->len; i++)
    if (!write_record (self, &g_array_index (self->additions, WeftRecord, i), error))
      return FALSE;
  return weft_part_writer_flush_definitions (self->writer, error)
         && (!weft_part_reader_is_closed (self->reader)
             || weft_part_writer_end (
                 self->writer, g_array_index (chunks, WeftChunk, chunks->len - 1).header.end_ns, error));
}

gboolean
weft_symbol_adder_commit (WeftSymbolAdder *self, GError **error)
{
  WeftOutput *output;
  struct stat now;
  int fd;

  if (self->additions->len == 0)
    return TRUE;
  output = weft_output_new_private (self->path, NULL);
  if (output == NULL)
    return weft_fail (error, WEFT_ERROR_FAILED, "cannot write beside %s; symbolize a copy of its files",
                      self->path);
  fd = weft_output_fd (output);
  self->writer = weft_part_writer_new (output, WEFT_PART_MAIN, weft_part_reader_id (self->reader), error);
  if (self->writer == NULL)
    return FALSE;
  if (fchown (fd, self->info.st_uid, self->info.st_gid) != 0
      || fchmod (fd, self->info.st_mode & ALLPERMS) != 0)
    return weft_fail_errno (error, "symbolize a copy, or as root: %s cannot keep its owner and mode",
                            self->path);
  if (!write_part (self, output, error))
    return FALSE;
  if (fsync (fd) != 0)
    return weft_fail_errno (error, "cannot write %s", self->path);
  if (stat (self->path, &now) != 0 || now.st_dev != self->info.st_dev || now.st_ino != self->info.st_ino
      || now.st_size != self->info.st_size)
    return weft_fail (error, WEFT_ERROR_FAILED, "%s changed meanwhile and was left as it is; try again",
                      self->path);
  return weft_part_writer_publish (self->writer, error);
}

#include "trace/definitions.h"

#include <string.h>

#include "trace/command-line.h"

#define N_KEY_FIELDS 5
#define LASTING G_MAXUINT

/* A definition is identified by its type and the fields after its id. */
typedef struct
{
  WeftRecordType type;
  guint32 id;
  guint64 fields[N_KEY_FIELDS];
  guint round; /* of files, in which it was last asked for */
} Entry;

typedef struct
{
  guint32 id;
  guint round; /* as in an Entry; LASTING once it has named anything but a file */
  char text[];
} String;

struct WeftDefinitions
{
  WeftWriter *writer;
  GHashTable *strings; /* text -> String */
  GHashTable *entries; /* set of Entry */
  const WeftStackTable *stacks;
  WeftStackTable *own_stacks; /* NULL if the writer's store has them */
  guint32 last_id[WEFT_N_RECORD_TYPES];
  guint round; /* the sweeps so far */
};

/* Names and addresses are the target's choice, and must not be chosen to collide. The address of this
 * code differs from run to run. */
static guint64
hash_seed (void)
{
  return (guintptr) hash_seed;
}

static guint64
mix (guint64 hash, guint64 value)
{
  hash = (hash ^ value) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15);
  return hash ^ (hash >> 32);
}

static guint
string_hash (gconstpointer key)
{
  guint64 hash = hash_seed ();

  for (const guchar *at = key; *at != '\0'; at++)
    hash = mix (hash, *at);
  return (guint) hash;
}

static guint
entry_hash (gconstpointer key)
{
  const Entry *entry = key;
  guint64 hash = mix (hash_seed (), entry->type);

  for (guint i = 0; i < N_KEY_FIELDS; i++)
    hash = mix (hash, entry->fields[i]);
  return (guint) hash;
}

static gboolean
entry_equal (gconstpointer left, gconstpointer right)
{
  const Entry *a = left;
  const Entry *b = right;

  return a->type == b->type && memcmp (a->fields, b->fields, sizeof a->fields) == 0;
}

WeftDefinitions *
weft_definitions_new (WeftWriter *writer)
{
  WeftDefinitions *self = g_new0 (WeftDefinitions, 1);

  self->writer = writer;
  self->strings = g_hash_table_new_full (string_hash, g_str_equal, NULL, g_free);
  self->entries = g_hash_table_new_full (entry_hash, entry_equal, g_free, NULL);
  if (weft_writer_store (writer) == NULL)
    self->stacks = self->own_stacks = weft_stack_table_new (FALSE);
  else
    self->stacks = weft_store_stacks (weft_writer_store (writer));
  self->last_id[WEFT_RECORD_STACK] = WEFT_STACK_CUT;
  return self;
}

void
weft_definitions_free (WeftDefinitions *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->strings);
  g_hash_table_unref (self->entries);
  weft_stack_table_free (self->own_stacks);
  g_free (self);
}

gboolean
weft_definitions_has (const WeftDefinitions *self, WeftRecordType type, guint32 id)
{
  return weft_writer_has_window (self->writer) ? weft_store_has (weft_writer_store (self->writer), type, id)
                                               : id <= self->last_id[type];
}

void
weft_definitions_keep (WeftDefinitions *self, WeftRecordType type, guint64 id)
{
  if (weft_writer_has_window (self->writer)
      || (type == WEFT_RECORD_FILE && weft_writer_store (self->writer) != NULL))
    weft_store_use (weft_writer_store (self->writer), type, id);
}

/* A flight recorder can run until the numbers come round again. */
static guint32
next_id (WeftDefinitions *self, WeftRecordType type)
{
  guint32 id = self->last_id[type];

  do
    id = id == G_MAXUINT32 ? WEFT_STACK_CUT + 1 : id + 1;
  while (weft_writer_has_window (self->writer) && weft_definitions_has (self, type, id));
  self->last_id[type] = id;
  return id;
}

/* Without a window the recording keeps everything, so to forget a file costs at worst a second definition. */
static gboolean
sweep_one (WeftDefinitions *self, WeftRecordType type, guint32 id, guint round)
{
  WeftStore *store = weft_writer_store (self->writer);

  if (weft_writer_has_window (self->writer))
    return !weft_store_has (store, type, id);
  return round < self->round && (store == NULL || weft_store_drop_if_unused (store, type, id));
}

static gboolean
sweep_string (gpointer text, gpointer value, gpointer self)
{
  const String *string = value;

  return sweep_one (self, WEFT_RECORD_STRING, string->id, string->round);
}

static gboolean
sweep_entry (gpointer key, gpointer value, gpointer self)
{
  const Entry *entry = key;

  return sweep_one (self, entry->type, entry->id, entry->type == WEFT_RECORD_FILE ? entry->round : LASTING);
}

gboolean
weft_definitions_sweep (WeftDefinitions *self)
{
  if (weft_writer_has_window (self->writer) && !weft_writer_sweep (self->writer))
    return FALSE;
  g_hash_table_foreach_remove (self->strings, sweep_string, self);
  g_hash_table_foreach_remove (self->entries, sweep_entry, self);
  if (!weft_writer_has_window (self->writer) && weft_writer_store (self->writer) != NULL)
    weft_store_begin_round (weft_writer_store (self->writer));
  self->round++;
  return TRUE;
}

static guint32
intern_string (WeftDefinitions *self, const char *text, guint round)
{
  String *string;
  gsize length;

  if (text == NULL)
    return 0;
  string = g_hash_table_lookup (self->strings, text);
  if (string != NULL)
    {
      string->round = MAX (string->round, round);
      weft_definitions_keep (self, WEFT_RECORD_STRING, string->id);
      return string->id;
    }

  length = strlen (text);
  string = g_malloc (sizeof *string + length + 1);
  *string = (String){ next_id (self, WEFT_RECORD_STRING), round };
  g_hash_table_insert (self->strings, memcpy (string->text, text, length + 1), string);
  weft_writer_put (self->writer,
                   &(WeftRecord){ WEFT_RECORD_STRING, .bytes = text,
                                  .n_bytes = MIN (length, WEFT_MAX_STRING_BYTES), .string = { string->id } });
  return string->id;
}

guint32
weft_definitions_string (WeftDefinitions *self, const char *text)
{
  return intern_string (self, text, LASTING);
}

guint32
weft_definitions_task_name (WeftDefinitions *self, const char *name)
{
  const gsize length = name != NULL ? weft_task_name_length (name) : 0;
  g_autofree char *cut = name != NULL && name[length] != '\0' ? g_strndup (name, length) : NULL;

  return weft_definitions_string (self, cut != NULL ? cut : name);
}

static guint32
intern (WeftDefinitions *self, Entry *entry)
{
  Entry *known = g_hash_table_lookup (self->entries, entry);
  WeftRecord record;

  if (known != NULL)
    {
      known->round = entry->round;
      weft_definitions_keep (self, known->type, known->id);
      return known->id;
    }

  entry->id = next_id (self, entry->type);
  g_hash_table_add (self->entries, g_memdup2 (entry, sizeof *entry));
  record = (WeftRecord){ entry->type, .fields = { entry->id } };
  memcpy (&record.fields[1], entry->fields, sizeof entry->fields);
  weft_writer_put (self->writer, &record);
  return entry->id;
}

guint32
weft_definitions_module (WeftDefinitions *self, const char *path, const char *build_id)
{
  return weft_definitions_elf_module (self, path, build_id, NULL, FALSE);
}

guint32
weft_definitions_elf_module (WeftDefinitions *self, const char *path, const char *build_id,
                             const char *segments, gboolean is_go)
{
  Entry entry = { WEFT_RECORD_MODULE };

  entry.fields[0] = weft_definitions_string (self, path);
  entry.fields[1] = weft_definitions_string (self, build_id);
  entry.fields[2] = weft_definitions_string (self, segments);
  entry.fields[3] = is_go != 0;
  return intern (self, &entry);
}

static guint32
intern_location (WeftDefinitions *self, Entry *entry, gboolean *is_new)
{
  const guint32 last = self->last_id[WEFT_RECORD_LOCATION];
  const guint32 id = intern (self, entry);

  if (is_new != NULL)
    *is_new = self->last_id[WEFT_RECORD_LOCATION] != last;
  return id;
}

guint32
weft_definitions_location (WeftDefinitions *self, guint32 module, guint64 offset, gboolean is_data,
                           gboolean *is_new)
{
  return intern_location (self, &(Entry){ WEFT_RECORD_LOCATION, .fields = { module, offset, is_data != 0 } },
                          is_new);
}

guint32
weft_definitions_signal_return (WeftDefinitions *self, guint32 module, guint64 offset, gboolean *is_new)
{
  return intern_location (self, &(Entry){ WEFT_RECORD_LOCATION, .fields = { module, offset, FALSE, TRUE } },
                          is_new);
}

/* The version lies past the record's fields, so it is not stored. */
guint32
weft_definitions_jit_location (WeftDefinitions *self, guint32 module, guint64 address, guint64 version,
                               gboolean *is_new)
{
  return intern_location (
      self, &(Entry){ WEFT_RECORD_LOCATION, .fields = { module, address, FALSE, FALSE, version } }, is_new);
}

guint32
weft_definitions_stack (WeftDefinitions *self, guint32 caller, guint32 location)
{
  guint32 id = weft_definitions_find_stack (self, caller, location);

  if (id != 0)
    return id;
  id = next_id (self, WEFT_RECORD_STACK);
  if (self->own_stacks != NULL)
    weft_stack_table_add (self->own_stacks, &(WeftStackNode){ id, caller, location });
  weft_writer_put (self->writer, &(WeftRecord){ WEFT_RECORD_STACK, .stack = { id, caller, location } });
  return id;
}

guint32
weft_definitions_find_stack (WeftDefinitions *self, guint32 caller, guint32 location)
{
  const WeftStackNode *node = weft_stack_table_find (self->stacks, caller, location);

  if (node == NULL)
    return 0;
  weft_definitions_keep (self, WEFT_RECORD_STACK, node->id);
  return node->id;
}

guint
weft_definitions_n_stacks (const WeftDefinitions *self)
{
  return weft_stack_table_count (self->stacks);
}

guint32
weft_definitions_last_file (const WeftDefinitions *self)
{
  return self->last_id[WEFT_RECORD_FILE];
}

static guint32
intern_file (WeftDefinitions *self, WeftFileType type, const char *name, guint64 device, guint64 inode,
             WeftSocketRole role)
{
  return intern (self,
                 &(Entry){ WEFT_RECORD_FILE,
                           .fields = { type, intern_string (self, name, self->round), device, inode, role },
                           .round = self->round });
}

guint32
weft_definitions_file (WeftDefinitions *self, WeftFileType type, const char *name, guint64 device,
                       guint64 inode)
{
  return intern_file (self, type, name, device, inode, WEFT_SOCKET_UNKNOWN);
}

guint32
weft_definitions_socket (WeftDefinitions *self, WeftSocketRole role, const char *name, guint64 device,
                         guint64 inode)
{
  return intern_file (self, WEFT_FILE_SOCKET, name, device, inode, role);
}

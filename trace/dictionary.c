#include "trace/dictionary.h"

#include <string.h>

#include "trace/command-line.h"
#include "trace/reader-limits.h"

#define MAX_LABEL_BYTES 256
#define MAX_PATH_BYTES 4096

/* Parts define things in terms of each other, so definitions are kept as read and resolved on first use. */
typedef struct
{
  guint64 fields[6]; /* those after the id */
  gpointer resolved;
} Definition;

typedef struct
{
  guint n_frames;
  guint weight;       /* in frames with short names */
  WeftFrame frames[]; /* when redacted, their originals follow; then come their traits */
} Location;

typedef struct
{
  guint64 id;
  const WeftStack *stack;
} RecentStack;

struct WeftDictionary
{
  gboolean has_go;
  GStringChunk *text;
  GHashTable *strings; /* each of these is keyed by id, which need not be dense */
  GHashTable *modules;
  GHashTable *locations;
  GHashTable *stacks;
  GHashTable *files;
  GHashTable *symbols; /* location id -> GArray of Definition */
  GHashTable *labels;  /* this and the next: the strings that were too long as such, shortened */
  GHashTable *paths;
  GHashTable *task_names; /* those that an older recording has with arguments, without them */
  WeftStack *no_stack;
  WeftStack *cut_stack;
  guint64 n_frames; /* by weight, in all stacks so far */
  guint64 max_frames;
  WeftAliases *aliases;    /* NULL unless redacted */
  guint64 alias_offset;    /* keeps its numbers apart from those of a dictionary that shares the aliases */
  RecentStack recent[256]; /* by id: every wake-up looks one up */
};

#define KEY(id) GSIZE_TO_POINTER (id)

static void
definition_free (gpointer data)
{
  Definition *definition = data;

  g_free (definition->resolved);
  g_free (definition);
}

static GHashTable *
table_new (GDestroyNotify free_value)
{
  return g_hash_table_new_full (NULL, NULL, NULL, free_value);
}

WeftDictionary *
weft_dictionary_new (void)
{
  WeftDictionary *self = g_new0 (WeftDictionary, 1);

  self->text = g_string_chunk_new (16384);
  self->strings = table_new (NULL);
  self->modules = table_new (definition_free);
  self->locations = table_new (definition_free);
  self->stacks = table_new (definition_free);
  self->files = table_new (definition_free);
  self->symbols = table_new ((GDestroyNotify) g_array_unref);
  self->labels = table_new (g_free);
  self->paths = table_new (g_free);
  self->task_names = table_new (g_free);
  self->no_stack = g_new0 (WeftStack, 1);
  self->cut_stack = g_new0 (WeftStack, 1);
  self->cut_stack->cut = TRUE;
  self->max_frames = G_MAXUINT64;
  return self;
}

void
weft_dictionary_free (WeftDictionary *self)
{
  if (self == NULL)
    return;
  g_string_chunk_free (self->text);
  g_hash_table_unref (self->strings);
  g_hash_table_unref (self->modules);
  g_hash_table_unref (self->locations);
  g_hash_table_unref (self->stacks);
  g_hash_table_unref (self->files);
  g_hash_table_unref (self->symbols);
  g_hash_table_unref (self->labels);
  g_hash_table_unref (self->paths);
  g_hash_table_unref (self->task_names);
  weft_aliases_unref (self->aliases);
  g_free (self->no_stack);
  g_free (self->cut_stack);
  g_free (self);
}

static Definition
definition_of (const WeftRecord *record)
{
  Definition definition = { 0 };

  memcpy (definition.fields, &record->fields[1], sizeof definition.fields);
  return definition;
}

static WeftRecord
record_of (const Definition *definition)
{
  WeftRecord record = { .fields = { 0 } };

  memcpy (&record.fields[1], definition->fields, sizeof definition->fields);
  return record;
}

static void
keep (GHashTable *table, const WeftRecord *record)
{
  const Definition definition = definition_of (record);

  g_hash_table_insert (table, KEY (record->fields[0]), g_memdup2 (&definition, sizeof definition));
}

static void
add_symbol (WeftDictionary *self, const WeftRecord *record)
{
  const Definition definition = definition_of (record);
  GArray *symbols = g_hash_table_lookup (self->symbols, KEY (record->symbol.location));

  if (record->symbol.depth == 0)
    {
      symbols = g_array_new (FALSE, FALSE, sizeof (Definition));
      g_hash_table_insert (self->symbols, KEY (record->symbol.location), symbols);
    }
  if (symbols != NULL && symbols->len == record->symbol.depth && symbols->len < WEFT_MAX_INLINE_DEPTH)
    g_array_append_val (symbols, definition);
}

void
weft_dictionary_add (WeftDictionary *self, const WeftRecord *record)
{
  if (record->fields[0] == 0)
    return;

  switch (record->type)
    {
    case WEFT_RECORD_STRING:
      g_hash_table_insert (self->strings, KEY (record->string.id),
                           g_string_chunk_insert_len (self->text, record->bytes,
                                                      (gssize) MIN (record->n_bytes, WEFT_MAX_STRING_BYTES)));
      break;
    case WEFT_RECORD_MODULE:
      keep (self->modules, record);
      self->has_go |= record->module.is_go != 0;
      break;
    case WEFT_RECORD_LOCATION:
      keep (self->locations, record);
      break;
    case WEFT_RECORD_STACK:
      keep (self->stacks, record);
      break;
    case WEFT_RECORD_FILE:
      keep (self->files, record);
      break;
    case WEFT_RECORD_SYMBOL:
      add_symbol (self, record);
      break;
    default:
      break;
    }
}

const char *
weft_dictionary_string (WeftDictionary *self, guint64 id)
{
  return g_hash_table_lookup (self->strings, KEY (id));
}

void
weft_dictionary_redact (WeftDictionary *self)
{
  self->aliases = weft_aliases_new ();
}

void
weft_dictionary_share_aliases (WeftDictionary *self, const WeftDictionary *other)
{
  GHashTableIter iter;
  gpointer id;

  weft_aliases_unref (self->aliases);
  self->aliases = weft_aliases_ref (other->aliases);
  g_hash_table_iter_init (&iter, other->strings);
  while (g_hash_table_iter_next (&iter, &id, NULL))
    self->alias_offset = MAX (self->alias_offset, GPOINTER_TO_SIZE (id));
}

gboolean
weft_dictionary_is_redacted (const WeftDictionary *self)
{
  return self->aliases != NULL;
}

static const char *
shorten (GHashTable *shortened, const char *name, gsize max_bytes)
{
  if (strnlen (name, max_bytes + 1) <= max_bytes)
    return name;
  if (!g_hash_table_contains (shortened, name))
    g_hash_table_insert (shortened, (gpointer) name, g_strndup (name, max_bytes));
  return g_hash_table_lookup (shortened, name);
}

const char *
weft_dictionary_name (WeftDictionary *self, WeftNameKind kind, guint64 id)
{
  const char *name = weft_dictionary_string (self, id);

  if (name == NULL)
    return NULL;
  if (kind == WEFT_NAME_THREAD || kind == WEFT_NAME_TASK)
    {
      name = shorten (self->labels, name, MAX_LABEL_BYTES);
      name = shorten (self->task_names, name, weft_task_name_length (name));
    }
  else if (kind == WEFT_NAME_SERIES)
    name = shorten (self->labels, name, MAX_LABEL_BYTES);
  else if (kind == WEFT_NAME_PATH || kind == WEFT_NAME_PEER || kind == WEFT_NAME_CGROUP)
    name = shorten (self->paths, name, MAX_PATH_BYTES);
  return self->aliases != NULL ? weft_aliases_get (self->aliases, kind, self->alias_offset + id, name) : name;
}

const char *
weft_dictionary_original (const WeftDictionary *self, const char *name)
{
  return self->aliases != NULL ? weft_aliases_original (self->aliases, name) : name;
}

const WeftFile *
weft_dictionary_file (WeftDictionary *self, guint64 id)
{
  Definition *definition = g_hash_table_lookup (self->files, KEY (id));

  if (definition == NULL)
    return NULL;
  if (definition->resolved == NULL)
    {
      const WeftRecord record = record_of (definition);
      const WeftFile file = {
        .type = record.file.type <= WEFT_FILE_ANONYMOUS ? (WeftFileType) record.file.type : WEFT_FILE_UNKNOWN,
        .name = weft_dictionary_name (
            self, record.file.type == WEFT_FILE_SOCKET ? WEFT_NAME_PEER : WEFT_NAME_PATH, record.file.name),
        .device = record.file.device,
        .inode = record.file.inode,
        .role = record.file.role <= WEFT_SOCKET_CONNECTED ? (WeftSocketRole) record.file.role
                                                          : WEFT_SOCKET_UNKNOWN,
      };

      definition->resolved = g_memdup2 (&file, sizeof file);
    }
  return definition->resolved;
}

static void
redact_frame (WeftDictionary *self, WeftFrame *frame, WeftFrame *original, gboolean is_data, guint64 path,
              const WeftRecord *symbol)
{
  *original = *frame;
  frame->original = original;
  frame->module = weft_dictionary_name (self, WEFT_NAME_MODULE, path);
  frame->build_id = NULL;
  frame->function =
      weft_dictionary_name (self, is_data ? WEFT_NAME_VARIABLE : WEFT_NAME_FUNCTION, symbol->symbol.name);
  frame->file = weft_dictionary_name (self, WEFT_NAME_SOURCE, symbol->symbol.file);
}

static guint
weigh_frame (const WeftFrame *frame)
{
  const char *const names[] = { frame->function, frame->module, frame->build_id, frame->file };
  gsize n_bytes = 0;

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    n_bytes += names[i] != NULL ? strlen (names[i]) : 0;
  return 1 + (guint) (n_bytes / WEFT_NAME_BYTES_PER_FRAME);
}

static Location *
location_new (WeftDictionary *self, guint64 id, const WeftRecord *record)
{
  const Definition *module = g_hash_table_lookup (self->modules, KEY (record->location.module));
  const GArray *symbols = g_hash_table_lookup (self->symbols, KEY (id));
  const guint n_frames = symbols != NULL ? symbols->len : 1;
  const WeftRecord file = module != NULL ? record_of (module) : (WeftRecord){ .fields = { 0 } };
  const gsize n_copies = self->aliases != NULL ? 2 : 1;
  Location *location = g_malloc0 (sizeof (Location) + n_copies * n_frames * sizeof (WeftFrame) + n_frames);

  location->n_frames = n_frames;
  for (guint i = 0; i < n_frames; i++)
    {
      const WeftRecord symbol = symbols != NULL ? record_of (&g_array_index (symbols, Definition, i))
                                                : (WeftRecord){ .fields = { 0 } };
      WeftFrame *frame = &location->frames[i];

      *frame = (WeftFrame){
        .function = weft_dictionary_string (self, symbol.symbol.name),
        .module = weft_dictionary_string (self, file.module.path),
        .build_id = weft_dictionary_string (self, file.module.build_id),
        .file = weft_dictionary_string (self, symbol.symbol.file),
        .line = (guint32) symbol.symbol.line,
        .traits = (guint8 *) &location->frames[n_copies * n_frames] + i,
        .inlined = i + 1 < n_frames,
        .is_go = file.module.is_go != 0,
        .is_signal_return = record->location.is_signal_return != 0,
        .offset = record->location.offset,
        .displacement = symbol.symbol.displacement,
        .loop = symbol.symbol.loop <= WEFT_LOOP_TRIES_THEN_PAUSES ? (WeftSpinLoop) symbol.symbol.loop
                                                                  : WEFT_LOOP_NONE,
      };
      location->weight += weigh_frame (frame);
      if (self->aliases != NULL)
        redact_frame (self, frame, frame + n_frames, record->location.is_data != 0, file.module.path,
                      &symbol);
    }
  return location;
}

static const Location *
find_location (WeftDictionary *self, guint64 id)
{
  Definition *definition = g_hash_table_lookup (self->locations, KEY (id));

  if (definition == NULL)
    return NULL;
  if (definition->resolved == NULL)
    {
      const WeftRecord record = record_of (definition);

      definition->resolved = location_new (self, id, &record);
    }
  return definition->resolved;
}

const WeftFrame *
weft_dictionary_location (WeftDictionary *self, guint64 id)
{
  const Location *location = find_location (self, id);

  return location != NULL ? &location->frames[0] : NULL;
}

static WeftStack *
stack_new (WeftDictionary *self, guint64 id)
{
  const Location *locations[WEFT_MAX_STACK_DEPTH];
  guint depth = 0;
  guint n_frames = 0;
  guint weight = 0;
  WeftStack *stack;

  for (; id > WEFT_STACK_CUT && depth < WEFT_MAX_STACK_DEPTH; depth++)
    {
      const Definition *node = g_hash_table_lookup (self->stacks, KEY (id));

      if (node == NULL || (locations[depth] = find_location (self, record_of (node).stack.location)) == NULL)
        break;
      n_frames += locations[depth]->n_frames;
      weight += locations[depth]->weight;
      id = record_of (node).stack.caller;
    }

  stack = g_malloc0 (sizeof (WeftStack) + n_frames * sizeof (WeftFrame *));
  stack->cut = id != WEFT_STACK_NONE;
  stack->weight = weight;
  self->n_frames += weight;
  for (guint i = 0; i < depth; i++)
    for (guint j = 0; j < locations[i]->n_frames; j++)
      stack->frames[stack->n_frames++] = &locations[i]->frames[j];
  return stack;
}

static const WeftStack *
find_stack (WeftDictionary *self, guint64 id)
{
  Definition *definition = g_hash_table_lookup (self->stacks, KEY (id));

  if (definition == NULL)
    return id == WEFT_STACK_NONE ? self->no_stack : self->cut_stack;
  if (definition->resolved == NULL && self->n_frames > self->max_frames)
    return self->cut_stack;
  if (definition->resolved == NULL)
    definition->resolved = stack_new (self, id);
  return definition->resolved;
}

const WeftStack *
weft_dictionary_stack (WeftDictionary *self, guint64 id)
{
  RecentStack *recent = &self->recent[id % G_N_ELEMENTS (self->recent)];

  if (recent->stack == NULL || recent->id != id)
    *recent = (RecentStack){ id, find_stack (self, id) };
  return recent->stack;
}

void
weft_dictionary_set_max_frames (WeftDictionary *self, guint64 max_frames)
{
  self->max_frames = max_frames;
}

guint64
weft_dictionary_n_frames (const WeftDictionary *self)
{
  return self->n_frames;
}

gboolean
weft_dictionary_has_go (const WeftDictionary *self)
{
  return self->has_go;
}

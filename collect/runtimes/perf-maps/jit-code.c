#include "collect/runtimes/perf-maps/jit-code.h"

#include <string.h>

#include "trace/jit.h"

typedef struct
{
  guint64 start;
  guint64 end;
  gint64 sure_ns; /* before this, other code may have been here; 0 if none ever was */
  char name[];
} Method;

/* An address on some stack, for as long as it means the same code. */
typedef struct
{
  guint64 address;
  guint64 version;
  const Method *method; /* or NULL */
  guint32 location;
  guint64 round; /* in which it was last used without the map being known up to then */
} Place;

struct WeftJitCode
{
  WeftWriter *writer;
  WeftDefinitions *definitions;
  WeftRuntime runtime;
  char *module;
  GTree *methods; /* by start; none overlap */
  GTree *places;  /* by address */
  guint64 ambiguous_version;
  guint64 last_version;
  guint64 round; /* counts the reads that reached the end */
  gboolean is_behind;
  WeftJitIds ids;
  WeftJitCounts counts;
};

static int
compare_addresses (gconstpointer left, gconstpointer right, gpointer unused)
{
  const guint64 a = *(const guint64 *) left;
  const guint64 b = *(const guint64 *) right;

  return (a > b) - (a < b);
}

WeftJitCode *
weft_jit_code_new (WeftWriter *writer, WeftDefinitions *definitions, WeftRuntime runtime, guint32 serial)
{
  WeftJitCode *self = g_new (WeftJitCode, 1);

  *self =
      (WeftJitCode){ writer, definitions, runtime, g_strdup_printf ("[%s]", weft_runtime_name (runtime)) };
  self->methods = g_tree_new_full (compare_addresses, NULL, NULL, g_free);
  self->places = g_tree_new_full (compare_addresses, NULL, NULL, g_free);
  self->ambiguous_version = self->last_version = (guint64) serial << 32;
  return self;
}

void
weft_jit_code_free (WeftJitCode *self)
{
  if (self == NULL)
    return;
  g_tree_unref (self->places);
  g_tree_unref (self->methods);
  g_free (self->module);
  g_free (self);
}

/* The last method that overlaps the range, or NULL. */
static Method *
find_method (const WeftJitCode *self, guint64 start, guint64 end)
{
  GTreeNode *after = g_tree_lower_bound (self->methods, &end);
  GTreeNode *node = after != NULL ? g_tree_node_previous (after) : g_tree_node_last (self->methods);
  Method *method = node != NULL ? g_tree_node_value (node) : NULL;

  return method != NULL && method->end > start ? method : NULL;
}

/* The first place in the range, or NULL. */
static Place *
find_place (const WeftJitCode *self, guint64 start, guint64 end)
{
  GTreeNode *node = g_tree_lower_bound (self->places, &start);
  Place *place = node != NULL ? g_tree_node_value (node) : NULL;

  return place != NULL && place->address < end ? place : NULL;
}

/* Without a method, this takes an earlier name back. */
static void
write_name (WeftJitCode *self, const Place *place)
{
  g_auto (WeftJitName) name = { 0 };
  guint32 function;
  guint32 file;

  if (!weft_definitions_has (self->definitions, WEFT_RECORD_LOCATION, place->location))
    return;
  if (place->method != NULL)
    name = weft_jit_name_tidy (self->runtime, place->method->name);
  function = weft_definitions_string (self->definitions, name.function);
  file = weft_definitions_string (self->definitions, name.file);
  weft_writer_put (self->writer, &(WeftRecord){ WEFT_RECORD_SYMBOL, .symbol = { place->location, 0, function,
                                                                                file, name.line } });
}

static guint32
define (WeftJitCode *self, guint64 address, guint64 version, gboolean *is_new)
{
  return weft_definitions_jit_location (self->definitions,
                                        weft_definitions_module (self->definitions, self->module, NULL),
                                        address, version, is_new);
}

guint32
weft_jit_code_locate (WeftJitCode *self, guint64 address, gint64 time_ns)
{
  Place *place = g_tree_lookup (self->places, &address);
  const Method *method = place != NULL ? place->method : find_method (self, address, address + 1);
  gboolean is_new;

  if (method != NULL && time_ns < method->sure_ns)
    {
      self->ids = MAX (self->ids, WEFT_JIT_IDS_NAMELESS);
      return define (self, address, self->ambiguous_version, NULL);
    }
  if (place == NULL)
    {
      place = g_new (Place, 1);
      *place = (Place){ address, ++self->last_version, method, .round = self->round };
      g_tree_insert (self->places, &place->address, place);
      self->counts.n_places++;
      self->counts.n_named += method != NULL;
    }
  if (self->is_behind)
    place->round = self->round;
  place->location = define (self, address, place->version, &is_new);
  if (is_new && method != NULL)
    write_name (self, place);
  return place->location;
}

/* Whether an entry that is read now can be older than the frames at @place. V8, .NET and Python write each
 * entry before its code runs; the JVM lists its code when it is asked, and other JITs may buffer. */
static gboolean
may_be_late (const WeftJitCode *self, const Place *place)
{
  return self->runtime == WEFT_RUNTIME_JVM || self->runtime == WEFT_RUNTIME_ANY
         || place->round == self->round;
}

static void
remove_method (WeftJitCode *self, Method *method)
{
  Place *place;

  while ((place = find_place (self, method->start, method->end)) != NULL)
    {
      if (may_be_late (self, place))
        {
          place->method = NULL;
          write_name (self, place);
          self->counts.n_named--;
        }
      g_tree_remove (self->places, &place->address);
      self->ids = WEFT_JIT_IDS_WRONG;
    }
  g_tree_remove (self->methods, &method->start);
}

static void
name_waiting_places (WeftJitCode *self, const Method *method)
{
  Place *place;

  for (guint64 from = method->start; (place = find_place (self, from, method->end)) != NULL;)
    {
      from = place->address + 1;
      if (method->sure_ns == 0 && may_be_late (self, place))
        {
          place->method = method;
          write_name (self, place);
          self->counts.n_named++;
          continue;
        }
      g_tree_remove (self->places, &place->address);
      self->ids = MAX (self->ids, WEFT_JIT_IDS_NAMELESS);
    }
}

gboolean
weft_jit_code_add (WeftJitCode *self, const WeftPerfMapEntry *entry, gint64 now_ns)
{
  const guint64 end = entry->start + entry->size;
  const gsize name_size = strlen (entry->name) + 1;
  Method *old = find_method (self, entry->start, end);
  Method *method;

  if (old != NULL && old->start == entry->start && old->end == end && strcmp (old->name, entry->name) == 0)
    return FALSE;
  method = g_malloc (sizeof (Method) + name_size);
  *method = (Method){ entry->start, end, old != NULL ? now_ns : 0 };
  memcpy (method->name, entry->name, name_size);
  for (; old != NULL; old = find_method (self, entry->start, end))
    remove_method (self, old);
  g_tree_insert (self->methods, &method->start, method);
  name_waiting_places (self, method);
  return TRUE;
}

WeftJitIds
weft_jit_code_end_read (WeftJitCode *self, gboolean is_behind)
{
  const WeftJitIds ids = self->ids;

  self->ids = WEFT_JIT_IDS_GOOD;
  self->is_behind = is_behind;
  self->round += !is_behind;
  return ids;
}

void
weft_jit_code_abandon (WeftJitCode *self)
{
  Method *method;

  while ((method = find_method (self, 0, G_MAXUINT64)) != NULL)
    remove_method (self, method);
}

guint
weft_jit_code_n_entries (const WeftJitCode *self)
{
  return g_tree_nnodes (self->methods);
}

WeftJitCounts
weft_jit_code_counts (const WeftJitCode *self)
{
  return self->counts;
}

void
weft_jit_code_after_sweep (WeftJitCode *self)
{
  Place *place;

  for (guint64 from = 0; (place = find_place (self, from, G_MAXUINT64)) != NULL;)
    {
      from = place->address + 1;
      if (weft_definitions_has (self->definitions, WEFT_RECORD_LOCATION, place->location))
        continue;
      self->counts.n_places--;
      self->counts.n_named -= place->method != NULL;
      g_tree_remove (self->places, &place->address);
    }
}

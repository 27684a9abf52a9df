#include "collect/runtimes/perf-maps/jits.h"

#include "collect/kernel/clock.h"
#include "collect/runtimes/perf-maps/jit-limits.h"

#define MAX_ENTRIES 1000000
/* At the end. More than the largest map takes, but a target that keeps rewriting its map cannot hold us. */
#define MAX_LAST_READS 2048

typedef struct
{
  WeftJits *jits;
  WeftJitStanding standing;
  WeftJitCode *code;
  WeftMapFile *file; /* NULL when there is none to follow */
} Jit;

struct WeftJits
{
  WeftWriter *writer;
  WeftDefinitions *definitions;
  WeftRuntime runtime;
  WeftJitsHost host;
  WeftJitEntryFunc on_entry;
  gpointer entry_data;
  GHashTable *live;     /* WeftAddressSpace -> Jit */
  GQueue leaving;       /* Jits whose process is gone, and whose map is not yet read to its end */
  WeftJitLimits limits; /* of those that have left */
  guint32 last_serial;
};

static void
jit_free (gpointer data)
{
  Jit *jit = data;

  weft_map_file_free (jit->file);
  weft_jit_code_free (jit->code);
  g_free (jit);
}

WeftJits *
weft_jits_new (WeftWriter *writer, WeftDefinitions *definitions, WeftRuntime runtime,
               const WeftJitsHost *host)
{
  WeftJits *self = g_new (WeftJits, 1);

  *self = (WeftJits){ writer, definitions, runtime, *host };
  self->live = g_hash_table_new_full (NULL, NULL, NULL, jit_free);
  return self;
}

void
weft_jits_free (WeftJits *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->live);
  g_queue_clear_full (&self->leaving, jit_free);
  g_free (self);
}

void
weft_jits_on_entry (WeftJits *self, WeftJitEntryFunc func, gpointer data)
{
  self->on_entry = func;
  self->entry_data = data;
}

static void
add_entry (gpointer data, const WeftPerfMapEntry *entry)
{
  const Jit *jit = data;
  const WeftJits *self = jit->jits;

  if (weft_jit_code_add (jit->code, entry, weft_now_ns ()) && self->on_entry != NULL)
    self->on_entry (self->entry_data, jit->standing.pid, entry);
}

/* Returns TRUE if there is more. */
static gboolean
read_map (Jit *jit)
{
  const WeftJitsHost *host = &jit->jits->host;
  WeftMapState *state = &jit->standing.state;
  WeftJitIds ids;

  if (jit->file == NULL)
    return FALSE;
  *state = weft_jit_code_n_entries (jit->code) < MAX_ENTRIES ? weft_map_file_read (jit->file, add_entry, jit)
                                                             : WEFT_MAP_TOO_LARGE;
  if (*state == WEFT_MAP_TOO_LARGE)
    {
      weft_jit_code_abandon (jit->code);
      g_clear_pointer (&jit->file, weft_map_file_free);
    }
  ids = weft_jit_code_end_read (jit->code, *state == WEFT_MAP_BEHIND);
  if (ids != WEFT_JIT_IDS_GOOD)
    host->ids_changed (host->data, jit->standing.pid, ids);
  return *state == WEFT_MAP_BEHIND;
}

/* One runtime can be embedded in another. */
static WeftRuntime
recognize (const WeftJits *self, const WeftAddressSpace *space)
{
  const GArray *regions = weft_address_space_regions (space);
  WeftRuntime found = WEFT_RUNTIME_ANY;

  for (guint i = 0; i < regions->len; i++)
    {
      const WeftModule *module = g_array_index (regions, WeftRegion, i).module;
      const WeftRuntime runtime = module != NULL ? weft_runtime_of_file (weft_module_path (module)) : found;

      if (runtime != WEFT_RUNTIME_ANY && runtime == self->runtime)
        return runtime;
      if (runtime != WEFT_RUNTIME_ANY && (found == WEFT_RUNTIME_ANY || runtime < found))
        found = runtime;
    }
  return found;
}

static Jit *
jit_new (WeftJits *self, const WeftAddressSpace *space)
{
  const WeftRuntime runtime = recognize (self, space);
  const pid_t pid = weft_address_space_pid (space);
  g_autofree char *root = g_strdup_printf ("/proc/%d/root", pid);
  WeftMapOwner owner = { .is_rewritten = runtime == WEFT_RUNTIME_JVM };
  Jit *jit = g_new (Jit, 1);

  *jit = (Jit){ self, { pid, runtime } };
  jit->code = weft_jit_code_new (self->writer, self->definitions, runtime, ++self->last_serial);
  jit->standing.is_left_out =
      self->runtime != WEFT_RUNTIME_ANY && runtime != WEFT_RUNTIME_ANY && runtime != self->runtime;
  if (runtime == WEFT_RUNTIME_JVM)
    weft_jit_standing_read_flags (&jit->standing);
  if (!jit->standing.is_left_out && weft_map_owner_read (&owner, pid))
    jit->file = weft_map_file_new (root, &owner);
  read_map (jit);
  return jit;
}

static Jit *
find_jit (WeftJits *self, const WeftAddressSpace *space)
{
  Jit *jit = g_hash_table_lookup (self->live, space);

  if (jit == NULL)
    {
      jit = jit_new (self, space);
      g_hash_table_insert (self->live, (gpointer) space, jit);
    }
  return jit;
}

void
weft_jits_notice (WeftJits *self, const WeftAddressSpace *space)
{
  find_jit (self, space)->standing.made_code = TRUE;
}

void
weft_jits_excuse (WeftJits *self, const WeftAddressSpace *space)
{
  Jit *jit = g_hash_table_lookup (self->live, space);

  if (jit != NULL)
    jit->standing.is_read = TRUE;
}

guint32
weft_jits_locate (WeftJits *self, const WeftAddressSpace *space, guint64 address)
{
  return weft_jit_code_locate (find_jit (self, space)->code, address, self->host.time_ns (self->host.data));
}

static void
add_limits (const Jit *jit, WeftJitLimits *limits)
{
  WeftJitStanding standing = jit->standing;

  standing.counts = weft_jit_code_counts (jit->code);
  weft_jit_limits_add (limits, &standing);
}

static void
see_off (WeftJits *self, Jit *jit)
{
  if (read_map (jit))
    {
      g_queue_push_tail (&self->leaving, jit);
      return;
    }
  add_limits (jit, &self->limits);
  jit_free (jit);
}

void
weft_jits_leave (WeftJits *self, const WeftAddressSpace *space)
{
  gpointer jit;

  if (g_hash_table_steal_extended (self->live, space, NULL, &jit))
    see_off (self, jit);
}

/* Returns TRUE if there is more. */
static gboolean
read_maps (WeftJits *self)
{
  gboolean is_behind = FALSE;
  GHashTableIter iter;
  gpointer jit;

  g_hash_table_iter_init (&iter, self->live);
  while (g_hash_table_iter_next (&iter, NULL, &jit))
    is_behind |= read_map (jit);
  for (guint n_left = self->leaving.length; n_left > 0; n_left--)
    see_off (self, g_queue_pop_head (&self->leaving));
  return is_behind || self->leaving.length > 0;
}

void
weft_jits_read (WeftJits *self)
{
  read_maps (self);
}

void
weft_jits_finish (WeftJits *self)
{
  for (guint n_reads = 0; n_reads < MAX_LAST_READS && read_maps (self);)
    n_reads++;
}

void
weft_jits_write_limits (const WeftJits *self, WeftWriter *writer)
{
  WeftJitLimits limits = self->limits;
  GHashTableIter iter;
  gpointer jit;

  g_hash_table_iter_init (&iter, self->live);
  while (g_hash_table_iter_next (&iter, NULL, &jit))
    add_limits (jit, &limits);
  for (const GList *link = self->leaving.head; link != NULL; link = link->next)
    add_limits (link->data, &limits);
  weft_jit_limits_write (&limits, writer);
}

void
weft_jits_after_sweep (WeftJits *self)
{
  GHashTableIter iter;
  gpointer jit;

  g_hash_table_iter_init (&iter, self->live);
  while (g_hash_table_iter_next (&iter, NULL, &jit))
    weft_jit_code_after_sweep (((Jit *) jit)->code);
}

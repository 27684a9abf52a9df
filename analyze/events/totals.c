#include "analyze/events/totals.h"

#include "trace/util/numbers.h"
typedef struct
{
  WeftEvents events;
  GHashTable *counts;
  GHashTable *operations;
  GHashTable *objects; /* each text -> the first that reads the same */
  GHashTable *texts;   /* the set of those */
} Totals;

static guint
total_hash (gconstpointer key)
{
  const WeftEventTotal *total = key;

  return total->kind + g_direct_hash (total->provider) + g_direct_hash (total->object);
}

static gboolean
total_equal (gconstpointer left, gconstpointer right)
{
  const WeftEventTotal *a = left;
  const WeftEventTotal *b = right;

  return a->kind == b->kind && a->provider == b->provider && a->object == b->object;
}

static void
add (GHashTable *set, GPtrArray *list, const WeftEvent *event, const char *object)
{
  const WeftEventTotal wanted = { event->kind, event->provider, event->name, object };
  WeftEventTotal *total = g_hash_table_lookup (set, &wanted);

  if (total == NULL)
    {
      total = g_memdup2 (&wanted, sizeof wanted);
      g_hash_table_add (set, total);
      g_ptr_array_add (list, total);
    }
  total->count++;
  total->n_failed += event->record->event.error != 0;
  total->n_bytes += event->record->event.size;
  total->total_ns = weft_add_ns (total->total_ns, event->latency_ns);
  total->max_ns = MAX (total->max_ns, event->latency_ns);
}

static const char *
intern_object (Totals *self, const char *object)
{
  const char *first = g_hash_table_lookup (self->objects, object);

  if (object == NULL || first != NULL)
    return first;
  if (!g_hash_table_contains (self->texts, object))
    g_hash_table_add (self->texts, (gpointer) object);
  first = g_hash_table_lookup (self->texts, object);
  g_hash_table_insert (self->objects, (gpointer) object, (gpointer) first);
  return first;
}

static void
count (gpointer data, const WeftEvent *event)
{
  Totals *self = data;

  add (self->counts, self->events.counts, event, NULL);
  if (weft_event_type (event->kind)->is_io)
    add (self->operations, self->events.operations, event, intern_object (self, event->object));
}

static Totals *
totals_new (void)
{
  Totals *self = g_new (Totals, 1);

  *self = (Totals){ { g_ptr_array_new_with_free_func (g_free), g_ptr_array_new_with_free_func (g_free) },
                    g_hash_table_new (total_hash, total_equal),
                    g_hash_table_new (total_hash, total_equal),
                    g_hash_table_new (NULL, NULL),
                    g_hash_table_new (g_str_hash, g_str_equal) };
  return self;
}

static int
compare_counts (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftEventTotal *const *) left)->count,
                          (*(WeftEventTotal *const *) right)->count);
}

static int
compare_times (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftEventTotal *const *) left)->total_ns,
                          (*(WeftEventTotal *const *) right)->total_ns);
}

WeftEvents *
weft_events_new (WeftTimeline *timeline, GError **error)
{
  Totals *self = totals_new ();

  if (!weft_events_read (timeline, count, self, error))
    {
      weft_events_free (&self->events);
      return NULL;
    }
  g_ptr_array_sort (self->events.counts, compare_counts);
  g_ptr_array_sort (self->events.operations, compare_times);
  return &self->events;
}

void
weft_events_free (WeftEvents *events)
{
  Totals *self = (Totals *) events;

  if (self == NULL)
    return;
  g_hash_table_unref (self->counts);
  g_hash_table_unref (self->operations);
  g_hash_table_unref (self->objects);
  g_hash_table_unref (self->texts);
  g_ptr_array_unref (self->events.counts);
  g_ptr_array_unref (self->events.operations);
  g_free (self);
}

#include "render/html/catalog.h"

#include "analyze/stacks/call-site.h"
#include "render/json/writer.h"
#include "render/words/phrases.h"
#include "trace/util/hot-set.h"
#include "trace/util/text.h"

#define SITE_FUNCTIONS 1
/* Each takes a kilobyte. The waits for further ones are told apart only by their code. */
#define MAX_LOCKS 1000

/* A JSON array in which equal items are one. */
typedef struct
{
  GHashTable *places; /* by an item's text */
  GPtrArray *items;
} List;

/* What many spans have in common. It has no padding, so that it can be hashed whole. */
typedef struct
{
  const WeftCause *cause;
  const WeftStack *waker_stack;
  const char *waker_name;
  guint8 source; /* a WeftWakerSource */
  guint8 state;
  guint8 color;
  guint8 switched_out;
  guint16 continues;
  guint16 releases;
} Shape;

typedef struct
{
  const WeftWaitGroup *group;
  const WeftCause
      *stand_in; /* for a lock that is left out, a cause that is alike but for the lock; or NULL */
} Cause;

struct WeftCatalog
{
  const WeftDiagnosis *diagnosis;
  List functions;
  List frames;
  List stacks;
  List shapes;
  GHashTable *by_address; /* the places of threads, locks, frames and stacks */
  GHashTable *by_shape;
  GPtrArray *groups;
  GPtrArray *locks;
  GArray *causes; /* Causes by index */
};

static List
list_new (void)
{
  return (List){ g_hash_table_new (g_str_hash, g_str_equal), g_ptr_array_new_with_free_func (g_free) };
}

static void
list_clear (List *self)
{
  g_hash_table_unref (self->places);
  g_ptr_array_unref (self->items);
}

static int
find_place (GHashTable *places, gconstpointer key)
{
  return GPOINTER_TO_INT (g_hash_table_lookup (places, key)) - 1;
}

static int
keep_place (GHashTable *places, gconstpointer key, int place)
{
  g_hash_table_insert (places, (gpointer) key, GINT_TO_POINTER (place + 1));
  return place;
}

static int
list_take (List *self, GString *item)
{
  char *text = g_string_free (item, FALSE);
  const int place = find_place (self->places, text);

  if (place >= 0)
    {
      g_free (text);
      return place;
    }
  g_ptr_array_add (self->items, text);
  return keep_place (self->places, text, (int) self->items->len - 1);
}

static void
list_write (const List *self, const char *name, FILE *out)
{
  fprintf (out, "\"%s\":[", name);
  for (guint i = 0; i < self->items->len; i++)
    fprintf (out, "%s%s", i > 0 ? "," : "", (const char *) self->items->pdata[i]);
  fputs ("],", out);
}

/* Appends a member and a comma. Takes @text, which is printable; NULL stands for "". */
static void
take_text (GString *item, const char *name, char *text)
{
  g_autofree char *quoted = weft_json_quote (text != NULL ? text : "");

  g_string_append_printf (item, "\"%s\":%s,", name, quoted);
  g_free (text);
}

static guint
shape_hash (gconstpointer key)
{
  guint64 words[sizeof (Shape) / sizeof (guint64)];

  memcpy (words, key, sizeof words);
  return weft_hash_words (words, sizeof words);
}

static gboolean
shape_equal (gconstpointer left, gconstpointer right)
{
  return memcmp (left, right, sizeof (Shape)) == 0;
}

static void
add_lock (WeftCatalog *self, const WeftLock *lock)
{
  if (lock == NULL || weft_catalog_lock (self, lock) >= 0)
    return;
  keep_place (self->by_address, lock, (int) self->locks->len);
  g_ptr_array_add (self->locks, (gpointer) lock);
}

/* @stand_ins are by stack, and those of the group so far. */
static void
add_cause (WeftCatalog *self, const WeftWaitGroup *group, const WeftCause *cause, GHashTable *stand_ins)
{
  const WeftLock *lock = weft_locks_find (self->diagnosis->locks, cause);
  Cause entry = { group };

  if (lock != NULL && weft_catalog_lock (self, lock) < 0)
    {
      if (!g_hash_table_contains (stand_ins, cause->stack))
        g_hash_table_insert (stand_ins, (gpointer) cause->stack, (gpointer) cause);
      entry.stand_in = g_hash_table_lookup (stand_ins, cause->stack);
    }
  g_array_set_size (self->causes, MAX (self->causes->len, cause->index + 1));
  g_array_index (self->causes, Cause, cause->index) = entry;
}

static Cause
find_cause (const WeftCatalog *self, const WeftCause *cause)
{
  return cause != NULL && cause->index < self->causes->len ? g_array_index (self->causes, Cause, cause->index)
                                                           : (Cause){ 0 };
}

WeftCatalog *
weft_catalog_new (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  const GPtrArray *locks = weft_locks_list (diagnosis->locks);
  WeftCatalog *self = g_new (WeftCatalog, 1);

  *self = (WeftCatalog){
    .diagnosis = diagnosis,
    .functions = list_new (),
    .frames = list_new (),
    .stacks = list_new (),
    .shapes = list_new (),
    .by_address = g_hash_table_new (NULL, NULL),
    .by_shape = g_hash_table_new_full (shape_hash, shape_equal, g_free, NULL),
    .groups = weft_wait_groups_new (weft_summary_waits (diagnosis->summary)),
    .locks = g_ptr_array_new (),
    .causes = g_array_new (FALSE, TRUE, sizeof (Cause)),
  };
  for (guint i = 0; i < totals->len; i++)
    keep_place (self->by_address, ((const WeftThreadTotal *) totals->pdata[i])->thread, (int) i);
  for (guint i = 0; i < MIN (locks->len, MAX_LOCKS); i++)
    add_lock (self, locks->pdata[i]);
  for (guint i = 0; i < diagnosis->findings->len; i++)
    add_lock (self, ((const WeftFinding *) diagnosis->findings->pdata[i])->lock);
  for (guint i = 0; i < self->groups->len; i++)
    {
      const WeftWaitGroup *group = self->groups->pdata[i];
      g_autoptr (GHashTable) stand_ins = g_hash_table_new (NULL, NULL);

      for (guint k = 0; k < group->waits->len; k++)
        add_cause (self, group, ((const WeftWaitTotal *) group->waits->pdata[k])->cause, stand_ins);
    }
  return self;
}

void
weft_catalog_free (WeftCatalog *self)
{
  list_clear (&self->functions);
  list_clear (&self->frames);
  list_clear (&self->stacks);
  list_clear (&self->shapes);
  g_hash_table_unref (self->by_address);
  g_hash_table_unref (self->by_shape);
  g_ptr_array_unref (self->locks);
  g_array_unref (self->causes);
  g_ptr_array_unref (self->groups);
  g_free (self);
}

const GPtrArray *
weft_catalog_locks (const WeftCatalog *self)
{
  return self->locks;
}

int
weft_catalog_lock (const WeftCatalog *self, const WeftLock *lock)
{
  return find_place (self->by_address, lock);
}

int
weft_catalog_thread (const WeftCatalog *self, const WeftThread *thread)
{
  return find_place (self->by_address, thread);
}

static int
add_function (WeftCatalog *self, const WeftFrame *frame)
{
  GString *item = g_string_new ("{");

  take_text (item, "name",
             frame->function != NULL ? weft_frame_short_label (frame)
                                     : weft_function_label (NULL, frame->module));
  take_text (item, "symbol", frame->function != NULL ? weft_text_printable (frame->function) : NULL);
  take_text (item, "module",
             frame->module != NULL ? weft_text_printable (weft_base_name (frame->module)) : NULL);
  g_string_append_printf (item, "\"runtime\":%s}", weft_json_boolean (weft_frame_is_runtime (frame)));
  return list_take (&self->functions, item);
}

static int
add_frame (WeftCatalog *self, const WeftFrame *frame)
{
  const int place = find_place (self->by_address, frame);
  GString *item;

  if (place >= 0)
    return place;
  item = g_string_new ("{");
  take_text (item, "label", weft_frame_short_label (frame));
  take_text (item, "file", frame->file != NULL ? weft_text_printable (frame->file) : NULL);
  g_string_append_printf (item, "\"line\":%u,\"function\":%d}", frame->line, add_function (self, frame));
  return keep_place (self->by_address, frame, list_take (&self->frames, item));
}

int
weft_catalog_stack (WeftCatalog *self, const WeftStack *stack)
{
  const int place = find_place (self->by_address, stack);
  GString *item;

  if (place >= 0 || stack == NULL)
    return place;
  item = g_string_new ("{");
  take_text (item, "site", weft_call_site (stack, SITE_FUNCTIONS));
  g_string_append_printf (item, "\"own\":%u,\"cut\":%s,\"frames\":[", weft_stack_first_own (stack),
                          weft_json_boolean (stack->cut));
  for (guint i = 0; i < stack->n_frames; i++)
    g_string_append_printf (item, "%s%d", i > 0 ? "," : "", add_frame (self, stack->frames[i]));
  return keep_place (self->by_address, stack, list_take (&self->stacks, g_string_append (item, "]}")));
}

static void
describe_wait (WeftCatalog *self, const WeftCause *cause, GString *item)
{
  const WeftWaitGroup *group = find_cause (self, cause).group;
  const gboolean is_stand_in = find_cause (self, cause).stand_in != NULL;
  const WeftLock *lock = !is_stand_in ? weft_locks_find (self->diagnosis->locks, cause) : NULL;

  take_text (item, "what",
             lock != NULL    ? g_strdup (lock->name)
             : group != NULL ? weft_phrase_wait (group)
                             : NULL);
  take_text (item, "site", group != NULL ? g_strdup (group->site) : NULL);
  take_text (item, "kind", cause != NULL ? g_strdup (weft_kind_name (cause->kind)) : NULL);
  take_text (item, "object",
             cause != NULL && (!is_stand_in || group->object != NULL) ? weft_phrase_object (cause) : NULL);
  take_text (item, "purpose",
             g_strdup (weft_purpose_name (weft_waits_purpose (self->diagnosis->waits, cause))));
  g_string_append_printf (item, "\"lock\":%d,\"stack\":%d,", weft_catalog_lock (self, lock),
                          weft_catalog_stack (self, cause != NULL ? cause->stack : NULL));
}

static int
add_shape (WeftCatalog *self, const Shape *shape)
{
  static const WeftStack nowhere;
  const WeftWaker waker = { shape->source, .name = shape->waker_name, .stack = &nowhere };
  GString *item = g_string_new ("{");

  describe_wait (self, shape->cause, item);
  take_text (item, "waker",
             shape->source == WEFT_WAKER_UNKNOWN  ? NULL
             : shape->source == WEFT_WAKER_THREAD ? g_strdup ("another thread")
                                                  : weft_phrase_waker (&waker));
  g_string_append_printf (
      item, "\"wakerStack\":%d,\"state\":%u,\"color\":%u,\"switches\":%s,\"continues\":%s,\"releases\":%s}",
      weft_catalog_stack (self, shape->waker_stack), shape->state, shape->color,
      weft_json_boolean (shape->switched_out), weft_json_boolean (shape->continues),
      weft_json_boolean (shape->releases));
  return list_take (&self->shapes, item);
}

int
weft_catalog_shape (WeftCatalog *self, const WeftSpan *span, WeftStateColor color)
{
  const WeftCause *stand_in = find_cause (self, span->cause).stand_in;
  Shape shape = { stand_in != NULL ? stand_in : span->cause,
                  .source = WEFT_WAKER_UNKNOWN,
                  .state = (guint8) span->state,
                  .color = (guint8) color,
                  .switched_out = span->switched_out != FALSE,
                  .continues = span->continues != FALSE };
  int place;

  if (span->waker != NULL)
    {
      shape.source = (guint8) span->waker->source;
      shape.waker_stack = span->waker->stack;
      shape.waker_name = span->waker->name;
      shape.releases = span->waker->thread != NULL && stand_in == NULL
                       && weft_locks_find (self->diagnosis->locks, span->cause) != NULL
                       && !weft_waker_interrupts (span->waker, span->cause);
    }
  place = find_place (self->by_shape, &shape);
  return place >= 0 ? place
                    : keep_place (self->by_shape, g_memdup2 (&shape, sizeof shape), add_shape (self, &shape));
}

void
weft_catalog_write (const WeftCatalog *self, FILE *out)
{
  list_write (&self->functions, "functions", out);
  list_write (&self->frames, "frames", out);
  list_write (&self->stacks, "stacks", out);
  list_write (&self->shapes, "shapes", out);
}

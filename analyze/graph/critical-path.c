#include "analyze/graph/critical-path.h"

#include "analyze/graph/critical-path-walk.h"
#include "analyze/stacks/profile.h"

typedef struct
{
  WeftCriticalPath shown;
  WeftPathRoute route;
} Path;

/* The path's time in the turns of one shape. */
typedef struct
{
  gint64 running_ns;
  WeftPathWait wait;
  WeftPathWait ready;
} ShapeTotal;

/* The samples of one thread that the walk has yet to pass. */
typedef struct
{
  gint64 latest_ns; /* none of them is later; 0 until they have been looked at */
  guint n_passed;
} SampleCursor;

typedef struct
{
  WeftCriticalPath *path;
  ShapeTotal *shapes;
  SampleCursor *samples; /* by thread index */
  WeftProfile *profile;
  const WeftTurnShape *later; /* of the last wait that the walk met */
  gint64 later_ns;            /* the time in that wait's call */
} Tally;

typedef struct
{
  WeftPathSegment open;
  gint64 to_ns;
  WeftPathSegmentFunc visit;
  gpointer data;
} Visitor;

/* @later_ns has been counted already for the same call. */
static inline void
count_wait (WeftPathWait *total, gint64 from_ns, gint64 to_ns, gint64 later_ns)
{
  if (to_ns <= from_ns)
    return;
  total->count += later_ns == 0;
  total->total_ns += to_ns - from_ns;
  if (to_ns - from_ns + later_ns >= total->max_ns)
    {
      total->max_ns = to_ns - from_ns + later_ns;
      total->max_start_ns = from_ns;
    }
}

static inline void
count_call (Tally *self, WeftPathWait *total, const WeftTurnShape *shape, gint64 from_ns, gint64 to_ns)
{
  const WeftTurnShape *later = self->later;

  if (to_ns <= from_ns)
    return;
  if (later == NULL || !later->continues || later->thread != shape->thread || later->wait != shape->wait)
    self->later_ns = 0;
  count_wait (total, from_ns, to_ns, self->later_ns);
  self->later = shape;
  self->later_ns += to_ns - from_ns;
}

static void
count_samples (Tally *self, const WeftThread *thread, gint64 from_ns, gint64 to_ns)
{
  const GArray *samples = weft_turns_samples (self->path->index, thread);
  SampleCursor *cursor = &self->samples[thread->index];

  for (; samples != NULL && cursor->n_passed < samples->len; cursor->n_passed++)
    {
      const WeftTimedSample *sample =
          &g_array_index (samples, WeftTimedSample, samples->len - 1 - cursor->n_passed);

      cursor->latest_ns = sample->time_ns;
      if (sample->time_ns <= from_ns)
        return;
      if (sample->time_ns <= to_ns)
        {
          weft_profile_add (self->profile, sample->stack);
          self->path->n_samples++;
        }
    }
  cursor->latest_ns = -1;
}

static void
count_step (gpointer data, const WeftTurn *turn, gint64 from_ns, gint64 to_ns)
{
  Tally *self = data;
  ShapeTotal *total = &self->shapes[turn->shape_id];
  const gint64 sample_ns = self->samples[turn->shape->thread->index].latest_ns;

  total->running_ns += MAX (MIN (to_ns, turn->wait_ns) - from_ns, 0);
  count_call (self, &total->wait, turn->shape, MAX (from_ns, turn->wait_ns), MIN (to_ns, turn->ready_ns));
  count_wait (&total->ready, MAX (from_ns, turn->ready_ns), to_ns, 0);
  if (sample_ns == 0 || sample_ns > from_ns)
    count_samples (self, turn->shape->thread, from_ns, to_ns);
}

/* Returns the zeroed or earlier member of @list that @places has for @key. */
static gpointer
find_or_add (GHashTable *places, GPtrArray *list, gconstpointer key, gsize size)
{
  gpointer item = g_hash_table_lookup (places, key);

  if (item == NULL)
    {
      item = g_malloc0 (size);
      g_hash_table_insert (places, (gpointer) key, item);
      g_ptr_array_add (list, item);
    }
  return item;
}

static void
add_time (WeftCriticalPath *self, GHashTable *places, const WeftThread *thread, WeftState state, gint64 ns)
{
  WeftPathThread *total;

  if (ns == 0)
    return;
  total = find_or_add (places, self->threads, thread, sizeof *total);
  total->thread = thread;
  total->total_ns += ns;
  total->state_ns[state] += ns;
  self->state_ns[state] += ns;
  self->outside_ns -= ns;
}

static void
add_wait (WeftCriticalPath *self, GHashTable *places, const WeftThread *thread, const WeftCause *cause,
          const WeftPathWait *part)
{
  WeftPathWait *total;

  if (cause == NULL || part->total_ns == 0)
    return;
  total = find_or_add (places, self->waits, cause, sizeof *total);
  total->cause = cause;
  total->count += part->count;
  total->total_ns += part->total_ns;
  if (part->max_ns > total->max_ns)
    {
      total->thread = thread;
      total->max_ns = part->max_ns;
      total->max_start_ns = part->max_start_ns;
    }
}

static int
compare_threads (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftPathThread *const *) left)->total_ns,
                          (*(WeftPathThread *const *) right)->total_ns);
}

static int
compare_waits (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(WeftPathWait *const *) left)->total_ns,
                          (*(WeftPathWait *const *) right)->total_ns);
}

static void
add_shapes (WeftCriticalPath *self, const ShapeTotal *totals)
{
  g_autoptr (GHashTable) places = g_hash_table_new (NULL, NULL);

  for (guint id = 0; id < weft_turns_n_shapes (self->index); id++)
    {
      const WeftTurnShape *shape = weft_turns_shape (self->index, id);
      const ShapeTotal *total = &totals[id];

      add_time (self, places, shape->thread, WEFT_STATE_RUNNING, total->running_ns);
      add_time (self, places, shape->thread, shape->wait_state, total->wait.total_ns);
      add_time (self, places, shape->thread, WEFT_STATE_READY, total->ready.total_ns);
      add_wait (self, places, shape->thread, shape->wait, &total->wait);
      add_wait (self, places, shape->thread, shape->ready, &total->ready);
    }
  g_ptr_array_sort (self->threads, compare_threads);
  g_ptr_array_sort (self->waits, compare_waits);
}

static WeftCriticalPath *
path_new (const WeftTurns *index, WeftPathRoute route)
{
  const WeftTimeline *timeline = weft_turns_timeline (index);
  Path *path = g_new0 (Path, 1);
  WeftCriticalPath *self = &path->shown;
  g_autofree ShapeTotal *shapes = g_new0 (ShapeTotal, weft_turns_n_shapes (index));
  g_autofree SampleCursor *samples = g_new0 (SampleCursor, weft_timeline_threads (timeline)->len);
  g_autoptr (WeftProfile) profile = weft_profile_new ();

  if (weft_recording_number (weft_timeline_recording (timeline), WEFT_PROPERTY_WAKEUPS) == 0)
    {
      self->lacks_wakes = TRUE;
      route.last = NULL;
    }
  path->route = route;
  self->index = index;
  self->from_ns = route.from_ns;
  self->to_ns = route.to_ns;
  self->outside_ns = route.to_ns - route.from_ns;
  self->threads = g_ptr_array_new_with_free_func (g_free);
  self->waits = g_ptr_array_new_with_free_func (g_free);
  weft_path_walk (index, &route, count_step, &(Tally){ self, shapes, samples, profile });
  add_shapes (self, shapes);
  self->functions = weft_profile_functions (profile);
  return self;
}

WeftCriticalPath *
weft_critical_path_new_within (const WeftCriticalPath *whole, const WeftThread *last, gint64 from_ns,
                               gint64 to_ns)
{
  const WeftTimeline *timeline = weft_turns_timeline (whole->index);
  WeftPathRoute route = { .last = last->selected ? last : NULL };

  route.from_ns = CLAMP (from_ns, weft_timeline_from_ns (timeline), weft_timeline_to_ns (timeline));
  route.to_ns = CLAMP (to_ns, route.from_ns, weft_timeline_to_ns (timeline));
  return path_new (whole->index, route);
}

void
weft_critical_path_free (WeftCriticalPath *self)
{
  if (self == NULL)
    return;
  g_ptr_array_unref (self->threads);
  g_ptr_array_unref (self->waits);
  g_ptr_array_unref (self->functions);
  g_free (self);
}

static void
extend_segment (gpointer data, const WeftTurn *turn, gint64 from_ns, gint64 to_ns)
{
  Visitor *self = data;

  if (from_ns >= self->to_ns)
    return;
  if (self->open.thread != turn->shape->thread)
    {
      if (self->open.thread != NULL)
        self->visit (self->data, &self->open);
      self->open = (WeftPathSegment){ .thread = turn->shape->thread, .to_ns = MIN (to_ns, self->to_ns) };
    }
  self->open.from_ns = from_ns;
}

void
weft_critical_path_visit (const WeftCriticalPath *self, gint64 from_ns, gint64 to_ns,
                          WeftPathSegmentFunc visit, gpointer data)
{
  WeftPathRoute route = ((const Path *) self)->route;
  Visitor visitor = { .to_ns = to_ns, .visit = visit, .data = data };

  route.from_ns = MAX (route.from_ns, from_ns);
  weft_path_walk (self->index, &route, extend_segment, &visitor);
  if (visitor.open.thread != NULL)
    visit (data, &visitor.open);
}

WeftCriticalPath *
weft_critical_path_new (const WeftTurns *turns, const WeftSummary *summary, const WeftWaits *waits)
{
  return path_new (turns, weft_path_route_choose (turns, summary, waits));
}

#include "analyze/stacks/flame.h"

#include "analyze/stacks/call-site.h"
#include "analyze/stacks/profile.h"
#include "trace/util/numbers.h"

#define KEPT_OUTER_ROWS 10

static const WeftFrame no_stack = { .function = "[no stack]" };
static const WeftFrame no_callers = { .function = "[callers unknown]" };
static const WeftFrame no_room = { .function = "[more calls]" };

typedef struct
{
  guint64 n_samples;
  guint n_frames;
  const WeftFrame *frames[WEFT_FLAME_MAX_ROWS]; /* outermost first */
} Path;

typedef struct
{
  WeftFlame *flame;
  GArray *paths;
  GPtrArray *frames; /* of the stack at hand */
} Survey;

static int
compare_frames (const WeftFrame *a, const WeftFrame *b)
{
  const int order = a->function == b->function ? 0 : g_strcmp0 (a->function, b->function);

  return order != 0 || a->module == b->module ? order : g_strcmp0 (a->module, b->module);
}

static int
compare_paths (gconstpointer left, gconstpointer right)
{
  const Path *a = left;
  const Path *b = right;

  for (guint i = 0; i < MIN (a->n_frames, b->n_frames); i++)
    {
      const int order = compare_frames (a->frames[i], b->frames[i]);

      if (order != 0)
        return order;
    }
  return WEFT_DESCENDING (a->n_frames, b->n_frames);
}

static void
add_path (gpointer data, const WeftStack *stack, guint64 n_samples)
{
  const Survey *self = data;
  GPtrArray *frames = self->frames;
  Path path = { n_samples };

  g_ptr_array_set_size (frames, 0);
  if (stack->cut || stack->n_frames == 0)
    g_ptr_array_add (frames, (gpointer) (stack->n_frames == 0 ? &no_stack : &no_callers));
  for (guint i = stack->n_frames; i-- > 0;)
    if (frames->len == 0 || compare_frames (frames->pdata[frames->len - 1], stack->frames[i]) != 0)
      g_ptr_array_add (frames, (gpointer) stack->frames[i]);
  if (frames->len > WEFT_FLAME_MAX_ROWS)
    {
      g_ptr_array_remove_range (frames, KEPT_OUTER_ROWS, frames->len - WEFT_FLAME_MAX_ROWS);
      frames->pdata[KEPT_OUTER_ROWS] = (gpointer) &no_room;
      self->flame->n_shortened += n_samples;
    }
  for (; path.n_frames < frames->len; path.n_frames++)
    path.frames[path.n_frames] = frames->pdata[path.n_frames];
  g_array_append_val (self->paths, path);
  self->flame->n_samples += n_samples;
}

static WeftFlameBox
describe (const WeftFrame *frame)
{
  if (frame == &no_stack || frame == &no_callers || frame == &no_room)
    return (WeftFlameBox){ g_strdup (frame->function), WEFT_FLAME_MISSING };
  return (WeftFlameBox){ weft_function_label (frame->function, frame->module),
                         frame->function == NULL         ? WEFT_FLAME_UNNAMED
                         : weft_frame_is_runtime (frame) ? WEFT_FLAME_RUNTIME
                                                         : WEFT_FLAME_PROGRAM };
}

static gboolean
share_frames (const Path *a, const Path *b, guint row)
{
  for (guint i = row + 1; i-- > 0;)
    if (b->n_frames <= i || compare_frames (a->frames[i], b->frames[i]) != 0)
      return FALSE;
  return TRUE;
}

/* Makes the boxes of one row. A box is no wider than its caller's, so none is left without one. */
static void
add_row (WeftFlame *self, const GArray *paths, guint row, guint64 min_samples, guint *n_rows_shown)
{
  guint64 first = 0;

  for (guint i = 0, end; i < paths->len; i = end)
    {
      const Path *path = &g_array_index (paths, Path, i);
      guint64 n_samples = path->n_samples;

      for (end = i + 1;
           path->n_frames > row && end < paths->len && share_frames (path, path + (end - i), row); end++)
        n_samples += path[end - i].n_samples;
      if (path->n_frames > row && n_samples >= min_samples)
        {
          WeftFlameBox box = describe (path->frames[row]);

          box = (WeftFlameBox){ box.label, box.kind, row, first, n_samples };
          g_array_append_val (self->boxes, box);
          self->n_rows = row + 1;
          for (guint j = i; j < end; j++)
            n_rows_shown[j] = row + 1;
        }
      first += n_samples;
    }
}

static void
add_boxes (WeftFlame *self, const GArray *paths, guint64 min_samples)
{
  g_autofree guint *n_rows_shown = g_new0 (guint, paths->len);

  g_array_set_size (self->boxes, 0);
  self->n_rows = 0;
  self->n_clipped = 0;
  for (guint row = 0; row == self->n_rows && row < WEFT_FLAME_MAX_ROWS; row++)
    add_row (self, paths, row, min_samples, n_rows_shown);
  for (guint i = 0; i < paths->len; i++)
    if (n_rows_shown[i] < g_array_index (paths, Path, i).n_frames)
      self->n_clipped += g_array_index (paths, Path, i).n_samples;
}

static void
clear_box (gpointer box)
{
  g_free (((WeftFlameBox *) box)->label);
}

WeftFlame *
weft_flame_new (const WeftProfile *profile, double min_share, guint max_boxes)
{
  WeftFlame *self = g_new0 (WeftFlame, 1);
  g_autoptr (GArray) paths = g_array_new (FALSE, FALSE, sizeof (Path));
  g_autoptr (GPtrArray) frames = g_ptr_array_new ();
  guint64 min_samples;

  self->boxes = g_array_new (FALSE, FALSE, sizeof (WeftFlameBox));
  g_array_set_clear_func (self->boxes, clear_box);
  weft_profile_foreach (profile, add_path, &(Survey){ self, paths, frames });
  g_array_sort (paths, compare_paths);
  min_samples = (guint64) (min_share * (double) self->n_samples) + 1;
  for (add_boxes (self, paths, min_samples); self->boxes->len > max_boxes;
       add_boxes (self, paths, min_samples))
    min_samples *= 2;
  return self;
}

void
weft_flame_free (WeftFlame *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->boxes);
  g_free (self);
}

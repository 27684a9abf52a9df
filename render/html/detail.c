#include "render/html/detail.h"

#include <inttypes.h>

/* Fine enough for a cell of a billion switches to fit into a page. */
#define N_CELLS 65536
/* With more, the first finding would be left with little. */
#define MAX_FINDINGS 8

/* A cell holds its end and not its start, as a filter's range does. */
struct WeftDetail
{
  gint64 from_ns;
  gint64 to_ns;
  gint64 cell_ns;
  int n_cells;
  guint64 n_entries[N_CELLS];
  int step[N_CELLS]; /* the first cell of its step, or WEFT_NOT_SUMMED */
};

/* One side of the stretch that is kept around a finding. */
typedef struct
{
  int cell;
  int direction;
} Front;

static int
find_cell (const WeftDetail *self, gint64 time_ns)
{
  return (int) ((CLAMP (time_ns, self->from_ns + 1, self->to_ns) - self->from_ns - 1) / self->cell_ns);
}

static gint64
cell_start_ns (const WeftDetail *self, int cell)
{
  return cell < self->n_cells ? self->from_ns + cell * self->cell_ns : self->to_ns;
}

WeftDetail *
weft_detail_new (const WeftTimeline *timeline)
{
  WeftDetail *self = g_new0 (WeftDetail, 1);

  self->from_ns = weft_timeline_from_ns (timeline);
  self->to_ns = weft_timeline_to_ns (timeline);
  self->cell_ns = (self->to_ns - self->from_ns) / N_CELLS + 1;
  self->n_cells = find_cell (self, self->to_ns) + 1;
  for (int cell = 0; cell < self->n_cells; cell++)
    self->step[cell] = WEFT_NOT_SUMMED;
  return self;
}

void
weft_detail_free (WeftDetail *self)
{
  g_free (self);
}

void
weft_detail_count (WeftDetail *self, gint64 end_ns)
{
  self->n_entries[find_cell (self, end_ns)]++;
}

/* Returns whether @front has moved on. It stops at the range's end, another's stretch, or a cell too full. */
static gboolean
advance (WeftDetail *self, Front *front, guint64 *n_left)
{
  if (front->cell < 0 || front->cell >= self->n_cells || self->step[front->cell] == WEFT_NOT_SUMMED
      || self->n_entries[front->cell] > *n_left)
    return FALSE;
  *n_left -= self->n_entries[front->cell];
  self->step[front->cell] = WEFT_NOT_SUMMED;
  front->cell += front->direction;
  return TRUE;
}

void
weft_detail_choose (WeftDetail *self, const GPtrArray *findings, guint64 n_entries, guint n_steps)
{
  const int cells_per_step = (self->n_cells - 1) / (int) n_steps + 1;
  Front fronts[2 * MAX_FINDINGS];
  guint n_fronts = 0;

  for (guint i = 0; i < CLAMP (findings->len, 1, MAX_FINDINGS); i++)
    {
      const WeftFinding *finding = i < findings->len ? findings->pdata[i] : NULL;
      const int middle = finding != NULL && finding->from_ns < finding->to_ns
                             ? find_cell (self, finding->from_ns + (finding->to_ns - finding->from_ns) / 2)
                             : self->n_cells / 2;

      fronts[n_fronts++] = (Front){ middle, 1 };
      fronts[n_fronts++] = (Front){ middle - 1, -1 };
    }
  memset (self->step, 0, sizeof self->step);
  for (gboolean has_grown = TRUE; has_grown;)
    {
      has_grown = FALSE;
      for (guint i = 0; i < n_fronts; i++)
        has_grown |= advance (self, &fronts[i], &n_entries);
    }
  for (int cell = 0; cell < self->n_cells; cell++)
    if (self->step[cell] != WEFT_NOT_SUMMED)
      self->step[cell] =
          cell % cells_per_step == 0 || self->step[cell - 1] == WEFT_NOT_SUMMED ? cell : self->step[cell - 1];
}

gint64
weft_detail_find_step (const WeftDetail *self, gint64 end_ns)
{
  const int step = self->step[find_cell (self, end_ns)];

  return step != WEFT_NOT_SUMMED ? cell_start_ns (self, step) : WEFT_NOT_SUMMED;
}

void
weft_detail_write (const WeftDetail *self, FILE *out)
{
  const char *comma = "";

  fputs ("\"steps\":[", out);
  for (int cell = 0; cell < self->n_cells; cell++)
    if (self->step[cell] != WEFT_NOT_SUMMED
        && (cell + 1 == self->n_cells || self->step[cell + 1] != self->step[cell]))
      {
        fprintf (out, "%s[%" PRId64 ",%" PRId64 "]", comma, cell_start_ns (self, self->step[cell]),
                 cell_start_ns (self, cell + 1));
        comma = ",";
      }
  fputs ("],", out);
}

#include "render/picture/model/rows.h"

#include <string.h>

#include "analyze/findings/diagnosis.h"
#include "analyze/stacks/role.h"
#include "render/picture/model/binner.h"
#include "render/picture/model/row-layout.h"

#define MAX_ROLES 3
#define MIN_VISIBLE_SHARE 0.0005 /* of a row: about eight pixels */

typedef struct
{
  WeftRows *rows;
  const WeftWaits *waits;
  WeftBinner *binner;
  GHashTable *named; /* the WeftSites of the first finding */
} Pass;

typedef struct
{
  const char *name; /* the role, or the very name if all its threads have the same */
  guint n_threads;
} Role;

static void
bin_span (gpointer data, const WeftSpan *span)
{
  const Pass *pass = data;
  WeftRow *row = pass->rows->by_thread[span->index];

  if (weft_binner_add (pass->binner, span, row->bins, row->color_ns) == WEFT_STATE_COLOR_LOCK
      && g_hash_table_contains (pass->named, weft_waits_site (pass->waits, span->cause)))
    row->named_lock_ns += (double) (span->end_ns - span->start_ns);
}

WeftRows *
weft_rows_new (const WeftDiagnosis *diagnosis, WeftRowsDetail detail, int n_columns, GError **error)
{
  return weft_rows_new_until (diagnosis, detail, n_columns, weft_timeline_to_ns (diagnosis->timeline), error);
}

WeftRows *
weft_rows_new_until (const WeftDiagnosis *diagnosis, WeftRowsDetail detail, int n_columns, gint64 to_ns,
                     GError **error)
{
  WeftTimeline *timeline = diagnosis->timeline;
  const gint64 from_ns = weft_timeline_from_ns (timeline);
  g_autoptr (WeftRows) self = g_new0 (WeftRows, 1);
  const WeftFinding *top = weft_top_finding (diagnosis);
  g_autoptr (WeftBinner) binner = weft_binner_new (diagnosis, to_ns - from_ns);
  g_autoptr (GHashTable) named = g_hash_table_new (NULL, NULL);
  Pass pass = { self, diagnosis->waits, binner, named };

  for (guint i = 0; top != NULL && weft_finding_is_contention (top) && i < top->sites->len; i++)
    g_hash_table_add (named, top->sites->pdata[i]);
  self->to_ns = to_ns;
  weft_rows_lay_out (self, diagnosis, detail);
  self->bins = weft_bins_new (from_ns, to_ns, n_columns);
  for (guint i = 0; i < self->n_rows; i++)
    self->row[i].bins = weft_bins_new (from_ns, to_ns, n_columns);
  if (!weft_timeline_run (timeline, &(WeftConsumer){ .span = bin_span, .data = &pass }, 1, error))
    return NULL;
  for (guint i = 0; i < self->n_rows; i++)
    {
      weft_bins_merge (self->bins, self->row[i].bins);
      weft_bins_finish (self->row[i].bins);
      for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
        if (weft_state_color_is_hatched (color)
            || self->row[i].color_ns[color] >= MIN_VISIBLE_SHARE * weft_row_total_ns (&self->row[i]))
          self->color_ns[color] += self->row[i].color_ns[color];
    }
  weft_bins_finish (self->bins);
  return g_steal_pointer (&self);
}

void
weft_rows_free (WeftRows *self)
{
  if (self == NULL)
    return;
  for (guint i = 0; i < self->n_rows; i++)
    {
      g_ptr_array_unref (self->row[i].threads);
      weft_bins_free (self->row[i].bins);
    }
  weft_bins_free (self->bins);
  g_free (self->by_thread);
  g_free (self);
}

double
weft_row_total_ns (const WeftRow *row)
{
  double total_ns = 0;

  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    total_ns += row->color_ns[color];
  return total_ns;
}

static int
compare_roles (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(const Role *const *) left)->n_threads,
                          (*(const Role *const *) right)->n_threads);
}

char *
weft_row_roles (const WeftRow *row)
{
  g_autoptr (GStringChunk) patterns = g_string_chunk_new (256);
  g_autoptr (GHashTable) by_pattern = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) roles = g_ptr_array_new_with_free_func (g_free);
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < row->threads->len; i++)
    {
      const WeftThread *thread = row->threads->pdata[i];
      g_autofree char *own_pattern = weft_role_of_name (thread->role);
      char *pattern = g_string_chunk_insert_const (patterns, own_pattern);
      Role *role = g_hash_table_lookup (by_pattern, pattern);

      if (role == NULL)
        {
          role = g_memdup2 (&(Role){ thread->label }, sizeof (Role));
          g_ptr_array_add (roles, role);
          g_hash_table_insert (by_pattern, pattern, role);
        }
      role->n_threads++;
      if (strcmp (role->name, thread->label) != 0)
        role->name = pattern;
    }
  g_ptr_array_sort (roles, compare_roles);
  for (guint i = 0; i < MIN (roles->len, MAX_ROLES); i++)
    g_string_append_printf (text, "%s%s", i > 0 ? ", " : "", ((const Role *) roles->pdata[i])->name);
  if (roles->len > MAX_ROLES)
    g_string_append (text, ", …");
  return g_string_free (text, FALSE);
}

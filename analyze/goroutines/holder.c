/* A Go mutex has no owner. Its holder is taken to be the goroutine that is past a call at which others wait
 * for it: in the same function, at a later line. That one may have unlocked, so the nearest line wins, and a
 * place where several goroutines are at once is none. */
#include "analyze/goroutines/goroutines.h"
#include "analyze/stacks/call-site.h"
#include "analyze/stacks/shares.h"

typedef struct
{
  const WeftGoQueue *lock;
  GPtrArray *calls; /* the WeftFrames that call Lock */
  gint64 period_ns;
  GHashTable *running; /* by the line: a WeftGoHolder */
  WeftGoHolder best;
  guint best_distance;
} Search;

static void
add_call (gpointer key, gpointer value, gpointer calls)
{
  static const char *const locking[] = { "runtime.", "sync.", "internal/sync.", NULL };
  const WeftStack *stack = ((const WeftGoSite *) key)->stack;

  for (guint i = 0; i < stack->n_frames; i++)
    if (!weft_has_any_prefix (weft_frame_original (stack->frames[i])->function, locking))
      {
        g_ptr_array_add (calls, (gpointer) weft_frame_original (stack->frames[i]));
        return;
      }
}

/* How many lines past a call of Lock @stack is, or 0. */
static guint
measure (const Search *self, const WeftStack *stack, guint *frame)
{
  guint nearest = 0;

  for (guint i = 0; i < stack->n_frames; i++)
    for (guint k = 0; k < MIN (self->calls->len, WEFT_MANY); k++)
      {
        const WeftFrame *call = self->calls->pdata[k];
        const WeftFrame *own = weft_frame_original (stack->frames[i]);

        if (call->function == NULL || own->line <= call->line
            || g_strcmp0 (own->function, call->function) != 0
            || (nearest != 0 && own->line - call->line >= nearest))
          continue;
        nearest = own->line - call->line;
        *frame = i;
      }
  return nearest;
}

static void
consider (Search *self, WeftGoHolder holder)
{
  const guint distance = measure (self, holder.stack, &holder.frame);

  if (distance == 0 || !WEFT_IS (WEFT_MUCH, holder.held_ns, self->lock->contended_ns)
      || !WEFT_IS (WEFT_NEARLY_ALL, self->lock->process->watched_ns, holder.held_ns)
      || (self->best.stack != NULL && distance >= self->best_distance))
    return;
  self->best = holder;
  self->best_distance = distance;
}

static void
add_cpu_samples (gpointer data, const WeftStack *stack, guint64 n_samples)
{
  Search *self = data;
  guint frame = 0;
  const guint distance = measure (self, stack, &frame);
  WeftGoHolder *holder = g_hash_table_lookup (self->running, GUINT_TO_POINTER (distance));

  if (distance == 0)
    return;
  if (holder == NULL)
    g_hash_table_insert (self->running, GUINT_TO_POINTER (distance),
                         holder = g_memdup2 (&(WeftGoHolder){ stack }, sizeof *holder));
  holder->held_ns = weft_add_ns (holder->held_ns, (gint64) MIN ((double) n_samples * (double) self->period_ns,
                                                                (double) (G_MAXINT64 / 2)));
}

static void
consider_running (gpointer distance, gpointer holder, gpointer self)
{
  consider (self, *(const WeftGoHolder *) holder);
}

WeftGoHolder
weft_go_holder_find (const WeftGoroutines *self, const WeftGoQueue *lock, gint64 period_ns)
{
  g_autoptr (GPtrArray) calls = g_ptr_array_new ();
  g_autoptr (GHashTable) running = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  Search search = { lock, calls, period_ns, running };

  g_hash_table_foreach (lock->sites, add_call, calls);
  for (guint i = 0; i < self->sites->len; i++)
    {
      WeftGoSite *site = self->sites->pdata[i];

      if (site->group->process == lock->process && site->purpose != WEFT_PURPOSE_NONE
          && !g_hash_table_contains (lock->sites, site))
        consider (&search, (WeftGoHolder){ site->stack, .site = site, .held_ns = site->total_ns });
    }
  weft_profile_foreach (lock->process->profile, add_cpu_samples, &search);
  g_hash_table_foreach (running, consider_running, &search);
  return search.best;
}

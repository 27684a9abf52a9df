/* Matches the threads of two runs by what they are for. */
#include "analyze/diff/steps.h"
#include "analyze/graph/critical-path.h"
#include "analyze/stacks/call-site.h"
#include "analyze/stacks/role.h"
#include "analyze/waits/locks.h"
#include "trace/util/text.h"

typedef struct
{
  GHashTable *programs[WEFT_N_SIDES]; /* the roles of its processes' names */
  const char *old_name;               /* a program that was renamed between the runs, or NULL */
  const char *new_name;
  GHashTable *by_key;
} Matcher;

static GHashTable *
list_programs (const WeftRun *run)
{
  const GPtrArray *totals = weft_summary_threads (run->diagnosis->summary);
  GHashTable *programs = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; i < totals->len; i++)
    g_hash_table_add (programs,
                      weft_role_of_name (((const WeftThreadTotal *) totals->pdata[i])->thread->process));
  return programs;
}

/* Returns NULL unless exactly one of @programs is not among @others. */
static const char *
find_lone_program (GHashTable *programs, GHashTable *others)
{
  const char *lone = NULL;
  guint n_lone = 0;
  GHashTableIter iter;
  gpointer name;

  g_hash_table_iter_init (&iter, programs);
  while (g_hash_table_iter_next (&iter, &name, NULL))
    if (!g_hash_table_contains (others, name))
      {
        lone = name;
        n_lone++;
      }
  return n_lone == 1 ? lone : NULL;
}

/* The program's outermost frame, or NULL if @stack does not show it. @known keeps the answers. */
static const WeftFrame *
find_start (const WeftStack *stack, GHashTable *known)
{
  gpointer start = NULL;

  if (g_hash_table_lookup_extended (known, stack, NULL, &start))
    return start;
  for (guint i = stack->n_frames; i > 0 && !stack->cut && start == NULL; i--)
    if (!weft_frame_is_runtime (stack->frames[i - 1]))
      start = (gpointer) stack->frames[i - 1];
  g_hash_table_insert (known, (gpointer) stack, start);
  return start;
}

/* Returns: (transfer full): each thread's start frame by its index, NULL where no stack shows it. */
static const WeftFrame **
find_starts (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *threads = weft_timeline_threads (diagnosis->timeline);
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);
  g_autoptr (GHashTable) known = g_hash_table_new (NULL, NULL);
  const WeftFrame **starts = g_new0 (const WeftFrame *, threads->len);

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (starts[wait->thread->index] == NULL)
        starts[wait->thread->index] = find_start (wait->cause->stack, known);
    }
  for (guint i = 0; i < threads->len; i++)
    {
      const GArray *samples = weft_turns_samples (diagnosis->turns, threads->pdata[i]);

      for (guint j = 0; starts[i] == NULL && samples != NULL && j < samples->len; j++)
        starts[i] = find_start (g_array_index (samples, WeftTimedSample, j).stack, known);
    }
  return starts;
}

static char *
name_role (const WeftThread *thread, const WeftFrame *start)
{
  g_autofree char *function = start != NULL ? weft_role_of_frame (start) : NULL;
  g_autofree char *role = weft_role_of_name (thread->name);

  if (thread->tid == thread->pid)
    return g_strdup ("main");
  if (*thread->name != '\0' && !g_str_equal (thread->name, thread->process))
    return weft_text_printable (role);
  return function != NULL ? g_strconcat (function, "()", NULL) : g_strdup ("unnamed");
}

static WeftRoleChange *
find_role (WeftDiff *diff, const Matcher *matcher, const WeftThread *thread, const WeftFrame *start)
{
  g_autofree char *own_program = weft_role_of_name (thread->process);
  g_autofree char *program =
      weft_text_printable (g_strcmp0 (own_program, matcher->old_name) == 0 ? matcher->new_name : own_program);
  g_autofree char *role = name_role (thread, start);
  g_autofree char *key = g_strconcat (program, "\n", role, NULL);
  const gboolean has_several = g_hash_table_size (matcher->programs[WEFT_BEFORE]) > 1
                               || g_hash_table_size (matcher->programs[WEFT_AFTER]) > 1;
  WeftRoleChange *change = g_hash_table_lookup (matcher->by_key, key);

  if (change == NULL)
    {
      change = g_new0 (WeftRoleChange, 1);
      change->name = has_several ? g_strconcat (program, ": ", role, NULL) : g_steal_pointer (&role);
      g_hash_table_insert (matcher->by_key, g_steal_pointer (&key), change);
      g_ptr_array_add (diff->roles, change);
    }
  return change;
}

/* A job lasts from one request to the next. Timers hand out none. */
static double
count_jobs (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  const GPtrArray *waits = weft_waits_of_thread (diagnosis->waits, thread);
  double n_jobs = 0;

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      const WeftSite *site = weft_waits_site (diagnosis->waits, wait->cause);

      if (site != NULL && wait->cause->kind != WEFT_KIND_SLEEP && !wait->cause->hides_tasks
          && (site->purpose == WEFT_PURPOSE_IDLE || weft_cause_listens (wait->cause)))
        n_jobs += (double) wait->count;
    }
  return n_jobs;
}

static void
add_threads (WeftDiff *diff, const Matcher *matcher, WeftSide side)
{
  const WeftDiagnosis *diagnosis = diff->run[side].diagnosis;
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  g_autofree const WeftFrame **starts = find_starts (diagnosis);

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];
      WeftRoleChange *role = find_role (diff, matcher, total->thread, starts[total->thread->index]);

      role->side[side].n_threads++;
      role->side[side].n_jobs += count_jobs (diagnosis, total->thread);
      role->side[side].working_ns =
          weft_add_ns (role->side[side].working_ns, weft_waits_working_ns (diagnosis->waits, total->thread));
      for (WeftState state = 0; state < WEFT_N_STATES; state++)
        role->side[side].state_ns[state] =
            weft_add_ns (role->side[side].state_ns[state], total->state_ns[state]);
    }
}

static int
compare_roles (gconstpointer left, gconstpointer right)
{
  const WeftRoleChange *a = *(WeftRoleChange *const *) left;
  const WeftRoleChange *b = *(WeftRoleChange *const *) right;

  return WEFT_DESCENDING (MAX (a->side[WEFT_BEFORE].working_ns, a->side[WEFT_AFTER].working_ns),
                          MAX (b->side[WEFT_BEFORE].working_ns, b->side[WEFT_AFTER].working_ns));
}

static void
free_role (gpointer role)
{
  g_free (((WeftRoleChange *) role)->name);
  g_free (role);
}

void
weft_diff_match_roles (WeftDiff *self)
{
  g_autoptr (GHashTable) before = list_programs (&self->run[WEFT_BEFORE]);
  g_autoptr (GHashTable) after = list_programs (&self->run[WEFT_AFTER]);
  g_autoptr (GHashTable) by_key = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  const char *new_name = find_lone_program (after, before);
  const Matcher matcher = {
    { before, after }, new_name != NULL ? find_lone_program (before, after) : NULL, new_name, by_key
  };

  self->roles = g_ptr_array_new_with_free_func (free_role);
  for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
    add_threads (self, &matcher, side);
  g_ptr_array_sort (self->roles, compare_roles);
}

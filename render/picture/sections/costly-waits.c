/* The table of the waits that cost the most thread time. */
#include "analyze/findings/diagnosis.h"
#include "analyze/stacks/call-site.h"
#include "analyze/timeline/run-queue.h"
#include "render/picture/sections/listing.h"
#include "render/picture/sections/sections.h"
#include "render/words/findings.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_ROWS 5
#define MIN_SHARE 0.05 /* of the first finding's cost; without one, of the working and the elapsed time */
#define SITE_FUNCTIONS 2
#define FOOTNOTE "Times add up over threads."

static const WeftListingColumn columns[] = {
  { "Costliest waits", WEFT_LISTING_CODE }, { "Total", WEFT_LISTING_COST },
  { "Count", WEFT_LISTING_COUNT },          { "Waiting in", WEFT_LISTING_CODE },
  { "Released by", WEFT_LISTING_CODE },
};

/* With neither locks nor a group it is the time without a CPU. */
typedef struct
{
  gint64 total_ns;
  const WeftFinding *locks;
  const WeftWaitGroup *group;
} Entry;

static char *
with_share (const char *text, gint64 part_ns, gint64 whole_ns)
{
  g_autofree char *share = weft_phrase_percent ((double) part_ns, (double) whole_ns);

  return g_strdup_printf ("%s (%s)", text, share);
}

/* Bare addresses, as of compiled Java, tell a reader nothing. */
static char *
name_site (const WeftStack *stack, guint n_functions)
{
  g_autofree char *site = weft_call_site (stack, n_functions);

  return weft_site_is_nameless (site) ? g_strdup ("unnamed code") : g_steal_pointer (&site);
}

/* A poll or a futex can be any wait at all, so those go by their purpose. */
static char *
name_wait (const WeftWaitGroup *group, WeftStateColor color)
{
  return group->event == NULL
                 && (group->kind == WEFT_KIND_POLL
                     || (group->kind == WEFT_KIND_FUTEX && group->object == NULL))
             ? g_strdup (weft_state_color_words[color].word)
             : weft_phrase_wait (group);
}

static char *
name_locks (const WeftLock *lock, const WeftContention *locks)
{
  g_autofree char *name = name_wait (
      &(WeftWaitGroup){ lock->kind, lock->has_symbol || lock->kind == WEFT_KIND_GIL ? lock->name : NULL,
                        .event = lock->has_event ? lock->name : NULL },
      WEFT_STATE_COLOR_LOCK);
  g_autofree char *n_more = weft_text_count (locks->n_locks - 1);

  return locks->n_locks > 1 ? g_strdup_printf ("%s and %s more", name, n_more) : g_steal_pointer (&name);
}

static void
add_locks (WeftSection *table, const WeftLock *lock, const WeftContention *locks)
{
  const WeftLockSite *first = &g_array_index (lock->sites, WeftLockSite, 0);
  g_autofree char *site = name_site (first->stack, SITE_FUNCTIONS);
  g_autofree char *holder = locks->holder != NULL ? name_site (locks->holder, locks->holder_depth) : NULL;

  weft_listing_take_row (
      table, WEFT_STATE_COLOR_LOCK,
      (char *[]){ name_locks (lock, locks), weft_text_duration (locks->wait_ns),
                  weft_text_count (locks->count),
                  *site != '\0' && lock->sites->len > 1 && locks->n_locks == 1
                      ? with_share (site, first->wait_ns, lock->wait_ns)
                      : g_strdup (site),
                  holder != NULL ? with_share (holder, locks->blamed_ns, locks->wait_ns) : g_strdup ("") });
}

/* Returns: (transfer none): the costliest of the group's waits. */
static const WeftWaitTotal *
find_main_wait (const WeftWaitGroup *group)
{
  const WeftWaitTotal *best = group->waits->pdata[0];

  for (guint i = 1; i < group->waits->len; i++)
    if (((const WeftWaitTotal *) group->waits->pdata[i])->total_ns > best->total_ns)
      best = group->waits->pdata[i];
  return best;
}

static char *
name_releaser (const WeftDiagnosis *diagnosis, const WeftWaitGroup *group, const WeftWaitTotal *wait)
{
  const WeftLastWait *last = weft_waits_last (diagnosis->waits, wait->thread);
  g_autoptr (GPtrArray) unblockers = weft_unblockers_new (group);
  g_autofree char *who = NULL;

  if (last != NULL && last->cause == wait->cause && weft_kind_state (last->cause->kind) == WEFT_STATE_SYNC
      && last->until_ns - last->since_ns > wait->total_ns / 2)
    {
      if (last->owner == NULL)
        return g_strdup ("never released");
      who = weft_phrase_task (last->owner->label, last->owner->tid);
      return g_strconcat (group->kind == WEFT_KIND_JOIN ? "never; waits for "
                          : group->event != NULL        ? "never; blocked by "
                                                        : "never; held by ",
                          who, NULL);
    }
  if (unblockers->len == 0 || weft_cause_is_own_delay (wait->cause))
    return g_strdup ("");
  who = weft_phrase_unblocker (unblockers->pdata[0]);
  return with_share (who, ((const WeftUnblocker *) unblockers->pdata[0])->total_ns, group->total_ns);
}

static void
add_group (WeftSection *table, const WeftDiagnosis *diagnosis, const WeftWaitGroup *group)
{
  const WeftWaitTotal *wait = find_main_wait (group);
  const WeftStateColor color = weft_state_color_of_total (diagnosis, wait);

  weft_listing_take_row (table, color,
                         (char *[]){ name_wait (group, color), weft_text_duration (group->total_ns),
                                     weft_text_count (group->count),
                                     name_site (wait->cause->stack, SITE_FUNCTIONS),
                                     name_releaser (diagnosis, group, wait) });
}

static void
add_ready_time (WeftSection *table, const WeftDiagnosis *diagnosis, gint64 total_ns)
{
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);
  const gint64 *ready_ns = diagnosis->run_queue->total.ready_ns;
  WeftReadyReason main_reason = 0;
  g_autofree char *where = NULL;
  guint64 count = 0;

  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      count += weft_kind_state (wait->cause->kind) == WEFT_STATE_READY ? wait->count : 0;
    }
  for (WeftReadyReason reason = 0; reason < WEFT_N_READY_REASONS; reason++)
    if (ready_ns[reason] > ready_ns[main_reason])
      main_reason = reason;
  where = g_strconcat ("run queue, ", weft_ready_reason_label (main_reason), NULL);
  weft_listing_take_row (table, WEFT_STATE_COLOR_READY,
                         (char *[]){ g_strdup ("ready, no CPU"), weft_text_duration (total_ns),
                                     weft_text_count (count),
                                     with_share (where, ready_ns[main_reason], total_ns), g_strdup ("") });
}

/* Returns: (transfer full): the WeftWaitGroups of the harmful waits that are not for the locks of a finding,
 * which it adds to @contended. */
static GPtrArray *
group_other_waits (const WeftDiagnosis *diagnosis, GPtrArray *contended)
{
  const GPtrArray *all = weft_summary_waits (diagnosis->summary);
  g_autoptr (GHashTable) sites = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) waits = g_ptr_array_new ();

  for (guint i = 0; i < diagnosis->findings->len; i++)
    {
      WeftFinding *finding = diagnosis->findings->pdata[i];

      if (!weft_finding_is_contention (finding))
        continue;
      g_ptr_array_add (contended, finding);
      for (guint k = 0; k < finding->sites->len; k++)
        g_hash_table_add (sites, finding->sites->pdata[k]);
    }
  for (guint i = 0; i < all->len; i++)
    {
      WeftWaitTotal *wait = all->pdata[i];
      const WeftStateColor color = weft_state_color_of_total (diagnosis, wait);

      if (color != WEFT_STATE_COLOR_READY && color != WEFT_STATE_COLOR_IDLE
          && !g_hash_table_contains (sites, weft_waits_site (diagnosis->waits, wait->cause)))
        g_ptr_array_add (waits, wait);
    }
  return weft_wait_groups_new (waits);
}

static int
compare_entries (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING (((const Entry *) left)->total_ns, ((const Entry *) right)->total_ns);
}

static GArray *
rank_entries (const GPtrArray *locks, const GPtrArray *groups, gint64 ready_ns)
{
  GArray *entries = g_array_new (FALSE, FALSE, sizeof (Entry));

  for (guint i = 0; i < locks->len; i++)
    g_array_append_vals (
        entries, &(Entry){ ((const WeftFinding *) locks->pdata[i])->contention.wait_ns, locks->pdata[i] }, 1);
  for (guint i = 0; i < groups->len; i++)
    g_array_append_vals (
        entries, &(Entry){ ((const WeftWaitGroup *) groups->pdata[i])->total_ns, NULL, groups->pdata[i] }, 1);
  g_array_append_vals (entries, &(Entry){ ready_ns }, 1);
  g_array_sort (entries, compare_entries);
  return entries;
}

/* Every program spends some time ready. Alone in the table it would pass for the cause of any trouble. */
static gboolean
is_worth_showing (const WeftDiagnosis *diagnosis, const GArray *entries, double min_ns)
{
  gboolean lacks_cpu = FALSE;

  for (guint i = 0; i < diagnosis->findings->len; i++)
    {
      const WeftFinding *finding = diagnosis->findings->pdata[i];

      lacks_cpu |= weft_finding_lacks_cpu (finding) || finding->kind == WEFT_FINDING_THUNDERING_HERD;
    }
  for (guint i = 0; i < entries->len; i++)
    {
      const Entry *entry = &g_array_index (entries, Entry, i);

      if ((double) entry->total_ns > min_ns && (lacks_cpu || entry->locks != NULL || entry->group != NULL))
        return TRUE;
    }
  return FALSE;
}

WeftSection *
weft_costly_waits_new (const WeftDiagnosis *diagnosis)
{
  const WeftWorkload *workload = diagnosis->workload;
  g_autoptr (GPtrArray) locks = g_ptr_array_new ();
  g_autoptr (GPtrArray) groups = group_other_waits (diagnosis, locks);
  g_autoptr (GArray) entries = rank_entries (locks, groups, workload->state_ns[WEFT_STATE_READY]);
  const WeftFinding *top = weft_top_finding (diagnosis);
  const double min_ns =
      MIN_SHARE
      * (double) (top != NULL ? top->cost_ns
                              : MAX (workload->working_ns, weft_summary_elapsed_ns (diagnosis->summary)));
  gint64 rest_ns = 0;
  g_autofree char *rest = NULL;
  WeftSection *table;

  if (!is_worth_showing (diagnosis, entries, min_ns))
    return NULL;
  table = weft_listing_new (columns, G_N_ELEMENTS (columns));
  for (guint i = 0; i < entries->len; i++)
    {
      const Entry *entry = &g_array_index (entries, Entry, i);

      if (i >= MAX_ROWS || (double) entry->total_ns <= min_ns)
        rest_ns = weft_add_ns (rest_ns, entry->total_ns);
      else if (entry->locks != NULL)
        add_locks (table, entry->locks->lock, &entry->locks->contention);
      else if (entry->group != NULL)
        add_group (table, diagnosis, entry->group);
      else
        add_ready_time (table, diagnosis, entry->total_ns);
    }
  rest = weft_text_duration (rest_ns);
  weft_listing_take_rest (table, (double) rest_ns > min_ns
                                     ? g_strdup_printf (FOOTNOTE " Other waits come to %s.", rest)
                                     : g_strdup (FOOTNOTE));
  return table;
}

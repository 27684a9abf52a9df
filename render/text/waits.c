/* The blocking call tree of each state, and the idle waits in brief. */
#include "analyze/stacks/call-site.h"
#include "analyze/waits/call-tree.h"
#include "render/text/layout.h"
#include "render/text/sections.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_BRANCHES 4
#define MAX_DEPTH 8
#define MAX_UNBLOCKERS 2
#define MIN_BRANCH_SHARE 0.03   /* of its tree */
#define MIN_UNBLOCKER_SHARE 0.1 /* of its wait */
#define MAX_IDLE_WAITS 4
#define MIN_IDLE_SHARE 0.02 /* of the elapsed time */
#define CALLS " → "

typedef struct
{
  GArray *rows;
  guint width;
  gint64 min_ns;
} Tree;

/* Moves @node down for as long as the calls do not fork. Returns: (transfer full): those calls, less as many
 * from the middle as it takes to fit. */
static char *
follow_calls (const WeftCallNode **node, guint width)
{
  const char *first = (*node)->label;
  g_autoptr (GPtrArray) rest = g_ptr_array_new ();
  g_autoptr (GString) tail = g_string_new (NULL);
  guint n_left;

  while ((*node)->waits->len == 0 && (*node)->children->len == 1)
    {
      *node = (*node)->children->pdata[0];
      g_ptr_array_add (rest, (*node)->label);
    }
  for (n_left = rest->len; n_left > 0; n_left--)
    {
      g_autofree char *longer =
          g_strconcat (first, n_left > 1 ? CALLS "…" CALLS : CALLS, rest->pdata[n_left - 1], tail->str, NULL);

      if (tail->len > 0 && weft_layout_measure (longer) > width)
        break;
      g_string_prepend (g_string_prepend (tail, rest->pdata[n_left - 1]), CALLS);
    }
  return g_strconcat (first, n_left > 0 && !g_str_equal (first, "…") ? CALLS "…" : "", tail->str, NULL);
}

static void
add_wait (const Tree *tree, const WeftWaitGroup *group, guint depth)
{
  g_autoptr (GPtrArray) unblockers = weft_unblockers_new (group);
  g_autofree char *wait = weft_phrase_wait (group);
  g_autofree char *waiters = weft_phrase_waiters (group);
  g_autofree char *count = weft_phrase_count (group->count, "wait", "waits");
  g_autofree char *line = weft_call_line (((const WeftWaitTotal *) group->waits->pdata[0])->cause->stack);
  /* The tree has named the function, but in unnamed code only the site tells two waits apart. */
  const char *place = *line == '\0' && strstr (group->site, "+0x") != NULL ? group->site : line;

  weft_tree_take (
      tree->rows, depth, weft_text_duration (group->total_ns),
      g_strdup_printf ("%s%s%s: %s, %s", wait, *place != '\0' ? " at " : "", place, waiters, count));
  for (guint i = 0; i < MIN (unblockers->len, MAX_UNBLOCKERS); i++)
    {
      const WeftUnblocker *unblocker = unblockers->pdata[i];
      g_autofree char *percent = weft_phrase_percent ((double) unblocker->total_ns, (double) group->total_ns);
      g_autofree char *who = weft_phrase_unblocker (unblocker);

      if ((double) unblocker->total_ns >= (double) group->total_ns * MIN_UNBLOCKER_SHARE)
        weft_tree_take (tree->rows, depth + 1, NULL, g_strdup_printf ("%s ended by %s", percent, who));
    }
}

static void
/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_DEPTH deep */
add_branches (const Tree *tree, const WeftCallNode *node, guint depth)
{
  g_autoptr (GPtrArray) groups = weft_wait_groups_new (node->waits);
  guint n_left = groups->len + node->children->len;
  gint64 left_ns = node->total_ns;

  for (guint i = 0; i < MIN (groups->len, MAX_BRANCHES); i++)
    {
      const WeftWaitGroup *group = groups->pdata[i];

      if (group->total_ns < tree->min_ns && (i > 0 || node->children->len > 0))
        break;
      add_wait (tree, group, depth);
      left_ns -= group->total_ns;
      n_left--;
    }
  for (guint i = 0; i < MIN (node->children->len, MAX_BRANCHES) && depth < MAX_DEPTH; i++)
    {
      const WeftCallNode *child = node->children->pdata[i];
      char *calls;

      if (child->total_ns < tree->min_ns)
        break;
      calls = follow_calls (&child, tree->width - WEFT_TREE_INDENT (depth));
      weft_tree_take (tree->rows, depth, weft_text_duration (child->total_ns), calls);
      add_branches (tree, child, depth + 1);
      left_ns -= MIN (left_ns, child->total_ns);
      n_left--;
    }
  if (n_left > 0)
    weft_tree_take (tree->rows, depth, weft_text_duration (left_ns),
                    weft_phrase_count (n_left, "more place", "more places"));
}

static void
add_state (const WeftReport *report, WeftState state)
{
  const GPtrArray *all = report->workload->harmful_waits;
  const gint64 total_ns = report->workload->state_ns[state];
  g_autoptr (GPtrArray) waits = g_ptr_array_new ();
  g_autoptr (GArray) rows = weft_tree_new ();
  g_autoptr (WeftCallNode) root = NULL;
  g_autofree char *total = weft_text_duration (total_ns);
  g_autofree char *percent = weft_phrase_percent ((double) total_ns, (double) report->workload->working_ns);

  for (guint i = 0; i < all->len; i++)
    if (weft_kind_state (((const WeftWaitTotal *) all->pdata[i])->cause->kind) == state)
      g_ptr_array_add (waits, all->pdata[i]);
  root = weft_call_tree_new (waits);
  add_branches (&(Tree){ rows, report->document->width, (gint64) ((double) total_ns * MIN_BRANCH_SHARE) },
                root, 0);
  weft_document_add (report->document, WEFT_PROSE_HEADING, "Waits in state %s: %s, %s of the working time",
                     weft_state_name (state), total, percent);
  report->document->form->tree (report->document, rows);
}

static void
add_idle_waits (const WeftReport *report)
{
  const WeftDocument *document = report->document;
  g_autoptr (GPtrArray) groups = weft_wait_groups_new (report->workload->idle_waits);
  g_autoptr (WeftTable) table = weft_table_new ("rll");
  guint n_shown = 0;

  weft_table_add_headings (table, (const char *const[]){ "time", "who", "in", NULL });
  for (; n_shown < MIN (groups->len, MAX_IDLE_WAITS); n_shown++)
    {
      const WeftWaitGroup *group = groups->pdata[n_shown];

      if ((double) group->total_ns
          < (double) weft_summary_elapsed_ns (report->diagnosis->summary) * MIN_IDLE_SHARE)
        break;
      weft_table_take (table, weft_text_duration (group->total_ns));
      weft_table_take (table, weft_phrase_waiters (group));
      weft_table_take (table, weft_phrase_wait_at (group));
    }
  if (n_shown == 0)
    return;
  weft_document_add (document, WEFT_PROSE_HEADING, "Idle waits");
  document->form->table (document, table);
  weft_document_add_remainder (document, groups->len - n_shown, "smaller one", "smaller ones");
}

void
weft_report_add_waits (const WeftReport *report)
{
  const gint64 *state_ns = report->workload->state_ns;
  WeftState order[WEFT_N_STATES];

  weft_states_sort (state_ns, order);
  for (guint i = 0; i < WEFT_N_STATES && !weft_report_is_small (report, state_ns[order[i]]); i++)
    if (order[i] != WEFT_STATE_RUNNING && order[i] != WEFT_STATE_READY)
      add_state (report, order[i]);
  add_idle_waits (report);
}

#include "render/html/tables.h"

#include "analyze/findings/diagnosis.h"
#include "analyze/graph/critical-path.h"
#include "analyze/markers/calls.h"
#include "analyze/stacks/call-site.h"
#include "render/html/sheet.h"
#include "render/text/sections.h"
#include "render/words/findings.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define SITE_FUNCTIONS 2
#define MAX_CYCLE_LINKS 64
#define MAX_CALLED 200
#define HEADINGS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void
add_site (WeftTable *table, const char *verb, const WeftStack *stack, gint64 part_ns, gint64 whole_ns)
{
  g_autofree char *site = weft_call_site (stack, SITE_FUNCTIONS);
  g_autofree char *percent = weft_phrase_percent ((double) part_ns, (double) whole_ns);

  weft_sheet_add_stack (table, stack, "%s %s %s", percent, verb, *site != '\0' ? site : "unknown code");
}

static void
add_finding (WeftTable *table, gconstpointer item, gconstpointer data G_GNUC_UNUSED)
{
  const WeftFinding *finding = item;
  const guint n_links = finding->cycle != NULL ? finding->cycle->len : 0;
  g_autofree char *window = weft_phrase_window (finding->from_ns, finding->to_ns);

  weft_table_take (table, weft_text_duration (finding->cost_ns));
  weft_table_take (table, weft_finding_message (finding));
  if (finding->from_ns < finding->to_ns)
    weft_table_take_note (table, g_strdup_printf ("It shows best with %s", window));
  for (guint i = 0; i < MIN (n_links, MAX_CYCLE_LINKS); i++)
    {
      const WeftCycleLink *link = &g_array_index (finding->cycle, WeftCycleLink, i);
      g_autofree char *text = weft_deadlock_phrase_link (link, FALSE);

      weft_sheet_add_stack (table, link->cause->stack, "%s", text);
    }
  if (n_links > MAX_CYCLE_LINKS)
    weft_table_take_note (table,
                          weft_phrase_count (n_links - MAX_CYCLE_LINKS, "more thread", "more threads"));
}

static void
add_thread (WeftTable *table, gconstpointer item, gconstpointer data G_GNUC_UNUSED)
{
  const WeftThreadTotal *total = item;

  weft_table_take (table, weft_phrase_task (total->thread->label, total->thread->tid));
  weft_table_take (table, weft_phrase_task (total->thread->process_label, total->thread->pid));
  weft_table_take (table, weft_text_duration (total->end_ns - total->start_ns));
  weft_table_take (table, weft_text_duration (total->state_ns[WEFT_STATE_RUNNING]));
  weft_table_take (table, weft_text_count (total->n_switches));
  weft_table_take (table, weft_phrase_states (total->state_ns));
}

static void
add_lock (WeftTable *table, gconstpointer item, gconstpointer data G_GNUC_UNUSED)
{
  const WeftLock *lock = item;
  g_autofree char *handoff = weft_phrase_percent ((double) lock->handoff_ns, (double) lock->wait_ns);

  weft_report_begin_lock_row (table, lock, TRUE);
  for (guint i = 0; i < MIN (lock->holders->len, WEFT_SHEET_MAX_NOTES); i++)
    {
      const WeftLockHolder *holder = &g_array_index (lock->holders, WeftLockHolder, i);

      add_site (table, "held by", holder->stack, holder->blamed_ns, lock->wait_ns);
    }
  weft_sheet_count_notes (table, lock->holders->len, "more holder", "more holders");
  if (lock->handoff_ns > 0)
    weft_table_take_note (table, g_strdup_printf ("%s while the next holder was waking up", handoff));
  for (guint i = 0; i < MIN (lock->sites->len, WEFT_SHEET_MAX_NOTES); i++)
    {
      const WeftLockSite *site = &g_array_index (lock->sites, WeftLockSite, i);

      add_site (table, "waited for in", site->stack, site->wait_ns, lock->wait_ns);
    }
  weft_sheet_count_notes (table, lock->sites->len, "more place", "more places");
}

static void
add_path_wait (WeftTable *table, gconstpointer item, gconstpointer data)
{
  const WeftPathWait *wait = item;
  const WeftCriticalPath *path = data;
  g_autofree char *object = weft_text_printable (wait->cause->object != NULL ? wait->cause->object : "");

  weft_table_take (table, weft_text_duration (wait->total_ns));
  weft_table_take (table, g_strdup_printf ("%s %s", weft_kind_name (wait->cause->kind), object));
  weft_table_take (table, weft_text_count (wait->count));
  add_site (table, "of the path, in", wait->cause->stack, wait->total_ns, path->to_ns - path->from_ns);
}

/* One note for each stack that the group's threads waited in. */
static void
add_wait_stacks (WeftTable *table, const WeftWaitGroup *group)
{
  g_autoptr (GHashTable) places = g_hash_table_new (weft_stack_hash, weft_stack_equal);
  g_autofree WeftLockSite *sites = g_new0 (WeftLockSite, group->waits->len);
  guint n_sites = 0;

  for (guint i = 0; i < group->waits->len; i++)
    {
      const WeftWaitTotal *wait = group->waits->pdata[i];
      WeftLockSite *site = g_hash_table_lookup (places, wait->cause->stack);

      if (site == NULL)
        {
          site = &sites[n_sites++];
          site->stack = wait->cause->stack;
          g_hash_table_insert (places, (gpointer) site->stack, site);
        }
      site->wait_ns = weft_add_ns (site->wait_ns, wait->total_ns);
    }
  for (guint i = 0; i < MIN (n_sites, WEFT_SHEET_MAX_NOTES); i++)
    add_site (table, "waited in", sites[i].stack, sites[i].wait_ns, group->total_ns);
  weft_sheet_count_notes (table, n_sites, "more stack", "more stacks");
}

static void
add_wait (WeftTable *table, gconstpointer item, gconstpointer data G_GNUC_UNUSED)
{
  const WeftWaitGroup *group = item;
  g_autoptr (GPtrArray) unblockers = weft_unblockers_new (group);

  weft_table_take (table, weft_text_duration (group->total_ns));
  weft_table_take (table, weft_phrase_wait (group));
  weft_table_take (table, weft_phrase_waiters (group));
  weft_table_take (table, weft_text_count (group->count));
  weft_table_take (table, weft_text_duration (group->max_ns));
  add_wait_stacks (table, group);
  for (guint i = 0; i < MIN (unblockers->len, WEFT_SHEET_MAX_NOTES); i++)
    {
      const WeftUnblocker *unblocker = unblockers->pdata[i];
      g_autofree char *percent = weft_phrase_percent ((double) unblocker->total_ns, (double) group->total_ns);
      g_autofree char *who = weft_phrase_unblocker (unblocker);

      weft_sheet_add_stack (table, unblocker->waker->stack, "%s ended by %s", percent, who);
    }
  weft_sheet_count_notes (table, unblockers->len, "more waker", "more wakers");
}

static void
add_function (WeftTable *table, gconstpointer item, gconstpointer data)
{
  const WeftFunctionTotal *function = item;
  const double n_samples = (double) weft_summary_samples_due (data);

  weft_table_take (table, weft_text_count (function->self_samples));
  weft_table_take (table, weft_phrase_percent ((double) function->self_samples, n_samples));
  weft_table_take (table, weft_phrase_percent ((double) function->total_samples, n_samples));
  weft_table_take (table, weft_phrase_function (function));
  weft_table_take (table,
                   weft_text_printable (function->module != NULL ? weft_base_name (function->module) : "-"));
}

static void
print_section (const WeftDocument *document, const char *heading, const WeftSheet *sheet,
               const GPtrArray *items, gconstpointer data)
{
  if (items->len > 0)
    weft_document_add (document, WEFT_PROSE_HEADING, "%s", heading);
  weft_sheet_print (sheet, items, data, document);
}

static int
compare_threads (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(const WeftThreadTotal *const *) left)->state_ns[WEFT_STATE_RUNNING],
                          (*(const WeftThreadTotal *const *) right)->state_ns[WEFT_STATE_RUNNING]);
}

static void
print_threads (const WeftDocument *document, const WeftSummary *summary)
{
  const WeftSheet sheet = { "llrrrl", HEADINGS ("thread", "process", "life", "running", "switches", "spent"),
                            "more thread", "more threads", add_thread };
  g_autoptr (GPtrArray) threads = g_ptr_array_new ();

  g_ptr_array_extend (threads, (GPtrArray *) weft_summary_threads (summary), NULL, NULL);
  g_ptr_array_sort (threads, compare_threads);
  print_section (document, "Threads, the busiest first", &sheet, threads, NULL);
}

static void
print_path (const WeftDocument *document, const WeftCriticalPath *path)
{
  const WeftSheet threads = { "rrll", HEADINGS ("share", "time", "thread", "spent"), "more thread",
                              "more threads", weft_report_add_path_row };
  const WeftSheet waits = { "rlr", HEADINGS ("time", "wait on the path", "waits"), "more wait", "more waits",
                            add_path_wait };
  g_autofree char *outside = weft_text_duration (path->outside_ns);

  weft_document_add (document, WEFT_PROSE_HEADING, "Critical path");
  if (path->lacks_wakes)
    {
      weft_document_add (document, WEFT_PROSE_PARAGRAPH, "%s", WEFT_PHRASE_NO_PATH);
      return;
    }
  weft_sheet_print (&threads, path->threads, path, document);
  if (path->outside_ns > 0)
    weft_document_add (document, WEFT_PROSE_PARAGRAPH,
                       "%s is before these threads began or after they ended.", outside);
  weft_sheet_print (&waits, path->waits, path, document);
}

static void
print_waits (const WeftDocument *document, const char *heading, const GPtrArray *waits)
{
  const WeftSheet sheet = { "rllrr", HEADINGS ("waited", "for", "who", "waits", "longest"), "more wait",
                            "more waits", add_wait };
  g_autoptr (GPtrArray) groups = weft_wait_groups_new (waits);

  print_section (document, heading, &sheet, groups, NULL);
}

void
weft_html_add_tables (const WeftDiagnosis *diagnosis, const WeftDocument *document)
{
  const WeftSheet findings = { "rl", HEADINGS ("cost", "finding"), "more finding", "more findings",
                               add_finding };
  const WeftSheet locks = { "rlrrrrrr",
                            HEADINGS ("waited", "lock", "waits", "median", "p90", "p99", "longest", "queue"),
                            "more lock", "more locks", add_lock };
  const WeftSheet functions = { "rrrll", HEADINGS ("samples", "self", "total", "function", "module"),
                                "more function", "more functions", add_function };
  const WeftWorkload *workload = diagnosis->workload;
  g_autofree char *samples = weft_phrase_samples (diagnosis->summary);
  g_autofree char *sampled = g_strconcat ("Functions, of ", samples, NULL);
  const WeftReport report = { document, diagnosis, workload };

  if (weft_diagnosis_has_calls (diagnosis))
    weft_report_add_calls (document, diagnosis, WEFT_PROSE_HEADING, MAX_CALLED);
  print_section (document, "Findings", &findings, diagnosis->findings, NULL);
  weft_report_add_slow_spans (&report, NULL);
  weft_report_add_marks (&report);
  print_section (document, "Locks", &locks, weft_locks_list (diagnosis->locks), NULL);
  print_waits (document, "Waits", workload->harmful_waits);
  weft_report_add_run_queue (&report);
  weft_report_add_events (&report);
  print_path (document, diagnosis->path);
  print_waits (document, "Idle waits", workload->idle_waits);
  print_threads (document, diagnosis->summary);
  print_section (document, weft_summary_is_of_samples (diagnosis->summary) ? sampled : "Functions",
                 &functions, weft_summary_functions (diagnosis->summary), diagnosis->summary);
}

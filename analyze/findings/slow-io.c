/* Waits for files that make up much of the critical path. */
#include "analyze/findings/flow.h"

#include "analyze/waits/locks.h"
#include "render/words/phrases.h"

#define MIN_SHARE 0.3
#define MANY_CALLS 50
#define SMALL_CALL_NS (5 * WEFT_NS_PER_MS)
#define CALLS_SHOWN 12

/* A read of a device, such as a keyboard, can be a wait for work. */
static gboolean
is_slow_io (const WeftCause *cause)
{
  return weft_kind_is_disk (cause->kind)
         && (cause->kind != WEFT_KIND_FILE || cause->object == NULL
             || !g_str_has_prefix (cause->object, "/dev/"));
}

static const char *
choose_advice (WeftKind kind, gboolean many_small)
{
  if (kind == WEFT_KIND_PAGE_FAULT)
    return "Read the pages ahead with madvise (MADV_WILLNEED) or MAP_POPULATE, or give the program more "
           "memory.";
  if (kind == WEFT_KIND_FSYNC)
    return many_small
               ? "Flush once for a batch of writes, or leave flushing to a thread that nothing waits for."
               : "Start writing back earlier with sync_file_range, or flush on a thread that nothing "
                 "waits for.";
  return many_small ? "Move more data in each call, or keep several requests in flight."
                    : "Overlap the transfers with other work, or move less data.";
}

/* The threads on the path that wait for a disk, and all their time in such waits. */
static void
add_threads (const WeftDiagnosis *diagnosis, WeftFinding *finding)
{
  const GPtrArray *waits = weft_summary_waits (diagnosis->summary);
  g_autoptr (GHashTable) on_path = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) listed = g_hash_table_new (NULL, NULL);
  const gint64 least_ns = weft_findings_elapsed_ns (diagnosis) / 100;

  for (guint i = 0; i < diagnosis->path->waits->len; i++)
    g_hash_table_add (on_path, (gpointer) ((const WeftPathWait *) diagnosis->path->waits->pdata[i])->cause);
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitTotal *wait = waits->pdata[i];

      if (!g_hash_table_contains (on_path, wait->cause) || !is_slow_io (wait->cause))
        continue;
      finding->cost_ns = weft_add_ns (finding->cost_ns, wait->total_ns);
      if ((finding->threads->len == 0 || wait->total_ns >= least_ns)
          && g_hash_table_add (listed, (gpointer) wait->thread))
        g_ptr_array_add (finding->threads, (gpointer) wait->thread);
    }
}

static void
report (WeftDiagnosis *diagnosis, const WeftPathWait *top, const WeftPathWait *all)
{
  const gint64 mean_ns = all->total_ns / (gint64) all->count;
  const gboolean many_small = all->count >= MANY_CALLS && mean_ns < SMALL_CALL_NS;
  const gint64 margin_ns = MAX (top->max_ns / 4, many_small ? mean_ns * CALLS_SHOWN / 2 : 0);
  WeftFinding *finding = weft_findings_add (diagnosis, WEFT_FINDING_SLOW_IO, top->max_start_ns - margin_ns,
                                            weft_add_ns (top->max_start_ns + top->max_ns, margin_ns));
  g_autofree char *share =
      weft_phrase_percent ((double) all->total_ns, (double) weft_findings_elapsed_ns (diagnosis));
  g_autofree char *what =
      weft_phrase_wait (&(WeftWaitGroup){ .kind = top->cause->kind, .object = top->cause->object });
  g_autofree char *site = weft_phrase_in_site (top->cause->stack);
  g_autofree char *count = weft_phrase_count (all->count, "wait", "waits");
  g_autofree char *mean = weft_text_duration (mean_ns);
  g_autofree char *total = weft_text_duration (all->total_ns);
  g_autofree char *top_total = weft_text_duration (top->total_ns);
  const char *pattern = many_small                ? "many short waits"
                        : all->count < MANY_CALLS ? "a few long waits"
                                                  : "many long waits";

  add_threads (diagnosis, finding);
  finding->object = weft_phrase_object (top->cause);
  finding->headline = g_strdup_printf ("%s of the elapsed time goes on %s for %s", share, pattern,
                                       top->cause->kind == WEFT_KIND_PAGE_FAULT ? "page faults" : "files");
  g_ptr_array_add (finding->details,
                   g_strdup_printf ("The critical path spends %s in %s, %s on average.", total, count, mean));
  g_ptr_array_add (finding->details,
                   g_strdup_printf ("The costliest is %s%s, with %s.", what, site, top_total));
  finding->advice = g_strdup (choose_advice (top->cause->kind, many_small));
}

static gboolean
conclude (G_GNUC_UNUSED gpointer state, WeftDiagnosis *diagnosis, G_GNUC_UNUSED GError **error)
{
  const WeftCriticalPath *path = diagnosis->path;
  const WeftPathWait *top = NULL;
  WeftPathWait all = { 0 };
  gint64 idle_ns = 0;

  for (guint i = 0; i < path->waits->len; i++)
    {
      const WeftPathWait *wait = path->waits->pdata[i];

      if (is_slow_io (wait->cause))
        {
          top = top != NULL ? top : wait;
          all.count += wait->count;
          all.total_ns += wait->total_ns;
        }
      else if (weft_locks_is_idle (diagnosis->locks, wait->thread, wait->cause))
        idle_ns += wait->total_ns;
    }
  /* A thread that rests between its writes is keeping up with them. */
  if (top != NULL && all.total_ns >= WEFT_FINDINGS_FLOOR_NS && idle_ns < all.total_ns / 2
      && (double) all.total_ns >= MIN_SHARE * (double) weft_findings_elapsed_ns (diagnosis))
    report (diagnosis, top, &all);
  return TRUE;
}

const WeftAnalysis weft_slow_io_analysis = { .conclude = conclude };

/* The page for a bug report. */
#include "analyze/markers/calls.h"
#include "render/picture/sections/cycle.h"
#include "render/picture/sections/evidence.h"
#include "render/picture/sections/sections.h"
#include "render/picture/views/views.h"

static WeftPage *
begin_page (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas)
{
  g_autoptr (WeftVerdict) verdict = weft_verdict_new (diagnosis);
  WeftPage *page = weft_page_new (canvas, verdict->title);

  weft_page_add (page, weft_header_new (diagnosis, canvas));
  if (weft_summary_is_of_samples (diagnosis->summary))
    weft_page_add (page, weft_leading_functions_new (diagnosis->summary));
  if (weft_diagnosis_has_calls (diagnosis))
    weft_page_add (page, weft_called_functions_new (diagnosis));
  weft_page_add (page, weft_banner_new (verdict, diagnosis->findings, canvas));
  return page;
}

/* Whether the answer lies in the code that runs rather than in what threads wait for. */
static gboolean
is_about_cpu_time (const WeftDiagnosis *diagnosis)
{
  const WeftFinding *top = weft_top_finding (diagnosis);

  if (top == NULL)
    return weft_limit_is_healthy (diagnosis->limit.kind);
  return top->kind == WEFT_FINDING_SPINNING || weft_finding_lacks_cpu (top) || top->hot.stack != NULL
         || (top->go_site != NULL && top->go.consumer != NULL);
}

static void
add_if_any (WeftPage *page, WeftSection *section)
{
  if (section != NULL)
    weft_page_add (page, section);
}

/* Who waits for whom, where that is the verdict; or NULL. */
static WeftSection *
new_graph (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas)
{
  const WeftFinding *top = weft_top_finding (diagnosis);
  g_autoptr (GArray) chain = weft_standstill_chain (diagnosis);

  if (top != NULL && top->chain != NULL)
    return weft_cycle_new (top, top->chain, canvas);
  return chain != NULL && g_array_index (chain, WeftWaitLink, 0).tie != WEFT_TIE_NONE
             ? weft_cycle_new (NULL, chain, canvas)
             : NULL;
}

/* Whether nothing happens that a chart could show. */
static gboolean
is_still_throughout (const WeftDiagnosis *diagnosis)
{
  const WeftFinding *top = weft_top_finding (diagnosis);

  return (top != NULL ? top->deadlock.since_ns <= weft_timeline_from_ns (diagnosis->timeline)
                      : diagnosis->limit.part_ns >= diagnosis->limit.whole_ns)
         && !WEFT_IS (WEFT_LITTLE, weft_summary_total (diagnosis->summary)->state_ns[WEFT_STATE_RUNNING],
                      weft_diagnosis_elapsed_ns (diagnosis));
}

static WeftPage *
lay_out (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas, GError **error)
{
  WeftRows *rows = weft_rows_new (diagnosis, WEFT_ROWS_BRIEF, canvas->plot_width, error);
  g_autoptr (GError) zoom_error = NULL;
  WeftSection *evidence = rows != NULL ? weft_evidence_new (diagnosis, canvas, &zoom_error) : NULL;
  WeftSection *graph;
  WeftSection *lanes;
  double color_ns[WEFT_N_STATE_COLORS];
  WeftPage *page;
  const WeftCloseup *zoom = weft_evidence_closeup (evidence);

  if (rows == NULL)
    return NULL;
  if (zoom_error != NULL)
    {
      g_propagate_error (error, g_steal_pointer (&zoom_error));
      weft_rows_free (rows);
      return NULL;
    }
  page = begin_page (diagnosis, canvas);
  graph = new_graph (diagnosis, canvas);
  add_if_any (page, graph);
  if (graph != NULL && is_still_throughout (diagnosis))
    {
      weft_rows_free (rows);
      add_if_any (page, weft_costly_waits_new (diagnosis));
      weft_page_add (page, weft_footer_new (diagnosis, canvas));
      return page;
    }
  memcpy (color_ns, rows->color_ns, sizeof color_ns);
  add_if_any (page, weft_goroutine_lanes_new (diagnosis, canvas, color_ns));
  lanes = weft_lanes_new (diagnosis, rows, canvas);
  if (zoom != NULL)
    weft_lanes_box (lanes, zoom->from_ns, zoom->to_ns);
  /* The load of one busy thread would only repeat its lane. */
  if (graph == NULL && diagnosis->workload->busy_threads->len > 1)
    add_if_any (page, weft_load_new (diagnosis->timeline, rows->bins));
  weft_page_add (page, lanes);
  weft_page_add (page, weft_legend_new (color_ns, zoom, canvas));
  weft_page_add (page, weft_lanes_note_new (lanes, canvas));
  if (weft_summary_is_of_samples (diagnosis->summary))
    add_if_any (page, weft_flame_graph_new (diagnosis->summary, canvas));
  add_if_any (page, evidence);

  if (is_about_cpu_time (diagnosis) && !weft_diagnosis_has_calls (diagnosis)
      && !weft_summary_is_of_samples (diagnosis->summary))
    add_if_any (page, weft_hot_functions_new (diagnosis));
  add_if_any (page, weft_costly_waits_new (diagnosis));
  weft_page_add (page, weft_footer_new (diagnosis, canvas));
  return page;
}

const WeftView weft_report_view = { "report", lay_out };

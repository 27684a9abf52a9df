/* Peers that wait at a barrier or join for the slowest. */
#include "analyze/findings/uneven.h"

#include "render/words/phrases.h"

#define MIN_LOST_SHARE 0.2

static gboolean
is_uneven (const WeftDiagnosis *diagnosis, const WeftImbalance *found)
{
  return found->peers != NULL && found->lost_ns >= WEFT_FINDINGS_FLOOR_NS
         && (double) found->lost_ns >= MIN_LOST_SHARE * found->whole_ns
         && found->slowest_ns >= MIN_LOST_SHARE * (double) weft_findings_elapsed_ns (diagnosis);
}

static void
report (WeftDiagnosis *diagnosis, const WeftImbalance *found)
{
  const gint64 margin_ns = (found->to_ns - found->from_ns) / 4;
  const gboolean joined = found->cause->kind == WEFT_KIND_JOIN;
  WeftFinding *finding = weft_findings_add (diagnosis, WEFT_FINDING_UNEVEN_WORK, found->from_ns - margin_ns,
                                            weft_add_ns (found->to_ns, margin_ns));
  g_autofree char *name = weft_phrase_threads (found->peers->pdata[0], 1);
  g_autofree char *peers = weft_phrase_count (found->peers->len, "thread", "threads");
  g_autofree char *lost = weft_text_duration (found->lost_ns);
  g_autofree char *slowest = weft_text_duration ((gint64) (found->slowest_ns / (double) found->n_rounds));
  g_autofree char *others = weft_text_duration ((gint64) (found->others_ns / (double) found->n_rounds));
  g_autofree char *work = weft_flow_name_work (diagnosis, found->peers->pdata[0]);
  g_autofree char *site = weft_phrase_in_site (found->cause->stack);
  g_autofree char *n_led = weft_text_count (found->n_led);
  g_autofree char *n_rounds = weft_text_count (found->n_rounds);
  g_autofree char *how_often = found->n_rounds == 1 ? g_strdup ("")
                               : joined             ? g_strdup_printf (" in the worst of %s rounds", n_rounds)
                                        : g_strdup_printf (" in %s of %s rounds", n_led, n_rounds);

  g_ptr_array_extend (finding->threads, found->peers, NULL, NULL);
  finding->cost_ns = found->lost_ns;
  finding->object = joined ? NULL : weft_phrase_object (found->cause);
  finding->headline =
      g_strdup_printf ("%s lose %s to the slowest of them at a %s", peers, lost, joined ? "join" : "barrier");
  g_ptr_array_add (finding->details,
                   g_strdup_printf ("Before the %s%s, the slowest works %s and the others %s on average.",
                                    joined ? "join" : "barrier", site, slowest, others));
  g_ptr_array_add (finding->details,
                   g_strdup_printf ("%s is the slowest%s%s%s.", name, how_often,
                                    *work != '\0' ? "; it runs" : "", work + (*work != '\0')));
  finding->advice =
      g_strdup ("Split the work more evenly, or into smaller pieces that threads take from a shared queue.");
}

static gboolean
conclude (G_GNUC_UNUSED gpointer state, WeftDiagnosis *diagnosis, G_GNUC_UNUSED GError **error)
{
  /* With every CPU busy, an even split would end no sooner. */
  if (weft_findings_is_out_of_cpu (diagnosis))
    return TRUE;

  WeftImbalance found[] = { weft_imbalance_at_barrier (diagnosis), weft_imbalance_at_join (diagnosis) };

  for (guint i = 0; i < G_N_ELEMENTS (found); i++)
    {
      if (is_uneven (diagnosis, &found[i]))
        report (diagnosis, &found[i]);
      g_clear_pointer (&found[i].peers, g_ptr_array_unref);
    }
  return TRUE;
}

const WeftAnalysis weft_uneven_work_analysis = { .conclude = conclude };

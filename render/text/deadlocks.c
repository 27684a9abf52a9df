/* Each thread of a deadlock or a hang, with its lock, that lock's owner and its whole stack. */
#include "analyze/stacks/call-site.h"
#include "render/text/sections.h"
#include "render/words/findings.h"
#include "trace/util/text.h"

#define MAX_LINKS 64
#define MAX_FRAMES 24

static char *
phrase_frame (const WeftFrame *frame)
{
  g_autofree char *label = weft_frame_label (frame);
  g_autofree char *file = NULL;

  if (frame->file == NULL || frame->line == 0)
    return g_steal_pointer (&label);
  file = weft_text_printable (weft_base_name (frame->file));
  return g_strdup_printf ("%s %s:%u", label, file, frame->line);
}

static void
add_link (const WeftDocument *document, const WeftWaitLink *link)
{
  const WeftStack *stack = link->cause->stack;
  g_autofree char *text = weft_link_phrase (link, FALSE);
  g_autoptr (GArray) rows = weft_tree_new ();

  for (guint i = 0; i < MIN (stack->n_frames, MAX_FRAMES); i++)
    weft_tree_take (rows, 0, g_strdup_printf ("#%u", i), phrase_frame (stack->frames[i]));
  if (stack->cut || stack->n_frames > MAX_FRAMES)
    weft_tree_take (rows, 0, NULL, g_strdup ("…"));
  weft_document_add (document, WEFT_PROSE_PARAGRAPH, "%s:", text);
  document->form->tree (document, rows);
}

void
weft_report_add_deadlocks (const WeftReport *report)
{
  for (guint i = 0; i < report->diagnosis->findings->len; i++)
    {
      const WeftFinding *finding = report->diagnosis->findings->pdata[i];
      const GArray *links = finding->chain;

      if (links == NULL)
        continue;
      weft_document_add (report->document, WEFT_PROSE_HEADING,
                         finding->kind == WEFT_FINDING_DEADLOCK ? "Deadlocked threads" : "Hung threads");
      for (guint k = 0; k < MIN (links->len, MAX_LINKS); k++)
        add_link (report->document, &g_array_index (links, WeftWaitLink, k));
      weft_document_add_remainder (report->document, links->len - MIN (links->len, MAX_LINKS), "more thread",
                                   "more threads");
    }
}

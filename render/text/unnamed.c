#include "analyze/stacks/call-site.h"
#include "render/text/sections.h"
#include "trace/util/text.h"

/* Of the samples, or of the waiting time. */
#define MIN_SHARE 0.25

static gboolean
could_be_named (const WeftFrame *frame)
{
  return frame->function == NULL && frame->build_id != NULL && !weft_frame_is_runtime (frame);
}

/* Each of these two returns the module with the costliest unnamed code, if there is much in all. */
static const char *
find_in_samples (const WeftSummary *summary)
{
  const GPtrArray *functions = weft_summary_functions (summary);
  const char *module = NULL;
  double n_samples = 0;

  for (guint i = functions->len; i-- > 0;)
    {
      const WeftFunctionTotal *total = functions->pdata[i];

      if (could_be_named (&(WeftFrame){ total->function, total->module, total->build_id }))
        {
          module = total->module;
          n_samples += (double) total->self_samples;
        }
    }
  return n_samples > MIN_SHARE * (double) weft_summary_total (summary)->n_samples ? module : NULL;
}

static const char *
find_in_waits (const WeftSummary *summary)
{
  const GPtrArray *waits = weft_summary_waits (summary);
  const char *module = NULL;
  double unnamed_ns = 0;
  double total_ns = 0;

  for (guint i = waits->len; i-- > 0;)
    {
      const WeftWaitTotal *wait = waits->pdata[i];
      const WeftStack *stack = wait->cause->stack;
      guint own = weft_stack_first_own (stack);

      total_ns += stack->n_frames > 0 ? (double) wait->total_ns : 0;
      if (own < stack->n_frames && could_be_named (stack->frames[own]))
        {
          module = stack->frames[own]->module;
          unnamed_ns += (double) wait->total_ns;
        }
    }
  return unnamed_ns > MIN_SHARE * total_ns ? module : NULL;
}

void
weft_report_add_unnamed (const WeftReport *report, const char *path)
{
  const char *sampled = find_in_samples (report->diagnosis->summary);
  const char *module = sampled != NULL ? sampled : find_in_waits (report->diagnosis->summary);
  g_autofree char *name = module != NULL ? weft_text_printable (weft_base_name (module)) : NULL;

  if (name == NULL)
    return;
  weft_document_add (report->document, WEFT_PROSE_HEADING, "Names");
  weft_document_add (
      report->document, WEFT_PROSE_PARAGRAPH,
      "Much of the code has no names, as in %s. Add them from its unstripped binary or debug file:", name);
  weft_document_add (report->document, WEFT_PROSE_COMMAND, "weft symbolize %s --symbol-path DIR", path);
}

/* The marks of the JSON report, and its groups of spans. */
#include <inttypes.h>

#include "analyze/markers/slow-spans.h"
#include "render/json/items.h"

static void
write_mark (WeftJson *self, const WeftMark *mark)
{
  fprintf (self->out, "{\"start_ns\":%" PRId64 ",\"end_ns\":%" PRId64 ",\"tid\":%d,\"id\":%d,",
           mark->start_ns, mark->end_ns, mark->thread != NULL ? mark->thread->tid : 0, mark->id);
  /* Every text may be another, so only one that is its family's own is worth keeping. */
  if (g_str_equal (mark->text, mark->family->pattern))
    fprintf (self->out, "\"text\":%s,", weft_json_text (self, mark->family->pattern));
  else
    weft_json_write_member (self->out, "text", mark->text);
  fprintf (self->out,
           "\"kind\":\"%s\",\"series\":%s,\"category\":%u,\"importance\":%d,\"depth\":%u,\"cut\":%s}",
           weft_mark_kind_name (mark->kind), weft_json_text (self, mark->family->series), mark->category,
           mark->importance, mark->depth, weft_json_boolean (mark->cut));
}

void
weft_json_write_marks (WeftJson *self, const WeftMarks *marks)
{
  const GArray *list = weft_marks_list (marks);

  fputs (",\n  \"marks\": [", self->out);
  for (guint i = 0; i < list->len; i++)
    {
      fputs (i > 0 ? ",\n    " : "\n    ", self->out);
      write_mark (self, &g_array_index (list, WeftMark, i));
    }
  fprintf (self->out, "%s],\n  \"lost_marks\": %" PRIu64, list->len > 0 ? "\n  " : "",
           weft_marks_n_lost (marks));
}

static void
write_span (WeftJson *self, const char *name, const WeftSpanStates *span, gboolean with_states)
{
  const WeftMark *mark = span->mark;

  fprintf (self->out, ",\"%s\":{\"start_ns\":%" PRId64 ",\"end_ns\":%" PRId64 ",\"tid\":%d,\"text\":%s", name,
           mark->start_ns, mark->end_ns, mark->thread->tid, weft_json_text (self, mark->text));
  if (with_states)
    {
      fputc (',', self->out);
      weft_json_write_states (self->out, span->state_ns);
    }
  fputc ('}', self->out);
}

static void
write_span_wait (WeftJson *self, const WeftSpanWait *wait)
{
  const WeftCause *cause = wait->cause;

  if (cause == NULL)
    {
      fputs ("null", self->out);
      return;
    }
  fprintf (self->out, "{\"state\":\"%s\",\"kind\":\"%s\",\"object\":%s,",
           weft_state_name (weft_kind_state (cause->kind)), weft_kind_name (cause->kind),
           weft_json_text (self, cause->object));
  fprintf (self->out, "\"count\":%" PRIu64 ",\"total_ns\":%" PRId64 ",\"median_ns\":%" PRId64 ",",
           wait->count, wait->total_ns, wait->median_ns);
  weft_json_write_stack (self, cause->stack);
  fputs (",\"waker\":", self->out);
  if (wait->waker.source != WEFT_WAKER_UNKNOWN)
    weft_json_write_waker (self, &(WeftWakerTotal){ wait->waker, 1, wait->max_ns });
  else
    fputs ("null", self->out);
  fputc ('}', self->out);
}

void
weft_json_write_span_group (WeftJson *self, gconstpointer item)
{
  const WeftSpanGroup *group = item;

  fprintf (self->out, "{\"name\":%s,\"series\":%s,\"count\":%u,\"total_ns\":%" PRId64,
           weft_json_text (self, group->name), weft_json_text (self, group->slowest.mark->family->series),
           group->count, group->total_ns);
  write_span (self, "median", &group->median, group->path != NULL);
  write_span (self, "slowest", &group->slowest, group->path != NULL);
  if (group->path != NULL)
    {
      fputs (",\"wait\":", self->out);
      write_span_wait (self, &group->wait);
      weft_json_write_inner_list (self, "critical_path", group->path->threads, weft_json_write_path_thread);
      weft_json_write_inner_list (self, "functions", group->path->functions, weft_json_write_function);
    }
  fputc ('}', self->out);
}

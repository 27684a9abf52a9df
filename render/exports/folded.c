/* One line for each stack, as flamegraph.pl and speedscope read them. */
#include <inttypes.h>

#include "analyze/stacks/call-site.h"
#include "analyze/timeline/summary.h"
#include "render/exports/exports.h"
#include "render/exports/stack-times.h"
#include "trace/util/text.h"

/* Takes @name, which is printable. */
static void
take_frame (GString *line, char *name)
{
  g_autoptr (GString) frame = g_string_new (*g_strstrip (name) != '\0' ? name : "(no name)");

  g_string_replace (frame, ";", "\\x3b", 0);
  g_string_append_printf (line, "%s%s", line->len > 0 ? ";" : "", frame->str);
  g_free (name);
}

/* flamegraph.pl reads a line that ends in two numbers as a difference of two profiles. */
static void
hide_final_number (GString *line)
{
  char *space = strrchr (line->str, ' ');

  if (space != NULL && space[1 + strspn (space + 1, G_CSET_DIGITS ".")] == '\0')
    *space = '_';
}

static char *
fold (const WeftStackTime *time)
{
  GString *line = g_string_new (NULL);

  take_frame (line, weft_text_printable (time->thread->process));
  take_frame (line, weft_stack_time_owner (time));
  take_frame (line, g_strdup_printf ("[%s]", weft_state_name (time->state)));
  if (time->stack != NULL && time->stack->cut)
    take_frame (line, g_strdup ("[cut]"));
  for (guint i = time->stack != NULL ? time->stack->n_frames : 0; i > 0; i--)
    take_frame (line, weft_frame_label (time->stack->frames[i - 1]));
  if (time->note != NULL)
    take_frame (line, g_strdup (time->note));
  if (time->cause != NULL)
    {
      g_autofree char *wait = weft_export_name_wait (time->cause);

      take_frame (line, g_strdup_printf ("[%s]", wait));
    }
  hide_final_number (line);
  return g_string_free (line, FALSE);
}

static int
compare_lines (gconstpointer left, gconstpointer right, gpointer data)
{
  return strcmp (left, right);
}

static gboolean
print_line (gpointer line, gpointer time_ns, gpointer out)
{
  fprintf (out, "%s %" PRId64 "\n", (const char *) line, *(const gint64 *) time_ns);
  return FALSE;
}

static gboolean
write_folded (WeftTimeline *timeline, FILE *out, GError **error)
{
  g_autoptr (WeftGoroutines) goroutines = weft_goroutines_new (timeline, error);
  g_autoptr (GArray) times = goroutines != NULL ? weft_stack_times_new (timeline, goroutines, error) : NULL;
  g_autoptr (GTree) lines = g_tree_new_full (compare_lines, NULL, g_free, NULL);

  if (times == NULL)
    return FALSE;
  for (guint i = 0; i < times->len; i++)
    {
      WeftStackTime *time = &g_array_index (times, WeftStackTime, i);
      g_autofree char *line = fold (time);
      gint64 *sum_ns = g_tree_lookup (lines, line);

      if (sum_ns != NULL)
        *sum_ns = weft_add_ns (*sum_ns, time->time_ns);
      else
        g_tree_insert (lines, g_steal_pointer (&line), &time->time_ns);
    }
  g_tree_foreach (lines, print_line, out);
  return TRUE;
}

const WeftExport weft_folded_export = { "folded", FALSE, write_folded };

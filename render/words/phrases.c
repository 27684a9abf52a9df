#include "render/words/phrases.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/stacks/call-site.h"
#include "analyze/timeline/overhead.h"
#include "trace/sampling.h"
#include "trace/util/text.h"

#define MIN_STATED_CPUS 0.005
#define MIN_TELLING_SAMPLES 100
#define MIN_UNNAMED_SHARE 0.2

#define MAX_MARK_CHARACTERS 80
#define MIN_ABSENCE_NS (10 * WEFT_NS_PER_MS) /* less is only the start or the end of a recording */

char *
weft_phrase_count (guint64 count, const char *singular, const char *plural)
{
  g_autofree char *number = weft_text_count (count);

  return g_strconcat (number, " ", count == 1 ? singular : plural, NULL);
}

char *
weft_phrase_percent (double part, double whole)
{
  const double percent = whole > 0 ? 100 * part / whole : 0;

  if (percent > 0 && percent < 1)
    return g_strdup ("<1%");
  if (percent > 99 && part < whole)
    return g_strdup (">99%");
  return g_strdup_printf ("%.0f%%", percent);
}

char *
weft_phrase_mean_cpus (double n_cpus)
{
  return n_cpus < MIN_STATED_CPUS ? g_strdup ("under 0.01") : g_strdup_printf ("%.2f", n_cpus);
}

char *
weft_phrase_busy_cpus (const WeftSummary *summary)
{
  const WeftRecording *recording = weft_timeline_recording (weft_summary_timeline (summary));
  const WeftCoverage *coverage = weft_summary_coverage (summary);
  const gint64 *state_ns = weft_summary_total (summary)->state_ns;
  const gint64 range_ns = weft_summary_elapsed_ns (summary);
  const gint64 unseen_ns = weft_add_ns (state_ns[WEFT_STATE_UNKNOWN], coverage->hidden_ns);
  const double n_busy = (double) state_ns[WEFT_STATE_RUNNING] / (double) range_ns;
  g_autofree char *busy = weft_phrase_mean_cpus (n_busy);
  g_autofree char *cpus =
      weft_phrase_count ((guint64) weft_recording_number (recording, WEFT_PROPERTY_CPUS), "CPU", "CPUs");

  if (unseen_ns <= range_ns / 200 && coverage->watched_ns > 0)
    return g_strdup_printf ("%s of %s busy", busy, cpus);
  return n_busy < MIN_STATED_CPUS ? g_strdup_printf ("an unknown share of %s busy", cpus)
                                  : g_strdup_printf ("at least %s of %s busy", busy, cpus);
}

char *
weft_phrase_overview (const WeftSummary *summary)
{
  const WeftThreadTotal *total = weft_summary_total (summary);
  g_autofree char *duration = weft_text_duration (total->end_ns - total->start_ns);
  g_autofree char *threads = weft_phrase_count (weft_summary_threads (summary)->len, "thread", "threads");
  g_autofree char *switches = weft_phrase_count (total->n_switches, "switch", "switches");
  g_autofree char *cpus = weft_phrase_busy_cpus (summary);

  return g_strdup_printf ("%s, %s, %s, %s", duration, threads, switches, cpus);
}

char *
weft_phrase_states (const gint64 *state_ns)
{
  GString *text = g_string_new (NULL);
  WeftState order[WEFT_N_STATES];
  double whole = 0;

  for (WeftState state = 0; state < WEFT_N_STATES; state++)
    whole += (double) state_ns[state];
  weft_states_sort (state_ns, order);
  for (guint i = 0; i < WEFT_N_STATES && (i == 0 || (double) state_ns[order[i]] > whole / 100); i++)
    {
      g_autofree char *percent = weft_phrase_percent ((double) state_ns[order[i]], whole);

      g_string_append_printf (text, "%s%s %s", i > 0 ? ", " : "", percent, weft_state_name (order[i]));
    }
  return g_string_free (text, FALSE);
}

char *
weft_phrase_window (gint64 from_ns, gint64 to_ns)
{
  gint64 step_ns = WEFT_NS_PER_S / 10;
  int n_decimals = 1;

  for (; step_ns > 1 && step_ns > (to_ns - from_ns) / 20; step_ns /= 10)
    n_decimals++;
  to_ns += step_ns - 1;
  return g_strdup_printf ("--from %" PRId64 ".%0*" PRId64 "s --to %" PRId64 ".%0*" PRId64 "s",
                          from_ns / WEFT_NS_PER_S, n_decimals, from_ns % WEFT_NS_PER_S / step_ns,
                          to_ns / WEFT_NS_PER_S, n_decimals, to_ns % WEFT_NS_PER_S / step_ns);
}

char *
weft_phrase_loss (const WeftSummary *summary)
{
  const guint64 n_lost = weft_recording_n_lost (weft_timeline_recording (weft_summary_timeline (summary)));
  g_autofree char *events = weft_phrase_count (n_lost, "event", "events");

  return n_lost > 0
             ? g_strdup_printf ("The recording lost %s; the time around the loss counts as unknown.", events)
             : NULL;
}

char *
weft_phrase_coverage (const WeftSummary *summary)
{
  const WeftCoverage *coverage = weft_summary_coverage (summary);
  const gint64 least_ns = coverage->watched_ns / 100;
  const gboolean was_paused = coverage->paused_ns > least_ns;
  const gboolean was_absent = coverage->absent_ns > MAX (least_ns, MIN_ABSENCE_NS);
  g_autofree char *paused = weft_text_duration (coverage->paused_ns);
  g_autofree char *absent = weft_text_duration (coverage->absent_ns);
  g_autofree char *watched = weft_text_duration (coverage->watched_ns);
  GString *text;

  if (!was_paused && !was_absent)
    return NULL;
  text = g_string_new (NULL);
  if (was_paused)
    g_string_printf (text, "Recording was paused for %s", paused);
  if (was_absent)
    g_string_append_printf (text, "%s process was attached for %s", was_paused ? " and no" : "No", absent);
  if (coverage->watched_ns > 0)
    g_string_append_printf (text, "; the verdict and the busy CPUs count only the other %s", watched);
  return g_string_free (g_string_append_c (text, '.'), FALSE);
}

char *
weft_phrase_overhead (const WeftSummary *summary)
{
  const WeftRecording *recording = weft_timeline_recording (weft_summary_timeline (summary));
  const gboolean is_bpf = g_str_equal (weft_recording_text (recording, WEFT_PROPERTY_ENGINE), "bpf");
  g_autofree char *rate = NULL;

  if (!weft_overhead_is_notable (summary))
    return NULL;
  rate = weft_text_count ((guint64) ((double) weft_summary_total (summary)->n_switches * WEFT_NS_PER_S
                                     / (double) weft_summary_elapsed_ns (summary)));
  return g_strdup_printf ("Recording probably slowed the program by over a tenth, at %s switches a second, "
                          "so its short waits and turns look longer than they are.%s",
                          rate, is_bpf ? "" : " The bpf engine costs less.");
}

GPtrArray *
weft_phrase_limits (const WeftSummary *summary)
{
  const GPtrArray *own = weft_recording_limits (weft_timeline_recording (weft_summary_timeline (summary)));
  GPtrArray *limits = g_ptr_array_new_with_free_func (g_free);
  char *overhead = weft_phrase_overhead (summary);

  if (overhead != NULL)
    g_ptr_array_add (limits, overhead);
  for (guint i = 0; i < own->len; i++)
    g_ptr_array_add (limits, g_strdup (own->pdata[i]));
  return limits;
}

char *
weft_phrase_mark (const char *text, const char *series)
{
  g_autofree char *whole = g_strconcat (series != NULL ? series : "", series != NULL ? ": " : "",
                                        *text != '\0' ? text : "(no text)", NULL);
  g_autofree char *printable = weft_text_printable (whole);

  if (g_utf8_strlen (printable, -1) <= MAX_MARK_CHARACTERS)
    return g_steal_pointer (&printable);
  *g_utf8_offset_to_pointer (printable, MAX_MARK_CHARACTERS - 1) = '\0';
  return g_strconcat (printable, "…", NULL);
}

char *
weft_phrase_wait (const WeftWaitGroup *group)
{
  g_autofree char *object = weft_text_printable (group->object != NULL ? group->object : "");

  if (weft_kind_state (group->kind) == WEFT_STATE_READY)
    return g_strdup_printf ("no CPU (%s)", weft_kind_name (group->kind));
  if (group->event != NULL)
    {
      g_autofree char *event = weft_text_printable (group->event);

      return *object == '/' ? g_strconcat (event, " ", object, NULL) : g_steal_pointer (&event);
    }
  if (group->kind == WEFT_KIND_OTHER && *object == '\0')
    return g_strdup ("other or unknown reason");
  if (g_ascii_strcasecmp (object, weft_kind_name (group->kind)) == 0)
    return g_steal_pointer (&object);
  /* As in "pipe:[1234]". */
  if (g_str_has_prefix (object, weft_kind_name (group->kind))
      && object[strlen (weft_kind_name (group->kind))] == ':')
    return g_steal_pointer (&object);
  return g_strchomp (g_strconcat (weft_kind_name (group->kind), " ", object, NULL));
}

char *
weft_phrase_wait_at (const WeftWaitGroup *group)
{
  g_autofree char *wait = weft_phrase_wait (group);

  return g_strconcat (wait, *group->site != '\0' ? " in " : "", group->site, NULL);
}

char *
weft_phrase_task (const char *name, int tid)
{
  g_autofree char *printable = weft_text_printable (name);

  return tid != 0 ? g_strdup_printf ("%s (%d)", printable, tid) : g_steal_pointer (&printable);
}

char *
weft_phrase_threads (const WeftThread *first, guint n_threads)
{
  return n_threads > 1 ? weft_phrase_count (n_threads, "thread", "threads")
                       : weft_phrase_task (first->label, first->tid);
}

char *
weft_phrase_waiters (const WeftWaitGroup *group)
{
  return weft_phrase_threads (group->thread, group->n_threads);
}

char *
weft_phrase_waker (const WeftWaker *waker)
{
  const char *name = waker->thread != NULL ? waker->thread->label : waker->name;
  g_autofree char *task = weft_phrase_task (name != NULL ? name : "another process", waker->tid);
  g_autofree char *site = weft_call_site (waker->stack, 2);

  if (waker->source == WEFT_WAKER_INTERRUPT)
    return g_strdup ("an interrupt");
  return g_strconcat (task, *site != '\0' ? " in " : "", site, NULL);
}

char *
weft_phrase_unblocker (const WeftUnblocker *unblocker)
{
  const WeftWaker *waker = unblocker->waker;

  if (unblocker->timeout)
    return g_strdup ("a timeout");
  if (!unblocker->several)
    return weft_phrase_waker (waker);
  if (*unblocker->site != '\0')
    return g_strdup (unblocker->site);
  return g_strdup (waker->source == WEFT_WAKER_THREAD ? "several threads" : "other processes");
}

char *
weft_phrase_functions (const GPtrArray *functions, guint64 n_samples, guint max_functions)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < MIN (functions->len, max_functions); i++)
    {
      const WeftFunctionTotal *function = functions->pdata[i];
      g_autofree char *name = weft_phrase_function (function);
      g_autofree char *percent = weft_phrase_percent ((double) function->self_samples, (double) n_samples);

      if (i == 0 || function->self_samples > n_samples / 20)
        g_string_append_printf (text, "%s%s (%s)", i > 0 ? ", " : "", name, percent);
    }
  return g_string_free (text, FALSE);
}

char *
weft_phrase_function (const WeftFunctionTotal *function)
{
  return weft_function_label (function->function, function->module);
}

char *
weft_phrase_samples (const WeftSummary *summary)
{
  const WeftSampling sampling =
      weft_sampling_read (weft_timeline_recording (weft_summary_timeline (summary)));
  g_autofree char *count = weft_phrase_count (weft_summary_total (summary)->n_samples, "sample", "samples");
  g_autofree char *period = weft_sampling_describe (&sampling);

  return sampling.period != 0 ? g_strconcat (count, ", one every ", period, NULL) : g_steal_pointer (&count);
}

char *
weft_phrase_unsampled (const WeftSummary *summary)
{
  const guint64 n_due = weft_summary_samples_due (summary);
  const guint64 n_missing = n_due - weft_summary_total (summary)->n_samples;
  g_autofree char *share = weft_phrase_percent ((double) n_missing, (double) n_due);

  return n_missing > 0 ? g_strdup_printf (
             "%s of the CPU time has no samples; time in the kernel gets them only with sudo.", share)
                       : NULL;
}

char *
weft_phrase_sample_advice (const WeftSummary *summary)
{
  const GPtrArray *functions = weft_summary_functions (summary);
  const guint64 n_samples = weft_summary_total (summary)->n_samples;

  if (weft_summary_samples_due (summary) > n_samples)
    return weft_phrase_unsampled (summary);
  if (n_samples == 0)
    return g_strdup ("No thread got as far as one sample. Record for longer, or sample more often.");
  /* A sample of every event is an exact count. */
  if (n_samples < MIN_TELLING_SAMPLES
      && weft_sampling_read (weft_timeline_recording (weft_summary_timeline (summary))).period != 1)
    return g_strdup ("That is too few samples to trust. Record for longer, or sample more often.");
  for (guint i = 0; i < functions->len; i++)
    {
      const WeftFunctionTotal *function = functions->pdata[i];
      g_autofree char *module = NULL;

      if (function->function != NULL || function->module == NULL || *function->module == '['
          || (double) function->self_samples < MIN_UNNAMED_SHARE * (double) n_samples)
        continue;
      module = weft_text_printable (weft_base_name (function->module));
      return g_strdup_printf ("For names in %s, install its debug symbols (a -dbgsym or -debuginfo package) "
                              "or find its unstripped build, and run `weft symbolize`.",
                              module);
    }
  return NULL;
}

char *
weft_phrase_object (const WeftCause *cause)
{
  return cause->object != NULL ? weft_text_printable (cause->object) : NULL;
}

char *
weft_phrase_in_site (const WeftStack *stack)
{
  g_autofree char *site = weft_call_site (stack, 1);

  return g_strconcat (*site != '\0' ? " in " : "", site, NULL);
}

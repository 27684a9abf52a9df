#include "analyze/timeline/timeline.h"

#include "analyze/timeline/cores.h"
#include "analyze/timeline/dispatch.h"
#include "analyze/timeline/thread-table.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

#define MAX_THREADS_NAMED 6

struct WeftTimeline
{
  WeftRecording *recording;
  GPtrArray *threads;
  WeftCauses *causes;
  WeftCores *cores;
  gint64 from_ns;
  gint64 to_ns;
  gboolean uses_builtin_rules;
  WeftWatcher watcher;
  GError *refusal; /* of the run at hand */
};

static gboolean
set_range (WeftTimeline *self, const WeftFilter *filter, GError **error)
{
  const gint64 duration_ns = weft_recording_duration_ns (self->recording);
  g_autofree char *duration = weft_text_duration (duration_ns);
  g_autofree char *from = weft_text_duration (filter->from_ns);
  g_autofree char *to = weft_text_duration (filter->to_ns);

  self->from_ns = MAX (filter->from_ns, 0);
  self->to_ns = MIN (filter->to_ns, duration_ns);
  if (duration_ns == 0)
    return weft_fail (error, WEFT_ERROR_CORRUPT, "the recording ends before it holds any time; record again");
  if (self->from_ns >= duration_ns)
    return weft_fail (error, WEFT_ERROR_USAGE, "--from %s is not before the end: the recording lasts %s",
                      from, duration);
  if (self->from_ns >= self->to_ns)
    return weft_fail (
        error, WEFT_ERROR_USAGE,
        "--to %s is not after --from %s; both count from the start of the recording, which lasts %s", to,
        from, duration);
  return TRUE;
}

static gboolean
lived_in_range (const WeftTimeline *self, const WeftThread *thread)
{
  return (thread->start_ns < self->to_ns && thread->end_ns > self->from_ns)
         || weft_range_holds (self->from_ns, self->to_ns, thread->end_ns);
}

static gboolean
fail_with_threads (const WeftTimeline *self, GError **error)
{
  g_autoptr (GHashTable) named = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GString) list = g_string_new (NULL);
  guint n_others = 0;

  for (guint i = 0; i < self->threads->len; i++)
    {
      const WeftThread *thread = self->threads->pdata[i];

      if (!lived_in_range (self, thread))
        continue;
      if (g_hash_table_size (named) < MAX_THREADS_NAMED && g_hash_table_add (named, (gpointer) thread->label))
        g_string_append_printf (list, "%s%s (tid %d, pid %d)", list->len > 0 ? ", " : "", thread->label,
                                thread->tid, thread->pid);
      else
        n_others++;
    }
  if (list->len == 0)
    return weft_fail (error, WEFT_ERROR_USAGE, "no thread lived in that time range; widen --from and --to");
  if (n_others > 0)
    g_string_append_printf (list, " and %u more", n_others);
  return weft_fail (error, WEFT_ERROR_USAGE, "no thread matches the filter; there is %s", list->str);
}

static gboolean
select_threads (WeftTimeline *self, const WeftFilter *filter, GError **error)
{
  const WeftDictionary *dictionary = weft_recording_dictionary (self->recording);
  gboolean any = FALSE;

  if (self->threads->len == 0)
    return weft_fail (error, WEFT_ERROR_CORRUPT, "the recording holds no thread; record again");
  for (guint i = 0; i < self->threads->len; i++)
    {
      WeftThread *thread = self->threads->pdata[i];

      thread->selected = lived_in_range (self, thread)
                         && (weft_filter_accepts (filter, thread->pid, thread->tid,
                                                  weft_dictionary_original (dictionary, thread->name))
                             || weft_filter_accepts (filter, thread->pid, thread->tid,
                                                     weft_dictionary_original (dictionary, thread->label)));
      any |= thread->selected;
    }
  return any || fail_with_threads (self, error);
}

WeftTimeline *
weft_timeline_new (WeftRecording *recording, const WeftFilter *filter, GError **error)
{
  g_autoptr (WeftTimeline) self = g_new0 (WeftTimeline, 1);
  const gboolean is_unbegun = weft_recording_is_unbegun (recording);

  self->recording = recording;
  if (is_unbegun && !filter->takes_unbegun)
    {
      weft_fail (error, WEFT_ERROR_FAILED,
                 "the recording holds nothing yet; if its session is running, launch or attach a process "
                 "first, or else record again");
      return NULL;
    }
  if (!is_unbegun && !set_range (self, filter, error))
    return NULL;
  self->threads = weft_thread_table_read (recording, error);
  if (self->threads == NULL || (!is_unbegun && !select_threads (self, filter, error)))
    return NULL;
  self->cores = weft_cores_new (recording, self->threads, error);
  if (self->cores == NULL)
    return NULL;
  self->causes = weft_causes_new (weft_recording_dictionary (recording), filter, error);
  self->uses_builtin_rules = !filter->no_builtin_rules;
  return self->causes != NULL ? g_steal_pointer (&self) : NULL;
}

void
weft_timeline_free (WeftTimeline *self)
{
  if (self == NULL)
    return;
  g_clear_pointer (&self->threads, g_ptr_array_unref);
  weft_causes_free (self->causes);
  weft_cores_free (self->cores);
  g_clear_error (&self->refusal);
  g_free (self);
}

WeftRecording *
weft_timeline_recording (const WeftTimeline *self)
{
  return self->recording;
}

const GPtrArray *
weft_timeline_threads (const WeftTimeline *self)
{
  return self->threads;
}

const WeftCores *
weft_timeline_cores (const WeftTimeline *self)
{
  return self->cores;
}

const struct WeftWaitRules *
weft_timeline_rules (const WeftTimeline *self)
{
  return weft_causes_rules (self->causes);
}

gboolean
weft_timeline_uses_builtin_rules (const WeftTimeline *self)
{
  return self->uses_builtin_rules;
}

gint64
weft_timeline_from_ns (const WeftTimeline *self)
{
  return self->from_ns;
}

gint64
weft_timeline_to_ns (const WeftTimeline *self)
{
  return self->to_ns;
}

void
weft_timeline_watch (WeftTimeline *self, WeftWatcher watcher)
{
  self->watcher = watcher;
}

void
weft_timeline_demand (WeftTimeline *self, WeftDemand demand, guint64 amount)
{
  if (self->refusal == NULL)
    weft_recording_allows (self->recording, demand, amount, &self->refusal);
}

gboolean
weft_timeline_run (WeftTimeline *self, const WeftConsumer *consumers, guint n_consumers, GError **error)
{
  g_autofree WeftConsumer *spans = g_new0 (WeftConsumer, n_consumers + 1);
  g_autofree WeftConsumer *samples = g_new0 (WeftConsumer, n_consumers + 1);
  g_autofree WeftConsumer *blocks = g_new0 (WeftConsumer, n_consumers + 1);
  g_autofree WeftConsumer *wakes = g_new0 (WeftConsumer, n_consumers + 1);
  g_autofree WeftConsumer *marks = g_new0 (WeftConsumer, n_consumers + 1);
  g_autofree WeftConsumer *calls = g_new0 (WeftConsumer, n_consumers + 1);
  g_autofree WeftConsumer *holders = g_new0 (WeftConsumer, n_consumers + 1);
  const WeftTrackContext context = {
    .causes = self->causes,
    .cores = self->cores,
    .span_takers = spans,
    .sample_takers = samples,
    .block_takers = blocks,
    .wake_takers = wakes,
    .mark_takers = marks,
    .call_takers = calls,
    .holder_takers = holders,
    .from_ns = self->from_ns,
    .to_ns = self->to_ns,
    .refusal = &self->refusal,
    .sees_wakes = weft_recording_number (self->recording, WEFT_PROPERTY_WAKEUPS) != 0,
  };

  for (guint i = 0, n_spans = 0, n_samples = 0, n_blocks = 0, n_wakes = 0, n_marks = 0, n_calls = 0,
             n_holders = 0;
       i < n_consumers; i++)
    {
      if (consumers[i].span != NULL)
        spans[n_spans++] = consumers[i];
      if (consumers[i].sample != NULL)
        samples[n_samples++] = consumers[i];
      if (consumers[i].blocked != NULL)
        blocks[n_blocks++] = consumers[i];
      if (consumers[i].woken != NULL)
        wakes[n_wakes++] = consumers[i];
      if (consumers[i].marked != NULL)
        marks[n_marks++] = consumers[i];
      if (consumers[i].called != NULL)
        calls[n_calls++] = consumers[i];
      if (consumers[i].held != NULL)
        holders[n_holders++] = consumers[i];
    }
  weft_cores_rewind (self->cores);
  return weft_dispatch (self->recording, self->threads, &context, self->watcher, error);
}

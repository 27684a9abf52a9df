#include "render/json/items.h"

#include <inttypes.h>

#include "analyze/events/totals.h"
#include "analyze/graph/critical-path.h"
#include "analyze/markers/calls.h"
#include "render/words/findings.h"

void
weft_json_write_thread (WeftJson *self, gconstpointer item)
{
  const WeftThreadTotal *total = item;

  fprintf (self->out, "{\"pid\":%d,\"tid\":%d,\"name\":%s,", total->thread->pid, total->thread->tid,
           weft_json_text (self, total->thread->name));
  fprintf (self->out, "\"label\":%s,", weft_json_text (self, total->thread->label));
  fprintf (self->out, "\"start_ns\":%" PRId64 ",\"end_ns\":%" PRId64 ",", total->start_ns, total->end_ns);
  fprintf (self->out, "\"switches\":%" PRIu64 ",\"samples\":%" PRIu64 ",", total->n_switches,
           total->n_samples);
  weft_json_write_states (self->out, total->state_ns);
  fputc ('}', self->out);
}

void
weft_json_write_waker (WeftJson *self, const WeftWakerTotal *total)
{
  static const char *const sources[] = {
    [WEFT_WAKER_UNKNOWN] = "unknown",
    [WEFT_WAKER_THREAD] = "thread",
    [WEFT_WAKER_PROCESS] = "process",
    [WEFT_WAKER_INTERRUPT] = "interrupt",
  };
  const WeftWaker *waker = &total->waker;

  fprintf (self->out, "{\"source\":\"%s\",", sources[waker->source]);
  if (waker->tid != 0)
    fprintf (self->out, "\"tid\":%d,", waker->tid);
  else
    fputs ("\"tid\":null,", self->out);
  if (waker->source == WEFT_WAKER_PROCESS)
    fprintf (self->out, "\"name\":%s,", weft_json_text (self, waker->name));
  fprintf (self->out, "\"count\":%" PRIu64 ",\"total_ns\":%" PRId64 ",", total->count, total->total_ns);
  weft_json_write_stack (self, waker->stack);
  fputc ('}', self->out);
}

void
weft_json_write_wait (WeftJson *self, gconstpointer item)
{
  const WeftWaitTotal *wait = item;
  const WeftCause *cause = wait->cause;

  fprintf (self->out, "{\"tid\":%d,\"state\":\"%s\",\"kind\":\"%s\",\"object\":%s,", wait->thread->tid,
           weft_state_name (weft_kind_state (cause->kind)), weft_kind_name (cause->kind),
           weft_json_text (self, cause->object));
  fprintf (self->out, "\"count\":%" PRIu64 ",\"total_ns\":%" PRId64 ",\"max_ns\":%" PRId64 ",", wait->count,
           wait->total_ns, wait->max_ns);
  fprintf (self->out, "\"event\":%s,\"purpose\":%s,\"idle\":%s,", weft_json_text (self, cause->event),
           weft_json_text (self, weft_purpose_name (weft_waits_purpose (self->waits, cause))),
           weft_json_boolean (weft_waits_is_harmless (self->waits, wait->thread, cause)));
  weft_json_write_stack (self, cause->stack);
  if (cause->kernel_stack != NULL)
    {
      fputs (",\"kernel_stack\":", self->out);
      weft_json_write_frames (self, cause->kernel_stack);
    }
  fputs (",\"wakers\":[", self->out);
  for (guint i = 0; wait->wakers != NULL && i < wait->wakers->len; i++)
    {
      if (i > 0)
        fputc (',', self->out);
      weft_json_write_waker (self, wait->wakers->pdata[i]);
    }
  fputs ("]}", self->out);
}

static void
begin_function (WeftJson *self, const WeftFunctionTotal *total)
{
  fprintf (self->out, "{\"function\":%s,\"module\":%s,", weft_json_text (self, total->function),
           weft_json_text (self, total->module));
  fprintf (self->out, "\"self_samples\":%" PRIu64 ",\"total_samples\":%" PRIu64, total->self_samples,
           total->total_samples);
}

void
weft_json_write_function (WeftJson *self, gconstpointer item)
{
  begin_function (self, item);
  fputc ('}', self->out);
}

void
weft_json_write_called_function (WeftJson *self, gconstpointer item)
{
  const WeftCalledFunction *function = item;

  begin_function (self, &function->sampled);
  fprintf (self->out,
           ",\"instrumented\":%s,\"calls\":%" PRId64 ",\"self_ns\":%" PRId64 ",\"total_ns\":%" PRId64,
           weft_json_boolean (function->is_instrumented), function->n_calls, function->self_ns,
           function->total_ns);
  fprintf (self->out, ",\"self_cpu_ns\":%" PRId64 ",\"total_cpu_ns\":%" PRId64 "}", function->self_cpu_ns,
           function->total_cpu_ns);
}

void
weft_json_write_lock (WeftJson *self, gconstpointer item)
{
  const WeftLock *lock = item;

  fprintf (self->out, "{\"name\":%s,\"kind\":\"%s\",", weft_json_text (self, lock->name),
           weft_kind_name (lock->kind));
  if (lock->address != 0)
    fprintf (self->out, "\"address\":%" PRIu64 ",", lock->address);
  else
    fputs ("\"address\":null,", self->out);
  fprintf (self->out, "\"pid\":%d,\"inferred\":%s,\"count\":%" PRIu64 ",\"wait_ns\":%" PRId64 ",", lock->pid,
           weft_json_boolean (lock->inferred), lock->count, lock->wait_ns);
  fprintf (self->out,
           "\"p50_ns\":%" PRId64 ",\"p90_ns\":%" PRId64 ",\"p99_ns\":%" PRId64 ",\"max_ns\":%" PRId64 ",",
           lock->p50_ns, lock->p90_ns, lock->p99_ns, lock->max_ns);
  fprintf (self->out, "\"max_waiters\":%u,\"handoff_ns\":%" PRId64 ",\"holders\":[", lock->max_waiters,
           lock->handoff_ns);
  for (guint i = 0; i < lock->holders->len; i++)
    {
      const WeftLockHolder *holder = &g_array_index (lock->holders, WeftLockHolder, i);

      fprintf (self->out, "%s{\"blamed_ns\":%" PRId64 ",", i > 0 ? "," : "", holder->blamed_ns);
      weft_json_write_stack (self, holder->stack);
      fputc ('}', self->out);
    }
  fputs ("]}", self->out);
}

void
weft_json_write_path_thread (WeftJson *self, gconstpointer item)
{
  const WeftPathThread *share = item;

  fprintf (self->out, "{\"tid\":%d,\"total_ns\":%" PRId64 ",", share->thread->tid, share->total_ns);
  weft_json_write_states (self->out, share->state_ns);
  fputc ('}', self->out);
}

static void
write_chain (WeftJson *self, const char *name, const GArray *links)
{
  fprintf (self->out, "\"%s\":[", name);
  for (guint i = 0; i < links->len; i++)
    {
      const WeftWaitLink *link = &g_array_index (links, WeftWaitLink, i);
      g_autofree char *owner = link->owner != NULL && link->tie != WEFT_TIE_UNOWNED
                                   ? g_strdup_printf ("%d", link->owner->tid)
                                   : NULL;

      fprintf (self->out, "%s{\"tid\":%d,\"kind\":\"%s\",\"lock\":%s,\"owner\":%s,\"since_ns\":%" PRId64 ",",
               i > 0 ? "," : "", link->thread->tid, weft_kind_name (link->cause->kind),
               weft_json_text (self, link->lock != NULL ? link->lock->name : NULL),
               owner != NULL ? owner : "null", link->since_ns);
      weft_json_write_stack (self, link->cause->stack);
      fputc ('}', self->out);
    }
  fputs ("],", self->out);
}

static void
write_tids (WeftJson *self, const char *name, const GPtrArray *threads)
{
  fprintf (self->out, "\"%s\":[", name);
  for (guint i = 0; i < threads->len; i++)
    fprintf (self->out, "%s%d", i > 0 ? "," : "", ((const WeftThread *) threads->pdata[i])->tid);
  fputs ("],", self->out);
}

void
weft_json_write_gain (FILE *out, const char *key, const WeftGain *gain)
{
  if (gain->expected > 0)
    fprintf (out, "\"%s\":{\"low\":%.3f,\"expected\":%.3f,\"high\":%.3f},", key, gain->low, gain->expected,
             gain->high);
  else
    fprintf (out, "\"%s\":null,", key);
}

void
weft_json_write_finding (WeftJson *self, gconstpointer item)
{
  const WeftFinding *finding = item;
  g_autoptr (WeftWords) words = weft_finding_words (finding);
  g_autofree char *title = weft_finding_title (finding);
  g_autofree char *message = weft_finding_message (finding);

  fprintf (self->out, "{\"kind\":\"%s\",", weft_finding_kind_name (finding->kind));
  weft_json_write_member (self->out, "title", title);
  weft_json_write_member (self->out, "message", message);
  if (finding->chain != NULL)
    write_chain (self, finding->kind == WEFT_FINDING_DEADLOCK ? "cycle" : "chain", finding->chain);
  weft_json_write_member (self->out, "advice", words->advice);
  weft_json_write_member (self->out, "object", words->object);
  weft_json_write_gain (self->out, "speedup", &finding->gain);
  fprintf (self->out, "\"delay_ns\":%" PRId64 ",", finding->delay_ns);
  write_tids (self, "tids", finding->threads);
  write_tids (self, "culprit_tids", finding->culprits);
  fprintf (self->out, "\"cost_ns\":%" PRId64 ",\"from_ns\":%" PRId64 ",\"to_ns\":%" PRId64 "}",
           finding->cost_ns, finding->from_ns, finding->to_ns);
}

void
weft_json_write_event_count (WeftJson *self, gconstpointer item)
{
  const WeftEventTotal *total = item;

  fprintf (self->out, "{\"provider\":%s,\"name\":%s,\"count\":%" PRIu64 "}",
           weft_json_text (self, total->provider), weft_json_text (self, total->name), total->count);
}

void
weft_json_write_operation (WeftJson *self, gconstpointer item)
{
  const WeftEventTotal *total = item;

  fprintf (self->out, "{\"provider\":%s,\"name\":%s,\"object\":%s,", weft_json_text (self, total->provider),
           weft_json_text (self, total->name), weft_json_text (self, total->object));
  fprintf (self->out,
           "\"count\":%" PRIu64 ",\"failed\":%" PRIu64 ",\"bytes\":%" PRIu64 ",\"total_ns\":%" PRId64
           ",\"max_ns\":%" PRId64 "}",
           total->count, total->n_failed, total->n_bytes, total->total_ns, total->max_ns);
}

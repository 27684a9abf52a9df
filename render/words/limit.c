#include "render/words/limit.h"

#include "render/words/writers.h"
#include "trace/sampling.h"

#define MAX_FUNCTIONS 2

static const char *
say_busy_cpus (WeftWords *self, const WeftDiagnosis *diagnosis)
{
  return weft_say_kept (self, weft_phrase_busy_cpus (diagnosis->summary));
}

/* Shares of the samples would overstate what they cover when the kernel's time has none. */
static void
describe_cpu_time (WeftWords *self, const WeftDiagnosis *diagnosis, const char *whose)
{
  const WeftSummary *summary = diagnosis->summary;
  const WeftRecording *recording = weft_timeline_recording (diagnosis->timeline);
  const char *unsampled = weft_say_kept (self, weft_phrase_unsampled (summary));
  const gboolean is_partial =
      unsampled != NULL
      || (weft_samples_miss_kernel (recording) && weft_sampling_read (recording).unit != WEFT_UNIT_NS);

  if (!is_partial && weft_say_hot_spot (self, &diagnosis->limit.hot) != NULL)
    weft_words_add_hot_spot (self, &diagnosis->limit.hot, whose);
  else if (weft_summary_total (summary)->n_samples >= WEFT_MANY && weft_samples_are_time (recording))
    weft_words_add (
        self, "%s CPU time goes to %s.", is_partial ? "Outside the kernel," : "The",
        weft_say_kept (self, weft_phrase_functions (weft_summary_functions (summary),
                                                    weft_summary_samples_due (summary), MAX_FUNCTIONS)));
  if (unsampled != NULL && weft_summary_samples_due (summary) >= WEFT_MANY)
    weft_words_add (self, "%s", unsampled);
}

/* The costliest wait that is not harmless, if a goroutine is in it most of the time. */
static const WeftGoSite *
find_goroutines_wait (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *sites = diagnosis->goroutines->sites;

  for (guint i = 0; i < sites->len; i++)
    {
      const WeftGoSite *site = sites->pdata[i];

      if (!site->is_harmless && site->purpose != WEFT_PURPOSE_NONE && site->stack->n_frames > 0
          && WEFT_IS (WEFT_MOST, site->total_ns, site->group->process->watched_ns))
        return site;
    }
  return NULL;
}

static void
describe_goroutines_wait (WeftWords *self, const WeftGoSite *site)
{
  weft_words_add (self, "For %s of its working time a goroutine of %s %s%s.",
                  weft_say_share (self, (double) site->total_ns, (double) site->group->working_ns),
                  weft_say_kept (self, weft_phrase_go_group (site->group)),
                  site->purpose == WEFT_PURPOSE_PEER ? "waits for a peer"
                                                     : weft_say_waiting (self, &site->cause),
                  weft_say_in (self, site->stack));
}

/* The largest wait that is not harmless, if it is worth a word. */
static void
describe_largest_wait (WeftWords *self, const WeftDiagnosis *diagnosis)
{
  const GPtrArray *waits = diagnosis->workload->harmful_waits;
  const WeftSite *site =
      waits->len > 0 ? weft_waits_site (diagnosis->waits, ((const WeftWaitTotal *) waits->pdata[0])->cause)
                     : NULL;

  if (site != NULL && site->total_ns >= WEFT_FLOOR_NS
      && WEFT_IS (WEFT_NOTABLE, site->total_ns, diagnosis->workload->working_ns))
    weft_words_add (self, "For %s of its working time the program %s%s.",
                    weft_say_share (self, (double) MIN (site->total_ns, diagnosis->workload->working_ns),
                                    (double) diagnosis->workload->working_ns),
                    weft_say_waiting (self, site->cause), weft_say_in (self, site->cause->stack));
}

static void
write_one_thread (WeftWords *self, const WeftDiagnosis *diagnosis)
{
  const WeftLimit *limit = &diagnosis->limit;
  const char *share =
      weft_say_share (self, (double) MIN (limit->part_ns, limit->whole_ns), (double) limit->whole_ns);
  const GPtrArray *fellows = weft_waits_role (diagnosis->waits, limit->thread)->threads;

  if (limit->goroutine != NULL)
    {
      self->headline = weft_say (self, "Bound by one goroutine: %s is busy %s of the time",
                                 weft_say_kept (self, weft_phrase_go_group (limit->goroutine)), share);
      weft_words_add_busy_cpus (self, diagnosis);
      self->advice =
          "Make that work cheaper or spread it over more goroutines; more CPUs alone will not help.";
    }
  else if (limit->n_threads == 0)
    {
      self->headline = weft_say (self, "One at a time: the work passes from %s, and keeps only %s",
                                 diagnosis->goroutines->groups->len > 0     ? "goroutine to goroutine"
                                 : limit->thread->tid == limit->thread->pid ? "process to process"
                                                                            : "thread to thread",
                                 say_busy_cpus (self, diagnosis));
      weft_words_add (self,
                      "Each step waits for the one before, for %s of the elapsed time. The busiest %s %s.",
                      share, fellows->len > 1 ? "are" : "is", weft_say_threads (self, fellows));
      self->advice = "Let independent steps overlap, or make them cheaper; more CPUs will not help.";
    }
  else
    {
      self->headline =
          limit->n_threads == 1
              ? weft_say (self, "Bound by one thread: %s is busy %s of the time",
                          weft_say_thread (self, limit->thread), share)
              : weft_say (self, "Bound by %u threads that are busy all the time", limit->n_threads);
      weft_words_add (self, "Nothing holds %s up, and the program keeps %s.",
                      limit->n_threads == 1 ? "it" : "them", say_busy_cpus (self, diagnosis));
      self->advice = "Make that work cheaper or spread it over more threads; more CPUs alone will not help.";
    }
  describe_cpu_time (self, diagnosis,
                     limit->n_threads > 0 && limit->goroutine == NULL ? "the busiest thread's" : "the");
  describe_largest_wait (self, diagnosis);
}

static void
write_all_cpus (WeftWords *self, const WeftDiagnosis *diagnosis)
{
  self->headline =
      weft_say (self, "Bound by the CPUs: the program keeps %s", say_busy_cpus (self, diagnosis));
  weft_words_add (self, "Its threads hardly wait for each other, and no CPU is left idle for long.");
  describe_cpu_time (self, diagnosis, "the");
  if (weft_gain_is (WEFT_NOTABLE, diagnosis->replay.max_speedup))
    weft_words_add (self, "More CPUs could make it at most %s times as fast.",
                    weft_say_factor (self, diagnosis->replay.max_speedup));
  self->advice =
      diagnosis->replay.max_speedup > 0 && !weft_gain_is (WEFT_NOTABLE, diagnosis->replay.max_speedup)
          ? "Make the code cheaper, or use more CPUs and more threads together."
          : "Only cheaper code or more CPUs will make it faster.";
}

/* That a server's time goes on its main loop is no news. */
static gboolean
is_beneath (const WeftSite *rest, const WeftHotSpot *hot)
{
  for (guint i = 0; rest != NULL && hot->stack != NULL && i < rest->cause->stack->n_frames; i++)
    if (g_strcmp0 (rest->cause->stack->frames[i]->function, hot->stack->frames[hot->frame]->function) == 0)
      return TRUE;
  return FALSE;
}

static void
write_demand (WeftWords *self, const WeftDiagnosis *diagnosis)
{
  const WeftSite *rest = diagnosis->limit.site;
  const WeftGoSite *held = find_goroutines_wait (diagnosis);
  const gint64 elapsed_ns = weft_diagnosis_elapsed_ns (diagnosis);
  const gboolean is_idle =
      held == NULL && !WEFT_IS (WEFT_NEGLIGIBLE, diagnosis->workload->working_ns, elapsed_ns);
  const char *place = rest != NULL ? weft_say_in (self, rest->cause->stack) : "";

  if (rest != NULL && rest->cause->event != NULL)
    place = weft_say (self, " in %s", weft_say_kept (self, weft_text_printable (rest->cause->event)));
  self->headline =
      is_idle ? "Idle: the program is waiting for work" : "Keeping up: the program has time to spare";
  weft_words_add (self, "%s keeps %s.", held != NULL ? "It" : "Nothing holds it up, and it",
                  say_busy_cpus (self, diagnosis));
  if (*place != '\0' && strstr (place, "+0x") == NULL)
    weft_words_add (
        self, "%s %s%s%s%s.",
        weft_say_kept (self, weft_phrase_threads (((const WeftWaitTotal *) rest->waits->pdata[0])->thread,
                                                  rest->n_threads)),
        rest->cause->kind == WEFT_KIND_SLEEP ? "sleep" : "wait", weft_verb_ending (rest->n_threads),
        rest->cause->kind == WEFT_KIND_SLEEP ? "" : " for work", place);
  if (WEFT_IS (WEFT_LITTLE, diagnosis->workload->state_ns[WEFT_STATE_RUNNING], elapsed_ns)
      && !is_beneath (rest, &diagnosis->limit.hot))
    describe_cpu_time (self, diagnosis, "the");
  if (!is_idle)
    describe_largest_wait (self, diagnosis);
  if (held != NULL)
    describe_goroutines_wait (self, held);
}

static void
write_standstill (WeftWords *self, const WeftDiagnosis *diagnosis)
{
  const WeftLimit *limit = &diagnosis->limit;
  const WeftCause *cause = weft_summary_thread (diagnosis->summary, limit->thread)->longest.cause;
  g_autoptr (GArray) chain = weft_standstill_chain (diagnosis);
  const char *length = weft_say_time (self, (double) MIN (limit->part_ns, limit->whole_ns));
  const char *elapsed = weft_say_time (self, (double) limit->whole_ns);

  self->headline = g_str_equal (length, elapsed)
                       ? weft_say (self, "Standstill: nothing moved for the whole %s", elapsed)
                       : weft_say (self, "Standstill: nothing moved for %s of the %s", length, elapsed);
  if (cause->kind == WEFT_KIND_STOPPED)
    {
      weft_words_add (self, "%s",
                      cause->frozen
                          ? "The program's cgroup is frozen, as by `docker pause` or `systemctl freeze`."
                          : "The program is stopped by a signal or a debugger.");
      self->advice = cause->frozen ? "Thaw the cgroup, and record again."
                                   : "Continue it with `kill -CONT` or from its debugger, and record again.";
      return;
    }
  if (chain != NULL)
    weft_words_add_chain (self, chain);
  else
    weft_words_add (self, "%s %s%s.", weft_say_thread (self, limit->thread), weft_say_waiting (self, cause),
                    weft_say_in (self, cause->stack));
  if (limit->count > 0)
    weft_words_add (self, "Beside that, %s only wake%s to sleep again.",
                    weft_say_count (self, limit->count, "thread"), weft_verb_ending ((guint) limit->count));
  weft_words_add (self,
                  "No thread listens for new work, so the program is either idle or waits for something that "
                  "does not come.");
  self->advice =
      "If it should be at work, find out who should end that wait, and record that process as well.";
}

WeftWords *
weft_limit_words (const WeftDiagnosis *diagnosis)
{
  static void (*const writers[]) (WeftWords *, const WeftDiagnosis *) = {
    [WEFT_LIMIT_ONE_THREAD] = write_one_thread,  [WEFT_LIMIT_ALL_CPUS] = write_all_cpus,
    [WEFT_LIMIT_DEMAND] = write_demand,          [WEFT_LIMIT_STANDSTILL] = write_standstill,
    [WEFT_LIMIT_UNEXPLAINED] = weft_write_doubt,
  };
  WeftWords *words = weft_words_new ();

  writers[diagnosis->limit.kind](words, diagnosis);
  if (weft_limit_is_healthy (diagnosis->limit.kind) && weft_diagnosis_elapsed_ns (diagnosis) < WEFT_FLOOR_NS)
    words->advice = NULL;
  return words;
}

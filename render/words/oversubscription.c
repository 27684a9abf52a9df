#include "render/words/writers.h"

static void
blame_others (WeftWords *self, const WeftShortage *found, const char *threads)
{
  const char *first =
      found->obstacle != NULL
          ? weft_say_kept (self, weft_phrase_task (found->obstacle->name, found->obstacle->tid))
          : NULL;

  self->object = found->is_main_obstacle ? first : NULL;
  if (found->is_main_obstacle)
    self->headline = weft_say (self, "%s takes the CPU from %s", first, threads);
  else if (first != NULL)
    self->headline = weft_say (self, "other processes, such as %s, take the CPU from %s", first, threads);
  else
    self->headline = weft_say (self, "other processes take the CPU from %s", threads);
  self->advice = "Move the other work to other CPUs or another time, or lower its priority with renice.";
}

static void
blame_affinity (WeftWords *self, const WeftFinding *finding, const char *threads)
{
  const WeftShortage *found = &finding->shortage;

  if (found->is_main_obstacle)
    self->object = weft_say (self, "CPU%s %s", found->obstacle->mask->n_cpus == 1 ? "" : "s",
                             weft_say_kept (self, weft_text_printable (found->obstacle->name)));
  self->headline =
      weft_say (self, "%s %s pinned to %s while another CPU is idle", threads,
                finding->threads->len == 1 ? "is" : "are", self->object != NULL ? self->object : "busy CPUs");
  self->advice = "Widen the affinity mask (taskset, a cpuset or sched_setaffinity), or pin the threads to "
                 "different CPUs.";
}

static void
blame_siblings (WeftWords *self, const WeftFinding *finding)
{
  const guint n = finding->threads->len;
  const char *threads = weft_say_kept (self, weft_phrase_threads (finding->threads->pdata[0], n));
  const char *cpus = weft_say_count (self, finding->shortage.n_cpus, "CPU");

  if (n > finding->shortage.n_cpus)
    self->headline = weft_say (self, "%s compete for %s", threads, cpus);
  else
    self->headline = weft_say (self, "%s wait%s for a CPU behind the program's own threads", threads,
                               weft_verb_ending (n));
  self->advice = weft_say (
      self, "More busy threads than its %s add only delay: use more CPUs, or make the hot code cheaper.",
      cpus);
}

void
weft_write_oversubscription (WeftWords *self, const WeftFinding *finding)
{
  const WeftShortage *found = &finding->shortage;
  const char *threads = weft_say_threads (self, finding->threads);

  if (found->reason == WEFT_READY_OTHERS)
    blame_others (self, found, threads);
  else if (found->reason == WEFT_READY_AFFINITY)
    blame_affinity (self, finding, threads);
  else
    blame_siblings (self, finding);
  weft_words_add (self, "Threads queue for a CPU %s of the time that they want one, %s in all.",
                  weft_say_share (self, (double) found->queued_ns, found->wanted_ns),
                  weft_say_time (self, (double) found->queued_ns));
  for (WeftReadyReason reason = 0; reason < WEFT_N_READY_REASONS; reason++)
    if (reason != found->reason && WEFT_IS (WEFT_NOTABLE, found->by_reason_ns[reason], found->queued_ns))
      weft_words_add (self, "For %s of that they are %s.",
                      weft_say_time (self, (double) found->by_reason_ns[reason]),
                      weft_ready_reason_label (reason));
  weft_words_add_hot_spot (self, &finding->hot, "the");
}

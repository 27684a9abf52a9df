#include "render/words/writers.h"

void
weft_write_throttling (WeftWords *self, const WeftFinding *finding)
{
  const WeftShortage *found = &finding->shortage;
  const WeftRunQueue *run_queue = finding->diagnosis->run_queue;
  const WeftQuota *quota = found->obstacle->quota;
  const WeftReadyWait *longest = &run_queue->longest[WEFT_READY_QUOTA];
  const double n_cpus = (double) quota->quota_us / (double) quota->period_us;
  char cpus[G_ASCII_DTOSTR_BUF_SIZE];

  self->object = weft_say_kept (self, weft_text_printable (quota->cgroup));
  self->headline = weft_say (self, "cgroup %s%s holds %s to %s %s", self->object,
                             run_queue->obstacles[WEFT_READY_QUOTA]->len > 1 ? ", among others," : "",
                             weft_say_threads (self, finding->threads),
                             g_ascii_formatd (cpus, sizeof cpus, "%.3g", n_cpus),
                             quota->quota_us == quota->period_us ? "CPU" : "CPUs");
  weft_words_add (self, "Its quota is %s in every %s.",
                  weft_say_time (self, (double) quota->quota_us * WEFT_NS_PER_US),
                  weft_say_time (self, (double) quota->period_us * WEFT_NS_PER_US));
  weft_words_add (self, "Threads stand still for %s of the time that they want a CPU%s%s.",
                  weft_say_share (self, (double) found->queued_ns, found->wanted_ns),
                  longest->end_ns > 0 ? ", and for up to " : "",
                  longest->end_ns > 0
                      ? weft_say (self, "%s at once",
                                  weft_say_time (self, (double) (longest->end_ns - longest->start_ns)))
                      : "");
  weft_words_add_hot_spot (self, &finding->hot, "the");
  self->advice =
      finding->threads->len > MAX (n_cpus, 1)
          ? "Raise the CPU limit of the container or service, or run fewer threads so that they do not spend "
            "it in bursts."
          : "Raise the CPU limit of the container or service, or do less work in it.";
}

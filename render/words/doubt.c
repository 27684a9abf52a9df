/* Why there is no verdict. */
#include "render/words/limit.h"
#include "render/words/writers.h"

static gboolean
is_imported (const WeftDiagnosis *diagnosis)
{
  return g_str_equal (
      weft_recording_text (weft_timeline_recording (diagnosis->timeline), WEFT_PROPERTY_ENGINE),
      WEFT_ENGINE_IMPORT);
}

static void
write_unknown_time (WeftWords *self, const WeftDiagnosis *diagnosis)
{
  const WeftLimit *limit = &diagnosis->limit;
  const gboolean was_lost = weft_recording_n_lost (weft_timeline_recording (diagnosis->timeline)) > 0;

  self->headline = weft_say (self, "No verdict: %s of the threads' time is unknown",
                             weft_say_share (self, (double) limit->part_ns, (double) limit->whole_ns));
  weft_words_add (self, "%s%s.",
                  was_lost ? "Events were lost" : "The recording holds no events for that time",
                  limit->part_ns < limit->whole_ns ? ", and the rest shows no contention" : "");
  self->advice = is_imported (diagnosis) ? "Trace every task on every CPU, with a larger buffer."
                 : was_lost              ? "Record again with a larger --buffer-size."
                                         : "Record again, as root and while the program is at work.";
}

/* Most tasks of a whole machine are asleep for want of work, so the share of such waits means nothing. */
static void
write_imported_work (WeftWords *self, const WeftDiagnosis *diagnosis)
{
  const gint64 *state_ns = weft_summary_total (diagnosis->summary)->state_ns;

  self->headline = "No verdict: the trace shows when threads wait, but not always why";
  weft_words_add (self, "%s kept %s. They ran for %s and were seen waiting for a CPU for %s.",
                  weft_say_count (self, weft_summary_threads (diagnosis->summary)->len, "thread"),
                  weft_say_kept (self, weft_phrase_busy_cpus (diagnosis->summary)),
                  weft_say_time (self, (double) state_ns[WEFT_STATE_RUNNING]),
                  weft_say_time (self, (double) state_ns[WEFT_STATE_READY]));
  weft_words_add (self, "A wait with no reason may be mere idleness.");
  self->advice = "Pick a program with --threads or --process; `weft record` says what its waits are for.";
}

static void
write_missing_reasons (WeftWords *self, const WeftDiagnosis *diagnosis)
{
  const WeftLimit *limit = &diagnosis->limit;

  self->headline = weft_say (self, "No verdict: threads wait %s of their time for reasons not recorded",
                             weft_say_share (self, (double) limit->part_ns, (double) limit->whole_ns));
  weft_words_add (self,
                  "The recording has no reason or stack for %s, %s in all, so it cannot tell a lock from a "
                  "wait for work.",
                  weft_say_count (self, limit->count, "wait"), weft_say_time (self, (double) limit->part_ns));
  self->advice = weft_diagnosis_sees_wakes (diagnosis)
                     ? "The recording's limits say why; `weft doctor` says how to see more."
                     : "Record with sudo to see what each wait is for and who ends it.";
}

static void
write_waits (WeftWords *self, const WeftDiagnosis *diagnosis)
{
  const WeftLimit *limit = &diagnosis->limit;
  const WeftSite *site = limit->site;
  const WeftWaitLink *link =
      weft_wait_graph_link (diagnosis->graph, ((const WeftWaitTotal *) site->waits->pdata[0])->thread);
  const gboolean is_tied = link != NULL && link->cause == site->cause && link->tie != WEFT_TIE_NONE;
  const gboolean is_inside = is_tied && link->tie == WEFT_TIE_PROCESS;
  const gboolean is_peer = site->purpose == WEFT_PURPOSE_PEER && !is_inside;

  self->headline = weft_say (self, "No verdict: %s of the working time goes on %s",
                             weft_say_share (self, (double) limit->part_ns, (double) limit->whole_ns),
                             is_peer     ? "waiting for a program that was not recorded"
                             : is_inside ? "waiting for another of its processes"
                             : site->purpose == WEFT_PURPOSE_BACKOFF ? "sleeping in the middle of jobs"
                                                                     : "waits that Weft cannot explain");
  weft_words_add (self, "Most of all, %s %s%s: %s, %s in all.",
                  weft_say_thread (self, ((const WeftWaitTotal *) site->waits->pdata[0])->thread),
                  weft_say_waiting (self, site->cause), weft_say_in (self, site->cause->stack),
                  weft_say_count (self, site->count, "wait"), weft_say_time (self, (double) site->total_ns));
  if (is_tied)
    weft_words_add (self, "At the end, %s.", weft_say_kept (self, weft_link_phrase (link, FALSE)));
  self->advice = is_peer ? "Record the program at the other end as well." : NULL;
}

void
weft_write_doubt (WeftWords *self, const WeftDiagnosis *diagnosis)
{
  const WeftLimit *limit = &diagnosis->limit;

  switch (limit->doubt)
    {
    case WEFT_DOUBT_UNBEGUN:
      self->headline = "No verdict: nothing has been recorded";
      weft_words_add (self, "The collector has no target yet, or was killed before it wrote any events.");
      self->advice = "If its session is running, launch or attach a process; otherwise record again.";
      break;
    case WEFT_DOUBT_PAUSED:
      self->headline = limit->part_ns > 0 ? "No verdict: recording was paused nearly all the time"
                                          : "No verdict: recording was paused all the time";
      if (limit->part_ns > 0)
        weft_words_add (self, "Only %s was recorded.", weft_say_time (self, (double) limit->part_ns));
      self->advice = "Switch recording on with `weft on`, or from the program through libweft.";
      break;
    case WEFT_DOUBT_UNKNOWN_TIME:
      write_unknown_time (self, diagnosis);
      break;
    case WEFT_DOUBT_GOROUTINES:
      self->headline = "No verdict: Weft cannot see what goroutines wait for";
      weft_words_add (
          self, "This is a Go program. Its goroutines wait inside the process, so its threads look idle "
                "whether or not something is stuck.");
      weft_words_add_busy_cpus (self, diagnosis);
      self->advice = "Record again with sudo, which lets Weft sample them, or use Go's own profiles.";
      break;
    case WEFT_DOUBT_VIRTUAL_THREADS:
      self->headline = "No verdict: Weft cannot see what virtual threads wait for";
      weft_words_add (self, "This Java program has virtual threads. They wait inside the process, so their "
                            "carriers look idle whether or not something holds them up.");
      weft_words_add_busy_cpus (self, diagnosis);
      self->advice = "See where they wait with `jcmd PID Thread.dump_to_file FILE`.";
      break;
    case WEFT_DOUBT_UNANSWERED:
      self->headline = weft_say (self, "No verdict: the program rests, but owes an answer to %s",
                                 weft_say_count (self, limit->count, "client"));
      weft_words_add (
          self, "No thread reads from those connections, and Weft cannot tell which threads have them.");
      self->advice = "Look in `weft report` for a thread that waits in the middle of a request.";
      break;
    case WEFT_DOUBT_SILENT_PEER:
      self->headline = weft_say (self, "No verdict: %s has been silent for up to %s",
                                 weft_say_kept (self, weft_text_printable (limit->peer->name)),
                                 weft_say_time (self, (double) limit->peer->longest_ns));
      weft_words_add (
          self, "The program rests. It was the last to send to that peer, and its own clients were the last "
                "to send to it. A peer that hangs looks like this, and so do idle tunnels and long polls.");
      self->advice = "If requests are stuck, record that peer.";
      break;
    case WEFT_DOUBT_NO_REASONS:
      (is_imported (diagnosis) ? write_imported_work : write_missing_reasons) (self, diagnosis);
      break;
    default:
      write_waits (self, diagnosis);
    }
}

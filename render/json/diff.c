/* A comparison as JSON, one list item to a line. */
#include <inttypes.h>

#include "render/json/items.h"
#include "render/json/writer.h"
#include "render/text/diff.h"
#include "render/words/diff.h"
#include "render/words/findings.h"

#define SCHEMA 1

static const char *const side_names[WEFT_N_SIDES] = { "before", "after" };

static void
write_run (FILE *out, const WeftRun *run, const char *name)
{
  const WeftRecording *recording = weft_run_recording (run);

  fputc ('{', out);
  weft_json_write_member (out, "name", name);
  weft_json_write_member (out, "command", weft_recording_text (recording, WEFT_PROPERTY_COMMAND));
  fprintf (out,
           "\"duration_ns\":%" PRId64 ",\"elapsed_ns\":%" PRId64 ",\"working_ns\":%" PRId64
           ",\"threads\":%u,",
           weft_recording_duration_ns (recording), run->elapsed_ns, run->workload->working_ns,
           weft_summary_threads (run->diagnosis->summary)->len);
  weft_json_write_states (out, weft_summary_total (run->diagnosis->summary)->state_ns);
  fputc ('}', out);
}

static void
write_roles (FILE *out, const GPtrArray *roles)
{
  fputs (",\n\"roles\":[", out);
  for (guint i = 0; i < roles->len; i++)
    {
      const WeftRoleChange *role = roles->pdata[i];

      fputs (i > 0 ? ",\n{" : "\n{", out);
      weft_json_write_member (out, "name", role->name);
      for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
        {
          fprintf (out, "\"%s\":{\"threads\":%u,\"working_ns\":%" PRId64 ",", side_names[side],
                   role->side[side].n_threads, role->side[side].working_ns);
          weft_json_write_states (out, role->side[side].state_ns);
          fputs (side == WEFT_BEFORE ? "}," : "}}", out);
        }
    }
  fputc (']', out);
}

static void
write_waits (FILE *out, const GPtrArray *waits, gboolean locks)
{
  guint n_written = 0;

  fprintf (out, ",\n\"%s\":[", locks ? "locks" : "waits");
  for (guint i = 0; i < waits->len; i++)
    {
      const WeftWaitChange *change = waits->pdata[i];
      g_autofree char *name = weft_diff_phrase_wait (change);

      if ((change->class == WEFT_WAIT_LOCK) != locks)
        continue;
      fputs (n_written++ > 0 ? ",\n{" : "\n{", out);
      weft_json_write_member (out, "name", name);
      weft_json_write_member (out, "state", weft_state_name (change->state));
      for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
        {
          fprintf (out, "\"%s\":{", side_names[side]);
          if (change->state != WEFT_STATE_READY)
            fprintf (out, "\"count\":%" PRIu64 ",", change->side[side].count);
          fprintf (out, "\"wait_ns\":%" PRId64 ",\"share\":%.6f},", change->side[side].wait_ns,
                   change->side[side].share);
        }
      fprintf (out, "\"growth\":%.6f,\"clear\":%s,\"trips\":%s}", change->growth,
               weft_json_boolean (change->is_clear), weft_json_boolean (change->trips));
    }
  fputc (']', out);
}

static void
write_speedups (FILE *out, const WeftDiff *diff)
{
  static const char *const measures[] = {
    [WEFT_PACE_ELAPSED] = "elapsed", [WEFT_PACE_JOBS] = "jobs", [WEFT_PACE_COMPUTING] = "computing"
  };

  if (diff->pace.measure != WEFT_PACE_UNKNOWN)
    fprintf (out, "\"measured\":{\"speedup\":%.3f,\"by\":\"%s\"},", diff->pace.speedup,
             measures[diff->pace.measure]);
  else
    fputs ("\"measured\":null,", out);
  weft_json_write_gain (out, "predicted", diff->fixed != NULL ? &diff->fixed->gain : &(WeftGain){ 0 });
}

static void
write_findings (FILE *out, const GArray *findings)
{
  fputs (",\n\"findings\":[", out);
  for (guint i = 0; i < findings->len; i++)
    {
      const WeftFindingChange *change = &g_array_index (findings, WeftFindingChange, i);
      const WeftFinding *latest = weft_finding_change_latest (change);
      g_autoptr (WeftWords) words = weft_finding_words (latest);
      g_autofree char *message = weft_finding_message (latest);

      fputs (i > 0 ? ",\n{" : "\n{", out);
      weft_json_write_member (out, "change", weft_finding_change_name (change));
      weft_json_write_member (out, "kind", weft_finding_kind_name (latest->kind));
      weft_json_write_member (out, "object", words->object);
      weft_json_write_member (out, "message", message);
      for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
        {
          if (change->side[side] != NULL)
            fprintf (out, "\"%s\":{\"cost_ns\":%" PRId64 "}", side_names[side], change->side[side]->cost_ns);
          else
            fprintf (out, "\"%s\":null", side_names[side]);
          fputc (side == WEFT_BEFORE ? ',' : '}', out);
        }
    }
  fputc (']', out);
}

void
weft_diff_print_json (const WeftDiff *self, const char *const *names, FILE *out)
{
  static const char *const outcomes[] = {
    [WEFT_OUTCOME_SAME] = "same",
    [WEFT_OUTCOME_BETTER] = "better",
    [WEFT_OUTCOME_WORSE] = "worse",
    [WEFT_OUTCOME_INCONCLUSIVE] = "inconclusive",
  };
  g_autoptr (WeftWords) words = weft_diff_words (self);

  fprintf (out, "{\"schema\":%d,", SCHEMA);
  weft_json_write_member (out, "outcome", outcomes[self->outcome]);
  write_speedups (out, self);
  weft_json_write_member (out, "title", words->headline);
  weft_json_write_member (out, "details", words->details->str);
  fprintf (out, "\"trips\":%s,\n\"caveats\":[", weft_json_boolean (self->trips));
  for (guint i = 0; i < self->caveats->len; i++)
    {
      g_autofree char *caveat = weft_diff_phrase_caveat (self, i);
      g_autofree char *quoted = weft_json_quote (caveat);

      fprintf (out, "%s%s", i > 0 ? "," : "", quoted);
    }
  fputc (']', out);
  for (WeftSide side = 0; side < WEFT_N_SIDES; side++)
    {
      fprintf (out, ",\n\"%s\":", side_names[side]);
      write_run (out, &self->run[side], names[side]);
    }
  write_roles (out, self->roles);
  write_waits (out, self->waits, TRUE);
  write_waits (out, self->waits, FALSE);
  write_findings (out, self->findings);
  fputs ("}\n", out);
}

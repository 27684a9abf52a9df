#include "collect/recorder/trigger.h"

#include "collect/kernel/clock.h"
#include "collect/recorder/recorder-private.h"
#include "collect/recorder/saving.h"
#include "trace/names.h"
#include "trace/util/error.h"
#include "trace/util/output.h"

#define MAX_SNAPSHOTS 20
/* The rest after a snapshot doubles from the one to the other. */
#define FIRST_REST_NS WEFT_NS_PER_S
#define MAX_REST_NS (60 * WEFT_NS_PER_S)
#define SCAN_PERIOD_NS (20 * WEFT_NS_PER_MS)
#define MAX_NAMING_NS (2 * WEFT_NS_PER_S)
#define MAX_CANDIDATES 4096
#define MAX_VERDICTS 4096
#define FINISH_POLL_US 2000

/* A wait that has passed the length. Its ids are safe from sweeps, since the window still holds it. */
typedef struct
{
  WeftWaitFields fields;
  WeftSchedState state;
  guint32 thread_name;
  gint64 seen_ns;
} Candidate;

struct WeftTrigger
{
  WeftRecorder *recorder;
  WeftStallSettings settings;
  char *base_name;
  GArray *candidates;
  GHashTable *idle; /* a set of GBytes: the kinds of wait that were judged to be idle */
  gint64 scanned_ns;
  gint64 rest_ns;
  gint64 rested_ns; /* no snapshot before this */
  guint n_saved;
  guint last_number;
  guint64 n_missed;

  /* The snapshot under way, if any. */
  WeftSaving *saving;
  WeftOutput *outputs[WEFT_MAX_PARTS];
  char *name;
  char *reason;
};

static void
add_candidate (gpointer data, WeftTask *task, gint64 time_ns)
{
  WeftTrigger *self = data;
  const Candidate candidate = { task->wait.fields, task->state, task->name, time_ns };

  if (task->wait_is_judged || task->muted || !task->has_wait || self->candidates->len >= MAX_CANDIDATES)
    return;
  task->wait_is_judged = TRUE;
  g_array_append_val (self->candidates, candidate);
}

WeftTrigger *
weft_trigger_new (WeftRecorder *recorder, const WeftSettings *settings)
{
  WeftTrigger *self = g_new0 (WeftTrigger, 1);

  self->recorder = recorder;
  self->settings = settings->stalls;
  self->base_name = g_strdup (settings->name);
  self->candidates = g_array_new (FALSE, FALSE, sizeof (Candidate));
  self->idle = g_hash_table_new_full (g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);
  self->rest_ns = FIRST_REST_NS;
  weft_tasks_on_long_wait (recorder->context.tasks, self->settings.length_ns, add_candidate, self);
  return self;
}

static void
clear_snapshot (WeftTrigger *self)
{
  g_clear_pointer (&self->saving, weft_saving_free);
  for (WeftPart part = 0; part < WEFT_MAX_PARTS; part++)
    g_clear_pointer (&self->outputs[part], weft_output_free);
  g_clear_pointer (&self->name, g_free);
  g_clear_pointer (&self->reason, g_free);
}

void
weft_trigger_free (WeftTrigger *self)
{
  if (self == NULL)
    return;
  clear_snapshot (self);
  g_hash_table_unref (self->idle);
  g_array_unref (self->candidates);
  g_free (self->base_name);
  g_free (self);
}

static void
define (gpointer dictionary, const WeftRecord *record)
{
  weft_dictionary_add (dictionary, record);
}

/* Returns: (transfer full): a sentence on the wait, or NULL if it is idle. */
static char *
judge (const WeftTrigger *self, const Candidate *candidate)
{
  WeftStore *store = weft_writer_store (self->recorder->context.writer);
  g_autoptr (GHashTable) done = g_hash_table_new (NULL, NULL);
  WeftDictionary *dictionary = weft_dictionary_new ();
  g_autofree char *length = weft_text_duration (self->settings.length_ns);
  g_autofree char *what = NULL;
  char *reason = NULL;

  weft_store_export (store, &(WeftRecord){ WEFT_RECORD_WAIT, .wait = candidate->fields }, done, define,
                     dictionary);
  weft_store_export (store,
                     &(WeftRecord){ WEFT_RECORD_THREAD_NAME, .thread_name.name = candidate->thread_name },
                     done, define, dictionary);
  what = self->settings.describe (self->settings.data, dictionary, candidate->state, &candidate->fields);
  if (what != NULL)
    {
      const char *name = weft_dictionary_string (dictionary, candidate->thread_name);

      /* The names come last, since --redact drops all from the first of them to the last. */
      reason = g_strdup_printf ("a wait had lasted %s or more, in thread %d “%s”: %s", length,
                                (int) candidate->fields.tid, name != NULL ? name : "", what);
    }
  weft_dictionary_free (dictionary);
  return reason;
}

/* A pool's threads all wait alike, again and again, so that verdict is remembered. */
static char *
judge_once (WeftTrigger *self, const Candidate *candidate, gboolean has_names)
{
  const WeftWaitFields *wait = &candidate->fields;
  const guint64 facts[] = { candidate->state, wait->stack, wait->syscall,   wait->operation,
                            wait->data,       wait->file,  wait->owner != 0 };
  g_autoptr (GBytes) key = g_bytes_new (facts, sizeof facts);
  char *reason;

  if (g_hash_table_contains (self->idle, key))
    return NULL;
  reason = judge (self, candidate);
  if (g_hash_table_size (self->idle) >= MAX_VERDICTS)
    g_hash_table_remove_all (self->idle);
  if (reason == NULL && has_names)
    g_hash_table_add (self->idle, g_steal_pointer (&key));
  return reason;
}

/* Snapshots of an earlier run, and any other file, are left alone. */
static char *
next_name (WeftTrigger *self)
{
  for (;;)
    {
      g_autofree char *name = g_strdup_printf ("%s-%u", self->base_name, ++self->last_number);
      gboolean is_taken = FALSE;

      for (WeftPart part = 0; part < WEFT_MAX_PARTS; part++)
        {
          g_autofree char *path = weft_name_part_path (name, part);

          is_taken |= g_file_test (path, G_FILE_TEST_EXISTS);
        }
      if (!is_taken)
        return g_steal_pointer (&name);
    }
}

static gboolean
begin_snapshot (WeftTrigger *self, const Candidate *candidate, GError **error)
{
  g_autofree char *limit = g_strdup_printf ("This snapshot was saved because %s.", self->reason);
  int fds[WEFT_MAX_PARTS];

  self->name = next_name (self);
  for (WeftPart part = 0; part < WEFT_MAX_PARTS; part++)
    {
      g_autofree char *path = weft_name_part_path (self->name, part);

      self->outputs[part] = weft_output_new_private (path, error);
      if (self->outputs[part] == NULL)
        return FALSE;
      fds[part] = weft_output_fd (self->outputs[part]);
    }
  if (!weft_disk_can_take (fds[0], weft_writer_size (self->recorder->context.writer)))
    return weft_fail (error, WEFT_ERROR_FAILED, "its disk is nearly full; make room there");
  self->saving = weft_saving_new (self->recorder, fds, error);
  if (self->saving == NULL)
    return FALSE;
  weft_writer_add_limit (weft_saving_notes (self->saving), limit);
  weft_writer_set_number (weft_saving_notes (self->saving), WEFT_PROPERTY_TRIGGER_TID,
                          (gint64) candidate->fields.tid);
  return TRUE;
}

static void
end_snapshot (WeftTrigger *self, GError **error)
{
  /* NAME.weft comes last, so whoever sees it can read the rest. */
  for (guint part = WEFT_MAX_PARTS; part-- > 0 && *error == NULL;)
    weft_output_publish_if_used (self->outputs[part], error);
  self->settings.saved (self->settings.data, self->name, self->reason, *error);
  self->n_saved += *error == NULL;
  self->n_missed += *error != NULL;
  self->last_number -= *error != NULL;
  self->rested_ns = weft_now_ns () + self->rest_ns;
  self->rest_ns = MIN (2 * self->rest_ns, MAX_REST_NS);
  clear_snapshot (self);
}

/* One snapshot shows all the stalls that there are, as the two sides of a deadlock. */
static void
judge_candidates (WeftTrigger *self, gboolean may_save, gboolean may_wait)
{
  const gboolean has_names = weft_stacks_settle (self->recorder->context.stacks, FALSE);
  g_autoptr (GError) error = NULL;
  const gint64 seen_ns = g_array_index (self->candidates, Candidate, 0).seen_ns;
  const gboolean has_holders = !may_wait || weft_long_waits_has_reached (self->recorder->long_waits, seen_ns);
  const Candidate *first = NULL;

  if (!(has_names && has_holders) && weft_now_ns () - seen_ns < MAX_NAMING_NS)
    return;
  for (guint i = 0; i < self->candidates->len && first == NULL; i++)
    {
      const Candidate *candidate = &g_array_index (self->candidates, Candidate, i);
      g_autofree char *reason = judge_once (self, candidate, has_names);

      self->n_missed += reason != NULL && !may_save;
      if (reason == NULL || !may_save)
        continue;
      first = candidate;
      self->reason = g_steal_pointer (&reason);
    }
  if (first != NULL && !begin_snapshot (self, first, &error))
    end_snapshot (self, &error);
  g_array_set_size (self->candidates, 0);
}

static void
move_snapshot (WeftTrigger *self)
{
  g_autoptr (GError) error = NULL;

  if (self->saving != NULL && weft_saving_step (self->saving, &error))
    end_snapshot (self, &error);
}

static gboolean
may_save (const WeftTrigger *self)
{
  return self->saving == NULL && self->n_saved < MAX_SNAPSHOTS && weft_now_ns () >= self->rested_ns;
}

void
weft_trigger_step (WeftTrigger *self)
{
  const WeftSourceContext *context = &self->recorder->context;
  const gint64 time_ns = weft_orderer_time_ns (context->orderer);
  gboolean is_ready;

  move_snapshot (self);
  is_ready = may_save (self);
  /* A wait that outlasts the rest is still unjudged after it, and gets its snapshot then. */
  if (is_ready && time_ns - self->scanned_ns >= MAX (SCAN_PERIOD_NS, self->settings.length_ns / 10))
    {
      self->scanned_ns = time_ns;
      weft_tasks_find_long_waits (context->tasks, time_ns);
    }
  if (self->candidates->len > 0)
    judge_candidates (self, is_ready, is_ready);
}

static void
await_snapshot (WeftTrigger *self)
{
  for (; self->saving != NULL; move_snapshot (self))
    g_usleep (FINISH_POLL_US);
}

void
weft_trigger_finish (WeftTrigger *self)
{
  const WeftSourceContext *context = &self->recorder->context;
  g_autofree char *count = NULL;
  g_autofree char *limit = NULL;

  await_snapshot (self);
  weft_stacks_finish (context->stacks);
  weft_tasks_find_long_waits (context->tasks, weft_orderer_time_ns (context->orderer));
  if (self->candidates->len > 0)
    judge_candidates (self, may_save (self), FALSE);
  await_snapshot (self);
  if (self->n_missed == 0)
    return;
  count = weft_text_count (self->n_missed);
  limit = g_strdup_printf (
      "Long waits that got no snapshot of their own: %s. Snapshots are spaced out, stop at %d "
      "and need room on the disk; a longer --snapshot-on-wait saves them for the worst.",
      count, MAX_SNAPSHOTS);
  weft_writer_add_limit (context->writer, limit);
}

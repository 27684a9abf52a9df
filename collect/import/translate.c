#include "collect/import/translate.h"

#include "collect/import/lives.h"
#include "trace/util/error.h"

/* A trace that has events of these would have those of any other handler that ran. */
#define USUAL_HANDLERS (WEFT_IRQ_SOFT | WEFT_IRQ_TIMER)
/* How far the clocks of two CPUs may disagree. */
#define MAX_OVERLAP_NS 100000
#define MAX_OVERLAP_EVENTS 64

typedef struct
{
  gboolean is_known;
  gboolean is_listed; /* in `used` */
  WeftLife *life;     /* NULL when idle */
} Cpu;

typedef struct
{
  const WeftSurveyFacts *facts;
  FILE *spool;
  WeftWriter *writer;
  WeftLives *lives;
  WeftTranslation *result;
  guint n_losses; /* that have begun */
  gint64 gap_end_ns;
  gint64 now_ns;
  Cpu cpus[WEFT_MAX_CPUS];
  guint n_used;
  guint16 used[WEFT_MAX_CPUS]; /* the CPUs that have been known since the last gap */
  char text[G_MAXUINT16];
} Translator;

static void
put (Translator *self, WeftRecord record)
{
  record.time_ns = self->now_ns;
  self->result->n_marks += record.type == WEFT_RECORD_MARK;
  self->result->n_partings += record.type == WEFT_RECORD_THREAD_END || record.type == WEFT_RECORD_PAUSE
                              || record.type == WEFT_RECORD_GAP;
  weft_writer_put (self->writer, &record);
}

static void
start (Translator *self, WeftLife *life)
{
  gboolean is_born;

  if (life == NULL || life->is_started)
    return;
  is_born = life->is_born && life->begin_ns >= self->facts->covered_ns;
  life->is_started = TRUE;
  self->result->n_threads++;
  self->result->lives_ns += (double) (self->facts->last_ns - self->now_ns);
  self->result->knows_processes |= life->pid != WEFT_NO_ID;
  put (self, (WeftRecord){ WEFT_RECORD_THREAD_START,
                           .thread_start = { life->tid, life->pid != WEFT_NO_ID ? life->pid : life->tid,
                                             life->name, is_born ? WEFT_START_BORN : WEFT_START_FOUND,
                                             is_born && life->parent != NULL ? life->parent->tid : 0 } });
}

static void
end (Translator *self, const WeftLife *life, WeftEndReason reason)
{
  if (!life->is_started)
    return;
  self->result->lives_ns -= (double) (self->facts->last_ns - self->now_ns);
  put (self, (WeftRecord){ WEFT_RECORD_THREAD_END, .thread_end = { life->tid, reason } });
}

static void
vacate (Translator *self, WeftLife *life)
{
  if (life->cpu >= 0)
    self->cpus[life->cpu] = (Cpu){ .is_listed = TRUE };
  life->cpu = -1;
}

static void
occupy (Translator *self, guint cpu, WeftLife *life)
{
  if (life != NULL)
    vacate (self, life);
  if (self->cpus[cpu].life != NULL)
    vacate (self, self->cpus[cpu].life);
  if (!self->cpus[cpu].is_listed)
    self->used[self->n_used++] = (guint16) cpu;
  self->cpus[cpu] = (Cpu){ .is_known = TRUE, .is_listed = TRUE, .life = life };
  if (life != NULL)
    life->cpu = (int) cpu;
}

/* An empty pause makes a thread's state unknown, and keeps its next event from telling of the time before. */
static void
forget_state (Translator *self, const WeftLife *life)
{
  put (self, (WeftRecord){ WEFT_RECORD_PAUSE, .pause = { life->tid, TRUE } });
  put (self, (WeftRecord){ WEFT_RECORD_PAUSE, .pause = { life->tid, FALSE } });
}

/* Call it before each record of a thread's state. */
static void
hear (Translator *self, WeftLife *life)
{
  if (life->is_astray)
    forget_state (self, life);
  life->is_astray = FALSE;
  life->was_heard = TRUE;
}

/* Switches are missing, as in a filtered trace, so nobody knows when the CPU changed hands. */
static void
resync_cpu (Translator *self, guint cpu, WeftLife *found)
{
  WeftLife *expected = self->cpus[cpu].life;

  self->result->n_unmatched_switches++;
  if (found != NULL && !found->was_heard)
    found->is_astray = TRUE;
  if (expected == NULL)
    return;
  /* The time between two switch-ins is unknown. */
  put (self, (WeftRecord){ WEFT_RECORD_SWITCH_IN, .switch_in = { expected->tid, cpu } });
  forget_state (self, expected);
  expected->is_astray = TRUE;
}

static void
switch_out (Translator *self, const WeftSpooledEvent *event, const WeftCast *cast)
{
  const int tid = cast->subject->tid;
  const WeftChainFacts *chain = &event->chain;
  const gboolean is_displaced = event->value == WEFT_SCHED_PREEMPTED && cast->other != NULL;

  hear (self, cast->subject);
  vacate (self, cast->subject);
  if (event->exited)
    {
      end (self, cast->subject, WEFT_END_LAST_SWITCH);
      return;
    }
  put (self, (WeftRecord){ WEFT_RECORD_SWITCH_OUT, .switch_out = { tid, event->cpu, event->value,
                                                                   is_displaced ? cast->other->tid : 0 } });
  if (chain->stack != 0 || chain->syscall != 0)
    put (self, (WeftRecord){ WEFT_RECORD_WAIT,
                             .wait = { tid, chain->stack, chain->syscall, .file = chain->file } });
}

static void
switch_in (Translator *self, guint cpu, WeftLife *life)
{
  occupy (self, cpu, life);
  hear (self, life);
  put (self, (WeftRecord){ WEFT_RECORD_SWITCH_IN, .switch_in = { life->tid, cpu } });
}

/* @life comes onto @cpu while it is on another. Returns when it leaves that one, if it does so at once, or 0.
 */
static gint64
find_overlap_end (const Translator *self, const WeftLife *life, guint cpu)
{
  const long start = ftell (self->spool);
  WeftSpooledEvent next;
  gint64 end_ns = 0;

  for (guint i = 0; i < MAX_OVERLAP_EVENTS && fread_unlocked (&next, sizeof next, 1, self->spool) == 1
                    && next.time_ns - self->now_ns <= MAX_OVERLAP_NS;
       i++)
    {
      if (next.kind == WEFT_LINE_SWITCH && (next.cpu == cpu || next.cpu == life->cpu))
        {
          end_ns = next.cpu != cpu && next.tid == life->tid && !next.exited ? next.time_ns : 0;
          break;
        }
      if (next.text_bytes > 0 && fseek (self->spool, next.text_bytes, SEEK_CUR) != 0)
        break;
    }
  return fseek (self->spool, start, SEEK_SET) == 0 ? end_ns : 0;
}

static void
take_switch (Translator *self, const WeftSpooledEvent *event, const WeftCast *cast)
{
  if (cast->other != NULL && !cast->other->is_started)
    {
      start (self, cast->other);
      put (self,
           (WeftRecord){ WEFT_RECORD_STATE, .state = { cast->other->tid, WEFT_SCHED_WOKEN, event->cpu } });
    }
  if (self->cpus[event->cpu].is_known && self->cpus[event->cpu].life != cast->subject)
    resync_cpu (self, event->cpu, cast->subject);
  if (cast->subject != NULL)
    switch_out (self, event, cast);
  occupy (self, event->cpu, NULL);
  if (cast->subject != NULL && cast->subject->arrival_ns == self->now_ns && self->now_ns != 0)
    {
      cast->subject->arrival_ns = 0;
      self->result->n_overlaps++;
      switch_in (self, cast->subject->arrival_cpu, cast->subject);
    }
  if (cast->other == NULL)
    return;
  cast->other->arrival_cpu = event->cpu;
  cast->other->arrival_ns = cast->other->cpu >= 0 ? find_overlap_end (self, cast->other, event->cpu) : 0;
  if (cast->other->arrival_ns == 0)
    switch_in (self, event->cpu, cast->other);
}

/* In an interrupt the current task is a bystander. Where nothing rules that out, the limits say so. */
static WeftWakerSource
find_source (Translator *self, const WeftSpooledEvent *event, const WeftCast *cast)
{
  const WeftContext context = event->chain.context;
  const gboolean sees_handlers = (self->facts->irq_kinds & USUAL_HANDLERS) == USUAL_HANDLERS;

  if (context == WEFT_CONTEXT_INTERRUPT || cast->is_idle
      || (context == WEFT_CONTEXT_UNKNOWN && event->in_handler))
    return WEFT_WAKER_INTERRUPT;
  if (cast->current == NULL)
    return WEFT_WAKER_UNKNOWN;
  if (context != WEFT_CONTEXT_TASK && !(sees_handlers && event->kind == WEFT_LINE_WAKING))
    self->result->n_uncertain_wakers++;
  return WEFT_WAKER_THREAD;
}

static void
take_wake (Translator *self, const WeftSpooledEvent *event, const WeftCast *cast)
{
  WeftRecord record = { WEFT_RECORD_WAKE };

  if (cast->subject == NULL || (event->kind == WEFT_LINE_WAKEUP && self->facts->n_wakings > 0))
    return;
  record.wake.tid = cast->subject->tid;
  record.wake.source = find_source (self, event, cast);
  if (record.wake.source == WEFT_WAKER_THREAD)
    {
      record.wake.waker_tid = cast->current->tid;
      record.wake.waker_stack = event->chain.stack;
    }
  hear (self, cast->subject);
  put (self, record);
}

/* A thread that goes to a CPU that was not traced runs and sleeps unseen. */
static void
follow_wakeup (Translator *self, const WeftSpooledEvent *event, WeftLife *life)
{
  if (life == NULL || life->cpu >= 0 || event->target_cpu >= self->facts->n_cpus
      || self->facts->has_events[event->target_cpu])
    return;
  self->result->n_wakeups_elsewhere++;
  forget_state (self, life);
  life->is_astray = TRUE;
}

static void
find_running (Translator *self, guint cpu, WeftLife *life)
{
  occupy (self, cpu, life);
  hear (self, life);
  put (self, (WeftRecord){ WEFT_RECORD_STATE, .state = { life->tid, WEFT_SCHED_RUNNING, cpu } });
}

static void
take_exec (Translator *self, const WeftSpooledEvent *event, const WeftCast *cast)
{
  if (cast->subject == NULL)
    return;
  if (cast->other != NULL)
    {
      end (self, cast->other, WEFT_END_EXITED);
      vacate (self, cast->other);
      find_running (self, event->cpu, cast->subject);
    }
  put (self, (WeftRecord){ WEFT_RECORD_EXEC, .exec = { cast->subject->tid } });
}

static void
forget_cpus (Translator *self)
{
  while (self->n_used > 0)
    {
      Cpu *cpu = &self->cpus[self->used[--self->n_used]];

      if (cpu->life != NULL)
        cpu->life->cpu = -1;
      *cpu = (Cpu){ 0 };
    }
}

static gboolean
is_in_gap (Translator *self)
{
  const GArray *losses = self->facts->losses;

  for (; self->n_losses < losses->len
         && g_array_index (losses, WeftLoss, self->n_losses).begin_ns < self->now_ns;
       self->n_losses++)
    {
      self->gap_end_ns = MAX (self->gap_end_ns, g_array_index (losses, WeftLoss, self->n_losses).end_ns);
      forget_cpus (self);
    }
  return self->now_ns < self->gap_end_ns;
}

static void
take_event (Translator *self, const WeftSpooledEvent *event, const WeftCast *cast)
{
  const gboolean is_switch = event->kind == WEFT_LINE_SWITCH;

  self->now_ns = event->time_ns;
  start (self, cast->current);
  start (self, cast->subject);
  if (event->kind == WEFT_LINE_EXEC)
    take_exec (self, event, cast);
  else if (event->kind == WEFT_LINE_MARK && cast->current != NULL)
    put (self, (WeftRecord){ WEFT_RECORD_MARK, .bytes = self->text, .n_bytes = event->text_bytes,
                             .mark = { cast->current->tid, .kind = event->value } });
  if (is_in_gap (self))
    {
      self->result->n_skipped_switches += is_switch;
      if (is_switch && event->exited && cast->subject != NULL)
        end (self, cast->subject, WEFT_END_EXITED);
      return;
    }
  /* Perfetto's first packed switch on a CPU does not say who left it. */
  self->result->n_skipped_switches += is_switch && event->tid == WEFT_NO_ID;
  self->result->n_idle_switches += is_switch && event->tid == 0;
  if (is_switch)
    take_switch (self, event, cast);
  else if (!self->cpus[event->cpu].is_known && cast->current != NULL)
    find_running (self, event->cpu, cast->current);
  if (event->kind == WEFT_LINE_WAKING || event->kind == WEFT_LINE_WAKEUP)
    take_wake (self, event, cast);
  if (event->kind == WEFT_LINE_WAKEUP)
    follow_wakeup (self, event, cast->subject);
}

static gboolean
read_event (Translator *self, FILE *spool, WeftSpooledEvent *event)
{
  if (fread_unlocked (event, sizeof *event, 1, spool) != 1)
    return FALSE;
  if (event->may_be_parked && self->facts->has_parking)
    event->exited = FALSE;
  return fread_unlocked (self->text, 1, event->text_bytes, spool) == event->text_bytes;
}

static int
compare_losses (gconstpointer left, gconstpointer right)
{
  const gint64 a = ((const WeftLoss *) left)->begin_ns;
  const gint64 b = ((const WeftLoss *) right)->begin_ns;

  return (a > b) - (a < b);
}

static void
begin (Translator *self)
{
  const gint64 start_ns = self->now_ns = self->facts->covered_ns;
  const GPtrArray *lives = weft_lives_all (self->lives);

  weft_writer_begin (self->writer, start_ns);
  g_array_sort (self->facts->losses, compare_losses);
  for (guint i = 0; i < self->facts->losses->len; i++)
    {
      WeftLoss *loss = &g_array_index (self->facts->losses, WeftLoss, i);

      loss->begin_ns = MAX (loss->begin_ns, start_ns);
      put (self, (WeftRecord){ WEFT_RECORD_GAP,
                               .gap = { loss->begin_ns, MAX (loss->end_ns, start_ns), loss->n_lost } });
    }
  for (guint i = 0; i < lives->len; i++)
    {
      WeftLife *life = lives->pdata[i];

      /* Where births are not traced, a task that just turns up on a CPU may be new. */
      if (life->begin_ns < start_ns && life->last_ns >= start_ns
          && (self->facts->has_forks || life->entered_ns <= start_ns))
        start (self, life);
    }
}

gboolean
weft_translate (const WeftImportRequest *request, FILE *spool, const WeftSurveyFacts *facts,
                WeftWriter *writer, WeftTranslation *out, GError **error)
{
  g_autoptr (WeftLives) lives = weft_lives_new (weft_survey_trusts_headers (facts));
  g_autofree Translator *self = g_new0 (Translator, 1);
  WeftSpooledEvent event;

  *out = (WeftTranslation){ 0 };
  self->facts = facts;
  self->spool = spool;
  self->writer = writer;
  self->lives = lives;
  self->result = out;
  if (ferror (spool) || fseek (spool, 0, SEEK_SET) != 0)
    return weft_fail_errno (error, "cannot write a temporary file beside the recording");
  while (read_event (self, spool, &event))
    {
      weft_lives_follow (lives, &event);
      if (!weft_import_allows (request, WEFT_BOUND_THREADS, weft_lives_all (lives)->len, error))
        return FALSE;
    }
  weft_lives_rewind (lives);
  begin (self);
  if (!ferror (spool) && fseek (spool, 0, SEEK_SET) == 0)
    while (read_event (self, spool, &event))
      {
        const WeftCast cast = weft_lives_follow (lives, &event);

        if (event.time_ns >= facts->covered_ns)
          take_event (self, &event, &cast);
        else
          out->n_skipped_switches += event.kind == WEFT_LINE_SWITCH;
      }
  return feof (spool) || weft_fail_errno (error, "cannot read a temporary file beside the recording");
}

#include "collect/import/survey.h"

#include <string.h>

#include "collect/import/perf-data.h"
#include "trace/util/error.h"

#define NEVER (-1)
#define N_PARKED 4096
#define MAX_LOST_AT_ONCE G_MAXUINT32

typedef struct
{
  gint64 last_ns; /* of its last event, or NEVER */
  guint handlers; /* the WeftIrqKinds that it is in */
} Cpu;

struct WeftSurvey
{
  WeftWriter *writer;
  WeftDefinitions *definitions;
  FILE *spool;
  WeftChain *chain;
  GArray *interrupts;
  int parked[N_PARKED]; /* by a hash of their ids: tasks whose last switch left them dead or parked */
  WeftSurveyFacts facts;
  guint n_closed_losses; /* the others end at the next event */
  gboolean buffer_started;
  gboolean is_waiting; /* `event` may still get a call chain */
  WeftSpooledEvent event;
  Cpu cpus[WEFT_MAX_CPUS];
};

WeftSurvey *
weft_survey_new (WeftWriter *writer, WeftDefinitions *definitions, FILE *spool)
{
  WeftSurvey *self = g_new0 (WeftSurvey, 1);

  self->writer = writer;
  self->definitions = definitions;
  self->spool = spool;
  self->chain = weft_chain_new (writer, definitions);
  self->facts.losses = g_array_new (FALSE, FALSE, sizeof (WeftLoss));
  for (guint i = 0; i < WEFT_MAX_CPUS; i++)
    self->cpus[i].last_ns = NEVER;
  return self;
}

void
weft_survey_free (WeftSurvey *self)
{
  if (self == NULL)
    return;
  weft_chain_free (self->chain);
  g_clear_pointer (&self->interrupts, g_array_unref);
  g_array_unref (self->facts.losses);
  g_free (self);
}

void
weft_survey_set_interrupts (WeftSurvey *self, GArray *instants)
{
  self->interrupts = instants;
}

const WeftSurveyFacts *
weft_survey_facts (const WeftSurvey *self)
{
  return &self->facts;
}

static void
spool_event (WeftSurvey *self)
{
  const WeftContext context = self->event.chain.context;

  if (!self->is_waiting)
    return;
  self->is_waiting = FALSE;
  self->event.chain = weft_chain_take (self->chain);
  if (context != WEFT_CONTEXT_UNKNOWN)
    self->event.chain.context = context;
  fwrite_unlocked (&self->event, sizeof self->event, 1, self->spool);
}

static void
close_losses (WeftSurvey *self)
{
  for (; self->n_closed_losses < self->facts.losses->len; self->n_closed_losses++)
    g_array_index (self->facts.losses, WeftLoss, self->n_closed_losses).end_ns = self->facts.last_ns;
}

static void
pass_time (WeftSurvey *self, const WeftLineHeader *header)
{
  WeftSurveyFacts *facts = &self->facts;

  if (facts->n_events++ == 0)
    facts->first_ns = facts->covered_ns = header->time_ns;
  facts->n_late += header->time_ns < facts->last_ns;
  facts->last_ns = MAX (facts->last_ns, header->time_ns);
  facts->n_cpus = MAX (facts->n_cpus, header->cpu + 1);
  facts->has_events[header->cpu] = TRUE;
  facts->has_counter_clock |= header->is_counter;
  self->cpus[header->cpu].last_ns = facts->last_ns;
  close_losses (self);
  if (self->buffer_started)
    facts->covered_ns = facts->last_ns;
  self->buffer_started = FALSE;
}

static void
take_loss (WeftSurvey *self, const WeftLine *line)
{
  Cpu *cpu = &self->cpus[line->header.cpu];
  const WeftLoss loss = { cpu->last_ns, .n_lost = CLAMP (line->number, 1, MAX_LOST_AT_ONCE) };

  g_array_append_val (self->facts.losses, loss);
  cpu->handlers = 0;
  if (line->header.is_perf)
    pass_time (self, &line->header);
}

static void
count_event (WeftSurvey *self, const WeftLine *line)
{
  WeftSurveyFacts *facts = &self->facts;
  Cpu *cpu = &self->cpus[line->header.cpu];

  facts->has_forks |= line->kind == WEFT_LINE_FORK;
  facts->n_wakings += line->kind == WEFT_LINE_WAKING;
  facts->n_wakeups += line->kind == WEFT_LINE_WAKEUP;
  if (line->kind == WEFT_LINE_SWITCH)
    {
      facts->n_switches++;
      facts->n_foreign_switches += line->header.tid != WEFT_NO_ID && line->header.tid != line->tid;
      facts->last_switch_ns = facts->last_ns;
      cpu->handlers = 0;
    }
  else if (line->kind == WEFT_LINE_IRQ_ENTRY)
    {
      cpu->handlers |= line->number;
      facts->irq_kinds |= line->number;
    }
  else if (line->kind == WEFT_LINE_IRQ_EXIT)
    cpu->handlers &= ~line->number;
}

static void
forget_parked (WeftSurvey *self, int tid)
{
  if (tid > 0 && self->parked[tid % N_PARKED] == tid)
    self->parked[tid % N_PARKED] = 0;
}

/* A new task with a dead one's id is born, or runs, before anything can wake it. */
static void
look_for_parking (WeftSurvey *self, const WeftLine *line)
{
  if (line->kind == WEFT_LINE_SWITCH)
    forget_parked (self, line->other_tid);
  if (line->tid <= 0)
    return;
  if (line->kind == WEFT_LINE_WAKING || line->kind == WEFT_LINE_WAKEUP)
    self->facts.has_parking |= self->parked[line->tid % N_PARKED] == line->tid;
  else if (line->kind == WEFT_LINE_SWITCH && line->may_be_parked)
    self->parked[line->tid % N_PARKED] = line->tid;
  else
    forget_parked (self, line->tid);
}

static WeftContext
find_context (const WeftSurvey *self, const WeftLineHeader *header)
{
  if (self->interrupts == NULL)
    return header->context;
  return weft_perf_data_was_interrupt (self->interrupts, header->time_ns) ? WEFT_CONTEXT_INTERRUPT
                                                                          : WEFT_CONTEXT_TASK;
}

static void
take_event (WeftSurvey *self, const WeftLine *line)
{
  const WeftLineHeader *header = &line->header;
  const gboolean is_first = self->cpus[header->cpu].last_ns == NEVER;
  const gboolean has_fields = line->kind > WEFT_LINE_OTHER && line->kind < WEFT_LINE_IRQ_ENTRY;

  pass_time (self, header);
  count_event (self, line);
  if (has_fields)
    look_for_parking (self, line);
  /* Any first event tells who is on its CPU, which may never switch. */
  if (!has_fields && !is_first)
    return;
  self->is_waiting = TRUE;
  self->event = (WeftSpooledEvent){
    .time_ns = self->facts.last_ns,
    .chain.context = find_context (self, header),
    .current_tid = header->tid,
    .current_pid = header->pid,
    .tid = has_fields ? line->tid : WEFT_NO_ID,
    .other_tid = line->other_tid,
    .current_name =
        line->kind != WEFT_LINE_SWITCH ? weft_definitions_task_name (self->definitions, header->name) : 0,
    .name = weft_definitions_task_name (self->definitions, line->name),
    .other_name = weft_definitions_task_name (self->definitions, line->other_name),
    .cpu = header->cpu,
    .kind = has_fields ? line->kind : WEFT_LINE_OTHER,
    .value = line->kind == WEFT_LINE_SWITCH ? (int) line->state : line->is_thread,
    .exited = line->exited,
    .may_be_parked = line->may_be_parked,
    .in_handler = self->cpus[header->cpu].handlers != 0,
    .target_cpu = MIN (line->number, WEFT_MAX_CPUS),
  };
  if (line->kind != WEFT_LINE_MARK)
    return;
  self->event.value = line->number;
  self->event.text_bytes = strnlen (line->text, G_MAXUINT16);
  spool_event (self);
  fwrite_unlocked (line->text, 1, self->event.text_bytes, self->spool);
}

static void
take_property (WeftSurvey *self, const WeftLine *line)
{
  const guint64 number = g_ascii_strtoull (line->text, NULL, 10);

  if (strcmp (line->name, WEFT_PROPERTY_CPUS) != 0)
    weft_writer_set_text (self->writer, line->name, line->text);
  else if (number <= WEFT_MAX_CPUS)
    self->facts.n_cpus = MAX (self->facts.n_cpus, (guint) number);
}

void
weft_survey_take (gpointer data, const WeftLine *line)
{
  WeftSurvey *self = data;

  if (line->kind == WEFT_LINE_FRAME && self->is_waiting)
    {
      self->facts.has_chains = TRUE;
      weft_chain_add (self->chain, line);
    }
  /* A blank or odd line does not end a chain, since perf can put a source line under each frame. */
  if (line->kind == WEFT_LINE_FRAME || line->kind == WEFT_LINE_UNREADABLE || line->kind == WEFT_LINE_IGNORED)
    return;
  spool_event (self);
  if (line->kind == WEFT_LINE_DAMAGED)
    self->facts.n_damaged++;
  else if (line->kind == WEFT_LINE_PROPERTY)
    take_property (self, line);
  else if (line->kind == WEFT_LINE_LOST)
    take_loss (self, line);
  else if (line->kind == WEFT_LINE_BUFFER_STARTED)
    self->buffer_started = TRUE;
  else
    take_event (self, line);
}

gboolean
weft_survey_check (const WeftSurvey *self, const WeftImportRequest *request, GError **error)
{
  const WeftPartTally *names = weft_writer_tally (self->writer, WEFT_PART_MAIN);
  const WeftPartTally *stacks = weft_writer_tally (self->writer, WEFT_PART_APP);

  if (ferror (self->spool))
    return weft_fail_errno (error, "cannot write a temporary file beside the recording");
  return weft_import_allows (request, WEFT_BOUND_LOSSES, self->facts.losses->len, error)
         && weft_import_allows (request, WEFT_BOUND_DEFINITIONS, names->n_definitions + stacks->n_definitions,
                                error)
         && weft_import_allows (request, WEFT_BOUND_DICTIONARY_BYTES,
                                names->dictionary_bytes + stacks->dictionary_bytes, error);
}

void
weft_survey_finish (WeftSurvey *self)
{
  WeftSurveyFacts *facts = &self->facts;

  spool_event (self);
  close_losses (self);
  facts->n_frames = weft_chain_n_frames (self->chain);
  /* Rather than leave nothing to show, keep the part that is not covered as a gap. */
  if (facts->covered_ns > facts->last_switch_ns)
    {
      g_array_append_vals (facts->losses, &(WeftLoss){ facts->first_ns, facts->covered_ns, 1 }, 1);
      facts->covered_ns = facts->first_ns;
    }
}

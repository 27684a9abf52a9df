/* The first pass over a trace. What an event means can depend on the last line, so this learns what the trace
 * holds and sets its events aside, on disk, for the second pass. */
#pragma once

#include <stdio.h>

#include "collect/import/chain.h"
#include "collect/import/import.h"

/* In the spool, a mark is followed by its text. */
typedef struct
{
  gint64 time_ns;
  WeftChainFacts chain; /* its context is the best that the event's own line, flags and frames tell */
  gint32 current_tid;   /* these two are the header's */
  gint32 current_pid;
  gint32 tid;
  gint32 other_tid;
  guint32 current_name; /* strings */
  guint32 name;
  guint32 other_name;
  guint16 cpu;
  guint16 text_bytes;
  guint8 kind;  /* WeftLineKind */
  guint8 value; /* a WeftSchedState or WeftMarkKind; of a fork, whether it made a thread */
  guint8 exited;
  guint8 may_be_parked;
  guint8 in_handler;  /* between the entry and exit events of an interrupt */
  guint32 target_cpu; /* of a sched_wakeup */
} WeftSpooledEvent;

typedef struct
{
  gint64 begin_ns;
  gint64 end_ns;
  guint64 n_lost;
} WeftLoss;

typedef struct
{
  gint64 first_ns;
  gint64 last_ns;
  gint64 covered_ns; /* from here on, no CPU's events were overwritten */
  gint64 last_switch_ns;
  GArray *losses; /* of WeftLoss */
  guint n_cpus;
  guint irq_kinds; /* WeftIrqKinds that have events */
  guint64 n_events;
  guint64 n_switches;
  guint64 n_foreign_switches; /* whose header names another task than their fields do */
  guint64 n_wakings;
  guint64 n_wakeups;
  guint64 n_late;
  guint64 n_damaged;
  guint64 n_frames; /* see weft_chain_n_frames(); known at the finish */
  gboolean has_forks;
  gboolean has_parking; /* a task that was dead or parked got woken, so this kernel means parked */
  gboolean has_chains;
  gboolean has_counter_clock;
  guint8 has_events[WEFT_MAX_CPUS];
} WeftSurveyFacts;

typedef struct WeftSurvey WeftSurvey;

/* The arguments must outlive the result. */
WeftSurvey *weft_survey_new (WeftWriter *writer, WeftDefinitions *definitions, FILE *spool);
void weft_survey_free (WeftSurvey *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftSurvey, weft_survey_free)

/* Takes over what weft_perf_data_find_interrupts() returned. */
void weft_survey_set_interrupts (WeftSurvey *self, GArray *instants);
/* A WeftLineFunc. */
void weft_survey_take (gpointer self, const WeftLine *line);
/* Whether it can go on: its files take what it writes, and what it keeps is within the limits. */
gboolean weft_survey_check (const WeftSurvey *self, const WeftImportRequest *request, GError **error);
void weft_survey_finish (WeftSurvey *self);
/* Returns: (transfer none): what is known so far. */
const WeftSurveyFacts *weft_survey_facts (const WeftSurvey *self);

/* Inside a pid namespace, perf's headers have its ids and the fields have the machine's. */
static inline gboolean
weft_survey_trusts_headers (const WeftSurveyFacts *facts)
{
  return facts->n_foreign_switches * 20 <= facts->n_switches;
}

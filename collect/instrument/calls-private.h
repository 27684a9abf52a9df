/* Shared by calls.c (all programs), calls-program.c (the threads of one) and calls-switches.c (its pauses).
 */
#pragma once

#include "collect/instrument/calls-table.h"
#include "collect/instrument/calls.h"

struct WeftCallSource
{
  WeftSourceContext *context;
  gint64 created_ns;
  GPtrArray *signs;
  gboolean shows_pause;
  GPtrArray *programs;
  WeftCallLosses losses;
  guint n_threads; /* that have made calls */
  guint n_merged;  /* of those, into their main thread */
  guint n_without_room;
  guint n_without_library; /* of the launched and attached processes */
  guint n_static;
  guint n_complaints;
};

struct WeftTracedProgram
{
  WeftCallSource *source;
  WeftAreaHeader *area; /* with its calls */
  pid_t pid;
  gboolean has_own_ids; /* it is in another pid namespace */
  gboolean is_over;
  gboolean may_name_files; /* it is the session's own user's */
  guint64 n_controls;      /* of the recording, when its threads last got their switches */
  guint32 session;
  gint64 taken_ns;
  guint64 n_uncounted;      /* as last read */
  WeftAddressSpace *joined; /* its own account of its mappings, or NULL until that is needed */
  WeftTableReader *readers[WEFT_N_TABLES];
};

typedef enum
{
  WEFT_VISIT_LOOK,
  WEFT_VISIT_PAUSE, /* one begins or ends */
  WEFT_VISIT_STORE,
  WEFT_VISIT_LAST,
} WeftVisit;

void weft_call_source_raise_signs (WeftCallSource *self);

/* Visits the table of @only, or if that is NULL all. */
void weft_traced_program_visit (WeftTracedProgram *self, gint64 time_ns, const WeftTask *only,
                                WeftVisit visit);
/* The thread that the program calls @own_tid, or NULL. */
const WeftTask *weft_traced_program_find (const WeftTracedProgram *self, pid_t own_tid);

/* Makes the program's copy of the counts agree with the recording's. */
void weft_traced_program_set_switches (WeftTracedProgram *self, gint64 time_ns);
void weft_traced_program_free_switch (WeftTracedProgram *self, const WeftTask *task);

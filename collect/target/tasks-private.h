/* Shared by tasks.c (which threads exist), task-states.c (what they are doing), presence.c (which of them are
 * in the recording), controls.c (which are paused) and own-ids.c (what they call themselves). */
#pragma once

#include "collect/target/backlog.h"
#include "collect/target/controls.h"

struct WeftTasks
{
  WeftRecentTasks recent; /* comes first */
  WeftWriter *writer;
  WeftBacklog *backlog;
  WeftDefinitions *definitions;
  WeftStacks *stacks;
  GHashTable *threads;   /* tid -> WeftTask */
  GHashTable *processes; /* pid -> WeftProcess */
  GQueue undescribed;    /* unknown threads first, then the longest waits */
  WeftReplacedFunc on_replaced;
  gpointer replaced_data;
  WeftLongWaitFunc on_long_wait;
  gpointer long_wait_data;
  gint64 long_wait_ns;
  WeftMappingFunc on_mapping;
  gpointer mapping_data;
  GArray *listeners;

  GHashTable *families; /* root pid -> its number of processes */
  GQueue ended_families;
  GArray *unwatched; /* pid_t; or NULL */
  gboolean has_leavers;
  WeftCounts counts;
  guint64 n_controls;  /* of single threads, ever */
  GArray *early_marks; /* WeftRecords that own their bytes */

  gboolean begun;
  gint64 start_ns;
  guint64 n_lost_early; /* in the open gap, before time 0 */
  gint64 gap_end_ns;    /* G_MAXINT64 outside a gap */
  gint64 last_end_ns;
  pid_t collector; /* the thread that drains */
  gint64 displaced_ns;
  guint64 n_lost;
  gboolean needs_resync;
};

/* Writes something that @task did. */
static inline void
weft_tasks_put_for (WeftTasks *self, const WeftTask *task, const WeftRecord *record)
{
  if (G_LIKELY (!task->muted))
    weft_backlog_put (self->backlog, record);
}

/* Writes a change of the threads, names or mappings of @process, which a pause does not hide. */
static inline void
weft_tasks_put_change (WeftTasks *self, const WeftProcess *process, const WeftRecord *record)
{
  if (process->presence == WEFT_PRESENCE_SHOWN)
    weft_backlog_put (self->backlog, record);
}

/* Tells the listeners, unless @change has no task. */
void weft_tasks_tell (const WeftTasks *self, WeftChange change);

/* Writes the start of @task, and its pause if it is paused. @parent is NULL unless it was just born. */
void weft_tasks_introduce (WeftTasks *self, gint64 time_ns, WeftTask *task, const WeftTask *parent);
void weft_tasks_put_label (WeftTasks *self, gint64 time_ns, const WeftProcess *process);
void weft_tasks_put_region (WeftTasks *self, gint64 time_ns, const WeftProcess *process,
                            const WeftRegion *region);
/* Shows @process, or if that is NULL every process that has @presence. */
void weft_tasks_show (WeftTasks *self, gint64 time_ns, WeftPresence presence, const WeftProcess *process);

/* Moves a thread to @state without writing anything. */
void weft_tasks_enter (WeftTasks *self, gint64 time_ns, WeftTask *task, WeftSchedState state);
void weft_tasks_put_state (WeftTasks *self, gint64 time_ns, const WeftTask *task);
void weft_tasks_put_wait (WeftTasks *self, gint64 time_ns, const WeftTask *task);

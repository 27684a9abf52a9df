/* Shared by the files of the recorder: its life, its loop, its targets and its snapshots. */
#pragma once

#include "collect/engines/inspector.h"
#include "collect/engines/perf/hotplug.h"
#include "collect/engines/perf/sampler.h"
#include "collect/instrument/calls.h"
#include "collect/instrument/markers.h"
#include "collect/recorder/cpu-limits.h"
#include "collect/recorder/disk-budget.h"
#include "collect/recorder/flight.h"
#include "collect/recorder/labeler.h"
#include "collect/recorder/long-waits.h"
#include "collect/recorder/socket-poller.h"
#include "collect/recorder/trigger.h"

struct WeftRecorder
{
  WeftSourceContext context;
  const WeftSourceOps *ops;
  gpointer source;
  WeftHotplug *hotplug;
  WeftInspector *inspector;
  WeftLongWaits *long_waits;
  WeftLabeler *labeler;
  WeftMarkers *markers;
  WeftCallSource *calls; /* NULL outside Trace mode */
  WeftCpuPoller *poller;
  WeftSocketPoller *socket_poller;
  WeftFlight *flight;
  WeftTrigger *trigger; /* or NULL */
  gboolean is_polling;
  gboolean owns_priority; /* the user chose none */
  GPtrArray *commands;    /* of the targets so far, without repeats */
  gboolean full_command;
  GPtrArray *cgroup_watches;
  guint n_cgroup_watches; /* ever */
  guint n_refused[WEFT_N_REFUSALS];
  char *attach_notice;
  /* May refuse an attach once its processes are watched, before anything of them is written. May be NULL. */
  gboolean (*confirm) (gpointer data, GError **error);
  gpointer confirm_data;
  WeftDiskBudget disk_budget;
  gint64 stopped_ns; /* when its budget ran out, or 0 */
  gint64 duration_ns;
  gint64 pace_ns; /* in which a burst of records arrives, at the latest rate */
  gint64 flushed_ns;
  gint64 keyframe_ns;
  gint64 repaired_ns;
};

/* Takes in every event up to now, and returns that time. */
gint64 weft_recorder_catch_up (WeftRecorder *self);
/* The same, and then lets go of the processes that have left, and watches those that were born unwatched. */
gint64 weft_recorder_settle (WeftRecorder *self);
/* Does that if need be, and polls the cgroups that are due. */
gboolean weft_recorder_follow (WeftRecorder *self, GError **error);
/* The end of the recording so far, which does not grow while it has no target. */
gint64 weft_recorder_reached_ns (const WeftRecorder *self);
/* Shows a process that ended before it could be attached, for the sake of its calls. */
void weft_recorder_recall (WeftRecorder *self, pid_t pid, const char *name);
/* Lets go of what was held for targets that have left the table. */
void weft_recorder_tidy (WeftRecorder *self);
/* Stops watching the processes that were detached, and takes them out of the table. */
void weft_recorder_drop_leavers (WeftRecorder *self);
gboolean weft_recorder_flush (WeftRecorder *self, GError **error);
/* The two halves of a step. */
void weft_recorder_rest (WeftRecorder *self, int fd);
gboolean weft_recorder_work (WeftRecorder *self, GError **error);
/* Tells @writer, which may be a snapshot's, what the recording lacks so far. */
void weft_recorder_write_limits (WeftRecorder *self, WeftWriter *writer);

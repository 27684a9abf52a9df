/* Makes one recording: joins a source to the targets and the files, and keeps the events flowing. */
#pragma once

#include "collect/providers/providers.h"
#include "collect/recorder/launch.h"
#include "collect/recorder/permit.h"
#include "collect/recorder/selection.h"
#include "collect/target/controls.h"
#include "trace/dictionary.h"
#include "trace/mode.h"
#include "trace/sampling.h"

typedef struct WeftRecorder WeftRecorder;

/* For snapshots that long waits set off. Both functions run in the recorder's loop, so they must be quick. */
typedef struct
{
  gint64 length_ns; /* 0 for none */
  /* Returns: (transfer full): a few words on what the thread waits for, or NULL if it is only idle. */
  char *(*describe) (gpointer data, WeftDictionary *dictionary, WeftSchedState state,
                     const WeftWaitFields *wait);
  /* The snapshot @name is on disk, unless there is an @error. */
  void (*saved) (gpointer data, const char *name, const char *reason, const GError *error);
  gpointer data;
} WeftStallSettings;

typedef struct
{
  const char *name;
  const char *engine;
  WeftMode mode;
  WeftSampling sampling;
  WeftRuntime runtime;
  gsize ring_bytes;   /* 0 lets the engine choose */
  gint64 duration_ns; /* 0 for no end */
  guint64 max_bytes;  /* of all parts; 0 for no limit */
  gint64 window_ns;   /* 0 keeps everything */
  guint64 window_bytes;
  WeftStallSettings stalls;
  char *const *providers; /* to switch on, or NULL */
  gboolean full_command;
} WeftSettings;

typedef struct
{
  gint64 elapsed_ns;
  guint n_threads;
  guint64 n_events;
  guint64 n_bytes;
  guint64 n_lost;
  guint64 n_buffer_bytes; /* of the kernel's rings */
} WeftProgress;

/* No file has its name, and an earlier recording is untouched, until weft_recorder_publish(). Time 0 is when
 * the first target is attached or runs its exec. */
WeftRecorder *weft_recorder_new (const WeftSettings *settings, GError **error);
void weft_recorder_free (WeftRecorder *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftRecorder, weft_recorder_free)

/* Writes what there is first, so that with a target the files open as soon as they appear. */
gboolean weft_recorder_publish (WeftRecorder *self, GError **error);

/* Changes the trigger of a sample recording that has had no target yet. */
gboolean weft_recorder_set_sampling (WeftRecorder *self, const WeftSampling *sampling, GError **error);

/* Each of these first catches up with the present. After a failure, recording goes on as it was. */
/* Records a process that is held before its exec, from that exec on. @command is for people. */
gboolean weft_recorder_adopt (WeftRecorder *self, pid_t pid, const char *command, GError **error);
/* A descendant or a cgroup's member that @permit, which may be NULL, or the kernel refuses is left out, and
 * counted in a limit. @controls, WeftControls or NULL, take effect before anything is recorded. */
gboolean weft_recorder_attach (WeftRecorder *self, const WeftSelection *selection, const WeftPermit *permit,
                               const GArray *controls, GError **error);
/* Returns: (transfer none): sentences on what the last attach left out, or NULL. */
const char *weft_recorder_attach_notice (const WeftRecorder *self);
/* Lets go of the recorded processes in @selection, or if that is empty of all, as far as @permit goes. */
gboolean weft_recorder_detach (WeftRecorder *self, const WeftSelection *selection, const WeftPermit *permit,
                               GError **error);
gboolean weft_recorder_control (WeftRecorder *self, const WeftControl *control, GError **error);
gboolean weft_recorder_mark (WeftRecorder *self, int id, const char *text, GError **error);
gboolean weft_recorder_start_provider (WeftRecorder *self, const char *name, WeftProviderFilter filter,
                                       GError **error);
gboolean weft_recorder_stop_provider (WeftRecorder *self, const char *name, GError **error);
/* Puts everything up to now on disk. */
gboolean weft_recorder_sync (WeftRecorder *self, GError **error);
/* Writes everything up to now, or the window, as a closed recording of its own. @fds are empty regular files,
 * and stay the caller's. It keeps recording until they are written, so targets can end and time run out
 * meanwhile. */
gboolean weft_recorder_snapshot (WeftRecorder *self, const int fds[WEFT_MAX_PARTS], GError **error);

/* Returns: (transfer none): the targets, as far as the events have got. */
const WeftTasks *weft_recorder_tasks (const WeftRecorder *self);
const WeftProviders *weft_recorder_providers (const WeftRecorder *self);
const char *weft_recorder_engine (const WeftRecorder *self);

/* Sleeps for a moment, or until @fd is readable, and then records what has happened. */
gboolean weft_recorder_step (WeftRecorder *self, int fd, GError **error);
gboolean weft_recorder_has_targets (const WeftRecorder *self);
/* Its duration is over, or it has no room to go on. */
gboolean weft_recorder_is_out_of_time (const WeftRecorder *self);
/* Returns: (transfer none): a sentence if it has stopped at its largest size, else NULL. */
const char *weft_recorder_size_notice (const WeftRecorder *self);
WeftProgress weft_recorder_progress (const WeftRecorder *self);
/* Lets go of the targets and closes the recording. One that stopped for a nearly full disk gets its last
 * names, but stays incomplete, and this fails. */
gboolean weft_recorder_finish (WeftRecorder *self, GError **error);

#include "analyze/timeline/dispatch.h"

#include "analyze/timeline/cores.h"
#include "analyze/timeline/merge.h"
#include "analyze/timeline/thread-table.h"
#include "trace/util/hot-set.h"

#define N_PROGRESS_STEPS 500
#define RECORDS_PER_CHECK 1024

/* The latest lifetime of a tid. It stays after the end, since a dying thread still wakes others. */
typedef struct
{
  guint64 tid;
  WeftTrack track;
  gboolean live;
  gboolean followed; /* it is live and selected */
  guint n_gaps;      /* that the track has been told of */
} Slot;

typedef struct
{
  const WeftTrackContext *context;
  WeftDictionary *dictionary;
  const GPtrArray *threads;
  guint n_begun;
  WeftHotSet slots; /* found by tid */
  const GArray *gaps;
  guint n_gaps;       /* that have begun */
  gint64 gap_end_ns;  /* of the last of them */
  gint64 next_gap_ns; /* when the next one begins */
  WeftWaker nobody;
  guint64 syscall_id; /* of the last waker */
  const char *syscall;
  GHashTable *programs; /* pid -> the number of what it runs now */
  guint n_programs;
} Dispatcher;

static guint
tid_hash (gconstpointer tid)
{
  return (guint) * (const guint64 *) tid;
}

static gboolean
tid_equal (gconstpointer left, gconstpointer right)
{
  return *(const guint64 *) left == *(const guint64 *) right;
}

static void
pass_gaps (Dispatcher *self, gint64 time_ns)
{
  for (; self->n_gaps < self->gaps->len; self->n_gaps++)
    {
      const WeftGap *gap = &g_array_index (self->gaps, WeftGap, self->n_gaps);

      self->next_gap_ns = gap->begin_ns;
      if (gap->begin_ns >= time_ns)
        return;
      self->gap_end_ns = gap->end_ns;
      weft_cores_lose (self->context->cores, gap);
    }
  self->next_gap_ns = G_MAXINT64;
}

/* Returns the track of a live, selected thread, or NULL. A track hears of gaps only here, so that a gap costs
 * nothing per idle thread. */
static inline WeftTrack *
catch_up (const Dispatcher *self, Slot *slot)
{
  if (slot == NULL || !slot->followed)
    return NULL;
  if (slot->n_gaps < self->n_gaps)
    {
      weft_track_lose (&slot->track, g_array_index (self->gaps, WeftGap, slot->n_gaps).begin_ns,
                       self->gap_end_ns);
      slot->n_gaps = self->n_gaps;
    }
  return &slot->track;
}

static inline Slot *
find_slot (Dispatcher *self, guint64 tid)
{
  return weft_hot_set_lookup (&self->slots, &tid, tid, tid_equal);
}

static inline const WeftThread *
find_thread (Dispatcher *self, guint64 tid)
{
  const Slot *slot = tid != 0 ? find_slot (self, tid) : NULL;

  return slot != NULL ? slot->track.thread : NULL;
}

static guint
valid_cpu (guint64 cpu)
{
  return (guint) MIN (cpu, WEFT_MAX_CPUS - 1);
}

static guint
begin_program (Dispatcher *self, int pid)
{
  g_hash_table_insert (self->programs, GINT_TO_POINTER (pid), GUINT_TO_POINTER (++self->n_programs));
  return self->n_programs;
}

static guint
find_program (Dispatcher *self, const WeftThread *thread, gboolean born)
{
  const guint program =
      GPOINTER_TO_UINT (g_hash_table_lookup (self->programs, GINT_TO_POINTER (thread->pid)));

  return program == 0 || (born && thread->tid == thread->pid) ? begin_program (self, thread->pid) : program;
}

/* Only the leader lives through an exec. */
static void
exec_program (Dispatcher *self, guint64 pid)
{
  Slot *leader = find_slot (self, pid);

  if (leader != NULL)
    leader->track.program = begin_program (self, leader->track.thread->pid);
}

static void
start_thread (Dispatcher *self, const WeftRecord *record)
{
  Slot *slot = find_slot (self, record->thread_start.tid);
  WeftTrack *earlier;

  /* The files can be rewritten between the thread table and this pass. */
  if (self->n_begun == self->threads->len)
    return;
  if (!weft_thread_table_begins_thread (record, slot != NULL && slot->live ? slot->track.thread : NULL))
    return;
  earlier = catch_up (self, slot);
  if (earlier != NULL)
    weft_track_vanish (earlier, record->time_ns);
  if (slot == NULL)
    {
      slot = g_new (Slot, 1);
      slot->tid = record->thread_start.tid;
      g_hash_table_add (self->slots.set, slot);
    }

  slot->live = TRUE;
  slot->n_gaps = self->n_gaps;
  weft_track_begin (&slot->track, self->context, self->threads->pdata[self->n_begun++]);
  slot->followed = slot->track.thread->selected;
  slot->track.program =
      find_program (self, slot->track.thread, record->thread_start.reason == WEFT_START_BORN);
  if (record->time_ns < self->gap_end_ns)
    weft_track_lose (&slot->track, record->time_ns, self->gap_end_ns);
  else if (record->thread_start.reason == WEFT_START_BORN)
    weft_track_learn (&slot->track, record->time_ns, WEFT_SCHED_WOKEN, 0);
}

static void
end_thread (Dispatcher *self, guint64 tid, gint64 time_ns, guint64 reason)
{
  Slot *slot = find_slot (self, tid);
  WeftTrack *track = catch_up (self, slot);

  if (track != NULL && (reason == WEFT_END_EXITED || reason == WEFT_END_LAST_SWITCH))
    weft_track_exit (track, time_ns, reason == WEFT_END_LAST_SWITCH);
  else if (track != NULL)
    weft_track_leave (track, time_ns);
  if (slot != NULL)
    slot->live = slot->followed = FALSE;
}

static void
pause_thread (Dispatcher *self, const WeftRecord *record)
{
  WeftTrack *track = catch_up (self, find_slot (self, record->pause.tid));

  weft_cores_end_thread (self->context->cores, record->time_ns, record->pause.tid);
  if (track != NULL)
    weft_track_pause (track, record->time_ns, record->pause.paused != 0);
}

static void
take_sample (Dispatcher *self, const WeftRecord *record)
{
  const WeftTrackContext *context = self->context;
  WeftTrack *track = catch_up (self, find_slot (self, record->sample.tid));

  if (track == NULL)
    return;
  weft_track_learn (track, record->time_ns, WEFT_SCHED_RUNNING, valid_cpu (record->sample.cpu));
  if (!weft_range_holds (context->from_ns, context->to_ns, record->time_ns))
    return;
  for (const WeftConsumer *taker = context->sample_takers; taker->sample != NULL; taker++)
    taker->sample (taker->data, track->thread, record->time_ns,
                   weft_dictionary_stack (self->dictionary, record->sample.stack),
                   record->sample.in_kernel != 0 ? weft_causes_find_work (
                       context->causes, record->sample.kernel_stack, record->sample.file, track->program)
                                                 : NULL);
}

/* A mark, a pause and an exec all have the thread first. */
static void
tell_mark_takers (Dispatcher *self, const WeftRecord *record)
{
  const WeftThread *thread = find_thread (self, record->fields[0]);

  if (thread == NULL && record->fields[0] != 0)
    return;
  for (const WeftConsumer *taker = self->context->mark_takers; taker->marked != NULL; taker++)
    taker->marked (taker->data, thread, record);
}

/* All three records have the thread first. */
static void
tell_call_takers (Dispatcher *self, const WeftRecord *record)
{
  const WeftThread *thread = find_thread (self, record->fields[0]);

  if (thread == NULL || !thread->selected)
    return;
  for (const WeftConsumer *taker = self->context->call_takers; taker->called != NULL; taker++)
    taker->called (taker->data, thread, record);
}

static void
tell_holder_takers (Dispatcher *self, const WeftRecord *record)
{
  const WeftHolder holder = {
    .waiter = find_thread (self, record->holder.tid),
    .thread = record->holder.name == 0 ? find_thread (self, record->holder.pid) : NULL,
    .pid = (int) MIN (record->holder.pid, G_MAXINT),
    .name = weft_dictionary_name (self->dictionary, WEFT_NAME_TASK, record->holder.name),
    .index = (guint) MIN (record->holder.index, G_MAXINT),
    .count = (guint) MIN (record->holder.count, G_MAXINT),
    .looked_ns = record->time_ns - (gint64) MIN (record->holder.age_ns, (guint64) record->time_ns),
  };

  for (const WeftConsumer *taker = self->context->holder_takers; holder.waiter != NULL && taker->held != NULL;
       taker++)
    taker->held (taker->data, &holder);
}

static WeftWaker
find_waker (Dispatcher *self, const WeftRecord *record)
{
  const guint64 source = record->wake.source;
  WeftWaker waker = self->nobody;
  const Slot *slot;

  if (source == WEFT_WAKER_INTERRUPT)
    waker.source = WEFT_WAKER_INTERRUPT;
  if ((source != WEFT_WAKER_THREAD && source != WEFT_WAKER_PROCESS) || record->wake.waker_tid > G_MAXINT)
    return waker;

  waker.tid = (int) record->wake.waker_tid;
  waker.lead_ns = (gint64) MIN (record->wake.lead_us, G_MAXINT) * 1000;
  waker.stack = weft_dictionary_stack (self->dictionary, record->wake.waker_stack);
  slot = source == WEFT_WAKER_THREAD ? find_slot (self, record->wake.waker_tid) : NULL;
  if (slot != NULL)
    {
      waker.thread = slot->track.thread;
      waker.past = slot->track.past;
    }
  waker.source = waker.thread != NULL ? WEFT_WAKER_THREAD : WEFT_WAKER_PROCESS;
  if (waker.thread == NULL)
    waker.name = weft_dictionary_name (self->dictionary, WEFT_NAME_TASK, record->wake.waker_name);
  if (record->wake.waker_syscall != self->syscall_id)
    {
      self->syscall_id = record->wake.waker_syscall;
      self->syscall = weft_dictionary_string (self->dictionary, self->syscall_id);
    }
  waker.syscall = self->syscall;
  return waker;
}

static WeftSchedState
off_cpu_state (guint64 state)
{
  return state >= WEFT_SCHED_PREEMPTED && state <= WEFT_SCHED_STOPPED ? (WeftSchedState) state
                                                                      : WEFT_SCHED_SLEEPING;
}

/* Returns the track that is to hear of a scheduler event, or NULL. Each has the tid first. */
static inline WeftTrack *
find_scheduled (Dispatcher *self, const WeftRecord *record)
{
  WeftTrack *track = catch_up (self, find_slot (self, record->fields[0]));

  /* Only a damaged chunk can hide that a thread was resumed. */
  if (track != NULL && G_UNLIKELY (track->paused))
    weft_track_pause (track, record->time_ns, FALSE);
  return track;
}

/* The CPUs hear of every thread, selected or not. */
static void
switch_in (Dispatcher *self, const WeftRecord *record)
{
  WeftTrack *track = find_scheduled (self, record);
  const guint cpu = valid_cpu (record->switch_in.cpu);

  if (track != NULL)
    weft_track_switch_in (track, record->time_ns, cpu, &self->nobody);
  weft_cores_enter (self->context->cores, cpu, record->time_ns, record->switch_in.tid);
}

static void
switch_out (Dispatcher *self, const WeftRecord *record)
{
  WeftTrack *track = find_scheduled (self, record);
  const guint cpu = valid_cpu (record->switch_out.cpu);

  if (track != NULL)
    weft_track_switch_out (track, record->time_ns, off_cpu_state (record->switch_out.state), cpu);
  weft_cores_switch_out (self->context->cores, cpu, record);
}

static void
describe (Dispatcher *self, const WeftRecord *record)
{
  WeftTrack *track = find_scheduled (self, record);

  if (track != NULL)
    weft_track_describe (track, record->time_ns, &record->wait, find_thread (self, record->wait.owner));
}

static void
wake (Dispatcher *self, const WeftRecord *record)
{
  WeftTrack *track = find_scheduled (self, record);
  WeftWaker waker;

  if (track == NULL)
    return;
  waker = find_waker (self, record);
  weft_track_wake (track, record->time_ns, &waker);
}

static void
restate (Dispatcher *self, const WeftRecord *record)
{
  WeftTrack *track = find_scheduled (self, record);
  const guint cpu = valid_cpu (record->state.cpu);

  if (track != NULL && record->state.state != WEFT_SCHED_UNKNOWN && record->state.state <= WEFT_SCHED_STOPPED)
    weft_track_learn (track, record->time_ns, (WeftSchedState) record->state.state, cpu);
  if (record->state.state == WEFT_SCHED_RUNNING)
    weft_cores_enter (self->context->cores, cpu, record->time_ns, record->state.tid);
}

/* Takes the records that count even inside a gap. */
G_GNUC_NO_INLINE static void
take_other (Dispatcher *self, const WeftRecord *record)
{
  switch (record->type)
    {
    case WEFT_RECORD_THREAD_START:
      start_thread (self, record);
      break;
    case WEFT_RECORD_THREAD_END:
      weft_cores_end_thread (self->context->cores, record->time_ns, record->thread_end.tid);
      end_thread (self, record->thread_end.tid, record->time_ns, record->thread_end.reason);
      break;
    case WEFT_RECORD_EXEC:
      exec_program (self, record->exec.pid);
      tell_mark_takers (self, record);
      break;
    case WEFT_RECORD_MARK:
      tell_mark_takers (self, record);
      break;
    case WEFT_RECORD_HOLDER:
      tell_holder_takers (self, record);
      break;
    case WEFT_RECORD_CALL_SUMS:
    case WEFT_RECORD_CALL:
    case WEFT_RECORD_CALLS_DROPPED:
      tell_call_takers (self, record);
      break;
    case WEFT_RECORD_SAMPLE:
      take_sample (self, record);
      if (record->time_ns >= self->gap_end_ns)
        weft_cores_enter (self->context->cores, valid_cpu (record->sample.cpu), record->time_ns,
                          record->sample.tid);
      break;
    case WEFT_RECORD_PAUSE:
      pause_thread (self, record);
      if (record->pause.paused != 0)
        tell_mark_takers (self, record);
      break;
    case WEFT_RECORD_CPU_TIMES:
      weft_cores_take_times (self->context->cores, record);
      break;
    default:
      break;
    }
}

static void
dispatch (Dispatcher *self, const WeftRecord *record)
{
  if (record->time_ns > self->next_gap_ns)
    pass_gaps (self, record->time_ns);
  if (record->time_ns >= self->gap_end_ns)
    switch (record->type)
      {
      case WEFT_RECORD_SWITCH_IN:
        switch_in (self, record);
        return;
      case WEFT_RECORD_SWITCH_OUT:
        switch_out (self, record);
        return;
      case WEFT_RECORD_WAIT:
        describe (self, record);
        return;
      case WEFT_RECORD_WAKE:
        wake (self, record);
        return;
      case WEFT_RECORD_STATE:
        restate (self, record);
        return;
      default:
        break;
      }
  take_other (self, record);
}

static gboolean
check_demands (const Dispatcher *self, const WeftRecording *recording, GError **error)
{
  if (*self->context->refusal != NULL)
    {
      g_propagate_error (error, g_steal_pointer (self->context->refusal));
      return FALSE;
    }
  return weft_recording_allows (recording, WEFT_DEMAND_FRAMES, weft_dictionary_n_frames (self->dictionary),
                                error)
         && weft_recording_allows (recording, WEFT_DEMAND_WAITS, weft_causes_n_keys (self->context->causes),
                                   error)
         && weft_recording_allows (recording, WEFT_DEMAND_CPU_VISITS,
                                   weft_cores_n_visits (self->context->cores), error);
}

gboolean
weft_dispatch (WeftRecording *recording, const GPtrArray *threads, const WeftTrackContext *context,
               WeftWatcher watcher, GError **error)
{
  g_autoptr (WeftMerge) merge = weft_merge_new (recording);
  g_autoptr (GHashTable) slots = g_hash_table_new_full (tid_hash, tid_equal, g_free, NULL);
  g_autoptr (GHashTable) programs = g_hash_table_new (NULL, NULL);
  const gint64 duration_ns = weft_recording_duration_ns (recording);
  Dispatcher dispatcher = {
    .context = context,
    .dictionary = weft_recording_dictionary (recording),
    .threads = threads,
    .slots.set = slots,
    .programs = programs,
    .gaps = weft_recording_gaps (recording),
    .nobody.stack = weft_dictionary_stack (weft_recording_dictionary (recording), WEFT_STACK_NONE),
  };
  GError *failure = NULL;
  const WeftRecord *records;
  guint n_records;
  guint n_unchecked = 0;
  gint64 next_ns = 0;

  while ((n_records = weft_merge_read (merge, &records, &failure)) > 0)
    {
      if (records->time_ns >= next_ns && records->time_ns < duration_ns)
        {
          weft_watcher_tell (watcher, (double) records->time_ns / (double) duration_ns);
          next_ns = records->time_ns + duration_ns / N_PROGRESS_STEPS;
        }
      for (const WeftRecord *record = records, *end = record + n_records; record < end; record++)
        dispatch (&dispatcher, record);
      n_unchecked += n_records;
      if (n_unchecked < RECORDS_PER_CHECK)
        continue;
      n_unchecked = 0;
      if (!check_demands (&dispatcher, recording, &failure))
        break;
    }
  weft_watcher_tell (watcher, 1);
  if (failure != NULL)
    {
      g_propagate_error (error, failure);
      return FALSE;
    }

  pass_gaps (&dispatcher, duration_ns);
  for (guint i = 0; i < threads->len; i++)
    end_thread (&dispatcher, (guint64) ((const WeftThread *) threads->pdata[i])->tid, duration_ns,
                WEFT_END_DETACHED);
  return check_demands (&dispatcher, recording, error);
}

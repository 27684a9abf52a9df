/* A program in a container numbers its threads its own way, and those are the ids that its locks, markers and
 * tables of calls hold. */
#pragma once

#include "collect/target/tasks.h"

/* The id of @task in its own pid namespace; ours if it had exited before it was first asked. */
pid_t weft_task_own_tid (WeftTask *task);
/* Our id for the thread that @process calls @own_tid, which may have exited; or 0. */
pid_t weft_tasks_translate (const WeftTasks *self, WeftProcess *process, pid_t own_tid);
/* For a source that sees that @process is in another namespace. It may be gone before it can be asked. */
void weft_process_note_own_ids (WeftProcess *process);

/* These three are for a process that is known to be in another namespace, and return NULL for no thread. */
/* The thread of @process that it calls @own_tid. */
WeftTask *weft_tasks_find_own (const WeftTasks *self, WeftProcess *process, pid_t own_tid);
/* Also looks through the rest of its family, which visits every thread. */
WeftTask *weft_tasks_find_relative (const WeftTasks *self, WeftProcess *process, pid_t own_tid);
/* For a thread that is running at this point of the events. If it has exited since, it can no longer be
 * asked, but is known by being the only such one that runs; that visits every thread. */
WeftTask *weft_tasks_find_caller (const WeftTasks *self, WeftProcess *process, pid_t own_tid);

/* Runs system calls that may never return, away from the caller, who waits only so long. Any use of a
 * target's file is one, since its server may be dead. So is any look at a target's memory, which may map such
 * a file. */
#pragma once

#include <glib.h>

#define WEFT_JOB_N_FDS 2

typedef struct WeftJob WeftJob;

typedef struct
{
  /* May use only @data and @fds, and closes what it opens. Returns a descriptor for the caller, or -1. */
  int (*run) (gpointer data, const int fds[WEFT_JOB_N_FDS]);
  GDestroyNotify free; /* on any thread */
  gboolean opens_files;
} WeftJobOps;

/* Takes @data, and copies @fds, which may be NULL or hold -1. Jobs with one @key would hang alike, so they do
 * not start while such a job is overdue. @subject, or NULL, names the job for weft_jobs_limit(). */
WeftJob *weft_job_new (const WeftJobOps *ops, gpointer data, guint64 key, const int *fds,
                       const char *subject);
/* Never waits. A job that is under way runs on unheeded. */
void weft_job_free (WeftJob *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftJob, weft_job_free)

/* Starts the job if it may, and waits while it is worth it. After FALSE its data is still the job's, and the
 * caller may ask again. */
gboolean weft_job_wait (WeftJob *self);
gpointer weft_job_data (const WeftJob *self);
/* Returns: (transfer full): what a job that is done has returned. */
int weft_job_take_fd (WeftJob *self);

/* For a job's own use: it is long, but getting on. */
void weft_job_note_progress (void);

/* Says that the calling thread drains rings, so it waits only briefly, and hardly at all once @is_urgent.
 * NULL ends that. */
void weft_jobs_set_urgency (gboolean (*is_urgent) (gpointer data), gpointer data);
/* Returns: (transfer full): a sentence on the jobs that were given up, or NULL. */
char *weft_jobs_limit (void);

/* `weft record` as a shell's job. The shell sees only Weft, so Weft stops and ends as its command does. */
#pragma once

#include "collect/recorder/launch.h"

typedef struct
{
  int fd; /* readable when there is something for weft_job_update() */
  sigset_t original_mask;
  WeftLaunch *launch; /* borrowed; NULL for an attach */
  gboolean ends_recording;

  /* The rest is private. */
  int dismissal;  /* the signal that told Weft not to wait for the command, or 0 */
  int suspension; /* the signal of job control that Weft has yet to act on, or 0 */
  gint64 key_us;  /* of the last Ctrl-C or Ctrl-\ that was left to the command, or 0 */
  gboolean was_interrupted;
  gboolean was_interrupted_alone; /* by a Ctrl-C that came before the command or after it */
  gboolean is_over;               /* the command had ended before any signal that is still unread */
} WeftJob;

gboolean weft_job_init (WeftJob *self, GError **error);
void weft_job_clear (WeftJob *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeftJob, weft_job_clear)

/* Acts on the signals that have come. It returns at once, unless the job is suspended. */
void weft_job_update (WeftJob *self);
/* For when the command's threads are gone, and its status is about to come. */
void weft_job_expect_end (WeftJob *self);
/* Waits for the command, and returns Weft's exit status. Where Ctrl-C must end the caller's script too,
 * SIGINT takes the place of that status at Weft's exit. */
int weft_job_finish (WeftJob *self);

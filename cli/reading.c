#include "cli/reading.h"

#include <stdio.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern void __lsan_do_leak_check (void) __attribute__ ((weak));

WeftRecording *
weft_reading_open (const char *path, const WeftFilter *filter, GError **error)
{
  WeftRecording *recording = weft_recording_open (path, error);

  if (recording != NULL && filter->full_command)
    weft_recording_reveal_command (recording);
  if (recording != NULL && filter->redact)
    weft_recording_redact (recording);
  return recording;
}

WeftReading *
weft_reading_new (const char *path, const WeftFilter *filter, GError **error)
{
  return weft_reading_new_beside (path, filter, NULL, error);
}

WeftReading *
weft_reading_new_beside (const char *path, const WeftFilter *filter, const WeftReading *other, GError **error)
{
  g_autoptr (WeftReading) self = g_new0 (WeftReading, 1);
  const WeftWatcher watcher = weft_progress_bar_start (&self->bar, "Analysing");

  self->recording = weft_reading_open (path, filter, error);
  if (self->recording == NULL)
    return NULL;
  if (filter->redact && other != NULL)
    weft_dictionary_share_aliases (weft_recording_dictionary (self->recording),
                                   weft_recording_dictionary (other->recording));
  self->timeline = weft_timeline_new (self->recording, filter, error);
  if (self->timeline == NULL)
    return NULL;
  weft_timeline_watch (self->timeline, watcher);
  self->diagnosis = weft_diagnosis_new (self->timeline, error);
  return self->diagnosis != NULL ? g_steal_pointer (&self) : NULL;
}

void
weft_reading_free (WeftReading *self)
{
  if (self == NULL || __lsan_do_leak_check == NULL)
    return;
  weft_diagnosis_free (self->diagnosis);
  weft_timeline_free (self->timeline);
  weft_recording_free (self->recording);
  g_free (self);
}

void
weft_reading_warn_if_incomplete (const WeftRecording *recording)
{
  if (!weft_recording_is_complete (recording))
    fputs ("The recording is still open, was cut short or is damaged, so this covers only a part of it.\n",
           stderr);
}

/* Saves a snapshot by itself when a thread stalls. */
#pragma once

#include "collect/recorder/recorder.h"

typedef struct WeftTrigger WeftTrigger;

/* @recorder must outlive the result. The settings are copied. */
WeftTrigger *weft_trigger_new (WeftRecorder *recorder, const WeftSettings *settings);
void weft_trigger_free (WeftTrigger *self);

/* Judges the long waits, and moves a snapshot along. Never blocks. */
void weft_trigger_step (WeftTrigger *self);
/* Saves what is still due, and tells the recording of what was not saved. */
void weft_trigger_finish (WeftTrigger *self);

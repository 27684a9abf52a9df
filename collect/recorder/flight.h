/* Keeps the rest of the collector in step with a sliding window, and its memory bounded without one. */
#pragma once

#include "collect/recorder/properties.h"
#include "collect/recorder/recorder.h"

typedef struct WeftFlight WeftFlight;

/* @recorder must outlive the result. */
WeftFlight *weft_flight_new (WeftRecorder *recorder, const WeftSettings *settings);
void weft_flight_free (WeftFlight *self);

/* Notes the collector's counts, and now and then drops the definitions that are of no more use. */
void weft_flight_after_keyframe (WeftFlight *self, gint64 time_ns);
/* The costs before the window began. */
WeftCosts weft_flight_earlier_costs (const WeftFlight *self);
/* Writes the closing properties, with the date and the counts of the window. */
void weft_flight_write_closing (const WeftFlight *self, WeftWriter *writer);

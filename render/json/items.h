/* The items of the JSON report's lists. docs/reports.md gives their fields. */
#pragma once

#include "analyze/findings/finding.h"
#include "render/json/writer.h"

/* WeftJsonItemFuncs, each with the type of its item. */
void weft_json_write_thread (WeftJson *self, gconstpointer item);          /* WeftThreadTotal */
void weft_json_write_wait (WeftJson *self, gconstpointer item);            /* WeftWaitTotal */
void weft_json_write_function (WeftJson *self, gconstpointer item);        /* WeftFunctionTotal */
void weft_json_write_called_function (WeftJson *self, gconstpointer item); /* WeftCalledFunction */
void weft_json_write_lock (WeftJson *self, gconstpointer item);            /* WeftLock */
void weft_json_write_path_thread (WeftJson *self, gconstpointer item);     /* WeftPathThread */
void weft_json_write_finding (WeftJson *self, gconstpointer item);         /* WeftFinding */
void weft_json_write_event_count (WeftJson *self, gconstpointer item);     /* WeftEventTotal */
void weft_json_write_operation (WeftJson *self, gconstpointer item);       /* WeftEventTotal */
void weft_json_write_span_group (WeftJson *self, gconstpointer item);      /* WeftSpanGroup */

void weft_json_write_waker (WeftJson *self, const WeftWakerTotal *total);
/* A comma and the report's members `marks` and `lost_marks`. */
void weft_json_write_marks (WeftJson *self, const WeftMarks *marks);

/* A member, with its comma. */
void weft_json_write_gain (FILE *out, const char *key, const WeftGain *gain);

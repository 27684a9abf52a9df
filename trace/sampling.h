/* What a recording's samples are samples of. docs/sampling.md describes the triggers. */
#pragma once

#include "trace/recording.h"
#include "trace/writer.h"

#define WEFT_SAMPLING_SYNTAX "timer[:CYCLES]|pf[:N]|sys[:N]|counter:NAME,N[,LABEL]"
#define WEFT_SAMPLING_DEFAULT_CYCLES 10000000
#define WEFT_SAMPLING_MAX_LABEL_CHARACTERS 40

typedef enum
{
  WEFT_SAMPLE_TIMER,
  WEFT_SAMPLE_PAGE_FAULTS,
  WEFT_SAMPLE_SYSCALLS,
  WEFT_SAMPLE_COUNTER,
  WEFT_N_SAMPLE_TRIGGERS,
} WeftSampleTrigger;

typedef enum
{
  WEFT_UNIT_NS,
  WEFT_UNIT_CYCLES,
  WEFT_UNIT_EVENTS, /* such samples say nothing about time */
  WEFT_N_SAMPLE_UNITS,
} WeftSampleUnit;

/* A plain value. */
typedef struct
{
  WeftSampleTrigger trigger;
  WeftSampleUnit unit;
  guint64 period; /* units for each sample; 0 where a recording does not say */
  char event[32]; /* perf's name for what is counted */
  char label[4 * WEFT_SAMPLING_MAX_LABEL_CHARACTERS + 1];
} WeftSampling;

/* Samples of CPU time at that rate. */
WeftSampling weft_sampling_of_frequency (guint hz);
/* Reads WEFT_SAMPLING_SYNTAX, or sets WEFT_ERROR_USAGE. Whether there is such a counter is left open. */
gboolean weft_sampling_parse (WeftSampling *self, const char *text, GError **error);
gboolean weft_sampling_equal (const WeftSampling *a, const WeftSampling *b);

void weft_sampling_write (const WeftSampling *self, WeftWriter *writer);
/* Its event and label are printable. */
WeftSampling weft_sampling_read (const WeftRecording *recording);
/* Whether a share of the samples is a share of CPU time. */
gboolean weft_samples_are_time (const WeftRecording *recording);
/* Whether they are of time, but none was taken in the kernel, for want of privilege. */
gboolean weft_samples_miss_kernel (const WeftRecording *recording);
/* What @n_samples, taken in @running_ns on a CPU, must be divided by to give shares of that time: more than
 * themselves if the kernel had much of it, unsampled. */
guint64 weft_samples_due (const WeftRecording *recording, guint64 n_samples, gint64 running_ns);

const char *weft_sample_trigger_name (WeftSampleTrigger trigger);
const char *weft_sample_unit_name (WeftSampleUnit unit);
/* Returns: (transfer full): what one sample stands for, as in "10 page faults" or "4 ms of CPU time". */
char *weft_sampling_describe (const WeftSampling *self);
/* Returns: (transfer full): what @n_samples stand for, to go under the label, as in "20,000" or "1.2 s". */
char *weft_sampling_amount (const WeftSampling *self, guint64 n_samples);

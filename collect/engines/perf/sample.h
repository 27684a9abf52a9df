/* The samples that Weft asks perf for. */
#pragma once

#include "collect/engines/perf/rings.h"
#include "collect/kernel/syscalls.h"

/* Stack bytes that go with a scheduler event, and with a CPU sample. A deeper stack is cut. */
#define WEFT_PERF_EVENT_STACK_BYTES (16u << 10)
#define WEFT_PERF_SAMPLE_STACK_BYTES (32u << 10)
/* Room for all the rest of a sample, a long kernel call chain included. */
#define WEFT_PERF_SAMPLE_OVERHEAD_BYTES 2048u

/* Everything points into the record. */
typedef struct
{
  pid_t tid;
  gboolean in_kernel;
  const guint64 *kernel_chain;
  gsize kernel_depth;
  const guint8 *raw; /* a tracepoint's record, or NULL */
  gsize raw_size;
  gboolean has_registers;
  WeftRegisters registers;
  guint64 arguments[WEFT_N_ARGUMENTS]; /* of the system call, if the thread is in one */
  WeftStackCopy stack;
} WeftPerfSample;

struct perf_event_attr weft_perf_sampling_event (guint32 type, guint64 config, guint64 period);
struct perf_event_attr weft_perf_tracepoint (int id, gboolean with_kernel_chain);
struct perf_event_attr weft_perf_cpu_sampler (guint frequency_hz);
void weft_perf_add_user_stack (struct perf_event_attr *attr, guint32 stack_bytes);

/* @with_user_stack must be the same for all the events of a ring. */
void weft_perf_sample_parse (const struct perf_event_header *header, gboolean with_user_stack,
                             WeftPerfSample *sample);
/* For an event with a user stack and PERF_SAMPLE_ID. Returns that id. */
guint64 weft_perf_sample_parse_with_id (const struct perf_event_header *header, WeftPerfSample *sample);
WeftStackRef weft_perf_sample_stack (const WeftPerfSample *sample, WeftStacks *stacks, const WeftTask *task);
/* Records @sample as a CPU sample of @task. */
void weft_perf_sample_deliver (const WeftPerfSample *sample, WeftSourceContext *context, gint64 time_ns,
                               WeftTask *task, guint cpu);
/* Records a sample of any kind as it is. */
void weft_perf_sample_record (const WeftPerfSample *sample, const WeftSourceContext *context, gint64 time_ns,
                              WeftTask *task, guint cpu);

#include "collect/engines/perf/sample.h"

#include <asm/perf_regs.h>
#include <string.h>

#include "trace/util/text.h"

/* perf packs the registers that the mask names in its own order; these are indexes into that. */
#if defined(__x86_64__)
#define REGISTER_MASK 0xff01ffULL /* ax bx cx dx si di bp sp ip, r8 to r15 */
#define PACKED_PC 8
static const guint8 packed_by_dwarf[WEFT_N_REGISTERS] = { 0, 3,  2,  1,  4,  5,  6,  7,
                                                          9, 10, 11, 12, 13, 14, 15, 16 };
static const guint8 packed_arguments[] = { 5, 4, 3, 11, 9 };
#define PACKED(dwarf) packed_by_dwarf[dwarf]
#else
#define REGISTER_MASK ((1ULL << (PERF_REG_ARM64_PC + 1)) - 1)
#define PACKED_PC PERF_REG_ARM64_PC
static const guint8 packed_arguments[] = { 0, 1, 2, 3, 4 };
#define PACKED(dwarf) (dwarf)
#endif

/* With no tracepoint behind it, the raw data is only padding. */
#define EMPTY_RAW_BYTES 4

struct perf_event_attr
weft_perf_sampling_event (guint32 type, guint64 config, guint64 period)
{
  struct perf_event_attr attr = weft_perf_event (type, config);

  attr.sample_period = period;
  attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
  attr.exclude_callchain_user = attr.exclude_callchain_kernel = 1;
  return attr;
}

struct perf_event_attr
weft_perf_tracepoint (int id, gboolean with_kernel_chain)
{
  struct perf_event_attr attr = weft_perf_sampling_event (PERF_TYPE_TRACEPOINT, id, 1);

  attr.exclude_callchain_kernel = !with_kernel_chain;
  return attr;
}

struct perf_event_attr
weft_perf_cpu_sampler (guint frequency_hz)
{
  return weft_perf_sampling_event (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK,
                                   WEFT_NS_PER_S / MAX (frequency_hz, 1));
}

void
weft_perf_add_user_stack (struct perf_event_attr *attr, guint32 stack_bytes)
{
  attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attr->sample_regs_user = REGISTER_MASK;
  attr->sample_stack_user = stack_bytes;
}

static void
parse_user_stack (const guint64 *cursor, WeftPerfSample *sample)
{
  const guint64 *packed = cursor + 1;
  guint64 reserved;

  /* The unwinder knows nothing of a 32-bit program. */
  if (*cursor != PERF_SAMPLE_REGS_ABI_64)
    return;
  sample->has_registers = TRUE;
  sample->registers.pc = packed[PACKED_PC];
  sample->registers.known = (G_GUINT64_CONSTANT (1) << WEFT_N_REGISTERS) - 1;
  for (guint i = 0; i < WEFT_N_REGISTERS; i++)
    sample->registers.values[i] = packed[PACKED (i)];
  for (gsize i = 0; i < G_N_ELEMENTS (packed_arguments); i++)
    sample->arguments[i] = packed[packed_arguments[i]];

  cursor = packed + __builtin_popcountll (REGISTER_MASK);
  reserved = *cursor++;
  sample->stack = (WeftStackCopy){ sample->registers.values[WEFT_REGISTER_SP], (const guint8 *) cursor,
                                   reserved != 0 ? cursor[reserved / sizeof *cursor] : 0 };
}

/* @n_head_words come before the call chain: the task, the time, and perhaps the event's id. */
static void
parse (const struct perf_event_header *header, guint n_head_words, gboolean with_user_stack,
       WeftPerfSample *sample)
{
  const guint64 *cursor = (const guint64 *) (header + 1);
  guint32 raw_size;

  sample->tid = ((const pid_t *) cursor)[1];
  sample->in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
  cursor += n_head_words;
  sample->kernel_depth = *cursor++;
  sample->kernel_chain = cursor;
  cursor += sample->kernel_depth;

  memcpy (&raw_size, cursor, sizeof raw_size);
  sample->raw_size = raw_size;
  sample->raw = raw_size > EMPTY_RAW_BYTES ? (const guint8 *) cursor + sizeof raw_size : NULL;
  sample->has_registers = FALSE;
  if (with_user_stack)
    parse_user_stack (cursor + (sizeof raw_size + raw_size) / sizeof *cursor, sample);
}

void
weft_perf_sample_parse (const struct perf_event_header *header, gboolean with_user_stack,
                        WeftPerfSample *sample)
{
  parse (header, 2, with_user_stack, sample);
}

guint64
weft_perf_sample_parse_with_id (const struct perf_event_header *header, WeftPerfSample *sample)
{
  parse (header, 3, TRUE, sample);
  return ((const guint64 *) (header + 1))[2];
}

WeftStackRef
weft_perf_sample_stack (const WeftPerfSample *sample, WeftStacks *stacks, const WeftTask *task)
{
  if (!sample->has_registers)
    return (WeftStackRef){ WEFT_STACK_CUT, FALSE };
  return weft_stacks_unwind (stacks, task->process->space, &sample->registers, &sample->stack);
}

void
weft_perf_sample_record (const WeftPerfSample *sample, const WeftSourceContext *context, gint64 time_ns,
                         WeftTask *task, guint cpu)
{
  guint32 stack = task->process->managed != NULL ? weft_runtimes_poll_sample (context->runtimes, task) : 0;

  if (stack == 0)
    stack = weft_perf_sample_stack (sample, context->stacks, task).id;
  weft_tasks_sample (context->tasks, time_ns, task, cpu, (WeftSample){ stack, sample->in_kernel });
}

void
weft_perf_sample_deliver (const WeftPerfSample *sample, WeftSourceContext *context, gint64 time_ns,
                          WeftTask *task, guint cpu)
{
  /* Of two samplers with any phase between them, this keeps one. */
  if (task->may_echo && time_ns - task->sampled_ns < WEFT_NS_PER_S / context->frequency_hz * 3 / 5)
    return;
  weft_perf_sample_record (sample, context, time_ns, task, cpu);
}

/* Reads the payloads that come with an event, and teaches the programs what they were missing, so that the
 * next event like it needs none. */
#pragma once

#include "collect/engines/bpf/rings.h"
#include "collect/target/kernel-stacks.h"

typedef struct WeftBpfPayloads WeftBpfPayloads;

/* The arguments must outlive the result; free it with g_free(). */
WeftBpfPayloads *weft_bpf_payloads_new (WeftSourceContext *context, WeftBpfTables *tables,
                                        WeftKernelStacks *kernel_stacks);
/* Sets the stack and the file of @call, as far as the payloads give them. @task is the event's current
 * thread.
 */
void weft_bpf_payloads_read (WeftBpfPayloads *self, WeftBpfRing *ring, const WeftBpfEvent *event,
                             WeftTask *task, WeftCall *call);

/* @words are the registers as the kernel saves them. */
WeftRegisters weft_bpf_registers (const __u64 words[WEFT_BPF_N_WORDS]);
/* Returns: (transfer full): its path or peer. Sets @type. */
char *weft_bpf_file_name (const WeftBpfFile *file, WeftFileType *type);

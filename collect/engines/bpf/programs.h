/* Loads the embedded BPF programs and attaches them. All of it is tied to descriptors, so nothing stays in
 * the kernel once the collector is gone, however it ends. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "collect/engines/bpf/abi.h"

typedef struct WeftBpfPrograms WeftBpfPrograms;

/* Makes room for @n_slots events on each CPU whose number is below @cpu_limit. No event is produced until a
 * process is marked. */
WeftBpfPrograms *weft_bpf_programs_new (guint cpu_limit, guint n_slots, GError **error);
void weft_bpf_programs_free (WeftBpfPrograms *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftBpfPrograms, weft_bpf_programs_free)

WeftBpfShared *weft_bpf_programs_shared (const WeftBpfPrograms *self);
WeftBpfTables *weft_bpf_programs_tables (const WeftBpfPrograms *self);
const WeftBpfEvent *weft_bpf_programs_slots (const WeftBpfPrograms *self, guint cpu);
/* The map from a CPU's number to its ring buffer for payloads. */
int weft_bpf_programs_rings_fd (const WeftBpfPrograms *self);

/* Returns: (transfer none): the kernel's function at @address, until the next call; or NULL. */
const char *weft_bpf_programs_name_address (WeftBpfPrograms *self, guint64 address);
/* Has the BPF part of a runtime run for @pid, or with a NULL @setup no longer. FALSE if there is no room. */
gboolean weft_bpf_programs_publish (WeftBpfPrograms *self, pid_t pid, const WeftRuntimeSetup *setup);

/* @cpus is an array of int. A second call replaces the timers. */
gboolean weft_bpf_programs_start_sampling (WeftBpfPrograms *self, const GArray *cpus, guint frequency_hz,
                                           GError **error);
/* Gives @mark to each pid_t in @pids. Returns: (transfer full): their WeftBpfThreads as they are now, or NULL
 * with @error set. */
GArray *weft_bpf_programs_mark (WeftBpfPrograms *self, const GArray *pids, WeftBpfMark mark, GError **error);

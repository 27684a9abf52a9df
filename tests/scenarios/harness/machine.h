/* What this machine allows. It is asked directly, so that a fault in Weft cannot turn into a skip. */
#pragma once

#include <glib.h>

/* Debian's "nobody". A number, since a small guest has no password file. */
#define ORDINARY_ID 65534

/* Ends the test. Check counts it as passed; `./run test` corrects that from the line that this prints. */
G_GNUC_NORETURN void skip (const char *reason);

gboolean can_trace (void);
gboolean can_load_bpf (void);

/* Each of these skips the test when the machine falls short. */
void require_tracing (void);   /* scheduler tracepoints on every CPU */
void require_recording (void); /* at least what an ordinary user gets */
void require_bpf (void);
void require_bpf_engine (void); /* and this build has it */
void require_root (void);
void require_namespaces (void);
void require_two_cpus (void);
void require_disk (void); /* the current folder is not in memory */

/* Moves to a folder that ORDINARY_ID owns, with copies of Weft and the programs that it can run. */
void enter_ordinary_home (void);
/* Root becomes ORDINARY_ID for the rest of the test. */
void take_ordinary_ids (void);
/* Both of the above, unless the test is not root's. */
void become_ordinary_user (void);
/* The programs that root starts from now on may not load BPF programs, or mount anything. */
void give_up_bpf (void);
/* From now on the test and the machine do not see each other's new mounts. FALSE without the privilege. */
gboolean keep_mounts_private (void);
/* The rest of the test runs as the first process of new pid and mount namespaces, with a /proc to match. */
void enter_container (void);
/* Skips the test without time namespaces. Returns a prefix for a command line, whose clock it shifts. */
const char *with_shifted_clock (int seconds);
/* Copies a program in PATH. */
void copy_program (const char *name, const char *destination);

/* What the hypervisor has taken from all CPUs since boot. */
gint64 stolen_ns (void);

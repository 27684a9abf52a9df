/* The machine's CPUs, whatever a container makes /proc and /sys say of them. */
#pragma once

#include <glib.h>

/* Returns: (transfer full): the numbers of those that are online, as a sorted array of int. */
GArray *weft_cpus_online (void);
/* Returns: (transfer full): /proc/stat, or NULL unless it is the kernel's own. */
char *weft_cpus_read_stat (void);

/* What the kernel lets the collector read of other processes. */
#pragma once

#include <glib.h>
#include <linux/capability.h>

gboolean weft_has_capability (guint capability);
/* Whether Yama hides the memory of a program that Weft did not launch. */
gboolean weft_yama_forbids_attach (void);

/* What like spans have in common. */
#pragma once

#include <glib.h>

/* Sets @pattern to @text with a '#' for each number, address, hash or UUID. */
void weft_mark_pattern_set (GString *pattern, const char *text);

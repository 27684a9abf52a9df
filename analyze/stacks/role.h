/* The part of a name that is the same for peers, and from one build or run to the next. */
#pragma once

#include "trace/dictionary.h"

/* Returns: (transfer full): @name with a star for each number in it, as in "pool-*". */
char *weft_role_of_name (const char *name);
/* Returns: (transfer full): the function without its parameters or a suffix such as ".constprop.0", which
 * comes and goes with the compiler's choices; printable. NULL for unnamed code. */
char *weft_role_of_frame (const WeftFrame *frame);

/* The options of every command that reads a recording. */
#pragma once

#include "analyze/timeline/filter.h"

/* Returns: (transfer full): a group to set as the main one, so that plain --help lists it; add the command's
 * own options afterwards with g_option_context_add_main_entries(). Parsing fills @filter, which starts as
 * WEFT_FILTER_ALL and must outlive the group. */
GOptionGroup *weft_filter_options_new (WeftFilter *filter);
/* The same without the options that select threads or time. */
GOptionGroup *weft_reading_options_new (WeftFilter *filter);

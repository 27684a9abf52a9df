/* --from, --to, --threads, --process, --redact and --full-command, for every command that reads a recording.
 */
#pragma once

#include "analyze/timeline/filter.h"

#define WEFT_REDACT_HELP "Replace the host, the command and all names with placeholders"
#define WEFT_FULL_COMMAND_HELP "Show all of the command line that the recording holds"

/* Returns: (transfer full): a group to set as the main one, so that plain --help lists it; add the command's
 * own options afterwards with g_option_context_add_main_entries(). Parsing fills @filter, which starts as
 * WEFT_FILTER_ALL and must outlive the group. */
GOptionGroup *weft_filter_options_new (WeftFilter *filter);

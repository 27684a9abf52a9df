/* The commands of this program. weft and weft-collect each compile their own list. */
#pragma once

#include "cli/command.h"

/* "weft" or "weft-collect". */
extern const char weft_program_name[];

/* Returns: (transfer container): every WeftCommand, in the order of the overview. */
GPtrArray *weft_commands_list (void);
/* Returns: (transfer none): what @command does in this program. */
const char *weft_commands_brief (const WeftCommand *command);
/* Runs the command @argv[0], as WeftCommand.run does. */
int weft_commands_run (int argc, char **argv, GError **error);
/* Returns: (transfer full): what `weft --help` prints. */
char *weft_commands_overview (void);
/* Returns: (transfer full): what `weft NAME --help` prints, or NULL with @error set. */
char *weft_commands_help (const char *name, GError **error);

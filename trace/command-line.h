/* Command lines as text, and without their secrets. docs/recording.md says what is kept. */
#pragma once

#include <glib.h>

/* Where a command runs, which decides whether a word is the name of a file. */
typedef struct
{
  const char *root;
  const char *folder;
  gboolean may_wait; /* for a disk; otherwise a file counts only if the kernel has its name cached */
  const char *name;  /* the kernel's for the process, if it may have rewritten its first word; or NULL */
} WeftCommandPlace;

/* Returns: (transfer full): @argv as one line for a shell. */
char *weft_command_line (char *const *argv);

/* @line is such a line, perhaps cut short, or a rewritten title. Returns: (transfer full): what is known to
 * be harmless in it, with "…" for the rest. */
char *weft_command_elide (const char *line, const WeftCommandPlace *place);
/* The same for lines that are joined by "; ". */
char *weft_command_elide_list (const char *lines, const WeftCommandPlace *place);

/* A process that rewrites its title often names itself by the first bytes of it. Returns how many bytes of a
 * task's @name come before any option, setting or URL. */
gsize weft_task_name_length (const char *name);

/* The command line of `weft record` and `weft start`. */
#pragma once

#include "cli/stalls.h"

typedef struct
{
  WeftSettings settings; /* borrows `name`, `engine` and `stalls` */
  char *name;            /* NULL when there is neither -o nor a target */
  char *engine;
  char **providers;
  char **command;          /* to launch, or NULL; part of the caller's argv */
  WeftSelection selection; /* to attach to; may be empty */
  WeftStalls *stalls;      /* or NULL */
  gboolean no_report;
  gboolean redact;
} WeftRecordOptions;

/* @context has the command's help text, and any options of its own. */
gboolean weft_record_options_parse (WeftRecordOptions *self, GOptionContext *context, int argc, char **argv,
                                    GError **error);
/* @values are those of --sample: one or more. */
gboolean weft_trigger_option_parse (char *const *values, WeftSampling *sampling, GError **error);
void weft_record_options_clear (WeftRecordOptions *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeftRecordOptions, weft_record_options_clear)

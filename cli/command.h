/* What the commands share. */
#pragma once

#include "trace/util/error.h"

typedef enum
{
  WEFT_EXIT_OK = 0,
  WEFT_EXIT_FAILURE = 1,
  WEFT_EXIT_USAGE = 2,
  WEFT_EXIT_TRIPPED = 3,
  WEFT_EXIT_LAUNCH_FAILED = 125,
  WEFT_EXIT_CANNOT_EXEC = 126,
  WEFT_EXIT_NO_COMMAND = 127,
  WEFT_EXIT_SIGNAL_BASE = 128,
} WeftExitStatus;

typedef struct
{
  const char *name;
  const char *brief;
  /* @argv[0] is the command's name. Returns the exit status. `main` prints @error, and turns a
   * WEFT_EXIT_FAILURE into WEFT_EXIT_USAGE when the error is one of usage. */
  int (*run) (int argc, char **argv, GError **error);
  const char *brief_without_drawing; /* for weft-collect, where that differs */
} WeftCommand;

/* The status for a command that could not be launched, or else @otherwise. */
static inline WeftExitStatus
weft_launch_exit_status (const GError *error, WeftExitStatus otherwise)
{
  if (g_error_matches (error, WEFT_ERROR, WEFT_ERROR_NO_COMMAND))
    return WEFT_EXIT_NO_COMMAND;
  return g_error_matches (error, WEFT_ERROR, WEFT_ERROR_CANNOT_EXEC) ? WEFT_EXIT_CANNOT_EXEC : otherwise;
}

extern const WeftCommand weft_counters_command;
extern const WeftCommand weft_diff_command;
extern const WeftCommand weft_doctor_command;
extern const WeftCommand weft_env_command;
extern const WeftCommand weft_import_command;
extern const WeftCommand weft_export_command;
extern const WeftCommand weft_record_command;
extern const WeftCommand weft_report_command;
extern const WeftCommand weft_render_command;
extern const WeftCommand weft_symbolize_command;
extern const WeftCommand weft_start_command;
extern const WeftCommand weft_session_launch_command;
extern const WeftCommand weft_attach_command;
extern const WeftCommand weft_detach_command;
extern const WeftCommand weft_status_command;
extern const WeftCommand weft_on_command;
extern const WeftCommand weft_off_command;
extern const WeftCommand weft_mark_command;
extern const WeftCommand weft_events_command;
extern const WeftCommand weft_snapshot_command;
extern const WeftCommand weft_shutdown_command;

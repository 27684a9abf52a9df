#pragma once

#include <glib.h>

#define WEFT_ERROR (weft_error_quark ())

typedef enum
{
  WEFT_ERROR_FAILED,
  WEFT_ERROR_USAGE,       /* the command line asks for something impossible */
  WEFT_ERROR_CORRUPT,     /* a file is not what it should be */
  WEFT_ERROR_DENIED,      /* a privilege is missing */
  WEFT_ERROR_NO_COMMAND,  /* the program to launch does not exist */
  WEFT_ERROR_CANNOT_EXEC, /* it exists but cannot run */
} WeftError;

GQuark weft_error_quark (void);

/* Both set @error and return FALSE, so that a caller can end with `return weft_fail (...)`. */
gboolean weft_fail (GError **error, WeftError code, const char *format, ...) G_GNUC_PRINTF (3, 4);
/* Appends the text of errno; EACCES and EPERM become WEFT_ERROR_DENIED. */
gboolean weft_fail_errno (GError **error, const char *format, ...) G_GNUC_PRINTF (2, 3);

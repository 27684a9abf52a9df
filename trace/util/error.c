#include "trace/util/error.h"

#include <errno.h>

GQuark
weft_error_quark (void)
{
  return g_quark_from_static_string ("weft-error");
}

gboolean
weft_fail (GError **error, WeftError code, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_propagate_error (error, g_error_new_valist (WEFT_ERROR, (int) code, format, args));
  va_end (args);
  return FALSE;
}

gboolean
weft_fail_errno (GError **error, const char *format, ...)
{
  const int cause = errno;
  g_autofree char *what = NULL;
  va_list args;

  va_start (args, format);
  what = g_strdup_vprintf (format, args);
  va_end (args);
  weft_fail (error, cause == EACCES || cause == EPERM ? WEFT_ERROR_DENIED : WEFT_ERROR_FAILED, "%s: %s", what,
             g_strerror (cause));
  errno = cause;
  return FALSE;
}

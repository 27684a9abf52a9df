#pragma once

#include <glib.h>

/* What follows a recording: writes @name.png and @name.svg, and a short summary on standard error.
 * weft_name_picture() has the exception. */
gboolean weft_present (const char *name, gboolean redact, GError **error);
/* FALSE in weft-collect, where weft_present() only says how to draw the recording elsewhere. */
extern const gboolean weft_can_draw;
/* What --no-report leaves out. */
extern const char weft_no_report_help[];

/* Text for people: names from a traced program, times and counts. */
#pragma once

#include <glib.h>

#define WEFT_NS_PER_US G_GINT64_CONSTANT (1000)
#define WEFT_NS_PER_MS G_GINT64_CONSTANT (1000000)
#define WEFT_NS_PER_S G_GINT64_CONSTANT (1000000000)

/* Returns: (transfer full): @text as valid UTF-8 on one line, safe for a terminal, Pango and (once escaped)
 * XML. Control characters and those that reorder text are spelled out, as in "\x1b". */
char *weft_text_printable (const char *text);
/* Returns: (transfer full): three significant digits and a unit, as in "236 ms" or "4.24 s". */
char *weft_text_duration (gint64 ns);
/* Returns: (transfer full): as in "48,310", whatever the locale. */
char *weft_text_count (guint64 count);

/* Reads "250us", "40ms", "1.5s", "2m" or bare seconds. Sets WEFT_ERROR_USAGE otherwise. */
gboolean weft_text_parse_time (const char *text, gint64 *ns, GError **error);
/* Reads "512K", "16M", "1GiB" or bare bytes, in powers of 1,024. Sets WEFT_ERROR_USAGE otherwise. */
gboolean weft_text_parse_size (const char *text, guint64 *bytes, GError **error);

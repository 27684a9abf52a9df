/* Tells Weft's own files from others, so that a name that Weft chose never costs anyone a file. */
#pragma once

#include <glib.h>

/* Puts a checksum into a PNG or an SVG, which thus stops being Weft's once it is edited. Leaves other
 * formats.
 */
void weft_signature_add (GString *picture);
/* Whether @name in @folder is a file with contents, other than a part of a recording or a signed picture. */
gboolean weft_file_is_foreign (int folder, const char *name);
/* The same for a CSV or XML summary, which has no room for a signature and goes by its headings. @fd holds
 * its successor. */
gboolean weft_summary_file_is_foreign (const char *path, int fd);

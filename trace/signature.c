#include "trace/signature.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "trace/chunk.h"
#include "trace/util/paths.h"

#define LEAD "Drawn by Weft, crc "
#define DIGITS 8
#define HEAD_BYTES 4096
#define PNG_HEADER_BYTES 33 /* its magic and IHDR */
#define PNG_TEXT "tEXtSoftware"
#define SVG_CLOSE " -->"
#define CLOSE_BYTES 4 /* that, or a PNG chunk's own checksum */

static void
append_be32 (GString *bytes, gsize value)
{
  const guint32 stored = GUINT32_TO_BE ((guint32) value);

  g_string_append_len (bytes, (const char *) &stored, sizeof stored);
}

/* Of all that follows the signature. */
static char *
signature_of (uLong crc)
{
  return g_strdup_printf (LEAD "%0" G_STRINGIFY (DIGITS) "lx", crc);
}

void
weft_signature_add (GString *picture)
{
  const gboolean is_png = g_str_has_prefix (picture->str, "\x89PNG");
  g_autoptr (GString) block = g_string_new (NULL);
  g_autofree char *signature = NULL;
  gsize place;

  if (!is_png && !g_str_has_prefix (picture->str, "<?xml"))
    return;
  place = is_png ? PNG_HEADER_BYTES : strcspn (picture->str, "\n");
  signature = signature_of (crc32_z (0, (const Bytef *) picture->str + place, picture->len - place));
  if (is_png)
    {
      append_be32 (block, sizeof PNG_TEXT - strlen ("tEXt") + strlen (signature));
      g_string_append_len (block, PNG_TEXT, sizeof PNG_TEXT);
      g_string_append (block, signature);
      append_be32 (block,
                   crc32_z (0, (const Bytef *) block->str + sizeof (guint32), block->len - sizeof (guint32)));
    }
  else
    g_string_printf (block, "\n<!-- %s" SVG_CLOSE, signature);
  g_string_insert_len (picture, (gssize) place, block->str, (gssize) block->len);
}

static gboolean
is_signed (int fd, const char *head)
{
  const char *found = memmem (head, HEAD_BYTES, LEAD, strlen (LEAD));
  g_autofree char *signature = NULL;
  Bytef buffer[HEAD_BYTES];
  uLong crc = 0;
  ssize_t n;

  if (found == NULL || lseek (fd, found - head + (off_t) strlen (LEAD) + DIGITS + CLOSE_BYTES, SEEK_SET) < 0)
    return FALSE;
  while ((n = read (fd, buffer, sizeof buffer)) > 0)
    crc = crc32_z (crc, buffer, (gsize) n);
  signature = signature_of (crc);
  return g_str_has_prefix (found, signature);
}

static gboolean
has_contents (int folder, const char *name)
{
  struct stat info;

  return fstatat (folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG (info.st_mode)
         && info.st_size > 0;
}

static int
open_plain (int folder, const char *name)
{
  return openat (folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

gboolean
weft_file_is_foreign (int folder, const char *name)
{
  g_auto (WeftFd) fd = -1;
  char head[HEAD_BYTES + 1] = "";

  if (!has_contents (folder, name))
    return FALSE;
  fd = open_plain (folder, name);
  return pread (fd, head, HEAD_BYTES, 0) < 0
         || !(g_str_has_prefix (head, WEFT_FILE_MAGIC) || is_signed (fd, head));
}

/* Later columns depend on the recording's mode. */
gboolean
weft_summary_file_is_foreign (const char *path, int fd)
{
  g_auto (WeftFd) earlier = -1;
  char theirs[HEAD_BYTES + 1] = "";
  char ours[HEAD_BYTES + 1] = "";

  if (!has_contents (AT_FDCWD, path))
    return FALSE;
  earlier = open_plain (AT_FDCWD, path);
  return pread (earlier, theirs, HEAD_BYTES, 0) < 0 || pread (fd, ours, HEAD_BYTES, 0) < 0
         || strncmp (theirs, ours, strcspn (ours, ",\n")) != 0
         || !g_regex_match_simple (
             "^(\"[^\"\\n]+\",?)++\\r\\n|^<.*\\n<PerformanceReport SampleLabel=", theirs, G_REGEX_RAW, 0);
}

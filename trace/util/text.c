#include "trace/util/text.h"

#include <string.h>

#include "trace/util/error.h"

#define MAX_TIME_NS (1e6 * 3600 * 1e9)

static gboolean
is_unsafe (gunichar c)
{
  const gboolean reorders = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

  return g_unichar_iscntrl (c) || reorders || c == 0x2028 || c == 0x2029 || c == 0xfffe || c == 0xffff;
}

char *
weft_text_printable (const char *text)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);
  GString *out = g_string_new (NULL);

  for (const char *p = valid; *p != '\0'; p = g_utf8_next_char (p))
    {
      const gunichar c = g_utf8_get_char (p);

      if (!is_unsafe (c))
        g_string_append_unichar (out, c);
      else if (c == '\n')
        g_string_append (out, "\\n");
      else if (c <= 0xff)
        g_string_append_printf (out, "\\x%02x", c);
      else
        g_string_append_printf (out, "\\u%04x", c);
    }
  return g_string_free (out, FALSE);
}

char *
weft_text_duration (gint64 ns)
{
  static const char *const units[] = { "ns", "µs", "ms", "s" };
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  double value = (double) ns;
  const char *format;
  gsize unit = 0;

  for (; ABS (value) >= 999.5 && unit + 1 < G_N_ELEMENTS (units); unit++)
    value /= 1000;
  if (unit == 0 || ABS (value) >= 99.95)
    format = "%.0f";
  else
    format = ABS (value) >= 9.995 ? "%.1f" : "%.2f";
  return g_strconcat (g_ascii_formatd (digits, sizeof digits, format, value), " ", units[unit], NULL);
}

char *
weft_text_count (guint64 count)
{
  GString *out = g_string_new (NULL);

  g_string_printf (out, "%" G_GUINT64_FORMAT, count);
  for (gssize at = (gssize) out->len - 3; at > 0; at -= 3)
    g_string_insert_c (out, at, ',');
  return g_string_free (out, FALSE);
}

static double
unit_ns (const char *unit)
{
  static const struct
  {
    const char *name;
    double ns;
  } units[] = {
    { "", 1e9 },  { "ns", 1 },    { "us", 1e3 }, { "µs", 1e3 },   { "μs", 1e3 },   { "ms", 1e6 },
    { "s", 1e9 }, { "sec", 1e9 }, { "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (units); i++)
    if (g_ascii_strcasecmp (unit, units[i].name) == 0)
      return units[i].ns;
  return 0;
}

gboolean
weft_text_parse_time (const char *text, gint64 *ns, GError **error)
{
  g_autofree char *copy = g_strstrip (g_strdup (text));
  const gsize n_digits = strspn (copy, "0123456789.");
  char *end;
  const double value = g_ascii_strtod (copy, &end);
  const gboolean is_number = n_digits > 0 && end == copy + n_digits;
  const double scale = unit_ns (g_strchug (end));

  if (strchr (text, ',') != NULL)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "the comma in \"%s\" could mark decimals or thousands; write it like 1.5s or 1500ms",
                      text);
  if (!is_number || scale == 0)
    return weft_fail (error, WEFT_ERROR_USAGE, "\"%s\" is not a time; write it like 250us, 40ms, 1.5s or 2m",
                      text);
  if (value * scale > MAX_TIME_NS)
    return weft_fail (error, WEFT_ERROR_USAGE, "\"%s\" is too long; the limit is a million hours", text);
  *ns = (gint64) (value * scale + 0.5);
  return TRUE;
}

gboolean
weft_text_parse_size (const char *text, guint64 *bytes, GError **error)
{
  static const char units[] = "KMGT";
  g_autoptr (GRegex) pattern = g_regex_new ("^\\s*(\\d{1,12}(?:\\.\\d+)?)\\s*(?:([KMGT])i?)?B?\\s*$",
                                            G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  g_autofree char *unit = NULL;
  double value;

  if (!g_regex_match (pattern, text, 0, &match))
    return weft_fail (error, WEFT_ERROR_USAGE, "\"%s\" is not a size; write it as 512K, 16M or 1G", text);
  value = g_ascii_strtod (text, NULL);
  unit = g_match_info_fetch (match, 2);
  if (unit != NULL && *unit != '\0')
    value *=
        (double) (G_GUINT64_CONSTANT (1) << (10 * (strchr (units, g_ascii_toupper (*unit)) - units + 1)));
  *bytes = (guint64) MIN (value, (double) G_MAXINT64);
  return TRUE;
}

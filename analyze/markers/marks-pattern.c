#include "analyze/markers/marks-pattern.h"

#include <string.h>

#define MIN_HASH_LENGTH 8   /* of hexadecimal letters with no digit among them */
#define MIN_TOKEN_LENGTH 16 /* of any letters with a digit among them */
#define UUID_PART_LENGTH 4

static gboolean
follows_number (const GString *pattern)
{
  return pattern->len >= 2 && pattern->str[pattern->len - 2] == '#'
         && strchr ("-.,:", pattern->str[pattern->len - 1]) != NULL;
}

/* The parts of "1.5", "10.0.0.1:80" and a UUID are one number. */
static void
append_number (GString *pattern)
{
  if (follows_number (pattern))
    g_string_truncate (pattern, pattern->len - 1);
  else if (pattern->len == 0 || pattern->str[pattern->len - 1] != '#')
    g_string_append_c (pattern, '#');
}

static void
append_word (GString *pattern, const char *word, gsize length)
{
  const gsize n_prefix = length > 2 && word[0] == '0' && word[1] == 'x' ? 2 : 0;
  gboolean is_hex = TRUE;
  gboolean has_digit = n_prefix > 0;

  for (gsize i = n_prefix; i < length; i++)
    {
      is_hex &= g_ascii_isxdigit (word[i]);
      has_digit |= g_ascii_isdigit (word[i]);
    }
  if (has_digit
          ? is_hex || length >= MIN_TOKEN_LENGTH
          : is_hex && (length >= MIN_HASH_LENGTH || (length == UUID_PART_LENGTH && follows_number (pattern))))
    {
      append_number (pattern);
      return;
    }
  for (gsize i = 0; i < length; i++)
    if (g_ascii_isdigit (word[i]))
      append_number (pattern);
    else
      g_string_append_c (pattern, word[i]);
}

void
weft_mark_pattern_set (GString *pattern, const char *text)
{
  g_string_truncate (pattern, 0);
  while (*text != '\0')
    {
      gsize length = 0;

      while (g_ascii_isalnum (text[length]))
        length++;
      if (length > 0)
        append_word (pattern, text, length);
      else
        g_string_append_c (pattern, *text);
      text += MAX (length, 1);
    }
}

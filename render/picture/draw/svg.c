#include "render/picture/draw/svg.h"

#include <string.h>

#include "trace/util/text.h"

static gboolean
replace_id (const GMatchInfo *match, GString *out, gpointer numbers)
{
  char *id = g_match_info_fetch (match, 0);
  guint number = GPOINTER_TO_UINT (g_hash_table_lookup (numbers, id));

  if (number == 0)
    number = g_hash_table_size (numbers) + 1;
  g_hash_table_insert (numbers, id, GUINT_TO_POINTER (number));
  g_string_append_printf (out, "part%u", number);
  return FALSE;
}

/* Cairo numbers surfaces and images by a counter that the whole process shares. */
static void
renumber_ids (GString *svg)
{
  g_autoptr (GRegex) regex = g_regex_new ("(?<=id=\"|#)(surface|image|source)-?[0-9]+", G_REGEX_RAW, 0, NULL);
  g_autoptr (GHashTable) numbers = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autofree char *text =
      g_regex_replace_eval (regex, svg->str, (gssize) svg->len, 0, 0, replace_id, numbers, NULL);

  g_string_assign (svg, text);
}

void
weft_svg_finish (GString *svg, const char *title, const char *description)
{
  g_autofree char *safe_title = weft_text_printable (title);
  g_autofree char *safe_description = weft_text_printable (description);
  g_autofree char *elements =
      g_markup_printf_escaped ("\n<title>%s</title>\n<desc>%s</desc>", safe_title, safe_description);

  renumber_ids (svg);
  g_string_insert (svg, strchr (strstr (svg->str, "<svg"), '>') + 1 - svg->str, elements);
}

#include "cli/slash/syntax.h"

#include <string.h>

#include "trace/util/error.h"

/* A word processor turns a hyphen into a dash, and straight quotes into curly ones, which no shell removes.
 */
static const char *const leads[] = { "/", "--", "-", "–", "—", NULL };
static const char *const quotes[][2] = { { "\"", "\"" }, { "“", "”" } };

/* Returns the option that @word names, or NULL. @value is what follows its colon, or NULL. */
static const WeftSlashOption *
find_option (const WeftSlashOption *options, const char *word, const char **value)
{
  const char *const *lead = leads;
  gsize length;

  while (*lead != NULL && !g_str_has_prefix (word, *lead))
    lead++;
  if (*lead == NULL)
    return NULL;
  word += strlen (*lead);
  /* A script that was saved on Windows ends its lines in a carriage return. */
  length = strcspn (word, ":\r");
  *value = word[length] == ':' ? word + length + 1 : NULL;
  for (; options->name != NULL; options++)
    if (strlen (options->name) == length && g_ascii_strncasecmp (options->name, word, length) == 0)
      return options;
  return NULL;
}

gboolean
weft_slash_is_option (const WeftSlashOption *options, const char *word)
{
  const char *value;

  return find_option (options, word, &value) != NULL;
}

static char *
unquote (const char *text)
{
  gsize length = strlen (text);

  length -= length > 0 && text[length - 1] == '\r';
  for (gsize i = 0; i < G_N_ELEMENTS (quotes); i++)
    {
      const gsize size = strlen (quotes[i][0]);

      if (length >= 2 * size && g_str_has_prefix (text, quotes[i][0])
          && strstr (text + size, quotes[i][1]) == text + length - size)
        return g_strndup (text + size, length - 2 * size);
    }
  return g_strndup (text, length);
}

static void
add_items (GPtrArray *items, const char *word, WeftSlashShape shape)
{
  const gboolean is_list = shape == WEFT_SLASH_LIST || shape == WEFT_SLASH_OPTIONAL_LIST;
  g_auto (GStrv) parts = g_strsplit (word, ",", is_list ? -1 : 1);

  for (char **part = parts; *part != NULL; part++)
    {
      char *item = unquote (is_list ? g_strstrip (*part) : *part);

      if (*item != '\0')
        g_ptr_array_add (items, item);
      else
        g_free (item);
    }
}

static gboolean
wants (const WeftSlashOption *options, WeftSlashShape shape, guint n_items, const char *word)
{
  if (shape == WEFT_SLASH_FLAG || (n_items > 0 && (shape == WEFT_SLASH_WORD || shape == WEFT_SLASH_VERBATIM)))
    return FALSE;
  return shape == WEFT_SLASH_VERBATIM || !weft_slash_is_option (options, word);
}

/* Takes the value of @slash from @value and the words at @words, and moves that past them. */
static gboolean
take_value (const WeftSlashOption *options, WeftSlash *slash, const char *value, char *const **words,
            GError **error)
{
  const WeftSlashOption *option = slash->option;
  const gboolean is_given = value != NULL && option->shape == WEFT_SLASH_VERBATIM;
  GPtrArray *items = g_ptr_array_new ();

  if (value != NULL)
    add_items (items, value, option->shape);
  while (**words != NULL && !is_given && wants (options, option->shape, items->len, **words))
    {
      add_items (items, *(*words)++, option->shape);
      if (option->shape == WEFT_SLASH_VERBATIM)
        break;
    }
  g_ptr_array_add (items, NULL);
  slash->items = (char **) g_ptr_array_free (items, FALSE);

  if (option->shape == WEFT_SLASH_REFUSED)
    return weft_fail (error, WEFT_ERROR_USAGE, "/%s exists only on Windows; %s", option->name, option->help);
  if (option->shape == WEFT_SLASH_FLAG && slash->items[0] != NULL)
    return weft_fail (error, WEFT_ERROR_USAGE, "/%s takes no value; leave out \":%s\"", option->name, value);
  if (slash->items[0] == NULL
      && (option->shape == WEFT_SLASH_WORD || option->shape == WEFT_SLASH_LIST
          || option->shape == WEFT_SLASH_TEXT))
    return weft_fail (error, WEFT_ERROR_USAGE, "/%s needs a value, as in /%s:%s", option->name, option->name,
                      option->help);
  if (option->shape == WEFT_SLASH_TEXT)
    {
      g_auto (GStrv) parts = slash->items;

      slash->items = g_new0 (char *, 2);
      slash->items[0] = g_strjoinv (" ", parts);
    }
  return TRUE;
}

static void
slash_clear (gpointer slash)
{
  g_strfreev (((WeftSlash *) slash)->items);
}

GArray *
weft_slash_parse (const WeftSlashOption *options, char *const *words, GError **error)
{
  g_autoptr (GArray) slashes = g_array_new (FALSE, TRUE, sizeof (WeftSlash));

  g_array_set_clear_func (slashes, slash_clear);
  while (*words != NULL)
    {
      const char *word = *words++;
      const char *value = NULL;
      WeftSlash *slash;

      if (word[strspn (word, " \r")] == '\0')
        continue;
      g_array_set_size (slashes, slashes->len + 1);
      slash = &g_array_index (slashes, WeftSlash, slashes->len - 1);
      slash->option = find_option (options, word, &value);
      if (slash->option == NULL)
        {
          slash->items = g_new0 (char *, 2);
          slash->items[0] = unquote (word);
        }
      else if (!take_value (options, slash, value, &words, error))
        return NULL;
    }
  return g_steal_pointer (&slashes);
}

gboolean
weft_slash_refuse_word (const char *tool, const char *word, GError **error)
{
  return weft_fail (error, WEFT_ERROR_USAGE,
                    "\"%s\" is no option and belongs to none; quote a value that has spaces, or see `%s /?`",
                    word, tool);
}

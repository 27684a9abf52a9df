#include "collect/runtimes/perf-maps/perf-map.h"

#include <string.h>

#include "trace/jit.h"

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Returns what follows the number and the blanks after it, or NULL. */
static const char *
parse_hex (const char *text, guint64 *value)
{
  if (text[0] == '0' && g_ascii_tolower (text[1]) == 'x')
    text += 2;
  if (!g_ascii_isxdigit (*text))
    return NULL;
  for (*value = 0; g_ascii_isxdigit (*text); text++)
    {
      if (*value > G_MAXUINT64 / 16)
        return NULL;
      *value = *value * 16 + (guint64) g_ascii_xdigit_value (*text);
    }
  return strspn (text, BLANKS) > 0 ? text + strspn (text, BLANKS) : NULL;
}

static gboolean
parse_line (char *line, WeftPerfMapEntry *entry)
{
  char *text = line + (g_str_has_prefix (line, BYTE_ORDER_MARK) ? strlen (BYTE_ORDER_MARK) : 0);
  const char *rest = parse_hex (g_strstrip (text), &entry->start);

  entry->name = rest != NULL ? parse_hex (rest, &entry->size) : NULL;
  return entry->name != NULL && entry->start + entry->size > entry->start;
}

void
weft_perf_map_parse (WeftPerfMapParser *self, const char *bytes, gsize size, WeftPerfMapFunc func,
                     gpointer data)
{
  while (size > 0)
    {
      const char *end = memchr (bytes, '\n', size);
      const gsize length = end != NULL ? (gsize) (end - bytes) : size;
      const gsize n_kept = MIN (length, WEFT_PERF_MAP_MAX_LINE_BYTES - self->length);
      WeftPerfMapEntry entry;

      memcpy (self->line + self->length, bytes, n_kept);
      self->length += n_kept;
      if (end == NULL)
        return;
      self->line[self->length] = '\0';
      self->length = 0;
      if (parse_line (self->line, &entry))
        func (data, &entry);
      bytes += length + 1;
      size -= length + 1;
    }
}

static WeftJitName
stub (const char *name)
{
  return (WeftJitName){ g_strconcat (WEFT_JIT_STUB_PREFIX, name, NULL) };
}

/* "void shop.Till.post(java.lang.Object)"; the virtual machine's own code has no such form. */
static WeftJitName
tidy_java (const char *name)
{
  const char *parameters = strchr (name, '(');
  const char *method = parameters;

  if (strcmp (name, "Interpreter") == 0)
    return (WeftJitName){ g_strdup (WEFT_JIT_INTERPRETED) };
  while (method != NULL && method > name && method[-1] != ' ')
    method--;
  if (method != parameters)
    return (WeftJitName){ g_strdup (method) };
  /* Agents that write a map of their own use "Lshop/Till;::post". */
  return strstr (name, "::") != NULL ? (WeftJitName){ g_strdup (name) } : stub (name);
}

/* Cuts ":12" off the end of @text, and returns the number; or 0. */
static guint
take_number (char *text)
{
  char *colon = strrchr (text, ':');
  guint64 number;

  if (colon == NULL || !g_ascii_string_to_unsigned (colon + 1, 10, 0, G_MAXUINT32, &number, NULL))
    return 0;
  *colon = '\0';
  return (guint) number;
}

/* Both a function ("get total") and a path can hold spaces. */
static const char *
find_space_before_script (const char *text)
{
  static const char *const starts[] = { " file://", " node:", " /" };

  for (gsize i = 0; i < G_N_ELEMENTS (starts); i++)
    if (strstr (text, starts[i]) != NULL)
      return strstr (text, starts[i]);
  return strrchr (text, ' ');
}

/* "JS:*post /srv/till.js:41:14", where the sign after the kind gives the compiler's tier. */
static WeftJitName
tidy_javascript (const char *name)
{
  static const char *const kinds[] = { "JS:",   "LazyCompile:", "Function:", "InterpretedFunction:",
                                       "Eval:", "Script:" };
  WeftJitName tidy = { 0 };
  const char *function = NULL;
  const char *space;
  guint column;

  for (gsize i = 0; i < G_N_ELEMENTS (kinds); i++)
    if (g_str_has_prefix (name, kinds[i]))
      function = name + strlen (kinds[i]);
  if (function == NULL)
    return stub (name);
  function += strspn (function, "~^+*'");
  space = find_space_before_script (function);
  if (space == NULL)
    return (WeftJitName){ g_strdup (*function != '\0' ? function : "(anonymous)") };
  tidy.function = space > function ? g_strndup (function, space - function) : g_strdup ("(anonymous)");
  tidy.file = g_strdup (space + (g_str_has_prefix (space, " file://") ? strlen (" file://") : 1));
  column = take_number (tidy.file);
  tidy.line = take_number (tidy.file);
  if (tidy.line == 0)
    tidy.line = column;
  return tidy;
}

/* "instance void [Shop] Shop.Till::Post(int32)[OptimizedTier1]" */
static WeftJitName
tidy_dotnet (const char *name)
{
  const char *method = strstr (name, "::");
  const char *end = strrchr (name, ')');
  const char *type = method != NULL ? g_strrstr_len (name, method - name, "] ") : NULL;
  GString *function;

  if (type == NULL || end == NULL || end < method || g_str_has_prefix (name, "stub<")
      || g_str_has_prefix (name, "Generate") || strstr (name, "::IL_STUB_") != NULL)
    return stub (name);
  type += strlen ("] ");
  function = g_string_new_len (type, end + 1 - type);
  g_string_replace (function, "::", ".", 1);
  return (WeftJitName){ g_string_free (function, FALSE) };
}

/* "py::Till.post:/srv/till.py" */
static WeftJitName
tidy_python (const char *name)
{
  const char *function = name + strlen ("py::");
  const char *colon = strchr (function, ':');

  return colon != NULL ? (WeftJitName){ g_strndup (function, colon - function), g_strdup (colon + 1) }
                       : (WeftJitName){ g_strdup (function) };
}

WeftJitName
weft_jit_name_tidy (WeftRuntime runtime, const char *name)
{
  if (g_str_has_prefix (name, "py::"))
    return tidy_python (name);
  if (runtime == WEFT_RUNTIME_NODE || g_str_has_prefix (name, "JS:"))
    return tidy_javascript (name);
  if (runtime == WEFT_RUNTIME_JVM)
    return tidy_java (name);
  return runtime == WEFT_RUNTIME_DOTNET ? tidy_dotnet (name) : (WeftJitName){ g_strdup (name) };
}

void
weft_jit_name_clear (WeftJitName *self)
{
  g_free (self->function);
  g_free (self->file);
}

#include "collect/runtimes/runtime.h"

#include <string.h>

#include "trace/util/error.h"

/* Holds "=" and the value that a variable had, or nothing if it was not set. */
#define SAVED_PREFIX "WEFT_SAVED_"

/* With frame pointers stacks pass compiled methods, without flushing no address is reused, and with
 * DebugNonSafepoints the lines of samples are exact. */
#define JVM_FLAGS                                                                                            \
  "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "                  \
  "-XX:+PreserveFramePointer -XX:-MethodFlushing -XX:+DebugNonSafepoints"

typedef struct
{
  WeftRuntime runtime;
  gboolean is_list;
  const char *variable;
  const char *value;
} Setting;

static const Setting settings[] = {
  { WEFT_RUNTIME_JVM, TRUE, "JAVA_TOOL_OPTIONS", JVM_FLAGS },
  /* Plain --perf-basic-prof leaves a log in the working folder. */
  { WEFT_RUNTIME_NODE, TRUE, "NODE_OPTIONS",
    "--perf-basic-prof-only-functions --interpreted-frames-native-stack" },
  { WEFT_RUNTIME_DOTNET, FALSE, "DOTNET_PerfMapEnabled", "3" },
  /* Precompiled code is in files that have neither symbols nor unwind rules of the ELF kind. */
  { WEFT_RUNTIME_DOTNET, FALSE, "DOTNET_ReadyToRun", "0" },
};

static const struct
{
  const char *spellings[8]; /* the first is its name */
  const char *files[4];     /* globs */
} runtimes[WEFT_N_RUNTIMES] = {
  [WEFT_RUNTIME_ANY] = { { "jit" } },
  [WEFT_RUNTIME_JVM] = { { "jvm", "java", "jdk", "openjdk", "hotspot" }, { "libjvm.so*" } },
  [WEFT_RUNTIME_NODE] = { { "node", "nodejs", "node.js", "js", "javascript" },
                          { "node", "nodejs", "libnode.so*" } },
  [WEFT_RUNTIME_DOTNET] = { { "dotnet", ".net", "net", "clr", "coreclr", "netcore", ".net core" },
                            { "libcoreclr.so*" } },
  [WEFT_RUNTIME_PYTHON] = { { "python", "py", "cpython" }, { "python3*", "libpython3*" } },
};

const char *
weft_runtime_name (WeftRuntime runtime)
{
  return runtimes[runtime].spellings[0];
}

gboolean
weft_runtime_parse (const char *text, WeftRuntime *runtime, GError **error)
{
  g_autofree char *word = g_strstrip (g_ascii_strdown (text, -1));
  gsize length = strlen (word);

  while (length > 0 && strchr (G_CSET_DIGITS ".- ", word[length - 1]) != NULL)
    word[--length] = '\0';
  for (WeftRuntime i = WEFT_RUNTIME_ANY + 1; i < WEFT_N_RUNTIMES; i++)
    if (g_strv_contains (runtimes[i].spellings, word))
      {
        *runtime = i;
        return TRUE;
      }
  return weft_fail (error, WEFT_ERROR_USAGE, "there is no runtime \"%s\"; use jvm, node, dotnet or python",
                    text);
}

WeftRuntime
weft_runtime_of_file (const char *path)
{
  g_autofree char *name = g_path_get_basename (path);

  for (WeftRuntime i = 0; i < WEFT_N_RUNTIMES; i++)
    for (const char *const *glob = runtimes[i].files; *glob != NULL; glob++)
      if (g_pattern_match_simple (*glob, name))
        return i;
  return WEFT_RUNTIME_ANY;
}

/* Ours go first, so that the user's own options win. */
static void
switch_list (const Setting *setting, gboolean on)
{
  const char *old = g_getenv (setting->variable);
  const char *ours = old != NULL ? strstr (old, setting->value) : NULL;
  const gsize length = strlen (setting->value);
  g_autoptr (GString) value = g_string_new (old);

  if (on == (ours != NULL))
    return;
  if (on)
    g_string_prepend (g_string_prepend (value, old != NULL ? " " : ""), setting->value);
  else
    g_string_erase (value, ours - old, (gssize) length + (ours[length] == ' '));
  if (on || strlen (old) > length)
    g_setenv (setting->variable, value->str, TRUE);
  else
    g_unsetenv (setting->variable);
}

static void
switch_value (const Setting *setting, gboolean on)
{
  g_autofree char *keeper = g_strconcat (SAVED_PREFIX, setting->variable, NULL);
  const char *saved = g_getenv (keeper);

  if (on)
    {
      const char *old = g_getenv (setting->variable);
      g_autofree char *to_save = g_strconcat (old != NULL ? "=" : "", old, NULL);

      g_setenv (keeper, to_save, FALSE);
      g_setenv (setting->variable, setting->value, TRUE);
      return;
    }
  if (saved != NULL && *saved == '=')
    g_setenv (setting->variable, saved + 1, TRUE);
  else if (saved != NULL)
    g_unsetenv (setting->variable);
  g_unsetenv (keeper);
}

void
weft_runtime_switch (WeftRuntime runtime, gboolean on)
{
  for (gsize i = 0; i < G_N_ELEMENTS (settings); i++)
    if (runtime == WEFT_RUNTIME_ANY || runtime == settings[i].runtime)
      (settings[i].is_list ? switch_list : switch_value) (&settings[i], on);
}

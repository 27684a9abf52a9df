#include "analyze/stacks/call-site.h"

#include <string.h>

#include "trace/jit.h"
#include "trace/text.h"

static const char *const runtime_modules[] = {
  "libc.so", "libc-2.", "libpthread", "librt.so",   "librt-2.", "ld-linux",
  "ld-musl", "ld-2.",   "libstdc++",  "libc++",     "libgcc_s", "libgomp",
  "libomp",  "libstd-", "libjvm.so",  "linux-vdso", "[vdso]",   NULL,
};

/* Runtime code that ends up in the program's own file: headers, Rust's standard library, a static libc. */
static const char *const runtime_functions[] = {
  "std::", "<std::",   "core::",     "<core::", "alloc::", "<alloc::",
  "__",    "pthread_", "futex_wait", "_start",  NULL,
};

static const char *const jit_modules[] = { "[jvm]", "[node]", "[dotnet]", "[python]", "[jit]", NULL };

/* Generated code that is not the program's: stubs, standard libraries, and the classes behind Java's lambdas.
 */
static const char *const jit_runtime_functions[] = {
  WEFT_JIT_STUB_PREFIX, "java.", "jdk.", "sun.", "System.", "Interop", "dynamicClass.", NULL,
};
static const char *const jit_runtime_files[] = { "node:", "<frozen ", NULL };

/* The native code of virtual machines. It is the best there is to show until a stack has generated code. */
static const char *const machine_modules[] = {
  "node",      "libnode.so", "libuv.so",      "python3",    "libpython3",    "libjava.so",       "libnio.so",
  "libnet.so", "libjli.so",  "libcoreclr.so", "libSystem.", "libhostfxr.so", "libhostpolicy.so", NULL,
};

gboolean
weft_has_any_prefix (const char *text, const char *const *prefixes)
{
  for (; text != NULL && *prefixes != NULL; prefixes++)
    if (g_str_has_prefix (text, *prefixes))
      return TRUE;
  return FALSE;
}

static gboolean
is_generated (const WeftFrame *frame)
{
  return weft_has_any_prefix (weft_base_name (weft_frame_original (frame)->module), jit_modules);
}

static gboolean
is_jit_runtime (const WeftFrame *frame)
{
  return weft_has_any_prefix (frame->function, jit_runtime_functions)
         || weft_has_any_prefix (frame->file, jit_runtime_files)
         || (frame->function != NULL && strstr (frame->function, "$$Lambda") != NULL)
         || (frame->file != NULL && strstr (frame->file, "/lib/python3") != NULL
             && strstr (frame->file, "-packages/") == NULL);
}

gboolean
weft_frame_is_runtime (const WeftFrame *frame)
{
  frame = weft_frame_original (frame);
  if (is_generated (frame))
    return is_jit_runtime (frame);
  return weft_has_any_prefix (weft_base_name (frame->module), runtime_modules)
         || weft_has_any_prefix (frame->function, runtime_functions)
         || (frame->file != NULL && strstr (frame->file, "/include/c++/") != NULL);
}

const char *
weft_base_name (const char *path)
{
  const char *slash = path != NULL ? strrchr (path, '/') : NULL;

  return slash != NULL ? slash + 1 : path;
}

/* The length of a demangled name up to its parameter list, which is the last thing in it but for `const`.
 * DWARF names a lambda "operator()", with no list. */
static gsize
length_without_parameters (const char *function)
{
  const char *close = strrchr (function, ')');
  guint depth = 0;

  if (close == NULL || (close[1] != '\0' && close[1] != ' ') || g_str_has_suffix (function, "operator()"))
    return strlen (function);
  for (const char *p = close; p > function; p--)
    if (*p == ')')
      depth++;
    else if (*p == '(' && --depth == 0)
      return (gsize) (p - function);
  return strlen (function);
}

char *
weft_frame_label (const WeftFrame *frame)
{
  g_autofree char *label = NULL;

  if (frame->function != NULL && *frame->function != '\0')
    label = g_strndup (frame->function, length_without_parameters (frame->function));
  else if (frame->module != NULL && !is_generated (frame))
    label = g_strdup_printf ("%s+0x%" G_GINT64_MODIFIER "x", weft_base_name (frame->module), frame->offset);
  else
    label = g_strdup_printf ("0x%" G_GINT64_MODIFIER "x", frame->offset);
  return weft_text_printable (label);
}

gboolean
weft_site_is_nameless (const char *site)
{
  return g_str_has_prefix (site, "0x") || g_str_has_prefix (site, WEFT_JIT_INTERPRETED);
}

gboolean
weft_stack_scan_is_own (WeftStackScan *scan, guint index)
{
  const WeftStack *stack = scan->stack;
  const WeftFrame *frame = weft_frame_original (stack->frames[index]);

  if (weft_frame_is_runtime (frame))
    return FALSE;
  if (!weft_has_any_prefix (weft_base_name (frame->module), machine_modules)
      && (frame->module == NULL || strstr (frame->module, "/lib-dynload/") == NULL))
    return TRUE;
  for (; scan->n_native < stack->n_frames; scan->n_native++)
    {
      frame = stack->frames[scan->n_native];
      if (is_generated (frame) && frame->function != NULL && !weft_frame_is_runtime (frame))
        return FALSE;
    }
  return TRUE;
}

guint
weft_stack_first_own (const WeftStack *stack)
{
  WeftStackScan scan = { stack };
  guint first = 0;

  while (first < stack->n_frames && !weft_stack_scan_is_own (&scan, first))
    first++;
  return first;
}

/* The program's innermost frame; in a stack that has none, the innermost with a name, or else the innermost.
 */
static guint
find_first_frame (const WeftStack *stack)
{
  const guint own = weft_stack_first_own (stack);

  if (own < stack->n_frames)
    return own;
  for (guint i = 0; i < stack->n_frames; i++)
    if (stack->frames[i]->function != NULL)
      return i;
  return 0;
}

char *
weft_call_line (const WeftStack *stack)
{
  const WeftFrame *frame = stack->n_frames > 0 ? stack->frames[find_first_frame (stack)] : NULL;
  g_autofree char *file = NULL;

  if (frame == NULL || frame->file == NULL || frame->line == 0)
    return g_strdup ("");
  file = weft_text_printable (weft_base_name (frame->file));
  return g_strdup_printf ("%s:%u", file, frame->line);
}

char *
weft_call_functions (const WeftStack *stack, guint n_functions)
{
  const guint first = find_first_frame (stack);
  GString *site = g_string_new (NULL);
  WeftStackScan scan = { stack };

  for (guint i = first; i < stack->n_frames && n_functions > 0; i++)
    if (i == first || weft_stack_scan_is_own (&scan, i))
      {
        g_autofree char *label = weft_frame_label (stack->frames[i]);

        g_string_append_printf (site, "%s%s", i > first ? " ← " : "", label);
        n_functions--;
      }
  return g_string_free (site, FALSE);
}

char *
weft_call_site (const WeftStack *stack, guint n_functions)
{
  g_autofree char *functions = weft_call_functions (stack, n_functions);
  g_autofree char *line = weft_call_line (stack);

  if (*functions == '\0' || *line == '\0')
    return g_steal_pointer (&functions);
  return g_strconcat (functions, " ", line, NULL);
}

static gboolean
stack_sends_signal (const WeftStack *stack)
{
  static const char *const senders[] = { "_exit", "_Exit",   "kill",  "tgkill", "pthread_kill",
                                         "raise", "gsignal", "abort", "execve", NULL };

  for (guint i = 0; i < stack->n_frames && weft_frame_is_runtime (stack->frames[i]); i++)
    {
      const char *function = weft_frame_original (stack->frames[i])->function;

      if (function != NULL && g_str_has_prefix (function, "__GI_"))
        function += strlen ("__GI_");
      if (weft_has_any_prefix (function, senders))
        return TRUE;
    }
  return FALSE;
}

gboolean
weft_waker_sends_signal (const WeftWaker *waker)
{
  static const char *const calls[] = {
    "exit_group",        "kill",   "tkill",    "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo",
    "pidfd_send_signal", "execve", "execveat", NULL
  };

  return waker->syscall != NULL ? g_strv_contains (calls, waker->syscall) : stack_sends_signal (waker->stack);
}

guint
weft_stack_hash (gconstpointer key)
{
  const WeftStack *stack = key;
  guint hash = 0;

  for (guint i = 0; i < stack->n_frames; i++)
    {
      const WeftFrame *frame = stack->frames[i];

      hash = hash * 31
             + (frame->function != NULL ? g_str_hash (frame->function) + frame->line : (guint) frame->offset);
    }
  return hash;
}

static gboolean
frames_read_alike (const WeftFrame *a, const WeftFrame *b)
{
  return g_strcmp0 (a->function, b->function) == 0 && g_strcmp0 (a->module, b->module) == 0
         && g_strcmp0 (a->file, b->file) == 0 && a->line == b->line
         && (a->function != NULL || a->offset == b->offset);
}

gboolean
weft_stack_equal (gconstpointer left, gconstpointer right)
{
  const WeftStack *a = left;
  const WeftStack *b = right;

  if (a->n_frames != b->n_frames)
    return FALSE;
  for (guint i = 0; i < a->n_frames; i++)
    if (!frames_read_alike (a->frames[i], b->frames[i]))
      return FALSE;
  return TRUE;
}

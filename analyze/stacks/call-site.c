#include "analyze/stacks/call-site.h"

#include <string.h>

#include "trace/jit.h"
#include "trace/util/text.h"

#define MAX_LIBRARY_DEPTH 6

typedef enum
{
  TRAITS_KNOWN = 1 << 0,
  TRAIT_GENERATED = 1 << 1,
  TRAIT_RUNTIME = 1 << 2,
  TRAIT_MACHINES = 1 << 3,
  TRAIT_LIBC_CALL = 1 << 4,
} Trait;

struct WeftCallSites
{
  guint n_functions;
  GStringChunk *texts;
  GHashTable *by_stack;
};

static const char *const runtime_modules[] = {
  "libc.so", "libc-2.", "libpthread", "librt.so",   "librt-2.", "ld-linux",
  "ld-musl", "ld-2.",   "libstdc++",  "libc++",     "libgcc_s", "libgomp",
  "libomp",  "libstd-", "libjvm.so",  "linux-vdso", "[vdso]",   NULL,
};

/* Runtime code that ends up in the program's own file: headers, Rust's standard library, a static libc. Then
 * the libraries that only provide locks and tasks, among them those inside PostgreSQL. */
static const char *const runtime_functions[] = {
  "std::",      "<std::",      "core::",  "<core::",     "alloc::",      "<alloc::",   "__",
  "pthread_",   "futex_wait",  "_start",  "absl::",      "AbslInternal", "boost::",    "folly::",
  "tbb::",      "g_mutex_",    "g_cond_", "parking_lot", "<parking_lot", "lock_api::", "<lock_api::",
  "crossbeam_", "<crossbeam_", "tokio::", "<tokio::",    "PGSemaphore",  "LWLock",     "WaitEventSetWait",
  "WaitLatch",  "SetLatch",    NULL,
};
static const char *const libc_starts[] = { "start_thread",           "start", "clone", "clone3",
                                           "libc_start_main_stage2", NULL };
static const char *const libc_calls[] = {
  "syscall", "nanosleep", "clock_nanosleep", "usleep", "poll", "epoll_wait", "read", "write", NULL,
};
static const char *const libc_call_prefixes[] = {
  "pthread_mutex_",
  "__pthread_mutex_",
  "pthread_cond_",
  "__pthread_cond_",
  "pthread_rwlock_",
  "__pthread_rwlock_",
  "pthread_barrier_",
  "pthread_join",
  "__pthread_timedjoin",
  "sem_",
  NULL,
};
static const char *const runtime_folders[] = { "/include/c++/", "/rustc/", "/include/absl/", NULL };

static const char *const jit_modules[] = { "[jvm]", "[node]", "[dotnet]", "[python]", "[jit]", NULL };

/* Generated code that is not the program's: stubs, standard libraries, and the classes behind Java's lambdas.
 */
static const char *const jit_runtime_functions[] = {
  WEFT_JIT_STUB_PREFIX, "java.", "jdk.", "sun.", "System.", "Interop", "dynamicClass.", NULL,
};
static const char *const jit_runtime_files[] = { "node:", "<frozen ", NULL };

/* Go's standard library, by how its import paths begin. */
static const char *const go_packages[] = {
  "runtime.",
  "runtime/",
  "internal/",
  "sync.",
  "sync/",
  "syscall.",
  "time.",
  "os.",
  "os/",
  "net.",
  "net/",
  "io.",
  "io/",
  "bufio.",
  "bytes.",
  "context.",
  "crypto/",
  "compress/",
  "database/sql",
  "encoding/",
  "fmt.",
  "hash/",
  "log.",
  "log/",
  "math.",
  "math/",
  "reflect.",
  "regexp",
  "sort.",
  "strconv.",
  "strings.",
  "vendor/golang.org/",
  "golang.org/x/sync/",
  NULL,
};

/* The native code of virtual machines. It is the best there is to show until a stack has generated code. */
static const char *const machine_modules[] = {
  "node",      "libnode.so", "libuv.so",      "python3",    "libpython3",    "libjava.so",       "libnio.so",
  "libnet.so", "libjli.so",  "libcoreclr.so", "libSystem.", "libhostfxr.so", "libhostpolicy.so", NULL,
};

gboolean
weft_has_any_prefix (const char *text, const char *const *prefixes)
{
  for (; text != NULL && *prefixes != NULL; prefixes++)
    if ((**prefixes == *text || **prefixes == '\0') && g_str_has_prefix (text, *prefixes))
      return TRUE;
  return FALSE;
}

static gboolean
is_libc_call (const char *function)
{
  return function != NULL
         && (weft_has_any_prefix (function, libc_call_prefixes) || g_strv_contains (libc_calls, function));
}

static gboolean
is_generated (const WeftFrame *frame)
{
  return weft_has_any_prefix (weft_base_name (frame->module), jit_modules);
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

static gboolean
is_runtime (const WeftFrame *frame)
{
  if (is_generated (frame))
    return is_jit_runtime (frame);
  if (frame->is_go && frame->function != NULL
      && (weft_has_any_prefix (frame->function, go_packages) || strstr (frame->function, ".gowrap") != NULL))
    return TRUE;
  for (const char *const *folder = runtime_folders; frame->file != NULL && *folder != NULL; folder++)
    if (strstr (frame->file, *folder) != NULL)
      return TRUE;
  /* A function with a source line is the program's, whatever its name. */
  return weft_has_any_prefix (weft_base_name (frame->module), runtime_modules)
         || weft_has_any_prefix (frame->function, runtime_functions)
         || (frame->function != NULL && frame->file == NULL
             && (is_libc_call (frame->function) || g_strv_contains (libc_starts, frame->function)));
}

static guint8
find_traits (const WeftFrame *frame)
{
  const gboolean is_machines = weft_has_any_prefix (weft_base_name (frame->module), machine_modules)
                               || (frame->module != NULL && strstr (frame->module, "/lib-dynload/") != NULL);

  return TRAITS_KNOWN | (is_generated (frame) ? TRAIT_GENERATED : 0)
         | (is_runtime (frame) ? TRAIT_RUNTIME : 0) | (is_machines ? TRAIT_MACHINES : 0)
         | (is_libc_call (frame->function) ? TRAIT_LIBC_CALL : 0);
}

/* Finding them compares a hundred names, and a million locks can share one frame. */
static gboolean
has_trait (const WeftFrame *frame, Trait trait)
{
  frame = weft_frame_original (frame);
  if (frame->traits == NULL)
    return (find_traits (frame) & trait) != 0;
  if (*frame->traits == 0)
    *frame->traits = find_traits (frame);
  return (*frame->traits & trait) != 0;
}

gboolean
weft_frame_is_generated (const WeftFrame *frame)
{
  return has_trait (frame, TRAIT_GENERATED);
}

gboolean
weft_frame_is_runtime (const WeftFrame *frame)
{
  return has_trait (frame, TRAIT_RUNTIME);
}

static gboolean
is_machines (const WeftFrame *frame)
{
  return has_trait (frame, TRAIT_MACHINES);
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
      return (gsize) (p - function) - (p[-1] == ' ');
  return strlen (function);
}

char *
weft_frame_label (const WeftFrame *frame)
{
  g_autofree char *label = NULL;

  if (frame->function != NULL && *frame->function != '\0')
    label = g_strndup (frame->function, length_without_parameters (frame->function));
  else if (frame->module != NULL && !weft_frame_is_generated (frame))
    label = g_strdup_printf ("%s+0x%" G_GINT64_MODIFIER "x", weft_base_name (frame->module), frame->offset);
  else
    label = g_strdup_printf ("0x%" G_GINT64_MODIFIER "x", frame->offset);
  return weft_text_printable (label);
}

/* Rust's "<T as Trait>::f" and the operators keep their brackets. */
char *
weft_frame_short_label (const WeftFrame *frame)
{
  g_autofree char *label = weft_frame_label (frame);
  GString *shown = g_string_new (NULL);
  guint depth = 0;

  if (strstr (label, "operator<") != NULL || strstr (label, "operator>") != NULL
      || strstr (label, "->") != NULL)
    return g_string_free (g_string_append (shown, label), FALSE);
  for (const char *c = label; *c != '\0'; c++)
    if (*c == '<' && (depth > 0 || (c > label && (g_ascii_isalnum (c[-1]) || c[-1] == '_'))))
      g_string_append (shown, depth++ == 0 ? "<…" : "");
    else if (*c == '>' && depth > 0)
      g_string_append (shown, --depth == 0 ? ">" : "");
    else if (depth == 0)
      g_string_append_c (shown, *c);
  return g_string_free (depth == 0 ? shown : g_string_assign (shown, label), FALSE);
}

char *
weft_function_label (const char *function, const char *module)
{
  g_autofree char *file = NULL;

  if (function != NULL)
    return weft_frame_short_label (&(WeftFrame){ .function = function });
  if (module == NULL)
    return g_strdup ("unknown code");
  file = weft_text_printable (weft_base_name (module));
  return g_strconcat ("unnamed code in ", file, NULL);
}

gboolean
weft_site_is_nameless (const char *site)
{
  return g_str_has_prefix (site, "0x") || g_str_has_prefix (site, WEFT_JIT_INTERPRETED);
}

/* The innermost Python frame, or the number of frames if there is none. */
static guint
find_python (const WeftStack *stack)
{
  guint i = 0;

  while (i < stack->n_frames && g_strcmp0 (weft_frame_original (stack->frames[i])->module, "[python]") != 0)
    i++;
  return i;
}

guint
weft_stack_first_running (const WeftStack *stack)
{
  const guint python =
      stack->n_frames > 0 && stack->frames[0]->function == NULL && is_machines (stack->frames[0])
          ? find_python (stack)
          : stack->n_frames;

  return python < stack->n_frames ? python : 0;
}

gboolean
weft_stack_scan_is_own (WeftStackScan *scan, guint index)
{
  const WeftStack *stack = scan->stack;
  const WeftFrame *frame = weft_frame_original (stack->frames[index]);

  if (weft_frame_is_runtime (frame))
    return FALSE;
  if (!is_machines (frame))
    return TRUE;
  for (; scan->n_native < stack->n_frames; scan->n_native++)
    {
      frame = stack->frames[scan->n_native];
      if (weft_frame_is_generated (frame) && frame->function != NULL && !weft_frame_is_runtime (frame))
        return FALSE;
    }
  return TRUE;
}

guint
weft_stack_first_own (const WeftStack *stack)
{
  WeftStackScan scan = { stack };
  guint first = 0;

  /* A static C library has helpers of any name beneath its calls. They have no lines, and call nothing back.
   */
  for (guint i = 0; i < MIN (stack->n_frames, MAX_LIBRARY_DEPTH); i++)
    {
      const WeftFrame *frame = weft_frame_original (stack->frames[i]);

      if (frame->file != NULL)
        break;
      first = i > 0 && has_trait (frame, TRAIT_LIBC_CALL) ? i : first;
    }
  while (first < stack->n_frames && !weft_stack_scan_is_own (&scan, first))
    first++;
  return first;
}

const WeftFrame *
weft_stack_own_frame (const WeftStack *stack)
{
  const guint own = weft_stack_first_own (stack);

  return own < stack->n_frames ? stack->frames[own] : NULL;
}

/* The program's innermost frame, or in stripped code its nearest named caller; in a stack that has none, the
 * innermost with a name, or else the innermost. */
static guint
find_first_frame (const WeftStack *stack)
{
  const guint own = weft_stack_first_own (stack);

  /* Python's library says more than its interpreter does. */
  if ((own == stack->n_frames || is_machines (stack->frames[own])) && find_python (stack) < stack->n_frames)
    return find_python (stack);
  for (guint i = own; i < stack->n_frames && !weft_frame_is_generated (stack->frames[i]); i++)
    if (stack->frames[i]->function != NULL && !weft_frame_is_runtime (stack->frames[i]))
      return i;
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
    if (i == first
        || (weft_stack_scan_is_own (&scan, i)
            && (stack->frames[i]->function != NULL || stack->frames[first]->function == NULL)))
      {
        g_autofree char *label = weft_frame_short_label (stack->frames[i]);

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

WeftCallSites *
weft_call_sites_new (guint n_functions)
{
  WeftCallSites *self = g_new (WeftCallSites, 1);

  *self = (WeftCallSites){ n_functions, g_string_chunk_new (1024), g_hash_table_new (NULL, NULL) };
  return self;
}

void
weft_call_sites_free (WeftCallSites *self)
{
  g_string_chunk_free (self->texts);
  g_hash_table_unref (self->by_stack);
  g_free (self);
}

const char *
weft_call_sites_get (WeftCallSites *self, const WeftStack *stack)
{
  char *site = g_hash_table_lookup (self->by_stack, stack);

  if (site == NULL)
    {
      g_autofree char *text = weft_call_site (stack, self->n_functions);

      site = g_string_chunk_insert_const (self->texts, text);
      g_hash_table_insert (self->by_stack, (gpointer) stack, site);
    }
  return site;
}

WeftStack *
weft_stack_outer (const WeftStack *stack, guint frame)
{
  const guint n_frames = stack->n_frames - MIN (frame, stack->n_frames);
  WeftStack *outer = g_malloc0 (sizeof *outer + n_frames * sizeof (WeftFrame *));

  for (outer->cut = stack->cut; outer->n_frames < n_frames; outer->n_frames++)
    outer->frames[outer->n_frames] = stack->frames[frame + outer->n_frames];
  return outer;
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

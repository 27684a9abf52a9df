#include "collect/recorder/preload.h"

#include <string.h>

#include "trace/util/error.h"

#define LIBRARY "libweft.so.0"

char *
weft_preload_find (GError **error)
{
  /* In the build folder, in an installation that may have been moved, and where it was installed. */
  static const char *const folders[] = { "../collect/api", "../" WEFT_LIBDIR, WEFT_PREFIX "/" WEFT_LIBDIR,
                                         WEFT_LIBDIR };
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree char *home = g_path_get_dirname (program != NULL ? program : "/");

  for (gsize i = 0; i < G_N_ELEMENTS (folders); i++)
    {
      g_autofree char *name = g_build_filename (folders[i], LIBRARY, NULL);
      g_autofree char *path = g_canonicalize_filename (name, home);

      if (!g_file_test (path, G_FILE_TEST_IS_REGULAR))
        continue;
      if (strpbrk (path, " :") == NULL)
        return g_steal_pointer (&path);
      weft_fail (
          error, WEFT_ERROR_FAILED,
          "Trace mode cannot preload %s, since LD_PRELOAD takes no space or colon; install Weft elsewhere",
          path);
      return NULL;
    }
  weft_fail (error, WEFT_ERROR_FAILED,
             "Trace mode needs " LIBRARY ", which is not in " WEFT_PREFIX "/" WEFT_LIBDIR
             "; install it with `meson install`");
  return NULL;
}

static void
extend (const char *variable, const char *addition)
{
  const char *old = g_getenv (variable);
  g_autofree char *value = old != NULL && *old != '\0' ? g_strconcat (old, ":", addition, NULL) : NULL;

  g_setenv (variable, value != NULL ? value : addition, TRUE);
}

void
weft_preload_apply (const char *path)
{
  extend ("LD_PRELOAD", path);
  /* Or a program with AddressSanitizer would refuse to start behind any preloaded library. */
  extend ("ASAN_OPTIONS", "verify_asan_link_order=0");
}

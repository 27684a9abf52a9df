#include "analyze/stacks/role.h"

#include <string.h>

#include "analyze/stacks/call-site.h"

char *
weft_role_of_name (const char *name)
{
  GString *role = g_string_new (NULL);

  for (const char *c = name; *c != '\0'; c++)
    if (!g_ascii_isdigit (*c))
      g_string_append_c (role, *c);
    else if (!g_ascii_isdigit (c[1]))
      g_string_append_c (role, '*');
  return g_string_free (role, FALSE);
}

char *
weft_role_of_frame (const WeftFrame *frame)
{
  static const char *const suffixes[] = {
    ".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm.", ".cold"
  };
  char *label = frame->function != NULL ? weft_frame_label (frame) : NULL;

  for (gsize i = 0; label != NULL && i < G_N_ELEMENTS (suffixes); i++)
    {
      char *suffix = strstr (label, suffixes[i]);

      if (suffix != NULL)
        *suffix = '\0';
    }
  return label;
}

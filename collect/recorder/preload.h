/* Puts libweft's hooks into a launched program that was not linked with it. */
#pragma once

#include <glib.h>

/* Returns: (transfer full): the path of the libweft that came with this Weft, or NULL with @error set. */
char *weft_preload_find (GError **error);
/* Extends the environment of the calling process. */
void weft_preload_apply (const char *path);

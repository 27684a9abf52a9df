/* The page that shows two runs on one time scale, under what changed. */
#pragma once

#include "analyze/diff/diff.h"
#include "render/picture/draw/page.h"

/* @names are those of the two recordings. @diff and @canvas must outlive the page.
 * Returns: (transfer full): NULL with @error set on failure. */
WeftPage *weft_diff_page_new (const WeftDiff *diff, const char *const *names, const WeftCanvas *canvas,
                              GError **error);

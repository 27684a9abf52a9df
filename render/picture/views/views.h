/* The pages that Weft draws of a recording. docs/pictures.md says how to read them. */
#pragma once

#include "analyze/findings/diagnosis.h"
#include "render/picture/draw/page.h"

typedef struct
{
  const char *name;
  /* @diagnosis and @canvas must outlive the page. Returns: (transfer full): NULL with @error set on failure.
   */
  WeftPage *(*lay_out) (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas, GError **error);
} WeftView;

extern const WeftView weft_report_view;
extern const WeftView weft_threads_view;
extern const WeftView weft_cores_view;
extern const WeftView weft_utilization_view;

/* The default comes first, and NULL last. */
extern const WeftView *const weft_views[];

/* @name may be in any letter case. Sets WEFT_ERROR_USAGE for an unknown one. */
const WeftView *weft_view_find (const char *name, GError **error);

/* Returns: (transfer full): a page that has the verdict as its title, and the header. */
WeftPage *weft_view_begin_page (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas);

/* Writes @name.png and @name.svg from one page of the default view, at the default width and theme. */
gboolean weft_view_save_defaults (const WeftDiagnosis *diagnosis, const char *name, GError **error);

#include "render/picture/views/views.h"

#include <string.h>

#include "render/picture/sections/sections.h"
#include "render/words/verdict.h"
#include "trace/names.h"
#include "trace/util/error.h"

const WeftView *const weft_views[] = {
  &weft_report_view, &weft_threads_view, &weft_cores_view, &weft_utilization_view, NULL,
};

const WeftView *
weft_view_find (const char *name, GError **error)
{
  g_autofree char *word = g_strstrip (g_ascii_strdown (name, -1));
  g_autoptr (GString) names = g_string_new (NULL);

  for (const WeftView *const *view = weft_views; *view != NULL; view++)
    {
      if (strcmp (word, (*view)->name) == 0)
        return *view;
      g_string_append_printf (names, "%s%s",
                              view == weft_views ? ""
                              : view[1] != NULL  ? ", "
                                                 : " or ",
                              (*view)->name);
    }
  weft_fail (error, WEFT_ERROR_USAGE, "there is no view \"%s\"; choose %s", name, names->str);
  return NULL;
}

WeftPage *
weft_view_begin_page (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas)
{
  g_autoptr (WeftVerdict) verdict = weft_verdict_new (diagnosis);
  WeftPage *page = weft_page_new (canvas, verdict->title);

  weft_page_add (page, weft_header_new (diagnosis, canvas));
  return page;
}

gboolean
weft_view_save_defaults (const WeftDiagnosis *diagnosis, const char *name, GError **error)
{
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (WEFT_DEFAULT_WIDTH, WEFT_DEFAULT_THEME, error);
  g_autoptr (WeftPage) page = canvas != NULL ? weft_views[0]->lay_out (diagnosis, canvas, error) : NULL;
  g_autofree char *png = weft_name_picture (name, ".png");
  g_autofree char *svg = weft_name_picture (name, ".svg");

  return page != NULL && weft_page_save (page, png, error) && weft_page_save (page, svg, error);
}

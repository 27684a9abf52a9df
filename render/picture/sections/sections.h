/* The sections that there are. Each function returns (transfer full) one for weft_page_add. */
#pragma once

#include "render/picture/model/closeup.h"
#include "render/picture/sections/lanes.h"
#include "render/words/verdict.h"

/* The command, and how much time and how many threads the page shows. */
WeftSection *weft_header_new (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas);
/* @verdict tells the first of @findings. */
WeftSection *weft_banner_new (const WeftVerdict *verdict, const GPtrArray *findings,
                              const WeftCanvas *canvas);
/* Of the bar beside the verdict. */
WeftColor weft_banner_color (const WeftVerdict *verdict, const WeftTheme *theme);
/* Threads running and ready against the CPU count. @bins holds all threads and must last while it is drawn.
 * NULL when next to nothing runs. */
WeftSection *weft_load_new (const WeftTimeline *timeline, const WeftBins *bins);
/* NULL without samples of goroutines. Adds the time of each colour that it shows to @color_ns. */
WeftSection *weft_goroutine_lanes_new (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas,
                                       double *color_ns);
/* Small print under a plot. */
WeftSection *weft_note_new (const char *text, const WeftCanvas *canvas);
/* Tables. Each is NULL when it has nothing to say. */
WeftSection *weft_costly_waits_new (const WeftDiagnosis *diagnosis);
WeftSection *weft_hot_functions_new (const WeftDiagnosis *diagnosis);
/* For sample mode: the same with totals, and never NULL. */
WeftSection *weft_leading_functions_new (const WeftSummary *summary);
/* NULL without samples. */
WeftSection *weft_flame_graph_new (const WeftSummary *summary, const WeftCanvas *canvas);
/* For a diagnosis that has calls. */
WeftSection *weft_called_functions_new (const WeftDiagnosis *diagnosis);
/* The state colours that have any time, or a bar in @zoom, which may be NULL. */
WeftSection *weft_legend_new (const double color_ns[WEFT_N_STATE_COLORS], const WeftCloseup *zoom,
                              const WeftCanvas *canvas);
/* Where and how the recording was made, and what it cannot show. */
WeftSection *weft_footer_new (const WeftDiagnosis *diagnosis, const WeftCanvas *canvas);

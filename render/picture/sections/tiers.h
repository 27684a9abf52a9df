/* The rows of spans and marks beneath each lane. Their size follows the pixels, not the number of marks. */
#pragma once

#include "analyze/markers/marks.h"
#include "render/picture/draw/axis.h"
#include "render/picture/model/rows.h"

#define WEFT_MAX_TIERS 4 /* of spans, beneath one lane; its instants have one more */

/* One depth of one series, or all instants. */
typedef struct
{
  const char *series;
  guint depth;
  gboolean has_text;         /* something in it has the room to be named */
  GPtrArray *bars;           /* the WeftMarks of spans that are wide enough to draw singly */
  WeftBins *bins;            /* the time of the others, as running */
  const WeftMark **instants; /* instead of those two: the most important of each column, or NULL */
} WeftTier;

typedef struct
{
  WeftTier tier[WEFT_MAX_TIERS + 1];
  guint n_tiers;
} WeftLaneTiers;

typedef struct
{
  WeftLaneTiers lane[WEFT_MAX_ROWS];
  WeftAxis axis;
  int min_text_width;
  const WeftMark *slowest; /* the span that the report explains first, or NULL */
  guint n_left_out;        /* spans that found no tier */
} WeftTiers;

/* Returns: (transfer full): tiers that point into @diagnosis. */
WeftTiers *weft_tiers_new (const WeftDiagnosis *diagnosis, const WeftRows *rows, const WeftAxis *axis,
                           const WeftCanvas *canvas);
void weft_tiers_free (WeftTiers *self);

/* A lane for each group of goroutines with one start function, and which of them are worth the room. */
#pragma once

#include "render/picture/model/state-color.h"

#define WEFT_GO_MAX_SHOWN_LANES 8

typedef struct
{
  const WeftGoGroup *group;
  char *name;
  char *size; /* as in "8 goroutines" */
  gboolean is_culprit;
} WeftGoLane;

typedef struct
{
  GArray *lanes; /* a WeftGoLane for every group; those that are shown come first */
  guint n_shown;
  char *caption;
} WeftGoLanes;

/* Returns: (transfer full): NULL if there are no goroutines. */
WeftGoLanes *weft_go_lanes_new (const WeftDiagnosis *diagnosis);
void weft_go_lanes_free (WeftGoLanes *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftGoLanes, weft_go_lanes_free)

WeftStateColor weft_go_site_color (const WeftGoSite *site);

typedef struct
{
  double counts[WEFT_GO_N_BINS][WEFT_N_STATE_COLORS]; /* the mean number of goroutines */
  double busy[WEFT_GO_N_BINS];                        /* all but the idle ones */
  double peak; /* the most of those, for which the lane's height stands */
} WeftGoBins;

/* Returns: (transfer full): for g_free(). */
WeftGoBins *weft_go_bins_new (const WeftGoGroup *group);

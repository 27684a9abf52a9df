/* Who used the machine's CPUs, per pixel column. */
#pragma once

#include "render/picture/draw/stacked-area.h"

/* From the bottom up. */
typedef enum
{
  WEFT_USAGE_SELECTED,
  WEFT_USAGE_UNSELECTED, /* recorded threads that the filter leaves out */
  WEFT_USAGE_OTHERS,
  WEFT_USAGE_STOLEN,
  WEFT_USAGE_IDLE,
  WEFT_USAGE_UNKNOWN, /* lost or paused, or no reading of the kernel's counters covers it */
  WEFT_N_USAGES
} WeftUsageBand;

typedef struct
{
  guint n_cpus;
  WeftColumn *columns;         /* the bands of each add up to 1 */
  double share[WEFT_N_USAGES]; /* of all CPUs over the whole range */
  gint64 reading_ns;           /* the mean time between readings, or 0 without any */
  gboolean is_filtered;
  gboolean has_lost;
} WeftUsage;

/* Runs the timeline. Returns: (transfer full): NULL with @error set on failure. */
WeftUsage *weft_usage_new (const WeftDiagnosis *diagnosis, int n_columns, GError **error);
void weft_usage_free (WeftUsage *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftUsage, weft_usage_free)

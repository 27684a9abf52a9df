/* Which of the selected threads ran on each CPU, per pixel column, and how often each moved. */
#pragma once

#include "render/picture/draw/stacked-area.h"

#define WEFT_MAX_CPU_LANES 64

/* The bands below these are the busiest threads. */
#define WEFT_BAND_OTHER_THREADS WEFT_N_THREAD_COLORS
#define WEFT_BAND_LOST (WEFT_N_THREAD_COLORS + 1)

typedef struct
{
  const WeftThreadTotal *total;
  guint band;
  guint64 n_crossings; /* switches after which it next ran on another CPU */
  int left_cpu;        /* the one that it was last switched out of, or -1 */
} WeftOccupant;

typedef struct
{
  guint first_cpu;
  guint n_cpus;
  double running_ns;
  WeftColumn *columns;
} WeftCpuLane;

/* A stretch in which one thread had a CPU all but throughout. */
typedef struct
{
  const WeftOccupant *occupant;
  guint lane;
  gint64 start_ns;
  gint64 end_ns;
  gint64 running_ns;
} WeftStint;

typedef struct
{
  guint n_cpus;
  guint cpus_per_lane;
  guint n_lanes;
  WeftCpuLane lanes[WEFT_MAX_CPU_LANES];
  GArray *occupants; /* WeftOccupants, the busiest first */
  GArray *bars;      /* WeftStints wide enough for a name; none where CPUs share lanes */
  gboolean has_lost;
} WeftOccupancy;

/* Runs the timeline. @diagnosis must outlive the result. Returns: (transfer full): NULL with @error set. */
WeftOccupancy *weft_occupancy_new (const WeftDiagnosis *diagnosis, int n_columns, GError **error);
void weft_occupancy_free (WeftOccupancy *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftOccupancy, weft_occupancy_free)

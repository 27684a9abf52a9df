/* Samples arranged by the calls that led to them, as the boxes of a flame graph. */
#pragma once

#include "analyze/stacks/profile.h"

#define WEFT_FLAME_MAX_ROWS 30

typedef enum
{
  WEFT_FLAME_PROGRAM,
  WEFT_FLAME_RUNTIME, /* libc or a language's runtime */
  WEFT_FLAME_UNNAMED,
  WEFT_FLAME_MISSING, /* stands for frames that are not there */
} WeftFlameKind;

typedef struct
{
  char *label; /* printable */
  WeftFlameKind kind;
  guint row;     /* 0 is the outermost */
  guint64 first; /* of all samples, in the graph's order */
  guint64 n_samples;
} WeftFlameBox;

/* Direct recursion is one box, and so is a run of unnamed frames in one module. */
typedef struct
{
  GArray *boxes; /* row by row, and siblings by name */
  guint n_rows;
  guint64 n_samples;
  guint64 n_clipped;   /* samples whose innermost frames have no box */
  guint64 n_shortened; /* samples whose middle frames gave way */
} WeftFlame;

/* Leaves out the boxes with under @min_share of the samples, and the narrowest of more than @max_boxes.
 * Returns: (transfer full). */
WeftFlame *weft_flame_new (const WeftProfile *profile, double min_share, guint max_boxes);
void weft_flame_free (WeftFlame *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftFlame, weft_flame_free)

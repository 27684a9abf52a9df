/* The colours of a picture, from a file in data/themes/. */
#pragma once

#include "render/picture/draw/color.h"
#include "render/picture/model/state-color.h"

#define WEFT_DEFAULT_THEME "light"

#define WEFT_N_THREAD_COLORS 7

typedef struct
{
  WeftColor background;
  WeftColor text;
  WeftColor muted;
  WeftColor rule;
  WeftColor warning;
  WeftColor alarm; /* for a program that will never go on */
  WeftColor state[WEFT_N_STATE_COLORS];
  WeftColor hatching[WEFT_N_STATE_COLORS]; /* only for hatched states */
  WeftColor thread[WEFT_N_THREAD_COLORS];
  WeftColor other_threads;
  WeftColor unselected_threads;
  WeftColor other_processes;
  WeftColor stolen_cpu;
  WeftColor idle_cpu;
} WeftTheme;

/* @name is "light" or "dark" in any letter case. Sets WEFT_ERROR_USAGE otherwise. */
gboolean weft_theme_load (WeftTheme *self, const char *name, GError **error);

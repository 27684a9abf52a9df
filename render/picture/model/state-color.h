/* How a stretch of time looks: by what the thread was doing it for, whatever state the kernel had it in. */
#pragma once

#include "analyze/findings/diagnosis.h"

/* In the order of a legend, and of a lane's column from the bottom up. */
typedef enum
{
  WEFT_STATE_COLOR_RUNNING,
  WEFT_STATE_COLOR_SPINNING,
  WEFT_STATE_COLOR_READY,
  WEFT_STATE_COLOR_LOCK,
  WEFT_STATE_COLOR_DEPENDENCY,
  WEFT_STATE_COLOR_PEER,
  WEFT_STATE_COLOR_DEVICE,
  WEFT_STATE_COLOR_BACKOFF,
  WEFT_STATE_COLOR_UNEXPLAINED,
  WEFT_STATE_COLOR_IDLE,
  WEFT_STATE_COLOR_PAUSED,
  WEFT_STATE_COLOR_UNKNOWN,
  WEFT_N_STATE_COLORS
} WeftStateColor;

typedef struct
{
  const char *name;  /* its key in a theme */
  const char *word;  /* above a column of figures */
  const char *label; /* in a legend */
} WeftStateColorWords;

extern const WeftStateColorWords weft_state_color_words[WEFT_N_STATE_COLORS];

/* For a wait that is not harmless. */
WeftStateColor weft_state_color_of_purpose (WeftPurpose purpose);
/* @waker is the recorded thread that ended the wait, or NULL. */
WeftStateColor weft_state_color_of_wait (const WeftDiagnosis *diagnosis, const WeftThread *thread,
                                         const WeftCause *cause, const WeftThread *waker);
/* The same for many waits, by their main waker. */
WeftStateColor weft_state_color_of_total (const WeftDiagnosis *diagnosis, const WeftWaitTotal *wait);
/* Never spinning, which only samples show: see binner.h. */
WeftStateColor weft_state_color_of_span (const WeftDiagnosis *diagnosis, const WeftSpan *span);

/* A wait that would be idle, if others did not queue for what its thread holds. */
static inline WeftStateColor
weft_state_color_of_holder (const WeftCause *cause)
{
  return cause->kind == WEFT_KIND_SLEEP ? WEFT_STATE_COLOR_BACKOFF : WEFT_STATE_COLOR_PEER;
}

/* Harmless waits are drawn thin. */
static inline gboolean
weft_state_color_is_thin (WeftStateColor color)
{
  return color == WEFT_STATE_COLOR_IDLE;
}

/* Time that was not observed is hatched. */
static inline gboolean
weft_state_color_is_hatched (WeftStateColor color)
{
  return color >= WEFT_STATE_COLOR_PAUSED;
}

/* The finding that a page is about, or NULL. */
static inline const WeftFinding *
weft_top_finding (const WeftDiagnosis *diagnosis)
{
  return diagnosis->findings->len > 0 ? diagnosis->findings->pdata[0] : NULL;
}

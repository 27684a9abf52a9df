/* The line that a terminal shows while Weft records, analyses or imports. */
#pragma once

#include "collect/recorder/recorder.h"
#include "trace/watcher.h"

typedef struct
{
  gboolean shares_terminal; /* with a launched command; the caller sets it */
  gint64 next_ns;
  int column; /* where it was drawn, or 0 */
} WeftProgressLine;

/* Does nothing unless standard error is a terminal with Weft in its foreground. */
void weft_progress_line_update (WeftProgressLine *self, const WeftProgress *progress);
void weft_progress_line_erase (WeftProgressLine *self);

typedef struct
{
  const char *label;
  gint64 next_us; /* on the monotonic clock; nothing is drawn before it */
  guint n_passes; /* that have ended */
  WeftProgressLine line;
} WeftProgressBar;

/* Returns a watcher that draws the bar, on the same terms as the line, once half a second has passed. The bar
 * is erased at the end of each pass. @self and @label must outlive the watcher. */
WeftWatcher weft_progress_bar_start (WeftProgressBar *self, const char *label);
/* Draws it without the watcher; the caller erases its line. @share is negative when it is not known. */
void weft_progress_bar_show (WeftProgressBar *self, double share, const char *remark);

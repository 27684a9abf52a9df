#include "cli/progress.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "trace/util/text.h"

#define PERIOD_NS (200 * WEFT_NS_PER_MS)
#define BAR_DELAY_US (500 * G_TIME_SPAN_MILLISECOND)
#define BAR_PERIOD_US (100 * G_TIME_SPAN_MILLISECOND)
#define BAR "########################"
#define ERASE_TO_END "\033[K"
#define GO_TO_COLUMN "\033[%dG"
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"

/* Not over an editor, a password prompt or anything else that has taken the terminal over. */
static gboolean
may_draw (const WeftProgressLine *self)
{
  struct termios modes;

  return tcgetpgrp (STDERR_FILENO) == getpgrp () && g_strcmp0 (g_getenv ("TERM"), "dumb") != 0
         && tcgetattr (STDERR_FILENO, &modes) == 0
         && (!self->shares_terminal || (modes.c_lflag & (ICANON | ECHO)) == (ICANON | ECHO));
}

static char *
describe (const WeftProgress *progress)
{
  g_autofree char *events = weft_text_count (progress->n_events);
  g_autofree char *size = g_format_size (progress->n_bytes);
  g_autofree char *lost = weft_text_count (progress->n_lost);

  return g_strdup_printf ("Recording %.1f s, %s events, %s, %s lost",
                          (double) progress->elapsed_ns / WEFT_NS_PER_S, events, size, lost);
}

void
weft_progress_line_update (WeftProgressLine *self, const WeftProgress *progress)
{
  g_autofree char *text = NULL;
  struct winsize window = { 0 };

  if (progress->elapsed_ns < MAX (self->next_ns, PERIOD_NS))
    return;
  self->next_ns = progress->elapsed_ns + PERIOD_NS;
  if (!may_draw (self))
    return;
  text = describe (progress);
  ioctl (STDERR_FILENO, TIOCGWINSZ, &window);
  /* Beside a launched command it keeps to the right margin, and leaves the cursor and a prompt alone. */
  self->column = self->shares_terminal ? MAX (window.ws_col - (int) strlen (text), 1) : 1;
  fprintf (stderr, SAVE_CURSOR GO_TO_COLUMN "%s" ERASE_TO_END RESTORE_CURSOR, self->column, text);
}

void
weft_progress_line_erase (WeftProgressLine *self)
{
  if (self->column != 0)
    fprintf (stderr, SAVE_CURSOR GO_TO_COLUMN ERASE_TO_END RESTORE_CURSOR, self->column);
  self->column = 0;
}

void
weft_progress_bar_show (WeftProgressBar *self, double share, const char *remark)
{
  const gint64 now_us = g_get_monotonic_time ();
  const int length = (int) strlen (BAR);
  g_autofree char *bar = NULL;

  if (now_us < self->next_us)
    return;
  self->next_us = now_us + BAR_PERIOD_US;
  if (!may_draw (&self->line))
    return;
  if (share >= 0)
    bar = g_strdup_printf (" [%-*.*s] %2d%%", length, (int) (share * length), BAR, (int) (share * 100));
  self->line.column = 1;
  fprintf (stderr, SAVE_CURSOR GO_TO_COLUMN "%s%s%s" ERASE_TO_END RESTORE_CURSOR, self->line.column,
           self->label, bar != NULL ? bar : "", remark);
}

/* How many passes an analysis takes depends on what it finds, so the bar covers one. */
static void
follow_pass (gpointer data, double share)
{
  WeftProgressBar *self = data;
  g_autofree char *pass = g_strdup_printf (", pass %u", self->n_passes + 1);

  if (share < 1)
    weft_progress_bar_show (self, share, self->n_passes > 0 ? pass : "");
  else
    {
      weft_progress_line_erase (&self->line);
      self->n_passes++;
    }
}

WeftWatcher
weft_progress_bar_start (WeftProgressBar *self, const char *label)
{
  /* A pager may be at the other end of standard output. */
  *self = (WeftProgressBar){ label, g_get_monotonic_time () + BAR_DELAY_US, .line.shares_terminal = TRUE };
  return (WeftWatcher){ follow_pass, self };
}

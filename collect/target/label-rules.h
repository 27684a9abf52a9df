/* Says what a process is, from its command line. Whatever is not known to be harmless stays out. */
#pragma once

#include <glib.h>

typedef struct
{
  char *text;        /* "shop.py", "cc1 m3.c" or "nginx: worker process"; NULL if its name says as much */
  char *role;        /* "cc1" if the text names a file that the program works on, else NULL */
  gboolean is_title; /* the process wrote it over its arguments */
} WeftLabelText;

/* Whether @word is the name of a user. With NULL: whether the process runs as one whose name is unknown. */
typedef gboolean (*WeftAccountFunc) (gpointer data, const char *word);

/* @command is the start of /proc/PID/cmdline: any bytes. */
WeftLabelText weft_label_text_new (const char *command, gsize size, WeftAccountFunc is_account,
                                   gpointer data);
void weft_label_text_clear (WeftLabelText *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeftLabelText, weft_label_text_clear)

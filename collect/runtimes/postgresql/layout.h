/* What the server's file tells: where its variables are, and what its wait events are called. */
#pragma once

#include "collect/runtimes/postgresql/names.h"
#include "collect/symbols/image.h"

typedef struct
{
  guint64 wait_event; /* the ELF address of my_wait_event_info, which points to the word */
  guint64 process;    /* that of MyProc; 0 where the lock table's layout is not known */
  WeftPgNames *names;
} WeftPgLayout;

/* The operations `examine` and `free_layout`, for a WeftPgLayout. */
gpointer weft_pg_layout_examine (const WeftImage *image, const char *path, char **limit);
void weft_pg_layout_free (gpointer layout);

/* Sorts the selected threads into a bounded number of rows, and bins their time. */
#pragma once

#include "render/picture/model/bins.h"

/* This many rows of pure noise still make a file under 1 MB at the default width. */
#define WEFT_MAX_ROWS 80

typedef enum
{
  WEFT_ROWS_BRIEF, /* few enough to take in at a glance */
  WEFT_ROWS_FULL,  /* a row for each thread, as far as WEFT_MAX_ROWS allows */
} WeftRowsDetail;

typedef enum
{
  WEFT_ROW_THREAD, /* one thread */
  WEFT_ROW_POOL,   /* threads of one role that behave alike, on top of each other */
  WEFT_ROW_PACKED, /* short-lived threads, one after another */
  WEFT_ROW_MERGED, /* threads that found no other row, on top of each other */
  WEFT_ROW_IDLE,   /* threads that did next to nothing, on top of each other */
  WEFT_N_ROW_KINDS
} WeftRowKind;

typedef struct
{
  WeftRowKind kind;
  const WeftThread *thread; /* its first */
  GPtrArray *threads;
  int pid;                              /* of a thread or a pool; 0 if they are in several processes */
  gboolean is_culprit;                  /* by the first finding. No other thread shares a row with one. */
  double color_ns[WEFT_N_STATE_COLORS]; /* a sum over threads can pass 64 bits */
  double named_lock_ns;                 /* the part of the lock waits that the first finding is about */
  WeftBins *bins;
} WeftRow;

typedef struct
{
  WeftRow row[WEFT_MAX_ROWS]; /* threads and pools by process, role and start; then the rest by kind */
  guint n_rows;
  WeftRow **by_thread; /* by WeftThread.index; NULL for one that is filtered out */
  guint n_threads[WEFT_N_ROW_KINDS];
  guint n_processes;
  double color_ns[WEFT_N_STATE_COLORS]; /* for a legend: specks too small to see in their row do not count */
  WeftBins *bins;                       /* of all rows together */
  gint64 to_ns;                         /* where the bins end */
} WeftRows;

/* Runs the timeline. @diagnosis must outlive the result.
 * Returns: (transfer full): the rows, or NULL with @error set. */
WeftRows *weft_rows_new (const WeftDiagnosis *diagnosis, WeftRowsDetail detail, int n_columns,
                         GError **error);
/* The same, with bins that go on to @to_ns, at or past the end of the timeline. */
WeftRows *weft_rows_new_until (const WeftDiagnosis *diagnosis, WeftRowsDetail detail, int n_columns,
                               gint64 to_ns, GError **error);
void weft_rows_free (WeftRows *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftRows, weft_rows_free)

/* The time of its threads in the range. */
double weft_row_total_ns (const WeftRow *row);
/* Returns: (transfer full): the commonest roles among its threads, as in "pool-*, main". */
char *weft_row_roles (const WeftRow *row);

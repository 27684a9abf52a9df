/* Turns one thread's table of calls into records. The program can change any of its bytes at any moment, so
 * each value is copied once and the copy is checked. A table that cannot be true is read no further. */
#pragma once

#include "collect/api/call-area.h"
#include "collect/target/tasks.h"

typedef struct WeftTableReader WeftTableReader;

typedef struct
{
  guint64 n_uncounted;
  guint64 n_without_callers;
  gboolean saw_damage;
  gboolean saw_replacement;
} WeftCallLosses;

/* One look at a table. */
typedef struct
{
  gint64 time_ns; /* of the stream, and of the records */
  gint64 now_ns;  /* nothing in the table is much later */
  pid_t tid;
  const WeftTask *task; /* NULL if its state is not known */
  gboolean is_last;
  WeftCallLosses *losses;
  /* The stack of @caller and @function, which is a bare address unless it has stood for one thing from
   * @since_ns on. If it @may_wait, 0 while the function's mapping is not known. */
  guint32 (*extend) (gpointer data, guint32 caller, guint64 function, gint64 since_ns, gboolean may_wait);
  WeftRecordFunc put;
  gpointer data;
  gint64 replaced_ns; /* when code of the program last took the place of other code, or 0 */
} WeftTableVisit;

/* @nodes has room for @capacity, a power of two, and the bars follow them. The memory must outlive the
 * result.
 */
WeftTableReader *weft_table_reader_new (WeftCallTable *table, const WeftCallNode *nodes, guint32 capacity,
                                        gint64 began_ns);
void weft_table_reader_free (WeftTableReader *self);

/* Takes in the new nodes, and writes the bars that have ended. */
void weft_table_reader_look (WeftTableReader *self, const WeftTableVisit *visit);
/* After a look: gives the time since the thread's last hook to the call that it is in, unless it is paused.
 */
void weft_table_reader_claim (WeftTableReader *self, const WeftTableVisit *visit);
/* The same, and writes what the sums have gained, and at the last visit the calls that are open. */
void weft_table_reader_store (WeftTableReader *self, const WeftTableVisit *visit);
void weft_table_reader_keep_stacks (const WeftTableReader *self, WeftDefinitions *definitions);

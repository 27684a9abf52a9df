/* How much more a recording may write: up to its largest size, and short of its disk's last free space. */
#pragma once

#include "trace/writer.h"

typedef enum
{
  WEFT_DISK_BUDGET_LEFT,
  WEFT_DISK_BUDGET_AT_MAX_SIZE,
  WEFT_DISK_BUDGET_DISK_FULL,
} WeftDiskBudgetState;

typedef struct
{
  WeftWriter *writer;
  WeftDiskBudgetState state;
  char *notice; /* why it ran out, or NULL */
  guint64 max_bytes;
  guint64 reserve_bytes;  /* of the disk */
  guint64 disk_max_bytes; /* the size at which the recording would reach the reserve */
  guint64 measured_bytes; /* its size when that was worked out */
} WeftDiskBudget;

/* @max_bytes is 0 for no limit. A writer with a window never runs out. */
void weft_disk_budget_init (WeftDiskBudget *self, WeftWriter *writer, guint64 max_bytes);
void weft_disk_budget_clear (WeftDiskBudget *self);
/* Whether the contents of the rings might not fit. */
gboolean weft_disk_budget_is_small (WeftDiskBudget *self);
/* Whether what the writer holds back might use up the budget, so that it has to be flushed to tell. */
gboolean weft_disk_budget_is_tight (WeftDiskBudget *self);
/* Call it after a flush. Once it says TRUE, the recording has a limit that says why, and must be finished. */
gboolean weft_disk_budget_has_run_out (WeftDiskBudget *self);

/* Whether the disk of @fd keeps its reserve with @n_bytes more. */
gboolean weft_disk_can_take (int fd, guint64 n_bytes);

#include "collect/recorder/disk-budget.h"

#include <sys/statvfs.h>

#define MAX_RESERVE_BYTES (256u << 20)
#define RESERVE_SHARE 10
/* For the events of the last step, and the names and properties that closing adds. */
#define CLOSING_SHARE 8
#define MAX_CLOSING_BYTES (8u << 20)
#define MAX_BACKLOG_BYTES (16u << 20)

/* Some file systems do not tell their size. */
static gboolean
measure_disk (int fd, guint64 *free_bytes, guint64 *reserve_bytes)
{
  struct statvfs disk;

  if (fstatvfs (fd, &disk) != 0 || disk.f_blocks == 0)
    return FALSE;
  *free_bytes = (guint64) disk.f_bavail * disk.f_frsize;
  *reserve_bytes = MIN (MAX_RESERVE_BYTES, (guint64) disk.f_blocks * disk.f_frsize / RESERVE_SHARE);
  return TRUE;
}

gboolean
weft_disk_can_take (int fd, guint64 n_bytes)
{
  guint64 free_bytes, reserve_bytes;

  return !measure_disk (fd, &free_bytes, &reserve_bytes) || free_bytes >= n_bytes + reserve_bytes;
}

void
weft_disk_budget_init (WeftDiskBudget *self, WeftWriter *writer, guint64 max_bytes)
{
  guint64 free_bytes;

  *self = (WeftDiskBudget){ writer, .max_bytes = max_bytes != 0 ? max_bytes : G_MAXUINT64,
                            .disk_max_bytes = G_MAXUINT64 };
  /* A disk that is short of space already may be the very thing to look into. */
  if (measure_disk (weft_writer_fd (writer), &free_bytes, &self->reserve_bytes))
    self->reserve_bytes = MIN (self->reserve_bytes, free_bytes / 2);
}

void
weft_disk_budget_clear (WeftDiskBudget *self)
{
  g_clear_pointer (&self->notice, g_free);
}

static gboolean
nears (guint64 size, guint64 limit)
{
  return size >= limit - MIN (limit / CLOSING_SHARE, MAX_CLOSING_BYTES);
}

/* Others write to the disk too, so it is measured again after every write. */
static WeftDiskBudgetState
judge (WeftDiskBudget *self, guint64 n_more_bytes)
{
  const guint64 size = weft_writer_size (self->writer);
  guint64 free_bytes, reserve_bytes;

  if (weft_writer_has_window (self->writer))
    return WEFT_DISK_BUDGET_LEFT;
  if (size != self->measured_bytes
      && measure_disk (weft_writer_fd (self->writer), &free_bytes, &reserve_bytes))
    self->disk_max_bytes = size + free_bytes - MIN (free_bytes, self->reserve_bytes);
  self->measured_bytes = size;
  if (nears (size + n_more_bytes, self->max_bytes))
    return WEFT_DISK_BUDGET_AT_MAX_SIZE;
  return nears (size + n_more_bytes, self->disk_max_bytes) ? WEFT_DISK_BUDGET_DISK_FULL
                                                           : WEFT_DISK_BUDGET_LEFT;
}

gboolean
weft_disk_budget_is_small (WeftDiskBudget *self)
{
  return judge (self, MAX_BACKLOG_BYTES) != WEFT_DISK_BUDGET_LEFT;
}

gboolean
weft_disk_budget_is_tight (WeftDiskBudget *self)
{
  return judge (self, weft_writer_n_pending_bytes (self->writer)) != WEFT_DISK_BUDGET_LEFT;
}

gboolean
weft_disk_budget_has_run_out (WeftDiskBudget *self)
{
  g_autofree char *size = NULL;

  if (self->state != WEFT_DISK_BUDGET_LEFT)
    return TRUE;
  self->state = judge (self, 0);
  if (self->state == WEFT_DISK_BUDGET_LEFT)
    return FALSE;
  size = g_format_size_full (self->max_bytes, G_FORMAT_SIZE_IEC_UNITS);
  self->notice = self->state == WEFT_DISK_BUDGET_DISK_FULL
                     ? g_strdup ("Recording stopped early, because its disk was nearly full. Make room, or "
                                 "choose another place with -o.")
                     : g_strdup_printf ("Recording stopped at its --max-size of %s. Give a larger one, 0 for "
                                        "no limit, or --last to keep only the end.",
                                        size);
  weft_writer_add_limit (self->writer, self->notice);
  return TRUE;
}

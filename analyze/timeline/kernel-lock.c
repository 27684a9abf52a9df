#include "analyze/timeline/kernel-lock.h"

#include "trace/util/text.h"

/* A lock's slow path calls no more than the scheduler and a hypervisor. Deeper down it was interrupted. */
#define MAX_WAITING_DEPTH 6

/* These run only when the lock is not free. */
static const char *const slow_paths[] = {
  "rwsem_down_*",  "rwsem_spin_on_owner", "rwsem_optimistic_spin",   "osq_lock",
  "__mutex_lock*", "mutex_spin_on_owner", "*queued_*_lock_slowpath", NULL,
};
static const char *const entries[] = {
  "down_read*", "down_write*", "__down_*", "mutex_lock*", "_raw_*_lock*", "do_raw_*_lock", NULL,
};
/* Their locks are part of the price of sleeping and waking, which the wait's own cause answers for. Those of
 * an interrupt are not the thread's. */
static const char *const exempt[] = {
  "*futex*", "try_to_wake_up", "__wake_up*", "raw_spin_rq_lock*", "handle_softirqs", "__do_softirq", NULL,
};

/* By the function that takes one that can sleep. The compiler decides which of a chain of calls that is. */
static const char *const takers[WEFT_KERNEL_LOCK_OTHER][24] = {
  [WEFT_KERNEL_LOCK_ADDRESS_SPACE] = { "*mmap_*lock*",
                                       "vm_mmap_pgoff",
                                       "__vm_munmap",
                                       "do_mprotect_pkey",
                                       "lock_mm_and_find_vma",
                                       "do_user_addr_fault",
                                       "do_page_fault",
                                       "do_madvise",
                                       "madvise_lock",
                                       "__mm_populate",
                                       "*sys_brk",
                                       "*sys_mremap",
                                       "do_mremap",
                                       "do_mlock",
                                       "*sys_munlock",
                                       "*sys_mincore",
                                       "*sys_msync",
                                       "exit_mm",
                                       "task_numa_work",
                                       "__gup_longterm_locked",
                                       "get_user_pages_unlocked" },
  [WEFT_KERNEL_LOCK_FILE] = { "*_write_iter", "*_read_iter", "*_buffered_write", "*_fallocate", "do_truncate",
                              "xfs_ilock*", "btrfs_inode_lock" },
  [WEFT_KERNEL_LOCK_POSITION] = { "*fdget_pos" },
  [WEFT_KERNEL_LOCK_FOLDER] = { "path_openat", "open_last_lookups", "lookup_slow", "walk_component",
                                "*_unlinkat", "*_rmdir", "filename_create", "lock_rename*", "iterate_dir",
                                "*start_dirop" },
};

static gboolean
is_among (const WeftFrame *frame, const char *const *patterns)
{
  const char *function = weft_frame_original (frame)->function;

  for (; function != NULL && g_utf8_validate (function, -1, NULL) && *patterns != NULL; patterns++)
    if (g_pattern_match_simple (*patterns, function))
      return TRUE;
  return FALSE;
}

/* The number of frames if there is none. */
static guint
find_taker (const WeftStack *stack)
{
  guint taker = 0;

  for (guint i = 0; i < MIN (stack->n_frames, MAX_WAITING_DEPTH); i++)
    taker = is_among (stack->frames[i], slow_paths) ? i + 1 : taker;
  if (taker == 0)
    return stack->n_frames;
  while (taker < stack->n_frames && is_among (stack->frames[taker], entries))
    taker++;
  for (guint i = taker; i < stack->n_frames; i++)
    if (is_among (stack->frames[i], exempt))
      return stack->n_frames;
  return taker;
}

const WeftFrame *
weft_kernel_lock_taker (const WeftStack *stack)
{
  const guint taker = find_taker (stack);

  return taker < stack->n_frames ? stack->frames[taker] : NULL;
}

const WeftFrame *
weft_kernel_lock_slow_path (const WeftStack *stack)
{
  guint i = 0;

  while (!is_among (stack->frames[i], slow_paths))
    i++;
  return stack->frames[i];
}

WeftKernelLock
weft_kernel_lock_identify (const WeftStack *stack, const WeftFile *file, guint program)
{
  static const char *const spin_locks[] = { "*queued_*", "*raw_*", NULL };
  const guint taker = find_taker (stack);
  const gboolean is_regular = file != NULL && file->type == WEFT_FILE_REGULAR;
  WeftKernelLockKind kind = WEFT_KERNEL_LOCK_ADDRESS_SPACE;

  if (taker == stack->n_frames)
    return (WeftKernelLock){ WEFT_KERNEL_LOCK_NONE };
  while (
      kind < WEFT_KERNEL_LOCK_OTHER
      && (!is_among (stack->frames[taker], takers[kind]) || is_among (stack->frames[taker - 1], spin_locks)))
    kind++;
  if (kind == WEFT_KERNEL_LOCK_ADDRESS_SPACE)
    return (WeftKernelLock){ kind, program };
  if (kind == WEFT_KERNEL_LOCK_FOLDER)
    return (WeftKernelLock){ kind };
  if (kind != WEFT_KERNEL_LOCK_OTHER && (is_regular || file == NULL))
    return (WeftKernelLock){ kind, 0, is_regular ? file->name : NULL };
  return (WeftKernelLock){ WEFT_KERNEL_LOCK_OTHER, 0, stack->frames[taker]->function };
}

char *
weft_kernel_lock_name (const WeftKernelLock *self)
{
  g_autofree char *object = self->object != NULL ? weft_text_printable (self->object) : NULL;

  switch (self->kind)
    {
    case WEFT_KERNEL_LOCK_ADDRESS_SPACE:
      return g_strdup ("mmap_lock");
    case WEFT_KERNEL_LOCK_FILE:
      return g_strconcat ("inode lock of ", object != NULL ? object : "a file", NULL);
    case WEFT_KERNEL_LOCK_POSITION:
      return g_strconcat ("position lock of ", object != NULL ? object : "a file", NULL);
    case WEFT_KERNEL_LOCK_FOLDER:
      return g_strdup ("inode lock of a folder");
    default:
      return g_strconcat ("kernel lock in ", object != NULL ? object : "unknown code", NULL);
    }
}

#include "analyze/stacks/call-site.h"
#include "render/words/writers.h"

const char *
weft_say_kernel_lock (WeftWords *self, const WeftKernelLock *lock)
{
  const char *name = weft_say_kept (self, weft_kernel_lock_name (lock));

  if (lock->kind == WEFT_KERNEL_LOCK_ADDRESS_SPACE)
    return weft_say (self, "the kernel's lock on the address space (%s)", name);
  return weft_say (self, lock->kind == WEFT_KERNEL_LOCK_OTHER ? "a %s" : "the kernel's %s", name);
}

const char *
weft_advise_kernel_lock (const WeftKernelLock *lock)
{
  static const char *const advice[] = {
    [WEFT_KERNEL_LOCK_ADDRESS_SPACE] =
        "Map and unmap less often: reuse buffers, read() small files, have the "
        "allocator keep its memory, or use processes instead of threads.",
    [WEFT_KERNEL_LOCK_FILE] =
        "Writes to one file take turns: give each thread a file of its own, or leave the writing to one.",
    [WEFT_KERNEL_LOCK_POSITION] =
        "Calls that move a shared descriptor's position take turns: make fewer and larger "
        "ones, use pread(), or give each thread a file of its own.",
    [WEFT_KERNEL_LOCK_FOLDER] =
        "Changes to one folder take turns: spread the files over several, or create and delete fewer.",
    [WEFT_KERNEL_LOCK_OTHER] = "Make that call less often, or on objects that the threads do not share.",
  };

  return advice[lock->kind];
}

void
weft_write_kernel_spinning (WeftWords *self, const WeftFinding *finding)
{
  const WeftKernelContention *found = &finding->kernel;
  const guint n = finding->threads->len;
  const char *holder = found->holder != NULL ? weft_say_code (self, found->holder, 1) : NULL;

  self->object = weft_say_kept (self, weft_kernel_lock_name (finding->kernel_lock));
  self->headline = weft_say (self, "%s lose%s %s of %s time to %s", weft_say_threads (self, finding->threads),
                             weft_verb_ending (n),
                             weft_say_share (self, (double) finding->cost_ns, (double) found->alive_ns),
                             weft_possessive (n), weft_say_kernel_lock (self, finding->kernel_lock));
  weft_words_add (self, "%s on it for %s%s%s, in the kernel's %s ← %s.", n == 1 ? "It spins" : "They spin",
                  weft_say_time (self, (double) found->spun_ns),
                  WEFT_IS (WEFT_NEGLIGIBLE, found->asleep_ns, finding->cost_ns)
                      ? weft_say (self, " and sleep%s for %s", weft_verb_ending (n),
                                  weft_say_time (self, (double) found->asleep_ns))
                      : "",
                  weft_say_in (self, found->waiter),
                  weft_say_kept (self, weft_frame_label (weft_kernel_lock_slow_path (found->inside))),
                  weft_say_kept (self, weft_frame_label (weft_kernel_lock_taker (found->inside))));
  if (holder != NULL)
    weft_words_add (self, "It is held mostly by the call in %s.", holder);
  self->advice = weft_advise_kernel_lock (finding->kernel_lock);
}

#include "analyze/stacks/call-site.h"
#include "render/words/writers.h"

const char *
weft_say_lock (WeftWords *self, const WeftLock *lock)
{
  if (lock->site->cause->kernel_lock != NULL)
    return weft_say_kernel_lock (self, lock->site->cause->kernel_lock);
  if (lock->kind == WEFT_KIND_GIL)
    return "Python's GIL";
  if (lock->inside != NULL)
    return weft_say (self, "the lock inside %s()", weft_say_kept (self, weft_frame_label (lock->inside)));
  if (lock->kind == WEFT_KIND_FILE_LOCK && lock->has_symbol)
    return weft_say (self, "the lock on %s", lock->name);
  return lock->has_symbol ? lock->name : weft_say (self, "a %s", lock->name);
}

const char *
weft_advise_library_lock (const WeftLock *lock)
{
  static const struct
  {
    const char *functions[7];
    const char *advice;
  } table[] = {
    { { "*rand*" }, "Give each thread a generator of its own, as with rand_r() or random_r()." },
    { { "*alloc", "*free", "*memalign" },
      "Allocate less, allow more arenas (MALLOC_ARENA_MAX), or use an allocator with a cache for each "
      "thread." },
    { { "*printf*", "*put*", "*write", "*read", "*flush", "*get?" },
      "The threads share a stream: give each its own, or collect the text and write it in large pieces." },
    { { "dl*", "_dl*" },
      "This is the dynamic loader's lock: load libraries and look up symbols once, at the start." },
    { { "*time*", "tzset" },
      "This lock guards the time zone: convert times less often, or keep the last result." },
  };
  const char *function =
      lock != NULL && lock->inside != NULL ? weft_frame_original (lock->inside)->function : NULL;

  for (gsize i = 0; function != NULL && g_utf8_validate (function, -1, NULL) && i < G_N_ELEMENTS (table); i++)
    for (const char *const *pattern = table[i].functions; *pattern != NULL; pattern++)
      if (g_pattern_match_simple (*pattern, function))
        return table[i].advice;
  return function != NULL
             ? "The C library takes this lock itself, so call that function less often, or from one thread."
             : NULL;
}

static void
write_headline (WeftWords *self, const WeftFinding *finding)
{
  const WeftContention *found = &finding->contention;
  const guint n = finding->threads->len;
  const char *lock = weft_say_lock (self, finding->lock);

  if (found->n_locks > 1)
    lock = weft_say (self, "%s, most of all %s", weft_say_count (self, found->n_locks, "lock"), lock);
  if (found->starves_writer)
    self->headline =
        weft_say (self, "readers keep %s out of %s for up to %s", weft_say_threads (self, finding->threads),
                  lock, weft_say_time (self, (double) found->max_ns));
  else
    self->headline =
        weft_say (self, "%s %s%s %s of %s time for %s", weft_say_threads (self, finding->threads),
                  finding->kind == WEFT_FINDING_LOCK_CONVOY ? "queue" : "wait", weft_verb_ending (n),
                  weft_say_share (self, (double) found->threads_wait_ns, (double) found->threads_alive_ns),
                  weft_possessive (n), lock);
}

static const WeftStack *
main_site (const WeftLock *lock)
{
  return g_array_index (lock->sites, WeftLockSite, 0).stack;
}

static const char *
say_holder (WeftWords *self, const WeftContention *found)
{
  return found->holder != NULL ? weft_say_code (self, found->holder, found->holder_depth) : NULL;
}

static void
describe_holder (WeftWords *self, const WeftFinding *finding)
{
  const WeftContention *found = &finding->contention;
  const char *holder = say_holder (self, found);
  const char *total = weft_say_time (self, (double) found->wait_ns);
  const char *gap = "The code that holds it has no name in the recording";

  /* Where the release is far from the taking, it does not tell who held the lock in between. */
  if (holder != NULL && finding->lock->inferred && weft_kind_class (finding->lock->kind) != WEFT_CLASS_LOCK)
    weft_words_add (self, "They wait %s in all%s, until %s releases it.", total,
                    weft_say_in (self, main_site (finding->lock)), holder);
  else if (holder != NULL)
    weft_words_add (
        self, "%s holds %s for %s of the %s of waiting%s.", holder, found->n_locks > 1 ? "them" : "it",
        weft_say_time (self, (double) found->blamed_ns), total,
        finding->lock->site->cause->kernel_lock != NULL ? weft_say_in (self, main_site (finding->lock)) : "");
  if (holder != NULL)
    return;
  if (!weft_diagnosis_sees_wakes (finding->diagnosis))
    gap = "To see who holds it, record with sudo";
  else if (found->n_releases == 0 && finding->lock->site->cause->kernel_lock != NULL)
    gap = "No recorded thread releases it";
  else if (found->n_releases == 0 && finding->culprits->len > 0)
    gap = weft_say (self, "%s holds it and does not let go",
                    weft_say_thread (self, finding->culprits->pdata[0]));
  else if (found->n_releases == 0)
    gap = "It is never released";
  weft_words_add (self, "The waiting comes to %s%s. %s.", total,
                  weft_say_in (self, main_site (finding->lock)), gap);
}

static void
describe_gil (WeftWords *self, const WeftContention *found)
{
  const char *holder = say_holder (self, found);

  weft_words_add (self, "Only the thread that holds it can run Python code, and the others wait %s in all.",
                  weft_say_time (self, (double) found->wait_ns));
  if (holder != NULL)
    weft_words_add (self, "%s holds it for %s of that.", holder,
                    weft_say_share (self, (double) found->blamed_ns, (double) found->wait_ns));
}

static void
describe_handoffs (WeftWords *self, const WeftFinding *finding)
{
  const WeftContention *found = &finding->contention;

  weft_words_add (self, "The lock is held only briefly%s, and passes to a sleeping thread every %s.",
                  weft_say_in (self, main_site (finding->lock)),
                  weft_say_time (self, (double) weft_lock_turn_ns (finding->lock)));
  if (WEFT_IS (WEFT_MUCH, found->handoff_ns, found->wait_ns))
    weft_words_add (self, "%s of the waiting goes by while the next holder wakes up.",
                    weft_say_share (self, (double) found->handoff_ns, (double) found->wait_ns));
}

static void
describe_readers (WeftWords *self, const WeftFinding *finding)
{
  const char *reader = say_holder (self, &finding->contention);

  weft_words_add (self, "It waits to write%s.", weft_say_in (self, main_site (finding->lock)));
  weft_words_add (self, "The readers%s%s overlap, so the lock is never free.", reader != NULL ? " in " : "",
                  reader != NULL ? reader : "");
}

static const char *
advise_on_delay (const WeftCause *delay)
{
  if (weft_cause_socket_role (delay) == WEFT_SOCKET_ACCEPTED)
    return "The lock is held while the client decides what to do next: end such transactions sooner, or "
           "spread them "
           "over more rows or keys.";
  if (delay->kind == WEFT_KIND_FSYNC)
    return "Flush once for a batch of writes, use a faster disk, or stop waiting for the flush where losing "
           "the last "
           "writes is acceptable.";
  return "Release the lock before that wait.";
}

static const char *
advise (const WeftFinding *finding)
{
  const WeftContention *found = &finding->contention;

  if (finding->lock->site->cause->kernel_lock != NULL)
    return weft_advise_kernel_lock (finding->lock->site->cause->kernel_lock);
  if (finding->lock->inside != NULL)
    return weft_advise_library_lock (finding->lock);
  if (finding->lock->kind == WEFT_KIND_GIL)
    return "Use processes (multiprocessing) instead of threads, or move the hot loop to native code that "
           "releases the "
           "GIL.";
  if (found->starves_writer)
    return "Use a lock that prefers writers, or let the readers work on a copy and hold the lock only to "
           "fetch it.";
  if (finding->kind == WEFT_FINDING_LOCK_CONVOY)
    return "Take the lock less often: do a batch of work in each turn, keep data per thread, or use fewer "
           "threads.";
  if (found->n_releases == 0 && weft_diagnosis_sees_wakes (finding->diagnosis))
    return NULL;
  if (finding->lock->kind == WEFT_KIND_FILE_LOCK)
    return "Hold the file lock for less time, take it shared where you only read, or lock separate ranges or "
           "files.";
  if (finding->lock->kind == WEFT_KIND_RWLOCK)
    return "A writer shuts out everyone and waits for every reader: do slow work on a copy, and hold the "
           "lock only to "
           "fetch or swap it.";
  if (found->delay != NULL)
    return advise_on_delay (found->delay->cause);
  if (finding->lock->kind == WEFT_KIND_MONITOR)
    return "Shorten the synchronized block, lock separate objects, or use a class of java.util.concurrent.";
  return found->n_locks > 1 ? "Move slow work out from under the locks, or spread the data over more of them."
                            : "Move slow work out from under the lock, or split the data so that threads "
                              "take different locks.";
}

void
weft_write_contention (WeftWords *self, const WeftFinding *finding)
{
  const WeftContention *found = &finding->contention;

  write_headline (self, finding);
  self->object = finding->lock->name;
  self->advice = weft_advise_postgresql (self, finding);
  if (self->advice == NULL)
    self->advice = advise (finding);
  if (finding->lock->kind == WEFT_KIND_GIL)
    describe_gil (self, &finding->contention);
  else if (found->starves_writer)
    describe_readers (self, finding);
  else if (finding->kind == WEFT_FINDING_LOCK_CONVOY)
    describe_handoffs (self, finding);
  else
    describe_holder (self, finding);
  if (found->delay != NULL && !found->starves_writer)
    weft_words_add (self, "For %s of that time the holder itself %s%s.",
                    weft_say_share (self, (double) found->delay->blamed_ns, (double) finding->lock->wait_ns),
                    weft_say_waiting (self, found->delay->cause),
                    weft_say_in (self, found->delay->cause->stack));
  else if (!found->starves_writer)
    weft_words_add_busy_cpus (self, finding->diagnosis);
  if (finding->lock->inferred && finding->lock->site->cause->purpose == WEFT_PURPOSE_NONE
      && (weft_kind_class (finding->lock->kind) != WEFT_CLASS_LOCK
          || finding->lock->kind == WEFT_KIND_MONITOR))
    weft_words_add (self, "The lock is inferred from who wakes whom.");
}

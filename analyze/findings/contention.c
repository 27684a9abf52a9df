/* Tells contention from a convoy, and puts each in words. */
#include "analyze/findings/contended.h"

#include <string.h>

#include "analyze/findings/common.h"
#include "analyze/stacks/call-site.h"
#include "render/words/phrases.h"

#define MIN_SHARE_OF_WORK 0.1
#define MIN_SHARE_OF_ELAPSED 0.1
/* Threads that mostly lack a CPU also lose it with a lock in hand, and the lock is then not the trouble. */
#define MIN_SHARE_OF_CROWDING 0.5
/* One wait as long as this is a stall that users notice, however long the recording. */
#define STALL_NS WEFT_NS_PER_S

#define MIN_CONVOY_RELEASES 100
#define MIN_HANDOFF_SHARE 0.5
/* In turns as short as this, the system calls of waking and of going to sleep take much of the rest. */
#define SHORT_TURN_NS (100 * WEFT_NS_PER_US)
#define MIN_HANDOFF_SHARE_OF_SHORT_TURNS 0.25
/* A queue this long behind turns this brief is no holder's fault, even if running threads keep jumping it. */
#define TINY_TURN_NS (50 * WEFT_NS_PER_US)
#define MIN_LONG_QUEUE 4

/* Threads that are idle for less of their lives than this are measured by their whole time. */
#define MAX_IGNORED_IDLE_SHARE 0.2
#define MIN_TURNS_SHOWN 5
#define MAX_TURNS_SHOWN 40

static gboolean
is_costly (const WeftDiagnosis *diagnosis, const WeftContended *self)
{
  const double wait_ns = (double) self->threads_wait_ns;
  const double crowded_ns =
      (double) (self->threads_ready_ns - self->threads_yield_ns) - (double) self->ready_ns;

  if (self->max_ns >= STALL_NS)
    return TRUE;
  return self->wait_ns >= WEFT_FINDINGS_FLOOR_NS
         && (double) self->wait_ns >= MIN_SHARE_OF_ELAPSED * (double) weft_findings_elapsed_ns (diagnosis)
         && wait_ns >= MIN_SHARE_OF_WORK * (double) (self->threads_work_ns - self->threads_yield_ns)
         && wait_ns >= MIN_SHARE_OF_CROWDING * crowded_ns;
}

/* The mean time from one release to the next while threads wait; 0 if none was seen. */
static gint64
measure_turn_ns (const WeftLock *lock)
{
  return lock->n_releases > 0 ? lock->contended_ns / (gint64) lock->n_releases : 0;
}

/* The mean number of sleepers while there is one. */
static double
measure_queue (const WeftLock *lock)
{
  return (double) lock->wait_ns / (double) MAX (lock->contended_ns, 1);
}

static gboolean
is_slow_to_pass (const WeftContended *self)
{
  const double min_share =
      measure_turn_ns (self->lock) <= SHORT_TURN_NS ? MIN_HANDOFF_SHARE_OF_SHORT_TURNS : MIN_HANDOFF_SHARE;

  return (double) self->handoff_ns >= min_share * (double) self->wait_ns;
}

/* The remedy for the GIL is the same however it is passed on. */
static gboolean
is_convoy (const WeftContended *self)
{
  if (self->lock->kind == WEFT_KIND_GIL || self->n_releases < MIN_CONVOY_RELEASES)
    return FALSE;
  return is_slow_to_pass (self)
         || (self->lock->n_releases > 0 && measure_turn_ns (self->lock) <= TINY_TURN_NS
             && measure_queue (self->lock) >= MIN_LONG_QUEUE);
}

/* The longest wait with a few turns around it, unless too many turns go by in it to tell them apart. */
static WeftFinding *
add_finding (WeftDiagnosis *diagnosis, WeftFindingKind kind, const WeftLock *lock)
{
  const gint64 turn_ns = measure_turn_ns (lock);
  const gint64 shown_ns = MIN (turn_ns, G_MAXINT64 / MIN_TURNS_SHOWN) * MIN_TURNS_SHOWN;
  const gint64 margin_ns =
      MAX (lock->max_ns / 10, lock->n_releases >= MIN_TURNS_SHOWN ? (shown_ns - lock->max_ns) / 2 : 0);

  if (lock->run_to_ns > lock->run_from_ns && lock->max_ns / MAX_TURNS_SHOWN > turn_ns)
    return weft_findings_add (diagnosis, kind, lock->run_from_ns, lock->run_to_ns);
  return weft_findings_add (diagnosis, kind, lock->max_start_ns - margin_ns,
                            weft_add_ns (lock->max_start_ns + lock->max_ns, margin_ns));
}

/* "4 workers" for worker-0 to worker-3. Only a name such as "worker" or "reader" has a sure plural. */
static char *
name_threads (const GPtrArray *threads)
{
  const WeftThread *first = threads->pdata[0];
  const gsize length = strspn (first->name, G_CSET_a_2_z);
  g_autofree char *role = g_strndup (first->name, length);
  gboolean is_shared =
      threads->len > 1 && g_str_has_suffix (role, "er") && strcmp (role, first->process) != 0;

  for (guint i = 0; i < threads->len && is_shared; i++)
    {
      const char *name = ((const WeftThread *) threads->pdata[i])->name;

      is_shared =
          g_str_has_prefix (name, role) && name[length + strspn (name + length, "-_ #0123456789")] == 0;
    }
  return is_shared ? g_strdup_printf ("%u %ss", threads->len, role)
                   : weft_phrase_threads (first, threads->len);
}

static char *
name_locks (const WeftContended *self)
{
  const WeftLock *lock = self->lock;
  g_autofree char *count = weft_text_count (self->n_locks);

  if (self->n_locks > 1)
    return g_strdup_printf ("%s locks, most of all %s%s", count, lock->has_symbol ? "" : "a ", lock->name);
  if (lock->kind == WEFT_KIND_GIL)
    return g_strdup ("Python's GIL");
  if (lock->kind == WEFT_KIND_FILE_LOCK && lock->has_symbol)
    return g_strconcat ("the lock on ", lock->name, NULL);
  return g_strconcat (lock->has_symbol ? "" : "a ", lock->name, NULL);
}

static char *
write_headline (const WeftContended *self, gboolean convoy)
{
  const gboolean is_one = self->threads->len == 1;
  const gboolean often_idle =
      (double) self->threads_work_ns < (1 - MAX_IGNORED_IDLE_SHARE) * (double) self->threads_alive_ns;
  g_autofree char *threads = name_threads (self->threads);
  g_autofree char *locks = name_locks (self);
  g_autofree char *share = weft_phrase_percent (
      (double) self->threads_wait_ns, (double) (often_idle ? self->threads_work_ns : self->threads_alive_ns));

  return g_strdup_printf ("%s %s%s %s of %s %stime for %s", threads, convoy ? "queue" : "wait",
                          is_one ? "s" : "", share, is_one ? "its" : "their", often_idle ? "working " : "",
                          locks);
}

/* "rebuild_index (index.c:88)", or NULL where the code has no name that would help. */
static char *
name_code (const WeftStack *stack, guint depth)
{
  g_autofree char *site = weft_call_functions (stack, depth);
  g_autofree char *line = weft_call_line (stack);
  gboolean in_program = FALSE;

  for (guint i = 0; i < stack->n_frames; i++)
    in_program |= !weft_frame_is_runtime (stack->frames[i]);
  if (!in_program || weft_site_is_nameless (site))
    return NULL;
  if (*line == '\0')
    return g_steal_pointer (&site);
  return g_strdup_printf ("%s (%s)", site, line);
}

static char *
describe_holder (const WeftDiagnosis *diagnosis, const WeftContended *self)
{
  const WeftRecording *recording = weft_timeline_recording (diagnosis->timeline);
  g_autofree char *holder = self->holder != NULL ? name_code (self->holder, self->holder_depth) : NULL;
  g_autofree char *site = name_code (g_array_index (self->lock->sites, WeftLockSite, 0).stack, 1);
  g_autofree char *blamed = weft_text_duration (self->blamed_ns);
  g_autofree char *total = weft_text_duration (self->wait_ns);
  const char *gap = "the code that holds it has no name in the recording";

  if (self->lock->kind == WEFT_KIND_GIL)
    return g_strdup_printf (
        "Only the thread that holds it can run Python code, and the others wait %s in all.", total);
  if (holder != NULL)
    return g_strdup_printf ("%s held longest by %s, which causes %s of the %s of waiting.",
                            self->n_locks > 1 ? "They are" : "It is", holder, blamed, total);
  if (weft_recording_number (recording, WEFT_PROPERTY_WAKEUPS) == 0)
    gap = "record with sudo to see who holds it";
  else if (self->n_releases == 0)
    gap = "no release of it was recorded";
  return g_strdup_printf ("The waiting comes to %s%s%s; %s.", total, site != NULL ? ", most of all in " : "",
                          site != NULL ? site : "", gap);
}

static char *
describe_handoffs (const WeftContended *self)
{
  g_autofree char *site = name_code (g_array_index (self->lock->sites, WeftLockSite, 0).stack, 1);
  g_autofree char *turn = weft_text_duration (measure_turn_ns (self->lock));
  g_autofree char *handoff = weft_text_duration (self->handoff_ns);
  g_autofree char *total = weft_text_duration (self->wait_ns);

  if (!is_slow_to_pass (self))
    return g_strdup_printf (
        "A sleeping thread is woken for it every %s%s%s, yet %.0f are asleep in its queue on average.", turn,
        site != NULL ? " in " : "", site != NULL ? site : "", measure_queue (self->lock));
  return g_strdup_printf (
      "The lock passes to a sleeping thread every %s%s%s, and %s of the %s of waiting goes by "
      "while the next holder wakes up.",
      turn, site != NULL ? " in " : "", site != NULL ? site : "", handoff, total);
}

static char *
describe_waits (const WeftDiagnosis *diagnosis, const WeftContended *self)
{
  const WeftLock *lock = self->lock;
  g_autofree char *count = weft_phrase_count (self->count, "wait", "waits");
  g_autofree char *longest = weft_text_duration (self->max_ns);
  g_autofree char *cpus = weft_phrase_busy_cpus (diagnosis->summary);
  const char *caveat = lock->inferred ? "; the lock is inferred from who waits where and who wakes whom" : "";

  /* A waiter for the GIL wakes every few milliseconds to ask for it, so its single waits say nothing. */
  if (lock->kind == WEFT_KIND_GIL)
    return g_strdup_printf ("The program keeps %s.", cpus);
  return g_strdup_printf ("With %s of %s%s, the program keeps %s%s.", count, self->count > 1 ? "up to " : "",
                          longest, cpus, caveat);
}

static const char *
choose_advice (const WeftContended *self, gboolean convoy)
{
  if (convoy)
    return "Take the lock less often: do a batch of work in each turn, keep data per thread, or use fewer "
           "threads.";
  switch (self->lock->kind)
    {
    case WEFT_KIND_GIL:
      return "Use processes (multiprocessing) instead of threads, or move the hot loop to native code that "
             "releases the GIL.";
    case WEFT_KIND_MONITOR:
      return "Shorten the synchronized block, lock separate objects, or use a class of java.util.concurrent.";
    case WEFT_KIND_FILE_LOCK:
      return "Hold the file lock for less time, take it shared where you only read, or lock separate ranges "
             "or files.";
    case WEFT_KIND_RWLOCK:
      return "A writer shuts out everyone and waits for every reader: do slow work on a copy, and hold the "
             "lock only to fetch or swap it.";
    default:
      return self->n_locks > 1
                 ? "Move slow work out from under the locks, or spread the data over more of them."
                 : "Move slow work out from under the lock, or split the data so that threads "
                   "take different locks.";
    }
}

static void
report (WeftDiagnosis *diagnosis, const WeftContended *self)
{
  const gboolean convoy = is_convoy (self);
  WeftFinding *finding =
      add_finding (diagnosis, convoy ? WEFT_FINDING_LOCK_CONVOY : WEFT_FINDING_LOCK_CONTENTION, self->lock);

  finding->lock = self->lock;
  finding->object = g_strdup (self->lock->name);
  /* A waiter would not have had to get a CPU back if the lock had not put it to sleep. */
  finding->cost_ns = weft_add_ns (self->wait_ns, self->ready_ns);
  g_ptr_array_extend (finding->threads, self->threads, NULL, NULL);
  finding->headline = write_headline (self, convoy);
  g_ptr_array_add (finding->details, convoy ? describe_handoffs (self) : describe_holder (diagnosis, self));
  g_ptr_array_add (finding->details, describe_waits (diagnosis, self));
  finding->advice = g_strdup (choose_advice (self, convoy));
}

static gboolean
conclude (G_GNUC_UNUSED gpointer state, WeftDiagnosis *diagnosis, G_GNUC_UNUSED GError **error)
{
  g_autoptr (GPtrArray) list = weft_contended_list (diagnosis);

  for (guint i = 0; i < list->len; i++)
    if (is_costly (diagnosis, list->pdata[i]))
      report (diagnosis, list->pdata[i]);
  return TRUE;
}

const WeftAnalysis weft_contention_analysis = { .conclude = conclude };

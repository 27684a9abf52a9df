/* Gives each traced thread a table, and keeps its clocks and its pause. */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "collect/api/tracer.h"

/* How far two readings of both clocks can disagree with no switch between them. */
#define JITTER_NS 500

WeftTracing weft_tracing;
__thread WeftTracedThread weft_traced __attribute__ ((tls_model ("initial-exec")));

WeftAreaHeader *
weft_tracing_map (void)
{
  return weft_library.identity.st_size >= (off_t) WEFT_TRACED_AREA_BYTES
             ? weft_library_map (&weft_tracing.area, WEFT_TRACED_AREA_BYTES)
             : NULL;
}

static size_t
tracer_size (uint32_t capacity)
{
  return sizeof (WeftTracer) + capacity * (sizeof (WeftPathNode) + sizeof (WeftPathEdge) + sizeof (uint32_t));
}

/* In steps, since after mlockall() writable memory would all be taken at once. */
static WeftTracer *
tracer_new (uint32_t capacity)
{
  const size_t size = tracer_size (capacity);
  WeftTracer *self = mmap (NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

  if (self == MAP_FAILED)
    return NULL;
  munlock (self, size);
  madvise (self, size, MADV_NOHUGEPAGE);
  if (mprotect (self, size, PROT_READ | PROT_WRITE) != 0)
    {
      munmap (self, size);
      return NULL;
    }
  self->capacity = capacity;
  self->paths = (WeftPathNode *) (self + 1);
  self->edges = (WeftPathEdge *) (self->paths + capacity);
  self->buckets = (uint32_t *) (self->edges + capacity);
  return self;
}

/* The collector's word that the last owner has ended is checked. Signal 0 is never sent. */
static bool
claim_table (WeftCallTable *table, uint32_t index, int32_t tid)
{
  int32_t owner = __atomic_load_n (&weft_tracing.owners[index], __ATOMIC_ACQUIRE);

  return __atomic_load_n (&table->state, __ATOMIC_ACQUIRE) == WEFT_TABLE_FREE
         && (owner == 0 || (tgkill (getpid (), owner, 0) != 0 && errno == ESRCH))
         && __atomic_compare_exchange_n (&weft_tracing.owners[index], &owner, tid, false, __ATOMIC_ACQ_REL,
                                         __ATOMIC_RELAXED);
}

static WeftTracer *
take_table (WeftAreaHeader *area)
{
  WeftCallArea *calls = weft_call_area (area);
  const int32_t tid = gettid ();
  WeftTracer *self;
  uint32_t index = 0;

  while (index < WEFT_N_TABLES && !claim_table (&calls->tables[index], index, tid))
    index++;
  if (index == WEFT_N_TABLES)
    return NULL;
  if (weft_tracing.tracers[index] == NULL)
    weft_tracing.tracers[index] = tracer_new (weft_call_table_capacity (index));
  self = weft_tracing.tracers[index];
  if (self == NULL)
    {
      __atomic_store_n (&weft_tracing.owners[index], 0, __ATOMIC_RELEASE);
      return NULL;
    }
  self->table = &calls->tables[index];
  self->nodes = weft_call_nodes (calls, index);
  self->bars = (WeftCallBar *) (self->nodes + self->capacity);
  self->tid = tid;
  self->session = 0;
  weft_area_cover (&area->tracing.n_tables, index);
  return self;
}

/* A forked child is inside its parent's calls, which it does not count again. */
static void
inherit_frames (WeftTracer *self, const WeftTracer *parent)
{
  for (; self->depth < parent->depth; self->depth++)
    {
      const WeftHookCall *entry = &parent->frames[self->depth + 1].entry;
      const uint32_t from = self->frames[self->depth].node;
      uint32_t node = weft_tracer_find (self, from, entry->function);

      if (node == WEFT_NODE_ROOT)
        node = weft_tracer_add (self, from, entry->function);
      self->nodes[node].entered_ns = self->last_ns;
      self->frames[self->depth + 1] = (WeftOpenCall){ *entry, self->last_ns, node };
    }
  self->table->current = self->frames[self->depth].node;
}

static void
open_table (WeftTracer *self, uint32_t session, const WeftTracer *parent)
{
  const int64_t cpu_ns = weft_tracer_clock (CLOCK_THREAD_CPUTIME_ID);
  const int64_t now_ns = weft_tracer_now_ns ();

  __atomic_store_n (&self->table->state, WEFT_TABLE_OPENING, __ATOMIC_SEQ_CST);
  *self->table = (WeftCallTable){ WEFT_TABLE_OPENING, session, self->tid, WEFT_NODE_FIRST, now_ns, now_ns };
  prctl (PR_GET_NAME, self->table->name);
  weft_tracer_clear_tree (self);
  self->session = session;
  self->is_paused = false;
  self->last_ns = now_ns;
  self->idle_ns = now_ns - cpu_ns;
  self->claimed_off_ns = self->bars_paid_ns = self->bars_resume_ns = 0;
  self->bar_head = self->dropped.depth = self->n_deferred = self->depth = 0;
  self->frames[0].entry.sp = UINTPTR_MAX;
  if (parent != NULL)
    inherit_frames (self, parent);
  __atomic_store_n (&self->table->state, WEFT_TABLE_LIVE, __ATOMIC_RELEASE);
}

/* Steps too short to hide a switch leave the two clocks as far apart as they were, so all that they have
 * drifted belongs to this one. */
int64_t
weft_tracer_charge (WeftTracer *self, int64_t from_ns, int64_t to_ns)
{
  const int64_t cpu_ns = weft_tracer_clock (CLOCK_THREAD_CPUTIME_ID);
  const int64_t now_ns = weft_tracer_now_ns ();
  const int64_t claimed_ns = weft_call_table_claim (self->table, now_ns);
  const int64_t claimed_off_ns = __atomic_load_n (&self->table->claimed_off_ns, __ATOMIC_ACQUIRE);
  const int64_t drift_ns = now_ns - cpu_ns - self->idle_ns;
  const int64_t off_ns = drift_ns - (int64_t) ((uint64_t) claimed_off_ns - (uint64_t) self->claimed_off_ns);
  WeftCallNode *node = &self->nodes[self->frames[self->depth].node];

  from_ns = claimed_ns > from_ns ? claimed_ns : from_ns;
  to_ns = to_ns < now_ns ? to_ns : now_ns;
  if (from_ns < to_ns)
    {
      __atomic_store_n (&node->self_ns, node->self_ns + (uint64_t) (to_ns - from_ns), __ATOMIC_RELAXED);
      if (off_ns > 0)
        __atomic_store_n (&node->off_ns,
                          node->off_ns + (uint64_t) (off_ns < to_ns - from_ns ? off_ns : to_ns - from_ns),
                          __ATOMIC_RELEASE);
    }
  if (drift_ns > 0 || drift_ns < -JITTER_NS)
    self->idle_ns += drift_ns;
  self->claimed_off_ns = claimed_off_ns;
  self->last_ns = now_ns;
  return now_ns;
}

static bool
says_off (const WeftAreaSwitch *counts)
{
  return counts != NULL
         && (weft_word_count (__atomic_load_n (&counts->stopped, __ATOMIC_RELAXED)) > 0
             || weft_word_count (__atomic_load_n (&counts->n_suspends, __ATOMIC_RELAXED)) > 0);
}

static void
follow_switches (WeftTracer *self, WeftAreaHeader *area)
{
  const int64_t changed_ns = __atomic_load_n (&area->tracing.changed_ns, __ATOMIC_RELAXED);
  const bool is_paused = says_off (&area->tracing.global) || says_off (&area->tracing.process)
                         || says_off (weft_area_thread_switch (area, self->tid, false));

  if (is_paused && !self->is_paused)
    weft_tracer_charge (self, self->last_ns, changed_ns);
  else if (self->is_paused && !is_paused)
    weft_tracer_charge (self, changed_ns > self->last_ns ? changed_ns : self->last_ns, INT64_MAX);
  self->is_paused = is_paused;
}

static WeftTracer *
refresh (WeftAreaHeader *area)
{
  const uint32_t epoch = __atomic_load_n (&area->tracing.epoch, __ATOMIC_ACQUIRE);
  const uint32_t session = __atomic_load_n (&area->tracing.session, __ATOMIC_ACQUIRE);
  WeftTracer *self = weft_traced.tracer;
  WeftTracer *parent = self != NULL && self->table == NULL ? self : NULL;

  if (self == NULL || parent != NULL)
    self = take_table (area);
  if (self == NULL)
    return NULL;
  if (self->session != session || self != weft_traced.tracer)
    open_table (self, session, session == WEFT_TRACE_OWN_SESSION ? parent : NULL);
  follow_switches (self, area);
  self->epoch = epoch;
  weft_traced.tracer = self;
  if (parent != NULL)
    munmap (parent, tracer_size (parent->capacity));
  return self;
}

WeftTracer *
weft_tracer_refresh (void)
{
  const int saved_errno = errno;
  WeftAreaHeader *area = weft_traced.n_refusals == 0 ? weft_tracing_map () : NULL;
  WeftTracer *self = area != NULL ? refresh (area) : NULL;

  weft_traced.n_refusals += self == NULL;
  errno = saved_errno;
  return self;
}

/* The thread's own tracer stays for its frames, until it has another. */
void
weft_tracing_leave_area (void)
{
  WeftTracer *own = weft_traced.tracer;

  weft_library_unmap (weft_tracing.area, WEFT_TRACED_AREA_BYTES);
  if (weft_library_is_busy () || weft_tracing.area == NULL)
    return;
  for (uint32_t i = 0; i < WEFT_N_TABLES; i++)
    if (weft_tracing.tracers[i] != NULL && weft_tracing.tracers[i] != own)
      munmap (weft_tracing.tracers[i], tracer_size (weft_tracing.tracers[i]->capacity));
  weft_tracing = (WeftTracing){ weft_tracing.has_knocked };
  if (own != NULL)
    own->table = NULL;
}

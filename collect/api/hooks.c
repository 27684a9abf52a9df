/* What a program built with -finstrument-functions calls at each entry and exit. */
#include "collect/api/call-stack.h"

#define HOOK __attribute__ ((visibility ("default"), no_instrument_function))
#define LIKELY(condition) __builtin_expect (!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect (!!(condition), 0)

/* A thread cannot leave the CPU and be back in less. */
#define MIN_SWITCH_NS 2000
/* The kernel's frame for a signal is larger. */
#define MIN_SIGNAL_FRAME_BYTES 512

/* Short calls get 100,000 bars a second, 50,000 of them in advance. Beyond that they get them in runs of
 * 2,000, which show more than scattered ones would. */
#define LONG_CALL_NS 20000
#define BAR_PRICE_NS INT64_C (10000)
#define BAR_CREDIT_NS (50000 * BAR_PRICE_NS)
#define BAR_RUN_NS (2000 * BAR_PRICE_NS)
#define MAX_DROPPED_STRETCH_NS 100000

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
HOOK void __cyg_profile_func_enter (void *function, void *call_site);
HOOK void __cyg_profile_func_exit (void *function, void *call_site);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

/* Short calls leave a part of the ring to the long ones. */
static inline __attribute__ ((always_inline)) bool
put_bar (WeftTracer *self, const WeftCallBar *bar, bool is_short)
{
  const uint32_t capacity = self->capacity / WEFT_NODES_PER_BAR;
  const uint32_t n_used = self->bar_head - __atomic_load_n (&self->table->bar_tail, __ATOMIC_ACQUIRE);

  if (n_used >= (is_short ? capacity / 4 * 3 : capacity))
    return false;
  self->bars[self->bar_head & (capacity - 1)] = *bar;
  __atomic_store_n (&self->table->bar_head, ++self->bar_head, __ATOMIC_RELEASE);
  return true;
}

static inline __attribute__ ((always_inline)) bool
pay_for_bar (WeftTracer *self, int64_t now_ns)
{
  if (now_ns < self->bars_resume_ns)
    return false;
  if (self->bars_paid_ns < now_ns - BAR_CREDIT_NS)
    self->bars_paid_ns = now_ns - BAR_CREDIT_NS;
  self->bars_paid_ns += BAR_PRICE_NS;
  if (self->bars_paid_ns > now_ns)
    self->bars_resume_ns = now_ns + BAR_RUN_NS;
  return true;
}

static inline __attribute__ ((always_inline)) void
end_call (WeftTracer *self, const WeftOpenCall *call, int64_t now_ns)
{
  const bool is_short = now_ns - call->start_ns < LONG_CALL_NS;
  const bool is_wanted = !is_short || pay_for_bar (self, now_ns);
  WeftCallBar *dropped = &self->dropped;

  if (dropped->depth > 0 && (is_wanted || now_ns - dropped->start_ns > MAX_DROPPED_STRETCH_NS)
      && put_bar (self, dropped, false))
    dropped->depth = 0;
  if (is_wanted
      && put_bar (self, &(WeftCallBar){ call->start_ns, now_ns, call->node, self->depth - 1 }, is_short))
    return;
  if (dropped->depth == 0)
    dropped->start_ns = call->start_ns;
  dropped->depth += dropped->depth < UINT32_MAX;
  dropped->end_ns = now_ns;
  __atomic_store_n (&self->table->n_dropped, self->table->n_dropped + 1, __ATOMIC_RELAXED);
}

/* @now_ns is 0 in a pause. */
static inline __attribute__ ((always_inline)) void
return_to (WeftTracer *self, uint32_t depth, int64_t now_ns)
{
  for (; self->depth > depth; self->depth--)
    {
      const WeftOpenCall *call = &self->frames[self->depth];

      if (now_ns != 0 && call->start_ns != 0)
        end_call (self, call, now_ns);
    }
  __atomic_store_n (&self->table->current, self->frames[depth].node, __ATOMIC_RELEASE);
}

static void
leave_uncounted (void)
{
  __atomic_fetch_add (&weft_library.header->tracing.n_uncounted, 1, __ATOMIC_RELAXED);
}

static inline __attribute__ ((always_inline)) void
begin_call (WeftTracer *self, const WeftHookCall *call, int64_t now_ns)
{
  const uint32_t from = self->frames[self->depth].node;
  uint32_t node = weft_tracer_find (self, from, call->function);

  if (UNLIKELY (node == WEFT_NODE_ROOT)
      && (node = weft_tracer_add (self, from, call->function)) == WEFT_NODE_ROOT)
    {
      if (now_ns != 0)
        leave_uncounted ();
      node = from;
      now_ns = 0;
    }
  __atomic_store_n (&self->nodes[node].n_calls, self->nodes[node].n_calls + (now_ns != 0), __ATOMIC_RELAXED);
  if (UNLIKELY (self->depth == WEFT_MAX_FRAMES - 1))
    return;
  if (self->paths[node].depth > self->depth)
    self->nodes[node].entered_ns = now_ns;
  self->frames[self->depth + 1] = (WeftOpenCall){ *call, now_ns, node };
  __atomic_signal_fence (__ATOMIC_SEQ_CST);
  self->depth++;
  __atomic_store_n (&self->table->current, node, __ATOMIC_RELEASE);
}

/* Gives the time since the last hook to the open call. Returns the time of this one. */
static inline __attribute__ ((always_inline)) int64_t
step (WeftTracer *self, int64_t now_ns, bool is_present)
{
  WeftCallNode *node = &self->nodes[self->frames[self->depth].node];

  if (UNLIKELY (now_ns - self->last_ns >= MIN_SWITCH_NS) && is_present)
    weft_tracer_charge (self, self->last_ns, INT64_MAX);
  else if (LIKELY (now_ns > self->last_ns))
    {
      __atomic_store_n (&node->self_ns, node->self_ns + (uint64_t) (now_ns - self->last_ns),
                        __ATOMIC_RELAXED);
      self->last_ns = now_ns;
    }
  __atomic_store_n (&self->table->last_ns, self->last_ns, __ATOMIC_RELAXED);
  return self->last_ns;
}

/* A signal handler that interrupts a hook leaves its calls for that hook to count. */
__attribute__ ((noinline)) static void
defer (const WeftHookCall *call, bool is_exit)
{
  WeftTracer *self = weft_traced.tracer;
  int64_t now_ns = 0;
  uint32_t index;

  /* The program may have a clock_gettime() of its own, with hooks. */
  if (!weft_traced.is_deferring)
    {
      weft_traced.is_deferring = true;
      now_ns = weft_tracer_now_ns ();
      weft_traced.is_deferring = false;
    }
  if (self != NULL && self->n_deferred < WEFT_MAX_DEFERRED
      && (index = __atomic_fetch_add (&self->n_deferred, 1, __ATOMIC_RELAXED)) < WEFT_MAX_DEFERRED)
    self->deferred[index] = (WeftDeferredCall){ *call, now_ns, is_exit };
  else if (!is_exit && (self == NULL || !self->is_paused))
    leave_uncounted ();
}

__attribute__ ((noinline)) static void
replay (WeftTracer *self)
{
  for (uint32_t n_done = 0, expected;
       (expected = n_done, !__atomic_compare_exchange_n (&self->n_deferred, &expected, 0, false,
                                                         __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
       n_done++)
    {
      WeftDeferredCall *call = &self->deferred[n_done % WEFT_MAX_DEFERRED];
      const WeftHookCall hook = call->call;
      int64_t now_ns;

      /* A handler may jump out of this loop too. */
      if (hook.function == 0)
        continue;
      call->call.function = 0;
      now_ns = self->is_paused ? 0 : step (self, call->time_ns, false);
      if (call->is_exit)
        return_to (self, weft_tracer_depth_after_exit (self, &hook), now_ns);
      else
        begin_call (self, &hook, now_ns);
    }
}

/* FALSE if a handler has jumped out of the hook that seems to be running. */
__attribute__ ((noinline)) static bool
is_inside_hook (uintptr_t sp)
{
  const int saved_errno = errno;
  stack_t stack;
  const bool is_inside = sp < weft_traced.busy_sp - MIN_SIGNAL_FRAME_BYTES
                         || (sigaltstack (NULL, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) != 0);

  errno = saved_errno;
  weft_traced.is_deferring &= is_inside;
  return is_inside;
}

static inline __attribute__ ((always_inline)) void
record (WeftTracer *self, const WeftHookCall *call, bool is_exit)
{
  int64_t now_ns = self->is_paused ? 0 : weft_tracer_now_ns ();
  uint32_t depth;

  if (UNLIKELY (__atomic_load_n (&self->n_deferred, __ATOMIC_RELAXED) != 0))
    replay (self);
  if (now_ns != 0)
    now_ns = step (self, now_ns, true);
  if (UNLIKELY (now_ns > self->next_look_ns))
    weft_tracing_look_for_collector (self);
  if (is_exit)
    {
      return_to (self, weft_tracer_depth_after_exit (self, call), now_ns);
      return;
    }
  depth = weft_tracer_depth_at_entry (self, call);
  if (UNLIKELY (depth < self->depth))
    return_to (self, weft_tracer_depth_in_handler (self, depth), now_ns);
  begin_call (self, call, now_ns);
}

static inline __attribute__ ((always_inline)) void
set_busy (uintptr_t sp)
{
  __atomic_signal_fence (__ATOMIC_SEQ_CST);
  weft_traced.busy_sp = sp;
  __atomic_signal_fence (__ATOMIC_SEQ_CST);
}

static inline __attribute__ ((always_inline)) void
trace (const WeftHookCall *call, bool is_exit)
{
  const WeftAreaTracing *tracing;
  WeftTracer *self;

  if (UNLIKELY (!weft_tracing.has_knocked))
    weft_tracing_knock ();
  if (__atomic_load_n (weft_library.state, __ATOMIC_ACQUIRE) == WEFT_AREA_OFF || !*weft_library.is_ours)
    return;
  tracing = &weft_library.header->tracing;
  if (__atomic_load_n (&tracing->session, __ATOMIC_RELAXED) == 0)
    return;
  if (UNLIKELY (weft_traced.busy_sp != 0) && is_inside_hook (call->sp))
    {
      defer (call, is_exit);
      return;
    }
  set_busy (call->sp);
  self = weft_traced.tracer;
  if (UNLIKELY (self == NULL || self->table == NULL
                || self->epoch != __atomic_load_n (&tracing->epoch, __ATOMIC_RELAXED)))
    self = weft_tracer_refresh ();
  if (LIKELY (self != NULL))
    record (self, call, is_exit);
  else if (!is_exit)
    leave_uncounted ();
  set_busy (0);
  while (self != NULL && UNLIKELY (__atomic_load_n (&self->n_deferred, __ATOMIC_RELAXED) != 0))
    {
      set_busy (call->sp);
      replay (self);
      set_busy (0);
    }
}

/* Not inlined, so that a hook with no collector needs no stack frame. */
__attribute__ ((noinline)) static void
trace_entry (void *function, void *call_site, void *hook_site, void *sp)
{
  trace (
      &(WeftHookCall){ (uintptr_t) function, (uintptr_t) call_site, (uintptr_t) hook_site, (uintptr_t) sp },
      false);
}

__attribute__ ((noinline)) static void
trace_exit (void *function, void *call_site, void *hook_site, void *sp)
{
  trace (
      &(WeftHookCall){ (uintptr_t) function, (uintptr_t) call_site, (uintptr_t) hook_site, (uintptr_t) sp },
      true);
}

void
__cyg_profile_func_enter (void *function, void *call_site)
{
  if (UNLIKELY (__atomic_load_n (weft_library.state, __ATOMIC_RELAXED) != WEFT_AREA_OFF
                || !weft_tracing.has_knocked))
    trace_entry (function, call_site, __builtin_return_address (0), __builtin_dwarf_cfa ());
}

void
__cyg_profile_func_exit (void *function, void *call_site)
{
  if (UNLIKELY (__atomic_load_n (weft_library.state, __ATOMIC_RELAXED) != WEFT_AREA_OFF))
    trace_exit (function, call_site, __builtin_return_address (0), __builtin_dwarf_cfa ());
}

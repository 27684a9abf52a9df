/* When a process is traced: by whom, from when, and with which pauses. */
#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "collect/api/tracer.h"
#include "collect/api/weft.h"

#define LOOK_PERIOD_NS 250000000

static bool
sees_sign (int probe, const char *sign, const char *listener, pid_t collector)
{
  char name[WEFT_LISTENER_BYTES];
  struct sockaddr_un address;
  socklen_t length;

  if (collector != 0)
    weft_sign_name (name, sign, (unsigned) collector);
  else
    weft_listener_sign_name (name, sign, listener);
  length = weft_listener_address (&address, name);
  return connect (probe, (struct sockaddr *) &address, length) == 0;
}

/* A sign is only a first guess: the collector corrects it when it takes the area. */
static void
follow_signs (const char *listener, pid_t collector)
{
  WeftAreaTracing *tracing = &weft_library.header->tracing;
  const int probe = socket (AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

  if (probe < 0)
    return;
  if (sees_sign (probe, WEFT_SIGN_TRACING, listener, collector))
    {
      /* What a forked child has from its parent may be newer. */
      if (tracing->global.stopped == 0 && tracing->global.n_suspends == 0)
        tracing->global.stopped = sees_sign (probe, WEFT_SIGN_PAUSED, listener, collector);
      __atomic_store_n (&tracing->session, WEFT_TRACE_OWN_SESSION, __ATOMIC_RELEASE);
    }
  close (probe);
}

static void
copy_maps (void)
{
  WeftAreaHeader *area = weft_tracing_map ();
  const int fd = area != NULL ? open ("/proc/self/maps", O_RDONLY | O_CLOEXEC) : -1;
  size_t n_bytes = 0;
  ssize_t n_read;

  if (fd < 0)
    return;
  while ((n_read = read (fd, weft_call_area (area)->maps + n_bytes, WEFT_MAPS_BYTES - n_bytes)) > 0)
    n_bytes += (size_t) n_read;
  close (fd);
}

void
weft_tracing_meet (const char *listener, pid_t collector)
{
  follow_signs (listener, collector);
  if (strncmp (listener, WEFT_SIGN_PREFIX, strlen (WEFT_SIGN_PREFIX)) == 0)
    copy_maps ();
}

/* The constructor of another library can be instrumented, and run before ours. */
void
weft_tracing_knock (void)
{
  const int saved_errno = errno;
  char listener[WEFT_LISTENER_BYTES];
  int cancel_state;

  if (__atomic_exchange_n (&weft_tracing.has_knocked, true, __ATOMIC_ACQ_REL))
    return;
  weft_library_load ();
  if (weft_library.header == NULL || *weft_library.state != WEFT_AREA_OFF || getauxval (AT_SECURE) != 0)
    return;
  pthread_setcancelstate (PTHREAD_CANCEL_DISABLE, &cancel_state);
  weft_sign_name (listener, WEFT_SIGN_JOIN, geteuid ());
  weft_library_join (listener);
  pthread_setcancelstate (cancel_state, NULL);
  errno = saved_errno;
}

/* A collector that is only stopped keeps its lock. */
void
weft_tracing_look_for_collector (WeftTracer *tracer)
{
  const int saved_errno = errno;
  WeftAreaHeader *header = weft_library.header;
  struct flock lock = { .l_type = F_WRLCK };
  uint32_t session = tracer->session;

  tracer->next_look_ns = tracer->last_ns + LOOK_PERIOD_NS;
  if (__atomic_load_n (&header->locked_session, __ATOMIC_ACQUIRE) == session
      && fcntl (weft_library.fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK && weft_library_has_fd ())
    __atomic_compare_exchange_n (&header->tracing.session, &session, 0, false, __ATOMIC_RELAXED,
                                 __ATOMIC_RELAXED);
  errno = saved_errno;
}

/* Returns NULL for another process's. A thread of another process only gets a switch that nobody reads. */
static WeftAreaSwitch *
find_switch (const WeftRingWriter *writer, const WeftEntry *entry)
{
  WeftAreaHeader *area = weft_tracing_map ();

  if (area == NULL)
    return NULL;
  if (entry->detail == WEFT_THREAD)
    return weft_area_thread_switch (area, entry->value != 0 ? (int32_t) entry->value : writer->tid, true);
  if (entry->detail == WEFT_GLOBAL)
    return &area->tracing.global;
  return entry->value == 0 || (int32_t) entry->value == area->pid ? &area->tracing.process : NULL;
}

static void
change_word (uint64_t *word, uint64_t stamp,
             const WeftEntry *entry) // NOLINT(readability-non-const-parameter)
{
  uint64_t old = __atomic_load_n (word, __ATOMIC_RELAXED);
  int32_t count;

  do
    count = entry == NULL                       ? weft_word_count (old)
            : entry->type == WEFT_ENTRY_SUSPEND ? weft_word_count (old) + 1
            : entry->type == WEFT_ENTRY_RESUME  ? weft_word_count (old) - 1
                                                : entry->type == WEFT_ENTRY_STOP;
  while (!__atomic_compare_exchange_n (word, &old, weft_word_new (stamp, count), false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_RELAXED));
}

bool
weft_tracing_control (const WeftRingWriter *writer, WeftEntry entry)
{
  const int saved_errno = errno;
  WeftAreaTracing *tracing = &weft_library.header->tracing;
  WeftAreaSwitch *counts =
      __atomic_load_n (&tracing->session, __ATOMIC_ACQUIRE) != 0 ? find_switch (writer, &entry) : NULL;
  uint64_t *word;
  int64_t now_ns;
  bool is_queued;

  errno = saved_errno;
  if (counts == NULL)
    return weft_ring_writer_control (writer, entry);
  word = entry.type >= WEFT_ENTRY_SUSPEND ? &counts->n_suspends : &counts->stopped;
  change_word (word, WEFT_STAMP_PENDING, NULL);
  is_queued = weft_ring_writer_control (writer, entry);
  now_ns = weft_tracer_now_ns ();
  change_word (word, (uint64_t) now_ns >> WEFT_STAMP_SHIFT, is_queued ? &entry : NULL);
  weft_area_tell_change (tracing, now_ns);
  /* A stop and a start with no call between them would otherwise go unnoticed. */
  if (weft_traced.tracer != NULL && weft_traced.busy_sp == 0)
    {
      weft_traced.busy_sp = (uintptr_t) __builtin_dwarf_cfa ();
      __atomic_signal_fence (__ATOMIC_SEQ_CST);
      weft_tracer_refresh ();
      __atomic_signal_fence (__ATOMIC_SEQ_CST);
      weft_traced.busy_sp = 0;
    }
  return is_queued;
}

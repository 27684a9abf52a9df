/* Gives each process an area, and each of its threads a ring. */
#include "collect/api/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collect/api/tracer.h"
#include "collect/kernel/time-namespace.h"

/* Clear of the numbers that programs count on, yet within the kernel's first table of descriptors. */
#define PREFERRED_FD 50

static const uint32_t always_off = WEFT_AREA_OFF;

WeftLibrary weft_library = { .state = &always_off, .fd = -1 };
__thread WeftCaller weft_caller __attribute__ ((tls_model ("initial-exec")));

static int
make_file (void)
{
  struct rlimit limit;
  int first, fd;

  /* Passing the limit would raise SIGXFSZ. */
  if (getrlimit (RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < WEFT_AREA_BYTES)
    return -1;
  first = memfd_create (WEFT_AREA_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (first < 0)
    return -1;
  fd = fcntl (first, F_DUPFD_CLOEXEC, PREFERRED_FD);
  if (fd < 0)
    fd = fcntl (first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close (first);
  if (fd < 0
      || (ftruncate (fd, (off_t) (limit.rlim_cur < WEFT_TRACED_AREA_BYTES ? WEFT_AREA_BYTES
                                                                          : WEFT_TRACED_AREA_BYTES))
              == 0
          && fcntl (fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0
          && fstat (fd, &weft_library.identity) == 0))
    return fd;
  close (fd);
  return -1;
}

static bool
open_area (void)
{
  const int fd = make_file ();
  WeftAreaHeader *header;

  if (fd < 0)
    return false;
  header = mmap (NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (header == MAP_FAILED)
    {
      close (fd);
      return false;
    }
  madvise (header, sizeof *header, MADV_DONTDUMP);
  header->version = WEFT_AREA_VERSION;
  header->pid = getpid ();
  __atomic_store_n (&header->magic, WEFT_AREA_MAGIC, __ATOMIC_RELEASE);
  *weft_library.is_ours = true;
  weft_library.clock_offset_ns = weft_time_namespace_offset_ns ();
  weft_library.fd = fd;
  weft_library.header = header;
  weft_library.state = &header->state;
  return true;
}

static void
change_state (uint32_t from, uint32_t to)
{
  __atomic_compare_exchange_n (&weft_library.header->state, &from, to, false, __ATOMIC_SEQ_CST,
                               __ATOMIC_SEQ_CST);
}

/* The area is on before it is sent, so that the collector has the last word. */
bool
weft_library_join (const char *listener)
{
  change_state (WEFT_AREA_OFF, WEFT_AREA_ANNOUNCED);
  if (weft_library_announce (listener, weft_library.fd))
    {
      memcpy (weft_library.header->listener, listener, strnlen (listener, WEFT_LISTENER_BYTES - 1));
      return true;
    }
  change_state (WEFT_AREA_ANNOUNCED, WEFT_AREA_OFF);
  return false;
}

static bool
announce_for (pid_t pid)
{
  char listener[WEFT_LISTENER_BYTES];

  weft_listener_name (listener, "/proc/self/ns/pid", pid);
  return weft_library_join (listener);
}

bool
weft_library_is_busy (void)
{
  return weft_caller.is_busy || weft_traced.busy_sp != 0;
}

void
weft_library_unmap (void *address, size_t size)
{
  if (address == NULL)
    return;
  /* A signal handler has forked, and the call that it interrupted has yet to finish writing. */
  if (weft_library_is_busy ())
    (void) mmap (address, size, PROT_READ | PROT_WRITE,
                 MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  else
    munmap (address, size);
}

bool
weft_library_has_fd (void)
{
  struct stat info;

  return fstat (weft_library.fd, &info) == 0 && info.st_dev == weft_library.identity.st_dev
         && info.st_ino == weft_library.identity.st_ino;
}

static void
leave_parents_area (void)
{
  weft_library.state = &always_off;
  weft_tracing_leave_area ();
  weft_library_unmap (weft_library.area, WEFT_AREA_BYTES);
  weft_library_unmap (weft_library.header, sizeof *weft_library.header);
  if (weft_library_has_fd ())
    close (weft_library.fd);
  weft_library.fd = -1;
  if (weft_library_is_busy ())
    return;
  weft_library.area = weft_library.header = NULL;
  weft_caller.writer.ring = NULL;
  memset (weft_library.taken_rings, 0, sizeof weft_library.taken_rings);
}

static void
on_fork_in_child (void)
{
  const int saved_errno = errno;
  char listener[WEFT_LISTENER_BYTES] = "";
  WeftAreaSwitch global = { 0 };
  int cancel_state;

  pthread_setcancelstate (PTHREAD_CANCEL_DISABLE, &cancel_state);
  if (*weft_library.state != WEFT_AREA_OFF)
    {
      memcpy (listener, weft_library.header->listener, sizeof listener - 1);
      global = weft_library.header->tracing.global;
    }
  leave_parents_area ();
  if (!weft_library_is_busy () && open_area () && listener[0] != '\0')
    {
      weft_library.header->tracing.global = global;
      weft_library_join (listener);
    }
  pthread_setcancelstate (cancel_state, NULL);
  errno = saved_errno;
}

/* Entries name their thread, so the next one carries on in the ring without waiting for the collector. */
static void
on_thread_exit (void *unused)
{
  WeftRingWriter *writer = &weft_caller.writer;
  size_t index;

  if (writer->ring == NULL || !*weft_library.is_ours)
    return;
  weft_caller.is_busy = true;
  __atomic_signal_fence (__ATOMIC_SEQ_CST);
  weft_ring_writer_tell_loss (writer, WEFT_RING_RESERVE_BYTES / 2);
  index = (size_t) (writer->ring - weft_area_ring (weft_library.area, 0));
  writer->ring = NULL;
  __atomic_fetch_and (&weft_library.taken_rings[index / WEFT_RINGS_PER_WORD],
                      ~(1u << index % WEFT_RINGS_PER_WORD), __ATOMIC_RELEASE);
  __atomic_signal_fence (__ATOMIC_SEQ_CST);
  weft_caller.is_busy = false;
}

static bool
prepare_for_children (void)
{
  bool *page = mmap (NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  weft_library.is_ours = page;
  return page != MAP_FAILED && madvise (page, sizeof *page, MADV_WIPEONFORK) == 0
         && pthread_key_create (&weft_library.exit_key, on_thread_exit) == 0
         && pthread_atfork (NULL, NULL, on_fork_in_child) == 0;
}

/* With no word from a launch, a collector may still be attached to this process or to its parent. */
__attribute__ ((constructor)) void
weft_library_load (void)
{
  const int saved_errno = errno;
  const char *listener = secure_getenv (WEFT_LISTENER_VARIABLE);
  int cancel_state;

  if (weft_library.is_loaded || (listener != NULL && strcmp (listener, "off") == 0))
    return;
  weft_library.is_loaded = true;
  pthread_setcancelstate (PTHREAD_CANCEL_DISABLE, &cancel_state);
  if (prepare_for_children () && open_area () && (listener == NULL || !weft_library_join (listener))
      && !announce_for (getpid ()))
    announce_for (getppid ());
  pthread_setcancelstate (cancel_state, NULL);
  errno = saved_errno;
}

/* Remapping zero bytes makes a second mapping of the same file, so the descriptor may be long closed. */
WeftAreaHeader *
weft_library_map (WeftAreaHeader **place, size_t size)
{
  WeftAreaHeader *area = __atomic_load_n (place, __ATOMIC_ACQUIRE);
  WeftAreaHeader *ours;

  if (area != NULL)
    return area;
  /* After mlockall(), the new mapping would be locked too, and take all its memory at once. */
  munlock (weft_library.header, sizeof *area);
  ours = mremap (weft_library.header, 0, size, MREMAP_MAYMOVE);
  if (ours == MAP_FAILED)
    return NULL;
  if (__atomic_compare_exchange_n (place, &area, ours, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
    return ours;
  munmap (ours, size);
  return area;
}

/* Returns the lowest free ring, or WEFT_AREA_N_RINGS. */
static uint32_t
claim_index (void)
{
  for (uint32_t word = 0; word < WEFT_AREA_N_RINGS / WEFT_RINGS_PER_WORD; word++)
    {
      uint32_t *taken = &weft_library.taken_rings[word];

      for (uint32_t bits = __atomic_load_n (taken, __ATOMIC_RELAXED); bits != UINT32_MAX;)
        if (__atomic_compare_exchange_n (taken, &bits, bits | (bits + 1), false, __ATOMIC_ACQUIRE,
                                         __ATOMIC_RELAXED))
          return word * WEFT_RINGS_PER_WORD + (uint32_t) __builtin_ctz (~bits);
    }
  return WEFT_AREA_N_RINGS;
}

bool
weft_library_take_ring (void)
{
  const int saved_errno = errno;
  WeftAreaHeader *area = weft_library_map (&weft_library.area, WEFT_AREA_BYTES);
  const uint32_t index = area != NULL ? claim_index () : WEFT_AREA_N_RINGS;

  if (index < WEFT_AREA_N_RINGS)
    {
      uint32_t n_rings = __atomic_load_n (&area->n_rings, __ATOMIC_RELAXED);

      weft_caller.writer =
          (WeftRingWriter){ weft_area_ring (area, index), (uint8_t *) area + weft_area_ring_offset (index),
                            weft_area_ring_capacity (index), gettid (), weft_library.clock_offset_ns };
      __atomic_store_n (&weft_caller.writer.ring->tid, weft_caller.writer.tid, __ATOMIC_RELAXED);
      while (n_rings <= index)
        if (__atomic_compare_exchange_n (&area->n_rings, &n_rings, index + 1, false, __ATOMIC_RELEASE,
                                         __ATOMIC_RELAXED))
          break;
      pthread_setspecific (weft_library.exit_key, &weft_caller);
    }
  errno = saved_errno;
  return index < WEFT_AREA_N_RINGS;
}

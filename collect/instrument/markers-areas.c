/* Gets hold of the areas of the recorded processes. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "collect/instrument/markers-access.h"
#include "collect/instrument/markers-private.h"
#include "collect/kernel/clock.h"
#include "collect/kernel/procfs.h"

#define MAX_ANNOUNCEMENTS 1024 /* for each listener, in one drain */
#define MAX_CALLERS 64
#define MAX_COMPLAINTS 3
/* The first look leaves a process time to announce itself. Each later one waits twice as long. */
#define FIRST_LOOK_NS (10 * WEFT_NS_PER_MS)
#define MAX_LOOKS 7

typedef struct
{
  WeftMarkers *markers;
  pid_t family;
  int fd;
  char name[WEFT_LISTENER_BYTES];
} Listener;

typedef enum
{
  ARRIVAL_ANNOUNCED,
  ARRIVAL_ATTACHED,
  ARRIVAL_FOUND_LATE,
} Arrival;

static void
area_free (gpointer data)
{
  WeftMarkerArea *area = data;

  __atomic_store_n (&area->header->state, WEFT_AREA_OFF, __ATOMIC_RELEASE);
  weft_traced_program_free (area->traced);
  weft_area_unmap (area->header);
  g_ptr_array_unref (area->rings);
  g_free (area);
}

static gint64
peek_nothing (gpointer listener)
{
  return WEFT_RING_EMPTY;
}

/* A listener is among the orderer's rings only to wake the collector. */
static const WeftRingOps listener_ops = { peek_nothing, NULL, NULL };

static void
listener_free (gpointer data)
{
  Listener *listener = data;

  if (listener->markers->calls != NULL)
    weft_call_source_remove_listener (listener->markers->calls, listener->name);
  weft_orderer_remove (listener->markers->context->orderer, listener);
  close (listener->fd);
  g_free (listener);
}

static void
close_caller (gpointer fd)
{
  close (*(int *) fd);
}

void
weft_markers_open_areas (WeftMarkers *self)
{
  self->listeners = g_ptr_array_new_with_free_func (listener_free);
  self->callers = g_array_new (FALSE, FALSE, sizeof (int));
  g_array_set_clear_func (self->callers, close_caller);
  self->areas = g_ptr_array_new_with_free_func (area_free);
}

void
weft_markers_close_areas (WeftMarkers *self)
{
  /* Or those who have just switched themselves on would stay on. */
  weft_markers_take_announcements (self);
  g_ptr_array_unref (self->listeners);
  g_array_unref (self->callers);
  g_ptr_array_unref (self->areas);
}

static void
complain (WeftMarkers *self, pid_t pid, int code)
{
  const char *reason = code == EWOULDBLOCK ? "another recording has them. End that one first"
                       : code == EPROTO
                           ? "its libweft is of another version. Run it with the one that came with this Weft"
                           : "Weft could not reach libweft's memory in it. Use sudo or launch it with Weft, "
                             "and leave " WEFT_LISTENER_VARIABLE " unset";
  g_autofree char *limit =
      g_strdup_printf ("The markers of process %d are missing, because %s.", pid, reason);

  if (pid != self->last_complained_of && self->n_complaints++ < MAX_COMPLAINTS)
    weft_writer_add_limit (self->context->writer, limit);
  self->last_complained_of = pid;
}

void
weft_markers_add_new_rings (WeftMarkers *self, WeftMarkerArea *area)
{
  const guint32 n_rings = __atomic_load_n (&area->header->n_rings, __ATOMIC_ACQUIRE);

  while (area->rings->len < MIN (n_rings, WEFT_AREA_N_RINGS))
    g_ptr_array_add (area->rings, weft_marker_ring_new (self, area, area->rings->len));
}

static void
add_area (WeftMarkers *self, WeftAreaHeader *header, int fd, pid_t pid, Arrival arrival)
{
  WeftMarkerArea *area = g_new0 (WeftMarkerArea, 1);

  *area = (WeftMarkerArea){
    header,
    weft_area_identify (fd),
    pid,
    .has_own_ids = header->pid != pid,
    .was_found_late = arrival == ARRIVAL_FOUND_LATE,
    .earliest_ns = self->created_ns,
    .taken_ns = weft_now_ns (),
    .replaced_ns = G_MAXINT64,
    .rings = g_ptr_array_new_with_free_func (weft_marker_ring_free),
  };
  /* What an earlier collector left unread is not part of this recording. */
  if (arrival == ARRIVAL_ATTACHED)
    area->n_unplaced = header->n_unplaced;
  weft_markers_add_new_rings (self, area);
  for (guint i = 0; arrival == ARRIVAL_ATTACHED && i < area->rings->len; i++)
    weft_ring_reader_skip (&((WeftMarkerRing *) area->rings->pdata[i])->reader);
  for (guint i = 0; i < self->areas->len; i++)
    {
      WeftMarkerArea *older = self->areas->pdata[i];

      if (older->pid == pid)
        older->replaced_ns = MIN (older->replaced_ns, area->taken_ns);
    }
  /* The first program may begin with a flood. */
  if (self->areas->len == 0)
    self->period_ns = 0;
  g_ptr_array_add (self->areas, area);
  if (self->calls != NULL)
    area->traced = weft_traced_program_new (self->calls, header, fd, pid, arrival == ARRIVAL_ATTACHED);
  if (area->traced == NULL)
    __atomic_store_n (&header->tracing.session, 0, __ATOMIC_RELAXED);
  __atomic_store_n (&header->state, WEFT_AREA_TAKEN, __ATOMIC_RELEASE);
}

static WeftMarkerArea *
find_area (const WeftMarkers *self, guint64 inode)
{
  for (guint i = 0; i < self->areas->len; i++)
    if (((WeftMarkerArea *) self->areas->pdata[i])->inode == inode)
      return self->areas->pdata[i];
  return NULL;
}

static void
take_announced (WeftMarkers *self, int fd, pid_t pid)
{
  const guint64 inode = weft_area_identify (fd);
  WeftMarkerArea *known = find_area (self, inode);
  WeftAreaHeader *header = inode != 0 && known == NULL ? weft_area_map (fd) : NULL;

  if (header != NULL)
    add_area (self, header, fd, pid, ARRIVAL_ANNOUNCED);
  else if (inode != 0 && known == NULL && weft_tasks_find_process (self->context->tasks, pid) != NULL)
    complain (self, pid, errno);
  if (known != NULL)
    known->was_found_late = FALSE;
  close (fd);
}

gboolean
weft_markers_hold (WeftMarkers *self, int fd, pid_t pid)
{
  const guint n_before = self->areas->len;

  take_announced (self, fd, pid);
  if (self->areas->len > n_before)
    ((WeftMarkerArea *) self->areas->pdata[n_before])->is_held = TRUE;
  return self->areas->len > n_before;
}

/* Returns whether that is the last of @connection. */
static gboolean
hear (WeftMarkers *self, int connection)
{
  pid_t pid;
  const int fd = weft_area_receive (connection, &pid);

  if (fd < 0)
    return errno != EAGAIN;
  take_announced (self, fd, pid);
  return TRUE;
}

/* accept4() makes a whole socket before it finds that nobody is there. */
static int
take_connection (const Listener *listener)
{
  return poll (&(struct pollfd){ listener->fd, POLLIN }, 1, 0) != 0
             ? accept4 (listener->fd, NULL, NULL, SOCK_CLOEXEC)
             : -1;
}

void
weft_markers_take_announcements (WeftMarkers *self)
{
  for (guint i = self->callers->len; i-- > 0;)
    if (hear (self, g_array_index (self->callers, int, i)))
      g_array_remove_index (self->callers, i);
  for (guint i = 0; i < self->listeners->len; i++)
    for (guint n_taken = 0; n_taken < MAX_ANNOUNCEMENTS; n_taken++)
      {
        const int connection = take_connection (self->listeners->pdata[i]);

        if (connection < 0)
          break;
        if (hear (self, connection))
          close (connection);
        else if (g_array_append_val (self->callers, connection)->len > MAX_CALLERS)
          g_array_remove_index (self->callers, 0);
      }
}

static Listener *
find_listener (const WeftMarkers *self, pid_t family)
{
  for (guint i = 0; i < self->listeners->len; i++)
    if (((Listener *) self->listeners->pdata[i])->family == family)
      return self->listeners->pdata[i];
  return NULL;
}

void
weft_markers_listen (WeftMarkers *self, pid_t family)
{
  Listener listener = { self, family };

  if (find_listener (self, family) != NULL || (listener.fd = weft_area_listen (family, listener.name)) < 0)
    return;
  g_ptr_array_add (self->listeners, g_memdup2 (&listener, sizeof listener));
  weft_orderer_add (self->context->orderer, &listener_ops, find_listener (self, family), listener.fd);
  if (self->calls != NULL)
    weft_call_source_add_listener (self->calls, listener.name);
}

void
weft_markers_end_family (WeftMarkers *self, pid_t family)
{
  Listener *listener = find_listener (self, family);

  if (listener == NULL)
    return;
  weft_markers_take_announcements (self);
  g_ptr_array_remove (self->listeners, listener);
}

void
weft_markers_release (WeftMarkers *self, pid_t pid)
{
  const WeftProcess *process = weft_tasks_find_process (self->context->tasks, pid);
  const Listener *listener = process != NULL ? find_listener (self, process->family) : NULL;

  for (guint i = 0; i < self->areas->len; i++)
    {
      WeftMarkerArea *area = self->areas->pdata[i];

      if (area->is_held && listener != NULL)
        memcpy (area->header->listener, listener->name, sizeof area->header->listener);
      area->is_held = FALSE;
    }
}

/* Returns 0, or why not. Until it has an area of its own, a child has its parent's. */
static int
take_found (WeftMarkers *self, const WeftProcess *process, int fd, Arrival arrival)
{
  const guint64 inode = weft_area_identify (fd);
  const WeftMarkerArea *known = find_area (self, inode);
  const Listener *listener = find_listener (self, process->family);
  WeftAreaHeader *header;

  if (inode == 0 || known != NULL)
    return known != NULL && known->pid == process->pid ? 0 : ENOENT;
  header = weft_area_map (fd);
  if (header == NULL)
    return errno;
  if (header->pid != weft_proc_own_tid (process->pid, process->pid))
    {
      weft_area_unmap (header);
      return ENOENT;
    }
  if (listener != NULL)
    memcpy (header->listener, listener->name, sizeof header->listener);
  add_area (self, header, fd, process->pid, arrival);
  return 0;
}

/* After an exec, the area that we have may be the earlier program's. */
static gboolean
has_announced (const WeftMarkers *self, const WeftProcess *process)
{
  for (guint i = 0; i < self->areas->len; i++)
    {
      const WeftMarkerArea *area = self->areas->pdata[i];

      if (area->pid == process->pid && area->taken_ns >= process->libweft.began_ns)
        return TRUE;
    }
  return FALSE;
}

static void
look (WeftMarkers *self, WeftProcess *process, Arrival arrival)
{
  const int fd = weft_area_find (process->pid);
  const int code = fd >= 0                         ? take_found (self, process, fd, arrival)
                   : has_announced (self, process) ? 0
                                                   : ENOENT;
  const gboolean is_final = code == EWOULDBLOCK || arrival == ARRIVAL_ATTACHED;

  if (fd >= 0)
    close (fd);
  process->libweft.n_looks = code == 0 || is_final ? MAX_LOOKS : process->libweft.n_looks + 1;
  if (code != 0 && process->libweft.n_looks == MAX_LOOKS)
    complain (self, process->pid, code);
}

void
weft_markers_attach (WeftMarkers *self)
{
  GHashTableIter iter;
  gpointer value;

  for (weft_tasks_iterate_processes (self->context->tasks, &iter);
       g_hash_table_iter_next (&iter, NULL, &value);)
    {
      WeftProcess *process = value;

      if (process->presence != WEFT_PRESENCE_JOINING)
        continue;
      weft_markers_listen (self, process->family);
      if (process->libweft.is_mapped)
        look (self, process, ARRIVAL_ATTACHED);
      else if (self->calls != NULL)
        weft_call_source_miss_library (self->calls, process);
    }
}

void
weft_markers_search (WeftMarkers *self, gint64 time_ns)
{
  GHashTableIter iter;
  gpointer value;

  for (weft_tasks_iterate_processes (self->context->tasks, &iter);
       g_hash_table_iter_next (&iter, NULL, &value);)
    {
      WeftProcess *process = value;

      if (!process->libweft.is_mapped || process->libweft.n_looks == MAX_LOOKS)
        continue;
      if (process->libweft.seen_ns == 0)
        process->libweft.seen_ns = time_ns;
      if (time_ns - process->libweft.seen_ns >= FIRST_LOOK_NS << process->libweft.n_looks)
        look (self, process, ARRIVAL_FOUND_LATE);
    }
}

#include "collect/engines/orderer.h"

#include <poll.h>

#include "trace/util/text.h"

typedef struct
{
  const WeftRingOps *ops;
  gpointer ring;
} Member;

typedef struct
{
  gint64 time_ns;
  guint member;
} Head;

struct WeftOrderer
{
  WeftAdvanceFunc advance;
  gpointer data;
  GArray *members;
  GArray *fds; /* struct pollfd: the caller's, then one for each member */
  GArray *heap;
  gint64 time_ns;
  guint64 n_records;
  guint64 n_late;
};

WeftOrderer *
weft_orderer_new (WeftAdvanceFunc advance, gpointer data)
{
  WeftOrderer *self = g_new0 (WeftOrderer, 1);

  self->advance = advance;
  self->data = data;
  self->members = g_array_new (FALSE, FALSE, sizeof (Member));
  self->fds = g_array_set_size (g_array_new (FALSE, TRUE, sizeof (struct pollfd)), 1);
  self->heap = g_array_new (FALSE, FALSE, sizeof (Head));
  return self;
}

void
weft_orderer_free (WeftOrderer *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->members);
  g_array_unref (self->fds);
  g_array_unref (self->heap);
  g_free (self);
}

void
weft_orderer_add (WeftOrderer *self, const WeftRingOps *ops, gpointer ring, int fd)
{
  const Member member = { ops, ring };
  const struct pollfd entry = { fd, POLLIN, 0 };

  g_array_append_val (self->members, member);
  g_array_append_val (self->fds, entry);
  g_array_set_size (self->heap, self->members->len);
}

void
weft_orderer_remove (WeftOrderer *self, gpointer ring)
{
  for (guint i = self->members->len; i-- > 0;)
    if (g_array_index (self->members, Member, i).ring == ring)
      {
        g_array_remove_index (self->members, i);
        g_array_remove_index (self->fds, i + 1);
      }
}

void
weft_orderer_wait (WeftOrderer *self, int fd, gint64 timeout_ns)
{
  struct pollfd *fds = &g_array_index (self->fds, struct pollfd, 0);
  const struct timespec timeout = { timeout_ns / WEFT_NS_PER_S, timeout_ns % WEFT_NS_PER_S };

  fds[0] = (struct pollfd){ fd, POLLIN, 0 };
  ppoll (fds, self->fds->len, &timeout, NULL);
  /* The event of a CPU that has gone offline may hang up for good. Its ring is then left to the timeout. */
  for (guint i = 1; i < self->fds->len; i++)
    if ((fds[i].revents & POLLHUP) != 0)
      fds[i].fd = -1;
}

gboolean
weft_orderer_is_filling (const WeftOrderer *self)
{
  for (guint i = 0; i < self->members->len; i++)
    {
      const Member *member = &g_array_index (self->members, Member, i);

      if (member->ops->is_filling != NULL && member->ops->is_filling (member->ring))
        return TRUE;
    }
  return FALSE;
}

static inline gboolean
is_before (Head a, Head b)
{
  return a.time_ns < b.time_ns || (a.time_ns == b.time_ns && a.member < b.member);
}

static inline void
sift_down (Head *heap, guint size, guint at)
{
  const Head moving = heap[at];

  for (guint child = 2 * at + 1; child < size; child = 2 * at + 1)
    {
      if (child + 1 < size && is_before (heap[child + 1], heap[child]))
        child++;
      if (!is_before (heap[child], moving))
        break;
      heap[at] = heap[child];
      at = child;
    }
  heap[at] = moving;
}

/* Takes the records of one ring that are not after @until_ns. Returns the time of the next. */
static inline gint64
take_run (WeftOrderer *self, Member member, gint64 time_ns, gint64 until_ns)
{
  do
    {
      if (G_UNLIKELY (time_ns < self->time_ns))
        self->n_late++;
      else
        self->time_ns = time_ns;
      self->n_records++;
      self->advance (self->data, self->time_ns);
      member.ops->consume (member.ring, self->time_ns);
      time_ns = member.ops->peek (member.ring);
    }
  while (time_ns <= until_ns);
  return time_ns;
}

void
weft_orderer_drain (WeftOrderer *self, gint64 watermark_ns)
{
  const Member *members = (const Member *) self->members->data;
  const guint size = self->members->len;
  Head *heap = (Head *) self->heap->data;

  for (guint i = 0; i < size; i++)
    heap[i] = (Head){ members[i].ops->peek (members[i].ring), i };
  for (guint i = size / 2; i-- > 0;)
    sift_down (heap, size, i);

  while (size > 0 && heap[0].time_ns <= watermark_ns)
    {
      gint64 until_ns = watermark_ns;

      for (guint child = 1; child < MIN (size, 3); child++)
        until_ns = MIN (until_ns, heap[child].time_ns - 1);
      heap[0].time_ns = take_run (self, members[heap[0].member], heap[0].time_ns, until_ns);
      sift_down (heap, size, 0);
    }

  for (guint i = 0; i < size; i++)
    if (members[i].ops->release != NULL)
      members[i].ops->release (members[i].ring);
  self->time_ns = MAX (self->time_ns, watermark_ns);
  self->advance (self->data, self->time_ns);
}

gint64
weft_orderer_time_ns (const WeftOrderer *self)
{
  return self->time_ns;
}

guint64
weft_orderer_n_records (const WeftOrderer *self)
{
  return self->n_records;
}

guint64
weft_orderer_n_late (const WeftOrderer *self)
{
  return self->n_late;
}

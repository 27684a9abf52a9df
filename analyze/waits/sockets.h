/* What the looks at the program's TCP sockets add up to. */
#pragma once

#include "analyze/stacks/shares.h"
#include "analyze/timeline/timeline.h"

typedef struct
{
  const char *name;
  GHashTable *pids;  /* the set of the selected processes that wait for it */
  double n_awaiting; /* requests without a reply, summed over the looks like the next three */
  double n_unheard;  /* those on connections that have never received anything */
  double n_held_back;
  double ages_ns; /* how long they had waited */
  gint64 longest_ns;
  double n_answered;
  int server_pid;          /* 0 unless it is on this machine */
  gboolean is_recorded;    /* that process, whatever the filter */
  const char *server_name; /* may be NULL */
} WeftPeerUse;

typedef struct
{
  const char *name;
  double n_queued;    /* connections that nobody has accepted, summed over the looks like the rest */
  double n_backed_up; /* looks that met any */
  double n_owed;      /* accepted ones that wait for an answer */
  double ages_ns;     /* how long those had waited */
} WeftListenerUse;

typedef struct
{
  GPtrArray *peers; /* in the order in which they were first seen */
  GPtrArray *listeners;
  GHashTable *peers_by_name;
  double n_looks; /* at least 1 */
  struct
  {
    double n_accepted, n_owed, ages_ns;
  } last; /* the connections of the selected processes at the last look */
} WeftSocketUses;

/* Returns: (transfer full): those in the range of @timeline; NULL with @error set on failure. */
WeftSocketUses *weft_socket_uses_new (const WeftTimeline *timeline, GError **error);
void weft_socket_uses_free (WeftSocketUses *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftSocketUses, weft_socket_uses_free)

/* The clients that wait for the program, at all its listeners. */
WeftListenerUse weft_socket_uses_clients (const WeftSocketUses *self);

/* A look meets a wait halfway through, on average. */
static inline double
weft_sockets_whole_wait_ns (double ages_ns, double n_sightings)
{
  return 2 * ages_ns / MAX (n_sightings, 1);
}

/* Whether the program's own requests wait in its socket for an acknowledgement. */
static inline gboolean
weft_peer_use_holds_back (const WeftPeerUse *self)
{
  return self->n_awaiting >= WEFT_SEVERAL && WEFT_IS (WEFT_MOST, self->n_held_back, self->n_awaiting);
}

/* How long a reply takes, where slow ones weigh more since more looks meet them. */
static inline gint64
weft_peer_use_latency_ns (const WeftPeerUse *self)
{
  return (gint64) MIN (weft_sockets_whole_wait_ns (self->ages_ns, self->n_awaiting),
                       (double) self->longest_ns);
}

/* What a wait watches, and whose turn it is on a connection. The BPF programs and the collector gather the
 * evidence in their own ways, and both judge it here. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define WEFT_MAX_WATCHED 16 /* descriptors that are looked at in one wait */

/* The bits of a wait's operation, from WEFT_OPERATION_SERVES_MANY up. */
typedef enum
{
  WEFT_WATCH_SERVES_MANY = 1,
  WEFT_WATCH_NOTHING = 2,
  WEFT_WATCH_AWAITS_REPLY = 4,
  WEFT_WATCH_ONLY_LISTENS = 8,
  WEFT_WATCH_TURN = WEFT_WATCH_AWAITS_REPLY | WEFT_WATCH_ONLY_LISTENS,
} WeftWatchFact;

typedef enum
{
  WEFT_WATCHED_UNKNOWN,
  WEFT_WATCHED_PLUMBING, /* no socket, or a socketpair */
  WEFT_WATCHED_LISTENER,
  WEFT_WATCHED_CONNECTION,
  WEFT_WATCHED_OTHER_SOCKET, /* netlink, or a datagram socket without a peer */
} WeftWatchedKind;

typedef struct
{
  __u64 socket; /* whatever identifies the latest; this and the next two go together */
  __s32 fd;
  bool wants_input;
  bool is_partial; /* some descriptor was not looked at, or not understood */
  bool has_descriptor;
  __u32 n_sockets;
  __u32 n_connections;
  __u32 n_listeners;
} WeftTally;

static inline void
weft_tally_add (WeftTally *self, WeftWatchedKind kind, __u64 socket, __s32 fd, bool wants_input)
{
  self->has_descriptor = true;
  if (kind == WEFT_WATCHED_UNKNOWN)
    self->is_partial = true;
  if (kind == WEFT_WATCHED_UNKNOWN || kind == WEFT_WATCHED_PLUMBING)
    return;
  /* A socket may be named once for reading and again for writing. */
  if (socket == self->socket)
    {
      self->wants_input |= wants_input;
      return;
    }
  self->socket = socket;
  self->fd = fd;
  self->wants_input = wants_input;
  self->n_sockets++;
  if (kind == WEFT_WATCHED_CONNECTION)
    self->n_connections++;
  else if (kind == WEFT_WATCHED_LISTENER)
    self->n_listeners++;
}

/* No further descriptor can change this. */
static inline bool
weft_tally_serves_many (const WeftTally *self)
{
  return self->n_sockets >= 2 && self->n_connections != 0;
}

static inline __u8
weft_tally_facts (const WeftTally *self)
{
  if (weft_tally_serves_many (self))
    return WEFT_WATCH_SERVES_MANY;
  return self->has_descriptor || self->is_partial ? 0 : WEFT_WATCH_NOTHING;
}

/* Whether the latest socket stands for the whole wait. */
static inline bool
weft_tally_has_file (const WeftTally *self)
{
  return !self->is_partial && self->n_sockets != 0
         && (self->n_listeners == self->n_sockets || (self->n_sockets == 1 && self->n_connections == 1));
}

/* An acknowledgement that comes later than this may be the answer to a keepalive. */
#define WEFT_MAX_ACK_DELAY_US 900000
/* What comes this soon after a request may only lead up to its reply, as TLS session tickets do. */
#define WEFT_PRELUDE_US 50000
#define WEFT_PRELUDE_ROUND_TRIPS 2

/* Of the data on a TCP connection. The kernel keeps these times in ticks, so they are often equal. */
typedef struct
{
  __u64 sent_ago_us;
  __u64 received_ago_us;
  __u64 round_trip_us;
  bool has_sent;
  bool has_received;
  bool is_unanswered; /* what was sent last is in flight, or was acknowledged without any data */
} WeftTcpHistory;

static inline __u8
weft_tcp_turn (const WeftTcpHistory *history)
{
  const __u64 prelude_us = WEFT_PRELUDE_US + WEFT_PRELUDE_ROUND_TRIPS * history->round_trip_us;

  if (!history->has_received)
    return history->has_sent ? WEFT_WATCH_AWAITS_REPLY : 0;
  if (history->sent_ago_us > history->received_ago_us)
    return history->sent_ago_us - history->received_ago_us > prelude_us ? WEFT_WATCH_ONLY_LISTENS : 0;
  return history->has_sent && (history->sent_ago_us < history->received_ago_us || history->is_unanswered)
             ? WEFT_WATCH_AWAITS_REPLY
             : 0;
}

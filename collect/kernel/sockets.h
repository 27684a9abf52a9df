/* Who is at the other end of a target's socket. The socket itself is never opened. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "collect/kernel/watch-rule.h"
#include "trace/record.h"

typedef struct WeftSockets WeftSockets;

typedef struct
{
  WeftSocketRole role;
  WeftWatchedKind kind;
} WeftSocketUse;

WeftSockets *weft_sockets_new (void);
void weft_sockets_free (WeftSockets *self);

/* Returns: (transfer full): as in "tcp 10.0.0.7:5432" or "unix /run/db.sock", or NULL where that is not known
 * yet. @link is the descriptor's path in /proc. */
char *weft_sockets_name (WeftSockets *self, pid_t pid, const char *link, guint64 inode, WeftSocketUse *use);
/* When the sockets that were too new to be named since the last call can be; 0 if there were none. */
gint64 weft_sockets_take_retry_ns (WeftSockets *self);
/* Returns WeftWatchFacts for a connection that it has named. */
guint weft_sockets_turn (const WeftSockets *self, guint64 inode, gboolean wants_input);
/* Returns: (transfer full): the name of an IP socket. Addresses are in network order; a @peer_port of 0 means
 * that it has no peer. */
char *weft_sockets_format_ip (const char *protocol, int family, const void *local, guint16 local_port,
                              const void *peer, guint16 peer_port);
/* Returns: (transfer full): the name of a unix socket that it or its peer has bound to @size bytes at
 * @address. */
char *weft_sockets_format_unix (const char *address, gsize size, guint64 inode);

/* The inode of the socket at the other end; 0 if it has none, or is no unix socket of our network namespace.
 */
guint64 weft_sockets_unix_peer (guint64 inode);
/* Whether a unix socket's address was chosen by a program, and not by the kernel's autobind. */
gboolean weft_sockets_is_chosen_address (const char *address, gsize size);
/* For a unix socket that has a peer. An accepted one shares the address of its listener. */
WeftSocketRole weft_sockets_unix_role (gboolean has_chosen_address, gboolean peer_has_chosen_address);
/* For a TCP connection of which nothing else is known. */
WeftSocketRole weft_sockets_role_by_ports (guint16 local_port, guint16 peer_port);

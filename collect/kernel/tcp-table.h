/* The state of all TCP sockets in a network namespace, from sock_diag. No socket is opened and no data read.
 */
#pragma once

#include <glib.h>
#include <linux/inet_diag.h>
#include <sys/types.h>

typedef struct
{
  struct inet_diag_sockid ends;
  guint8 family;
  guint8 is_listening;
  guint8 awaits_reply; /* it has sent since it last received, or is still connecting */
  guint8 owes_reply;   /* it has received since it last sent */
  guint8 holds_back;   /* less than a segment waits for the acknowledgement of the one before: Nagle's rule */
  guint32 inode;
  guint32 n_queued; /* this and the next are a listener's: connections that nobody has accepted */
  guint32 max_queued;
  guint32 sent_ago_ms;
  guint32 received_ago_ms;
  guint64 n_received; /* bytes */
} WeftTcpSocket;

/* Returns: (transfer full): the listening and connected WeftTcpSockets in the network namespace of the
 * calling thread; NULL if the kernel does not tell. If the inodes that are the keys of @wanted all listen, it
 * has only listeners. */
GArray *weft_tcp_table_read (GHashTable *wanted);

/* Returns WeftWatchFacts; none unless the connection between @ends is the socket @inode. */
guint weft_tcp_ask_turn (int family, const struct inet_diag_sockid *ends, guint64 inode,
                         gboolean wants_input);

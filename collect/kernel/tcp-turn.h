/* Asks the kernel whose turn it is on one TCP connection of our network namespace, as `ss -i` does. */
#pragma once

#include <glib.h>
#include <linux/inet_diag.h>

/* Returns WeftWatchFacts; none unless the connection between @ends is the socket @inode. */
guint weft_tcp_ask_turn (int family, const struct inet_diag_sockid *ends, guint64 inode,
                         gboolean wants_input);

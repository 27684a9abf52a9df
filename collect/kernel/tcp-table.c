#include "collect/kernel/tcp-table.h"

#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "collect/kernel/watch-rule.h"
#include "trace/util/paths.h"

/* <netinet/tcp.h> has these, but only half of tcp_info. */
#define STATE_ESTABLISHED 1
#define STATE_SYN_SENT 2
#define STATE_LISTEN 10
#define DUMP_BYTES (32u << 10) /* the most that the kernel puts into one message */
#define US_PER_MS G_GUINT64_CONSTANT (1000)

typedef struct
{
  struct nlmsghdr header;
  struct inet_diag_msg body;
  char attributes[1024];
} Reply;

typedef struct
{
  struct nlmsghdr header;
  struct inet_diag_req_v2 body;
} Request;

static Request
make_request (int family)
{
  return (Request){
    { .nlmsg_len = sizeof (Request), .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
    { .sdiag_family = family, .sdiag_protocol = IPPROTO_TCP, .idiag_ext = 1 << (INET_DIAG_INFO - 1) },
  };
}

static struct tcp_info
read_info (const char *attributes, gssize size)
{
  struct tcp_info info = { 0 };

  for (struct rtattr *item = (struct rtattr *) attributes; RTA_OK (item, size); item = RTA_NEXT (item, size))
    if (item->rta_type == INET_DIAG_INFO)
      memcpy (&info, RTA_DATA (item), MIN (sizeof info, RTA_PAYLOAD (item)));
  return info;
}

/* Returns the size of the attributes, or a negative number. */
static gssize
ask (int family, const struct inet_diag_sockid *ends, Reply *reply)
{
  Request request = make_request (family);
  const int netlink = socket (AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  gssize size = -1;

  if (netlink < 0)
    return -1;
  request.body.id = *ends;
  request.body.id.idiag_cookie[0] = request.body.id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
  if (send (netlink, &request, sizeof request, 0) >= 0)
    size = recv (netlink, reply, sizeof *reply, MSG_DONTWAIT) - (gssize) NLMSG_LENGTH (sizeof reply->body);
  close (netlink);
  return size >= 0 && reply->header.nlmsg_type == SOCK_DIAG_BY_FAMILY ? size : -1;
}

static guint
judge (const struct tcp_info *info)
{
  const guint64 received_ago_us = info->tcpi_last_data_recv * US_PER_MS;
  const guint64 acknowledged_ago_us = info->tcpi_last_ack_recv * US_PER_MS;

  return weft_tcp_turn (&(WeftTcpHistory){
      .sent_ago_us = info->tcpi_last_data_sent * US_PER_MS,
      .received_ago_us = received_ago_us,
      .round_trip_us = info->tcpi_rtt,
      .has_sent = info->tcpi_data_segs_out != 0,
      .has_received = info->tcpi_data_segs_in != 0,
      .is_unanswered = info->tcpi_unacked != 0
                       || (acknowledged_ago_us < received_ago_us
                           && received_ago_us - acknowledged_ago_us < WEFT_MAX_ACK_DELAY_US),
  });
}

guint
weft_tcp_ask_turn (int family, const struct inet_diag_sockid *ends, guint64 inode, gboolean wants_input)
{
  Reply reply;
  struct tcp_info info;
  const gssize size = ask (family, ends, &reply);

  if (size < 0 || reply.body.idiag_inode != inode)
    return 0;
  if (reply.body.idiag_state == STATE_SYN_SENT)
    return WEFT_WATCH_AWAITS_REPLY;
  info = read_info (reply.attributes, size);
  return wants_input ? judge (&info) : 0;
}

/* A client's next request often comes in the very tick of the last reply. */
static gboolean
owes_reply (const struct tcp_info *info)
{
  return info->tcpi_data_segs_in != 0
         && (info->tcpi_data_segs_out == 0 || info->tcpi_last_data_recv < info->tcpi_last_data_sent
             || (info->tcpi_last_data_recv == info->tcpi_last_data_sent
                 && judge (info) != WEFT_WATCH_AWAITS_REPLY));
}

static void
add_socket (GArray *sockets, struct nlmsghdr *header)
{
  const struct inet_diag_msg *body = NLMSG_DATA (header);
  const struct tcp_info info = read_info ((const char *) (body + 1),
                                          (gssize) header->nlmsg_len - (gssize) NLMSG_LENGTH (sizeof *body));
  WeftTcpSocket socket = { body->id, body->idiag_family, body->idiag_state == STATE_LISTEN,
                           .inode = body->idiag_inode };

  if (socket.is_listening)
    {
      socket.n_queued = body->idiag_rqueue;
      socket.max_queued = body->idiag_wqueue;
    }
  else if (body->idiag_state == STATE_ESTABLISHED)
    {
      socket.awaits_reply = judge (&info) == WEFT_WATCH_AWAITS_REPLY;
      socket.owes_reply = owes_reply (&info);
      socket.holds_back = info.tcpi_unacked == 1 && info.tcpi_notsent_bytes != 0
                          && info.tcpi_notsent_bytes < info.tcpi_snd_mss;
      socket.sent_ago_ms = info.tcpi_last_data_sent;
      socket.received_ago_ms = info.tcpi_last_data_recv;
      socket.n_received = info.tcpi_bytes_received;
    }
  if (socket.inode != 0)
    g_array_append_val (sockets, socket);
}

static gboolean
read_family (int netlink, int family, int state, GArray *sockets)
{
  Request request = make_request (family);
  g_autofree struct nlmsghdr *buffer = g_malloc (DUMP_BYTES);
  gssize size;

  request.header.nlmsg_flags |= NLM_F_DUMP;
  request.body.idiag_states = 1 << state;
  if (send (netlink, &request, sizeof request, 0) < 0)
    return FALSE;
  while ((size = recv (netlink, buffer, DUMP_BYTES, MSG_DONTWAIT)) > 0)
    for (struct nlmsghdr *header = buffer; NLMSG_OK (header, size); header = NLMSG_NEXT (header, size))
      {
        if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY)
          return header->nlmsg_type == NLMSG_DONE && *(const int *) NLMSG_DATA (header) == 0;
        add_socket (sockets, header);
      }
  return FALSE;
}

static gboolean
read_state (int netlink, int state, GArray *sockets)
{
  if (!read_family (netlink, AF_INET, state, sockets))
    return FALSE;
  read_family (netlink, AF_INET6, state, sockets);
  return TRUE;
}

GArray *
weft_tcp_table_read (GHashTable *wanted)
{
  g_auto (WeftFd) netlink = socket (AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  g_autoptr (GArray) sockets = g_array_new (FALSE, FALSE, sizeof (WeftTcpSocket));
  guint n_found = 0;

  if (netlink < 0 || !read_state (netlink, STATE_LISTEN, sockets))
    return NULL;
  for (guint i = 0; i < sockets->len; i++)
    n_found +=
        g_hash_table_contains (wanted, GUINT_TO_POINTER (g_array_index (sockets, WeftTcpSocket, i).inode));
  /* The kernel goes through its whole table of connections, which takes a millisecond even if it is empty. */
  if (n_found < g_hash_table_size (wanted) && !read_state (netlink, STATE_ESTABLISHED, sockets))
    return NULL;
  return g_steal_pointer (&sockets);
}

#include "collect/kernel/tcp-turn.h"

#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "collect/kernel/watch-rule.h"

/* <netinet/tcp.h> has it, but only half of tcp_info. */
#define STATE_SYN_SENT 2
#define US_PER_MS G_GUINT64_CONSTANT (1000)

typedef struct
{
  struct nlmsghdr header;
  struct inet_diag_msg body;
  char attributes[1024];
} Reply;

/* Returns the size of the attributes, or a negative number. */
static gssize
ask (int family, const struct inet_diag_sockid *ends, Reply *reply)
{
  struct
  {
    struct nlmsghdr header;
    struct inet_diag_req_v2 body;
  } request = {
    { .nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
    { .sdiag_family = family,
      .sdiag_protocol = IPPROTO_TCP,
      .idiag_ext = 1 << (INET_DIAG_INFO - 1),
      .id = *ends },
  };
  const int netlink = socket (AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  gssize size = -1;

  if (netlink < 0)
    return -1;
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
  struct tcp_info info = { 0 };
  gssize size = ask (family, ends, &reply);

  if (size < 0 || reply.body.idiag_inode != inode)
    return 0;
  if (reply.body.idiag_state == STATE_SYN_SENT)
    return WEFT_WATCH_AWAITS_REPLY;
  for (struct rtattr *item = (struct rtattr *) reply.attributes; RTA_OK (item, size);
       item = RTA_NEXT (item, size))
    if (item->rta_type == INET_DIAG_INFO)
      memcpy (&info, RTA_DATA (item), MIN (sizeof info, RTA_PAYLOAD (item)));
  return wants_input ? judge (&info) : 0;
}

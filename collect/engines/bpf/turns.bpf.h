/* Tells whether the program has sent on a socket since it last received from it. */
#pragma once

#include "collect/engines/bpf/describe.bpf.h"
#include "collect/engines/bpf/output.bpf.h"

#define SMOOTHED_RTT_SHIFT 3

static __always_inline __u64
ticks_to_us (__u32 n_ticks)
{
  return (__u64) n_ticks * shared.tick_us;
}

static __always_inline __u8
tcp_turn (struct tcp_sock *tcp)
{
  const __u32 sent = BPF_CORE_READ (tcp, lsndtime);
  const __u32 received = BPF_CORE_READ (tcp, inet_conn.icsk_ack.lrcvtime);
  const __u32 now = bpf_jiffies64 ();
  WeftTcpHistory history = {
    .sent_ago_us = ticks_to_us (now - sent),
    .received_ago_us = ticks_to_us (now - received),
    .round_trip_us = BPF_CORE_READ (tcp, srtt_us) >> SMOOTHED_RTT_SHIFT,
    .has_sent = BPF_CORE_READ (tcp, data_segs_out) != 0,
    .has_received = BPF_CORE_READ (tcp, data_segs_in) != 0,
  };

  /* snd_wl1 is where the peer's latest segment began, which is also where it ended if it held no data. */
  if (sent == received)
    history.is_unanswered =
        BPF_CORE_READ (tcp, snd_una) != BPF_CORE_READ (tcp, write_seq)
        || (BPF_CORE_READ (tcp, snd_wl1) == BPF_CORE_READ (tcp, rcv_nxt)
            && ticks_to_us (BPF_CORE_READ (tcp, rcv_tstamp) - sent) < WEFT_MAX_ACK_DELAY_US);
  return weft_tcp_turn (&history);
}

/* A unix socket keeps no history, but is charged for what it has sent until its peer has read that. */
static __always_inline __u8
unix_turn (struct sock *sock)
{
  int charge = 0;

  bpf_core_read (&charge, sizeof charge, &sock->sk_wmem_alloc);
  return charge > 1 ? WEFT_WATCH_AWAITS_REPLY : 0;
}

/* Returns WeftWatchFacts, which hold only if the socket turns out to be a client's. */
__noinline int
find_turn (__u64 sock_address, __u32 wants_input)
{
  struct sock *sock = (struct sock *) sock_address;
  const __u16 family = BPF_CORE_READ (sock, __sk_common.skc_family);

  if (family == FAMILY_UNIX)
    return wants_input ? unix_turn (sock) : 0;
  if ((family != FAMILY_INET && family != FAMILY_INET6) || BPF_CORE_READ (sock, sk_protocol) != PROTOCOL_TCP)
    return 0;
  if (BPF_CORE_READ (sock, __sk_common.skc_state) == TCP_SYN_SENT)
    return WEFT_WATCH_AWAITS_REPLY;
  return wants_input ? tcp_turn ((struct tcp_sock *) sock) : 0;
}

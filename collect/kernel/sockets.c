#include "collect/kernel/sockets.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/tcp-table.h"

/* The kernel walks all its connections to list them, so that may take only a small share of the time. */
#define LISTING_PAUSE_FACTOR 20
#define HEX_WORD_DIGITS 8
#define AUTOBIND_DIGITS 5
#define FIRST_EPHEMERAL_PORT 32768

typedef enum
{
  COLUMN_LOCAL = 1,
  COLUMN_PEER = 2,
  COLUMN_STATE = 3,
  COLUMN_INODE = 9,
  N_COLUMNS
} Column;

typedef struct
{
  const char *kernel_name;
  const char *table; /* in /proc/PID/net */
  const char *name;
  int family;
} Protocol;

static const Protocol protocols[] = {
  { "TCP", "tcp", "tcp", AF_INET },
  { "TCPv6", "tcp6", "tcp", AF_INET6 },
  { "UDP", "udp", "udp", AF_INET },
  { "UDPv6", "udp6", "udp", AF_INET6 },
};

typedef struct
{
  char *name;
  guint16 local_port;
  guint16 peer_port;
  gboolean is_listening;
  struct inet_diag_sockid ends;
} IpSocket;

typedef struct
{
  char *name; /* NULL if it is not bound */
  gboolean has_chosen_address;
  gboolean is_listening;
  guint32 peer; /* an inode; 0 also until the peer is accepted, and once it is closed */
  gboolean is_connected;
  gboolean has_unread_output;
} UnixSocket;

typedef struct
{
  GHashTable *sockets; /* inode -> IpSocket, as last listed */
  GHashTable *ports;   /* those of them that listen */
  gint64 next_ns;
} Listing;

struct WeftSockets
{
  Listing listings[G_N_ELEMENTS (protocols)];
  gint64 retry_ns;
};

static void
ip_socket_free (gpointer data)
{
  g_free (((IpSocket *) data)->name);
  g_free (data);
}

WeftSockets *
weft_sockets_new (void)
{
  WeftSockets *self = g_new0 (WeftSockets, 1);

  for (gsize i = 0; i < G_N_ELEMENTS (protocols); i++)
    {
      self->listings[i].sockets = g_hash_table_new_full (NULL, NULL, NULL, ip_socket_free);
      self->listings[i].ports = g_hash_table_new (NULL, NULL);
    }
  return self;
}

void
weft_sockets_free (WeftSockets *self)
{
  for (gsize i = 0; i < G_N_ELEMENTS (protocols); i++)
    {
      g_hash_table_unref (self->listings[i].sockets);
      g_hash_table_unref (self->listings[i].ports);
    }
  g_free (self);
}

char *
weft_sockets_format_ip (const char *protocol, int family, const void *local, guint16 local_port,
                        const void *peer, guint16 peer_port)
{
  const gboolean connected = peer_port != 0;
  const guint8 *address = connected ? peer : local;
  struct in6_addr wide;
  char text[INET6_ADDRSTRLEN];

  if (family == AF_INET6 && IN6_IS_ADDR_V4MAPPED (memcpy (&wide, address, sizeof wide)))
    {
      family = AF_INET;
      address += sizeof wide - sizeof (struct in_addr);
    }
  inet_ntop (family, address, text, sizeof text);
  return g_strdup_printf (family == AF_INET6 ? "%s %s[%s]:%u" : "%s %s%s:%u", protocol,
                          connected ? "" : "listening on ", text, connected ? peer_port : local_port);
}

char *
weft_sockets_format_unix (const char *address, gsize size, guint64 inode)
{
  const gboolean is_abstract = size > 0 && address[0] == '\0';

  if (size == 0)
    return g_strdup_printf ("unix socket:[%" G_GUINT64_FORMAT "]", inode);
  return g_strdup_printf ("unix %s%.*s", is_abstract ? "@" : "", (int) size - is_abstract,
                          address + is_abstract);
}

gboolean
weft_sockets_is_chosen_address (const char *address, gsize size)
{
  if (size != 1 + AUTOBIND_DIGITS || address[0] != '\0')
    return size > 0;
  for (gsize i = 1; i < size; i++)
    if (!g_ascii_isxdigit (address[i]))
      return TRUE;
  return FALSE;
}

WeftSocketRole
weft_sockets_unix_role (gboolean has_chosen_address, gboolean peer_has_chosen_address)
{
  if (has_chosen_address == peer_has_chosen_address)
    return WEFT_SOCKET_UNKNOWN;
  return has_chosen_address ? WEFT_SOCKET_ACCEPTED : WEFT_SOCKET_CONNECTED;
}

WeftSocketRole
weft_sockets_role_by_ports (guint16 local_port, guint16 peer_port)
{
  return peer_port != 0 && peer_port < FIRST_EPHEMERAL_PORT && local_port >= FIRST_EPHEMERAL_PORT
             ? WEFT_SOCKET_CONNECTED
             : WEFT_SOCKET_UNKNOWN;
}

/* Reads "0100007F:1F90": the address as 32-bit words in the machine's order, then the port. */
static guint16
parse_endpoint (const char *text, guint32 words[4])
{
  const char *port = strchr (text, ':');

  for (gsize i = 0; i < 4 && port != NULL && text + HEX_WORD_DIGITS <= port; i++, text += HEX_WORD_DIGITS)
    {
      char word[HEX_WORD_DIGITS + 1];

      g_strlcpy (word, text, sizeof word);
      words[i] = (guint32) g_ascii_strtoull (word, NULL, 16);
    }
  return port != NULL ? (guint16) g_ascii_strtoull (port + 1, NULL, 16) : 0;
}

static void
add_listed_socket (Listing *listing, const Protocol *protocol, char *line)
{
  const char *columns[N_COLUMNS];
  guint32 local[4] = { 0 };
  guint32 peer[4] = { 0 };
  IpSocket listed;
  guint64 inode;
  char *rest = NULL;

  for (guint i = 0; i < N_COLUMNS; i++)
    {
      columns[i] = strtok_r (i == 0 ? line : NULL, " ", &rest);
      if (columns[i] == NULL)
        return;
    }
  inode = g_ascii_strtoull (columns[COLUMN_INODE], NULL, 10);
  if (inode == 0)
    return;
  listed.local_port = parse_endpoint (columns[COLUMN_LOCAL], local);
  listed.peer_port = parse_endpoint (columns[COLUMN_PEER], peer);
  listed.is_listening = g_ascii_strtoull (columns[COLUMN_STATE], NULL, 16) == TCP_LISTEN;
  listed.name = weft_sockets_format_ip (protocol->name, protocol->family, local, listed.local_port, peer,
                                        listed.peer_port);
  listed.ends = (struct inet_diag_sockid){ htons (listed.local_port), htons (listed.peer_port) };
  memcpy (listed.ends.idiag_src, local, sizeof local);
  memcpy (listed.ends.idiag_dst, peer, sizeof peer);
  g_hash_table_insert (listing->sockets, GSIZE_TO_POINTER (inode), g_memdup2 (&listed, sizeof listed));
  if (listed.is_listening)
    g_hash_table_add (listing->ports, GUINT_TO_POINTER (listed.local_port));
}

static void
list_sockets (Listing *listing, const Protocol *protocol, pid_t pid)
{
  const gint64 begin_ns = weft_clock_read (CLOCK_THREAD_CPUTIME_ID);
  g_autofree char *path = g_strdup_printf ("/proc/%d/net/%s", pid, protocol->table);
  FILE *table = fopen (path, "re");
  char line[512];

  if (table == NULL)
    return;
  g_hash_table_remove_all (listing->sockets);
  g_hash_table_remove_all (listing->ports);
  while (fgets (line, sizeof line, table) != NULL)
    add_listed_socket (listing, protocol, line);
  (void) fclose (table);
  listing->next_ns =
      weft_now_ns () + LISTING_PAUSE_FACTOR * (weft_clock_read (CLOCK_THREAD_CPUTIME_ID) - begin_ns);
}

static WeftSocketRole
find_tcp_role (const Listing *listing, const IpSocket *listed)
{
  if (listed->is_listening)
    return WEFT_SOCKET_LISTENING;
  if (g_hash_table_contains (listing->ports, GUINT_TO_POINTER (listed->local_port)))
    return WEFT_SOCKET_ACCEPTED;
  if (g_hash_table_contains (listing->ports, GUINT_TO_POINTER (listed->peer_port)))
    return WEFT_SOCKET_CONNECTED;
  return weft_sockets_role_by_ports (listed->local_port, listed->peer_port);
}

static char *
name_ip_socket (WeftSockets *self, const Protocol *protocol, pid_t pid, guint64 inode, WeftSocketUse *use)
{
  Listing *listing = &self->listings[protocol - protocols];
  const gboolean is_new = !g_hash_table_contains (listing->sockets, GSIZE_TO_POINTER (inode));
  const IpSocket *listed;

  if (is_new && weft_now_ns () >= listing->next_ns)
    list_sockets (listing, protocol, pid);
  else if (is_new)
    self->retry_ns = MAX (self->retry_ns, listing->next_ns);
  listed = g_hash_table_lookup (listing->sockets, GSIZE_TO_POINTER (inode));
  if (listed == NULL)
    return NULL;
  if (g_str_equal (protocol->name, "tcp"))
    use->role = find_tcp_role (listing, listed);
  use->kind = listed->is_listening     ? WEFT_WATCHED_LISTENER
              : listed->peer_port != 0 ? WEFT_WATCHED_CONNECTION
                                       : WEFT_WATCHED_OTHER_SOCKET;
  return g_strdup (listed->name);
}

/* FALSE if the kernel does not know it. */
static gboolean
ask_unix_socket (int netlink, guint32 inode, UnixSocket *out)
{
  const struct
  {
    struct nlmsghdr header;
    struct unix_diag_req body;
  } request = {
    { .nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
    { .sdiag_family = AF_UNIX,
      .udiag_ino = inode,
      .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN,
      .udiag_cookie = { G_MAXUINT32, G_MAXUINT32 } },
  };
  struct
  {
    struct nlmsghdr header;
    struct unix_diag_msg body;
    char attributes[512];
  } reply;
  gssize size;

  if (send (netlink, &request, sizeof request, 0) < 0)
    return FALSE;
  size = recv (netlink, &reply, sizeof reply, MSG_DONTWAIT) - (gssize) NLMSG_LENGTH (sizeof reply.body);
  if (size < 0 || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
    return FALSE;
  out->is_listening = reply.body.udiag_state == TCP_LISTEN;
  for (struct rtattr *item = (struct rtattr *) reply.attributes; RTA_OK (item, size);
       item = RTA_NEXT (item, size))
    {
      const char *data = RTA_DATA (item);

      out->is_connected |= item->rta_type == UNIX_DIAG_PEER;
      if (item->rta_type == UNIX_DIAG_RQLEN)
        out->has_unread_output = ((const struct unix_diag_rqlen *) RTA_DATA (item))->udiag_wqueue != 0;
      if (item->rta_type == UNIX_DIAG_PEER)
        memcpy (&out->peer, data, sizeof out->peer);
      if (item->rta_type == UNIX_DIAG_NAME && out->name == NULL && RTA_PAYLOAD (item) > 0)
        {
          out->name = weft_sockets_format_unix (data, RTA_PAYLOAD (item), inode);
          out->has_chosen_address = weft_sockets_is_chosen_address (data, RTA_PAYLOAD (item));
        }
    }
  return TRUE;
}

static char *
name_unix_socket (guint64 inode, WeftSocketUse *use)
{
  const int netlink = socket (AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  UnixSocket own = { 0 };
  UnixSocket peer = { 0 };

  if (netlink >= 0)
    {
      if (ask_unix_socket (netlink, (guint32) inode, &own) && own.peer == 0)
        use->kind = own.is_listening   ? WEFT_WATCHED_LISTENER
                    : own.is_connected ? WEFT_WATCHED_UNKNOWN
                                       : WEFT_WATCHED_OTHER_SOCKET;
      if (own.is_listening)
        use->role = WEFT_SOCKET_LISTENING;
      else if (own.peer != 0 && ask_unix_socket (netlink, own.peer, &peer))
        {
          use->role = weft_sockets_unix_role (own.has_chosen_address, peer.has_chosen_address);
          use->kind = own.name != NULL || peer.name != NULL ? WEFT_WATCHED_CONNECTION : WEFT_WATCHED_PLUMBING;
        }
      close (netlink);
    }
  if (own.name == NULL)
    return peer.name != NULL ? peer.name : weft_sockets_format_unix (NULL, 0, inode);
  g_free (peer.name);
  return own.name;
}

char *
weft_sockets_name (WeftSockets *self, pid_t pid, const char *link, guint64 inode, WeftSocketUse *use)
{
  char kernel_name[32] = "";

  *use = (WeftSocketUse){ WEFT_SOCKET_UNKNOWN, WEFT_WATCHED_UNKNOWN };
  if (getxattr (link, "system.sockprotoname", kernel_name, sizeof kernel_name - 1) < 0)
    return NULL;
  if (g_str_has_prefix (kernel_name, "UNIX"))
    return name_unix_socket (inode, use);
  for (gsize i = 0; i < G_N_ELEMENTS (protocols); i++)
    if (strcmp (kernel_name, protocols[i].kernel_name) == 0)
      return name_ip_socket (self, &protocols[i], pid, inode, use);
  use->kind = WEFT_WATCHED_OTHER_SOCKET;
  return g_strdup_printf ("%s socket:[%" G_GUINT64_FORMAT "]", kernel_name, inode);
}

gint64
weft_sockets_take_retry_ns (WeftSockets *self)
{
  const gint64 retry_ns = self->retry_ns;

  self->retry_ns = 0;
  return retry_ns;
}

/* It has no name. */
static UnixSocket
look_at_unix_socket (guint64 inode)
{
  const int netlink = socket (AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  UnixSocket own = { 0 };

  if (netlink < 0)
    return own;
  ask_unix_socket (netlink, (guint32) inode, &own);
  close (netlink);
  g_clear_pointer (&own.name, g_free);
  return own;
}

guint64
weft_sockets_unix_peer (guint64 inode)
{
  return look_at_unix_socket (inode).peer;
}

/* A unix socket keeps no history: once its peer has read a request, nothing tells of that. */
static guint
ask_unix_turn (guint64 inode)
{
  return look_at_unix_socket (inode).has_unread_output ? WEFT_WATCH_AWAITS_REPLY : 0;
}

guint
weft_sockets_turn (const WeftSockets *self, guint64 inode, gboolean wants_input)
{
  for (gsize i = 0; i < G_N_ELEMENTS (protocols); i++)
    {
      const IpSocket *listed = g_hash_table_lookup (self->listings[i].sockets, GSIZE_TO_POINTER (inode));

      if (listed != NULL)
        return weft_tcp_ask_turn (protocols[i].family, &listed->ends, inode, wants_input);
    }
  return wants_input ? ask_unix_turn (inode) : 0;
}

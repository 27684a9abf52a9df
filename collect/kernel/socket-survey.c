#include "collect/kernel/socket-survey.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/socket-owners.h"
#include "collect/kernel/sockets.h"
#include "collect/kernel/tcp-table.h"
#include "trace/util/paths.h"
#include "trace/util/text.h"

#define OWN_NETWORK "/proc/thread-self/ns/net"
/* A crawler has any number of peers. */
#define MAX_PEERS 256
/* A connection that has been silent for longer is not worth the search for its server. */
#define IN_USE_MS 1000
/* Such a search goes through all the machine's processes, and may cost this share of one CPU. */
#define REST_PER_SEARCH 200

/* One that had no reply at the last look. */
typedef struct
{
  pid_t pid;
  WeftTcpSocket socket;
} Request;

struct WeftSocketSurveyor
{
  GHashTable *requests; /* inode -> Request */
  GHashTable *servers;  /* a listener's inode -> its pid, or 0 if none was found */
  gint64 next_search_ns;
};

typedef struct
{
  WeftSocketSurveyor *surveyor;
  WeftSocketSurvey *survey;
  GHashTable *owners;   /* inode -> pid */
  GHashTable *peers;    /* "PID NAME" -> WeftPeerSighting */
  GHashTable *requests; /* those of this look */
  GHashTable *served;   /* the names in the survey's servers */
} Look;

/* Of one network namespace, by port. */
typedef struct
{
  GHashTable *sockets;   /* the first WeftTcpSocket that listens there */
  GHashTable *sightings; /* the WeftListenerSighting, if a surveyed process does */
} Ports;

static GHashTable *
requests_new (void)
{
  return g_hash_table_new_full (NULL, NULL, NULL, g_free);
}

WeftSocketSurveyor *
weft_socket_surveyor_new (void)
{
  WeftSocketSurveyor *self = g_new (WeftSocketSurveyor, 1);

  *self = (WeftSocketSurveyor){ requests_new (), g_hash_table_new (NULL, NULL) };
  return self;
}

void
weft_socket_surveyor_free (WeftSocketSurveyor *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->requests);
  g_hash_table_unref (self->servers);
  g_free (self);
}

static void
peer_free (gpointer data)
{
  g_free (((WeftPeerSighting *) data)->name);
  g_free (data);
}

static void
listener_free (gpointer data)
{
  g_free (((WeftListenerSighting *) data)->name);
  g_free (data);
}

static void
server_free (gpointer data)
{
  g_free (((WeftServerSighting *) data)->name);
  g_free (data);
}

void
weft_socket_survey_free (WeftSocketSurvey *self)
{
  if (self == NULL)
    return;
  g_ptr_array_unref (self->peers);
  g_ptr_array_unref (self->listeners);
  g_ptr_array_unref (self->servers);
  g_free (self);
}

static char *
name_socket (const WeftTcpSocket *socket)
{
  return weft_sockets_format_ip ("tcp", socket->family, socket->ends.idiag_src,
                                 ntohs (socket->ends.idiag_sport), socket->ends.idiag_dst,
                                 ntohs (socket->ends.idiag_dport));
}

static pid_t
find_owner (const Look *self, const WeftTcpSocket *socket)
{
  return GPOINTER_TO_INT (g_hash_table_lookup (self->owners, GUINT_TO_POINTER (socket->inode)));
}

/* NULL once there are too many. */
static WeftPeerSighting *
find_peer (Look *self, pid_t pid, const WeftTcpSocket *socket)
{
  g_autofree char *name = name_socket (socket);
  g_autofree char *key = g_strdup_printf ("%d %s", pid, name);
  WeftPeerSighting *peer = g_hash_table_lookup (self->peers, key);

  if (peer != NULL || self->survey->peers->len == MAX_PEERS)
    return peer;
  peer = g_new (WeftPeerSighting, 1);
  *peer = (WeftPeerSighting){ pid, g_steal_pointer (&name) };
  g_hash_table_insert (self->peers, g_steal_pointer (&key), peer);
  g_ptr_array_add (self->survey->peers, peer);
  return peer;
}

/* A connection to any address of this machine is made from that same address, except within 127.0.0.0/8. */
static gboolean
is_to_this_machine (const WeftTcpSocket *socket)
{
  return memcmp (socket->ends.idiag_src, socket->ends.idiag_dst, sizeof socket->ends.idiag_src) == 0;
}

/* @listener is NULL if several listen on that port. */
static void
add_server (Look *self, const char *name, const WeftTcpSocket *listener)
{
  GHashTable *known = self->surveyor->servers;
  gpointer pid = NULL;
  WeftServerSighting server;
  WeftProcStat stat;

  if (listener == NULL || g_hash_table_contains (self->served, name))
    return;
  /* Searches are rationed, and none is needed where the program is its own server. */
  if (!g_hash_table_lookup_extended (self->owners, GUINT_TO_POINTER (listener->inode), NULL, &pid)
      && !g_hash_table_lookup_extended (known, GUINT_TO_POINTER (listener->inode), NULL, &pid)
      && weft_now_ns () >= self->surveyor->next_search_ns)
    {
      const gint64 began_ns = weft_clock_read (CLOCK_THREAD_CPUTIME_ID);

      pid = GINT_TO_POINTER (weft_socket_owners_find_listener (listener->inode));
      self->survey->search_ns += weft_clock_read (CLOCK_THREAD_CPUTIME_ID) - began_ns;
      self->surveyor->next_search_ns = weft_now_ns () + REST_PER_SEARCH * self->survey->search_ns;
      if (g_hash_table_size (known) == MAX_PEERS)
        g_hash_table_remove_all (known);
      g_hash_table_insert (known, GUINT_TO_POINTER (listener->inode), pid);
    }
  if (pid == NULL || !weft_proc_stat (GPOINTER_TO_INT (pid), GPOINTER_TO_INT (pid), &stat))
    return;
  server = (WeftServerSighting){ g_strdup (name), GPOINTER_TO_INT (pid) };
  memcpy (server.process, stat.name, sizeof server.process);
  g_hash_table_add (self->served, server.name);
  g_ptr_array_add (self->survey->servers, g_memdup2 (&server, sizeof server));
}

static void
add_client (Look *self, const Ports *ports, pid_t pid, const WeftTcpSocket *socket)
{
  const Request *earlier = g_hash_table_lookup (self->surveyor->requests, GUINT_TO_POINTER (socket->inode));
  WeftPeerSighting *peer;

  if (earlier != NULL && earlier->socket.n_received == socket->n_received)
    g_hash_table_remove (self->surveyor->requests, GUINT_TO_POINTER (socket->inode));
  if (is_to_this_machine (socket) && (socket->awaits_reply || socket->received_ago_ms < IN_USE_MS))
    {
      g_autofree char *name = name_socket (socket);

      add_server (self, name,
                  g_hash_table_lookup (ports->sockets, GUINT_TO_POINTER (socket->ends.idiag_dport)));
    }
  peer = socket->awaits_reply ? find_peer (self, pid, socket) : NULL;
  if (peer == NULL)
    return;
  peer->n_awaiting++;
  peer->n_unheard += socket->n_received == 0;
  peer->n_held_back += socket->holds_back;
  peer->awaited_ns += socket->sent_ago_ms * WEFT_NS_PER_MS;
  peer->longest_ns = MAX (peer->longest_ns, socket->sent_ago_ms * WEFT_NS_PER_MS);
  g_hash_table_insert (self->requests, GUINT_TO_POINTER (socket->inode),
                       g_memdup2 (&(Request){ pid, *socket }, sizeof (Request)));
}

static void
add_connection (Look *self, const Ports *ports, pid_t pid, const WeftTcpSocket *socket)
{
  gconstpointer port = GUINT_TO_POINTER (socket->ends.idiag_sport);
  WeftListenerSighting *listener = g_hash_table_lookup (ports->sightings, port);

  if (listener != NULL)
    listener->n_accepted++;
  if (listener != NULL && socket->owes_reply)
    {
      listener->n_owed++;
      listener->owed_ns += socket->received_ago_ms * WEFT_NS_PER_MS;
    }
  else if (!g_hash_table_contains (ports->sockets, port)
           && (g_hash_table_contains (ports->sockets, GUINT_TO_POINTER (socket->ends.idiag_dport))
               || weft_sockets_role_by_ports (ntohs (socket->ends.idiag_sport),
                                              ntohs (socket->ends.idiag_dport))
                      == WEFT_SOCKET_CONNECTED))
    add_client (self, ports, pid, socket);
}

/* Sockets that share a port, as with SO_REUSEPORT, count as one listener. */
static void
add_listener (Look *self, const Ports *ports, WeftTcpSocket *socket)
{
  gpointer port = GUINT_TO_POINTER (socket->ends.idiag_sport);
  WeftListenerSighting *listener = g_hash_table_lookup (ports->sightings, port);
  WeftTcpSocket *first =
      g_hash_table_contains (ports->sockets, port) ? g_hash_table_lookup (ports->sockets, port) : socket;

  /* Two addresses of one family may belong to two programs. */
  if (first != NULL && first->family == socket->family
      && memcmp (first->ends.idiag_src, socket->ends.idiag_src, sizeof first->ends.idiag_src) != 0)
    first = NULL;
  g_hash_table_insert (ports->sockets, port, first);
  if (find_owner (self, socket) == 0)
    return;
  if (listener == NULL)
    {
      listener = g_new (WeftListenerSighting, 1);
      *listener = (WeftListenerSighting){ find_owner (self, socket), name_socket (socket) };
      g_hash_table_insert (ports->sightings, port, listener);
      g_ptr_array_add (self->survey->listeners, listener);
    }
  listener->n_queued += socket->n_queued;
  listener->max_queued += socket->max_queued;
}

static void
add_table (Look *self, const GArray *table)
{
  g_autoptr (GHashTable) sockets = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) sightings = g_hash_table_new (NULL, NULL);
  const Ports ports = { sockets, sightings };
  WeftTcpSocket *const all = (WeftTcpSocket *) table->data;

  for (guint i = 0; i < table->len; i++)
    if (all[i].is_listening)
      add_listener (self, &ports, &all[i]);
  for (guint i = 0; i < table->len; i++)
    if (!all[i].is_listening && find_owner (self, &all[i]) != 0)
      add_connection (self, &ports, find_owner (self, &all[i]), &all[i]);
}

/* Reads the table of the namespace at @path, which may be that of the calling thread. */
static GArray *
read_table (const Look *self, const char *path, const struct stat *wanted)
{
  g_auto (WeftFd) own = open (OWN_NETWORK, O_RDONLY | O_CLOEXEC);
  g_auto (WeftFd) other = -1;
  struct stat info;
  GArray *table;

  if (fstat (own, &info) != 0)
    return NULL;
  if (info.st_ino == wanted->st_ino)
    return weft_tcp_table_read (self->owners);
  other = open (path, O_RDONLY | O_CLOEXEC);
  if (setns (other, CLONE_NEWNET) != 0)
    return NULL;
  table = weft_tcp_table_read (self->owners);
  setns (own, CLONE_NEWNET);
  return table;
}

static void
add_networks (Look *self, const GArray *pids)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < pids->len; i++)
    {
      const pid_t pid = g_array_index (pids, pid_t, i);
      g_autofree char *path = g_strdup_printf ("/proc/%d/ns/net", pid);
      g_autoptr (GArray) table = NULL;
      struct stat info;

      if (stat (path, &info) != 0 || !g_hash_table_add (seen, GSIZE_TO_POINTER (info.st_ino)))
        continue;
      table = read_table (self, path, &info);
      if (table != NULL)
        add_table (self, table);
      else
        self->survey->is_partial |= weft_proc_is_running (pid);
    }
}

/* The requests of the last look that are left have had data since, or their connection has ended. */
static void
count_answers (Look *self)
{
  GHashTableIter iter;
  gpointer value;

  g_hash_table_iter_init (&iter, self->surveyor->requests);
  while (g_hash_table_iter_next (&iter, NULL, &value))
    {
      const Request *request = value;
      WeftPeerSighting *peer = find_peer (self, request->pid, &request->socket);

      if (peer != NULL)
        peer->n_answered++;
    }
}

WeftSocketSurvey *
weft_socket_surveyor_look (WeftSocketSurveyor *self, const GArray *pids)
{
  WeftSocketSurvey *survey = g_new (WeftSocketSurvey, 1);
  g_autoptr (GArray) users = g_array_new (FALSE, FALSE, sizeof (pid_t));
  g_autoptr (GHashTable) owners = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) peers = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) served = g_hash_table_new (g_str_hash, g_str_equal);
  Look look = { self, survey, owners, peers, requests_new (), served };

  *survey = (WeftSocketSurvey){ g_ptr_array_new_with_free_func (peer_free),
                                g_ptr_array_new_with_free_func (listener_free),
                                g_ptr_array_new_with_free_func (server_free) };
  for (guint i = 0; i < pids->len; i++)
    if (weft_socket_owners_add (owners, g_array_index (pids, pid_t, i)))
      g_array_append_val (users, g_array_index (pids, pid_t, i));
  add_networks (&look, users);
  count_answers (&look);
  g_hash_table_unref (self->requests);
  self->requests = look.requests;
  return survey;
}

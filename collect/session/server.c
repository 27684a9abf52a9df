#include "collect/session/server.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "collect/kernel/clock.h"
#include "collect/session/access.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

#define MAX_CLIENTS 64
#define PATIENCE_S 5

typedef struct
{
  int fd;
  WeftCall call;
  gint64 deadline_ns;
  guint8 input[WEFT_MAX_REQUEST_BYTES];
  gsize n_read;
  GBytes *reply; /* NULL until there is one */
  gsize n_sent;
} Client;

struct WeftServer
{
  int listener;
  int epoll;
  const WeftServerOps *ops;
  gpointer data;
  GPtrArray *clients; /* the oldest first */
};

static void
close_passed_fds (Client *client)
{
  while (client->call.n_fds > 0)
    close (client->call.fds[--client->call.n_fds]);
}

static void
drop (WeftServer *self, Client *client)
{
  g_ptr_array_remove (self->clients, client);
  epoll_ctl (self->epoll, EPOLL_CTL_DEL, client->fd, NULL);
  close (client->fd);
  close_passed_fds (client);
  weft_request_clear (&client->call.request);
  g_bytes_unref (client->reply);
  g_free (client);
}

static gboolean
watch (const WeftServer *self, int operation, int fd, guint32 events, gpointer tag)
{
  return epoll_ctl (self->epoll, operation, fd, &(struct epoll_event){ events, { .ptr = tag } }) == 0;
}

WeftServer *
weft_server_new (int listener, int other_fd, const WeftServerOps *ops, gpointer data, GError **error)
{
  WeftServer *self = g_new0 (WeftServer, 1);

  *self = (WeftServer){ listener, epoll_create1 (EPOLL_CLOEXEC), ops, data, g_ptr_array_new () };
  if (self->epoll >= 0 && watch (self, EPOLL_CTL_ADD, listener, EPOLLIN, self)
      && watch (self, EPOLL_CTL_ADD, other_fd, EPOLLIN, NULL))
    return self;
  weft_fail_errno (error, "cannot wait for commands");
  weft_server_free (self);
  return NULL;
}

void
weft_server_free (WeftServer *self)
{
  if (self == NULL)
    return;
  while (self->clients->len > 0)
    drop (self, self->clients->pdata[0]);
  g_ptr_array_unref (self->clients);
  if (self->epoll >= 0)
    close (self->epoll);
  g_free (self);
}

int
weft_server_fd (const WeftServer *self)
{
  return self->epoll;
}

/* An error is short, so a socket that has not been written to takes it whole. */
static void
send_error (int fd, const GError *error)
{
  g_autoptr (GBytes) reply = weft_reply_encode_error (error);

  send (fd, g_bytes_get_data (reply, NULL), g_bytes_get_size (reply), MSG_NOSIGNAL);
}

static void
dismiss (WeftServer *self, Client *client, const char *reason)
{
  g_autoptr (GError) error = g_error_new_literal (WEFT_ERROR, WEFT_ERROR_FAILED, reason);

  if (client->reply == NULL)
    send_error (client->fd, error);
  drop (self, client);
}

static void
accept_client (WeftServer *self)
{
  const int fd = accept4 (self->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
  g_autoptr (GError) error = NULL;
  struct ucred peer;
  Client *client;

  if (fd < 0)
    return;
  if (!weft_access_peer (fd, &peer) || !self->ops->admit (self->data, &peer, &error))
    {
      if (error != NULL)
        send_error (fd, error);
      close (fd);
      return;
    }
  /* The oldest gives way, so that silent clients cannot shut out one that has something to say. */
  if (self->clients->len == MAX_CLIENTS)
    dismiss (self, self->clients->pdata[0], "the collector has too many connections; try again");
  client = g_new0 (Client, 1);
  client->fd = fd;
  client->call.peer = peer;
  client->deadline_ns = weft_now_ns () + PATIENCE_S * WEFT_NS_PER_S;
  g_ptr_array_add (self->clients, client);
  if (!watch (self, EPOLL_CTL_ADD, fd, EPOLLIN, client))
    drop (self, client);
}

static void
send_more (WeftServer *self, Client *client)
{
  gsize size;
  const guint8 *bytes = g_bytes_get_data (client->reply, &size);
  const ssize_t n = send (client->fd, bytes + client->n_sent, size - client->n_sent, MSG_NOSIGNAL);

  client->n_sent += (gsize) MAX (n, 0);
  if (client->n_sent == size || (n < 0 && errno != EAGAIN)
      || !watch (self, EPOLL_CTL_MOD, client->fd, EPOLLOUT, client))
    drop (self, client);
}

static ssize_t
receive (Client *client)
{
  union
  {
    struct cmsghdr header;
    char bytes[CMSG_SPACE (sizeof client->call.fds)];
  } control;
  struct iovec vector = { client->input + client->n_read, sizeof client->input - client->n_read };
  struct msghdr message = {
    .msg_iov = &vector, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control
  };
  const ssize_t n = recvmsg (client->fd, &message, MSG_CMSG_CLOEXEC);
  const struct cmsghdr *header = n >= 0 ? CMSG_FIRSTHDR (&message) : NULL;

  if (header == NULL || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS)
    return n;
  for (gsize at = 0; CMSG_LEN (at + sizeof (int)) <= header->cmsg_len; at += sizeof (int))
    {
      int fd;

      memcpy (&fd, CMSG_DATA (header) + at, sizeof fd);
      if (client->call.n_fds < WEFT_MAX_PARTS)
        client->call.fds[client->call.n_fds++] = fd;
      else
        close (fd);
    }
  return n;
}

static void
receive_more (WeftServer *self, Client *client)
{
  g_auto (GVariantDict) reply = G_VARIANT_DICT_INIT (NULL);
  g_autoptr (GError) error = NULL;
  const ssize_t n = receive (client);
  WeftParseResult result;

  if (n == 0 || (n < 0 && errno != EAGAIN))
    dismiss (self, client, "malformed message: it was cut short");
  if (n <= 0)
    return;
  client->n_read += (gsize) n;
  result = weft_request_parse (&client->call.request, client->input, client->n_read, &error);
  if (result == WEFT_PARSE_SHORT)
    return;
  if (result == WEFT_PARSE_DONE && self->ops->answer (self->data, &client->call, &reply, &error))
    client->reply = weft_reply_encode (&reply);
  else
    client->reply = weft_reply_encode_error (error);
  close_passed_fds (client);
  client->deadline_ns = weft_now_ns () + PATIENCE_S * WEFT_NS_PER_S;
  send_more (self, client);
}

static void
drop_slow_clients (WeftServer *self)
{
  const gint64 now_ns = weft_now_ns ();

  for (guint i = self->clients->len; i-- > 0;)
    if (((const Client *) self->clients->pdata[i])->deadline_ns < now_ns)
      dismiss (self, self->clients->pdata[i],
               "no whole request came within " G_STRINGIFY (PATIENCE_S) " seconds");
}

/* One event at a time, so that the rings are drained between any two; epoll takes them in turn. A client is
 * dropped only when nothing is pending, since it may be the collector that was slow. */
void
weft_server_step (WeftServer *self)
{
  struct epoll_event event;

  if (epoll_wait (self->epoll, &event, 1, 0) != 1)
    drop_slow_clients (self);
  else if (event.data.ptr == self)
    accept_client (self);
  else if (event.data.ptr != NULL && ((const Client *) event.data.ptr)->reply == NULL)
    receive_more (self, event.data.ptr);
  else if (event.data.ptr != NULL)
    send_more (self, event.data.ptr);
}

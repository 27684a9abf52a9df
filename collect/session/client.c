#include "collect/session/client.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "collect/session/access.h"
#include "collect/session/place.h"
#include "trace/util/error.h"
#include "trace/util/output.h"

/* Closing a recording of a large program takes many seconds of reading symbols. */
#define PATIENCE_S 120
#define READ_BYTES 65536

gboolean
weft_client_init (WeftClient *self, const char *text, GError **error)
{
  const char *variable = g_getenv ("WEFT_SESSION");
  const char *fallback = variable != NULL && *variable != '\0' ? variable : "default";
  g_autofree char *whole = g_strstrip (g_strdup (text != NULL ? text : fallback));
  char *slash = strchr (whole, '/');

  self->name = g_strdup (slash != NULL ? slash + 1 : whole);
  self->owner = WEFT_NO_ACCOUNT;
  if (slash == NULL)
    return weft_place_check_name (self->name, error);
  *slash = '\0';
  if (weft_place_check_name (self->name, NULL) && weft_account_parse (whole, &self->owner, NULL))
    return TRUE;
  *slash = '/';
  return weft_place_check_name (whole, error);
}

void
weft_client_clear (WeftClient *self)
{
  g_clear_pointer (&self->name, g_free);
}

static int
connect_to_collector (const WeftClient *self, GError **error)
{
  g_autoptr (GError) cause = NULL;
  uid_t uid;
  gid_t gid;
  int fd = weft_place_connect (self->owner != WEFT_NO_ACCOUNT ? self->owner : geteuid (), self->name, &cause);

  if (g_error_matches (cause, G_FILE_ERROR, G_FILE_ERROR_NOENT) && self->owner == WEFT_NO_ACCOUNT
      && geteuid () != 0)
    {
      g_clear_error (&cause);
      fd = weft_place_connect (0, self->name, &cause);
    }
  if (g_error_matches (cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
    weft_fail (error, WEFT_ERROR_FAILED, "no session \"%s\" is running; begin one with `weft start`%s",
               self->name,
               weft_sudo_caller (&uid, &gid) ? ", or leave out sudo if it was started without" : "");
  else if (fd < 0)
    g_propagate_error (error, g_steal_pointer (&cause));
  return fd;
}

/* A failure shows when the reply is read: a collector that refuses the caller says why before it hangs up. */
static void
send_frame (int fd, GBytes *frame, const int *fds)
{
  union
  {
    struct cmsghdr header;
    char bytes[CMSG_SPACE (sizeof (int[WEFT_MAX_PARTS]))];
  } control = { .bytes = { 0 } };
  struct iovec vector = { (void *) g_bytes_get_data (frame, NULL), g_bytes_get_size (frame) };
  struct msghdr message = { .msg_iov = &vector, .msg_iovlen = 1 };

  if (fds != NULL)
    {
      control.header.cmsg_len = CMSG_LEN (sizeof (int[WEFT_MAX_PARTS]));
      control.header.cmsg_level = SOL_SOCKET;
      control.header.cmsg_type = SCM_RIGHTS;
      memcpy (CMSG_DATA (&control.header), fds, sizeof (int[WEFT_MAX_PARTS]));
      message.msg_control = &control;
      message.msg_controllen = sizeof control;
    }
  TEMP_FAILURE_RETRY (sendmsg (fd, &message, MSG_NOSIGNAL));
}

GVariant *
weft_client_receive (const WeftClient *self, int fd, GError **error)
{
  g_autoptr (GByteArray) input = g_byte_array_new ();
  GVariant *reply = NULL;

  while (weft_reply_parse (&reply, input->data, input->len, error) == WEFT_PARSE_SHORT)
    {
      guint8 bytes[READ_BYTES];
      ssize_t n;

      if (TEMP_FAILURE_RETRY (poll (&(struct pollfd){ fd, POLLIN, 0 }, 1, PATIENCE_S * 1000)) == 0)
        {
          weft_fail (error, WEFT_ERROR_FAILED,
                     "session \"%s\" has not answered for %d s; see whether process %d is stopped",
                     self->name, PATIENCE_S, self->collector.pid);
          return NULL;
        }
      n = TEMP_FAILURE_RETRY (read (fd, bytes, sizeof bytes));
      if (n <= 0)
        {
          weft_fail (error, WEFT_ERROR_FAILED,
                     "session \"%s\" ended before it answered; `weft start` begins another", self->name);
          return NULL;
        }
      g_byte_array_append (input, bytes, (guint) n);
    }
  return reply;
}

GVariant *
weft_client_call (WeftClient *self, const WeftRequest *request, const int *fds, GError **error)
{
  WeftRequest whole = *request;
  g_autoptr (GBytes) frame = NULL;
  GVariant *reply;
  gid_t group;
  int fd;

  whole.client = getpid ();
  if (!weft_sudo_caller (&whole.sudo_caller, &group))
    whole.sudo_caller = 0;
  frame = weft_request_encode (&whole);
  if (g_bytes_get_size (frame) > WEFT_MAX_REQUEST_BYTES)
    {
      weft_fail (error, WEFT_ERROR_USAGE, "that is too much for one command; shorten it or split it");
      return NULL;
    }
  fd = connect_to_collector (self, error);
  if (fd < 0)
    return NULL;
  weft_access_peer (fd, &self->collector);
  send_frame (fd, frame, fds);
  reply = weft_client_receive (self, fd, error);
  close (fd);
  return reply;
}

gboolean
weft_client_tell (WeftClient *self, const WeftRequest *request, GError **error)
{
  g_autoptr (GVariant) reply = weft_client_call (self, request, NULL, error);

  return reply != NULL;
}

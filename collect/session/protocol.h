/* What a command and the background collector say to each other: one request and one reply to a connection.
 * Each is a frame: "WEFT", the version and the body's size as 32-bit numbers, and a GVariant. Nothing here
 * does any I/O. */
#pragma once

#include "collect/target/controls.h"

#define WEFT_FRAME_HEADER_BYTES 12
#define WEFT_MAX_REQUEST_BYTES (16u << 10)
#define WEFT_MAX_REPLY_BYTES (64u << 20)

/* To add one: a name here, and a row in the table of requests.c. */
typedef enum
{
  WEFT_REQUEST_STATUS,
  WEFT_REQUEST_LAUNCH, /* `number` is the client's held child, `text` its command */
  WEFT_REQUEST_ATTACH, /* a selection, and `controls` */
  WEFT_REQUEST_DETACH, /* a selection; an empty one means all */
  WEFT_REQUEST_CONTROL,
  WEFT_REQUEST_MARK,      /* `number` and `text` */
  WEFT_REQUEST_SNAPSHOT,  /* comes with a descriptor for each part */
  WEFT_REQUEST_SHUTDOWN,  /* changes nothing while there are targets, unless `now` */
  WEFT_REQUEST_SAMPLE,    /* `text` is a trigger, as for --sample */
  WEFT_REQUEST_EVENTS_ON, /* `text` is the provider, `number` its level; and `flags` */
  WEFT_REQUEST_EVENTS_OFF,
  WEFT_N_REQUESTS,
} WeftRequestType;

/* A selection is `pids` with a WeftReach in `number`, or the folder of a cgroup in `text`. */
typedef struct
{
  WeftRequestType type;
  pid_t client;      /* as it sees itself, which tells whether its ids mean the same to the collector */
  uid_t sudo_caller; /* or 0 */
  gboolean cross_session;
  gboolean now;
  int number;
  /* NULL stands for empty, but a parsed request has all three. */
  char *text;
  GArray *pids;     /* pid_t */
  GArray *controls; /* WeftControl */
  guint64 flags;
} WeftRequest;

void weft_request_clear (WeftRequest *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeftRequest, weft_request_clear)

typedef enum
{
  WEFT_PARSE_DONE,
  WEFT_PARSE_SHORT, /* more bytes may make it whole */
  WEFT_PARSE_FAILED,
} WeftParseResult;

/* Returns: (transfer full): a frame. */
GBytes *weft_request_encode (const WeftRequest *self);
/* Takes any bytes. @self starts zeroed, and is to be cleared whatever the result. */
WeftParseResult weft_request_parse (WeftRequest *self, const guint8 *bytes, gsize size, GError **error);

/* A reply is a dictionary ("a{sv}"). In that of a status, "processes" has this type: for each its pid, its
 * two counts and its threads; for each thread its id, its two counts and whether it is paused. */
#define WEFT_STATUS_PROCESSES_TYPE "a(iiia(iiib))"

/* Both return: (transfer full): a frame. The first empties @fields. */
GBytes *weft_reply_encode (GVariantDict *fields);
GBytes *weft_reply_encode_error (const GError *error);
/* Takes any bytes. A reply that holds an error fails with it. @fields: (out) (transfer full). */
WeftParseResult weft_reply_parse (GVariant **fields, const guint8 *bytes, gsize size, GError **error);

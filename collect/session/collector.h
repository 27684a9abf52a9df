/* The background collector: a recorder that takes its orders from a session's socket. */
#pragma once

#include "collect/recorder/recorder.h"

typedef struct WeftCollector WeftCollector;

typedef struct
{
  const char *name;
  gboolean is_paused;
  gboolean cross_session;
  gboolean no_report; /* for the client that shuts it down */
  gboolean redact;    /* for clients that draw */
  uid_t guest;        /* the account of --user, or WEFT_NO_ACCOUNT */
} WeftSessionSettings;

/* Takes the session's name, creates the recording, and blocks the signals that would end the process. Both
 * settings must outlive it, and the recording's name must be absolute. Fails with G_FILE_ERROR_EXIST when the
 * session is running. */
WeftCollector *weft_collector_new (const WeftSessionSettings *session, const WeftSettings *settings,
                                   GError **error);
void weft_collector_free (WeftCollector *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftCollector, weft_collector_free)

/* Records until a shutdown or a signal. After a failure it waits until it has told the owner. */
void weft_collector_run (WeftCollector *self);

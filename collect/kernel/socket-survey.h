/* One look at the TCP sockets of some processes: which peers owe them replies, and which clients they keep
 * waiting. An event loop never blocks on either, so its waits do not tell. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "collect/kernel/procfs.h"

typedef struct WeftSocketSurveyor WeftSocketSurveyor;

/* The connections that one process has made to one address. docs/format.md explains the numbers. */
typedef struct
{
  pid_t pid;
  char *name;
  guint n_awaiting;
  guint n_answered;
  guint n_unheard;
  guint n_held_back;
  gint64 awaited_ns;
  gint64 longest_ns;
} WeftPeerSighting;

typedef struct
{
  pid_t pid;
  char *name;
  guint n_queued;
  guint max_queued;
  guint n_owed;
  gint64 owed_ns;
  guint n_accepted;
} WeftListenerSighting;

/* The process that listens at a peer's address on this machine. */
typedef struct
{
  char *name;
  pid_t pid;
  char process[WEFT_TASK_NAME_BYTES];
} WeftServerSighting;

typedef struct
{
  GPtrArray *peers; /* those that owe a reply, or did so at the look before */
  GPtrArray *listeners;
  GPtrArray *servers;
  gboolean is_partial; /* some process has sockets that could not be looked at */
  gint64 search_ns;    /* the CPU time of searches for servers, which keep their own pace */
} WeftSocketSurvey;

WeftSocketSurveyor *weft_socket_surveyor_new (void);
void weft_socket_surveyor_free (WeftSocketSurveyor *self);

/* Takes time in proportion to the descriptors of @pids and the sockets of the machine, and enters their
 * network namespaces for a moment: call it on a thread of its own. Returns: (transfer full). */
WeftSocketSurvey *weft_socket_surveyor_look (WeftSocketSurveyor *self, const GArray *pids);
void weft_socket_survey_free (WeftSocketSurvey *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftSocketSurvey, weft_socket_survey_free)

/* What pg_stat_activity calls the word that a server process sets around each wait: a class in its top byte,
 * and an event's number in the rest. */
#pragma once

#include <glib.h>

#define WEFT_PG_FIRST_MAJOR 14
#define WEFT_PG_LAST_MAJOR 18
#define WEFT_PG_CLASS_SHIFT 24

typedef enum
{
  WEFT_PG_LWLOCK = 1,
  WEFT_PG_LOCK = 3,
  WEFT_PG_BUFFER_PIN,
  WEFT_PG_ACTIVITY,
  WEFT_PG_CLIENT,
  WEFT_PG_EXTENSION,
  WEFT_PG_IPC,
  WEFT_PG_TIMEOUT,
  WEFT_PG_IO,
  WEFT_PG_INJECTION_POINT,
  WEFT_PG_N_CLASSES,
} WeftPgClass;

typedef struct WeftPgNames WeftPgNames;

/* The major version in what version() returns; 0 unless that is a release from 14 to the last known. */
guint weft_pg_known_major (const char *version);

/* @locks and @lwlocks are the server's own tables. Each ends with NULL, and may be empty. With a @major of 0
 * only their events have names. */
WeftPgNames *weft_pg_names_new (guint major, const char *const *locks, const char *const *lwlocks);
void weft_pg_names_free (WeftPgNames *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftPgNames, weft_pg_names_free)

/* A wait's reason: "postgresql:Lock: tuple", or "postgresql:Lock" for an unknown number. NULL for no wait and
 * for an unknown class. */
const char *weft_pg_names_find (const WeftPgNames *self, guint32 word);

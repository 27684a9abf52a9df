/* Placeholders for the names in a recording, for pictures that are shown to others. */
#pragma once

#include <glib.h>

typedef struct WeftAliases WeftAliases;

typedef enum
{
  WEFT_NAME_THREAD, /* a recorded one */
  WEFT_NAME_TASK,   /* any other */
  WEFT_NAME_FUNCTION,
  WEFT_NAME_VARIABLE,
  WEFT_NAME_SOURCE,
  WEFT_NAME_MODULE,
  WEFT_NAME_PATH,
  WEFT_NAME_PEER,
  WEFT_NAME_CGROUP,
  WEFT_NAME_SERIES, /* of marks */
  WEFT_N_NAME_KINDS
} WeftNameKind;

WeftAliases *weft_aliases_new (void);
WeftAliases *weft_aliases_ref (WeftAliases *self);
void weft_aliases_unref (WeftAliases *self);

/* Returns: (transfer none): the placeholder for @name, the string with that @id. It says nothing about the
 * name, except that threads whose names differ only from their first digit on get placeholders that do so
 * too. Those are numbered in the order of the calls, and all others by @id. @name must outlive @self. */
const char *weft_aliases_get (WeftAliases *self, WeftNameKind kind, guint64 id, const char *name);
/* The name behind a placeholder that @self gave, or else @text itself. */
const char *weft_aliases_original (const WeftAliases *self, const char *text);

/* Returns: (transfer full): a sentence of the collector's without what it has in “quotes”. */
char *weft_aliases_strip_quotes (const char *sentence);

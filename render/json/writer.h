/* The pieces that every JSON output is made of. They are streamed, and the caller checks for write errors. */
#pragma once

#include <stdio.h>

#include "analyze/findings/diagnosis.h"

/* Returns: (transfer full): @text, which may be any bytes, as a JSON string. */
char *weft_json_quote (const char *text);
const char *weft_json_boolean (gboolean value);
/* Writes a member and a comma. @text may be NULL. */
void weft_json_write_member (FILE *out, const char *name, const char *text);
/* The member `state_ns`. */
void weft_json_write_states (FILE *out, const gint64 *state_ns);

/* A report that is being written. Names and frames recur, so each is quoted once. */
typedef struct
{
  FILE *out;
  const WeftWaits *waits;
  GHashTable *quoted; /* by the address of the text */
  GHashTable *frames; /* WeftFrame -> its JSON */
} WeftJson;

typedef void (*WeftJsonItemFunc) (WeftJson *self, gconstpointer item);

/* Returns: (transfer none): @text, which is NULL or outlives the report, as a JSON value. */
const char *weft_json_text (WeftJson *self, const char *text);
/* The members `stack_cut` and `stack`. */
void weft_json_write_stack (WeftJson *self, const WeftStack *stack);
/* Only the array. */
void weft_json_write_frames (WeftJson *self, const WeftStack *stack);
/* A comma and a member: of the report with an item to a line, or of an item and on its line. */
void weft_json_write_list (WeftJson *self, const char *name, const GPtrArray *items,
                           WeftJsonItemFunc write_item);
void weft_json_write_inner_list (WeftJson *self, const char *name, const GPtrArray *items,
                                 WeftJsonItemFunc write_item);

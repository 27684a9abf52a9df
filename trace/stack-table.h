/* The definitions of stacks, in about 32 bytes each: a program can bring millions. */
#pragma once

#include <glib.h>

typedef struct WeftStackTable WeftStackTable;

/* The stack @caller with one more frame. */
typedef struct
{
  guint32 id;
  guint32 caller;
  guint32 location;
  guint32 round; /* in which it was last used; it may wrap */
} WeftStackNode;

WeftStackTable *weft_stack_table_new (gboolean finds_ids);
void weft_stack_table_free (WeftStackTable *self);

/* Neither its id nor its frame and caller may be there yet. */
void weft_stack_table_add (WeftStackTable *self, const WeftStackNode *node);
guint weft_stack_table_count (const WeftStackTable *self);
/* These return NULL, or a node that lasts until the table next changes. */
WeftStackNode *weft_stack_table_find (const WeftStackTable *self, guint32 caller, guint32 location);
WeftStackNode *weft_stack_table_find_id (const WeftStackTable *self, guint32 id);
void weft_stack_table_drop_unused (WeftStackTable *self, guint32 since_round);

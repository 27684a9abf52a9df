/* The code objects of one process that have been on a stack: their names and lines. */
#pragma once

#include "collect/runtimes/cpython/shape.h"
#include "collect/runtimes/ops.h"

typedef struct
{
  guint64 key;
  char *name;
  char *file;
  guint first_line;
  gsize table_size;
  guint8 table[];
} WeftPyCode;

typedef struct WeftPyCodes WeftPyCodes;

WeftPyCodes *weft_py_codes_new (WeftRuntimeHost *host);
void weft_py_codes_free (WeftPyCodes *self);
/* FALSE if @copy is not that of a code object. It may drop codes that were added long ago. */
gboolean weft_py_codes_add (WeftPyCodes *self, guint64 key, const WeftPyCodeCopy *copy, gsize size);
/* Returns: (transfer none): NULL for one that is not known. */
const WeftPyCode *weft_py_codes_find (const WeftPyCodes *self, guint64 key);

/* The line of an instruction, at @place as a note has it; or 0. */
guint weft_py_code_line (const WeftPyCode *self, guint minor, guint place);
/* Returns: (transfer full): UTF-8, or NULL if it is no text. */
char *weft_py_text_decode (const WeftPyText *text);

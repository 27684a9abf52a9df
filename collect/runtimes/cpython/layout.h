/* What one CPython's file says about its structures. */
#pragma once

#include "collect/runtimes/cpython/shape.h"
#include "collect/symbols/image.h"

#define WEFT_PY_DESCRIPTION_BYTES 1024

/* Addresses are the ELF file's, until weft_py_layout_move(). */
typedef struct
{
  WeftPyShape shape;
  guint64 loop_start, loop_end; /* the function that runs Python code */
  guint16 thread_tid;           /* 0 where the thread state has none to rely on */
  guint16 frame_locals;
} WeftPyLayout;

/* The table's `examine`. Free the result with g_free(). */
gpointer weft_py_layout_examine (const WeftImage *image, const char *path, char **limit);
/* FALSE for a version that Weft does not know. @version is as in PY_VERSION_HEX. @runtime is the first
 * WEFT_PY_DESCRIPTION_BYTES of _PyRuntime, or NULL. */
gboolean weft_py_layout_init (WeftPyLayout *self, guint32 version, const guint8 *runtime);
void weft_py_layout_move (WeftPyLayout *self, guint64 bias);

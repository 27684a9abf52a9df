/* Names, fields and lines of HotSpot's classes. */
#pragma once

#include "collect/runtimes/hotspot/layout.h"

/* Numbers of one to five bytes each. */
typedef struct
{
  const WeftJvmLayout *layout;
  WeftPeek *peek;
  guint64 address;
  gboolean is_broken;
} WeftJvmStream;

guint32 weft_jvm_stream_next (WeftJvmStream *self);

typedef struct
{
  guint32 bytecode, line;
} WeftJvmLine;

typedef struct
{
  char *name; /* "shop.Till.post" */
  char *file; /* or NULL */
  guint code_size;
  GArray *lines; /* WeftJvmLines */
} WeftJvmMethod;

/* Returns: (transfer full): the method whose ConstMethod is at @body, or NULL. */
WeftJvmMethod *weft_jvm_method_new (const WeftJvmLayout *layout, WeftPeek *peek, guint64 body);
void weft_jvm_method_free (WeftJvmMethod *self);
/* 0 if it has none. */
guint weft_jvm_method_line (const WeftJvmMethod *self, guint bytecode);

/* Returns: (transfer full): the name as Java spells it, or NULL. */
char *weft_jvm_class_name (const WeftJvmLayout *layout, WeftPeek *peek, guint64 class);
/* The offset of a field that @class itself declares, or 0. */
guint weft_jvm_find_field (const WeftJvmLayout *layout, WeftPeek *peek, guint64 class, const char *name);

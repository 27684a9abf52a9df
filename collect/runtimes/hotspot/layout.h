/* All that the reader knows of one running HotSpot's structures. */
#pragma once

#include "collect/runtimes/hotspot/shape.h"
#include "collect/runtimes/hotspot/structs.h"

#define WEFT_JVM_FIRST_VERSION 11
#define WEFT_JVM_LAST_VERSION 25

/* Beside the shape are the offsets that only the collector needs. Those in the last group are 0 in a version
 * that lacks them. */
typedef struct
{
  WeftJvmShape shape;
  guint version;
  guint16 blob_name, place_bytes, place_pc, place_scope;
  guint16 body_flags, body_has_lines, class_pool, class_fields, symbol_length, symbol_text;
  guint16 java_name, string_value, string_coder, array_length;

  guint16 class_n_fields;
  guint16 thread_owner_id, thread_locks, locks_top, locks_first, monitor_stack_locker;
} WeftJvmLayout;

typedef enum
{
  WEFT_JVM_STARTING,
  WEFT_JVM_UNKNOWN,
  WEFT_JVM_KNOWN,
} WeftJvmStanding;

WeftJvmStanding weft_jvm_layout_learn (WeftJvmLayout *self, const WeftJvmStructs *structs, WeftPeek *peek);

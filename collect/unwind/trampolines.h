/* CPython gives each function a copy of one short piece of code, so that it has a frame. In 3.12 on x86-64
 * that code keeps no frame pointer, and only its bytes tell it from later versions that do. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "collect/unwind/unwind-rule.h"

typedef struct
{
  guint8 stride; /* from one copy to the next; 0 for any other code */
  guint8 lead;   /* bytes before the first instruction that moves the stack pointer */
} WeftTrampolines;

/* Looks at an anonymous mapping of a live process. */
WeftTrampolines weft_trampolines_find (pid_t pid, guint64 start, guint64 size);
/* @offset is from the start of that mapping. */
WeftUnwindRule weft_trampolines_rule (WeftTrampolines self, guint64 offset);

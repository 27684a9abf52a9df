/* The one sequence of packets in a Perfetto trace: it compresses them, and interns names and stacks. */
#pragma once

#include <stdio.h>

#include "render/exports/protobuf.h"
#include "trace/dictionary.h"
#include "trace/util/pftrace-fields.h"

typedef struct WeftPackets WeftPackets;

WeftPackets *weft_packets_new (FILE *out);
/* Writes what is left. */
void weft_packets_free (WeftPackets *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftPackets, weft_packets_free)

/* Takes @message, which becomes the packet's @field. @time_ns is negative where it has no time. */
void weft_packets_put (WeftPackets *self, gint64 time_ns, guint field, GByteArray *message);
/* Both return an id that later packets may use. */
guint weft_packets_intern_name (WeftPackets *self, const char *name);
guint weft_packets_intern_stack (WeftPackets *self, const WeftStack *stack);

/* Adds @text as a string, which must be UTF-8 whatever the traced program's bytes are. */
void weft_packets_put_text (GByteArray *message, guint field, const char *text);

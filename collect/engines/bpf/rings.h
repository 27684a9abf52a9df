/* The BPF programs' rings: one of events and one of payloads on each CPU. */
#pragma once

#include "collect/engines/bpf/programs.h"
#include "collect/engines/source.h"

typedef struct WeftBpfRings WeftBpfRings;
typedef struct WeftBpfRing WeftBpfRing;

/* @event lasts only for the call. @payloads is the ring that holds its payloads. */
typedef void (*WeftBpfEventFunc) (gpointer data, guint cpu, gint64 time_ns, const WeftBpfEvent *event,
                                  WeftBpfRing *payloads);

/* Adds the rings to the orderer. @context and @programs must outlive the result. */
WeftBpfRings *weft_bpf_rings_new (WeftSourceContext *context, WeftBpfPrograms *programs,
                                  WeftBpfEventFunc deliver, gpointer data, GError **error);
void weft_bpf_rings_free (WeftBpfRings *self);

/* The next payload of the event that is being delivered, followed by @size bytes, or NULL. It lasts as long
 * as the event. */
const WeftBpfPayload *weft_bpf_ring_next_payload (WeftBpfRing *payloads, gsize *size);

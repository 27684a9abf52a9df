#include "collect/target/kernel-stacks.h"

#include <string.h>

#define RECENT_BITS 12

/* Spares a frame that was seen before its four look-ups. */
typedef struct
{
  guint64 address;
  guint32 caller;
  guint32 stack;
  gboolean is_scheduler;
} RecentFrame;

struct WeftKernelStacks
{
  WeftWriter *writer;
  WeftDefinitions *definitions;
  WeftKernelNameFunc name;
  gpointer data;
  RecentFrame recent[1 << RECENT_BITS];
};

WeftKernelStacks *
weft_kernel_stacks_new (WeftWriter *writer, WeftDefinitions *definitions, WeftKernelNameFunc name,
                        gpointer data)
{
  WeftKernelStacks *self = g_new0 (WeftKernelStacks, 1);

  self->writer = writer;
  self->definitions = definitions;
  self->name = name;
  self->data = data;
  return self;
}

static guint32
locate (const WeftKernelStacks *self, const char *function)
{
  const guint32 module = weft_definitions_module (self->definitions, WEFT_KERNEL_MODULE, NULL);
  const guint32 name = weft_definitions_string (self->definitions, function);
  gboolean is_new;
  const guint32 location = weft_definitions_location (self->definitions, module, name, FALSE, &is_new);

  if (is_new)
    weft_writer_put (self->writer, &(WeftRecord){ WEFT_RECORD_SYMBOL, .symbol = { location, .name = name } });
  return location;
}

static RecentFrame
make_frame (const WeftKernelStacks *self, guint32 caller, guint64 address)
{
  const char *function = self->name (self->data, address);
  RecentFrame frame = { address, caller, caller, g_strcmp0 (function, "__schedule") == 0 };

  if (function != NULL)
    frame.stack = weft_definitions_stack (self->definitions, caller, locate (self, function));
  return frame;
}

guint32
weft_kernel_stacks_intern (WeftKernelStacks *self, const guint64 *addresses, gsize depth, gboolean sleeps)
{
  guint32 stack = WEFT_STACK_NONE;

  for (gsize i = depth; i-- > 0;)
    {
      /* A return address may lie past the end of its function. */
      const guint64 address = addresses[i] - (i > 0);
      const guint64 hash = (address ^ (guint64) stack << 32) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15);
      RecentFrame *frame = &self->recent[hash >> (64 - RECENT_BITS)];

      if (frame->address != address || frame->caller != stack)
        *frame = make_frame (self, stack, address);
      if (sleeps && frame->is_scheduler)
        break;
      stack = frame->stack;
    }
  return stack;
}

void
weft_kernel_stacks_after_sweep (WeftKernelStacks *self)
{
  memset (self->recent, 0, sizeof self->recent);
}

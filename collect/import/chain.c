#include "collect/import/chain.h"

#include <string.h>

#include "collect/kernel/kernel-chain.h"
#include "collect/kernel/syscalls.h"

#define KERNEL_ADDRESS_BIT (G_GUINT64_CONSTANT (1) << 63)
/* The chains of waits and wake-ups pass through some hundreds of functions. */
#define MAX_CACHED_FUNCTIONS 4096

/* A wake-up beneath one of these is not the work of the current task. */
static const char *const interrupt_prefixes[] = {
  "asm_sysvec_",          "asm_common_interrupt", "do_IRQ",
  "gic_handle_irq",       "handle_irq_event",     "hrtimer_interrupt",
  "__hrtimer_run_queues", "call_timer_fn",        "__do_softirq",
  "handle_softirqs",      "__softirqentry",       "irq_work_run",
  "sched_ttwu_pending",
};

typedef struct
{
  WeftKernelChain clue;
  gboolean is_interrupt;
} KernelFrame;

struct WeftChain
{
  WeftWriter *writer;
  WeftDefinitions *definitions;
  GHashTable *kernel_frames; /* function -> KernelFrame */
  GByteArray *weights;       /* by location: the frames that it counts as */
  GHashTable *stacks;        /* the ids of those that events have had */
  guint64 n_frames;          /* in those, by weight */
  WeftKernelChain kernel;
  WeftContext context;
  gboolean is_cut;
  guint depth;
  guint32 locations[WEFT_MAX_STACK_DEPTH - 1];
};

WeftChain *
weft_chain_new (WeftWriter *writer, WeftDefinitions *definitions)
{
  WeftChain *self = g_new0 (WeftChain, 1);

  self->writer = writer;
  self->definitions = definitions;
  self->kernel_frames = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  self->weights = g_byte_array_new ();
  self->stacks = g_hash_table_new (NULL, NULL);
  self->kernel.call = WEFT_CALL_UNKNOWN;
  return self;
}

void
weft_chain_free (WeftChain *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->kernel_frames);
  g_byte_array_unref (self->weights);
  g_hash_table_unref (self->stacks);
  g_free (self);
}

static const KernelFrame *
find_kernel_frame (WeftChain *self, const char *function)
{
  KernelFrame *frame = g_hash_table_lookup (self->kernel_frames, function);

  if (frame != NULL)
    return frame;
  if (g_hash_table_size (self->kernel_frames) == MAX_CACHED_FUNCTIONS)
    g_hash_table_remove_all (self->kernel_frames);
  frame = g_new0 (KernelFrame, 1);
  frame->clue = weft_kernel_chain_of_function (function);
  for (gsize i = 0; i < G_N_ELEMENTS (interrupt_prefixes); i++)
    frame->is_interrupt |= g_str_has_prefix (function, interrupt_prefixes[i]);
  g_hash_table_insert (self->kernel_frames, g_strdup (function), frame);
  return frame;
}

static void
add_kernel_frame (WeftChain *self, const char *function)
{
  const KernelFrame *frame = find_kernel_frame (self, function);

  if (frame->clue.call != WEFT_CALL_UNKNOWN)
    self->kernel.call = frame->clue.call;
  if (frame->clue.file_type != WEFT_FILE_UNKNOWN)
    self->kernel.file_type = frame->clue.file_type;
  if (self->context != WEFT_CONTEXT_INTERRUPT)
    self->context = frame->is_interrupt ? WEFT_CONTEXT_INTERRUPT : WEFT_CONTEXT_TASK;
}

static void
add_user_frame (WeftChain *self, const WeftLine *frame)
{
  const guint32 module = weft_definitions_module (self->definitions, frame->text, NULL);
  gboolean is_new;
  const guint32 location =
      weft_definitions_location (self->definitions, module, frame->number, FALSE, &is_new);

  if (is_new)
    {
      const gsize n_bytes = strlen (frame->text) + (frame->name != NULL ? strlen (frame->name) : 0);

      g_byte_array_set_size (self->weights, location + 1);
      self->weights->data[location] = (guint8) (1 + n_bytes / WEFT_NAME_BYTES_PER_FRAME);
    }
  if (is_new && frame->name != NULL)
    {
      const guint32 name = weft_definitions_string (self->definitions, frame->name);

      weft_writer_put (self->writer,
                       &(WeftRecord){ WEFT_RECORD_SYMBOL, .symbol = { location, .name = name } });
    }
  self->locations[self->depth++] = location;
}

void
weft_chain_add (WeftChain *self, const WeftLine *frame)
{
  if ((frame->number & KERNEL_ADDRESS_BIT) != 0 || g_str_has_prefix (frame->text, "[kernel."))
    {
      if (frame->name != NULL && self->depth == 0)
        add_kernel_frame (self, frame->name);
    }
  /* Without frame pointers, perf walks on into addresses that are not code. */
  else if (self->depth == G_N_ELEMENTS (self->locations) || strcmp (frame->text, "[unknown]") == 0)
    self->is_cut = self->depth > 0;
  else if (!self->is_cut && strcmp (frame->text, "inlined") != 0)
    add_user_frame (self, frame);
}

guint64
weft_chain_n_frames (const WeftChain *self)
{
  return self->n_frames;
}

WeftChainFacts
weft_chain_take (WeftChain *self)
{
  const int call = self->kernel.call;
  WeftChainFacts facts = { self->is_cut ? WEFT_STACK_CUT : WEFT_STACK_NONE, .context = self->context };
  guint weight = 0;

  while (self->depth > 0)
    {
      const guint32 location = self->locations[--self->depth];

      facts.stack = weft_definitions_stack (self->definitions, facts.stack, location);
      weight += self->weights->data[location];
    }
  if (weight > 0 && g_hash_table_add (self->stacks, GUINT_TO_POINTER (facts.stack)))
    self->n_frames += weight;
  if (call != WEFT_CALL_UNKNOWN)
    facts.syscall = weft_definitions_string (
        self->definitions, call == WEFT_CALL_NONE ? WEFT_SYSCALL_PAGE_FAULT : weft_syscall_name (call));
  if (self->kernel.file_type != WEFT_FILE_UNKNOWN)
    facts.file = weft_definitions_file (self->definitions, self->kernel.file_type, NULL, 0, 0);
  self->kernel = (WeftKernelChain){ .call = WEFT_CALL_UNKNOWN };
  self->context = WEFT_CONTEXT_UNKNOWN;
  self->is_cut = FALSE;
  return facts;
}

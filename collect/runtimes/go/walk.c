#include "collect/runtimes/go/walk.h"

#include <string.h>

#define WORD sizeof (guint64)
#define WAIT_DEPTH 4 /* the runtime's function that knows the object is among this many innermost */
#define SELECT_N_SENDS 3
#define MAX_SELECT_CASES 65536
#define MAX_BYTES_ABOVE_FIRST_FRAME 256
#define INJECTED_BYTES 16

static guint64
word_at (const WeftStackCopy *copy, guint64 address)
{
  guint64 value = 0;

  if (copy->size >= WORD && address - copy->address <= copy->size - WORD)
    memcpy (&value, copy->bytes + (address - copy->address), WORD);
  return value;
}

/* A function that needs an argument after a call keeps it in its caller's frame, at @arguments. A select has
 * its sends first, and each case begins with its channel. */
static void
note_wait (const char *function, const WeftStackCopy *copy, guint64 arguments, WeftGoStack *out)
{
  static const char *const functions[] = {
    [WEFT_GO_SEMAPHORE] = "runtime.semacquire1",
    [WEFT_GO_SEND] = "runtime.chansend",
    [WEFT_GO_RECEIVE] = "runtime.chanrecv",
  };
  const guint64 first = word_at (copy, arguments);

  for (WeftGoWait wait = WEFT_GO_SEMAPHORE; wait <= WEFT_GO_RECEIVE; wait++)
    if (strcmp (function, functions[wait]) == 0)
      {
        out->wait = wait;
        out->object = first;
      }
  if (strcmp (function, "runtime.selectgo") != 0)
    return;
  for (guint64 i = 0, n_sends = word_at (copy, arguments + SELECT_N_SENDS * WORD);
       n_sends <= MAX_SELECT_CASES && i < n_sends && out->object == 0; i++)
    out->object = word_at (copy, first + 2 * WORD * i);
  out->wait = out->object != 0 ? WEFT_GO_SEND : WEFT_GO_OTHER;
}

gboolean
weft_go_walk (const WeftGoLayout *layout, const WeftGoContext *context, WeftGoStack *out)
{
  const WeftStackCopy *copy = &context->copy;
  WeftBacktrace *backtrace = &out->backtrace;
  gboolean is_interrupted = FALSE;
  guint64 pc = context->pc;
  guint64 sp = context->sp;
  guint64 link = context->link;

  backtrace->depth = 0;
  backtrace->cut = out->is_parked = FALSE;
  out->wait = WEFT_GO_OTHER;
  out->object = 0;
  if (sp - copy->address >= copy->size)
    return FALSE;
  for (guint depth = 0; depth < WEFT_MAX_STACK_DEPTH; depth++)
    {
      WeftGoFunction function;
      guint64 address = pc - context->bias;
      guint64 slot;
      gint32 size;

      /* A goroutine that has not started stands at the entry. */
      if (!weft_go_table_find (layout->table, address, &function)
          || (address == function.entry && depth > 0 && !function.is_stand_in))
        return FALSE;
      size = weft_go_table_frame_size (layout->table, &function, address);
      address -= !is_interrupted && (address != function.entry || function.is_stand_in);
      if (size < 0)
        return FALSE;
      if (context->keeps_wrappers || depth == 0
          || !weft_go_table_only_wraps (layout->table, &function, address))
        backtrace->addresses[backtrace->depth++] = address + context->bias;
      if (function.is_outermost)
        return context->top - sp <= MAX_BYTES_ABOVE_FIRST_FRAME;

      slot = layout->has_link_register ? sp : sp + (guint) size;
      sp += (guint) size + (layout->has_link_register ? 0 : WORD);
      if (sp > context->top)
        return FALSE;
      if (function.moves_sp || slot + WORD - copy->address > copy->size
          || (layout->has_link_register && size == 0 && link == 0))
        break;
      out->is_parked |= depth == 0 && strcmp (function.name, "runtime.gopark") == 0;
      if (out->is_parked && depth < WAIT_DEPTH)
        note_wait (function.name, copy, sp + (layout->has_link_register ? WORD : 0), out);
      pc = layout->has_link_register && size == 0 ? link : word_at (copy, slot);
      is_interrupted = weft_go_function_is_injected (&function);
      link = is_interrupted && layout->has_link_register ? word_at (copy, sp) : 0;
      sp += is_interrupted && layout->has_link_register ? INJECTED_BYTES : 0;
    }
  backtrace->cut = TRUE;
  return TRUE;
}

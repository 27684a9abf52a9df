/* Finds in the stack what a step lacks: mostly the frame pointer, where /proc gave only pc and sp.
 *
 * The function's prologue says where its frame record is, unless alloca or pushed arguments have moved sp
 * since. Then the record lies further up, beyond memory that may still hold the records of calls long
 * returned. Such a stale chain joins the live one at a call that led to another function than the chain
 * claims, or passes through the function itself. */
#include "collect/unwind/walk.h"

typedef struct
{
  const WeftModule *module; /* NULL when the bounds are not known */
  WeftCodeRange code;
} Function;

/* What the instruction before a return address says about the frame beneath it. */
typedef enum
{
  LINK_NO_CALL,
  LINK_OTHER, /* it calls another function, which could have gone on by tail calls that we cannot follow */
  LINK_POSSIBLE,
  LINK_CERTAIN,
} Link;

typedef struct
{
  Link first;
  Link weakest;
  gboolean meets_itself;
  WeftStep end;
} Chain;

static Function
function_of (const WeftWalk *walk)
{
  const WeftModule *module = walk->region != NULL ? walk->region->module : NULL;
  Function function = { 0 };

  if (module != NULL && module->cfi != NULL
      && weft_cfi_function (module->cfi, weft_walk_offset (walk), &function.code))
    function.module = module;
  return function;
}

static Link
judge_link (const WeftWalk *caller, const Function *callee)
{
  const WeftModule *module = caller->region->module;
  const guint64 return_offset = weft_walk_offset (caller) + 1;
  WeftCodeRange called;
  WeftCallKind call;
  guint64 target;

  if (module == NULL || module->image == NULL || caller->is_interrupted
      || weft_code_is_signal_return (module->image, return_offset))
    return LINK_POSSIBLE;
  call = weft_code_call_before (module->image, return_offset, &target);
  if (call == WEFT_CALL_NONE)
    return LINK_NO_CALL;
  if (call == WEFT_CALL_INDIRECT || callee->module == NULL)
    return LINK_POSSIBLE;
  if (module != callee->module)
    return LINK_OTHER;
  if (target == callee->code.start)
    return LINK_CERTAIN;
  return weft_cfi_function (module->cfi, target, &called)
                 && weft_code_jumps_into (module->image, called, callee->code)
             ? LINK_POSSIBLE
             : LINK_OTHER;
}

/* Walks on from @start as if its frame pointer were @fp. */
static Chain
follow_chain (const WeftWalk *start, const Function *function, guint64 fp)
{
  Chain chain = { LINK_NO_CALL, LINK_CERTAIN };
  Function callee = *function;
  WeftWalk walk = *start;

  weft_registers_set (&walk.registers, WEFT_REGISTER_FP, fp);
  for (guint depth = 0; depth < WEFT_MAX_STACK_DEPTH && chain.weakest != LINK_NO_CALL; depth++)
    {
      Link link;

      chain.end = weft_walk_step (&walk);
      if (chain.end != WEFT_STEP_DONE)
        break;
      link = judge_link (&walk, &callee);
      if (depth == 0)
        chain.first = link;
      chain.weakest = MIN (chain.weakest, link);
      callee = function_of (&walk);
      chain.meets_itself |= callee.module == function->module && callee.code.start == function->code.start;
    }
  return chain;
}

/* For the record that lies just where the prologue put it. */
static gboolean
confirms_prologue (const Chain *chain)
{
  if (chain->first == LINK_CERTAIN)
    return TRUE;
  if (chain->first == LINK_NO_CALL || chain->weakest == LINK_NO_CALL || chain->meets_itself)
    return FALSE;
  return chain->first == LINK_POSSIBLE
         && (chain->end == WEFT_STEP_OUTERMOST || chain->end == WEFT_STEP_PAST_COPY);
}

static gboolean
search_upward (const WeftWalk *self, const Function *function, guint64 *fp)
{
  /* Once the true record may have been passed over, an outer function's would look just as good. */
  Link needed = LINK_POSSIBLE;
  guint64 word;

  for (; weft_walk_read (self, *fp, &word); *fp += sizeof word)
    {
      const Chain chain = follow_chain (self, function, *fp);
      const gboolean is_whole = chain.end == WEFT_STEP_OUTERMOST;

      if (chain.first == LINK_NO_CALL || chain.weakest == LINK_NO_CALL)
        continue;
      if (chain.meets_itself)
        {
          /* Recursion looks the same as what is left of an earlier call. */
          if (chain.first == LINK_CERTAIN || (is_whole && chain.weakest >= LINK_POSSIBLE))
            return FALSE;
        }
      else if (is_whole && chain.weakest >= LINK_POSSIBLE && chain.first >= needed)
        return TRUE;
      else if (is_whole || chain.first == LINK_CERTAIN
               || (chain.first == LINK_POSSIBLE && chain.end == WEFT_STEP_PAST_COPY))
        needed = LINK_CERTAIN;
    }
  return FALSE;
}

gboolean
weft_walk_find_frame_pointer (WeftWalk *self)
{
  Function function;
  Chain chain;
  guint64 fp;

  if (weft_registers_know (&self->registers, WEFT_REGISTER_FP)
      || !weft_registers_know (&self->registers, WEFT_REGISTER_SP))
    return FALSE;
  function = function_of (self);
  if (function.module == NULL)
    return FALSE;

  fp =
      self->registers.values[WEFT_REGISTER_SP] + weft_code_frame_size (function.module->image, function.code);
  chain = follow_chain (self, &function, fp);
  if (!confirms_prologue (&chain) && !search_upward (self, &function, &fp))
    return FALSE;
  weft_registers_set (&self->registers, WEFT_REGISTER_FP, fp);
  return TRUE;
}

static gboolean
follows_direct_call (const WeftWalk *caller)
{
  const WeftModule *module = caller->region->module;
  guint64 target;

  return module != NULL && module->image != NULL
         && weft_code_call_before (module->image, weft_walk_offset (caller) + 1, &target) == WEFT_CALL_DIRECT;
}

/* OpenSSL's assembly slides the stack pointer through its frame, and keeps the one that it was called with
 * just below. No copy has that word, but the frame holds a duplicate, beneath what earlier calls have left: a
 * pointer to the return address of a direct call that leads to this function. */
gboolean
weft_walk_find_red_zone_word (WeftWalk *self)
{
  const Function function = function_of (self);
  guint64 word;

  for (guint64 at = self->stack->address; function.module != NULL && weft_walk_read (self, at, &word);
       at += sizeof word)
    if (word > at && word - self->stack->address < self->stack->size)
      {
        WeftWalk caller = *self;

        caller.red_zone_word = word;
        if (weft_walk_step (&caller) == WEFT_STEP_DONE && follows_direct_call (&caller)
            && judge_link (&caller, &function) >= LINK_POSSIBLE)
          {
            self->red_zone_word = word;
            return TRUE;
          }
      }
  return FALSE;
}

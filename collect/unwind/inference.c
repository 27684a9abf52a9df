/* A frame has one shape at one instruction, whichever way leads through it. So any way from there to a return
 * shows where the return address lies; in a function that never returns, any way from its entry does.
 *
 * The danger is a call that never returns, behind which lies other code. A way that runs on into the next
 * function gives itself away: on x86-64 its calls break the stack's alignment, and on aarch64 it returns
 * through a link register that the call has overwritten. Other ways past a call count only where none
 * disagrees. */
#include "collect/unwind/inference.h"

#include "collect/unwind/instruction.h"

#define MAX_STEPS 2048
#define MAX_SLOTS 12
#define MAX_FRAME_BYTES (1 << 26)
#define ENTRY_REACH 4096
#define STACK_ALIGNMENT 16
#define NO_CALL (-1)

#if defined(__x86_64__)
#define CALL_PUSH_BYTES 8
#else
#define CALL_PUSH_BYTES 0
#endif

/* What a register held when the way began, plus an offset; or what memory held there. */
typedef struct
{
  guint8 origin; /* WeftOperand */
  guint8 is_loaded;
  gint32 offset;
} Value;

typedef struct
{
  Value address;
  Value content;
} Slot;

typedef struct
{
  guint64 at;
  Value registers[WEFT_OPERAND_OTHER + 1];
  int alignment; /* of the stack pointer at the calls so far, or NO_CALL */
  gboolean is_past_call;
  WeftUnwindRule at_goal; /* once it has been passed */
  guint n_slots;
  Slot slots[MAX_SLOTS];
} Way;

typedef enum
{
  PROOF_NONE,
  PROOF_DISPUTED,
  PROOF_PAST_CALLS,
  PROOF_CERTAIN,
} Proof;

typedef struct
{
  const WeftImage *image;
  guint64 goal;            /* 0 for any return */
  gboolean is_interrupted; /* at the goal */
  guint n_steps_left;
  GQueue ways;      /* by their number of calls */
  GHashTable *seen; /* places, each with a stack pointer */
} Search;

static const Value unknown = { WEFT_OPERAND_OTHER };

static gboolean
is_same (Value a, Value b)
{
  return a.origin == b.origin && a.is_loaded == b.is_loaded && a.offset == b.offset;
}

static gboolean
is_original (Value value, WeftOperand operand)
{
  return is_same (value, (Value){ operand });
}

static gboolean
is_from (Value value, WeftOperand origin)
{
  return value.origin == origin && !value.is_loaded;
}

static gboolean
is_stack_address (Value value)
{
  return is_from (value, WEFT_OPERAND_SP) || is_from (value, WEFT_OPERAND_FP);
}

static Value
add (Value value, gint64 offset)
{
  if (offset == 0)
    return value;
  if (!is_stack_address (value) || ABS (value.offset + offset) > MAX_FRAME_BYTES)
    return unknown;
  return (Value){ value.origin, FALSE, (gint32) (value.offset + offset) };
}

static gboolean
is_below_start (Value address)
{
  return address.origin == WEFT_OPERAND_SP && address.offset < 0;
}

static guint
find_slot (const Way *way, Value address)
{
  guint i = 0;

  while (i < way->n_slots && !is_same (way->slots[i].address, address))
    i++;
  return i;
}

static Value
load (const Way *way, Value address)
{
  const guint i = find_slot (way, address);

  if (i < way->n_slots)
    return way->slots[i].content;
  return is_stack_address (address) && !is_below_start (address)
             ? (Value){ address.origin, TRUE, address.offset }
             : unknown;
}

/* FALSE when there is too much to remember. */
static gboolean
store (Way *way, Value address, Value content)
{
  const guint i = find_slot (way, address);

  if (!is_stack_address (address) || is_same (load (way, address), content))
    return TRUE;
  if (i == MAX_SLOTS)
    return FALSE;
  way->slots[i] = (Slot){ address, content };
  way->n_slots = MAX (way->n_slots, i + 1);
  return TRUE;
}

static gboolean
apply (Way *way, const WeftInstruction *instruction)
{
  for (guint i = 0; i < instruction->n_effects; i++)
    {
      const WeftEffect *effect = &instruction->effects[i];
      const Value sum = add (way->registers[effect->base], effect->offset);

      if (effect->kind != WEFT_EFFECT_STORE)
        way->registers[effect->operand] = effect->kind == WEFT_EFFECT_LOAD ? load (way, sum) : sum;
      /* Only another function's prologue saves a link register that a call has overwritten. */
      else if ((effect->operand == WEFT_OPERAND_LINK && is_same (way->registers[WEFT_OPERAND_LINK], unknown))
               || !store (way, sum, way->registers[effect->operand]))
        return FALSE;
    }
  return TRUE;
}

/* Whether @sp is aligned as at the calls before it. */
static gboolean
keeps_alignment (Way *way, Value sp)
{
  const int alignment = sp.offset & (STACK_ALIGNMENT - 1);

  if (!is_from (sp, WEFT_OPERAND_SP))
    return TRUE;
  if (way->alignment == NO_CALL)
    way->alignment = alignment;
  return way->alignment == alignment;
}

static Way
way_from (guint64 offset)
{
  return (Way){ offset,
                { { WEFT_OPERAND_SP }, { WEFT_OPERAND_FP }, { WEFT_OPERAND_LINK }, { WEFT_OPERAND_OTHER } },
                NO_CALL };
}

static gboolean
set_offset (gint16 *field, Value address, Value cfa)
{
  const gint32 offset = address.offset - cfa.offset;

  *field = (gint16) offset;
  return address.origin == cfa.origin && offset < 0 && offset >= G_MININT16;
}

static gboolean
read_return (Way *way, WeftUnwindRule *rule)
{
  const Value cfa = way->registers[WEFT_OPERAND_SP];
  const Value fp = way->registers[WEFT_OPERAND_FP];
  const Value link = way->registers[WEFT_OPERAND_LINK];

  *rule =
      (WeftUnwindRule){ cfa.offset, cfa.origin == WEFT_OPERAND_SP ? WEFT_RULE_FROM_SP : WEFT_RULE_FROM_FP };
  return is_stack_address (cfa) && cfa.offset >= 0 && keeps_alignment (way, cfa)
         && (link.is_loaded ? set_offset (&rule->ra_offset, link, cfa)
                            : is_original (link, WEFT_OPERAND_LINK))
         && (fp.is_loaded ? set_offset (&rule->fp_offset, fp, cfa) : is_original (fp, WEFT_OPERAND_FP));
}

/* Where a way from a function's entry keeps what @operand held then. Leaves 0 for the register itself. */
static gboolean
find_saved (const Way *way, WeftOperand operand, Value cfa, gint16 *offset)
{
  const Value sp = way->registers[WEFT_OPERAND_SP];

  for (guint i = 0; i < way->n_slots; i++)
    if (is_original (way->slots[i].content, operand)
        && (!is_from (sp, WEFT_OPERAND_SP) || way->slots[i].address.offset >= sp.offset))
      return set_offset (offset, way->slots[i].address, cfa);
  return is_original (way->registers[operand], operand);
}

static gboolean
read_arrival (const Way *way, WeftUnwindRule *rule)
{
  const Value cfa = { WEFT_OPERAND_SP, FALSE, CALL_PUSH_BYTES };
  const Value fp = way->registers[WEFT_OPERAND_FP];
  /* Another way may have passed an alloca, so a frame record is the surer base. */
  const gboolean has_record = is_original (load (way, fp), WEFT_OPERAND_FP);
  const Value base = has_record ? fp : way->registers[WEFT_OPERAND_SP];

  *rule = (WeftUnwindRule){ cfa.offset - base.offset, has_record ? WEFT_RULE_FROM_FP : WEFT_RULE_FROM_SP };
  /* Only a frame that is seen being made proves that the way began at an entry. */
  return is_from (base, WEFT_OPERAND_SP) && base.offset < 0
         && find_saved (way, WEFT_OPERAND_LINK, cfa, &rule->ra_offset) && rule->ra_offset != 0
         && find_saved (way, WEFT_OPERAND_FP, cfa, &rule->fp_offset);
}

static void
postpone (Search *self, const Way *way, guint64 at, gboolean is_past_call)
{
  const guint64 key =
      at ^ (guint64) way->registers[WEFT_OPERAND_SP].offset << 36 ^ (guint64) way->at_goal.kind << 33;
  Way *copy;

  if (!g_hash_table_add (self->seen, GSIZE_TO_POINTER (key)))
    return;
  copy = g_memdup2 (way, sizeof *way);
  copy->at = at;
  g_queue_push_nth (&self->ways, copy, is_past_call ? -1 : 0);
}

static gboolean
pass_call (Way *way)
{
  way->registers[WEFT_OPERAND_LINK] = unknown;
  way->is_past_call = TRUE;
  return keeps_alignment (way, way->registers[WEFT_OPERAND_SP]);
}

/* Follows @way to its next jump or call. */
static gboolean
follow (Search *self, Way *way, WeftUnwindRule *rule)
{
  while (self->n_steps_left > 0)
    {
      WeftInstruction instruction;

      self->n_steps_left--;
      if (way->at == self->goal
          && !((self->is_interrupted || pass_call (way)) && read_arrival (way, &way->at_goal)))
        return FALSE;
      *rule = way->at_goal;
      /* Else the way may have run on into the goal's function, which only its next call will show. */
      if (way->at == self->goal && (!self->is_interrupted || !way->is_past_call))
        return TRUE;
      weft_instruction_decode (self->image, way->at, &instruction);
      if (instruction.flow == WEFT_FLOW_UNKNOWN || !apply (way, &instruction))
        return FALSE;
      if (instruction.undoes_realignment && self->goal == 0)
        {
          *rule = (WeftUnwindRule){ .kind = WEFT_RULE_NONE };
          return TRUE;
        }
      if (instruction.flow == WEFT_FLOW_RETURN)
        return self->goal == 0 && read_return (way, rule);
      if (instruction.flow == WEFT_FLOW_JUMP || instruction.flow == WEFT_FLOW_BRANCH)
        postpone (self, way, instruction.target, FALSE);
      if (instruction.flow == WEFT_FLOW_BRANCH)
        postpone (self, way, instruction.next, FALSE);
      if (instruction.flow == WEFT_FLOW_CALL && pass_call (way))
        {
          postpone (self, way, instruction.next, TRUE);
          return way->at_goal.kind != WEFT_RULE_NONE;
        }
      if (instruction.flow != WEFT_FLOW_NEXT)
        return FALSE;
      way->at = instruction.next;
    }
  return FALSE;
}

static gboolean
contradicts (WeftUnwindRule a, WeftUnwindRule b)
{
  return a.kind == b.kind && a.cfa_offset != b.cfa_offset;
}

static Proof
search (Search *self, const Way *start, WeftUnwindRule *rule)
{
  Proof proof = PROOF_NONE;

  self->seen = g_hash_table_new (NULL, NULL);
  postpone (self, start, start->at, FALSE);
  while ((proof == PROOF_NONE || (proof == PROOF_PAST_CALLS && self->goal == 0)) && self->n_steps_left > 0
         && !g_queue_is_empty (&self->ways))
    {
      g_autofree Way *way = g_queue_pop_head (&self->ways);
      WeftUnwindRule found;

      if (!follow (self, way, &found))
        continue;
      if (proof == PROOF_NONE)
        {
          *rule = found;
          proof = way->is_past_call ? PROOF_PAST_CALLS : PROOF_CERTAIN;
        }
      else if (contradicts (found, *rule))
        proof = PROOF_DISPUTED;
    }
  g_queue_clear_full (&self->ways, g_free);
  g_hash_table_unref (self->seen);
  return proof;
}

static Proof
infer_from_return (const WeftImage *image, guint64 offset, gboolean is_interrupted, WeftUnwindRule *rule)
{
  Search onward = { image, .n_steps_left = MAX_STEPS };
  Way start = way_from (offset);

  if (!is_interrupted)
    pass_call (&start);
  return search (&onward, &start, rule);
}

static int
compare_descending (gconstpointer a, gconstpointer b)
{
  return (*(const guint64 *) a < *(const guint64 *) b) - (*(const guint64 *) a > *(const guint64 *) b);
}

static gboolean
infer_from_entry (const WeftImage *image, guint64 offset, gboolean is_interrupted, WeftUnwindRule *rule)
{
  g_autoptr (GArray) entries = weft_instruction_list_entries (image, offset, ENTRY_REACH);
  Search inward = { image, offset, is_interrupted, .n_steps_left = MAX_STEPS };
  Way start = way_from (0);

  start.alignment = CALL_PUSH_BYTES;
  if (CALL_PUSH_BYTES != 0)
    store (&start, start.registers[WEFT_OPERAND_SP], start.registers[WEFT_OPERAND_LINK]);
  g_array_sort (entries, compare_descending);
  for (guint i = 0; i < entries->len && inward.n_steps_left > 0; i++)
    if (start.at != g_array_index (entries, guint64, i))
      {
        start.at = g_array_index (entries, guint64, i);
        if (search (&inward, &start, rule) != PROOF_NONE)
          return TRUE;
      }
  return FALSE;
}

gboolean
weft_infer_rule (const WeftImage *image, guint64 offset, gboolean is_interrupted, WeftUnwindRule *rule)
{
  const gboolean found = infer_from_return (image, offset, is_interrupted, rule) >= PROOF_PAST_CALLS
                         || infer_from_entry (image, offset, is_interrupted, rule);

  rule->is_inferred = TRUE;
  return found;
}

/* Puts Python frames in the place of the native frames that run them. Each call of the interpreter's loop
 * runs one group of Python frames. The interpreter's own frames between two such calls are left out. */
#include "collect/runtimes/cpython/reader.h"

typedef struct
{
  const WeftPyReader *reader;
  const WeftBacktrace *native;
  const WeftModule *interpreter;
  const __u64 *note;
  guint n_frames, n_done; /* of the note */
  guint n_loops;
  gboolean is_loop[WEFT_MAX_STACK_DEPTH];
  WeftMixedStack *out;
} Splice;

static gboolean
is_interpreters (const Splice *self, guint i)
{
  const WeftRegion *region = weft_address_space_find (self->reader->host->space, self->native->addresses[i]);

  return region != NULL && region->module == self->interpreter;
}

static void
find_loops (Splice *self)
{
  const WeftPyLayout *layout = &self->reader->layout;

  for (guint i = 0; i < self->native->depth; i++)
    {
      self->is_loop[i] =
          self->native->addresses[i] - layout->loop_start < layout->loop_end - layout->loop_start;
      self->n_loops += self->is_loop[i];
    }
}

/* The compiler moves the loop's rare paths out of its symbol, but they keep its frame. This counts only if it
 * finds just as many as are missing. */
static void
find_cold_loops (Splice *self, guint n_wanted)
{
  const WeftPyLayout *layout = &self->reader->layout;
  const WeftAddressSpace *space = self->reader->host->space;
  const WeftUnwindRule own =
      weft_unwind_rule_at (space, layout->loop_start / 2 + layout->loop_end / 2, FALSE);
  guint found[WEFT_MAX_STACK_DEPTH];
  guint n_found = 0;

  for (guint i = 0; i < self->native->depth && own.kind == WEFT_RULE_FROM_SP; i++)
    if (!self->is_loop[i] && is_interpreters (self, i))
      {
        const WeftUnwindRule rule = weft_unwind_rule_at (space, self->native->addresses[i], i == 0);

        if (rule.kind == own.kind && rule.cfa_offset == own.cfa_offset && rule.fp_offset == own.fp_offset)
          found[n_found++] = i;
      }
  if (self->n_loops + n_found != n_wanted)
    return;
  for (guint i = 0; i < n_found; i++)
    self->is_loop[found[i]] = TRUE;
  self->n_loops = n_wanted;
}

static gboolean
ends_group (const Splice *self, guint i)
{
  return (self->note[2 * i + 1] & WEFT_PY_ENTRY) != 0 || i + 1 == self->n_frames;
}

static gboolean
add_group (Splice *self)
{
  while (self->n_done < self->n_frames)
    {
      const __u64 *words = &self->note[2 * self->n_done];
      const WeftPyCode *code = weft_py_codes_find (self->reader->codes, weft_py_code_key (words));

      if (code == NULL)
        return FALSE;
      weft_mixed_stack_add (self->out,
                            (WeftMixedFrame){ 0, code->name, code->file,
                                              weft_py_code_line (code, self->reader->layout.shape.minor,
                                                                 words[1] & WEFT_PY_PLACE_MASK) });
      if (ends_group (self, self->n_done++))
        break;
    }
  return TRUE;
}

/* With PYTHONPERFSUPPORT, each call of the loop comes from a piece of code that would name the function
 * again. */
static void
add_native (Splice *self, guint i)
{
  const WeftRegion *region = weft_address_space_find (self->reader->host->space, self->native->addresses[i]);

  if (i == 0 || !self->is_loop[i - 1] || region == NULL || region->module != NULL)
    weft_mixed_stack_add (self->out, (WeftMixedFrame){ self->native->addresses[i] });
}

static gboolean
interleave (Splice *self)
{
  for (guint i = 0; i < self->native->depth; i++)
    if (self->is_loop[i] && !add_group (self))
      return FALSE;
    else if (!self->is_loop[i]
             && (self->n_done == 0 || self->n_done == self->n_frames || !is_interpreters (self, i)))
      add_native (self, i);
  return TRUE;
}

/* Where the two do not pair up, this keeps only the native frames whose place is certain: those beneath the
 * innermost call out of the interpreter, and those above its outermost frame. */
static gboolean
join_ends (Splice *self, gboolean is_cut)
{
  const guint depth = self->native->depth;
  gboolean is_inside = FALSE;
  guint inner = 0;
  guint outer = depth;

  for (; inner < depth && !self->is_loop[inner] && (!is_inside || is_interpreters (self, inner)); inner++)
    {
      is_inside = is_interpreters (self, inner);
      add_native (self, inner);
    }
  while (self->n_done < self->n_frames)
    if (!add_group (self))
      return FALSE;
  while (!is_cut && outer > inner && !is_interpreters (self, outer - 1))
    outer--;
  for (; outer < depth; outer++)
    add_native (self, outer);
  return TRUE;
}

gboolean
weft_py_splice (const WeftPyReader *reader, const WeftBacktrace *native, const __u64 *note, guint n_words,
                WeftMixedStack *out)
{
  const WeftRegion *region = weft_address_space_find (reader->host->space, reader->layout.loop_start);
  Splice self = { reader, native, region != NULL ? region->module : NULL, note, n_words / 2, .out = out };
  guint n_groups = 0;

  for (guint i = 0; i < self.n_frames; i++)
    n_groups += ends_group (&self, i);
  out->cut = native->cut || n_words % 2 != 0;
  find_loops (&self);
  if (!out->cut && self.n_loops < n_groups)
    find_cold_loops (&self, n_groups);
  if (n_groups == 0 || (!out->cut && self.n_loops == n_groups))
    {
      for (guint i = 0; n_groups == 0 && i < native->depth; i++)
        self.is_loop[i] = FALSE;
      return interleave (&self);
    }
  return join_ends (&self, out->cut);
}

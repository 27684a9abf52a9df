/* CPython's line in the table of runtimes. */
#include <string.h>

#include "collect/runtimes/cpython/reader.h"

#define REASON_WITH "python:with"
#define REASON_PARKED "python:parked"

void
weft_py_look_init (WeftPyLook *look, const WeftPyReader *reader)
{
  look->peek = reader->host->peek;
  look->note.space = look->note.n_walks = 0;
  memcpy (look->note.setup.words, &reader->layout.shape, sizeof reader->layout.shape);
}

static gpointer
open_reader (WeftRuntimeHost *host, gconstpointer layout, guint64 bias)
{
  WeftPyReader *self = g_new (WeftPyReader, 1);
  WeftRuntimeSetup setup = { WEFT_PART_OF_CPYTHON };

  *self = (WeftPyReader){ host, *(const WeftPyLayout *) layout, weft_py_codes_new (host),
                          g_hash_table_new (NULL, NULL), .holders = g_hash_table_new (NULL, NULL) };
  weft_py_layout_move (&self->layout, bias);
  memcpy (setup.words, &self->layout.shape, sizeof self->layout.shape);
  host->publish (host, &setup);
  return self;
}

static void
close_reader (gpointer reader)
{
  WeftPyReader *self = reader;

  weft_py_codes_free (self->codes);
  g_hash_table_unref (self->states);
  g_hash_table_unref (self->holders);
  g_free (self);
}

static gboolean
learn (gpointer reader, guint64 key, const void *detail, gsize size)
{
  return weft_py_codes_add (((WeftPyReader *) reader)->codes, key, detail, size);
}

static void
take_note (WeftPyReader *self, pid_t tid, WeftNote *note)
{
  WeftPyStep step = WEFT_PY_GO_ON;

  weft_py_begin (note, weft_py_threads_find_frame (self, tid));
  for (guint i = 0; i < WEFT_PY_MAX_STEPS && step == WEFT_PY_GO_ON; i++)
    step = weft_py_step (note);
  weft_py_end (note, step);
}

static void
learn_codes (WeftPyReader *self, WeftNote *note)
{
  for (guint i = 0; i < note->n_details; i++)
    {
      const guint64 key = weft_py_code_key (&note->words[2 * i]);

      if (weft_py_codes_find (self->codes, key) == NULL)
        learn (self, key, note->detail, weft_py_copy_code (note, note->words[2 * i]));
    }
}

/* A thread that runs on may return while its frames are read, and others then take their place. Those that a
 * second walk finds in the same order were there together. */
static gboolean
is_unchanged (WeftPyReader *self, pid_t tid, const WeftNote *first)
{
  WeftPyLook again;

  weft_py_look_init (&again, self);
  weft_peek_refresh (again.peek);
  take_note (self, tid, &again.note);
  if (again.note.n_words < 2 || again.note.n_words != first->n_words)
    return FALSE;
  again.note.words[1] =
      (again.note.words[1] & ~(guint64) WEFT_PY_PLACE_MASK) | (first->words[1] & WEFT_PY_PLACE_MASK);
  return memcmp (again.note.words, first->words, first->n_words * sizeof first->words[0]) == 0;
}

static gboolean
read_stack (gpointer reader, const WeftStackSight *sight, WeftMixedStack *out)
{
  WeftPyReader *self = reader;
  WeftPyLook look;

  if (sight->note != NULL)
    return weft_py_splice (self, sight->backtrace, sight->note, sight->n_words, out);
  weft_py_look_init (&look, self);
  take_note (self, sight->tid, &look.note);
  if (look.note.n_details == 0 || (sight->is_running && !is_unchanged (self, sight->tid, &look.note)))
    return FALSE;
  learn_codes (self, &look.note);
  return weft_py_splice (self, sight->backtrace, look.note.words, look.note.n_words, out);
}

static void
look_at_wait (WeftPyReader *self, const WeftWaitSight *sight, __u64 words[WEFT_WAIT_WORDS])
{
  WeftPyLook look;

  weft_py_look_init (&look, self);
  if (!weft_py_is_lock (&look.note, sight->futex, words))
    return;
  weft_py_begin (&look.note, weft_py_threads_find_frame (self, sight->tid));
  words[WEFT_PY_WAIT_ENTERS_WITH] = weft_py_enters_with (&look.note);
}

static void
read_wait (gpointer reader, const WeftWaitSight *sight, WeftRuntimeWait *out)
{
  __u64 own[WEFT_WAIT_WORDS] = { 0 };
  const __u64 *words = sight->words != NULL ? sight->words : own;

  if (sight->is_live)
    look_at_wait (reader, sight, own);
  out->address = words[WEFT_PY_WAIT_PARKED_AT];
  if (words[WEFT_PY_WAIT_ENTERS_WITH] == 0)
    {
      out->reason = out->address != 0 ? REASON_PARKED : NULL;
      return;
    }
  out->reason = REASON_WITH;
  out->wants_owner = TRUE;
  if (sight->is_live)
    out->owner = weft_py_holders_find (reader, out->address != 0 ? out->address : sight->futex);
}

static gint64
poll_names (gpointer reader)
{
  return weft_py_threads_name (reader);
}

const WeftRuntimeOps weft_cpython_ops = {
  .module = "[python]",
  .examine = weft_py_layout_examine,
  .free_layout = g_free,
  .open = open_reader,
  .close = close_reader,
  .learn = learn,
  .stack = read_stack,
  .wait = read_wait,
  .poll = poll_names,
};

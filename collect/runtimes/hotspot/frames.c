/* Turns the frames of a note into methods and lines. They are read a moment after the event, when code may
 * have been unloaded and its place reused: so what is read counts only if its fingerprint or its
 * compilation's number is still the note's afterwards. */
#include <string.h>

#include "collect/runtimes/hotspot/reader.h"
#include "trace/jit.h"

#define MAX_PLACES (1 << 16)
#define MAX_COPIED_PAGES 4096
#define MAX_INLINED 128
#define MAX_STUB_NAME_BYTES 64
/* A JVM can compile and unload without end. This is some tens of megabytes. */
#define MAX_KEPT_BYTES (32 << 20)
#define BYTES_PER_ENTRY 256

/* A method at one bytecode, with the one into which it is inlined there. */
typedef struct Scope
{
  const WeftJvmMethod *method;
  guint line;
  const struct Scope *caller;
} Scope;

/* A pc that the compiler has described. */
typedef struct
{
  guint32 pc, scope;
} Place;

typedef struct
{
  guint64 blob;
  guint32 id;
  WeftJvmTables tables;
  const WeftJvmMethod *method;
  GArray *places;      /* Places, ascending; none in the wrapper of a native method */
  GHashTable *decoded; /* offset -> Scope */
} Compiled;

struct WeftJvmFrames
{
  WeftJvm *jvm;
  WeftNote *note;
  WeftPeek *peek;
  GHashTable *methods;  /* a key of its address and fingerprint -> WeftJvmMethod */
  GHashTable *compiled; /* a key of its address and number -> Compiled */
  GHashTable *stubs;    /* address -> name */
  GArray *copies;       /* the WeftJvmCopies that came with this event */
  gsize kept_bytes;
};

static void
compiled_free (gpointer data)
{
  Compiled *self = data;

  g_array_unref (self->places);
  g_hash_table_unref (self->decoded);
  g_free (self);
}

WeftJvmFrames *
weft_jvm_frames_new (WeftJvm *jvm)
{
  WeftJvmFrames *self = g_new (WeftJvmFrames, 1);

  *self = (WeftJvmFrames){ jvm,
                           &jvm->look.note,
                           jvm->look.peek,
                           g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) weft_jvm_method_free),
                           g_hash_table_new_full (NULL, NULL, NULL, compiled_free),
                           g_hash_table_new_full (NULL, NULL, NULL, g_free),
                           g_array_new (FALSE, TRUE, sizeof (WeftJvmCopy)) };
  return self;
}

void
weft_jvm_frames_free (WeftJvmFrames *self)
{
  g_hash_table_unref (self->compiled);
  g_hash_table_unref (self->methods);
  g_hash_table_unref (self->stubs);
  g_array_unref (self->copies);
  g_free (self);
}

static gpointer
make_key (guint64 address, guint32 print)
{
  return GSIZE_TO_POINTER (weft_note_mix (weft_note_mix (0, address), print));
}

static guint64
find_body (const WeftJvmFrames *self, guint64 method)
{
  return weft_peek_u64 (self->peek, method + self->jvm->layout.shape.method_body);
}

static const WeftJvmMethod *
find_method (WeftJvmFrames *self, guint64 address, guint32 print)
{
  WeftJvmMethod *method = g_hash_table_lookup (self->methods, make_key (address, print));

  if (method != NULL || print == 0)
    return method;
  method = weft_jvm_method_new (&self->jvm->layout, self->peek, find_body (self, address));
  if (method == NULL)
    return NULL;
  weft_peek_refresh (self->peek);
  if (weft_jvm_method_print (self->note, find_body (self, address)) != print
      || weft_peek_is_spent (self->peek))
    {
      weft_jvm_method_free (method);
      return NULL;
    }
  self->kept_bytes += BYTES_PER_ENTRY + method->lines->len * sizeof (WeftJvmLine);
  g_hash_table_insert (self->methods, make_key (address, print), method);
  return method;
}

/* Whichever is at @address now. */
static const WeftJvmMethod *
find_present_method (WeftJvmFrames *self, guint64 address)
{
  return find_method (self, address, weft_jvm_method_print (self->note, find_body (self, address)));
}

/* An nmethod whose class is unloaded loses its method before its memory is freed. */
static gboolean
is_still_there (WeftJvmFrames *self, guint64 blob, guint32 id)
{
  const WeftJvmLayout *layout = &self->jvm->layout;

  weft_peek_refresh (self->peek);
  return weft_jvm_load_blob (self->note, blob)
         && (guint32) weft_jvm_blob_field (self->note, layout->shape.nmethod_id) == id
         && weft_peek_u64 (self->peek, blob + layout->shape.nmethod_method) != 0;
}

static gboolean
read_places (const WeftJvmLayout *layout, WeftPeek *peek, Compiled *code)
{
  const guint n_places = code->tables.places_size / layout->place_bytes;

  for (guint i = 0; i < n_places && n_places <= MAX_PLACES; i++)
    {
      const guint64 entry = code->tables.places + (guint64) i * layout->place_bytes;
      const Place place = { weft_peek_u32 (peek, entry + layout->place_pc),
                            weft_peek_u32 (peek, entry + layout->place_scope) };

      if (place.scope != 0)
        g_array_append_val (code->places, place);
    }
  return n_places <= MAX_PLACES;
}

static Compiled *
find_compiled (WeftJvmFrames *self, guint64 blob, guint32 id)
{
  const WeftJvmLayout *layout = &self->jvm->layout;
  Compiled *code = g_hash_table_lookup (self->compiled, make_key (blob, id));

  if (code != NULL)
    return code;
  code = g_new (Compiled, 1);
  *code = (Compiled){ blob,
                      id,
                      weft_jvm_find_tables (self->note, blob),
                      .method = find_present_method (
                          self, weft_peek_u64 (self->peek, blob + layout->shape.nmethod_method)),
                      .places = g_array_new (FALSE, FALSE, sizeof (Place)),
                      .decoded = g_hash_table_new_full (NULL, NULL, NULL, g_free) };
  if (code->method == NULL || !read_places (layout, self->peek, code) || !is_still_there (self, blob, id))
    {
      compiled_free (code);
      return NULL;
    }
  self->kept_bytes += BYTES_PER_ENTRY + code->places->len * sizeof (Place);
  g_hash_table_insert (self->compiled, make_key (blob, id), code);
  return code;
}

/* A scope is the offset of its caller's, its method's place among the metadata, and its bytecode plus 1. */
static const Scope * /* NOLINTNEXTLINE(misc-no-recursion): @depth bounds it */
find_scope (WeftJvmFrames *self, Compiled *code, guint32 offset, guint depth)
{
  WeftJvmStream stream = { &self->jvm->layout, self->peek, code->tables.scopes + offset };
  Scope *known = g_hash_table_lookup (code->decoded, GUINT_TO_POINTER (offset));
  guint32 caller, index, bytecode;
  Scope scope = { 0 };

  if (known != NULL)
    return known;
  caller = weft_jvm_stream_next (&stream);
  index = weft_jvm_stream_next (&stream);
  bytecode = weft_jvm_stream_next (&stream);
  if (stream.is_broken || index == 0 || depth > MAX_INLINED)
    return NULL;
  scope.method =
      caller == 0
          ? code->method
          : find_present_method (
              self, weft_peek_u64 (self->peek, code->tables.metadata + (index - 1) * sizeof (guint64)));
  if (scope.method == NULL || bytecode > scope.method->code_size + 1
      || (caller != 0 && (scope.caller = find_scope (self, code, caller, depth + 1)) == NULL)
      || !is_still_there (self, code->blob, code->id))
    return NULL;
  scope.line = weft_jvm_method_line (scope.method, MAX (bytecode, 1) - 1);
  known = g_memdup2 (&scope, sizeof scope);
  self->kept_bytes += 2 * sizeof scope;
  g_hash_table_insert (code->decoded, GUINT_TO_POINTER (offset), known);
  return known;
}

/* The first at or after @pc, or NULL. */
static const Place *
find_place (const GArray *places, guint32 pc)
{
  guint low = 0, high = places->len;

  while (low < high)
    if (g_array_index (places, Place, (low + high) / 2).pc < pc)
      low = (low + high) / 2 + 1;
    else
      high = (low + high) / 2;
  return low < places->len ? &g_array_index (places, Place, low) : NULL;
}

static void
add_method (WeftMixedStack *out, const WeftJvmMethod *method, guint line)
{
  weft_mixed_stack_add (out, (WeftMixedFrame){ 0, method->name, method->file, line });
}

/* The compiler describes every call but those that cannot stop for a safepoint, which only the innermost
 * frame can be in. Further out, a return address without a description means that the walk has gone astray.
 */
static gboolean
add_compiled (WeftJvmFrames *self, const __u64 *words, gboolean is_innermost, WeftMixedStack *out)
{
  Compiled *code = find_compiled (self, words[0], (guint32) (words[1] >> 32));
  const guint32 pc = (guint32) words[1] & ~WEFT_JVM_BETWEEN_CALLS;
  const gboolean is_between = (words[1] & WEFT_JVM_BETWEEN_CALLS) != 0;
  const Place *place = code != NULL ? find_place (code->places, pc) : NULL;
  const gboolean is_described = place != NULL && (place->pc == pc || is_between);
  const Scope *scope;

  if (code != NULL && !is_described && (is_between || is_innermost || code->method->code_size == 0))
    {
      add_method (out, code->method, 0);
      return TRUE;
    }
  if (!is_described || (scope = find_scope (self, code, place->scope, 0)) == NULL)
    return FALSE;
  for (; scope != NULL; scope = scope->caller)
    add_method (out, scope->method, scope->line);
  return TRUE;
}

static gboolean
add_interpreted (WeftJvmFrames *self, const __u64 *words, WeftMixedStack *out)
{
  const WeftJvmMethod *method =
      find_method (self, words[0] - WEFT_JVM_INTERPRETED, (guint32) (words[1] >> 32));
  const guint32 bytecode = (guint32) words[1];

  if (method != NULL)
    add_method (out, method, bytecode != 0 ? weft_jvm_method_line (method, bytecode - 1) : 0);
  return method != NULL;
}

static gboolean
add_stub (WeftJvmFrames *self, guint64 blob, WeftMixedStack *out)
{
  char *name = g_hash_table_lookup (self->stubs, GSIZE_TO_POINTER (blob));
  char text[MAX_STUB_NAME_BYTES] = { 0 };

  if (name == NULL)
    {
      if (!weft_peek_read (self->peek, weft_peek_u64 (self->peek, blob + self->jvm->layout.blob_name), text,
                           sizeof text - 1)
          || !g_str_is_ascii (text))
        return FALSE;
      name = g_strconcat (WEFT_JIT_STUB_PREFIX, text, NULL);
      self->kept_bytes += BYTES_PER_ENTRY;
      g_hash_table_insert (self->stubs, GSIZE_TO_POINTER (blob), name);
    }
  weft_mixed_stack_add (out, (WeftMixedFrame){ 0, name });
  return TRUE;
}

/* What was not copied reads as ones, which make no pointer, length or line. */
static gboolean
read_copied_page (gpointer data, guint64 address, void *page)
{
  const GArray *copies = data;

  memset (page, 0xff, WEFT_PEEK_PAGE_BYTES);
  for (guint i = 0; i < copies->len; i++)
    {
      const WeftJvmCopy *copy = &g_array_index (copies, WeftJvmCopy, i);

      for (guint k = 0; k < MIN (copy->n_pieces, WEFT_JVM_MAX_PIECES); k++)
        {
          const WeftJvmPiece *piece = &copy->pieces[k];
          const guint64 from = MAX (piece->address, address);
          const guint64 to = MIN (piece->address + piece->size, address + WEFT_PEEK_PAGE_BYTES);

          if (from < to && (guint64) piece->start + piece->size <= sizeof copy->bytes)
            memcpy ((guint8 *) page + (from - address), &copy->bytes[piece->start + (from - piece->address)],
                    to - from);
        }
    }
  return TRUE;
}

void
weft_jvm_frames_learn (WeftJvmFrames *self, const void *detail, gsize size)
{
  const WeftJvmCopy *copy;
  Compiled *code;

  if (self->copies->len > WEFT_JVM_COPIED_METADATA + 1)
    g_array_remove_index (self->copies, 0);
  g_array_set_size (self->copies, self->copies->len + 1);
  copy = memcpy (&g_array_index (self->copies, WeftJvmCopy, self->copies->len - 1), detail,
                 MIN (size, sizeof *copy));
  weft_peek_begin (self->peek, read_copied_page, self->copies, MAX_COPIED_PAGES);
  if ((copy->frame[0] & WEFT_JVM_TAG_MASK) == WEFT_JVM_INTERPRETED)
    find_present_method (self, copy->frame[0] - WEFT_JVM_INTERPRETED);
  else if ((code = find_compiled (self, copy->frame[0], (guint32) (copy->frame[1] >> 32))) != NULL)
    for (guint i = 0; i < code->places->len; i++)
      find_scope (self, code, g_array_index (code->places, Place, i).scope, 0);
}

gboolean
weft_jvm_frames_add (WeftJvmFrames *self, const __u64 *words, guint n_words, WeftMixedStack *out)
{
  gboolean is_read = TRUE;

  g_array_set_size (self->copies, 0);
  if (self->kept_bytes > MAX_KEPT_BYTES)
    {
      g_hash_table_remove_all (self->compiled);
      g_hash_table_remove_all (self->methods);
      g_hash_table_remove_all (self->stubs);
      self->kept_bytes = 0;
    }
  for (guint i = 0; i + 1 < n_words && is_read; i += 2)
    if ((words[i] & WEFT_JVM_TAG_MASK) == WEFT_JVM_INTERPRETED)
      is_read = add_interpreted (self, &words[i], out);
    else if ((words[i] & WEFT_JVM_TAG_MASK) == WEFT_JVM_STUB)
      is_read = add_stub (self, words[i] - WEFT_JVM_STUB, out);
    else
      is_read = add_compiled (self, &words[i], i == 0, out);
  return is_read && n_words % 2 == 0;
}

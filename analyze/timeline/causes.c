#include "analyze/timeline/causes.h"

#include <linux/futex.h>

#include "analyze/timeline/kernel-works.h"
#include "analyze/timeline/wait-rules.h"
#include "trace/util/arena.h"
#include "trace/util/hot-set.h"

/* A context that no wait has. Its key holds the indexes of a join and of the joined thread. */
#define NAMED_JOIN G_MAXUINT64
#define RULING_BITS 8

/* The numbers that decide a cause. The owner's tid is left out: it would multiply the keys by the threads. */
typedef struct
{
  guint64 context, stack, syscall, operation, address, data, file, reason, object, kernel_stack;
} Key;

typedef struct Keyed
{
  Key key;
  const WeftCause *cause;
  struct Keyed *next; /* in the order in which they were met */
} Keyed;

typedef struct
{
  WeftWaitFacts facts;
  WeftWaitClass class;
} Ruling;

struct WeftCauses
{
  WeftDictionary *dictionary;
  WeftWaitRules *rules;
  GStringChunk *objects; /* equal texts are one pointer */
  GHashTable *causes;    /* set of WeftKnownCause */
  WeftArena known;
  WeftArena keyed;
  WeftKernelWorks *kernel_works;
  WeftHotSet by_key; /* of Keyed */
  Keyed *newest;
  Keyed *
      found; /* by the last look-up. A later run meets them in the same order, so the next is a good guess. */
  Ruling rulings[1 << RULING_BITS];
};

static inline guint
key_hash (gconstpointer key)
{
  return weft_hash_words (key, sizeof (Key));
}

static inline gboolean
key_equal (gconstpointer left, gconstpointer right)
{
  const Key *a = left;
  const Key *b = right;

  return a->context == b->context && a->stack == b->stack && a->syscall == b->syscall
         && a->operation == b->operation && a->address == b->address && a->data == b->data
         && a->file == b->file && a->reason == b->reason && a->object == b->object
         && a->kernel_stack == b->kernel_stack;
}

static guint
cause_hash (gconstpointer key)
{
  const WeftCause *cause = key;
  const guint64 words[] = { cause->kind, GPOINTER_TO_SIZE (cause->object), GPOINTER_TO_SIZE (cause->stack),
                            cause->program, cause->address };

  return weft_hash_words (words, sizeof words);
}

/* A client may connect to one peer a million times. Only a lock is on a particular inode. */
static gboolean
same_file (WeftKind kind, const WeftFile *a, const WeftFile *b)
{
  return a == b
         || (kind != WEFT_KIND_FILE_LOCK && a != NULL && b != NULL && a->type == b->type
             && a->role == b->role);
}

static gboolean
cause_equal (gconstpointer left, gconstpointer right)
{
  const WeftCause *a = left;
  const WeftCause *b = right;

  return a->kind == b->kind && a->object == b->object && a->stack == b->stack && a->address == b->address
         && a->program == b->program && same_file (a->kind, a->file, b->file) && a->flags == b->flags
         && a->purpose == b->purpose && a->event == b->event && a->lock == b->lock
         && a->kernel_lock == b->kernel_lock;
}

WeftCauses *
weft_causes_new (WeftDictionary *dictionary, const WeftFilter *filter, GError **error)
{
  WeftWaitRules *rules =
      weft_wait_rules_new ((const char *const *) filter->rules, !filter->no_builtin_rules, error);
  WeftCauses *self;

  if (rules == NULL)
    return NULL;
  self = g_new0 (WeftCauses, 1);
  self->dictionary = dictionary;
  self->rules = rules;
  self->kernel_works = weft_kernel_works_new (dictionary);
  self->objects = g_string_chunk_new (4096);
  self->causes = g_hash_table_new (cause_hash, cause_equal);
  self->by_key.set = g_hash_table_new (key_hash, key_equal);
  return self;
}

void
weft_causes_free (WeftCauses *self)
{
  if (self == NULL)
    return;
  weft_wait_rules_free (self->rules);
  weft_kernel_works_free (self->kernel_works);
  g_string_chunk_free (self->objects);
  g_hash_table_unref (self->causes);
  g_hash_table_unref (self->by_key.set);
  weft_arena_clear (&self->known);
  weft_arena_clear (&self->keyed);
  g_free (self);
}

static WeftKnownCause *
intern (WeftCauses *self, WeftCause wanted)
{
  WeftKnownCause *cause;

  if (wanted.object != NULL)
    wanted.object = g_string_chunk_insert_const (self->objects, wanted.object);
  if (wanted.event != NULL)
    wanted.event = g_string_chunk_insert_const (self->objects, wanted.event);
  cause = g_hash_table_lookup (self->causes, &wanted);
  if (cause == NULL)
    {
      cause = weft_arena_copy (&self->known, &(WeftKnownCause){ .public = wanted }, sizeof *cause);
      cause->state = weft_kind_state (wanted.kind);
      cause->public.index = g_hash_table_size (self->causes);
      g_hash_table_add (self->causes, cause);
    }
  return cause;
}

/* How far the futex word lies into its object. A symbol that starts later than the rule expects shows another
 * layout, as where glibc 2.41's shorter condition variable was backported. */
static guint64
find_word_offset (const WeftWaitClass *class, guint64 address, const WeftFrame *symbol)
{
  const guint64 offset = class->offset + (class->paired ? address % 8 : 0);

  if (symbol != NULL && class->cause.kind == WEFT_KIND_GIL)
    return symbol->displacement;
  if (symbol != NULL)
    return MIN (offset, symbol->displacement);
  return offset < address ? offset : 0;
}

static char *
describe_object (const WeftCause *cause, const WeftFrame *symbol, guint64 word_offset, const WeftFile *file)
{
  if (cause->kind == WEFT_KIND_GIL)
    return g_strdup ("GIL");
  if (symbol != NULL && symbol->displacement == word_offset)
    return g_strdup (symbol->function);
  if (symbol != NULL)
    return g_strdup_printf ("%s+0x%" G_GINT64_MODIFIER "x", symbol->function,
                            symbol->displacement - word_offset);
  if (cause->address != 0)
    return g_strdup_printf ("0x%" G_GINT64_MODIFIER "x", cause->address);
  return file != NULL ? g_strdup (file->name) : NULL;
}

static gboolean
same_facts (const WeftWaitFacts *a, const WeftWaitFacts *b)
{
  return a->stack == b->stack && a->state == b->state && a->syscall == b->syscall
         && a->operation == b->operation && a->has_owner == b->has_owner && a->file == b->file
         && a->symbol == b->symbol && a->file_name == b->file_name && a->reason == b->reason;
}

/* The rules do not see a lock's address, so all the locks that one stack waits for share a ruling. */
static WeftWaitClass
apply_rules (WeftCauses *self, const WeftWaitFacts *facts)
{
  Ruling *ruling =
      &self->rulings[weft_hash_slot (GPOINTER_TO_SIZE (facts->stack) + (facts->has_owner != 0), RULING_BITS)];

  if (!same_facts (&ruling->facts, facts))
    *ruling = (Ruling){ *facts, weft_wait_rules_classify (self->rules, facts) };
  return ruling->class;
}

static WeftKnownCause *
classify (WeftCauses *self, WeftSchedState state, const WeftWaitFields *wait, guint program)
{
  const WeftFrame *data = weft_dictionary_location (self->dictionary, wait->data);
  const WeftFrame *home = data != NULL && data->function != NULL ? data : NULL;
  const WeftFile *file = weft_dictionary_file (self->dictionary, wait->file);
  const WeftWaitFacts facts = {
    .state = state,
    .syscall = weft_dictionary_string (self->dictionary, wait->syscall),
    .operation = wait->operation,
    .has_owner = wait->owner != 0,
    .file = file,
    .stack = weft_dictionary_stack (self->dictionary, wait->stack),
    .symbol = home != NULL ? weft_frame_original (home)->function : NULL,
    .file_name = file != NULL ? weft_dictionary_original (self->dictionary, file->name) : NULL,
    .reason = weft_dictionary_string (self->dictionary, wait->reason),
  };
  const char *own_name = weft_dictionary_name (self->dictionary, WEFT_NAME_VARIABLE, wait->object);
  const WeftWaitClass class = apply_rules (self, &facts);
  const WeftFrame *symbol = class.pooled ? NULL : home;
  const guint64 word_offset = find_word_offset (&class, wait->address, symbol);
  WeftCause cause = class.cause;
  g_autofree char *object = NULL;
  WeftKnownCause *known;

  cause.object = cause.frozen ? "in a frozen cgroup" : NULL;
  /* A thread that is preempted or stopped inside a call does not wait for that call's object. */
  if (weft_kind_state (cause.kind) == WEFT_STATE_READY || cause.kind == WEFT_KIND_STOPPED)
    return intern (self, cause);
  /* These may be made of a futex, but are for no object. */
  if ((cause.kind == WEFT_KIND_SLEEP || cause.kind == WEFT_KIND_SAFEPOINT) && wait->address != 0)
    return intern (self, cause);
  cause.address = wait->address != 0 ? wait->address - word_offset : 0;
  cause.program = (wait->operation & FUTEX_PRIVATE_FLAG) != 0 || cause.kind == WEFT_KIND_JOIN ? program : 0;
  cause.object = object =
      own_name != NULL ? g_strdup (own_name) : describe_object (&cause, symbol, word_offset, facts.file);
  cause.has_symbol =
      object != NULL
      && (own_name != NULL || symbol != NULL || cause.address == 0 || cause.kind == WEFT_KIND_GIL);
  if (wait->kernel_stack != WEFT_STACK_NONE)
    {
      const WeftKernelWork *work = weft_causes_find_work (self, wait->kernel_stack, wait->file, program);

      cause.kernel_stack = work->stack;
      cause.kernel_lock = work->lock;
      cause.purpose = work->lock != NULL ? WEFT_PURPOSE_LOCK : cause.purpose;
    }
  known = intern (self, cause);
  known->owned |= class.owned;
  return known;
}

static inline Key
make_key (WeftSchedState state, const WeftWaitFields *wait, guint program)
{
  return (Key){
    .context = (guint64) ((wait->address | wait->kernel_stack) != 0 ? program : 0) << 32
               | (guint64) state << 1 | (wait->owner != 0),
    .stack = wait->stack,
    .syscall = wait->syscall,
    .operation = wait->operation & ~WEFT_OPERATION_CONTINUES,
    .address = wait->address,
    .data = wait->data,
    .file = wait->file,
    .reason = wait->reason,
    .object = wait->object,
    .kernel_stack = wait->kernel_stack,
  };
}

static inline guint64
key_hint (const Key *key)
{
  return key->context + (key->stack << 4) + (key->address << 16) + (key->file << 24) + key->kernel_stack;
}

static const WeftCause *
remember (WeftCauses *self, const Key *key, const WeftKnownCause *cause)
{
  Keyed *keyed = weft_arena_copy (&self->keyed, &(Keyed){ *key, &cause->public }, sizeof *keyed);

  g_hash_table_add (self->by_key.set, keyed);
  if (self->newest != NULL)
    self->newest->next = keyed;
  self->newest = keyed;
  return &cause->public;
}

G_GNUC_NO_INLINE static const WeftCause *
look_up (WeftCauses *self, WeftSchedState state, const WeftWaitFields *wait, guint program)
{
  const Key key = make_key (state, wait, program);
  Keyed *keyed = self->found != NULL ? self->found->next : NULL;

  if (keyed != NULL && key_equal (keyed, &key))
    self->by_key.recent[weft_hash_slot (key_hint (&key), WEFT_HOT_SET_BITS)] = keyed;
  else
    keyed = weft_hot_set_lookup (&self->by_key, &key, key_hint (&key), key_equal);
  self->found = keyed;
  return keyed != NULL ? keyed->cause
                       : remember (self, &key, classify (self, state, wait, key.context >> 32));
}

const WeftCause *
weft_causes_find (WeftCauses *self, WeftSchedState state, const WeftWaitFields *wait, guint program)
{
  const Key key = make_key (state, wait, program);
  const Keyed *keyed = weft_hot_set_guess (&self->by_key, key_hint (&key));

  return keyed != NULL && key_equal (keyed, &key) ? keyed->cause : look_up (self, state, wait, program);
}

const WeftKernelWork *
weft_causes_find_work (WeftCauses *self, guint64 kernel_stack, guint64 file, guint program)
{
  return weft_kernel_works_find (self->kernel_works, kernel_stack, file, program);
}

guint
weft_causes_n_keys (const WeftCauses *self)
{
  return g_hash_table_size (self->by_key.set);
}

const WeftCause *
weft_causes_name_join (WeftCauses *self, const WeftCause *join, const WeftThread *joined)
{
  const Key key = { .context = NAMED_JOIN, .stack = join->index, .address = joined->index };
  const Keyed *keyed = g_hash_table_lookup (self->by_key.set, &key);
  g_autofree char *object = NULL;
  WeftCause named = *join;

  if (keyed != NULL)
    return keyed->cause;
  named.object = object = g_strdup_printf ("%s (%d)", joined->name, joined->tid);
  return remember (self, &key, intern (self, named));
}

const WeftCause *
weft_causes_of_io_worker (WeftCauses *self, WeftSchedState state)
{
  static const WeftStack no_stack;

  return &intern (self, (WeftCause){ WEFT_KIND_ASYNC, NULL, &no_stack,
                                     .purpose = state == WEFT_SCHED_UNINTERRUPTIBLE ? WEFT_PURPOSE_DEVICE
                                                                                    : WEFT_PURPOSE_IDLE })
              ->public;
}

const WeftCause *
weft_causes_throttled (WeftCauses *self, const WeftCause *cause)
{
  return &intern (self, (WeftCause){ WEFT_KIND_THROTTLED, NULL, cause->stack })->public;
}

const WeftCause *
weft_causes_after_wake (WeftCauses *self, const WeftCause *cause)
{
  WeftKnownCause *owned = (WeftKnownCause *) cause;

  if (owned->after_wake == NULL)
    owned->after_wake =
        &intern (self, (WeftCause){ .kind = WEFT_KIND_WOKEN, .stack = cause->stack, .event = cause->event })
             ->public;
  return owned->after_wake;
}

const WeftWaitRules *
weft_causes_rules (const WeftCauses *self)
{
  return self->rules;
}

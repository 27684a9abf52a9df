/* One JVM, and its stacks: the native frames up to the first of generated code, and then Java's. */
#include <string.h>

#include "collect/runtimes/hotspot/reader.h"

#define MAX_STEPS (2 * WEFT_JVM_MAX_FRAMES)

WeftJvm *
weft_jvm_new (WeftRuntimeHost *host, const WeftJvmLayout *layout)
{
  WeftJvm *self = g_new0 (WeftJvm, 1);

  self->host = host;
  self->layout = *layout;
  self->look.peek = host->peek;
  self->look.note.setup.part = WEFT_PART_OF_HOTSPOT;
  memcpy (self->look.note.setup.words, &layout->shape, sizeof layout->shape);
  self->look.note.setup.code_start = layout->shape.heap_start[0];
  self->look.note.setup.code_size = layout->shape.code_end - layout->shape.heap_start[0];
  self->frames = weft_jvm_frames_new (self);
  self->threads = weft_jvm_threads_new (self);
  self->locks = weft_jvm_locks_new (self);
  return self;
}

void
weft_jvm_free (WeftJvm *self)
{
  weft_jvm_locks_free (self->locks);
  weft_jvm_threads_free (self->threads);
  weft_jvm_frames_free (self->frames);
  g_free (self);
}

static void
take_note (WeftNote *note, guint64 thread)
{
  WeftJvmStep step;

  note->n_words = 0;
  step = weft_jvm_load_thread (note, thread) ? weft_jvm_begin (note) : WEFT_JVM_BROKEN;
  for (guint i = 0; i < MAX_STEPS && step == WEFT_JVM_GO_ON; i++)
    step = weft_jvm_step (note);
  weft_jvm_end (note, step);
}

static void
notice_virtual_threads (WeftJvm *self, const WeftMixedStack *stack)
{
  for (guint i = 0; i < stack->depth; i++)
    if (g_strcmp0 (stack->frames[i].function, "java.lang.VirtualThread.runContinuation") == 0
        || g_strcmp0 (stack->frames[i].function, "jdk.internal.vm.Continuation.enterSpecial") == 0
        || g_strcmp0 (stack->frames[i].function, "java.lang.VirtualThread.unpark") == 0)
      self->host->add_limit (
          self->host, "Java's virtual threads are seen only while a carrier thread runs them or is pinned "
                      "by them. Their other waits are missing, and the carriers look idle meanwhile.");
}

gboolean
weft_jvm_stack (WeftJvm *self, const WeftStackSight *sight, WeftMixedStack *out)
{
  const WeftBacktrace *native = sight->backtrace;
  const __u64 *words = sight->note;
  guint n_words = sight->n_words;
  guint depth = 0;

  if (sight->is_running)
    {
      self->host->add_limit (self->host,
                             "Samples have no Java methods, since only the bpf engine can read those "
                             "of a thread that runs. Use sudo.");
      return FALSE;
    }
  if (words == NULL)
    {
      const guint64 thread = weft_jvm_threads_find (self->threads, sight->tid);

      if (thread == 0)
        return FALSE;
      take_note (&self->look.note, thread);
      words = self->look.note.words;
      n_words = (guint) self->look.note.n_words;
    }
  for (; depth < native->depth && !weft_jvm_is_code (&self->layout.shape, native->addresses[depth]); depth++)
    weft_mixed_stack_add (out, (WeftMixedFrame){ native->addresses[depth] });
  if (n_words == 0)
    out->cut |= native->cut || depth < native->depth;
  else if (!weft_jvm_frames_add (self->frames, words, n_words, out))
    out->cut = TRUE;
  notice_virtual_threads (self, out);
  return TRUE;
}

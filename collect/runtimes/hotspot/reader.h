/* What the files of this folder share. */
#pragma once

#include "collect/runtimes/hotspot/metadata.h"
#include "collect/runtimes/ops.h"

/* The collector's room for walk.h. */
typedef struct
{
  WeftNote note;
  WeftPeek *peek;
} WeftJvmLook;

#define weft_jvm_read(note, buffer, size, address)                                                           \
  weft_peek_read (((WeftJvmLook *) (note))->peek, address, buffer, size)
#include "collect/runtimes/hotspot/walk.h"

typedef struct WeftJvmFrames WeftJvmFrames;
typedef struct WeftJvmThreads WeftJvmThreads;
typedef struct WeftJvmLocks WeftJvmLocks;

/* A JVM whose layout is known. */
typedef struct
{
  WeftJvmLook look;
  WeftRuntimeHost *host;
  WeftJvmLayout layout;
  WeftJvmFrames *frames;
  WeftJvmThreads *threads;
  WeftJvmLocks *locks;
} WeftJvm;

WeftJvm *weft_jvm_new (WeftRuntimeHost *host, const WeftJvmLayout *layout);
void weft_jvm_free (WeftJvm *self);
gboolean weft_jvm_stack (WeftJvm *self, const WeftStackSight *sight, WeftMixedStack *out);

WeftJvmFrames *weft_jvm_frames_new (WeftJvm *jvm);
void weft_jvm_frames_free (WeftJvmFrames *self);
void weft_jvm_frames_learn (WeftJvmFrames *self, const void *detail, gsize size);
/* Adds the methods of a note to @out, as far as they can be told. Returns whether those are all. */
gboolean weft_jvm_frames_add (WeftJvmFrames *self, const __u64 *words, guint n_words, WeftMixedStack *out);

WeftJvmThreads *weft_jvm_threads_new (WeftJvm *jvm);
void weft_jvm_threads_free (WeftJvmThreads *self);
/* The address of its JavaThread, or 0. */
guint64 weft_jvm_threads_find (WeftJvmThreads *self, pid_t tid);
/* Whose stack @address is in, or 0. */
pid_t weft_jvm_threads_find_by_stack (WeftJvmThreads *self, guint64 address);
/* Who holds the monitor now, or 0. */
pid_t weft_jvm_threads_find_owner (WeftJvmThreads *self, guint64 monitor);
/* Names some of them. Returns the time until the next call. */
gint64 weft_jvm_threads_name (WeftJvmThreads *self);

WeftJvmLocks *weft_jvm_locks_new (WeftJvm *jvm);
void weft_jvm_locks_free (WeftJvmLocks *self);
void weft_jvm_locks_describe (WeftJvmLocks *self, const WeftWaitSight *sight, WeftRuntimeWait *out);

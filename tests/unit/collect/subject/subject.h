/* Runs one of the subject programs and looks at its stack. Each test ends with its process, and so does the
 * subject. */
#pragma once

#include "collect/unwind/unwind.h"
#include "tests/unit/support.h"
#include "trace/recording.h"

typedef struct
{
  GPid pid;
  pid_t tid; /* the thread that blocks */
  int input;
  int output;
  WeftModuleCache *cache;
  WeftAddressSpace *space;
  WeftRegisters registers;
  WeftStackCopy stack;
  WeftRecording *recording;
} Subject;

/* Returns: (transfer full): the path of the build called @variant. */
char *subject_path (const char *variant);
/* Hides the machine's debug packages, starts @path and waits until it blocks. Its mappings, pc, sp and stack
 * come from /proc. */
Subject *subject_start_path (const char *path, const char *scenario);
Subject *subject_start (const char *variant, const char *scenario);
void subject_free (Subject *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Subject, subject_free)

void subject_kill (Subject *self);
/* Stops the blocked thread to get all its registers. */
void subject_seize (Subject *self);
/* Takes the registers and the stack of a thread in a ptrace stop. */
void subject_capture (Subject *self);

/* These go through the symbolizer and a recording, which owns the result until the next call. */
const WeftStack *subject_stack (Subject *self);
const WeftFrame *subject_name (Subject *self, WeftModule *module, guint64 offset, gboolean is_data);

/* Returns: (transfer full): the functions of subject.c on the stack, innermost first, "?" for a nameless
 * frame outside the libraries, and "..." where it is cut. */
char *subject_describe (Subject *self);

#define assert_stack(subject, expected)                                                                      \
  G_STMT_START                                                                                               \
  {                                                                                                          \
    g_autofree char *described = subject_describe (subject);                                                 \
    ck_assert_str_eq (described, expected);                                                                  \
  }                                                                                                          \
  G_STMT_END

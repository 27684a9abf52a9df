/* The reading side of the dictionary. It owns everything that it returns. Strings are the traced program's
 * own bytes: pass them through weft_text_printable() before showing them. An id that was never defined, as
 * after damage, gives NULL or a cut stack. */
#pragma once

#include "trace/aliases.h"
#include "trace/record.h"

typedef struct WeftDictionary WeftDictionary;

typedef struct WeftFrame
{
  const char *function; /* NULL where unknown, like the three that follow */
  const char *module;   /* the mapped file's path */
  const char *build_id;
  const char *file;
  guint32 line;
  gboolean inlined;          /* into the next frame */
  guint64 offset;            /* in the module, or a plain address without one */
  guint64 displacement;      /* data only: bytes past the start of the symbol, which is in `function` */
  WeftSpinLoop loop;         /* only in the innermost frame of a location */
  gboolean is_go;            /* the Go toolchain linked its module, which may hold C code too */
  gboolean is_signal_return; /* its callee is a signal handler, and its caller was interrupted */
  const struct WeftFrame *original; /* NULL unless it is redacted */
  guint8 *traits; /* the analyzer's notes on the real names, at first 0; NULL in a frame that is made up */
} WeftFrame;

/* The frame with its real names. Rules may match those, but must never show them. */
static inline const WeftFrame *
weft_frame_original (const WeftFrame *frame)
{
  return frame->original != NULL ? frame->original : frame;
}

typedef struct
{
  gboolean cut; /* the outer frames are missing */
  guint n_frames;
  guint weight;              /* its frames as WEFT_DEMAND_FRAMES counts them */
  const WeftFrame *frames[]; /* innermost first, inlined frames included */
} WeftStack;

typedef struct
{
  WeftFileType type;
  const char *name; /* a path, a socket's peer, or NULL */
  guint64 device;
  guint64 inode;
  WeftSocketRole role;
} WeftFile;

WeftDictionary *weft_dictionary_new (void);
void weft_dictionary_free (WeftDictionary *self);

/* Takes in a definition; other records are ignored. All of them come before the first look-up. */
void weft_dictionary_add (WeftDictionary *self, const WeftRecord *record);

/* Whether the Go toolchain linked any module. */
gboolean weft_dictionary_has_go (const WeftDictionary *self);

/* From now on, gives placeholders for all names. Call it before the first look-up. */
void weft_dictionary_redact (WeftDictionary *self);
/* Gives a name the same placeholder as @other does. Both are redacted, and neither is used once the other is
 * freed. */
void weft_dictionary_share_aliases (WeftDictionary *self, const WeftDictionary *other);
/* For whoever shows text that a record holds itself, as a mark does. */
gboolean weft_dictionary_is_redacted (const WeftDictionary *self);

/* For the collector's own words, such as a system call's name, which are never redacted. */
const char *weft_dictionary_string (WeftDictionary *self, guint64 id);
/* A name is shortened to more than any real one of its @kind holds, since reports repeat it. */
const char *weft_dictionary_name (WeftDictionary *self, WeftNameKind kind, guint64 id);
/* The real name behind a @name that the dictionary gave. As with frames, it is only for matching. */
const char *weft_dictionary_original (const WeftDictionary *self, const char *name);
const WeftFile *weft_dictionary_file (WeftDictionary *self, guint64 id);
/* The innermost frame at a code location, or the symbol at a data location. */
const WeftFrame *weft_dictionary_location (WeftDictionary *self, guint64 id);
/* Never NULL: WEFT_STACK_NONE has no frames. The same id gives the same pointer. */
const WeftStack *weft_dictionary_stack (WeftDictionary *self, guint64 id);
/* Once the stacks that were looked up hold more frames than this, all others come back cut and empty. Whoever
 * looks them up must check the count afterwards. */
void weft_dictionary_set_max_frames (WeftDictionary *self, guint64 max_frames);
guint64 weft_dictionary_n_frames (const WeftDictionary *self);

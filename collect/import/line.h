/* One line of a text trace, in any of the layouts that docs/import.md lists. */
#pragma once

#include "trace/record.h"

#define WEFT_NO_ID (-1)

typedef enum
{
  WEFT_LINE_UNREADABLE,
  WEFT_LINE_DAMAGED, /* an event that matters, with fields that cannot be read */
  WEFT_LINE_IGNORED,
  WEFT_LINE_PROPERTY,       /* `name` is its key and `text` its value */
  WEFT_LINE_FRAME,          /* of the event above: `name` is the function, or NULL, and `text` the module */
  WEFT_LINE_LOST,           /* `number` events of `cpu`, or 0 when it does not say */
  WEFT_LINE_BUFFER_STARTED, /* a CPU's older events were overwritten */
  /* Events, which have a header. */
  WEFT_LINE_OTHER,
  WEFT_LINE_SWITCH, /* from `tid` to `other_tid` */
  WEFT_LINE_WAKING,
  WEFT_LINE_WAKEUP, /* `number` is the CPU that it goes to, or WEFT_MAX_CPUS */
  WEFT_LINE_FORK,
  WEFT_LINE_EXEC, /* `other_tid` is the id that the thread had before */
  WEFT_LINE_NAME,
  WEFT_LINE_MARK,      /* `number` is its WeftMarkKind */
  WEFT_LINE_IRQ_ENTRY, /* `number` is its WeftIrqKind */
  WEFT_LINE_IRQ_EXIT,
} WeftLineKind;

typedef enum
{
  WEFT_IRQ_DEVICE = 1 << 0,
  WEFT_IRQ_SOFT = 1 << 1,
  WEFT_IRQ_TIMER = 1 << 2,
  WEFT_IRQ_VECTOR = 1 << 3,
} WeftIrqKind;

typedef enum
{
  WEFT_CONTEXT_UNKNOWN,
  WEFT_CONTEXT_TASK,
  WEFT_CONTEXT_INTERRUPT,
} WeftContext;

typedef struct
{
  const char *name; /* NULL where the tracer did not know it */
  int tid;          /* these two may be WEFT_NO_ID */
  int pid;
  guint cpu;
  gint64 time_ns;
  WeftContext context;
  gboolean is_perf;
  gboolean is_counter; /* the time has no unit */
} WeftLineHeader;

typedef struct
{
  WeftLineKind kind;
  WeftLineHeader header;
  int tid; /* the task that the event is about */
  int other_tid;
  const char *name; /* of those two */
  const char *other_name;
  const char *text;
  guint64 number;
  WeftSchedState state;
  gboolean exited;
  gboolean may_be_parked; /* instead; the state is one that means either */
  gboolean is_thread;     /* a fork made a thread, not a process */
} WeftLine;

/* Cuts @text into the strings that @out points to. It has no line end and no tabs. */
void weft_line_parse (char *text, WeftLine *out);
/* Whether the fields of this event are read. */
gboolean weft_line_needs_fields (const char *event);
/* Sets the state from a switch's numeric prev_state. The name must be set. */
void weft_line_set_state (WeftLine *line, guint64 bits);
/* Cuts the @path of an exec down to the name that the task gets. */
const char *weft_line_name_program (char *path);

/* The two halves of weft_line_parse(). The first returns the text after the header, or NULL. */
char *weft_line_parse_header (char *text, WeftLineHeader *out);
WeftLineKind weft_line_parse_fields (const char *event, char *fields, WeftLine *out);

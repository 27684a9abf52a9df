/* How much a recording may ask of its reader. Each limit is a fixed part, and a part that grows with the
 * files: a long recording always opens, and a small forged one costs little. */
#pragma once

#include <glib.h>

/* Reports spell out every frame, so one counts once more for each time that its names fill this. */
#define WEFT_NAME_BYTES_PER_FRAME 256
/* 73 years: past any real clock, and small enough that sums of times cannot overflow. */
#define WEFT_MAX_TIME_NS (G_MAXINT64 / 4)

typedef enum
{
  WEFT_DEMAND_TIMES,       /* unpacked bytes, of which each event takes at least one */
  WEFT_DEMAND_BODIES,      /* unpacked bytes of events */
  WEFT_DEMAND_DICTIONARY,  /* unpacked bytes of definitions */
  WEFT_DEMAND_DEFINITIONS, /* their number */
  WEFT_DEMAND_FRAMES,      /* of the stacks that are used; one with long names counts as several */
  WEFT_DEMAND_THREADS,
  WEFT_DEMAND_PAUSES,
  WEFT_DEMAND_MARKS,
  WEFT_DEMAND_MARK_TEXT,     /* in bytes, which a report has to escape */
  WEFT_DEMAND_CPU_VISITS,    /* each exit, pause and gap visits every CPU that has been in use */
  WEFT_DEMAND_POLLS,         /* of the CPUs' times */
  WEFT_DEMAND_WAITS,         /* that differ in thread, cause or waker */
  WEFT_DEMAND_WAIT_FRAMES,   /* the frames of those, which a report spells out for each */
  WEFT_DEMAND_SAMPLE_FRAMES, /* of each stack for each thread with a sample there, as a profile has them */
  WEFT_N_DEMANDS,
} WeftDemand;

/* What has been written to one part, as those demands count it. */
typedef struct
{
  guint64 stored_bytes; /* of its chunks, without their headers */
  guint64 times_bytes;  /* these three are unpacked */
  guint64 bodies_bytes;
  guint64 dictionary_bytes;
  guint64 n_definitions;
} WeftPartTally;

guint64 weft_reader_limit (WeftDemand demand, guint64 file_bytes);
/* Returns: (transfer none): what it counts, as in "threads". */
const char *weft_demand_noun (WeftDemand demand);
/* Sets WEFT_ERROR_CORRUPT if @amount is more than that. */
gboolean weft_reader_limit_check (WeftDemand demand, guint64 amount, guint64 file_bytes, GError **error);

#include "trace/reader-limits.h"

#include "trace/util/error.h"

#define KI(n) ((guint64) (n) << 10)
#define MI(n) ((guint64) (n) << 20)

/* Times and ids are noise, so real records never pack into next to nothing. Only their text can. */
static const struct
{
  guint64 fixed;
  guint64 per_kib;
  const char *noun;
} limits[WEFT_N_DEMANDS] = {
  [WEFT_DEMAND_TIMES] = { MI (16), KI (32), "bytes of event times" },
  [WEFT_DEMAND_BODIES] = { MI (256), KI (1024), "bytes of events" },
  [WEFT_DEMAND_DICTIONARY] = { MI (64), KI (64), "bytes of definitions" },
  [WEFT_DEMAND_DEFINITIONS] = { MI (1), KI (1), "definitions" },
  [WEFT_DEMAND_FRAMES] = { MI (4), KI (64), "stack frames" },
  [WEFT_DEMAND_THREADS] = { KI (256), 256, "threads" },
  [WEFT_DEMAND_PAUSES] = { MI (1), KI (16), "pauses" },
  [WEFT_DEMAND_MARKS] = { MI (2), KI (4), "marks" },
  [WEFT_DEMAND_MARK_TEXT] = { MI (64), KI (1024), "bytes of marks' text" },
  [WEFT_DEMAND_CPU_VISITS] = { MI (32), MI (1), "exits, pauses and gaps times CPUs" },
  [WEFT_DEMAND_POLLS] = { MI (1), KI (4), "polls of the CPUs" },
  [WEFT_DEMAND_WAITS] = { KI (512), KI (2), "different waits and wakers" },
  [WEFT_DEMAND_WAIT_FRAMES] = { MI (8), KI (256), "stack frames of waits and wakers" },
  [WEFT_DEMAND_SAMPLE_FRAMES] = { MI (8), KI (256), "stack frames of samples" },
};

guint64
weft_reader_limit (WeftDemand demand, guint64 file_bytes)
{
  return limits[demand].fixed + limits[demand].per_kib * (file_bytes / KI (1));
}

const char *
weft_demand_noun (WeftDemand demand)
{
  return limits[demand].noun;
}

gboolean
weft_reader_limit_check (WeftDemand demand, guint64 amount, guint64 file_bytes, GError **error)
{
  return amount <= weft_reader_limit (demand, file_bytes)
         || weft_fail (error, WEFT_ERROR_CORRUPT,
                       "the recording unpacks to over %" G_GUINT64_FORMAT " %s, too many for its size; it is "
                       "damaged or forged, so get a fresh copy",
                       weft_reader_limit (demand, file_bytes), limits[demand].noun);
}

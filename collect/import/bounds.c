#include "collect/import/bounds.h"

#include "trace/util/error.h"
#include "trace/util/text.h"

#define SHORTEN "trace for less time, or import a part, as in `head -n 1000000 FILE | weft import - -o NAME`"

const WeftBounds weft_default_bounds = { {
    [WEFT_BOUND_STILL_BYTES] = 64 << 20,
    [WEFT_BOUND_THREADS] = 500000,
    [WEFT_BOUND_LOSSES] = 1000000,
    [WEFT_BOUND_DEFINITIONS] = 4000000,
    [WEFT_BOUND_DICTIONARY_BYTES] = 256 << 20,
    [WEFT_BOUND_YEARS] = 100,
    [WEFT_BOUND_CPU_VISITS] = 1000000000,
    [WEFT_BOUND_PACKET_BYTES] = 32 << 20,
} };

static const char *const endings[WEFT_N_BOUNDS] = {
  [WEFT_BOUND_STILL_BYTES] = "bytes in a row without an event that is later than those before; give it one "
                             "trace with its events in order of time, and nothing else",
  [WEFT_BOUND_THREADS] = "threads; " SHORTEN,
  [WEFT_BOUND_LOSSES] = "places where events were lost; trace with a larger buffer",
  [WEFT_BOUND_DEFINITIONS] = "distinct names and stack frames; " SHORTEN,
  [WEFT_BOUND_DICTIONARY_BYTES] = "bytes of distinct names and stack frames; " SHORTEN,
  [WEFT_BOUND_YEARS] = "years in the time of its threads or CPUs together; remove the lines whose times are "
                       "damaged, or trace with the clock mono",
  [WEFT_BOUND_CPU_VISITS] =
      "exits, losses and unmatched switches times CPUs; trace every task without a filter, and for less time",
  [WEFT_BOUND_PACKET_BYTES] = "bytes in one packet; if it is not damaged, record it with fewer data sources",
};

gboolean
weft_bounds_check (const WeftBounds *self, WeftBound bound, guint64 amount, const char *label, GError **error)
{
  g_autofree char *most = NULL;

  if (amount <= self->most[bound])
    return TRUE;
  most = weft_text_count (self->most[bound]);
  return weft_fail (error, WEFT_ERROR_CORRUPT, "%s has over %s %s", label, most, endings[bound]);
}

gboolean
weft_bounds_check_unpacked (guint64 n_bytes, guint64 max_bytes, const char *label, GError **error)
{
  return n_bytes <= max_bytes
         || weft_fail (error, WEFT_ERROR_CORRUPT,
                       "%s unpacks to over %" G_GUINT64_FORMAT
                       " MiB, too much for its size; it is damaged or forged, so copy or record it again",
                       label, max_bytes >> 20);
}

static gboolean
check_demand (WeftDemand demand, guint64 amount, guint64 file_bytes, const char *label, GError **error)
{
  return amount <= weft_reader_limit (demand, file_bytes)
         || weft_fail (error, WEFT_ERROR_CORRUPT,
                       "%s repeats itself as no real trace does, so its recording would have more %s than "
                       "Weft reads from files of that size; " SHORTEN,
                       label, weft_demand_noun (demand));
}

gboolean
weft_bounds_check_recording (const WeftWriter *writer, guint64 *demands, const char *label, GError **error)
{
  guint64 file_bytes = 0;

  /* A reader judges each part by the size of those that it has opened so far. */
  for (WeftPart part = 0; part < WEFT_N_PARTS; part++)
    {
      const WeftPartTally *tally = weft_writer_tally (writer, part);

      file_bytes += tally->stored_bytes;
      demands[WEFT_DEMAND_TIMES] += tally->times_bytes;
      demands[WEFT_DEMAND_BODIES] += tally->bodies_bytes;
      demands[WEFT_DEMAND_DICTIONARY] += tally->dictionary_bytes;
      demands[WEFT_DEMAND_DEFINITIONS] += tally->n_definitions;
      for (WeftDemand demand = 0; demand < WEFT_N_DEMANDS; demand++)
        if ((demand <= WEFT_DEMAND_DEFINITIONS || part == WEFT_N_PARTS - 1)
            && !check_demand (demand, demands[demand], file_bytes, label, error))
          return FALSE;
    }
  return TRUE;
}

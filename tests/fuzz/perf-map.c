/* The reader of perf maps, fed in pieces, and the tidying of each runtime's names. */
#include "collect/runtimes/perf-maps/perf-map.h"

#include "tests/fuzz/fuzz.h"

static const char *const seeds[] = {
  "10 2f java.lang.String[] a.Till.post(int, long)\n0x40 0X8 StubRoutines (1)\r\n50 1 Interpreter\n",
  "10 20 JS:*get total /srv/a.js:41:14\n30 1 LazyCompile:~post file:///a.mjs:7\n40 1 BytecodeHandler:Add\n",
  "10 20 instance int32[] [Shop] Shop.Till::Post(int32[])[OptimizedTier1]\n",
  "\xef\xbb\xbf 10\t20 py::Till.post:/srv/a:b.py\nffffffffffffffff 2 wraps\n",
};

void
fuzz_make_seeds (void)
{
  for (gsize i = 0; i < G_N_ELEMENTS (seeds); i++)
    fuzz_add_seed (seeds[i], strlen (seeds[i]));
}

static void
check_entry (gpointer data, const WeftPerfMapEntry *entry)
{
  g_assert (entry->start + entry->size > entry->start && *entry->name != '\0');
  for (WeftRuntime runtime = 0; runtime < WEFT_N_RUNTIMES; runtime++)
    {
      g_auto (WeftJitName) name = weft_jit_name_tidy (runtime, entry->name);

      g_assert (name.function != NULL);
    }
}

void
fuzz_one (const guint8 *data, gsize size)
{
  g_autofree WeftPerfMapParser *parser = g_new0 (WeftPerfMapParser, 1);
  const gsize step = size / (1 + size % 5) + 1;

  for (gsize at = 0; at < size; at += step)
    weft_perf_map_parse (parser, (const char *) data + at, MIN (step, size - at), check_entry, NULL);
}

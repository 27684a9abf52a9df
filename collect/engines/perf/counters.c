#include "collect/engines/perf/counters.h"

#include <errno.h>
#include <string.h>

#include "collect/engines/perf/sample.h"
#include "trace/util/error.h"

#define PROBE_PERIOD 1000000
#define CACHE_OPERATION_SHIFT 8
#define CACHE_RESULT_SHIFT 16

static const WeftCounter generic[] = {
  { "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
  { "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
  { "cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
  { "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
  { "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
  { "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
  { "bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES },
  { "stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
  { "stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
  { "ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
  { "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
  { "task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
  { "page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
  { "minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
  { "major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
  { "context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, TRUE },
  { "cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, TRUE },
  { "alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS },
  { "emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS },
};

static const char *const aliases[][2] = {
  { "cpu-cycles", "cycles" },
  { "branch-instructions", "branches" },
  { "idle-cycles-frontend", "stalled-cycles-frontend" },
  { "idle-cycles-backend", "stalled-cycles-backend" },
  { "faults", "page-faults" },
  { "cs", "context-switches" },
  { "migrations", "cpu-migrations" },
};

/* Both are in the order of the kernel's numbers. */
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node" };
static const char *const outcomes[][2] = {
  { "loads", "load-misses" },
  { "stores", "store-misses" },
  { "prefetches", "prefetch-misses" },
};

static GArray *
list_named (void)
{
  GArray *all = g_array_new (FALSE, FALSE, sizeof (WeftCounter));

  g_array_append_vals (all, generic, G_N_ELEMENTS (generic));
  for (guint64 cache = 0; cache < G_N_ELEMENTS (caches); cache++)
    for (guint64 operation = 0; operation < G_N_ELEMENTS (outcomes); operation++)
      for (guint64 result = 0; result < G_N_ELEMENTS (outcomes[0]); result++)
        {
          WeftCounter counter = { "", PERF_TYPE_HW_CACHE,
                                  cache | operation << CACHE_OPERATION_SHIFT | result << CACHE_RESULT_SHIFT };

          g_snprintf (counter.name, sizeof counter.name, "%s-%s", caches[cache], outcomes[operation][result]);
          g_array_append_val (all, counter);
        }
  return all;
}

/* Returns 0 or an errno. */
static int
try_counter (const WeftCounter *self, guint64 period, struct perf_event_attr *attr)
{
  int code;

  *attr = weft_perf_sampling_event (self->type, self->config, period);
  attr->disabled = 1;
  code = weft_perf_try (attr, 0);
  if ((code == EACCES || code == EPERM) && !self->needs_kernel)
    {
      attr->exclude_kernel = attr->exclude_hv = 1;
      code = weft_perf_try (attr, 0);
    }
  attr->disabled = 0;
  return code;
}

GArray *
weft_counters_list (void)
{
  GArray *counters = list_named ();
  struct perf_event_attr attr;

  for (guint i = counters->len; i-- > 0;)
    if (try_counter (&g_array_index (counters, WeftCounter, i), PROBE_PERIOD, &attr) != 0)
      g_array_remove_index (counters, i);
  return counters;
}

static gboolean
fail_with_list (GError **error, WeftError code, const char *fault, const char *name)
{
  g_autoptr (GArray) counters = weft_counters_list ();
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint i = 0; i < counters->len; i++)
    g_string_append_printf (names, "%s%s", i > 0 ? ", " : "", g_array_index (counters, WeftCounter, i).name);
  return weft_fail (error, code, "%s \"%s\"; those that work here are: %s", fault, name,
                    counters->len > 0 ? names->str : "none (see `weft doctor`)");
}

gboolean
weft_counter_find (WeftCounter *self, const char *name, GError **error)
{
  g_autoptr (GArray) all = list_named ();

  for (gsize i = 0; i < G_N_ELEMENTS (aliases); i++)
    if (g_ascii_strcasecmp (name, aliases[i][0]) == 0)
      name = aliases[i][1];
  for (guint i = 0; i < all->len; i++)
    {
      *self = g_array_index (all, WeftCounter, i);
      if (g_ascii_strcasecmp (name, self->name) == 0)
        return TRUE;
    }
  *self = (WeftCounter){ .type = PERF_TYPE_RAW };
  g_strlcpy (self->name, name, sizeof self->name);
  return (g_ascii_tolower (name[0]) == 'r'
          && g_ascii_string_to_unsigned (name + 1, 16, 0, G_MAXUINT64, &self->config, NULL))
         || fail_with_list (error, WEFT_ERROR_USAGE, "there is no counter", name);
}

gboolean
weft_counter_prepare (const WeftCounter *self, guint64 period, struct perf_event_attr *attr, GError **error)
{
  const int code = try_counter (self, period, attr);
  g_autofree char *what = g_strconcat ("sample on ", self->name, NULL);

  if (code == ENOENT || code == ENODEV || code == EOPNOTSUPP || code == EINVAL)
    return fail_with_list (error, WEFT_ERROR_FAILED, "this machine cannot sample on the counter", self->name);
  return code == 0 || weft_perf_fail (error, code, what);
}

const char *
weft_counter_kind (const WeftCounter *self)
{
  return self->type == PERF_TYPE_SOFTWARE   ? "software"
         : self->type == PERF_TYPE_HW_CACHE ? "cache"
                                            : "hardware";
}

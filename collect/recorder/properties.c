#include "collect/recorder/properties.h"

#include <sys/resource.h>
#include <sys/utsname.h>

#include "collect/kernel/clock.h"

void
weft_properties_write_date (WeftWriter *writer, gint64 time_ns)
{
  g_autoptr (GDateTime) now = g_date_time_new_now_local ();
  g_autoptr (GDateTime) then = g_date_time_add (now, (time_ns - weft_now_ns ()) / WEFT_NS_PER_US);
  g_autofree char *date = g_date_time_format_iso8601 (then);

  weft_writer_set_text (writer, WEFT_PROPERTY_DATE, date);
}

void
weft_properties_write_opening (const WeftSourceContext *context, const WeftSourceOps *ops)
{
  WeftWriter *writer = context->writer;
  struct utsname system = { 0 };

  uname (&system);
  weft_writer_set_text (writer, WEFT_PROPERTY_VERSION, WEFT_VERSION);
  weft_properties_write_date (writer, weft_now_ns ());
  weft_writer_set_text (writer, WEFT_PROPERTY_HOST, system.nodename);
  weft_writer_set_text (writer, WEFT_PROPERTY_KERNEL, system.release);
  weft_writer_set_text (writer, WEFT_PROPERTY_ARCH, system.machine);
  weft_writer_set_number (writer, WEFT_PROPERTY_CPUS, context->cpus->len);
  weft_writer_set_text (writer, WEFT_PROPERTY_MODE, weft_mode_name (context->mode));
  weft_writer_set_text (writer, WEFT_PROPERTY_ENGINE, ops->engine);
  weft_writer_set_number (writer, WEFT_PROPERTY_WAKEUPS, ops->sees_wakeups);
}

static void
write_losses (const WeftSourceContext *context, WeftWriter *writer, const WeftCosts *costs)
{
  g_autofree char *n_stacks = weft_text_count (costs->n_stacks);
  g_autofree char *n_throttles = weft_text_count (costs->n_throttles);
  g_autofree char *lost = g_strdup_printf (
      context->mode == WEFT_MODE_SAMPLE
          ? "%s samples and stacks came too fast to keep, so functions that ran in bursts have too few "
            "samples. "
            "Sample less often, or give a larger --buffer-size."
          : "%s stacks and samples came too fast to keep, so some waits have no reason or stack; their times "
            "are still right. A larger --buffer-size helps with bursts.",
      n_stacks);
  g_autofree char *throttled = g_strdup_printf ("The kernel throttled sampling (pauses: %s), so the busiest "
                                                "functions have too few samples. Sample less often.",
                                                n_throttles);
  g_autofree char *n_shortened = weft_text_count (costs->n_shortened);
  g_autofree char *shortened = g_strdup_printf (
      "%s stacks were cut to their innermost frames or dropped, because the program had more different "
      "stacks than the collector keeps in memory; times are still right. Record for a shorter time.",
      n_shortened);

  if (costs->n_stacks > 0)
    weft_writer_add_limit (writer, lost);
  if (costs->n_shortened > 0)
    weft_writer_add_limit (writer, shortened);
  if (costs->n_throttles > 0)
    weft_writer_add_limit (writer, throttled);
  weft_writer_set_number (writer, WEFT_PROPERTY_THROTTLES, (gint64) costs->n_throttles);
}

void
weft_properties_write_closing (const WeftSourceContext *context, WeftWriter *writer, const WeftCosts *costs)
{
  struct rusage usage = { 0 };

  write_losses (context, writer, costs);
  if (context->mappings_denied)
    weft_writer_add_limit (writer, "Code has no names, because Weft may not read the program's mappings. Use "
                                   "sudo, or give Weft CAP_SYS_PTRACE.");
  getrusage (RUSAGE_SELF, &usage);
  weft_writer_set_number (writer, WEFT_PROPERTY_LOST_STACKS, (gint64) (costs->n_stacks + costs->n_shortened));
  weft_writer_set_number (writer, WEFT_PROPERTY_LATE_RECORDS, (gint64) costs->n_late);
  weft_writer_set_number (writer, WEFT_PROPERTY_COLLECTOR_CPU, costs->cpu_ns);
  weft_writer_set_number (writer, WEFT_PROPERTY_COLLECTOR_MEMORY, usage.ru_maxrss * 1024);
}

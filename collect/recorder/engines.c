#include "collect/recorder/engines.h"

#include <string.h>
#include <unistd.h>

#include "collect/engines/perf/rings.h"
#include "trace/util/error.h"

const WeftSourceOps *const weft_sources[] = {
#ifdef WEFT_HAVE_BPF
  &weft_bpf_source,
#endif
  &weft_perf_sched_source,
  &weft_perf_user_source,
  NULL,
};

static gboolean
belongs_to (const WeftSourceOps *source, const char *engine)
{
  return strcmp (engine, WEFT_ENGINE_AUTO) == 0 || strcmp (engine, source->engine) == 0;
}

gboolean
weft_engine_check_name (const char *engine, GError **error)
{
  for (const WeftSourceOps *const *source = weft_sources; *source != NULL; source++)
    if (belongs_to (*source, engine))
      return TRUE;
  return weft_fail (error, WEFT_ERROR_USAGE, "there is no engine \"%s\" in this build; use auto or perf",
                    engine);
}

gpointer
weft_engine_start (const char *engine, WeftSourceContext *context, const WeftSourceOps **ops, GError **error)
{
  g_autoptr (GError) refusal = NULL;
  g_autoptr (GString) reasons = g_string_new (NULL);

  for (const WeftSourceOps *const *source = weft_sources; *source != NULL; source++)
    {
      g_autoptr (GError) failure = NULL;
      gpointer state;

      if (!belongs_to (*source, engine))
        continue;
      context->n_buffer_bytes = 0;
      state = (*source)->start (context, &failure);
      if (state == NULL)
        {
          /* What follows a semicolon is a remedy for those who asked for this very source. */
          g_string_append_printf (reasons, "%s%.*s", reasons->len > 0 ? ", and " : "",
                                  (int) strcspn (failure->message, ";"), failure->message);
          g_clear_error (&refusal);
          refusal = g_steal_pointer (&failure);
          continue;
        }
      /* To an ordinary user, the source without privilege says itself what privilege would add. */
      if (refusal != NULL
          && ((*source)->sees_wakeups || refusal->code != WEFT_ERROR_DENIED || geteuid () == 0
              || weft_perf_may_trace (NULL)))
        {
          g_autofree char *limit =
              g_strdup_printf ("Weft fell back to the %s engine, which %s: %s.", (*source)->engine,
                               (*source)->sees_wakeups ? "costs more" : "sees less here", reasons->str);

          weft_writer_add_limit (context->writer, limit);
        }
      *ops = *source;
      return state;
    }
  if (weft_engine_check_name (engine, error))
    g_propagate_error (error, g_steal_pointer (&refusal));
  return NULL;
}

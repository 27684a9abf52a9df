/* VSPerfCLREnv's options as `weft env`. */
#include "cli/slash/plan.h"
#include "trace/util/error.h"

typedef enum
{
  HELP = WEFT_SLASH_HELP,
  ON,
  OFF,
  RUNTIME,
  IGNORED,
} Id;

#define NOT_GLOBAL "put the lines that /SampleOn prints into the service's own environment"
#define NOT_GC "use /SampleOn, and the runtime's own profiler for allocations"

static const WeftSlashOption options[] = {
  { "?", WEFT_SLASH_FLAG, HELP },
  { "Help", WEFT_SLASH_FLAG, HELP },
  { "SampleOn", WEFT_SLASH_FLAG, ON },
  { "SampleLineOff", WEFT_SLASH_FLAG, ON },
  { "TraceOn", WEFT_SLASH_FLAG, ON },
  { "Off", WEFT_SLASH_FLAG, OFF },
  { "TargetCLR", WEFT_SLASH_WORD, RUNTIME, "jvm" },
  { "SampleGC", WEFT_SLASH_REFUSED, IGNORED, NOT_GC },
  { "SampleGCLife", WEFT_SLASH_REFUSED, IGNORED, NOT_GC },
  { "TraceGC", WEFT_SLASH_REFUSED, IGNORED, NOT_GC },
  { "TraceGCLife", WEFT_SLASH_REFUSED, IGNORED, NOT_GC },
  { "InteractionOn", WEFT_SLASH_REFUSED, IGNORED,
    "`vsperfcmd /Events On Network` shows calls to other tiers" },
  { "GlobalSampleOn", WEFT_SLASH_REFUSED, IGNORED, NOT_GLOBAL },
  { "GlobalTraceOn", WEFT_SLASH_REFUSED, IGNORED, NOT_GLOBAL },
  { "GlobalOff", WEFT_SLASH_REFUSED, IGNORED, "take the lines out of the service's own environment" },
  { NULL },
};

static gboolean
translate (const GArray *slashes, WeftPlan *plan, GError **error)
{
  gboolean given[IGNORED + 1] = { FALSE };
  const char *runtime = NULL;

  for (guint i = 0; i < slashes->len; i++)
    {
      const WeftSlash *slash = &g_array_index (slashes, WeftSlash, i);

      if (slash->option == NULL)
        return weft_slash_refuse_word (weft_vsperfclrenv.name, slash->items[0], error);
      given[slash->option->id] = TRUE;
      runtime = slash->option->id == RUNTIME ? slash->items[0] : runtime;
    }
  if (given[ON] == given[OFF])
    return weft_fail (error, WEFT_ERROR_USAGE, "give either /SampleOn or /Off");
  weft_plan_add (plan, "env", given[ON] ? "on" : "off", runtime != NULL ? "--runtime" : NULL, runtime, NULL);
  return TRUE;
}

const WeftTool weft_vsperfclrenv = {
  "vsperfclrenv",
  "Prints the environment that makes a managed runtime name its code, as `weft env` does.\n\n"
  "  /SampleOn or /TraceOn [/TargetCLR:jvm|node|dotnet|python]\n"
  "  /Off\n\n"
  "Example:\n"
  "  eval \"$(vsperfclrenv /sampleon)\"\n",
  options,
  translate,
};

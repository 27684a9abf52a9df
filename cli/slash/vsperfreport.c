/* VSPerfReport's options as `weft symbolize`, `weft report` and `weft diff`. */
#include <string.h>

#include "cli/slash/plan.h"
#include "trace/util/error.h"

typedef enum
{
  HELP = WEFT_SLASH_HELP,
  OUTPUT,
  XML,
  START_TIME,
  END_TIME,
  PROCESS,
  PRINT_MARKS,
  DIFF,
  /* These may be repeated. */
  SUMMARY,
  THREAD,
  SYMBOL_PATH,
  IGNORED,
  N_IDS
} Id;

#define USE_FILTERS "select with /StartTime, /EndTime, /Process and /Thread"
#define USE_TIMES "/PrintMarks gives the times of marks, for /StartTime and /EndTime"
#define USE_DIFF "`weft diff --help` lists what a comparison offers"

static const WeftSlashOption options[] = {
  { "?", WEFT_SLASH_FLAG, HELP },
  { "Help", WEFT_SLASH_FLAG, HELP },
  { "Summary", WEFT_SLASH_LIST, SUMMARY, "Function,CallTree" },
  { "Output", WEFT_SLASH_WORD, OUTPUT, "reports" },
  { "Xml", WEFT_SLASH_FLAG, XML },
  { "StartTime", WEFT_SLASH_WORD, START_TIME, "1500" },
  { "EndTime", WEFT_SLASH_WORD, END_TIME, "2000" },
  { "Process", WEFT_SLASH_WORD, PROCESS, "4120" },
  { "Thread", WEFT_SLASH_LIST, THREAD, "4121" },
  { "SymbolPath", WEFT_SLASH_WORD, SYMBOL_PATH, "/srv/symbols" },
  { "PrintMarks", WEFT_SLASH_FLAG, PRINT_MARKS },
  { "Diff", WEFT_SLASH_FLAG, DIFF },
  /* A recording always holds its symbols, and the rest only tune what is printed on the way. */
  { "PackSymbols", WEFT_SLASH_FLAG, IGNORED },
  { "NoLogo", WEFT_SLASH_FLAG, IGNORED },
  { "NoProgress", WEFT_SLASH_FLAG, IGNORED },
  { "DebugSymPath", WEFT_SLASH_FLAG, IGNORED },
  { "ClearPackedSymbols", WEFT_SLASH_REFUSED, IGNORED,
    "to leave the names out of a report, use `weft report --redact`" },
  { "JustMyCode", WEFT_SLASH_REFUSED, IGNORED, "filter a summary by its Module Name column" },
  { "SummaryFile", WEFT_SLASH_REFUSED, IGNORED, "`weft report --json` saves the whole analysis" },
  { "UserRulesDirectory", WEFT_SLASH_REFUSED, IGNORED, "/Summary:RuleWarnings lists Weft's own findings" },
  { "FilterFile", WEFT_SLASH_REFUSED, IGNORED, USE_FILTERS },
  { "StartMark", WEFT_SLASH_REFUSED, IGNORED, USE_TIMES },
  { "EndMark", WEFT_SLASH_REFUSED, IGNORED, USE_TIMES },
  { "DiffThreshold", WEFT_SLASH_REFUSED, IGNORED, USE_DIFF },
  { "DiffTable", WEFT_SLASH_REFUSED, IGNORED, USE_DIFF },
  { "DiffColumn", WEFT_SLASH_REFUSED, IGNORED, USE_DIFF },
  { "QueryDiffTables", WEFT_SLASH_REFUSED, IGNORED, USE_DIFF },
  { NULL },
};

typedef struct
{
  const GArray *slashes;
  const WeftSlash *given[N_IDS]; /* the last of each */
  const char *files[2];
  guint n_files;
  WeftPlan *plan;
} Line;

/* A list takes every word up to the next option, so a recording that follows one has landed in it. */
static gboolean
is_recording (const char *word)
{
  return g_str_has_suffix (word, ".weft") || g_str_has_suffix (word, ".vsp")
         || g_str_has_suffix (word, ".trace");
}

static gboolean
add_file (Line *self, const char *word, GError **error)
{
  if (self->n_files == (self->given[DIFF] != NULL ? 2 : 1))
    return weft_slash_refuse_word (weft_vsperfreport.name, word, error);
  self->files[self->n_files++] = word;
  return TRUE;
}

static gboolean
read_line (Line *self, GError **error)
{
  for (guint i = 0; i < self->slashes->len; i++)
    {
      const WeftSlash *slash = &g_array_index (self->slashes, WeftSlash, i);

      if (slash->option == NULL)
        continue;
      if (slash->option->id < SUMMARY && self->given[slash->option->id] != NULL)
        return weft_fail (error, WEFT_ERROR_USAGE, "/%s is given twice; use it once on a line",
                          slash->option->name);
      self->given[slash->option->id] = slash;
    }
  for (guint i = 0; i < self->slashes->len; i++)
    {
      const WeftSlash *slash = &g_array_index (self->slashes, WeftSlash, i);

      for (char **item = slash->items; *item != NULL; item++)
        if ((slash->option == NULL || (slash->option->shape == WEFT_SLASH_LIST && is_recording (*item)))
            && !add_file (self, *item, error))
          return FALSE;
    }
  return TRUE;
}

static gboolean
check_diff (const Line *self, GError **error)
{
  for (Id id = OUTPUT; id < SYMBOL_PATH; id++)
    if (id != DIFF && self->given[id] != NULL)
      return weft_fail (error, WEFT_ERROR_USAGE, "/%s does not go with /Diff; " USE_DIFF,
                        self->given[id]->option->name);
  return self->n_files == 2
         || weft_fail (error, WEFT_ERROR_USAGE,
                       "/Diff needs two recordings, as in /Diff before.vsp after.vsp");
}

static gboolean
check_report (const Line *self, GError **error)
{
  if (self->n_files == 0)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "name the recording first, as in `vsperfreport profile.vsp /Summary:All`");
  if (self->given[OUTPUT] != NULL && self->given[SUMMARY] == NULL)
    return weft_fail (error, WEFT_ERROR_USAGE, "/Output needs /Summary:TYPE on the same line");
  if (self->given[XML] != NULL && self->given[SUMMARY] == NULL && self->given[PRINT_MARKS] == NULL)
    return weft_fail (error, WEFT_ERROR_USAGE, "/Xml needs /Summary:TYPE on the same line");
  return TRUE;
}

/* Adds @native before each item of each option with that @id. */
static void
pass_on (const Line *self, Id id, const char *native)
{
  for (guint i = 0; i < self->slashes->len; i++)
    {
      const WeftSlash *slash = &g_array_index (self->slashes, WeftSlash, i);

      for (char **item = slash->items;
           slash->option != NULL && slash->option->id == (int) id && *item != NULL; item++)
        {
          const gboolean is_bare_time =
              (id == START_TIME || id == END_TIME) && (*item)[strspn (*item, "0123456789.")] == '\0';
          g_autofree char *value = g_strconcat (*item, is_bare_time ? "ms" : "", NULL);

          /* Windows separates folders with semicolons. */
          if (id == SYMBOL_PATH)
            g_strdelimit (value, ";", ':');
          if (*item != self->files[0])
            weft_plan_extend (self->plan, native, value, NULL);
        }
    }
}

static void
finish_report (const Line *self)
{
  if (self->given[XML] != NULL)
    weft_plan_extend (self->plan, "--xml", NULL);
  pass_on (self, START_TIME, "--from");
  pass_on (self, END_TIME, "--to");
  pass_on (self, PROCESS, "--process");
  pass_on (self, THREAD, "--threads");
  weft_plan_extend (self->plan, "--", self->files[0], NULL);
}

static gboolean
translate (const GArray *slashes, WeftPlan *plan, GError **error)
{
  Line line = { slashes, .plan = plan };

  if (!read_line (&line, error) || !(line.given[DIFF] != NULL ? check_diff : check_report) (&line, error))
    return FALSE;
  for (guint i = 0; line.given[SYMBOL_PATH] != NULL && i < line.n_files; i++)
    {
      weft_plan_add (plan, "symbolize", NULL);
      pass_on (&line, SYMBOL_PATH, "--symbol-path");
      weft_plan_extend (plan, "--", line.files[i], NULL);
    }
  if (line.given[DIFF] != NULL)
    weft_plan_add (plan, "diff", "--", line.files[0], line.files[1], NULL);
  else if (line.given[SUMMARY] != NULL || line.given[PRINT_MARKS] == NULL)
    {
      weft_plan_add (plan, "report", NULL);
      pass_on (&line, SUMMARY, "--summary");
      pass_on (&line, OUTPUT, "--output");
      finish_report (&line);
    }
  if (line.given[PRINT_MARKS] != NULL)
    {
      weft_plan_add (plan, "report", "--summary", "Mark", "--output", "-", NULL);
      finish_report (&line);
    }
  return TRUE;
}

const WeftTool weft_vsperfreport = {
  "vsperfreport",
  "Reports on a recording with the options of Visual Studio's VSPerfReport.\n\n"
  "  FILE                                                    weft report\n"
  "  FILE /Summary:All|TYPE[,...] [/Output:FOLDER] [/Xml]    weft report --summary\n"
  "  /StartTime:MS  /EndTime:MS  /Process:PID  /Thread:TID   its filters\n"
  "  /PrintMarks                                             the Mark summary, on standard output\n"
  "  /SymbolPath:FOLDER[;...]                                weft symbolize, first\n"
  "  /Diff BEFORE AFTER                                      weft diff\n\n"
  "Types: Header, Function, CallerCallee, CallTree, Module, Line, Ip, Process, Thread, Contention,\n"
  "Mark, Counter, ETW, RuleWarnings.\n\n"
  "Names ignore case and begin with / or -. A value follows a colon or a space.\n\n"
  "Example:\n"
  "  vsperfreport profile.vsp /summary:function,calltree /output:reports\n",
  options,
  translate,
};

/* VSPerfCmd's options as session commands. Whatever their order on the line, they run in the order of
 * translate(). */
#include <string.h>

#include "cli/slash/plan.h"
#include "trace/util/error.h"

typedef enum
{
  HELP = WEFT_SLASH_HELP,
  START,
  OUTPUT,
  CROSS_SESSION,
  USER,
  LAUNCH,
  ARGS,
  ATTACH,
  DETACH,
  NO_CHILDREN,
  CGROUP,
  UNIT,
  SHUTDOWN,
  STATUS,
  TRIGGER,
  QUERY_COUNTERS,
  RUNTIME,
  IGNORED,
  /* These may be repeated. */
  MARK,
  EVENTS,
  GLOBAL_ON,
  GLOBAL_OFF,
  PROCESS_ON,
  PROCESS_OFF,
  THREAD_ON,
  THREAD_OFF,
  N_IDS
} Id;

static const WeftSlashOption options[] = {
  { "?", WEFT_SLASH_FLAG, HELP },
  { "Help", WEFT_SLASH_FLAG, HELP },
  { "Start", WEFT_SLASH_LIST, START, "Concurrency" },
  { "Output", WEFT_SLASH_WORD, OUTPUT, "profile" },
  { "CrossSession", WEFT_SLASH_FLAG, CROSS_SESSION },
  { "CS", WEFT_SLASH_FLAG, CROSS_SESSION },
  { "User", WEFT_SLASH_WORD, USER, "www-data" },
  { "WaitStart", WEFT_SLASH_OPTIONAL_LIST, IGNORED },
  { "NoLogo", WEFT_SLASH_FLAG, IGNORED },
  { "Launch", WEFT_SLASH_WORD, LAUNCH, "/usr/bin/pigz" },
  { "Args", WEFT_SLASH_VERBATIM, ARGS },
  { "Attach", WEFT_SLASH_LIST, ATTACH, "4120" },
  { "Detach", WEFT_SLASH_OPTIONAL_LIST, DETACH },
  { "NoChildren", WEFT_SLASH_FLAG, NO_CHILDREN },
  { "Cgroup", WEFT_SLASH_WORD, CGROUP, "/system.slice/nginx.service" },
  { "Unit", WEFT_SLASH_WORD, UNIT, "nginx" },
  { "Shutdown", WEFT_SLASH_OPTIONAL_LIST, SHUTDOWN },
  { "Status", WEFT_SLASH_FLAG, STATUS },
  { "Mark", WEFT_SLASH_TEXT, MARK, "1,warm" },
  { "GlobalOn", WEFT_SLASH_FLAG, GLOBAL_ON },
  { "GlobalOff", WEFT_SLASH_FLAG, GLOBAL_OFF },
  { "ProcessOn", WEFT_SLASH_LIST, PROCESS_ON, "4120" },
  { "ProcessOff", WEFT_SLASH_LIST, PROCESS_OFF, "4120" },
  { "ThreadOn", WEFT_SLASH_LIST, THREAD_ON, "4121" },
  { "ThreadOff", WEFT_SLASH_LIST, THREAD_OFF, "4121" },
  { "Timer", WEFT_SLASH_OPTIONAL_LIST, TRIGGER },
  { "PF", WEFT_SLASH_OPTIONAL_LIST, TRIGGER },
  { "Sys", WEFT_SLASH_OPTIONAL_LIST, TRIGGER },
  { "Counter", WEFT_SLASH_LIST, TRIGGER, "cache-misses,10000" },
  { "QueryCounters", WEFT_SLASH_FLAG, QUERY_COUNTERS },
  { "TargetCLR", WEFT_SLASH_WORD, RUNTIME, "jvm" },
  { "Events", WEFT_SLASH_LIST, EVENTS, "On,Disk" },
  { "Coverage", WEFT_SLASH_REFUSED, IGNORED, "for coverage, build with --coverage and use gcov" },
  { "GC", WEFT_SLASH_REFUSED, IGNORED,
    "for allocations, use the runtime's own profiler; /Start:Concurrency shows the pauses" },
  { "WinCounter", WEFT_SLASH_REFUSED, IGNORED, "`weft render --view utilization` shows the machine's load" },
  { "AutoMark", WEFT_SLASH_REFUSED, IGNORED, "run /Mark from a loop" },
  { "Admin", WEFT_SLASH_REFUSED, IGNORED,
    "there is no driver to manage; `weft doctor` shows what this account may do, and /User lets another in" },
  { "Console", WEFT_SLASH_REFUSED, IGNORED, "a launched program uses this terminal" },
  { "LineOff", WEFT_SLASH_REFUSED, IGNORED, "leave it out, since lines cost the program nothing here" },
  { NULL },
};

typedef struct
{
  const GArray *slashes;
  const WeftSlash *given[N_IDS]; /* the last of each */
  WeftPlan *plan;
} Line;

static gboolean
attaches (const Line *self)
{
  return self->given[ATTACH] != NULL
         || (self->given[DETACH] == NULL && (self->given[CGROUP] != NULL || self->given[UNIT] != NULL));
}

static gboolean
check_needs (const Line *self, Id id, Id needed, const char *example, GError **error)
{
  return self->given[id] == NULL || self->given[needed] != NULL
         || weft_fail (error, WEFT_ERROR_USAGE, "/%s needs %s on the same line",
                       self->given[id]->option->name, example);
}

static gboolean
read_line (Line *self, GError **error)
{
  for (guint i = 0; i < self->slashes->len; i++)
    {
      const WeftSlash *slash = &g_array_index (self->slashes, WeftSlash, i);

      if (slash->option == NULL)
        return weft_slash_refuse_word (weft_vsperfcmd.name, slash->items[0], error);
      if (slash->option->id == TRIGGER && self->given[TRIGGER] != NULL)
        return weft_fail (error, WEFT_ERROR_USAGE, "a recording has one trigger; choose /%s or /%s",
                          self->given[TRIGGER]->option->name, slash->option->name);
      if (slash->option->id < IGNORED && self->given[slash->option->id] != NULL)
        return weft_fail (error, WEFT_ERROR_USAGE, "/%s is given twice; use it once on a line",
                          slash->option->name);
      self->given[slash->option->id] = slash;
    }
  if (self->given[DETACH] == NULL && !check_needs (self, NO_CHILDREN, ATTACH, "/Attach or /Detach", error))
    return FALSE;
  if (self->given[START] == NULL && !attaches (self)
      && (!check_needs (self, TRIGGER, LAUNCH, "/Start, /Launch or /Attach", error)
          || !check_needs (self, RUNTIME, LAUNCH, "/Start, /Launch or /Attach", error)))
    return FALSE;
  return check_needs (self, OUTPUT, START, "/Start:MODE", error)
         && check_needs (self, USER, START, "/Start:MODE", error)
         && check_needs (self, ARGS, LAUNCH, "/Launch:PROGRAM", error);
}

static void
add_cross_session (const Line *self)
{
  if (self->given[CROSS_SESSION] != NULL)
    weft_plan_extend (self->plan, "--cross-session", NULL);
}

/* These go with the first of Start, Attach and Launch that the line has. */
static void
add_sampling (Line *self)
{
  const WeftSlash *trigger = g_steal_pointer (&self->given[TRIGGER]);
  const WeftSlash *runtime = g_steal_pointer (&self->given[RUNTIME]);

  if (trigger != NULL)
    {
      g_autofree char *name = g_ascii_strdown (trigger->option->name, -1);
      g_autofree char *items = g_strjoinv (",", trigger->items);
      g_autofree char *value = g_strconcat (name, *items != '\0' ? ":" : "", items, NULL);

      weft_plan_extend (self->plan, "--sample", value, NULL);
    }
  if (runtime != NULL)
    weft_plan_extend (self->plan, "--runtime", runtime->items[0], NULL);
}

static gboolean
add_start (Line *self, GError **error)
{
  char *const *items = self->given[START]->items;

  if (g_ascii_strcasecmp (items[0], "Coverage") == 0)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "/Start:Coverage exists only on Windows; build with --coverage and use gcov");
  for (char *const *item = items + 1; *item != NULL; item++)
    if (g_ascii_strcasecmp (items[0], "Concurrency") != 0
        || (g_ascii_strcasecmp (*item, "ThreadOnly") != 0 && g_ascii_strcasecmp (*item, "ResourceOnly") != 0))
      return weft_fail (error, WEFT_ERROR_USAGE,
                        "/Start:%s does not go with \"%s\"; only Concurrency takes a second word, ThreadOnly "
                        "or ResourceOnly",
                        items[0], *item);
  weft_plan_add (self->plan, "start", "--mode", items[0], NULL);
  if (self->given[OUTPUT] != NULL)
    weft_plan_extend (self->plan, "-o", self->given[OUTPUT]->items[0], NULL);
  if (self->given[USER] != NULL)
    weft_plan_extend (self->plan, "--user", self->given[USER]->items[0], NULL);
  add_cross_session (self);
  add_sampling (self);
  return TRUE;
}

static gboolean
add_launch (Line *self, GError **error)
{
  const char *text = self->given[ARGS] != NULL ? self->given[ARGS]->items[0] : NULL;
  g_auto (GStrv) arguments = NULL;

  if (text != NULL && text[strspn (text, " \t")] != '\0'
      && !g_shell_parse_argv (text, NULL, &arguments, NULL))
    return weft_fail (error, WEFT_ERROR_USAGE, "/Args has an open quote in: %s", text);
  weft_plan_add (self->plan, "launch", NULL);
  add_sampling (self);
  weft_plan_extend (self->plan, "--", self->given[LAUNCH]->items[0], NULL);
  for (char **argument = arguments; argument != NULL && *argument != NULL; argument++)
    weft_plan_extend (self->plan, *argument, NULL);
  return TRUE;
}

/* @named is the line's /Attach or /Detach, or NULL. */
static void
add_selection (const Line *self, const WeftSlash *named)
{
  g_autofree char *targets = named != NULL ? g_strjoinv (",", named->items) : NULL;

  if (self->given[NO_CHILDREN] != NULL && targets != NULL && *targets != '\0')
    weft_plan_extend (self->plan, "--no-children", NULL);
  if (self->given[CGROUP] != NULL)
    weft_plan_extend (self->plan, "--cgroup", self->given[CGROUP]->items[0], NULL);
  if (self->given[UNIT] != NULL)
    weft_plan_extend (self->plan, "--unit", self->given[UNIT]->items[0], NULL);
  if (targets != NULL && *targets != '\0')
    weft_plan_extend (self->plan, "--", targets, NULL);
}

/* What is to be off on this line is off before anything of it is recorded. */
static void
add_attach (Line *self)
{
  weft_plan_add (self->plan, "attach", NULL);
  add_cross_session (self);
  add_sampling (self);
  for (guint i = 0; i < self->slashes->len; i++)
    {
      const WeftSlash *slash = &g_array_index (self->slashes, WeftSlash, i);
      const int id = slash->option->id;

      for (char **item = slash->items; (id == PROCESS_OFF || id == THREAD_OFF) && *item != NULL; item++)
        weft_plan_extend (self->plan, id == PROCESS_OFF ? "--off-process" : "--off-thread", *item, NULL);
    }
  add_selection (self, self->given[ATTACH]);
}

static void
add_switches (const Line *self, Id first, Id last)
{
  for (guint i = 0; i < self->slashes->len; i++)
    {
      const WeftSlash *slash = &g_array_index (self->slashes, WeftSlash, i);
      const Id id = (Id) slash->option->id;
      const char *command = id == GLOBAL_ON || id == PROCESS_ON || id == THREAD_ON ? "on" : "off";

      if (id < first || id > last)
        continue;
      if (id <= GLOBAL_OFF)
        weft_plan_add (self->plan, command, NULL);
      for (char **item = slash->items; *item != NULL; item++)
        weft_plan_add (self->plan, command, id <= PROCESS_OFF ? "--process" : "--thread", *item, NULL);
    }
}

/* The items are On or Off, the words of a provider's name, and up to two numbers. */
static gboolean
add_provider (const Line *self, char *const *items, GError **error)
{
  static const char *const number_options[] = { "--flags", "--level" };
  g_autofree char *action = g_ascii_strdown (*items++, -1);
  g_autoptr (GString) provider = g_string_new (*items);

  if ((strcmp (action, "on") != 0 && strcmp (action, "off") != 0) || *items == NULL)
    return weft_fail (error, WEFT_ERROR_USAGE,
                      "/Events takes On or Off and a provider, as in /Events On Disk");
  for (items++; *items != NULL && !g_ascii_isdigit (**items); items++)
    g_string_append_printf (provider, " %s", *items);
  weft_plan_add (self->plan, "events", action, provider->str, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (number_options) && *items != NULL; i++)
    weft_plan_extend (self->plan, number_options[i], *items++, NULL);
  return *items == NULL || weft_slash_refuse_word (weft_vsperfcmd.name, *items, error);
}

static gboolean
add_providers (const Line *self, GError **error)
{
  for (guint i = 0; i < self->slashes->len; i++)
    {
      const WeftSlash *slash = &g_array_index (self->slashes, WeftSlash, i);

      if (slash->option->id == EVENTS && !add_provider (self, slash->items, error))
        return FALSE;
    }
  return TRUE;
}

static void
add_marks (const Line *self)
{
  for (guint i = 0; i < self->slashes->len; i++)
    {
      const WeftSlash *slash = &g_array_index (self->slashes, WeftSlash, i);
      g_autofree char *id = NULL;
      const char *text;

      if (slash->option->id != MARK)
        continue;
      id = g_strndup (slash->items[0], strcspn (slash->items[0], ", "));
      text = slash->items[0] + strlen (id);
      text += strspn (text, ", ");
      weft_plan_add (self->plan, "mark", "--", id, *text != '\0' ? text : NULL, NULL);
    }
}

static void
add_detach (const Line *self)
{
  weft_plan_add (self->plan, "detach", NULL);
  add_cross_session (self);
  add_selection (self, self->given[DETACH]);
}

static gboolean
add_shutdown (const Line *self, GError **error)
{
  char *const *items = self->given[SHUTDOWN]->items;

  if (items[0] != NULL && items[1] != NULL)
    return weft_slash_refuse_word (weft_vsperfcmd.name, items[1], error);
  weft_plan_add (self->plan, "shutdown", items[0] != NULL ? "--timeout" : NULL, items[0], NULL);
  return TRUE;
}

static gboolean
translate (const GArray *slashes, WeftPlan *plan, GError **error)
{
  Line line = { slashes, .plan = plan };

  if (!read_line (&line, error) || (line.given[START] != NULL && !add_start (&line, error))
      || !add_providers (&line, error))
    return FALSE;
  add_switches (&line, GLOBAL_ON, GLOBAL_OFF);
  if (attaches (&line))
    add_attach (&line);
  add_switches (&line, PROCESS_ON, THREAD_OFF);
  if (line.given[LAUNCH] != NULL && !add_launch (&line, error))
    return FALSE;
  plan->n_opening_steps = line.given[START] != NULL ? plan->steps->len : 0;
  add_marks (&line);
  if (line.given[QUERY_COUNTERS] != NULL)
    weft_plan_add (plan, "counters", NULL);
  if (line.given[STATUS] != NULL)
    weft_plan_add (plan, "status", NULL);
  if (line.given[DETACH] != NULL)
    add_detach (&line);
  return line.given[SHUTDOWN] == NULL || add_shutdown (&line, error);
}

const WeftTool weft_vsperfcmd = {
  "vsperfcmd",
  "Controls Weft's background collector with the options of Visual Studio's VSPerfCmd.\n\n"
  "  /Start:Concurrency|Sample|Trace [/Output:NAME] [/CrossSession] [/User:NAME]\n"
  "  /Launch:PROGRAM [/Args:\"ARGUMENTS\"]   /Attach:PID|PROGRAM[,...]   /Detach[:PID,...]\n"
  "  /NoChildren   /Cgroup:PATH or /Unit:NAME, which attach, or with /Detach detach\n"
  "  /Timer[:CYCLES]   /PF[:N]   /Sys[:N]   /Counter:NAME,N[,LABEL]   /QueryCounters\n"
  "  /Events On|Off PROVIDER[,FLAGS[,LEVEL]]   /TargetCLR:jvm|node|dotnet|python\n"
  "  /GlobalOn   /ProcessOn:PID   /ThreadOn:TID, and the same with Off\n"
  "  /Mark:ID[,TEXT]   /Status   /Shutdown[:SECONDS]\n\n"
  "Names ignore case and begin with / or -. A value follows a colon or a space.\n\n"
  "Example:\n"
  "  vsperfcmd /start:concurrency /attach:4120 /output:profile\n"
  "  vsperfcmd /detach /shutdown\n",
  options,
  translate,
};

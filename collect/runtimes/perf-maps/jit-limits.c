#include "collect/runtimes/perf-maps/jit-limits.h"

#include <string.h>

#include "collect/kernel/memory.h"

/* A few stubs are in no map. */
#define MIN_NAMED_PERCENT 80

static const char *const remedies[WEFT_N_RUNTIMES] = {
  [WEFT_RUNTIME_ANY] = "Weft reads them from /tmp/perf-PID.map; have its JIT compiler write that file.",
  [WEFT_RUNTIME_JVM] =
      "Launch it with `--runtime jvm` and record until it exits. For a service, start it after "
      "`eval \"$(weft env on --runtime jvm)\"`, and run `jcmd PID Compiler.perfmap` before the "
      "recording ends.",
  [WEFT_RUNTIME_NODE] = "Launch it with `--runtime node`, or start it after "
                        "`eval \"$(weft env on --runtime node)\"`.",
  [WEFT_RUNTIME_DOTNET] = "Launch it with `--runtime dotnet`, or start it after "
                          "`eval \"$(weft env on --runtime dotnet)\"`.",
  [WEFT_RUNTIME_PYTHON] = "Have the compiler that the Python program uses write a perf map.",
};

static gboolean
file_has (pid_t pid, const char *name, const char *text)
{
  gsize size;
  g_autofree char *contents = weft_memory_read_file (pid, name, &size);

  return contents != NULL && memmem (contents, size, text, strlen (text)) != NULL;
}

static gboolean
has_flag (pid_t pid, const char *flag)
{
  return file_has (pid, "environ", flag) || file_has (pid, "cmdline", flag);
}

void
weft_jit_standing_read_flags (WeftJitStanding *self)
{
  self->keeps_code = has_flag (self->pid, "-XX:-MethodFlushing");
}

static void
note (pid_t *first, const WeftJitStanding *standing, gboolean applies)
{
  if (*first == 0 && applies)
    *first = standing->pid;
}

void
weft_jit_limits_add (WeftJitLimits *self, const WeftJitStanding *standing)
{
  const WeftJitCounts *counts = &standing->counts;

  if (counts->n_places == 0 || !standing->made_code || standing->is_read)
    return;
  note (&self->left_out, standing, standing->is_left_out);
  note (&self->foreign, standing, standing->state == WEFT_MAP_FOREIGN);
  note (&self->too_large, standing, standing->state == WEFT_MAP_TOO_LARGE);
  note (&self->nameless[standing->runtime], standing,
        !standing->is_left_out && standing->state <= WEFT_MAP_BEHIND
            && counts->n_named * 100 < counts->n_places * MIN_NAMED_PERCENT);
  note (&self->reusing, standing,
        standing->runtime == WEFT_RUNTIME_JVM && counts->n_named > 0 && !standing->keeps_code);
}

static void
write_limit (WeftWriter *writer, pid_t pid, const char *trouble, const char *remedy)
{
  g_autofree char *number = g_strdup_printf ("%d", pid);
  g_autoptr (GString) limit = g_string_new (NULL);

  if (pid == 0)
    return;
  g_string_printf (limit, "%s %s", trouble, remedy);
  g_string_replace (limit, "PID", number, 0);
  weft_writer_add_limit (writer, limit->str);
}

void
weft_jit_limits_write (const WeftJitLimits *self, WeftWriter *writer)
{
  for (WeftRuntime i = 0; i < WEFT_N_RUNTIMES; i++)
    write_limit (writer, self->nameless[i], "JIT-compiled code in process PID has no names.", remedies[i]);
  write_limit (writer, self->left_out, "JIT-compiled code in process PID has no names.",
               "It is not of the runtime that `--runtime` chose; leave that out, and use `weft env on`.");
  write_limit (writer, self->foreign, "The perf map of process PID is not a plain file of its own user.",
               "Its JIT-compiled code has no names; remove that map from its /tmp, and start it again.");
  write_limit (writer, self->too_large, "The perf map of process PID is too large to follow.",
               "Its JIT-compiled code has no names from then on; start it again for a new map.");
  write_limit (
      writer, self->reusing,
      "Java names in process PID are those of the moment when it wrote its map, and may be wrong where "
      "it has replaced code.",
      "Start it with -XX:-MethodFlushing, as `--runtime jvm` does.");
}

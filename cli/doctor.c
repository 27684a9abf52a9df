#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"
#include "collect/kernel/rights.h"
#include "collect/recorder/engines.h"
#include "trace/util/error.h"

#define HIGHEST_OPEN_PARANOID 2
#define NOTHING_IS_ALLOWED "no program can be recorded"

/* @obstacle is NULL when nothing is in the way. Returns whether that is so. */
static gboolean
print_ability (const char *ability, const char *obstacle)
{
  printf ("  %-4s %s\n", obstacle == NULL ? "yes" : "no", ability);
  if (obstacle != NULL)
    printf ("       because: %s\n", obstacle);
  return obstacle == NULL;
}

static gboolean
print_source (const char *ability, const WeftSourceOps *source)
{
  g_autoptr (GError) error = NULL;

  /* What follows a semicolon is the remedy, which is given once below. */
  if (!source->probe (&error))
    error->message[strcspn (error->message, ";")] = '\0';
  return print_ability (ability, error != NULL ? error->message : NULL);
}

static void
print_remedies (gboolean can_record, gboolean lacks_capabilities, gboolean yama_blocks)
{
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree char *shown = weft_word_as_typed (program);

  if (geteuid () == 0)
    {
      puts ("\nWeft is root already, so the kernel or a container withholds the rest. A container needs\n"
            "  --cap-add=BPF --cap-add=PERFMON --cap-add=SYS_PTRACE");
      return;
    }
  printf ("\nTo allow everything for one recording (the command and the files stay yours):\n"
          "  sudo %s record -- COMMAND\n",
          shown);
  if (!can_record)
    printf ("To let every user record their own programs, until the next boot:\n"
            "  sudo sysctl kernel.perf_event_paranoid=%d\n",
            HIGHEST_OPEN_PARANOID);
  /* Above 2, Debian's kernel ignores CAP_PERFMON. */
  if (lacks_capabilities && weft_sources[0] != &weft_perf_sched_source)
    printf ("%s the bpf engine without sudo (whoever can run this file can then trace any program):\n"
            "  sudo setcap cap_bpf,cap_perfmon,cap_sys_ptrace+ep %s\n",
            can_record ? "To allow" : "And after that, to allow", shown);
  if (yama_blocks)
    puts ("To let every user read the stacks of their own running programs, until the next boot:\n"
          "  sudo sysctl kernel.yama.ptrace_scope=0");
}

static void
examine (void)
{
  const gboolean may_ptrace = weft_has_capability (CAP_SYS_PTRACE);
  const gboolean yama_blocks = weft_yama_forbids_attach ();
  struct utsname system = { 0 };
  gboolean has_bpf = FALSE;
  gboolean can_record;
  gboolean all;

  uname (&system);
  printf ("On Linux %s (%s), user %s can record:\n", system.release, system.machine, g_get_user_name ());
  all = can_record =
      print_source ("Running, ready and blocked time, and CPU samples", &weft_perf_user_source);
  if (weft_sources[0] != &weft_perf_sched_source)
    all &= has_bpf = print_source ("Wakers, and the reason and stack of every wait, cheaply (bpf engine)",
                                   weft_sources[0]);
  all &=
      print_source ("Wakers, and the reason and stack of every wait (perf engine)", &weft_perf_sched_source);
  all &= print_ability ("The stacks of threads that are already blocked at attach",
                        !can_record   ? NOTHING_IS_ALLOWED
                        : yama_blocks ? "kernel.yama.ptrace_scope forbids reading them"
                                      : NULL);
  all &= print_ability ("Other users' programs, with their stacks",
                        !can_record   ? NOTHING_IS_ALLOWED
                        : !may_ptrace ? "that takes CAP_SYS_PTRACE"
                        : !has_bpf && !weft_has_capability (CAP_DAC_READ_SEARCH)
                            ? "without the bpf engine that also takes CAP_DAC_READ_SEARCH"
                            : NULL);
  if (all)
    puts ("\nNothing is missing.");
  else
    print_remedies (can_record,
                    !may_ptrace || !weft_has_capability (CAP_BPF) || !weft_has_capability (CAP_PERFMON),
                    yama_blocks);
}

static int
run (int argc, char **argv, GError **error)
{
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);

  g_option_context_set_summary (context, "Say what this machine lets Weft record, and how to allow more.");
  g_option_context_set_description (context, "Example:\n  weft doctor\n");
  if (!weft_options_parse (context, &argc, &argv, error))
    return WEFT_EXIT_USAGE;
  if (argc > 1)
    {
      weft_fail (error, WEFT_ERROR_USAGE, "`weft doctor` takes no arguments");
      return WEFT_EXIT_USAGE;
    }
  examine ();
  return WEFT_EXIT_OK;
}

const WeftCommand weft_doctor_command = { "doctor", "Say what this machine allows, and how to allow more",
                                          run };

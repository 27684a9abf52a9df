#include "collect/import/trace-dat.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <trace-cmd.h>
#include <unistd.h>

#include "collect/import/line.h"
#include "collect/kernel/sched-format.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

#define TOP_BUFFER (-1)
#define FLAG_NMI 0x40

typedef struct
{
  FILE *out;
  struct trace_seq fields;
  gboolean has_switch;
  guint8 is_begun[WEFT_MAX_CPUS];
} Printer;

/* The child ends soon, so it closes nothing. Without plugins, each event is printed by its own format. */
static struct tracecmd_input *
open_buffer (const char *path, int index)
{
  struct tracecmd_input *top = tracecmd_open (path, TRACECMD_FL_LOAD_NO_PLUGINS);

  return top == NULL || index == TOP_BUFFER ? top : tracecmd_buffer_instance_handle (top, index);
}

static int
look_for_switch (struct tracecmd_input *input, struct tep_record *record, int cpu, void *data)
{
  Printer *self = data;
  const struct tep_event *event = tep_find_event_by_record (tracecmd_get_tep (input), record);

  self->has_switch |= event != NULL && strcmp (event->name, "sched_switch") == 0;
  return self->has_switch ? -1 : 0;
}

static void
print_loss (Printer *self, const struct tep_record *record, int cpu)
{
  if (record->missed_events != 0)
    fprintf (self->out, "CPU:%d [LOST %lld EVENTS]\n", cpu, MAX (record->missed_events, 0));
  if (record->missed_events != 0 && !self->is_begun[cpu])
    fprintf (self->out, "##### CPU %d buffer started ####\n", cpu);
  self->is_begun[cpu] = TRUE;
}

static int
print_record (struct tracecmd_input *input, struct tep_record *record, int cpu, void *data)
{
  Printer *self = data;
  struct tep_handle *tep = tracecmd_get_tep (input);
  const struct tep_event *event = tep_find_event_by_record (tep, record);
  const int tid = tep_data_pid (tep, record);
  const int flags = tep_data_flags (tep, record);

  if (cpu < 0 || cpu >= WEFT_MAX_CPUS)
    return 0;
  print_loss (self, record, cpu);
  trace_seq_reset (&self->fields);
  if (event != NULL && weft_line_needs_fields (event->name))
    tep_print_event (tep, &self->fields, record, "%s", TEP_PRINT_INFO);
  trace_seq_terminate (&self->fields);
  fprintf (self->out, "%s-%d [%d] ..%c. %llu.%09llu: %s: %s\n", tep_data_comm_from_pid (tep, tid), tid, cpu,
           (flags & (WEFT_TRACE_FLAG_HARDIRQ | WEFT_TRACE_FLAG_SOFTIRQ | FLAG_NMI)) != 0 ? 'h' : '.',
           record->ts / WEFT_NS_PER_S, record->ts % WEFT_NS_PER_S, event != NULL ? event->name : "unknown",
           g_strdelimit (self->fields.buffer, "\r\n", ' '));
  return ferror (self->out) ? -1 : 0;
}

/* Prints the first buffer that has switches, since two would tell of each twice. */
static gboolean
print_file (Printer *self, const char *path)
{
  struct tracecmd_input *input = open_buffer (path, TOP_BUFFER);
  const int n_instances = input != NULL ? tracecmd_buffer_instances (input) : 0;
  int index = TOP_BUFFER;

  for (; input != NULL; input = open_buffer (path, ++index))
    {
      tracecmd_iterate_events (input, NULL, 0, look_for_switch, self);
      if (self->has_switch || index + 1 >= n_instances)
        break;
    }
  input = input != NULL ? open_buffer (path, index) : NULL;
  if (input == NULL)
    return FALSE;
  fprintf (self->out, "cpus=%d\n", tep_get_cpus (tracecmd_get_tep (input)));
  trace_seq_init (&self->fields);
  return (!self->has_switch || tracecmd_iterate_events (input, NULL, 0, print_record, self) >= 0)
         && fflush (self->out) == 0;
}

G_GNUC_NORETURN static void
run_child (int fd, int messages_fd, int output)
{
  g_autofree char *path = g_strdup_printf ("/dev/fd/%d", fd);
  Printer printer = { fdopen (output, "w") };

  prctl (PR_SET_PDEATHSIG, SIGKILL);
  setrlimit (RLIMIT_CORE, &(struct rlimit){ 0 });
  dup2 (messages_fd, STDOUT_FILENO);
  dup2 (messages_fd, STDERR_FILENO);
  tep_set_loglevel (TEP_LOG_NONE);
  _exit (printer.out != NULL && print_file (&printer, path) ? EXIT_SUCCESS : EXIT_FAILURE);
}

gboolean
weft_trace_dat_start (int fd, int messages_fd, GPid *child, int *output, GError **error)
{
  int ends[2];

  if (pipe2 (ends, O_CLOEXEC) != 0)
    return weft_fail_errno (error, "cannot make a pipe");
  *child = fork ();
  if (*child == 0)
    {
      close (ends[0]);
      run_child (fd, messages_fd, ends[1]);
    }
  if (*child < 0)
    {
      weft_fail_errno (error, "cannot start a process");
      close (ends[0]);
    }
  close (ends[1]);
  *output = ends[0];
  return *child > 0;
}

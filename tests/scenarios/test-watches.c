/* What a wait watches and whose turn it is, as the records have them. programs/watches.c explains the names.
 */
#include "tests/scenarios/harness/live.h"
#include "trace/stream.h"

/* Long enough for the collector to look at each thread that waits. It lists the sockets only now and then. */
#define HOLD_US ((is_guest () ? 10 : 1) * G_USEC_PER_SEC)

#define MANY WEFT_OPERATION_SERVES_MANY
#define NOTHING WEFT_OPERATION_WATCHES_NOTHING
#define AWAITS WEFT_OPERATION_AWAITS_REPLY
#define LISTENS WEFT_OPERATION_ONLY_LISTENS

typedef struct
{
  const char *descriptors;
  const char *calls;
  guint64 bits;
  WeftSocketRole role;  /* unknown for no file */
  gboolean needs_sight; /* the bits may be lacking unless the bpf engine saw the wait begin */
} Case;

static const Case cases[] = {
  { "", "ps", NOTHING },
  { "--", "ps", NOTHING },
  { "", "e" },
  { "PES", "pse" },
  { "LA", "pse", MANY },
  { "PaEa", "pse", MANY },
  { "lC", "pse", MANY },
  { "EL*", "pse", MANY },
  { "PEA", "pse", 0, WEFT_SOCKET_ACCEPTED },
  { "SaS", "pse", 0, WEFT_SOCKET_ACCEPTED },
  { "A=", "pse", 0, WEFT_SOCKET_ACCEPTED },
  { "AX", "e", 0, WEFT_SOCKET_ACCEPTED },
  { "CS", "pse", 0, WEFT_SOCKET_CONNECTED },
  { "LlSP", "pse", 0, WEFT_SOCKET_LISTENING },
  /* What lies beyond the few that are looked at could be anything. */
  { "A#", "pse" },
  /* Whose turn it is. */
  { "Q", "pser", AWAITS, WEFT_SOCKET_CONNECTED },
  { "R", "pser", AWAITS, WEFT_SOCKET_CONNECTED },
  { "G", "pser", AWAITS, WEFT_SOCKET_CONNECTED, TRUE },
  { "Y", "pse", AWAITS, WEFT_SOCKET_CONNECTED },
  { "", "c", AWAITS, WEFT_SOCKET_CONNECTED },
  { "q", "pser", AWAITS, WEFT_SOCKET_CONNECTED },
  { "r", "pser", AWAITS, WEFT_SOCKET_CONNECTED, TRUE },
  { "M", "pser", LISTENS, WEFT_SOCKET_CONNECTED },
  { "C", "pser", 0, WEFT_SOCKET_CONNECTED },
  { "K", "pser", 0, WEFT_SOCKET_CONNECTED },
  { "k", "pser", 0, WEFT_SOCKET_CONNECTED },
  { "A", "pser", 0, WEFT_SOCKET_ACCEPTED },
};

static WeftRecording *
open_recording (void)
{
  g_autoptr (GError) error = NULL;
  WeftRecording *recording = weft_recording_open ("rec", &error);

  assert_no_error (error);
  return recording;
}

static guint64
find_thread (WeftRecording *recording, const char *name)
{
  g_autoptr (WeftStream) stream = weft_stream_new (recording, WEFT_PART_APP);
  WeftDictionary *dictionary = weft_recording_dictionary (recording);
  WeftRecord record;

  while (weft_stream_next (stream, &record, NULL))
    {
      const guint64 id = record.type == WEFT_RECORD_THREAD_START  ? record.thread_start.name
                         : record.type == WEFT_RECORD_THREAD_NAME ? record.thread_name.name
                                                                  : 0;

      if (g_strcmp0 (weft_dictionary_string (dictionary, id), name) == 0)
        return record.thread_name.tid;
    }
  ck_abort_msg ("there is no thread %s", name);
}

/* The last description of the thread's last wait in the call that its name stands for. */
static WeftWaitFields
find_wait (WeftRecording *recording, const char *name)
{
  static const char *const calls[] = {
    ['p'] = "ppoll", ['s'] = "pselect6", ['e'] = "epoll_pwait", ['r'] = "recvfrom", ['c'] = "connect"
  };
  g_autoptr (WeftStream) stream = weft_stream_new (recording, WEFT_PART_KERNEL);
  WeftDictionary *dictionary = weft_recording_dictionary (recording);
  const guint64 tid = find_thread (recording, name);
  WeftWaitFields wait = { 0 };
  gboolean is_asleep = TRUE;
  WeftRecord record;

  while (weft_stream_next (stream, &record, NULL))
    if (record.type == WEFT_RECORD_SWITCH_OUT && record.switch_out.tid == tid)
      is_asleep = record.switch_out.state == WEFT_SCHED_SLEEPING;
    else if (record.type == WEFT_RECORD_WAIT && record.wait.tid == tid && is_asleep
             && g_strcmp0 (weft_dictionary_string (dictionary, record.wait.syscall), calls[(guchar) name[0]])
                    == 0)
      wait = record.wait;
  ck_assert_msg (wait.tid != 0, "%s never waits", name);
  return wait;
}

static void
expect_case (WeftRecording *recording, char call, const Case *expected, gboolean is_attached)
{
  const gboolean has_sight =
      !is_attached && g_str_equal (weft_recording_text (recording, WEFT_PROPERTY_ENGINE), "bpf");
  g_autofree char *name = g_strdup_printf ("%c:%s", call, expected->descriptors);
  const WeftWaitFields wait = find_wait (recording, name);
  const WeftFile *file = weft_dictionary_file (weft_recording_dictionary (recording), wait.file);
  const guint64 bits = wait.operation & (MANY | NOTHING | AWAITS | LISTENS);

  /* Without their modules, netlink says nothing of sockets. */
  if (is_guest () && !has_sight && bits == 0)
    return;
  ck_assert_msg (bits == expected->bits || (bits == 0 && expected->needs_sight && !has_sight),
                 "%s has bits %#" G_GINT64_MODIFIER "x", name, bits);
  if (call != 'r' && call != 'c')
    ck_assert_msg ((wait.operation & WEFT_OPERATION_UNTIMED) != 0, "%s has a timeout", name);
  ck_assert_msg (file != NULL ? file->role == expected->role && file->role != WEFT_SOCKET_UNKNOWN
                              : expected->role == WEFT_SOCKET_UNKNOWN,
                 "%s has role %d", name, file != NULL ? (int) file->role : -1);
}

/* The waits begin during the recording, and then before it. */
START_TEST (wait_tells_what_it_watches_and_whose_turn_it_is)
{
  const gboolean is_attached = _i == 1;
  GString *command = g_string_new ("watches");
  Process *service, *recorder;
  WeftRecording *recording;

  require_tracing ();
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    for (const char *call = cases[i].calls; *call != '\0'; call++)
      g_string_append_printf (command, " '%c:%s'", *call, cases[i].descriptors);
  service = is_attached ? start_service (command->str) : start_record ("-o rec -- %s", command->str);
  recorder = is_attached ? attach (service, "") : NULL;
  told_text (service, "ready");
  g_usleep (HOLD_US);
  if (is_attached)
    detach (recorder);
  expect_status (finish (service), 0);
  recording = open_recording ();
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    for (const char *call = cases[i].calls; *call != '\0'; call++)
      expect_case (recording, *call, &cases[i], is_attached);
}
END_TEST

/* Of the frames in all waits, exactly those in the Go program must be called Go code. */
static void
count_frames (WeftRecording *recording, guint *n_others, guint *n_go)
{
  g_autoptr (WeftStream) stream = weft_stream_new (recording, WEFT_PART_KERNEL);
  WeftRecord record;

  *n_others = *n_go = 0;
  while (weft_stream_next (stream, &record, NULL))
    if (record.type == WEFT_RECORD_WAIT)
      {
        const WeftStack *stack =
            weft_dictionary_stack (weft_recording_dictionary (recording), record.wait.stack);

        for (guint i = 0; i < stack->n_frames; i++)
          {
            const char *module = weft_frame_original (stack->frames[i])->module;
            const gboolean is_napper = module != NULL && g_str_has_suffix (module, "/napper");

            ck_assert_int_eq (stack->frames[i]->is_go, is_napper);
            *(is_napper ? n_go : n_others) += 1;
          }
      }
}

START_TEST (stripped_go_program_is_known)
{
  require_tracing ();
  if (g_find_program_in_path ("napper") == NULL)
    skip ("Go is not installed");
  record ("/bin/sh -c 'napper; :'");
  for (int is_redacted = 0; is_redacted <= 1; is_redacted++)
    {
      WeftRecording *recording = open_recording ();
      guint n_others, n_go;

      if (is_redacted)
        weft_recording_redact (recording);
      count_frames (recording, &n_others, &n_go);
      ck_assert (n_others > 0 && n_go > 0);
    }
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_cases (tests, wait_tells_what_it_watches_and_whose_turn_it_is, 2);
  add_test (tests, stripped_go_program_is_known);
}

#include <json-glib/json-glib.h>
#include <stdio.h>

#include "cli/session.h"
#include "collect/kernel/procfs.h"
#include "collect/providers/providers.h"
#include "collect/session/access.h"
#include "trace/names.h"
#include "trace/util/text.h"

static void
set_text (JsonObject *object, const char *key, const char *text)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);

  json_object_set_string_member (object, key, valid);
}

static void
set_counts (JsonObject *object, int started, int suspended)
{
  json_object_set_int_member (object, "start_count", started);
  json_object_set_int_member (object, "suspend_count", suspended);
}

static JsonObject *
add_task (JsonArray *list, const char *key, pid_t pid, pid_t id)
{
  JsonObject *task = json_object_new ();
  WeftProcStat stat = { 0 };
  g_autofree char *name = NULL;

  weft_proc_stat (pid, id, &stat);
  json_object_set_int_member (task, key, id);
  name = weft_text_printable (stat.name);
  json_object_set_string_member (task, "name", name);
  json_array_add_object_element (list, task);
  return task;
}

static JsonArray *
describe_processes (GVariant *reply)
{
  JsonArray *list = json_array_new ();
  g_autoptr (GVariantIter) processes = NULL;
  GVariantIter *threads;
  int pid, tid, started, suspended;
  gboolean is_paused;

  g_variant_lookup (reply, "processes", WEFT_STATUS_PROCESSES_TYPE, &processes);
  while (processes != NULL
         && g_variant_iter_loop (processes, "(iiia(iiib))", &pid, &started, &suspended, &threads))
    {
      JsonObject *process = add_task (list, "pid", pid, pid);
      JsonArray *members = json_array_new ();

      set_counts (process, started, suspended);
      json_object_set_array_member (process, "threads", members);
      while (g_variant_iter_next (threads, "(iiib)", &tid, &started, &suspended, &is_paused))
        {
          JsonObject *thread = add_task (members, "tid", pid, tid);

          set_counts (thread, started, suspended);
          json_object_set_boolean_member (thread, "paused", is_paused);
        }
    }
  return list;
}

static JsonArray *
describe_providers (GVariant *reply)
{
  JsonArray *list = json_array_new ();
  g_autoptr (GVariantIter) providers = NULL;
  const char *name;
  guint64 flags, n_lost;
  guint level;

  g_variant_lookup (reply, "providers", WEFT_PROVIDERS_TYPE, &providers);
  while (providers != NULL && g_variant_iter_next (providers, "(&stut)", &name, &flags, &level, &n_lost))
    {
      JsonObject *provider = json_object_new ();
      g_autofree char *printable = weft_text_printable (name);
      g_autofree char *mask = g_strdup_printf ("0x%" G_GINT64_MODIFIER "x", flags);

      set_text (provider, "name", printable);
      set_text (provider, "flags", mask);
      json_object_set_int_member (provider, "level", level);
      json_object_set_int_member (provider, "lost_events", (gint64) n_lost);
      json_array_add_object_element (list, provider);
    }
  return list;
}

static JsonObject *
describe (const WeftClient *client, GVariant *reply)
{
  JsonObject *status = json_object_new ();
  const char *name = "", *mode = "", *engine = "", *notice;
  guint64 buffer_bytes = 0, size_bytes = 0, n_events = 0, n_lost = 0;
  gboolean is_open = FALSE, cross_session = FALSE;
  int started = 0, suspended = 0;
  uid_t guest = WEFT_NO_ACCOUNT;
  g_autofree char *path = NULL;
  g_autofree char *user = NULL;

  g_variant_lookup (reply, "name", "^&ay", &name);
  g_variant_lookup (reply, "mode", "&s", &mode);
  g_variant_lookup (reply, "engine", "&s", &engine);
  g_variant_lookup (reply, "open", "b", &is_open);
  g_variant_lookup (reply, "access", "(bu)", &cross_session, &guest);
  g_variant_lookup (reply, "progress", "(tttt)", &buffer_bytes, &size_bytes, &n_events, &n_lost);
  g_variant_lookup (reply, "counts", "(ii)", &started, &suspended);
  path = weft_name_part_path (name, WEFT_PART_MAIN);
  user = guest != WEFT_NO_ACCOUNT ? weft_account_name (guest) : NULL;

  set_text (status, "session", client->name);
  json_object_set_int_member (status, "collector_pid", client->collector.pid);
  set_text (status, "file", path);
  json_object_set_boolean_member (status, "open", is_open);
  json_object_set_string_member (status, "stopped_by",
                                 is_open                                                  ? NULL
                                 : g_variant_lookup (reply, "size_notice", "&s", &notice) ? "max_size"
                                                                                          : "duration");
  set_text (status, "mode", mode);
  set_text (status, "engine", engine);
  json_object_set_boolean_member (status, "cross_session", cross_session);
  json_object_set_string_member (status, "user", user);
  json_object_set_int_member (status, "buffer_bytes", (gint64) buffer_bytes);
  json_object_set_int_member (status, "size_bytes", (gint64) size_bytes);
  json_object_set_int_member (status, "events", (gint64) n_events);
  json_object_set_int_member (status, "lost_events", (gint64) n_lost);
  set_counts (status, started, suspended);
  json_object_set_array_member (status, "providers", describe_providers (reply));
  json_object_set_array_member (status, "processes", describe_processes (reply));
  return status;
}

static int
number (JsonObject *object, const char *key)
{
  return (int) json_object_get_int_member (object, key);
}

static void
print_row (const char *level, JsonObject *row, const char *id_key, gboolean is_off)
{
  g_autofree char *id = id_key != NULL ? g_strdup_printf ("%d", number (row, id_key)) : g_strdup ("");
  const char *name = json_object_get_string_member_with_default (row, "name", "");

  printf ("%-9s %8s  %10d  %14d  %s%*s%s\n", level, id, number (row, "start_count"),
          number (row, "suspend_count"), is_off ? "off" : "on",
          *name == '\0' ? 0
          : is_off      ? 4
                        : 5,
          "", name);
}

static gboolean
says_off (JsonObject *row)
{
  return number (row, "start_count") <= 0 || number (row, "suspend_count") > 0;
}

static void
print_counts (JsonObject *status)
{
  JsonArray *processes = json_object_get_array_member (status, "processes");

  puts ("\nLevel           Id  Start/stop  Suspend/resume  State  Name");
  print_row ("Global", status, NULL, says_off (status));
  for (guint i = 0; i < json_array_get_length (processes); i++)
    {
      JsonObject *process = json_array_get_object_element (processes, i);
      JsonArray *threads = json_object_get_array_member (process, "threads");

      print_row ("Process", process, "pid", says_off (status) || says_off (process));
      for (guint j = 0; j < json_array_get_length (threads); j++)
        {
          JsonObject *thread = json_array_get_object_element (threads, j);

          print_row ("  Thread", thread, "tid", json_object_get_boolean_member (thread, "paused"));
        }
    }
  if (json_array_get_length (processes) == 0)
    puts ("\nNo process is being recorded; `weft launch` and `weft attach` add one.");
}

static void
print_providers (JsonArray *providers)
{
  if (json_array_get_length (providers) > 0)
    printf ("\n%-32s  %18s  Level  Lost events\n", "Provider", "Flags");
  for (guint i = 0; i < json_array_get_length (providers); i++)
    {
      JsonObject *provider = json_array_get_object_element (providers, i);

      printf ("%-32s  %18s  %5d  %11" G_GINT64_FORMAT "\n", json_object_get_string_member (provider, "name"),
              json_object_get_string_member (provider, "flags"), number (provider, "level"),
              json_object_get_int_member (provider, "lost_events"));
    }
}

static void
print_text (JsonObject *status)
{
  g_autofree char *file = weft_text_printable (json_object_get_string_member (status, "file"));
  g_autofree char *mode = weft_text_printable (json_object_get_string_member (status, "mode"));
  g_autofree char *engine = weft_text_printable (json_object_get_string_member (status, "engine"));
  g_autofree char *buffers =
      g_format_size_full (json_object_get_int_member (status, "buffer_bytes"), G_FORMAT_SIZE_IEC_UNITS);
  g_autofree char *size = g_format_size (json_object_get_int_member (status, "size_bytes"));
  g_autofree char *events = weft_text_count (json_object_get_int_member (status, "events"));
  g_autofree char *lost = weft_text_count (json_object_get_int_member (status, "lost_events"));
  const char *user = json_object_get_string_member (status, "user");

  printf ("Session      %s (collector %d%s%s%s)\n", json_object_get_string_member (status, "session"),
          number (status, "collector_pid"),
          json_object_get_boolean_member (status, "cross_session") ? ", --cross-session" : "",
          user != NULL ? ", --user " : "", user != NULL ? user : "");
  printf ("File         %s\nMode         %s\nEngine       %s\nBuffers      %s\nSize         %s, %s "
          "events\nLost events  %s\n",
          file, mode, engine, buffers, size, events, lost);
  print_providers (json_object_get_array_member (status, "providers"));
  if (json_object_get_boolean_member (status, "open"))
    print_counts (status);
  else
    printf ("\nThe recording has reached the %s gave it; `weft shutdown` ends the session.\n",
            g_str_equal (json_object_get_string_member (status, "stopped_by"), "max_size")
                ? "size that --max-size"
                : "length that -d");
}

static void
print_json (JsonObject *status)
{
  g_autoptr (JsonNode) node = json_node_init_object (json_node_alloc (), status);
  g_autofree char *text = json_to_string (node, TRUE);

  puts (text);
}

static int
run (int argc, char **argv, GError **error)
{
  gboolean as_json = FALSE;
  const GOptionEntry entries[] = { { "json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON", NULL },
                                   { NULL } };
  const WeftSessionUsage usage = {
    NULL, "Show the session's recording, and the counts of its processes and threads.",
    "  weft status\n  weft status --session web --json\n", entries
  };
  g_auto (WeftClient) client = { 0 };
  g_autoptr (GVariant) reply = NULL;
  g_autoptr (JsonObject) status = NULL;

  if (weft_session_parse (&usage, argc, argv, &client, error) != NULL)
    reply = weft_client_call (&client, &(WeftRequest){ WEFT_REQUEST_STATUS }, NULL, error);
  if (reply == NULL)
    return WEFT_EXIT_FAILURE;
  status = describe (&client, reply);
  (as_json ? print_json : print_text) (status);
  return WEFT_EXIT_OK;
}

const WeftCommand weft_status_command = { "status", "Show what the session records", run };

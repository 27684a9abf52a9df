#include "tests/scenarios/harness/report.h"

#include "tests/scenarios/harness/process.h"
#include "tests/unit/support.h"

#define MAX_SHOWN 3000
#define REPORT_PERIOD_US 700000

const char *
show (JsonObject *object)
{
  g_autoptr (JsonNode) node = json_node_init_object (json_node_alloc (), object);
  g_autofree char *json = json_to_string (node, FALSE);

  return g_strndup (json, MAX_SHOWN);
}

/* Check logs each assertion that passes, which is too slow for every look-up. */
static JsonNode *
member (JsonObject *object, const char *key, GType type)
{
  JsonNode *node = json_object_get_member (object, key);

  if (node == NULL
      || (json_node_get_value_type (node) != type && !(type == G_TYPE_STRING && JSON_NODE_HOLDS_NULL (node))))
    ck_abort_msg ("no %s \"%s\" in %s", g_type_name (type), key, show (object));
  return node;
}

gint64
number (JsonObject *object, const char *key)
{
  return json_node_get_int (member (object, key, G_TYPE_INT64));
}

gboolean
flag (JsonObject *object, const char *key)
{
  return json_node_get_boolean (member (object, key, G_TYPE_BOOLEAN));
}

const char *
text (JsonObject *object, const char *key)
{
  JsonNode *node = member (object, key, G_TYPE_STRING);

  return JSON_NODE_HOLDS_NULL (node) ? "" : json_node_get_string (node);
}

guint
length (JsonObject *object, const char *key)
{
  return json_array_get_length (json_node_get_array (member (object, key, JSON_TYPE_ARRAY)));
}

JsonObject *
item (JsonObject *object, const char *key, guint index)
{
  if (index >= length (object, key))
    ck_abort_msg ("no %s[%u] in %s", key, index, show (object));
  return json_array_get_object_element (json_object_get_array_member (object, key), index);
}

static int
item_index (JsonObject *object, const char *key, const char *field, const char *value)
{
  for (guint i = 0; i < length (object, key); i++)
    if (g_str_equal (text (item (object, key, i), field), value))
      return (int) i;
  return -1;
}

JsonObject *
find_item (JsonObject *object, const char *key, const char *field, const char *value)
{
  int index = item_index (object, key, field, value);

  return index >= 0 ? item (object, key, index) : NULL;
}

gboolean
has_limit (JsonObject *report, const char *words)
{
  JsonArray *limits = json_object_get_array_member (report, "limits");

  for (guint i = 0; i < json_array_get_length (limits); i++)
    if (strstr (json_array_get_string_element (limits, i), words) != NULL)
      return TRUE;
  return FALSE;
}

void
expect_limit (JsonObject *report, const char *words)
{
  ck_assert_msg (has_limit (report, words), "no \"%s\" in the limits %.3000s", words,
                 json_to_string (json_object_get_member (report, "limits"), FALSE));
}

static int
compare_texts (gconstpointer left, gconstpointer right)
{
  return strcmp (*(const char *const *) left, *(const char *const *) right);
}

void
expect_lanes (JsonObject *report, const char *key, const char *expected)
{
  g_autoptr (GPtrArray) texts = g_ptr_array_new ();
  g_autofree char *all = NULL;

  for (guint i = 0; i < length (report, "threads"); i++)
    g_ptr_array_add (texts, (gpointer) text (item (report, "threads", i), key));
  g_ptr_array_sort (texts, compare_texts);
  g_ptr_array_add (texts, NULL);
  all = g_strjoinv (" ", (char **) texts->pdata);
  ck_assert_str_eq (all, expected);
}

JsonObject *
thread_named (JsonObject *report, const char *name)
{
  JsonObject *thread = find_item (report, "threads", "name", name);

  ck_assert_msg (thread != NULL, "no thread \"%s\" in %s", name, show (report));
  return thread;
}

JsonObject *
thread_with_tid (JsonObject *report, gint64 tid)
{
  for (guint i = 0; i < length (report, "threads"); i++)
    if (number (item (report, "threads", i), "tid") == tid)
      return item (report, "threads", i);
  ck_abort_msg ("no thread %d in %s", (int) tid, show (report));
}

gint64
state_ns (JsonObject *thread, const char *state)
{
  return number (json_node_get_object (member (thread, "state_ns", JSON_TYPE_OBJECT)), state);
}

gint64
lifetime_ns (JsonObject *thread)
{
  return number (thread, "end_ns") - number (thread, "start_ns");
}

static GPtrArray *
waits_of (JsonObject *report, JsonObject *thread, const char *kind_or_null)
{
  GPtrArray *waits = g_ptr_array_new ();

  for (guint i = 0; i < length (report, "waits"); i++)
    {
      JsonObject *wait = item (report, "waits", i);

      if (number (wait, "tid") == number (thread, "tid")
          && (kind_or_null == NULL || g_str_equal (text (wait, "kind"), kind_or_null)))
        g_ptr_array_add (waits, wait);
    }
  return waits;
}

JsonObject *
wait_in (JsonObject *report, JsonObject *thread, const char *function)
{
  g_autoptr (GPtrArray) waits = waits_of (report, thread, NULL);

  for (guint i = 0; i < waits->len; i++)
    if (!g_str_equal (text (waits->pdata[i], "state"), "ready")
        && frame_index (waits->pdata[i], function) >= 0)
      return waits->pdata[i];
  ck_abort_msg ("no wait in %s; the costliest of %s is %s", function, show (thread),
                waits->len > 0 ? show (waits->pdata[0]) : "missing");
}

gint64
sum_of_waits (JsonObject *report, JsonObject *thread, const char *kind, const char *key)
{
  g_autoptr (GPtrArray) waits = waits_of (report, thread, kind);
  gint64 sum = 0;

  for (guint i = 0; i < waits->len; i++)
    sum += number (waits->pdata[i], key);
  return sum;
}

gint64
count_wakeups (JsonObject *report, JsonObject *thread, const char *kind, const char *source,
               JsonObject *waker)
{
  g_autoptr (GPtrArray) waits = waits_of (report, thread, kind);
  gint64 count = 0;

  for (guint i = 0; i < waits->len; i++)
    for (guint j = 0; j < length (waits->pdata[i], "wakers"); j++)
      {
        JsonObject *entry = item (waits->pdata[i], "wakers", j);

        if (g_str_equal (text (entry, "source"), source)
            && (waker == NULL || number (entry, "tid") == number (waker, "tid")))
          count += number (entry, "count");
      }
  return count;
}

int
frame_index (JsonObject *owner, const char *function)
{
  return item_index (owner, "stack", "function", function);
}

JsonObject *
frame_of (JsonObject *owner, const char *function)
{
  JsonObject *frame = find_item (owner, "stack", "function", function);

  ck_assert_msg (frame != NULL, "%s is not on the stack of %s", function, show (owner));
  return frame;
}

void
expect_kind (JsonObject *wait, const char *state, const char *kind)
{
  ck_assert_msg (g_str_equal (text (wait, "state"), state) && g_str_equal (text (wait, "kind"), kind),
                 "not %s/%s: %s", state, kind, show (wait));
}

void
expect_whole_stack (JsonObject *wait, const char *start_function)
{
  ck_assert_msg (frame_index (wait, start_function) >= 0 && !flag (wait, "stack_cut"),
                 "the stack is cut or lacks %s: %s", start_function, show (wait));
}

static void
check_thread (JsonObject *report, JsonObject *thread)
{
  static const char *const states[] = { "running", "ready", "sync",    "io",     "sleep",
                                        "memory",  "poll",  "blocked", "paused", "unknown" };
  gint64 sum_ns = 0;

  for (gsize i = 0; i < G_N_ELEMENTS (states); i++)
    {
      ck_assert_msg (state_ns (thread, states[i]) >= 0, "a negative time in %s", show (thread));
      sum_ns += state_ns (thread, states[i]);
    }
  ck_assert_msg (sum_ns == lifetime_ns (thread), "the states do not sum to the life of %s", show (thread));
  ck_assert_int_gt (number (thread, "pid"), 0);
  ck_assert_int_gt (number (thread, "tid"), 0);
  ck_assert_int_ge (number (thread, "start_ns"), 0);
  ck_assert_int_le (number (thread, "end_ns"), number (report, "duration_ns"));
}

static JsonObject *
parse_report (const char *options, const char *name)
{
  g_autoptr (GError) error = NULL;
  JsonNode *root =
      json_from_string (expect_status (run ("weft report %s %s", options, name), 0)->out, &error);

  assert_no_error (error);
  ck_assert (root != NULL && JSON_NODE_HOLDS_OBJECT (root));
  return json_node_get_object (root);
}

/* Many rules go by names, and must still see the real ones. */
static void
check_redacted (JsonObject *report, const char *name)
{
  JsonObject *redacted = parse_report ("--json --redact", name);

  ck_assert_uint_eq (length (redacted, "findings"), length (report, "findings"));
  for (guint i = 0; i < length (report, "findings"); i++)
    {
      ck_assert_str_eq (text (item (redacted, "findings", i), "kind"),
                        text (item (report, "findings", i), "kind"));
      ck_assert_int_eq (number (item (redacted, "findings", i), "cost_ns"),
                        number (item (report, "findings", i), "cost_ns"));
    }
}

JsonObject *
load_report (const char *name)
{
  JsonObject *report = parse_report ("--json", name);

  if (length (report, "findings") > 0 && json_object_get_boolean_member (report, "complete"))
    check_redacted (report, name);
  ck_assert_uint_gt (length (report, "threads"), 0);
  for (guint i = 0; i < length (report, "threads"); i++)
    check_thread (report, item (report, "threads", i));
  for (guint i = 0; i < length (report, "waits"); i++)
    {
      JsonObject *wait = item (report, "waits", i);

      ck_assert_msg (number (wait, "max_ns") >= 0 && number (wait, "max_ns") <= number (wait, "total_ns"),
                     "impossible times in %s", show (wait));
    }
  return report;
}

void
await_wait_in (const char *name, const char *function)
{
  g_autofree char *quoted = g_strdup_printf ("\"%s\"", function);

  do
    g_usleep (REPORT_PERIOD_US);
  while (strstr (run ("weft report --json %s", name)->out, quoted) == NULL);
}

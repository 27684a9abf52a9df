#include "collect/recorder/lookup.h"

#include <string.h>
#include <unistd.h>

#include "collect/kernel/memory.h"
#include "collect/kernel/tree.h"
#include "collect/target/label-rules.h"
#include "trace/command-line.h"
#include "trace/util/error.h"

#define MAX_LISTED_PIDS 10
#define MAX_OWN_PROCESSES 8
#define COMMAND_BYTES 4096

char *
weft_lookup_command (pid_t pid)
{
  g_autoptr (GPtrArray) words = g_ptr_array_new ();
  char text[COMMAND_BYTES + 1] = "";
  WeftProcStat stat = { 0 };

  weft_proc_read (text, COMMAND_BYTES, "/proc/%d/cmdline", pid);
  for (char *word = text; *word != '\0'; word += strlen (word) + 1)
    g_ptr_array_add (words, word);
  /* A service that rewrites its command line makes it one word. */
  if (words->len == 1)
    return g_strdup (g_strchomp (text));
  g_ptr_array_add (words, NULL);
  if (words->len > 1)
    return weft_command_line ((char *const *) words->pdata);
  weft_proc_stat (pid, pid, &stat);
  return g_strdup (stat.name);
}

/* The leader can have exited before its threads. */
static gboolean
is_alive (pid_t pid)
{
  g_autoptr (GArray) threads = weft_proc_threads (pid);
  WeftProcStat stat;

  for (guint i = 0; i < threads->len; i++)
    if (weft_proc_stat (pid, g_array_index (threads, int, i), &stat))
      return TRUE;
  return FALSE;
}

static gboolean
is_path_of (const char *path, const char *name)
{
  const char *slash = path != NULL ? strrchr (path, '/') : NULL;

  return g_strcmp0 (path, name) == 0 || (slash != NULL && strcmp (slash + 1, name) == 0);
}

static gboolean
has_name (pid_t pid, const char *name)
{
  g_autofree char *link = g_strdup_printf ("/proc/%d/exe", pid);
  g_autofree char *program = g_file_read_link (link, NULL);
  char text[COMMAND_BYTES] = "";
  WeftProcStat stat = { 0 };

  weft_proc_read (text, sizeof text, "/proc/%d/cmdline", pid);
  weft_proc_stat (pid, pid, &stat);
  return strcmp (stat.name, name) == 0 || is_path_of (text, name) || is_path_of (program, name);
}

static gboolean
is_no_account (gpointer data, const char *word)
{
  return FALSE;
}

/* The whole label, or the program of a title. */
static gboolean
has_label (pid_t pid, const char *name)
{
  gsize size;
  g_autofree char *command = weft_memory_read_file (pid, "cmdline", &size);
  g_auto (WeftLabelText) label =
      weft_label_text_new (command != NULL ? command : "", size, is_no_account, NULL);

  return label.text != NULL && g_str_has_prefix (label.text, name)
         && strchr (":", label.text[strlen (name)]) != NULL;
}

static GArray *
find_matches (const WeftTree *tree, const char *name, gboolean (*matches) (pid_t pid, const char *name))
{
  const GArray *nodes = weft_tree_nodes (tree);
  GArray *found = g_array_new (FALSE, FALSE, sizeof (pid_t));

  for (guint i = 0; i < nodes->len; i++)
    {
      const WeftTreeNode *node = &g_array_index (nodes, WeftTreeNode, i);

      if (!node->is_own && matches (node->pid, name) && is_alive (node->pid))
        g_array_append_val (found, node->pid);
    }
  return found;
}

static pid_t
find_by_name (const char *name, GError **error)
{
  g_autoptr (WeftTree) tree = weft_tree_read (NULL);
  g_autoptr (GArray) named = find_matches (tree, name, has_name);
  g_autoptr (GArray) labelled = named->len == 0 ? find_matches (tree, name, has_label) : NULL;
  g_autoptr (GArray) roots = weft_tree_roots (tree, labelled != NULL ? labelled : named);
  g_autoptr (GString) list = g_string_new (NULL);

  for (guint i = 0; i < MIN (roots->len, MAX_LISTED_PIDS); i++)
    g_string_append_printf (list, "%s%d", i > 0 ? "," : "", g_array_index (roots, pid_t, i));
  if (roots->len == 0)
    weft_fail (error, WEFT_ERROR_FAILED, "no running program is named \"%s\"; `ps -e` lists them", name);
  else if (roots->len > 1)
    weft_fail (error, WEFT_ERROR_FAILED,
               "%u processes are named \"%s\" and descend from no other; choose by pid, among %s%s",
               roots->len, name, list->str, roots->len > MAX_LISTED_PIDS ? " and more" : "");
  return roots->len == 1 ? g_array_index (roots, pid_t, 0) : 0;
}

static gboolean
is_own (pid_t pid)
{
  g_autoptr (GArray) line = g_array_new (FALSE, FALSE, sizeof (pid_t));
  g_autoptr (WeftTree) tree = NULL;
  WeftProcStat stat;

  for (pid_t next = getpid (); line->len < MAX_OWN_PROCESSES && weft_proc_stat (next, next, &stat);
       next = stat.parent)
    g_array_append_val (line, next);
  tree = weft_tree_read (line);
  return weft_tree_find (tree, pid) != NULL && weft_tree_find (tree, pid)->is_own;
}

static pid_t
find_by_id (const char *digits, GError **error)
{
  char status[COMMAND_BYTES] = "";
  const char *group;
  guint64 id = 0;
  pid_t pid = 0;

  if (g_ascii_string_to_unsigned (digits, 10, 1, G_MAXINT, &id, NULL))
    weft_proc_read (status, sizeof status, "/proc/%d/status", (int) id);
  group = strstr (status, "\nTgid:");
  if (group != NULL)
    pid = (pid_t) g_ascii_strtoll (group + strlen ("\nTgid:"), NULL, 10);
  if (pid == 0 || !is_alive (pid))
    weft_fail (error, WEFT_ERROR_FAILED, "process %s is not running; `ps -e` lists those that are", digits);
  else if (is_own (pid))
    weft_fail (error, WEFT_ERROR_FAILED,
               "process %s is this command itself, or its sudo; give the pid of another program", digits);
  else
    return pid;
  return 0;
}

static gboolean
add_target (GArray *pids, const char *item, GError **error)
{
  const pid_t pid =
      item[strspn (item, G_CSET_DIGITS)] == '\0' ? find_by_id (item, error) : find_by_name (item, error);

  for (guint i = 0; i < pids->len; i++)
    if (g_array_index (pids, pid_t, i) == pid)
      return TRUE;
  g_array_append_val (pids, pid);
  return pid != 0;
}

GArray *
weft_lookup_processes (const char *text, GError **error)
{
  /* `pidof` and `pgrep` put white space between their pids; a name can hold a space. */
  const gboolean only_ids = text[strspn (text, G_CSET_DIGITS ", \t\r\n")] == '\0';
  g_auto (GStrv) items = g_strsplit_set (text, only_ids ? ", \t\r\n" : ",", -1);
  g_autoptr (GArray) pids = g_array_new (FALSE, FALSE, sizeof (pid_t));

  for (char **item = items; *item != NULL; item++)
    if (*g_strstrip (*item) != '\0' && !add_target (pids, *item, error))
      return NULL;
  if (pids->len > 0)
    return g_steal_pointer (&pids);
  weft_fail (error, WEFT_ERROR_USAGE, "no process was named; give a pid or a program's name");
  return NULL;
}

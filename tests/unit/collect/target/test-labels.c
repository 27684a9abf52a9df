#include "collect/target/label-rules.h"
#include "tests/unit/support.h"

/* A bar ends each argument. A role that differs from the label follows an equals sign. */
static const char *const commands[][2] = {
  { "python3|shop.py|--password=hunter2|", "shop.py" },
  { "/usr/bin/python3.11|-X|dev|-u|/srv/app/shop.py|", "shop.py" },
  { "/usr/bin/python3|/usr/bin/gunicorn|app:app|", "gunicorn" },
  { "python3|-u|/opt/venv/bin/celery|worker|", "celery" },
  { "python3|-m|http.server|8000|", "http.server" },
  { "python3|-c|pass|shop.py|", "" },
  { "node|--token|hunter2|server.js|", "server.js" },
  { "node|--token|hunter2|", "" },
  { "/bin/sh|-e|./build.sh|all|", "build.sh" },
  { "sh|-ec|secret|", "" },
  { "bash|-s|hunter2|run.sh|", "" },
  { "java|-Xmx1g|-jar|/srv/shop.jar|", "shop.jar" },
  { "/usr/lib/gcc/12/cc1|-quiet|-imultiarch|x86_64-linux-gnu|src/m3.c|-dumpbase|m3.c|", "cc1 m3.c=cc1" },
  { "julia|model.jl|", "julia model.jl=julia" },
  { "client|--password|hunter2.c|", "" },
  { "curl|https://example.org/a.py|db.example.rs|bob@host.pl|", "" },
  { "cc1|-quiet|cut.c", "" },
  { "/usr/lib/postgresql/15/bin/postgres|-D|/data|", "" },
  { "/opt/My App/run|", "" },
  { "postgres: walwriter |||", "postgres: walwriter" },
  { "postgres: 15/main: background writer ||", "postgres: background writer" },
  { "postgres: logical replication launcher |", "postgres: logical replication launcher" },
  { "postgres: autovacuum worker customer|", "postgres: autovacuum worker" },
  { "postgres: parallel worker for PID 41 |", "postgres: parallel worker" },
  { "postgres: startup recovering 000000010000000000000003|", "postgres: startup" },
  { "postgres: alice shop 10.0.0.7(51234) SELECT|", "postgres: connection" },
  { "postgres: 15/main: report_writer shop [local] idle in transaction|", "postgres: connection" },
  { "postgres: worker logger db.example.org(4000) idle|", "postgres: connection" },
  { "nginx: master process /usr/sbin/nginx -g daemon on;|", "nginx: master process" },
  { "nginx: worker process is shutting down|left|over|", "nginx: worker process" },
  { "gunicorn: worker [shop.wsgi:app]|", "gunicorn: worker" },
  { "php-fpm: pool alice|", "php-fpm: pool" },
  { "puma: cluster worker 0: 412 [shop]|", "puma: cluster worker" },
  { "unicorn worker[3] -c /etc/shop.rb|", "unicorn worker" },
  { "stored: log compactor 2|", "stored: log compactor" },
  { "sshd: peter|", "sshd" },
  { "sshd: walter [priv]|", "sshd" },
  { "sshd: walter@pts/0|", "sshd" },
  { "redis-server 10.0.0.7:6379|", "" },
  { "<b>: worker|", "" },
  { " |", "" },
  { "", "" },
};

static gboolean
is_account (gpointer runs_as_stranger, const char *word)
{
  return word != NULL ? g_str_equal (word, "peter") : runs_as_stranger != NULL;
}

START_TEST (label_says_what_a_process_is_and_no_more)
{
  g_autofree char *command = g_strdelimit (g_strdup (commands[_i][0]), "|", '\0');
  g_auto (WeftLabelText) label = weft_label_text_new (command, strlen (commands[_i][0]), is_account, NULL);
  g_autofree char *both = g_strjoin ("=", label.text, label.role, NULL);

  ck_assert_str_eq (both, commands[_i][1]);
}
END_TEST

START_TEST (user_from_a_directory_service_is_no_role)
{
  static const char title[] = "sshd: walter";
  g_auto (WeftLabelText) label =
      weft_label_text_new (title, sizeof title, is_account, GINT_TO_POINTER (TRUE));

  ck_assert_str_eq (label.text, "sshd");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, label_says_what_a_process_is_and_no_more, 0, G_N_ELEMENTS (commands));
  tcase_add_test (tests, user_from_a_directory_service_is_no_role);
}

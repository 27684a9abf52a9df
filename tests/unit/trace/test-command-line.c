#include "tests/unit/support.h"
#include "trace/command-line.h"

/* Without a second text, the line stays as it is. */
static const char *const lines[][2] = {
  { "pigz -p 4 big.file" },
  { "./app serve --threads=16 -j4 -n 100000 --size 64M --for 0.5s -- 'two words'" },
  { "docker compose up -d" },
  { "tar -xzf big.file" },
  { "java -Xmx4g -XX:+UseG1GC -XX:MaxGCPauseMillis=50 -Dpool.size=8 -jar big.file" },
  { "dd if=/dev/zero bs=1M count=100" },
  { "taskset -c 0-3 env LANES=4 sh big.file run" },
  { "app --password=hunter2 postgres://bob:hunter2@db --token hunter2", "app --password=… … --token …" },
  { "mysql -phunter2 -p hunter2 -pabc=def -p1234 -pab", "mysql -p… -p … -p… -p… -p…" },
  { "app --pin 123 --spin 123 --apiKey=7 1234 -p 987654", "app --pin … --spin 123 --apiKey=… … -p …" },
  { "app --password big.file --token -x --no-auth --pass 12", "app --password … --token … --no-auth …" },
  { "env KEY=hunter2 DB_PASS=12 c2VjcmV0= MZXW==== -p my=secret", "env KEY=… DB_PASS=… … -p …" },
  { "sh -c 'app --password hunter2; true'", "sh -c …" },
  { "app swordfish", "app …" },
  { "app bob test", "app …" },
  { "app -p test", "app -p …" },
  { "app sh", "app …" },
  { "redis-cli auth 123", "redis-cli …" },
  { "app '{\"password\": \"hunter2\"}' ''", "app …" },
  { "java -Dpassword=hunter2 -Dhunter2 -password=hunter2", "java -Dpassword=… -D… -password=…" },
  { "app --Zx81Qk7Lp9XXw --a1b2c3d4e5f6a7b8c9d0=1 -\377", "app --… --… -…" },
  { "app --header 'cut sho", "app --header …" },
  { "app it's \"hunter2", "app …" },
  { "KEY=hunter2 app", "…" },
  { "", "…" },
};

/* The kernel's name for a process, its title, and the result. */
static const char *const titles[][3] = {
  { "nginx", "nginx: master process nginx -g daemon off;", "nginx: master process … -g …" },
  { "postgres", "postgres: bob shop 10.0.0.7(5432) idle", "postgres: …" },
  { "app", "hunter2 -v", "app -v" },
  { "app", "'app --password hunter2' -v", "app -v" },
  { "MainThread", "sh big.file", "sh big.file" },
};

static char *
make_files (void)
{
  g_autofree char *plain = scratch_path ("big.file");
  g_autofree char *spaced = scratch_path ("two words");

  ck_assert (g_file_set_contents (plain, "", 0, NULL) && g_file_set_contents (spaced, "", 0, NULL));
  return g_path_get_dirname (plain);
}

START_TEST (only_what_is_harmless_stays)
{
  g_autofree char *folder = make_files ();
  g_autofree char *text = weft_command_elide (lines[_i][0], &(WeftCommandPlace){ "/", folder, TRUE });

  ck_assert_str_eq (text, lines[_i][lines[_i][1] != NULL]);
}
END_TEST

START_TEST (title_keeps_its_program)
{
  g_autofree char *folder = make_files ();
  g_autofree char *text =
      weft_command_elide (titles[_i][1], &(WeftCommandPlace){ "/", folder, TRUE, titles[_i][0] });

  ck_assert_str_eq (text, titles[_i][2]);
}
END_TEST

START_TEST (each_of_several_commands_keeps_its_program)
{
  g_autofree char *folder = make_files ();
  g_autofree char *text = weft_command_elide_list ("app -c 'a; sh' -t 4; sh big.file; hunter2 -v",
                                                   &(WeftCommandPlace){ "/", folder, TRUE });

  ck_assert_str_eq (text, "app -c … -t 4; sh big.file; … -v");
}
END_TEST

static const char *const task_names[][2] = {
  { "app --token hun", "app" },     { "app -phunter2", "app" },
  { "app KEY=hunter2", "app KEY" }, { "app pin=1234", "app pin" },
  { "pg://b:hunter2@", "pg" },      { "shard=12", "shard=12" },
  { "pool - 1", "pool - 1" },       { "C2 CompilerThre", "C2 CompilerThre" },
};

START_TEST (task_name_ends_before_its_arguments)
{
  ck_assert_uint_eq (weft_task_name_length (task_names[_i][0]), strlen (task_names[_i][1]));
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, task_name_ends_before_its_arguments, 0, G_N_ELEMENTS (task_names));
  tcase_add_loop_test (tests, only_what_is_harmless_stays, 0, G_N_ELEMENTS (lines));
  tcase_add_loop_test (tests, title_keeps_its_program, 0, G_N_ELEMENTS (titles));
  tcase_add_test (tests, each_of_several_commands_keeps_its_program);
}

/* Slow peers and locks inside the kernel, each beside a twin that has none. */
#include "tests/scenarios/harness/live.h"

static void
expect_server (JsonObject *finding, Process *server)
{
  ck_assert_str_eq (text (finding, "object"),
                    g_strdup_printf ("tcp 127.0.0.1:%s", told_text (server, "port")));
  assert_contains (text (finding, "message"), g_strdup_printf ("`weft record -p %d`", server->pid));
}

START_TEST (blocking_calls_name_the_server_and_the_clients_that_queue)
{
  Process *server = start ("peers serve 120");
  JsonObject *finding;

  require_bpf_engine ();
  if (g_strcmp0 (g_getenv ("WEFT_TEST_ENGINE"), "bpf") != 0)
    skip ("only the bpf engine names every brief connection");
  finding = expect_first_finding (record ("peers call %s", told_text (server, "port")).report, "slow_peer",
                                  "peers", NULL);
  expect_server (finding, server);
  assert_contains (text (finding, "message"), "in ask (peers.c:");
  assert_contains (text (finding, "message"), "queue for a free worker: 3 on average");
}
END_TEST

START_TEST (event_loop_has_a_slow_peer_by_its_sockets)
{
  Process *server = start ("peers serve 120");

  require_recording ();
  expect_server (expect_first_finding (record ("peers loop %s", told_text (server, "port")).report,
                                       "slow_peer", "peers", NULL),
                 server);
}
END_TEST

START_TEST (quick_or_resting_connections_are_no_slow_peer)
{
  Process *server = start ("peers serve %d", _i == 0 ? 2 : 120);

  require_recording ();
  expect_no_finding (record ("peers %s %s", _i == 0 ? "loop" : "rest", told_text (server, "port")).report,
                     "slow_peer");
}
END_TEST

static const struct
{
  const char *arguments;
  const char *object;
  const char *function;
} kernel_locks[] = {
  { "write shared", "inode lock of */ledger", "write_blocks (peers.c:" },
  { "map", "mmap_lock", "map_blocks (peers.c:" },
  { "write own" },
};

START_TEST (kernel_lock_is_named_with_its_line)
{
  JsonObject *report;

  require_tracing ();
  require_two_cpus ();
  report = record ("peers %s", kernel_locks[_i].arguments).report;
  if (!g_str_equal (text (report, "engine"), "bpf"))
    expect_limit (report, "Locks inside the kernel are not seen");
  else if (kernel_locks[_i].object == NULL)
    expect_no_finding (report, "lock_contention");
  else
    assert_contains (
        text (expect_first_finding (report, "lock_contention", "worker-*", kernel_locks[_i].object),
              "message"),
        kernel_locks[_i].function);
}
END_TEST

void
add_live_tests (TCase *tests)
{
  add_test (tests, blocking_calls_name_the_server_and_the_clients_that_queue);
  add_test (tests, event_loop_has_a_slow_peer_by_its_sockets);
  add_cases (tests, quick_or_resting_connections_are_no_slow_peer, 2);
  add_cases (tests, kernel_lock_is_named_with_its_line, G_N_ELEMENTS (kernel_locks));
}

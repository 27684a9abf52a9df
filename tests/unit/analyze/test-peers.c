#include "render/words/verdict.h"
#include "tests/unit/analyze/analysis.h"

#define MS WEFT_NS_PER_MS
#define END_NS (2000 * MS)
#define AWAITS WEFT_OPERATION_AWAITS_REPLY
#define LISTENS WEFT_OPERATION_ONLY_LISTENS
#define BACKEND "tcp 10.0.0.7:5432"
#define SOCKET "unix /run/db.sock"
#define HEALTHY "Nothing holds it up"
#define OUTSIDER 900

static const BuilderWait in_loop = { "epoll_wait", "libc.so.6!epoll_wait < run < main",
                                     WEFT_OPERATION_SERVES_MANY };
static const BuilderWait for_client = { "poll", "libc.so.6!poll < run < main",
                                        .file = "tcp listening on 0.0.0.0:80",
                                        .role = WEFT_SOCKET_LISTENING };

static BuilderWait
reading (const char *peer, guint64 turn)
{
  return (BuilderWait){ "recvfrom", "libc.so.6!recv < query@db.c:12 < serve < run < main", turn, .file = peer,
                        .role = WEFT_SOCKET_CONNECTED };
}

static Builder *
one_thread (void)
{
  Builder *b = builder_new ("peers");

  weft_writer_set_text (b->writer, WEFT_PROPERTY_ENGINE, "bpf");
  builder_crew (b, 1, "app");
  return b;
}

/* Blocks at @from_ns, after 0.1 ms of work. A @waker of 0 is an interrupt. Returns when it ends. */
static gint64
block (Builder *b, gint64 from_ns, gint64 length_ns, BuilderWait wait, int waker)
{
  const gint64 end_ns = from_ns + MS / 10 + length_ns;

  builder_block (b, from_ns + MS / 10, 100, &wait);
  builder_put (b, end_ns,
               (WeftRecord){ WEFT_RECORD_WAKE,
                             .wake = { 100, waker != 0 ? WEFT_WAKER_PROCESS : WEFT_WAKER_INTERRUPT, waker,
                                       .waker_name = weft_definitions_string (b->definitions, "db") } });
  builder_in (b, end_ns, 100);
  return end_ns;
}

/* Returns: (transfer full): the title, the details and the advice. */
static char *
judge (Builder *b, gint64 end_ns)
{
  g_auto (Analysis) analysis = diagnose (b, end_ns, NULL);
  g_autoptr (WeftVerdict) verdict = weft_verdict_new (analysis.diagnosis);

  return g_strjoin ("\n", verdict->title, verdict->details, verdict->advice, NULL);
}

static char *
judge_repeated (BuilderWait wait, gint64 length_ns, int waker)
{
  g_autoptr (Builder) b = one_thread ();
  gint64 at_ns = 0;

  for (int i = 0; i < 30; i++)
    at_ns = block (b, at_ns, length_ns, wait, waker);
  return judge (b, at_ns + 1);
}

START_TEST (serial_requests_name_the_peer_the_line_and_the_round_trips)
{
  g_autofree char *verdict = judge_repeated (reading (BACKEND, AWAITS), 20 * MS, 0);

  assert_contains (verdict, "Slow peer: app (100) waits >99% of its time for " BACKEND);
  assert_contains (verdict, "30 round trips of 20.0 ms on average in query (db.c:12), one after another");
}
END_TEST

START_TEST (local_peer_is_named_and_offered_for_recording)
{
  g_autofree char *verdict = judge_repeated (reading (SOCKET, AWAITS), 20 * MS, OUTSIDER);

  assert_contains (verdict, "db (900) at " SOCKET);
  assert_contains (verdict, "`weft record -p 900`");
}
END_TEST

START_TEST (subscriber_is_idle)
{
  const BuilderWait waits[] = { reading (BACKEND, LISTENS), reading (SOCKET, 0), reading (BACKEND, 0) };
  g_autofree char *verdict = judge_repeated (waits[_i], 40 * MS, OUTSIDER);

  assert_contains (verdict, HEALTHY);
}
END_TEST

START_TEST (connection_that_is_kept_alive_after_its_requests_is_idle)
{
  g_autoptr (Builder) b = one_thread ();
  g_autofree char *verdict = NULL;
  const BuilderWait rest = reading (BACKEND, 0);
  gint64 at_ns = 0;

  for (int i = 0; i < 10; i++)
    at_ns = block (b, at_ns, MS, reading (BACKEND, AWAITS), 0);
  builder_block (b, at_ns + MS, 100, &rest);
  verdict = judge (b, END_NS);
  ck_assert_ptr_null (strstr (verdict, "peer"));
  ck_assert_ptr_null (strstr (verdict, "reply"));
}
END_TEST

START_TEST (one_overdue_reply_is_not_idle)
{
  g_autoptr (Builder) b = one_thread ();
  const BuilderWait wait = reading (BACKEND, AWAITS);
  g_auto (Analysis) analysis = { 0 };

  builder_block (b, MS, 100, &wait);
  analysis = diagnose (b, END_NS, NULL);
  ck_assert_int_eq (((const WeftSite *) weft_waits_sites (analysis.diagnosis->waits)->pdata[0])->purpose,
                    WEFT_PURPOSE_PEER);
  ck_assert_uint_eq (analysis.diagnosis->findings->len, 1);
}
END_TEST

START_TEST (pause_of_40_ms_is_a_delayed_ack_only_in_mid_reply)
{
  g_autofree char *verdict = judge_repeated (reading (BACKEND, _i == 0 ? 0 : AWAITS), 42 * MS, 0);

  assert_contains (verdict, "Slow peer");
  ck_assert_int_eq (strstr (verdict, "TCP_NODELAY") != NULL, _i == 0);
}
END_TEST

static void
look (Builder *b, gint64 time_ns, WeftRecord peer, WeftRecord listener)
{
  peer.type = WEFT_RECORD_PEER;
  listener.type = WEFT_RECORD_LISTENER;
  peer.peer.pid = listener.listener.pid = BUILDER_PID;
  peer.peer.name = weft_definitions_string (b->definitions, BACKEND);
  listener.listener.name = weft_definitions_string (b->definitions, for_client.file);
  builder_put (b, time_ns, (WeftRecord){ WEFT_RECORD_SURVEY });
  builder_put (b, time_ns, peer);
  builder_put (b, time_ns, listener);
}

static const struct
{
  const BuilderWait *rest;
  gint64 rest_ns;
  gint64 reply_ns;
  guint n_queued;
  const char *words;
} servers[] = {
  { &for_client, MS, 200 * MS, 14, "queue for a free worker: 14 on average" },
  { &for_client, 300 * MS, 200 * MS, 0, "Slow peer" },
  { &for_client, 100 * MS, 5 * MS, 0, HEALTHY },
  { &in_loop, MS, 200 * MS, 0, "Stalled event loop" },
};

START_TEST (server_that_calls_a_peer_for_each_client)
{
  g_autoptr (Builder) b = one_thread ();
  g_autofree char *verdict = NULL;
  gint64 at_ns = 0;

  for (int i = 0; i < 10; i++)
    {
      at_ns = block (b, at_ns, servers[_i].rest_ns, *servers[_i].rest, OUTSIDER);
      at_ns = block (b, at_ns, servers[_i].reply_ns, reading (BACKEND, AWAITS), 0);
      look (b, at_ns, (WeftRecord){ .peer.n_answered = 1 },
            (WeftRecord){ .listener.n_queued = servers[_i].n_queued });
    }
  verdict = judge (b, block (b, at_ns, MS, *servers[_i].rest, OUTSIDER) + 1);
  assert_contains (verdict, servers[_i].words);
}
END_TEST

/* Sixteen requests are in flight at each look. */
static const struct
{
  gint64 age_ns;
  guint n_answered;
  guint n_unheard;
  guint n_clients;
  const char *words;
} proxies[] = {
  { 100 * MS, 8, 0, 16, "Slow peer: " BACKEND " takes about 200 ms to reply" },
  { 5000 * MS, 0, 16, 16, "Slow peer: " BACKEND " has left requests unanswered for up to 10.0 s" },
  { 2 * MS, 16, 0, 16, HEALTHY },  /* a quick upstream */
  { 5000 * MS, 1, 0, 0, HEALTHY }, /* connections that are kept alive with pings */
  { 5000 * MS, 0, 0, 16, "No verdict: " BACKEND " has been silent" }, /* or these are idle tunnels */
  { 100 * MS, 0, 16, 0, HEALTHY },                                    /* streams of logs */
};

START_TEST (event_loop_is_judged_by_its_sockets)
{
  g_autoptr (Builder) b = one_thread ();
  g_autofree char *verdict = NULL;
  const guint64 age_ns = (guint64) proxies[_i].age_ns;
  gint64 at_ns = 0;

  for (int i = 0; i < 20; i++)
    {
      at_ns = block (b, at_ns, 100 * MS, in_loop, OUTSIDER);
      look (b, at_ns,
            (WeftRecord){ .peer = { .n_awaiting = 16,
                                    16 * age_ns,
                                    2 * age_ns,
                                    proxies[_i].n_answered,
                                    proxies[_i].n_unheard } },
            (WeftRecord){ .listener = { .n_owed = proxies[_i].n_clients, proxies[_i].n_clients * age_ns } });
    }
  verdict = judge (b, at_ns + MS);
  assert_contains (verdict, proxies[_i].words);
}
END_TEST

static const BuilderWait in_accept = { "accept4", "libc.so.6!accept < main",
                                       .file = "tcp listening on 0.0.0.0:80", .role = WEFT_SOCKET_LISTENING };

/* Three threads wait for a pool, beside one that takes connections, and one more that reads or rests. */
static const struct
{
  const BuilderWait *first;
  gboolean last_reads;
  guint64 timing;
  guint n_accepted, n_owed, owed_ms;
  const char *title;
} pools[] = {
  { &in_accept, FALSE, WEFT_OPERATION_UNTIMED, 3, 3, 2000, "3 threads are stuck in borrow" },
  { &in_accept, TRUE, WEFT_OPERATION_UNTIMED, 4, 3, 2000, "3 threads are stuck in borrow" },
  { &in_accept, FALSE, WEFT_OPERATION_TIMED, 3, 3, 2000, "owes an answer to 3 clients" },
  { &in_accept, FALSE, WEFT_OPERATION_UNTIMED, 7, 7, 2000, "owes an answer to 7 clients" },
  { &in_accept, TRUE, WEFT_OPERATION_UNTIMED, 1, 1, 2000, "Idle" }, /* a stream of logs */
  { &in_accept, FALSE, WEFT_OPERATION_UNTIMED, 3, 3, 600, "Idle" },
  { &in_accept, FALSE, WEFT_OPERATION_UNTIMED, 3, 0, 0, "Idle" },
  { &in_loop, FALSE, WEFT_OPERATION_UNTIMED, 3, 3, 2000, "Idle" },
};

START_TEST (resting_threads_hang_if_their_clients_wait)
{
  const BuilderWait in_pool = { "futex", "libc.so.6!pthread_cond_wait < borrow < handle",
                                pools[_i].timing | 0x189, 0x5000 };
  const BuilderWait in_read = { "read", "libc.so.6!read < handle", .file = "tcp 10.0.0.9:40000",
                                .role = WEFT_SOCKET_ACCEPTED };
  const BuilderWait at_rest = { "futex", "libc.so.6!pthread_cond_wait < tidy", WEFT_OPERATION_UNTIMED | 0x189,
                                0x6000 };
  g_autoptr (Builder) b = builder_new ("peers");
  g_autofree char *verdict = NULL;

  weft_writer_set_text (b->writer, WEFT_PROPERTY_ENGINE, "bpf");
  builder_crew (b, 5, "app");
  builder_block (b, MS, 100, pools[_i].first);
  for (int i = 1; i <= 3; i++)
    builder_block (b, MS, 100 + i, &in_pool);
  builder_block (b, MS, 104, pools[_i].last_reads ? &in_read : &at_rest);
  look (b, END_NS - MS, (WeftRecord){ 0 },
        (WeftRecord){ .listener = { .n_accepted = pools[_i].n_accepted,
                                    .n_owed = pools[_i].n_owed,
                                    .owed_ns = (guint64) pools[_i].n_owed * pools[_i].owed_ms * MS } });
  verdict = judge (b, END_NS);
  assert_contains (verdict, pools[_i].title);
}
END_TEST

static const struct
{
  gboolean has_acceptor;
  guint n_owed, age_ms;
  const char *title;
} restless[] = {
  { FALSE, 2, 250, "hash keeps the clients of app (100) waiting for about 500 ms" },
  { FALSE, 1, 250, "Bound by one thread" },   /* one client at a time */
  { FALSE, 500, 100, "Bound by one thread" }, /* many short jobs */
  { FALSE, 2, 60000, "Bound by one thread" }, /* long polls */
  { TRUE, 2, 250, "Bound by one thread" },    /* the worker of a pool */
};

START_TEST (loop_that_never_rests_is_found_by_its_clients)
{
  g_autoptr (Builder) b = builder_new ("peers");
  g_autofree char *verdict = NULL;

  weft_writer_set_text (b->writer, WEFT_PROPERTY_ENGINE, "bpf");
  builder_crew (b, 1 + restless[_i].has_acceptor, "app");
  if (restless[_i].has_acceptor)
    builder_block (b, MS, 101, &in_accept);
  for (gint64 at_ns = 2 * MS; at_ns < END_NS; at_ns += MS)
    {
      builder_sample (b, at_ns, 100, "hash < run < main");
      if (at_ns % (100 * MS) == 0)
        look (b, at_ns, (WeftRecord){ 0 },
              (WeftRecord){
                  .listener = { .n_owed = restless[_i].n_owed,
                                .owed_ns = (guint64) restless[_i].n_owed * restless[_i].age_ms * MS } });
    }
  verdict = judge (b, END_NS);
  assert_contains (verdict, restless[_i].title);
}
END_TEST

START_TEST (idle_connection_to_itself_is_no_silent_peer)
{
  g_autoptr (Builder) b = one_thread ();
  g_autofree char *verdict = NULL;

  builder_block (b, MS, 100, &in_loop);
  look (b, END_NS - MS,
        (WeftRecord){ .peer = { .n_awaiting = 1, .awaited_ns = 5000 * MS, .longest_ns = 5000 * MS } },
        (WeftRecord){ .listener = { .n_owed = 1, .owed_ns = 5000 * MS } });
  builder_put (
      b, END_NS - MS,
      (WeftRecord){ WEFT_RECORD_SERVER, .server = { _i == 0 ? BUILDER_PID : OUTSIDER,
                                                    weft_definitions_string (b->definitions, BACKEND) } });
  verdict = judge (b, END_NS);
  assert_contains (verdict, _i == 0 ? HEALTHY : "has been silent");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, idle_connection_to_itself_is_no_silent_peer, 0, 2);
  tcase_add_loop_test (tests, loop_that_never_rests_is_found_by_its_clients, 0, G_N_ELEMENTS (restless));
  tcase_add_loop_test (tests, resting_threads_hang_if_their_clients_wait, 0, G_N_ELEMENTS (pools));
  tcase_add_test (tests, serial_requests_name_the_peer_the_line_and_the_round_trips);
  tcase_add_test (tests, local_peer_is_named_and_offered_for_recording);
  tcase_add_loop_test (tests, subscriber_is_idle, 0, 3);
  tcase_add_test (tests, connection_that_is_kept_alive_after_its_requests_is_idle);
  tcase_add_test (tests, one_overdue_reply_is_not_idle);
  tcase_add_loop_test (tests, pause_of_40_ms_is_a_delayed_ack_only_in_mid_reply, 0, 2);
  tcase_add_loop_test (tests, server_that_calls_a_peer_for_each_client, 0, G_N_ELEMENTS (servers));
  tcase_add_loop_test (tests, event_loop_is_judged_by_its_sockets, 0, G_N_ELEMENTS (proxies));
}

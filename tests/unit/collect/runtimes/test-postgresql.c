/* PostgreSQL's wait events by version, and the search of a made-up table of locks. */
#include "collect/runtimes/postgresql/blocker.h"
#include "collect/runtimes/postgresql/names.h"
#include "tests/unit/support.h"

static const struct
{
  const char *version;
  guint major;
} versions[] = {
  { "PostgreSQL 15.18 (Debian 15.18-0+deb12u1) on x86_64-pc-linux-gnu", 15 },
  { "PostgreSQL 18.6 on aarch64-unknown-linux-musl", 18 },
  { "PostgreSQL 18beta1 on x86_64-pc-linux-gnu", 0 },
  { "PostgreSQL 19.0 on x86_64-pc-linux-gnu", 0 },
  { "PostgreSQL 14.4 (Other Database 1.0) on x86_64-pc-linux-gnu", 0 },
  { "\xff", 0 },
};

START_TEST (only_a_known_release_has_a_version)
{
  ck_assert_uint_eq (weft_pg_known_major (versions[_i].version), versions[_i].major);
}
END_TEST

/* Each name is what that version's pgstat_get_wait_event() returns. */
static const struct
{
  guint major;
  guint32 word;
  const char *reason;
} events[] = {
  { 14, 0x09000001, "postgresql:Timeout: PgSleep" },
  { 15, 0x09000001, "postgresql:Timeout: CheckpointWriteDelay" },
  { 14, 0x0a000045, "postgresql:IO: WALWrite" },
  { 15, 0x0a000049, "postgresql:IO: VersionFileSync" },
  { 18, 0x0a000050, "postgresql:IO: WalWrite" },
  { 18, 0x0a000051, "postgresql:IO" },
  { 17, 0x01000008, "postgresql:LWLock: WALWrite" },
  { 18, 0x0100000a, "postgresql:LWLock" },
  { 16, 0x01000000, "postgresql:LWLock" }, /* what the table follows is missing */
  { 17, 0x07000001, "postgresql:Extension" },
  { 0, 0x03000001, "postgresql:Lock: extend" },
  { 0, 0x06000000, "postgresql:Client" },
  { 18, 0x02000000, NULL },
  { 18, 0xff000000, NULL },
  { 18, 0, NULL },
};

START_TEST (an_event_has_its_name_or_only_its_class)
{
  g_autoptr (WeftPgNames) names = weft_pg_names_new (
      events[_i].major, (const char *const[]){ "relation", "extend", NULL }, (const char *const[]){ NULL });

  ck_assert_pstr_eq (weft_pg_names_find (names, events[_i].word), events[_i].reason);
}
END_TEST

#define BASE 0x10000
#define LOCK BASE
#define PROCESS(i) (BASE + 0x100 + 0x200 * (i))
#define CLAIM(i) (PROCESS (i) + 0x180)
#define PID(i) (40 + (i))
#define N_BACKENDS 3
#define READS 1
#define WRITES 3
#define ALTERS 8

static guint64 page[WEFT_PEEK_PAGE_BYTES / 8];
#define AT(address) page[((address) -BASE) / 8]

static gboolean
read_page (gpointer data, guint64 address, void *copy)
{
  memcpy (copy, page, sizeof page);
  return address == BASE;
}

/* Backend 0 holds the lock in the first mode, and the others queue for it in theirs. */
static void
lay_out (const guint *modes)
{
  memset (page, 0, sizeof page);
  AT (LOCK + 32) = CLAIM (0) + 32;
  for (guint i = 0; i < N_BACKENDS; i++)
    {
      AT (PROCESS (i)) = i > 1 ? PROCESS (i - 1) : LOCK + 40;
      AT (PROCESS (i) + 48) = AT (PROCESS (i) + 64) = PID (i);
      AT (PROCESS (i) + 112) = i > 0 ? LOCK : 0;
      AT (PROCESS (i) + 120) = CLAIM (i);
      AT (PROCESS (i) + 128) = modes[i];
      AT (CLAIM (i)) = LOCK;
      AT (CLAIM (i) + 8) = AT (CLAIM (i) + 16) = PROCESS (i);
      AT (CLAIM (i) + 24) = i == 0 ? 1u << modes[i] : 0;
      AT (CLAIM (i) + 40) = i + 1 < N_BACKENDS ? CLAIM (i + 1) + 32 : LOCK + 24;
    }
}

static const struct
{
  guint modes[N_BACKENDS];
  pid_t blocker;          /* of the last */
  guint64 address, value; /* one more change */
} queues[] = {
  { { ALTERS, ALTERS, READS }, PID (0) },
  { { WRITES, ALTERS, READS }, PID (1) },
  { { READS, READS, WRITES }, 0 },
  { { ALTERS, ALTERS, READS }, PID (1), CLAIM (0) + 16, PROCESS (2) }, /* its own parallel worker */
  { { ALTERS, ALTERS, READS }, 0, PROCESS (0) + 64, 0 },               /* a prepared transaction */
  { { ALTERS, ALTERS, READS }, 0, CLAIM (0), LOCK + 8 },               /* reused for another lock */
  { { WRITES, ALTERS, READS }, 0, CLAIM (2) + 40, CLAIM (0) + 32 },    /* a list without an end */
  { { ALTERS, ALTERS, READS }, 0, PROCESS (2) + 112, 0 },              /* the wait is over */
};

START_TEST (the_blocker_is_one_whose_mode_conflicts)
{
  g_autoptr (WeftPeek) peek = weft_peek_new ();

  lay_out (queues[_i].modes);
  if (queues[_i].address != 0)
    AT (queues[_i].address) = queues[_i].value;
  weft_peek_begin (peek, read_page, NULL, 64);
  ck_assert_int_eq (weft_pg_find_blocker (peek, PROCESS (2), PID (2)), queues[_i].blocker);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, only_a_known_release_has_a_version, 0, G_N_ELEMENTS (versions));
  tcase_add_loop_test (tests, an_event_has_its_name_or_only_its_class, 0, G_N_ELEMENTS (events));
  tcase_add_loop_test (tests, the_blocker_is_one_whose_mode_conflicts, 0, G_N_ELEMENTS (queues));
}

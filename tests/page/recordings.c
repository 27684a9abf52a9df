/* Writes the made-up recordings of the page's tests into the folder $WEFT_PAGE_RECORDINGS. */
#include "tests/unit/render/relay.h"

#define N_CROWDED_TURNS 190000 /* of two switches and six bars each: more than a page keeps */

static void
keep (WeftRecording *recording, const char *built, const char *name)
{
  static const char *const suffixes[] = { ".weft", ".app.trace", ".krn.trace" };

  weft_recording_free (recording);
  for (gsize i = 0; i < G_N_ELEMENTS (suffixes); i++)
    {
      g_autofree char *base = scratch_path (built);
      g_autofree char *from = g_strconcat (base, suffixes[i], NULL);
      g_autofree char *to = g_strconcat (g_getenv ("WEFT_PAGE_RECORDINGS"), "/", name, suffixes[i], NULL);
      g_autofree char *bytes = NULL;
      gsize size;

      ck_assert (g_file_get_contents (from, &bytes, &size, NULL));
      ck_assert (g_file_set_contents (to, bytes, (gssize) size, NULL));
    }
}

START_TEST (relay)
{
  keep (relay_record (4, 100, 10 * MS, "ledger_lock", "hash@bank.c:3 < rebuild@bank.c:8"), "relay", "relay");
}
END_TEST

/* Its threads are killed in the end. */
START_TEST (deadlock)
{
  g_autoptr (Builder) builder = relay_begin (2);

  relay_block (builder, 100 * MS, 100, "left", 64, 101);
  relay_block (builder, 101 * MS, 101, "right", 128, 100);
  for (int tid = 100; tid <= 101; tid++)
    {
      builder_resume (builder, (2800 + tid) * MS, tid, 0, NULL);
      builder_exit (builder, (2800 + tid) * MS + US, tid);
    }
  keep (builder_finish (builder, 3000 * MS), "relay", "deadlock");
}
END_TEST

START_TEST (hostile)
{
  static const char *const names[] = { "</script><b>", "<!--\033\"'\xe5" };
  static const char stack[] = "<b>.so!<img src=x onerror=alert(1)>@</title><b>.c:1 < secret_function";
  g_autoptr (Builder) builder = builder_new ("hostile");

  weft_writer_set_text (builder->writer, WEFT_PROPERTY_COMMAND, "<b>secret");
  weft_writer_add_limit (builder->writer, "Could not read “<b>secret”.");
  for (int i = 0; i < 2; i++)
    builder_found (builder, 0, 100 + i, names[i]);
  for (int i = 0; i < 2; i++)
    builder_state (builder, 0, 100 + i, WEFT_SCHED_RUNNING);
  for (int turn = 0; turn < 100; turn++)
    {
      const int holder = 100 + turn % 2;

      builder_block (builder, turn * 10 * MS + US, 201 - holder,
                     &(BuilderWait){ "futex", stack, 0x80, 64, "<script>alert(2)</script>secret" });
      builder_sample (builder, turn * 10 * MS + MS, holder, stack);
      builder_resume (builder, (turn + 1) * 10 * MS, 201 - holder, holder, stack);
    }
  keep (builder_finish (builder, 1001 * MS), "hostile", "hostile");
}
END_TEST

/* Two threads pass a lock, and a third sleeps several times within each write to a pipe. */
START_TEST (crowded)
{
  g_autoptr (Builder) builder = relay_begin (3);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  gint64 at = 0;

  for (int turn = 0; turn < N_CROWDED_TURNS; turn++)
    {
      const int holder = 100 + turn % 2;

      relay_block (builder, at += g_rand_int_range (random, 1, 5000), 201 - holder, "ledger_lock", 64, 0);
      builder_block (builder, at += 10, 102,
                     &(BuilderWait){ "write", "flush@log.c:5", turn % 3 > 0 ? WEFT_OPERATION_CONTINUES : 0,
                                     .file_type = WEFT_FILE_PIPE });
      if (turn % 20 == 0)
        builder_sample (builder, at += 10, holder, turn % 60 == 0 ? "hash < rebuild" : "rebuild");
      builder_wake (builder, at += g_rand_int_range (random, 1, 50000), 201 - holder, holder, "rebuild");
      builder_wake (builder, at += 10, 102, 0, NULL);
      builder_in (builder, at += g_rand_int_range (random, 1, 2000), 201 - holder);
      builder_in (builder, at += 10, 102);
    }
  keep (builder_finish (builder, at + MS), "relay", "crowded");
}
END_TEST

/* More locks than a page lists, each waited for longer than the one before. */
START_TEST (striped)
{
  g_autoptr (Builder) builder = relay_begin (2);

  for (gint64 i = 1; i <= 1200; i++)
    {
      g_autofree char *name = g_strdup_printf ("stripe_%d", (int) i);

      relay_block (builder, 2 * i * MS, 101, name, 64 * (guint64) i, 0);
      builder_resume (builder, 2 * i * MS + i * US, 101, 100, "rebuild");
    }
  keep (builder_finish (builder, 2500 * MS), "relay", "striped");
}
END_TEST

/* Eight queue for a mutex for 1.5 s, and then rest. */
START_TEST (goroutines)
{
  g_autoptr (Builder) builder = builder_new ("goroutines");
  static const struct
  {
    const char *start, *stack;
    guint64 counts[2], address;
  } crowds[] = {
    { "main.serve",
      "runtime.gopark < sync.(*Mutex).lockSlow < main.get@a.go:5 < main.serve",
      { 7, 0 },
      0x104 },
    { "main.serve",
      "runtime.gopark < time.Sleep < main.load@a.go:2 < main.get@a.go:8 < main.serve",
      { 1, 0 } },
    { "main.serve", "runtime.gopark < runtime.chanrecv < main.serve@a.go:20", { 0, 8 } },
    { "runtime.bgsweep", "runtime.gopark < runtime.bgsweep", { 1, 1 } },
  };

  builder->module = weft_definitions_elf_module (builder->definitions, "/bin/app", NULL, NULL, TRUE);
  builder_crew (builder, 1, "app");
  builder_block (builder, 0, BUILDER_PID,
                 &(BuilderWait){ "futex", "runtime.futex < runtime.futexsleep", 0x80, 0x20 });
  for (gint64 at = 10 * MS; at <= 2000 * MS; at += 10 * MS)
    for (gsize i = 0; i < G_N_ELEMENTS (crowds); i++)
      {
        const guint64 count = crowds[i].counts[at > 1500 * MS];

        if (count > 0)
          builder_put (
              builder, at,
              (WeftRecord){ WEFT_RECORD_GOROUTINES,
                            .goroutines = { BUILDER_PID, 10 * MS, builder_stack (builder, crowds[i].start),
                                            builder_stack (builder, crowds[i].stack), WEFT_GOROUTINE_PARKED,
                                            crowds[i].address, count, .n_moved = count } });
      }
  keep (builder_finish (builder, 2000 * MS), "goroutines", "goroutines");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, relay);
  tcase_add_test (tests, deadlock);
  tcase_add_test (tests, hostile);
  tcase_add_test (tests, crowded);
  tcase_add_test (tests, striped);
  tcase_add_test (tests, goroutines);
}

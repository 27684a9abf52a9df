/* A Go program's tables, goroutines and threads. The input is both its file and its memory. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/collect/runtimes/go-program.h"

void
fuzz_make_seeds (void)
{
  g_autoptr (GByteArray) program = go_program_new ();

  fuzz_add_seed (program->data, program->len);
}

void
fuzz_one (const guint8 *data, gsize size)
{
  g_free (go_program_sample (data, size, data));
  g_free (go_program_thread (data, size, data));
}

/* Calls two libraries 400 times each. The second is loaded where the first lay. */
#include <dlfcn.h>

#include "tests/scenarios/programs/common.h"

FRAME static void
call_plugin (const char *path, const char *function)
{
  void *library = dlopen (path, RTLD_NOW);

  REQUIRE (library != NULL);
  sleep_ms (100);
  for (int i = 0; i < 400; i++)
    ((void (*) (void)) dlsym (library, function)) ();
  REQUIRE (dlclose (library) == 0);
}

int
main (void)
{
  call_plugin ("$ORIGIN/libtraced_a.so", "traced_a");
  call_plugin ("$ORIGIN/libtraced_b.so", "traced_b");
  return EXIT_SUCCESS;
}

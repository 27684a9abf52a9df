#include "collect/kernel/kernel-names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The list has no sizes, and generated code can lie anywhere after the last function of a module. */
#define MAX_FUNCTION_BYTES (32u << 10)

typedef struct
{
  guint64 start;
  const char *name;
} Function;

struct WeftKernelNames
{
  GArray *functions; /* by address */
  GStringChunk *names;
};

static int
compare_functions (const void *left, const void *right)
{
  const guint64 a = ((const Function *) left)->start;
  const guint64 b = ((const Function *) right)->start;

  return (a > b) - (a < b);
}

/* A line is "ffffffff81000000 T name", and for a module a tab and its name follow. */
static void
add_line (WeftKernelNames *self, const char *line)
{
  char *rest;
  Function function = { strtoull (line, &rest, 16) };

  if (function.start == 0 || rest[0] != ' ' || rest[1] == '\0' || strchr ("tTwW", rest[1]) == NULL
      || rest[2] != ' ')
    return;
  rest += strlen (" t ");
  /* Padding has a symbol of its own before each function, and a BPF program may be gone in a moment. */
  if (g_str_has_prefix (rest, "__pfx_") || strstr (rest, "\t[bpf]") != NULL)
    return;
  function.name = g_string_chunk_insert_len (self->names, rest, (gssize) strcspn (rest, ".\t\n"));
  g_array_append_val (self->functions, function);
}

WeftKernelNames *
weft_kernel_names_new (const char *path)
{
  FILE *file = fopen (path, "re");
  WeftKernelNames *self;
  char line[1024];

  if (file == NULL)
    return NULL;
  self = g_new (WeftKernelNames, 1);
  *self = (WeftKernelNames){ g_array_new (FALSE, FALSE, sizeof (Function)), g_string_chunk_new (1 << 16) };
  while (fgets (line, sizeof line, file) != NULL)
    add_line (self, line);
  (void) fclose (file);
  g_array_sort (self->functions, compare_functions);
  if (self->functions->len == 0)
    g_clear_pointer (&self, weft_kernel_names_free);
  return self;
}

void
weft_kernel_names_free (WeftKernelNames *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->functions);
  g_string_chunk_free (self->names);
  g_free (self);
}

const char *
weft_kernel_names_find (const WeftKernelNames *self, guint64 address)
{
  const Function *functions = (const Function *) self->functions->data;
  guint low = 0;
  guint high = self->functions->len;

  while (high - low > 1)
    {
      const guint middle = low + (high - low) / 2;

      if (functions[middle].start <= address)
        low = middle;
      else
        high = middle;
    }
  return address - functions[low].start < MAX_FUNCTION_BYTES ? functions[low].name : NULL;
}

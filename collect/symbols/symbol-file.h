/* What the symbolizer has of a mapped file. */
#pragma once

#include <sys/types.h>

#include "collect/symbols/image.h"

/* Nothing changes once it has an image. */
typedef struct WeftSymbolFile
{
  const char *path;
  pid_t pid;        /* the process through which it was found, or 0 */
  WeftImage *image; /* for the symbolizer's thread alone; NULL while the file is unreadable */
} WeftSymbolFile;

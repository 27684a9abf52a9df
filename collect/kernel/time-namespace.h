/* The kernel stamps events by the machine's CLOCK_MONOTONIC, but a process in a time namespace, such as a
 * restored container, reads that clock with an offset. libweft uses this too, so it is plain C. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WEFT_INITIAL_TIME_NAMESPACE 0xeffffffau /* its inode */

/* The offset of the calling process. It can change at a fork or an exec. */
static inline int64_t
weft_time_namespace_offset_ns (void)
{
  static const char key[] = "monotonic";
  char text[128] = "";
  struct stat info;
  int64_t seconds;
  char *rest;
  int fd;

  /* The file is about the namespace for children, which the process may not have entered. */
  if (stat ("/proc/self/ns/time", &info) != 0 || info.st_ino == WEFT_INITIAL_TIME_NAMESPACE
      || (fd = open ("/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC)) < 0)
    return 0;
  rest = read (fd, text, sizeof text - 1) > 0 ? strstr (text, key) : NULL;
  close (fd);
  if (rest == NULL)
    return 0;
  seconds = strtoll (rest + strlen (key), &rest, 10);
  return seconds * INT64_C (1000000000) + strtoll (rest, NULL, 10);
}

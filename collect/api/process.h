/* libweft's state. A library whose calls take no handle has to keep it in variables. */
#pragma once

#include <pthread.h>

#include "collect/api/ring-writer.h"

#define WEFT_RINGS_PER_WORD 32

typedef struct
{
  const uint32_t *state;  /* the header's, or a constant WEFT_AREA_OFF; never NULL */
  WeftAreaHeader *header; /* all that is mapped until a collector comes */
  WeftAreaHeader *area;   /* the whole, or NULL */
  /* The kernel clears this in a child, also in one that was cloned behind libc's back. */
  bool *is_ours;
  bool is_loaded;
  int fd;
  struct stat identity;    /* of fd, which the program may have closed and reused */
  int64_t clock_offset_ns; /* of its time namespace */
  pthread_key_t exit_key;
  uint32_t taken_rings[WEFT_AREA_N_RINGS / WEFT_RINGS_PER_WORD];
} WeftLibrary;

typedef struct
{
  WeftRingWriter writer; /* its ring is NULL until the thread needs one */
  bool is_busy;          /* in a call, which a signal handler must not disturb */
} WeftCaller;

extern WeftLibrary weft_library __attribute__ ((visibility ("hidden")));
/* The other models may call malloc on first use. */
extern __thread WeftCaller weft_caller __attribute__ ((visibility ("hidden"), tls_model ("initial-exec")));

/* The library's constructor. Only its first call does anything. */
void weft_library_load (void);
/* Switches the area on, if a collector listens under that name. */
bool weft_library_join (const char *listener);
/* Maps the first @size bytes of the area, unless @place has them already. Returns NULL on failure. */
WeftAreaHeader *weft_library_map (WeftAreaHeader **place, size_t size);
/* Whether `fd` is still the area's. */
bool weft_library_has_fd (void);
/* Both are for a forked child, whose thread may be a signal handler inside a call. */
bool weft_library_is_busy (void);
void weft_library_unmap (void *address, size_t size);

/* Gives the calling thread a ring until it exits. Fails when there is none left. */
bool weft_library_take_ring (void);

/* Sends @fd to the collector that listens under @name, if there is one and it may see this program. */
bool weft_library_announce (const char *name, int fd);

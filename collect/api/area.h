/* The memory that libweft shares with a collector, and how the two meet. Each process has one area: a sealed
 * memfd with a header, a table of rings and the rings' bytes. A 32-bit program lays it out the same way. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define WEFT_AREA_NAME "weft-markers"
#define WEFT_AREA_MAGIC 0x6b726d77u
/* Changes when anything here moves. An addition takes reserved room in the header, a new entry type, or bytes
 * beyond WEFT_AREA_BYTES, and keeps the version. */
#define WEFT_AREA_VERSION 1

/* Names the listener of the collector that launched the program; "off" disables the library. */
#define WEFT_LISTENER_VARIABLE "WEFT_MARKERS"
#define WEFT_LISTENER_BYTES 64

typedef enum
{
  WEFT_AREA_OFF = 0,
  WEFT_AREA_ANNOUNCED = 1, /* the program has switched it on itself, and sent it to a collector */
  WEFT_AREA_TAKEN = 2,
} WeftAreaState;

/* The two counts of one level, as words that call-area.h describes. */
typedef struct
{
  uint64_t stopped;
  uint64_t n_suspends;
} WeftAreaSwitch;

typedef struct
{
  uint32_t session;     /* 0 while calls are not traced; each collector has its own */
  uint32_t epoch;       /* grows when the session or a switch changes */
  int64_t changed_ns;   /* when that last was */
  uint32_t n_tables;    /* that have ever been used */
  uint32_t n_switches;  /* of threads, likewise */
  uint64_t n_uncounted; /* calls that found no room */
  WeftAreaSwitch global;
  WeftAreaSwitch process;
} WeftAreaTracing;

typedef struct
{
  uint32_t magic;
  uint32_t version;
  uint32_t state;
  int32_t pid;                        /* in the program's own pid namespace */
  uint32_t n_rings;                   /* that have ever been used */
  uint32_t n_unplaced;                /* marks that were dropped with no ring to count them in */
  char listener[WEFT_LISTENER_BYTES]; /* where a forked child announces itself */
  WeftAreaTracing tracing;
  /* The collector of this session of tracing has an open file description lock on the area while it lives. */
  uint32_t locked_session;
  uint8_t reserved[3940];
} WeftAreaHeader;

/* One thread writes a ring at a time. Positions count bytes, and wrap around at 2^32. */
typedef struct
{
  uint32_t head;
  uint32_t n_lost;      /* marks that did not fit, ever */
  uint32_t n_lost_told; /* as of the last WEFT_ENTRY_LOST */
  int32_t tid;          /* of the latest writer */
  uint8_t reserved[48];
  uint32_t tail; /* the collector's, on a cache line of its own */
  uint8_t reserved_for_collector[60];
} WeftAreaRing;

typedef enum
{
  WEFT_ENTRY_MARK = 0,
  WEFT_ENTRY_SPAN_BEGIN = 1,
  WEFT_ENTRY_SPAN_END = 2,
  WEFT_ENTRY_FLAG = 3,
  WEFT_ENTRY_MESSAGE = 4,
  WEFT_ENTRY_LOST = 5, /* the value is the ring's n_lost */
  /* The value is a pid or tid, or 0 for the caller's; the detail is a WeftLevel. */
  WEFT_ENTRY_START = 6,
  WEFT_ENTRY_STOP = 7,
  WEFT_ENTRY_SUSPEND = 8,
  WEFT_ENTRY_RESUME = 9,
} WeftEntryType;

/* The series' name and the text follow it, unterminated. */
typedef struct
{
  int64_t time_ns; /* CLOCK_MONOTONIC, less the offset of a time namespace */
  int32_t tid;     /* in the program's own pid namespace */
  uint32_t value;  /* a mark's id, or else the category */
  uint8_t type;
  uint8_t detail; /* the importance */
  uint16_t n_series_bytes;
  uint16_t n_text_bytes;
  uint16_t reserved;
} WeftEntry;

_Static_assert(sizeof (WeftAreaHeader) == 4096 && sizeof (WeftAreaRing) == 128 && sizeof (WeftEntry) == 24,
               "programs that are already built rely on the layout");

#define WEFT_ENTRY_MAX_SERIES_BYTES 64u
#define WEFT_ENTRY_MAX_TEXT_BYTES 1024u

/* The first threads get large rings. Pages that no thread has reached take no memory. */
#define WEFT_AREA_N_RINGS 1024u
#define WEFT_AREA_N_LARGE_RINGS 16u
#define WEFT_AREA_LARGE_RING_BYTES (4u << 20)
#define WEFT_AREA_SMALL_RING_BYTES (128u << 10)
/* An entry is never split: one that starts near the end of its ring runs on into this. */
#define WEFT_AREA_OVERHANG_BYTES 4096u
#define WEFT_AREA_BYTES weft_area_ring_offset (WEFT_AREA_N_RINGS)

static inline uint32_t
weft_entry_size (uint32_t n_series_bytes, uint32_t n_text_bytes)
{
  return ((uint32_t) sizeof (WeftEntry) + n_series_bytes + n_text_bytes + 7) & ~7u;
}

static inline WeftAreaRing *
weft_area_ring (WeftAreaHeader *area, uint32_t index)
{
  return (WeftAreaRing *) (area + 1) + index;
}

static inline uint32_t
weft_area_ring_capacity (uint32_t index)
{
  return index < WEFT_AREA_N_LARGE_RINGS ? WEFT_AREA_LARGE_RING_BYTES : WEFT_AREA_SMALL_RING_BYTES;
}

static inline size_t
weft_area_ring_offset (uint32_t index)
{
  const size_t n_large = index < WEFT_AREA_N_LARGE_RINGS ? index : WEFT_AREA_N_LARGE_RINGS;

  return sizeof (WeftAreaHeader) + WEFT_AREA_N_RINGS * sizeof (WeftAreaRing)
         + n_large * WEFT_AREA_LARGE_RING_BYTES + (index - n_large) * WEFT_AREA_SMALL_RING_BYTES
         + index * WEFT_AREA_OVERHANG_BYTES;
}

/* The name under which a collector listens for a process and its descendants. That process can work it out
 * alone: @pid is its id in its own pid namespace, and @namespace_path is that namespace in /proc. */
static inline void
weft_listener_name (char name[WEFT_LISTENER_BYTES], const char *namespace_path, int pid)
{
  struct stat info;

  snprintf (name, WEFT_LISTENER_BYTES, WEFT_AREA_NAME "/%llu/%d",
            stat (namespace_path, &info) == 0 ? (unsigned long long) info.st_ino : 0, pid);
}

/* The address is abstract, so it needs no folder and goes with its collector. Returns its length. */
static inline socklen_t
weft_listener_address (struct sockaddr_un *address, const char *name)
{
  const size_t length = strnlen (name, WEFT_LISTENER_BYTES - 1);

  address->sun_family = AF_UNIX;
  address->sun_path[0] = '\0';
  memcpy (address->sun_path + 1, name, length);
  return (socklen_t) (offsetof (struct sockaddr_un, sun_path) + 1 + length);
}

/* The ways to reach the files of one process, which may be gone by now or live in another mount namespace. */
#pragma once

#include "collect/kernel/job.h"
#include "collect/kernel/target-file.h"
#include "collect/symbols/mapping.h"

#define WEFT_N_LINEAGE 4

typedef struct WeftRoot WeftRoot;

typedef struct
{
  GPtrArray *roots; /* the WeftRoots in use, so that the processes of a namespace share a descriptor */
  WeftRoot *root;   /* the last one seen, or NULL */
  pid_t lineage[WEFT_N_LINEAGE]; /* the process, then its ancestors; 0 where unknown */
  WeftRoot *searched;            /* where the last search looked first, or NULL */
} WeftOrigin;

/* What a file was when it was copied. A copy, unlike a mapping, does not show that it has been overwritten.
 */
typedef struct
{
  guint64 size; /* 0 for a file that was not copied */
  gint64 written_ns;
} WeftFileStamp;

typedef struct
{
  int fd; /* the caller's, or -1 */
  WeftFileStamp stamp;
  gboolean is_rewritten; /* the inode has had other contents since the mapping was made */
} WeftFoundFile;

/* Whether the process is there, and a path may mean another file to it than to Weft. */
gboolean weft_has_other_root (pid_t pid);

/* @roots starts empty and must outlive every origin that shares it. */
void weft_origin_init (WeftOrigin *self, GPtrArray *roots, pid_t pid);
void weft_origin_init_child (WeftOrigin *self, const WeftOrigin *parent, pid_t child);
void weft_origin_clear (WeftOrigin *self);

/* Finds a newly mapped file without the cost of a job, if that is safe. After FALSE, search for it. */
gboolean weft_origin_find_at_once (WeftOrigin *self, const WeftMapping *mapping, WeftFoundFile *found);
/* Returns: (transfer full): a job that looks for the ELF file with the mapping's inode. It finds nothing if
 * the file still has the stamp @known. */
WeftJob *weft_origin_search (WeftOrigin *self, const WeftMapping *mapping, WeftFileStamp known);
/* Whether a search, which need not be done, has got as far as the contents of a file. */
gboolean weft_origin_search_has_found (const WeftJob *search);
/* For a search that is done. @self is NULL if it is late, and its process perhaps gone. */
WeftFoundFile weft_origin_take_file (WeftOrigin *self, WeftJob *search);

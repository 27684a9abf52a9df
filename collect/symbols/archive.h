/* Finds the files of a build that ran elsewhere: in folders, on this machine, and through debuginfod. */
#pragma once

#include "collect/symbols/image.h"

typedef struct WeftArchive WeftArchive;

/* Both may be one image, and either may be NULL. The archive owns them until its next search. */
typedef struct
{
  WeftImage *binary;  /* it holds the code, so its program headers are the original ones */
  WeftImage *symbols; /* it has DWARF, or else a symbol table */
  WeftImage *shared;  /* what dwz moved out of `symbols` */
  char *source;       /* where `symbols` came from */
  char *mismatch;     /* a file with the module's name and another build id, or NULL */
  char *mismatch_id;  /* NULL if that has none */
} WeftBuildFiles;

/* Lists the ELF files at any depth of @paths, which end with NULL. Returns: (transfer full): NULL with @error
 * set if one cannot be read. */
WeftArchive *weft_archive_new (const char *const *paths, gboolean may_download, GError **error);
void weft_archive_free (WeftArchive *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftArchive, weft_archive_free)

/* @path is where the process had the module. No file with another build id is ever among the images. */
const WeftBuildFiles *weft_archive_find (WeftArchive *self, const char *path, const char *build_id,
                                         gboolean needs_binary);

/* Puts more items in order than memory holds: sorted runs go to a file, and are merged from there. */
#pragma once

#include <glib.h>
#include <stdio.h>

#define WEFT_SORTER_MAX_ITEM_BYTES 20000
#define WEFT_SORTER_RUN_BYTES (16 << 20)

typedef struct WeftSorter WeftSorter;
/* @item is aligned to 8 bytes, and lasts only for the call. Returns FALSE, with @error set, to stop. */
typedef gboolean (*WeftSortedFunc) (gpointer data, gint64 time_ns, gpointer item, GError **error);

/* Takes @scratch, an empty file. It keeps about @run_bytes in memory. */
WeftSorter *weft_sorter_new (FILE *scratch, gsize run_bytes);
void weft_sorter_free (WeftSorter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftSorter, weft_sorter_free)

void weft_sorter_add (WeftSorter *self, gint64 time_ns, guint rank, gconstpointer item, gsize size);
/* Hands out the items by time, then by rank, then as they were added. Call it once. */
gboolean weft_sorter_drain (WeftSorter *self, WeftSortedFunc func, gpointer data, GError **error);

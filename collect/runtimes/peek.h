/* Follows pointers in a target's memory. One look reads each page once and only so many pages, so a list that
 * goes in circles or has no end costs a bounded time. */
#pragma once

#include <glib.h>

#define WEFT_PEEK_PAGE_BYTES 4096

typedef struct WeftPeek WeftPeek;

/* Copies the page at @address. */
typedef gboolean (*WeftPageFunc) (gpointer data, guint64 address, void *page);

WeftPeek *weft_peek_new (void);
void weft_peek_free (WeftPeek *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftPeek, weft_peek_free)

/* Begins a look, which may read @max_pages. */
void weft_peek_begin (WeftPeek *self, WeftPageFunc read, gpointer data, guint max_pages);
/* Forgets the pages that it has read, in order to see whether they have changed. */
void weft_peek_refresh (WeftPeek *self);
/* Whether the look has read all the pages that it may. */
gboolean weft_peek_is_spent (const WeftPeek *self);

/* FALSE unless it has all @size bytes. */
gboolean weft_peek_read (WeftPeek *self, guint64 address, void *buffer, gsize size);
/* Each gives 0 for what cannot be read, as the first page never can: so a chain needs one check, at its end.
 */
guint64 weft_peek_u64 (WeftPeek *self, guint64 address);
guint32 weft_peek_u32 (WeftPeek *self, guint64 address);
/* Whether @text is there, with its terminator. */
gboolean weft_peek_has_text (WeftPeek *self, guint64 address, const char *text);

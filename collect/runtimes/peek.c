#include "collect/runtimes/peek.h"

#include <string.h>

#define N_SLOTS 127

typedef struct
{
  guint64 address;
  guint64 round;
  gboolean is_readable;
  guint8 bytes[WEFT_PEEK_PAGE_BYTES];
} Page;

struct WeftPeek
{
  WeftPageFunc read;
  gpointer data;
  guint n_pages_left;
  guint64 round;
  Page pages[N_SLOTS];
};

WeftPeek *
weft_peek_new (void)
{
  return g_new0 (WeftPeek, 1);
}

void
weft_peek_free (WeftPeek *self)
{
  g_free (self);
}

void
weft_peek_begin (WeftPeek *self, WeftPageFunc read, gpointer data, guint max_pages)
{
  self->read = read;
  self->data = data;
  self->n_pages_left = max_pages;
  weft_peek_refresh (self);
}

void
weft_peek_refresh (WeftPeek *self)
{
  self->round++;
}

gboolean
weft_peek_is_spent (const WeftPeek *self)
{
  return self->n_pages_left == 0;
}

static const guint8 *
get_page (WeftPeek *self, guint64 address)
{
  Page *page = &self->pages[address / WEFT_PEEK_PAGE_BYTES % N_SLOTS];

  if (address == 0 || address > G_MAXINT64)
    return NULL;
  if (page->round != self->round || page->address != address)
    {
      if (self->n_pages_left == 0)
        return NULL;
      self->n_pages_left--;
      page->address = address;
      page->round = self->round;
      page->is_readable = self->read (self->data, address, page->bytes);
    }
  return page->is_readable ? page->bytes : NULL;
}

gboolean
weft_peek_read (WeftPeek *self, guint64 address, void *buffer, gsize size)
{
  for (gsize done = 0; done < size;)
    {
      const gsize offset = (address + done) % WEFT_PEEK_PAGE_BYTES;
      const gsize length = MIN (size - done, WEFT_PEEK_PAGE_BYTES - offset);
      const guint8 *page = get_page (self, address + done - offset);

      if (page == NULL)
        return FALSE;
      memcpy ((guint8 *) buffer + done, page + offset, length);
      done += length;
    }
  return TRUE;
}

guint64
weft_peek_u64 (WeftPeek *self, guint64 address)
{
  guint64 value;

  return weft_peek_read (self, address, &value, sizeof value) ? value : 0;
}

guint32
weft_peek_u32 (WeftPeek *self, guint64 address)
{
  guint32 value;

  return weft_peek_read (self, address, &value, sizeof value) ? value : 0;
}

gboolean
weft_peek_has_text (WeftPeek *self, guint64 address, const char *text)
{
  char byte;

  do
    if (!weft_peek_read (self, address++, &byte, 1) || byte != *text)
      return FALSE;
  while (*text++ != '\0');
  return TRUE;
}

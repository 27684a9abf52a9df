/* PostgreSQL's line in the table of runtimes. */
#include "collect/runtimes/ops.h"
#include "collect/runtimes/postgresql/blocker.h"
#include "collect/runtimes/postgresql/layout.h"

typedef struct
{
  const WeftRuntimeHost *host;
  const WeftPgLayout *layout;
  guint64 bias;
} Reader;

static gpointer
open_reader (WeftRuntimeHost *host, gconstpointer layout, guint64 bias)
{
  const Reader self = { host, layout, bias };

  host->publish (host, &(WeftRuntimeSetup){ WEFT_PART_OF_POSTGRESQL, { self.layout->wait_event + bias } });
  return g_memdup2 (&self, sizeof self);
}

static guint32
read_event (const Reader *self)
{
  WeftPeek *peek = self->host->peek;

  return weft_peek_u32 (peek, weft_peek_u64 (peek, self->layout->wait_event + self->bias));
}

static void
read_wait (gpointer reader, const WeftWaitSight *sight, WeftRuntimeWait *out)
{
  const Reader *self = reader;
  const guint32 event = sight->is_live         ? read_event (self)
                        : sight->words != NULL ? (guint32) sight->words[0]
                                               : 0;
  WeftPeek *peek = self->host->peek;

  out->reason = weft_pg_names_find (self->layout->names, event);
  if (event >> WEFT_PG_CLASS_SHIFT != WEFT_PG_LOCK || self->layout->process == 0)
    return;
  out->wants_owner = TRUE;
  if (sight->is_live)
    out->owner_process =
        weft_pg_find_blocker (peek, weft_peek_u64 (peek, self->layout->process + self->bias), sight->tid);
}

const WeftRuntimeOps weft_postgresql_ops = {
  .examine = weft_pg_layout_examine,
  .free_layout = weft_pg_layout_free,
  .open = open_reader,
  .close = g_free,
  .wait = read_wait,
};

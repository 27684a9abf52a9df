/* A LOCK lists a PROCLOCK for each PGPROC that holds or wants it. The server changes these lists while they
 * are read, so every entry must point back to the lock. */
#include "collect/runtimes/postgresql/blocker.h"

/* A link is a pointer to the one before, and one to the next. */
#define NEXT 8
#define LOCK_CLAIMS 24
#define CLAIM_PROCESS 8
#define CLAIM_LEADER 16
#define CLAIM_HELD_MODES 24
#define CLAIM_LINK 32
/* A PGPROC begins with its link in the lock's queue. Its other fields move between versions, but those that
 * count here lie within this many bytes. The PROCLOCK and the mode follow the awaited LOCK. */
#define PROCESS_BYTES 256
#define AWAITED_CLAIM 8
#define AWAITED_MODE 16
#define MAX_ENTRIES 16384

/* For each lock mode, from 1 for ACCESS SHARE to 8 for ACCESS EXCLUSIVE, a bit for each that it excludes. */
static const guint32 conflicts[] = { 0, 0x100, 0x180, 0x1e0, 0x1f0, 0x1d8, 0x1f8, 0x1fc, 0x1fe };

typedef struct
{
  WeftPeek *peek;
  guint64 process;
  guint awaited; /* the offset of that field in any PGPROC */
  guint64 lock;
  guint64 leader; /* the workers of one parallel query do not block each other */
  guint32 excluded;
} Waiter;

static gboolean
find_wait (Waiter *self)
{
  for (self->awaited = 0; self->awaited < PROCESS_BYTES; self->awaited += sizeof (guint64))
    {
      const guint64 field = self->process + self->awaited;
      const guint64 claim = weft_peek_u64 (self->peek, field + AWAITED_CLAIM);
      const guint32 mode = weft_peek_u32 (self->peek, field + AWAITED_MODE);

      self->lock = weft_peek_u64 (self->peek, field);
      if (self->lock == 0 || mode == 0 || mode >= G_N_ELEMENTS (conflicts)
          || weft_peek_u64 (self->peek, claim) != self->lock
          || weft_peek_u64 (self->peek, claim + CLAIM_PROCESS) != self->process)
        continue;
      self->leader = weft_peek_u64 (self->peek, claim + CLAIM_LEADER);
      self->excluded = conflicts[mode];
      return TRUE;
    }
  return FALSE;
}

static gboolean
is_in_the_way (const Waiter *self, guint64 claim, guint32 modes)
{
  return (modes & self->excluded) != 0 && weft_peek_u64 (self->peek, claim + CLAIM_LEADER) != self->leader;
}

/* Returns whether the list was sound. */
static gboolean
find_holder (const Waiter *self, guint64 *holder)
{
  guint64 link = self->lock + LOCK_CLAIMS;

  for (guint i = 0; i < MAX_ENTRIES && *holder == 0; i++)
    {
      guint64 claim;

      link = weft_peek_u64 (self->peek, link + NEXT);
      claim = link - CLAIM_LINK;
      if (link == self->lock + LOCK_CLAIMS)
        return TRUE;
      if (weft_peek_u64 (self->peek, claim) != self->lock)
        return FALSE;
      if (is_in_the_way (self, claim, weft_peek_u32 (self->peek, claim + CLAIM_HELD_MODES)))
        *holder = weft_peek_u64 (self->peek, claim + CLAIM_PROCESS);
    }
  return *holder != 0;
}

/* As when readers queue behind an ALTER TABLE that waits for an older reader. */
static guint64
find_one_ahead (const Waiter *self)
{
  guint64 other = self->process;

  for (guint i = 0; i < MAX_ENTRIES; i++)
    {
      guint64 field;
      guint32 mode;

      other = weft_peek_u64 (self->peek, other);
      field = other + self->awaited;
      mode = weft_peek_u32 (self->peek, field + AWAITED_MODE);
      if (weft_peek_u64 (self->peek, field) != self->lock || mode >= G_N_ELEMENTS (conflicts)
          || weft_peek_u64 (self->peek, weft_peek_u64 (self->peek, field + AWAITED_CLAIM) + CLAIM_PROCESS)
                 != other)
        return 0;
      if (is_in_the_way (self, weft_peek_u64 (self->peek, field + AWAITED_CLAIM), 1u << mode))
        return other;
    }
  return 0;
}

/* A PGPROC has its pid twice, first as its latch's owner. The waiter's own shows where. In a container a pid
 * is small enough to equal other fields too, so the first two must agree. */
static pid_t
read_pid (const Waiter *self, pid_t own_pid, guint64 other)
{
  guint32 found[2];
  guint n_found = 0;

  for (guint offset = 0; offset < self->awaited && n_found < G_N_ELEMENTS (found); offset += sizeof (guint32))
    if (weft_peek_u32 (self->peek, self->process + offset) == (guint32) own_pid)
      found[n_found++] = weft_peek_u32 (self->peek, other + offset);
  return n_found == G_N_ELEMENTS (found) && found[0] == found[1] && found[0] <= G_MAXINT ? (pid_t) found[0]
                                                                                         : 0;
}

pid_t
weft_pg_find_blocker (WeftPeek *peek, guint64 process, pid_t pid)
{
  Waiter waiter = { peek, process };
  guint64 blocker = 0;

  if (!find_wait (&waiter) || !find_holder (&waiter, &blocker))
    return 0;
  if (blocker == 0)
    blocker = find_one_ahead (&waiter);
  return blocker != 0 ? read_pid (&waiter, pid, blocker) : 0;
}

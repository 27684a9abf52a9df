#include "render/html/conclusions.h"

#include <inttypes.h>

#include "analyze/stacks/role.h"
#include "render/json/writer.h"
#include "render/words/findings.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_EXHIBITS 5 /* of one kind, for one lock or finding */
#define MAX_CYCLE_LINKS 64
#define OWN_FRAME (-1) /* the innermost of the program's own */

typedef struct
{
  const WeftDiagnosis *diagnosis;
  WeftCatalog *catalog;
  FILE *out;
  const char *comma; /* before the next exhibit */
} Writer;

/* Takes @text. */
static void
write_text (const Writer *self, const char *name, char *text)
{
  weft_json_write_member (self->out, name, text);
  g_free (text);
}

/* Who has what @thread waits for at its end, and since when it waits. */
static WeftLastWait
find_last_wait (const WeftDiagnosis *diagnosis, const WeftThread *thread)
{
  const WeftLastWait *last = weft_waits_last (diagnosis->waits, thread);
  const WeftWaitLink *link = weft_wait_graph_link (diagnosis->graph, thread);

  if (link != NULL && link->tie != WEFT_TIE_UNOWNED && weft_waits_is_stuck (diagnosis->waits, thread))
    return (WeftLastWait){ link->cause, link->owner, link->since_ns };
  return last != NULL ? *last : (WeftLastWait){ 0 };
}

static void
write_thread (Writer *self, gconstpointer item)
{
  const WeftThread *thread = ((const WeftThreadTotal *) item)->thread;
  const WeftWaits *waits = self->diagnosis->waits;
  const WeftLastWait last = find_last_wait (self->diagnosis, thread);
  g_autofree char *role = weft_role_of_name (thread->role);

  write_text (self, "name", weft_phrase_task (thread->label, thread->tid));
  write_text (self, "process", weft_phrase_task (thread->process_label, thread->pid));
  write_text (self, "role", weft_text_printable (role));
  write_text (self, "exactRole", weft_text_printable (thread->role));
  fprintf (self->out, "\"idle\":%s,\"working\":%" PRId64 ",\"owner\":%d,\"ownedSince\":%" PRId64,
           weft_json_boolean (weft_waits_thread_is_idle (waits, thread)),
           weft_waits_working_ns (waits, thread), weft_catalog_thread (self->catalog, last.owner),
           last.since_ns);
}

static void
begin_exhibits (Writer *self)
{
  fputs ("\"exhibits\":[", self->out);
  self->comma = "";
}

/* A stack with a caption, and the @frame of it that matters, or OWN_FRAME. @stack and @thread may be NULL. */
static void
write_exhibit (Writer *self, const char *caption, const WeftStack *stack, int frame, const WeftThread *thread)
{
  fprintf (self->out, "%s{", self->comma);
  weft_json_write_member (self->out, "caption", caption);
  fprintf (self->out, "\"stack\":%d,\"frame\":%d,\"thread\":%d}", weft_catalog_stack (self->catalog, stack),
           frame, weft_catalog_thread (self->catalog, thread));
  self->comma = ",";
}

static void
write_share (Writer *self, const char *caption, const WeftStack *stack, gint64 part_ns, const WeftLock *lock)
{
  g_autofree char *percent = weft_phrase_percent ((double) part_ns, (double) lock->wait_ns);
  g_autofree char *text = g_strdup_printf ("%s of the waiting: %s", percent, caption);

  write_exhibit (self, text, stack, OWN_FRAME, NULL);
}

/* The reader that lets a starved writer in was only the last of many, so its turn is not known. */
static gboolean
is_held_in_turns (const WeftDiagnosis *diagnosis, const WeftLock *lock)
{
  for (guint i = 0; i < diagnosis->findings->len; i++)
    {
      const WeftFinding *finding = diagnosis->findings->pdata[i];

      if (finding->lock == lock && weft_finding_is_contention (finding) && finding->contention.starves_writer)
        return FALSE;
    }
  return TRUE;
}

static void
write_lock (Writer *self, gconstpointer item)
{
  const WeftLock *lock = item;
  g_autoptr (WeftWords) words = weft_words_new ();

  weft_json_write_member (self->out, "name", lock->name);
  weft_words_add (words,
                  "%s, %s in all; the median is %s, the 99th percentile %s, and up to %u queue at once.",
                  weft_say_count (words, lock->count, "wait"), weft_say_time (words, (double) lock->wait_ns),
                  weft_say_time (words, (double) lock->p50_ns), weft_say_time (words, (double) lock->p99_ns),
                  lock->max_waiters);
  if (lock->inferred && !lock->has_event)
    weft_words_add (words, "The lock is inferred from who wakes whom.");
  weft_json_write_member (self->out, "summary", words->details->str);
  fprintf (self->out, "\"inTurns\":%s,", weft_json_boolean (is_held_in_turns (self->diagnosis, lock)));
  begin_exhibits (self);
  for (guint i = 0; i < MIN (lock->delays->len, MAX_EXHIBITS); i++)
    {
      const WeftLockDelay *delay = &g_array_index (lock->delays, WeftLockDelay, i);

      if (WEFT_IS (WEFT_LITTLE, delay->blamed_ns, lock->wait_ns))
        write_share (self, weft_say (words, "the holder %s", weft_say_waiting (words, delay->cause)),
                     delay->cause->stack, delay->blamed_ns, lock);
    }
  for (guint i = 0; i < MIN (lock->holders->len, MAX_EXHIBITS); i++)
    {
      const WeftLockHolder *holder = &g_array_index (lock->holders, WeftLockHolder, i);

      if (i == 0 || WEFT_IS (WEFT_LITTLE, holder->blamed_ns, lock->wait_ns))
        write_share (self, "held by", holder->stack, holder->blamed_ns, lock);
    }
  if (WEFT_IS (WEFT_LITTLE, lock->handoff_ns, lock->wait_ns))
    write_share (self, "the next holder was waking up", NULL, lock->handoff_ns, lock);
  for (guint i = 0; i < MIN (lock->sites->len, MAX_EXHIBITS); i++)
    {
      const WeftLockSite *site = &g_array_index (lock->sites, WeftLockSite, i);

      if (i == 0 || WEFT_IS (WEFT_LITTLE, site->wait_ns, lock->wait_ns))
        write_share (self, "waited for in", site->stack, site->wait_ns, lock);
    }
  fputc (']', self->out);
}

static void
write_threads (const Writer *self, const char *name, const GPtrArray *threads)
{
  fprintf (self->out, "\"%s\":[", name);
  for (guint i = 0; i < threads->len; i++)
    fprintf (self->out, "%s%d", i > 0 ? "," : "", weft_catalog_thread (self->catalog, threads->pdata[i]));
  fputs ("],", self->out);
}

static void
write_go_evidence (Writer *self, const WeftFinding *finding)
{
  const WeftGoHolder *holder = &finding->go.holder;
  const WeftGoSite *consumer = finding->go.consumer != NULL ? finding->go.consumer->sites->pdata[0] : NULL;

  if (holder->stack != NULL)
    write_exhibit (self, "The holder, judging by the stacks, is in", holder->stack, (int) holder->frame,
                   NULL);
  if (consumer != NULL && consumer->purpose != WEFT_PURPOSE_NONE)
    write_exhibit (self, "The slow stage is mostly in", consumer->stack, OWN_FRAME, NULL);
  write_exhibit (self, "Goroutines wait in", finding->go_site->stack, OWN_FRAME, NULL);
}

static void
write_evidence (Writer *self, const WeftFinding *finding, WeftWords *words)
{
  if (finding->go_site != NULL)
    write_go_evidence (self, finding);
  for (guint i = 0; finding->chain != NULL && i < MIN (finding->chain->len, MAX_CYCLE_LINKS); i++)
    {
      const WeftWaitLink *link = &g_array_index (finding->chain, WeftWaitLink, i);

      write_exhibit (self, weft_say_kept (words, weft_link_phrase (link, FALSE)), link->cause->stack,
                     OWN_FRAME, link->thread);
    }
  if (finding->hot.stack != NULL)
    write_exhibit (self, "The CPU time goes to", finding->hot.stack, (int) finding->hot.frame, NULL);
  for (guint i = 0; finding->chain == NULL && i < MIN (finding->sites->len, MAX_EXHIBITS); i++)
    {
      const WeftSite *site = finding->sites->pdata[i];
      const WeftWaitTotal *wait = site->waits->pdata[0];

      if (site->lock == NULL || site->lock != finding->lock)
        write_exhibit (self,
                       weft_say (words, "%s %s", weft_say_thread (words, wait->thread),
                                 weft_say_waiting (words, wait->cause)),
                       wait->cause->stack, OWN_FRAME, wait->thread);
    }
}

static void
write_finding (Writer *self, gconstpointer item)
{
  const WeftFinding *finding = item;
  g_autoptr (WeftWords) words = weft_finding_words (finding);

  write_text (self, "title", weft_finding_title (finding));
  write_text (self, "message", weft_finding_message (finding));
  write_threads (self, "threads", finding->threads);
  write_threads (self, "culprits", finding->culprits);
  fprintf (self->out, "\"from\":%" PRId64 ",\"to\":%" PRId64 ",\"lock\":%d,", finding->from_ns,
           finding->to_ns, weft_catalog_lock (self->catalog, finding->chain == NULL ? finding->lock : NULL));
  begin_exhibits (self);
  write_evidence (self, finding, words);
  fputc (']', self->out);
}

static void
write_objects (Writer *self, const char *name, const GPtrArray *items,
               void (*write_members) (Writer *self, gconstpointer item))
{
  fprintf (self->out, "\"%s\":[", name);
  for (guint i = 0; i < items->len; i++)
    {
      fputs (i > 0 ? ",{" : "{", self->out);
      write_members (self, items->pdata[i]);
      fputc ('}', self->out);
    }
  fputs ("],", self->out);
}

void
weft_conclusions_write (const WeftDiagnosis *diagnosis, WeftCatalog *catalog, FILE *out)
{
  Writer self = { diagnosis, catalog, out };

  write_objects (&self, "threads", weft_summary_threads (diagnosis->summary), write_thread);
  write_objects (&self, "locks", weft_catalog_locks (catalog), write_lock);
  write_objects (&self, "findings", diagnosis->findings, write_finding);
}

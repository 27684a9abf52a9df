#include "render/picture/sections/unseen-waits.h"

#include "analyze/stacks/call-site.h"
#include "render/picture/sections/listing.h"
#include "render/words/phrases.h"
#include "trace/util/text.h"

#define MAX_PEERS 5
#define SITE_FUNCTIONS 2

static int
compare_peers (gconstpointer left, gconstpointer right)
{
  return WEFT_DESCENDING ((*(const WeftPeerUse *const *) left)->n_awaiting,
                          (*(const WeftPeerUse *const *) right)->n_awaiting);
}

static void
add_peer (WeftSection *table, const WeftPeerUse *peer, double n_looks)
{
  weft_listing_take_row (
      table, WEFT_STATE_COLOR_PEER,
      (char *[]){ weft_text_printable (peer->name), weft_phrase_mean_cpus (peer->n_awaiting / n_looks),
                  weft_text_duration (weft_peer_use_latency_ns (peer)), weft_text_duration (peer->longest_ns),
                  peer->server_name != NULL ? weft_phrase_task (peer->server_name, peer->server_pid)
                                            : g_strdup ("") });
}

WeftSection *
weft_upstream_table_new (const WeftFinding *finding)
{
  static const WeftListingColumn columns[] = {
    { "Replies awaited from", WEFT_LISTING_CODE },
    { "At a time", WEFT_LISTING_COST },
    { "Typical", WEFT_LISTING_COUNT },
    { "Longest", WEFT_LISTING_COUNT },
    { "Served by", WEFT_LISTING_CODE },
  };
  WeftSection *table = weft_listing_new (columns, G_N_ELEMENTS (columns));
  g_autoptr (GPtrArray) peers = g_ptr_array_new ();

  g_ptr_array_extend (peers, finding->diagnosis->sockets->peers, NULL, NULL);
  g_ptr_array_sort (peers, compare_peers);
  for (guint i = 0; i < peers->len; i++)
    if (peers->pdata[i] == finding->peer.use
        || (i < MAX_PEERS && ((const WeftPeerUse *) peers->pdata[i])->n_awaiting > 0))
      add_peer (table, peers->pdata[i], finding->diagnosis->sockets->n_looks);
  weft_listing_take_rest (
      table, g_strdup ("From looks at the sockets. An event loop is idle while it waits for these."));
  return table;
}

WeftSection *
weft_kernel_lock_table_new (const WeftFinding *finding)
{
  static const WeftListingColumn columns[] = {
    { "Inside the kernel", WEFT_LISTING_CODE }, { "Spinning", WEFT_LISTING_COST },
    { "Asleep", WEFT_LISTING_COUNT },           { "Waiting in", WEFT_LISTING_CODE },
    { "Held in", WEFT_LISTING_CODE },
  };
  const WeftKernelContention *found = &finding->kernel;
  WeftSection *table = weft_listing_new (columns, G_N_ELEMENTS (columns));
  GString *chain = g_string_new ("It spins in ");

  weft_listing_take_row (
      table, WEFT_STATE_COLOR_SPINNING,
      (char *[]){ weft_kernel_lock_name (finding->kernel_lock), weft_text_duration (found->spun_ns),
                  weft_text_duration (found->asleep_ns), weft_call_site (found->waiter, SITE_FUNCTIONS),
                  found->holder != NULL ? weft_call_site (found->holder, SITE_FUNCTIONS) : g_strdup ("") });
  for (guint i = 0; i == 0 || found->inside->frames[i - 1] != weft_kernel_lock_taker (found->inside); i++)
    {
      g_autofree char *label = weft_frame_label (found->inside->frames[i]);

      g_string_append_printf (chain, "%s%s", i > 0 ? " ← " : "", label);
    }
  weft_listing_take_rest (table,
                          g_string_free (g_string_append (chain, ". Times add up over threads."), FALSE));
  return table;
}

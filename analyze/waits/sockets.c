#include "analyze/waits/sockets.h"

#include "trace/stream.h"

/* Beyond so many, no one address matters. */
#define MAX_ADDRESSES 4096

typedef struct
{
  WeftSocketUses *uses;
  WeftDictionary *dictionary;
  GHashTable *selected; /* pids */
  GHashTable *listeners;
  GHashTable *recorded; /* pids */
} Reader;

static void
peer_free (gpointer data)
{
  g_hash_table_unref (((WeftPeerUse *) data)->pids);
  g_free (data);
}

void
weft_socket_uses_free (WeftSocketUses *self)
{
  if (self == NULL)
    return;
  g_hash_table_unref (self->peers_by_name);
  g_ptr_array_unref (self->peers);
  g_ptr_array_unref (self->listeners);
  g_free (self);
}

static WeftPeerUse *
find_peer (const Reader *self, guint64 name_id)
{
  const char *name = weft_dictionary_name (self->dictionary, WEFT_NAME_PEER, name_id);
  WeftPeerUse *peer = name != NULL ? g_hash_table_lookup (self->uses->peers_by_name, name) : NULL;

  if (peer != NULL || name == NULL || self->uses->peers->len == MAX_ADDRESSES)
    return peer;
  peer = g_new (WeftPeerUse, 1);
  *peer = (WeftPeerUse){ name, g_hash_table_new (NULL, NULL) };
  g_hash_table_insert (self->uses->peers_by_name, (gpointer) name, peer);
  g_ptr_array_add (self->uses->peers, peer);
  return peer;
}

static void
take_peer (const Reader *self, const WeftRecord *record)
{
  WeftPeerUse *peer = find_peer (self, record->peer.name);

  if (peer == NULL)
    return;
  g_hash_table_add (peer->pids, GSIZE_TO_POINTER (record->peer.pid));
  peer->n_awaiting += (double) record->peer.n_awaiting;
  peer->n_unheard += (double) record->peer.n_unheard;
  peer->n_held_back += (double) record->peer.n_held_back;
  peer->ages_ns += (double) record->peer.awaited_ns;
  peer->n_answered += (double) record->peer.n_answered;
  peer->longest_ns = MAX (peer->longest_ns, (gint64) MIN (record->peer.longest_ns, G_MAXINT64 / 2));
}

static void
take_listener (const Reader *self, const WeftRecord *record)
{
  const char *name = weft_dictionary_name (self->dictionary, WEFT_NAME_PEER, record->listener.name);
  WeftListenerUse *listener = name != NULL ? g_hash_table_lookup (self->listeners, name) : NULL;

  if (g_hash_table_contains (self->selected, GSIZE_TO_POINTER (record->listener.pid)))
    {
      self->uses->last.n_accepted += (double) record->listener.n_accepted;
      self->uses->last.n_owed += (double) record->listener.n_owed;
      self->uses->last.ages_ns += (double) record->listener.owed_ns;
    }
  if (listener == NULL)
    {
      if (name == NULL || self->uses->listeners->len == MAX_ADDRESSES)
        return;
      listener = g_memdup2 (&(WeftListenerUse){ name }, sizeof *listener);
      g_hash_table_insert (self->listeners, (gpointer) name, listener);
      g_ptr_array_add (self->uses->listeners, listener);
    }
  listener->n_queued += (double) record->listener.n_queued;
  listener->n_backed_up += record->listener.n_queued > 0;
  listener->n_owed += (double) record->listener.n_owed;
  listener->ages_ns += (double) record->listener.owed_ns;
}

static void
take_server (const Reader *self, const WeftRecord *record)
{
  WeftPeerUse *peer = find_peer (self, record->server.name);

  if (peer == NULL || record->server.pid > G_MAXINT)
    return;
  peer->server_pid = (int) record->server.pid;
  peer->is_recorded = g_hash_table_contains (self->recorded, GINT_TO_POINTER (peer->server_pid));
  peer->server_name = weft_dictionary_name (self->dictionary, WEFT_NAME_TASK, record->server.process);
}

WeftSocketUses *
weft_socket_uses_new (const WeftTimeline *timeline, GError **error)
{
  WeftRecording *recording = weft_timeline_recording (timeline);
  const GPtrArray *threads = weft_timeline_threads (timeline);
  g_autoptr (WeftSocketUses) self = g_new (WeftSocketUses, 1);
  g_autoptr (WeftStream) stream = weft_stream_new (recording, WEFT_PART_APP);
  g_autoptr (GHashTable) selected = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) recorded = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) listeners = g_hash_table_new (g_str_hash, g_str_equal);
  const Reader reader = { self, weft_recording_dictionary (recording), selected, listeners, recorded };
  GError *failure = NULL;
  WeftRecord record;

  *self =
      (WeftSocketUses){ g_ptr_array_new_with_free_func (peer_free), g_ptr_array_new_with_free_func (g_free),
                        g_hash_table_new (g_str_hash, g_str_equal) };
  for (guint i = 0; i < threads->len; i++)
    {
      const WeftThread *thread = threads->pdata[i];

      g_hash_table_add (recorded, GINT_TO_POINTER (thread->pid));
      if (thread->selected)
        g_hash_table_add (selected, GINT_TO_POINTER (thread->pid));
    }
  while (weft_stream_next (stream, &record, &failure) && record.time_ns <= weft_timeline_to_ns (timeline))
    if (record.time_ns < weft_timeline_from_ns (timeline))
      continue;
    else if (record.type == WEFT_RECORD_PEER
             && g_hash_table_contains (selected, GSIZE_TO_POINTER (record.peer.pid)))
      take_peer (&reader, &record);
    else if (record.type == WEFT_RECORD_SURVEY)
      {
        self->n_looks++;
        memset (&self->last, 0, sizeof self->last);
      }
    else if (record.type == WEFT_RECORD_LISTENER)
      take_listener (&reader, &record);
    else if (record.type == WEFT_RECORD_SERVER)
      take_server (&reader, &record);
  self->n_looks = MAX (self->n_looks, 1);
  if (failure != NULL)
    {
      g_propagate_error (error, failure);
      return NULL;
    }
  return g_steal_pointer (&self);
}

WeftListenerUse
weft_socket_uses_clients (const WeftSocketUses *self)
{
  WeftListenerUse sum = { 0 };

  for (guint i = 0; i < self->listeners->len; i++)
    {
      const WeftListenerUse *listener = self->listeners->pdata[i];

      sum.n_owed += listener->n_owed;
      sum.ages_ns += listener->ages_ns;
    }
  return sum;
}

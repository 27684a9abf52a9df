#include "collect/symbols/symbolizer.h"

#include <signal.h>

#include "collect/symbols/debug-file.h"
#include "collect/symbols/debug-info.h"
#include "collect/symbols/demangle.h"
#include "collect/symbols/go-table.h"
#include "collect/symbols/spin-loops.h"
#include "collect/symbols/symbol-table.h"

#define GATHER_US (100 * G_TIME_SPAN_MILLISECOND)

/* Unpacking a debug package takes from a tenth of a second to several, and as many hundreds of megabytes. So
 * its names come at once, but for its lines a request is made again at a later stage. */
typedef enum
{
  STAGE_RUNNING,  /* the binary's own lines, within the bound */
  STAGE_SNAPSHOT, /* also a package's, within the bound */
  STAGE_ENDED,    /* all */
  N_STAGES,
} Stage;

typedef struct
{
  guint32 location;
  gboolean is_data;
  Stage stage;
  Stage lines_stage; /* when to ask for its lines, if that is later */
  const WeftSymbolFile *module;
  guint64 offset;
  GArray *frames; /* the answer: WeftSourceFrames, innermost first */
  guint64 displacement;
  WeftSpinLoop loop;
} Request;

/* What has been loaded of one module. */
typedef struct
{
  WeftImage *image;
  WeftImage *debug_file;
  WeftGoTable *go_table;
  WeftSymbolTable *functions;
  WeftSymbolTable *variables;
  WeftDebugInfo *debug_info;
  WeftImage *unread; /* the image that has the lines, until they are read; or NULL */
  Stage lines_stage; /* the earliest at which they may be */
} Names;

struct WeftSymbolizer
{
  GThread *thread;
  GHashTable *postponed;          /* the caller's: a module that is unreadable so far -> GQueue of Requests */
  GQueue without_lines[N_STAGES]; /* the caller's too: Requests by their lines_stage */

  GStrv folders; /* the thread's, like the next two */
  guint64 unpacked_bytes;
  GHashTable *names; /* WeftSymbolFile -> Names */

  GMutex mutex; /* guards the rest */
  GCond changed;
  GQueue requests;
  GQueue answers;
  guint n_unanswered;
  gboolean is_awaited; /* the waiting requests are not to wait for more */
  gboolean stopping;
};

static void
request_free (gpointer data)
{
  Request *request = data;

  g_clear_pointer (&request->frames, g_array_unref);
  g_free (request);
}

static void
request_queue_free (gpointer queue)
{
  g_queue_free_full (queue, request_free);
}

static void
names_free (gpointer data)
{
  Names *names = data;

  weft_debug_info_free (names->debug_info);
  weft_go_table_free (names->go_table);
  weft_symbol_table_free (names->functions);
  weft_symbol_table_free (names->variables);
  weft_image_free (names->debug_file);
  g_free (names);
}

static Names *
find_names (WeftSymbolizer *self, const WeftSymbolFile *module)
{
  const char *const *folders = (const char *const *) self->folders;
  Names *names = g_hash_table_lookup (self->names, module);

  if (names == NULL)
    {
      names = g_new0 (Names, 1);
      names->image = module->image;
      names->go_table = weft_go_table_new (module->image);
      names->debug_file =
          weft_debug_file_find (&(WeftDebugSearch){ folders, module->path, module->pid }, names->image, NULL);
      g_hash_table_insert (self->names, (gpointer) module, names);
    }
  return names;
}

/* Its debug package is on most developers' machines, and unpacking it would cost a short recording half as
 * much again, for lines that no finding points to. `weft symbolize` adds them. */
static gboolean
is_glibc (const WeftSymbolFile *module)
{
  return g_str_has_suffix (module->path, "/libc.so.6");
}

static void
load_lines (WeftSymbolizer *self, Names *names, Stage stage)
{
  const char *const *folders = (const char *const *) self->folders;
  const guint64 total = self->unpacked_bytes + weft_debug_info_unpacked_size (names->unread, folders);

  if (stage != STAGE_ENDED && total > WEFT_MAX_UNPACKED_BYTES)
    {
      names->lines_stage = STAGE_ENDED;
      return;
    }
  self->unpacked_bytes = total;
  names->debug_info = weft_debug_info_new (g_steal_pointer (&names->unread), folders);
}

static Names *
load_names (WeftSymbolizer *self, const Request *request)
{
  const gboolean is_data = request->is_data;
  Names *names = find_names (self, request->module);

  if (is_data && names->variables == NULL)
    names->variables = weft_symbol_table_new (names->image, names->debug_file, TRUE);
  if (!is_data && names->functions == NULL)
    {
      names->functions = weft_symbol_table_new (names->image, names->debug_file, FALSE);
      if (weft_image_has_dwarf (names->image, "info"))
        names->unread = names->image;
      else if (!is_glibc (request->module))
        names->unread = names->debug_file;
      names->lines_stage = names->unread == names->image ? STAGE_RUNNING : STAGE_SNAPSHOT;
    }
  if (names->unread != NULL && request->stage >= names->lines_stage && weft_image_is_intact (names->unread))
    load_lines (self, names, request->stage);
  return names;
}

/* The symbol table names the outermost frame even where DWARF could: it alone knows the exported alias. */
static void
name_outermost (Request *request, const char *symbol)
{
  WeftSourceFrame *frame;

  if (symbol == NULL)
    return;
  g_array_set_size (request->frames, MAX (request->frames->len, 1));
  frame = &g_array_index (request->frames, WeftSourceFrame, request->frames->len - 1);
  g_free (frame->function);
  frame->function = weft_demangle (symbol, request->is_data);
}

static void
find_loop (Request *request, const WeftImage *image)
{
  const gsize size = weft_image_size (image);
  GElf_Ehdr header;

  if (gelf_getehdr (weft_image_elf (image), &header) != NULL && header.e_machine == EM_X86_64)
    request->loop = weft_spin_loop_find (weft_image_bytes (image, 0, size), size, request->offset);
  /* Code without a name needs a frame to carry it. */
  if (request->loop != WEFT_LOOP_NONE)
    g_array_set_size (request->frames, MAX (request->frames->len, 1));
}

static void
answer (WeftSymbolizer *self, Request *request)
{
  const WeftImage *image = request->module->image;
  const Names *names;
  guint64 displacement;
  guint64 address;

  request->frames = weft_source_frames_new ();
  if (!weft_image_is_intact (image))
    return;
  names = find_names (self, request->module);
  if (names->go_table != NULL && !request->is_data
      && weft_image_code_address (image, request->offset, &address)
      && weft_go_table_name (names->go_table, address, request->frames))
    return;
  names = load_names (self, request);
  if (names->debug_file != NULL && !weft_image_is_intact (names->debug_file))
    return;

  if (request->is_data)
    name_outermost (request,
                    weft_symbol_table_find (names->variables, request->offset, &request->displacement));
  else if (weft_image_code_address (image, request->offset, &address))
    {
      if (names->unread != NULL)
        request->lines_stage = names->lines_stage;
      if (names->debug_info != NULL)
        weft_debug_info_find (names->debug_info, address, request->frames);
      name_outermost (request, weft_symbol_table_find (names->functions, address, &displacement));
      find_loop (request, image);
    }
}

/* Requests come in a trickle, and waking for each would cost a busy machine more than answering it. */
static void
await_requests (WeftSymbolizer *self)
{
  gint64 due_us;

  while (self->n_unanswered == 0 && !self->stopping)
    g_cond_wait (&self->changed, &self->mutex);
  due_us = g_get_monotonic_time () + GATHER_US;
  while (!self->is_awaited && !self->stopping && g_cond_wait_until (&self->changed, &self->mutex, due_us))
    continue;
  self->is_awaited = FALSE;
}

static gpointer
serve (gpointer data)
{
  WeftSymbolizer *self = data;

  g_mutex_lock (&self->mutex);
  while (!self->stopping)
    {
      Request *request = g_queue_pop_head (&self->requests);

      if (request == NULL)
        {
          await_requests (self);
          continue;
        }
      g_mutex_unlock (&self->mutex);
      answer (self, request);
      g_mutex_lock (&self->mutex);
      g_queue_push_tail (&self->answers, request);
      if (--self->n_unanswered == 0)
        g_cond_broadcast (&self->changed);
    }
  g_mutex_unlock (&self->mutex);
  return NULL;
}

WeftSymbolizer *
weft_symbolizer_new (void)
{
  WeftSymbolizer *self = g_new0 (WeftSymbolizer, 1);
  sigset_t blocked;
  sigset_t previous;

  self->folders = weft_debug_file_folders ();
  self->postponed = g_hash_table_new_full (NULL, NULL, NULL, request_queue_free);
  self->names = g_hash_table_new_full (NULL, NULL, NULL, names_free);
  g_mutex_init (&self->mutex);
  g_cond_init (&self->changed);

  /* The thread inherits this mask. A fault that is blocked kills, and a truncated image needs its handler. */
  sigfillset (&blocked);
  sigdelset (&blocked, SIGBUS);
  sigdelset (&blocked, SIGSEGV);
  pthread_sigmask (SIG_SETMASK, &blocked, &previous);
  self->thread = g_thread_new ("weft-symbols", serve, self);
  pthread_sigmask (SIG_SETMASK, &previous, NULL);
  return self;
}

void
weft_symbolizer_free (WeftSymbolizer *self)
{
  if (self == NULL)
    return;
  g_mutex_lock (&self->mutex);
  self->stopping = TRUE;
  g_cond_broadcast (&self->changed);
  g_mutex_unlock (&self->mutex);
  g_thread_join (self->thread);

  g_queue_clear_full (&self->requests, request_free);
  g_queue_clear_full (&self->answers, request_free);
  for (Stage stage = 0; stage < N_STAGES; stage++)
    g_queue_clear_full (&self->without_lines[stage], request_free);
  g_hash_table_unref (self->postponed);
  g_hash_table_unref (self->names);
  g_strfreev (self->folders);
  g_cond_clear (&self->changed);
  g_mutex_clear (&self->mutex);
  g_free (self);
}

static void
submit (WeftSymbolizer *self, Request *request)
{
  g_mutex_lock (&self->mutex);
  g_queue_push_tail (&self->requests, request);
  if (self->n_unanswered++ == 0)
    g_cond_broadcast (&self->changed);
  g_mutex_unlock (&self->mutex);
}

void
weft_symbolizer_request (WeftSymbolizer *self, guint32 location, WeftSymbolFile *module, guint64 offset,
                         gboolean is_data)
{
  Request *request;

  if (module == NULL)
    return;
  request = g_new (Request, 1);
  *request = (Request){ location, is_data, .module = module, .offset = offset };
  if (module->image != NULL)
    {
      submit (self, request);
      return;
    }
  if (!g_hash_table_contains (self->postponed, module))
    g_hash_table_insert (self->postponed, module, g_queue_new ());
  g_queue_push_tail (g_hash_table_lookup (self->postponed, module), request);
}

/* A later process may have supplied the file. */
static gboolean
submit_if_readable (gpointer module, gpointer queue, gpointer self)
{
  if (((const WeftSymbolFile *) module)->image == NULL)
    return FALSE;
  while (!g_queue_is_empty (queue))
    submit (self, g_queue_pop_head (queue));
  return TRUE;
}

static void
resubmit_for_lines (WeftSymbolizer *self, GQueue *requests, Stage stage)
{
  Request *request;

  while ((request = g_queue_pop_head (requests)) != NULL)
    {
      g_clear_pointer (&request->frames, g_array_unref);
      request->stage = stage;
      submit (self, request);
    }
}

void
weft_symbolizer_hurry (WeftSymbolizer *self)
{
  g_mutex_lock (&self->mutex);
  self->is_awaited = TRUE;
  g_cond_broadcast (&self->changed);
  g_mutex_unlock (&self->mutex);
}

/* Returns the answers so far, after waiting for the rest if @all. */
static GQueue
take_answers (WeftSymbolizer *self, gboolean all)
{
  GQueue answers;

  g_hash_table_foreach_remove (self->postponed, submit_if_readable, self);
  if (all)
    weft_symbolizer_hurry (self);
  g_mutex_lock (&self->mutex);
  while (all && self->n_unanswered > 0)
    g_cond_wait (&self->changed, &self->mutex);
  answers = self->answers;
  g_queue_init (&self->answers);
  g_mutex_unlock (&self->mutex);
  return answers;
}

static void
write_answer (const Request *request, WeftDefinitions *definitions, WeftWriter *writer)
{
  for (guint depth = 0; depth < request->frames->len; depth++)
    {
      const WeftSourceFrame *frame = &g_array_index (request->frames, WeftSourceFrame, depth);
      const guint32 name = weft_definitions_string (definitions, frame->function);
      const guint32 file = weft_definitions_string (definitions, frame->file);

      weft_writer_put (writer, &(WeftRecord){ WEFT_RECORD_SYMBOL,
                                              .symbol = { request->location, depth, name, file, frame->line,
                                                          request->displacement,
                                                          depth == 0 ? request->loop : WEFT_LOOP_NONE } });
    }
}

static void
write_answers (WeftSymbolizer *self, gboolean all, WeftDefinitions *definitions, WeftWriter *writer)
{
  GQueue answers = take_answers (self, all);
  Request *request;

  while ((request = g_queue_pop_head (&answers)) != NULL)
    {
      write_answer (request, definitions, writer);
      if (request->lines_stage > request->stage)
        g_queue_push_tail (&self->without_lines[request->lines_stage], request);
      else
        request_free (request);
    }
}

void
weft_symbolizer_collect (WeftSymbolizer *self, WeftDefinitions *definitions, WeftWriter *writer)
{
  write_answers (self, FALSE, definitions, writer);
}

void
weft_symbolizer_finish (WeftSymbolizer *self, WeftDefinitions *definitions, WeftWriter *writer)
{
  write_answers (self, TRUE, definitions, writer);
  for (Stage stage = 0; stage < N_STAGES; stage++)
    resubmit_for_lines (self, &self->without_lines[stage], STAGE_ENDED);
  write_answers (self, TRUE, definitions, writer);
}

gboolean
weft_symbolizer_settle (WeftSymbolizer *self, gboolean lines, WeftDefinitions *definitions,
                        WeftWriter *writer)
{
  gboolean is_idle;

  g_mutex_lock (&self->mutex);
  is_idle = self->n_unanswered == 0;
  g_mutex_unlock (&self->mutex);
  write_answers (self, FALSE, definitions, writer);
  if (!lines || g_queue_is_empty (&self->without_lines[STAGE_SNAPSHOT]))
    return is_idle;
  resubmit_for_lines (self, &self->without_lines[STAGE_SNAPSHOT], STAGE_SNAPSHOT);
  return FALSE;
}

const WeftSymbolFile *
weft_symbolizer_first_put_off (const WeftSymbolizer *self)
{
  const GList *first = self->without_lines[STAGE_ENDED].head;

  return first != NULL ? ((const Request *) first->data)->module : NULL;
}

static void
prune_queue (gpointer module, gpointer queue, gpointer definitions)
{
  for (guint n_left = g_queue_get_length (queue); n_left > 0; n_left--)
    {
      Request *request = g_queue_pop_head (queue);

      if (weft_definitions_has (definitions, WEFT_RECORD_LOCATION, request->location))
        g_queue_push_tail (queue, request);
      else
        request_free (request);
    }
}

void
weft_symbolizer_prune (WeftSymbolizer *self, const WeftDefinitions *definitions)
{
  for (Stage stage = 0; stage < N_STAGES; stage++)
    prune_queue (NULL, &self->without_lines[stage], (gpointer) definitions);
  g_hash_table_foreach (self->postponed, prune_queue, (gpointer) definitions);
}

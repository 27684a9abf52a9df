#include "collect/symbols/late-names.h"

#include "collect/symbols/archive.h"
#include "collect/symbols/debug-info.h"
#include "collect/symbols/demangle.h"
#include "collect/symbols/symbol-table.h"
#include "trace/recording.h"
#include "trace/symbol-adder.h"

typedef struct
{
  WeftSymbolAdder *adder;
  WeftNaming *naming;
  const char *segments; /* or NULL */
  WeftSymbolTable *functions;
  WeftSymbolTable *variables;
  WeftDebugInfo *debug_info; /* or NULL */
} Namer;

static guint
count_frames (const WeftFrame *frames)
{
  guint n_frames = 1;

  while (frames[n_frames - 1].inlined)
    n_frames++;
  return n_frames;
}

static const char *
known_name (const WeftRecordedLocation *location)
{
  return location->frames[count_frames (location->frames) - 1].function;
}

static gboolean
lacks_line (const WeftRecordedLocation *location)
{
  return !location->is_data && location->frames->line == 0;
}

/* The outermost frame keeps its name, which the binary's exports may have decided. */
static GArray *
look_up (const Namer *self, const WeftRecordedLocation *location, guint64 *displacement)
{
  GArray *frames = weft_source_frames_new ();
  guint64 address = location->frames->offset;
  WeftSourceFrame *outermost;
  const char *symbol;

  if (!location->is_data
      && (self->segments == NULL || !weft_segments_find (self->segments, address, &address)))
    return frames;
  if (!location->is_data && self->debug_info != NULL)
    weft_debug_info_find (self->debug_info, address, frames);
  symbol =
      weft_symbol_table_find (location->is_data ? self->variables : self->functions, address, displacement);
  g_array_set_size (frames, MAX (frames->len, 1));
  outermost = &g_array_index (frames, WeftSourceFrame, frames->len - 1);
  if (known_name (location) != NULL || symbol != NULL)
    {
      g_free (outermost->function);
      outermost->function = known_name (location) != NULL ? g_strdup (known_name (location))
                                                          : weft_demangle (symbol, location->is_data);
    }
  return frames;
}

/* Whether @frames say all that was known. */
static gboolean
covers (const GArray *frames, const WeftFrame *known)
{
  const guint n_known = count_frames (known);

  if (frames->len < n_known || (known->line != 0 && g_array_index (frames, WeftSourceFrame, 0).line == 0))
    return FALSE;
  for (guint i = 1; i <= n_known; i++)
    if (known[n_known - i].function != NULL
        && g_array_index (frames, WeftSourceFrame, frames->len - i).function == NULL)
      return FALSE;
  return TRUE;
}

static void
name_location (const Namer *self, const WeftRecordedLocation *location)
{
  guint64 displacement = 0;
  g_autoptr (GArray) frames = look_up (self, location, &displacement);
  gboolean gains_name;
  gboolean gains_line;

  if (!covers (frames, location->frames))
    return;
  gains_name = known_name (location) == NULL
               && g_array_index (frames, WeftSourceFrame, frames->len - 1).function != NULL;
  gains_line = lacks_line (location) && g_array_index (frames, WeftSourceFrame, 0).line != 0;
  self->naming->n_named += gains_name;
  self->naming->n_unnamed -= gains_name;
  self->naming->n_lines += gains_line;
  self->naming->n_without_line -= gains_line;
  for (guint depth = 0; depth < frames->len && (gains_name || gains_line); depth++)
    {
      const WeftSourceFrame *frame = &g_array_index (frames, WeftSourceFrame, depth);

      weft_symbol_adder_add (self->adder, location->id, depth,
                             &(WeftFrame){ .function = frame->function,
                                           .file = frame->file,
                                           .line = frame->line,
                                           .displacement = location->is_data ? displacement : 0,
                                           .loop = depth == 0 ? location->frames->loop : WEFT_LOOP_NONE });
    }
}

static void
name_module (WeftSymbolAdder *adder, const WeftRecordedModule *module, const WeftBuildFiles *files,
             WeftNaming *naming)
{
  const WeftImage *exports = files->binary != NULL ? files->binary : files->symbols;
  g_autofree char *segments = files->binary != NULL ? weft_image_segments (files->binary) : NULL;
  const Namer namer = {
    adder,
    naming,
    module->segments != NULL ? module->segments : segments,
    weft_symbol_table_new (exports, files->symbols, FALSE),
    weft_symbol_table_new (exports, files->symbols, TRUE),
    weft_debug_info_new_shared (files->symbols, files->shared),
  };

  naming->needs_binary = namer.segments == NULL;
  for (guint i = 0; i < module->locations->len; i++)
    name_location (&namer, &g_array_index (module->locations, WeftRecordedLocation, i));
  weft_debug_info_free (namer.debug_info);
  weft_symbol_table_free (namer.variables);
  weft_symbol_table_free (namer.functions);
}

static void
naming_clear (gpointer data)
{
  WeftNaming *naming = data;

  g_free (naming->path);
  g_free (naming->build_id);
  g_free (naming->source);
  g_free (naming->mismatch);
  g_free (naming->mismatch_id);
}

/* Returns how many of its locations are left without a name. */
static guint
add_module_symbols (WeftSymbolAdder *adder, WeftArchive *archive, const WeftRecordedModule *module,
                    GArray *namings)
{
  WeftNaming naming = { 0 };

  for (guint i = 0; i < module->locations->len; i++)
    {
      naming.n_unnamed += known_name (&g_array_index (module->locations, WeftRecordedLocation, i)) == NULL;
      naming.n_without_line += lacks_line (&g_array_index (module->locations, WeftRecordedLocation, i));
    }
  if (naming.n_unnamed == 0 && (naming.n_without_line == 0 || module->build_id == NULL))
    return 0;
  naming.path = g_strdup (module->path);
  naming.build_id = g_strdup (module->build_id);
  if (module->build_id != NULL)
    {
      const WeftBuildFiles *files =
          weft_archive_find (archive, module->path, module->build_id, module->segments == NULL);

      naming.source = g_strdup (files->source);
      naming.mismatch = g_strdup (files->mismatch);
      naming.mismatch_id = g_strdup (files->mismatch_id);
      if (files->symbols != NULL)
        name_module (adder, module, files, &naming);
    }
  if (naming.n_lines > 0)
    {
      g_autofree char *prefix = g_strconcat (WEFT_LIMIT_NO_LINES, module->path, "”", NULL);

      weft_symbol_adder_replace_limit (adder, prefix, NULL);
    }
  g_array_append_val (namings, naming);
  return naming.n_unnamed;
}

static GArray *
add_names (const char *path, const char *const *symbol_paths, gboolean may_download, GError **error)
{
  g_autoptr (WeftSymbolAdder) adder = weft_symbol_adder_open (path, error);
  g_autoptr (WeftArchive) archive =
      adder != NULL ? weft_archive_new (symbol_paths, may_download, error) : NULL;
  g_autoptr (GArray) namings = g_array_new (FALSE, FALSE, sizeof (WeftNaming));
  gboolean unread_code_is_named = TRUE;
  const GPtrArray *modules;

  g_array_set_clear_func (namings, naming_clear);
  if (archive == NULL)
    return NULL;
  modules = weft_symbol_adder_modules (adder);
  for (guint i = 0; i < modules->len; i++)
    {
      const WeftRecordedModule *module = modules->pdata[i];

      if (add_module_symbols (adder, archive, module, namings) > 0 && module->segments == NULL)
        unread_code_is_named = FALSE;
    }
  if (unread_code_is_named)
    weft_symbol_adder_replace_limit (
        adder, WEFT_LIMIT_UNREADABLE,
        "Some stacks end early, at code whose file could not be read during the recording. "
        "Run Weft as root, and keep the file in place while it records.");
  return weft_symbol_adder_commit (adder, error) ? g_steal_pointer (&namings) : NULL;
}

GArray *
weft_late_names_add (const char *path, const char *const *symbol_paths, GError **error)
{
  return add_names (path, symbol_paths, TRUE, error);
}

static gboolean
has_put_off_lines (const char *path)
{
  g_autoptr (WeftRecording) recording = weft_recording_open (path, NULL);

  for (guint i = 0; recording != NULL && i < weft_recording_limits (recording)->len; i++)
    if (g_str_has_prefix (weft_recording_limits (recording)->pdata[i], WEFT_LIMIT_NO_LINES))
      return TRUE;
  return FALSE;
}

void
weft_late_names_add_put_off (const char *path)
{
  GArray *namings = has_put_off_lines (path) ? add_names (path, (const char *[]){ NULL }, FALSE, NULL) : NULL;

  g_clear_pointer (&namings, g_array_unref);
}

/* HotSpot's line in the table of runtimes. */
#include "collect/runtimes/hotspot/reader.h"
#include "trace/util/text.h"

/* A JVM starts in some tens of milliseconds. A library that is loaded and not used never does. */
#define FIRST_RETRY_NS (5 * WEFT_NS_PER_MS)
#define LAST_RETRY_NS (5 * WEFT_NS_PER_S)

typedef struct
{
  WeftRuntimeHost *host;
  const WeftJvmFile *file;
  guint64 bias;
  gint64 retry_ns;
  WeftJvm *jvm; /* NULL until it is known */
} Reader;

static gpointer
examine (const WeftImage *image, const char *path, char **limit)
{
  return weft_jvm_file_new (image);
}

static void
try_to_learn (Reader *self)
{
  WeftRuntimeHost *host = self->host;
  g_autoptr (WeftJvmStructs) structs = weft_jvm_structs_new (self->file, host->peek, self->bias);
  WeftJvmLayout layout;
  const WeftJvmStanding standing = weft_jvm_layout_learn (&layout, structs, host->peek);

  self->retry_ns = MIN (self->retry_ns + self->retry_ns / 4, LAST_RETRY_NS);
  if (standing == WEFT_JVM_UNKNOWN || (standing == WEFT_JVM_STARTING && self->retry_ns == LAST_RETRY_NS))
    host->add_limit (host,
                     "Java methods and locks have no names, because Weft could not read this JVM. It reads "
                     "HotSpot " G_STRINGIFY (WEFT_JVM_FIRST_VERSION) " to " G_STRINGIFY (
                         WEFT_JVM_LAST_VERSION) "; launch another with `--runtime jvm`.");
  if (standing != WEFT_JVM_KNOWN)
    return;
  self->jvm = weft_jvm_new (host, &layout);
  host->publish (host, &self->jvm->look.note.setup);
  if (!layout.shape.has_still_objects)
    host->add_limit (host,
                     "ZGC and Shenandoah move objects at any time, so Java threads have only the kernel's "
                     "short names, monitors have no class, and other Java locks have no owner.");
}

static gpointer
open_reader (WeftRuntimeHost *host, gconstpointer file, guint64 bias)
{
  Reader *self = g_memdup2 (&(Reader){ host, file, bias, FIRST_RETRY_NS }, sizeof *self);

  try_to_learn (self);
  return self;
}

static void
close_reader (gpointer reader)
{
  g_clear_pointer (&((Reader *) reader)->jvm, weft_jvm_free);
  g_free (reader);
}

/* The BPF part itself remembers what it has copied. */
static gboolean
learn (gpointer reader, guint64 key, const void *detail, gsize size)
{
  WeftJvm *jvm = ((Reader *) reader)->jvm;

  if (jvm != NULL)
    weft_jvm_frames_learn (jvm->frames, detail, size);
  return FALSE;
}

static gboolean
read_stack (gpointer reader, const WeftStackSight *sight, WeftMixedStack *out)
{
  WeftJvm *jvm = ((Reader *) reader)->jvm;

  return jvm != NULL && weft_jvm_stack (jvm, sight, out);
}

static void
read_wait (gpointer reader, const WeftWaitSight *sight, WeftRuntimeWait *out)
{
  WeftJvm *jvm = ((Reader *) reader)->jvm;

  if (jvm != NULL)
    weft_jvm_locks_describe (jvm->locks, sight, out);
}

static gint64
poll_reader (gpointer reader)
{
  Reader *self = reader;

  if (self->jvm != NULL)
    return weft_jvm_threads_name (self->jvm->threads);
  try_to_learn (self);
  return self->jvm != NULL ? 0 : self->retry_ns;
}

const WeftRuntimeOps weft_hotspot_ops = {
  .module = "[jvm]",
  .examine = examine,
  .free_layout = (GDestroyNotify) weft_jvm_file_free,
  .open = open_reader,
  .close = close_reader,
  .learn = learn,
  .stack = read_stack,
  .wait = read_wait,
  .poll = poll_reader,
};

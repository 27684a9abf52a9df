/* Any subsystem:event, stored as the kernel laid it out. */
#include <event-parse.h>
#include <string.h>

#include "collect/kernel/tracefs.h"
#include "collect/providers/tap.h"
#include "trace/util/error.h"

#define MAX_RAW_BYTES 8192
#define LOCATION_BITS 16

typedef struct
{
  guint offset;
  guint size;           /* 0 for an array that fills the rest of the record */
  gboolean is_location; /* of more bytes that are kept */
  gboolean is_relative; /* that location counts from the field's end */
} Field;

typedef struct
{
  char *format;
  gboolean is_defined;
  GArray *fields; /* Field */
} Tracepoint;

static void
tracepoint_free (gpointer data)
{
  Tracepoint *self = data;

  g_array_unref (self->fields);
  g_free (self->format);
  g_free (self);
}

/* Newer kernels copy what a system call points to, such as the start of what is written. Only names stay. */
static void
add_fields (Tracepoint *self, const struct tep_format_field *first, gboolean is_syscall)
{
  for (const struct tep_format_field *field = first; field != NULL; field = field->next)
    {
      const gboolean is_name = strstr (field->name, "name") != NULL || strstr (field->name, "path") != NULL;
      const Field kept = {
        .offset = (guint) field->offset,
        .size = (guint) field->size,
        .is_location = (field->flags & TEP_FIELD_IS_DYNAMIC) != 0 && (is_name || !is_syscall),
        .is_relative = (field->flags & TEP_FIELD_IS_RELATIVE) != 0,
      };

      g_array_append_val (self->fields, kept);
    }
}

static void
copy_range (guint8 *to, const guint8 *from, gsize size, gsize start, gsize length)
{
  if (start < size)
    memcpy (to + start, from + start, MIN (length, size - start));
}

/* The kernel builds every record of a CPU in one place and leaves the padding between fields as it was, so
 * that holds pieces of earlier records, which can be another process's. */
static void
copy_fields (const Tracepoint *self, guint8 *to, const guint8 *from, gsize size)
{
  memset (to, 0, size);
  for (guint i = 0; i < self->fields->len; i++)
    {
      const Field *field = &g_array_index (self->fields, Field, i);
      guint32 location;

      copy_range (to, from, size, field->offset, field->size > 0 ? field->size : size);
      if (!field->is_location || field->offset + sizeof location > size)
        continue;
      memcpy (&location, from + field->offset, sizeof location);
      copy_range (to, from, size,
                  (location & G_MAXUINT16) + (field->is_relative ? field->offset + sizeof location : 0),
                  location >> LOCATION_BITS);
    }
}

/* A window forgets a format that it has not used for a while. */
static void
define (WeftProvider *provider, Tracepoint *self)
{
  const WeftSourceContext *context = provider->context;

  if (self->is_defined
      && (!weft_writer_has_window (context->writer)
          || weft_store_has (weft_writer_store (context->writer), WEFT_RECORD_FORMAT, provider->number)))
    return;
  self->is_defined = TRUE;
  weft_writer_put (
      context->writer,
      &(WeftRecord){
          WEFT_RECORD_FORMAT, 0, self->format, strnlen (self->format, WEFT_MAX_STRING_BYTES),
          .format = { provider->number, weft_definitions_string (context->definitions, provider->name) } });
}

static void
put (WeftProvider *provider, gpointer data, const WeftOccurrence *hit)
{
  const gsize size = MIN (hit->raw_size, MAX_RAW_BYTES);
  guint8 raw[MAX_RAW_BYTES];

  define (provider, data);
  copy_fields (data, raw, hit->raw, size);
  weft_provider_put (provider, hit->task, NULL,
                     &(WeftRecord){ WEFT_RECORD_EVENT, hit->time_ns, (const char *) raw, size,
                                    .event = { .kind = WEFT_EVENT_TRACEPOINT, .format = provider->number } });
}

/* Also gives the provider the kernel's spelling. */
static char *
read_format (WeftProvider *provider, GError **error)
{
  g_autoptr (GPtrArray) names = weft_tracefs_list ();
  g_autofree char *nearest = NULL;

  for (guint i = 0; i < names->len; i++)
    if (g_ascii_strcasecmp (names->pdata[i], provider->name) == 0)
      {
        g_strlcpy (provider->name, names->pdata[i], strlen (provider->name) + 1);
        return weft_tracefs_format (g_strdelimit (names->pdata[i], ":", '/'), error);
      }
  if (names->len == 0)
    {
      weft_fail (error, WEFT_ERROR_DENIED, "no permission to read tracefs; use sudo, or see `weft doctor`");
      return NULL;
    }
  nearest = weft_provider_nearest (provider->name, names);
  weft_fail (error, WEFT_ERROR_USAGE, "this kernel has no such tracepoint; the nearest are %s", nearest);
  return NULL;
}

static gboolean
start (WeftProvider *provider, GError **error)
{
  char *format = read_format (provider, error);
  struct tep_event *event = NULL;
  struct tep_handle *tep;
  Tracepoint *self;
  int id = -1;

  if (format == NULL)
    return FALSE;
  self = g_new (Tracepoint, 1);
  *self = (Tracepoint){ format, FALSE, g_array_new (FALSE, FALSE, sizeof (Field)) };
  tep = tep_alloc ();
  tep_parse_event (tep, format, strlen (format), "any");
  event = tep_get_first_event (tep);
  if (event != NULL)
    {
      id = event->id;
      add_fields (self, event->format.common_fields, FALSE);
      add_fields (self, event->format.fields, g_str_has_prefix (provider->name, "syscalls:"));
    }
  tep_free (tep);
  if (id >= 0)
    return weft_tap_start (provider, weft_perf_event (PERF_TYPE_TRACEPOINT, id), put, self, tracepoint_free,
                           error);
  tracepoint_free (self);
  return weft_fail (error, WEFT_ERROR_FAILED,
                    "libtraceevent cannot read its format; choose another tracepoint");
}

const WeftProviderOps weft_tracepoint_provider = { "subsystem:event", NULL, start,
                                                   weft_tap_notice,   NULL, weft_tap_stop };

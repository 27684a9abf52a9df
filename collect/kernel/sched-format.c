#include "collect/kernel/sched-format.h"

#include <event-parse.h>
#include <string.h>

#include "trace/util/error.h"

#define MAX_RECORD_BYTES 256
#define STATE_LABEL "prev_state="

typedef enum
{
  FIELD_TYPE,
  FIELD_PREV_TID,
  FIELD_PREV_STATE,
  FIELD_NEXT_TID,
  FIELD_NEXT_NAME,
  FIELD_FLAGS,
  FIELD_CURRENT_TID,
  FIELD_WAKING_TID,
  FIELD_WAKEUP_TID,
  N_FIELDS
} Field;

static const struct
{
  WeftSchedEvent event;
  const char *name;
} field_names[N_FIELDS] = {
  [FIELD_TYPE] = { WEFT_SCHED_EVENT_SWITCH, "common_type" },
  [FIELD_PREV_TID] = { WEFT_SCHED_EVENT_SWITCH, "prev_pid" },
  [FIELD_PREV_STATE] = { WEFT_SCHED_EVENT_SWITCH, "prev_state" },
  [FIELD_NEXT_TID] = { WEFT_SCHED_EVENT_SWITCH, "next_pid" },
  [FIELD_NEXT_NAME] = { WEFT_SCHED_EVENT_SWITCH, "next_comm" },
  [FIELD_FLAGS] = { WEFT_SCHED_EVENT_WAKING, "common_flags" },
  [FIELD_CURRENT_TID] = { WEFT_SCHED_EVENT_WAKING, "common_pid" },
  [FIELD_WAKING_TID] = { WEFT_SCHED_EVENT_WAKING, "pid" },
  [FIELD_WAKEUP_TID] = { WEFT_SCHED_EVENT_WAKEUP, "pid" },
};

typedef struct
{
  struct tep_event *event;
  gsize size; /* up to the end of the last field that is read */
} Event;

struct WeftSchedFormat
{
  struct tep_handle *tep;
  Event events[WEFT_N_SCHED_EVENTS];
  struct tep_format_field *fields[N_FIELDS];
  GHashTable *letters; /* prev_state -> its first letter */
};

void
weft_sched_format_free (WeftSchedFormat *self)
{
  if (self == NULL)
    return;
  tep_free (self->tep);
  g_hash_table_unref (self->letters);
  g_free (self);
}

static gboolean
find_fields (WeftSchedFormat *self, GError **error)
{
  for (Field i = 0; i < N_FIELDS; i++)
    {
      Event *event = &self->events[field_names[i].event];
      struct tep_format_field *field = tep_find_any_field (event->event, field_names[i].name);

      if (field == NULL || field->offset < 0 || field->size < 0
          || (gint64) field->offset + field->size > MAX_RECORD_BYTES)
        return weft_fail (error, WEFT_ERROR_FAILED, "the tracepoint %s has no usable field %s",
                          event->event->name, field_names[i].name);
      self->fields[i] = field;
      event->size = MAX (event->size, (gsize) (field->offset + field->size));
    }
  return TRUE;
}

WeftSchedFormat *
weft_sched_format_new (const char *const texts[WEFT_N_SCHED_EVENTS], GError **error)
{
  g_autoptr (WeftSchedFormat) self = g_new0 (WeftSchedFormat, 1);

  self->tep = tep_alloc ();
  self->letters = g_hash_table_new (NULL, NULL);
  tep_set_long_size (self->tep, sizeof (long));
  tep_set_loglevel (TEP_LOG_NONE);
  for (WeftSchedEvent i = 0; i < WEFT_N_SCHED_EVENTS; i++)
    {
      tep_parse_format (self->tep, &self->events[i].event, texts[i], strlen (texts[i]), "sched");
      if (self->events[i].event == NULL)
        {
          weft_fail (error, WEFT_ERROR_FAILED, "cannot understand the format of the scheduler's tracepoints");
          return NULL;
        }
    }
  return find_fields (self, error) ? g_steal_pointer (&self) : NULL;
}

int
weft_sched_format_id (const WeftSchedFormat *self, WeftSchedEvent event)
{
  return self->events[event].event->id;
}

static inline guint64
read_field (const WeftSchedFormat *self, Field field, const void *raw)
{
  unsigned long long value = 0;

  tep_read_number_field (self->fields[field], raw, &value);
  return value;
}

static gboolean
is_event (const WeftSchedFormat *self, WeftSchedEvent event, const void *raw, gsize size)
{
  return size >= MAX (self->events[event].size, sizeof (guint32))
         && (int) read_field (self, FIELD_TYPE, raw) == weft_sched_format_id (self, event);
}

/* Has the event's own format print the state, in a record with no names that could be mistaken for it. */
static char
print_state (WeftSchedFormat *self, const guint8 *raw)
{
  static const Field kept[] = { FIELD_TYPE, FIELD_PREV_STATE };
  guint8 bare[2 * MAX_RECORD_BYTES] = { 0 };
  struct tep_record record = { .data = bare, .size = sizeof bare };
  struct trace_seq text;
  const char *label;
  char letter = 'S';

  for (gsize i = 0; i < G_N_ELEMENTS (kept); i++)
    {
      const struct tep_format_field *field = self->fields[kept[i]];

      memcpy (bare + field->offset, raw + field->offset, field->size);
    }
  trace_seq_init (&text);
  tep_print_event (self->tep, &text, &record, "%s", TEP_PRINT_INFO);
  trace_seq_terminate (&text);
  label = strstr (text.buffer, STATE_LABEL);
  if (label != NULL)
    letter = label[strlen (STATE_LABEL)];
  trace_seq_destroy (&text);
  return letter;
}

static char
state_letter (WeftSchedFormat *self, const void *raw)
{
  gpointer bits = GSIZE_TO_POINTER (read_field (self, FIELD_PREV_STATE, raw));
  char letter = (char) GPOINTER_TO_INT (g_hash_table_lookup (self->letters, bits));

  if (letter == '\0')
    {
      letter = print_state (self, raw);
      g_hash_table_insert (self->letters, bits, GINT_TO_POINTER (letter));
    }
  return letter;
}

gboolean
weft_sched_format_switch (WeftSchedFormat *self, const void *raw, gsize size, WeftSchedSwitch *out)
{
  char letter;

  if (!is_event (self, WEFT_SCHED_EVENT_SWITCH, raw, size))
    return FALSE;
  letter = state_letter (self, raw);
  *out = (WeftSchedSwitch){
    .prev_tid = (pid_t) read_field (self, FIELD_PREV_TID, raw),
    .prev_state = weft_proc_sched_state (letter),
    .prev_exited = letter == 'X' || letter == 'Z' || letter == 'x',
    .next_tid = (pid_t) read_field (self, FIELD_NEXT_TID, raw),
    .next_name = (const char *) raw + self->fields[FIELD_NEXT_NAME]->offset,
  };
  return TRUE;
}

gboolean
weft_sched_format_waking (WeftSchedFormat *self, const void *raw, gsize size, WeftSchedWaking *out)
{
  if (!is_event (self, WEFT_SCHED_EVENT_WAKING, raw, size))
    return FALSE;
  *out = (WeftSchedWaking){
    .tid = (pid_t) read_field (self, FIELD_WAKING_TID, raw),
    .current_tid = (pid_t) read_field (self, FIELD_CURRENT_TID, raw),
    .flags = (guint) read_field (self, FIELD_FLAGS, raw),
  };
  return TRUE;
}

gboolean
weft_sched_format_wakeup (WeftSchedFormat *self, const void *raw, gsize size, pid_t *tid)
{
  if (!is_event (self, WEFT_SCHED_EVENT_WAKEUP, raw, size))
    return FALSE;
  *tid = (pid_t) read_field (self, FIELD_WAKEUP_TID, raw);
  return TRUE;
}

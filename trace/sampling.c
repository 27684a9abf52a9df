#include "trace/sampling.h"

#include <string.h>

#include "trace/util/error.h"
#include "trace/util/text.h"

#define DEFAULT_EVENTS 10
#define MAX_PERIOD G_GUINT64_CONSTANT (1000000000000)

static const struct
{
  const char *name;
  const char *plural; /* NULL where the event names itself */
  WeftSampling defaults;
} triggers[WEFT_N_SAMPLE_TRIGGERS] = {
  { "timer",
    "CPU cycles",
    { WEFT_SAMPLE_TIMER, WEFT_UNIT_CYCLES, WEFT_SAMPLING_DEFAULT_CYCLES, "cycles", "CPU cycles" } },
  { "pf",
    "page faults",
    { WEFT_SAMPLE_PAGE_FAULTS, WEFT_UNIT_EVENTS, DEFAULT_EVENTS, "page-faults", "Page faults" } },
  { "sys",
    "system calls",
    { WEFT_SAMPLE_SYSCALLS, WEFT_UNIT_EVENTS, DEFAULT_EVENTS, "raw_syscalls:sys_enter", "System calls" } },
  { "counter", NULL, { WEFT_SAMPLE_COUNTER, WEFT_UNIT_EVENTS } },
};

static const char *const units[WEFT_N_SAMPLE_UNITS] = { "ns", "cycles", "events" };

const char *
weft_sample_trigger_name (WeftSampleTrigger trigger)
{
  return triggers[trigger].name;
}

const char *
weft_sample_unit_name (WeftSampleUnit unit)
{
  return units[unit];
}

WeftSampling
weft_sampling_of_frequency (guint hz)
{
  return (WeftSampling){ WEFT_SAMPLE_TIMER, WEFT_UNIT_NS, hz != 0 ? WEFT_NS_PER_S / hz : 0, "cpu-clock",
                         "CPU time" };
}

static gboolean
find_trigger (const char *name, WeftSampling *defaults)
{
  for (WeftSampleTrigger i = 0; i < WEFT_N_SAMPLE_TRIGGERS; i++)
    if (g_ascii_strcasecmp (name, triggers[i].name) == 0)
      {
        *defaults = triggers[i].defaults;
        return TRUE;
      }
  return FALSE;
}

static gboolean
parse_period (WeftSampling *self, char *text, GError **error)
{
  return g_ascii_string_to_unsigned (g_strstrip (text), 10, 1, MAX_PERIOD, &self->period, NULL)
         || weft_fail (error, WEFT_ERROR_USAGE,
                       "a sample comes every N events, and N is a whole number from 1 to 10^12, not \"%s\"",
                       text);
}

static gboolean
parse_counter (WeftSampling *self, const char *text, GError **error)
{
  g_auto (GStrv) words = g_strsplit (text, ",", 3);
  g_autofree char *name = NULL;
  g_autofree char *label = NULL;

  if (g_strv_length (words) < 2 || *g_strstrip (words[0]) == '\0')
    return weft_fail (
        error, WEFT_ERROR_USAGE,
        "a counter needs a name and a period, as in counter:cache-misses,10000; `weft counters` "
        "lists the names");
  name = g_ascii_strdown (words[0], -1);
  if (g_strlcpy (self->event, name, sizeof self->event) >= sizeof self->event)
    return weft_fail (error, WEFT_ERROR_USAGE, "there is no counter \"%s\"; `weft counters` lists them",
                      words[0]);
  label = weft_text_printable (words[2] != NULL && *g_strstrip (words[2]) != '\0' ? words[2] : words[0]);
  if (g_utf8_strlen (label, -1) > WEFT_SAMPLING_MAX_LABEL_CHARACTERS)
    return weft_fail (error, WEFT_ERROR_USAGE, "a label heads a column, so keep it to %d characters",
                      WEFT_SAMPLING_MAX_LABEL_CHARACTERS);
  g_strlcpy (self->label, label, sizeof self->label);
  if (strcmp (name, "cpu-clock") == 0 || strcmp (name, "task-clock") == 0)
    self->unit = WEFT_UNIT_NS;
  return parse_period (self, words[1], error);
}

gboolean
weft_sampling_parse (WeftSampling *self, const char *text, GError **error)
{
  g_auto (GStrv) words = g_strsplit (text, ":", 2);

  if (words[0] == NULL || !find_trigger (g_strstrip (words[0]), self))
    return weft_fail (error, WEFT_ERROR_USAGE, "there is no trigger \"%s\"; use " WEFT_SAMPLING_SYNTAX, text);
  if (self->trigger == WEFT_SAMPLE_COUNTER)
    return parse_counter (self, words[1] != NULL ? words[1] : "", error);
  return words[1] == NULL || parse_period (self, words[1], error);
}

gboolean
weft_sampling_equal (const WeftSampling *a, const WeftSampling *b)
{
  return a->trigger == b->trigger && a->period == b->period && strcmp (a->event, b->event) == 0
         && strcmp (a->label, b->label) == 0;
}

void
weft_sampling_write (const WeftSampling *self, WeftWriter *writer)
{
  weft_writer_set_text (writer, WEFT_PROPERTY_SAMPLE_TRIGGER, triggers[self->trigger].name);
  weft_writer_set_text (writer, WEFT_PROPERTY_SAMPLE_EVENT, self->event);
  weft_writer_set_number (writer, WEFT_PROPERTY_SAMPLE_PERIOD, (gint64) self->period);
  weft_writer_set_text (writer, WEFT_PROPERTY_SAMPLE_UNIT, units[self->unit]);
  weft_writer_set_text (writer, WEFT_PROPERTY_SAMPLE_LABEL, self->label);
}

static void
read_text (const WeftRecording *recording, const char *key, char *buffer, gsize size)
{
  g_autofree char *text = weft_text_printable (weft_recording_text (recording, key));
  const char *end;

  g_strlcpy (buffer, text, size);
  g_utf8_validate (buffer, -1, &end);
  buffer[end - buffer] = '\0';
}

/* A unit that this version does not know is not taken for time. */
static WeftSampleUnit
read_unit (const WeftRecording *recording)
{
  const char *name = weft_recording_text (recording, WEFT_PROPERTY_SAMPLE_UNIT);

  if (*name == '\0' || strcmp (name, units[WEFT_UNIT_NS]) == 0)
    return WEFT_UNIT_NS;
  return strcmp (name, units[WEFT_UNIT_CYCLES]) == 0 ? WEFT_UNIT_CYCLES : WEFT_UNIT_EVENTS;
}

WeftSampling
weft_sampling_read (const WeftRecording *recording)
{
  const char *trigger = weft_recording_text (recording, WEFT_PROPERTY_SAMPLE_TRIGGER);
  const gint64 period = weft_recording_number (recording, WEFT_PROPERTY_SAMPLE_PERIOD);
  WeftSampling self = { WEFT_SAMPLE_COUNTER };

  if (*trigger == '\0')
    return weft_sampling_of_frequency ((guint) weft_recording_number (recording, WEFT_PROPERTY_FREQUENCY));
  find_trigger (trigger, &self);
  self.unit = read_unit (recording);
  self.period = MAX (period, 0);
  read_text (recording, WEFT_PROPERTY_SAMPLE_EVENT, self.event, sizeof self.event);
  read_text (recording, WEFT_PROPERTY_SAMPLE_LABEL, self.label, sizeof self.label);
  return self;
}

gboolean
weft_samples_are_time (const WeftRecording *recording)
{
  return read_unit (recording) != WEFT_UNIT_EVENTS;
}

gboolean
weft_samples_miss_kernel (const WeftRecording *recording)
{
  return weft_samples_are_time (recording) && weft_recording_number (recording, WEFT_PROPERTY_WAKEUPS) == 0;
}

guint64
weft_samples_due (const WeftRecording *recording, guint64 n_samples, gint64 running_ns)
{
  WeftSampling sampling;
  guint64 n_due;

  if (!weft_samples_miss_kernel (recording))
    return n_samples;
  sampling = weft_sampling_read (recording);
  n_due = sampling.unit == WEFT_UNIT_NS && sampling.period != 0 ? (guint64) running_ns / sampling.period : 0;
  /* Each thread ends between two samples, so a few are always missing. */
  return n_samples < n_due - n_due / 10 ? n_due : n_samples;
}

char *
weft_sampling_amount (const WeftSampling *self, guint64 n_samples)
{
  guint64 amount;

  if (!g_uint64_checked_mul (&amount, n_samples, self->period) || amount > G_MAXINT64)
    amount = G_MAXINT64;
  return self->unit == WEFT_UNIT_NS ? weft_text_duration ((gint64) amount) : weft_text_count (amount);
}

char *
weft_sampling_describe (const WeftSampling *self)
{
  const char *plural = triggers[self->trigger].plural;
  g_autofree char *amount = weft_sampling_amount (self, 1);
  g_autofree char *noun = plural != NULL ? g_strdup (plural) : g_strconcat (self->event, " events", NULL);

  if (self->unit == WEFT_UNIT_NS)
    return g_strconcat (amount, " of CPU time", NULL);
  return g_strdup_printf ("%s %.*s", amount, (int) strlen (noun) - (self->period == 1), noun);
}

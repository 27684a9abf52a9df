/* A task's name can hold anything, so the columns are read backwards from the time. */
#include <string.h>

#include "collect/import/line.h"
#include "trace/reader-limits.h"
#include "trace/util/text.h"

#define MAX_ID_DIGITS 9
#define MAX_TIME_DIGITS 19
/* The writer may move each record up by a nanosecond. */
#define MAX_TIME_NS (WEFT_MAX_TIME_NS / 64 * 63)
#define MIN_FLAGS 4
#define MAX_FLAGS 8
/* No header is longer, even with a buffer's name before it. */
#define MAX_HEADER_BYTES 256

typedef struct
{
  char *begin;
  char *at; /* what lies before it is unread */
} Cursor;

static gboolean
take_char (Cursor *self, char c)
{
  if (self->at == self->begin || self->at[-1] != c)
    return FALSE;
  self->at--;
  return TRUE;
}

static gboolean
take_all (Cursor *self, char c)
{
  const char *from = self->at;

  while (take_char (self, c))
    continue;
  return self->at != from;
}

/* Returns how many digits it took: 0 for none or too many. */
static guint
take_number (Cursor *self, guint max_digits, guint64 *value)
{
  char *first = self->at;
  guint n_digits;

  while (first > self->begin && g_ascii_isdigit (first[-1]))
    first--;
  n_digits = (guint) (self->at - first);
  if (n_digits > max_digits)
    return 0;
  *value = 0;
  for (guint i = 0; i < n_digits; i++)
    *value = *value * 10 + (guint64) (first[i] - '0');
  self->at = first;
  return n_digits;
}

static gboolean
take_id (Cursor *self, int *id)
{
  guint64 value;

  if (take_number (self, MAX_ID_DIGITS, &value) == 0)
    return FALSE;
  *id = (int) value;
  return TRUE;
}

/* "12.345678", a counter's "12345678", or the latency format's "123us+". */
static gboolean
take_time (Cursor *self, WeftLineHeader *out)
{
  guint64 whole = 0, fraction = 0, unit_ns = 1;
  guint n_digits;

  if (self->at - self->begin > 3 && strncmp (self->at - 3, "us", 2) == 0)
    {
      self->at -= 3;
      unit_ns = WEFT_NS_PER_US;
    }
  n_digits = take_number (self, MAX_TIME_DIGITS, &whole);
  if (n_digits == 0)
    return FALSE;
  if (unit_ns == 1 && take_char (self, '.'))
    {
      fraction = whole;
      unit_ns = WEFT_NS_PER_S;
      if (n_digits > 9 || take_number (self, MAX_TIME_DIGITS, &whole) == 0)
        return FALSE;
      for (; n_digits < 9; n_digits++)
        fraction *= 10;
    }
  if (whole >= MAX_TIME_NS / unit_ns)
    return FALSE;
  out->time_ns = (gint64) (whole * unit_ns + fraction);
  out->is_counter = unit_ns == 1;
  return take_all (self, ' ');
}

/* The third flag tells of interrupts; in real-time kernels, the fourth. */
static WeftContext
read_flags (const char *flags, gsize length)
{
  if (length < MIN_FLAGS || length > MAX_FLAGS)
    return WEFT_CONTEXT_UNKNOWN;
  return strchr ("hHszZ", flags[2]) != NULL || strchr ("hHszZ", flags[3]) != NULL ? WEFT_CONTEXT_INTERRUPT
                                                                                  : WEFT_CONTEXT_TASK;
}

/* "[003]", "[003] d.h." or the latency format's "3d.h.". */
static gboolean
take_cpu_and_flags (Cursor *self, WeftLineHeader *out)
{
  guint64 cpu = WEFT_MAX_CPUS;
  const char *end = self->at;
  char *word, *flags;

  while (self->at > self->begin && self->at[-1] != ' ' && self->at[-1] != ']')
    self->at--;
  word = flags = self->at;
  take_all (self, ' ');
  if (take_char (self, ']'))
    {
      if (take_number (self, MAX_ID_DIGITS, &cpu) == 0 || !take_char (self, '['))
        return FALSE;
    }
  else if (g_ascii_isdigit (*word))
    cpu = g_ascii_strtoull (word, &flags, 10);
  out->context = read_flags (flags, (gsize) (end - flags));
  out->cpu = (guint) cpu;
  take_all (self, ' ');
  return cpu < WEFT_MAX_CPUS && (flags == word || out->context != WEFT_CONTEXT_UNKNOWN);
}

/* "( 123)" or "(-----)", if it is there. */
static gboolean
take_tgid (Cursor *self, WeftLineHeader *out)
{
  if (!take_char (self, ')'))
    return TRUE;
  if (!take_id (self, &out->pid))
    take_all (self, '-');
  take_all (self, ' ');
  if (!take_char (self, '('))
    return FALSE;
  take_all (self, ' ');
  return TRUE;
}

/* perf writes -1 for a task that is already released. */
static gboolean
take_minus (Cursor *self, int *id)
{
  if (*id != 1 || self->at - self->begin < 2 || self->at[-1] != '-' || strchr (" /", self->at[-2]) == NULL)
    return FALSE;
  self->at--;
  *id = WEFT_NO_ID;
  return TRUE;
}

/* "-123" in ftrace; " 123" or " 120/123" in perf. */
static gboolean
take_ids (Cursor *self, WeftLineHeader *out)
{
  if (!take_id (self, &out->tid))
    return FALSE;
  if (!take_minus (self, &out->tid) && take_char (self, '-'))
    return TRUE;
  out->is_perf = TRUE;
  if (take_char (self, '/'))
    {
      if (!take_id (self, &out->pid))
        return FALSE;
      take_minus (self, &out->pid);
    }
  return take_all (self, ' ') || self->at == self->begin;
}

static const char *
cut_name (const Cursor *self, gboolean is_perf)
{
  const char *name = self->begin;

  *self->at = '\0';
  if (*name == '\0' || strcmp (name, "<...>") == 0 || (is_perf && *name == ':'))
    return NULL;
  return name;
}

char *
weft_line_parse_header (char *text, WeftLineHeader *out)
{
  for (char *colon = strchr (text, ':'); colon != NULL && colon - text < MAX_HEADER_BYTES;
       colon = strchr (colon + 1, ':'))
    {
      Cursor cursor = { text, colon };

      *out = (WeftLineHeader){ .tid = WEFT_NO_ID, .pid = WEFT_NO_ID };
      if (colon[1] == ' ' && take_time (&cursor, out) && take_cpu_and_flags (&cursor, out)
          && take_tgid (&cursor, out) && take_ids (&cursor, out))
        {
          out->name = cut_name (&cursor, out->is_perf);
          return colon + 1 + strspn (colon + 1, " ");
        }
    }
  return NULL;
}

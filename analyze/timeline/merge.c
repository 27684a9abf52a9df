#include "analyze/timeline/merge.h"

#include "trace/stream.h"

#define N_INPUTS (WEFT_N_PARTS - WEFT_PART_APP)

typedef struct
{
  WeftStream *stream;
  const WeftRecord *head; /* what it has read and not yet handed out */
  const WeftRecord *end;
} Input;

struct WeftMerge
{
  Input inputs[N_INPUTS];
};

WeftMerge *
weft_merge_new (WeftRecording *recording)
{
  WeftMerge *self = g_new0 (WeftMerge, 1);

  for (WeftPart part = WEFT_PART_APP; part < WEFT_N_PARTS; part++)
    self->inputs[part - WEFT_PART_APP].stream = weft_stream_new (recording, part);
  return self;
}

void
weft_merge_free (WeftMerge *self)
{
  if (self == NULL)
    return;
  for (guint i = 0; i < N_INPUTS; i++)
    weft_stream_free (self->inputs[i].stream);
  g_free (self);
}

/* Returns FALSE only on failure. An input that has ended stays empty. */
static gboolean
refill (Input *input, GError **error)
{
  GError *failure = NULL;
  const guint n_records = weft_stream_read (input->stream, &input->head, &failure);

  input->end = input->head + n_records;
  if (failure != NULL)
    g_propagate_error (error, failure);
  return failure == NULL;
}

guint
weft_merge_read (WeftMerge *self, const WeftRecord **records, GError **error)
{
  Input *first = NULL;
  gint64 last_ns = G_MAXINT64;

  for (Input *input = self->inputs; input < self->inputs + N_INPUTS; input++)
    {
      if (input->head == input->end && !refill (input, error))
        return 0;
      if (input->head != input->end && (first == NULL || input->head->time_ns < first->head->time_ns))
        first = input;
    }
  if (first == NULL)
    return 0;

  for (const Input *input = self->inputs; input < self->inputs + N_INPUTS; input++)
    if (input != first && input->head != input->end)
      last_ns = MIN (last_ns, input->head->time_ns - (input < first));
  *records = first->head;
  if (first->end[-1].time_ns <= last_ns)
    first->head = first->end;
  while (first->head != first->end && first->head->time_ns <= last_ns)
    first->head++;
  return (guint) (first->head - *records);
}

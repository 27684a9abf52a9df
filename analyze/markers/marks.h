/* The spans, marks, flags and messages of a program and its user. docs/markers.md says how they pair up. */
#pragma once

#include "analyze/timeline/summary.h"

#define WEFT_LEAST_IMPORTANCE 5

/* Marks of one series whose text is the same once numbers and ids are set aside. */
typedef struct
{
  const char *pattern; /* as in "GET /users/#" */
  const char *series;  /* NULL for the default one */
  guint index;         /* below weft_marks_n_families() */
} WeftMarkFamily;

/* Text, patterns and series are the traced program's own bytes, or placeholders. */
typedef struct
{
  gint64 start_ns; /* both are cut to the filter's range, and equal unless it is a span */
  gint64 end_ns;
  const WeftThread *thread; /* NULL for `weft mark` */
  const char *text;
  const WeftMarkFamily *family;
  int id;
  guint category;
  guint depth;       /* the spans of its thread and series that were open at its start */
  guint8 kind;       /* a WeftMarkKind: WEFT_MARK_SPAN_BEGIN for a span, and never an end or a loss */
  guint8 importance; /* from 1, critical, to 5, verbose */
  guint8 cut;        /* a span of which an end was not seen, so that its length is not known */
} WeftMark;

typedef struct WeftMarks WeftMarks;

/* Fills in @consumer, which must watch one run of @timeline before weft_marks_finish(). */
WeftMarks *weft_marks_new (WeftTimeline *timeline, WeftConsumer *consumer);
void weft_marks_finish (WeftMarks *self);
void weft_marks_free (WeftMarks *self);

/* The WeftMarks that pass the filter, in order of start. */
const GArray *weft_marks_list (const WeftMarks *self);
guint weft_marks_n_families (const WeftMarks *self);
/* How many the selected threads had to drop. */
guint64 weft_marks_n_lost (const WeftMarks *self);

/* @mark and its text last only for the call. */
typedef void (*WeftMarkFunc) (gpointer data, const WeftMark *mark);

/* Runs @timeline through @other and hands the same marks to @func, with the `data` of @other. Each comes when
 * it has ended, and none is kept. */
gboolean weft_marks_stream (WeftTimeline *timeline, const WeftConsumer *other, WeftMarkFunc func,
                            GError **error);

/* As in the JSON report: "span". */
const char *weft_mark_kind_name (WeftMarkKind kind);

static inline gint64
weft_mark_length_ns (const WeftMark *mark)
{
  return mark->end_ns - mark->start_ns;
}

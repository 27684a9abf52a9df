/* Takes a made-up recording as far as its summary, or its diagnosis. */
#pragma once

#include "analyze/findings/diagnosis.h"
#include "render/words/findings.h"
#include "tests/unit/builder.h"
#include "tests/unit/support.h"

typedef struct
{
  WeftRecording *recording;
  WeftTimeline *timeline;
  WeftSummary *summary;     /* NULL after diagnose() */
  WeftDiagnosis *diagnosis; /* NULL after analyze() */
} Analysis;

/* Both finish @builder. @filter may be NULL. */
Analysis analyze (Builder *builder, gint64 end_ns, const WeftFilter *filter);
Analysis diagnose (Builder *builder, gint64 end_ns, const WeftFilter *filter);
void analysis_clear (Analysis *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Analysis, analysis_clear)

/* The first of that kind, or NULL. */
const WeftFinding *find_finding (const Analysis *self, WeftFindingKind kind);

/* Returns: (transfer full): the spans of the thread at @index, as in "running 0-10 out, sleep 10-30 by irq".
 * A span with a cause goes by its kind. */
char *describe_spans (const Analysis *self, guint index);

#define assert_spans(analysis, index, expected)                                                              \
  do                                                                                                         \
    {                                                                                                        \
      g_autofree char *spans = describe_spans (&(analysis), (index));                                        \
      ck_assert_str_eq (spans, (expected));                                                                  \
    }                                                                                                        \
  while (0)

#define assert_words(finding, member, expected)                                                              \
  do                                                                                                         \
    {                                                                                                        \
      g_autoptr (WeftWords) words = weft_finding_words (finding);                                            \
      ck_assert_pstr_eq (words->member, (expected));                                                         \
    }                                                                                                        \
  while (0)

#include "render/words/verdict.h"

#include "render/words/limit.h"

WeftVerdict *
weft_verdict_new (const WeftDiagnosis *diagnosis)
{
  const WeftFinding *finding = diagnosis->findings->len > 0 ? diagnosis->findings->pdata[0] : NULL;
  g_autoptr (WeftWords) words = finding != NULL ? weft_finding_words (finding) : weft_limit_words (diagnosis);
  WeftVerdict *self = g_new (WeftVerdict, 1);

  *self = (WeftVerdict){
    .kind = finding != NULL                                 ? WEFT_VERDICT_FINDING
            : weft_limit_is_healthy (diagnosis->limit.kind) ? WEFT_VERDICT_HEALTHY
                                                            : WEFT_VERDICT_INCONCLUSIVE,
    .limit = diagnosis->limit.kind,
    .finding = finding,
    .title = finding != NULL ? weft_finding_title (finding) : g_strdup (words->headline),
    .details = g_strdup (words->details->str),
    .advice = g_strdup (words->advice),
  };
  return self;
}

void
weft_verdict_free (WeftVerdict *self)
{
  if (self == NULL)
    return;
  g_free (self->title);
  g_free (self->details);
  g_free (self->advice);
  g_free (self);
}

const char *
weft_verdict_kind_name (WeftVerdictKind kind)
{
  static const char *const names[] = {
    [WEFT_VERDICT_FINDING] = "finding",
    [WEFT_VERDICT_HEALTHY] = "healthy",
    [WEFT_VERDICT_INCONCLUSIVE] = "inconclusive",
  };

  return names[kind];
}

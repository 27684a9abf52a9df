/* The answer that leads every report and picture. docs/findings.md says how it is chosen. */
#pragma once

#include "render/words/findings.h"

typedef enum
{
  WEFT_VERDICT_FINDING,
  WEFT_VERDICT_HEALTHY,
  WEFT_VERDICT_INCONCLUSIVE, /* nothing was found, but the recording does not show health either */
} WeftVerdictKind;

/* It owns its text, which is printable. */
typedef struct
{
  WeftVerdictKind kind;
  WeftLimitKind limit;
  const WeftFinding *finding; /* the diagnosis's first, or NULL */
  char *title;                /* no full stop */
  char *details;              /* sentences; may be "" */
  char *advice;               /* a sentence, or NULL */
} WeftVerdict;

/* Returns: (transfer full): a verdict, which @diagnosis must outlive. */
WeftVerdict *weft_verdict_new (const WeftDiagnosis *diagnosis);
void weft_verdict_free (WeftVerdict *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftVerdict, weft_verdict_free)

/* As in the JSON report: "healthy". */
const char *weft_verdict_kind_name (WeftVerdictKind kind);

#pragma once

#include "analyze/findings/diagnosis.h"
#include "render/text/document.h"

/* The findings, threads, locks, critical path, waits and functions in full, with their stacks. */
void weft_html_add_tables (const WeftDiagnosis *diagnosis, const WeftDocument *document);

/* What the analyzer has concluded about threads, locks and findings, as page/types.js describes it. */
#pragma once

#include "render/html/catalog.h"

/* Writes the members `threads`, `locks` and `findings`, each with a comma. It adds stacks to @catalog. */
void weft_conclusions_write (const WeftDiagnosis *diagnosis, WeftCatalog *catalog, FILE *out);

/* The lanes of goroutines, as page/types.js describes them. */
#pragma once

#include "render/html/catalog.h"

/* Writes the members about them, each with a comma. */
void weft_html_goroutines_write (const WeftDiagnosis *diagnosis, WeftCatalog *catalog, FILE *out);

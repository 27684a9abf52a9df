/* What every selected thread did and when, within the size that a page may have. */
#pragma once

#include "render/html/catalog.h"

typedef struct WeftHistory WeftHistory;

/* Runs the timeline twice. Returns: (transfer full): NULL with @error set on failure. */
WeftHistory *weft_history_new (const WeftDiagnosis *diagnosis, WeftCatalog *catalog, GError **error);
void weft_history_free (WeftHistory *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftHistory, weft_history_free)

/* Writes the members `steps` and `series`, each with a comma. A thread has two: its bars, then its samples.
 */
void weft_history_write_index (const WeftHistory *self, FILE *out);
/* Writes the first column of every series, then the second, and so on, since like numbers compress best. */
void weft_history_write_columns (const WeftHistory *self, FILE *out);

/* Numbers what the page's bars refer to, so that each stack, cause and name is in the file once.
 * page/types.js describes the JSON. */
#pragma once

#include <stdio.h>

#include "render/picture/model/state-color.h"

typedef struct WeftCatalog WeftCatalog;

/* @diagnosis must outlive the result. */
WeftCatalog *weft_catalog_new (const WeftDiagnosis *diagnosis);
void weft_catalog_free (WeftCatalog *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftCatalog, weft_catalog_free)

/* Returns: (transfer none): the WeftLocks that the page tells apart: the costliest, and those of findings. */
const GPtrArray *weft_catalog_locks (const WeftCatalog *self);

/* Each returns a place in the list of that name. The last three give -1 for NULL. */
int weft_catalog_shape (WeftCatalog *self, const WeftSpan *span, WeftStateColor color);
int weft_catalog_stack (WeftCatalog *self, const WeftStack *stack);
int weft_catalog_lock (const WeftCatalog *self, const WeftLock *lock);
/* Among the selected threads; -1 for one that is filtered out. */
int weft_catalog_thread (const WeftCatalog *self, const WeftThread *thread);

/* Writes the members `functions`, `frames`, `stacks` and `shapes`, each with a comma. */
void weft_catalog_write (const WeftCatalog *self, FILE *out);

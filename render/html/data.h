/* All that the page's script shows: a line of JSON, then the columns of series.h, compressed together. */
#pragma once

#include "analyze/findings/diagnosis.h"

/* Runs the timeline. Returns: (transfer full): a zlib stream in Base64, or NULL with @error set. */
char *weft_html_data_encode (const WeftDiagnosis *diagnosis, GError **error);

/* A table whose rows are the key to a plot's colours. */
#pragma once

#include "render/picture/draw/section.h"
#include "render/picture/draw/stacked-area.h"
#include "render/text/document.h"

/* @table has at most WEFT_KEY_MAX_COLUMNS columns: a name, then figures. @bands has a WeftBand for each row
 * below the headings. @caption goes beneath. All three are (transfer full), and so is the result. */
#define WEFT_KEY_MAX_COLUMNS 6
WeftSection *weft_key_new (WeftTable *table, GArray *bands, GString *caption);

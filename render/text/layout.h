/* The text form of a document, which fits a terminal. */
#pragma once

#include "render/text/document.h"

/* Terminal columns, in which a CJK character takes two. */
guint weft_layout_measure (const char *text);

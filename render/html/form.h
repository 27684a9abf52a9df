/* The HTML form of a document. */
#pragma once

#include "render/text/document.h"

/* A table's note of several lines shows only its first, and expands to the others. */
extern const WeftForm weft_html_form;

/* @text is printable. */
void weft_html_print_element (FILE *out, const char *tag, const char *text);

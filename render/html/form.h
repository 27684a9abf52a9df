/* The HTML form of a document. */
#pragma once

#include "render/text/document.h"

extern const WeftForm weft_html_form;

/* @text is printable. */
void weft_html_print_element (FILE *out, const char *tag, const char *text);

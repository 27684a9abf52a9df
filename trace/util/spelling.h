/* For telling people what they may have meant. */
#pragma once

#include <glib.h>

/* Levenshtein's distance, whatever the letter case. */
guint weft_spelling_distance (const char *a, const char *b);

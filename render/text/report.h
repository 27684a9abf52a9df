/* Prints a diagnosis. docs/reports.md describes the output. The caller checks the stream for write errors. */
#pragma once

#include "analyze/findings/diagnosis.h"
#include "render/text/document.h"

void weft_report_json (const WeftDiagnosis *diagnosis, FILE *out);

/* @path is the recording as a printable shell word, for the commands that the report suggests. */
void weft_report_whole (const WeftDiagnosis *diagnosis, const char *path, const WeftDocument *document);
/* The few lines that end `weft record`. */
void weft_report_brief (const WeftDiagnosis *diagnosis, const WeftDocument *document);

/* $COLUMNS, or the width of the terminal at @out, or one that suits a file. Never under 60. */
guint weft_report_width (FILE *out);

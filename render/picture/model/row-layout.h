/* Decides which thread goes into which row. */
#pragma once

#include "render/picture/model/rows.h"

/* Fills the empty @rows with threads. Their times and bins are left to the caller. */
void weft_rows_lay_out (WeftRows *rows, const WeftDiagnosis *diagnosis, WeftRowsDetail detail);

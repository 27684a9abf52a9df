/* Underlines each lane while the critical path runs through it. */
#pragma once

#include "render/picture/sections/lanes.h"

/* Adds the marks to @lanes. Returns the path's time in threads that no lane shows alone. */
gint64 weft_path_marks_add (WeftSection *lanes, const WeftDiagnosis *diagnosis, const WeftCanvas *canvas);

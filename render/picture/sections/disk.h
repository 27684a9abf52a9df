/* A lane of reads and one of writes for each disk, under the threads' lanes. */
#pragma once

#include "analyze/findings/diagnosis.h"
#include "render/picture/draw/axis.h"
#include "render/picture/draw/section.h"

/* Returns: (transfer full): a section, which takes no room without Disk events; or NULL with @error set. */
WeftSection *weft_disk_lanes_new (const WeftDiagnosis *diagnosis, const WeftAxis *axis, GError **error);

/* Works out the unwind rule of code that has no call frame information, such as musl, from its instructions.
 */
#pragma once

#include "collect/symbols/image.h"
#include "collect/unwind/unwind-rule.h"

/* The rule when the instruction at @offset in the file is the next to run. That is a return address unless
 * @is_interrupted. FALSE where the instructions leave doubt; WEFT_RULE_NONE where they show that the frame
 * pointer would mislead. */
gboolean weft_infer_rule (const WeftImage *image, guint64 offset, gboolean is_interrupted,
                          WeftUnwindRule *rule);

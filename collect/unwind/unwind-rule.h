/* How to get from one frame to its caller, small enough to share with a BPF program. */
#pragma once

#include <linux/types.h>

typedef enum
{
  WEFT_RULE_NONE,      /* nothing is mapped here, or its file is unreadable: the stack is cut */
  WEFT_RULE_FROM_SP,   /* CFA = sp + cfa_offset */
  WEFT_RULE_FROM_FP,   /* CFA = fp + cfa_offset */
  WEFT_RULE_NO_CFI,    /* code without call frame information: follow the frame pointer, if it holds up */
  WEFT_RULE_OUTERMOST, /* the stack ends here, whole */
  WEFT_RULE_COMPLEX, /* a signal frame, an expression or another register: only the full unwinder can go on */
} WeftRuleKind;

typedef struct
{
  __s32 cfa_offset : 28;
  __u32 kind : 3;        /* WeftRuleKind */
  __u32 is_inferred : 1; /* from the instructions, so the caller that it gives must be checked */
  __s16 ra_offset;       /* from the CFA; 0 when the return address is still in the link register */
  __s16 fp_offset;       /* from the CFA; 0 when the frame pointer is unchanged */
} WeftUnwindRule;
_Static_assert(sizeof (WeftUnwindRule) == 8, "a rule is one word");

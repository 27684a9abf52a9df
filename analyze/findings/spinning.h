/* Contention that burns CPU and rarely sleeps. docs/deadlocks.md gives the rule. */
#pragma once

#include "analyze/findings/diagnosis.h"

/* It comes after the critical path, whose index has the samples, and before the findings about CPUs. */
extern const WeftAnalysis weft_spinning_analysis;

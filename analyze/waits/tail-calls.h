/* A function that ends in an unlock jumps to it, and so is missing from the stack of its own release. */
#pragma once

#include "analyze/waits/locks.h"

/* Gives each such holder of @lock the stack on which that function waits for it, where there is one. */
void weft_tail_calls_restore (WeftLock *lock);

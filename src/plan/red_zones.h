/* To AddressSanitizer a plan's arena is one block. So under it, and only there, each buffer and
 * each thread's scratch has a poisoned zone beside it. Buffers share room over time, so the zones
 * are moved before each step. */
#pragma once

#include "base/sanitizer.h"
#include "plan/step.h"

enum { RED_ZONE = HAS_ASAN ? 2 * MEM_ALIGNMENT : 0 }; /* bytes */

/* Around the buffers that begin with this step, and after as much scratch as it asked for. */
void red_zones_place(const plan_step *step, const plan_frame *frame);
/* Leaves the arena fit for another plan. */
void red_zones_clear(const plan_frame *frame);
